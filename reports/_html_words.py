"""The page's own wording, for a reader who has never heard of a span, and the filters that write its values."""

import re
from datetime import date, datetime

from markupsafe import Markup, escape

from reconcile._diagnosis.catalogue import CAUSES, EFFECT_LINES, KINDS, TASK_LINES
from reconcile.reports._text import printable

_LONGEST_TEXT = 700

TITLES = {name: each.title for name, each in (CAUSES | KINDS).items()} | {"undetermined": "Cause undetermined"}
LINES = TASK_LINES | EFFECT_LINES | {"tasks": "Tasks", "effects": "Effects"}
LINE_MEANINGS = {
    "not_delivered": "never reached a worker",
    "resubmitted": "sent in a second time",
    "redelivered": "handed out again by the queue",
    "carried": "began in one period, ended in another",
    "no_effect": "nothing happened in the target",
    "absorbed": "asked again, done only once",
    "lost": "reported done, yet not in the target",
    "unverified": "the target's records cannot say",
    "silent_retries": "one call, several effects",
    "unlogged": "a task did it, and its log is missing",
    "orphans": "no call or task accounts for them",
}
STAGES = {"input": "At the input", "loop": "In the agent's loop", "transport": "On the way to the target"}
STATUSES = {"found": "Found", "ruled_out": "Ruled out", "not_assessed": "Not assessed"}
IDEMPOTENCY = {"no": "No", "partly": "Only partly", "held": "Held so far", "untested": "Untested"}
DECISIONS = {"refunded": "Refunded", "rightful": "Rightful", "written_off": "Written off"}
VARIANTS = {
    "error_after_commit": "the target did it, then answered with an error",
    "double_dispatch": "the framework ran one call twice",
    "approval_resume": "on resuming after a person's approval",
    "replay_swap": "one operation done twice, another never",
    "resubmitted": "the sender submitted it again",
    "redelivered": "the queue delivered it again",
    "lease_expired": "the lease ran out",
    "double_schedule": "two schedulers fired",
}
EVENTS = {
    "deploy": ("▲", "Deploys"),
    "start": ("↻", "Starts and restarts"),
    "crash": ("×", "Crashes"),
    "exit": ("■", "Orderly exits"),
    "scale": ("↕", "Changes of scale"),
}
LINKS = {
    "returned_id": "The id that the call returned",
    "trace_context": "Trace context stored by the target",
    "idempotency_key": "The idempotency key",
    "match_and_time": "Match values and time",
    "time": "Time alone",
    "task_wants": "A task that asked for it",
    "task_window": "A task at work at the time",
    "none": "Not linked",
}
STEPS = {
    "message": "Message queued",
    "task": "Task delivered",
    "turn": "Model responded",
    "call": "Call",
    "effect": "Effect",
    "ack": "Task acknowledged",
    "exit": "Worker's process ended",
}
STEP_STATUSES = {
    "ok": "reported success",
    "failed": "reported failure",
    "open": "never reported back",
    "whole": "",
    "log": "",
    "broken": "trace incomplete",
    "none": "no trace",
    "possible_duplicate": "possible duplicate",
}


def shown(value: object) -> object:
    """Every value passes here on its way to the page, so none can be endless or turn the text around."""
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    text = printable(value[: _LONGEST_TEXT + 1])
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"


def with_code(text: str) -> Markup:
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(shown(text)))))


def with_amounts(text: str) -> Markup:
    """No line breaks between an amount, its currency and the punctuation after it."""
    return Markup(re.sub(r"\d[\d,.]* [A-Z]{3}\b[,.;]?", r'<span class="amount">\g<0></span>', str(escape(shown(text)))))


def day(moment: date | str) -> str:
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return f"{moment.day} {moment:%b %Y}"


def minute(moment: datetime | str) -> str:
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return f"{day(moment)}, {moment:%H:%M}"


def compact(count: int) -> str:
    """Fits a day's column."""
    return str(count) if count < 1000 else f"{count / 1e3:.0f}k" if count < 999_500 else f"{count / 1e6:.0f}M"


def rate(per_thousand: float) -> str:
    """Only a true zero reads as 0."""
    return f"{per_thousand:,.0f}" if per_thousand >= 10 else f"{per_thousand:.2g}"
