-- One row is one message id that two queues give to different requests.
create table mixed_messages (message_id varchar, one varchar, other varchar);

-- Only if any: select 1 from sources where role = 'messages' having count(*) > 1
insert into mixed_messages
select message_id, min(source), max(source)
from records
where role = 'messages' and problem is null and excluded is null
group by message_id
having min(source) <> max(source) and min(request_id) <> max(request_id);
