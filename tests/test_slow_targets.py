"""A target behind an outbox or a nightly batch, whose effects land long after their calls."""

import pytest
from scene import DAY, found

SLOW = "only long after"


def order(scene, name, at, lands=None):
    scene.message(name, at, orders=[name])
    scene.task(name, at, ack=at + 4).run(end=at + 3).turn(at + 1).call(name, at + 1.1, at + 2, result="queued")
    if lands is not None:
        scene.effect(f"e-{name}", name, at + lands)


@pytest.fixture
def outbox(bare):
    bare.tool.clear()
    return bare.without("events").expecting()


@pytest.mark.parametrize(("left_out", "loss"), [((), "lost_effect"), (("traces",), "missing_effect")])
def test_late_effects_accuse_nobody_and_the_warning_has_the_setting_that_links_them(outbox, left_out, loss):
    for number, lag in enumerate((1.5, 700, 1.5, 1500, None, 1.5, 900, 1.5)):
        order(outbox, f"o{number}", 5000 * number, lag)
    outbox.effect("by-hand", "other", 12000)
    outbox.effect("again", "o2", 10800)
    audit = outbox.without(*left_out).audit()
    assert [each for each in found(audit) if each.startswith(("lost", "missing", "orphan"))] == [
        "orphan_effect by-hand",
        f"{loss} o4",
    ]
    [warning] = audit.summary["warnings"]
    assert SLOW in warning
    assert "set `late_effect = 1500`" in warning

    outbox.preamble = "durations = { late_effect = 1500 }"
    audit = outbox.audit()
    assert (audit.summary["warnings"], audit.findings["effect_id"].str.starts_with("e-").any()) == ([], False)


def test_nothing_is_accused_within_the_lag_of_the_exports_edges(outbox):
    outbox.without("traces")
    for number, lag in enumerate((DAY + 60, DAY - 9000, DAY - 17000, None)):
        order(outbox, f"o{number}", 9000 * number, lag)
    outbox.effect("of-the-day-before", "earlier", 60)
    audit = outbox.audit()
    assert (audit.verdict, found(audit)) == ("incomplete", [])


def test_a_few_of_many_losses_that_somebody_repaired_are_still_losses(outbox):
    for number in range(17):
        repair = 900 + 99 * number if number < 6 else None
        order(outbox, f"o{number}", 5000 * number, repair if number % 2 else 1.5)
    audit = outbox.audit()
    assert audit.findings["finding"].sort().to_list() == ["lost_effect"] * 8 + ["orphan_effect"] * 3
    assert SLOW not in str(audit.summary["warnings"])


def test_the_setting_reaches_the_second_effect_of_a_repeated_call(outbox):
    for number in range(4):
        order(outbox, f"o{number}", 5000 * number, 700 + 200 * number)
    outbox.runs[0].turn(2.5).call("o0", 2.5, 2.9, result="queued")
    outbox.effect("twice", "o0", 1750)
    assert "set `late_effect = 1800`" in outbox.audit().summary["warnings"][0]
