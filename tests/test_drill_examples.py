"""Each bundled agent commits its fault and is diagnosed as that alone, and its remedy holds."""

import json
from dataclasses import replace

import pytest

from reconcile._diagnosis.catalogue import CAUSES
from reconcile._drill.bundled import EXAMPLES
from reconcile._drill.drill import audit_round
from reconcile._drill.rounds import play
from reconcile._drill.verdict import judge


def drilled(name, folder, *, fixed, **changes):
    return judge(play(replace(EXAMPLES[name].plan(fixed=fixed, timeout=60), **changes), folder))


def causes(summary):
    return {cause: count for cause, count in summary["causes"].items() if count}


def test_the_classic_sends_three_mails_and_with_a_key_one(cli, tmp_path):
    for flags, status, found, mails in (([], 1, {"timeout_retry": 2}, 3), (["--fixed"], 0, {}, 1)):
        run = cli("drill", "--example", "timeout_retry", *flags)
        summary = json.loads((tmp_path / "reconcile-drill/audit.json").read_text())
        tool = summary["tools"]["send_mail"]
        assert (run.returncode, run.stderr) == (status, "")
        assert (causes(summary), tool["calls"], tool["effects"]) == (found, 3, mails)
        assert str(EXAMPLES["timeout_retry"].source) in run.stdout
    assert summary["verdict"] == "clean"


@pytest.mark.parametrize("cause", [cause for cause in CAUSES if cause != "timeout_retry"])
def test_an_example_is_diagnosed_as_its_cause_alone(tmp_path, cause):
    verdict = drilled(cause, tmp_path, fixed=False)
    result, warnings = audit_round(verdict)
    assert (verdict.result, causes(result.summary), warnings) == ("FAIL", {cause: 1}, [])


def test_check_then_act_leaves_a_gap_only_where_the_two_overlap(tmp_path):
    assert drilled("check_then_act", tmp_path / "at once", fixed=False).result == "FAIL"
    assert drilled("check_then_act", tmp_path / "in turn", fixed=False, fault="deliver-twice").result == "PASS"


@pytest.mark.parametrize("name", [name for name in EXAMPLES if name != "timeout_retry"])
def test_the_remedy_passes(tmp_path, name):
    verdict = drilled(name, tmp_path, fixed=True)
    assert (verdict.result, verdict.warnings) == ("PASS", [])


def test_the_ledger_also_finishes_what_was_killed_before_its_effect(tmp_path):
    assert drilled("restart_replay", tmp_path, fixed=True, fault="kill-before-effect").result == "PASS"
