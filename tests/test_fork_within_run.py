"""The causes whose two effects share a run."""

import re

import pytest

from reconcile._diagnosis import evidence, next_source
from reconcile.queries._steps import STEPS, text_of


@pytest.fixture
def run(scene):
    scene.message("m1")
    return scene.task("m1", ack=20).run(end=19)


def begin(scene, case):
    scene.case(case).message(case)
    return scene.task(case, ack=20).run(end=19)


def effects(scene, order, **times):
    for id, at in times.items():
        scene.effect(id, order, at)


def test_a_call_after_an_equal_failure_is_a_timeout_retry_unless_one_response_lists_both(scene):
    run = begin(scene, "after a timeout")
    run.turn(1).call("A", 1, 3, error="ReadTimeout").turn(4).call("A", 4, 5, returns="a2")
    effects(scene, "A", a1=2, a2=4.5)

    run = begin(scene, "within one turn, after a 500").turn(1)
    run.call("B", 1, 2, error="HTTPError: 500", id="c1").call("B", 3, 4, returns="b2", id="c1", listed=False)
    effects(scene, "B", b1=1.5, b2=3.5)

    run = begin(scene, "whichever effect landed first")
    run.turn(1).call("C", 1, 3, error="ReadTimeout").turn(4).call("C", 4, 5, returns="retried")
    effects(scene, "C", retried=4.5, late=60)

    run = begin(scene, "both listed")
    run.turn(1).call("D", 1, 2, error="ReadTimeout").call("D", 3, 4, returns="d2")
    effects(scene, "D", d1=1.5, d2=3.5)

    assert scene.found_by_case() == {
        "after a timeout": ["duplicate a2 timeout_retry certain"],
        "within one turn, after a 500": ["duplicate b2 timeout_retry error_after_commit certain"],
        "whichever effect landed first": ["duplicate late timeout_retry likely"],
        "both listed": ["duplicate d2 parallel_calls certain"],
    }


def test_a_repeat_within_one_turn_is_of_the_library_unless_the_response_lists_both(scene):
    begin(scene, "one call with two effects").turn(1).call("A", 1, 5, returns="a2")
    effects(scene, "A", a1=2, a2=4)

    run = begin(scene, "listed once, executed twice").turn(1)
    run.call("B", 1, 2, returns="b1", id="c1").call("B", 1.1, 2.1, returns="b2", id="c1", listed=False)
    effects(scene, "B", b1=1.5, b2=1.6)

    begin(scene, "both listed").turn(1).call("C", 1, 2, returns="c1").call("C", 3, 4, returns="c2")
    effects(scene, "C", c1=1.5, c2=3.5)

    assert scene.found_by_case() == {
        "one call with two effects": ["duplicate a2 library_retry certain"],
        "listed once, executed twice": ["duplicate b2 library_retry double_dispatch certain"],
        "both listed": ["duplicate c2 parallel_calls certain"],
    }


def test_a_later_turn_after_success_is_a_model_loop_as_surely_as_the_model_spans_show_it(scene):
    run = begin(scene, "two turns")
    run.turn(1).call("A", 1, 2, returns="a1").turn(3).call("A", 3, 4, returns="a2")
    effects(scene, "A", a1=1.5, a2=3.5)

    run = begin(scene, "two turns in the same second")
    run.turn(1.1).call("B", 1.1, 1.2, returns="first").turn(1.8).call("B", 1.8, 1.9, returns="second")
    effects(scene, "B", second=1, first=1)

    run = begin(scene, "each tool inside its model span")
    for at in (1, 4):
        run.span(at, at + 2, {"gen_ai.operation.name": "chat"})
        run.call("E", at + 1, at + 1.9, returns=f"e{at}", parent=run.last_span)
    effects(scene, "E", e1=2.5, e4=5.5)

    run = begin(scene, "both inside one model span")
    response = run.span(1, 6, {"gen_ai.operation.name": "chat"}).last_span
    run.call("F", 2, 3, returns="f1", parent=response).call("F", 4, 5, returns="f2", parent=response)
    effects(scene, "F", f1=2.5, f2=4.5)

    run = begin(scene, "a lost model span")
    run.turn(1).call("C", 1, 2, returns="c1").call("C", 4, 5, returns="c2", listed=False)
    effects(scene, "C", c1=1.5, c2=4.5)

    begin(scene, "no model spans").call("D", 1, 2, returns="d1").call("D", 4, 5, returns="d2")
    effects(scene, "D", d1=1.5, d2=4.5)

    assert scene.found_by_case() == {
        "two turns": ["duplicate a2 model_loop certain"],
        "two turns in the same second": ["duplicate second model_loop certain"],
        "each tool inside its model span": ["duplicate e4 model_loop certain"],
        "both inside one model span": ["duplicate f2 parallel_calls likely"],
        "a lost model span": ["duplicate c2 model_loop likely"],
        "no model spans": ["duplicate d2 undetermined library_retry|model_loop|parallel_calls"],
    }


def test_a_call_whose_result_is_not_logged_was_not_seen_to_succeed(scene):
    for case, end in (("quick", 2), ("slow", 11)):
        run = begin(scene, case)
        for start, stop, effect in ((1, end, f"{case}1"), (13, 14, f"{case}2")):
            run.turn(start).call(None, start, stop)
            scene.effect(effect, case, start + 0.5, traceparent=run.traceparent())
    assert scene.found() == ["duplicate quick2 model_loop likely", "duplicate slow2 timeout_retry likely"]


def test_a_repeat_is_not_certain_where_the_message_that_may_expect_it_is_missing(scene):
    run = scene.expecting().task("unlisted", ack=20).run(end=19)
    run.turn(1).call("A", 1, 2, returns="first").turn(3).call("A", 3, 4, returns="second")
    scene.effect("first", "A", 1.5)
    scene.effect("second", "A", 3.5)
    assert scene.found() == ["duplicate second model_loop likely"]


def test_stacked_faults_each_fork_from_their_nearest_relative(scene, run):
    run.turn(1).call("A", 1, 2, returns="first")
    run.turn(3).call("A", 3, 8, returns="third")
    for id, at in (("first", 1.5), ("second", 4), ("third", 7)):
        scene.effect(id, "A", at)
    rows = scene.audit().findings.select("effect_id", "original_effect_id", "follows_effect_id", "cause").rows()
    assert rows == [("second", "first", "first", "model_loop"), ("third", "first", "second", "library_retry")]


def test_the_evidence_names_an_idempotency_key_that_did_not_protect(scene):
    for order, keys in (("changed", ("k1", "k2")), ("kept", ("k3", "k3"))):
        run = begin(scene, order)
        run.turn(1).call(order, 1, 3, error="ReadTimeout").turn(4).call(order, 4, 5, returns=f"{order}2")
        scene.effect(f"{order}1", order, 2, idempotency_key=keys[0])
        scene.effect(f"{order}2", order, 4.5, idempotency_key=keys[1])
    changed, kept = scene.audit().findings["evidence"]
    for order, text in (("changed", changed), ("kept", kept)):
        assert text.startswith(f"{order}2 came 2.5 s after {order}1. Call ")
        assert "reported failure after 2.0 s (ReadTimeout) yet took effect" in text
    assert changed.endswith("The idempotency key changed from k1 to k2.")
    assert kept.endswith("Both carried the idempotency key k3, and the target did not honour it.")


def test_a_loop_is_not_certain_after_a_result_of_another_shape(scene, run):
    del scene.tool["returns"]
    for at, order, first in ((1, "A", '{"charge": "x"}'), (10, "B", '{"outcome": "E_UPSTREAM"}')):
        run.turn(at).call(order, at, at + 1, result=first)
        run.turn(at + 3).call(order, at + 3, at + 4, result='{"charge": "y"}')
        scene.effect(f"{order}1", order, at + 0.5)
        scene.effect(f"{order}2", order, at + 3.5)
    assert scene.found() == ["duplicate A2 model_loop certain", "duplicate B2 model_loop likely"]


def test_a_slow_call_that_still_ran_when_the_model_asked_again_may_have_been_given_up_on(scene):
    for order, at, end in (("A", 0, 9), ("B", 100, 6.5)):
        scene.message(order, at)
        run = scene.task(order, at, ack=at + 20).run(end=at + 19)
        run.turn(at + 1).call(order, at + 1, at + end, returns=f"{order}1")
        run.turn(at + 7).call(order, at + 7, at + 8, returns=f"{order}2")
        scene.effect(f"{order}1", order, at + 2)
        scene.effect(f"{order}2", order, at + 7.5)
    assert scene.found() == ["duplicate A2 undetermined timeout_retry|model_loop", "duplicate B2 model_loop certain"]


def test_every_sign_has_its_sentence_and_every_undetermined_one_its_advice():
    signs = re.findall(r"(sign_of|rivals)\('(\w+)'", "".join(map(text_of, STEPS)))
    assert len(signs) > 40
    assert {sign for _, sign in signs} <= evidence._SIGNS.keys()
    assert {sign for kind, sign in signs if kind == "rivals"} <= next_source._SETTLERS.keys()
