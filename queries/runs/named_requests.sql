-- One row is one run that names its request where a message's id is looked for, as a conversation's thread does.
create table named_requests (run_no ubigint, request_id varchar);

-- Only if any: from runs anti join queued_messages using (message_id) where message_id is not null and has_queue()
insert into named_requests
select run_no, message_id
from runs
anti join queued_messages using (message_id)
where message_id in (select request_id from queued_messages);

-- Only if any: from named_requests
update runs set message_id = null where run_no in (select run_no from named_requests);
