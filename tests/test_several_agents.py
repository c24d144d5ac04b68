"""Agents side by side, inside each other, or in several traces of one task."""

from scene import found


def charge(scene, run, effect, order, at, **options):
    run.call(order, at, at + 1, returns=effect, id=f"call_for_{effect}", **options)
    scene.effect(effect, order, at + 0.5)
    return run


def ask(run, effect, at):
    return run.turn(at).call(None, at, at, id=f"call_for_{effect}", logged=False)


def begin(scene, name, at):
    scene.message(name, at)
    return scene.task(name, at, ack=at + 60).run(end=at + 59)


def test_a_call_is_of_the_response_that_lists_it_whichever_came_last(scene):
    for name, at, asked_again in (("together", 0, 2.2), ("meanwhile", 600, 3), ("afterwards", 1200, 5)):
        run = begin(scene, name, at)
        ask(ask(run, f"{name}1", at + 2), f"{name}2", at + asked_again)
        charge(scene, run, f"{name}1", name, at + 2.3, listed=False)
        charge(scene, run, f"{name}2", name, at + 6, listed=False)
    assert scene.found() == [
        "duplicate together2 parallel_calls likely",
        "duplicate meanwhile2 undetermined timeout_retry|model_loop|parallel_calls",
        "duplicate afterwards2 model_loop certain",
    ]


def test_a_call_is_of_its_own_agents_response_though_ids_collide_or_are_not_shown(scene):
    run = begin(scene.case("each counts its own ids"), "m1", 0).turn(1)
    top = run.root
    for number in range(2):
        run.root = top
        run.root = run.call(None, 1, 9, tool="delegate").last_span
        run.turn(2 + number / 10).call("A", 3, 4, returns=f"a{number}", id="functions.charge:0")
        scene.effect(f"a{number}", "A", 3.5 + number / 10)

    run = begin(scene.case("no response shows ids"), "m2", 0)
    top = run.root
    for number in range(2):
        run.root = run.span(1, 9, {}, parent=top).last_span
        run.turn(2 + number / 10, shows_calls=False).call("B", 3 + number / 10, 4, returns=f"b{number}")
        scene.effect(f"b{number}", "B", 3.5 + number / 10)

    assert scene.found_by_case() == {
        "each counts its own ids": ["duplicate a1 parallel_calls likely"],
        "no response shows ids": ["duplicate b1 parallel_calls likely"],
    }


def test_a_sub_agent_that_is_approved_twice_was_asked_twice(scene):
    for name, at, is_one_trace in (("one", 0, True), ("three", 600, False)):
        scene.message(name, at)
        task = scene.task(name, at, ack=at + 60)
        run = task.run(end=at + 59) if is_one_trace else None
        for step in range(3):
            now = at + 20 * step
            if not is_one_trace:
                run = task.run(at=now, end=now + 10)
                run.spans[0]["kind"] = 1
            top = run.root
            if not step:
                run.turn(now + 1)
            pause = "GraphInterrupt" if step < 2 else None
            run.call(None, now + 1, now + 9, tool="delegate", id="call_to_delegate", listed=not step, error=pause)
            run.root = run.last_span
            if step:
                charge(scene, run, f"{name}{step}", name, now + 2, listed=False)
            ask(run, f"{name}{step + 1}", now + 5) if pause else run.turn(now + 5)
            run.root = top
    assert scene.found() == ["duplicate one2 model_loop likely", "duplicate three2 model_loop likely"]


def test_a_step_that_fails_after_its_call_and_runs_again_is_no_parallel_call(scene):
    for name, at, error in (("retried", 0, "ConnectionError"), ("twice", 600, None)):
        run = begin(scene, name, at).turn(at + 1).span(at + 2, at + 4, {}, error)
        for number in (1, 2):
            charge(scene, run, f"{name}{number}", name, at + 3 * number - 1, listed=False)
            del run.spans[-1]["values"]["gen_ai.tool.call.id"]  # the node's own code called it
    assert scene.found() == [
        "duplicate retried2 library_retry double_dispatch likely",
        "duplicate twice2 parallel_calls likely",
    ]


def test_a_finished_prelude_does_not_make_a_killed_task_whole(scene):
    for name, at, ack in (("killed", 0, None), ("acknowledged", 3000, 3010), ("lived", 6000, None)):
        scene.message(name, at, orders=[name])
        scene.task(name, at, ack=ack, worker=f"{name}:11").run(end=at + 2).turn(at + 1)
        scene.effect(f"{name}1", name, at + 5)
        run = scene.task(name, at + 60, ack=at + 70, worker="w2:202").run(end=at + 69).turn(at + 61)
        charge(scene, run, f"{name}2", name, at + 62)
    scene.kill(6, "killed:11")
    scene.kill(9000, "lived:11")
    assert scene.expecting().unique().found() == [
        "untraced_effect killed1",
        "duplicate killed2 restart_replay likely",
        "orphan_effect acknowledged1",
        "orphan_effect lived1",
    ]


def test_calls_that_are_each_a_trace_are_no_sign_of_two_deliveries(bare):
    bare.message("m")
    task = bare.task("m")
    for number in range(2):
        [span] = charge(bare, task.run(), f"ch{number}", "A", 1 + 5 * number, parent="").spans
        span["values"]["messaging.message.id"] = "m"
    audit = bare.without("tasks", "events").audit()
    assert [each.split()[:3] for each in found(audit)] == [["duplicate", "ch1", "undetermined"]]
    assert "Each call is a trace of its own" in audit.findings["evidence"].item()


def test_a_failed_request_to_the_model_may_have_started_the_agent_again(scene):
    run = charge(scene, begin(scene, "m", 0).turn(1), "a1", "A", 2)
    run.span(4, 5, {"gen_ai.operation.name": "chat"}, error="ModelProviderError")
    charge(scene, run.turn(7), "a2", "A", 8)
    assert scene.found() == ["duplicate a2 undetermined model_loop|input_duplicate"]
