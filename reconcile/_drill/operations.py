"""Which operation a request is: its path and its body, however the client happened to spell them."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode

_FORM = re.compile(r"[^=&\s]+=[^&]*(&[^=&\s]+=[^&]*)*(&\n?)?")
_PADDED = re.compile(r"-?(0|[1-9]\d*)\.\d*0")
_LONGEST_NAME = 160

Pairs = list[tuple[str, str]]


@dataclass(frozen=True)
class Operation:
    path: str
    content: tuple[str, str]
    """The query and the body, with each number in one spelling."""
    query: str = field(compare=False)
    body: str = field(compare=False)
    fields: Mapping[str, str] = field(compare=False)
    """Of the query and the body. Nested ones have dotted names."""
    values: frozenset[tuple[str, str]] = field(compare=False)
    """The fields as they are compared, with every value of a name that a form repeats."""
    is_opaque: bool = field(compare=False)
    """The body is neither JSON nor a form."""

    @property
    def name(self) -> str:
        whole = _valid(f"{self.path}{self.query and '?'}{self.query}{self.body and ' '}{self.body}")
        return whole if len(whole) <= _LONGEST_NAME else f"{whole[: _LONGEST_NAME - 20]}... ({_digest(whole.encode())})"

    def covers(self, other: "Operation") -> bool:
        """As a pattern, an operation leaves open the fields that it does not name."""
        has_body = not self.is_opaque or self.body == other.body
        return self.path == other.path and has_body and self.values <= other.values


def read_operation(target: str, body: bytes) -> Operation:
    path, _, query = target.partition("?")
    asked = _pairs(query)
    text, plain, fields = _read_body(body)
    path, pairs = unquote(path, errors="backslashreplace"), [*asked, *(fields or ())]
    content = (_form(_plain(asked)), plain)
    return Operation(path, content, _form(asked), text, dict(pairs), frozenset(_plain(pairs)), fields is None)


def read_pattern(text: str) -> Operation:
    """A path, and perhaps a space and a body: `/charges order=A`."""
    target, _, body = text.strip().partition(" ")
    return read_operation(target, body.strip().encode(errors="surrogateescape"))


def named(operation: Operation, patterns: Iterable[Operation]) -> Operation:
    """The narrowest pattern that covers it, or else itself."""
    covering = [pattern for pattern in patterns if pattern.covers(operation)]
    return max(covering, key=lambda pattern: (len(pattern.values), pattern.is_opaque), default=operation)


def _read_body(body: bytes) -> tuple[str, str, Pairs | None]:
    """As it is shown, as it is compared, and its fields."""
    try:
        text = body.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = f"<{len(body)} bytes, {_digest(body)}>"
        return text, text, None
    try:
        document = json.loads(text, parse_float=_number)
        canonical = json.dumps(document, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        return canonical, canonical, list(_leaves(document)) if isinstance(document, dict | list) else None
    except (ValueError, RecursionError):
        if _FORM.fullmatch(text):
            pairs = _pairs(text.removesuffix("\n"))
            return _form(pairs), _form(_plain(pairs)), pairs
        return text, text, None if text else []


def _plain(pairs: Pairs) -> Pairs:
    return [(name, value.rstrip("0").rstrip(".") if _PADDED.fullmatch(value) else value) for name, value in pairs]


def _number(text: str) -> float:
    """19.90 is 19.9, and 20.0 is 20."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _leaves(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(inner, f"{name}.{key}" if name else str(key))
    else:
        yield _valid(name), _valid(value) if isinstance(value, str) else json.dumps(value)


def _pairs(text: str) -> Pairs:
    """The values of one name keep their order."""
    return sorted(parse_qsl(text, keep_blank_values=True, errors="backslashreplace"), key=lambda pair: pair[0])


def _form(pairs: Pairs) -> str:
    return urlencode(pairs, safe="@[]:/,")


def _valid(text: str) -> str:
    """JSON can spell half a surrogate pair, which no file can hold."""
    return text.encode(errors="backslashreplace").decode()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
