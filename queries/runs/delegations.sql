-- One row is one execution by a sub-agent, and the call that set that agent to work.
create table delegations (
    span_no ubigint, delegation_no ubigint, delegated_at timestamp, returned_at timestamp, has_delegation_failed boolean
);

-- Only if any: from executions where outer_call_no is not null
insert into delegations
select call_no, outer_call_no, spans.started_at, spans.ended_at, error is not null and not is_interrupt(error)
from executions
join spans on span_no = outer_call_no;
