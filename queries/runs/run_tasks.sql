create view working_runs as from runs where has_work or has_consumer;
create view named_work as select message_id from runs where has_work and message_id is not null;

-- One row is one run that is the only one of its message, and began after the only delivery.
-- Empty unless any: from runs
create table evident_runs as
select
    run_no, if(list_contains(worker_names, worker_name), 1, 2) as priority, started_at, worker_names, task_no,
    false as is_guess,
from working_runs
join deliveries using (message_id)
semi join (select message_id from working_runs group by message_id having count(*) = 1) using (message_id)
semi join (select message_id from deliveries group by message_id having count(*) = 1) using (message_id)
where delivered_by(started_at, is_logged) >= taken_at;

-- One row is any other run, and a delivery that may be its own.
-- Empty unless any: from working_runs anti join evident_runs using (run_no)
create table run_offers as
with unsettled as (
    select run_no, message_id, started_at, is_logged, worker_names
    from working_runs
    anti join evident_runs using (run_no)
),
run_asks as (
    select run_no, arg_min(tool || key_of(list_select(match_values, asked)), (started_at, call_no)) as ask
    from executions
    join tools using (tool)
    semi join unsettled using (run_no)
    anti join named_requests using (run_no)
    where has_expects
    group by run_no
    union all
    select run_no, 'request ' || request_id from named_requests
),
-- A run and a delivery meet under a handle: what both know, from the message and worker down to nothing but the time.
-- Its `ask` is its request, or else what it called for.
run_handles as (
    select run_no, started_at, is_logged, worker_names, unnest(case
        when message_id is not null
            then [
                {'priority': 1, 'handle': [message_id, name]} for name in worker_names
            ] || [{'priority': 2, 'handle': [message_id]}]
        else [{'priority': 3, 'handle': [ask, name]} for name in worker_names if ask is not null]
            || [{'priority': 4, 'handle': [ask]} for ask in [ask] if ask is not null]
            || if(request_id is not null, [], [{'priority': 5, 'handle': [name]} for name in worker_names]
                || [{'priority': 6, 'handle': []::varchar[]}])
    end, max_depth := 2)
    from unsettled
    left join named_requests using (run_no)
    left join run_asks using (run_no)
),
delivery_asks as (
    select deliveries.*, tool || ask as ask
    from deliveries
    join queued_messages using (message_id)
    join (from expectations where tool || ask in (select ask from run_asks)) using (request_id)
    union all
    select deliveries.*, 'request ' || request_id
    from deliveries
    join (from queued_messages semi join named_requests using (request_id)) using (message_id)
),
named_deliveries as (
    from deliveries semi join unsettled using (message_id)
),
-- No run names its message. Or too few do, and another delivery followed or was acknowledged, so its run may have died
-- with its root.
unclaimed as (
    from deliveries
    left join (select message_id, count(*) as count_runs from named_work group by message_id) using (message_id)
    window own as (partition by message_id)
    qualify count_runs is null or (
        count_runs < count(*) over own and acked_at is null
        and (count(acked_at) over own > 0 or task_no < max(task_no) over own)
    )
),
offers as (
    select task_no, taken_at, worker_name, 1 as priority, [message_id, worker_name] as handle from named_deliveries
    union all select task_no, taken_at, worker_name, 2, [message_id] from named_deliveries
    union all select task_no, taken_at, worker_name, 3, [ask, worker_name] from delivery_asks
    union all select task_no, taken_at, worker_name, 4, [ask] from delivery_asks
    union all select task_no, taken_at, worker_name, 5, [worker_name] from deliveries
    union all select task_no, taken_at, worker_name, 6, [] from unclaimed
),
ranked_runs as (
    select
        * replace (handle_no(priority, handle) as handle),
        row_number() over (partition by priority, handle order by started_at, run_no) as rank,
        count(*) over (partition by priority, handle) as count_all,
    from run_handles
),
ranked_offers as (
    select
        * exclude (priority) replace (handle_no(priority, handle) as handle),
        row_number() over (partition by priority, handle order by task_no) as rank,
        count(*) over (partition by priority, handle) as count_all,
    from offers
    where handle_no(priority, handle) in (select handle from ranked_runs)
),
last_offers as (
    select
        handle, taken_at,
        max(task_no) as task_no,
        -- Until then, another delivery was open too.
        max(max(open_until)) over (
            partition by handle order by taken_at rows between unbounded preceding and 1 preceding
        ) as crowded_until,
        count(*) > 1 as is_tied,
    from ranked_offers
    join (
        select task_no, coalesce(acked_at, taken_at + late_effect() / 4) as open_until from deliveries
    ) using (task_no)
    group by handle, taken_at
)
-- Equal numbers pair off in order, which tells racing workers apart and forgives a queue's clock. Else the latest
-- before.
select
    run.run_no, run.priority, run.started_at, run.worker_names,
    (run.priority <= 4 and abs(seconds_between(in_order.taken_at, run.started_at)) < 300) is true as is_in_order,
    if(is_in_order, in_order.task_no, latest.task_no) as task_no,
    run.priority > 2 and not is_in_order and (is_tied or run.started_at < crowded_until) as is_guess,
from ranked_runs as run
left join ranked_offers as in_order using (handle, rank, count_all)
asof left join last_offers as latest
    on run.handle = latest.handle
        -- Without a message id, a call in the second of a delivery more likely ends the task before.
        and delivered_by(run.started_at, is_logged and run.priority <= 2) >= latest.taken_at;

-- One row is one run and the task that it worked on. A run that no delivery accounts for is a task of its own.
-- Empty unless any: from runs
create table run_tasks as
with traced_workers as (
    select distinct worker_names from working_runs
),
-- A process that never takes a delivery works for those that do, as a sub-agent does.
helpers as (
    select worker_names
    from (select worker_names, unnest(worker_names) as name from traced_workers)
    group by worker_names
    having not bool_or(name in (select worker_name from deliveries where worker_name is not null))
),
chosen as (
    select run_no, task_no, priority, is_guess, taken_at, acked_at
    from (from evident_runs union all by name from run_offers)
    join deliveries using (task_no)
    where (
        priority <= 2 or (priority <= 4 and started_at <= acked_at)
        or started_at <= taken_at + case when priority = 6 then late_effect() else close_in_time() end
    )
        and (not has_role('tasks') or started_at <= greatest(acked_at, taken_at + close_in_time()) or priority = 1)
        -- A run that kept its root would have named the message, as that message's other runs do.
        and not (
            priority = 6 and message_id in (from named_work)
            and run_no in (select run_no from working_runs where is_finished)
        )
        -- A delivery to a worker that other traces name, and this one does not, was someone else's.
        and not coalesce(
            len(worker_names) > 0 and not list_contains(worker_names, worker_name)
                and worker_name in (select unnest(worker_names) from traced_workers)
                and (priority <= 4 and started_at <= acked_at and worker_names in (from helpers)) is not true,
            false
        )
    qualify row_number() over (partition by run_no order by priority, task_no desc) = 1
),
kept as (
    select run_no, task_no, priority, is_guess
    from chosen
    join working_runs using (run_no)
    qualify not has_work
        or row_number() over (partition by task_no, source, has_work order by priority, started_at, run_no) = 1
        or (has_role('tasks') and started_at <= coalesce(acked_at + exit_after_run(), taken_at + close_in_time()))
)
select
    run_no,
    coalesce(
        task_no, (select count(*) from deliveries) + row_number() over (
            partition by task_no is null order by started_at, run_no
        )
    ) as task_no,
    priority <= 2 or task_no is null as is_by_message,
    priority in (3, 5) as is_by_worker,
    is_guess is true as is_guess,
from working_runs
left join kept using (run_no);
