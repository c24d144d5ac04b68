"""Did our AI agent do anything twice, and why?

The public API is the names in `__all__`, here, in `reconcile.connectors` and in `reconcile.journal`. Whatever has a
leading underscore in its path is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reconcile._api import audit, ingest, latest_audit
    from reconcile._diagnosis.result import Audit
    from reconcile._errors import ReconcileError

__all__ = ["Audit", "ReconcileError", "audit", "ingest", "latest_audit"]

# Loaded on first use, so that `reconcile --help` imports neither DuckDB nor Polars.
_HOMES = {
    "Audit": "_diagnosis.result",
    "ReconcileError": "_errors",
    "audit": "_api",
    "ingest": "_api",
    "latest_audit": "_api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'reconcile' has no attribute {name!r}")
    return getattr(import_module(f"reconcile.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
