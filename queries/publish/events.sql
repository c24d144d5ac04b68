-- One row is one start, exit, deploy or change of scale in the period.
create table events as
select
    with_zone(happened_at) as time,  -- When it happened
    kind,  -- start, exit, deploy or scale
    host,  -- The machine or pod
    pid,  -- The process id
    instance_id,  -- The process's own id
    version,  -- The agent's version
    is_crash,  -- Whether an exit was by a signal or with an error code
    file,  -- The file that holds it
    position_of(place) as position,  -- Where in that file
from lifecycle_events
left join files on part_no = place.part_no
where is_in_period(happened_at)
order by happened_at, kind, place;
