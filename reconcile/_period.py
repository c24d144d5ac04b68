"""The stretch of time that an audit covers."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from reconcile._errors import ReconcileError

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@dataclass(frozen=True)
class Period:
    """From `start` up to, but not including, `end`; both are in the configured zone."""

    name: str
    start: datetime
    end: datetime


def always(zone: ZoneInfo) -> Period:
    return Period("all", datetime(1990, 1, 1, tzinfo=zone), datetime(2201, 1, 1, tzinfo=zone))


def choose_period(
    zone: ZoneInfo,
    month: str | None = None,
    since: str | None = None,
    start: str | date | None = None,
    end: str | date | None = None,
    now: datetime | None = None,
) -> Period:
    now = (now or datetime.now(UTC)).astimezone(zone).replace(microsecond=0)
    if sum(map(bool, (month, since, start or end))) != 1:
        fix = "Give one of --month 2026-08, --month last, --since 7d, or --from and --to."
        raise ReconcileError("the period", "it must be given in exactly one way", fix)
    if month:
        return _month(str(month), now)
    if since:
        return _between(_ago(str(since), now), now)
    if not start:
        raise ReconcileError("--to", "the period has no start", "Add --from, as in --from 2026-08-01.")
    return _between(read_moment("--from", str(start), zone), read_moment("--to", str(end), zone) if end else now)


def _month(text: str, now: datetime) -> Period:
    if text == "last":
        text = f"{now.replace(day=1) - timedelta(days=1):%Y-%m}"
    if not re.fullmatch(r"(19[7-9][0-9]|2[01][0-9]{2})-(0[1-9]|1[0-2])", text):
        raise ReconcileError("--month", f"{text!r} is not a month", "Write YYYY-MM, as in 2026-08, or last.")
    start = datetime(int(text[:4]), int(text[5:]), 1, tzinfo=now.tzinfo)
    return Period(text, start, (start + timedelta(days=31)).replace(day=1))


def _ago(text: str, now: datetime) -> datetime:
    if not (found := re.fullmatch(r"([1-9][0-9]{0,3})([mhdw])", text)):
        fix = "Write a number and m, h, d or w, as in 7d."
        raise ReconcileError("--since", f"{text!r} is not a length of time", fix)
    return (now.astimezone(UTC) - timedelta(**{_UNITS[found[2]]: int(found[1])})).astimezone(now.tzinfo)


def read_moment(option: str, text: str, zone: ZoneInfo) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
        if option == "--to" and len(text) <= len("2026-08-31"):
            moment += timedelta(days=1)  # "to the 31st" includes that day
        return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
    except (ValueError, OverflowError):
        fix = "Write a date or a time, as in 2026-08-01 or 2026-08-01T09:30."
        raise ReconcileError(option, f"{text!r} is not a date", fix) from None


def _between(start: datetime, end: datetime) -> Period:
    if start.timestamp() >= end.timestamp():
        raise ReconcileError("--from", "the period ends before it starts", "Give a --from that is before --to.")
    return Period(f"{start:%Y-%m-%dT%H%M}_{end:%Y-%m-%dT%H%M}", start, end)
