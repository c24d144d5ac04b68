"""Runs that name no message, on workers that take several at once."""

from scene import Run


def rooted(scene, start, end, name=None):
    run = Run(scene, None, None)
    return run.span(start, end, {"messaging.message.id": name}, id=run.root, parent="")


def test_a_run_that_names_its_request_is_of_that_requests_delivery(bare):
    for message, request, at in (("m1", "ours", 0), ("m2", "theirs", 0.2), ("m3", "ours", 60)):
        bare.message(message, at, request)
        bare.task(message, at, ack=at + 9, worker=None)
        rooted(bare, at + 0.5, at + 8, request).turn(at + 1).call(request, at + 1, at + 2, returns=f"ch-{message}")
        bare.effect(f"ch-{message}", request, at + 1.5)
    audit = bare.without("events").audit()
    assert audit.sql("select message_id from lineage order by effect_id")["message_id"].to_list() == ["m1", "m2", "m3"]
    assert (audit.findings.select("effect_id", "cause").rows(), audit.summary["warnings"]) == (
        [("ch-m3", "input_duplicate")],
        [],
    )


def test_nothing_is_missing_that_a_run_made_whose_task_is_a_guess(scene):
    for message, at, orders in (("asks", 0, "A"), ("other", 0.2, "")):
        scene.message(message, at, orders=orders)
        scene.task(message, at, ack=at + 9, worker=None)
    rooted(scene, 0.5, 8).turn(1).call(None, 1, 2, returns="a")
    scene.effect("a", "A", 1.5)
    assert scene.expecting().found() == []


def test_two_approved_calls_that_are_each_a_trace_are_no_replay(bare):
    for number, at in enumerate((0, 100, 200)):
        bare.message(f"m{number}", at, "r")
        run = bare.task(f"m{number}", at, ack=at + 9).run(end=at + 8)
        run.turn(at + 4).span(at + 5, at + 6, {}, error="GraphInterrupt" if number < 2 else None)
        if number:
            alone = Run(bare, "w1:101", None)
            alone.call("A", at + 1, at + 2, returns=f"a{number}", id=f"call_number_{number}", parent="")
            bare.effect(f"a{number}", "A", at + 1.5)
    assert bare.audit().findings["cause"].to_list() == ["undetermined"]


def test_such_a_run_is_of_its_request_even_if_its_delivery_is_not_on_record(bare):
    bare.message("m1", 0, "ours")
    bare.task("m1", 7200, ack=7209, attempt=2)
    bare.message("m2", 0, "theirs")
    bare.task("m2", 0, ack=9)
    for number, at in enumerate((1, 7201)):
        rooted(bare, at, at + 5, "ours").turn(at + 1).call("A", at + 1, at + 2, returns=f"a{number}")
        bare.effect(f"a{number}", "A", at + 1.5)
    assert bare.audit().findings.select("finding", "request_id").rows() == [("duplicate", "ours")]
