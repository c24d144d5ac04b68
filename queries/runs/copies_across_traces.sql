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

-- An MCP server that gets no trace context records each call again, as a trace of its own and without values.
-- Only if any: from runs where is_fragment and first_response_at is null
insert into copies
with traced as (
    select
        call_no, tool, scope, executions.started_at, ended_at,
        is_fragment and first_response_at is null and not has_arguments and not has_result and tool_call_id is null
            as is_bare,
    from executions
    anti join copies using (call_no)
    join runs using (run_no)
    where not executions.is_logged
),
holders as (
    select tool, started_at, ended_at, max(ended_at) over (partition by tool order by started_at) as held_until
    from traced as call
    anti join (from traced where is_bare) as bare
        on call.tool = bare.tool and call.scope is not distinct from bare.scope
)
select call_no
from (from traced where is_bare) as call
asof left join holders on call.tool = holders.tool and call.started_at >= holders.started_at
-- On a busy system any call lies within another, but only its own ends just after it.
asof left join (select tool, ended_at as returned_at from holders) as next
    on call.tool = next.tool and call.ended_at - clock_jitter() <= returned_at
window alike as (partition by call.tool, scope)
qualify call.started_at <= held_until and count_if(
    call.started_at <= held_until and returned_at <= call.ended_at + 4 * clock_jitter()
) over alike > greatest(count(*) over alike / 2, 2);
