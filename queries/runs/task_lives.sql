-- One row is one task, with what became of its process, and the window in which it may have acted unlogged:
-- from `opens_at` to `closes_at` if it took no longer than is usual, and to `latest_at` if it did.
create table task_lives as
with exact_names as (
    select distinct name, process_name
    from (select unnest(names) as name, process_name, host from resources semi join runs using (process_name))
    where name is distinct from worker_name(host)
    qualify count(distinct process_name) over (partition by name) = 1
),
identified as not materialized (
    select
        task_runs.* replace (coalesce(
            task_runs.process_name,
            exact_names.process_name,
            case when regexp_matches(worker, '[:@/#]\d\d+$|^\d\d+@|[0-9a-f]{8}-[0-9a-f-]{27}') then worker_name end
        ) as process_name),
        process_no,
    from task_runs
    left join task_processes using (task_no)
    left join exact_names on exact_names.name = task_runs.worker_name
),
unheralded as (
    select process_name, any_value(worker_names[-1]) as host_name
    from identified
    where process_name is not null
    group by process_name
    having count(process_no) = 0 and min(began_at) > (from last_event)
),
sightings as (
    select process_name, max(seen_at) as seen_at
    from (
        select process_name, last_span_at as seen_at from runs
        union all
        select process_name, began_at from identified
    )
    group by process_name
),
-- A process that was asked to stop, or that another followed, has ended at a time that no event gives.
endings as (
    select process_no, min(least(until, asked_at)) as ending_at
    from processes
    left join (select host, by_agents_clock(happened_at) as asked_at from stop_requests) as asked
        on asked.host = processes.host and asked_at >= since
    where exited_at is null
    group by process_no
),
-- Where no exit is ever logged, the next start on the host is the only sign of one.
restarts as (
    select worker_name(host) as restarted_host, started_at as restarted_at
    from processes
    where started_at is not null and not exists (from processes where exited_at is not null)
),
restarted as (
    select task_no, restarted_at
    from (
        select task_no, began_at, coalesce(worker_name(host), worker_name) as host
        from task_runs
        left join task_processes using (task_no)
        left join processes using (process_no)
        where exists (from restarts)
    )
    asof join restarts on restarted_host = host and began_at + exit_after_run() < restarted_at
),
-- A quiet worker seldom has two tasks at once, even if it can. One overlap shows that its next task ends nothing.
successors as (
    select task_no, next_task_at
    from (
        select *, lead(began_at) over (partition by worker_name order by began_at, task_no) as next_task_at
        from task_runs
        where worker_name is not null and (select is_one_at_a_time from habits)
    )
    qualify bool_or(is_by_message and seconds_between(next_task_at, last_span_at) > resolution_seconds + 0.1)
        over (partition by worker_name) is not true
),
-- A call that one message left pending may have run for the next, where nothing traces an approved call.
approving as (
    select later.task_no
    from task_runs as later
    asof join (from task_runs where has_holes and trace = 'whole') as asking
        on later.request_id = asking.request_id and later.began_at > asking.began_at
    where later.message_id <> asking.message_id and later.task_no not in (select task_no from logged_calls)
),
lived as (
    select
        identified.* replace (
            identified.is_time_ambiguous or processes.is_time_ambiguous is true as is_time_ambiguous,
            coalesce(identified.version, processes.version) as version
        ),
        (least(ending_at, restarted_at) < coalesce(last_span_at, began_at) + close_in_time()) is true
            as may_have_exited,
        -- Events vouch for a process that they saw start, unless they have since missed the start of others, or of one
        -- on its host.
        processes.started_at is not null and not may_have_exited and (
            exited_at is not null or (select count(*) < 2 from unheralded)
                and (host_name in (select host_name from unheralded)) is not true
        ) as is_watched,
        identified.process_name in (select process_name from unheralded)
            and exists (from task_processes) as is_unheralded,
        processes.started_at as process_started_at,
        exited_at, is_crash, exit_reason, exit_place,
        coalesce(exited_at, seen_at) as process_seen_at,
        next_task_at,
        longest_run, usual_wait, loses_spans,
        case when not acks_early then acked_at end as done_at,
        is_by_message or (is_by_worker and is_one_at_a_time) as is_run_certain,
        -- Its process ended, or was not seen again, before a further trace would have finished.
        case
            when not may_go_on then null
            when exited_at <= last_span_at + longest_run then exited_at
            when processes.process_no is null and seen_at <= last_span_at and redelivered_at is not null and has_acks
                then greatest(last_span_at, least(last_span_at + longest_run, redelivered_at - clock_jitter()))
        end as broke_off_by,
        has_paused and has_acks as is_held,
        is_held or broke_off_by is not null as is_waiting,
        case trace
            when 'whole' then has_holes or loses_spans or is_waiting or not has_work or task_no in (from approving)
            when 'log' then acked_at is null
            else true
        end as is_incomplete,
    from identified
    cross join habits
    left join (select *, worker_name(host) as host_name from processes) as processes using (process_no)
    left join endings using (process_no)
    left join sightings using (process_name)
    left join restarted using (task_no)
    left join successors using (task_no)
),
windows as (
    select
        * exclude (
            longest_run, usual_wait, loses_spans, is_by_message, is_by_worker, has_paused, is_held, may_go_on,
            broke_off_by
        ),
        case
            when trace = 'broken' and not loses_spans then coalesce(last_response_at, began_at)
            else began_at
        end as opens_at,
        least(
            done_at + as_interval(resolution_seconds), exited_at,
            -- A run follows its delivery after a wait, or on a clock that is ahead of the queue's.
            next_task_at + greatest(as_interval(resolution_seconds), usual_wait),
            case when trace = 'whole' and not is_held then coalesce(broke_off_by, last_span_at) end,
            -- Without deliveries, a message's task stands for its retry too.
            coalesce(last_span_at, greatest(began_at, if(has_role('tasks'), null, due_at))) + greatest(
                close_in_time(), longest_run, case when is_undated then interval 12 hour end
            )
        ) as latest_at,
        -- An acknowledgement shows how long the task took. Without deliveries, nothing shows how long a message waited.
        case
            when trace = 'whole' and is_waiting then least(latest_at, last_span_at)
            when done_at is not null or is_undated or (trace = 'none' and not has_role('tasks')) then latest_at
            else least(
                latest_at,
                greatest(coalesce(last_span_at, began_at + usual_wait) + longest_run, acked_at)
                    + as_interval(resolution_seconds)
            )
        end as closes_at,
    from lived
)
select * from windows;
