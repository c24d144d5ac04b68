-- One row is one delivery of a message to a worker in the period: the first number.
create table tasks as
select
    task_id,  -- The message id and the delivery's rank, as in job_7#2
    with_zone(delivered_at) as time,  -- When the worker took it
    message_id,  -- The entry on the queue
    request_id,  -- What a person or a schedule asked for
    attempt,  -- The queue's own delivery count
    worker,  -- As the queue or the trace names it
    version,  -- The version of the agent that ran it
    with_zone(queue_acked_at) as ack_time,  -- When it was acknowledged
    trace,  -- whole, broken, none, or log for a plain call log
    trace_id,  -- The trace of its run
    file,  -- The file that holds it
    position_of(place) as position,  -- Where in that file
from task_lives
join task_ids using (task_no)
left join files on part_no = place.part_no
where is_queued and is_in_period(delivered_at)
order by task_no;
