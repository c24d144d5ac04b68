-- A line that a second log repeats, where no task brought the two together. That of the log which says more stays.
-- Only if any: select 1 from sources where role = 'calls' having count(*) > 1
insert into copies
with lines as (
    select
        call_no, tool, scope, key_of(match_values) as key, call_id, returned_id, executions.started_at, ended_at,
        message_id, worker_names[1] as worker_name, trace_id as run_id, turn, has_result, has_status,
        coalesce(span_error, result_error) is not null as is_failed,
        -- A log that never says how a call ended disagrees with no outcome.
        case when bool_or(is_failed or has_result or has_status) over (partition by scope) then is_failed end
            as told_failure,
    from executions
    anti join copies using (call_no)
    join runs using (run_no)
    where executions.is_logged
),
logs as (
    select
        scope, count(*) as count_lines,
        row_number() over (
            order by
                count(key) > 0 desc, count(message_id) > 0 desc, bool_or(has_result or has_status) desc,
                count(run_id) > 0 desc, count(turn) > 0 desc, count(ended_at) > 0 desc, scope
        ) as log_no,
    from lines
    group by scope
),
-- Each line meets each other log, under its values and under its ids.
offers as (
    select
        call_no, tool, started_at, ended_at, own.log_no, other.log_no as other_log_no,
        hash(call_no, other_log_no) as offer_no,
        unnest([key, 'call ' || call_id, 'id ' || returned_id]) as handle,
    from lines
    join logs as own using (scope)
    join logs as other on other.log_no <> own.log_no
),
slots as (
    select
        offer_no as slot_no, tool, handle || [log_no, other_log_no]::varchar as key,
        started_at - interval 1 second as opens_at, coalesce(ended_at, started_at) + interval 1 second as closes_at,
        1 as preference,
    from offers
),
moments as (
    select offer_no as effect_no, tool, handle || [other_log_no, log_no]::varchar as key, started_at as shifted_at
    from offers
),
offered as (
    select distinct offer_no, log_no, lines.* from offers join lines using (call_no)
),
twins as (
    select distinct
        copy.call_no, copy.log_no, original.call_no as original_no, original.log_no as original_log_no,
        copy.tool, copy.key, copy.started_at, copy.run_id <> original.run_id as are_of_two_runs,
        abs(seconds_between(copy.started_at, original.started_at)) as seconds,
        copy.returned_id = original.returned_id
            or (copy.started_at = original.started_at and epoch_us(copy.started_at) % 1000000 <> 0)
            or (copy.call_id = original.call_id and (strlen(copy.call_id) > 10 or copy.run_id = original.run_id))
            as is_proven,
    from (select unnest([[effect_no, slot_no], [slot_no, effect_no]]) as pair from paired(slots, moments))
    join offered as copy on copy.offer_no = pair[1]
    join offered as original on original.offer_no = pair[2]
    where original.log_no < copy.log_no and (
        copy.key <> original.key or copy.returned_id <> original.returned_id or copy.message_id <> original.message_id
            or copy.worker_name <> original.worker_name or copy.told_failure <> original.told_failure
    ) is not true
),
single as (
    from (
        from twins qualify row_number() over (partition by call_no, original_log_no order by seconds, original_no) = 1
    )
    qualify row_number() over (partition by original_no, log_no order by seconds, call_no) = 1
),
-- A schedule that fires on two workers races every time. The target then has an effect for each line.
raced as (
    select call_no, original_no
    from (
        select call_no, original_no, log_no, original_log_no, tool, key, started_at as moment from single
        union all by name
        select each.tool, key_of(match_values(each.match_values)) as key, happened_at as moment
        from (select happened_at, unnest(matched) as each from target_records where excluded is null)
    )
    where key is not null
    window
        near as (
            partition by tool, key order by moment
            range between close_in_time() preceding and close_in_time() following
        ),
        near_in_logs as (
            partition by tool, key, log_no, original_log_no order by moment
            range between close_in_time() preceding and close_in_time() following
        )
    qualify call_no is not null and count_if(call_no is null) over near >= 2 * count(*) over near_in_logs
)
-- Two workers' logs meet only where they race. Two logs of the same calls meet in most of their lines.
select distinct call_no
from (
    select call_no
    from single
    join logs as own using (log_no)
    join logs as other on other.log_no = original_log_no
    left join (select *, true as is_raced from raced) using (call_no, original_no)
    qualify is_proven
        -- DuckDB counts a filtered window anew for each row, so this is no `count(*) filter`.
        or count_if((is_raced or are_of_two_runs) is not true) over (partition by own.log_no, original_log_no)
            > greatest(least(own.count_lines, other.count_lines) / 2, 2)
);
