"""Which response asked for a call, and what a call that was asked for and never ran says of the traces."""

import pytest
from scene import found


def unacknowledged(scene):
    scene.message("m1")
    run = scene.task("m1", ack=9).run(end=8).turn(1).call("A", 1, 3, error="ReadTimeout")
    scene.effect("a1", "A", 2)
    return run


def with_stranger(scene):
    scene.healthy("H", 500)
    scene.effect("stranger", "Z", 502.5)
    unacknowledged(scene)


def test_a_response_that_two_instrumentations_record_is_no_sign_of_lost_spans(scene):
    with_stranger(scene)
    for run in scene.runs:
        outer = run.spans[1]
        start, end = (int(outer[key]) for key in ("startTimeUnixNano", "endTimeUnixNano"))
        inner = {"spanId": f"{next(scene.ids):016x}", "startTimeUnixNano": start + 1000, "endTimeUnixNano": end - 1000}
        run.spans.append(outer | inner)
    assert scene.found() == ["unacknowledged_effect a1", "orphan_effect stranger"]


@pytest.mark.parametrize("sign", [None, "a root is lost", "they took effect"])
def test_calls_that_never_ran_cast_doubt_on_other_tasks_only_with_another_sign_of_lost_spans(scene, sign):
    with_stranger(scene)
    for at in (1000, 2000, 3000):
        scene.message(f"m{at}", at)
        scene.task(f"m{at}", at, ack=at + 9).run(end=at + 8).turn(at + 1).call("B", at + 1, at + 2, logged=False)
        if sign == "they took effect":
            scene.effect(f"b{at}", f"B{at}", at + 1.5)
    if sign == "a root is lost":
        scene.healthy("R", 4000)
        del scene.runs[-1].spans[0]
    audit = scene.without("events").audit()
    if sign:
        assert (found(audit)[0], audit.verdict) == ("untraced_effect stranger", "incomplete")
        unlogged, unsure = audit.summary["coverage"]["gaps"]
        assert ("has no call for" in unlogged, "seem to have failed" in unsure) == (True, True)
    else:
        assert found(audit) == ["unacknowledged_effect a1", "orphan_effect stranger"]


def test_calls_during_a_response_beside_them_are_of_its_turn(scene):
    """Google ADK's, whose ids are not those that the response lists."""

    def respond(run, order, at, times):
        asked = [{"parts": [{"type": "tool_call", "id": f"charge_{n}", "name": "charge"} for n in range(times)]}]
        run.span(at, at + 3, {"gen_ai.operation.name": "generate_content", "gen_ai.output.messages": asked})
        for number in range(times):
            run.call(order, at + 1, at + 2 + number / 10, returns=f"{order}{at}-{number}")
            scene.effect(f"{order}{at}-{number}", order, at + 1.5 + number / 10)

    for at, turns in ((0, [("A", 2)]), (100, [("B", 1), ("C", 2)]), (200, [("D", 1), ("D", 1)])):
        scene.message(f"m{at}", at)
        run = scene.task(f"m{at}", at, ack=at + 20).run(end=at + 19)
        for number, (order, times) in enumerate(turns):
            respond(run, order, at + 5 * number, times)
    assert scene.audit().findings["cause"].to_list() == ["parallel_calls", "parallel_calls", "model_loop"]


def test_a_model_call_in_the_background_is_no_calls_turn(scene):
    for order, at, background in (("A", 0, 1.5), ("B", 100, 100.1)):
        scene.message(order, at)
        run = scene.task(order, at, ack=at + 40).run(end=at + 39)
        if order == "A":
            run.turn(1, shows_calls=False)
        run.span(background, at + 30, {"gen_ai.operation.name": "chat"})
        for number in (1, 2):
            run.call(order, at + number + 0.1, at + number + 1, returns=f"{order}{number}")
            scene.effect(f"{order}{number}", order, at + number + 0.5)
    assert scene.audit().findings["cause"].to_list() == ["parallel_calls", "undetermined"]


def test_whole_traces_without_the_tools_executions_are_not_clean(scene):
    for run in scene.runs:
        run.spans.pop()
    [gap] = scene.audit().summary["coverage"]["gaps"]
    assert "Most effects of charge have no call" in gap
