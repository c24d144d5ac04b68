"""The agents in examples/, and the drill that each is put through."""

import sys
from dataclasses import dataclass
from pathlib import Path

from reconcile._diagnosis.catalogue import CAUSES
from reconcile._drill import examples
from reconcile._drill.operations import read_pattern
from reconcile._drill.plan import Plan, seconds
from reconcile._errors import ReconcileError, suggest


@dataclass(frozen=True)
class Example:
    name: str
    fault: str | None
    story: str
    remedy: str
    expected: str = "/charges order_id=ORD-1"
    times: int = 1

    @property
    def source(self) -> Path:
        return Path(examples.__file__).with_name(f"{self.name}.py")

    def plan(self, *, fixed: bool, timeout: float) -> Plan:
        command = (sys.executable, "-P", "-m", f"{examples.__name__}.{self.name}", *(["--fixed"] if fixed else []))
        expected, timeout = (read_pattern(self.expected),), seconds("--timeout", timeout)
        hold = timeout if self.fault == "two-instances" else None  # none waits for a lock, so a late one is only slow
        return Plan(self.fault, command, expected, times=self.times, hold=hold, timeout=timeout)


def _of_cause(name: str, story: str, remedy: str) -> Example:
    return Example(name, CAUSES[name].drill, story, remedy)


_ALL = (
    Example(
        "timeout_retry",
        CAUSES["timeout_retry"].drill,
        "The model is told twice that its mail failed, and sends it again each time.",
        "An idempotency key made from the order, so the provider knows each retry for what it is.",
        expected="/mail order_id=ORD-1",
        times=2,
    ),
    _of_cause(
        "library_retry",
        "The agent calls its tool once, and the HTTP client below it retries a 5xx.",
        "One idempotency key for the operation, sent with every attempt.",
    ),
    _of_cause(
        "model_loop",
        "The tool's answer is vague, so the model asks for the charge again.",
        "Prepare, then confirm: a draft charges nobody, and can be confirmed only once.",
    ),
    _of_cause(
        "restart_replay",
        "The worker notes a charge as done only afterwards, and dies in between.",
        "A ledger written before the operation, whose open entries are settled against the provider.",
    ),
    _of_cause(
        "parallel_calls",
        "One response asks for the same charge twice, and the agent runs both at once.",
        "Writing tools run one at a time, and a call equal to an earlier one gets its result.",
    ),
    _of_cause(
        "input_duplicate",
        "The queue delivers a finished task again, and the agent takes it for new.",
        "Deduplication at the input: each message id is stored under a unique constraint.",
    ),
    _of_cause(
        "multi_instance",
        "Two workers both read that the task is not done, and both do it.",
        "An atomic claim in the store: one statement tests and takes the task.",
    ),
    Example(
        "check_then_act",
        "two-instances",
        "Each worker asks the provider first, and finds no charge, because the other's has yet to land.",
        "An idempotency key, with which the provider checks and acts in one step.",
    ),
)
EXAMPLES = {example.name: example for example in _ALL}


def choose(name: str) -> Example:
    if example := EXAMPLES.get(name.replace("-", "_")):
        return example
    raise ReconcileError("--example", f"there is none for {name!r}", suggest(name, EXAMPLES, "Examples"))
