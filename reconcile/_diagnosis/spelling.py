"""Paths that may rightly have no value, so that only a similar key in the evidence shows them to be misspelt."""

from collections.abc import Iterator
from difflib import get_close_matches

from reconcile._config import Config, Source
from reconcile._database import Database, literal
from reconcile._schema import OFTEN_EMPTY
from reconcile.queries._fields import values_at

_LEAST_LIKENESS = 0.8  # `created_at` is no misspelling of `refunded_at`


def misspelt_paths(db: Database, config: Config) -> Iterator[str]:
    """A misspelt `reversed` would show refunded money as still owed, and a misspelt `not` would leave nothing out."""
    for source in config.sources.values():
        if source.role == "traces":  # a span keeps only some of its attributes
            continue
        settings = {field: f"columns.{column}" for column, field in source.columns.items() if column in OFTEN_EMPTY}
        settings |= {each.field: "where" for each in source.where if each.is_negated}
        for field, setting in settings.items():
            if near := _near_path(db, source, field):
                yield f"No row of {source.name} has {field!r}, which `{setting}` names. Did you mean {near!r}?"


def _near_path(db: Database, source: Source, field: str) -> str | None:
    steps = field.split(".")
    for depth in range(1, len(steps)):  # the column was checked at ingest
        step = steps[depth].removesuffix("[]")
        parents = values_at("record", ".".join(steps[:depth]))
        keys = f"""
            select split_part(unnest(json_keys(if_json(parent))), '.', 1) as key
            from (select unnest({parents}) as parent from mapped_records where source = {literal(source.name)})
        """
        if not db.execute(f"select 1 from ({keys}) where key = {literal(step)} limit 1").fetchall():
            known = dict(db.execute(f"select lower(key), min(key) from ({keys}) group by all").fetchall())
            for near in get_close_matches(step.lower(), known, 1, _LEAST_LIKENESS):
                return ".".join([*steps[:depth], steps[depth].replace(step, known[near], 1), *steps[depth + 1 :]])
            break
    return None
