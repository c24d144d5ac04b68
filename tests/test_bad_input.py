"""Bad input gets one message with the place and the fix, and leaves earlier outputs whole."""

import os
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

import reconcile
from reconcile import ReconcileError

EFFECTS = 'path = "effects.*"'


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "returns =",
            "retruns =",
            r"reconcile.toml, \[tools.charge\]: the key 'retruns' is unknown. Did you mean 'returns'",
        ),
        ("[tools.charge]", "[tool.charge]", r"the key 'tool' is unknown. Did you mean 'tools'"),
        ('role = "tasks"', 'role = "task"', r"\[sources.tasks\]: 'task' is not a role. Did you mean 'tasks'"),
        ('role = "tasks"', "", r"\[sources.tasks\]: role is missing"),
        ('role = "tasks"', "role = tasks", r"reconcile.toml: is not valid TOML.*line 6"),
        ("[sources.messages]", 'timezone = "Europe/Warsow"\n[sources.messages]', "Did you mean 'Europe/Warsaw'"),
        ("returns =", 'unique = "yes"\nreturns =', "unique is 'yes'. Make it true or false"),
        ("returns =", 'expects = { ordr = "x" }\nreturns =', "expects names 'ordr', and match does not"),
        ('effects = "effects"', 'effects = "tasks"', "names no source with the role effects"),
        ('match = { order = "order" }', "", "match is missing"),
        (EFFECTS, 'path = "efects.csv"', r"\[sources.effects\]: the path 'efects.csv' matches no file"),
        (EFFECTS, f'{EFFECTS}\nformat = "strip"', "no connector reads the format 'strip'. Did you mean 'stripe'"),
        (EFFECTS, f'{EFFECTS}\nformat = "otlp"', "the format 'otlp' does not hold effects"),
        (
            EFFECTS,
            f'{EFFECTS}\ncolumns = {{ id = "effect_id" }}',
            r"\[sources.effects.columns\]: the key 'id' is unknown",
        ),
        (
            EFFECTS,
            f'{EFFECTS}\ncolumns = {{ time = "tme" }}',
            "effects.csv: has no column 'tme'.*columns.time.*Did you mean 'time'",
        ),
        (EFFECTS, f'{EFFECTS}\ncolumns = {{ amount = "total" }}', "effects.csv: has no column 'total'"),
        (EFFECTS, f'{EFFECTS}\ncolumns = {{ time = "order" }}', 'effects.csv, line 2: the time "bg0" cannot be read'),
        (
            'order = "order"',
            'order = "ordr"',
            "effects.csv: no row has a value for 'ordr'.*match.*Did you mean 'order'",
        ),
        ('path = "traces.*"', 'path = "tasks.csv"', "tasks.csv: is in no format known for the role traces"),
        (
            'path = "messages.*"',
            'path = "messages.*"\ncolumns = { request_id = "payload.order" }',
            "no row has a value for 'payload.order'.*Did you mean 'payload.orders'",
        ),
    ],
)
def test_a_mistake_in_the_configuration_is_named_with_its_fix(scene, old, new, message):
    config = scene.write()
    config.write_text(config.read_text().replace(old, new))
    with pytest.raises(ReconcileError, match=message):
        reconcile.audit("2026-08", config)


def warnings_after(scene, changes):
    config = scene.write()
    for old, new in changes.items():
        config.write_text(config.read_text().replace(old, new))
    return "\n".join(reconcile.audit("2026-08", config).summary["warnings"])


def test_a_tool_that_no_trace_holds_is_a_warning(scene):
    warning = "No trace holds the tool 'chrage'. Did you mean 'charge'? Tools seen: charge."
    assert warning in warnings_after(scene, {"[tools.charge]": "[tools.chrage]"})


def test_each_setting_that_fits_nothing_in_the_evidence_is_a_warning(scene):
    changes = {
        'order = "order"': 'order_id = "order"',
        'returns = "id"': 'returns = "charge_id"',
        "returns =": 'expects = { order_id = "payload.items[]" }\nreturns =',
        'path = "traces.*"': 'path = "traces.*"\ncolumns = { message_id = "job" }',
    }
    warnings = warnings_after(scene, changes)
    assert "No call of charge shows the argument 'order_id'" in warnings
    assert "No result of charge has the field that `returns` names" in warnings
    assert "nothing can be found missing" in warnings
    assert "has a message id in 'job'" in warnings


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--month", "August"], "--month: 'August' is not a month"),
        (["--month", "2026-08", "--config", "absent.toml"], "absent.toml: cannot be read"),
        (["--month", "2026-08", "--store", "tasks.csv"], "tasks.csv: cannot write here"),
    ],
)
def test_the_command_exits_with_2_and_one_message_and_leaves_earlier_outputs(scene, cli, arguments, message):
    scene.write()
    earlier = scene.folder / "out/report.html"
    earlier.parent.mkdir()
    earlier.write_text("earlier")
    run = cli("audit", "--out", "out", *arguments, cwd=scene.folder)
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (2, "", 1)
    assert run.stderr.startswith(f"Error: {message}")
    assert (earlier.read_text(), list(earlier.parent.iterdir())) == ("earlier", [earlier])


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_under_the_terminals_output_is_no_fault_of_ours(scene, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    command = [sys.executable, "-m", "reconcile", "audit", "--month", "2026-08", "--config", scene.write()]
    with Path("/dev/full").open("w") as full:
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, cwd=scene.folder, timeout=120)
    assert "the disk is full" in result.stderr
    assert "Traceback" not in result.stderr
    assert result.returncode == 2


@pytest.mark.parametrize(("argument", "stream", "status"), [("--help", "stdout", 141), ("store", "stderr", 2)])
def test_output_that_nobody_reads_gives_no_status_of_findings(tmp_path, argument, stream, status):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([sys.executable, "-m", "reconcile", argument], cwd=tmp_path, **{stream: writer})
    os.close(writer)
    assert result.returncode == status


def test_a_period_of_another_type_is_refused_like_a_misspelt_one(scene):
    with pytest.raises(ReconcileError, match="is not a length of time"):
        reconcile.audit(config=scene.write(), since=timedelta(days=7))
