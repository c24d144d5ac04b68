"""Sends once for a period, its results and a destination. The intent is on the disk before the first byte leaves."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path

from reconcile._config import Config
from reconcile._delivery.mail import mailboxes
from reconcile._delivery.transport import Destination, Message, NotDelivered, OutcomeUnknown
from reconcile._delivery.webhook import webhooks
from reconcile._diagnosis.changes import CASES, results_hash
from reconcile._diagnosis.result import Audit
from reconcile._diagnosis.words import counted
from reconcile._errors import ReconcileError, suggest
from reconcile._store.audits import Audits
from reconcile._store.log import now
from reconcile._store.outbox import Attempt, outbox
from reconcile.reports._digest import digest
from reconcile.reports._files import contents_of
from reconcile.reports._harm import overview
from reconcile.reports._html import report_html
from reconcile.reports._letter import letter


@dataclass(frozen=True)
class Outcome:
    text: str
    fix: str | None = None
    """What the user must do, unless the message is known to have arrived."""


def destinations(config: Config, again: Collection[str]) -> list[Destination]:
    """Checks all that can be checked without a connection, so call it before the audit."""
    if config.send is None:
        fix = "Add one with webhook_env, or with smtp_env, from and to; docs/schedule.md has an example."
        raise ReconcileError(config.path, "has no [send] table, so there is nowhere to send to", fix)
    found: list[Destination] = [*mailboxes(config.send), *webhooks(config.send)]
    names = [destination.name for destination in found]
    for name in set(again) - set(names):
        raise ReconcileError("--send-again", f"{name!r} is not a destination", suggest(name, names, "Destinations"))
    return found


def deliver(
    audit: Audit,
    targets: Sequence[Destination],
    folder: Path,
    tell: Callable[[str], None],
    *,
    redact: bool,
    again: Collection[str],
) -> None:
    """Tries every destination, and then raises for those where the message is not known to have arrived."""
    results, others = _results(audit), set(_other_results(folder, audit))
    message = _message(audit, redact=redact)
    log, outcomes = outbox(folder), []
    # The lock is held while sending, so an intent that a run finds unsettled is not that of a live run.
    with log.appending() as append:
        for target in targets:
            key_of = partial(_key, message.period, target, redact)
            key, attempts = key_of(results), log.read()
            earlier = _standing(_since_update(attempts, key, set(map(key_of, others - {results}))))
            if earlier is None or target.name in again:
                outcomes.append(_attempt(target, _addressed(message, target, key, attempts), key, append))
            elif earlier.state == "sent":
                outcomes.append(Outcome(f"Already sent to {target.name} on {_when(earlier)}, so not sent again."))
            else:
                outcomes.append(_unknown(target, f"an attempt began on {_when(earlier)}, and was never confirmed"))
    if arrived := [outcome.text for outcome in outcomes if not outcome.fix]:
        tell(" ".join(arrived))
    if troubles := [outcome for outcome in outcomes if outcome.fix]:
        fixes = dict.fromkeys(outcome.fix or "" for outcome in troubles)
        raise ReconcileError("--send", "; ".join(outcome.text for outcome in troubles), " ".join(fixes))


def _results(audit: Audit) -> str:
    return results_hash(audit.summary, audit.sql(CASES))


def _other_results(folder: Path, audit: Audit) -> Iterator[str]:
    """Of kept audits with the same period, tools and sources, since two configurations may share a store."""

    def subject(each: Audit) -> tuple[object, ...]:
        return each.summary["tools"].keys(), each.summary["coverage"]["sources"].keys()

    audits = Audits(folder)
    paths = {audits.path(kept) for kept in audits.listed() if kept.period == audit.summary["period"]["name"]}
    for path in paths - {audit.path}:
        with suppress(ReconcileError):
            if subject(other := Audit(path)) == subject(audit):
                yield _results(other)


def _key(period: str, target: Destination, redact: bool, results: str) -> str:
    parts = [period, results, redact and target.takes_report, target.identity]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _since_update(attempts: list[Attempt], key: str, others: set[str]) -> list[Attempt]:
    """The attempts with `key`, since one of the `others` last arrived. A return to earlier results is news too."""
    updates = [number for number, each in enumerate(attempts) if each.state == "sent" and each.key in others]
    return [attempt for attempt in attempts[max(updates, default=0) :] if attempt.key == key]


def _standing(attempts: list[Attempt]) -> Attempt | None:
    """The delivery, else the intent that may have led to one. A failure cancels only its own intent."""
    unsettled: list[Attempt] = []
    for attempt in attempts:
        if attempt.state == "sent":
            return attempt
        unsettled = [*unsettled, attempt] if attempt.state == "sending" else unsettled[:-1]
    return unsettled[-1] if unsettled else None


def _addressed(message: Message, target: Destination, key: str, attempts: Sequence[Attempt]) -> Message:
    """It is an update only to someone who got another message on the period."""
    sent = {(each.period, each.destination.lower()) for each in attempts if each.state == "sent" and each.key != key}
    is_update = (message.period, target.name.lower()) in sent
    return replace(message, subject=f"{message.subject} (updated)") if is_update else message


def _attempt(target: Destination, message: Message, key: str, append: Callable[[Attempt], None]) -> Outcome:
    def record(state: str) -> None:
        append(Attempt(now(), key, message.period, target.name, state))

    record("sending")
    try:
        target.deliver(message)
    except NotDelivered as error:
        record("failed")
        return Outcome(f"not sent to {target.name} ({error})", "Put that right, and run the same command again.")
    except OutcomeUnknown as error:
        return _unknown(target, str(error))
    record("sent")
    return Outcome(f"Sent to {target.name}.")


def _unknown(target: Destination, why: str) -> Outcome:
    fix = f"It is not sent again unasked: look whether it arrived, and if not, add --send-again {target.name}."
    return Outcome(f"the outcome for {target.name} is unknown ({why})", fix)


def _when(attempt: Attempt) -> str:
    return f"{datetime.fromisoformat(attempt.time):%Y-%m-%d %H:%M} UTC"


def _message(audit: Audit, *, redact: bool) -> Message:
    """The subject is made of dates and the verdict, so no text from the evidence reaches a header."""
    # Not read from --out, where another run may just have put unredacted reports.
    contents = contents_of(audit, redact=redact)
    summary = contents.summary
    title, *lines = digest(summary, overview(audit.summary, audit.findings), 8, 10)
    if summary["warnings"]:  # only counted, since one may quote a customer
        lines.append(f"The report has {counted(len(summary['warnings']), 'warning')}.")
    report = report_html(contents).encode()
    return Message(f"Agent audit of {title}", lines, letter(contents), summary["period"]["name"], report)
