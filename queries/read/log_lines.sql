-- One row is one line of a plain call log, tied to the other lines of its call. The last, whose `stage` is highest,
-- speaks for it. It `is_unclear` if it does not say how the call ended.
-- Only if any: from sources where role = 'calls'
create table log_lines as
-- A log may have one line for a call's start and one for its end, which need not repeat all that the start said.
with ranked as (
    select
        *,
        row_number() over (order by happened_at, stage, occurrence, marks, line_no) as line_rank,
        call_id is null and stage < 4 and arguments is not null as is_bare_start,
        call_id is null and stage = 4 and arguments is null and second_at is null as is_bare_end,
    from distinct_lines
),
-- An end with neither an id nor arguments is of the starts just before it, if they are alike and no other is open.
-- A round is such starts, and then their ends.
rounds as (
    select *, count_if(is_new_round) over (partition by work_no order by line_rank) as round_no
    from (
        select
            *, hash(digest(source, tool), digest(to_json([run_id, message_id, worker]))) as work_no,
            is_bare_start and lag(is_bare_start) over (partition by work_no order by line_rank) is not true
                as is_new_round,
            sum(if(is_bare_start, 1, -1)) over (
                partition by work_no order by happened_at range between late_effect() preceding and current row
            ) as count_open,
        from ranked
        where is_bare_start or is_bare_end
    )
),
bare_ends as (
    select
        line_no, min(if(is_bare_start, marks, null)) over round as start_marks,
        start_marks = max(if(is_bare_start, marks, null)) over round
            and count_if(is_bare_end) over round <= count_if(is_bare_start) over round
            and min(count_open) over round <= 0 as has_one_start,
    from rounds
    window round as (partition by work_no, round_no)
    qualify is_bare_end and round_no > 0
),
laned as (
    select
        * replace (if(has_one_start, start_marks, marks) as marks),
        case when stage < 4 then {'run': run_id, 'message': message_id, 'marks': ranked.marks} end as begun,
        strlen(call_id) <= 10 and count(*) over same_id > count(distinct stage) over same_id as is_reused,
        -- What every line of an id says tells its calls apart.
        digest(
            call_id, if(bool_and(worker is not null) over same_id, worker, null),
            if(bool_and(arguments is not null) over same_id, said_arguments, null)
        ) as lane_no,
    from ranked
    left join bare_ends using (line_no)
    window same_id as (partition by source, tool, call_id)
),
preceded as (
    select
        *,
        case when call_id is not null then lag(begun) over lane end as start,
        stage <= lag(stage) over lane and begun <> start and start is not null and begun is not null as is_second_start,
        is_second_start and happened_at <= lag(happened_at) over lane + late_effect() as is_overlap,
        -- However old, the first was still open if two ends follow.
        is_second_start and lead(stage) over lane = 4 and lead(stage, 2) over lane = 4 as has_two_ends,
    from laned
    window lane as (partition by source, tool, lane_no order by line_rank)
),
-- Where two calls were open under one id, an end that names neither may be of either. Both stay open.
contested as (
    select *, stage = 4 and call_id is not null and second_at is null and coalesce(run_id, message_id) is null and (
        max(if(is_overlap, happened_at, null)) over lane >= happened_at - late_effect()
            or lag(has_two_ends) over lane or lag(has_two_ends, 2) over lane
    ) is true or has_one_start is false as is_contested
    from preceded
    window lane as (partition by source, tool, lane_no order by line_rank)
),
threaded as (
    select
        * replace (coalesce(run_id, start.run) as run_id, coalesce(message_id, start.message) as message_id),
        case
            when is_contested then line_no
            when call_id is null then digest(to_json(marks))
            when is_reused and coalesce(run_id, start.run) is null then lane_no
            else digest(call_id)
        end as thread,
    from contested
),
stepped as (
    select
        *,
        hash(digest(source, tool, thread), digest(to_json([run_id, message_id]))) as thread_no,
        case when stage = 4 then -1 when lag(stage) over thread < stage then 0 else 1 end as step
    from threaded
    window thread as (partition by thread_no order by line_rank)
),
-- Starts and ends nest as brackets do, so an end goes with the latest start that is still open.
nested as (
    select *, sum(step) over thread + (stage = 4)::integer as depth
    from stepped
    window thread as (partition by thread_no order by line_rank)
),
compared as (
    select
        *,
        -- A row of a table may be seen while its call runs, and again with its end.
        call_id is not null and stage = 4 and second_at is not null and lag(happened_at) over call = happened_at
            as is_updated,
        -- Any other line with its own start and end is a whole call.
        lag(stage) over call < stage and (is_updated or (second_at <= happened_at) is not false) as may_follow,
        is_updated or call_id is not null and lag(call_status) over call = 'open' and stage = 4 and second_at is null
            as is_tied,
        happened_at <= lag(happened_at) over call + late_effect()
            and (lag(arguments) over call = arguments and lag(worker) over call = worker) is not false as is_near,
    from nested
    window call as (partition by thread_no, depth order by line_rank)
),
-- But for an open line and its end under one id, lines are of one call only in a log most of whose ends follow a start.
joined as (
    select
        *,
        (may_follow and (is_tied or is_near)) is true as fits,
        fits and (is_tied or avg(if(stage = 4, fits::integer, null)) over calls > 0.5) is true as is_sequel,
    from compared
    window calls as (partition by source, tool)
),
followed as (
    select *, lead(is_sequel) over call is not true as is_last
    from joined
    window call as (partition by thread_no, depth order by line_rank)
)
select
    * replace (
        coalesce(arguments, (last(if(is_sequel, null, [arguments]) ignore nulls) over call)[1]) as arguments,
        coalesce(turn, (last(if(is_sequel, null, [turn]) ignore nulls) over call)[1]) as turn
    ),
    last(if(is_sequel, null, line_no) ignore nulls) over call as first_line_no,
    case when is_sequel then max(if(is_sequel, null, happened_at)) over call end as opened_at,
    call_status is null and (stage < 4 or is_odd and not is_usual) or (call_status = 'ok' and error is not null)
        as is_unclear,
    first(if(is_last, place, null) ignore nulls) over (call rows between current row and unbounded following)
        as last_place,
from followed
window call as (partition by thread_no, depth order by line_rank);

-- One row is one line that a later one speaks for.
create table folded_lines (
    place struct(part_no integer, line bigint, item integer),
    last_place struct(part_no integer, line bigint, item integer)
);

-- Only if any: from sources where role = 'calls'
insert into folded_lines select place, last_place from log_lines where not is_last;
