"""Tells text from other bytes, finds its encoding, and writes it again as UTF-8."""

import codecs
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path

SUBSTITUTE = "\x1a"
"""Stands for bytes that could not be decoded, and spoils their own row and no other."""
NOT_TEXT = "not UTF-8 text (name the file's `encoding`)"

_CHUNK = 1 << 20
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_UNMARKED = {rb"(?:[\t\n\r -~]\0){8}": "utf-16-le", rb"(?:\0[\t\n\r -~]){8}": "utf-16-be"}
_ESCAPE = re.compile(rb"(?i)\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w))")
_WORD = re.compile(rb"[A-Za-z\x80-\xff]+")
_SIGNS = "\xa0€£¥¢§©®™°±×·•…–—‘’‚“”„«»‹›´№"  # noqa: RUF001


def _latin(*alphabets: str) -> str:
    return "|".join(f"[a-z{letters}]*" for letters in alphabets)


# A code page fits if each word, read in it, is spelt as in one of its languages.
_CODE_PAGES = {
    "cp1252": "[¿¡]?(?:{})[ªº²³µ½¼¾]?m?".format(
        _latin("àâæçéèêëîïôœùûüÿ", "äöüßé", "áéíóúüñ", "áàâãçéêíóôõú", "àèéìòùï", "åäöé", "æøåé", "áðéíóúýþæö")
    ),
    "cp1250": _latin("ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíĺľňóôŕšťúýž", "áéíóöőúüű", "ăâîşţ", "čćđšž", "äöüß"),
    "cp1251": "[a-z]*|(?![ъыь])(?:[аеёиоуыэюяіїє]й?|[бвгґджзклмнпрстфхцчшщ][ъь]?|^й)+",
}


def evident(head: bytes) -> str | None:
    """The encoding that a file's first bytes show."""
    marked = (encoding for mark, encoding in _MARKS.items() if head.startswith(mark))
    return next(marked, None) or next((name for start, name in _UNMARKED.items() if re.match(start, head)), None)


def is_binary(head: bytes) -> bool:
    """Text may hold stray bytes, but does not begin with them."""
    if re.match(rb"(?s)([\0-\7]...)?\n[\x80-\xff]{0,4}.[\n\x12]", head) and b"\x12" in head[:4096]:
        return True  # protobuf, whose first bytes can all pass for text
    start = head.lstrip(b"\0").lstrip()[:256]
    controls = rb"[\x01-\x08\x0e-\x1a\x1c-\x1f]"
    return len(re.findall(controls, start)) > 1 and re.search(controls, start[:12]) is not None


def is_utf8(path: Path, most_bytes: int | None = None) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    with path.open("rb") as file:
        try:
            while chunk := file.read(_CHUNK):
                decoder.decode(chunk)
                if most_bytes and file.tell() > most_bytes:
                    return True
            decoder.decode(b"", final=True)
        except UnicodeDecodeError:
            return False
    return True


def guess(path: Path) -> str:
    """The Windows code page in which a file's words make sense, or else UTF-8 with stray bytes."""
    words = set(islice(_foreign_words(path), 5000))
    if 2 * sum("\ufffd" not in word.decode(errors="replace") for word in words) >= len(words):
        return "utf-8"
    shares = {page: sum(_is_spelt(word, page) for word in words) / len(words) for page in _CODE_PAGES}
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] >= 0.8 else "utf-8"


def _foreign_words(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        for line in iter(lambda: file.readline(_CHUNK), b""):
            if not line.isascii():
                yield from (word[:100] for word in _WORD.findall(line) if not word.isascii())


def _is_spelt(word: bytes, page: str) -> bool:
    return all(
        re.fullmatch(_CODE_PAGES[page], part.lower())
        # No language has a capital after a small letter with an accent, or a word of accents alone.
        and not any(not a.isascii() and a.islower() and b.isupper() for a, b in pairwise(part))
        and not re.search("[à-ÿ]{4}|^[à-ÿ]{3}$|^[ÿþ]+$", part.lower())
        for part in re.split(f"[{_SIGNS}]", word.decode(page, errors="replace"))
    )


def recode(source: Path, target: Path, encoding: str, newline: str | None) -> None:
    """Joined files have a byte order mark before each, and padded ones have NULs; both go."""
    with (
        source.open(encoding=encoding, errors="reconcile.substitute", newline=newline) as text,
        target.open("wb") as out,
    ):
        while chunk := text.read(_CHUNK):
            out.write(chunk.replace("\ufeff", "").replace("\0", "").encode(errors="replace"))


def has_half_characters(path: Path) -> bool:
    """JavaScript may cut a text inside an emoji. It writes the half as an escape, which DuckDB takes for no JSON."""
    with path.open("rb") as lines:
        return any(found[1] for line in lines for found in _ESCAPE.finditer(line))


def replace_half_characters(source: Path, target: Path) -> None:
    with source.open("rb") as lines, target.open("wb") as out:
        out.writelines(_ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], line) for line in lines)


def _substitute(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return SUBSTITUTE, error.end


codecs.register_error("reconcile.substitute", _substitute)
