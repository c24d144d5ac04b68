-- One row is one repeat and its relative, with the facts that the tests of the fork ask for.
-- `a` is the earlier of the two by its task and call, whichever effect landed first, and `b` is the later.
create view pairs with (defer_binding) as
with ordered as (
    select
        relatives.*,
        case
            when repeat.task_no <> relative.task_no
                then (repeat.began_at, repeat.task_no) < (relative.began_at, relative.task_no)
            else repeat.call_no < relative.call_no
        end is true as is_swapped,
    from relatives
    join witnesses as repeat using (act_no)
    join witnesses as relative on relative.act_no = relative_act_no
)
select
    ordered.*, habits.*, a.act_no as earlier_act_no, b.act_no as later_act_no,
    a.is_firm and b.is_firm as are_firm, a.is_task_firm and b.is_task_firm as are_tasks_firm, b.may_be_wanted,

    -- The calls
    a.call_no = b.call_no as is_same_call,
    a.run_no = b.run_no as is_same_run,
    a.turn_no = b.turn_no and is_same_run as is_same_turn,
    a.first_run_no = b.first_run_no and not is_same_run as is_across_pause,
    a.task_no = b.task_no as is_same_task,
    a.delegation_no is distinct from b.delegation_no as are_agents_apart,
    a.call_no is null or b.call_no is null as has_unlogged_call,
    a.is_checkpointed and a.ended_at is null and not a.is_paused as is_unanswered,
    -- Only a delivery says when a resume began. One between the two may have left the error in their checkpoint.
    (is_unanswered and b.is_checkpointed and not has_role('tasks')) is true as is_resume_undated,
    a.is_checkpointed and a.has_failed and (a.redelivered_at < b.taken_at) is not true as has_step_failed,
    b.started_at < a.ended_at as do_calls_overlap,
    -- By the responses' own clock, since a tool's may be ahead.
    least(a.answered_at, a.started_at) - clock_jitter() as a_asked_by,
    not is_same_turn and b.requested_at < a_asked_by + (a.ended_at - a.started_at) as was_asked_meanwhile,
    was_asked_meanwhile and b.requested_at < a_asked_by as were_asked_together,
    a.status = 'failed' and b.started_at >= coalesce(a.ended_at, a.started_at) as follows_failure,
    a.tool_call_id = b.tool_call_id
        and (b.turn_no is null or a.turn_no = b.turn_no
            or (is_across_pause and b.precedes_responses and b.count_listed is null))
        as is_replayed_call,
    -- A turn that only retries a replay, as that of a call which acted and then paused, has asked for nothing new.
    is_across_pause and a.turn_no <> b.turn_no and is_replayed_call is not true
        and not a.is_paused and (b.first_failure_at <= b.started_at) is not true
        and coalesce(b.count_requested > 0, b.precedes_responses and a.tool_call_id <> b.tool_call_id) as is_asked_anew,
    -- Within a run, the approval that let the earlier call go ahead explains no repeat of it.
    a.interrupted_at <= b.started_at and (
        not is_same_run or a.last_interrupted_at >= a.started_at - clock_jitter()
            and (a.last_interrupted_at <= b.started_at or follows_failure is not true)
    ) as follows_interrupt,
    -- A later run opens with the call, after a pause.
    not is_same_run and b.opens_with_call and (is_across_pause or b.first_run_no = b.run_no) and (
        a.interrupted_at <= b.run_started_at
        or (a.message_id <> b.message_id and a.request_interrupted_at <= b.run_started_at
            and (a.first_run_no = a.run_no) is not false)
    ) as is_taken_up,
    -- What waited was a further call, which began when the earlier was over, and no crash brought it about.
    (
        not a.is_paused and b.last_paused_at > a.ended_at
        and (a.last_interrupted_at > a.ended_at or a.acked_at is not null)
    ) is true as has_waited_apart,
    -- The response's other calls may be for other operations.
    a.count_requested = 1 or (
        a.count_listed = 1 and (a.tool_call_id = b.tool_call_id or (b.tool_call_id is not null and not b.is_listed))
    ) is true as is_asked_once,
    a.turn_no = b.turn_no and (is_same_run or (a.tool_call_id <> b.tool_call_id and a.is_listed and b.is_listed))
        and a.count_requested > 1 and not is_asked_once
        and (is_replayed_call and a.is_listed and follows_failure) is not true as are_both_listed,
    case
        when not is_timeout(a.error) and regexp_matches(a.error, '\b5\d\d\b|(?i:server error)')
            then 'error_after_commit'
    end as failure_variant,

    -- The tasks
    a.is_run_certain and b.is_run_certain as are_runs_certain,
    are_runs_certain and a.is_queued and b.is_queued and has_role('tasks')
        and not a.is_time_ambiguous and not b.is_time_ambiguous as are_tasks_certain,
    a.interrupted_at is null and not b.opens_with_call and not a.has_holes as is_fresh_start,
    b.began_at + clock_jitter() + as_interval(case when b.trace = 'whole' then 0 else b.resolution_seconds end)
        as b_surely_began_at,
    -- Two workers' clocks may differ by seconds, and the queue has only one.
    (
        a.worker_name <> b.worker_name and a.trace = 'whole'
        and a.last_span_at between b.began_at and b.began_at + worker_drift()
        and a.queue_acked_at + as_interval(a.resolution_seconds) <= b.delivered_at
        -- The run fills the time that the queue saw it held, so it neither waited nor went on afterwards.
        and seconds_between(a.delivered_at, a.queue_acked_at) - seconds_between(a.began_at, a.last_span_at)
            between -a.resolution_seconds and epoch(exit_after_run())
    ) is true as is_overlap_of_clocks,
    not is_overlap_of_clocks and (
        -- A resume may leave no mark in checkpoints, so those after an unanswered call may be the later task's.
        (a.last_span_at > b_surely_began_at and is_unanswered is not true)
        or a.queue_acked_at > b.delivered_at + as_interval(b.resolution_seconds) + clock_jitter()
        or (a.last_effect_at > b_surely_began_at and (a.exited_at <= b.began_at) is not true
            and not is_resume_undated)
    ) as do_tasks_overlap,
    -- Nothing shows the earlier task at work but an effect that the later call may have made itself.
    a.call_no is null and a.shifted_at + a.resolution > b.started_at and a.shifted_at <= b.ended_at
        and a.traceparent is null and a.acked_at is null and not a.is_watched
        and (a.last_span_at > b.began_at) is not true as is_only_inside_later_call,
    case
        when b.began_at > a.began_at + exit_after_run() and (a.attempt_from_1 = 1 and b.attempt_from_1 = 1) is not true
            then 'lease_expired'
        when coalesce(a.attempt_from_1, 1) = 1 and coalesce(b.attempt_from_1, 1) = 1 and second(a.sent_at) = 0
            then 'double_schedule'
    end as overlap_variant,

    -- The earlier task's process
    a.exited_at < a.last_span_at + exit_after_run() as has_exited_at_once,
    -- The events' clock may be ahead, but a process does not replay what it died of.
    a.exited_at <= b.began_at + exit_after_run() and (
        a.process_name = b.process_name and a.exited_at > greatest(b.began_at, b.shifted_at + b.resolution)
    ) is not true as has_exited_between,
    has_exited_between and a.acked_at is null
        and (a.trace <> 'whole' or has_exited_at_once or (a.is_waiting and (a.call_no is null or a.is_paused)))
        and (a.next_task_at < a.exited_at) is not true as has_died,
    a.swept_at is not null and a.process_seen_at <= least(b.began_at + exit_after_run(), a.swept_at + late_effect() / 4)
        and (a.exited_at is not null or not a.is_watched) as is_swept_along,
    -- A process that fails by itself has a low exit code, or 255.
    has_died and has_exited_at_once and not regexp_matches(a.exit_reason, '^exit code (0|[1-9]\d?|1[01]\d|255)$')
        as was_killed_at_once,
    (
        a.next_task_at < a.process_seen_at + clock_jitter()
        or a.process_seen_at >= coalesce(a.last_span_at, b.began_at) + exit_after_run()
    ) is true and (
        -- While an unfinished task may still be at work, its process's other work does not show that it outlived it.
        a.trace = 'whole' or a.is_watched or a.exited_at is not null
        or a.process_seen_at >= least(b.began_at, coalesce(a.last_span_at, a.began_at) + longest_run)
    ) is true as was_seen_later,
    -- A shutdown cancels the call in flight, and so does a job's time limit.
    a.status = 'failed' and not a.has_timed_out and (is_cancellation(a.error) or (
        a.is_failure_inferred and not a.has_result and a.process_name is not null
    )) and a.acked_at is null and greatest(a.last_response_at, a.last_call_at) <= a.ended_at as is_cut_short,
    is_cut_short and has_exited_between and a.exited_at < a.last_span_at + late_effect() / 4
        and (a.next_task_at < a.exited_at) is not true as was_shut_down,
    -- The later task had the message first, and let it wait. A count that began anew would show its number twice.
    a.message_id = b.message_id and a.worker_name <> b.worker_name and b.began_at <= a.began_at + close_in_time()
        and b.attempt = (select mode(attempt) from deliveries) and b.attempt_from_1 = 1 and a.attempt_from_1 = 2
        and b.task_no not in (
            select task_no from deliveries qualify count(*) over (partition by message_id, attempt) > 1
        )
        and not a.has_failed and has_died is not true as is_overtaken,
from ordered
cross join habits
join witnesses as a on a.act_no = case when is_swapped then ordered.act_no else relative_act_no end
join witnesses as b on b.act_no = case when is_swapped then relative_act_no else ordered.act_no end;
