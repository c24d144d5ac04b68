"""LangGraph's serialised values as plain data. Nothing is unpickled, and no class that a value names is looked up."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgpack  # type: ignore[import-untyped]

UNREAD: Any = object()
"""Stands for what is pickled, encrypted, damaged or kept elsewhere."""

_DAMAGE = (ValueError, TypeError, RecursionError, msgpack.UnpackException)
_OPTIONS = {"strict_map_key": False, "use_list": False, "unicode_errors": "replace"}
_CONSTRUCTORS, _SNAPSHOT = range(6), 7
_IS_REFERENCE = re.compile(rb"(?s)([\xd4-\xd8]|\xc7.|\xc8..)\x08")  # the extension 8


class Packed(bytes):
    """A msgpack extension, still packed, after its code. Checkpoints repeat all earlier messages, so few are opened."""


@dataclass(frozen=True)
class Value:
    type: str
    raw: bytes

    @classmethod
    def of(cls, data: Any) -> "Value":
        """From what a JSON checkpoint holds inline."""
        return cls("json", json.dumps(data, separators=(",", ":"), ensure_ascii=False).encode(errors="replace"))

    @property
    def is_readable(self) -> bool:
        if self.type == "msgpack":  # a reference stands for messages that are kept elsewhere
            return not _IS_REFERENCE.match(self.raw)
        return self.type in ("json", "null", "bytes", "bytearray")

    @property
    def is_overwrite(self) -> bool:
        if isinstance(self.outline, Packed):
            return b"\xa9Overwrite" in self.outline[:40]  # the name of its class, after that of its module
        return isinstance(self.outline, dict) and "__overwrite__" in self.outline

    @cached_property
    def outline(self) -> Any:
        """With its objects still `Packed`."""
        try:
            match self.type:
                case "msgpack" if self.is_readable:
                    return _unpacked(self.raw)
                case "json":
                    return json.loads(self.raw)
                case "null":
                    return None
        except _DAMAGE:
            return UNREAD
        return self.raw if self.is_readable else UNREAD

    @cached_property
    def data(self) -> Any:
        return plain(self.outline)

    def equals(self, other: "Value") -> bool:
        """PostgreSQL keeps texts and numbers as JSON in a checkpoint, and as msgpack in a write."""
        if self.type == other.type:
            return self.raw == other.raw
        return self.data is not UNREAD and bool(self.data == other.data)


def plain(outline: Any) -> Any:
    """An object becomes the arguments that would have made it."""
    try:
        return _plain(outline)
    except _DAMAGE:
        return UNREAD


def _plain(outline: Any) -> Any:
    match outline:
        case Packed() if outline[0] == _SNAPSHOT:
            return _plain(_unpacked(outline[1:]))
        case Packed() if outline[0] in _CONSTRUCTORS:
            _, name, arguments, *_ = _unpacked(outline[1:])
            return _plain(arguments.get("value") if name == "Overwrite" and isinstance(arguments, dict) else arguments)
        case {"lc": 1 | 2, "type": "constructor"}:
            return _plain(outline.get("kwargs") or outline.get("args"))
        case {"__overwrite__": value}:
            return _plain(value)
        case dict():
            return {key if isinstance(key, str) else repr(key): _plain(value) for key, value in outline.items()}
        case list() | tuple():
            return [_plain(item) for item in outline]
    return outline


def split(checkpoint: Value) -> tuple[dict[str, Any], dict[str, Value]] | None:
    """A whole checkpoint's bookkeeping, and each channel's value by itself."""
    try:
        if checkpoint.type == "msgpack":
            return _split_msgpack(checkpoint.raw)
        if isinstance(checkpoint.outline, dict):
            head = dict(checkpoint.outline)
            return head, {name: Value.of(value) for name, value in dict(head.pop("channel_values", {})).items()}
    except _DAMAGE:
        pass
    return None


def _split_msgpack(raw: bytes) -> tuple[dict[str, Any], dict[str, Value]]:
    reader = msgpack.Unpacker(ext_hook=_packed, max_buffer_size=len(raw) + 1, **_OPTIONS)
    reader.feed(raw)
    head, values = {}, {}
    for _ in range(reader.read_map_header()):
        if (key := reader.unpack()) != "channel_values":
            head[key] = reader.unpack()
            continue
        for _ in range(reader.read_map_header()):
            name, start = str(reader.unpack()), reader.tell()
            reader.skip()
            values[name] = Value("msgpack", raw[start : reader.tell()])
    return head, values


def _unpacked(raw: bytes) -> Any:
    return msgpack.unpackb(raw, ext_hook=_packed, **_OPTIONS)


def _packed(code: int, data: bytes) -> Packed:
    return Packed(bytes((code,)) + data)
