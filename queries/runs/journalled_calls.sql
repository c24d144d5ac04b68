-- One row is one traced call, and the message that the journal names for it.
-- Empty unless any: from twin_messages
create table journalled_calls as
select call_no as span_no, min(journalled_id) as journalled_id
from twin_messages
join descent using (span_no)
group by call_no;
