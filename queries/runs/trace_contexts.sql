-- One row is one effect whose target kept a trace context, and the execution that this names.
-- Empty unless any: from target_records where traceparent is not null
create table trace_contexts as
select effect_no, target_records.source, descent.call_no as span_no
from target_records
join descent on descent.span_no = digest(split_part(traceparent, '-', 2), split_part(traceparent, '-', 3))
where traceparent is not null and excluded is null;
