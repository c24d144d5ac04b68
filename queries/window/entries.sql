-- One row is one stored row, or one trace or call at its place, with its time and the keys that tie it to other rows.
-- A `stream` is the rows that stand in for each other as witnesses, such as the calls of one tool. A `series` is the
-- rows of a source that have the same columns filled. `identity` is the same for copies of a row.
create macro operation_keys(operations, among_tools) as [
    digest(each.tool, key_of(match_values(each.match_values)))
    for each in operations if list_contains(among_tools, each.tool)
];

create macro id_keys(kind, ids) as [digest(kind, id) for id in ids if id is not null];
create macro blanks(cells) as [coalesce(cell, '') = '' for cell in cells];

-- One row is one record that shows how its source writes what could be read in two ways.
create table spellings (place struct(part_no integer, line bigint, item integer), day_order varchar, has_comma boolean);

-- Only if any: from respelt_sources
insert into spellings
select
    place,
    case
        when regexp_matches(dates, '(^| )(1[3-9]|2\d|3[01])[/.-] ?\d\d?[/.-] ?\d\d') then 'dmy'
        when regexp_matches(dates, '(^| )\d\d?[/.-] ?(1[3-9]|2\d|3[01])[/.-] ?\d\d') then 'mdy'
    end as day_order,
    regexp_matches(concat_ws(' ', amount, reversed), ',\d\d?\b') as has_comma,
from (select *, concat_ws(' ', time, ack_time, due_time, end_time, reversed_time) as dates from mapped_records)
where source in (from respelt_sources) and (day_order is not null or has_comma);

create table entries as
with tool_lists as (
    select
        list(tool) filter (is_unique) as unique_tools, list(tool) filter (is_unique and expects_all) as named_tools,
        list(tool) filter (not is_unique) as other_tools,
    from tools
),
told as (
    select
        *,
        problem is null and excluded is null as is_counted,
        is_counted and role = 'effects' and reverses is null as is_payment,
        [blanks(each.match_values) for each in matched] as blank_matches,
        digest(to_json(list_sort(list_distinct([each.tool for each in expected if list_count(each.match_values) > 0]))))
            as asked_tools,
    from records
    left join spellings using (place)
)
select
    place, happened_at as moment, true as is_row, problem is not null as is_unread, excluded,
    source in (from respelt_sources) as is_respelt,
    -- What one row shows of its source can change how the others are read.
    case
        when day_order is not null or has_comma or is_payment
            then hash(digest(source, day_order), has_comma, is_payment)
    end as showing,
    day_order is not null as has_day_order,
    contains(problem, 'add date_order') and source not in (select source from told where day_order is not null)
        as lacks_day_order,
    case when is_counted and role <> 'events' then hash(digest(source, tool), asked_tools) end as stream,
    hash(
        digest(source, excluded, tool), showing, asked_tools, blank_matches, problem is null, second_at is null,
        exact_amount % 1 = 0, reversed in ('0', '1', '0.0', '1.0'), blanks([
            request_id, attempt, worker, currency, customer, idempotency_key, traceparent, reverses, call_id, run_id,
            turn, message_id, arguments, status, host, pid, instance_id
        ])
    ) as series,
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
    case when worker is not null then digest(worker) end as process_key,
    list_concat(
        id_keys('request', [message_id, request_id]), id_keys('effect', list_concat([effect_id, same_as], aliases)),
        id_keys('idempotency', [idempotency_key]),
        case when traceparent like '%-%-%' then [digest(split_part(lower(traceparent), '-', 2))] end,
        operation_keys(matched, unique_tools), operation_keys(expected, named_tools)
    ) as keys,
    -- A refund is wanted with its payment, and a message with its delivery, but neither needs the rows around it.
    case
        when reverses is not null then digest('effect', reverses)
        when role = 'messages' then digest('request', message_id)
    end as annex_key,
    -- A ledger's refund has only its values in common with its payment, and so have other requests' payments.
    case
        when is_payment and exact_amount <> 0 and source in (select source from tools where not is_unique)
            then operation_keys(matched, other_tools)
    end as value_keys,
    exact_amount < 0 as is_negative,
from told, tool_lists
union all by name
-- A delayed message is wanted when it is due, too.
select place, second_at as moment, id_keys('request', [message_id, request_id]) as keys
from records
where due_of(role, second_at) > happened_at + close_in_time()
union all by name
select
    place, started_at as moment, true as is_row, problem is not null as is_unread, excluded,
    hash(digest(source, excluded, case when kind = 'tool' then name end), message_id is null) as series,
    problem is null and kind <> 'trace' and excluded is null as is_named,
    case when is_named then digest(trace_id, span_id) end as identity,
    case
        when contains(message_id, '.') and kafka_id(message_id) is not null
            then [digest(trace_id), digest('request', message_id), digest('request', kafka_id(message_id))]
        when message_id is not null then [digest(trace_id), digest('request', message_id)]
        when is_fact then [digest(trace_id)]
    end as keys,
    -- Only the next checkpoint shows that a step has ended.
    case when is_fact then digest(parent_id) when started_at is null then digest(trace_id) end as annex_key,
from (select *, excluded = 'facts about the state' as is_fact from judged_spans)
union all by name
select place, started_at as moment, span_no as identity from spans where is_logged
union all by name
select
    any_value(place) as place, min(started_at) as moment, [trace_no] as keys,
    case when trace_no not in (from filtered_traces) then resource_no end as process_key,
from spans
group by trace_no, resource_no, place.part_no, date_trunc('hour', started_at)
union all by name
select
    place, started_at as moment,
    case when not is_filtered then digest(tool) end as stream,
    hash(stream, digest(scope), has_result, has_arguments, returned_id is null, blanks(match_values)) as series,
    list_concat(
        [trace_no], id_keys('effect', [returned_id]),
        -- A resume runs a call again under its id.
        case
            when is_unique then [digest(tool, key_of(match_values))]
            when tool_call_id is not null and key_of(match_values) is not null
                then [digest(tool, key_of(match_values), tool_call_id)]
        end,
        -- An id that was merely counted up would tie all calls together.
        id_keys('idempotency', list_prepend(
            case when strlen(tool_call_id) > 10 then tool_call_id end, idempotency_keys_in(arguments)
        ))
    ) as keys,
from executions
join (
    select span_no as call_no, trace_no, trace_no in (from filtered_traces) as is_filtered from spans where kind = 'tool'
) using (call_no)
join tools using (tool);
