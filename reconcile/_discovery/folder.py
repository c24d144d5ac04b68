"""The files below a folder that may be evidence, and the patterns that will match them and their successors."""

import glob
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from reconcile._discovery.words import words_of
from reconcile.connectors._unpack import members

_OUTPUTS = {"audit.json", "findings.csv", "report.html"}
_NO_EVIDENCE = re.compile(r"(?i)\.(toml|md|rst|html?|pdf|docx?|pptx?|png|jpe?g|gif|svg|py|ipynb|sh|sql|ya?ml|lock)$")
_MONTHS = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?"
)
_ULID = r"0[\da-hjkmnp-tv-z]{25}"
_HASH = rf"{_ULID}|[\da-f]{{8}}(-[\da-f]{{4}}){{3}}-[\da-f]{{12}}|[\da-f]{{8,}}|[a-f]*\d[\da-f]{{5,}}"
# Dates, serial numbers, hashes, and the marks of a second download.
_CHANGING = re.compile(rf"(?i)(?<![^\W_])({_HASH}|{_MONTHS}|copy)(?![^\W\d_])|(?<![a-su-z])\d+|\d+(?![\da-su-y])")
_RUN = re.compile(r"[-_ (]*\0([-_ .:()TZ]*\0)*Z?\)?")
_SUFFIX = re.compile(r"(?i)(\.[a-z][a-z\d]{1,7}){1,3}$")


def list_files(folder: Path, skipped: dict[str, str]) -> list[str]:
    """Paths from `folder`, which go on into a zip of several files. What is no evidence goes into `skipped`."""
    names = []
    for here, folders, files in os.walk(folder, onerror=lambda error: skipped.update({error.filename: "unreadable"})):
        base = Path(here).relative_to(folder)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")) and name != "node_modules")
        if "manifest.json" in files and {"parts", "audits"} <= set(folders):
            skipped[f"{base.as_posix()}/"], folders[:] = "a store of reconcile's", []
            continue
        for link in (name for name in folders if Path(here, name).is_symlink()):
            skipped[f"{(base / link).as_posix()}/"] = "a link to a folder, which is not followed"
        outputs = _OUTPUTS if set(files) >= _OUTPUTS else set()
        if outputs:
            skipped[f"{base.as_posix()}/report.html"] = "an earlier audit, with its audit.json and findings.csv"
        for file in sorted(name for name in files if not name.startswith((".", "~$")) and name not in outputs):
            for name in _inside(folder, (base / file).as_posix()):
                if _NO_EVIDENCE.search(name) or not (folder / base / file).is_file():
                    skipped[name] = "not an export"
                elif re.search("[\ud800-\udfff]", name):
                    skipped[name] = "its name is not UTF-8; rename it"
                else:
                    names.append(name)
    return names


def _inside(folder: Path, name: str) -> list[str]:
    with suppress(OSError):  # reading it will say what is wrong
        if (folder / name).is_file():
            return [f"{name}/{member}" for member in members(folder / name)] or [name]
    return [name]


def family_of(name: str) -> str:
    """The name, with NUL for each stretch that changes from one export to the next."""
    suffix = _suffix(name)
    return _RUN.sub("\0", _CHANGING.sub("\0", name.removesuffix(suffix))) + suffix


def stem_of(name: str) -> str:
    """The words that the files of a family share, or else those of their folder."""
    path = PurePosixPath(family_of(name).removesuffix(_suffix(name)))
    return next(filter(None, map(words_of, reversed(path.parts))), "")


def patterns_for(names: Collection[str], everything: Collection[str]) -> list[str]:
    """For each family, the widest pattern that takes in no file of another kind."""
    others = [*(name for name in everything if name not in names), *_OUTPUTS, "reconcile.toml"]
    patterns: list[str] = []
    for name in sorted(names, key=lambda name: (len(family_of(name)), name)):
        if not any(_matches(name, pattern) for pattern in patterns):
            patterns.append(next(each for each in _patterns(name) if not any(_matches(n, each) for n in others)))
    return [f"./{pattern}" if pattern.startswith("~") else pattern for pattern in patterns]


def _patterns(name: str) -> Iterator[str]:
    suffix = _suffix(name)
    stem = glob.escape(family_of(name).removesuffix(suffix))
    if not stem.rpartition("/")[2].strip("\0") and "/" not in stem:
        stem = ""  # all the files of a type in the top folder would be too many
    if stem:
        yield stem.removesuffix("\0").replace("\0", "*") + "*" + suffix
    yield re.sub(r"\d+([-_.]\d+)*", "[0-9]*", glob.escape(name.removesuffix(suffix))) + suffix
    yield glob.escape(name)


def _matches(name: str, pattern: str) -> bool:
    parts, wanted = name.split("/"), pattern.split("/")
    # A pattern that names a zip takes all the files in it.
    fits = len(parts) == len(wanted) or (len(parts) > len(wanted) and parts[len(wanted) - 1].lower().endswith(".zip"))
    return fits and all(map(fnmatchcase, parts, wanted))


def _suffix(name: str) -> str:
    return found[0] if (found := _SUFFIX.search(name)) else ""
