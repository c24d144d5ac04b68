"""What really happened. The evidence and the truth are both derived from it."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from reconcile.sample_data._scenario import Fault, Scenario

CHARGE = "charge_card"
MAIL = "send_email"


class Cause(NamedTuple):
    name: str
    variant: str = ""


@dataclass(eq=False, slots=True)
class Request:
    id: str
    time: int
    customer: str
    operations: list["Operation"] = field(default_factory=list)
    faults: dict[Fault, "Operation"] = field(default_factory=dict)  # Those yet to strike, and where
    stable_key: bool = False  # Invoices are charged under a key made from the order id, the rest under a random one
    first_card_declines: bool = False
    needs_approval: bool = False
    journal: int = 0  # How many steps a replay skips

    def meets(self, fault: Fault, operation: "Operation | None" = None) -> bool:
        """Whether the fault strikes here, which uses it up."""
        strikes = fault in self.faults and operation in (None, self.faults[fault])
        if strikes:
            del self.faults[fault]
        return strikes


@dataclass(eq=False, slots=True)
class Operation:
    """What should happen once. Two of them may look the same."""

    request: Request
    tool: str
    arguments: dict[str, str]
    calls: list["Call"] = field(default_factory=list)
    effects: list["Effect"] = field(default_factory=list)  # In the order in which they landed


@dataclass(eq=False, slots=True)
class Message:
    id: str
    time: int
    request: Request
    resumes: "Call | None" = None  # An approval names the call that waits for it
    is_scheduled: bool = False  # Then its id is the slot, and it is on no stream
    is_acknowledged: bool = False
    tasks: list["Task"] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Process:
    host: str
    pid: int
    instance_id: str
    version: str
    is_alive: bool = True


@dataclass(eq=False, slots=True)
class Task:
    message: Message
    process: Process
    time: int
    attempt: int
    trace_id: str
    ack_time: int | None = None
    crashed_in: Operation | None = None
    repeated_for: Cause | None = None  # Why the message went to a worker again after this task


class Ask(NamedTuple):
    """A tool call as the model's response lists it."""

    id: str
    position: int
    tool: str
    arguments: dict[str, str]


@dataclass(eq=False, slots=True)
class Call:
    id: str
    task: Task
    operation: Operation
    ask: Ask
    time: int
    repeats_for: Cause | None  # Why the run made this call after another for the same operation
    report: Literal["ok", "failed", "paused"] | None = None  # None if it was killed
    is_accepted: bool = False  # By the target, whatever the caller heard
    is_absorbed: bool = False


@dataclass(eq=False, slots=True)
class Effect:
    id: str
    time: int
    operation: Operation
    call: Call | None  # None if a person made it
    sent: int
    idempotency_key: str | None
    refund_time: int | None = None


@dataclass(slots=True)
class Span:
    kind: Literal["run", "model", "tool", "http"]
    name: str
    task: Task
    id: str
    parent_id: str | None
    start: int
    end: int
    asks: tuple[Ask, ...] = ()  # What a model span asks for, or the one that a tool span executes
    result: dict[str, Any] | None = None
    error: str | None = None
    attributes: dict[str, str | int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Event:
    time: int
    kind: Literal["start", "exit", "deploy", "scale"]
    version: str
    process: Process | None = None
    is_kill: bool = False


@dataclass
class History:
    """All but the spans, which are too many to keep."""

    scenario: Scenario
    requests: list[Request] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    declines: list[Effect] = field(default_factory=list)  # The target records them, but nothing happened
    events: list[Event] = field(default_factory=list)
