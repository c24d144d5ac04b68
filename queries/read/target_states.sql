-- What the rows of an effect say besides its latest values.

-- One row is one row of an effect, with its key for one tool.
create view sighted_keys with (defer_binding) as
select * exclude (each), each.tool, key_of(match_values(each.match_values)) as key
from (
    select
        effect_no, record_no, is_edited, target_sightings.excluded, same_as, setback,
        lower(target_sightings.customer) as recipient,
        unnest(target_sightings.matched) as each,
    from target_sightings
    join (from target_records where excluded is null) using (source, effect_id)
);

-- One row is one effect that happened and may not stand, as a mail that bounced for all recipients with that key.
create table setbacks (effect_no bigint, tool varchar, key varchar, setback varchar);

-- Only if any: from records where setback is not null
insert into setbacks
select effect_no, tool, key, min(setback)
from (
    select effect_no, tool, key, recipient, min(setback) as setback
    from sighted_keys
    where excluded is null and record_no not in (from superseded)
    group by all
)
group by effect_no, tool, key
having count(setback) = count(*);

-- One row is one recipient whom a mail did not go to, though it went to another.
create table withheld_keys (effect_no bigint, tool varchar, key varchar);

-- Only if any: from target_records where also_matched is not null and excluded is null and customer like '%@%'
insert into withheld_keys
select distinct effect_no, tool, key from sighted_keys where excluded is not null and same_as is not null;

-- One row is one key that an edited record had at some time.
create table former_keys (effect_no bigint, tool varchar, key varchar);

-- Only if any: from target_records where is_edited
insert into former_keys
select distinct effect_no, tool, key from sighted_keys where is_edited and excluded is null and same_as is null;

-- One row is one effect of which less may have been paid, or more given back, than its amounts say.
create table unsure_amounts (effect_no bigint, caution varchar);

-- Only if any: from records where is_unpaid
insert into unsure_amounts
select effect_no, 'unpaid'
from target_records
semi join (from target_sightings where is_unpaid and record_no not in (from superseded)) using (source, effect_id);

-- A payment intent does not show its refunds.
-- Only if any: select 1 from records where role = 'effects' group by source
--   having count(reverses) = 0 and bool_or(same_as is not null and exact_amount is not null and reversed is null)
insert into unsure_amounts
select effect_no, 'refunds_unseen'
from target_records
semi join (
    select source, effect_id
    from target_sightings
    where source not in (select source from target_rows where reverses is not null)
    group by source, effect_id
    having count(reversed) = 0 and bool_and(same_as is not null and exact_amount is not null)
) using (source, effect_id);
