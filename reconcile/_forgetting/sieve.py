"""Keeps forgotten rows out of the store, in whatever file or fetch they come again."""

import json
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial

import polars as pl

from reconcile._config import Config
from reconcile._database import connect, create_table, literal, read_parquet, register
from reconcile._disk import publish, sha256
from reconcile._forgetting.asking import asking_keys, customer_keys, lists_in_step, with_alias, without_asks
from reconcile._forgetting.bench import Bench, moment, open_bench
from reconcile._forgetting.names import alias, is_name, masked, without_encoded
from reconcile._schema import SHAPES
from reconcile._store.erasures import mark
from reconcile._store.ingest import Ingested, Progress, ingest_sources
from reconcile._store.jobs import Runner, run_here
from reconcile._store.manifest import Erasure, Part
from reconcile._store.reading import write_rows
from reconcile._store.store import Store


def catch_up(config: Config, store: Store, progress: Progress, run: Runner = run_here) -> Ingested:
    """Ingests all that is new and was not forgotten."""
    sieve = _Sieve(config, store)
    ingested = ingest_sources(config, store, progress, sieve=sieve, run=run)
    late = [_late_warning(store.erasures[number], count) for number, count in sorted(sieve.late.items())]
    return replace(ingested, warnings=ingested.warnings + late, rows_forgotten=sieve.count_gone)


def _late_warning(erasure: Erasure, count_rows: int) -> str:
    opening = f"A customer who was forgotten on {erasure.time[:10]} is named in {count_rows:,} more of the rows read"
    if not erasure.name["is_searched"]:
        return f"{opening}. To delete them, run `reconcile store --forget-customer` again."
    return (
        f"{opening}, and is called {alias(erasure)} in them. "
        f"To delete them with their requests, run `reconcile store --forget-customer {alias(erasure)}`."
    )


@dataclass
class _Sieve:
    config: Config
    store: Store
    late: Counter[int] = field(default_factory=Counter)
    """For each erasure, how many rows that it has never seen name its customer."""
    count_gone: int = 0

    def __call__(self, parts: list[Part]) -> list[Part]:
        erasures = self.store.erasures
        if not (due := self._concerned(parts)):
            return parts
        with open_bench(self.config, self.store, due, erasures[0].salt) as bench:
            sifted = dict(zip(map(id, due), sift(bench, self.config, self.store, erasures), strict=True))
            self.count_gone += bench.count("gone_rows")
            late = "select erasure_no, count(*) from named_rows where is_late group by erasure_no"
            self.late.update(dict(bench.db.execute(late).fetchall()))
        return [sifted.get(id(part), part) for part in parts]

    def _concerned(self, parts: list[Part]) -> list[Part]:
        """Most rows are spans, and most spans are newer than any erasure."""
        until = moment(max((each.until or 0 for each in self.store.erasures), default=0))
        if not (until and parts):
            return []
        with connect(self.store.scratch) as db:
            older = f"where (started_at >= timestamp '{until}') is not true limit 1"
            return [
                part
                for part in parts
                if part.shape == "records"
                or db.execute(f"select 1 from {read_parquet([self.store.path(part)])} {older}").fetchall()
            ]


def sift(bench: Bench, config: Config, store: Store, erasures: list[Erasure]) -> list[Part]:
    """The bench's parts without what is forgotten. New ones are in the store's folder, and not yet in its manifest."""
    _list_erasures(bench, erasures)
    bench.run("sieve")
    rewritten = _rewritten(bench, config, erasures)
    register(bench.db, "_rewritten", pl.DataFrame(rewritten, {"row_id": pl.Int64, "text": pl.String}, orient="row"))
    bench.db.execute("""
        create table changes_made as
        select row_id >> 32 as part_no, row_id & 4294967295 as row_no, text
        from (from _rewritten union all select row_id, null from gone_rows)
    """)
    changed = {number for (number,) in bench.db.execute("select distinct part_no from changes_made").fetchall()}
    return [_changed(bench, store, part, no) if no in changed else part for no, part in enumerate(bench.parts, 1)]


def _list_erasures(bench: Bench, erasures: list[Erasure]) -> None:
    columns = {"erasure_no": "integer", "kind": "varchar", "until": "timestamp"}
    create_table(
        bench.db, "erasures", columns, [(no, each.kind, moment(each.until)) for no, each in enumerate(erasures)]
    )
    bench.list_names("names", erasures)
    marks = [
        (number, meaning, each)
        for number, erasure in enumerate(erasures)
        for meaning in ("dropped", "spared", "masked")
        for each in getattr(erasure, meaning)
    ]
    kinds = {"erasure_no": pl.Int32, "meaning": pl.String, "mark": pl.String}
    register(bench.db, "_marks", pl.DataFrame(marks, kinds, orient="row"))
    bench.db.execute("""
        create table marks as from _marks;
        create view dropped_marks as select mark from marks where meaning = 'dropped'
    """)


def _rewritten(bench: Bench, config: Config, erasures: list[Erasure]) -> list[tuple[int, str]]:
    """The rows that stay with something taken out, each as JSON."""
    dropped, keys = {each for erasure in erasures for each in erasure.dropped}, asking_keys(config)
    in_step, naming = lists_in_step(config), customer_keys(config)

    def rewrite(text: str, message_id: str | None, erasure_nos: list[int] | None) -> str:
        text = without_encoded(text, [erasures[no] for no in erasure_nos or [] if erasures[no].name["is_searched"]])
        if message_id is not None:
            row = json.loads(text)
            row["record"] = without_asks(
                row["record"],
                keys,
                lambda value: mark(erasures[0].salt, f"asked {message_id} {value}") in dropped,
                in_step,
            )
            text = json.dumps(row)
        for erasure in (erasures[number] for number in erasure_nos or []):
            if erasure.name["is_searched"]:
                text = masked(text, erasure)
            else:
                text = with_alias(text, naming, partial(is_name, erasure=erasure), alias(erasure))
        return text

    if not (bench.count("asking_rows") or bench.count("masking_rows")):
        return []
    rows = bench.db.execute("""
        select row_id, text, message_id, erasure_nos
        from asking_rows
        full join (select row_id, list(erasure_no order by erasure_no) as erasure_nos from masking_rows group by row_id)
            using (row_id)
        join stored_texts using (row_id)
    """).fetchall()
    return [(row_id, left) for row_id, text, *rest in rows if (left := rewrite(text, *rest)) != text]


def _changed(bench: Bench, store: Store, part: Part, number: int) -> Part:
    columns = {name: kind for name, kind in SHAPES[part.shape].items() if name not in ("line", "item")}
    chosen = ", ".join(
        f"case when text is null then {name} else (text->{literal(name)})::{kind} end as {name}"
        if kind.endswith("[]")
        else f"case when text is null then {name} else (text->>{literal(name)})::{kind} end as {name}"
        for name, kind in columns.items()
    )
    rows = f"""
        select line, item, {chosen}
        from (select *, file_row_number as row_no from {read_parquet([store.path(part)])})
        left join (from changes_made where part_no = {number}) using (row_no)
        where part_no is null or text is not null
        order by row_no
    """
    draft = bench.folder / "changed.parquet"
    count_rows = write_rows(bench.db, rows, draft)
    part = replace(part, count_rows=count_rows, sha256=sha256(draft))
    publish(draft, store.path(part))
    return part
