-- One row is one tool, and how long its calls take.
-- Empty unless any: from logged_calls
create table paces as
select
    tool, median(seconds) as usual_seconds, quantile_disc(seconds, 0.05) filter (status = 'ok') as least_seconds,
    count(returned_id) as count_ids,
from (select tool, status, returned_id, seconds_between(started_at, ended_at) as seconds from logged_calls)
group by tool;
