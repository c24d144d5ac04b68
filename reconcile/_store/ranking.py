"""The order of the manifest. Of two states of a record the later counts, so a row read again keeps its place."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace

import polars as pl

from reconcile._config import Config
from reconcile._database import Database, connect, read_parquet
from reconcile._disk import publish, sha256
from reconcile._store.manifest import Part, readings
from reconcile._store.naming import may_be_packed
from reconcile._store.reading import content_hash, write_rows
from reconcile._store.store import Store

_WITH_STATES = ("messages", "effects")
"""The other roles tell of what is over, so workers' logs that grow side by side are spared a part for each ingest."""


@dataclass
class Ranking:
    config: Config
    store: Store
    before: list[Part]
    """The manifest, under today's names."""
    damaged: Collection[str]

    def in_order(self, kept: dict[int, Part], new: list[tuple[list[Part], list[Part]]]) -> list[Part]:
        """`kept` is what stays of each part, by its `id`. A `new` reading comes with the one that it has outgrown."""
        places = {id(part): place for place, part in enumerate(self.before)}
        stored = readings(self.before)
        latest = {(reading[0].source, reading[0].file): reading for reading in stored}
        known = {reading[0].identity: reading for reading in stored}
        by_size, by_source = defaultdict(list), defaultdict(list)
        for reading in stored:
            by_size[_size(reading)].append(reading)
        for part in self.before:
            by_source[part.source].append(part)
        placed, last = [(places[key], part) for key, part in kept.items()], []
        for parts, outgrown in new:
            first, own = parts[0], by_source[parts[0].source]
            old = known.get((outgrown or parts)[0].identity) or latest.get((first.source, first.file), [])
            is_same = old and old[0].fingerprint == first.fingerprint and old[0].checksum in (None, first.checksum)
            has_states = self.config.sources[first.source].role in _WITH_STATES
            if has_states and not old and (original := self._original(parts, by_size[_size(parts)])):
                placed[:0] = [(places[id(original[0])], part) for part in parts]
                continue
            if has_states and old and id(old[0]) not in kept:
                settled = _overtaken(old, own, is_same=bool(is_same))
                heads, parts = self._cut(parts, settled, is_sure=bool(is_same or outgrown))
                placed += [(places[id(was)], part) for was, part in zip(settled, heads, strict=False)]
            if is_same:
                placed += [(places[id(old[-1])], part) for part in parts]
            else:
                last += parts
                own += parts
        return [part for _, part in sorted(placed, key=lambda pair: pair[0])] + last

    def _original(self, parts: list[Part], equally_long: list[list[Part]]) -> list[Part] | None:
        """The reading whose file has only been compressed. Any other file with the same rows may be a new export."""
        for old in reversed(equally_long):
            if may_be_packed(old[0].file, parts[0].file) and not any(part.sha256 in self.damaged for part in old):
                with connect(self.store.scratch) as db:
                    if self._rows(db, old).equals(self._rows(db, parts)):
                        return old
        return None

    def _cut(self, parts: list[Part], old: list[Part], *, is_sure: bool) -> tuple[list[Part], list[Part]]:
        """A part for the rows of each `old` one, and the rest. Unless that `is_sure`, they must begin with those."""
        pairs = enumerate(zip(parts, old, strict=False))
        count_alike = next((no for no, (part, was) in pairs if part.sha256 != was.sha256), min(len(parts), len(old)))
        heads, rest = parts[:count_alike], parts[count_alike:]
        if count_alike == len(old) or not rest:
            return heads, rest
        with connect(self.store.scratch) as db:
            old, rows, start = old[count_alike:], self._rows(db, rest), 0
            sound = [was for was in old if was.sha256 not in self.damaged]
            old_rows = self._rows(db, sound) if sound else rows.clear()
            for was in old:
                count_rows = was.count_rows
                if was.sha256 not in self.damaged:
                    stored, old_rows = old_rows[:count_rows], old_rows[count_rows:]
                    if stored.equals(rows[start : start + count_rows]):
                        heads.append(was)
                        start += count_rows
                        continue
                    # What could not be read may have been a torn end, so it is the readable rows that are counted.
                    wanted = stored.filter("is_read")["row"]
                    ahead = rows[start:].with_row_index().filter("is_read")[: len(wanted)]
                    if not (is_sure or ahead["row"].equals(wanted)):
                        return [], parts
                    count_rows = ahead["index"][-1] + 1 if len(ahead) else 0
                heads.append(self._slice(db, rest, start, count_rows))
                start += heads[-1].count_rows
            rest = [self._slice(db, rest, start, len(rows))] if start < len(rows) else []
        cut = [
            replace(parts[0], count_rows=part.count_rows, sha256=part.sha256, continues=number > 0)
            for number, part in enumerate(heads + rest)
        ]
        return cut[: len(heads)], cut[len(heads) :]

    def _rows(self, db: Database, parts: list[Part]) -> pl.DataFrame:
        columns = f"line, item, {content_hash(parts[0].shape)} as row, problem is null as is_read"
        return pl.DataFrame(db.sql(f"select {columns} from {read_parquet(map(self.store.path, parts))}"))

    def _slice(self, db: Database, parts: list[Part], start: int, count_rows: int) -> Part:
        draft, rows = self.store.scratch / "slice.parquet", read_parquet(map(self.store.path, parts))
        count_rows = write_rows(db, f"from {rows} limit {count_rows} offset {start}", draft)
        part = replace(parts[0], count_rows=count_rows, sha256=sha256(draft))
        publish(draft, self.store.path(part))
        return part


def _size(reading: list[Part]) -> tuple[str, str, int]:
    return reading[0].source, reading[0].shape, sum(part.count_rows for part in reading)


def _overtaken(reading: list[Part], own: list[Part], *, is_same: bool) -> list[Part]:
    """Those of its parts that have another file's after them, among the source's `own`.

    A file that is the same stays where its last part is, so what follows that does not matter.
    """
    count = len(reading)
    for part in reversed(own):
        if count and part is reading[count - 1]:
            count -= 1
        elif not (is_same and count == len(reading)):
            break
    return reading[:count]
