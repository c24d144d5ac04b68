-- A long call or task may have taken the only effect that a short task could have made, and left its own. Where few
-- overlap they choose again, the first to end first, which serves the most. One row is one of their new links.
create table exchanges (
    effect_no bigint, held_no bigint, tool varchar, call_no bigint, task_no bigint, method varchar, count_rivals bigint
);

-- Only if any: from loose_effects semi join unserved_tasks using (tool, ask)
insert into exchanges
with loose as (
    from loose_effects
    semi join unserved_tasks using (tool, ask)
    qualify row_number() over (partition by effect_no order by tool) = 1
),
held as (
    from shifted_effects
    semi join loose using (tool, ask)
    join (from links where method in ('match_and_time', 'task_wants')) using (effect_no, tool)
    where traced_task_no is null
),
claimants as (
    select
        held.tool, held.ask as key, call.key as own_key, effect_no as held_no, held.call_no, held.task_no, method,
        count_rivals, least(coalesce(call.opens_at, task.opens_at), shifted_at) as opens_at,
        greatest(coalesce(call.closes_at, task.closes_at), shifted_at) as closes_at,
    from held
    left join suspect_calls as call using (call_no)
    left join wanting_tasks as task on (task.task_no, task.tool, task.ask) = (held.task_no, held.tool, held.ask)
    union all by name
    select
        tool, ask as key, task_no, slot_no as unserved_no, 'task_wants' as method, 1 as count_rivals, opens_at, closes_at
    from unserved_slots
    semi join loose using (tool, ask)
    -- A call that succeeded has a better claim than a task that died.
    where has_finished or digest(tool, ask) not in (select digest(tool, ask) from free_calls where status = 'ok')
),
slots as (
    select *, hash(task_no, call_no, held_no, unserved_no) as slot_no from claimants
),
islands as (
    select
        tool, key as ask, island_at, max(closes_at) as closes_at,
        list(slot order by closes_at, task_no, call_no, held_no) as slots,
    from on_islands(slots) as slot
    group by tool, key, island_at
    having count(*) <= 32 and count(held_no) between 1 and count(*) - 1
),
offered as (
    select
        any_value(slots) as slots,
        list({'no': effect_no, 'key': key, 'at': shifted_at} order by shifted_at, effect_no) as effects,
    from (from loose where traced_task_no is null union all by name from held) as effect
    asof join islands on effect.tool = islands.tool and effect.ask = islands.ask and shifted_at >= island_at
    where shifted_at <= closes_at
    group by islands.tool, islands.ask, island_at
),
chosen as (
    select
        slots,
        list_reduce(slots, lambda taken, slot: list_append(taken, [
            effect.no for effect in effects
            if effect.at between slot.opens_at and slot.closes_at and (effect.key <> slot.own_key) is not true
                and not list_contains(taken, effect.no)
        ][1]), []::bigint[]) as taken,
        [slot.held_no for slot in slots] as given_up,
    from offered
),
gainful as (
    select unnest(taken) as effect_no, unnest(slots, max_depth := 2)
    from chosen
    -- Nobody is left with less, and no effect is let go.
    where list_count(taken) > list_count(given_up) and list_has_all(taken, given_up)
        and list_bool_and([pair[1] is not null or pair[2] is null for pair in list_zip(taken, given_up)])
)
select effect_no, held_no, tool, call_no, task_no, method, count_rivals from gainful;

-- Only if any: from exchanges
delete from links where effect_no in (select held_no from exchanges);

-- Only if any: from exchanges
insert into links
select effect_no, tool, call_no, task_no, method, true, count_rivals from exchanges where effect_no is not null;
