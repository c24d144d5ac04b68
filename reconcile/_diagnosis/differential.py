"""For each of the seven causes, whether it was found or ruled out; and the bugs that many cases share."""

from typing import Any

from reconcile._config import Config
from reconcile._database import Database, fetch_dicts
from reconcile._diagnosis.catalogue import CAUSES
from reconcile._diagnosis.summary import Assessment, Bug, Idempotency, Pattern
from reconcile._diagnosis.words import counted, iso, length, minute

_TIMERS = {
    "timeout_retry": "a timeout",
    "library_retry": "a timeout or a backoff in the client",
    "multi_instance": "a lease that runs out",
}


def assessments(db: Database, config: Config, causes: dict[str, int], *, has_gaps: bool) -> dict[str, Assessment]:
    """Ruled out is a promise, made only where a duplicate of that cause would have shown."""
    suspects = dict(
        db.execute("""
            select suspect, count(*) from (
                select unnest(string_split(coalesce(candidates, cause, ?), '|')) as suspect
                from findings where finding = 'possible_duplicate' or cause = 'undetermined'
            ) group by suspect
        """, ["|".join(CAUSES)]).fetchall()
    )  # fmt: skip
    named = "select source from row_counts except select source from empty_columns where name = 'request_id'"
    has_request_ids = any(config.sources[source].role != "traces" for (source,) in db.execute(named).fetchall())
    may_repeat = not all(tool.unique for tool in config.tools.values())

    def assess(name: str) -> Assessment:
        if causes[name]:
            return Assessment(status="found", reason=f"It made {counted(causes[name], 'duplicate')}.")
        if name in suspects:
            reason = f"It fits {counted(suspects[name], 'unclear case')}."
        elif has_gaps:
            reason = "The evidence has gaps that could hide it."
        elif (
            may_repeat
            and not config.having("messages", "tasks")
            and (CAUSES[name].stage == "input" or not config.having("traces", "calls"))
        ):
            reason = "Without the queue, it would look like a new request."
        elif may_repeat and name == "input_duplicate" and not has_request_ids:
            reason = "Without request ids, a second message would look like a new request."
        else:
            return Assessment(status="ruled_out", reason="No duplicate in the period shows its sign.")
        return Assessment(status="not_assessed", reason=reason)

    return {name: assess(name) for name in CAUSES}


def idempotency(db: Database, tool: str) -> Idempotency:
    query = "select * exclude (tool) from protection where tool = ?"
    [(duplicates, absorbed, changed, ignored)] = db.execute(query, [tool]).fetchall()
    held = f"{counted(absorbed, 'repeated call')} made no second effect"
    if not duplicates and not absorbed:
        return Idempotency(status="untested", reason="No repeat is known to have reached its target.")
    if not duplicates:
        return Idempotency(status="held", reason=f"{held}, and it has no duplicate.")
    reasons = [
        f"It has {counted(duplicates, 'duplicate')}" + (f", though {held}." if absorbed else "."),
        *([f"The idempotency key changed in {changed:,} of the duplicates."] if changed else []),
        *([f"The target did not honour an equal key in {ignored:,} of the duplicates."] if ignored else []),
    ]
    return Idempotency(status="partly" if absorbed else "no", reason=" ".join(reasons))


def bugs(db: Database, config: Config) -> list[Bug]:
    return [
        Bug(
            tool=bug["tool"],
            cause=bug["cause"],
            variant=bug["variant"],
            cases=bug["count_cases"],
            first=iso(bug["first_at"], config.timezone),
            last=iso(bug["last_at"], config.timezone),
            first_case_id=bug["first_case_id"],
            patterns=[Pattern(pattern=each["pattern"], text=_told(each, bug, config)) for each in bug["patterns"]],
        )
        for bug in fetch_dicts(db, "from bugs order by count_cases desc, tool, cause, variant")
    ]


def _told(pattern: dict[str, Any], bug: dict[str, Any], config: Config) -> str:
    share = f"{pattern['count_fitting']:,} of {bug['count_cases']:,}"
    subject, usual = pattern["subject"], _share(pattern["usual_share"] or 0)
    when = pattern["event_at"] and minute(pattern["event_at"], config.timezone)
    match pattern["pattern"]:
        case "burst":
            soon = length(config.durations.close_in_time)
            return (
                f"{share} came within {soon} of a {subject}, most after that of {when}. "
                f"Of all effects, {usual} came that soon after one."
            )
        case "onset":
            change = "change of scale" if subject == "scale" else subject
            return f"All came after the {change} of {when}, against {usual} of all effects."
        case "version":
            return f"{share} came from version {subject}, which made {usual} of all effects."
        case _:
            timer = _TIMERS.get(bug["cause"], "a timer, such as a visibility timeout")
            return f"{share} came about {length(bug['gap_seconds'])} after the attempt before, which points to {timer}."


def _share(part: float) -> str:
    return "under 1%" if 0 < part < 0.01 else f"{part:.0%}"
