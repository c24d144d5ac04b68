-- One row is one request that expects the operation of one of some acts, and has no act for it.
create macro unserved_requests(some_acts) as table
select tool, ask, min(sent_at) as asked_at
from (from expectations semi join query_table(some_acts) using (tool, ask))
anti join (from acts semi join query_table(some_acts) using (tool, ask)) using (request_id, tool, ask)
join (select request_id, sent_at from queued_messages) using (request_id)
group by request_id, tool, ask;
