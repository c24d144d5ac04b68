"""Refuses a mapping that does not fit its files, before a wrong file can enter the archive."""

import re

from reconcile._config import Config, Source
from reconcile._errors import ReconcileError, suggest
from reconcile._schema import ROLES, plain_name
from reconcile._store.manifest import Part


def check_fields(config: Config, new: list[Part], parts: list[Part]) -> None:
    """Every new file must have the required columns, and some file of the source each other field."""
    for source in config.sources.values():
        _refuse_paths(config, source, [part for part in parts if part.source == source.name])
        for part in new:
            if part.source == source.name and part.fields:
                for column in ROLES[source.role].required:
                    _require(config, source, [part], source.columns.get(column, column), f"columns.{column}")
        if held := [part for part in parts if part.source == source.name and part.fields]:
            for column in (*ROLES[source.role].required, *source.columns):
                _require(config, source, held, source.columns.get(column, column), f"columns.{column}")
            for condition in source.where:
                _require(config, source, held, condition.field, "where")


def _refuse_paths(config: Config, source: Source, parts: list[Part]) -> None:
    columns = {plain_name(name) for part in parts for name in part.fields}
    for name in (*source.aliases, *source.aliases.values()):
        if plain_name(name) not in columns and re.split(r"\.|\[\]", plain_name(name))[0] in columns:
            fix = "An alias renames a whole column. Give both exports the same keys inside it."
            raise ReconcileError(config.place("sources", source.name, "aliases"), f"{name!r} is a path", fix)


def _require(config: Config, source: Source, parts: list[Part], field: str, key: str) -> None:
    fields = source.known_as({name for part in parts for name in part.fields})
    if not any(re.match(rf"{re.escape(plain_name(name))}($|\.|\[\])", plain_name(field)) for name in fields):
        fix = f"Set {key} in {config.place('sources', source.name)} to the column that holds it."
        raise ReconcileError(parts[-1].file, f"has no column {field!r}", f"{fix} {suggest(field, fields, 'Columns')}")
