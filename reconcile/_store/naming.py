"""What files' names say of their order. Modification times say less, since a copy or a checkout resets them."""

import re
from collections.abc import Collection
from posixpath import splitext

_PACKING = re.compile(r"\.(gz|zst|bz2|xz)$")
_ROTATED = re.compile(r"(?P<log>.+\.[A-Za-z]\w*)[.-](?:(?P<age>\d{1,3})|(?P<date>\d{4}[\dT_.:-]*))")
# As the OpenTelemetry Collector rotates a file.
_STAMPED = re.compile(r"(?P<stem>.+)-\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d\.\d{3}(-size|-time)?(?P<suffix>\.\w+)")
_BEFORE_SUFFIX = re.compile(r"(\.\d{1,3}|[._-]20\d\d[._-]?\d\d[._-]?\d\d[\dT_.:-]*Z?)(?=\.[A-Za-z]\w*$)")
_SAVED_AGAIN = re.compile(r"(?P<stem>.+?) ?\((?P<number>\d{1,3})\)(?P<suffix>\.\w+)")


def oldest_first(names: Collection[str]) -> list[str]:
    """log.csv.2, log.csv.1, log.csv, then log (1).csv, as a browser names a second download."""
    # A log is not rotated to .00, but `split` names its pieces so, and counts up.
    in_pieces = {_key(name)[0] for name in names if re.search(r"\.0\d+$", unpacked_name(name))}

    def key(name: str) -> tuple[str, int, str]:
        family, rank, date = _key(name)
        return family, -rank if family in in_pieces else rank, date

    return sorted(names, key=key)


def log_of(name: str) -> str:
    """The name that a file had before it was rotated, or else its own."""
    unpacked = unpacked_name(name)
    if found := _STAMPED.fullmatch(unpacked):
        return found["stem"] + found["suffix"]
    return found["log"] if (found := _ROTATED.fullmatch(unpacked)) else name


def possible_logs_of(name: str) -> set[str]:
    """With `app.log` for `app.1.log` or `app-20260801.log`, which the name alone does not show to be rotated."""
    return {name, log_of(name), _BEFORE_SUFFIX.sub("", unpacked_name(name))}


def conceivable_logs_of(name: str) -> set[str]:
    """With any count or date left out, as in `app-1.log.gz`, which may as well be one worker's among several."""
    stem, suffix = splitext(unpacked_name(name))
    starts = (found.start() for found in re.finditer(r"[._-](?=\d[\dT_.:-]*Z?$)", stem))
    return possible_logs_of(name) | {stem[:start] + suffix for start in starts}


def rotation_form(log: str, name: str) -> str | None:
    """If `name` is the log's with a count or a date in it, what all the names of that way of rotating share."""
    stem, suffix = (re.escape(each) for each in splitext(log))
    found = re.fullmatch(
        rf"{stem}((?:{suffix})?(?:[._-]\d[\dT_.:-]*Z?(?:-size|-time)?)?(?:{suffix})?)", unpacked_name(name)
    )
    return found and re.sub(r"\d+", lambda digits: "9" if len(digits[0]) < 4 else "9999", found[1])


def unpacked_name(name: str) -> str:
    return _PACKING.sub("", name)


def may_be_packed(name: str, packed: str) -> bool:
    """Whether `packed` is named as that file would be once it is compressed, and perhaps rotated or moved."""
    one, other = (_key(each.rpartition("/")[2])[0] for each in (name, packed))
    return one == other and bool(_PACKING.search(packed)) and not _PACKING.search(name)


def _key(name: str) -> tuple[str, int, str]:
    """The name that it stems from, and its place among those that do."""
    name = unpacked_name(name)
    if found := _ROTATED.fullmatch(name):
        return _padded(found["log"]), -1 - int(found["age"] or 0), _padded(found["date"] or "")
    if found := _SAVED_AGAIN.fullmatch(name):
        return _padded(found["stem"] + found["suffix"]), int(found["number"]), ""
    return _padded(name), 0, ""


def _padded(name: str) -> str:
    """So that 9 comes before 10."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), name)
