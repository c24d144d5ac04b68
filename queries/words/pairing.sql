-- Overlapping slots (slot_no, tool, key, opens_at, closes_at) of a key form an island, which `island_at` names.
create macro on_islands(slots) as table
select
    *, max(case when is_first then opens_at end) over (partition by tool, key order by opens_at, slot_no) as island_at,
from (
    select
        *,
        opens_at > max(closes_at) over (
            partition by tool, key order by opens_at, slot_no rows between unbounded preceding and 1 preceding
        ) is not false as is_first,
    from query_table(slots)
    where key is not null
);

-- The slots that hold an effect. Any other would only keep a slot around it from its own.
create macro holding(slots, loose_effects) as table
select slot.*
from query_table(slots) as slot
asof join query_table(loose_effects) as effect
    on slot.tool = effect.tool and slot.key = effect.key and slot.opens_at <= effect.shifted_at
where effect.shifted_at <= slot.closes_at;

-- Gives each slot, which has a `preference` too, at most one of the effects (effect_no, tool, key, shifted_at) that it
-- holds. On an island they are paired in order of time, so that the work is a sort however often a key repeats.
create macro paired(slots, loose_effects) as table
with slots_on_islands as (
    from on_islands(slots)
),
islands as (
    select tool, key, island_at, max(closes_at) as closes_at from slots_on_islands group by tool, key, island_at
),
effects_on_islands as (
    select
        loose.*,
        islands.island_at,
        row_number() over (partition by loose.tool, loose.key, islands.island_at order by shifted_at, effect_no)
            as rank,
        count(*) over (partition by loose.tool, loose.key, islands.island_at) as count_effects,
    from query_table(loose_effects) as loose
    asof join islands on loose.tool = islands.tool and loose.key = islands.key and loose.shifted_at >= islands.island_at
    where loose.shifted_at <= islands.closes_at
),
chosen_slots as (
    select slot.*
    from slots_on_islands as slot
    join effects_on_islands as effect using (tool, key, island_at)
    where effect.rank = 1
    qualify row_number() over (
        partition by tool, key, island_at order by preference, opens_at desc, slot_no
    ) <= count_effects
),
ranked_slots as (
    select *, row_number() over (partition by tool, key, island_at order by opens_at, slot_no) as rank from chosen_slots
)
select effect_no, slot_no, tool
from ranked_slots
join effects_on_islands using (tool, key, island_at, rank)
where shifted_at between opens_at and closes_at
-- Tools that share a source may both claim an effect. The one that names more of it knows better.
qualify row_number() over (partition by effect_no order by preference, strlen(key) desc, opens_at desc, slot_no) = 1;
