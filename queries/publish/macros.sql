-- The tables in this folder are users' own. A comment after a column becomes that column's comment in DuckDB.

create view files as select part_no, file from parts;

create macro first_trend_month() as
    date_trunc('month', day_of(period_end() - interval 1 microsecond)) - interval 11 month;

-- Match values as people read them.
create macro shown(key) as
    if(contains(key, '\') or key = '[]', array_to_string(key->>'$[*]', ', '), replace(key[3:-3], '","', ', '));

create table task_ids as
select
    task_no,
    coalesce(message_id, trace_id, 'run') || '#' || row_number() over (
        partition by coalesce(message_id, trace_id) order by began_at, task_no
    ) as task_id,
from task_lives;
