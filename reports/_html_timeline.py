"""Each case's timeline as two rails: the lineage of its nearest relative, and its own from where the two fork."""

from collections.abc import Iterator
from typing import Any

Row = dict[str, Any]

_OPENING_STEPS = 16

# A story can have any length, so a case gets its opening and the two lineages, found by equal keys alone.
_STEPS = """
with cases as (
    select * from findings where case_id in (select unnest($cases::varchar[]))
),
steps as (
    select *, max(step_no) over (partition by story_id) as count_steps from timeline semi join cases using (story_id)
),
tips as (
    select case_id, story_id, side, step_no, task_id, steps.call_id
    from (
        select case_id, story_id, 'own' as side, effect_id as id from cases
        union all
        select case_id, story_id, 'relative', follows_effect_id from cases
    )
    join steps using (story_id, id)
    where step = 'effect'
    union all
    select case_id, story_id, 'own', min(step_no), arg_min(task_id, step_no), id
    from (select case_id, story_id, time, call_id as id from cases where effect_id is null)
    join (select distinct on (story_id, id, time) * from steps where step = 'call' order by step_no)
        using (story_id, id, time)
    group by case_id, story_id, id
),
calls as (
    select case_id, story_id, side, task_id, step_no
    from (select * exclude (step_no) from tips)
    join (select story_id, task_id, id as call_id, min(step_no) as step_no from steps where step = 'call' group by all)
        using (story_id, task_id, call_id)
),
lineages as (
    select case_id, story_id, side, step_no from tips
    union all
    select case_id, story_id, side, step_no from calls
    union all
    select case_id, calls.story_id, side, turns.step_no
    from calls
    asof join (from steps where step = 'turn') as turns
        on turns.story_id = calls.story_id and turns.task_id = calls.task_id and turns.step_no < calls.step_no
    union all
    select case_id, story_id, side, steps.step_no
    from tips
    join steps using (story_id, task_id)
    where step in ('task', 'ack', 'exit')
    union all
    select case_id, tips.story_id, side, steps.step_no
    from tips
    join steps on steps.story_id = tips.story_id and steps.id = regexp_replace(tips.task_id, '#\\d+$', '')
    where step = 'message'
),
chosen as (
    select
        case_id, story_id, step_no,
        count_if(side = 'own') > 0 as is_own,
        count_if(side = 'relative') > 0 as is_relative,
    from (
        from lineages
        union all
        select case_id, story_id, null, step_no from cases join steps using (story_id) where step_no <= $opening
    )
    group by case_id, story_id, step_no
)
select
    case_id, step_no, count_steps, time, end_time, step, id, status, detail, file, position, is_own, is_relative,
    (case_id, step_no) in (select (case_id, step_no) from tips where side = 'own') as is_subject,
    task_no,
from chosen
join steps using (story_id, step_no)
left join (
    select story_id, task_id, row_number() over (partition by story_id order by step_no) as task_no
    from steps
    where step = 'task'
) using (story_id, task_id)
order by case_id, step_no
"""


def case_steps(case_ids: list[str]) -> tuple[str, Row]:
    """The query and its parameters."""
    return _STEPS, {"cases": case_ids, "opening": _OPENING_STEPS}


def timeline(case: Row, steps: list[Row]) -> list[Row]:
    """The steps, with a row for the fork and for each stretch left out. `rails` says which lines pass a row."""
    fork = _fork(case, steps)
    rows = list(_with_breaks([step | {"lane": _lane(step, has_fork=fork is not None)} for step in steps]))
    lanes = [row["lane"] for row in rows]
    if fork and "repeat" in lanes:
        parting = min(lanes.index(lane) for lane in ("first", "repeat") if lane in lanes)
        at = max((at + 1 for at in range(parting) if lanes[at] == "shared"), default=parting)
        rows.insert(at, {"step": "fork", "lane": "fork", "text": fork})
        lanes.insert(at, "fork")
    if case["finding"] in ("lost_effect", "missing_effect"):
        rows.append({"step": "absent", "lane": "shared"})
        lanes.append("shared")
    trunk = [at for at, lane in enumerate(lanes) if lane in ("shared", "first", "fork") or "fork" not in lanes]
    branch = [at for at, lane in enumerate(lanes) if lane in ("fork", "repeat")]
    return [
        {"is_subject": False, **row, "rails": _rails("trunk", trunk, at) + _rails("branch", branch, at)}
        for at, row in enumerate(rows)
    ]


def _fork(case: Row, steps: list[Row]) -> str | None:
    """What the two lineages share, and what they do not; nothing where the evidence lacks one of them."""
    own, relative = ({step["step"]: step for step in steps if step[side]} for side in ("is_own", "is_relative"))
    shared = {kind for kind, step in own.items() if step["is_relative"]}
    both = own.keys() & relative.keys()
    if "call" in shared:
        return "one call, two effects"
    if "task" not in both:
        return None
    if "task" in shared:
        if case["cause"] == "parallel_calls":
            return "one model response, two calls"
        if case["cause"] == "model_loop":
            return "one run, two model turns"
        return "one run, two calls" if "call" in both else "one task, two effects"
    if "message" in shared:
        return "one message, two tasks"
    return "two messages" if "message" in both else "two tasks"


def _lane(step: Row, *, has_fork: bool) -> str:
    if not has_fork or (step["is_own"] and step["is_relative"]):
        return "shared"
    return "repeat" if step["is_own"] else "first" if step["is_relative"] else "aside"


def _with_breaks(steps: list[Row]) -> Iterator[Row]:
    last = 0
    for step in steps:
        if step["step_no"] > last + 1:
            yield {"step": "break", "lane": "aside", "count": step["step_no"] - last - 1}
        yield step
        last = step["step_no"]
    if steps and last < steps[0]["count_steps"]:
        yield {"step": "break", "lane": "aside", "count": steps[0]["count_steps"] - last}


def _rails(name: str, stops: list[int], at: int) -> list[str]:
    if len(stops) < 2 or not stops[0] <= at <= stops[-1]:
        return []
    return [name + ("-start" if at == stops[0] else "-end" if at == stops[-1] else "")]
