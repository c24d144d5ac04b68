-- One row is one thing that happened in a target in the period: the third number.
create table effects as
select
    effect_id,  -- The target's id
    tool,  -- The tool that it belongs to
    source,  -- The source that holds it
    with_zone(acts.happened_at) as time,  -- When it happened, by the target's clock
    shown(key) as match_values,  -- The values that say which operation it is
    customer,  -- Whom it affected
    amount,  -- In major units
    currency,  -- In upper case; never add amounts across currencies
    reversed_amount,  -- How much of it has been refunded, at any time
    is_reversed,  -- Whether the target shows it as wholly reversed, with or without an amount
    acts.idempotency_key,  -- The key that the target recorded
    file,  -- The file that holds it
    position_of(place) as position,  -- Where in that file
from acts
join target_records using (effect_no)
left join files on part_no = place.part_no
where is_in_period(acts.happened_at)
order by act_no;
