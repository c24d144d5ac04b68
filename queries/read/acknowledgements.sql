-- In a log of a job's steps, a row of its own acknowledges a delivery. It is of the latest delivery before it, and
-- where the two take turns, that holds within one tick of the clock too. A worker that both name keeps its own.
-- Only if any: from records where excluded = 'acknowledgement'
update records
set second_at = paired.acked_at, second_earlier_at = paired.earlier_at
from (
    with steps as (
        select distinct
            source, message_id, worker, happened_at, earlier_at, excluded is not null as is_ack,
            -- A time in whole seconds may lie just before that of its delivery.
            happened_at + as_interval(if(is_ack, resolution_seconds, 0)) as until,
        from records
        where role = 'tasks' and problem is null and coalesce(excluded, 'acknowledgement') = 'acknowledgement'
            and happened_at is not null
    ),
    laned as (
        select *, if(bool_and(has_taken) over (partition by source, message_id), worker, '') as lane
        from (
            select
                *, worker is not null and bool_or(not is_ack) over (partition by source, message_id, worker) as has_taken,
            from steps
        )
    ),
    numbered as (
        select
            *,
            row_number() over (partition by source, message_id, lane, is_ack order by happened_at, worker) as step_no,
            lead(happened_at) over (partition by source, message_id, lane, is_ack order by happened_at) as next_at,
            2 * sum(is_ack::integer) over own = count(*) over own as is_even,
        from laned
        window own as (partition by source, message_id, lane)
    ),
    in_order as (
        select taken.*, ack.happened_at as acked_at, ack.earlier_at as acked_earlier_at
        from (from numbered where is_even and not is_ack) as taken
        join (from numbered where is_ack) as ack using (source, message_id, lane, step_no)
        qualify bool_and(taken.happened_at < ack.until and (taken.next_at < ack.happened_at) is not true)
            over (partition by source, message_id, lane)
    ),
    by_time as (
        select taken.*, ack.happened_at as acked_at, ack.earlier_at as acked_earlier_at
        from (from numbered anti join in_order using (source, message_id, lane) where is_ack) as ack
        asof join (from numbered where not is_ack) as taken
            on (ack.source = taken.source and ack.message_id = taken.message_id and ack.lane = taken.lane)
                and ack.until > taken.happened_at
    )
    select
        source, message_id, worker, happened_at, greatest(happened_at, min(acked_at)) as acked_at,
        arg_min_null(acked_earlier_at, acked_at) as earlier_at,
    from (from in_order union all from by_time)
    group by source, message_id, worker, happened_at
) as paired
where records.source = paired.source and records.message_id = paired.message_id
    and records.happened_at = paired.happened_at and records.worker is not distinct from paired.worker
    and excluded is null and second_at is null;
