-- One row is one tool for whose target no call at all is on record. It may be misnamed, or not traced.
create table uncalled_tools as select tool from tools anti join logged_calls using (source) where has_call_log();

-- One row is one task that follows attempts which are not listed, as in a table of jobs that keeps only the last.
create table last_attempts (task_no bigint, began_at timestamp);

-- Only if any: from task_lives where attempt_from_1 > 1
insert into last_attempts
select min(task_no), min(began_at)
from task_lives
where is_queued
group by message_id
having min(coalesce(attempt_from_1, 1)) > 1;

-- One row is one effect that no call and no task accounts for. It is an orphan only if the evidence would have shown
-- them.
-- Empty unless any: from loose_effects
create table strays as
with choices as (
    select
        loose_effects.*, is_unique, tool_no,
        -- With the target alone, any of its tools may have made it, so no repeat may hide under another.
        is_unique and not (has_call_log() or has_queue()) and count(*) over (partition by tool, key) > 1
            as would_repeat,
    from loose_effects
    join tools using (tool)
),
loose as (
    from choices
    qualify row_number() over (partition by effect_no order by key is null, not would_repeat, tool_no) = 1
),
task_times as (
    select distinct began_at from task_lives where is_queued or not has_role('tasks')
),
-- Runs without deliveries show that the queue's export has a hole there.
holes as (
    select task_times.began_at as hole_since, count(*) as count_runs
    from (from task_lives where not is_queued and message_id is not null and has_role('tasks')) as undelivered
    asof left join task_times on undelivered.began_at >= task_times.began_at
    group by all
    having count(*) >= 2
),
-- So does a day on which many lack theirs. A killed task of that day may have left no row at all.
patchy_days as (
    select day_of(began_at) as day
    from task_lives
    where has_role('tasks') and message_id is not null
    group by day
    having count_if(not is_queued) >= greatest(3, 0.1 * count(*))
),
work as (
    select distinct began_at as busy_since, max(closes_at) over (order by began_at) as busy_until
    from task_lives
    where exists (from uncalled_tools)
),
placed as (
    select
        loose.*,
        before.began_at as silent_since,
        after.began_at as silent_until,
        count(*) over (partition by before.began_at) as count_in_silence,
        -- Exports begin at midnight, and its task may have begun just before.
        day_of(shifted_at - greatest(longest_run, late_effect())) < day_of(shifted_at) as is_after_midnight,
        holes.count_runs is not null as is_in_hole,
        effect_no in (select effect_no from overdue_effects) as is_overdue,
        day_of(shifted_at) in (from patchy_days) as is_day_patchy,
        month_of(shifted_at) in (from sampled_months) as is_month_sampled,
        month_of(shifted_at) in (from sparse_months) as is_sparse,
        2 * count_if(tool in (from uncalled_tools) and shifted_at <= busy_until + clock_jitter())
            over monthly >= count(*) over monthly as is_uncalled,
        exists (
            from unreached
            semi join sources on sources.source = unreached.source and role in ('messages', 'tasks', 'traces', 'calls')
            where (shifted_at < unreached_since or shifted_at - late_effect() > unreached_until) is not true
        ) or is_while_reading(shifted_at, shifted_at + least(resolution, interval 1 second))
            or (missing_runs.ended_at < shifted_at + interval 1 day) is true
            or (shifted_at < inherited_until) is true as is_unreached,
        -- Without deliveries, a kill that erased a whole trace shows only as the exit.
        case
            when (is_in_hole or not has_role('tasks')) and exited_at <= shifted_at + resolution + longest_run
                then process_no
        end as crashed_process_no,
    from loose
    cross join habits
    left join slow_targets using (source)
    asof left join task_times as before on shifted_at >= before.began_at
    asof left join task_times as after on shifted_at < after.began_at
    asof left join work on shifted_at + resolution + clock_jitter() >= busy_since
    asof left join (select ended_at from missing_runs) as missing_runs
        on shifted_at - exit_after_run() <= missing_runs.ended_at
    left join holes on hole_since is not distinct from before.began_at
    asof left join crashes on shifted_at - exit_after_run() <= crashes.exited_at
    window monthly as (partition by tool, month_of(happened_at))
),
asked as (
    select digest(tool, ask) from expectations semi join loose using (tool, ask)
),
retried as (
    select effect_no, min(if(sent_at < delivered_at, sent_at, began_at - close_in_time())) as tried_since
    from links
    join task_lives using (task_no)
    where task_no in (select task_no from last_attempts)
        -- With nothing that would show an earlier attempt, any may be the last of several.
        or not (
            has_call_log() or has_role('messages')
            or exists (from task_lives where attempt is not null or redelivered_at is not null)
        )
    group by effect_no
),
company as (
    select
        effect_no, tool,
        count(*) over (partition by tool, key) > 1 as has_equal,
        bool_or(effect_no in (select effect_no from links)) over (
            partition by tool, key order by shifted_at
                range between close_in_time() preceding and close_in_time() following
        ) as has_linked_neighbour,
        min(tried_since) over (partition by tool, key order by shifted_at desc)
            <= shifted_at + resolution + exit_after_run() as precedes_retry,
    from shifted_effects
    left join retried using (effect_no)
    semi join loose using (tool, key)
),
judged as (
    select
        *,
        -- People write in bursts while the agent idles, so a silence in the middle takes more to be a gap.
        count_in_silence >= case when silent_since is null or silent_until is null then 3 else 10 end
            or (silent_since is null and is_after_midnight) as is_in_silence,
        month_of(shifted_at) not in (select month_of(began_at) from task_times)
            as is_in_empty_month,
        (
            not has_role('tasks') and crashed_process_no is not null
            or if(is_unique, has_equal, has_linked_neighbour)
                and if(
                    has_role('tasks'), precedes_retry,
                    not (has_role('events') and has_role('messages') and has_call_log())
                )
        ) is true as may_be_erased,
        (is_month_sampled and (has_linked_neighbour or digest(tool, ask) in (from asked))) is true as may_be_replay,
    from placed
    left join company using (effect_no, tool)
)
select
    effect_no, tool, is_uncalled is true as is_uncalled,
    case when not (is_sparse or is_month_sampled) then crashed_process_no end as crashed_process_no,
    coalesce(has_equal and is_unique, false) as has_equal,
    coalesce(has_linked_neighbour, false) as has_linked_neighbour,
    (has_call_log() or has_queue()) and not is_overdue
        and (is_sparse or may_be_replay or is_in_hole or is_day_patchy or is_unreached or is_in_silence
            or is_in_empty_month) as is_in_gap,
    (has_call_log() or has_queue()) and not is_in_gap and not is_overdue and not may_be_erased
        and is_uncalled is not true and (tool, day_of(shifted_at)) not in (select (tool, day) from unmatched_calls)
        and effect_no not in (select effect_no from disclaimed union all select effect_no from reused_ids) as is_orphan,
from judged;
