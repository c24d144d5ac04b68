-- One row is one effect that an id ties to a call: the id that the call returned, or trace context that the target
-- kept.
-- Empty unless any: from logged_calls
create table id_links as
with returned as (
    select returned_effect_no as effect_no, call_no, 'returned_id' as method
    from logged_calls
    where returned_effect_no is not null
),
traced as (
    select effect_no, call_no, 'trace_context' as method from trace_contexts join logged_calls using (span_no, source)
)
-- Trace context names the call that made the effect. A later call may only have been told its id.
select effect_no, min(call_no) as call_no, method
from (from traced union all from returned anti join traced using (effect_no))
group by effect_no, method;

-- Only if any: from listed_ids
insert into id_links
select effect_no, min(call_no), 'returned_id'
from listed_ids
anti join id_links using (effect_no)
where is_effect
group by effect_no;
