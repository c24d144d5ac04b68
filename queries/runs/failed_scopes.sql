-- One row is one span that failed outside any call, as a step does before something starts it again. One around a
-- response is the agent's own.
-- Empty unless any: from spans where kind = 'other' and error is not null
create table failed_scopes as
with failed as materialized (
    select run_no, started_at, ended_at
    from span_tree
    where kind = 'other' and error is not null and call_no is null and not is_root and not is_interrupt(error)
)
select failed.*, (response.started_at < failed.ended_at) is true as has_response
from failed
asof left join (
    select run_no, started_at from span_tree semi join failed using (run_no) where kind = 'model'
) as response on failed.run_no = response.run_no and failed.started_at <= response.started_at;

-- One row is one request to the model that failed, after which some frameworks start the agent again.
-- Empty unless any: from spans where kind = 'model' and error is not null
create table failed_responses as
select run_no, started_at as failed_at from span_tree where kind = 'model' and error is not null and call_no is null;
