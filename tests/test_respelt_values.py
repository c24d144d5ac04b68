"""The model writes the arguments, and the target stores its own form of them."""

import json
import tomllib

import pytest
from scene import Scene, found

from reconcile._discovery.init import init_folder

SPELLINGS = {
    "mark": ("#1049", "1049"),
    "mail": ("Ann Lee <Ann@Example.com>", "ann@example.com"),
    "name": ("bo@example.com <bo@example.com>", "bo@example.com"),
    "phone": ("+1 (555) 010-2030", "+15550102030"),
    "time": ("2026-09-01T12:00+02:00", "2026-09-01 10:00:00"),
}


def begin(scene, name, *orders):
    scene.case(name).message(name, orders=orders)
    return scene.task(name, ack=20).run(end=19)


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    scene = Scene(tmp_path_factory.mktemp("scene")).background().expecting()
    scene.tool.pop("returns")
    for name, (given, held) in SPELLINGS.items():
        begin(scene, name, given).turn(1).call(given, 1, 2, error="timed out").turn(3).call(given, 3, 4, result="done")
        scene.effect(f"{name}1", held, 1.5)
        scene.effect(f"{name}2", held, 3.5)
    begin(scene, "asked otherwise", "#7").turn(1).call("7", 1, 2, result="done")
    scene.effect("seven", "7", 1.5)
    begin(scene, "retried", "8").turn(1).call("#8", 1, 2, error="timed out").turn(3).call("8", 3, 5, result="done")
    scene.effect("late", "8", 3.5)
    scene.effect("again", "8", 4.5)
    begin(scene, "sign", "-2.5").turn(1).call("-2.5", 1, 2, result="done")
    scene.effect("unsigned", "25", 1.5)
    begin(scene, "two ids", "001Sa").turn(1).call("001Sa", 1, 2, result="done")
    scene.healthy("001SA", 5)
    run = begin(scene, "points", "10.1.11.1", "10.1.1.11").turn(1)
    run.call("10.1.11.1", 1, 2, result="done").call("10.1.1.11", 1, 2, result="done")
    scene.effect("blocked", "10.1.11.1", 1.5)
    run = begin(scene, "both wanted", "aB1", "Ab1").turn(1).call("aB1", 1, 2, result="done")
    run.turn(3).call("Ab1", 3, 4, error="timed out").turn(5).call("aB1", 5, 6, result="done")
    scene.effect("once", "aB1", 1.5)
    scene.effect("twice", "aB1", 5.5)
    begin(scene, "two recipients").turn(1).call("Cy@x.com, Di <di@x.com>", 1, 2, result="done")
    scene.effect("only di", "di@x.com", 1.5)
    begin(scene, "later by hand").turn(1).call("Ab-1", 1, 2, result="done")
    scene.effect("own", "ab-1", 1.5)
    scene.effect("by hand", "AB-1", 3000)
    return scene.found_by_case()


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_call_finds_its_effect_however_the_target_spells_it(findings, name):
    assert findings[name] == [f"duplicate {name}2 timeout_retry certain"]


def test_so_does_a_request_and_a_call_whose_retry_is_spelt_otherwise(findings):
    assert findings["retried"] == ["duplicate again timeout_retry likely"]
    assert findings["asked otherwise"] == []
    assert findings["later by hand"] == ["orphan_effect by hand"]


def test_a_target_may_respell_values_and_be_a_time_zone_off(bare):
    bare.tool.clear()
    for name in ("Ann", "Bob", "Cy", "Di"):
        begin(bare, name).turn(1).call(name, 1, 2, result="done")
        bare.effect(name, name.lower(), 3601.5)
    assert bare.without("events").audit().verdict == "clean"


def test_a_sign_or_a_point_is_no_spelling_and_nor_is_the_case_of_an_id_that_another_request_has(findings):
    assert sorted(findings["sign"]) == ["lost_effect -2.5", "orphan_effect unsigned"]
    assert findings["points"] == ["lost_effect 10.1.1.11"]
    assert findings["two ids"] == ["lost_effect 001Sa"]


def test_nor_is_a_value_that_the_request_expects_too_or_a_list_that_ends_in_a_name(findings):
    assert findings["both wanted"] == ["missing_effect Ab1", "duplicate twice model_loop certain"]
    assert findings["two recipients"] == ["lost_effect Cy@x.com, Di <di@x.com>", "orphan_effect only di"]


def test_one_wrong_value_in_the_target_is_no_spelling_and_a_respelt_repeat_no_loss(scene):
    begin(scene, "told", "9").turn(1).call("9", 1, 2, "nine").turn(3).call("#9", 3, 4, "nine")
    scene.effect("nine", "9", 1.5)
    begin(scene.expecting(), "wrong", "ann").turn(1).call("ann", 1, 2, "e")
    scene.effect("e", "bob", 1.5)
    begin(scene, "reused key").turn(1).call("Cy", 1, 2, "cy").turn(3).call("Di", 3, 4, "cy")
    scene.effect("cy", "cy", 1.5)
    begin(scene, "another id").turn(1).call("aB", 1, 2, "made").call("Ab", 1, 2, "nowhere")
    scene.effect("made", "aB", 1.5)
    assert scene.found_by_case() == {
        "told": ["absorbed_repeat 9"],
        "wrong": ["missing_effect ann"],
        "reused key": ["lost_effect Di"],
        "another id": ["lost_effect Ab"],
    }


def test_a_habit_of_spelling_excuses_no_other_value_and_a_respelt_request_is_warned_of(bare):
    bare.expecting()
    for given, held in (("Ann", "ann"), ("Bob", "bob"), ("Cy", "cy"), ("Di", "eve"), ("#1049", "1050")):
        begin(bare, given, given).turn(1).call(given, 1, 2, held)
        bare.effect(held, held, 1.5)
    begin(bare, "asked", "FLO").turn(1).call("flo", 1, 2, "flo")
    bare.effect("flo", "flo", 1.5)
    audit = bare.without("events").audit()
    assert found(audit) == ["missing_effect Di", "missing_effect #1049"]
    assert 'spelt differently, such as ["FLO"] and ["flo"]' in audit.summary["warnings"][0]


def test_returned_ids_show_what_a_target_makes_of_most_values(bare):
    run = begin(bare.expecting(), "resolved", "blue shirt", "blue shirt")
    for at in (1, 3):
        run.turn(at).call("blue shirt", at, at + 1, f"shirt{at}")
        bare.effect(f"shirt{at}", "SKU-1", at + 0.5)
    run = begin(bare, "cut")
    for at, order in ((1, "INV-123-A"), (3, "INV-123-B")):
        run.turn(at).call(order, at, at + 1, order)
        bare.effect(order, "INV-123", at + 0.5)
    assert bare.found_by_case() == {"resolved": [], "cut": ["possible_duplicate INV-123-B model_loop likely"]}


def test_a_call_that_lacks_one_value_is_no_repeat_of_another_order(scene):
    run = begin(scene, "partial")
    run.turn(1).call("A", 1, 2, "a", amount="10.00").turn(3).call("B", 3, 4, "nowhere")
    scene.effect("a", "A", 1.5)
    config = scene.write()
    config.write_text(config.read_text().replace('order = "order"', 'order = "order", amount = "amount"'))
    scene.write = lambda: config
    assert [each.split()[0] for each in found(scene.audit())] == ["lost_effect"]


def test_init_matches_on_an_argument_that_the_target_respells_unless_it_tells_nothing(bare):
    for number in range(12):
        at, order = 600 * number, f"Ann.{number}@Example.com"
        bare.task(order, at, ack=at + 9).run(end=at + 8).turn(at + 1).call(order, at + 1, at + 2, f"ch_{number:06}")
        bare.runs[-1].spans[-1]["values"]["gen_ai.tool.call.arguments"] = json.dumps(
            {"order": order, "currency": ("EUR", "USD")[number % 2]}
        )
        bare.effect(f"ch_{number:06}", order.lower(), at + 1.5, currency=("eur", "usd")[number % 2])
    bare.write().unlink()
    init_folder(bare.folder, lambda *_: None)
    config = tomllib.loads((bare.folder / "reconcile.toml").read_text())
    assert config["tools"]["charge"]["match"] == {"order": "order"}
