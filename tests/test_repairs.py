"""A loss or an orphan that has an equal effect beside it. Whoever acts on the one must be told of the other."""

import pytest
from scene import DAY, found


def evidence(scene, finding):
    return scene.audit().findings.filter(finding=finding)["evidence"].to_list()


@pytest.mark.parametrize(("at", "gap"), [(-240, "4 min earlier"), (600, "10 min later"), (2.5 * DAY, "2.5 days later")])
def test_a_lost_effect_names_an_equal_one_that_nobody_accounts_for(scene, at, gap):
    scene.healthy("A", 0, has_effect=False)
    scene.effect("by-hand", "A", at)
    audit = scene.audit()
    assert sorted(found(audit)) == ["lost_effect A", "orphan_effect by-hand"]
    assert f"does have by-hand, {gap}, with the same" in audit.findings.filter(finding="lost_effect")["evidence"][0]


def test_so_does_a_missing_one(scene):
    scene.expecting().message("A", 0, orders=["A"])
    scene.task("A", 0, ack=4).run(end=3).turn(1)
    scene.effect("by-hand", "A", 2.5 * DAY)
    assert ["does have by-hand, 2.5 days later" in text for text in evidence(scene, "missing_effect")] == [True]


def test_an_older_effect_another_orders_or_another_requests_is_no_repair(scene):
    scene.healthy("A", 0, has_effect=False)
    scene.effect("older", "A", -5000)
    scene.effect("other", "B", 600)
    scene.message("again", 9000)
    scene.task("again", 9000, ack=9004).run(end=9003).turn(9001).call("A", 9001.1, 9002, returns="own")
    scene.effect("own", "A", 9001.5)
    assert [text.endswith("has no effect for it.") for text in evidence(scene, "lost_effect")] == [True]


@pytest.mark.parametrize("is_unique", [True, False])
def test_only_a_unique_operation_is_repaired_in_a_later_month(scene, is_unique):
    scene.tool["unique"] = str(is_unique).lower()
    scene.healthy("A", 0, has_effect=False)
    scene.effect("by-hand", "A", 30 * DAY)
    scene.healthy("later", 31 * DAY)
    assert ["by-hand" in text for text in evidence(scene, "lost_effect")] == [is_unique]


@pytest.mark.parametrize(("at", "is_close"), [(-8, True), (5000, False)])
def test_an_orphan_close_to_an_equal_effect_may_be_a_repeat(scene, at, is_close):
    scene.healthy("A", 0)
    scene.effect("stray", "A", at)
    assert ["got it twice" in text for text in evidence(scene, "orphan_effect")] == [is_close]


def test_a_unique_operation_may_have_been_done_at_any_time_before(scene):
    scene.unique().healthy("A", 0, has_effect=False)
    scene.effect("by-hand", "A", -5000)
    assert ["does have by-hand" in text for text in evidence(scene, "lost_effect")] == [True]


def test_an_effect_that_was_given_back_repairs_nothing(scene):
    scene.healthy("A", 0, has_effect=False)
    scene.effect("by-hand", "A", 600, reversed="10.00", reversed_at=700)
    assert ["by-hand" in text for text in evidence(scene, "lost_effect")] == [False]
