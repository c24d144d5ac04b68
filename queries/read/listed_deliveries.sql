create view task_rows with (defer_binding) as
from records where role = 'tasks' and problem is null and excluded is null;

-- One row is one message with several rows, or with a time that reads two ways.
create table unclear_messages as
select message_id from task_rows
group by message_id
having count(*) > 1 or count(earlier_at) > 0 or count(second_earlier_at) > 0;

-- One row is one delivery of such a message.
-- Empty unless any: from unclear_messages
create table clarified_deliveries as
with unclear_spans as (
    select message_id, started_at from first_spans semi join unclear_messages using (message_id)
),
-- A table of jobs may count its first attempt only when it ends. A row exported before that is no other delivery.
sighted as (
    select *, export_no(place, reading_no) as seen_no
    from task_rows
    semi join unclear_messages using (message_id)
    window alike as (partition by source, message_id, happened_at)
    qualify (
        second_at is null and seen_no < min(if(second_at is null, null, seen_no)) over alike
        and (attempt is null or attempt = '0' and worker is not null and source not in (
            select source from task_rows where attempt = '0' and second_at is not null
        ))
        and try_cast(arg_max(attempt, seen_no) over alike as integer) = 1
        and (min(worker) over alike <> max(worker) over alike) is not true
    ) is not true
),
logged as (
    select
        message_id, happened_at, worker,
        try_cast(attempt as integer) as attempt,
        any_value(earlier_at) as earlier_at,
        max(second_at) as acked_at,
        max(second_earlier_at) as acked_earlier_at,
        min(resolution_seconds) as resolution_seconds,
        min(place) as place,
    from (
        -- Two rows of one file that differ in their acknowledgement are two deliveries, however alike.
        select
            -- A table of jobs may clear the worker when it is done.
            * replace (coalesce(worker, max(worker) over (partition by message_id, happened_at, attempt)) as worker),
            case when second_at is null then 1 else dense_rank() over (
                partition by reading_no, message_id, happened_at, worker, attempt order by second_at
            ) end as occurrence,
        from sighted
    )
    group by message_id, happened_at, worker, try_cast(attempt as integer), occurrence
),
-- A time in a repeated hour is the later one only if a trace began then and none an hour before.
settled as (
    select
        logged.*,
        case
            when earlier_at is null then happened_at
            when at_later.started_at < happened_at + interval 10 minute
                and (at_earlier.started_at < earlier_at + interval 10 minute) is not true then happened_at
            else earlier_at
        end as delivered_at,
    from logged
    asof left join unclear_spans as at_earlier
        on logged.message_id = at_earlier.message_id
            and coalesce(earlier_at, happened_at) - interval 1 minute <= at_earlier.started_at
    asof left join unclear_spans as at_later
        on logged.message_id = at_later.message_id and happened_at - interval 1 minute <= at_later.started_at
),
-- A broker gives each delivery of a message the time of the first. The last deliveries take those of its last traces.
repeats as (
    select
        *,
        attempt > min(attempt) over same_time and worker is null and acked_at is null as is_repeat,
        row_number() over (partition by message_id order by delivered_at desc, attempt desc) as from_last,
    from settled
    window same_time as (partition by message_id, delivered_at)
),
dated as (
    select
        repeats.* replace (coalesce(started_at, delivered_at) as delivered_at),
        bool_or(is_repeat is true and started_at is null) over (partition by repeats.message_id) as is_undated,
    from repeats
    left join (
        select
            *,
            row_number() over (partition by message_id order by started_at desc) as from_last,
            started_at > min(started_at) over (partition by message_id) as is_later,
        from unclear_spans
    ) as traces
        on repeats.message_id = traces.message_id and repeats.from_last = traces.from_last
            and is_repeat
            and started_at > delivered_at + case when is_later then interval 0 second else interval 10 second end
)
select
    message_id, delivered_at, worker, attempt, resolution_seconds, place,
    case
        -- A queue may keep one acknowledgement for a message, and an export copy it to each delivery.
        when max(delivered_at) over (partition by message_id, acked_at) > delivered_at + exit_after_run() then null
        when acked_earlier_at >= delivered_at then acked_earlier_at
        else acked_at
    end as acked_at,
    earlier_at is not null or is_undated as is_time_ambiguous,
    is_undated,
from dated;

-- One row is one delivery, by the queue's clock. Without a `tasks` source, each message is one.
create view listed_deliveries with (defer_binding) as
from clarified_deliveries
union all by name
select
    message_id, happened_at as delivered_at, worker, try_cast(attempt as integer) as attempt, resolution_seconds,
    place, second_at as acked_at, false as is_time_ambiguous, false as is_undated,
from task_rows
anti join unclear_messages using (message_id)
union all by name
select message_id, sent_at as delivered_at, place, 0.0 as resolution_seconds, false as is_time_ambiguous
from queued_messages
where may_be_taken and not has_role('tasks');
