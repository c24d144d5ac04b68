-- One row is one step of a Mastra workflow that was suspended, and then ran again from its top.
create table resumed_steps (
    trace_no ubigint, started_at timestamp, suspended_at timestamp, resumed_at timestamp, ended_at timestamp
);

-- Only if any: from mapped_spans where contains(scope, 'mastra')
insert into resumed_steps
select digest(trace_id), started_at, ended_at, lead(started_at) over again, lead(ended_at) over again
from (
    select distinct
        trace_id, started_at, ended_at, attribute_of(attributes, 'mastra.workflow_step.step_id') as step_id,
        attribute_of(attributes, 'mastra.workflow_step.status') as status,
    from mapped_spans
    where contains(scope, 'mastra') and excluded is null and step_id is not null
)
window again as (partition by trace_id, step_id order by started_at, ended_at)
qualify status = 'suspended';
