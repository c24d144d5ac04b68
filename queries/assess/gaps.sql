-- One row is one reason why the evidence for the period is incomplete. The diagnosis puts its `kind` into words.
create table gaps as
with held as (
    select
        source, role, coalesce(sum(count_rows), 0) as count_rows, coalesce(sum(count_in_period), 0) as count_in_period,
    from sources
    left join source_days using (source)
    where role <> 'effects' or source in (select source from tools)
    group by source, role
),
-- A worker that stops hands back the messages that it had only fetched ahead.
handed_back as (
    select task.task_no
    from (from task_lives where trace = 'none' and acked_at is null) as task
    asof left join (from acts where call_no is null) as uncalled on uncalled.shifted_at >= opens_at - exit_after_run()
    semi join (from task_lives where trace = 'whole') as later
        on later.message_id = task.message_id and later.began_at > task.began_at
        and (uncalled.shifted_at <= later.began_at + late_effect()) is not true
),
-- A kill explains an untraced task, and sampling explains some; a long row of them is a hole in the traces.
streaks as (
    select
        began_at, trace = 'none' as is_untraced,
        count_if(trace <> 'none') over (order by began_at, task_no) as streak_no,
    from task_lives
    anti join handed_back using (task_no)
    where is_queued and has_call_log()
        and not coalesce(trace = 'none' and is_crash and exited_at < began_at + close_in_time(), false)
),
holes as (
    select
        count(*) as count_rows,
        min(began_at) filter (is_in_period(began_at)) as first_at,
        max(began_at) filter (is_in_period(began_at)) as last_at,
        count_if(is_in_period(began_at)) as count_in_period,
        (select count(*) from streaks) as count_all,
        (select count_if(is_untraced) from streaks) - count_rows as count_elsewhere,
    from streaks
    where is_untraced
    group by streak_no
),
called as not materialized (
    select acts.*, source, call.key as called_key
    from acts
    join (select call_no, source, key from logged_calls anti join spread_calls using (call_no)) as call using (call_no)
    where effect_no is not null
),
witnessed as (
    select
        case
            when excluded is not null then excluded || '_calls'
            when call_no in (select call_no from unmatched_calls) then 'unmatched_calls'
            when call_no in (from unclear_calls) then 'unclear_calls'
            when call_no in (select call_no from rivals) then 'rivalled_calls'
            when is_cached then 'cached_calls'
            when is_twin then 'twin_calls'
            else 'unverified_calls'
        end as kind,
        source, started_at as moment,
    from call_outcomes
    join logged_calls using (call_no)
    left join sidelined_calls using (call_no)
    anti join overdue_claims using (call_no)
    where outcome = 'unverified' and source is not null
    union all
    select
        case
            when is_pending then 'pending_requests'
            when (request_id, tool, ask) in (select (request_id, tool, ask) from rivalled_requests)
                then 'rivalled_requests'
            else 'unverified_requests'
        end,
        source, asked_at,
    from unmet_expectations
    anti join (select request_id, tool, ask from found where finding = 'missing_effect') using (request_id, tool, ask)
    where source is not null
    union all
    select 'unwatched_effects', source, happened_at from strays join target_records using (effect_no) where is_in_gap
    union all
    select 'keyless_effects', source, acts.happened_at
    from acts
    join target_records using (effect_no)
    where key is null and not is_orphan
    union all
    -- Equal calls made a duplicate, unless their records are right to differ.
    select 'edited_effects', source, max(happened_at)
    from called
    where called_key in (select called_key from called where called_key <> key)
    group by source, tool, called_key, if(is_unique, null, request)
    having min(key) <> max(key) and min(call_no) <> max(call_no)
    union all
    select 'reused_ids', source, max(happened_at) from reused_ids where is_in_period(happened_at)
    group by source, effect_no
    union all
    select 'unsure_failures', source, happened_at from unacknowledged join tools using (tool) where is_unsure
    union all
    -- An export begins somewhere, and a run may have been forgotten, so it takes an effect that the run may have made.
    select 'missing_runs', source, ended_at
    from missing_runs
    asof join (select shifted_at from acts where call_no is null) on shifted_at <= ended_at + exit_after_run()
    where ended_at < shifted_at + interval 1 day
    union all
    select 'contested_ends', source, happened_at from contested_ends
    union all
    -- A trace shows where it breaks off. A plain log does not, nor do traces that lose spans at random, so anyone may
    -- have made these.
    select 'unlogged_effects', source, acts.happened_at
    from (from acts where method = 'task_window') as acts
    semi join (
        from task_lives
        where has_role('calls') and (trace = 'log' or not has_role('traces'))
            or trace = 'whole' and has_work and not has_holes
    ) using (task_no)
    anti join (from acts where call_no is not null) using (operation_no)
    join tools using (tool)
    union all
    select 'undelivered_runs', null, began_at
    from task_lives
    where not is_queued and message_id is not null and has_role('tasks')
    union all
    select 'undated_deliveries', null, delivered_at from deliveries where is_undated
    union all
    select 'unheralded_processes', null, began_at from task_lives where is_unheralded
    union all
    select 'unlisted_messages', null, began_at
    from task_lives
    left join queued_messages using (message_id)
    where has_role('messages') and message_id is not null and is_listed is not true
)
select
    if(count_stored > 0, 'uncounted_source', 'empty_source') as kind, source, null::varchar as setting,
    null::varchar as example, count_stored as count_rows,
from held
left join (select source, sum(count_rows) as count_stored from parts group by source) using (source)
where held.count_rows = 0
union all by name
select 'silent_source' as kind, source from held
where count_rows > 0 and count_in_period = 0 and role <> 'events'
    -- A rarely used target may rightly be silent, if the traces show that nothing was asked of it.
    and (role <> 'effects' or not has_call_log())
    and (role <> 'messages' or not exists (from queued_messages where due_at is not null and is_in_period(sent_at)))
union all by name
-- Refunds and payouts go on after an export of payments has ended.
select 'no_effects' as kind, source, count_if(is_in_period(happened_at)) as count_rows
from target_records
semi join tools using (source)
where not has_call_log()
group by source
having count_rows > 0 and (
    bool_or(excluded is null and happened_at >= period_start())
        and bool_or(excluded is null and happened_at < period_end())
) is not true
union all by name
select
    case when reached_at = unreached_until then 'forgotten' else 'unreached' end as kind, source,
    greatest(unreached_since, period_start()) as first_at, least(unreached_until, period_end()) as last_at,
from unreached
left join first_rows using (source)
where first_at < last_at
union all by name
select
    'uncalled_effects' as kind, tool as source,
    count_if(call_no is null and not is_orphan and (
        tool in (from uncalled_tools) or task_no in (select task_no from task_lives where trace = 'whole')
    )) as count_rows,
from acts
where effect_no is not null and is_in_period(happened_at)
group by tool
having count_rows >= greatest(3, count(*) / 2) or tool in (select tool from strays where is_uncalled) and count_rows > 0
union all by name
select 'left_behind' as kind, source, former_name as example
from left_behind
where (written_at < period_start()) is not true
union all by name
select 'no_target' as kind, tool as source from tools where source is null
union all by name
select 'rejected_rows' as kind, source, count(*) as count_rows from bad_rows where is_set_aside group by source
union all by name
select 'has_more' as kind, source, min(happened_at) as first_at
from target_records
group by source
having arg_min(has_more is true, (happened_at, has_more is not true)) and first_at >= period_start()
union all by name
select 'untraced_tasks' as kind, count_in_period as count_rows, first_at, last_at from holes
where count_in_period > 0 and count_all > holes.count_rows
    and is_beyond_chance(holes.count_rows, count_elsewhere / (count_all - holes.count_rows), count_all)
union all by name
select kind, source, count(*) as count_rows, min(moment) as first_at, max(moment) as last_at
from witnessed
where is_in_period(moment)
group by kind, source
-- One or two rows may be missing at the edge of any two exports.
having count_rows >= 3 or kind not in ('undelivered_runs', 'unheralded_processes', 'unlisted_messages');

-- An earlier export passes for the next page, but for the silence between them.
-- Only if any: from target_records where has_more
insert into gaps by name
select 'has_more' as kind, source, happened_at as first_at
from (
    select source, happened_at, has_more is true as has_more,
        lag(happened_at) over (partition by source order by happened_at, has_more is not true) as before_at,
        seconds_between(before_at, happened_at) as seconds,
        case when has_more is not true and is_in_period(before_at) and is_in_period(happened_at) then seconds end
            as usual_seconds,
    from target_records
)
window others as (partition by source)
qualify has_more and happened_at > period_start() and before_at < period_end() and seconds > 86400
    and count(usual_seconds) over others >= 10 and seconds > 2 * max(usual_seconds) over others;

-- A call with an effect is not lost, though some of the effects that it reported may be.
-- Only if any: from listed_ids where effect_no is null
insert into gaps by name
select 'unlisted_ids' as kind, source, count(*) as count_rows, min(started_at) as first_at, max(started_at) as last_at
from logged_calls
semi join (from listed_ids where effect_no is null) using (call_no)
semi join links using (call_no)
where status = 'ok' and is_in_period(started_at)
group by source;

-- So may some of the elements that it was given.
-- Only if any: from spread_calls
insert into gaps by name
select
    'unmade_elements' as kind, source, count(*) as count_rows, arg_min(call_id, call_no) as example,
    min(started_at) as first_at, max(started_at) as last_at,
from logged_calls
semi join spread_calls using (call_no)
semi join (from spread_elements where not is_made) using (call_no)
where status = 'ok' and is_in_period(started_at)
group by source;

-- A row that comes long after the only call is a later state.
-- Only if any: from matched_ids
insert into gaps by name
select
    'matched_ids' as kind, source, count(distinct effect_id) as count_rows,
    min(happened_at) as first_at, max(happened_at) as last_at,
from matched_ids
left join (
    select effect_id, min(started_at) as called_at
    from (select unnest(match_values) as effect_id, started_at from logged_calls)
    group by effect_id
    having count(*) = 1
) using (effect_id)
where is_in_period(happened_at)
    and (happened_at > greatest(before_at, called_at) + close_in_time() and called_at is not null) is not true
group by source;

-- Only if any: from sidelined_calls where excluded = 'unsettled'
insert into gaps by name
select
    'unsettled_repeats' as kind, source, count(*) as count_rows, min(moment) as first_at, max(moment) as last_at
from (
    select operation_no, max(happened_at) as moment, count(distinct record.effect_no) as count_pending
    from sidelined_calls as record
    join acts using (call_no)
    where excluded = 'unsettled'
    group by operation_no
)
join operations using (operation_no)
join tools using (tool)
where count_effects + count_pending > count_originals and is_in_period(moment)
group by source;

-- Only if any: from shared_ids
insert into gaps by name
select
    if(min(source) = max(source), 'reused_message_ids', 'shared_ids') as kind,
    string_agg(distinct source, ' and ' order by source) as source,
    count(distinct message_id) as count_rows,
from shared_ids
where message_id in (
    select message_id from shared_ids where is_in_period(sent_at)
    union all
    select message_id from task_lives where is_in_period(began_at)
)
having count_rows > 0;
