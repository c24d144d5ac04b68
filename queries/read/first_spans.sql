-- One row is one message and a trace that names it, with when that began and ended.
-- Empty unless any: from spans
create table first_spans as
select message_id, trace_no, min(started_at) as started_at, max(ended_at) as ended_at
from spans
where message_id is not null
group by message_id, trace_no;

-- Some formats name the message on a row for the whole trace, which has no time. One that names several says no more.
-- Only if any: from first_spans where started_at is null
update first_spans
set started_at = timed.started_at, ended_at = timed.ended_at
from (
    select trace_no, min(started_at) as started_at, max(ended_at) as ended_at
    from spans
    semi join (select trace_no from first_spans group by trace_no having count(*) = 1) using (trace_no)
    group by trace_no
) as timed
where first_spans.trace_no = timed.trace_no and first_spans.started_at is null;
