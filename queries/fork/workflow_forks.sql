-- What Temporal's evidence overrules in the tests of the fork.

-- Temporal tries an activity again only after it failed or timed out, which the attempt itself may never learn. If the
-- model was asked again in it, the agent's whole work was, for a reason that only the history has.
-- Only if any: from retried_activities
update forks
set sign = fork.sign, cause = fork.cause, variant = null, candidates = fork.candidates,
    confidence = if(fork.candidates is null, 'likely', null)
from (
    with tried as (
        select act_no, activity_no, attempt_no, response_no, shifted_at < last_tried_at as precedes_last_attempt
        from (select act_no, call_no, shifted_at from witnesses)
        join logged_calls using (call_no)
        join retried_activities using (span_no)
    )
    select forks.act_no, if(
        bool_or(a.response_no in (select span_no from retried_activities where attempt_no is not null)),
        rivals('two_attempts', ['timeout_retry', 'restart_replay', 'multi_instance']),
        sign_of('attempt_failed', 'timeout_retry')
    ) as fork
    from forks
    join tried as a on a.act_no = earlier_act_no
    join tried as b on b.act_no = later_act_no and a.activity_no = b.activity_no
    where cause <> 'timeout_retry' and (a.attempt_no <> b.attempt_no or sign = 'one_call' and a.precedes_last_attempt)
    group by forks.act_no
) as retried
where forks.act_no = retried.act_no;

-- A worker's death begins no other workflow, and two that overlap may each have been asked for.
-- Only if any: from workflow_runs where not has_role('tasks')
update forks
set sign = 'two_workflows', cause = 'undetermined', variant = null, confidence = null,
    candidates = if(sign = 'overlap', ['input_duplicate', 'multi_instance'], ['restart_replay', 'input_duplicate'])
where sign in ('broke_off', 'vanished', 'overlap') and act_no in (
    with traced as (
        select act_no, trace_no from witnesses semi join workflow_runs using (trace_no)
    )
    select forks.act_no
    from forks
    join traced as a on a.act_no = earlier_act_no
    join traced as b on b.act_no = later_act_no and a.trace_no <> b.trace_no
);

-- After a success, a signal or a timer may ask for the same again. Signals can wait their turn, so two are enough. The
-- tracer shows no timer but a long silence, and does not say why a run began unless one failed.
-- Only if any: from workflow_runs
update forks
set sign = 'woken', cause = 'undetermined', variant = null, confidence = null,
    candidates = coalesce(candidates, list_distinct([cause, 'model_loop']).list_sort() || ['input_duplicate'])
where sign not in ('attempt_failed', 'two_attempts', 'both_listed') and cause <> 'input_duplicate' and act_no in (
    with woken as (
        select
            act_no, witness.trace_no, status, started_at, ended_at, is_history,
            coalesce(count_signals, 0) as count_signals, coalesce(count_timers, 0) as count_timers,
            coalesce(count_failures, 0) as count_failures,
        from (from witnesses join (select distinct trace_no, is_history from workflow_runs) using (trace_no)) as witness
        asof left join wakings on witness.trace_no = wakings.trace_no and started_at >= woke_at
    )
    select forks.act_no
    from forks
    join woken as a on a.act_no = earlier_act_no
    join woken as b on b.act_no = later_act_no and a.trace_no = b.trace_no
    where a.status = 'ok' and a.ended_at <= b.started_at and a.count_failures = b.count_failures and case
        when sign = 'two_workflows' then not a.is_history  -- a history's is a reset, which applies the signals again
        else b.count_signals > least(a.count_signals, 1) or b.count_timers > a.count_timers
            or (not a.is_history and b.started_at > a.ended_at + close_in_time())
    end
);

-- So may a new cycle. A schedule ticks after a failure too.
-- Only if any: from cycles
update forks
set sign = 'woken', cause = 'undetermined', variant = null, confidence = null,
    candidates = ['model_loop', 'input_duplicate']
where act_no in (
    with cycled as (
        from witnesses join cycles using (trace_no) where not is_unique
    )
    select forks.act_no
    from forks
    join cycled as a on a.act_no = earlier_act_no
    join cycled as b on b.act_no = later_act_no
    where a.cycle_since is distinct from b.cycle_since and (a.status = 'ok' or b.is_scheduled)
);
