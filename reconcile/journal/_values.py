"""What is kept of arguments, results and errors: the named fields, and whether and how a call failed."""

import ast
import json
import math
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, is_dataclass
from datetime import date
from enum import Enum
from functools import partial, reduce
from itertools import islice
from typing import Any

from reconcile.journal._failures import FAILURE_WORDS, opens_with_failure
from reconcile.journal._guards import guarded, quietly

_MOST_CHARACTERS = 10_000
_MOST_PARSED = 1_000_000
_MOST_LOOKED = 1000
_AROUND_ARGUMENTS = ("inputs", "input", "kwargs", "args")
_AROUND_RESULTS = ("structuredContent", "content.0.text", "0.text", "text", "result", "0")
_FAILED_STATUS = re.compile(r"(?i)error|failed|failure|timeout|timed.out|declined|[45]\d\d")
_EXCEPTION = re.compile(r"[\w.]*[a-z](Error|Exception|Timeout)")


def kept_arguments(arguments: Any, names: tuple[str, ...]) -> dict[str, Any] | None:
    return _first_picked(_parsed(arguments), _AROUND_ARGUMENTS, names) or None


def kept_result(result: Any, names: tuple[str, ...], tool: str, arguments: Any) -> dict[str, Any] | None:
    """A tool may return its failure. Were that dropped with the rest, the audit would look for a lost effect."""
    result, failure = _opened(_parsed(result))
    # A short reply's `message` says how it went. In a longer one it is data.
    remark = result.get("message") if isinstance(result, dict) and len(result) <= 2 else result
    remark = remark[:200] if isinstance(remark, str) else ""
    was_told = partial(_is_among, arguments)
    failure = failure or _reported_failure(result, was_told)
    if not failure and opens_with_failure(remark, tool, was_told):
        failure = error_words("error", remark)
    if kept := _first_picked(result, _AROUND_RESULTS, names) | ({"error": failure} if failure else {}):
        return kept
    # Later in a text, such words may be a failure or the subject of a mail, so the journal vouches for neither.
    return None if result is None or re.search(f"{FAILURE_WORDS}|time ?out", remark.lower()) else {}


def message_text(message_id: object) -> str | None:
    with guarded():
        if isinstance(message_id, bytes):  # as Redis gives it
            return message_id.decode()
        return None if message_id is None else str(message_id)
    return None


def error_words(kind: str, message: str) -> str:
    """A message may quote anything. Kept is what the diagnosis asks: whether it was a timeout, and the status."""
    status = re.search(r"(?i)(?:^|(?:http|status|code|error)\W{1,3})([45]\d\d)\b", message[:2000])
    is_timeout = re.search(r"(?i)time[d ]*out|deadline", message[:2000])
    words = ", ".join(filter(None, (is_timeout and "timed out", status and f"status {status[1]}")))
    return f"{kind}: {words}" if words else kind


def exception_words(error: BaseException) -> str:
    with quietly():
        status = _member(error, "status_code") or _member(_member(error, "response"), "status_code")
        cause = error.__cause__ or error.__context__
        return error_words(type(error).__name__, f"{status or ''} {error} {cause!r}".lstrip())
    return type(error).__name__


def _opened(result: Any) -> tuple[Any, str | None]:
    """What is inside LangChain's message, which has an `id` of its own, and the failure that the message reports."""
    if isinstance(result, dict) and result.keys() == {"output", "kwargs"}:  # OpenLLMetry's wrapper
        result = _parsed(result["output"])
    for message in (result, *(result.get(key) for key in ("data", "kwargs") if isinstance(result, dict))):
        if isinstance(_member(message, "tool_call_id"), str) and (content := _member(message, "content")) is not None:
            has_failed = _member(message, "status") == "error"
            return _parsed(content), error_words("error", str(content)) if has_failed else None
    return result, None


def _reported_failure(result: Any, was_told: Callable[[str], bool]) -> str | None:
    get = partial(_member, result)
    for found in map(get, ("status_code", "statusCode", "status")):
        status = found.value if isinstance(found, Enum) else found
        if isinstance(status, str | int) and _FAILED_STATUS.fullmatch(str(status)):
            return error_words("error", f"{status} {get('error')}")
    if get("isError") is True or get("is_error") is True or get("ok") is False or get("success") is False:
        return error_words("error", str(get("error") or get("content")))
    if error := get("error"):
        return error_words("error", str(error))
    # The name of an exception, unless the tool was told it, or says how its own work ended.
    kind, says_outcome = get("error_type"), any(get(name) is not None for name in ("status", "ok", "success"))
    if isinstance(kind, str) and _EXCEPTION.fullmatch(kind) and not says_outcome and not was_told(kind):
        return error_words("error", f"{kind} {get('error_message')}")
    return None


def _is_among(arguments: Any, phrase: str) -> bool:
    return any(phrase.lower() in each.lower() for each in islice(_within(arguments), _MOST_LOOKED) if type(each) is str)


def _within(value: Any) -> Iterator[Any]:
    """It and the plain data in it, the outermost first. Another object may be a context that holds earlier failures."""
    waiting = deque([value])
    while waiting:
        yield (value := waiting.popleft())
        if isinstance(value, dict | list | tuple):
            waiting.extend(islice(value.values() if isinstance(value, dict) else value, _MOST_LOOKED - len(waiting)))


def _first_picked(value: Any, wrappers: tuple[str, ...], names: tuple[str, ...]) -> dict[str, Any]:
    """From the value, or else from what a framework's envelope holds."""
    insides = (_parsed(_at(value, wrapper)) for wrapper in wrappers if isinstance(value, dict | list))
    return _picked(value, names) or next(filter(None, (_picked(each, names) for each in insides)), {})


def _picked(source: Any, names: tuple[str, ...]) -> dict[str, Any]:
    """A name may go on into each element of a list, as `items[].sku` does."""
    inner: dict[str, tuple[str, ...]] = {}
    for name, _, rest in (each.partition("[]") for each in names):
        inner[name] = (*inner.get(name, ()), rest.removeprefix("."))
    picked: dict[str, Any] = {}
    for name, rests in inner.items():
        with guarded(f"the journal leaves out the field {name}: it is too large, or not plain data"):
            *outer, last = name.split(".")
            if (value := _at(source, name)) is not None and all(rests):
                elements = _parsed(value)
                value = [_picked(each, rests) for each in (elements if isinstance(elements, list | tuple) else [value])]
            if (value := _plain(value)) is not None:
                reduce(lambda into, step: into.setdefault(step, {}), outer, picked)[last] = value
    return picked


def _at(value: Any, path: str) -> Any:
    return reduce(lambda value, step: _member(_parsed(value), step), path.split("."), value)


def _member(value: Any, name: str) -> Any:
    with quietly():
        if isinstance(value, Mapping):
            return value.get(name)
        if isinstance(value, list | tuple) and name.isdecimal():
            return value[int(name)]
        member = getattr(value, name, None)
        return None if callable(member) else member
    return None


def _parsed(value: Any) -> Any:
    """Frameworks pass structures as JSON, or as Python prints them."""
    if isinstance(value, str) and len(value) < _MOST_PARSED and value.lstrip()[:1] in ("{", "[", '"'):
        for parse in (json.loads, ast.literal_eval):
            with quietly():
                return _parsed(parse(value))
    return value


def _plain(value: Any) -> Any:
    """As JSON holds it. A value that was cut short would match nothing, so a long one is refused."""
    if isinstance(value, float) and not math.isfinite(value):
        return None
    text = json.dumps(value, default=_converted, allow_nan=False)
    if len(text) > _MOST_CHARACTERS:
        raise ValueError
    return json.loads(text)


def _converted(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if not any("__str__" in vars(each) for each in type(value).__mro__[:-1]) or isinstance(value, bytes | bytearray):
        raise TypeError  # its text would not tell one value from another
    return str(value)
