"""What a journal adds to an audit: first with real workers and real kills, then case by case."""

import json
import socket
import subprocess
import sys
import time
import tomllib
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest
from journalled import record
from scene import Scene, iso

import reconcile
from reconcile._discovery.init import init_folder
from reconcile._discovery.inspection import inspect_file

CERTAIN, LIKELY = "restart_replay certain", "restart_replay likely"
# A message's deliveries, how many calls they really make, and its duplicates without the journal and with it.
STORIES = {
    "healthy": (["processor ok"], 1, [], []),
    "loop": (["decorator ok ok"], 2, ["model_loop certain"], ["model_loop certain"]),
    "resent": (["processor twice"], 1, ["library_retry certain"], ["library_retry certain"]),
    "killed": (["processor kill-after", "processor ok"], 2, [LIKELY], [CERTAIN]),
    "killed-after-a-batch": (["decorator kill-after+flushed", "decorator ok"], 2, [LIKELY], [CERTAIN]),
    "killed-untraced": (["alone kill-after", "alone ok"], 2, [LIKELY], [CERTAIN]),
    "killed-with-the-batch": (["processor ok kill", "processor ok"], 2, [LIKELY], [CERTAIN]),
    "killed-in-a-retry": (
        ["processor timeout kill-after+flushed", "processor ok"],
        3,
        ["undetermined None", LIKELY],
        ["timeout_retry likely", CERTAIN],
    ),
    "killed-in-time": (["processor kill-before", "processor ok"], 2, [], []),
    "killed-after-a-failure": (["decorator timeout kill", "decorator ok"], 2, [LIKELY], [LIKELY]),
}


def duplicates(audit):
    found = defaultdict(list)
    for row in audit.findings.sort("time").to_dicts():
        if row["finding"] != "untraced_effect":
            found[row["match_values"]].append(f"{row['cause'] or row['finding']} {row['confidence']}")
    return found


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workers")

    def deliver(message):
        for delivery in STORIES[message][0]:
            worker = subprocess.Popen(
                [sys.executable, Path(__file__).with_name("journalled.py"), folder, message, *delivery.split()]
            )
            assert worker.wait(60) == (-9 if "kill" in delivery else 0)
            end = {"signal": "SIGKILL"} if worker.returncode else {"exit_code": 0}
            record(folder, "events", kind="exit", host=socket.gethostname(), pid=worker.pid, **end)
            time.sleep(0.2)  # longer than clocks may differ by

    for message in STORIES:
        record(folder, "messages", message_id=message)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(deliver, STORIES))
    return folder


def audit_of(folder, work, *more):
    sources = {role: role for role in ("messages", "tasks", "events", "effects", "traces")} | dict(more)
    (work / "reconcile.toml").write_text(
        "".join(
            f'[sources.{name}]\nrole = "{role}"\npath = "{folder}/{name}.jsonl"\n' for name, role in sources.items()
        )
        + '[tools.charge]\neffects = "effects"\nmatch = { order = "order" }\nreturns = "id"\n'
        + 'expects = { order = "message_id" }\n'
    )
    return reconcile.audit(f"{datetime.now(UTC):%Y-%m}", work / "reconcile.toml")


def test_without_the_journal_a_kill_erases_calls_and_the_cause_is_only_likely(folder, tmp_path):
    audit = audit_of(folder, tmp_path)
    assert duplicates(audit) == {name: before for name, (_, _, before, _) in STORIES.items() if before}
    assert audit.summary["tools"]["charge"]["calls"] == 11


def test_with_the_journal_each_call_counts_once_and_the_cause_is_certain(folder, tmp_path):
    audit = audit_of(folder, tmp_path, ("journal", "traces"))
    assert duplicates(audit) == {name: after for name, (*_, after) in STORIES.items() if after}
    assert audit.summary["tools"]["charge"]["calls"] == sum(calls for _, calls, *_ in STORIES.values())
    assert audit.summary["tasks"] == sum(len(deliveries) for deliveries, *_ in STORIES.values())
    assert "4242-4242" not in (folder / "journal.jsonl").read_text()


def test_inspect_and_init_know_a_journal(folder):
    facts = inspect_file(folder / "journal.jsonl")
    assert (facts["format"], facts["role"]) == ("journal", "traces")
    assert facts["tools"] == {"charge": {"calls": 19, "failed": 2}}
    init_folder(folder, lambda *_: None)
    config = tomllib.loads((folder / "reconcile.toml").read_text())
    paths = {source["path"] for source in config["sources"].values() if source["role"] == "traces"}
    assert paths == {"journal*.jsonl", "traces*.jsonl"}
    assert config["tools"]["charge"]["match"] == {"order": "order"}


def line(order, start, end=None, run=None, span=None, returns=None, worker="w1:101", **facts):
    host, pid = worker.split(":")
    return {
        **{"reconcile_journal": 1, "event": "start" if end is None else "end", "tool": "charge"},
        **{"call_id": f"{order}-{start}", "started_at": iso(start), "ended_at": iso(end), "host": host, "pid": pid},
        **{"arguments": {"order": order}, "result": returns and {"id": returns}, "message_id": order},
        **{"trace_id": run and run.trace, "span_id": run and (span or run.root), **facts},
    }


def replay(scene, order, at):
    scene.task(order, at, ack=at + 4, worker="w2:202").run(end=at + 3).turn(at + 1).call(
        order, at + 1.1, at + 2, returns=f"{order}-again"
    )
    scene.effect(f"{order}-again", order, at + 1.5)


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    scene, lines = Scene(tmp_path_factory.mktemp("scene")).background(), []
    times = iter(range(0, 50_000, 2000))

    def begin(order, worker, end=8):
        at = next(times)
        scene.message(order, at)
        scene.event("start", at - 5, worker)
        return at, scene.task(order, at, ack=end and at + end + 1, worker=worker).run(end=end and at + end)

    # The tool span is not the current one, or is of another tracer altogether.
    for order, worker in (("sibling", "a:11"), ("foreign", "b:12")):
        at, run = begin(order, worker)
        run.turn(at + 1).call(order, at + 1.1, at + 3, returns=f"{order}-1").call(order, at + 1.102, at + 3)
        for number in (1, 2):
            own = {"run": run} if order == "sibling" else {"run_id": "r1"}
            lines += [
                line(order, at + 1.11 + number / 100, at + 2.9, returns=f"{order}-{number}", worker=worker, **own)
            ]
            scene.effect(f"{order}-{number}", order, at + 2)
    lines += [line("foreign", at, at + 8, worker=worker, event="run", run_id="r1")]

    # The trace has no content, and hides a timeout.
    at, run = begin("blank", "c:13")
    run.turn(at + 1).call(None, at + 1.1, at + 3)
    lines += [line("blank", at + 1.11, at + 2.9, run, run.last_span, error="TimeoutError", worker="c:13")]
    run.turn(at + 4).call(None, at + 4.1, at + 5)
    lines += [line("blank", at + 4.11, at + 4.9, run, run.last_span, "blank-2", worker="c:13")]
    scene.effect("blank-1", "blank", at + 2)
    scene.effect("blank-2", "blank", at + 4.5)

    # Of two calls at once, one has ended. The other hangs for a minute, until the kill.
    at, run = begin("parallel", "d:14", end=None)
    run.turn(at + 1).call("other", at + 1.1, at + 3, returns="other-1")
    lines += [line("other", at + 1.11, at + 2.9, run, run.last_span, "other-1", "d:14", message_id="parallel")]
    lines += [line("parallel", at + 1.2, None, run, "f" * 16, worker="d:14")]
    scene.effect("other-1", "other", at + 2)
    scene.effect("parallel-1", "parallel", at + 2)
    scene.kill(at + 60, "d:14")
    replay(scene, "parallel", at + 90)

    # An open line is no proof of a kill: this worker was alive when the message came again.
    at, run = begin("alive", "e:15", end=None)
    lines += [line("alive", at + 1, None, run, worker="e:15")]
    scene.effect("alive-1", "alive", at + 2)
    replay(scene, "alive", at + 30)
    scene.kill(at + 31.5, "e:15")

    # Nor that the call took effect: the replay made both.
    at, run = begin("early", "f:16", end=None)
    lines += [line("early", at + 1, None, run, worker="f:16")]
    scene.kill(at + 1.5, "f:16")
    replay(scene, "early", at + 30)
    scene.effect("early-resent", "early", at + 31.3)

    # A call whose line is missing may have made either effect, so the task is sure and the calls are not.
    at, run = begin("unwritten", "h:18", end=None)
    run.turn(at + 1).call("unwritten", at + 1.1, at + 2, logged=False)
    lines += [line("unwritten", at + 1.1, at + 3, run, "a" * 16, worker="h:18", error="TimeoutError")]
    lines += [line("unwritten", at + 4, None, run, "b" * 16, worker="h:18")]
    scene.effect("unwritten-1", "unwritten", at + 2)
    scene.effect("unwritten-2", "unwritten", at + 4.5)
    scene.kill(at + 5, "h:18")
    replay(scene, "unwritten", at + 30)

    # The killed call went round the journal, which has only an earlier one that did nothing.
    at, run = begin("bypassed", "i:19", end=None)
    lines += [line("bypassed", at + 1, at + 2, run, worker="i:19", error="ConnectionRefusedError")]
    scene.effect("bypassed-1", "bypassed", at + 4)
    scene.kill(at + 5, "i:19")
    replay(scene, "bypassed", at + 30)

    # The end line is torn, and a later line owns up to a loss.
    at, run = begin("torn", "g:17")
    run.turn(at + 1).call("torn", at + 1.1, at + 3, returns="torn-1")
    scene.effect("torn-1", "torn", at + 2)
    lines += [line("torn", at + 1.11, None, run, run.last_span, worker="g:17", lost=3)]
    text = "".join(json.dumps(each) + "\n" for each in lines)
    (scene.folder / "journal.jsonl").write_text(text + text.splitlines()[-1][:70])
    (scene.folder / "journal.jsonl.1").write_text(text)  # a copy
    scene.preamble = '[sources.journal]\nrole = "traces"\npath = "journal.*"'
    return scene.audit()


def test_a_call_is_found_in_the_traces_with_or_without_its_span_id(audit):
    calls = Counter(audit.sql("select match_values from calls")["match_values"])
    expected = {"sibling": 2, "foreign": 2, "blank": 2, "other": 1, "parallel": 2, "alive": 2, "early": 2, "torn": 1}
    expected |= {"unwritten": 3, "bypassed": 2}
    assert calls == expected | {f"bg{number}": 1 for number in range(4)}
    assert duplicates(audit)["sibling"] == duplicates(audit)["foreign"] == ["parallel_calls certain"]


def test_the_journal_fills_in_what_a_span_lacks(audit):
    assert duplicates(audit)["blank"] == ["timeout_retry certain"]


def test_a_call_that_hung_until_the_kill_is_certain(audit):
    assert duplicates(audit)["parallel"] == [CERTAIN]


@pytest.mark.parametrize("order", ["alive", "early"])
def test_an_open_line_alone_makes_nothing_certain(audit, order):
    assert [each.endswith("certain") for each in duplicates(audit)[order]] == [False]


def test_nothing_certain_rests_on_the_journal_being_complete(audit):
    assert duplicates(audit)["unwritten"] == ["timeout_retry likely", CERTAIN]
    assert duplicates(audit)["bypassed"] == [LIKELY]


def test_torn_and_lost_lines_are_reported(audit):
    assert set(audit.sql("select problem from rejected")["problem"]) == {
        "not valid JSON",
        "the agent could not write 3 of its lines before this one",
    }
    assert "torn" not in duplicates(audit)


def audit_beside(scene, lines):
    scene.preamble = '[sources.journal]\nrole = "traces"\npath = "journal.jsonl"'
    (scene.write().parent / "journal.jsonl").write_text("".join(json.dumps(each) + "\n" for each in lines))
    return scene.audit()


def test_an_id_of_the_journal_that_the_queue_lacks_joins_no_runs(bare):
    lines = []
    for at in (0, 5000):
        bare.message(f"m{at}", at)
        run = bare.task(f"m{at}", at, ack=at + 9).run(end=at + 8).turn(at + 1).call("A", at + 1, at + 2, f"a{at}")
        del run.spans[0]["values"]["messaging.message.id"]
        lines.append(line("A", at + 1.01, at + 1.9, run, run.last_span, message_id="thread"))
        bare.effect(f"a{at}", "A", at + 1.5)
    assert audit_beside(bare.without("events"), lines).verdict == "clean"


def test_the_journal_names_the_message_of_a_trace_that_does_not(bare):
    lines = []
    for order, at, has_run in (("A", 0, False), ("A", 60, True), ("B", 60.05, True)):
        task = bare.task(order, at, ack=at + 9 if has_run else None, worker=None)
        run = task.run(end=at + 8 if has_run else None).turn(at + 1)
        if has_run:
            del run.spans[0]["values"]["messaging.message.id"]
            run.call(order, at + 1, at + 2, returns=f"{order}{at}")
        lines.append(line(order, at + 1.01, at + 1.9 if has_run else None, run, run.last_span if has_run else "f" * 16))
        bare.effect(f"{order}{at}", order, at + 1.5)
    audit = audit_beside(bare.without("messages", "events"), lines)
    assert audit.findings.select("finding", "effect_id").rows() == [("duplicate", "A60")]


def test_one_long_span_does_not_make_one_request_of_the_journals_messages(bare):
    loop, lines = bare.task("m0", ack=0.9).run(end=9), []
    del loop.spans[0]["values"]["messaging.message.id"]
    for at in range(3):
        loop.call("A", at + 0.1, at + 0.8, f"a{at}")
        lines.append(line("A", at + 0.11, at + 0.7, loop, loop.last_span, message_id=f"m{at}"))
        bare.effect(f"a{at}", "A", at + 0.5)
    # This span is not the current one, and shows neither values nor a message.
    blank = bare.task("B", 5000, ack=5009).run(end=5008).call(None, 5001, 5002, "b")
    del blank.spans[0]["values"]["messaging.message.id"]
    lines.append(line("B", 5001.01, 5001.9, returns="b"))
    bare.effect("b", "B", 5001.5)
    audit = audit_beside(bare.without("events", "messages", "tasks"), lines)
    assert (audit.summary["tools"]["charge"]["calls"], audit.findings["finding"].to_list()) == (
        4,
        ["possible_duplicate"] * 2,
    )


def test_a_call_that_began_after_its_run_had_ended_may_be_of_another_message(bare):
    lines = [line("m", 0, 5, event="run", run_id="r", tool=None)]
    for order, at, error in (("A", 1, None), ("A", 60, None), ("B", 100, "TimeoutError"), ("B", 102, None)):
        returns = None if error else f"e{at}"
        lines.append(line(order, at, at + 1, returns=returns, error=error, run_id="r", message_id="m"))
        bare.effect(f"e{at}", order, at + 0.5)
    for at in (200, 202):
        lines.append(line("C", at, at + 1, returns=f"e{at}", run_id="g", is_run_guessed=True))
        bare.effect(f"e{at}", "C", at + 0.5)
    audit = audit_beside(bare.without("messages", "tasks", "events", "traces"), lines)
    assert audit.findings["finding", "effect_id"].rows() == [
        *(("possible_duplicate", "e60"), ("duplicate", "e102"), ("possible_duplicate", "e202"))
    ]


def test_a_caller_that_tries_again_in_another_thread_has_not_restarted(bare):
    lines = [
        line("outside a run", 0, 1, error="TimeoutError", message_id=None),
        line("outside a run", 2, 3, returns="2", message_id=None),
        line("given up", 5000, 5004, returns="5000", run_id="r"),
        line("given up", 5002, 5003, returns="5002", run_id="r"),
        line("given up", 4999, 5005, event="run", run_id="r", tool=None),
    ]
    for order, at in (("outside a run", 0), ("outside a run", 2), ("given up", 5000), ("given up", 5002)):
        bare.effect(str(at), order, at + 0.5)
    findings = audit_beside(bare.unique().without("messages", "tasks", "events", "traces"), lines).findings
    assert findings["cause"].to_list() == ["undetermined"] * 2
    assert all("timeout_retry" in candidates for candidates in findings["candidates"])
