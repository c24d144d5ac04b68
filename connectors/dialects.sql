-- One row is one span of `otel_spans()`, as its attributes describe it: in the GenAI conventions, OpenInference,
-- OpenLLMetry, the Vercel AI SDK, Langfuse, MLflow, Genkit or Haystack, with the departures of Pydantic AI, Google ADK,
-- Strands, Mastra, LlamaIndex, LangSmith and the Claude Agent SDK.

-- SDKs often begin the message with the exception's name.
create or replace macro described(type, message) as case
    when starts_with(message, string_split(type, '.')[-1]) then message
    else coalesce(nullif(concat_ws(': ', type, message), ''), 'error')
end;

-- MLflow writes each value as JSON, and so does Langfuse its metadata.
create or replace macro without_quotes(text) as trim(text, '"');

create or replace macro event_pairs(events, wanted) as list_filter(events, lambda event: event.name = wanted)[-1].pairs;

with listed as (
    select *, [pair.key for pair in pairs] as keys from otel_spans()
),
marked as (
    select
        *,
        pairs[list_position(keys, 'gen_ai.operation.name')].value as operation,
        pairs[list_position(keys, 'gen_ai.tool.name')].value as tool,
        lower(without_quotes(pairs[coalesce(
            list_position(keys, 'openinference.span.kind'), list_position(keys, 'ai.operationId'),
            list_position(keys, 'traceloop.span.kind'), list_position(keys, 'llm.request.type'),
            list_position(keys, 'langfuse.observation.type'), list_position(keys, 'mlflow.spanType'),
            list_position(keys, 'genkit:metadata:subtype'), list_position(keys, 'mastra.span.type')
        )].value)) as mark,
        pairs[list_position(keys, 'input.value')].value as input,
        pairs[list_position(keys, 'metadata')].value as metadata,
        pairs[list_position(keys, 'error.type')].value as error_type,
        list_contains(keys, 'langsmith.span.kind') as is_langsmith,
        case when span_name = 'claude_code.tool.blocked_on_user' then value_of(pairs, 'decision') = 'reject' end
            as is_refused,
    from listed
),
typed as (
    select
        *,
        case
            -- Logfire's start markers, ADK's summary of parallel calls and handoffs are not executions.
            when pairs[list_position(keys, 'logfire.span_type')].value = 'pending_span'
                or starts_with(tool, '(merged') or span_name in ('execute_tool (merged)', 'handoff')
                or starts_with(span_name, 'handoff to ') then 'other'
            -- AutoGen's agents pass messages within one run.
            when starts_with(span_name, 'autogen ') then 'other'
            when operation in ('execute_tool', 'tool.execute') or mark in ('tool', 'ai.toolcall')
                or span_name in ('ai.toolCall', 'haystack.agent.step.tool') then 'tool'
            -- Claude's span of a call never fails. One inside it does, or tells of a refusal.
            when span_name ^@ 'claude_code.tool.' and (has_error_status or is_refused)
                and list_contains(keys, 'tool_name') then 'tool'
            -- LlamaIndex's older agents describe their last tool on the span of a whole step.
            when mark = 'task' and list_contains(keys, 'tool.arguments') and not list_contains(keys, 'tool.description')
                and value_of(pairs, 'tool.name') <> 'handoff' then 'tool'
            when tool is not null and (
                span_name = 'running tool' or list_contains(keys, 'mcp.method.name')
                or (operation is null and mark is null and list_contains(keys, 'gen_ai.tool.call.id'))
            ) then 'tool'
            -- The outer spans of Vercel and Mastra repeat what their steps asked for.
            when mark = 'model_generation' then 'other'
            -- So does a response that Mastra writes down again once its approved call has run.
            when mark = 'model_inference' and list_contains(keys, 'mastra.metadata.resumed')
                and not list_contains(keys, 'mastra.completion_start_time') then 'other'
            when starts_with(mark, 'ai.') then if(regexp_matches(mark, '\.do(generate|stream)$'), 'model', 'other')
            when operation in ('chat', 'text_completion', 'generate_content', 'call_llm', 'model.step', 'model_step')
                or span_name in ('call_llm', 'haystack.agent.step.llm')
                or mark in ('llm', 'chat', 'chat_model', 'model', 'completion', 'generation') then 'model'
            when mark = 'trace' then 'trace'
            -- Only with pika does a span of that name hold the work.
            when span_kind in ('5', 'SPAN_KIND_CONSUMER') and (
                not regexp_matches(span_name, '^(receive|settle|ack)\b| receive$') or contains(scope, 'pika')
            ) then 'consumer'
            when span_kind in ('4', 'SPAN_KIND_PRODUCER') then 'producer'
            when span_kind in ('3', 'SPAN_KIND_CLIENT') then 'client'
            else 'other'
        end as kind,
    from marked
),
read as (
    select
        *,
        case when kind = 'tool' then coalesce(
            pairs[coalesce(
                list_position(keys, 'langfuse.observation.input'), list_position(keys, 'gen_ai.tool.call.arguments'),
                list_position(keys, 'tool_arguments'), list_position(keys, 'gcp.vertex.agent.tool_call_args'),
                list_position(keys, 'input.value'),
                case when mark = 'task' then list_position(keys, 'tool.arguments') end,
                list_position(keys, 'traceloop.entity.input'), list_position(keys, 'haystack.agent.step.tool.input'),
                list_position(keys, 'ai.toolCall.args'), list_position(keys, 'ai.toolCall.input'),
                list_position(keys, 'gen_ai.tool.args'), list_position(keys, 'gen_ai.tool.input'),
                list_position(keys, 'mlflow.spanInputs'), list_position(keys, 'genkit:input'),
                case when is_langsmith then list_position(keys, 'gen_ai.prompt') end
            )].value,
            value_of(event_pairs(events, 'gen_ai.tool.message'), 'content')
        ) end as arguments,
        case when kind in ('tool', 'model') then coalesce(
            pairs[coalesce(
                list_position(keys, 'langfuse.observation.output'),
                case when kind = 'tool' then coalesce(
                    list_position(keys, 'gen_ai.tool.call.result'), list_position(keys, 'tool_response'),
                    list_position(keys, 'gcp.vertex.agent.tool_response'), list_position(keys, 'ai.toolCall.result'),
                    list_position(keys, 'ai.toolCall.output'), list_position(keys, 'gen_ai.tool.output'),
                    list_position(keys, 'genkit:output'), list_position(keys, 'haystack.agent.step.tool.output')
                ) else coalesce(
                    list_position(keys, 'ai.response.toolCalls'), list_position(keys, 'gcp.vertex.agent.llm_response'),
                    list_position(keys, 'mastra.model_step.output'),
                    list_position(keys, 'haystack.agent.step.llm.output'),
                    case when mark = 'model_step' then list_position(keys, 'output') end
                ) end,
                list_position(keys, 'output.value'), list_position(keys, 'traceloop.entity.output'),
                list_position(keys, 'gen_ai.output'), list_position(keys, 'mlflow.spanOutputs'),
                case when is_langsmith then list_position(keys, 'gen_ai.completion') end
            )].value,
            -- Beside its message, Genkit's response may repeat the conversation.
            try(pairs[list_position(keys, 'genkit:output')].value->>'message'),
            value_of(event_pairs(events, 'gen_ai.choice'), 'message'),
            case when span_name = 'claude_code.tool' then value_of(event_pairs(events, 'tool.output'), 'output') end,
            value_of(event_pairs(events, 'gen_ai.client.inference.operation.details'), 'gen_ai.output.messages')
        ) end as output,
        case when kind = 'model' then pairs[list_position(keys, 'gen_ai.output.messages')].value end as response,
        -- Under LangChain, OpenLLMetry wraps a tool's arguments and its result.
        case when starts_with(arguments, '{"input_str"') then try(json_extract_string(
            arguments, ['inputs', 'input_str', '$.kwargs.tool_call_id']
        )) end as wrapped,
        -- Under LlamaIndex, it gives the whole event that holds the result.
        case when kind = 'tool' and mark = 'task' and contains(output, '"tool_output"') then try(json_extract_string(
            output, ['$.tool_output.raw_output', '$.tool_output.is_error', 'tool_id']
        )) end as evented,
        case when events is not null then event_pairs(events, 'exception') end as exception,
        has_error_status or error_type is not null
            -- Elsewhere an exception may have been handled. LangSmith and BullMQ note a failure in no other way.
            or case when events is not null then
                (is_langsmith and value_of(exception, 'exception.type') = 'Exception')
                or list_contains([event.name for event in events], 'job failed')
            end
            or case when kind = 'tool' then pairs[list_position(keys, 'gen_ai.tool.status')].value = 'error' end
            as has_failed,
        -- A span that stopped for a person may have the status ok.
        case
            when regexp_matches(value_of(exception, 'exception.type'), '\b(Graph|Node)Interrupt$') then 'GraphInterrupt'
            when coalesce(pairs[list_position(keys, 'langfuse.observation.status_message')].value, status_message)
                ^@ '(Interrupt(' then 'GraphInterrupt'
            when mark = 'agent_run' and value_of(pairs, 'mastra.agent_run.output') ^@ '{"status":"suspended"'
                then 'ApprovalRequired'
            when kind = 'tool' then pairs[list_position(keys, 'pydantic_ai.tool.deferral.name')].value
        end as pause,
    from typed
)
select
    line, item, scope, resource, kind, trace_id, span_id, started_at, ended_at, null as excluded,
    -- Mastra hangs a resumed run from the one that paused, which is long over.
    if(mark = 'agent_run' and value_of(pairs, 'mastra.metadata.resumedFromSpanId') = parent_id, null, parent_id)
        as parent_id,
    has_remote_parent or span_kind in ('2', 'SPAN_KIND_SERVER') as has_remote_parent,
    case when kind = 'tool' then coalesce(
        tool,
        pairs[coalesce(
            list_position(keys, 'tool.name'), list_position(keys, 'ai.toolCall.name'),
            list_position(keys, 'traceloop.entity.name'), list_position(keys, 'haystack.tool.name')
        )].value,
        case when span_name ^@ 'claude_code.tool.'
            then regexp_replace(value_of(pairs, 'tool_name'), '^mcp__.+?__', '') end,
        case when list_contains(keys, 'mlflow.spanType') then without_quotes(value_of(pairs, 'name')) end,
        regexp_replace(span_name, '^(execute_tool|running tool:) |\.tool$', '')
    ) end as name,
    coalesce(problem, case when kind = 'tool' and name is null then 'a tool span without a name' end) as problem,
    case when has_failed then error_text(kind, described(
        -- LangSmith calls every error an Exception, and begins the message with its name.
        coalesce(error_type, nullif(value_of(exception, 'exception.type'), if(is_langsmith, 'Exception', null))),
        coalesce(nullif(status_message, ''), value_of(exception, 'exception.message'))
    ))
        when is_refused then 'The permission was declined'
        when evented[2] = 'true' then error_text(kind, coalesce(evented[1], 'error'))
        when span_name = 'haystack.agent.step.tool' and value_of(pairs, 'haystack.tool.error') = 'true'
            then error_text(kind, coalesce(try(output->>'error'), 'error'))
        else pause
    end as error,
    case when kind = 'tool' then coalesce(
        without_quotes(pairs[coalesce(
            list_position(keys, 'gen_ai.tool.call.id'), list_position(keys, 'tool.id'),
            list_position(keys, 'tool_call.id'), list_position(keys, 'ai.toolCall.id'),
            list_position(keys, 'metadata.tool_call_id'), list_position(keys, 'metadata.lc_tool_call_id'),
            list_position(keys, 'langfuse.observation.metadata.tool_call_id')
        )].value),
        try(metadata->>'lc_tool_call_id'), wrapped[3], evented[3]
    ) end as tool_call_id,
    coalesce(wrapped[1], wrapped[2], arguments) as arguments,
    case
        when wrapped is not null then try(output->>'output')
        when evented is not null then evented[1]
        when kind <> 'tool' then null
        when is_langsmith then if(try(json_keys(output)) = ['output'], try(output->>'output'), nullif(output, '{}'))
        else output
    end as result,
    case
        when kind <> 'model' then null
        when response is not null then [
            {'id': part.id, 'name': part.name}
            for part in flatten([
                message.parts for message in from_json(
                    case when json_valid(response) then response end,
                    '[{"parts": [{"type": "varchar", "id": "varchar", "name": "varchar"}]}]'
                )
            ])
            if part.type = 'tool_call'
        ]
        when list_has_any(keys, ['llm.output_messages.0.message.role', 'gen_ai.completion.0.tool_calls.0.name']) then [
            {
                'id': pairs[list_position(keys, regexp_replace(pair.key, '(function\.)?name$', 'id'))].value,
                'name': pair.value
            }
            for pair in pairs
            if (starts_with(pair.key, 'llm.output_messages.') and ends_with(pair.key, '.tool_call.function.name'))
                or (starts_with(pair.key, 'gen_ai.completion.0.tool_calls.') and ends_with(pair.key, '.name'))
        ]
        else requested_in(output)
    end as requested,
    list_concat(
        kept(pairs),
        case when metadata is not null then kept(flattened('metadata.', metadata)) end,
        case
            when parent_id is null and kind <> 'model' and input is not null
                then kept_ids(members('input.value.', input))
        end,
        -- A consumer may name its message only on the link to the producer.
        case when link_pairs is not null then kept_ids(link_pairs) end,
        case
            when kind = 'consumer' and count_links > 1 and not list_contains(keys, 'messaging.message.id')
                then [{'key': 'messaging.batch.message_count', 'value': count_links::varchar}]
            when span_name ^@ 'HandleSignal:' or span_name ^@ 'HandleUpdate:'
                then [{'key': 'woken_by', 'value': 'signal'}]
        end
    ) as attributes,
from read
