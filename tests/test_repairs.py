"""A loss or an orphan that has an equal effect beside it. Whoever acts on the one must be told of the other."""

import pytest
from scene import DAY, found


def evidence(scene, finding):
    return scene.audit().findings.filter(finding=finding)["evidence"].to_list()


def test_a_lost_effect_names_an_equal_one_that_nobody_accounts_for(scene):
    repairs = {"A": (2.5 * DAY, "2.5 days later"), "B": (-240, "4 min earlier"), "C": (600, "10 min later")}
    for order, (at, _) in repairs.items():
        scene.case(order).healthy(order, 0, has_effect=False)
        scene.effect(f"by-hand-{order}", order, at)
    audit = scene.audit()
    assert sorted(found(audit)) == [
        f"{kind}{order}" for kind in ("lost_effect ", "orphan_effect by-hand-") for order in repairs
    ]
    told = dict(audit.findings.filter(finding="lost_effect")["match_values", "evidence"].rows())
    for order, (_, gap) in repairs.items():
        assert f"does have by-hand-{order}, {gap}, with the same" in told[order]


def test_so_does_a_missing_one_and_either_names_what_its_request_made_with_other_values(scene):
    scene.expecting().case("by hand").message("A", 0, orders=["A"])
    scene.task("A", 0, ack=4).run(end=3).turn(1)
    scene.effect("by-hand", "A", 2.5 * DAY)
    for case in ("reworded", "lost", "given back", "expected too"):
        scene.case(case).message(case, orders=[case, "other"] if case == "expected too" else [case])
        run = scene.task(case, ack=9).run(end=8).turn(1).call("other", 1, 2, returns=f"for {case}")
        scene.effect(f"for {case}", "other", 1.5, reversed=case == "given back")
        if case == "lost":
            run.turn(3).call(case, 3, 4, returns="nowhere")
    findings = scene.audit().findings
    named = findings["evidence"].str.extract("does have (.*?),")
    assert list(zip(findings["finding"], findings["match_values"], named, strict=True)) == [
        ("missing_effect", "A", "by-hand"),
        ("missing_effect", "reworded", "for reworded"),
        ("lost_effect", "lost", "for lost"),
        ("missing_effect", "given back", None),
        ("missing_effect", "expected too", None),
        ("orphan_effect", "A", None),
    ]
    assert "by-hand, 2.5 days later" in findings["evidence"][0]


def test_an_effect_of_a_killed_run_that_names_no_message_may_be_the_repair(scene):
    scene.healthy("A", 0, has_effect=False)
    scene.task("A", 60).run().turn(61).call("A", 61.1, 62, returns="again")
    scene.effect("again", "A", 61.5)
    scene.kill(62.5)
    [text] = evidence(scene.without("tasks"), "lost_effect")
    assert "does have again" in text


def test_an_older_effect_another_orders_another_requests_or_one_that_was_given_back_is_no_repair(scene):
    scene.case("not its own").healthy("A", 0, has_effect=False)
    scene.effect("older", "A", -5000)
    scene.effect("other", "B", 600)
    scene.message("again", 9000)
    scene.task("again", 9000, ack=9004).run(end=9003).turn(9001).call("A", 9001.1, 9002, returns="own")
    scene.effect("own", "A", 9001.5)

    scene.case("given back").healthy("C", 0, has_effect=False)
    scene.effect("by-hand", "C", 600, reversed="10.00", reversed_at=700)

    not_its_own, given_back = evidence(scene, "lost_effect")
    assert not_its_own.endswith("has no effect for it.")
    assert "by-hand" not in given_back


@pytest.mark.parametrize("is_unique", [True, False])
def test_only_a_unique_operation_is_repaired_in_a_later_month_or_at_any_time_before(scene, is_unique):
    scene.tool["unique"] = str(is_unique).lower()
    for order, at in (("later", 30 * DAY), ("before", -5000)):
        scene.case(order).healthy(order, 0, has_effect=False)
        scene.effect(f"by-hand-{order}", order, at)
    scene.healthy("september", 31 * DAY)
    later, before = evidence(scene, "lost_effect")
    assert ("by-hand-later" in later, "does have by-hand-before" in before) == (is_unique, is_unique)


def test_an_orphan_close_to_an_equal_effect_may_be_a_repeat(scene):
    for order, at in (("close", -8), ("far", 5000)):
        scene.case(order).healthy(order, 0)
        scene.effect(f"stray-{order}", order, at)
    close, far = evidence(scene, "orphan_effect")
    assert ("got it twice" in close, "got it twice" in far) == (True, False)
