-- One row is one delivery of a message to a worker. `delivered_at` and `queue_acked_at` are by the queue's clock, and
-- `taken_at` and `acked_at` by the agent's.
create table deliveries as
with every as materialized (
    from listed_deliveries
),
compared as (
    select
        seconds_between(delivered_at, started_at) as waited, seconds_between(acked_at, ended_at) as overran,
        resolution_seconds + epoch(clock_jitter()) as slack,
    from (
        select
            message_id, min(delivered_at) as delivered_at, min(acked_at) as acked_at,
            min(resolution_seconds) as resolution_seconds,
        from every
        group by message_id
        having count(*) = 1
    )
    join first_spans using (message_id)
    where has_role('tasks')
),
-- No run begins before its delivery. Where most seem to, the queue's clock is ahead. Where most seem to end after their
-- acknowledgement, and nearly all to have waited as long for their start, it is behind.
clock as (
    select
        greatest(-median(waited), 0) as ahead_seconds,
        case
            when count(overran) >= 3 and median(overran) - max(slack) between 0 and quantile_disc(waited, 0.05)
                then median(overran)
            else 0
        end as behind_seconds,
    from compared
)
select
    row_number() over (order by delivered_at, message_id, attempt, worker, acked_at) as task_no,
    every.* replace (acked_at + as_interval(behind_seconds) as acked_at), worker_name,
    delivered_at + as_interval(behind_seconds - ahead_seconds) as taken_at,
    every.acked_at as queue_acked_at,
from every
cross join clock
left join (select worker, worker_name(worker) as worker_name from (select distinct worker from every)) using (worker);
