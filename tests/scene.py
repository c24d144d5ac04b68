"""Evidence for a test, written in a few readable rows. Times are seconds after 2026-08-10 12:00 UTC.

scene.message("m1")
run = scene.task("m1", at=0, ack=9).run(end=8)
run.turn(1).call("A", 1, 2, returns="ch1")
scene.effect("ch1", "A", 1.5)
scene.found()  # []

Cases that cannot bear on each other may share a scene. Each begins with `scene.case(name)` and has ids and orders of
its own, and `scene.found_by_case()` lists the findings under those names.
"""

import csv
import json
from datetime import UTC, datetime, timedelta
from itertools import count
from unittest.mock import patch

import reconcile

START = datetime(2026, 8, 10, 12, tzinfo=UTC)
DAY = 86400
BETWEEN_CASES = 3 * 3600
ROLES = ("messages", "tasks", "traces", "events", "effects")
COLUMNS = {
    "messages": ("message_id", "request_id", "time", "payload"),
    "tasks": ("message_id", "time", "attempt", "worker", "ack_time"),
    "events": ("time", "kind", "host", "pid", "version", "exit_code", "signal"),
    "effects": (
        *("effect_id", "order", "time", "amount", "currency", "customer"),
        *("reversed", "reversed_time", "idempotency_key", "traceparent"),
    ),
}


def iso(seconds):
    return None if seconds is None else (START + timedelta(seconds=seconds)).isoformat(timespec="milliseconds")


def attributes(values):
    return [{"key": key, "value": {"stringValue": str(value)}} for key, value in values.items() if value is not None]


class Scene:
    """One tool, `charge`, matched on `order`. Set `roles` to leave sources out, and `tool` for its settings."""

    def __init__(self, folder):
        self.folder = folder
        self.roles = set(ROLES)
        self.tool = {"returns": '"id"'}
        self.preamble = ""
        self.rows = {role: [] for role in COLUMNS}
        self.runs = []
        self.ids = count(1)
        self.cases, self.origin = [], 0

    def case(self, name):
        """From here on, times count from the start of this case, which is hours after the one before."""
        self.origin = BETWEEN_CASES * len(self.cases)
        self.cases.append(name)
        return self

    def time(self, at):
        return iso(None if at is None else self.origin + at)

    def without(self, *roles):
        self.roles -= set(roles)
        return self

    def unique(self):
        self.tool["unique"] = "true"
        return self

    def expecting(self):
        self.tool["expects"] = '{ order = "payload.orders[]" }'
        return self

    def message(self, id, at=0, request=None, orders=(), **fields):
        payload = json.dumps({"orders": list(orders), **fields})
        self.rows["messages"].append((id, request or f"r-{id}", self.time(at), payload))

    def task(self, message, at=0, ack=None, worker="w1:101", attempt=None):
        self.rows["tasks"].append((message, self.time(at), attempt, worker, self.time(ack)))
        return Task(self, message, at, worker)

    def effect(self, id, order, at, amount="10.00", currency="EUR", reversed_at=None, **others):
        row = {"effect_id": id, "order": order, "time": self.time(at), "amount": amount, "currency": currency}
        row |= {"reversed_time": self.time(reversed_at), **others}
        self.rows["effects"].append(tuple(row.get(column) for column in COLUMNS["effects"]))

    def event(self, kind, at, worker="w1:101", version=None, code=None, signal=None):
        self.rows["events"].append((self.time(at), kind, *worker.split(":"), version, code, signal))

    def kill(self, at, worker="w1:101"):
        self.event("exit", at, worker, signal="SIGKILL")

    def healthy(self, name, at, worker="w9:909", amount="10.00", has_effect=True):
        """A whole request, message `name` for order `name`, that takes four seconds."""
        self.message(name, at, orders=[name])
        run = self.task(name, at, ack=at + 4, worker=worker).run(end=at + 3.5)
        run.turn(at + 1).call(name, at + 1.1, at + 2, returns=f"ch-{name}", amount=amount)
        if has_effect:
            self.effect(f"ch-{name}", name, at + 1.5, amount=amount)

    def background(self):
        """Healthy traffic before and after, so that every source covers the scene."""
        for number, at in enumerate((-7200, -3600, 2 * DAY, 3 * DAY)):
            self.healthy(f"bg{number}", at)
        self.event("start", -8000, "w9:909")
        return self

    def write(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        for role, rows in self.rows.items():
            with (self.folder / f"{role}.csv").open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows([COLUMNS[role], *rows])
        (self.folder / "traces.jsonl").write_text("".join(json.dumps(run.export()) + "\n" for run in self.runs))
        lines = [self.preamble]
        for role in filter(self.roles.__contains__, ROLES):
            lines += [f"[sources.{role}]", f'role = "{role}"', f'path = "{role}.*"']
        lines += ["[tools.charge]", 'match = { order = "order" }']
        lines += ['effects = "effects"'] if "effects" in self.roles else []
        lines += [f"{key} = {value}" for key, value in self.tool.items()]
        config = self.folder / "reconcile.toml"
        config.write_text("\n".join(lines) + "\n")
        return config

    def audit(self, month="2026-08", **options):
        """As on one core, since the tests fill the others. Those that call the product themselves use all."""
        with patch("os.sched_getaffinity", return_value={0}, create=True):
            return reconcile.audit(month, self.write(), **options)

    def found(self, month="2026-08"):
        return found(self.audit(month))

    def found_by_case(self):
        audit = self.audit()
        return self.by_case(zip(audit.findings["time"], found(audit), strict=True))

    def by_case(self, rows):
        """Rows of a time and one or more values, as lists under the nearest case. Those of no case are under None."""
        names, listed = dict(enumerate(self.cases)), {name: [] for name in self.cases}
        for time, *values in rows:
            name = names.get(round((time - START).total_seconds() / BETWEEN_CASES))
            listed.setdefault(name, []).append(tuple(values) if values[1:] else values[0])
        return listed


def found(audit):
    """Each finding and note as one line: what it is, what it is about, and its cause, variant and confidence."""
    return [
        " ".join(
            filter(None, (row["finding"], about, row["cause"], row["variant"], row["confidence"], row["candidates"]))
        )
        for row in audit.findings.to_dicts()
        for about in [row["effect_id"] or row["match_values"]]
    ]


class Task:
    def __init__(self, scene, message, at, worker):
        self.scene, self.message, self.at, self.worker = scene, message, at, worker

    def run(self, end=None, error=None, at=None, version=None):
        """Without an `end`, the root span is lost, and the message id with it."""
        run = Run(self.scene, self.worker, version)
        if end is not None:
            start = self.at if at is None else at
            run.span(start, end, {"messaging.message.id": self.message}, error, id=run.root, parent="", kind=5)
        return run


class Run:
    def __init__(self, scene, worker, version):
        self.scene, self.worker, self.version = scene, worker, version
        self.trace, self.root = f"{next(scene.ids):032x}", f"{next(scene.ids):016x}"
        self.spans = []
        self.response = None
        self.last_span = None
        scene.runs.append(self)

    def span(self, start, end, values, error=None, id=None, parent=None, kind=1, scope="agent"):
        self.last_span = id or f"{next(self.scene.ids):016x}"
        self.spans.append(
            {
                "traceId": self.trace,
                "spanId": self.last_span,
                "parentSpanId": self.root if parent is None else parent,
                "kind": kind,
                "name": "span",
                "startTimeUnixNano": nanos(start, self.scene.origin),
                "endTimeUnixNano": nanos(end, self.scene.origin),
                "status": {"code": 2, "message": error} if error else {},
                "values": values,
                "scope": scope,
            }
        )
        return self

    def turn(self, at, shows_calls=True):
        """A model response that ends at `at`. It lists the calls that follow, unless they are not `listed`."""
        self.response = []
        parts = [{"parts": self.response}] if shows_calls else None
        return self.span(at - 0.5, at, {"gen_ai.operation.name": "chat", "gen_ai.output.messages": parts})

    def call(self, order, start, end, returns=None, error=None, result=None, id=None, listed=True, **options):
        """With no `order`, the span has no arguments. `logged=False` leaves only the model's request."""
        tool, arguments = options.pop("tool", "charge"), {"order": order, "amount": options.pop("amount", None)}
        if "currency_code" in options:
            arguments["currency_code"] = options.pop("currency_code")
        id = id or f"call_{next(self.scene.ids)}"
        if listed and self.response is not None:
            self.response.append({"type": "tool_call", "id": id, "name": tool})
        if not options.pop("logged", True):
            return self
        values = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": tool,
            "gen_ai.tool.call.id": id,
            "gen_ai.tool.call.arguments": None if order is None else json.dumps(arguments),
            "gen_ai.tool.call.result": json.dumps({"id": returns}) if returns else result,
        }
        return self.span(start, end, values, error, **options)

    def traceparent(self):
        return f"00-{self.trace}-{self.last_span}-01"

    def export(self):
        host, _, pid = (self.worker or "").partition(":")
        resource = {"host.name": host or None, "process.pid": pid or None, "service.version": self.version}
        resource["service.instance.id"] = f"id-{host}-{pid}" if pid else None
        scopes = [
            {
                "scope": {"name": span["scope"]},
                "spans": [
                    {key: value for key, value in span.items() if key not in ("values", "scope")}
                    | {
                        "attributes": attributes(
                            {k: json.dumps(v) if isinstance(v, list) else v for k, v in span["values"].items()}
                        )
                    }
                ],
            }
            for span in self.spans
        ]
        return {"resourceSpans": [{"resource": {"attributes": attributes(resource)}, "scopeSpans": scopes}]}


def nanos(seconds, origin=0):
    return "0" if seconds is None else str((int(START.timestamp()) + origin) * 10**9 + round(seconds * 10**6) * 1000)
