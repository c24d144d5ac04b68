"""Evidence that invites a wrong accusation, a wrong cause or a false "clean"."""

import pytest
from billing import double_charge
from scene import DAY, Task, found

import reconcile

HOUR = 3600
TWO_TOOLS = '[tools.refund]\neffects = "effects"\nmatch = { order = "order" }\nreturns = "id"\n'


def audited(scene, edit):
    config = scene.write()
    config.write_text(edit(config.read_text()))
    return reconcile.audit("2026-08", config)


def test_an_id_acknowledges_its_effect_in_any_envelope_and_no_other_operation(scene):
    scene.case("in an unknown envelope").message("m1")
    scene.task("m1", 0, ack=9).run(end=8).turn(1).call("A", 1.1, 2, result='{"update": {"charge": {"id": "c1"}}}')
    scene.effect("c1", "A", 1.5)

    scene.case("of another operation").message("m2")
    run = scene.task("m2", 0, ack=9).run(end=8)
    run.turn(1).call("B", 1.1, 2, returns="c2").turn(3).call("C", 3.1, 4, returns="c2")
    scene.effect("c2", "B", 1.5)

    assert scene.found_by_case() == {"in an unknown envelope": [], "of another operation": ["lost_effect C"]}


def test_a_call_that_shows_nothing_and_made_nothing_is_not_clean(scene):
    scene.tool = {}
    scene.message("m")
    scene.task("m", 0, ack=9).run(end=8).turn(1).call(None, 1.1, 2).turn(3).call(None, 3.1, 4)
    scene.effect("c1", "A", 1.5)
    audit = scene.audit()
    assert (audit.verdict, found(audit)) == ("incomplete", [])


def test_expects_counts_though_it_names_only_some_values(scene):
    scene.expecting()
    for at, order, amounts in ((0, "A", ["1.00", "1.00"]), (HOUR, "B", ["1.00", "2.00", "2.00"])):
        scene.message(order, at, orders=order * 2)
        run = scene.task(order, at, ack=at + 9).run(end=at + 8)
        for n, amount in enumerate(amounts, 1):
            run.turn(at + 2 * n).call(order, at + 2 * n + 0.1, at + 2 * n + 1, returns=f"{order}{n}", amount=amount)
            scene.effect(f"{order}{n}", order, at + 2 * n + 0.5, amount=amount)
    audit = audited(scene, lambda text: text.replace('{ order = "order" }', '{ order = "order", amount = "amount" }'))
    assert found(audit) == ["duplicate B3 model_loop certain"]


def test_a_corrected_message_expects_only_what_it_says_now(scene):
    scene.expecting().healthy("A", 0)
    right = scene.rows["messages"].pop()
    scene.message("A", orders="X")
    reconcile.ingest(scene.write())
    scene.rows["messages"][-1] = right
    assert scene.found() == []


def test_two_runs_under_one_trace_id_are_two_tasks(scene):
    scene.message("m")
    runs = []
    for attempt, at in enumerate((0, 300), 1):
        run = scene.task("m", at, ack=at + 5, attempt=attempt).run()
        run.span(at, at + 4, {"messaging.message.id": "m"}, id=run.root, parent="")
        run.turn(at + 1).call("A", at + 1.1, at + 2, returns=f"c{attempt}")
        scene.effect(f"c{attempt}", "A", at + 1.5)
        runs.append(run)
    for span in runs[1].spans:
        span["traceId"] = runs[0].trace
    assert scene.found() == ["duplicate c2 input_duplicate redelivered certain"]


def test_an_untraced_neighbour_keeps_a_silent_retry_from_certain_or_may_have_made_one(scene):
    for case, order in (("it has no effect of its own", "A"), ("it has one", "B")):
        scene.case(case).message(order)
        scene.task(order, 0, ack=9).run(end=8).turn(1).call(order, 1.1, 4, returns=f"{order}2")
        scene.message(f"beside {order}", 0.2)
        scene.task(f"beside {order}", 0.2, ack=5, worker="w2:202")
        scene.effect(f"{order}1", order, 2)
        scene.effect(f"{order}2", order, 3.5)
    scene.effect("own", "Z", 4.5)
    assert scene.found_by_case() == {
        "it has no effect of its own": ["possible_duplicate A2 library_retry likely"],
        "it has one": ["duplicate B2 library_retry likely", "untraced_effect own"],
    }


def crash(scene, name, at, worker, exit_at=2.9, acks=(None, 36)):
    """The first run finishes at 2.6 and its process is killed; the message comes again at 30."""
    scene.message(name, at)
    scene.event("start", at - 100, worker)
    scene.kill(at + exit_at, worker)
    for n, (start, ack, host) in enumerate(zip((at, at + 30), acks, (worker, "w9:909"), strict=True), 1):
        run = scene.task(name, start, ack=ack and at + ack, worker=host).run(end=start + 2.6)
        run.turn(start + 1).call(name, start + 1.1, start + 2, returns=f"{name}{n}")
        scene.effect(f"{name}{n}", name, start + 1.5)


def test_a_kill_is_not_hidden_by_a_copied_acknowledgement_or_a_fast_clock(scene):
    crash(scene, "A", 0, "w1:101", acks=(36, 36))
    crash(scene, "B", HOUR, "w2:202", exit_at=5.9)
    assert scene.found() == ["duplicate A2 restart_replay certain", "duplicate B2 input_duplicate redelivered likely"]


def test_a_queue_whose_clock_is_ahead_makes_no_orphan(bare):
    for hour, name in enumerate("PQR", 1):
        bare.healthy(name, hour * HOUR)
        bare.rows["tasks"].pop()
        bare.task(name, hour * HOUR + 3, ack=hour * HOUR + 7, worker="w9:909")
    bare.expecting().message("m", 3, orders="A")
    bare.event("start", -100)
    bare.kill(3)
    bare.task("m", 3)
    bare.task("m", 33, ack=38, worker="w2:202")
    Task(bare, "m", 30, "w2:202").run(end=34).turn(31).call("A", 31.1, 32, returns="c2")
    bare.effect("c1", "A", 0.8)
    bare.effect("c2", "A", 31.5)
    assert bare.found() == ["untraced_effect c1", "duplicate c2 restart_replay likely"]


@pytest.mark.parametrize(("days", "skew"), [(2, -45), (6, -400)])
def test_a_clock_is_allowed_for_with_few_calls_or_the_same_values_every_day(bare, days, skew):
    bare.without("events").tool = {}
    for day in range(days):
        at = day * DAY
        bare.message(f"m{day}", at)
        bare.task(f"m{day}", at, ack=at + 9).run(end=at + 8).turn(at + 1).call("A", at + 1.1, at + 2, result="ok")
        bare.effect(f"c{day}", "A", at + 1.5 + skew)
    assert bare.found() == []


def test_two_deliveries_in_one_second_are_two_tasks(scene):
    scene.message("m")
    for n, at in ((1, 0.2), (2, 0.4)):
        scene.task("m", 0, ack=4 + n, worker=None)
        Task(scene, "m", at, f"w{n}:10{n}").run(end=at + 4).turn(at + 1).call("A", at + 1.1, at + 2, returns=f"c{n}")
        scene.effect(f"c{n}", "A", at + 1.5)
    audit = scene.audit()
    assert (audit.summary["tasks"], audit.findings["cause"].to_list()) == (6, ["multi_instance"])


def test_untraced_effects_in_a_shared_target_may_be_of_two_tools(scene):
    scene.message("m")
    scene.task("m", 0, ack=9)
    scene.effect("c1", "A", 1.4)
    scene.effect("c2", "A", 4.6)
    findings = audited(scene, lambda text: text + TWO_TOOLS).findings
    assert findings["finding"].to_list() == ["untraced_effect", "possible_duplicate"]
    assert "Another tool writes to the same target" in findings["evidence"][1]


def test_a_word_for_nothing_matches_nothing(bare):
    bare.without("messages", "tasks", "traces", "events").unique()
    for number, word in enumerate(["NULL", "\\N", "None", "undefined", "1.23E+17", "-", "{}"] * 2):
        bare.effect(f"c{number}", word, number)
    bare.effect("real", "A", 99)
    audit = bare.audit()
    assert (audit.verdict, found(audit)) == ("incomplete", [])


def test_two_queues_may_not_share_an_id(scene):
    scene.folder.mkdir()
    (scene.folder / "other.csv").write_text("message_id,request_id,time\nbg0,another,2026-08-20\n")
    with pytest.raises(reconcile.ReconcileError, match="messages and other both have the message id 'bg0'"):
        audited(scene, lambda text: text + '[sources.other]\nrole = "messages"\npath = "other.csv"\n')


def test_a_refund_of_one_euro_is_no_flag_where_its_column_is_named_like_an_amount(scene):
    scene.message("m")
    scene.task("m", 0, ack=9).run(end=8).turn(1).call("A", 1.1, 3, returns="c2")
    scene.effect("c1", "A", 1.5, amount="500.00", reversed="0")
    scene.effect("c2", "A", 2.5, amount="500.00", reversed="1")
    config = scene.write()
    effects = scene.folder / "effects.csv"
    effects.write_text(effects.read_text().replace("reversed,", "amount_refunded,"))
    mapping = 'role = "effects"\ncolumns = { reversed = "amount_refunded" }'
    config.write_text(config.read_text().replace('role = "effects"', mapping))
    assert reconcile.audit("2026-08", config).summary["money"][0]["open"] == "499.00"


def test_with_a_shared_target_alone_no_repeat_hides_or_is_sure(bare):
    bare.without("messages", "tasks", "traces", "events").unique()
    bare.preamble = '[tools.notify]\neffects = "effects"\nmatch = { to = "customer" }'
    for id, at, customer in (("A1", 0, "ann"), ("A2", 5000, "ann"), ("B1", 0, None), ("B2", 5000, None)):
        bare.effect(id, id[0], at, customer=customer)
    assert bare.audit().findings.select("effect_id", "finding").sort("effect_id").rows() == [
        *(("A2", "possible_duplicate"), ("B2", "duplicate"))
    ]


def test_a_later_row_without_values_hides_none(scene):
    scene.without("events").tool["expects"] = '{ order = "payload.order" }'
    double_charge(scene, "A", 0)
    scene.effect("A-2", None, 4.5)
    scene.message("m1", 100, order="B")
    scene.message("m1", 100)
    scene.task("m1", 100, ack=104).run(end=103)
    assert scene.found() == ["duplicate A-2 timeout_retry certain", "missing_effect B"]


def test_a_duplicate_that_was_renamed_is_not_clean(scene):
    scene.without("events").message("m1")
    run = scene.task("m1", ack=9).run(end=8)
    for at, title in ((1, "A"), (4, "[dup] A")):
        run.turn(at).call("A", at, at + 1, returns=f"issue{at}")
        scene.effect(f"issue{at}", title, at + 0.5)
    audit = scene.audit()
    assert audit.verdict == "incomplete"
    [gap] = audit.summary["coverage"]["gaps"]
    assert "differ in their match values, though equal calls made them (1 operation" in gap


def test_a_later_row_takes_only_values_that_it_does_not_contradict(scene):
    scene.unique().without("messages", "tasks", "traces", "events")
    for order in "AB":
        for at in (1, 2):
            scene.effect(f"{order}{at}", order, at, customer="ann")
    scene.effect("A2", "A", 2)
    scene.effect("B2", "C", 2)
    audit = audited(scene, lambda text: text.replace('order = "order"', 'order = "order", customer = "customer"'))
    assert audit.findings.select("finding", "effect_id").rows() == [("duplicate", "A2")]


def test_an_id_that_is_used_again_is_a_gap_and_no_loss(scene):
    scene.tool.clear()
    for name, at in (("A", 0), ("B", 900)):
        scene.healthy(name, at, has_effect=False)
        scene.effect("7", name, at + 1.5)
    scene.unique().healthy("C", 3000)
    scene.effect("8", "Z", 5000)
    scene.effect("8", "C", 5600)
    audit = scene.audit()
    assert [line.split()[:2] for line in found(audit)] == [["untraced_effect", "7"], ["possible_duplicate", "8"]]
    assert any("2 ids whose rows differ in both time and" in gap for gap in audit.summary["coverage"]["gaps"])


def test_a_job_whose_worker_was_cleared_is_one_task(scene):
    scene.healthy("A", 0)
    scene.task("A", 0, ack=4, worker=None)
    assert scene.audit().summary["tasks"] == 5


def test_values_that_never_meet_the_targets_accuse_nobody(bare):
    del bare.tool["returns"]
    for number in range(8):
        at = number * 100
        order = f"o***{number}" if number < 6 else ("<email-address>", "[REDACTED_EMAIL]")[number - 6]
        bare.message(f"m{number}", at)
        bare.task(f"m{number}", at, ack=at + 9).run(end=at + 8).turn(at + 1).call(order, at + 1, at + 2, result="done")
        bare.effect(f"e{number}", f"order {number}", at + 1.5)
    audit = bare.without("events").audit()
    assert (audit.verdict, audit.findings.filter(finding="untraced_effect").height) == ("incomplete", 6)
    [gap] = audit.summary["coverage"]["gaps"]
    assert "has no effect with the values of 6 calls" in gap


def test_values_that_are_masked_in_some_calls_accuse_nobody_either(bare):
    del bare.tool["returns"]
    for number in range(16):
        at, order = number * 100, f"o***{number}" if number < 5 else f"order {number}"
        bare.message(f"m{number}", at)
        bare.task(f"m{number}", at, ack=at + 9).run(end=at + 8).turn(at + 1).call(order, at + 1, at + 2, result="done")
        bare.effect(f"e{number}", f"order {number}", at + 1.5)
    audit = bare.without("events").audit()
    assert audit.verdict == "incomplete"
    assert "has no effect with the values of 5 calls" in audit.summary["coverage"]["gaps"][0]


def test_calls_that_hang_are_lost_though_each_holds_a_strangers_effect(bare):
    del bare.tool["returns"]
    for number in range(40):
        at, hangs = number * 100, number % 8 == 4
        run = bare.task(f"m{number}", at, ack=at + 40).run(end=at + 39)
        run.turn(at + 1).call(f"o{number}", at + 1, at + (31 if hangs else 2), result="done")
        bare.effect(f"e{number}", f"stranger {number}" if hangs else f"o{number}", at + (20 if hangs else 1.5))
    assert bare.without("messages", "events").audit().findings.filter(finding="lost_effect").height == 5


def test_an_outage_is_a_loss_though_strangers_write_all_the_time(scene):
    for number in range(6):
        scene.healthy(f"m{number}", number * 100, has_effect=False)
        scene.effect(f"other{number}", f"stranger {number}", number * 100 + 1.5)
    assert scene.audit().findings.filter(finding="lost_effect").height == 6


def test_an_id_that_is_the_match_value_hides_no_duplicate(bare):
    for order, at, refunded in (("A", 0, None), ("A", 0.2, None), ("B", 9, None), ("B", 99, "10.00"), ("C", 5, None)):
        bare.effect(order, order, at, reversed=refunded)
    audit = bare.unique().without("messages", "tasks", "traces", "events").audit()
    [gap] = audit.summary["coverage"]["gaps"]
    assert "has 1 id with rows at several times" in gap


def test_a_later_state_comes_long_after_the_only_call(scene):
    scene.tool.clear()
    for order, called_at in (("shipped", 0), ("made again", DAY)):
        scene.healthy(order, called_at, has_effect=False)
        for at in (1.5, DAY + 1.5):
            scene.effect(order, order, at)
    scene.rows["effects"] = [(order, order, *others) for _, order, *others in scene.rows["effects"]]
    gaps = scene.unique().audit().summary["coverage"]["gaps"]
    assert any("has 1 id with rows at several times" in gap for gap in gaps)
