-- One row is one message of the period that no worker is known to have taken.
create table undelivered as
select
    message_id,  -- The entry on the queue
    request_id,  -- What a person or a schedule asked for
    with_zone(sent_at) as time,  -- When it was sent, or was due if it was delayed
    case when is_cancelled then 'cancelled' when not is_due then 'not_due' else 'waiting' end
        as status,  -- cancelled, not_due where the evidence ends before its time, or else waiting
    file,  -- The file that holds it
    position_of(place) as position,  -- Where in that file
from queued_messages
anti join task_lives using (message_id)
left join files on part_no = place.part_no
where is_in_period(sent_at)
order by sent_at, message_id;
