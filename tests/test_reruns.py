"""Running an audit again, and what the command says and returns."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal
from types import SimpleNamespace

import pytest
from billing import command, double_charge, reusing
from scene import DAY, Scene

import reconcile
from reconcile._diagnosis.catalogue import CAUSES
from reconcile.reports._harm import overview
from reconcile.reports._terminal import print_summary


def outputs(folder):
    return {name: (folder / name).read_bytes() for name in ("findings.csv", "audit.json", "report.html")}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """One store's history. Each run has the command's result, its files, and the audit that was latest after it."""
    scene = Scene(tmp_path_factory.mktemp("shop")).background()
    runs = SimpleNamespace()

    def run(name, month, *options):
        out, runs.config = tmp_path_factory.mktemp(name), scene.write()  # written anew, even if with the same content
        done = command("audit", "--month", month, "--config", runs.config, "--out", out, *options)
        audit = reconcile.latest_audit(config=runs.config)
        kept = {path: path.read_bytes() for path in audit.path.parent.iterdir()}
        setattr(runs, name, SimpleNamespace(done=done, files=outputs(out), audit=audit, kept=kept))

    run("clean", "2026-08", "--check")
    double_charge(scene, "A", 0, customer="ann@customer.test")
    scene.healthy("slow", 100, has_effect=False)
    run("found", "2026-08", "--check")
    run("july", "2026-07", "--check")
    run("identical", "2026-08")
    scene.effect("A-2", "A", 4.5, customer="ann@customer.test", reversed_at=31 * DAY)
    scene.effect("ch-slow", "slow", 101.5)
    run("mended", "2026-08")
    scene.healthy("september", 30 * DAY)
    run("later", "2026-08")
    return runs


@pytest.fixture
def config(runs, tmp_path):
    """A copy of the shop, with its store."""
    return shutil.copytree(runs.config.parent, tmp_path / "shop") / "reconcile.toml"


def test_a_rerun_says_what_changed_and_the_earlier_audit_stays(runs):
    duplicate, lost = runs.found.audit.findings["case_id"]
    changes = [
        "The verdict went from clean to findings.",
        f"New: 1 duplicate ({duplicate}).",
        f"New: 1 lost effect ({lost}).",
        "The amount still open in EUR went from 0 to 10.00.",
        "Requests went from 4 to 6.",
        "Tasks went from 4 to 6.",
        "Calls of charge went from 4 to 7.",
        "Effects of charge went from 4 to 6.",
    ]
    assert runs.clean.audit.summary["changes"] == runs.july.audit.summary["changes"] == []
    assert json.loads(runs.found.files["audit.json"])["changes"] == changes
    assert all(f"Changed: {change}\n" in runs.found.done.stdout for change in changes)
    assert runs.clean.kept.items() < runs.later.kept.items()


def test_an_identical_rerun_is_the_same_bytes(runs):
    assert runs.identical.files == runs.found.files
    assert runs.identical.kept == runs.july.kept


def test_later_evidence_is_a_change_only_if_it_changes_the_results(runs):
    duplicate, lost = runs.found.audit.findings["case_id"]
    assert runs.mended.audit.summary["changes"] == [
        f"No longer found: 1 lost effect ({lost}).",
        f"The amount reversed changed in 1 case ({duplicate}).",
        "The amount still open in EUR went from 10.00 to 0.",
        "Effects of charge went from 6 to 7.",
    ]
    assert runs.later.audit.summary["changes"] == []


def test_the_latest_audit_is_the_one_that_ran_last(runs, config):
    assert runs.july.audit.summary["period"]["name"] == "2026-07"
    assert runs.identical.audit.path == runs.found.audit.path
    assert reconcile.latest_audit("2026-07", runs.config).path == runs.july.audit.path
    with pytest.raises(reconcile.ReconcileError, match=r"no audit of 2026-06.*Audited: 2026-07, 2026-08"):
        reconcile.latest_audit("2026-06", runs.config)
    latest = reconcile.latest_audit(store=config.parent / ".reconcile").path
    assert latest.name == runs.later.audit.path.name
    latest.unlink()
    assert reconcile.latest_audit(config=config).path.name == runs.mended.audit.path.name


def test_a_damaged_audit_is_replaced_under_a_new_name(config):
    first = reconcile.latest_audit(config=config)
    first.path.write_bytes(b"not a database")
    with pytest.raises(reconcile.ReconcileError, match="Run `reconcile audit` again"):
        reconcile.latest_audit(config=config)
    second = reconcile.audit("2026-08", config)
    assert second.path != first.path
    assert second.summary == first.summary


def test_a_store_where_duckdb_cannot_write_is_refused(scene, tmp_path):
    with pytest.raises(reconcile.ReconcileError, match="question mark"):
        scene.audit(store=tmp_path / "twice?")


def test_check_turns_the_verdict_into_the_exit_status(runs):
    assert [run.done.returncode for run in (runs.clean, runs.found, runs.july, runs.identical)] == [0, 1, 3, 0]
    assert command("audit", "--month", "August", "--check", "--config", runs.config).returncode == 2


def test_redact_masks_what_is_written(runs, tmp_path):
    with reusing(runs.found.audit):
        reconcile.audit("2026-08", runs.config, out=tmp_path / "plain")
        reconcile.audit("2026-08", runs.config, out=tmp_path / "api", redact=True)
        command("audit", "--month", "2026-08", "--config", runs.config, "--out", tmp_path / "cli", "--redact")
    for name, is_named in (("plain", True), ("api", False), ("cli", False)):
        assert (b"ann@customer.test" in b"".join(outputs(tmp_path / name).values())) == is_named
    with pytest.raises(reconcile.ReconcileError, match="Give `out`"):
        reconcile.audit("2026-08", runs.config, redact=True)


def test_a_month_names_no_customer_in_the_terminal(runs):
    assert "Customers affected: 1" in runs.found.done.stdout
    assert "ann@" not in runs.found.done.stdout + runs.found.done.stderr


def test_the_summary_fits_one_screen_however_much_there_is_to_say(runs, tmp_path, capsys):
    summary = json.loads(runs.found.files["audit.json"])
    summary["causes"] = dict.fromkeys((*CAUSES, "undetermined"), 1234)
    summary["findings"] = dict.fromkeys(summary["findings"], 1234)
    summary["tools"] = {f"tool_{n}": summary["tools"]["charge"] for n in range(30)}
    summary["money"] = [summary["money"][0] | {"currency": f"C{n}", "never_collected": "5"} for n in range(30)]
    summary["changes"] = ["The verdict went from clean to findings."] * 30
    owed = {name: [("EUR", Decimal(5))] for name in summary["tools"]}
    audit = runs.found.audit
    totals = replace(overview(audit.summary, audit.findings), open_by_tool=owed, sees_all_losses=False)
    for length in (1, 10, 100):
        summary["warnings"] = ["A long\x1b[2J warning. " * length] * 30
        print_summary(summary, totals, tmp_path / "report.html")
        text = "".join(capsys.readouterr())
        assert sum(max(1, -(-len(line) // 80)) for line in text.splitlines()) < 24
        assert "\x1b" not in text
        assert all(part in text for part in ("Warning", "Changed", "29 more tools", "still open", "report.html"))


@pytest.mark.parametrize("name", ["", "audit", "explain", "resolve", "sql", "schedule"])
def test_help_imports_neither_duckdb_nor_polars(name):
    arguments = [sys.executable, "-X", "importtime", "-m", "reconcile", *name.split(), "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"duckdb", "polars"}


def test_a_warning_about_a_refund_comes_first_and_is_never_cut(scene, capsys):
    double_charge(scene, "A", 0)
    scene.healthy("abc", 100)
    scene.healthy("ABC", 200)
    config = scene.write()
    header, *rows = (scene.folder / "effects.csv").read_text().splitlines()
    rows = [f"{row},{'10.00' if row.startswith('A-2') else ''}" for row in rows]
    (scene.folder / "effects.csv").write_text("\n".join([f"{header},refund_total", *rows, ""]))
    audit = reconcile.audit("2026-08", config)
    refund, minor = audit.summary["warnings"]
    assert ("refund_total" in refund, "differ only in case" in minor) == (True, True)
    for others in (["A gap."] * 30, ["A long gap. " * 200]):
        summary = audit.summary | {"warnings": [*others, refund], "changes": others}
        print_summary(summary, overview(summary, audit.findings), scene.folder / "report.html")
        assert capsys.readouterr().err.startswith(f"Warning: {refund}")
