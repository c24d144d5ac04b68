-- One row is one repeat that its call reported making beside an earlier equal effect. A silent retry is not reported.
create table reported (act_no bigint, tool varchar);

-- One row is one call with several equal effects, and a text that it returned.
create table shared_results (call_no bigint, result varchar);

create view shared_calls as
from logged_calls
semi join (from witnesses qualify count(effect_no) over (partition by call_no, operation_no) > 1) using (call_no);

-- Few calls need their results again, so they are read from the store and not carried through every step.
-- Only if any: select 1 from witnesses where call_no is not null group by call_no having count(*) > 1
insert into shared_results
select call_no, result
from (
    select name as tool, unnest([span_id, parent_id]) as call_id, result from mapped_spans
    where kind = 'tool' and result is not null
)
join (select call_no, tool, call_id from shared_calls) using (tool, call_id);

-- Only if any: select 1 from witnesses where has_role('calls') and call_no is not null
--   group by call_no having count(*) > 1
insert into shared_results
select call_no, result
from (select place, result from mapped_records where role = 'calls')
join (select call_no, place from shared_calls) using (place);

-- Only if any: from shared_results
insert into reported
with named as (
    select distinct act_no, tool, call_no, operation_no
    from witnesses
    join shared_results using (call_no)
    join (select effect_no, unnest(list_prepend(effect_id, aliases)) as id from target_records) using (effect_no)
    where case when contains(result, id)
        then regexp_matches(result, '(^|[^\w-]|\\n)' || regexp_escape(id) || '($|[^\w-])') end
)
select act_no, tool from named qualify row_number() over (partition by call_no, operation_no order by act_no) > 1;

-- Such a repeat has no cause. And the same tool may have made several by design in a call that does not say so.
-- Only if any: from reported
update forks set confidence = 'likely'
where sign = 'one_call' and act_no in (select act_no from witnesses semi join reported using (tool));

-- Only if any: from reported
update forks set sign = null, cause = null, variant = null, candidates = null, confidence = null
where act_no in (select act_no from reported);
