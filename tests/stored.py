"""What the tests of the store share: its rows, read as a stranger would read them."""

import json

import polars as pl

import reconcile

HEADER = "effect_id,time,order,note\n"
CONFIG = '[sources.it]\nrole = "{role}"\npath = "{path}"\n{format}[tools.charge]\nmatch = {{ order = "order" }}\n'


def one_source(folder, path="*.csv", role="effects"):
    format = 'format = "csv"\n' if path.endswith(".csv") else ""  # detecting it costs more than reading
    (folder / "reconcile.toml").write_text(CONFIG.format(role=role, path=path, format=format))
    return folder / "reconcile.toml"


def effects(*numbers, note=""):
    return "".join(f"e{number},2026-08-10T12:00:00Z,order {number},{note}\n" for number in numbers)


def append(path, text):
    with path.open("a", newline="") as file:
        file.write(text)


def manifest(store):
    return json.loads((store / "manifest.json").read_text())


def path_of(store, part):
    return store / "parts" / f"{part['sha256'][:32]}.parquet"


def rows(store):
    """In the order in which they count, each with its source and file."""
    return [
        {"source": part["source"], "file": part["file"], **row}
        for part in manifest(store)["parts"]
        for row in pl.read_parquet(path_of(store, part)).to_dicts()
    ]


def ids(store):
    return [json.loads(row["record"])["effect_id"] for row in rows(store) if row["source"] in ("it", "effects")]


def strays(store):
    """The files in the store that nothing lists."""
    listed = {path_of(store, part) for part in manifest(store)["parts"]}
    found = [*store.glob("parts/*"), *store.glob("scratch/*"), *store.rglob(".*")]
    return [path.name for path in found if path not in listed]


def files_with(store, text):
    """Parquet is compressed, so it is opened. So is an audit, but forgetting leaves none."""

    def content(path):
        return pl.read_parquet(path).write_json().encode() if path.suffix == ".parquet" else path.read_bytes()

    found = [path for path in store.rglob("*") if path.is_file()]
    return [path.name for path in found if path.suffix == ".duckdb" or text.lower().encode() in content(path).lower()]


def whole(config):
    reconcile.ingest(config, store=config.parent / "whole")
    return rows(config.parent / "whole")
