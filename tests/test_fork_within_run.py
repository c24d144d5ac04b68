"""The causes whose two effects share a run."""

import re

import pytest

from reconcile._diagnosis import evidence, next_source
from reconcile.queries._steps import STEPS, text_of


@pytest.fixture
def run(scene):
    scene.message("m1")
    return scene.task("m1", ack=20).run(end=19)


def test_one_call_with_two_effects_is_a_library_retry(scene, run):
    run.turn(1).call("A", 1, 5, returns="second")
    scene.effect("first", "A", 2)
    scene.effect("second", "A", 4)
    assert scene.found() == ["duplicate second library_retry certain"]


def test_a_call_after_an_equal_timeout_is_a_timeout_retry(scene, run):
    run.turn(1).call("A", 1, 3, error="ReadTimeout")
    run.turn(4).call("A", 4, 5, returns="second")
    scene.effect("first", "A", 2)
    scene.effect("second", "A", 4.5)
    assert scene.found() == ["duplicate second timeout_retry certain"]


def test_a_retry_within_one_turn_after_a_500_is_an_error_after_commit(scene, run):
    run.turn(1).call("A", 1, 2, error="HTTPError: 500", id="c1").call(
        "A", 3, 4, returns="second", id="c1", listed=False
    )
    scene.effect("first", "A", 1.5)
    scene.effect("second", "A", 3.5)
    assert scene.found() == ["duplicate second timeout_retry error_after_commit certain"]


def test_a_pair_is_judged_in_the_order_of_its_calls_whichever_effect_landed_first(scene, run):
    run.turn(1).call("A", 1, 3, error="ReadTimeout")
    run.turn(4).call("A", 4, 5, returns="retried")
    scene.effect("retried", "A", 4.5)
    scene.effect("late", "A", 60)
    assert scene.found() == ["duplicate late timeout_retry likely"]


def test_a_later_turn_after_success_is_a_model_loop(scene, run):
    run.turn(1).call("A", 1, 2, returns="first")
    run.turn(3).call("A", 3, 4, returns="second")
    scene.effect("first", "A", 1.5)
    scene.effect("second", "A", 3.5)
    assert scene.found() == ["duplicate second model_loop certain"]


def test_the_same_second_does_not_make_two_turns_parallel(scene, run):
    run.turn(1.1).call("A", 1.1, 1.2, returns="first")
    run.turn(1.8).call("A", 1.8, 1.9, returns="second")
    scene.effect("second", "A", 1)
    scene.effect("first", "A", 1)
    assert scene.found() == ["duplicate second model_loop certain"]


@pytest.mark.parametrize("first", [{"returns": "first"}, {"error": "ReadTimeout"}])
def test_a_response_that_lists_both_is_parallel_even_if_the_first_failed(scene, run, first):
    run.turn(1).call("A", 1, 2, **first).call("A", 3, 4, returns="second")
    scene.effect("first", "A", 1.5)
    scene.effect("second", "A", 3.5)
    assert scene.found() == ["duplicate second parallel_calls certain"]


def test_two_executions_of_a_call_listed_once_are_a_double_dispatch(scene, run):
    run.turn(1).call("A", 1, 2, returns="first", id="c1").call("A", 1.1, 2.1, returns="second", id="c1", listed=False)
    scene.effect("first", "A", 1.5)
    scene.effect("second", "A", 1.6)
    assert scene.found() == ["duplicate second library_retry double_dispatch certain"]


def test_a_lost_model_span_does_not_turn_a_loop_into_a_double_dispatch(scene, run):
    run.turn(1).call("A", 1, 2, returns="first").call("A", 4, 5, returns="second", listed=False)
    scene.effect("first", "A", 1.5)
    scene.effect("second", "A", 4.5)
    assert scene.found() == ["duplicate second model_loop likely"]


@pytest.mark.parametrize(("end", "cause"), [(2, "model_loop"), (11, "timeout_retry")])
def test_a_call_whose_result_is_not_logged_was_not_seen_to_succeed(scene, run, end, cause):
    for start, stop, effect in ((1, end, "first"), (13, 14, "second")):
        run.turn(start).call(None, start, stop)
        scene.effect(effect, "A", start + 0.5, traceparent=run.traceparent())
    assert scene.found() == [f"duplicate second {cause} likely"]


def test_a_repeat_is_not_certain_where_the_message_that_may_expect_it_is_missing(scene):
    run = scene.expecting().task("unlisted", ack=20).run(end=19)
    run.turn(1).call("A", 1, 2, returns="first").turn(3).call("A", 3, 4, returns="second")
    scene.effect("first", "A", 1.5)
    scene.effect("second", "A", 3.5)
    assert scene.found() == ["duplicate second model_loop likely"]


def test_without_model_spans_the_cause_is_left_open(scene, run):
    run.call("A", 1, 2, returns="first").call("A", 4, 5, returns="second")
    scene.effect("first", "A", 1.5)
    scene.effect("second", "A", 4.5)
    assert scene.found() == ["duplicate second undetermined library_retry|model_loop|parallel_calls"]


def test_stacked_faults_each_fork_from_their_nearest_relative(scene, run):
    run.turn(1).call("A", 1, 2, returns="first")
    run.turn(3).call("A", 3, 8, returns="third")
    for id, at in (("first", 1.5), ("second", 4), ("third", 7)):
        scene.effect(id, "A", at)
    rows = scene.audit().findings.select("effect_id", "original_effect_id", "follows_effect_id", "cause").rows()
    assert rows == [("second", "first", "first", "model_loop"), ("third", "first", "second", "library_retry")]


@pytest.mark.parametrize(
    ("keys", "sentence"),
    [
        (("k1", "k2"), "The idempotency key changed from k1 to k2."),
        (("k1", "k1"), "Both carried the idempotency key k1, and the target did not honour it."),
    ],
)
def test_the_evidence_names_an_idempotency_key_that_did_not_protect(scene, run, keys, sentence):
    run.turn(1).call("A", 1, 3, error="ReadTimeout")
    run.turn(4).call("A", 4, 5, returns="second")
    scene.effect("first", "A", 2, idempotency_key=keys[0])
    scene.effect("second", "A", 4.5, idempotency_key=keys[1])
    [evidence] = scene.audit().findings["evidence"]
    assert evidence.startswith("second came 2.5 s after first. Call ")
    assert "reported failure after 2.0 s (ReadTimeout) yet took effect" in evidence
    assert evidence.endswith(sentence)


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
