-- One row is one stored row, or one trace or call at its place, with its time and the keys that tie it to other rows.
-- A `series` is the rows of a source that have the same columns filled. `identity` is the same for copies of a row.
create macro operation_keys(operations, lasting_tools) as [
    digest(each.tool, key_of(match_values(each.match_values)))
    for each in operations if list_contains(lasting_tools, each.tool)
];

create macro id_keys(kind, ids) as [digest(kind, id) for id in ids if id is not null];

create table entries as
with lasting as (
    select list(tool) as unique_tools, list(tool) filter (expects_all) as named_tools from tools where is_unique
)
select
    place, happened_at as moment, true as is_row, problem is not null as is_unread, excluded, needs_respelling,
    hash(digest(source, excluded, tool), problem is null, second_at is null, exact_amount is null, [
        cell is null for cell in [
            request_id, attempt, worker, currency, customer, idempotency_key, traceparent, reverses, call_id, run_id, turn,
            message_id, arguments, status, host, pid, instance_id
        ]
    ]) as series,
    problem is null and (
        excluded is null or not (happened_at is null or role = 'calls' or (role = 'effects' and effect_id is null))
    ) as is_named,
    case
        when not is_named or role = 'calls' then null
        when role = 'effects' then digest(coalesce(same_as, effect_id))
        else hash(
            digest(to_json([message_id, worker, attempt, kind, host, pid, instance_id])),
            case when role <> 'messages' then happened_at end
        )
    end as identity,
    list_concat(
        id_keys('request', [message_id, request_id]), id_keys('effect', list_concat([effect_id, same_as], aliases)),
        operation_keys(matched, unique_tools), operation_keys(expected, named_tools)
    ) as keys,
    -- A refund is wanted with its payment, and a message with its delivery, but neither needs the rows around it.
    case
        when reverses is not null then digest('effect', reverses)
        when role = 'messages' then digest('request', message_id)
    end as annex_key,
from records, lasting
union all by name
select
    place, started_at as moment, true as is_row, problem is not null as is_unread, excluded,
    digest(source, excluded, case when kind = 'tool' then name end) as series,
    problem is null and kind <> 'trace' and excluded is null as is_named,
    case when is_named then digest(trace_id, span_id) end as identity,
    case when message_id is not null then [digest(trace_id), digest('request', message_id)] end as keys,
    case when started_at is null then digest(trace_id) end as annex_key,
from mapped_spans
union all by name
select place, started_at as moment, span_no as identity from spans where is_logged
union all by name
select any_value(place) as place, min(started_at) as moment, [trace_no] as keys
from spans
group by trace_no, place.part_no, date_trunc('hour', started_at)
union all by name
select
    place, started_at as moment,
    list_concat(
        id_keys('effect', [returned_id]), case when is_unique then [digest(tool, key_of(match_values))] end
    ) as keys,
from executions
join tools using (tool)
where is_unique or returned_id is not null;
