-- One row is one sighting that another follows in the target's own order, which may not be the file's.
create table superseded (record_no bigint);

-- Only if any: from records where sequence is not null
insert into superseded
select record_no
from target_rows
where sequence is not null
qualify sequence < max(sequence) over (partition by digest(source, effect_id), excluded is null, same_as is null);

-- One row is one id that has other names, or more rows to be matched by.
-- Empty unless any: from records where same_as is not null or aliases is not null
create table other_names as
select
    source, effect_id,
    flatten(list(matched) filter (same_as is not null and excluded is null)) as also_matched,
    list_distinct(flatten(list(aliases) filter (aliases is not null))) as aliases,
from target_sightings
where same_as is not null or len(aliases) > 1 or aliases[1] is not null
group by source, effect_id;

-- One row is one id and what the rows of its refunds and disputes gave back, in one currency.
-- Empty unless any: from records where reverses is not null
create table returned_sums as
-- A refund that failed in the end has the amount 0. A balance may show the same refund in another currency.
with refunds as (
    select
        source, currency, min(min(reverses)) over refund as name, min(exact_amount) as amount,
        min(happened_at) as given_at, bool_or(excluded = 'dispute') is true as is_dispute,
    from target_sightings
    where reverses is not null
    group by source, effect_id, currency
    window refund as (partition by source, effect_id)
    qualify min(amount) over refund > 0
),
named as (
    select source, effect_id, name
    from (select source, effect_id, unnest(aliases) as name from other_names)
    semi join refunds using (source, name)
    union
    select source, name, name from refunds
)
select
    source, effect_id, currency, max(given_at) as given_at,
    sum(if(is_dispute, 0, amount))::decimal(38, 9) as listed_refunds,
    sum(if(is_dispute, amount, 0))::decimal(38, 9) as charged_back,
from named
join refunds using (source, name)
where source in (select source from target_rows where excluded is null and reverses is null)
group by source, effect_id, currency;

-- One row is one id in a target, in its latest state. It is an effect unless it was excluded always, or for good.
create table target_records as
with flags as (
    -- A column of only 0 and 1 is a flag, unless it is named like an amount.
    select source, bool_and(reversed in ('0', '1', '0.0', '1.0') and not is_refund_amount) as is_flag
    from target_rows
    where reversed is not null
    group by source
),
ranked as (
    select
        *,
        order_of(place) + if(excluded is null, 4::hugeint << 120, 0) + if(same_as is null, 2::hugeint << 120, 0)
            + if(record_no in (from superseded), 0, 1::hugeint << 120) as recency,
    from target_sightings
    left join flags using (source)
),
merged as (
    select
        source,
        effect_id,
        coalesce(min(case when same_as is null then happened_at end), min(happened_at)) as happened_at,
        arg_min_null(earlier_at, happened_at) as earlier_at,
        coalesce(min(if(is_final, excluded, null)), if(count(excluded) = count(*), min(excluded), null)) as excluded,
        arg_max(exact_amount, recency) as amount,
        upper(arg_max(currency, recency)) as currency,
        arg_max(customer, recency) as customer,
        arg_max(idempotency_key, recency) as idempotency_key,
        lower(arg_max(traceparent, recency)) as traceparent,
        arg_max(record_no, recency) as latest_record_no,
        bool_or(is_reversed or (is_flag and reversed in ('1', '1.0')) or (reversed is null and second_at is not null))
            as is_marked_reversed,
        max(case when not is_flag then abs(reversed_amount) end) as reversed_amount,
        max(second_at) as reversed_at,
        min(resolution_seconds) as resolution_seconds,
        bool_or(has_more) as has_more,
        max(if(same_as is null, happened_at, null)) > min(if(same_as is null, happened_at, null)) as has_two_times,
        max(if(same_as is null, hash(matched), null)) > min(if(same_as is null, hash(matched), null)) as is_edited,
        place_of(max(order_of(place))) as place,
    from ranked
    group by source, effect_id
),
-- Before the lists join, which would make the sort far dearer.
numbered as (
    select row_number() over (order by happened_at, source, strlen(effect_id), effect_id) as effect_no, * from merged
),
credited as (
    select
        numbered.* exclude (latest_record_no) replace (
            -- A record's own sum has its refunds, and not its disputes. A bank may take more than was left.
            case
                when charged_back > 0 then least(greatest(reversed_amount, listed_refunds) + charged_back, amount)
                else greatest(reversed_amount, listed_refunds)
            end as reversed_amount,
            greatest(reversed_at, given_at) as reversed_at
        ),
        matched, also_matched, aliases, listed_refunds + charged_back as listed_amount, has_refund_rows,
    from numbered
    join (select record_no as latest_record_no, matched from target_rows) using (latest_record_no)
    left join other_names using (source, effect_id)
    left join returned_sums using (source, effect_id, currency)
    left join (select distinct source, effect_id, true as has_refund_rows from returned_sums) using (source, effect_id)
)
select
    * exclude (is_marked_reversed, has_refund_rows) replace (
        case when is_marked_reversed then amount else coalesce(reversed_amount, 0) end as reversed_amount
    ),
    coalesce(is_marked_reversed or (reversed_amount > 0 and reversed_amount >= coalesce(abs(amount), 0)), false)
        as is_reversed,
    has_refund_rows and is_marked_reversed is not true and coalesce(reversed_amount, 0) = 0 as has_foreign_refund,
from credited;

-- Where the latest row lacks values, an earlier one that does not contradict it has them.
-- Only if any: from target_records where excluded is null and list_position(values_in(matched), null) is not null
update target_records
set matched = fuller.matched
from (
    select effect_no, arg_max(earlier.matched, (list_count(values_in(earlier.matched)), earlier.place)) as matched
    from (select *, values_in(matched) as texts from target_records) as latest
    join target_sightings as earlier using (source, effect_id)
    where list_count(texts) < list_count(values_in(earlier.matched))
        and coalesce(earlier.excluded, 'unsettled') = 'unsettled' and same_as is null
        and list_bool_and([
            pair[1] is null or pair[1] is not distinct from pair[2]
            for pair in list_zip(texts, values_in(earlier.matched))
        ])
    group by effect_no
) as fuller
where target_records.effect_no = fuller.effect_no;

-- One row is one target whose ids are serial numbers, and so give the order of effects that share a time.
create table serial_targets as
select source
from (
    select
        source, try_cast(effect_id as hugeint) > lag(try_cast(effect_id as hugeint)) over (
            partition by source order by effect_no
        ) as is_rising,
    from target_records
    where source in (select source from target_records where effect_id < 'A')
)
group by source
having count_if(is_rising) >= greatest(10, 0.95 * (count(*) - 1));
