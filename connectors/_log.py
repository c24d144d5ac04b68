"""The JSON inside log lines, with the time and the stream of the line that held it."""

import base64
import binascii
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from json.encoder import encode_basestring_ascii
from typing import Any, NamedTuple

from reconcile.connectors import _json, _limits
from reconcile.connectors._spool import Row, bad_row
from reconcile.connectors._unpack import Unpacked

WRAPPER_SIGN = re.compile(rb"(?i)\b(message|msg|log|logName|awslogs)\b")
"""A file whose head lacks this wraps no log."""

_NO_JSON = "a line without JSON"
_START = re.compile(r"""(\[\s*)?\{\s*(["']|\Z)""")
_TORN = re.compile(r'"\s*[:,}]')
_TIME = re.compile(r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d([.,]\d+)?(Z| ?[+-]\d\d:?\d\d\b| UTC)?")
_LOGGED = re.compile(rf"\[?({_TIME.pattern}|[A-Z][a-z]{{2}} +\d+ \d\d:|DEBUG|INFO|WARN|ERROR|(START|END|REPORT) Req)")
_LEVELLED = re.compile(
    rf"(\[?{_TIME.pattern}\]?( +[\w.:\[\]-]+){{0,3}}? +\[?)?(DEBUG|INFO|WARN(ING)?|ERROR|CRITICAL|FATAL)[ :\]]"
)
# As `aws logs tail` writes Lambda's, as `kubectl logs --prefix` does, and as `docker compose logs` does.
_STREAM = re.compile(r"\S+ (\d{4}/\d\d/\d\d/\S+) |\[pod/([^/\s]+)/|([\w.-]+[-_]\d+) +\| ")
_REPR = re.compile(
    r"""b?('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")|(?<![\w.])[\w.]++\('([^']*+)'\)"""
    r"""|((?<![\w.])[\w.]++\((?:[^()]|\([^()]*+\))*+\)|<[^<>]*+>)|\b(?:True|False|None)\b|,?\)|\("""
)
_WORDS = {"True": "true", "False": "false", "None": "null", "(": "[", ")": "]", ",)": "]"}
_decode = json.JSONDecoder().raw_decode

# What CloudWatch, Docker and JSON log formatters put around a message. A row with other keys is a record itself.
_MESSAGES = ("message", "log", "msg")
_STREAMS = ("logstreamname", "logstream")
_TELLING = {*_STREAMS, "ingestiontime", "ptr", "level", "stream"}
_AROUND = {*_TELLING, *_MESSAGES, "timestamp", "time", "eventid", "loggroupname", "requestid", "logger", "attrs"}
# Structured loggers add more. Their entry may be a record too, so it is a wrapper only if its message holds JSON.
_LEVELS = {"level", "levelname", "severity"}
_OF_A_LOGGER = re.compile(
    r"asctime|ts|v|name|service|location|caller|module|funcname|lineno|pid|hostname|thread\w*|logger_name|version"
    r"|cold_start|function_(name|arn|memory_size|request_id)|xray_trace_id|sampling_rate|correlation_id"
)
_INNER = {"message", "@message", "log", "msg", "logEvents", "awslogs"}
_OF_A_PAGE = re.compile(r"(?i)events|results|next\w*|searchedLogStreams|statistics|status|query\w+|ResponseMetadata")


class Entry(NamedTuple):
    line: int | None
    item: int | None
    text: str
    time: str | None = None
    stream: str | None = None
    problem: str | None = None


def is_log(lines: list[str]) -> bool:
    """Whether a file's first lines hold JSON, and are not simply JSON with some lines damaged."""
    others = [line for line in lines if line[0] not in ' \t"}],' and not _json.is_opening(line)]
    if any(line.startswith("{'") for line in lines) or any(_longest_value(line) for line in others):
        return True
    has_json = any(_START.search(line) for line in lines)
    return has_json and any(_LOGGED.match(line) and not _TORN.search(line.partition("{")[0]) for line in others)


def is_quiet(lines: list[str]) -> bool:
    """Whether these are a logger's lines with no record in them, as JSON or as pairs, as on a day without work."""
    return bool(_LEVELLED.match(lines[0])) and not any("{" in line or line.count("=") > 1 for line in lines)


def lines_of(file: Unpacked) -> Iterator[Entry]:
    _limits.longest_line(file.path, file.name)
    with file.path.open(encoding="utf-8", newline="\n") as lines:
        for number, text in enumerate(lines, 1):
            yield Entry(number, None, text)


def is_wrapped(sample: list[Any]) -> bool:
    """Whether a file's first documents are a log's wrappers. After the very first, only JSON inside one shows that."""
    later = (entry for value in sample[1:] for entry in unwrap(value) or [])
    return any(map(_is_wrapper, sample[:1])) or any(_START.search(entry.text) for entry in later)


def _is_wrapper(value: Any) -> bool:
    """Judges the start of a large file too, of which the last event is torn."""
    match value:
        case {"events": [_, *_]} | {"results": [_, *_]}:
            value = {key: each[:1] if isinstance(each, list) else each for key, each in value.items()}
    return unwrap(value) is not None


def unwrap(value: Any) -> list[Entry] | None:
    """The messages in a wrapper, without places; None if it is no wrapper."""
    match value:
        case {"awslogs": {"data": str(data)}}:
            return unwrap(_json.parse(_inflated(data)))
        case {"logEvents": list(events)}:
            stream = {"logStream": value.get("logStream")}
            return _each([stream | {k: v for k, v in e.items() if k != "id"} for e in events if isinstance(e, dict)])
        case {"events": list(events)} | {"results": list(events)} if all(map(_OF_A_PAGE.fullmatch, value)):
            return _each(events)
        case [{"field": str(), "value": _}, *_]:
            return unwrap({str(cell.get("field")): cell.get("value") for cell in value if isinstance(cell, dict)})
        case {"logName": _, "insertId": _} if message := value.get("textPayload") or value.get("jsonPayload"):
            return [_entry(message, value.get("timestamp"), None)]
        case dict() if len(value) <= 2 * len(_AROUND):
            fields = {str(key).lower().removeprefix("@"): each for key, each in value.items()}
            message = next((fields[key] for key in _MESSAGES if key in fields), None)
            if message is None or not _only_wraps(set(fields), message):
                return None
            time = next(filter(None, map(fields.get, ("timestamp", "time", "asctime", "ts"))), None)
            if "@timestamp" in value and re.fullmatch(r"[\d-]+ [\d:.]+", str(time)):
                time = f"{time}Z"  # Logs Insights writes UTC, and does not say so
            return [_entry(message, time, next((fields[key] for key in _STREAMS if key in fields), None))]
    return None


def _only_wraps(keys: set[str], message: Any) -> bool:
    if keys <= _AROUND - {"msg"}:
        return keys == {"timestamp", "message"} or bool(keys & _TELLING)
    is_entry = bool(keys & _LEVELS) and all(map(_OF_A_LOGGER.fullmatch, keys - _AROUND - _LEVELS))
    return is_entry and isinstance(message, str) and _longest_value(message) is not None


def _each(events: list[Any]) -> list[Entry] | None:
    found = [unwrap(event) for event in events]
    return None if None in found else [entry for entries in found for entry in entries or []]


def _entry(message: Any, time: Any, stream: Any) -> Entry:
    text = message if isinstance(message, str) else json.dumps(message)
    return Entry(None, None, text, str(time) if time else None, str(stream) if stream else None)


def _inflated(data: str) -> bytes:
    try:
        return zlib.decompressobj(wbits=31).decompress(base64.b64decode(data), _limits.USUAL_BYTES)
    except (binascii.Error, ValueError, zlib.error):
        return b""


def messages_of(wrappers: Iterable[Row]) -> Iterator[Entry]:
    count_items = 0
    for line, _, document, problem, excluded in wrappers:
        if excluded:
            continue
        entries = None if problem else unwrap(_json.parse(document))
        for number, entry in enumerate([Entry(None, None, document)] if entries is None else entries, 1):
            count_items += 1
            item = count_items if line is None else number if entries and len(entries) > 1 else None
            yield entry._replace(line=line, item=item, problem=problem)


def rows(entries: Iterable[Entry]) -> Iterator[Row]:
    for entry in _joined(entries):
        yield from _rows_of(entry)


def _joined(entries: Iterable[Entry]) -> Iterator[Entry]:
    """A value that was printed over several lines is one entry."""
    first, held = None, []
    for entry in entries:
        if first and entry.stream == first.stream and entry.text[:1] in (" ", "\t", "}", "]"):
            held.append(entry.text)
            continue
        if first:
            yield first._replace(text="\n".join(held))
        text = entry.text.rstrip()
        if text == "[" or (text.endswith(("{", "[", ",")) and "{" in text):
            first, held = entry, [text]
        else:
            first = None
            yield entry
    if first:
        yield first._replace(text="\n".join(held))


def _rows_of(entry: Entry, depth: int = 0) -> Iterator[Row]:
    line, item, text, time, stream, problem = entry
    if not text.strip() and not problem:
        return
    found = None if problem else _longest_value(text)
    if found is None:
        if problem or _START.search(text) or ('":' in text and text.rstrip().endswith("}")):
            yield bad_row(line, item, text, problem or _json.NOT_JSON)
        else:
            yield Row(line, item, "", excluded=_NO_JSON)
        return
    prefix, document, value = found
    time = time or (stamp[0] if (stamp := _TIME.search(prefix)) else None)
    stream = stream or (named[named.lastindex or 0] if (named := _STREAM.match(prefix)) else None)
    if depth < 2 and not (isinstance(value, dict) and _INNER.isdisjoint(value)) and (inner := unwrap(value)):
        for each in inner:
            yield from _rows_of(Entry(line, item, each.text, time or each.time, stream or each.stream), depth + 1)
    elif isinstance(value, dict):
        yield Row(line, item, _with_log(document, value, time, stream))
    else:
        for number, each in enumerate(value, 1):
            yield Row(line, item or number, _with_log(json.dumps(each), each, time, stream))


def _with_log(document: str, value: Any, time: str | None, stream: str | None) -> str:
    if not (time or stream) or not isinstance(value, dict) or not value or "log" in value:
        return document
    time, stream = (encode_basestring_ascii(each) if each else "null" for each in (time, stream))
    return f'{document[:-1]},"log":{{"time":{time},"stream":{stream}}}}}'


def _longest_value(text: str) -> tuple[str, str, Any] | None:
    """What stands before the JSON, and the longest value as text and parsed. None if any is torn."""
    values: list[tuple[str, Any]] = []
    at, prefix = 0, ""
    while len(values) < 10 and (start := _START.search(text, at)):
        prefix = prefix if values else text[: start.start()]
        if start[2] == "'":
            text = text[: start.start()] + _REPR.sub(_as_json, text[start.start() :])
        try:
            value, at = _decode(text, start.start())
        except (ValueError, RecursionError):
            return None
        values.append((text[start.start() : at], value))
    if not values or ('":' in prefix and "}" in text[at:]):
        return None
    return prefix, *(values[0] if len(values) == 1 else max(values, key=lambda each: len(each[0])))


def _as_json(token: re.Match[str]) -> str:
    """One token of a Python repr. Decimal('1.5') gives its text, and any other object its repr."""
    if token[1]:
        return '"' + re.sub(r'\\x..|\\U[0-9a-f]{8}|\\.|"', _escaped, token[1][1:-1]) + '"'
    return _WORDS.get(token[0]) or json.dumps(token[3] or token[2])


def _escaped(found: re.Match[str]) -> str:
    if len(found[0]) == 10:
        return chr(min(int(found[0][2:], 16), 0x10FFFF))
    return {'"': '\\"', "\\'": "'"}.get(found[0]) or found[0].replace("\\x", "\\u00")
