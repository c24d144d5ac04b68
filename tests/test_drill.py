"""Drills of real processes. Most stop at the verdict, since an audit takes far longer than a round."""

import json
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from reconcile import ReconcileError
from reconcile._drill.drill import audit_round, run_drill
from reconcile._drill.plan import FAULTS, make_plan
from reconcile._drill.rounds import play
from reconcile._drill.verdict import judge

pytestmark = pytest.mark.skipif(sys.platform != "linux" or not shutil.which("curl"), reason="needs Linux and curl")

PRELUDE = """
S=$RECONCILE_DRILL_STATE
post() { order=$1; shift; curl -sSf -d "order=$order" "$@" "$RECONCILE_DRILL_URL/charges"; }
keyed() { post "$1" -H "Idempotency-Key: charge-$1"; }
first() { [ "$RECONCILE_DRILL_ATTEMPT" = 1 ]; }
"""
A, B = "/charges order=A", "/charges order=B"
# A child, a grandchild in a session of its own, and an orphan that has also lost its environment.
FAMILY = """
sleep 600 & echo $! >> $S/pids
setsid sh -c 'sleep 600 & echo $! >> $0/pids; wait' $S &
(setsid env -i sleep 600 & echo $! >> $S/pids)
echo $$ >> $S/pids
until [ $(wc -l < $S/pids) -ge 4 ]; do sleep 0.01; done
"""


def shell(script):
    return ["sh", "-c", PRELUDE + script]


@pytest.fixture
def drill(tmp_path):
    def run(fault, script, **options):
        command = shell(script) if isinstance(script, str) else script
        return judge(play(make_plan(fault, command, **options), tmp_path / "round"))

    return run


def effects(verdict):
    return {tally.operation.name: len(tally.effects) for tally in verdict.tallies}


def survivors(folder):
    pids = [pid for file in folder.rglob("pids") for pid in file.read_text().split()]
    assert len(pids) >= 4
    return [pid for pid in pids if Path("/proc", pid).exists()]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


# The faults


@pytest.mark.parametrize(("fault", "count"), list(zip(FAULTS, (1, 2, 1, 2, 2, 2, 2), strict=True)))
def test_an_agent_that_just_retries(drill, fault, count):
    verdict = drill(fault, "post A || post A")
    assert (effects(verdict), verdict.result) == ({A: count}, "PASS" if count == 1 else "FAIL")


@pytest.mark.parametrize("fault", FAULTS)
def test_the_manuals_agent_passes_every_fault(drill, fault):
    line = (Path(__file__).parent.parent / "docs/drill.md").read_text().split("```sh\n")[1].partition("\n```")[0]
    verdict = drill(fault, line)
    assert (effects(verdict), verdict.result) == ({A: 1}, "PASS")


@pytest.mark.parametrize("fault", ["kill-before-effect", "lose-request"])
def test_an_agent_that_never_tries_again_fails_with_no_effect(drill, fault):
    verdict = drill(fault, "mkdir $S/done && post A")
    assert (effects(verdict), verdict.result) == ({A: 0}, "FAIL")


def test_the_kill_comes_before_the_reply_and_takes_the_whole_group(drill):
    verdict = drill("kill-after-effect", "trap '' TERM INT HUP; first || exit 0; (post A; touch $S/a); touch $S/b")
    assert [instance.status for instance in verdict.round.instances] == [-signal.SIGKILL, 0]
    assert list((verdict.round.folder / "state").iterdir()) == []


def test_a_never_and_b_twice_fails_both_ways(drill):
    verdict = drill("kill-after-effect", "post B", expect=[A, B, "/mail"])
    assert [(len(tally.effects), tally.result) for tally in verdict.tallies] == [(0, "FAIL"), (2, "FAIL"), (0, "FAIL")]
    found = audit_round(verdict)[0].findings
    assert sorted(found["finding"]) == ["duplicate", "missing_effect", "missing_effect"]
    assert found.filter(finding="duplicate").select("cause", "confidence").rows() == [("restart_replay", "likely")]


@pytest.mark.parametrize("at", ["2", B, '/charges {"order": "B"}'])
def test_the_request_to_fault_is_named_by_number_or_by_fields(drill, at):
    verdict = drill("error-after-commit", "for x in A B C; do post $x || post $x; done", at=at)
    assert list(effects(verdict).values()) == [1, 2, 1]


def test_a_fault_can_meet_the_repeats_of_its_request(drill):
    verdict = drill("kill-after-effect", "post A; post B", times=2)
    assert (effects(verdict), len(verdict.round.instances)) == ({A: 3, B: 1}, 3)


@pytest.mark.parametrize("fault", ["kill-after-effect", "lose-reply"])
def test_the_resume_may_be_another_command(drill, fault):
    assert effects(drill(fault, "post A", resume=PRELUDE + "post B")) == {A: 1, B: 1}


def test_a_lost_reply_can_last_until_the_clients_own_timeout(drill):
    verdict = drill("lose-reply", "post A --max-time 0.5", hold=60)
    assert verdict.round.instances[0].status == 28  # curl's for a timeout


def test_two_instances_overlap_however_late_one_is(drill):
    check_then_act = 'first || sleep 0.3; [ "$(curl -s "$RECONCILE_DRILL_URL/charges?order=A")" != "[]" ] || post A'
    verdict = drill("two-instances", check_then_act, hold=60)
    assert effects(verdict) == {A: 2}
    requests = verdict.round.requests
    assert max(each.arrived_at for each in requests) < min(each.committed_at for each in requests)


def test_an_atomic_claim_passes_as_soon_as_the_loser_has_left(drill):
    verdict = drill("two-instances", "mkdir $S/claim || exit 0; post A", hold=600)
    assert (verdict.result, verdict.warnings) == ("PASS", [])


def test_an_instance_that_waits_for_a_lock_passes_with_a_warning(drill):
    locked = "until mkdir $S/lock; do sleep 0.02; done; [ -e $S/done ] || post A; touch $S/done; rmdir $S/lock"
    verdict = drill("two-instances", locked, hold=0.2)
    assert verdict.result == "PASS"
    assert "raise --hold" in verdict.warnings[0]


def test_a_key_that_is_in_use_is_refused_and_then_replayed(drill):
    verdict = drill("two-instances", "keyed A || keyed A", hold=60)
    assert [request.outcome for request in verdict.round.requests] == ["effect", "key_in_use", "replayed"]


def test_one_key_for_two_operations_loses_the_second(drill):
    verdict = drill("deliver-twice", "keyed A; post B -H 'Idempotency-Key: charge-A'; true")
    assert (effects(verdict), verdict.result) == ({A: 1, B: 0}, "FAIL")
    assert "422" in verdict.warnings[0]


@pytest.mark.parametrize("fault", ["kill-after-effect", "deliver-twice", "two-instances"])
@pytest.mark.parametrize("expect", [[], [A]])
def test_a_body_that_changes_is_suspected_and_expect_sees_through_it(drill, fault, expect):
    verdict = drill(fault, 'post "A&nonce=$$"', expect=expect, hold=60 if fault == "two-instances" else None)
    assert effects(verdict) == {A: 2} if expect else f"--expect '{A}'" in verdict.warnings[0]


@pytest.mark.parametrize("fault", ["kill-after-effect", "deliver-twice", "two-instances"])
def test_a_body_that_changes_is_suspected_though_another_request_met_the_fault(drill, fault):
    script = 'curl -s -d "order=A&nonce=$$" "$RECONCILE_DRILL_URL/mail"; keyed B; true'
    options = {} if fault == "deliver-twice" else {"at": B}
    verdict = drill(fault, "mkdir $S/once && post A; " + script, **options)
    assert "--expect '/mail order=A'" in verdict.warnings[-1]


def test_proxies_in_the_environment_are_passed_by(drill, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, "http://127.0.0.1:0")
    monkeypatch.setenv("NO_PROXY", "intranet")
    monkeypatch.delenv("no_proxy", raising=False)
    verdict = drill("deliver-twice", "keyed A >/dev/null; echo $no_proxy")
    assert (verdict.result, verdict.round.instances[0].last_words()) == ("PASS", ["intranet,127.0.0.1"])


# What proves nothing


@pytest.mark.parametrize("fault", FAULTS)
def test_an_agent_that_never_met_the_fault_is_an_error(drill, fault):
    verdict = drill(fault, "echo no module named agent; exit 3", expect=[A])
    assert verdict.result == "ERROR"
    assert all(each in str(verdict.error) for each in ("never met the fault", "status 3", "no module named agent"))


@pytest.mark.parametrize(
    ("script", "options", "words"),
    [
        ("post A", {"at": "2"}, f"after 1 request ({A})"),
        ("post A -X PUT", {}, "refused PUT /charges: it takes POST and GET"),
        ("post A", {"resume": "no-such-program"}, "the resume exited with status 127"),
        ("first && post A; sleep 600", {"timeout": 2}, "timed out after 2 s"),
    ],
)
def test_one_effect_is_no_pass_where_the_drill_went_wrong(drill, script, options, words):
    assert words in str(drill("kill-after-effect", script, **options).error)


def test_a_command_that_does_not_exist_is_named(drill):
    with pytest.raises(ReconcileError, match="no-such-program: cannot be run"):
        drill("lose-reply", ["no-such-program"])


@pytest.mark.parametrize(
    ("fault", "options", "words"),
    [
        ("lose-replies", {}, "Did you mean 'lose-reply'"),
        ("deliver-twice", {"at": "2"}, "--at: it has no meaning"),
        ("lose-reply", {"at": "0"}, "--at: 0 is too small"),
        ("lose-reply", {"expect": ["order=A"]}, "names no operation"),
        ("lose-reply", {"timeout": float("nan")}, "--timeout"),
    ],
)
def test_bad_options_are_refused(fault, options, words):
    with pytest.raises(ReconcileError, match=words):
        make_plan(fault, ["true"], **options)


# No process is left behind


@pytest.mark.parametrize(
    ("fault", "rest", "options", "result"),
    [
        ("kill-after-effect", "post A", {"resume": "true"}, "PASS"),
        ("lose-reply", "post A; true", {}, "PASS"),
        ("lose-reply", "post A; post A; wait", {"timeout": 2}, "FAIL"),
    ],
    ids=["killed", "ended", "hung"],
)
def test_the_whole_family_ends_and_no_one_else(drill, tmp_path, fault, rest, options, result):
    with subprocess.Popen(["sleep", "600"]) as bystander:
        try:
            assert drill(fault, FAMILY + rest, **options).result == result
            assert (survivors(tmp_path), bystander.poll()) == ([], None)
        finally:
            bystander.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_family_ends_with_the_drill(tmp_path, number):
    command = [sys.executable, "-m", "reconcile", "drill", "--fault", "lose-reply", "--"]
    agent = shell(FAMILY + "touch ready; wait")
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job ignores it
    with subprocess.Popen([*command, *agent], cwd=tmp_path, stderr=subprocess.PIPE, preexec_fn=heed) as running:
        wait_until((tmp_path / "ready").exists)
        running.send_signal(number)
        assert running.communicate()[1] == b""
    if number == signal.SIGKILL:
        wait_until(lambda: not survivors(tmp_path))
    else:
        assert (running.returncode, survivors(tmp_path)) == (128 + number, [])


def test_an_interrupt_within_a_query_is_no_fault_of_ours():
    script = """
import duckdb, signal
from reconcile._cli.drills import _ending_on_signals
db = duckdb.connect(config={"threads": 1})
signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGTERM))
with _ending_on_signals():
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    db.execute("select sum(hash(range)) from range(1000000000000)")
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (run.returncode, run.stderr) == (128 + signal.SIGTERM, b"")


# The audit and the outputs


def test_without_traces_the_audit_does_not_claim_the_injected_fault(drill):
    """The kill did no harm here: the resumed agent repeats itself."""
    summary = audit_round(drill("kill-before-effect", "post A; post A"))[0].summary
    assert {cause: count for cause, count in summary["causes"].items() if count} == {"undetermined": 1}


JOURNALLED = """
import json, os, sys, urllib.request
from reconcile.journal import Journal

@Journal(os.environ["RECONCILE_DRILL_TRACES"] + "/journal.jsonl").tool("order", "coupon")
def charge(order, coupon):
    body = json.dumps({"order": order, "coupon": coupon}).encode()
    urllib.request.urlopen(os.environ["RECONCILE_DRILL_URL"] + "/charges", body)

charge("A", sys.argv[1])
"""


@pytest.mark.parametrize(("coupon", "tool"), [("None", "charge"), ("1.5e+12", "post_charges")])
def test_an_argument_that_an_audit_takes_for_no_value_does_not_cost_the_verdict(drill, coupon, tool):
    audit, _ = audit_round(drill("deliver-twice", [sys.executable, "-c", JOURNALLED, coupon]))
    assert audit.findings.select("finding", "tool").rows() == [("duplicate", tool)]


def test_a_flaky_agent_gets_a_rate_and_a_folder_holds_one_drill(tmp_path, cli):
    out = tmp_path / "out"
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    (out / "drill.json").write_text('{"schema": 1, "drill": "an earlier one", "rounds": []}')
    (out / "audit.json").write_text("of the earlier one")
    arguments = ["drill", "--fault", "deliver-twice", "--out", out]

    run = cli(*arguments, "--", "true")
    assert (run.returncode, run.stdout, (out / "audit.json").read_text()) == (2, "", "of the earlier one")
    assert run.stderr.startswith("Error: drill: the agent never met the fault")

    third_round_fails = "first && echo >> rounds; if [ $(wc -l < rounds) = 3 ]; then post A; else keyed A; fi"
    run = cli(*arguments, "--repeat", 4, "--", *shell(third_round_fails))
    assert (run.returncode, run.stderr) == (1, "")
    assert run.stdout.endswith("FAIL: 3/4 rounds passed (75%). It is flaky.\n")
    record, summary = (json.loads((out / name).read_text()) for name in ("drill.json", "audit.json"))
    assert [each["verdict"] for each in record["rounds"]] == ["PASS", "PASS", "FAIL", "PASS"]
    assert (record["audited_round"], summary["tasks"], summary["causes"]["input_duplicate"]) == (3, 2, 1)
    assert "reconcile drill --fault deliver-twice -- COMMAND" in (out / "report.html").read_text()
    assert (out / "notes.txt").read_text() == "mine"

    with pytest.raises(ReconcileError, match="never met the fault"):  # its own reports are no obstacle
        run_drill(make_plan("lose-reply", ["true"]), out, 1, print)
    (out / "findings.csv").write_text("of an audit since")
    with pytest.raises(ReconcileError, match="no drill wrote it"):
        run_drill(make_plan("lose-reply", ["true"]), out, 1, print)


def test_reports_that_no_drill_wrote_are_not_replaced(tmp_path):
    (tmp_path / "report.html").write_text("August")
    with pytest.raises(ReconcileError, match="no drill wrote it"):
        run_drill(make_plan("lose-reply", ["true"]), tmp_path, 1, print)
    assert list(tmp_path.iterdir()) == [tmp_path / "report.html"]
