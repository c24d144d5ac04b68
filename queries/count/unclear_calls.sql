-- One row is one call that may not have reported success.
create table unclear_calls as
select call_no from logged_calls semi join (from last_lines where is_unclear) using (place) where is_logged;

-- Its result is of a shape that no call with an effect has, as when a guardrail or a person answers for the tool.
-- Only if any: from logged_calls anti join links using (call_no)
--   where status = 'ok' and has_result and returned_id is null and not is_logged
insert into unclear_calls
with told as not materialized (
    select call_no, tool, coalesce(result_shape, 0) as shape
    from logged_calls
    where status = 'ok' and has_result and returned_id is null and not is_logged
),
effective as (
    select tool, shape, count(*) as count_calls from told semi join links using (call_no) group by all
)
select call_no
from told
anti join effective using (tool, shape)
semi join (select tool from effective group by tool having sum(count_calls) >= 3) using (tool);

-- It has no result and ends its run, and so do most of its tool's calls, with no effect inside them. They may
-- be pauses, of which the traces lack the resumption.
-- Only if any: from logged_calls anti join links using (call_no) where status = 'ok' and not (has_result or is_logged)
insert into unclear_calls
select call_no
from (
    select
        call_no, tool,
        status = 'ok' and not has_result and ends_asking and call_no not in (
            select call_no from links where call_no is not null and is_inside
        ) as is_suspect,
    from logged_calls
    join (select run_no, ends_asking from runs) using (run_no)
)
qualify is_suspect
    and count_if(is_suspect) over (partition by tool) >= greatest(3, count(*) over (partition by tool) / 2);
