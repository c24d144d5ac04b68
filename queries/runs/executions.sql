-- One row is one logged execution of a configured tool, with its match values and the id that it returned.
-- Empty unless any: from spans
create table executions as
with valued as (
    select
        * replace (json_arguments as arguments),
        coalesce(arguments <> '{}', false) as has_arguments,
        coalesce(
            case when not arguments ^@ '{' and not regexp_matches(arguments, '^\s*\{')
                then bare_values_of(tool, arguments) end,
            match_values_of(tool, json_arguments)
        ) as outer_texts,
        trim(coalesce(
            returned_id_of(tool, result), returned_id_of(tool, inner_result), returned_id_of(tool, outer_result)
        )) as returned_text,
    from payloads
),
chosen as (
    select
        *,
        case when list_count(outer_texts) > 0 then outer_texts else match_values_of(tool, inner_arguments) end as texts,
    from valued
)
select
    call_no, tool, span_id as call_id, tool_call_id, scope, started_at, ended_at, turn, place, is_logged, has_status,
    (ended_at is not null or is_over is true) and is_unended(error, scope) is not true as is_over,
    run_no, parent_no, outer_call_no, turn_span_no,
    match_values(texts) as match_values,
    case when not is_placeholder(returned_text) then plain_id(returned_text) end as returned_id,
    arguments, has_arguments, has_result,
    case when returned_text is null then result end as unread_result,
    -- A further word in capitals is a name or a code.
    case when returned_text is null then string_split(
        lower(nullif(regexp_extract(result_words, '\pL+( \p{Ll}+)?'), '')), ' '
    ) end as result_words,
    case when is_unended(error, scope) is not true then error end as span_error,
    result_error, retried_after,
from chosen;
