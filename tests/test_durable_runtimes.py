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
