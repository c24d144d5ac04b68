"""Everything that an audit knows about one id, customer or match value."""

from dataclasses import dataclass

import polars as pl

from reconcile._diagnosis.result import Audit, frames

_NAMED = """
    create or replace temp macro is_element(listed, value) as
        contains(listed, '["') and contains(listed, to_json(value::varchar));
    create or replace temp macro is_among(match_values, value) as
        contains(', ' || match_values || ', ', ', ' || value || ', ') or is_element(match_values, value);
    -- Match values are published without trailing zeros.
    create or replace temp macro matches(match_values, value) as is_among(match_values, value)
        or (regexp_matches(value, '^-?\\d+\\.\\d*0$') and is_among(match_values, rtrim(rtrim(value, '0'), '.')));

    with respelt as (
        select (tool, match_values) from respellings where matches(given_values, $value)
    ),
    named_tasks as (
        select * from tasks where $value in (task_id, message_id, request_id, trace_id)
    ),
    named_calls as (
        -- A call may serve several operations. One element of its list, or one of its effects, is only one of them.
        select *, (
            $value in (call_id, tool_call_id, task_id, message_id, request_id, trace_id)
            or returned_id = $value and tool not in (select tool from effects where effect_id = $value)
            or matches(match_values, $value) and not is_element(match_values, $value)
        ) is not true as is_shared
        from calls
        where $value in (call_id, tool_call_id, returned_id, task_id, message_id, request_id, trace_id)
            or matches(match_values, $value) or (tool, match_values) in (from respelt)
    ),
    named_effects as (
        select effects.*
        from effects
        join lineage using (effect_id, tool)
        where $value in (effect_id, customer, idempotency_key, call_id, task_id, message_id, request_id, trace_id)
            or matches(match_values, $value) or is_element(customer, $value) or (tool, match_values) in (from respelt)
            or (call_id, task_id) in (select (call_id, task_id) from named_calls where tool_call_id = $value)
    ),
    -- With the file, since two targets may number their records alike.
    named_steps as (
        select 'task' as step, task_id as id, time, file, position, worker as detail from named_tasks
        union all by name
        select 'call' as step, call_id as id, time, file, position, tool, match_values, status, outcome, is_shared
        from named_calls
        union all by name
        select 'effect' as step, effect_id as id, * exclude (effect_id) from named_effects
        union all by name
        select 'message' as step, message_id as id, time, file, position, status as outcome
        from undelivered
        where $value in (message_id, request_id)
    ),
    named_stories as (
        select story_id from timeline semi join (from named_steps where is_shared is not true) using (step, id, file)
        union
        select story_id from timeline where id = $value
        union
        select story_id from findings
        where $value in (case_id, customer, message_id, request_id) or matches(match_values, $value)
            or (tool, match_values) in (from respelt)
    )
"""
_CASES = "select * from findings semi join named_stories using (story_id) order by time, case_id"
_RELATED = """
    select * from findings anti join named_stories using (story_id)
    where request_id in (
        select request_id from findings semi join named_stories using (story_id)
        union all
        select request_id from lineage semi join named_effects using (effect_id, tool)
    ) or story_id in (select story_id from timeline semi join named_steps using (step, id, file))
    order by time, case_id
"""
_OTHERS = """
    select * from named_steps anti join timeline using (step, id, file) order by time, step desc, id
"""


@dataclass(frozen=True)
class Found:
    cases: pl.DataFrame
    """Every finding and note of the operations that the value touches."""
    related: pl.DataFrame
    """Those of the same requests' or calls' other operations: a charge that never happened names no customer."""
    others: pl.DataFrame
    """The tasks, calls, effects and undelivered messages that have the value and are part of no case."""


def look_up(audit: Audit, value: str) -> Found:
    return Found(*frames(audit, *((_NAMED + query, {"value": value.strip()}) for query in (_CASES, _RELATED, _OTHERS))))


def near_values(audit: Audit, value: str) -> list[str]:
    """For a value that was pasted in part, or in the wrong case."""
    query = """
        select distinct known from (
            select unnest([effect_id, customer, match_values]) as known from effects
            union all select unnest([message_id, request_id, trace_id]) from tasks
            union all select unnest([message_id, request_id]) from undelivered
            union all select unnest([call_id, trace_id]) from calls
            union all select case_id from findings
            union all select given_values from respellings
        )
        where contains(lower(known), lower($value))
        qualify lower(known) = lower($value) or not bool_or(lower(known) = lower($value)) over ()
        order by length(known), known limit 3
    """
    return audit.sql(query, {"value": value.strip()})["known"].to_list()


def timeline(audit: Audit, story_ids: list[str]) -> pl.DataFrame:
    query = """
        select timeline.*, amount, currency, reversed_amount
        from timeline
        left join (select distinct on (effect_id, file) * from effects order by tool) as effects
            on step = 'effect' and effect_id = id and effects.file = timeline.file
        where list_contains(?, story_id)
        order by story_id, step_no
    """
    return audit.sql(query, [story_ids])
