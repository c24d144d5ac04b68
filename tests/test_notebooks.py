"""SQL on an audit: from Python, from the command line, from a notebook and from the docs."""

import csv
import io
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager, suppress
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import nbformat
import polars as pl
import pytest
from billing import command, double_charge
from nbclient import NotebookClient
from scene import Scene

import reconcile

ROOT = Path(__file__).parent.parent
PAGE = (ROOT / "docs/notebooks.md").read_text(encoding="utf-8")
QUERIES = dict(re.findall(r"### (.+)\n\n```sql\n([^`]+)```", PAGE))
HOSTILE = "=1+1\x1b[2J"


@pytest.fixture(scope="module")
def executed(tmp_path_factory):
    """The example notebook, after a real kernel ran it, and the folder in which it made the demo."""
    folder = tmp_path_factory.mktemp("notebook")
    notebook = nbformat.read(ROOT / "examples/audit.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "commit the notebook without outputs"
    with pytest.MonkeyPatch.context() as patch:
        # So that a kernel of the developer's own cannot stand in for this environment's.
        for name in ("JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
            patch.setenv(name, str(folder / name))
        NotebookClient(notebook, timeout=300, resources={"metadata": {"path": folder}}).execute()
    return notebook, folder / "reconcile-demo"


@pytest.fixture(scope="module")
def sample(executed):
    return reconcile.latest_audit(config=executed[1] / "reconcile.toml")


def odd_scene(folder):
    scene = Scene(folder).background()
    scene.preamble = 'timezone = "Asia/Tokyo"'
    double_charge(scene, "A", 0, customer=HOSTILE, currency="<script>")
    return scene


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    return odd_scene(tmp_path_factory.mktemp("odd")).audit()


def sql(audit, query, *options):
    return command("sql", query, "--store", audit.path.parent.parent, *options)


def test_the_example_notebook_shows_the_audit(executed, sample):
    shown = [output["data"] for cell in executed[0].cells for output in cell.get("outputs", []) if "data" in output]
    assert "<h3>August 2026: findings</h3>" in shown[0]["text/html"]
    assert f"{sample.summary['findings']['duplicate']} duplicates" in shown[0]["text/html"]
    assert len(shown) == 6
    assert not any("shape: (0," in data["text/plain"] for data in shown)


def by(rows, key, value):
    totals = Counter()
    for row in rows.to_dicts():
        totals[row[key]] += row[value]
    return +totals


def owed(summary):
    return +Counter({row["currency"]: Decimal(row["open"]) for row in summary["money"]})


def duplicates(summary):
    return Counter({name: tool["duplicates"] for name, tool in summary["tools"].items()})


CHECKS = {
    "What is yet to be reversed": lambda rows, summary: (
        by(rows, "currency", "to_reverse") == owed(summary) and "tool" in rows.columns
    ),
    "What each cause cost": lambda rows, summary: by(rows, "cause", "duplicates") == Counter(summary["causes"]),
    "Days on which calls and effects disagree": lambda rows, summary: (
        rows["difference"].sum() == sum(tool["effects"] - tool["calls"] for tool in summary["tools"].values())
    ),
    "Whether a fix held": lambda rows, summary: (
        by(rows.filter(month=pl.date(2026, 8, 1)), "tool", "duplicates") == duplicates(summary)
    ),
    "Duplicates by version of the agent": lambda rows, summary: (
        rows["duplicates"].sum() == duplicates(summary).total() and rows["version"].count() > 1
    ),
    "Calls that reported failure and took effect": lambda rows, summary: (
        len(rows) >= summary["findings"]["unacknowledged_effect"] and rows["took"].min() > timedelta(0)
    ),
    "Messages that were delivered more than once": lambda rows, summary: (
        (rows["deliveries"] - 1).sum() == summary["bridge"]["redelivered"]
    ),
    "Duplicates within 15 minutes after a crash": lambda rows, summary: "restart_replay" in rows["cause"],
    "The story of the largest open duplicate in euros": lambda rows, summary: (
        rows.filter(step="effect")["status"].head(2).to_list() == ["original", "duplicate"]
    ),
    "What each column means": lambda rows, summary: "open_amount" in rows["column_name"],
}


@pytest.mark.parametrize("title", sorted(QUERIES.keys() | CHECKS.keys()))
def test_a_query_of_the_docs(sample, title):
    rows = sample.sql(QUERIES[title])
    assert len(rows)
    assert CHECKS[title](rows, sample.summary), rows


def test_the_python_of_the_docs_runs(odd, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(odd.path.parents[2], tmp_path / "odd"))
    exec("\n".join(re.findall(r"```python\n([^`]+)```", PAGE)), {})
    assert "lineage" in capsys.readouterr().out


def test_every_table_and_column_is_described(odd):
    tables = odd.sql("select table_name, comment from duckdb_tables()")
    columns = odd.sql(QUERIES["What each column means"])
    assert set(columns["table_name"]) == set(tables["table_name"])
    for described in (tables, columns):
        assert described.filter(pl.col("comment").fill_null("") == "").to_dicts() == []
    documented = re.findall(r"^\| `(\w+)` \|", PAGE.partition("## Tables")[2], re.MULTILINE)
    assert sorted(documented) == sorted(tables["table_name"])


def test_every_public_name_is_documented():
    assert [name for name in reconcile.__all__ if not re.search(rf"\| `{name}\b", PAGE)] == []


def test_the_display_escapes_the_evidence(odd):
    assert "&lt;SCRIPT&gt;" in odd._repr_html_()
    assert "<script" not in odd._repr_html_().lower()


def test_frames_take_whatever_a_query_gives(odd):
    query = """
        select 1 as a, 2 as a, 3 as a_1, interval 90 second as gap, [interval 1 day] as gaps, {'k': [1]} as nested,
            union_value(n := 7) as either, (select min(time) from effects) as time
    """
    [row] = odd.sql(query).to_dicts()
    assert row.pop("time").isoformat() == "2026-08-10T19:00:01.500000+09:00"
    assert row == {
        **{"a": 1, "a_2": 2, "a_1": 3, "gap": timedelta(seconds=90), "gaps": "[1 day]"},
        **{"nested": {"k": [1]}, "either": "7"},
    }
    assert odd.sql("pivot (select finding from findings) on finding").to_dicts() == [{"duplicate": 1}]


def test_the_table_is_plain_text(odd):
    done = sql(odd, "select customer, amount, decision, [amount::int] as amount from findings")
    assert done.stdout.splitlines() == [
        "customer     amount  decision  amount",
        "-----------  ------  --------  ------",
        r"=1+1\x1b[2J   10.00  NULL      [10]",
    ]


def test_csv_keeps_values_exact_and_formulas_harmless(odd):
    query = """
        select customer as "@a", -amount as a, 0.001 as a, e'two\\n"lines"' as text, null as nothing,
            {'k': [interval 1 day]} as nested, '+x'::enum('+x') as kind
        from findings
    """
    assert list(csv.reader(io.StringIO(sql(odd, query, "--csv").stdout))) == [
        ["'@a", "a", "a", "text", "nothing", "nested", "kind"],
        [f"'{HOSTILE}", "-10.00", "0.001", 'two\n"lines"', "", "{'k': [1 day]}", "'+x"],
    ]


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_csv_cannot_drive_a_terminal(odd):
    screen, terminal = os.openpty()
    arguments = ["sql", "select customer from findings", "--csv", "--store", odd.path.parent.parent]
    subprocess.run([sys.executable, "-m", "reconcile", *arguments], stdout=terminal, check=True)
    os.close(terminal)
    shown = b""
    with os.fdopen(screen, "rb", buffering=0) as file, suppress(OSError):
        while chunk := file.read(1000):
            shown += chunk
    assert shown.split() == [b"customer", rb"'=1+1\x1b[2J"]


def test_a_huge_result_is_cut_in_the_table_and_whole_in_csv(odd):
    done = sql(odd, "select * from range(10_000_000_000)")
    assert len(done.stdout.splitlines()) == 1002
    assert "--csv gives them all" in done.stderr
    lines = sql(odd, "select * from range(300_000) order by all desc", "--csv").stdout.splitlines()
    assert lines[1:] == list(map(str, reversed(range(300_000))))


@pytest.mark.parametrize("query", ["show tables", "describe daily", "summarize daily", "explain from calls"])
def test_queries_about_the_tables_work(odd, query):
    assert "calls" in sql(odd, query).stdout
    assert "calls" in sql(odd, query, "--csv").stdout


@pytest.mark.parametrize(
    ("query", "advice"),
    [
        ("select * from finding", "Tables: bridge, calls"),
        ("selec 1", "syntax error"),
        ("", "no result"),
        ("select if(range < 200_000, range, error('halfway')) from range(300_000) order by 1", "halfway"),
        ("delete from findings", "read-only"),
        ("create table mine as select 1", "read-only"),
        ("select 1; copy findings to 'leak.csv'", "read-only"),
        ("attach 'other.duckdb'", "read-only"),
    ],
)
@pytest.mark.parametrize("options", [(), ("--csv",)])
def test_a_query_that_cannot_run_gets_one_message(odd, query, advice, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = sql(odd, query, *options)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert advice in done.stderr
    assert not list(tmp_path.iterdir())


def test_without_an_audit_sql_says_how_to_get_one(tmp_path):
    done = command("sql", "select 1", "--store", tmp_path / "store")
    assert done.returncode == 2
    assert "Run `reconcile audit --month last`" in done.stderr
    assert not (tmp_path / "store").exists()


@contextmanager
def holding(script, path):
    """Another process, which stops at `hold()` until its input is closed."""
    script = f"import sys\ndef hold(): print('held', flush=True); sys.stdin.read()\n{script}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script, path], **pipes) as process:
        assert process.stdout.readline() == "held\n"
        yield process


def test_an_open_notebook_does_not_block_the_job(odd, tmp_path):
    scene = odd_scene(shutil.copytree(odd.path.parents[2], tmp_path / "odd"))

    def notebook(audit, read_only):
        script = f"""
import duckdb
db = duckdb.connect(sys.argv[1], read_only={read_only})
hold()
print(db.sql("select count(*) from effects").fetchall())
"""
        return holding(script, audit.path)

    audit = reconcile.latest_audit(config=scene.write())
    for count, read_only in ((6, True), (8, False)):
        with notebook(audit, read_only) as process:
            assert len(audit.sql("from effects")) == count
            double_charge(scene, f"B{count}", 100 * count)
            audit = scene.audit()
            assert f"Effects of charge went from {count} to {count + 2}." in audit.summary["changes"]
            assert process.communicate()[0] == f"[({count},)]\n"


def test_a_running_job_does_not_block_a_notebook(odd, cli):
    script = """
from pathlib import Path
from reconcile._store.store import open_store
with open_store(Path(sys.argv[1])):
    hold()
"""
    store = odd.path.parent.parent
    with holding(script, store):
        assert cli("sql", "select count(*) as n from findings", "--csv", "--store", store).stdout == "n\n1\n"
