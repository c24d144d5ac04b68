-- A target may store `#1049` as `1049`, an address in lower case, or a time in its own way. A call then takes the
-- target's spelling as its key, and its `match_values` stay as it gave them.

-- What is left of values without their spelling. A number's sign and point are none of that.
create macro gist_of(key) as to_json([
    case
        when try_cast(text as double) is not null and not regexp_full_match(text, '\+?\d+') then text
        when regexp_matches(text, '^\d{4}[-/]\d\d?[-/]\d') then coalesce([
            read_time(text, parts, wall_clock(parts), 'UTC') for parts in [time_parts(text)]
        ][1]::varchar, text)
        when contains(text, '@') then regexp_replace(lower(text), '^([^<@]*|[^<,;]*|"[^"]*" *)<([^<>]+)>$', '\2')
        when regexp_full_match(text, '\+[\d\s().-]{7,}|\(?\d{3}\)?[ .-]?\d{3}[ .-]?\d{4}')
            then regexp_replace(text, '\D', '', 'g')
        else regexp_replace(lower(text), '^[#+]|\s', '', 'g')
    end
    for text in key->>'$[*]'
])::varchar;

create view unheld_calls with (defer_binding) as
from logged_calls anti join effect_keys using (tool, key) where key is not null;

-- One row is one key of calls that no effect has, and the key that the target has for it. The two are alike if only
-- their spelling differs.
-- Empty unless any: from unheld_calls where returned_effect_no is not null
--   or tool in (select tool from effect_keys anti join logged_calls using (tool, key))
--   or run_no in (select run_no from logged_calls group by run_no having min(key) <> max(key))
create table spellings as
with calls as materialized (
    select
        call_no, tool, key, ask, task_no, run_no, status, returned_id, returned_effect_no, started_at, ended_at,
        gist_of(key) as gist,
    from unheld_calls
),
-- Made apart, or the calls might be joined to all the effects of their tool first. A list's rows show no one spelling.
owned as materialized (
    select effect_no, call_no, tool from id_links join logged_calls using (call_no) semi join calls using (tool)
),
linked as materialized (
    select call_no, tool, min(effect_no) as effect_no
    from owned
    join effect_keys using (effect_no, tool)
    group by call_no, tool
    having min(key) = max(key)
),
named as materialized (
    select calls.*, coalesce(effect_no, returned_effect_no) as effect_no, effect_no is not null as is_first
    from calls
    left join (select call_no, effect_no from linked) using (call_no)
),
compared as materialized (
    select
        named.*, effect.key as held_key, happened_at,
        list_zip(gist->>'$[*]', gist_of(effect.key)->>'$[*]') as pairs,
        [pair[1] is distinct from pair[2] for pair in pairs] as differences,
    from named
    join effect_keys as effect using (effect_no, tool)
),
-- Another value than was given may be a fault. It is the target's way with a field if three calls, and most, get one.
renamed as (
    select tool, position
    from (select tool, unnest(differences) as differs, generate_subscripts(differences, 1) as position
        from compared where is_first)
    join (select tool, count(*) as count_linked from linked group by tool) using (tool)
    group by tool, position, count_linked
    having count_if(differs) > greatest(2, count_linked / 2)
),
-- An effect that is older than its call may be another operation's, as a reused idempotency key gives.
by_id as (
    select tool, key, ask, effect_no, not list_contains(differences, true) as is_alike
    from compared
    left join (select tool, list(position) as positions from renamed group by tool) using (tool)
    where held_key is not null and is_alike
        or is_first and happened_at > started_at - worker_drift()
            and held_key not in (select key from logged_calls where key is not null)
            and contains(key, '"[') = contains(held_key, '"[')
            and not list_contains([
                differs and list_contains(positions, position) is not true for differs, position in differences
            ] || [try_cast(pair[1] as double) <> try_cast(pair[2] as double) for pair in pairs], true)
),
run_keys as (
    select distinct tool, key, run_no from logged_calls semi join calls using (run_no)
),
-- Two ids may differ only in case, so the effect must be nobody else's, or else come during the call and be its run's.
alike as materialized (
    select *, gist_of(key) as gist
    from (
        select *, false as is_called from effect_keys anti join logged_calls using (tool, key)
        union all
        select *, true from effect_keys semi join run_keys using (tool, key) anti join id_links using (effect_no)
    )
),
wanted as (
    select digest(task_no, tool, ask)
    from expectations
    join (select task_no, request_id from task_lives semi join calls using (task_no)) using (request_id)
),
-- The target's clock is not yet known. If most calls have no such effect near them, it may be a time zone off.
unclaimed as (
    select call.tool, call.key, call.ask, effect_no
    from (
        select *, unnest([late_effect(), interval 15 hour]) as reach, unnest([true, false]) as is_near from calls
    ) as call
    asof join (from alike where not is_called) as effect
        on call.tool = effect.tool and call.gist = effect.gist
            and happened_at <= coalesce(ended_at, started_at) + reach
    where happened_at > started_at - reach
    window of_tool as (partition by call.tool)
    qualify is_near <> (count_if(not is_near) over of_tool > greatest(2, 2 * count_if(is_near) over of_tool))
),
by_gist as (
    select tool, key, ask, effect_no, true from unclaimed
    union all
    select call.tool, call.key, call.ask, effect_no, true
    from calls as call
    asof join (from alike where is_called) as effect
        on call.tool = effect.tool and call.gist = effect.gist and happened_at >= started_at - clock_jitter()
    where happened_at <= coalesce(ended_at, started_at) + if(status = 'ok', clock_jitter(), late_effect())
        and digest(call.tool, effect.key, run_no) in (select digest(tool, key, run_no) from run_keys)
        and returned_id is null
        and (call.ask <> effect.ask and digest(task_no, call.tool, call.ask) in (from wanted)
            and digest(task_no, call.tool, effect.ask) in (from wanted)) is not true
)
select
    tool, known.key as given_key, any_value(known.ask) as given_ask,
    min(effect.key) as held_key, min(effect.ask) as held_ask, bool_and(is_alike) as is_alike,
from (from by_id union all from by_gist) as known
join effect_keys as effect using (effect_no, tool)
group by tool, known.key
having held_key = max(effect.key);

-- Only if any: from spellings
update logged_calls
set key = held_key, ask = held_ask
from spellings
where logged_calls.tool = spellings.tool and key = given_key;

create view given_calls with (defer_binding) as
select *, if(key in (select held_key from spellings), key_of(match_values), key) as given_key from logged_calls;
