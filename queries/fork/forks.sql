-- One row is one repeat and where its lineage forks from its relative's. The first test that holds decides.

-- A sign that points to one cause. It can be `certain` only if it was observed, and not inferred.
create macro sign_of(sign, cause, observed := false, variant := null) as {
    'sign': sign, 'cause': cause, 'variant': variant::varchar,
    'is_observed': observed is true, 'candidates': null::varchar[]
};

-- A sign that fits several causes equally.
create macro rivals(sign, candidates) as {
    'sign': sign, 'cause': 'undetermined', 'variant': null::varchar,
    'is_observed': false, 'candidates': candidates
};

create macro any_cause() as [
    'timeout_retry', 'library_retry', 'model_loop', 'restart_replay',
    'parallel_calls', 'input_duplicate', 'multi_instance'
];

-- Empty unless any: from relatives
create table forks as
with tested as (
    select pairs.*, case
        -- One call. With sampled traces and no deliveries, a task that nothing shows could have made the other effect.
        when is_same_call and (a.traceparent = b.traceparent) is not true
            and month_of(a.shifted_at) in (from sampled_months union all from sparse_months)
            then rivals('no_lineage', any_cause())
        when is_same_call and a.is_checkpointed and (a.traceparent = b.traceparent) is not true
            then rivals('checkpointed', ['timeout_retry', 'library_retry', 'restart_replay'])
        -- A durable runtime may write one span over all the attempts at a step. Or the events' clock is off.
        when is_same_call and a.retried_after is null and (
            a.exited_at between date_trunc('second', a.started_at) and least(b.shifted_at, a.ended_at)
            or a.process_started_at between a.shifted_at + a.resolution and b.shifted_at
        ) then rivals('restart_in_call', ['library_retry', 'restart_replay'])
        when is_same_call and a.retried_after = 'unknown'
            then rivals('attempts_unknown', ['timeout_retry', 'library_retry'])
        when is_same_call and a.retried_after is not null then sign_of('attempt_failed', 'timeout_retry')
        when is_same_call
            then sign_of('one_call', 'library_retry', observed :=
                has_role('tasks') and a.trace = 'whole' and not a.is_incomplete and a.count_requested is not null
                and (a.idempotency_key = b.idempotency_key) is not false
                and not (a.has_unseen_neighbour or b.has_unseen_neighbour or a.is_coarse or b.is_coarse))

        -- A resume after an interrupt, whatever run, task or message carries it
        when is_replayed_call and follows_interrupt
            then sign_of('interrupt', 'restart_replay', variant := 'approval_resume', observed := (
                -- The pause may be of a later call, and the answer to the first have been delivered twice.
                a.opens_with_call and a.message_id = b.message_id and not is_same_task and a.acked_at is null
                and a.last_response_at between a.ended_at and a.last_interrupted_at
            ) is not true and a.run_no not in (select run_no from unmarked_pauses))
        -- unless the model had asked for the call that waited
        when is_asked_anew and follows_failure
            then sign_of('after_failure', 'timeout_retry', variant := failure_variant)
        when is_asked_anew and not a.has_result and a.is_slow then sign_of('after_slow_call', 'timeout_retry')
        when is_asked_anew then sign_of('asked_again', 'model_loop')
        when is_across_pause and a.turn_no = b.turn_no and a.count_requested is null
            and a.tool_call_id <> b.tool_call_id and a.first_run_no <> a.run_no and not a.is_paused
            then sign_of('one_turn', 'parallel_calls')
        when is_taken_up and (a.is_fragment or b.is_fragment) and a.tool_call_id <> b.tool_call_id
            then rivals('no_root', any_cause())
        when is_taken_up and are_both_listed is not true and not has_waited_apart
            then sign_of('resumed', 'restart_replay', variant := 'approval_resume')
        when is_taken_up and are_both_listed is not true and a.last_interrupted_at > a.ended_at then if(
            follows_failure, sign_of('after_failure', 'timeout_retry', variant := failure_variant),
            rivals('waited_apart', ['model_loop', 'parallel_calls'])
        )
        -- A durable runtime replays the response too. It suspends a call that waits, and one that takes too long.
        when a.is_paused and a.tool_call_id = b.tool_call_id and strlen(a.tool_call_id) > 10 and a.is_listed
            and b.is_listed and a.turn_no <> b.turn_no
            then rivals('suspended', ['timeout_retry', 'restart_replay'])

        -- One run, after a failure
        when is_same_run and follows_failure and are_both_listed is not true
            then sign_of('after_failure', 'timeout_retry', variant := failure_variant, observed :=
                not a.is_failure_inferred and (not is_same_turn or is_asked_once) and was_asked_meanwhile is not true
                and (a.has_run_id or are_tasks_certain))

        -- One turn
        when are_both_listed
            then sign_of('both_listed', 'parallel_calls', observed := (a.is_listed and b.is_listed) or do_calls_overlap)
        when is_same_turn and a.is_listed and not b.is_listed and b.tool_call_id is not null
            and b.started_at > a.ended_at + 4 * clock_jitter()
            then sign_of('turn_lost', 'model_loop')
        when is_same_turn and (is_asked_once or (a.count_requested is null and is_replayed_call))
            then sign_of('asked_once', 'library_retry', variant := 'double_dispatch', observed :=
                is_asked_once and is_replayed_call and b.started_at < a.ended_at + clock_jitter()
                -- Begun well into the first, it may follow a timeout that nothing logged.
                and (b.started_at < a.started_at + exit_after_run() or b.started_at >= a.ended_at))
        when is_same_turn
            then sign_of('one_turn', 'parallel_calls', observed := a.is_own_turn and do_calls_overlap)

        -- Two sub-agents, of which neither saw the other's call
        when is_same_run and are_agents_apart and a.has_delegation_failed and b.delegated_at >= a.returned_at
            then sign_of('delegation_failed', 'timeout_retry')
        when is_same_run and are_agents_apart and b.delegated_at < a.returned_at and a.delegated_at < b.returned_at
            then sign_of('delegated_together', 'parallel_calls')
        when is_same_run and were_asked_together then sign_of('asked_together', 'parallel_calls')

        -- Two runs of a workflow in one trace
        when is_same_run and a.workflow_since <> b.workflow_since
            then rivals('two_workflows', ['timeout_retry', 'model_loop', 'restart_replay', 'input_duplicate'])

        -- Without deliveries, a second root in one trace may be the message's second delivery.
        when is_same_run and not is_same_turn and a.status = 'ok' and not has_role('tasks')
            and a.last_root_at between a.ended_at and b.started_at and (a.has_result or a.is_slow is not true)
            then rivals('two_roots', ['model_loop', 'restart_replay', 'input_duplicate'])

        -- One run, two turns. Some frameworks report a timeout only in the result, which is often not captured.
        when is_same_run and not is_same_turn and a.status = 'failed'
            then sign_of('after_failure', 'timeout_retry', variant := failure_variant)
        when is_same_run and not is_same_turn and not a.has_result and a.is_slow
            then sign_of('after_slow_call', 'timeout_retry')
        when is_same_run and not is_same_turn and a.is_slow and a.ended_at > b.started_at + clock_jitter()
            and not are_agents_apart
            then rivals('during_slow_call', ['timeout_retry', 'model_loop'])
        when is_same_run and not is_same_turn and not are_agents_apart and (was_asked_meanwhile or is_unanswered)
            then rivals('unanswered', ['timeout_retry', 'model_loop', 'parallel_calls'])
        when is_same_run and b.turn_no is not null
            then sign_of('asked_again', 'model_loop', observed :=
                a.status = 'ok' and a.has_result and not a.lacks_id and b.count_requested is distinct from 0
                -- A result of another shape may be a failure in words that are not known.
                and (a.result_keys = b.result_keys or b.status <> 'ok') is not false
                and (a.method = 'returned_id' or a.is_slow is not true)
                and a.has_run_id and not do_calls_overlap and not are_agents_apart and not b.is_turn_guessed
                and (b.first_failure_at <= b.started_at or b.requested_at < a.ended_at - clock_jitter()) is not true)
        when is_same_run and do_calls_overlap
            -- The caller may have given up on the first.
            then rivals('no_turns', if(b.started_at > a.started_at + 4 * clock_jitter(), ['timeout_retry'], [])
                || ['library_retry', 'parallel_calls'])
        when is_same_run and a.has_run_id
            then rivals('no_turns', ['library_retry', 'model_loop', 'parallel_calls'])

        -- Tasks that are only guessed at
        when (a.is_contested or b.is_contested)
            and (is_same_task or (a.request_id <> b.request_id and not a.is_guessed))
            then rivals('no_lineage', any_cause())
        when (a.is_task_guessed or b.is_task_guessed) and a.request_id <> b.request_id and not has_role('tasks')
            then rivals('no_lineage', any_cause())
        when a.task_no is null and a.crashed_process_no is not null
            then sign_of('crash_nearby', 'restart_replay')
        when a.task_no is null or b.task_no is null
            or (a.trace = 'log' and not a.has_run_id and not (a.is_queued and b.is_queued))
            then rivals('no_lineage', any_cause())

        -- One task
        when is_same_task and a.traceparent = b.traceparent
            then sign_of('one_context', 'library_retry')
        when is_same_task and has_unlogged_call and not has_role('tasks')
            then rivals('no_lineage', any_cause())
        when is_same_task and has_unlogged_call
            then rivals('untraced', ['timeout_retry', 'library_retry', 'model_loop', 'parallel_calls'])
        when is_same_task and follows_failure
            then sign_of('after_failure', 'timeout_retry', variant := failure_variant)
        when is_same_task and is_replayed_call
            and a.is_run_finished and not a.has_run_failed and b.run_started_at > a.run_ended_at
            then sign_of('resumed', 'restart_replay', variant := 'approval_resume')
        when is_same_task
            then rivals('two_runs', any_cause())

        -- Without deliveries, calls that are each a trace may be of one task.
        when not has_role('tasks') and (a.is_fragment or b.is_fragment) and a.status is distinct from 'failed'
            and (a.message_id <> b.message_id or a.process_name <> b.process_name) is not true
            and b.began_at < a.began_at + close_in_time()
            then rivals('no_root', any_cause())

        -- Two messages, of which the later may only answer what the untraced earlier asked
        when a.message_id <> b.message_id and a.request_id = b.request_id and a.trace = 'none'
            and b.precedes_responses and b.last_response_at is not null and strlen(b.tool_call_id) > 10
            then rivals('no_lineage', any_cause())
        when a.message_id <> b.message_id and not a.is_guessed
            then sign_of(
                case when a.request_id <> b.request_id and a.is_request_known and b.is_request_known
                    then 'another_request' else 'another_message' end,
                'input_duplicate', variant := 'resubmitted', observed := are_runs_certain and is_fresh_start)

        -- Without deliveries or a trace, nothing shows when a task was at work, or which message it had.
        when not has_role('tasks') and a.trace = 'none' and (a.is_guessed or do_tasks_overlap) and has_died is not true
            then rivals('no_lineage', any_cause())

        -- A redelivery of which no clock knows
        when a.is_undated or b.is_undated
            then rivals('no_end', ['timeout_retry', 'restart_replay', 'input_duplicate', 'multi_instance'])

        -- Two tasks at once
        when do_tasks_overlap and (a.message_id is null or b.message_id is null)
            then rivals('overlap_unnamed', ['input_duplicate', 'multi_instance'])
        when do_tasks_overlap and is_only_inside_later_call
            then rivals('inside_later_call', ['library_retry', 'multi_instance'])
        when do_tasks_overlap
            then sign_of('overlap', 'multi_instance', variant := overlap_variant, observed :=
                are_runs_certain and b.trace = 'whole'
                and a.last_span_at > greatest(b.began_at, b.taken_at) + 4 * clock_jitter())

        when is_overtaken then sign_of('overtaken', 'multi_instance', variant := 'lease_expired')

        -- Two tasks in turn: how did the earlier end?
        when was_shut_down and (a.has_failed or has_died is not true) then sign_of('shut_down', 'restart_replay')
        when is_cut_short and a.trace = 'whole' and not (was_seen_later or a.is_watched)
            then rivals('cancelled', ['timeout_retry', 'restart_replay'])
        -- A log shows only that the call failed, and not that the run did.
        when a.trace = 'log' and a.has_failed and was_killed_at_once then sign_of('died', 'restart_replay')
        when a.has_failed and (a.status = 'failed' or a.first_failure_at >= a.started_at)
            then sign_of('run_failed', 'timeout_retry', variant := failure_variant, observed :=
                are_tasks_certain and a.status = 'failed' and not a.is_failure_inferred)
        when has_step_failed and is_unanswered then sign_of('step_failed', 'timeout_retry')
        when has_died
            then sign_of('died', 'restart_replay', observed :=
                are_tasks_certain and a.is_crash and a.exited_at <= b.began_at and case
                    when a.is_journalled and a.ended_at is null then true
                    -- The erased run may have ended in that error, which is what brought the message back.
                    when a.is_journalled and a.status = 'failed' and a.trace <> 'whole' then false
                    else has_exited_at_once
                end)
        when a.acked_at is not null
            then sign_of('acknowledged', 'input_duplicate', variant := 'redelivered', observed :=
                are_tasks_certain and a.trace = 'whole' and a.status = 'ok' and is_fresh_start
                and not is_overlap_of_clocks and not a.has_failed)
        when a.trace = 'whole' and a.status = 'failed' and greatest(a.last_response_at, a.last_call_at) <= a.ended_at
            and a.last_response_at is not null
            then sign_of('run_stopped', 'timeout_retry', variant := failure_variant)
        -- The model was told of the failure and gave up, and the job may then have failed outside the trace.
        when a.trace = 'whole' and a.status = 'failed' and a.last_call_at <= a.ended_at
            and a.last_response_at is not null
            then rivals('gave_up', ['timeout_retry', 'input_duplicate']
                || if(was_seen_later or a.is_watched, [], ['restart_replay']))
        when is_swept_along and a.were_held_together and a.trace = 'whole'
            then sign_of('held_together', 'restart_replay')
        when a.trace = 'whole' and (was_seen_later or a.is_watched)
            then sign_of('outlived', 'input_duplicate', variant := 'redelivered', observed :=
                are_tasks_certain and was_seen_later and is_fresh_start and a.status is distinct from 'failed'
                and (a.has_instance_id or a.exited_at is not null) and is_swept_along is not true
                -- Another worker's clock, or the events', may be some seconds ahead.
                and (a.worker_name <> b.worker_name and b.began_at < a.last_span_at + worker_drift()) is not true
                and (a.next_task_at < a.exited_at or (a.exited_at < a.last_span_at + worker_drift()) is not true))
        -- Checkpoints do not say when a run that failed ended.
        when has_step_failed then if(
            was_seen_later or a.is_watched, sign_of('outlived', 'input_duplicate', variant := 'redelivered'),
            rivals('no_events', ['restart_replay', 'input_duplicate'])
        )
        when is_resume_undated and not a.has_failed then rivals('resumed_unseen', ['restart_replay', 'multi_instance'])
        when a.trace = 'broken' and a.exited_at is null
            and not (was_seen_later and (a.has_instance_id or has_role('events')))
            then sign_of('broke_off', 'restart_replay')
        when a.process_name is not null and a.exited_at is null and not was_seen_later and not a.is_watched
            and not (is_process_per_task and a.trace = 'whole')
            and (a.trace = 'whole' and a.process_seen_at > a.last_span_at + 4 * clock_jitter()) is not true
            then sign_of('vanished', 'restart_replay')

        -- It finished, on a process that is unknown
        when a.trace = 'whole' and a.has_later_events and a.has_exit_nearby is not true
            then sign_of('no_exit', 'input_duplicate', variant := 'redelivered')
        when a.trace = 'whole' and a.worker is null and a.has_exit_nearby
            then sign_of('exit_nearby', 'restart_replay')
        when a.trace = 'whole'
            then rivals('no_events', ['restart_replay', 'input_duplicate'])

        -- Its end is not on record. A busy worker that took nothing else may still have been at it.
        when b.began_at <= a.began_at + usual_run and (a.trace <> 'log' or a.message_id = b.message_id)
            -- Where no task shows its end, nothing tells a second worker from a quick retry.
            and (is_run_measured or b.began_at < a.shifted_at
                or (a.attempt_from_1 = 1 and b.attempt_from_1 = 1 and b.began_at <= a.began_at + exit_after_run()))
            then sign_of('soon_after', 'multi_instance')
        when not a.is_watched and not was_seen_later
            then rivals('no_end', ['timeout_retry', 'restart_replay', 'input_duplicate', 'multi_instance'])
        when a.next_task_at <= b.began_at
            then sign_of('moved_on', 'input_duplicate', variant := 'redelivered')
        when b.began_at > a.began_at + longest_run
            and (is_one_at_a_time and b.began_at > a.began_at + 2 * usual_between_tasks) is not true
            then sign_of('long_after', 'input_duplicate', variant := 'redelivered')
        -- A supervisor may take a while to notice a crash.
        else rivals('no_end', if(a.is_crash and a.exited_at < b.began_at + late_effect(), ['restart_replay'], [])
            || ['input_duplicate', 'multi_instance'])
    end as fork
    from pairs
    -- Again, since carrying them as structs would copy every field for each one that is named.
    join witnesses as a on a.act_no = earlier_act_no
    join witnesses as b on b.act_no = later_act_no
)
select
    act_no, original_act_no, relative_act_no, earlier_act_no, later_act_no,
    fork.sign, fork.cause, fork.variant, fork.candidates,
    case
        when fork.cause = 'undetermined' then null
        when may_be_wanted and fork.cause in ('model_loop', 'parallel_calls') then 'likely'
        when fork.is_observed and are_firm and count_originals = 1 then 'certain'
        when fork.is_observed and fork.sign = 'died' and are_tasks_firm and count_originals = 1 then 'certain'
        else 'likely'
    end as confidence,
from tested;
