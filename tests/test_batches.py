"""One trace that serves several messages, and one message that several agents serve."""

import pytest

MESSAGE_ID = "messaging.message.id"


def charge(scene, run, id, order, at):
    run.turn(at).call(order, at + 0.1, at + 0.5, returns=id)
    scene.effect(id, order, at + 0.3)


def batch(scene, name, at, orders, kind=None):
    """One worker takes the messages at once. With a `kind`, each has a span of that kind that names it."""
    for number, order in enumerate(orders):
        scene.message(f"{name}{number}", at, orders=[order])
        task = scene.task(f"{name}{number}", at, ack=at + 20)
    run = task.run()
    top = run.root
    run.span(at, at + 19, {}, id=top, parent="", kind=5)
    for number, order in enumerate(orders):
        began = at + 1 + 4 * number
        if kind:
            run.root = run.span(began, began + 3, {MESSAGE_ID: f"{name}{number}"}, parent=top, kind=kind).last_span
        charge(scene, run, f"ch-{name}{number}", order, began + 1)
    return run


def test_each_message_that_a_span_names_has_its_own_run(scene):
    batch(scene, "session", 0, "AA", kind=1)
    looped = batch(scene, "nested", 600, "BB", kind=5)
    charge(scene, looped, "again", "B", 607)
    assert scene.expecting().found() == ["duplicate again model_loop certain"]


def test_a_batch_that_names_no_message_is_accused_of_nothing(scene):
    batch(scene, "distinct", 0, "ABC")
    batch(scene, "equal", 600, "DD")
    batch(scene, "short", 1200, "EE").spans.pop()
    scene.rows["effects"].pop()
    assert scene.expecting().found() == ["possible_duplicate ch-equal1 model_loop likely", "missing_effect E"]


def test_a_call_that_nobody_asked_for_is_not_of_a_request_that_is_over_or_elsewhere(scene):
    scene.healthy("manager", 0)
    scene.message("waiting", 90, orders=["manager"])
    scene.task("waiting", 90, worker="w2:202")
    for name, at, end in (("A", 100, None), ("B", 200, 208)):
        scene.message(name, at, orders=[name])
        run = scene.task(name, at, ack=at + 9).run(end=end)
        charge(scene, run, name, name, at + 1)
        charge(scene, run, f"copy of {name}", "manager", at + 3)
    assert scene.expecting().found() == []


def test_without_deliveries_two_runs_that_did_what_one_message_expects_are_only_a_possible_duplicate(scene):
    scene.message("waiting", 0, orders=["M"])
    for name, at in (("A", 10), ("B", 100)):
        scene.message(name, at, orders=[name])
        received(scene, at, name, [name, "M"])
    assert scene.expecting().without("tasks").found() == ["possible_duplicate M@103"]


def test_an_idle_task_makes_no_batch_where_tasks_that_come_together_have_a_run_each(scene):
    for name, at in (("A", 0), ("B", 0.01)):
        scene.healthy(name, at, worker="w1:101")
    for name in ("loop", "chat"):
        scene.message(name, 100)
    received(scene, 100, ["loop", "chat"], "CC")
    assert scene.found() == ["duplicate C@103 model_loop certain"]


def received(scene, at, messages, orders, worker="w1:101", end=9):
    """As SQS is logged and traced: no acknowledgements, and only the first message of a batch is named."""
    tasks = [scene.task(message, at, worker=worker) for message in messages]
    run = tasks[0].run(end=end and at + end)
    for number, order in enumerate(orders):
        charge(scene, run, f"{order}@{at + 1 + 2 * number}", order, at + 1 + 2 * number)


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("expecting", ["B@3 model_loop likely", "D@161 restart_replay likely", "F@211 multi_instance likely"]),
        ("unique", ["B@3 undetermined", "D@161 undetermined", "F@211 undetermined", "G@303 undetermined"]),
        (None, []),
    ],
)
def test_a_batch_that_names_only_its_first_message(scene, setting, expected):
    for name, at in zip("ABCDEFG", (0, 0, 100, 100, 200, 200, 300), strict=True):
        scene.message(name, at, orders=[name])
    scene.message("another G", 300, orders=["G"])
    received(scene, 0, "AB", "BBA")
    received(scene, 100, "CD", "CD", end=5)
    scene.kill(105.5)
    received(scene, 160, "D", "D", worker="w2:202")
    received(scene, 200, "EF", "EF", worker="w3:303", end=30)
    received(scene, 210, "F", "F", worker="w2:202")
    received(scene, 300, ["G", "another G"], "GG", worker="w2:202")
    findings = (getattr(scene, setting)() if setting else scene).audit().findings
    duplicates = findings.filter(finding="duplicate").select("effect_id", "cause", "confidence").rows()
    assert [" ".join(filter(None, row)) for row in duplicates] == expected
    possible = findings.filter(finding="possible_duplicate")["effect_id"].to_list()
    assert possible == {"expecting": ["G@303"], "unique": [], None: ["B@3", "D@161", "F@211", "G@303"]}[setting]


def test_a_double_click_within_a_batch_is_no_loop_of_the_model(scene):
    scene.message("other", orders=["Z"])
    for name in ("click", "second click"):
        scene.message(name, request="r", orders=["A"])
    received(scene, 0, ["other", "click", "second click"], "ZAA")
    assert scene.expecting().found() == ["duplicate A@5 undetermined model_loop|input_duplicate"]


def test_a_repeat_by_two_sub_agents_forks_where_they_were_set_to_work(scene):
    for at, order, gap, error in ((0, "retried", 6, "Timeout"), (600, "together", 1, None), (1200, "asked", 6, None)):
        scene.message(order, at)
        run = scene.task(order, at, ack=at + 20).run(end=at + 19)
        top = run.root
        for number, began in enumerate((at + 1, at + 1 + gap)):
            run.root = top
            run.turn(began).call(None, began, began + 5, tool="delegate", error=None if number else error)
            run.root = run.last_span
            charge(scene, run, f"{order}{number}", order, began + 1)
    assert scene.found() == [
        "duplicate retried1 timeout_retry likely",
        "duplicate together1 parallel_calls likely",
        "duplicate asked1 model_loop likely",
    ]


def test_a_sub_agent_with_its_own_trace_is_no_second_delivery(scene):
    for at, name in ((0, "named"), (3600, "unnamed")):
        scene.message(name, at, orders=[name])
        task = scene.task(name, at, ack=at + 1500)
        task.run(end=at + 1499).turn(at + 1)
        task.worker = "helper:7"
        for began in (at + 2, at + 1200):
            run = task.run()
            run.span(began, began + 5, {MESSAGE_ID: name} if name == "named" else {}, id=run.root, parent="", kind=2)
            charge(scene, run, f"ch{began}", name, began + 1)
    audit = scene.expecting().audit()
    assert audit.findings.select("finding", "effect_id", "cause").rows() == [
        *(("duplicate", "ch1200", "undetermined"), ("duplicate", "ch4800", "undetermined"))
    ]
    assert audit.summary["coverage"]["gaps"] == []


def test_a_consumer_span_with_several_links_is_a_batch_unless_it_names_its_message(bare):
    for case, count, message in (("two links", 2, None), ("named", 2, "m"), ("one link", 1, None)):
        run = bare.case(case).task(None).run()
        run.span(0, 19, {MESSAGE_ID: message}, id=run.root, parent="", kind=5)
        senders = [next(bare.ids) for _ in range(count)]
        run.spans[-1]["links"] = [{"traceId": f"{n:032x}", "spanId": f"{n:016x}"} for n in senders]
        for at in (2, 6):
            charge(bare, run, f"{case} {at}", case, at)
    assert bare.without("messages", "tasks", "events").audit().findings["match_values", "finding"].rows() == [
        *(("two links", "possible_duplicate"), ("named", "duplicate"), ("one link", "duplicate"))
    ]


def test_a_silent_retry_in_a_batch_is_not_the_effect_of_its_other_task(scene):
    batch(scene, "silent", 0, "AB")
    scene.effect("first-try", "B", 6.15)
    assert scene.expecting().found() == ["duplicate ch-silent1 library_retry likely"]


def test_a_retry_in_a_batch_of_equal_requests_may_be_the_second_request(scene):
    for name in ("m0", "m1"):
        scene.message(name, orders="A")
        task = scene.task(name, ack=20)
    run = task.run(end=19)
    run.spans[0]["values"]["messaging.batch.message_count"] = 2
    run.turn(2).call("A", 2.1, 12, error="ReadTimeout")
    scene.effect("a1", "A", 7)
    charge(scene, run, "a2", "A", 16)
    assert scene.expecting().found() == ["possible_duplicate a2 timeout_retry likely"]


def test_a_worker_that_dies_before_it_acknowledges_a_batch_replays_all_of_it(scene):
    scene.event("start", -50)
    scene.kill(15)
    for number, order in enumerate("AB"):
        scene.message(order)
        first = scene.task(order, 1).run(at=1 + 4 * number, end=4.9 + 4 * number)
        charge(scene, first, f"{order}1", order, 2 + 4 * number)
        at = 120 + 5 * number
        charge(scene, scene.task(order, at, ack=at + 4, worker="w2:202").run(end=at + 3), f"{order}2", order, at + 1)
    assert scene.found() == ["duplicate A2 restart_replay likely", "duplicate B2 restart_replay likely"]
