-- One row is one execution that stopped to wait for a person.
create table pauses as
select call_no from executions where is_interrupt(coalesce(span_error, result_error));

create macro is_instant(seconds, usual_seconds) as seconds * 5 < usual_seconds;

-- Several frameworks leave no mark of that but a span that ends at once, without a result or an error. What the work
-- takes is shown by the calls that have a result, or else by those that ran again under the id of such a span.
-- Only if any: from executions where not (has_result or is_logged) and span_error is null
insert into pauses
with quiet as (
    select
        call_no, digest(tool, scope) as kind_no, tool_call_id, started_at, has_result, has_arguments,
        seconds_between(started_at, ended_at) as seconds,
    from executions
    anti join copies using (call_no)
    where span_error is null and result_error is null and not is_logged and has_status is not true
        and call_no not in (select span_no from checkpointed)
),
reruns as (
    select kind_no, seconds
    from quiet
    where strlen(tool_call_id) > 10
        and digest(tool_call_id) in (select digest(tool_call_id) from quiet group by all having count(*) > 1)
    qualify is_instant(lag(seconds) over (partition by kind_no, tool_call_id order by started_at, call_no), seconds)
),
usual as (
    select kind_no, coalesce(with_result, when_rerun) as usual_seconds, with_result is not null as has_results
    from (select kind_no, median(seconds) filter (has_result) as with_result from quiet group by kind_no)
    left join (select kind_no, median(seconds) as when_rerun from reruns group by kind_no) using (kind_no)
)
select call_no
from quiet
join usual using (kind_no)
-- Without its arguments, a call's result may only not have been recorded.
where not has_result and (has_arguments or not has_results) and is_instant(seconds, usual_seconds)
    -- A clock of whole seconds makes any call look instant.
    and (seconds > 0 or epoch_us(started_at) % 1000000 <> 0);
