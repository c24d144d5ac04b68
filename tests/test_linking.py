"""How effects find their calls, and what is said of those that find none."""

import pytest
from scene import DAY, Scene


@pytest.fixture
def run(scene):
    scene.message("m1", orders=["A"])
    return scene.task("m1", ack=20).run(end=19).turn(1)


def links(scene):
    return scene.audit().sql("select effect_id, link, message_id from lineage where effect_id not like 'ch-%'").rows()


def begin(scene, case, orders):
    scene.case(case).message(case, orders=orders)
    return scene.task(case, ack=20).run(end=19).turn(1)


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    return Scene(tmp_path_factory.mktemp("healthy")).background().expecting().audit()


def test_a_healthy_month_is_clean(healthy):
    assert (healthy.verdict, healthy.findings.height, healthy.summary["warnings"]) == ("clean", 0, [])
    assert {each["status"] for each in healthy.summary["assessments"].values()} == {"ruled_out"}


def test_coverage_lists_the_days_of_each_source(healthy):
    assert healthy.summary["coverage"]["sources"]["traces"]["days"] == ["2026-08-10", "2026-08-12", "2026-08-13"]


def test_traces_that_show_no_library_get_no_setting(healthy):
    assert healthy.summary["settings"] == []


def test_each_link_says_how_it_was_made(scene, run):
    run.call("A", 1, 2, returns="a").call(None, 3, 4)
    scene.effect("b", "B", 3.5, traceparent=run.traceparent())
    run.call("C", 5, 6, id="call_c", error="timeout").call("D", 8, 9, error="timeout").call(None, 11, 12)
    scene.effect("a", "A", 1.5)
    scene.effect("c", "C", 5.5, idempotency_key="call_c")
    scene.effect("d", "D", 8.5)
    scene.effect("e", "E", 11.5)
    assert [link for _, link, _ in links(scene)] == [
        *("returned_id", "trace_context", "idempotency_key", "match_and_time", "time")
    ]


def test_an_id_that_an_idempotent_target_repeats_belongs_to_the_call_that_made_it(scene, run):
    run.call("A", 1, 3, error="ReadTimeout").turn(5).call("A", 5, 6, returns="ch")
    scene.effect("ch", "A", 2)
    audit = scene.audit()
    assert audit.sql("select status, outcome from calls where message_id = 'm1'").rows() == [
        ("failed", "effect"),
        ("ok", "absorbed"),
    ]
    assert (audit.verdict, audit.summary["tools"]["charge"]["idempotency"]["status"]) == ("clean", "held")


def test_calls_without_arguments_take_the_effect_that_their_request_expects(scene):
    for name, at, worker in (("A", 0, "w1:101"), ("B", 0.1, "w2:202")):
        scene.message(name, at, orders=[name])
        scene.task(name, at, ack=5, worker=worker).run(end=4).turn(1).call(None, 1 + at, 2)
    scene.effect("b", "B", 1.4)
    scene.effect("a", "A", 1.6)
    assert links(scene.expecting()) == [("b", "time", "B"), ("a", "time", "A")]


def test_a_success_without_an_effect_is_lost_and_priced_by_its_arguments(scene, run):
    for number, amount in enumerate(("11.00", "12.00")):
        scene.healthy(f"h{number}", 100 + number * 10, amount=amount)
    run.call("A", 1, 2, returns="gone", amount="49.90")
    audit = scene.audit()
    assert audit.findings.select("finding", "match_values").rows() == [("lost_effect", "A")]
    assert audit.summary["money"][0]["never_collected"] == "49.90"


@pytest.mark.parametrize(("expects", "expected"), [(True, ["missing_effect A"]), (False, [])])
def test_only_failed_calls_and_no_effect_is_a_finding_only_if_expected(scene, run, expects, expected):
    run.call("A", 1, 2, error="HTTPError: 400")
    assert (scene.expecting() if expects else scene).found() == expected


def test_a_message_that_no_worker_took_is_missing(scene):
    scene.expecting().message("m1", orders=["A"])
    audit = scene.audit()
    assert "its message never reached a worker. No work on it is on record." in audit.findings["evidence"][0]
    assert audit.summary["bridge"]["not_delivered"] == -1


def test_a_request_still_on_its_way_when_the_evidence_ends_is_not_missing(scene):
    scene.expecting().message("m1", at=4 * DAY, orders=["A"])
    audit = scene.audit()
    assert (audit.verdict, audit.findings.height) == ("incomplete", 0)


def test_an_effect_that_no_call_acknowledges_is_an_orphan_only_if_nothing_could_have_made_it(scene):
    begin(scene, "all its calls failed", "A").call("A", 1, 2, error="ReadTimeout")
    scene.effect("a", "A", 1.5)

    begin(scene, "a requested call has no span", "B").call("B", 1, 2, logged=False)
    scene.effect("b", "B", 1.5)

    begin(scene, "long after an equal, quick success", "C").call("C", 1, 2, returns="c")
    scene.effect("c", "C", 1.5)
    scene.effect("by-hand", "C", 90)

    scene.case("an untraced task, until its acknowledgement").message("m1")
    scene.task("m1", ack=4)
    scene.effect("inside", "D", 1.5)
    scene.effect("outside", "E", 9.5)

    assert scene.found_by_case() == {
        "all its calls failed": ["unacknowledged_effect a"],
        "a requested call has no span": ["untraced_effect b"],
        "long after an equal, quick success": ["orphan_effect by-hand"],
        "an untraced task, until its acknowledgement": ["untraced_effect inside", "orphan_effect outside"],
    }


def test_an_untraced_task_accounts_for_an_effect_unless_it_expects_other_values(scene):
    for case, expected, made in (("the same", "A", "A"), ("other values", "B", "Z")):
        scene.case(case).message(case, orders=[expected])
        scene.task(case, ack=4)
        scene.effect(f"ch-{made}", made, 1.5)
    assert scene.expecting().found_by_case() == {
        "the same": ["untraced_effect ch-A"],
        "other values": ["missing_effect B", "orphan_effect ch-Z"],
    }


def test_a_request_that_expects_an_operation_twice_has_two_originals(scene):
    begin(scene, "three effects", "AA").call("A", 1, 4, returns="retried").turn(6).call("A", 6, 7, returns="second")
    for id, at in (("first", 1.5), ("retried", 3.5), ("second", 6.5)):
        scene.effect(id, "A", at)

    begin(scene, "one effect", "BB").call("B", 1, 2, returns="b")
    scene.effect("b", "B", 1.5)

    assert scene.expecting().found_by_case() == {
        "three effects": ["duplicate retried library_retry likely"],
        "one effect": ["missing_effect B"],
    }


def test_tools_that_share_a_target_are_not_each_others_orphans(scene, run):
    run.call("A", 1, 2, returns="a").call("A", 4, 5, result="done", tool="top_up")
    scene.effect("a", "A", 1.5)
    scene.effect("b", "A", 4.5)
    scene.preamble = '[tools.top_up]\neffects = "effects"\nmatch = { order = "order" }'
    audit = scene.audit()
    assert audit.verdict == "clean"
    assert {name: tool["effects"] for name, tool in audit.summary["tools"].items()} == {"top_up": 1, "charge": 5}


def test_match_values_ignore_spaces_and_trailing_zeros_but_keep_leading_zeros_and_case(bare):
    for at, order in enumerate(["19.9", " 19.90 ", "007", "7", "abc", "ABC", "100", "1", "[REDACTED]", "[REDACTED]"]):
        bare.effect(f"e{at}", order, at)
    audit = bare.unique().without("messages", "tasks", "traces", "events").audit()
    assert audit.findings.select("effect_id", "original_effect_id").rows() == [("e1", "e0")]
    assert any("differ only in case" in warning for warning in audit.summary["warnings"])
    assert any("2 effects without match values" in warning for warning in audit.summary["warnings"])


def test_one_id_seen_twice_is_one_effect(scene):
    scene.rows["effects"] *= 2
    audit = scene.audit()
    assert (audit.verdict, audit.summary["coverage"]["sources"]["effects"]["rows_repeated"]) == ("clean", 4)


def test_tools_with_equal_values_in_one_target_each_get_their_effect(scene):
    del scene.tool["returns"]
    tools = ("charge", "hold", "notify", "ship")
    scene.preamble = "".join(
        f'[tools.{name}]\neffects = "effects"\nmatch = {{ order = "order" }}\n' for name in tools[1:]
    )
    for order, at, delay, count in (("together", 0, 0.5, 4), ("late", 600, 9, 2)):
        scene.message(order, at)
        run = scene.task(order, at, ack=at + 20).run(end=at + 19).turn(at + 1)
        for number, tool in enumerate(tools[:count]):
            began = at + 1 + number / 10
            run.call(order, began, began + 1, result="done", tool=tool, **{"error": "Timeout"} if delay > 1 else {})
            scene.effect(f"{order}{number}", order, began + delay)
    assert scene.found() == ["unacknowledged_effect late0", "unacknowledged_effect late1"]


def test_the_id_of_a_job_does_not_keep_a_call_from_its_late_effect(bare):
    for at in range(0, 3000, 1000):
        bare.healthy(f"o{at}", at, has_effect=False)
        bare.effect(f"record{at}", f"o{at}", at + 10 + at / 30)
    assert bare.found() == []


def test_a_target_that_is_later_than_late_effect_earns_a_warning(scene):
    for at in range(0, 3000, 1000):
        scene.healthy(f"o{at}", at, has_effect=False)
        scene.effect(f"ch-o{at}", f"o{at}", at + 200 + at / 10)
    [warning] = scene.audit().summary["warnings"]
    assert warning.startswith("charge has 3 effects that landed over `late_effect` after")


def test_equal_effects_that_overlapping_calls_without_values_may_have_swapped_are_a_possible_duplicate(scene):
    for name, at in (("m1", 0), ("m2", 4)):
        scene.message(name, at)
    scene.task("m1", ack=9).run(end=8).turn(1).call(None, 1, 2).turn(4).call(None, 4.5, 7)
    scene.task("m2", 4, ack=9, worker="w2:202").run(end=8).turn(4.6).call(None, 4.7, 6.5)
    scene.effect("a1", "A", 1.5)
    scene.effect("a2", "A", 5)
    scene.effect("b1", "B", 6)
    assert scene.found() == ["possible_duplicate a2"]


def test_a_call_without_values_takes_an_unexpected_effect_once_its_request_has_what_it_expects(scene):
    scene.message("more", orders="A")
    scene.task("more", ack=9).run(end=8).turn(1).call(None, 1.1, 2).turn(4).call(None, 4.1, 5)
    scene.effect("asked", "A", 1.5)
    scene.effect("extra", "B", 4.5)
    del scene.tool["returns"]
    audit = scene.expecting().audit()
    assert audit.sql("select link from lineage where effect_id = 'extra'").item() == "time"
