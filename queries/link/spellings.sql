-- A target may store `#1049` as `1049`, an address in lower case, or a time in its own way. Calls and expectations
-- then take the target's spelling as their key. A call's `match_values` stay as it gave them.

-- What is left of values without their spelling. A number's sign and point are none of that.
create macro gist_of(key) as to_json([
    case
        when try_cast(text as double) is not null and not regexp_full_match(text, '\+?\d+') then text
        when regexp_matches(text, '^\d{4}[-/]\d\d?[-/]\d') then coalesce([
            read_time(text, parts, wall_clock(parts), 'UTC') for parts in [time_parts(text)]
        ][1]::varchar, text)
        when contains(text, '@') then regexp_replace(lower(text), '^[^<]*<(.+)>$', '\1')
        else regexp_replace(lower(text), '[\s#()+.-]', '', 'g')
    end
    for text in key->>'$[*]'
])::varchar;

create view unheld_calls with (defer_binding) as
from logged_calls anti join effect_keys using (tool, key) where key is not null;

-- One row is one key of calls that no effect has, and the key that the target has for it.
-- Empty unless any: from unheld_calls semi join effect_keys using (tool)
create table spellings as
with calls as materialized (
    select call_no, tool, key, ask, run_no, started_at, ended_at, gist_of(key) as gist from unheld_calls
),
-- An effect that is older than its call may be another operation's, as a reused idempotency key gives.
by_id as (
    select tool, calls.key, calls.ask, effect_no
    from calls
    join id_links using (call_no)
    join effect_keys as effect using (effect_no, tool)
    where happened_at > started_at - worker_drift() and effect.key is not null
        and effect.key not in (select key from logged_calls where key is not null)
),
-- Two ids may differ only in case, so the effect must be nobody else's, or else that of the call's own run.
alike as (
    select effect_no, tool, key, happened_at, null as run_no from effect_keys anti join logged_calls using (tool, key)
    union all
    select effect_no, tool, key, happened_at, run_no
    from effect_keys
    join (select distinct tool, key, run_no from logged_calls semi join calls using (run_no)) using (tool, key)
),
by_gist as (
    select call.tool, call.key, ask, effect_no
    from (select *, unnest([0, run_no]) as scope_no from calls) as call
    asof join (select *, gist_of(key) as gist, coalesce(run_no, 0) as scope_no from alike) as effect
        on call.tool = effect.tool and call.gist = effect.gist and call.scope_no = effect.scope_no
            and happened_at <= coalesce(ended_at, started_at) + late_effect()
    where effect.scope_no <> 0 or happened_at > started_at - late_effect()
)
select
    tool, known.key as given_key, any_value(known.ask) as given_ask,
    min(effect.key) as held_key, min(effect.ask) as held_ask,
from (from by_id union all from by_gist) as known
join effect_keys as effect using (effect_no, tool)
group by tool, known.key
having held_key = max(effect.key);

-- Only if any: from spellings
update logged_calls
set key = held_key, ask = held_ask
from spellings
where logged_calls.tool = spellings.tool and key = given_key;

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
left join ask_spellings on ask_spellings.tool = expected.tool and given_ask = ask
group by all;
