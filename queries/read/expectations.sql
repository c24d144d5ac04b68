-- One row is one operation that a request expects, and how many times. `ask` is the key of the values that `expects`
-- names, and `amount` is as it was written.
-- Empty unless any: from records where len(expected) > 0
create table expectations as
with latest as (
    -- A later export of a message corrects an earlier one, unless it lacks the payload.
    select coalesce(max(if(list_count(values_in(expected)) > 0, order_of(place), null)), max(order_of(place)))
        as position
    from records
    where problem is null and excluded is null and len(expected) > 0
    group by source, message_id
),
asked as (
    select request_id, message_id, position, unnest(expected, recursive := true)
    from (select message_id, order_of(place) as position, expected from records where len(expected) > 0)
    semi join latest using (position)
    join (select message_id, request_id from queued_messages) using (message_id)
),
by_row as (
    select
        request_id, message_id, position, tool, key_of(match_values) as ask,
        count(*) as count_expected,
        case when min(amount) = max(amount) and min(currency) is not distinct from max(currency) then min(amount) end
            as amount,
        min(currency) as currency,
    from (select * replace (match_values(match_values) as match_values) from asked)
    group by all
)
-- A second message for the same request asks for nothing more.
select
    request_id, tool, ask,
    max(count_expected) as count_expected,
    list(message_id) as message_ids,
    place_of(min(position)) as place,
    arg_max(amount, position) as amount,
    arg_max(currency, position) as currency,
from by_row
group by request_id, tool, ask;

-- As a filter above, this would work the keys out twice.
delete from expectations where ask is null;
