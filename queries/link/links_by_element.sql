-- A call may take a list, such as of recipients, for which the target has a row each.
create macro list_place(texts) as list_position([text ^@ '[' and json_valid(text) for text in texts], true);

create view listing_calls with (defer_binding) as
select *, list_place(match_values) as position
from call_windows
where contains(key, '"[') and position is not null
    and tool not in (select tool from shifted_effects where contains(key, '"[') and list_place(match_values) > 0);

-- One row is one element of such a call's list, with the key that its row would have.
-- Empty unless any: from listing_calls
create table call_elements as
select call_no, tool, key_of(before || match_values([element]) || after) as key, count(*) as count_listed
from (
    select
        call_no, tool, match_values[:position - 1] as before, match_values[position + 1:] as after,
        unnest(elements_of(match_values[position])) as element,
    from listing_calls
)
group by all;

create macro element_links(reach) as table
with open_slots as (
    select
        call_no as slot_no, tool, element.key, opens_at, closes_at + reach as closes_at,
        case when status = 'ok' then 1 when failure = 'timeout' then 2 else 3 end as preference,
    from call_elements as element
    join call_windows using (call_no, tool)
    anti join (select call_no, key from links join shifted_effects using (effect_no, tool)) as made
        on made.call_no = element.call_no and made.key = element.key
    where failure is distinct from 'pause' and (reach = interval 0 second or failure is distinct from 'refusal')
),
slots as (from holding(open_slots, loose_effects))
select effect_no, tool, call_no, task_no, 'match_and_time', reach = interval 0 second, 1
from paired_calls(slots)
join logged_calls on call_no = slot_no;

-- Only if any: from call_elements
insert into links from element_links(interval 0 second);
