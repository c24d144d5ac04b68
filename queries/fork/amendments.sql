-- Rare evidence that overrules the tests of the fork.

-- A step that failed and was tried again holds two conversations, and the later never saw the earlier call. One
-- without a response only runs its calls again.
-- Only if any: from forks where sign in ('asked_again', 'one_turn') and exists (from failed_scopes)
update forks
set sign = fork.sign, cause = fork.cause, variant = fork.variant, candidates = fork.candidates,
    confidence = if(fork.candidates is null, 'likely', null)
from (
    select forks.act_no, if(
        has_response, rivals('restarted', ['model_loop', 'input_duplicate']),
        sign_of('step_retried', 'library_retry', variant := 'double_dispatch')
    ) as fork
    from (select *, sign = 'asked_again' as is_asked from forks where sign in ('asked_again', 'one_turn')) as forks
    join (select act_no, run_no, tool_call_id, started_at, ended_at from witnesses) as a on a.act_no = earlier_act_no
    join (select act_no, run_no, tool_call_id, started_at from witnesses) as b
        on b.act_no = later_act_no and a.run_no = b.run_no
    asof join failed_scopes as scope
        on scope.run_no = a.run_no and has_response = is_asked and scope.started_at <= a.started_at
    where scope.ended_at between a.ended_at and b.started_at
        and (is_asked or (a.tool_call_id <> b.tool_call_id) is not true)
) as retried
where forks.act_no = retried.act_no;

-- So does a step that waits for a person after its agent has finished.
-- Only if any: from resumed_steps
update forks
set sign = 'step_resumed', cause = 'restart_replay', variant = 'approval_resume', confidence = 'likely'
where sign = 'asked_again' and act_no in (
    select forks.act_no
    from forks
    join (select act_no, trace_no, started_at from witnesses where interrupted_at is null) as a
        on a.act_no = earlier_act_no
    join (select act_no, trace_no, started_at from witnesses) as b on b.act_no = later_act_no
    join resumed_steps as step on step.trace_no = a.trace_no and step.trace_no = b.trace_no
    where a.started_at between step.started_at and suspended_at and b.started_at between resumed_at and step.ended_at
);

-- Some frameworks start the agent again when a request to the model fails.
-- Only if any: from forks where sign = 'asked_again' and exists (from failed_responses)
update forks
set sign = 'model_failed', cause = 'undetermined', candidates = ['model_loop', 'input_duplicate'], confidence = null
where sign = 'asked_again' and act_no in (
    select forks.act_no
    from forks
    join (select act_no, run_no, ended_at from witnesses) as a on a.act_no = earlier_act_no
    join (select act_no, run_no, started_at from witnesses) as b on b.act_no = later_act_no and a.run_no = b.run_no
    asof join failed_responses as response on response.run_no = a.run_no and failed_at >= a.ended_at
    where failed_at < b.started_at
);

-- A stalled task that fails after its successor has finished brings the message back too, with no process dying.
-- Only if any: from forks where sign = 'vanished'
update forks
set sign = 'no_events', cause = 'undetermined', candidates = ['restart_replay', 'input_duplicate'], confidence = null
where sign = 'vanished' and act_no in (
    with tasks as (
        select
            task_no, trace, last_span_at,
            max(if(has_failed, last_span_at, null)) over (partition by message_id order by began_at) as failed_at,
        from task_lives
        where message_id is not null
    )
    select forks.act_no
    from forks
    join (select act_no, task_no from witnesses) as a on a.act_no = earlier_act_no
    join (select act_no, began_at from witnesses) as b on b.act_no = later_act_no
    join tasks using (task_no)
    where trace = 'whole' and failed_at > last_span_at and failed_at < b.began_at
);

-- A journal's call outside any run is no trace that broke off, unless it stayed open or its process changed.
-- Only if any: from forks where sign = 'broke_off' and exists (from parts where format = 'journal')
update forks
set sign = 'no_root', cause = 'undetermined', candidates = any_cause(), confidence = null
where sign = 'broke_off' and act_no in (
    select forks.act_no
    from forks
    join witnesses as a on a.act_no = earlier_act_no
    join witnesses as b on b.act_no = later_act_no
    where a.is_journalled and a.message_id is null and a.ended_at is not null and a.process_name = b.process_name
);

-- Across a lull, one run may be of two tasks.
-- Only if any: from sittings
update forks
set sign = 'lull', cause = 'undetermined', variant = null, confidence = null,
    candidates = ['model_loop', 'restart_replay', 'input_duplicate']
where cause <> 'timeout_retry' and act_no in (
    with placed as (
        select act_no, run_no, resumed_at from witnesses left join sittings using (act_no)
    )
    select forks.act_no
    from forks
    join placed as a on a.act_no = earlier_act_no
    join placed as b on b.act_no = later_act_no and a.run_no = b.run_no
    where a.resumed_at is distinct from b.resumed_at
);

-- Without deliveries, a log's run is only a name, which a redelivery may use again, and so are its turns.
-- Only if any: from forks where sign in ('asked_again', 'one_turn') and has_role('calls') and not has_role('tasks')
update forks
set sign = 'run_reused', cause = 'undetermined', confidence = null,
    candidates = [cause, 'restart_replay', 'input_duplicate', 'multi_instance']
where sign in ('asked_again', 'one_turn') and act_no in (
    select forks.act_no
    from forks
    join (from witnesses where trace = 'log') as a on a.act_no = earlier_act_no
    join witnesses as b on b.act_no = later_act_no
    asof left join recounts on recounts.run_no = a.run_no and recounted_at > a.started_at
    where recounted_at <= b.started_at or a.turn_no = b.turn_no
        and b.started_at > coalesce(a.ended_at, a.started_at) + if(a.has_run_id, late_effect(), exit_after_run())
);

-- A batch's task is that of one of its messages. It shows what became of the process, but not which message a call was
-- for. Where `expects` does not either, a repeat may be of another message, or of another delivery of the same.
-- Only if any: from batches
update forks
set sign = if(is_open, 'batch', sign), cause = if(is_open, 'undetermined', cause), variant = if(is_open, null, variant),
    candidates = if(is_open, rival_causes, candidates), confidence = if(is_open or confidence is null, null, 'likely')
from (
    with unplaced as (
        select act_no, owner_id from batch_acts where owner_message_id is null
    )
    select
        forks.act_no,
        case
            when x.act_no is null and y.act_no is null then false
            -- Their request has several messages.
            when coalesce(x.owner_id, y.owner_id) is not null
                then sign = 'asked_again' or a.run_no is distinct from b.run_no
            else sign in ('another_request', 'another_message') or (a.is_unique and sign = 'asked_again')
        end as is_open,
        if(
            sign = 'asked_again', ['model_loop', 'input_duplicate'],
            ['timeout_retry', 'restart_replay', 'input_duplicate', 'multi_instance']
        ) as rival_causes,
    from forks
    join witnesses as a on a.act_no = earlier_act_no
    join witnesses as b on b.act_no = later_act_no
    left join unplaced as x on x.act_no = a.act_no
    left join unplaced as y on y.act_no = b.act_no
    where (a.run_no in (select run_no from batches) or b.run_no in (select run_no from batches))
        and (a.call_no = b.call_no) is not true
) as judged
where forks.act_no = judged.act_no;

-- Across runs, an id that two queues share shows neither one message nor one request. Nor does one that
-- its queue listed again between the two.
-- Only if any: from shared_ids
update forks
set sign = 'shared_id', cause = 'undetermined', variant = null, candidates = any_cause(), confidence = null
where act_no in (
    select forks.act_no
    from forks
    join witnesses as a on a.act_no = earlier_act_no
    join witnesses as b on b.act_no = later_act_no
    asof left join (
        select message_id, sent_at from shared_ids qualify count(distinct source) over (partition by message_id) = 1
    ) as listing on listing.message_id = b.message_id and listing.sent_at <= b.began_at + exit_after_run()
    where a.request_id = b.request_id and a.request_id in (from mixed_requests) and (a.run_no = b.run_no) is not true
        and (a.message_id = b.message_id and listing.sent_at <= a.began_at + clock_jitter()) is not true
);
