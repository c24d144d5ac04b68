-- The process that each of some tasks (task_no, began_at, pid, names) ran in, by the first of its names that fits one.
create macro by_names(named_tasks) as table
select task_no, arg_min(process_no, priority) as process_no
from (select *, unnest(names) as name, generate_subscripts(names, 1) as priority from query_table(named_tasks)) as task
asof join process_aliases as known on task.name = known.name and task.began_at <= known.until
where not is_shared and began_at + exit_after_run() >= since and (task.pid = known.pid) is not false
group by task_no;

-- One row is one task and the process in which it ran.
create table task_processes (task_no bigint, process_no bigint);

-- The most telling name settles most tasks.
-- Only if any: from processes
insert into task_processes
with named as (
    select task_no, began_at, pid, [coalesce(worker_names[1], worker_name, '')] as names from task_runs
)
from by_names(named);

-- Only if any: from task_runs anti join task_processes using (task_no) where exists (from processes)
insert into task_processes
with named as (
    select task_no, began_at, pid, worker_names || case
        when worker_name is null then ['']
        else [worker_name, regexp_replace(worker_name, ':\d+$', '')]
    end as names
    from task_runs
    anti join task_processes using (task_no)
)
from by_names(named);
