-- One row is one request from checkpoints. It is no call, and takes no effect, until confirmed_calls.sql says so.
create table unconfirmed_calls as
from logged_calls where span_no in (select span_no from checkpointed where is_request);

-- Only if any: from unconfirmed_calls
delete from logged_calls where call_no in (select call_no from unconfirmed_calls);
