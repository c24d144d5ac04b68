"""What a cached result depends on, besides the evidence and the configuration."""

from importlib.metadata import version

import duckdb
import polars as pl

from reconcile.queries._steps import code_hash


def installation() -> tuple[str, ...]:
    """Another DuckDB may hash otherwise, and has other rules for time zones."""
    return code_hash("reconcile"), code_hash(), version("reconcile-audit"), duckdb.__version__, pl.__version__
