-- One row is one step in the story behind the period's findings, which may reach outside the period.
-- Empty unless any: from cases
create table timeline as
with current_cases as (
    select cases.*, act.is_orphan, [act.operation_no, original.operation_no] as operation_nos
    from cases
    left join cited as act on act.act_no = cases.act_no
    left join cited as original on original.act_no = original_act_no
    where is_in_period(cases.happened_at)
),
story_acts as (
    select story_id, act_no
    from (select distinct story_id, unnest(operation_nos) as operation_no from current_cases)
    join acts using (operation_no)
    union
    select story_id, act_no from current_cases where is_orphan
    union
    select story_id, act_no
    from (select distinct story_id, request_id, tool, ask from current_cases where finding = 'missing_effect')
    join acts using (request_id, tool, ask)
),
story_origins as (
    select story_id, request_id from story_acts join acts using (act_no)
    union
    select story_id, request_id from current_cases
),
story_requests as (
    from story_origins
    union
    select story_id, approvals.request_id from story_origins join approvals on origin_id = story_origins.request_id
),
story_tasks as (
    select story_id, task_no from story_acts join acts using (act_no)
    union
    select story_id, task_no from story_requests join task_lives using (request_id)
),
story_calls as (
    select distinct story_id, call_no from story_acts join acts using (act_no)
),
steps as (
    select story_id, sent_at as moment, 'message' as step, message_id as id, place, 'request ' || request_id as detail
    from story_requests
    join queued_messages using (request_id)
    where is_listed
    union all by name
    select
        story_id, least(delivered_at, began_at) as moment, 'task' as step, task_id as id, task_no, place,
        case trace when 'whole' then last_span_at end as end_moment,
        trace as status,
        concat_ws(', ', 'worker ' || worker, 'attempt ' || attempt) as detail,
    from story_tasks
    join task_lives using (task_no)
    join task_ids using (task_no)
    -- A log's line that names neither a run nor a message shows no task.
    where coalesce(trace_id, message_id) is not null or trace <> 'log'
    union all by name
    select story_id, queue_acked_at as moment, 'ack' as step, task_no, place
    from story_tasks
    join task_lives using (task_no)
    where acked_at is not null
    union all by name
    select
        story_id, exited_at + events_offset() as moment, 'exit' as step, task_no, exit_place as place,
        exit_reason as detail,
    from story_tasks
    join task_lives using (task_no)
    where acked_at is null and (next_task_at < exited_at) is not true and exited_at <= latest_at + exit_after_run()
    union all by name
    -- A resumed task goes on with the turn of the one before it.
    select story_id, span.ended_at as moment, 'turn' as step, span.span_id as id, min(task_no) as task_no, span.place
    from story_calls
    join logged_calls using (call_no)
    join turn_spans as span using (response_no)
    group by all
    union all by name
    select
        story_id, started_at as moment, ended_at as end_moment, 'call' as step, call_id as id, task_no, place, status,
        error as detail,
    from story_calls
    join logged_calls using (call_no)
    union all by name
    -- An effect stamped in whole seconds is shown no earlier than the call or task that made it.
    select
        story_id, acts.happened_at as moment, 'effect' as step, effect_id as id, task_no, target.place, call_id, act_no,
        least(greatest(shifted_at, coalesce(started_at, began_at)), shifted_at + resolution) as sorted_at,
        target.customer, acts.idempotency_key,
        case when is_orphan then 'orphan' else coalesce(repeats.finding, 'original') end as status,
    from story_acts
    join acts using (act_no)
    join target_records as target using (effect_no)
    left join (select call_no, call_id, started_at from logged_calls) using (call_no)
    left join (select task_no, began_at from task_lives) using (task_no)
    left join (select act_no, finding from found where finding like '%duplicate') as repeats using (act_no)
)
select
    story_id,  -- Joins to findings
    row_number() over (
        partition by story_id
        order by
            coalesce(sorted_at, moment),
            list_position(['message', 'task', 'turn', 'call', 'effect', 'ack', 'exit'], step),
            act_no, task_no, id
    ) as step_no,  -- The order within the story
    with_zone(moment) as time,  -- When it happened or began, by its source's clock
    with_zone(end_moment) as end_time,  -- When a run or a call ended
    step,  -- message, task, turn, call, effect, ack or exit
    id,  -- Its id in the evidence
    task_id,  -- The task in which it happened
    call_id,  -- For an effect, the call that made it
    status,  -- A task's trace, a call's status, or an effect's standing
    detail,  -- The request, the worker, the error, or how the process ended
    file,  -- The file that proves it
    position_of(place) as position,  -- Where in that file
    customer,  -- For an effect, whom it affected
    idempotency_key,  -- For an effect, the key that the target recorded
from steps
left join task_ids using (task_no)
left join files on part_no = place.part_no
order by story_id, step_no;
