-- One row is one loss of the period, and an equal effect that nobody accounts for. That may be the lost one, on a clock
-- that is off, or one that a person made in its place.
create table repairs (case_id varchar, repair_id varchar, seconds_to_repair double);

-- A crash may have erased which request a call was for.
create view unclaimed_effects as
select effect_no from strays union all select effect_no from acts where has_crashed and likely_message_id is null;

-- Only if any: from unclaimed_effects where exists (from found where finding in ('lost_effect', 'missing_effect'))
insert into repairs
with unclaimed as (
    select
        tool, unnest(['lost_effect', 'missing_effect']) as finding, unnest([key, ask]) as key, shifted_at,
        min(effect_id) as effect_id,
    from shifted_effects
    semi join unclaimed_effects using (effect_no)
    anti join disclaimed using (effect_no)
    join (select effect_no, effect_id from target_records where not is_reversed) using (effect_no)
    group by shifted_effects.tool, shifted_effects.key, ask, shifted_at
)
select distinct on (case_id) case_id, unclaimed.effect_id, seconds_between(happened_at, shifted_at)
from (select case_id, finding, tool, key, happened_at from cases where is_in_period(happened_at)) as loss
join tools using (tool)
asof join unclaimed
    on loss.finding = unclaimed.finding and loss.tool = unclaimed.tool and loss.key = unclaimed.key
        and if(is_unique, timestamp '1970-01-01', happened_at - close_in_time()) <= shifted_at
-- An audit of a large store sees no further.
where is_unique or is_in_period(shifted_at) or shifted_at < happened_at + interval 1 day
order by case_id, shifted_at;

-- One row is one loss, and the first effect that its request made with other values.
-- Empty unless any: from substitutes
create table substitutions as
select case_id, substitute_id
from cases
join (
    select request_id, tool, arg_min(effect_id, act_no) as substitute_id
    from substitutes
    anti join disclaimed using (effect_no)
    join (select effect_no, effect_id from target_records where not is_reversed) using (effect_no)
    group by request_id, tool
) using (request_id, tool)
where finding in ('lost_effect', 'missing_effect');
