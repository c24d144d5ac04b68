"""Finds a name in JSON text by its hash, and replaces it. words.sql splits text into the same words."""

import base64
import json
import re
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from reconcile._store.erasures import mark
from reconcile._store.manifest import Erasure

_ESCAPED = re.compile(r"\\+u[dD][89abAB][0-9a-fA-F]{2}\\+u[0-9a-fA-F]{4}|\\+u[0-9a-fA-F]{4}")
# A plain key, or a quote, ends a phrase; an escape is only a space. A mail address is one word.
_END = r'"[A-Za-z_]+\\*"\s*:|"'
_TOKEN = re.compile(rf"(?P<end>{_END})|" r"\\+(?:u[0-9a-fA-F]{4}|[nrtbf])|(?P<word>\+?\w+(?:(?:[.@+-]|%40)\w+)*)")
_BASE64 = re.compile(r'(?<=")[A-Za-z0-9+/]{6,}={0,2}(?=\\*")')


def describe(salt: str, name: str) -> dict[str, Any]:
    """A number or a very short name would be found in amounts and the like, so it is not searched for."""
    words = [word for word in map(_word, _TOKEN.finditer(_composed(_unescaped(json.dumps(name))))) if word]
    phrase = " ".join(words)
    is_searched = len(phrase) > 2 and phrase not in ("true", "false", "null") and re.search(r"^\+|[^\W\d]", phrase)
    return {
        "mark": mark(salt, f"name {phrase}"),
        "lengths": list(map(len, words)),
        "is_searched": bool(is_searched),
        # A mark without this was made of the name as it was typed, and is compared with text as it is.
        "is_composed": True,
    }


def alias(erasure: Erasure) -> str:
    """The same in every row, so that calls and effects still match."""
    return f"forgotten-{erasure.name['mark'][:8]}"


def masked(text: str, erasure: Erasure) -> str:
    """A string without the name keeps its accents as they are written."""

    def replaced(piece: str) -> str:
        text = _composed(piece) if erasure.name.get("is_composed") else piece
        mentions = list(_mentions(text, erasure))
        for start, end in reversed(mentions):
            text = text[:start] + alias(erasure) + text[end:]
        return text if mentions else piece

    return "".join(map(replaced, re.split(f"({_END})", _unescaped(text))))


def without_encoded(text: str, erasures: Collection[Erasure]) -> str:
    """A queue's row holds its payload twice, and the copy in base64 would keep what the other loses."""
    payload = None
    with suppress(ValueError, KeyError, TypeError):
        payload = json.loads(json.loads(text)["record"])["payload"]

    def left(found: re.Match[str]) -> str:
        with suppress(ValueError):
            plain = base64.b64decode(found[0]).decode()
            if plain == payload or any(is_named_in(plain, each) for each in erasures):
                return ""
        return found[0]

    return _BASE64.sub(left, text)


def is_name(value: str, erasure: Erasure) -> bool:
    return bool(describe(erasure.salt, value)["mark"] == erasure.name["mark"])


def is_named_in(note: str, erasure: Erasure) -> bool:
    return masked(text := json.dumps(note), erasure) != _unescaped(text)


def _mentions(text: str, erasure: Erasure) -> Iterator[tuple[int, int]]:
    name, last = erasure.name, list[re.Match[str]]()
    for token in _TOKEN.finditer(text):
        if token["end"]:
            last = []
        elif token["word"]:
            last = [*last, token][-len(name["lengths"]) :]
            words = list(map(_word, last))
            if [*map(len, words)] == name["lengths"] and mark(erasure.salt, f"name {' '.join(words)}") == name["mark"]:
                yield last[0].start(), token.end()
                last = []


def _word(token: re.Match[str]) -> str:
    """In lower case letter by letter, as DuckDB does it."""
    return "".join(letter.lower()[0] for letter in (token["word"] or "").replace("%40", "@"))


def _composed(text: str) -> str:
    """In NFC. An accent after an escape must not join its letter."""
    return re.sub(r"\\+(?:u[0-9a-fA-F]{4}|[nrtbf])?|[^\\]+", lambda run: unicodedata.normalize("NFC", run[0]), text)


def _unescaped(text: str) -> str:
    """Where a character means the same in JSON at any depth."""

    def character(escape: re.Match[str]) -> str:
        found: str = json.loads('"' + re.sub(r"\\+", r"\\", escape[0]) + '"')
        with suppress(UnicodeEncodeError):
            if found.encode() >= b" " and found not in '"\\':
                return found
        return escape[0]

    return _ESCAPED.sub(character, text)
