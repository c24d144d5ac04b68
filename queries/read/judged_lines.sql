-- One row is one line of a plain call log, with what its status means and the `stage` of the call that it tells of.
-- Only if any: from sources where role = 'calls'
create view judged_lines as
with kept as (
    from records where role = 'calls' and problem is null and excluded is null
),
-- A word that another nearly always follows under one id is the log's own for a start. Left alone, it stays unclear.
opening_lines as (
    select place, 'open' as meaning
    from (
        select *, (lead(status) over call <> status) is true as is_followed
        from kept
        semi join (from kept where status is not null and call_status is null) using (source)
        where call_id is not null
        window call as (partition by source, tool, call_id, run_id order by happened_at, place)
    )
    where status is not null and call_status is null and second_at is null and result is null and error is null
        and (strlen(call_id) > 10 or run_id is not null)
    qualify is_followed and avg(is_followed::integer) over (partition by source, status) >= 0.8
),
lines as (
    select
        * exclude (meaning) replace (coalesce(call_status, meaning) as call_status),
        status is not null and coalesce(kept.call_status, meaning) is null as is_odd,
        -- A call with a list may be logged once for each element, under one id.
        strlen(call_id) <= 10 or strlen(call_id) > 10 and min(arguments) over listed <> max(arguments) over listed
            and count(arguments) over listed = count(*) over listed as is_id_shared,
        -- Two exports may write one line's keys in another order.
        case when is_id_shared then coalesce(try(json_normalize(arguments)), arguments) end as said_arguments,
    from kept
    left join opening_lines using (place)
    window listed as (partition by reading_no, tool, call_id, happened_at, status)
),
logs as (
    select
        source, tool, count_if(is_odd) as count_odd, count(*) filter (call_status = 'ok') as count_ok,
        count_if(status is null) as count_blank,
        count(distinct digest(arguments, message_id)) filter (is_odd) as count_odd_works,
    from lines
    group by source, tool
),
-- A word that nearly every odd line has is the log's own for success, unless a few requests kept failing.
usual_words as (
    select source, tool, status, true as is_usual
    from lines
    join logs using (source, tool)
    where is_odd
    group by source, tool, status, count_odd, count_ok, count_blank, count_odd_works
    having count(*) >= 0.8 * count_odd and count(*) > greatest(count_ok, count_blank / 2)
        and count(distinct digest(arguments, message_id)) > count_odd_works / 2
),
counted as (
    select
        * replace (is_usual is true as is_usual),
        avg((status is not null and coalesce(call_status, 'ok') = 'ok')::integer) over (partition by reading_no, tool)
            > 0.25 as has_statuses,
        -- Decisions are kept under ids made from these two, so they must not depend on which lines are joined.
        case
            when call_id is not null and second_at is null and call_status is distinct from 'open'
                and lag(call_status) over named = 'open' then lag(happened_at) over named
            else happened_at
        end as named_at,
        if(resolution_seconds >= 1, row_number() over (alike order by result, place), dense_rank() over (
            alike order by result
        )) as named_no,
    from lines
    left join usual_words using (source, tool, status)
    window
        named as (
            partition by source, call_id, tool, run_id, message_id
            order by happened_at, call_status is distinct from 'open'
        ),
        alike as (partition by reading_no, tool, run_id, message_id, worker, happened_at, arguments, turn)
)
select
    * replace (coalesce(call_status, case
        -- As a flag or as an exit code, the rare one of 0 and 1 is the failure.
        when status in ('0', '1') and bool_or(is_usual and status in ('0', '1')) over (partition by source, tool)
            then if(is_usual, 'ok', 'failed')
    end) as call_status),
    case
        when lower(status) = 'pending' then 1
        when lower(status) = 'started' then 2
        when call_status = 'open' then 3
        when has_statuses and coalesce(status, result, error) is null and second_at is null then 2
        else 4
    end as stage,
    -- A line that leaves a value out does not contradict one that has it.
    [
        coalesce(message_id, min(message_id) over instant), coalesce(said_arguments, min(said_arguments) over instant),
        coalesce(worker, min(worker) over instant)
    ] as said,
    coalesce(result, min(result) over instant) as said_result,
from counted
window instant as (partition by source, tool, run_id, call_id, happened_at);
