-- One row is one moment at which a log's count of turns went back within a run.
-- Empty unless any: select 1 where has_role('calls') and not has_role('tasks')
create table recounts as
select run_no, started_at as recounted_at
from (select *, try_cast(turn as integer) as number from span_tree where is_logged and turn is not null)
qualify number < max(number) over (
    partition by run_no order by started_at range between unbounded preceding and exit_after_run() preceding
);
