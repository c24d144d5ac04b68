-- One row is one run of a Temporal workflow. A reset stays in the trace of the first run, and with Temporal's own
-- tracer so do a retry, a child and a continuation.
create table workflow_runs (trace_no ubigint, workflow_since timestamp);

-- Only if any: from mapped_spans where contains(scope, 'temporal')
insert into workflow_runs
select digest(trace_id), min(started_at)
from (
    select trace_id, started_at, [pair.value for pair in attributes if pair.key = 'temporalRunID'][1] as run_id
    from mapped_spans
    where contains(scope, 'temporal') and excluded is null
)
where run_id is not null
group by trace_id, run_id;

-- One row is one history that goes on from a run whose own history is not there, and when that run ended.
create table missing_runs (source varchar, ended_at timestamp);

-- Only if any: from parts where format = 'temporal'
insert into missing_runs
select source, min(started_at)
from (
    select source, started_at, [pair.value for pair in attributes if pair.key = 'continued_run_id'][1] as run_id
    from mapped_spans
    where scope = 'temporal' and excluded is null
)
where run_id not in (select span_id from mapped_spans where scope = 'temporal' and ended_at is not null)
group by source, run_id;
