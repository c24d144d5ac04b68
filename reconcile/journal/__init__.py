"""A durable line before a side-effect tool runs, and another after it. It needs only the standard library."""

import functools
import inspect
import os
import re
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from reconcile.journal._call import EXITS, Call
from reconcile.journal._file import JournalFile
from reconcile.journal._guards import guarded, warn
from reconcile.journal._otel import Processor, current_place
from reconcile.journal._run import Run
from reconcile.journal._values import exception_words

__all__ = ["Journal"]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Names = str | Iterable[str]


class Journal:
    """Appends to the file at `path`, which threads and processes may share."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._file = JournalFile(path)
        self._decorated: set[str] = set()
        self._processors: list[Processor] = []

    def tool(self, *arguments: str, result: _Names = "id", name: str | None = None) -> Callable[[_Function], _Function]:
        """Decorates a side-effect tool. Only the named `arguments`, and the named fields of its result, are written."""
        if not all(isinstance(each, str) for each in arguments):
            raise TypeError('name the arguments to write, as in @journal.tool("order_id")')
        return functools.partial(self._decorate, named=arguments, result=_names(result), name=name)

    def span_processor(
        self, tools: Mapping[str, _Names], *, result: _Names = "id", message_id: str = "messaging.message.id"
    ) -> Any:
        """For OpenTelemetry's `add_span_processor`. `tools` maps each side-effect tool to the arguments to write.

        `message_id` is the attribute that names the message, on a tool's span or on one around it.
        """
        named = {tool: _names(names) for tool, names in tools.items()}
        self._processors.append(processor := Processor(self._file, named, _names(result), message_id, self._decorated))
        return processor

    @contextmanager
    def run(self, message_id: object) -> Iterator[None]:
        """Says that the calls inside are the work on one delivery of this message."""
        run = Run(self._file, message_id)
        run.enter(inspect.currentframe())
        try:
            yield
        except EXITS:
            raise
        except BaseException as error:
            run.end(exception_words(error))
            raise
        else:
            run.end(None)
        finally:
            run.leave()

    def _decorate(self, function: Any, named: tuple[str, ...], result: tuple[str, ...], name: str | None) -> Any:
        if not inspect.isfunction(function) and not inspect.ismethod(function):
            raise TypeError(f"a {type(function).__name__} is no function: put @journal.tool directly above the def")
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a generator cannot be journalled: decorate the function that has the side effect")
        tool, signature = name or function.__name__, inspect.signature(function)
        known = signature.parameters
        rest = next((each.name for each in known.values() if each.kind is each.VAR_KEYWORD), "")
        if not rest and (unknown := [each for each in named if re.split(r"[.\[]", each)[0] not in known]):
            warn(f"{tool} has no argument {', '.join(unknown)}; it has {', '.join(known)}")
        self._decorated.add(tool)

        def begin(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
            call, given = Call(self._file, tool, named, result), None
            with guarded(), suppress(TypeError):  # arguments that do not fit are the function's to refuse
                bound = signature.bind(*args, **kwargs)
                bound.apply_defaults()
                given = bound.arguments | bound.arguments.get(rest, {})
            with guarded():
                call.facts |= current_place(tool, self._processors)
            call.start(given)
            return call

        async def awaited(call: Call, pending: Callable[[], Awaitable[Any]]) -> Any:
            with call.failing():
                value = await pending()
            call.end(value)
            return value

        @functools.wraps(function)
        async def asynchronous(*args: Any, **kwargs: Any) -> Any:
            return await awaited(begin(args, kwargs), lambda: function(*args, **kwargs))

        @functools.wraps(function)
        def synchronous(*args: Any, **kwargs: Any) -> Any:
            call = begin(args, kwargs)
            with call.failing():
                value = function(*args, **kwargs)
            if inspect.iscoroutine(value):  # another decorator hid an async function
                return awaited(call, lambda: value)
            if isinstance(value, Future):
                value.add_done_callback(call.settle)
            else:
                call.end(value)
            return value

        return asynchronous if inspect.iscoroutinefunction(function) else synchronous


def _names(names: _Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
