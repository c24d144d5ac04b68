"""Refuses a mapping that does not fit its files, before a wrong file can enter the archive."""

from reconcile._config import Config, Source
from reconcile._errors import ReconcileError, suggest
from reconcile._schema import ROLES, plain_name
from reconcile._store.manifest import Part


def check_fields(config: Config, new: list[Part], parts: list[Part]) -> None:
    """Every new file must have the required columns, and some file of the source each other field."""
    for source in config.sources.values():
        _refuse_lists(config, source, [part for part in parts if part.source == source.name])
        for part in new:
            if part.source == source.name and part.fields:
                for column in ROLES[source.role].required:
                    _require(config, source, [part], source.columns.get(column, column), f"columns.{column}")
        if held := [part for part in parts if part.source == source.name and part.fields]:
            for column in (*ROLES[source.role].required, *source.columns):
                _require(config, source, held, source.columns.get(column, column), f"columns.{column}")
            for condition in source.where:
                _require(config, source, held, condition.field, "where")


def _refuse_lists(config: Config, source: Source, parts: list[Part]) -> None:
    columns = {plain_name(name) for part in parts for name in part.fields}
    for name in (*source.aliases, *source.aliases.values()):
        if "[]" in name and plain_name(name) not in columns and source.finds(name, columns):
            fix = "Name the whole list, without []. Its elements need the same keys in all exports."
            raise ReconcileError(
                config.place("sources", source.name, "aliases"), f"{name!r} is a path into a list", fix
            )


def _require(config: Config, source: Source, parts: list[Part], field: str, key: str) -> None:
    fields = sorted({name for part in parts for name in part.fields})
    if not source.finds(field, fields):
        fix = f"Set {key} in {config.place('sources', source.name)} to the column that holds it."
        raise ReconcileError(parts[-1].file, f"has no column {field!r}", f"{fix} {suggest(field, fields, 'Columns')}")
