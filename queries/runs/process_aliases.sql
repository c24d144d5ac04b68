-- One row is one name by which a queue or a trace may know a process.
-- Empty unless any: from processes
create table process_aliases as
with process_names as (
    select *, unnest(worker_names(host, pid, instance_id) || ['']) as name from processes
)
-- A host's name identifies a process only while no other runs there.
select
    name, process_no, since, until, pid,
    coalesce(started_at + exit_after_run() < max(until) over earlier, false)
        or coalesce(
            lead(started_at) over (partition by name order by since, process_no) + exit_after_run() < until, false
        ) as is_shared,
from process_names
window earlier as (partition by name order by since, process_no rows between unbounded preceding and 1 preceding);
