"""Which stored rows count, and which times they do not reach."""

import hashlib
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from reconcile._config import Config, Source
from reconcile._schema import shape_of
from reconcile._store.inputs import fingerprint, size_in
from reconcile._store.manifest import Part
from reconcile._store.matching import would_match
from reconcile._store.store import Store


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:32]


def subject_of(source: Source) -> str:
    """What is asked for. Another server may answer the same question, and a query may be laid out anew."""
    live = source.live
    assert live
    asked = live.system, live.query.split(), live.stream, live.objects
    return digest(*asked, source.format, shape_of(source.role), *source.options.values())


def _counts(source: Source, subject: str) -> bool:
    return source.live is None or source.live.keep_earlier_rows or subject == subject_of(source)


def shelve(config: Config, store: Store) -> None:
    """A query is most often changed because it was wrong, and its rows could accuse someone."""
    held = [
        replace(part, is_shelved=not _counts(source, part.subject))
        if part.subject and (source := config.sources.get(part.source)) and source.live
        else part
        for part in store.held
    ]
    store.commit(held, store.bookmarks)


def shelved_warnings(config: Config, store: Store) -> Iterator[str]:
    """Only where an earlier query gave more, as when the system has forgotten rows since."""
    for source in config.sources.values():
        counts: dict[str | None, int] = {None: 0}
        for part in store.held:
            if part.source == source.name:
                subject = part.subject if part.is_shelved else None
                counts[subject] = counts.get(subject, 0) + part.count_rows
        if (most := max(counts.values())) > counts[None]:
            yield (
                f"{source.name} asks for other rows than it did, and has {counts[None]:,} where it had {most:,}. "
                "The earlier ones are kept and not audited; keep_earlier_rows = true audits them too."
            )


def joined(stretches: Iterable[Sequence[float]]) -> list[list[float]]:
    whole: list[list[float]] = []
    for start, end in sorted(map(tuple, stretches)):
        if whole and start <= whole[-1][1]:
            whole[-1][1] = max(whole[-1][1], end)
        else:
            whole.append([start, end])
    return whole


def unreached(config: Config, store: Store) -> list[tuple[str, datetime | None, datetime | None]]:
    """Each stretch of time from which rows were not fetched, or forgotten: its source, start and end, in UTC."""
    dates = [each.until for each in store.erasures if each.kind == "date" and each.until]
    found: list[tuple[str, datetime | None, datetime | None]]
    found = [(name, None, _moment(max(dates))) for name in config.sources if dates]
    for source in config.sources.values():
        bookmarks = [each for each in store.bookmarks if each.source == source.name and _counts(source, each.subject)]
        has_files = any(part.source == source.name and not part.subject for part in store.parts)
        if not bookmarks or (has_files and not source.live):
            continue
        reached = joined(stretch for each in bookmarks for stretch in each.reached)
        if source.live and reached:
            reached[-1][1] = math.inf  # it has just been fetched
        edges = [0, *(edge for stretch in reached for edge in stretch), math.inf]
        between = zip(edges[::2], edges[1::2], strict=True)
        found += [(source.name, _moment(start), _moment(end)) for start, end in between if start < end]
    return found


def left_behind(config: Config, store: Store) -> list[tuple[str, str, datetime | None]]:
    """Each source that seems renamed, its former name, and when the newest file that only that one has was written."""
    held = {(part.source, part.fingerprint) for part in store.parts}
    newest: dict[tuple[str, str], int] = {}
    for part in (each for each in store.parts if each.source not in config.sources and each.count_rows):
        heirs = [
            source.name
            for source in config.sources.values()
            if shape_of(source.role) == part.shape and any(would_match(path, part.file) for path in source.paths)
        ]
        if heirs and not any((heir, part.fingerprint) in held for heir in heirs) and not _has_grown(config, part):
            newest[heirs[0], part.source] = max(part.modified_ns, newest.get((heirs[0], part.source), 0))
    return [(*names, _moment(written_ns / 1e9)) for names, written_ns in newest.items()]


def _has_grown(config: Config, part: Part) -> bool:
    with suppress(OSError, ValueError):
        return fingerprint(config.path.parent / part.file, size_in(part.fingerprint)) == part.fingerprint
    return False


def forgetful(config: Config) -> list[tuple[str, datetime | None]]:
    """Each source whose system does not say what it has deleted, and the time from which its user vouches for it."""
    return [
        (source.name, None if live.complete_since is None else _moment(max(live.complete_since, 1)))
        for source in config.sources.values()
        if (live := source.live) and live.forgets_silently and source.role != "events"  # a process may run for months
    ]


def _moment(seconds: float) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None) if 0 < seconds < math.inf else None
