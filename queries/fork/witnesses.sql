-- One row is one act in a repeated operation, with all that the fork asks about it.
-- Empty unless any: from relatives
create table witnesses as
with repeated as (
    select
        *,
        max(case when is_paused and effect_no is null then happened_at end) over (
            partition by operation_no order by call_no rows between unbounded preceding and 1 preceding
        ) as last_paused_at,
    from acts
    where operation_no in (select operation_no from relatives join acts using (act_no))
),
-- How many equal calls and wanting tasks could have made each effect: windows opened so far, less windows closed.
windows as (
    select tool, ask, opens_at, closes_at
    from (select distinct call_no, tool, ask from acts semi join repeated using (tool, ask))
    join (select call_no, opens_at, closes_at from call_windows) using (call_no)
    union all
    select tool, ask, opens_at, latest_at from wanting_tasks semi join repeated using (tool, ask)
),
edges as (
    select tool, ask, opens_at as moment, 1 as step, null::bigint as act_no from windows where closes_at >= opens_at
    union all select tool, ask, closes_at, -1, null from windows where closes_at >= opens_at
    union all select tool, ask, shifted_at, 0, act_no from repeated
),
makers as (
    select act_no, sum(step) over (partition by tool, ask order by moment, step desc) as count_makers
    from edges
    qualify act_no is not null
),
calls as (
    select
        call_no, call_id, tool_call_id, started_at, ended_at, error, has_result, is_failure_inferred, result_keys,
        is_own_turn, is_listed, requested_at, answered_at, count_listed, count_requested, retried_after,
        is_turn_guessed, delegation_no, delegated_at, returned_at, has_delegation_failed,
        span_no in (select span_no from checkpointed) as is_checkpointed,
        returned_id is null and count_ids > 0 as lacks_id,
        is_journalled(place) as is_journalled,
        ended_at - started_at > as_interval(greatest(5 * usual_seconds, 1)) as is_slow,
    from logged_calls
    semi join repeated using (call_no)
    left join delegations using (span_no)
    join paces using (tool)
),
first_failures as (
    select operation_no, run_no, min(coalesce(ended_at, started_at)) as first_failure_at
    from repeated
    join calls using (call_no)
    where status = 'failed'
    group by operation_no, run_no
),
-- An effect that lands after its call has ended is no sign of life.
unlogged_lives as (
    select task_no, max(shifted_at) as last_effect_at
    from acts
    where (call_no is null or method = 'task_wants') and is_inside and method <> 'task_window'
    group by task_no
),
interrupts as (
    select request_id, min(interrupted_at) as request_interrupted_at
    from runs
    join run_tasks using (run_no)
    join (select task_no, request_id from task_lives) using (task_no)
    where interrupted_at is not null
    group by request_id
),
-- Incomplete tasks of which nothing says what they wanted. An idle one has no call or effect to show for its time.
unseen as (
    select distinct
        opens_at as unseen_since, max(closes_at) over so_far as unseen_until,
        max(if(task_no in (select task_no from acts where task_no is not null), null, closes_at)) over so_far
            as idle_until,
    from task_lives
    anti join expectations using (request_id)
    where is_incomplete and trace <> 'log'
    window so_far as (order by opens_at)
),
-- The last tasks of a process, all of which came again. A worker may acknowledge several at once, and die before that.
sweeps as (
    select
        task_no, max(taken_at) over swept < min(last_span_at) over swept as were_held_together,
        max(last_span_at) over swept as swept_at,
    from (
        select task_no, process_name, taken_at, last_span_at
        from task_lives
        semi join (from task_lives semi join repeated using (task_no)) using (process_name)
        left join (
            select process_name, max(began_at) as settled_at
            from task_lives
            where acked_at is not null or redelivered_at is null
            group by process_name
        ) using (process_name)
        where (began_at <= settled_at) is not true
    )
    window swept as (partition by process_name)
    qualify count(*) over swept > 1
),
exits as (
    select distinct exited_at as exit_at from processes where exited_at is not null
)
select
    repeated.*,
    calls.* exclude (call_no),
    task.* exclude (task_no, message_id, request_id, is_request_known, place),
    runs.started_at as run_started_at,
    runs.last_span_at as run_ended_at,
    runs.last_root_at,
    runs.last_call_at,
    runs.trace_no,
    null::timestamp as workflow_since,
    runs.is_finished as is_run_finished,
    runs.has_failed as has_run_failed,
    runs.is_fragment, runs.has_timed_out,
    runs.trace_id is not null as has_run_id,
    coalesce(first_run_no, run_no) as first_run_no,
    is_opening(calls.started_at, first_response_at) as precedes_responses,
    interrupted_at, last_interrupted_at, request_interrupted_at, opens_with_call, first_failure_at, last_effect_at,
    swept_at, were_held_together,
    exit_at < task.last_span_at + exit_after_run() as has_exit_nearby,
    (from last_event) > task.last_span_at and not may_have_exited as has_later_events,
    -- Another task may as well have made it.
    count_rivals > 1 or (method in ('task_wants', 'task_window') and count_makers > 1) as is_contested,
    (shifted_at <= unseen_until and method <> 'trace_context') is true as has_unseen_neighbour,
    (shifted_at <= idle_until + clock_jitter()) is true as has_idle_neighbour,
    -- A request may ask twice for a tool that is not unique, and its message is not there to say.
    not is_unique
        and (repeated.tool in (select tool from tools where has_expects) or not has_role('messages'))
        and (repeated.request_id in (select request_id from expectations)) is not true as may_be_wanted,
    repeated.call_no is not null and is_inside and not is_checkpointed and (
        is_by_id(method)
            or (method = 'match_and_time' and count_makers = 1 and not (status = 'failed' and has_idle_neighbour))
    ) as is_firm,
    -- Within a minute or a day, someone else may have made it.
    method in ('match_and_time', 'time') and resolution > interval 1 second as is_coarse,
    -- The only rival to the journal's call is a call of the same task whose line is missing.
    is_firm or (
        is_journalled and is_inside and method = 'match_and_time' and count_makers = 2
            and shifted_at between wanted_since and wanted_until
    ) is true as is_task_firm,
from repeated
left join (
    select task_no, tool, ask, opens_at as wanted_since, latest_at as wanted_until from wanting_tasks
) using (task_no, tool, ask)
left join makers using (act_no)
left join calls using (call_no)
left join first_failures using (operation_no, run_no)
left join interrupts using (request_id)
left join unlogged_lives using (task_no)
left join sweeps using (task_no)
left join runs using (run_no)
left join resumptions using (run_no)
left join task_lives as task using (task_no)
asof left join unseen on shifted_at + resolution >= unseen_since
asof left join exits on coalesce(task.last_span_at, shifted_at) - clock_jitter() <= exit_at;

-- Only if any: from workflow_runs
update witnesses
set workflow_since = found.workflow_since
from (
    select act_no, run.workflow_since
    from witnesses as witness
    asof join workflow_runs as run on witness.trace_no = run.trace_no and started_at >= run.workflow_since
) as found
where witnesses.act_no = found.act_no;
