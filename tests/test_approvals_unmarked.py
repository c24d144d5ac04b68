"""Approvals that a trace shows only by where a call stands in its run, or whose answer is a request of its own."""

from scene import found


def take(scene, message, at, request=None, orders=()):
    scene.message(message, at, request, orders)
    return scene.task(message, at, ack=at + 10).run(end=at + 9)


def charge(scene, run, effect, order, at, id, **options):
    scene.effect(effect, order, at + 0.5)
    return run.call(order, at, at + 1, id=id, listed=False, **options)


def test_an_instant_call_that_ends_its_run_has_paused_where_other_runs_open_with_its_tool(bare):
    for number, order in enumerate("ABC"):
        run = take(bare, order, at := number * 100).turn(at + 1, shows_calls=False)
        charge(bare, run, order, order, at + 2, f"adk-uuid-of-{order}").turn(at + 5, shows_calls=False)
    take(bare, "waits", 150).turn(151, shows_calls=False).call("W", 151.1, 151.101)
    take(bare, "lost", 170).turn(171, shows_calls=False).call("L", 171.1, 171.101).turn(173, shows_calls=False)
    assert bare.without("events").found() == ["lost_effect W", "lost_effect L"]
    charge(bare, take(bare, "approved", 400), "Y", "Y", 401, "adk-uuid-of-Y").turn(405, shows_calls=False)
    assert bare.found() == ["lost_effect L"]


def test_a_call_that_acts_and_is_run_again_unasked_was_resumed(scene):
    charge(scene, take(scene, "ask", 0, "r").turn(1), "a1", "A", 2, "adk-uuid-of-A", result="Approval is required.")
    charge(scene, take(scene, "yes", 100), "a2", "A", 101, "adk-uuid-of-A", returns="a2").turn(105)
    assert scene.found() == ["duplicate a2 restart_replay approval_resume likely"]


def test_a_pause_that_was_over_at_once_takes_no_effect(scene):
    take(scene, "ask", 0, "r").turn(1).call("A", 2, 2.001, error="GraphInterrupt", id="call_for_A_1")
    charge(scene, take(scene, "yes", 20, "r"), "a1", "A", 21, "call_for_A_1", returns="a2").turn(25)
    scene.effect("a2", "A", 21.9)
    assert scene.found() == ["duplicate a2 library_retry certain"]


def test_without_content_a_run_that_opens_with_a_call_goes_on_from_the_last(scene):
    for name, at, ids in (("loop", 0, "12"), ("twice", 2000, "11")):
        take(scene, name, at, name).turn(at + 1, shows_calls=False)
        for number, id in enumerate(ids, 1):
            run = take(scene, effect := f"{name}{number}", now := at + 100 * number, name)
            charge(scene, run, effect, name, now + 1, f"call_for_{name}_{id}", returns=effect)
            run.turn(now + 5, shows_calls=False)
    assert scene.found() == ["duplicate loop2 model_loop likely", "duplicate twice2 input_duplicate resubmitted likely"]


def test_answers_that_no_id_ties_to_their_request_may_be_of_one(scene):
    take(scene, "ask", 0).turn(1).call("A", 2, 2, logged=False)
    first = charge(scene, take(scene, "yes", 100), "a1", "A", 101, "unknown", returns="a1")
    first.turn(105).call("A", 106, 106, logged=False)
    charge(scene, take(scene, "yes-again", 9000), "a2", "A", 9001, "unknown", returns="a2").turn(9005)
    assert scene.found() == ["possible_duplicate a2"]


def test_what_an_answer_brought_about_is_not_missing(scene):
    pause = {"error": "GraphInterrupt"}
    take(scene, "ask", 0, orders="AB").turn(2).call("A", 2.1, 2.103, id="call_for_A_1", **pause)
    take(scene, "no", 100).turn(102).call("B", 102.1, 102.103, id="call_for_B_1", **pause)
    charge(scene, take(scene, "yes", 200), "b", "B", 201, "call_for_B_1", returns="b").turn(205)
    assert scene.expecting().found() == ["missing_effect A"]


def test_nor_is_what_a_refusal_went_on_to_do(scene):
    take(scene, "ask", 0, orders="AB").turn(2).call("A", 2.1, 2.103, error="GraphInterrupt")
    charge(scene, take(scene, "no", 100).turn(102), "b", "B", 103, "call_for_B_1", returns="b").turn(105)
    take(scene, "forgot", 300, orders="C").turn(302)
    charge(scene, take(scene, "other", 400).turn(402), "c", "C", 403, "call_for_C_1", returns="c").turn(405)
    assert scene.expecting().found() == ["missing_effect A", "missing_effect C"]


def test_an_erased_answer_may_have_repeated_what_was_pending(scene):
    run = charge(scene, take(scene, "ask", 0, orders="A").turn(1), "a1", "A", 2, "call_for_A_1", returns="a1")
    run.turn(5).call("A", 5.1, 5.103, error="GraphInterrupt")
    scene.message("yes", 2000)
    scene.task("yes", 2000)
    scene.effect("a2", "A", 2001)
    audit = scene.expecting().audit()
    assert (sorted(found(audit)), audit.verdict) == (["possible_duplicate a2", "untraced_effect a2"], "incomplete")
