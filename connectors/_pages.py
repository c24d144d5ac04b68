"""One long list in a wrapper, such as {"data": [...]}, as short ones. DuckDB needs 20 times a value's size."""

import re
from collections.abc import Collection
from itertools import pairwise

from reconcile.connectors import _json, _limits
from reconcile.connectors._spool import Documents, Row, spool
from reconcile.connectors._unpack import Unpacked

LEAST_BYTES = 4 << 20
_PAGE_BYTES = 4 << 10  # DuckDB parses 2,048 documents at a time
_MEMBER = re.compile(r'\s*[{,]\s*"((?:[^"\\]|\\.)*+)"\s*:\s*')
_ELEMENT = re.compile(r"\s*[\[,]\s*")
_LIST_END, _END = re.compile(r"\s*\]"), re.compile(r"\s*\}\s*")


def pages(file: Unpacked, keys: Collection[str]) -> Documents | None:
    """Each page has the whole wrapper. None unless the file is one sound object that is mostly such a list."""
    if not LEAST_BYTES < file.path.stat().st_size <= _limits.VALUE_BYTES:
        return None
    text, at, cuts = file.path.read_text(encoding="utf-8"), 0, list[int]()
    while member := _MEMBER.match(text, at):
        if member[1] in keys and not cuts and text.startswith("[", member.end()):
            cuts = _cuts(text, member.end())
            closed = _LIST_END.match(text, cuts[-1])
            end = closed.end() if closed else None
        else:
            end = _json.end_of(text, member.end())
        if end is None:
            return None
        at = end
    if len(cuts) < 3 or not _END.fullmatch(text, at) or len(text) - cuts[-1] + cuts[0] > _PAGE_BYTES:
        return None
    before, after = text[: cuts[0]], text[cuts[-1] :]
    lists = (text[start:end].lstrip()[1:] for start, end in pairwise(cuts))
    rows = (Row(None, number, f"{before}[{each}{after}") for number, each in enumerate(lists, 1))
    return _json.checked(spool(rows, file.scratch / "pages"))


def _cuts(text: str, at: int) -> list[int]:
    """Where the list begins, and where each page's last element ends."""
    cuts = [at]
    while (gap := _ELEMENT.match(text, at)) and (end := _json.end_of(text, gap.end())):
        if at - cuts[-1] >= _PAGE_BYTES:
            cuts.append(at)
        at = end
    return [*cuts, at]
