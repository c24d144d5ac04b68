"""Finds connectors, built in or not, through their entry points."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from traceback import extract_tb

import duckdb
import polars as pl

from reconcile._errors import ReconcileError, listed, suggest
from reconcile.connectors._base import Connector
from reconcile.connectors._file import File


@cache
def _installed() -> dict[str, EntryPoint]:
    return {point.name: point for point in sorted(entry_points(group="reconcile.connectors"))}


def load(name: str, place: str) -> Connector:
    if name not in _installed():
        raise ReconcileError(place, f"no connector reads the format {name!r}", suggest(name, _installed(), "Formats"))
    point = _installed()[name]
    try:
        connector: Connector = point.load()()
    except Exception as error:
        problem = f"the connector {name!r} ({point.value}) does not load: {error!r}"
        raise ReconcileError(place, problem, "Repair or uninstall its package, or set `format`.") from error
    return connector


def read(connector: Connector, file: File) -> duckdb.DuckDBPyRelation | pl.DataFrame:
    """A fault in another package's connector is named as that package's."""
    try:
        return connector.read(file)
    except (ReconcileError, duckdb.Error, UnicodeError, OSError, MemoryError):  # which the reading deals with
        raise
    except Exception as error:
        kind, frame = type(connector), extract_tb(error.__traceback__)[:2][-1]
        if kind.__module__.startswith("reconcile."):
            raise
        problem = f"the connector {kind.__module__}:{kind.__name__} failed at line {frame.lineno}: {error!r}"
        raise ReconcileError(file.name, problem, "Repair its package, or leave this file out of `path`.") from error


def detect(file: File, role: str, place: str) -> str:
    """The format of `file`, or else its container, which is read as plain records."""
    connectors = {name: load(name, place) for name in _installed()}
    fitting = [name for name, connector in connectors.items() if role in connector.roles]
    for name in fitting:
        if connectors[name].recognises(file):
            return name
    if file.container in fitting:
        return file.container
    if file.is_empty:
        return fitting[0]
    fix = f"Formats for this role: {listed(fitting)}. For a plain log of tool calls, use the role calls."
    raise ReconcileError(file.name, f"is in no format known for the role {role}", fix)


def recognise(file: File) -> str | None:
    """The format of `file` whatever its role, or None if no connector is sure of it."""
    return next((name for name in _installed() if load(name, file.name).recognises(file)), None)
