"""The stand-in provider's books: its effects, idempotency keys and drafts. It knows nothing of faults or of HTTP."""

import time
from dataclasses import dataclass, field
from typing import Literal

from reconcile._drill.operations import Operation

Reply = tuple[int, object]
Outcome = Literal["effect", "replayed", "key_in_use", "key_reused", "dropped"]


@dataclass
class Request:
    """One POST that asks for an effect."""

    operation: Operation
    key: str | None = None
    traceparent: str | None = None
    draft: str | None = None
    arrived_at: float = field(default_factory=time.time)
    met_fault: bool = False
    outcome: Outcome = "dropped"
    effect_id: str | None = None
    """Of the effect that it made, or was told of."""
    committed_at: float | None = None

    @property
    def fields(self) -> dict[str, str]:
        """All that a tool's arguments may have become."""
        return {**self.operation.fields, **({"draft": self.draft} if self.draft else {})}


class Provider:
    """Not safe across threads: its caller takes turns."""

    def __init__(self) -> None:
        self.requests: list[Request] = []
        self.effects: list[Request] = []
        self.drafts: dict[str, Operation] = {}
        self._firsts: dict[tuple[str | None, str | None], Request] = {}

    def admit(self, request: Request) -> Reply | None:
        """Answers a request whose key or draft was seen before. Any other takes them, and is then to be committed."""
        if request.key is None and request.draft is None:
            return None
        first = self._firsts.setdefault((request.draft, None if request.draft else request.key), request)
        if first is request:
            return None
        if first.operation != request.operation:
            request.outcome = "key_reused"
            return 422, {"error": "This Idempotency-Key was used for another request."}
        if first.outcome != "effect":
            request.outcome = "key_in_use"
            return 409, {"error": "A request with this Idempotency-Key is in progress. Try again."}
        request.outcome, request.effect_id = "replayed", first.effect_id
        return 200, _receipt(first)

    def commit(self, request: Request) -> Reply:
        self.effects.append(request)
        request.outcome, request.effect_id, request.committed_at = "effect", f"effect-{len(self.effects)}", time.time()
        return 200, _receipt(request)

    def prepare(self, operation: Operation) -> Reply:
        draft = f"draft-{len(self.drafts) + 1}"
        self.drafts[draft] = operation
        return 200, {"draft": draft}

    def look_up(self, pattern: Operation) -> Reply:
        return 200, [
            {**_receipt(effect), "path": effect.operation.path, "fields": effect.operation.fields}
            for effect in self.effects
            if (pattern.path == "/" and pattern.values <= effect.operation.values) or pattern.covers(effect.operation)
        ]


def _receipt(effect: Request) -> dict[str, object]:
    return {"id": effect.effect_id, "status": "succeeded"}
