-- One row is one message, as the queue lists it or as its deliveries name it.
create table queued_messages as
select
    message_id,
    coalesce(arg_max(request_id, order_of(place) + precedence), message_id) as request_id,
    min(coalesce(earlier_at, happened_at)) as sent_at,
    arg_max_null(due_of(role, second_at), order_of(place)) filter (has_due_times) as due_at,
    true as is_due, true as may_be_taken, false as has_other_date,
    arg_max(is_cancelled, order_of(place)) as is_cancelled,
    bool_or(role = 'messages') as is_listed,
    -- Missing from a listing that names requests, or unnamed among deliveries that do, it may share its request with
    -- any other.
    is_listed or count(request_id) > 0 or (
        (select count(request_id) = 0 from records where role = 'messages')
        and not bool_or(
            source in (select source from records where role = 'tasks' and request_id is not null and excluded is null)
        )
    ) as is_request_known,
    arg_min(place, order_of(place) - precedence) as place,
from (select *, if(role = 'messages', 1::hugeint << 120, 0) as precedence from records)
where role in ('messages', 'tasks') and problem is null and excluded is null
group by message_id;

-- A later export may have a message as cancelled, in a row that `where` leaves out for that.
-- Only if any: from records where role = 'messages' and excluded = 'filtered' and is_cancelled
update queued_messages
set is_cancelled = true
where message_id in (
    select message_id
    from records
    join sources using (source, role)
    where role = 'messages' and problem is null and (excluded is null or is_cancelled)
    group by source, message_id, happened_at, is_live
    having is_left_out_later(place, reading_no, excluded, is_live)
);

-- Only if any: from parts where format = 'kafka'
update spans
set message_id = kafka_id(message_id)
where kafka_id(message_id) in (select message_id from queued_messages)
    and message_id not in (select message_id from queued_messages);
