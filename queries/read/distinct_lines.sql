-- One row is one line of a plain call log, less its copies.
-- Only if any: from sources where role = 'calls'
create view distinct_lines as
with numbered as (
    select
        *,
        -- Call ids collide, so the id alone does not name a call.
        case when call_id is null then [arguments, turn, message_id, worker] when is_id_shared then said end
            as marks,
        -- Equal lines of one file are copies, unless its clock is too coarse to tell two calls apart.
        case
            when strlen(call_id) > 10 then 1
            when call_id is not null then dense_rank() over (
                partition by reading_no, tool, run_id, call_id, happened_at, stage, said order by said_result
            )
            when resolution_seconds >= 1 then row_number() over alike
            else dense_rank() over alike
        end as occurrence,
    from judged_lines
    window
        alike as (
            partition by reading_no, tool, run_id, message_id, worker, happened_at, arguments, turn, stage
            order by result
        ),
        instant as (partition by source, tool, run_id, message_id, worker, happened_at, arguments, turn),
        instant_in_file as (partition by reading_no, tool, run_id, message_id, worker, happened_at, arguments, turn)
    -- One export or fetch of a table may have caught a call while it ran, and another shows how it ended.
    qualify call_id is not null or stage = 4 or not bool_or(stage = 4) over instant
        or bool_or(stage = 4) over instant_in_file and reading_no not in (select reading_no from parts where is_fetched)
)
select
    *,
    hash(digest(source, call_id, tool), digest(run_id, to_json(marks), happened_at), digest(stage, occurrence))
        as line_no,
from numbered
qualify row_number() over (partition by line_no order by second_at is null, call_status is null, place desc) = 1;
