-- One row is one execution that stopped to wait for a person.
create table pauses as from evident_pauses;

-- Several frameworks leave no mark of that but a span that ends at once, without a result or an error. A call may be
-- quick for other reasons, so the tool must have the habit: such calls run again, at length, without being asked again.
-- Only if any: from executions where not (has_result or is_logged) and span_error is null
insert into pauses
with traced as (
    select
        call_no, digest(tool, scope) as kind_no, started_at, response_no,
        strlen(tool_call_id) > 10 as has_long_id,
        if(has_long_id, tool_call_id, key_of(match_values)) as handle,
        seconds_between(started_at, ended_at) as seconds,
        span_error is null and not has_result and has_status is not true
            -- A clock of whole seconds makes any call look instant.
            and (seconds > 0 or epoch_us(started_at) % 1000000 <> 0) as is_empty,
    from executions
    anti join copies using (call_no)
    join turns using (call_no)
    where not is_logged and call_no not in (select span_no from checkpointed)
),
reruns as (
    select kind_no, seconds, lag(seconds) over equal as paused_seconds
    from traced
    where digest(handle) in (select digest(handle) from traced group by all having count(*) > 1) and handle is not null
    window equal as (partition by kind_no, handle order by started_at, call_no)
    qualify lag(is_empty) over equal and paused_seconds * 5 < seconds
        and if(
            response_no is null, has_long_id or lag(response_no) over equal is not null,
            response_no = lag(response_no) over equal
        )
),
usual as (
    select
        kind_no, count(*) as count_reruns,
        -- Nearer to those pauses than to the work.
        least(sqrt(greatest(median(paused_seconds), 0.001) * median(seconds)), median(seconds) / 5) as longest_seconds,
    from reruns
    group by kind_no
)
select call_no
from traced
join usual using (kind_no)
where is_empty and seconds < longest_seconds
qualify count_reruns >= greatest(2, count(*) over (partition by kind_no) / 4) and call_no not in (from pauses);
