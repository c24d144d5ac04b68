-- An act that continues an earlier one joins that one's request, and so its operation.
-- Only if any: select 1 from crash_replays union all select 1 from runs where interrupted_at is not null
update acts
set
    likely_message_id = coalesce(continued.message_id, acts.message_id),
    request = continued.request,
    -- Among several requests that were waiting, this one is a guess.
    count_rivals = if(count_waiting > 1, count_waiting, count_rivals),
    operation_no = case when not is_orphan then operation_of(tool, key, acts.act_no, is_unique, continued.request) end
from (
    with called as not materialized (
        from acts join (select call_no, tool_call_id, started_at from logged_calls) using (call_no)
    ),
    uncalled as (
        from called where turn_no is null and tool_call_id is not null
    ),
    -- A resume after an interrupt runs the call again under its id, with no turn, whatever message carries it.
    resumes as (
        select later.act_no, earlier.request
        from uncalled as later
        asof join (
            from called
            semi join (from runs where interrupted_at is not null) using (run_no)
            semi join uncalled using (tool_call_id)
            -- Where no turns are traced, only an id that was not merely counted up shows it.
            where turn_no is not null or strlen(tool_call_id) > 10
        ) as earlier
            on later.tool = earlier.tool and later.key = earlier.key and later.tool_call_id = earlier.tool_call_id
                and later.started_at > earlier.started_at
    )
    select act_no, coalesce(resumes.request, crash_replays.request) as request, message_id,
        if(resumes.request is null, count_waiting, null) as count_waiting,
    from resumes
    full join crash_replays using (act_no)
) as continued
where acts.act_no = continued.act_no;

-- A tick of a workflow's schedule is a request of its own, unless the run before it failed, or the queue
-- says how often the operation is wanted.
-- Only if any: from cycles where ticked_at is not null
update acts
set request = request || ' at ' || ticked_at, is_request_known = false,
    operation_no = operation_of(tool, key, act_no, is_unique, request || ' at ' || ticked_at)
from (select run_no, ticked_at from runs join cycles using (trace_no)) as ticked
where acts.run_no = ticked.run_no and ticked_at is not null and not is_unique
    and digest(request_id, tool) not in (select digest(request_id, tool) from expectations);
