-- One row is one stretch in which a target has no record at all, though calls should have left some.
-- It `is_gap` where the export is more likely cut off than the effects lost.
-- Empty unless any: select 1 from operations where count_effects = 0 union all select 1 from unmet_expectations
create table silences as
with unanswered as (
    select source, hash(act_no) as witness_no, shifted_at
    from acts
    join operations using (operation_no, tool)
    join tools using (tool)
    where status = 'ok' and count_effects = 0
    union all
    -- Where no trace tells how a request fared, what it expects is the witness.
    select source, digest(request_id, tool, ask), asked_at
    from unmet_expectations
    where is_due and not is_traced
        and (count_tasks > 0 or (asked_at < (select max(began_at) from task_lives)) is not true)
),
record_times as (
    select distinct source, happened_at - as_interval(offset_seconds) as shifted_at
    from target_records
    join clocks using (source)
),
months as (
    select distinct source, month_of(shifted_at) as month from record_times
),
stretches as (
    select
        unanswered.source,
        before.shifted_at as silent_since,
        after.shifted_at as silent_until,
        min(unanswered.shifted_at) as first_at,
        max(unanswered.shifted_at) as last_at,
        count(distinct witness_no) as count_witnesses,
        bool_or(months.month is null) as has_empty_month,
    from unanswered
    asof left join record_times as before
        on unanswered.source = before.source and unanswered.shifted_at >= before.shifted_at
    asof left join record_times as after
        on unanswered.source = after.source and unanswered.shifted_at < after.shifted_at
    left join months
        on months.source = unanswered.source and months.month = month_of(unanswered.shifted_at)
    where unanswered.source is not null
    group by all
),
totals as (
    select source, count(*) as count_records, arg_min(has_more, happened_at) as has_more
    from target_records
    group by source
)
select
    stretches.*,
    has_empty_month or (silent_since is null and has_more is true) or case
        when silent_since is null or silent_until is null then count_witnesses >= 3
        else is_beyond_chance(
            count_witnesses,
            sum(count_witnesses) filter (count_witnesses < 3) over (partition by source) / count_records,
            count_records
        )
    end as is_gap,
from stretches
left join totals using (source);

-- One row is one target, and the days of its first and its last record.
create table export_days as
select source as dated_source, day_of(min(happened_at)) as first_day, day_of(max(happened_at)) as last_day
from target_records
group by source;

-- Whether a target's export says nothing about some of the time between two moments.
-- Exports are cut at midnight, so what spans one beyond all the records needs no further witness.
-- Inner columns are renamed so as not to capture the arguments.
create macro is_unverifiable(target, first_moment, last_moment) as
    target is null
    or target not in (select source from target_records)
    or is_while_reading(first_moment, last_moment)
    or exists (
        from (
            select source as gap_source, silent_since, silent_until from silences where is_gap
            union all from unreached
            union all select source, in_flight_since, null from slow_targets where in_flight_since is not null
        )
        where gap_source = target
            and (last_moment < silent_since or first_moment > silent_until) is not true
    )
    or exists (
        from export_days
        where dated_source = target and day_of(first_moment) < day_of(last_moment)
            and (day_of(first_moment) < first_day or last_day < day_of(last_moment))
    );

-- Whether a row that was set aside may be the very record that is looked for.
create macro is_among_unread(target, clue) as exists (
    from (select source as unread_source, unread_text from unread_effects)
    where unread_source = target and contains(unread_text, clue)
);
