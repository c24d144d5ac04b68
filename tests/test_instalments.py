"""An operation that is paid in parts, or after a check of the card."""

import pytest
from scene import found


@pytest.fixture
def scene(scene):
    scene.expecting().tool["worth"] = '{ amount = "payload.total", currency = "payload.currency" }'
    return scene


def pay(scene, run, order, amounts, at=0):
    for n, amount in enumerate(amounts):
        start = at + 3 * n + 1
        run.turn(start).call(order, start, start + 1, returns=f"{order}{start}", amount=amount)
        scene.effect(f"{order}{start}", order, start + 0.5, amount=amount)


def test_effects_that_together_are_what_was_owed_are_only_possibly_a_duplicate(scene):
    for case, currency, first, amounts in [
        ("parts", "eur", None, (20, 80)),
        ("halves", "eur", None, (50, 50)),
        ("a card's check", None, None, (0, -70)),
        ("a retried half", "eur", "Timeout", (50, 50)),
        ("less than the sum", "eur", None, (20, 70)),
        ("more than the sum", "eur", None, (20, 90)),
        ("a retried deposit", "eur", "Timeout", (30, 30, 70)),
        ("a check that was given back", "eur", None, (1, 100)),
        ("another currency", "usd", None, (20, 80)),
        ("a check and two charges", None, None, (0, 100, 100)),
        ("parts and a repeat", "eur", None, (20, 80, 80)),
        ("unexpected halves", "eur", None, (50, 50)),
        ("unexpected halves and a repeat", "eur", None, (50, 50, 50)),
        ("unexpected, and another sum", "eur", None, (100, 100)),
    ]:
        scene.case(case).message(case, orders=[case.removeprefix("un")], total=100, currency=currency)
        run = scene.task(case, ack=20).run(end=19)
        for n, amount in enumerate(amounts):
            error = None if n else first
            run.turn(3 * n + 1).call(case, 3 * n + 1, 3 * n + 2, returns=None if error else f"{case}{n}", error=error)
            scene.effect(f"{case}{n}", case, 3 * n + 1.5, amount=amount, reversed=amount == 1)
    findings = scene.audit().findings
    short = findings.filter(findings["evidence"].str.contains("give back only the excess"))
    assert short["request_id"].to_list() == ["r-a retried half", "r-more than the sum"]
    assert scene.by_case(findings["time", "finding"].rows()) == {
        **{case: ["possible_duplicate"] for case in ("parts", "halves", "less than the sum", "a card's check")},
        **{case: ["duplicate"] for case in ("a retried half", "more than the sum", "another currency")},
        "a check that was given back": ["possible_duplicate"],
        "a retried deposit": ["duplicate", "possible_duplicate"],
        "a check and two charges": ["possible_duplicate", "duplicate"],
        "parts and a repeat": ["possible_duplicate", "duplicate"],
        "unexpected halves": ["missing_effect", "possible_duplicate"],
        "unexpected halves and a repeat": ["missing_effect", "possible_duplicate", "duplicate"],
        "unexpected, and another sum": ["missing_effect", "duplicate"],
    }


def test_parts_that_are_paid_again_are_no_loop_and_parts_count_as_often_as_they_are_expected(scene):
    scene.case("redelivered").message("A", orders=["A"], total=100)
    for at, amounts in ((0, (30, 70)), (60, (30, 70, 70))):
        pay(scene, scene.task("A", at, ack=at + 20).run(end=at + 19), "A", amounts, at)

    scene.case("expected twice").message("B", orders=["B", "B"], total=100)
    pay(scene, scene.task("B", ack=20).run(end=19), "B", (0, 100, 100))

    scene.case("expected twice, and overpaid").message("C", orders=["C", "C"], total=100)
    pay(scene, scene.task("C", ack=20).run(end=19), "C", (100, 100, 90))

    scene.case("no turns").message("D", orders=["D"], total=100)
    run = scene.task("D", ack=20).run(end=19)
    for at, amount in ((1, 30), (4, 30), (7, 40)):
        run.call("D", at, at + 1, returns=f"D{at}")
        scene.effect(f"D{at}", "D", at + 0.5, amount=amount)

    audit = scene.audit()
    assert audit.findings["finding", "effect_id", "cause"].rows() == [
        ("possible_duplicate", "A4", "model_loop"),
        ("duplicate", "A61", "input_duplicate"),
        ("duplicate", "A64", "input_duplicate"),
        ("duplicate", "A67", "model_loop"),
        ("possible_duplicate", "B7", "model_loop"),
        ("duplicate", "C7", "model_loop"),
        ("possible_duplicate", "D4", "undetermined"),
        ("possible_duplicate", "D7", "undetermined"),
    ]


def test_the_parts_of_a_killed_run_are_held_against_the_request_that_replayed_it(scene):
    scene.without("tasks").message("A", orders=["A"], total=100)
    pay(scene, scene.task("A").run(), "A", (30, 70))
    scene.kill(7)
    pay(scene, scene.task("A", 60, worker="w2:202").run(end=69), "A", (100,), 60)
    assert [line.split()[:2] for line in found(scene.audit())] == [["possible_duplicate", "A4"], ["duplicate", "A61"]]


def test_a_check_or_a_deposit_does_not_hide_that_the_rest_never_came(scene):
    scene.without("events")
    for case, paid, asked, outcome in [
        ("hidden: declined after a check", 0, 100, {"error": "declined"}),
        ("hidden: lost after a deposit", 30, 70, {"returns": "nowhere"}),
        ("hidden: a lost half", 50, 50, {"returns": "nowhere either"}),
        ("a discount on order A-10, asked for again", 90, 90.0, {"error": "conflict"}),
        ("paid in full", 100, 5, {"error": "declined"}),
    ]:
        scene.case(case).message(case, orders=[case], total=100)
        run = scene.task(case, ack=9).run(end=8)
        pay(scene, run, case, [paid])
        run.turn(5).call(case, 5, 6, amount=asked, **outcome)
    audit = scene.audit()
    [gap] = audit.summary["coverage"]["gaps"]
    assert audit.verdict == "incomplete"
    assert "less than the `worth` of 3 operations from 2026-08-10 12:00 to 2026-08-10 18:00" in gap
