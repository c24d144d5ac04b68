-- An act that continues an earlier one joins that one's request, and so its operation.
-- Only if any: select 1 from acts where has_crashed union all select 1 from runs where interrupted_at is not null
update acts
set
    likely_message_id = coalesce(continued.message_id, acts.message_id),
    request = continued.request,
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
    ),
    crashed as (
        from acts where has_crashed
    ),
    successors as (
        select acts.*, asked_at, task.sent_at
        from acts
        semi join crashed using (tool, key)
        left join (select task_no, sent_at from task_lives) as task using (task_no)
        left join (
            select request_id, min(sent_at) as asked_at from queued_messages where is_listed group by request_id
        ) as asked on asked.request_id = acts.request_id and not is_unique
        where not has_crashed and not is_orphan
    ),
    -- The next equal act, and the next of the request that came last before the crash.
    candidates as (
        select crashed.act_no, successor.act_no as successor_no
        from crashed
        asof join successors as successor
            on crashed.tool = successor.tool and crashed.key = successor.key and crashed.act_no < successor.act_no
        union all
        select crashed.act_no, successor.act_no
        from crashed
        asof join (select tool, key, asked_at, min(request) as request from successors group by all) as waiting
            on crashed.tool = waiting.tool and crashed.key = waiting.key
                and crashed.shifted_at + crashed.resolution >= waiting.asked_at
        asof join successors as successor
            on crashed.tool = successor.tool and crashed.key = successor.key and waiting.request = successor.request
                and crashed.act_no < successor.act_no
    ),
    -- A crashed run that has lost its message id joins the next equal operation.
    replays as (
        select crashed.act_no, successor.request, successor.message_id
        from candidates
        join crashed using (act_no)
        join successors as successor on successor.act_no = successor_no
        -- The crashed run was not of a request that came later, whatever the sender's clock.
        where successor.shifted_at <= crashed.shifted_at + close_in_time()
                and (asked_at > crashed.shifted_at + crashed.resolution + late_effect()) is not true
            -- Without deliveries, a message that was already waiting is the one that the crashed run had.
            or (not has_role('tasks') and crashed.message_id is null and sent_at <= crashed.shifted_at)
        qualify row_number() over (
            partition by crashed.act_no
            order by (asked_at > crashed.shifted_at + crashed.resolution) is true, successor_no
        ) = 1
    )
    select act_no, coalesce(resumes.request, replays.request) as request, message_id
    from resumes
    full join replays using (act_no)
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
