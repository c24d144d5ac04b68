-- One row is one effect whose later state `where` leaves out. It still counts, since that may be only a later event.
create table withdrawn (effect_no bigint);

-- Only if any: from records where role = 'effects' and excluded = 'filtered'
insert into withdrawn
select effect_no
from target_records
semi join (
    select source, effect_id
    from target_sightings
    join sources using (source)
    where same_as is null
    group by source, effect_id, happened_at, is_live
    having is_left_out_later(place, reading_no, excluded, is_live)
) using (source, effect_id);

-- One row is one row of a plain table that says it failed, unless its record has a later one that does not.
create view failures with (defer_binding) as
from target_sightings
semi join (from target_sightings where has_failed) as failed using (source, effect_id)
qualify has_failed and rank() over (partition by source, effect_id order by happened_at desc, place.part_no desc) = 1;

-- Only if any: from records where has_failed and excluded = 'filtered'
insert into withdrawn
select effect_no from target_records semi join (from failures where excluded = 'filtered') using (source, effect_id);

-- One row is one effect whose record says that it failed, or that it is a test among real ones. It counts, since only
-- the user knows what that means. The `mark` is the field and its word.
create table disclaimed (effect_no bigint, reason varchar, mark varchar[]);

-- Only if any: from records where status_mark is not null or test_mark is not null
insert into disclaimed
with marked as (
    select source, effect_id, 'failed' as reason, status_mark as mark
    from failures
    where status_mark is not null and excluded is null
    union all
    select source, effect_id, 'test', test_mark
    from target_sightings
    where test_mark is not null and source in (select source from target_rows where is_live_mode)
)
select distinct effect_no, reason, mark
from target_records
join marked using (source, effect_id)
where excluded is null;

-- One row is one effect whose latest row says that it is a draft.
create table drafts (effect_no bigint, mark varchar[]);

-- Only if any: from records where status_mark[2] = 'draft'
insert into drafts
select effect_no, status_mark
from target_records
join (select source, place, status_mark from target_rows where status_mark[2] = 'draft') using (source, place);

-- One row is one effect whose refund has failed, or is not in a later row. The refund stands, since events and exports
-- come in any order.
create table doubtful_refunds (source varchar, effect_id varchar);

-- Only if any: from target_records where is_reversed or reversed_amount > 0
insert into doubtful_refunds
with refunded as (
    from target_records where is_reversed or reversed_amount > 0
),
states as (
    select
        source, effect_id, place, reading_no,
        coalesce(if(is_reversed, 'infinity', abs(reversed_amount)::double), 0) as given_back,
        place.part_no in (select part_no from parts where format in ('csv', 'json', 'jsonl', 'parquet')) as is_plain,
    from target_sightings
    semi join refunded using (source, effect_id)
    where reversed is not null and excluded is null and sequence is null and same_as is null
),
failed as (
    select source, reverses as name
    from target_rows
    where reverses is not null and exact_amount = 0 and excluded is distinct from 'dispute'
)
select source, effect_id
from states
group by source, effect_id
having arg_max(given_back, order_of(place)) < max(given_back)
    and (bool_and(is_plain) or arg_max(reading_no, order_of(place)) <> arg_max(reading_no, given_back))
union
select source, effect_id
from (select *, unnest(list_prepend(effect_id, aliases)) as name from refunded)
semi join failed using (source, name)
where reversed_amount > coalesce(listed_amount, 0);

-- One row is one row of an id that seems to name several records: its rows differ in both time and match values.
create table reused_ids (source varchar, effect_no bigint, happened_at timestamp, texts varchar[]);

-- Only if any: from target_records where has_two_times and excluded is null
insert into reused_ids
select source, effect_no, happened_at, texts
from (
    select source, effect_no, happened_at, match_values(values_in(matched)) as texts
    from target_sightings
    join (select source, effect_id, effect_no from target_records where has_two_times) using (source, effect_id)
    where excluded is null and same_as is null
)
where key_of(texts) is not null
window id as (partition by effect_no)
qualify min(texts) over id <> max(texts) over id and min(happened_at) over id <> max(happened_at) over id;

-- One row is one effect that the target itself may have carried out twice.
create table resent_effects (source varchar, effect_id varchar);

-- Only if any: from records where excluded = 'may have arrived twice'
insert into resent_effects
select distinct source, effect_id from target_sightings where excluded = 'may have arrived twice';

-- One row is one row whose id is itself a match value, and that repeats an earlier row's state at another time.
create table matched_ids (source varchar, effect_id varchar, happened_at timestamp, before_at timestamp);

-- Only if any: from target_records where has_two_times and excluded is null
insert into matched_ids
select source, effect_id, happened_at, lag(happened_at) over state as before_at
from target_sightings
semi join (from target_records where has_two_times) using (source, effect_id)
where excluded is null and same_as is null and list_contains(match_values(values_in(matched)), effect_id)
window state as (partition by source, effect_id, exact_amount, reversed, has_failed order by happened_at, place)
-- Two exports may round one time differently.
qualify seconds_between(before_at, happened_at)
    >= if(lag(reading_no) over state = reading_no, 1e-6, lag(resolution_seconds) over state);
