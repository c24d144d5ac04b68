-- One row ties two keys to one story: a request with all that came of it, and with any other request that shares a
-- trace, an effect or an operation with it. Half a story would read as a lost or an orphan effect.
create table effect_nodes as
select effect_no, 'effect ' || source || ' ' || effect_id as node from target_records;

create table call_rows as
select call_no as span_no, row_id, node, own
from (
    select call_no, place from executions
    union all
    select call_no, folded_lines.place from executions join folded_lines on last_place = executions.place
)
join stored_rows on stored_rows.part_no = place.part_no and stored_rows.row_no = place.line;

-- One row is one row from checkpoints. Most are no calls of the audit, since a trace or a later reading tells the same.
-- All readings of one call have one `step`.
create table checkpoint_rows as
select
    row_id, node, own, recovery.*,
    'step ' || coalesce(
        [pair.value for pair in attributes if pair.key = 'checkpoint.response'][1] || ' ' || tool_call_id, span_id
    ) as step,
from mapped_spans
join stored_rows on stored_rows.part_no = place.part_no and stored_rows.row_no = place.line
left join recovery on span_no = digest(trace_id, span_id)
where scope = 'langgraph.checkpoints' and problem is null;

create table ties as
select distinct md5_number(one) as one, md5_number(other) as other
from (
    select node as one, unnest(list_concat(keys, aliases)) as other from stored_rows where role <> 'traces'
    union all
    select distinct node, 'message ' || message_id from stored_rows where role = 'traces'
    union all
    select 'message ' || message_id, 'request ' || request_id from queued_messages
    union all
    select 'task ' || task_no, unnest(['message ' || message_id, 'trace ' || trace_id]) from task_lives
    union all
    select 'task ' || task_no, node
    from executions
    join run_tasks using (run_no)
    join call_rows on span_no = call_no
    union all
    select line.node, span.node
    from stray_lines
    join call_rows as line on line.span_no = call_no
    join call_rows as span on span.span_no = original_no
    union all
    select 'trace ' || trace_id, 'trace ' || first_trace_id from sequels
    union all
    select 'trace ' || reply.trace_id, 'trace ' || call.trace_id
    from (from told_rows where span_id = 'reply') as reply
    asof join (from told_rows where kind = 'tool') as call
        on reply.handle = call.handle and reply.started_at >= call.started_at
    union all
    select node, step from checkpoint_rows
    union all
    select 'task ' || task_no, node
    from checkpoint_rows
    left join executions on call_no = original_no
    join run_tasks on run_tasks.run_no = coalesce(executions.run_no, traced_run_no)
    union all
    select 'task ' || task_no, node
    from logged_calls
    join target_names on target_names.source = logged_calls.source and name = returned_id
    join effect_nodes using (effect_no)
    union all
    select
        coalesce(node, 'task ' || task_no),
        unnest(['task ' || task_no, 'operation ' || operation_no, case when is_unique then 'ask ' || tool || ask end])
    from acts
    left join effect_nodes using (effect_no)
    union all
    select 'request ' || request_id, 'ask ' || tool || ask from expectations join tools using (tool) where is_unique
)
where one <> other;

-- One row is one key and its story, which choosing.py works out.
create table stories as
select node, node as story
from (select md5_number(node) as node from stored_rows union select one from ties union select other from ties);

create view story_rows as
select stored_rows.*, story from stored_rows join stories on stories.node = md5_number(stored_rows.node);
