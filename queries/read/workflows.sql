-- One row is one run of a Temporal workflow. A reset stays in the trace of the first run, and with Temporal's own
-- tracer so do a retry, a child and a continuation.
create table workflow_runs (trace_no ubigint, workflow_since timestamp, is_history boolean);

-- Only if any: from mapped_spans where contains(scope, 'temporal')
insert into workflow_runs
select digest(trace_id), min(started_at), bool_or(scope = 'temporal')
from (
    select trace_id, scope, started_at, attribute_of(attributes, 'temporalRunID') as run_id
    from mapped_spans
    where contains(scope, 'temporal') and excluded is null
)
where run_id is not null
group by trace_id, run_id;

-- One row is one span of an activity that Temporal may have tried more than once: within one attempt, or around them
-- all. An attempt that died with its worker has no span, and shows only by an effect well before the next.
create table retried_activities (span_no ubigint, activity_no ubigint, attempt_no ubigint, last_tried_at timestamp);

-- Only if any: from mapped_spans where contains(scope, 'temporal')
insert into retried_activities
with recursive marked as (
    select digest(trace_id, span_id) as span_no, pair.value as activity_id
    from (select trace_id, span_id, unnest(attributes) as pair from mapped_spans where contains(scope, 'temporal'))
    where pair.key in ('temporalActivityID', 'span_data.data.activityId')
),
attempts as materialized (
    select
        span_no, parent_no as activity_no, started_at,
        count(*) over (partition by parent_no, activity_id) > 1 as is_retried,
    from spans
    join (select distinct * from marked) using (span_no)
    where parent_no is not null
),
within as (
    select span_no, activity_no, span_no as attempt_no from attempts where is_retried
    union
    select spans.span_no, activity_no, attempt_no from spans join within on parent_no = within.span_no
)
select *, null from within
union all
select parent_no, activity_no, null, max(attempts.started_at - if(is_retried, interval 0 second, exit_after_run()))
from spans
join attempts on spans.span_no = activity_no
group by parent_no, activity_no;

-- One row is one history that goes on from a run whose own history is not there, and when that run ended.
create table missing_runs (source varchar, ended_at timestamp);

-- Only if any: from parts where format = 'temporal'
insert into missing_runs
select source, min(started_at)
from (
    select source, started_at, attribute_of(attributes, 'continued_run_id') as run_id
    from mapped_spans
    where scope = 'temporal' and excluded is null
)
where run_id not in (select span_id from mapped_spans where scope = 'temporal' and ended_at is not null)
group by source, run_id;
