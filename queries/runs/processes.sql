-- One row is one process, from its start to its exit, as the events show it.
-- Empty unless any: from lifecycle_events
create table processes as
with named as (
    select *, coalesce(host || ':' || pid, instance_id, host, pid, '') as name
    from lifecycle_events
    where kind in ('start', 'exit')
),
marked as (
    select *, kind = 'start' or lag(kind) over life = 'exit' as is_birth, lag(happened_at) over life as previous_at
    from named
    window life as (partition by name order by happened_at, kind, place)
),
numbered as (
    select *, count_if(is_birth is true) over (partition by name order by happened_at, kind, place) as generation
    from marked
),
lives as (
    select
        name, generation,
        any_value(host) as host,
        any_value(pid) as pid,
        min(instance_id) as instance_id,
        min(version) as version,
        min(happened_at) filter (kind = 'start') as started_at,
        min(happened_at) filter (kind = 'exit') as exited_at,
        coalesce(started_at, min(previous_at), timestamp '1970-01-01') as since,
        bool_or(is_crash) as is_crash,
        min(coalesce(signal, 'exit code ' || exit_code)) filter (kind = 'exit') as exit_reason,
        bool_or(is_time_ambiguous) as is_time_ambiguous,
        min(place) filter (kind = 'exit') as exit_place,
    from numbered
    group by name, generation
)
select
    row_number() over (order by since, name, generation) as process_no,
    * exclude (name, generation),
    coalesce(
        greatest(exited_at, at_latest(exited_at, true) - interval 1 microsecond),
        lead(since) over (partition by name order by generation), timestamp '9999-01-01'
    ) as until,
from lives;
