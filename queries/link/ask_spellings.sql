-- What a request expects takes the spelling of its call or its effect.
create view unmade_asks with (defer_binding) as
select distinct tool, ask
from expectations
anti join effect_keys using (tool, ask)
anti join logged_calls using (tool, ask);

-- One row is one expected ask that no call and no effect has, and the one that stands for it.
-- Empty unless any: from unmade_asks
create table ask_spellings as
with unexpected as (
    from (select tool, ask from effect_keys union all select tool, ask from logged_calls)
    anti join expectations using (tool, ask)
),
known as (
    select tool, given_ask, held_ask from spellings semi join (select tool, ask as given_ask from unmade_asks)
        using (tool, given_ask)
    union all
    select tool, given_ask, held_ask
    from (select tool, ask as given_ask, gist_of(ask) as gist from unmade_asks)
    join (select distinct tool, ask as held_ask, gist_of(ask) as gist from unexpected) using (tool, gist)
)
select tool, given_ask, min(held_ask) as held from known group by tool, given_ask having held = max(held_ask);

-- One row is one such ask of a request, as the request gave it. A case keeps that as its name.
-- Empty unless any: from ask_spellings
create table given_asks as
select request_id, expected.tool, held as ask, min(given_ask) as given_ask
from expectations as expected
join ask_spellings on ask_spellings.tool = expected.tool and given_ask = ask
group by all
having count(*) = 1 or min(gist_of(given_ask)) = max(gist_of(given_ask)) or bool_and(
    -- Different asks become one only if the request called for each.
    digest(request_id, expected.tool, given_ask) in (
        select digest(request_id, tool, ask_of(key_of(match_values), match_values, asked))
        from logged_calls
        join (select task_no, request_id from task_lives) using (task_no)
        join (select tool, asked from tools) using (tool)
    )
);

-- A target that cuts values short makes several expectations one.
-- Only if any: from ask_spellings
create or replace table expectations as
select
    request_id, expected.tool, coalesce(held, ask) as ask,
    sum(count_expected)::bigint as count_expected,
    list_distinct(flatten(list(message_ids))) as message_ids,
    place_of(min(order_of(place))) as place,
    case when min(amount) = max(amount) then min(amount) end as amount,
    min(currency) as currency,
from expectations as expected
left join (
    select request_id as asker_id, tool, held, ask_spellings.given_ask
    from ask_spellings
    join (select request_id, tool, ask as given_ask from expectations) using (tool, given_ask)
    semi join (select request_id, tool, ask as held from given_asks) using (request_id, tool, held)
) as respelt on asker_id = request_id and respelt.tool = expected.tool and given_ask = ask
group by all;
