"""With less evidence the audit says less, and never reads as clean when it cannot see."""

import pytest
from scene import DAY, found


def twice(scene, gap=60, message="m2", end=4):
    """Two runs that make equal effects. With the `message` None, they carry no message id."""
    for name, at, effect, length in (("m1" if message else None, 0, "first", end), (message, gap, "second", 4)):
        run = scene.task(name, at).run(end=length and at + length)
        run.turn(at + 1).call("A", at + 1, at + 2, returns=effect)
        scene.effect(effect, "A", at + 1.5)
    return scene.without("messages", "tasks")


def test_without_a_queue_equal_values_close_in_time_are_only_possible(scene):
    audit = twice(scene).audit()
    assert (audit.verdict, found(audit)) == ("incomplete", ["possible_duplicate second"])
    assert (audit.summary["tasks"], audit.summary["tools"]["charge"]["duplicates"]) == (None, 0)
    assert audit.summary["assessments"]["input_duplicate"]["status"] == "not_assessed"


def test_without_a_queue_equal_values_far_apart_are_two_requests(scene):
    assert twice(scene, gap=901).audit().verdict == "clean"


def test_close_in_time_is_a_setting(scene):
    scene.preamble = "[durations]\nclose_in_time = 3600"
    assert twice(scene, gap=901).found() == ["possible_duplicate second"]


def test_without_a_queue_a_shared_message_id_makes_a_duplicate(scene):
    assert twice(scene, message="m1").found() == ["duplicate second input_duplicate redelivered likely"]


def test_a_crashed_run_without_a_message_id_joins_the_next_equal_operation(scene):
    scene.kill(2.5)
    assert twice(scene, end=None).found() == ["duplicate second restart_replay likely"]


def test_without_a_queue_a_kill_that_erased_a_whole_trace_makes_no_orphan(scene):
    twice(scene).runs.pop(-2)
    scene.kill(2.5)
    assert scene.found() == ["untraced_effect first", "duplicate second restart_replay likely"]


def test_the_target_alone_gives_duplicates_and_their_amounts_and_no_orphans(scene):
    scene.effect("again", "bg0", 5 * DAY, amount="64.00")
    audit = scene.unique().without("messages", "tasks", "traces", "events").audit()
    assert audit.findings.select("finding", "original_effect_id", "cause", "amount").rows() == [
        ("duplicate", "ch-bg0", "undetermined", 64)
    ]
    assert (audit.summary["tasks"], audit.summary["tools"]["charge"]["calls"]) == (None, None)
    advice = "Add the agent's traces as a source with the role traces."
    assert audit.summary["coverage"]["next_source"] == {"advice": advice, "cases": 1}


def test_traces_alone_confirm_nothing_but_show_repeated_calls(scene):
    for order, first in (("A", {"returns": "a"}), ("B", {"error": "Timeout"})):
        run = scene.case(order).task(order).run(end=9)
        run.turn(1).call(order, 1, 2, **first).turn(3).call(order, 3, 4, returns=f"{order}2")
    audit = scene.without("messages", "tasks", "events", "effects").audit()
    assert found(audit) == ["possible_duplicate A model_loop likely", "possible_duplicate B timeout_retry likely"]
    assert (audit.verdict, audit.summary["tools"]["charge"]["effects"]) == ("incomplete", None)
    assert "(Timeout) yet may have taken effect" in audit.findings["evidence"][1]


def test_without_deliveries_each_message_is_one_task(scene):
    scene.message("m1")
    twice(scene, message="m1").roles.add("messages")
    audit = scene.audit()
    assert (audit.summary["tasks"], found(audit)) == (5, ["duplicate second input_duplicate redelivered likely"])


def test_two_effects_of_an_untraced_task_leave_the_causes_within_a_run_open(scene):
    scene.message("m1")
    scene.task("m1", ack=5)
    scene.effect("first", "A", 1.5)
    scene.effect("second", "A", 3.5)
    audit = scene.audit()
    assert found(audit)[1] == "duplicate second undetermined timeout_retry|library_retry|model_loop|parallel_calls"
    statuses = {cause: each["status"] for cause, each in audit.summary["assessments"].items()}
    assert (statuses["model_loop"], statuses["multi_instance"]) == ("not_assessed", "ruled_out")
    assert audit.summary["coverage"]["whole_trace_share"] == 0.8
    assert audit.summary["coverage"]["link_shares"] == pytest.approx({"returned_id": 4 / 6, "task_window": 2 / 6})


def test_runs_without_message_ids_find_their_tasks_by_worker_and_time(scene):
    scene.message("m1")
    for at, effect in ((0, "first"), (60, "second")):
        task = scene.task("m1", at, ack=at + 5)
        task.message = None
        task.run(end=at + 4).turn(at + 1).call("A", at + 1, at + 2, returns=effect)
        scene.effect(effect, "A", at + 1.5)
    assert scene.found() == ["duplicate second input_duplicate redelivered certain"]


@pytest.mark.parametrize("role", ["effects", "messages", "tasks", "traces", "events"])
def test_an_empty_source_is_incomplete_and_accuses_nobody(scene, role):
    (scene.runs if role == "traces" else scene.rows[role]).clear()
    audit = scene.expecting().audit()
    assert audit.verdict == "incomplete"
    assert f"{role} is empty" in " ".join(audit.summary["warnings"])
    assert {each["status"] for each in audit.summary["assessments"].values()} == {"not_assessed"}


def test_a_month_that_the_evidence_does_not_reach_is_incomplete(scene):
    assert scene.audit("2026-07").verdict == "incomplete"


@pytest.mark.parametrize("at", [-9000, DAY, 4 * DAY], ids=["head", "middle", "tail"])
def test_three_successes_in_a_row_without_effects_are_a_cut_export_and_not_losses(scene, at):
    for number in range(3):
        scene.healthy(f"cut{number}", at + number * 10, has_effect=False)
    audit = scene.expecting().audit()
    assert (audit.verdict, found(audit)) == ("incomplete", [])
    assert audit.summary["tools"]["charge"]["bridge"]["unverified"] == -3


def test_two_successes_without_effects_are_losses(scene):
    for number in range(2):
        scene.healthy(f"lost{number}", 4 * DAY + number * 10, has_effect=False)
    assert scene.expecting().found() == ["lost_effect lost0", "lost_effect lost1"]


def test_effects_after_the_agents_evidence_ends_are_not_orphans(scene):
    for number in range(3):
        scene.effect(f"late{number}", f"order{number}", 5 * DAY + number)
    audit = scene.audit()
    assert (audit.verdict, set(audit.findings["finding"])) == ("incomplete", {"untraced_effect"})


@pytest.mark.parametrize(("lost", "gap"), [("traces", "have no trace"), ("tasks", "deliveries are not on record")])
def test_a_hole_in_the_traces_or_the_deliveries_is_incomplete(scene, lost, gap):
    for number in range(4):
        scene.healthy(f"hole{number}", DAY + number * 10)
        (scene.runs if lost == "traces" else scene.rows[lost]).pop()
    audit = scene.expecting().audit()
    assert audit.verdict == "incomplete"
    assert gap in audit.summary["coverage"]["gaps"][0]


@pytest.mark.parametrize(("lacking", "verdict"), [(None, "clean"), ("trace", "incomplete"), ("call", "incomplete")])
def test_messages_that_a_worker_only_fetched_ahead_are_no_hole_in_the_traces(scene, lacking, verdict):
    for number in range(4):
        scene.task(f"held{number}", DAY - 60)
        scene.healthy(f"held{number}", DAY + number * 10)
        if lacking == "trace":
            scene.runs.pop()
        if lacking == "call":
            scene.effect(f"first{number}", f"other{number}", DAY - 50)
    assert scene.without("events").audit().verdict == verdict


def test_without_deliveries_many_effects_without_calls_are_sampling_and_not_orphans(scene):
    for number in range(3):
        scene.healthy(f"sampled{number}", number * DAY - 99)
        scene.runs.pop()
    audit = scene.without("messages", "tasks").audit()
    assert (audit.verdict, set(audit.findings["finding"])) == ("incomplete", {"untraced_effect"})


def test_where_finished_runs_lose_spans_an_effect_inside_one_is_no_orphan(scene):
    for run in scene.runs[:3]:
        run.span(-9000, -8999, {}, parent="f" * 16)
        run.spans[-1] |= {key: run.spans[1][key] for key in ("startTimeUnixNano", "endTimeUnixNano")}
    scene.message("m1")
    scene.task("m1", ack=5).run(end=4).turn(1, shows_calls=False)
    scene.effect("ch", "A", 1.5)
    assert scene.found() == ["untraced_effect ch"]


def test_events_that_miss_later_processes_are_cut_off(scene):
    for number in range(3):
        scene.healthy(f"new{number}", number * 10, worker="w5:505")
    assert "processes that began after the last event" in scene.audit().summary["coverage"]["gaps"][0]


def test_a_call_whose_record_was_unreadable_is_not_lost(scene):
    scene.healthy("A", 0, has_effect=False)
    scene.effect("ch-A", "A", None, time="noon")
    audit = scene.expecting().audit()
    assert (audit.verdict, found(audit)) == ("incomplete", [])
    assert audit.sql("select file, position from rejected").rows() == [("effects.csv", "line 6")]


@pytest.mark.parametrize("is_during_tasks", [True, False])
def test_effects_of_a_tool_that_no_trace_holds_are_orphans_only_while_the_agent_is_idle(bare, is_during_tasks):
    for number in range(4):
        bare.message(f"m{number}", at := 1000 * number)
        run = bare.task(f"m{number}", at, ack=at + 9).run(end=at + 8).turn(at + 1)
        run.call(f"A{number}", at + 1, at + 2, tool="charge.__call__")
    for number in range(2):
        bare.effect(f"ch{number}", f"A{number}", 1000 * number + (1.5 if is_during_tasks else 500))
    audit = bare.without("events").audit()
    expected = ("untraced_effect", "incomplete") if is_during_tasks else ("orphan_effect", "findings")
    assert (*set(audit.findings["finding"]), audit.verdict) == expected


def test_traces_in_a_dialect_that_is_not_read_are_never_clean(bare):
    for number in range(4):
        bare.message(f"m{number}", at := 1000 * number)
        run = bare.task(f"m{number}", at, ack=at + 9).run(end=at + 8)
        run.spans[0]["kind"] = 1
        bare.effect(f"ch{number}", f"A{number}", at + 1.5)
    assert bare.without("events").audit().verdict == "incomplete"


def test_a_run_without_its_message_id_may_be_of_a_message_that_another_run_names(bare):
    bare.message("m1")
    bare.message("m2", -5)
    bare.task("m2", -5, ack=-1, worker=None)
    bare.task("m1", worker=None).run().turn(1).call("A", 1, 2, returns="a1")
    bare.task("m1", 60, ack=69, worker=None).run(end=68).turn(61).call("A", 61, 62, returns="a2")
    bare.effect("a1", "A", 1.5)
    bare.effect("a2", "A", 61.5)
    assert bare.without("events").found() == ["duplicate a2 restart_replay likely"]


def test_a_redelivery_that_was_dropped_takes_no_run_of_another_message(bare):
    for name in ("m1", "m2"):
        bare.message(name)
    bare.task("m1", ack=9, worker=None).run(end=8).turn(1).call("A", 1, 2, returns="a1")
    bare.task("m2", 2000, ack=2009, worker=None).run().turn(2001).call("A", 2001, 2002, returns="a2")
    bare.task("m1", 2000.2, ack=2000.3, worker=None)
    bare.effect("a1", "A", 1.5)
    bare.effect("a2", "A", 2001.5)
    assert bare.without("events").found() == []


def test_a_repeat_of_a_unique_tool_that_no_trace_holds_is_only_possible(bare):
    bare.message("m1")
    bare.task("m1", ack=9).run(end=8).turn(1)
    bare.effect("a1", "A", 2)
    bare.effect("a2", "A", 5000)
    assert bare.unique().audit().findings["finding"].to_list() == ["untraced_effect", "possible_duplicate"]


def test_a_delivery_without_the_request_id_that_others_have_may_be_of_any_request(bare):
    for name, order, at in (("named", "A", 0), ("tick", "B", 100), ("tock", "B", 110)):
        bare.task(name, at, ack=at + 9).run(end=at + 8).turn(at + 1).call(order, at + 1, at + 2, returns=name)
        bare.effect(name, order, at + 1.5)
    bare.rows["tasks"][0] = ("named", bare.rows["tasks"][0][1], 1, *bare.rows["tasks"][0][3:])
    bare.without("messages", "events", "tasks")
    bare.preamble = '[sources.queue]\nrole = "tasks"\npath = "tasks.csv"\ncolumns = { request_id = "attempt" }'
    assert bare.found() == ["possible_duplicate tock"]


def test_a_consumer_that_hands_its_work_on_leaves_the_delivery_to_that_run(bare):
    bare.message("m1")
    for at in (0, 7200):
        task = bare.task("m1", at, ack=at + 9, worker=None)
        task.run(end=at + 0.002)
        run = task.run(at=at + 0.01, end=at + 8).turn(at + 1).call("A", at + 1, at + 2, returns=f"a{at}")
        run.spans[0] |= {"kind": 1, "values": {}}
        bare.effect(f"a{at}", "A", at + 1.5)
    assert bare.without("events").found() == ["duplicate a7200 input_duplicate redelivered likely"]


def test_the_advice_for_a_tool_that_no_trace_holds_is_about_the_tool(bare):
    bare.message("m1")
    bare.task("m1", ack=9).run(end=8).turn(1)
    bare.effect("a1", "A", 2)
    bare.effect("a2", "A", 3)
    assert "Name the tool" in bare.audit().summary["coverage"]["next_source"]["advice"]


def sampled_without_deliveries(scene, since=5000):
    for number in range(4):
        scene.message(f"unseen{number}", since + number * 2000, orders=[number])
        scene.effect(f"unseen{number}", number, since + 2 + number * 2000)
    scene.expecting().without("tasks").message("m", orders=["A"])
    return scene


@pytest.mark.parametrize(("at", "findings"), [(62, ["possible_duplicate replayed"]), (1800, [])])
def test_without_deliveries_the_effect_of_a_sampled_out_replay_is_neither_an_orphan_nor_clean(scene, at, findings):
    sampled_without_deliveries(scene).task("m").run(end=3).turn(1).call("A", 1, 2, returns="first")
    scene.effect("first", "A", 1.5)
    scene.effect("replayed", "A", at)
    audit = scene.audit()
    assert [each for each in found(audit) if not each.startswith("untraced")] == findings
    assert any("1 effect" in gap and "sampled" in gap for gap in audit.summary["coverage"]["gaps"])


@pytest.mark.parametrize(("since", "cause"), [(5000, "undetermined"), (-20 * DAY, "library_retry")])
def test_without_deliveries_a_task_sampled_out_that_month_may_have_acted_during_a_call(scene, since, cause):
    for number in range(26):
        scene.healthy(f"more{number}", 20000 + number * 100)
    sampled_without_deliveries(scene, since).task("m").run(end=9).turn(1).call("A", 1, 8, returns="second")
    scene.effect("first", "A", 2)
    scene.effect("second", "A", 7)
    assert scene.found()[0].startswith(f"duplicate second {cause}")


def test_with_neither_deliveries_nor_traces_two_messages_are_not_two_workers(bare):
    bare.unique().without("tasks", "traces", "events")
    for name, at in (("m1", 0), ("m2", 1)):
        bare.message(name, at)
    bare.effect("first", "A", 2)
    bare.effect("second", "A", 3)
    assert bare.audit().findings["cause"].to_list() == ["undetermined"]


def test_with_neither_deliveries_nor_traces_a_replay_after_a_kill_is_no_orphan(bare):
    bare.expecting().without("tasks", "traces").event("start", -100)
    bare.message("m", orders=["A"])
    bare.kill(3)
    bare.effect("first", "A", 2)
    bare.effect("replayed", "A", 62)
    assert bare.found() == ["possible_duplicate replayed"]


def test_without_deliveries_a_killed_run_is_not_accused_of_what_a_request_expects(scene):
    scene.message("twice", 0, orders="AA")
    scene.task("twice").run().turn(2).call("A", 2.1, 3, returns="a1").turn(5).call("A", 5.1, 6, returns="a2")
    scene.task("twice", 60, worker="w1:102").run(end=62).turn(61.9)
    scene.message("killed", 3000, orders="B")
    scene.task("killed", 3000, worker="w2:202").run().turn(3002).call("B", 3002.1, 3003, returns="b1")
    scene.task("killed", 3060, worker="w2:203").run(end=3062).turn(3061.9)
    scene.message("later", 3200, orders="B")
    scene.task("later", 3200, worker="w2:203").run(end=3205).turn(3202).call("B", 3202.1, 3203, returns="b2")
    for id, at in (("a1", 2.5), ("a2", 5.5), ("b1", 3002.5), ("b2", 3202.5)):
        scene.effect(id, id[0].upper(), at)
    found = scene.expecting().without("tasks", "events").found()
    assert found == ["possible_duplicate a2 model_loop likely", "possible_duplicate b2"]


def test_without_deliveries_a_killed_run_joins_its_replay_and_not_a_purchase_that_came_between(scene):
    for case, order, replayed in (("the replay is absorbed", "A", "A1"), ("it charges again", "B", "B3")):
        scene.case(case).message(case)
        scene.task(case, worker=f"{order}:101").run().turn(1).call(order, 1.1, 2, returns=f"{order}1")
        scene.kill(2.5, f"{order}:101")
        scene.message(f"more {order}", 20)
        for message, at, effect in ((f"more {order}", 20, f"{order}2"), (case, 60, replayed)):
            run = scene.task(message, at, worker=f"{order}:102").run(end=at + 3)
            run.turn(at + 1).call(order, at + 1.1, at + 2, returns=effect)
        for effect, at in {replayed: 61.5, f"{order}1": 1.5, f"{order}2": 21.5}.items():
            scene.effect(effect, order, at)
    assert scene.without("tasks").found_by_case() == {
        "the replay is absorbed": ["possible_duplicate A2", "absorbed_repeat A"],
        "it charges again": ["possible_duplicate B2", "duplicate B3 restart_replay likely"],
    }


def test_without_deliveries_a_killed_run_may_be_of_either_request_that_was_waiting(scene):
    """The first message shows that the sender's clock is a minute ahead."""
    scene.message("prompt", -440)
    scene.task("prompt", -500).run(end=-497)
    scene.message("killed", 60)
    scene.task("killed").run().turn(1).call("A", 1.1, 2, returns="A1")
    scene.kill(2.5)
    scene.message("other", -5)
    for message, at, effect in (("killed", 230, "A2"), ("other", 260, "A3")):
        run = scene.task(message, at, worker="w1:102").run(end=at + 3)
        run.turn(at + 1).call("A", at + 1.1, at + 2, returns=effect)
        scene.effect(effect, "A", at + 1.5)
    scene.effect("A1", "A", 1.5)
    assert {each.split()[0] for each in scene.without("tasks").found()} == {"possible_duplicate"}


def test_where_requests_may_expect_two_a_repeat_for_one_whose_list_is_unread_is_only_possible(scene):
    for case, order, payload, first in [
        ("expects two", "A", {"orders": "AA"}, {"returns": "A1"}),
        ("expects one", "B", {"orders": "B"}, {"returns": "B1"}),
        ("unread", "C", {"items": "CC"}, {"returns": "C1"}),
        ("unread, after a failure", "D", {"items": "DD"}, {"error": "Timeout"}),
    ]:
        scene.case(case).message(case, **payload)
        run = scene.task(case, ack=9).run(end=8)
        run.turn(1).call(order, 1.1, 2, **first).turn(4).call(order, 4.1, 5, returns=f"{order}2")
        scene.effect(f"{order}1", order, 1.5)
        scene.effect(f"{order}2", order, 4.5)
    assert scene.expecting().found_by_case() == {
        "expects two": [],
        "expects one": ["duplicate B2 model_loop certain"],
        "unread": ["possible_duplicate C2 model_loop likely"],
        "unread, after a failure": ["duplicate D2 timeout_retry certain"],
    }


def test_a_late_effect_in_a_run_that_broke_off_may_be_of_an_erased_retry(scene):
    scene.message("m", orders="A")
    scene.task("m").run().turn(2).call("A", 2.1, 3, error="HTTP 503")
    scene.effect("a1", "A", 5.5)
    audit = scene.audit()
    assert (audit.findings.height, audit.verdict) == (0, "incomplete")


def test_of_two_expected_effects_a_lost_one_is_not_also_missing_and_an_absorbed_retry_is_not_the_second(scene):
    for case, order, first, second, landed in [
        ("lost", "A", {"returns": "gone"}, {"error": "HTTP 502"}, 5.5),
        ("absorbed", "B", {"error": "ReadTimeout"}, {"returns": "B1"}, 2.5),
    ]:
        scene.case(case).message(case, orders=order * 2)
        run = scene.task(case, ack=9).run(end=8.9)
        run.turn(2).call(order, 2.1, 3, **first).turn(5).call(order, 5.1, 6, **second)
        scene.effect(f"{order}1", order, landed)
    assert scene.expecting().found_by_case() == {
        "lost": ["lost_effect A"],
        "absorbed": ["missing_effect B", "absorbed_repeat B"],
    }


def test_one_orphan_stands_in_for_one_request(scene):
    for number in range(3):
        scene.message(f"m{number}", at := 100 * number, orders="A")
        scene.task(f"m{number}", at, ack=at + 9).run(end=at + 8).turn(at + 2)
    scene.effect("by-hand", "A", 5000)
    assert scene.expecting().found() == ["missing_effect A", "missing_effect A", "orphan_effect by-hand"]
