-- One row is one start, exit, deploy or change of scale.
create table lifecycle_events as
select
    coalesce(earlier_at, happened_at) as happened_at,
    event_kind as kind,
    host, pid, instance_id, version, exit_code, signal,
    bool_or(event_kind = 'exit' and (
        signal is not null or exit_code not in ('0', '0.0') or regexp_matches(lower(records.kind), 'kill|crash')
    )) is true as is_crash,
    bool_or(earlier_at is not null) as is_time_ambiguous,
    min(place) as place,
from records
where role = 'events' and problem is null and excluded is null
group by all;

-- One row is one time that a host's process was asked to stop, which is no exit yet.
create table stop_requests as select host, happened_at from records where role = 'events' and kind = 'stopping';
