-- One row is one run of a workflow, or one activity from its scheduling to its end. A history records only an
-- activity's last attempt, so the span stands for them all.

-- Payloads as JSON; null where a codec encrypted one. The UI and the HTTP API can give them decoded already.
create or replace macro payloads_in(field) as [
    case
        when (payload->>'$.metadata.encoding') is null then payload::varchar
        when (payload->>'$.metadata.encoding') ^@ 'json/' then (payload->'data')::varchar
        when try(decode(from_base64(payload->>'$.metadata.encoding'))) ^@ 'json/'
            then try(json(decode(from_base64(payload->>'data')))::varchar)
    end
    for payload in try(json_extract(coalesce(field->'payloads', field), '$[*]'))
];

create or replace macro failure_text(failure) as nullif(concat_ws(
    ': ', failure->>'$.applicationFailureInfo.type', failure->>'message', failure->>'$.cause.message'
), '');

-- JSON without its sentences.
create or replace macro without_prose(text) as array_to_string([
    if(regexp_matches(token, '^".*(\s|\\n|[^ -~])'), '"[redacted]"', token)
    for token in regexp_extract_all(text, '"(?:[^"\\]|\\.)*"|[^"]+')
], '');

with listed as (
    select line, item, problem, rows_in(document, ['events', '$.history.events', '$']) as events from documents
),
events as (
    select
        line, item, problem, position,
        event->>'eventId' as event_id,
        utc_time(event->>'eventTime') as happened_at,
        list_filter(json_keys(event), lambda key: ends_with(key, 'EventAttributes'))[1] as key,
        replace(key, 'EventAttributes', '') as type,
        json_extract(event, key) as details,
    from (
        select line, item, problem, generate_subscripts(events, 1) as position,
            unnest([try(text::json) for text in events]) as event,
        from listed
    )
),
-- Only a history's first event names its run. After a reset, it goes on as a new run in the same trace.
placed as materialized (
    select
        *,
        case type
            when 'workflowExecutionStarted'
                then coalesce(nullif(details->>'originalExecutionRunId', ''), epoch_us(happened_at)::varchar)
            when 'workflowTaskFailed' then nullif(details->>'newRunId', '')
        end as opened_id,
        last_value(opened_id ignore nulls) over so_far as run_id,
        last_value(if(type = 'workflowExecutionStarted', opened_id, null) ignore nulls) over so_far as trace_id,
        count(if(type = 'workflowExecutionStarted', 1, null)) over so_far as history_no,
    from events
    window so_far as (order by line, item, position)
),
workflows as (
    select
        opening.line, opening.item, opening.trace_id, run_id, opening.happened_at as started_at,
        closing.happened_at as ended_at, first.details,
        nullif(coalesce(opening.details->>'continuedExecutionRunId', opening.details->>'baseRunId'), '') as follows,
        case
            when closing.type not in ('workflowExecutionCompleted', 'workflowExecutionContinuedAsNew')
                then coalesce(failure_text(closing.details->'failure'), 'error')
        end as error,
    from (from placed where opened_id is not null) as opening
    join (select history_no, details from placed where type = 'workflowExecutionStarted') as first using (history_no)
    left join (
        from placed
        where regexp_matches(type, '^workflowExecution(Completed|Failed|TimedOut|Canceled|Terminated|ContinuedAsNew)$')
    ) as closing using (history_no, run_id)
),
outcomes as (
    select
        history_no,
        details->>'scheduledEventId' as event_id,
        any_value(details->>'identity') filter (type = 'activityTaskStarted') as worker,
        any_value(details->>'attempt') as attempt,
        any_value(case
            when json_exists(details, '$.lastFailure.timeoutFailureInfo') then 'timeout'
            when json_type(details, 'lastFailure') = 'OBJECT' then 'error'
        end) as retried_after,
        max(happened_at) filter (type <> 'activityTaskStarted') as ended_at,
        any_value(details->'result') as result,
        any_value(case type
            when 'activityTaskFailed' then coalesce(failure_text(details->'failure'), 'error')
            when 'activityTaskTimedOut' then concat_ws(': ', 'Timeout', failure_text(details->'failure'))
            when 'activityTaskCanceled' then 'CancelledError'
        end) as error,
    from placed
    where regexp_matches(type, '^activityTask(Started|Completed|Failed|TimedOut|Canceled)$')
    group by history_no, details->>'scheduledEventId'
),
activities as (
    select
        * exclude (result),
        payloads_in(result)[1] as output,
        details->>'$.activityType.name' as activity,
        payloads_in(details->'input') as inputs,
        -- The agent integrations call the model in an activity too, and so do workflows of one's own.
        regexp_matches(activity, '(?i:invoke_?model|model_request|chat_?completion|(^|[_.-])llm)|[a-z]Llm|LLM')
            or regexp_matches(inputs[1], '"(messages|contents)":\[\{[^\]]*"role":"(system|developer|user)"') is true
            or regexp_matches(output, '"(stop_?|finish_?)[rR]eason":|"(prompt|input)_?[tT]oken(s|Count)":\d') is true
            as is_model,
        -- Others may call a model and act as well. They stay calls, and keep their ids and numbers.
        regexp_matches(
            activity, '(?i)open_?ai|anthropic|claude|gpt|gemini|llama|bedrock|prompt|^chat$|summari[sz]e|'
            || '(call|ask|run|query)_?(model|agent)|model_?call|generate_?(text|re(ply|sponse)|answer|content)'
        ) or regexp_matches(
            array_to_string(inputs, ''), '(?i)"(\w*prompts?|system_?(instruction|message)s?)":|'
            || '"model\w*":"[^"]*(gpt|claude|gemini|llama|mistral)|"role":"(system|assistant)"'
        ) is true as may_hold_prompt,
        -- Pydantic AI runs all tools of a set through one activity.
        ends_with(activity, '__call_tool') as is_dispatcher,
    from (from placed where type = 'activityTaskScheduled')
    left join outcomes using (history_no, event_id)
),
called as (
    select
        *,
        case
            when is_dispatcher then inputs[1]->>'tool_args'
            when len(inputs) = 1 then inputs[1]
            when list_count(inputs) > 0 then '{' || array_to_string(list_transform(
                inputs, lambda input, number: format('"{}":{}', number - 1, coalesce(input, 'null'))
            ), ',') || '}'
        end as input,
        case when is_model and not is_dispatcher then 'model' else 'tool' end as kind,
        may_hold_prompt and not is_dispatcher as is_guarded,
    from activities
)
select
    line, item, trace_id, started_at, ended_at,
    run_id as span_id,
    'other' as kind,
    'temporal' as scope,
    error_text('other', error) as error,
    kept_ids(list_concat(
        [{'key': 'workflow_id', 'value': details->>'workflowId'}, {'key': 'continued_run_id', 'value': follows}],
        flattened('input.', payloads_in(details->'input')[1])
    )) || kept([
        {'key': 'temporalRunID', 'value': run_id},
        {'key': 'woken_by', 'value': case
            when (details->>'initiator') ilike '%cron%' then 'cron'
            when (details->>'initiator') ilike '%workflow' then 'continuation'
        end}
    ]) as attributes,
from workflows
union all by name
-- A run may sleep for weeks before the next takes over. By this span, an audit of that day knows of it.
select
    line, item, trace_id, happened_at as started_at, happened_at as ended_at, run_id || '-end' as span_id,
    run_id as parent_id, 'other' as kind, 'temporal' as scope,
from placed
where type ^@ 'workflowExecution' and (details->>'newExecutionRunId') <> ''
union all by name
select
    line, item, trace_id, happened_at as started_at, happened_at as ended_at,
    event_id || '-' || epoch_ms(happened_at) as span_id, run_id as parent_id, 'other' as kind, 'temporal' as scope,
    [{'key': 'woken_by', 'value': if(type = 'timerFired', 'timer', 'signal')}] as attributes,
from placed
where type in ('timerFired', 'workflowExecutionSignaled', 'workflowExecutionUpdateAccepted')
union all by name
select
    line, item, trace_id, ended_at,
    -- A reset run has the ids of the run that it repeats, but its own times.
    event_id || '-' || epoch_ms(happened_at) as span_id,
    run_id as parent_id,
    kind,
    'temporal' as scope,
    happened_at as started_at,
    error_text(kind, error) as error,
    case when kind = 'tool' then coalesce(case when is_dispatcher then inputs[1]->>'name' end, activity) end as name,
    case when kind = 'tool' then if(is_guarded, without_prose(input), input) end as arguments,
    case when kind = 'tool' then if(is_guarded, without_prose(output), output) end as result,
    case when kind = 'model' then requested_in(output) end as requested,
    kept([
        {'key': 'activity_id', 'value': details->>'activityId'}, {'key': 'attempt', 'value': attempt},
        -- Attempts are written down only once the last is over.
        {'key': 'retried_after', 'value': if(worker is null and attempt is null, 'unknown', retried_after)}
    ]) as attributes,
    -- Unless it is told otherwise, a worker calls itself pid@host.
    case
        when regexp_matches(worker, '^\d+@')
            then json_object('process.pid', split_part(worker, '@', 1), 'host.name', split_part(worker, '@', 2))
        when worker <> '' then json_object('service.instance.id', worker)
    end as resource,
from called
union all by name
select distinct line, item, coalesce(problem, 'not an event of a Temporal history') as problem
from placed
where event_id is null
order by line, item, started_at
