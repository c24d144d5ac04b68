-- One row is one execution, with its arguments and result out of their envelopes, and any failure that the result
-- reports. The patterns of failure are the journal's, from reconcile/journal/_failures.py.

-- Looking for a word saves a parse of most rows.
create macro if_json_with(text, pattern) as case when regexp_matches(text, '(?s)' || pattern) then if_json(text) end;

create view payloads with (defer_binding) as
with unquoted as (
    select * replace (unquoted(arguments) as arguments, unquoted(result) as result) from tool_spans
),
-- Most are plain JSON, which is then checked only once.
checked as (
    select *, if_json(arguments) as plain_arguments, if_json(result) as plain_result from unquoted
),
parsed as (
    select * replace (
        coalesce(plain_arguments, as_json(arguments)) as arguments, coalesce(plain_result, as_json(result)) as result
    )
    from checked
),
-- A tool that changes LangGraph's state returns a Command, with its own message last in the update.
commands as (
    select
        *,
        list_filter(
            json_extract_string(
                if_json_with(result, '"update".*tool_call_id'),
                ['$.update.messages[#-1]', '$.output.update.messages[#-1]']
            ),
            lambda text: contains(text, '"tool_call_id"')
        )[1] as update_message,
    from parsed
),
envelopes as (
    select
        *,
        from_json(
            if_json_with(arguments, 'input|args'),
            '{"input": "varchar", "inputs": "varchar", "kwargs": "varchar", "args": "varchar"}'
        ) as wrapped,
        -- LangChain's ToolMessage, in the four ways in which it is written out, and Gemini's FunctionResponse.
        from_json(if_json_with(coalesce(update_message, result), 'tool_call_id|"response"'), '{
            "id": "varchar", "name": "varchar", "response": "varchar",
            "content": "varchar", "status": "varchar", "tool_call_id": "varchar",
            "data": {"content": "varchar", "status": "varchar", "tool_call_id": "varchar"},
            "kwargs": {"content": "varchar", "status": "varchar", "tool_call_id": "varchar"},
            "output": {"kwargs": {"content": "varchar", "status": "varchar", "tool_call_id": "varchar"}}
        }') as envelope,
    from commands
),
messages as (
    select
        * exclude (envelope, update_message),
        case when envelope.name = tool and envelope.response ^@ '{' and (envelope.id = tool_call_id) is not false
            then list_has_all(['id', 'name', 'response', 'parts', 'scheduling', 'will_continue'], json_keys(result))
        end as is_response,
        -- `returns` may name a path through these envelopes. Gemini's own id is the call's.
        case
            when is_response then '{"response":' || envelope.response || '}'
            when envelope.output.kwargs.tool_call_id is not null or update_message is not null then result
        end as outer_result,
        case
            when is_response then {'content': envelope.response, 'status': null, 'tool_call_id': envelope.id}
            when envelope.tool_call_id is not null
                then {'content': envelope.content, 'status': envelope.status, 'tool_call_id': envelope.tool_call_id}
            when envelope.data.tool_call_id is not null then envelope.data
            when envelope.kwargs.tool_call_id is not null then envelope.kwargs
            when envelope.output.kwargs.tool_call_id is not null then envelope.output.kwargs
        end as message,
    from envelopes
),
opened as (
    select
        * exclude (result, wrapped, message, is_response)
            replace (coalesce(tool_call_id, message.tool_call_id) as tool_call_id),
        message.status = 'error' as is_marked_failed,
        coalesce(wrapped.inputs, wrapped.input, wrapped.kwargs, wrapped.args) as inner_arguments,
        case when message is null then plain_result end as plain_content,
        case when message is null then nullif(result, '') else as_json(nullif(message.content, '')) end as content,
    from messages
),
contents as (
    select * replace (as_json(inner_arguments) as inner_arguments) from opened
),
documents as (
    select
        *,
        coalesce(plain_content, if_json(content)) as document,
        -- MCP's blocks and ADK's wrapper hold the tool's own result one level down.
        list_filter(
            json_extract_string(
                if_json_with(content, '.\{|\\u007[bB]'),
                ['/structuredContent', '/content/0/text', '/0/text', '/text', '/result', '/0']
            ),
            lambda text: starts_with(text, '{')
        )[1] as inner_content,
        -- Or its words, and so does FastAPI's error.
        list_filter(
            json_extract_string(
                if_json_with(content, '"(text|result|detail)"'), ['/content/0/text', '/0/text', '/result', '/detail']
            ) || [member_of(if_json_with(content, '"type": ?"text"'), '/text')],
            lambda text: not regexp_matches(text, '^[{\[]')
        )[1] as inner_words,
        from_json(if_json_with(content, 'rror|"ok"|success|status|message'), '{
            "isError": "boolean", "is_error": "boolean", "ok": "boolean", "success": "boolean", "status": "varchar",
            "status_code": "varchar", "statusCode": "varchar", "error": "varchar", "message": "varchar",
            "error_type": "varchar", "error_message": "varchar", "error_details": "varchar"
        }') as report,
    from contents
),
remarked as (
    select
        *,
        case
            when document is null then content
            when coalesce(report.message, report.error_message, inner_words) is null then null
            when len(json_keys(document)) <= 2 then coalesce(report.message, report.error_message, inner_words)
        end as remark,
        regexp_extract(lower(remark[:200]), failure_opening()) as opening,
        case
            -- JavaScript writes a caught error as an empty object.
            when report.error = '{}' and len(json_keys(document)) = 1 then 'error'
            when report.error is not null then report.error
            -- The name of an exception, unless the tool was told it, or says how its own work ended.
            when regexp_matches(report.error_type, '[a-z](Error|Exception|Timeout)$')
                and coalesce(report.status, report.ok::varchar, report.success::varchar) is null
                and contains(arguments, report.error_type) is not true
                then concat_ws(': ', report.error_type, coalesce(report.error_message, report.error_details))
            when contains(inner_content, '"error"') then member_of(inner_content, '/error')
            when contains(document, '"errors"') is not true then null
            -- GraphQL, unless a part of the work was done.
            when list_has_all(['errors', 'data', 'extensions'], json_keys(document)) and (document->>'data') is null
                then document->>'/errors/0'
        end as stated_error,
    from documents
)
select
    * exclude (
        plain_arguments, plain_result, plain_content, is_marked_failed, inner_arguments, content, document,
        inner_content, inner_words, report, remark, opening, stated_error, inner_error
    ),
    coalesce(plain_arguments, if_json(arguments)) as json_arguments,
    if_json(inner_arguments) as inner_arguments,
    document as result,
    if_json(inner_content) as inner_result,
    coalesce(report.status, remark)[:80] as result_words,
    content is not null and content not in ('null', 'None') as has_result,
    left(case
        when is_marked_failed or report.isError or report.is_error or not report.ok or not report.success
            or regexp_matches(lower(report.status), '^(error|failed|failure|timeout|timed.out|declined|[45]\d\d)$')
            or regexp_matches(coalesce(report.status_code, report.statusCode), '^[45]\d\d$')
            or lower(stated_error) not in ('', 'false', '0', '{}', '[]', 'none', 'null')
            then coalesce(stated_error, inner_content, document->>'/content/0/text', content, 'error')
        when content is null then inner_error
        -- A wrapper may return the message of the error inside it.
        when contains(': ' || replace(inner_error, '''', ''), ': ' || replace(trim(content[:200], '"'), '''', ''))
            and strlen(content) > 4 and contains(arguments, trim(content, '"')) is not true then inner_error
        when remark is null then null
        when regexp_matches(lower(remark), no_failures()) then null
        when regexp_matches(lower(remark), failure_name()) then remark
        when opening <> '' and not regexp_matches(opening, harmless_words())
            and not contains(lower(coalesce(arguments, '')), regexp_replace(opening, '^\W+|\W+$', '', 'g'))
            and not regexp_matches(lower(remark), recovery_words())
            -- To decline may be what the tool is for.
            and not (regexp_matches(opening, 'declin|refus|reject') and regexp_matches(tool, '(?i)declin|refus|reject'))
            then remark
        -- Later in a text, such words may be the subject of a ticket or a mail, quoted back.
        when regexp_matches(lower(remark[:200]), failure_words())
            and not regexp_matches(lower(coalesce(arguments, '')), failure_words())
            and not regexp_matches(lower(remark), '^\W*(ok|done|success\w*|sent|created|charged|placed|booked)\b')
            then remark
    end, 500) as result_error,
from remarked;
