"""Runtimes that suspend a handler, and replay it from a journal."""

import pytest

CALL_ID = "call_427c6278ca124a2f"
SUSPENDED = "restate.exceptions.SuspendedException: the invocation was suspended"


@pytest.fixture
def durable(bare):
    del bare.tool["returns"]
    for number, at in enumerate((-3000, 9000)):
        bare.healthy(f"bg{number}", at)
    return bare.without("messages", "tasks", "events")


@pytest.mark.parametrize(
    ("seconds", "is_counted_up", "finding"),
    [(0.01, False, "absorbed_repeat"), (0.9, False, "lost_effect"), (0.01, True, "lost_effect")],
    ids=["replayed", "from a cached response", "an id that is counted up"],
)
def test_a_call_that_is_replayed_much_later_is_no_loss(durable, seconds, is_counted_up, finding):
    def call(order, at, length, id):
        run = durable.task(None, at).run(end=at + 3).turn(at + 1)
        run.call(order, at + 1, at + 1 + length, returns="sent", id=id)

    call("A", 0, 1, CALL_ID)
    call("A", 2000, seconds, CALL_ID)
    call("B", 4000, 1, CALL_ID if is_counted_up else "call_another_one")
    durable.effect("a", "A", 1.5)
    durable.effect("b", "B", 4001.5)
    assert durable.audit().findings["finding"].to_list() == [finding]


@pytest.mark.parametrize(("error", "verdict"), [(SUSPENDED, "clean"), ("shop.SuspendedException: account", "findings")])
def test_a_call_that_its_runtime_suspended_has_not_failed(durable, error, verdict):
    durable.task(None, 0).run(end=3).turn(1).call("A", 1, 2, error=error)
    durable.effect("a", "A", 1.5)
    assert durable.audit().verdict == verdict


def test_the_replay_of_a_call_that_acted_and_was_suspended_is_no_redelivery(durable):
    for at, error in ((0, SUSPENDED), (60, None)):
        durable.task(None, at).run(end=at + 3).turn(at + 1).call("A", at + 1, at + 2, error=error, id=CALL_ID)
        durable.effect(f"a{at}", "A", at + 1.5)
    assert durable.unique().found() == ["duplicate a60 undetermined timeout_retry|restart_replay"]


@pytest.mark.parametrize(("id", "count_done"), [("functions.charge:0", 1), ("call_for_charge", 2)])
def test_a_daily_call_under_one_id_is_no_replay(durable, id, count_done):
    for day, seconds in enumerate([*[1] * count_done, 0.01]):
        run = durable.task(None, at := 2000 * day).run(end=at + 3).turn(at + 1)
        run.call("A", at + 1, at + 1 + seconds, returns="sent", id=id)
    for at in range(0, 2000 * count_done, 2000):
        durable.effect(f"a{at}", "A", at + 1.5)
    assert durable.found() == ["lost_effect A"]


def test_a_span_that_is_older_than_its_process_may_hold_two_attempts(scene):
    for case, started_at in (("older", 2.9), ("younger", -100)):
        scene.case(case).message(case, 1)
        scene.event("start", started_at, worker := f"{case}:101")
        scene.task(case, 1, ack=12, worker=worker).run(end=11).turn(1.5).call(case, 1.5, 10, returns=f"{case}2")
        scene.effect(f"{case}1", case, 1.75)
        scene.effect(f"{case}2", case, 9)
    assert scene.audit().findings["match_values", "cause"].rows() == [
        *(("older", "undetermined"), ("younger", "library_retry"))
    ]


def test_a_suspended_step_of_mastras_runs_its_agent_again(scene):
    for case, order, status, next_step in [
        ("resumed", "A", "suspended", "act"),
        ("another step follows", "B", "suspended", "check"),
        ("not suspended", "C", "success", "act"),
    ]:
        scene.case(case).message(case)
        run = scene.task(case, 0, ack=21).run(end=20)
        for at, step, ending in ((1, "act", status), (10, next_step, "success")):
            marks = {"mastra.workflow_step.step_id": step, "mastra.workflow_step.status": ending}
            run.span(at, at + 5, marks, scope="@mastra/otel-exporter")
            run.turn(at + 1).call(order, at + 1, at + 2, returns=f"{order}{at}")
            scene.effect(f"{order}{at}", order, at + 1.5)
    assert scene.found_by_case() == {
        "resumed": ["duplicate A10 restart_replay approval_resume likely"],
        "another step follows": ["duplicate B10 model_loop certain"],
        "not suspended": ["duplicate C10 model_loop certain"],
    }


def test_an_id_that_a_kill_lays_bare_is_no_other_message(scene):
    scene.without("tasks").message("m")
    killed = scene.task("m", 0).run()
    killed.span(0.1, 0.2, {"messaging.message.id": "m"})
    agent = killed.span(0.3, 3, {"messaging.message.id": "the agent's own"}).last_span
    killed.turn(1).call("A", 1, 2, returns="first", parent=agent)
    scene.kill(3.1)
    scene.task("m", 60, worker="w2:202").run(end=64).turn(61).call("A", 61, 62, returns="second")
    scene.effect("first", "A", 1.5)
    scene.effect("second", "A", 61.5)
    audit = scene.audit()
    assert (audit.findings["cause"].to_list(), audit.summary["coverage"]["gaps"]) == (["restart_replay"], [])


def test_an_approved_call_that_nothing_traces_makes_no_orphan(scene):
    scene.message("ask", 0, request="r")
    scene.task("ask", 0, ack=3).run(end=2).turn(1).call("A", 1, 2, logged=False)
    scene.message("approve", 600, request="r")
    scene.task("approve", 600, ack=605).run(end=604).turn(603)
    scene.effect("a", "A", 601)
    assert scene.found() == ["untraced_effect a"]
