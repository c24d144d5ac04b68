-- One row is one run. Rows that share an id are its post and its patch.

-- The runs of a page or a batch, and those that a run holds as its children.
create or replace macro runs_in(document) as case
    when regexp_matches(document, '"(runs|items|post|patch|child_runs)"\s*:\s*\[\s*[{\]]') then try(list_concat(
        case
            when list_count(json_extract_string(document, ['id', 'run_id'])) > 0 then [document]
            when json_exists(document, 'post') then json_extract_string(document, '$.post[*]')
                || json_extract_string(document, '$.patch[*]')
            else rows_in(document, ['runs', 'items', 'patch', '$'])
        end,
        json_extract_string(document, '$..child_runs[*]')
    ))
end;

with recursive listed as (
    select line, item, problem, unnest(coalesce(runs_in(document), [document])) as document from documents
),
parsed as (
    select line, item, problem, unnest(try(from_json(document, '{
        "id": "varchar", "run_id": "varchar", "trace_id": "varchar", "dotted_order": "varchar",
        "parent_run_id": "varchar", "parent_run_ids": "varchar", "run_type": "varchar", "name": "varchar",
        "start_time": "varchar", "end_time": "varchar", "status": "varchar", "error": "varchar",
        "inputs": "varchar", "outputs": "varchar", "extra": "varchar", "metadata": "varchar", "thread_id": "varchar"
    }')))
    from listed
),
-- A table has empty cells for nulls, and Python's str() writes None.
filled as (
    select line, item, problem, nullif(nullif(columns(* exclude (line, item, problem)), ''), 'None') from parsed
),
merged as (
    select
        coalesce(id, run_id) as span_id,
        min(line) as line,
        min(item) as item,
        any_value(problem) as problem,
        arg_max(columns(* exclude (id, run_id, line, item, problem)), (end_time is not null, line, item)),
    from filled
    group by span_id, case when coalesce(id, run_id) is null then (line, item) end
),
runs as materialized (
    select
        *,
        -- The path from the root: the start and the id of each run on it.
        regexp_extract_all(dotted_order, '\dZ([^.]+)', 1) as path,
        regexp_extract_all(parent_run_ids, '[\w-]+') as ancestors,
        coalesce(parent_run_id, path[-2], ancestors[-1]) as parent_id,
        coalesce(trace_id, path[1], ancestors[1], case when parent_id is null and run_type is not null then span_id end)
            as stated_trace_id,
    from merged
),
-- A run that does not name its trace has that of its parent.
descent as (
    select run.span_id, coalesce(parent.stated_trace_id, run.parent_id) as trace_id
    from runs as run
    left join runs as parent on parent.span_id = run.parent_id
    where run.stated_trace_id is null and (parent.span_id is null or parent.stated_trace_id is not null)
    union
    select child.span_id, descent.trace_id
    from descent
    join runs as child on child.parent_id = descent.span_id and child.stated_trace_id is null
),
typed as (
    select
        runs.* replace (
            coalesce(stated_trace_id, descent.trace_id) as trace_id,
            coalesce(try(extra->>'metadata'), metadata) as metadata
        ),
        case lower(run_type) when 'tool' then 'tool' when 'llm' then 'model' else 'other' end as kind,
        case when kind = 'model' or run_type is null then coalesce(
            try(outputs->>'$.generations[0][0].message.kwargs'), try(outputs->>'$.generations[0][0].message'),
            try(outputs->>'$.choices[0].message')
        ) end as response,
        case when kind <> 'model' and outputs <> '{}' then coalesce(try(outputs->>'output'), outputs) end as output,
    from runs
    left join descent using (span_id)
)
select
    line, item, problem, kind, trace_id, span_id, parent_id,
    case when kind = 'tool' then name end as name,
    'langsmith' as scope,
    coalesce(
        utc_time(start_time),
        -- A patch whose post is in another file.
        try_strptime(regexp_extract(dotted_order, '(\d{8}T\d{12})Z[^.]*$', 1), '%Y%m%dT%H%M%S%f'),
        case when run_type is null then utc_time(end_time) end
    ) as started_at,
    utc_time(end_time) as ended_at,
    -- LangGraph hands the work to another agent by raising this.
    case when (error ^@ 'ParentCommand(') is not true then error_text(kind, coalesce(
        nullif(error, ''),
        case lower(status)
            when 'error' then 'error'
            when 'cancelled' then 'CancelledError'
            when 'interrupted' then 'GraphInterrupt'
        end
    )) end as error,
    case when kind = 'tool' then coalesce(
        try(extra->>'tool_call_id'), try(metadata->>'lc_tool_call_id'), try(outputs->>'$.output.tool_call_id'),
        try(metadata->>'tool_call_id')
    ) end as tool_call_id,
    case when kind = 'tool' then inputs end as arguments,
    case
        when kind = 'tool' then output
        when run_type is not null or response is not null then null
        -- A lone patch may be a model's, so unless it is a tool's message only its ids are kept, or that it failed.
        when is_tool_message(output) then output
        when regexp_matches(output, '(?i)^(error|failed)\b|^\{[^{}]*"status": ?"(failed|error|declined)"')
            then '{"status": "failed"}'
        when output is not null
            then to_json(try(map_from_entries(kept_ids(flattened('', printed_json(output))))))::varchar
    end as result,
    case
        when kind = 'model' or run_type is null
            then coalesce(requested_in(coalesce(response, outputs)), case when response is not null then [] end)
    end as requested,
    kept(list_concat(
        flattened('metadata.', metadata),
        [{'key': 'thread_id', 'value': thread_id}],
        case when parent_id is null and kind <> 'model' then kept_ids(members('inputs.', inputs)) end
    )) as attributes,
    json_object('service.version', try(metadata->>'revision_id')) as resource,
from typed
order by line, item
