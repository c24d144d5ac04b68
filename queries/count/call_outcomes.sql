-- One row is one call that made no effect, and what came of it.
-- Empty unless any: from acts where effect_no is null
create table call_outcomes as
with effectless as (
    from acts where effect_no is null
),
-- A durable runtime replays a finished call from its journal, at once and under the same id. An id was merely counted
-- up if it ends in a small number, or if other values, requests or effects have it too.
replays as (
    select call_no
    from (
        select
            call_no, tool, tool_call_id, key, started_at, seconds_between(started_at, ended_at) as seconds, effect_no,
            if(is_request_known or not is_task_guessed, request_id, null) as request_id,
        from (select call_no, tool_call_id, started_at, ended_at from logged_calls)
        join acts using (call_no)
        where tool_call_id in (
            select tool_call_id from logged_calls semi join effectless using (call_no)
            where strlen(tool_call_id) > 10 and not regexp_matches(tool_call_id, '[\W_]\d{1,4}$')
        )
    )
    window alike as (partition by tool, tool_call_id)
    qualify min(key) over alike = max(key) over alike
        and (min(request_id) over alike <> max(request_id) over alike) is not true
        and count(effect_no) over alike = 1
        and started_at > min(if(effect_no is null, null, started_at)) over alike
        and 5 * seconds < max(if(effect_no is null, null, seconds)) over alike
),
idle as (
    select
        acts.*, source, returned_id, call_key, coalesce(key->>0, call_value) as first_value, count_effects, closes_at,
        row_number() over (
            partition by operation_no, acts.status order by returned_id is null, call_no
        ) <= count_originals - count_effects
            as is_still_owed,
        returned_id is not null
            and row_number() over (partition by operation_no, returned_id order by call_no) > 1 as is_echo,
        returned_id is null and call_no in (from replays)
            and not (count_effects > 0 and is_still_owed) as is_replay,
        coalesce(
            next_effect.effect_at <= closes_at or digest(request, tool) in (
                select digest(request, tool) from acts semi join effectless using (request) where effect_no is not null
            ), false
        ) as may_have_effect,
        -- It was told of a record that is newer than any in the export.
        returned_id is not null and next_effect.effect_at is null as is_past_export,
        -- Where its request is unknown, an equal effect nearby may be what it repeats, or what it made.
        not is_request_known and returned_id is null and equal_at <= closes_at + close_in_time() as may_be_repeat,
        -- Its run has no effect, and only a guess makes it a repeat, and not another request.
        may_be_repeat and is_task_guessed and not is_unique
            and run_no not in (select run_no from acts where effect_no is not null and run_no is not null)
            as may_be_another,
        -- It was told at once, as by a cache, of what another request got, and its own expects one too.
        is_told and count_effects = 0 and not is_unique and is_request_known
            and is_instant(started_at, ended_at, usual_seconds)
            and digest(request_id, tool, ask) in (
                select digest(request_id, tool, ask) from expectations semi join effectless using (request_id)
            ) as is_cached,
        -- It shows neither values nor an id, and nothing suggests that it was a repeat.
        call_key is null and returned_id is null and count_failed_calls = 0
            and digest(task_no, tool) in (
                select digest(task_no, tool) from links semi join effectless using (task_no)
            )
            and digest(request_id, tool) not in (
                select digest(request_id, tool) from expectations semi join effectless using (request_id)
                group by all having count(*) = 1
            ) as is_blind,
    from effectless as acts
    join operations using (operation_no, tool)
    join (
        select
            call_no, source, returned_id, key as call_key, match_values[1] as call_value, opens_at, closes_at,
            started_at, ended_at,
        from call_windows
    ) using (call_no)
    join paces using (tool)
    asof left join (select source as effect_source, shifted_at as effect_at from shifted_effects) as next_effect
        on source = effect_source and opens_at <= effect_at
    asof left join (
        select digest(tool, key) as key_no, shifted_at as equal_at
        from acts
        semi join (from effectless where not is_request_known) using (tool, key)
        where effect_no is not null and not is_orphan
    ) on digest(acts.tool, acts.key) = key_no and opens_at - close_in_time() <= equal_at
)
select
    call_no,
    case
        when status <> 'ok' then 'no_effect'
        when is_cached then 'unverified'
        when is_told or is_echo or is_replay or call_no in (from spread_calls) then 'absorbed'
        when is_blind or call_no in (select call_no from unmatched_calls union all select call_no from overdue_claims)
            or is_unverifiable(source, shifted_at, closes_at)
            or is_among_unread(source, coalesce(returned_id, first_value)) then 'unverified'
        when count_effects > 0 and not is_still_owed then if(is_past_export or may_be_another, 'unverified', 'absorbed')
        -- With neither an id nor values, any effect near it or in its request may be the one that it was for.
        when returned_id is null and call_key is null and may_have_effect then 'unverified'
        when call_no in (select call_no from sidelined_calls union all from unclear_calls) then 'unverified'
        when may_be_repeat then 'unverified'
        else 'lost'
    end as outcome,
    may_be_repeat and not is_replay and (count_effects = 0 or may_be_another) as is_twin,
    is_cached,
from idle;
