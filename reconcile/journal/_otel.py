"""OpenTelemetry, without importing it: the span processor, and where in a trace a call is."""

import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

from reconcile.journal._call import EXITS, Call
from reconcile.journal._file import JournalFile, iso
from reconcile.journal._guards import guarded
from reconcile.journal._values import error_words, message_text

_TOOL = ("gen_ai.tool.name", "tool.name")
_KIND = ("gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind", "langfuse.observation.type")
_CALL_ID = ("gen_ai.tool.call.id", "tool.id", "tool_call.id")
_ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "tool_arguments", "gcp.vertex.agent.tool_call_args"),
    *("input.value", "traceloop.entity.input", "langfuse.observation.input"),
)
_RESULT = (
    *("gen_ai.tool.call.result", "tool_response", "gcp.vertex.agent.tool_response"),
    *("output.value", "traceloop.entity.output", "langfuse.observation.output"),
)
_TELLING = frozenset((*_TOOL, *_KIND, *_ARGUMENTS))
_AROUND_NAME = re.compile(r"^(execute_tool|running tool:) |\.tool$")


@dataclass(eq=False)
class Processor:
    """A SpanProcessor in all but its base class."""

    file: JournalFile
    tools: dict[str, tuple[str, ...]]
    result_names: tuple[str, ...]
    message_key: str
    decorated: Collection[str]
    # Each span holds its own watch, so one that never ends is not kept for ever.
    watches: WeakValueDictionary[tuple[int, int], "_Watch"] = field(default_factory=WeakValueDictionary)

    def on_start(self, span: Any, parent_context: Any = None) -> None:
        with guarded():
            parent = span.parent and self.watches.get(_key(span.parent))
            self.watches[_key(span.get_span_context())] = watch = _Watch(self, span, parent)
            watch.look()

    def _on_ending(self, span: Any) -> None:
        pass

    def on_end(self, span: Any) -> None:
        with guarded():
            if watch := self.watches.pop(_key(span.get_span_context()), None):
                watch.end()

    def shutdown(self) -> None:
        pass

    def force_flush(self, timeout_millis: int = 30000) -> bool:
        return True


class _Watch:
    """An open span. It may be a call, or turn out to be one, or name the message of the calls inside it."""

    def __init__(self, processor: Processor, span: Any, parent: "_Watch | None") -> None:
        self.processor, self.span, self.parent = processor, span, parent
        self.call: Call | None = None
        # A processor hears nothing between start and end, and that is when many instrumentations set the arguments.
        self.set_one, self.set_many = span.set_attribute, span.set_attributes
        span.set_attribute, span.set_attributes = self.set_attribute, self.set_attributes

    def set_attribute(self, key: str, value: Any) -> None:
        self.set_one(key, value)
        self.notice([key])

    def set_attributes(self, attributes: Mapping[str, Any]) -> None:
        self.set_many(attributes)
        self.notice(attributes)

    def notice(self, keys: Iterable[str]) -> None:
        with guarded():
            if not _TELLING.isdisjoint(keys) and self.span.is_recording():
                self.look()

    def look(self) -> None:
        if self.call is None:
            tool, processor = _tool_of(self.span), self.processor
            if tool not in processor.tools or tool in processor.decorated:
                return
            if any(outer.call and outer.call.tool == tool for outer in self.outwards()):
                return  # a second instrumentation of one call
            self.call = Call(processor.file, tool, processor.tools[tool], processor.result_names)
            self.call.facts |= {
                "started_at": iso(self.span.start_time),
                "scope": self.span.instrumentation_scope.name,
            }
        self.call.facts |= _place(self.span, self.span.resource, self.call.tool, self)
        self.call.start(_first(self.span.attributes, _ARGUMENTS))

    def end(self) -> None:
        for hook in ("set_attribute", "set_attributes"):
            vars(self.span).pop(hook, None)
        self.look()
        if self.call and not isinstance(sys.exception(), EXITS):
            self.call.end(_first(self.span.attributes, _RESULT), _error_of(self.span))

    def outwards(self) -> Iterator["_Watch"]:
        """Up to the span that took the message, or the first of this process."""
        yield (watch := self)
        while watch.parent and watch.span.kind.name != "CONSUMER":
            yield (watch := watch.parent)

    def message_id(self) -> str | None:
        found = (watch.span.attributes.get(self.processor.message_key) for watch in self.outwards())
        return message_text(next((each for each in found if each is not None), None))


def current_place(tool: str, processors: Iterable[Processor]) -> dict[str, Any]:
    """An agent that has not imported OpenTelemetry has no span."""
    trace = sys.modules.get("opentelemetry.trace")
    if trace is None or not (span := trace.get_current_span()).get_span_context().is_valid:
        return {}
    # A span that is not sampled has no resource.
    resource = getattr(span, "resource", None) or getattr(trace.get_tracer_provider(), "resource", None)
    watch = next(filter(None, (each.watches.get(_key(span.get_span_context())) for each in processors)), None)
    return _place(span, resource, tool, watch)


def _place(span: Any, resource: Any, tool: str, watch: _Watch | None) -> dict[str, Any]:
    """By these the audit finds the call in the traces, or puts it where its span would have been."""
    trace_id, span_id = _key(span.get_span_context())
    process = resource.attributes if resource else {}
    place = {
        "trace_id": f"{trace_id:032x}",
        "span_id": f"{span_id:016x}",
        "tool_call_id": _first(span.attributes, _CALL_ID) if span.is_recording() and _tool_of(span) == tool else None,
        "message_id": watch and watch.message_id(),
        "host": _first(process, ("host.name", "k8s.pod.name")),
        "instance_id": process.get("service.instance.id"),
        "version": process.get("service.version"),
    }
    return {key: value for key, value in place.items() if value is not None}


def _tool_of(span: Any) -> str:
    """Empty unless the span says that it is a tool's. A tool's name alone may be that of a graph's node."""
    kind, named = _first(span.attributes, _KIND), _first(span.attributes, _TOOL)
    name = _AROUND_NAME.sub("", span.name)
    is_tool = (named or name != span.name) if kind is None else str(kind).lower() in ("execute_tool", "tool")
    return str(named or name) if is_tool else ""


def _error_of(span: Any) -> str | None:
    kind = span.attributes.get("error.type")
    exception: Any = next((event.attributes for event in reversed(span.events) if event.name == "exception"), {})
    if kind is None and span.status.status_code.name != "ERROR":
        return _pause_of(span, exception)
    message = f"{span.status.description or ''} {exception.get('exception.message', '')}".lstrip()
    named = re.match(r"[\w.]{1,80}(Error|Exception|Interrupt|Timeout)\b", message)
    return error_words(str(kind or exception.get("exception.type") or (named[0] if named else "error")), message)


def _pause_of(span: Any, exception: Mapping[str, Any]) -> str | None:
    """A span that stopped for a person may have the status ok."""
    told = str(exception.get("exception.type") or span.attributes.get("langfuse.observation.status_message"))
    if re.search(r"\b(Graph|Node)Interrupt$|^\(Interrupt\(", told):
        return "GraphInterrupt"
    deferral = span.attributes.get("pydantic_ai.tool.deferral.name")
    return str(deferral) if deferral else None


def _first(attributes: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    return next((attributes[key] for key in keys if key in attributes), None)


def _key(context: Any) -> tuple[int, int]:
    return context.trace_id, context.span_id
