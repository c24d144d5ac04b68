"""Settles what a file leaves open about its times, by the times at which other evidence has the same values."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import partial
from zoneinfo import ZoneInfo

from reconcile._discovery.bench import Bench
from reconcile._discovery.evidence import Evidence, Group
from reconcile._discovery.guess import Guess, of
from reconcile._discovery.sampling import read_calls, read_times
from reconcile._discovery.table import Row

# One well-known zone for each common pair of offset and summer-time rule.
_ZONES = """
    UTC Europe/Berlin Europe/London Europe/Athens Europe/Moscow America/New_York America/Chicago America/Denver
    America/Los_Angeles America/Anchorage America/Halifax America/St_Johns America/Phoenix America/Mexico_City
    America/Bogota America/Sao_Paulo Pacific/Honolulu Africa/Lagos Africa/Johannesburg Asia/Tehran Asia/Dubai
    Asia/Karachi Asia/Kolkata Asia/Kathmandu Asia/Dhaka Asia/Bangkok Asia/Singapore Asia/Tokyo Australia/Adelaide
    Australia/Sydney Australia/Brisbane Pacific/Auckland
""".split()  # noqa: SIM905
_ZONED = re.compile(r"(?i)[\d.]+|.*\d:?\d\d([.,]\d+)? ?([ap]m )?(Z|UTC|GMT|(UTC|GMT)?[+-]\d\d?(:?\d\d)?)( .*)?")
_NEAR = 300

Moments = dict[str, list[float]]


def settle_clocks(bench: Bench, evidence: Evidence) -> None:
    unsure = [group for group in evidence.groups if group.role != "traces" and _is_local(group)]
    sure = [row for group in evidence.groups if group not in unsure for row in group.table.rows]
    # A log of calls comes first, as it is then the measure of the rest.
    if logs := [group for group in unsure if group.role == "calls"]:
        read_times(bench, logs)
        _settle(bench, logs, sure)
        read_calls(bench, evidence)
    calls = [row for calls in evidence.calls.values() for call in calls for row in (call, call.result)]
    _settle(bench, [group for group in unsure if group not in logs], [*sure, *calls, *evidence.resources.rows])


def _settle(bench: Bench, groups: list[Group], rows: list[Row]) -> None:
    moments = _moments(rows) if groups else {}
    for group in groups:
        if any("add date_order" in problem for problem in group.problems):
            _settle_order(bench, group, moments)
        _settle_zone(bench, group, moments)


def _is_local(group: Group) -> bool:
    field = group.column("time")
    return field is not None and field.share(_ZONED.fullmatch) < 0.5


def _moments(rows: Iterable[Row]) -> Moments:
    moments: Moments = {}
    for row in rows:
        for value in {value for values in row.cells.values() for value in values if len(value) >= 5 and row.start}:
            moments.setdefault(value, []).append(row.start)
    return {value: times for value, times in moments.items() if len(times) <= 20}


def _count_near(group: Group, moments: Moments, shift: Callable[[float], float], reach: float) -> int:
    """How many rows lie near a moment at which other evidence has one of their values."""
    return sum(
        any(
            start - reach <= moment <= start + row.end - row.start + reach
            for values in row.cells.values()
            for moment in moments.get(values[0], ())
        )
        for row in _some(group)
        if (start := shift(row.start))
    )


def _some(group: Group) -> list[Row]:
    return group.table.rows[:: len(group.table.rows) // 500 + 1]


def _settle_order(bench: Bench, group: Group, moments: Moments) -> None:
    counts = {}
    for order in ("mdy", "dmy"):
        group.settings["date_order"] = Guess("date_order", order, "")
        read_times(bench, [group])
        counts[order] = _count_near(group, moments, float, 86400)
    best = max(counts, key=counts.__getitem__)
    if counts[best] > 2 * min(counts.values()):
        why = f"{of(counts[best], len(_some(group)), 'rows')} then fall on the day that the other evidence gives"
        group.settings["date_order"] = Guess("date_order", best, why)
    else:
        doubt = 'Its dates may be day first or month first. Set date_order to "dmy" or "mdy", or they stay unread.'
        group.settings["date_order"] = Guess("date_order", "dmy", "nothing shows the order", doubt, is_applied=False)
    read_times(bench, [group])


def _settle_zone(bench: Bench, group: Group, moments: Moments) -> None:
    counts = {zone: _count_near(group, moments, partial(_from_zone, ZoneInfo(zone)), _NEAR) for zone in _ZONES}
    best = max(counts, key=counts.__getitem__)
    why = f"its times carry no zone; in this one, {of(counts[best], len(_some(group)), 'rows')} fit the other evidence"
    if counts[best] < 2 or counts[best] < 0.1 * len(_some(group)):
        doubt = "Its times are read as UTC. If they are local, set their zone."
        group.settings["timezone"] = Guess("timezone", "UTC", "its times carry no zone", doubt)
    elif counts[best] <= 2 * counts["UTC"]:
        group.settings["timezone"] = Guess("timezone", "UTC", why)
    else:
        doubt = f"Its times fit {best}. Other zones have that offset too, so name your own."
        group.settings["timezone"] = Guess("timezone", best, why, doubt)
        read_times(bench, [group])


def _from_zone(zone: ZoneInfo, clock: float) -> float:
    return datetime.fromtimestamp(clock, UTC).replace(tzinfo=zone).timestamp()
