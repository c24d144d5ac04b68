"""Stores a live source's new rows, a batch at a time, each batch with the cursor that it earned."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from reconcile._config import Config, Source
from reconcile._database import Database, connect, read_parquet
from reconcile._disk import publish, sha256
from reconcile._live.feed import BrokenOff, Feed, Page
from reconcile._live.feeds import open_feed
from reconcile._store.checks import check_fields
from reconcile._store.erasures import Sieve
from reconcile._store.inputs import Input
from reconcile._store.manifest import Bookmark, Part
from reconcile._store.reach import digest, joined, subject_of
from reconcile._store.reading import content_hash, read_part, write_rows
from reconcile._store.store import Store

BATCH_BYTES = 32 << 20
BATCH_SECONDS = 60
_PART_ROWS = 200_000


def fetch(config: Config, source: Source, store: Store, tell: Callable[[int], None], sieve: Sieve) -> int:
    """Gives the number of new rows, and tells how many have come so far."""
    assert source.live
    live, subject = source.live, subject_of(source)
    feed = open_feed(source, live, config.place("sources", source.name), config.path.parent)
    origin = digest(feed.origin, live.cursor, live.since, live.overlap)
    bookmark = next(
        (each for each in store.bookmarks if (each.source, each.subject) == (source.name, subject)),
        Bookmark(source.name, subject, origin, {}, None, []),
    )
    if bookmark.origin != origin:
        bookmark = replace(bookmark, origin=origin, cursor={}, began=None)
    with connect(store.scratch) as db:
        fetching = _Fetching(config, store, feed, db, bookmark, tell, sieve)
        if bookmark.began is not None:
            fetching.run(bookmark.began)
        fetching.run(time.time())
    check_fields(config, [], fetching.own(store.parts))
    return fetching.count_new


@dataclass
class _Fetching:
    config: Config
    store: Store
    feed: Feed
    db: Database
    bookmark: Bookmark
    tell: Callable[[int], None]
    sieve: Sieve
    count_seen: int = 0
    count_new: int = 0
    batch: list[str] = field(default_factory=list)
    """In memory, so that prompts are on the disk only while they are read."""

    def run(self, began: float) -> None:
        size, due = 0, time.monotonic() + BATCH_SECONDS
        self.tell(self.count_seen)
        try:
            with closing(self.feed.pages(self.bookmark.cursor, began)) as pages:
                for page in pages:
                    self._take(page, began)
                    size += sum(map(len, page.rows))
                    if page.reached or size >= BATCH_BYTES or time.monotonic() >= due:
                        self._commit()
                        size, due = 0, time.monotonic() + BATCH_SECONDS
                        if self.feed.source.role == "traces":
                            self.batch += page.rows  # a span is understood by its neighbours, so batches overlap
        except BrokenOff as error:
            self._commit()
            kept = " What was fetched is stored, and the next run goes on from there." if self.count_new else ""
            raise BrokenOff(error.place, error.problem, error.fix + kept) from None

    def own(self, parts: list[Part]) -> list[Part]:
        return [part for part in parts if part.source == self.bookmark.source]

    def _take(self, page: Page, began: float) -> None:
        self.batch += page.rows
        self.bookmark = replace(self.bookmark, cursor=page.cursor, began=began)
        if page.reached:
            self.bookmark = replace(self.bookmark, began=None, reached=joined([*self.bookmark.reached, page.reached]))
        self.count_seen += len(page.rows)
        self.tell(self.count_seen)

    def _commit(self) -> None:
        held, mine = self.store.held, self.bookmark
        if self.batch:
            with TemporaryDirectory(dir=self.store.scratch) as scratch:
                held = self._with_batch(Path(scratch))
            self.batch = []
        others = [each for each in self.store.bookmarks if (each.source, each.subject) != (mine.source, mine.subject)]
        self.store.commit(held, sorted([*others, mine], key=lambda each: (each.source, each.subject)))

    def _with_batch(self, scratch: Path) -> list[Part]:
        """The store's parts, with those rows of the batch that they lack."""
        read, merged = scratch / "read.parquet", scratch / "merged.parquet"
        part = self._read(scratch / "rows.jsonl", read)
        check_fields(self.config, [part], [*self.own(self.store.parts), part])
        if self.store.erasures:
            publish(read, self.store.path(part))
            [part] = self.sieve([part])
            read = self.store.path(part)
        earlier = [each for each in self.own(self.store.parts) if each.subject == part.subject]
        count_new = self._find_new(read, earlier, part.shape)
        if not count_new:
            return self.store.held
        last = [each for each in earlier[-1:] if each.file == part.file and each.count_rows < _PART_ROWS]
        count_last = sum(each.count_rows for each in last)
        rows = [f"from {read_parquet([self.store.path(each)])}" for each in last]
        rows += [f"select * replace (null::bigint as line, (new.rowid + {count_last + 1})::integer as item) from new"]
        write_rows(self.db, " union all ".join(rows), merged)
        checksum = sha256(merged)
        part = replace(
            part,
            fingerprint=f"{merged.stat().st_size}:{checksum[:32]}",
            fields=sorted({name for each in (*last, part) for name in each.fields}),
            count_rows=count_last + count_new,
            sha256=checksum,
        )
        publish(merged, self.store.path(part))
        self.count_new += count_new
        return [*(each for each in self.store.held if each not in last), part]

    def _read(self, raw: Path, draft: Path) -> Part:
        source = self.feed.source
        with raw.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            file.writelines(f"{row}\n" for row in self.batch)
        format = source.format or self.feed.format or (None if source.role == "traces" else "jsonl")
        name = (
            f"{source.name} from {self.feed.live.system}, fetched in {datetime.fromtimestamp(time.time(), UTC):%Y-%m}"
        )
        part = read_part(Input(replace(source, format=format), self.feed.place, raw, name, "", 0), draft)
        return replace(part, subject=self.bookmark.subject)

    def _find_new(self, read: Path, earlier: list[Part], shape: str) -> int:
        """Makes the table `new`."""
        content = content_hash(shape)
        self.db.execute(f"create or replace table batch as select *, {content} as content from {read_parquet([read])}")
        if earlier:
            hashes = read_parquet([self._hashes(part, content) for part in earlier])
            self.db.execute(f"delete from batch where content in (from {hashes} semi join batch using (content))")
        self.db.execute("create or replace table new as select * exclude (content) from batch order by line, item")
        [(count_new,)] = self.db.execute("select count(*) from new").fetchall()
        return int(count_new)

    def _hashes(self, part: Part, content: str) -> Path:
        """A part's rows are hashed once in its life, or until DuckDB, which writes them out for that, changes."""
        path = self.store.derived(part, f"md5-{duckdb.__version__}.parquet")
        with suppress(duckdb.Error):
            if self.db.execute(f"select count(*) from {read_parquet([path])}").fetchall() == [(part.count_rows,)]:
                return path
        draft = self.store.scratch / path.name
        write_rows(self.db, f"select {content} as content from {read_parquet([self.store.path(part)])}", draft)
        publish(draft, path)
        return path
