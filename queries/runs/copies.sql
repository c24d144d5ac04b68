-- One row is one execution that only repeats the record of another.
create table copies as
-- A span written twice under new ids is alike to the microsecond. A coarse clock proves no such thing.
select call_no
from executions
semi join (select run_no, started_at from executions group by all having count(*) > 1) using (run_no, started_at)
where not is_logged and (epoch_us(started_at) % 1000 <> 0 or epoch_us(ended_at) % 1000 <> 0) is not false
qualify row_number() over (
    partition by run_no, tool, scope, started_at, ended_at, tool_call_id, arguments, returned_id order by call_id
) > 1;

-- Only if any: select tool from executions group by tool having min(digest(scope)) <> max(digest(scope))
insert into copies
with placed as (
    select call_no, task_no, tool, scope, key_of(match_values) as key, started_at, ended_at, is_logged
    from executions
    anti join copies using (call_no)
    join run_tasks using (run_no)
    where call_no not in (select span_no from checkpointed)
    qualify min(digest(scope)) over (partition by task_no, tool)
        <> max(digest(scope)) over (partition by task_no, tool)
),
-- Of two instrumentations, the one that saw the most calls, or else the outer one, speaks for a task.
scopes as (
    select
        task_no, tool, scope,
        row_number() over (
            partition by task_no, tool
            order by bool_and(is_logged), count(*) desc, sum(seconds_between(started_at, ended_at)) desc, scope
        ) = 1 as is_leading,
    from placed
    group by task_no, tool, scope
),
scoped as (
    select call_no, placed.task_no, placed.tool, key, started_at, ended_at, is_logged, is_leading
    from placed
    join scopes
        on placed.task_no = scopes.task_no and placed.tool = scopes.tool
            and placed.scope is not distinct from scopes.scope
)
select copy.call_no
from (from scoped where not is_leading) as copy
asof join (from scoped where is_leading) as leader
    on copy.task_no = leader.task_no and copy.tool = leader.tool
        and copy.started_at + clock_jitter() >= leader.started_at
where copy.started_at <= coalesce(leader.ended_at, leader.started_at + clock_jitter())
    and (copy.key = leader.key or not copy.is_logged) is not false
union all
-- A log's line is written a moment before or after the span of its call.
select copy.call_no
from (from scoped where is_logged and not is_leading) as copy
asof join (from scoped where is_leading) as leader
    on copy.task_no = leader.task_no and copy.tool = leader.tool and copy.key = leader.key
        and copy.started_at + interval 1 second >= leader.started_at
where copy.started_at <= coalesce(leader.ended_at, leader.started_at) + interval 1 second;

-- A history does not name the arguments of an activity that has several, and the agent's own trace does.
-- Only if any: from executions where scope = 'temporal' and arguments ^@ '{"0":'
update executions
set match_values = named_values
from (
    select activity.call_no, arg_min(traced.match_values, list_position(given, value)) as named_values
    from (
        select *, match_values(arguments->>'$.*') as given, unnest(given) as value
        from executions
        where scope = 'temporal' and arguments ^@ '{"0":' and key_of(match_values) is null
    ) as activity
    asof join (from executions where scope <> 'temporal' and not is_logged) as traced
        on activity.tool = traced.tool and value = traced.match_values[1] and activity.ended_at >= traced.started_at
    where activity.started_at <= traced.ended_at and list_has_all(given, traced.match_values)
        and (activity.returned_id <> traced.returned_id) is not true
    group by activity.call_no
) as named
where executions.call_no = named.call_no;

-- Two sources of traces may tell of the same calls, in runs that nothing ties together. The one that says more speaks.
-- Two services may race as often, but are not told the same ids. A workflow's history is no service of its own.
-- Only if any: select 1 from sources where role = 'traces' having count(*) > 1
insert into copies
with traced as (
    select
        call_no, tool, source, key_of(match_values) as key, returned_id, executions.started_at, ended_at, message_id,
        first_response_at, scope = 'temporal' as is_history,
    from executions
    anti join copies using (call_no)
    join runs using (run_no)
    where not executions.is_logged and call_no not in (select span_no from checkpointed)
),
tellers as (
    select
        tool, source, count(*) as count_calls,
        row_number() over (
            partition by tool
            order by count(message_id) > 0 desc, count(first_response_at) > 0 desc, count(*) desc, source
        ) = 1 as is_leading,
    from traced
    group by tool, source
),
told as (
    from traced join tellers using (tool, source)
)
select copy.call_no
from (from told where not is_leading) as copy
asof join (from told where is_leading) as leader
    on copy.tool = leader.tool and copy.key = leader.key and copy.ended_at >= leader.started_at
where copy.started_at <= leader.ended_at and (
    (copy.returned_id <> leader.returned_id) is not true
    or copy.returned_id in (select returned_id from told where is_leading)
)
qualify count_if(
    coalesce(copy.returned_id = leader.returned_id, (copy.is_history is true) <> (leader.is_history is true))
) over (partition by copy.tool, copy.source) > greatest(copy.count_calls / 2, 2);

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

-- One row is one line of a log that neither task nor time ties to its span, and that span.
create table stray_lines (call_no ubigint, original_no ubigint);

-- An id that both have proves it, though the line was written well after the call.
-- Only if any: select 1 where has_role('calls') and has_role('traces')
insert into stray_lines
with handled as (
    select
        call_no, tool, key_of(match_values) as key, started_at, is_logged, returned_id,
        unnest([
            'id ' || returned_id,
            'call ' || [id for id in [if(is_logged, call_id, tool_call_id)] if strlen(id) > 10][1]
        ]) as handle,
    from executions
    where call_no not in (select span_no from checkpointed)
),
ranked as (
    select *, row_number() over (partition by tool, handle, is_logged order by started_at, call_no) as rank
    from handled
    where handle is not null
    -- A replay has the ids of a call whose span was erased.
    qualify count_if(is_logged) over (partition by tool, handle) * 2 <= count(*) over (partition by tool, handle)
)
select line.call_no, min(span.call_no)
from (from ranked anti join copies using (call_no) where is_logged) as line
join (from ranked where not is_logged) as span using (tool, handle, rank)
where (line.key = span.key and line.returned_id = span.returned_id) is not false
    and abs(seconds_between(span.started_at, line.started_at)) < epoch(late_effect())
group by line.call_no;

-- Else values and time do, where the line is not in the task of its span.
-- Only if any: select 1 where has_role('calls') and has_role('traces')
insert into stray_lines
with placed as (
    select
        call_no, task_no, tool, key_of(match_values) as key, returned_id, executions.started_at, executions.is_logged,
        message_id, worker_names, coalesce(ended_at, executions.started_at) + interval 1 second as closes_at,
    from executions
    join run_tasks using (run_no)
    join runs using (run_no)
    where call_no not in (select span_no from checkpointed)
    -- A span that has its line takes no other.
    qualify executions.is_logged or sum(case
        when call_no in (from copies) then -executions.is_logged::integer else (not executions.is_logged)::integer
    end) over (partition by task_no, tool, key) > 0
),
uncopied as (
    from placed
    anti join copies using (call_no)
    where call_no not in (select unnest([call_no, original_no]) from stray_lines)
),
-- A line that names its worker meets only that worker's spans, unless no span names one.
lines as (
    select
        call_no as effect_no, tool, started_at as shifted_at,
        key || coalesce(
            case when exists (from uncopied where not is_logged and len(worker_names) > 0) then worker_names[1] end, ''
        ) as key,
    from uncopied
    where is_logged
),
slots as (
    select
        call_no as slot_no, tool, key || unnest(list_append(worker_names, '')) as key,
        started_at - interval 1 second as opens_at, closes_at, 1 as preference,
    from uncopied
    where not is_logged
)
select line.call_no, slot_no
from paired(slots, lines)
join uncopied as line on line.call_no = effect_no
join uncopied as span on span.call_no = slot_no
where (line.message_id <> span.message_id or line.returned_id <> span.returned_id) is not true
qualify row_number() over (partition by slot_no order by len(line.worker_names) = 0, line.started_at, effect_no) = 1;

-- Only if any: from stray_lines
insert into copies select call_no from stray_lines;
