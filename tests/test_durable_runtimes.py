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


def test_a_call_that_was_suspended_has_not_failed(durable):
    durable.task(None, 0).run(end=3).turn(1).call("A", 1, 2, error=SUSPENDED)
    durable.effect("a", "A", 1.5)
    assert durable.audit().verdict == "clean"


def test_the_replay_of_a_call_that_acted_and_was_suspended_is_no_redelivery(durable):
    for at, error in ((0, SUSPENDED), (60, None)):
        durable.task(None, at).run(end=at + 3).turn(at + 1).call("A", at + 1, at + 2, error=error, id=CALL_ID)
        durable.effect(f"a{at}", "A", at + 1.5)
    assert durable.unique().found() == ["duplicate a60 undetermined timeout_retry|restart_replay"]


def test_a_server_that_hands_the_work_on_does_not_vouch_for_the_process_that_died(bare):
    bare.message("A")
    server = bare.task("A", 0, worker="server:1").run()
    server.span(0, 0.1, {"messaging.message.id": "A"}, id=server.root, parent="", kind=5)
    bare.task(None, 0.2).run().turn(1).call("A", 1, 2, returns="first")
    bare.task(None, 60, worker="w1:102").run(end=63).turn(61).call("A", 61, 62, returns="second")
    bare.task("other", 100, worker="server:1").run(end=101)
    bare.effect("first", "A", 1.5)
    bare.effect("second", "A", 61.5)
    assert bare.without("tasks", "events").unique().found() == ["duplicate second restart_replay likely"]
