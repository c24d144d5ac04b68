import csv
import json
import shlex

import pytest
from billing import command, double_charge
from scene import DAY, found

from reconcile import audit as run_audit


@pytest.fixture
def target(bare):
    return bare.unique().without("messages", "tasks", "traces", "events")


def test_amounts_are_exact_and_currencies_stay_apart(target, tmp_path):
    for order, amount, currency in [
        *(("A", "0.10", "eur"), ("B", "0.20", "EUR"), ("C", "500", "JPY")),
        *(("D", "1.235", "KWD"), ("E", "90071992547409.93", "USD")),
    ]:
        for copy in (1, 2):
            target.effect(f"{order}{copy}", order, copy, amount=amount, currency=currency)
    audit = run_audit("2026-08", target.write(), out=tmp_path / "out")
    assert {row["currency"]: row["duplicated"] for row in audit.summary["money"]} == {
        **{"EUR": "0.30", "JPY": "500", "KWD": "1.235", "USD": "90071992547409.93"}
    }
    with (tmp_path / "out/findings.csv").open() as file:
        assert [row["amount"] for row in csv.DictReader(file)] == ["0.10", "0.20", "500", "1.235", "90071992547409.93"]


def test_amounts_are_read_as_people_write_them_and_an_ambiguous_one_is_not_guessed(target):
    written = ["1,234.50", "1.234,50", "1234,5", "€ 1 234.50", "1234.50 EUR", "1.2345e3", "1,234", "9" * 29]
    for number, amount in enumerate(written):
        target.effect(f"e{number}", f"order{number}", number, amount=amount)
    audit = target.audit()
    assert audit.sql("select amount::double from effects").to_series().to_list() == [1234.5] * 6 + [None] * 2
    assert 'effects.csv, line 8: the amount "1,234" cannot be read' in audit.summary["warnings"][0]


def test_a_refund_of_either_charge_in_any_month_counts_as_reversed_but_not_part_of_a_negative_amount(target):
    for currency, original, duplicate in [
        ("EUR", {}, {"reversed": "4.00"}),
        ("GBP", {}, {"reversed": "true"}),
        ("USD", {"reversed": "10.00", "reversed_at": 40 * 86400}, {}),
    ]:
        target.effect(f"{currency}1", f"in {currency}", 1, currency=currency, **original)
        target.effect(f"{currency}2", f"in {currency}", 2, currency=currency, **duplicate)
    target.effect("negative1", "negative", 1, amount="-500.00")
    target.effect("negative2", "negative", 2, amount="-500.00", reversed="20.00")
    audit = target.audit()
    assert audit.findings.filter(match_values="negative")["is_reversed"].to_list() == [False]
    assert {row["currency"]: (row["duplicated"], row["open"]) for row in audit.summary["money"]} == {
        **{"EUR": ("10.00", "6.00"), "GBP": ("10.00", "0.00"), "USD": ("10.00", "0.00")}
    }


def test_a_duplicate_without_an_amount_can_be_marked_reversed(target):
    for id, reversed in (("first", "0"), ("second", "1"), ("third", "0")):
        target.effect(id, "A", len(target.rows["effects"]), amount=None, reversed=reversed)
    assert target.audit().findings["is_reversed"].to_list() == [True, False]


def never_collected(scene, total):
    """What the terminal says of a request for 19.90 and this `total`, of which nothing came."""
    orders = [{"id": "A", "total": "19.90"}, {"id": "B", "total": total}]
    scene.rows["messages"].append(("m1", "r", "2026-08-10", json.dumps({"lines": orders, "currency": "eur"})))
    scene.tool["expects"] = '{ order = "payload.lines[].id" }'
    scene.tool["worth"] = '{ amount = "payload.lines[].total", currency = "payload.currency" }'
    done = command("audit", "--month", "2026-08", "--config", scene.write(), "--out", scene.folder / "out")
    return done.stdout.splitlines()


def test_a_request_says_what_its_missing_effects_were_worth(scene):
    assert "Never collected: 24.90 EUR" in never_collected(scene, 5)
    [money] = json.loads((scene.folder / "out/audit.json").read_text())["money"]
    assert (money["currency"], money["never_collected"], money["duplicated"]) == ("EUR", "24.90", "0.00")


def test_the_terminal_says_when_a_loss_has_no_known_amount(scene):
    assert "Never collected: 19.90 EUR (at least)" in never_collected(scene, None)


def test_the_terminal_says_which_tool_owes_what(target, tmp_path):
    for name in ("first", "second"):
        target.effect(name, "A", 0)
    payouts = "effect_id,order,time,amount,currency\np1,A,2026-08-10,4,EUR\np2,A,2026-08-11,4,EUR\n"
    target.preamble = (
        '[sources.payouts]\nrole = "effects"\npath = "payouts.csv"\n'
        '[tools.pay_out]\neffects = "payouts"\nunique = true\nmatch = { order = "order" }'
    )
    config = target.write()
    config.with_name("payouts.csv").write_text(payouts)
    done = command("audit", "--month", "2026-08", "--config", config, "--out", tmp_path / "out")
    assert "still open: 14.00 EUR\n  By tool: charge 10.00 EUR; pay_out 4.00 EUR\n" in done.stdout


def test_one_refund_settles_one_of_two_duplicates(target):
    for case, reversed in (("an amount", "10.00"), ("an epoch", "1786363299")):
        target.case(case).effect(f"{case} 1", case, 1, reversed=reversed, reversed_at=99)
        target.effect(f"{case} 2", case, 2)
        target.effect(f"{case} 3", case, 3)
    assert target.by_case(target.audit().findings["time", "open_amount"].rows()) == {
        **{"an amount": [0, 10], "an epoch": [0, 10]}
    }


def test_a_refund_of_the_original_is_credited_once_whatever_is_decided(target):
    for order in "AB":
        target.case(order).effect(f"{order}1", order, 1, reversed="10.00", reversed_at=99)
        target.effect(f"{order}2", order, 2)
        target.effect(f"{order}3", order, 3)
    config = target.write()
    for case, decision in (("A3", "refunded"), ("B2", "rightful")):
        assert command("resolve", case, "--as", decision, "--config", config).returncode == 0
    findings = target.audit().findings
    assert findings["effect_id", "open_amount"].rows() == [("A2", 10), ("A3", 0), ("B2", 0), ("B3", 0)]
    evidence = dict(findings["effect_id", "evidence"].rows())
    assert ["do not make it again" in evidence[id] for id in ("A2", "B2")] == [True, False]
    assert ["none open" in command("explain", order, "--config", config).stdout for order in "AB"] == [False, True]


def test_a_unique_repeat_after_a_full_refund_is_only_possible_and_so_is_an_amended_order_before_it(target):
    target.effect("A1", "A", 1, reversed="10.00")
    target.effect("after an undated refund", "A", 9999)
    target.effect("B1", "B", 1, reversed="10.00", reversed_at=50)
    target.effect("after a dated refund", "B", 9999)
    target.effect("C1", "C", 1, amount="60.00", reversed="60.00", reversed_at=9060)
    target.effect("amended", "C", 9000, amount="100.00")
    audit = target.audit()
    assert sorted(audit.findings["effect_id", "finding", "open_amount"].rows()) == [
        (id, "possible_duplicate", None) for id in ("after a dated refund", "after an undated refund", "amended")
    ]
    assert (audit.verdict, audit.summary["money"]) == ("incomplete", [])


def test_the_evidence_says_where_a_duplicate_has_another_amount_than_its_original(target):
    pairs = {"A": ("10 EUR", "12.5 EUR"), "B": ("500 JPY", "500 USD"), "C": ("1 ", "0.125 "), "D": ("7 EUR", "7.0 eur")}
    for order, pair in (pairs | {"E": ("7 EUR", " EUR")}).items():
        for copy, money in enumerate(pair, 1):
            target.effect(f"{order}{copy}", order, copy, *money.split(" "))
    assert [text.partition("Its amount differs: ")[2] for text in target.audit().findings["evidence"]] == [
        "12.50 EUR, against 10.00 EUR for the original, A1.",
        "500.00 USD, against 500 JPY for the original, B1.",
        "0.125, against 1.00 for the original, C1.",
        *("", ""),
    ]


def test_a_refund_that_came_well_before_any_repeat_may_have_had_another_reason(target):
    for order, refunded_at in (("before", 2 * DAY), ("that day", 4.5 * DAY), ("after", 6 * DAY)):
        target.effect(f"{order} 1", order, 0, reversed="3.00", reversed_at=refunded_at)
        target.effect(f"{order} 2", order, 5 * DAY)
    target.effect("before 3", "before", 6 * DAY)
    findings = target.audit().findings
    assert findings["open_amount"].to_list() == [7, 7, 7, 10]
    assert [order for order, text in findings["match_values", "evidence"].rows() if "much more" in text] == ["before"]


def test_a_refund_of_the_charge_that_follows_a_cards_check_is_credited_to_its_duplicate(target):
    for order, reversed in (("shown", "10.00"), ("recorded", None)):
        target.effect(f"{order}0", order, 0, amount="0.00")
        target.effect(f"{order}1", order, 1, reversed=reversed, reversed_at=reversed and 99)
        target.effect(f"{order}2", order, 2)
    assert command("resolve", "recorded1", "--as", "refunded", "--config", target.write()).returncode == 0
    duplicates = target.audit().findings.filter(finding="duplicate")
    assert dict(duplicates["effect_id", "open_amount"].rows()) == {"shown2": 0, "recorded2": 0}


def test_a_repeat_that_may_correct_or_reverse_its_original_is_only_possible(scene):
    scene.unique()
    for order, at, first, second in [
        ("in the second of the refund", 0, {"reversed_at": 4}, ("100", "EUR")),
        ("after a refund without a time", 100, {"reversed": "true"}, ("100", "EUR")),
        ("in another currency", 200, {"reversed": "9.00"}, ("10", "USD")),
        ("refunded by a row", 300, {}, ("10", "EUR")),
        ("refunded later", 400, {"reversed_at": 405}, ("10", "EUR")),
    ]:
        scene.message(order, at)
        run = scene.task(order, at, ack=at + 9).run(end=at + 8)
        run.turn(at + 1).call(order, at + 1, at + 2, returns=f"{at}-1")
        run.turn(at + 4).call(order, at + 4, at + 5, returns=f"{at}-2")
        scene.effect(f"{at}-1", order, at + 1, **first)
        scene.effect(f"{at}-2", order, at + 4, *second)
    scene.effect("refund", "refunded by a row", 9000, "-10")
    assert [line.split()[:2] for line in scene.found()] == [
        *(["possible_duplicate", f"{at}-2"] for at in (0, 100, 200, 300)),
        *(["duplicate", "400-2"], ["orphan_effect", "refund"]),
    ]


def test_a_refund_of_any_original_is_credited_and_one_that_a_later_row_lacks_is_a_warning(scene):
    scene.expecting().message("m1", orders=["A", "A"])
    run = scene.task("m1", ack=9).run(end=8)
    for at in (1, 3, 5):
        run.turn(at).call("A", at, at + 1, returns=f"A{at}")
        scene.effect(f"A{at}", "A", at + 0.5, reversed="10.00" if at == 3 else "0.00")
    double_charge(scene, "B", 100, reversed="10.00")
    scene.effect("B-2", "B", 104.5, reversed="0.00")
    audit = scene.audit()
    assert audit.findings.select("effect_id", "open_amount").rows() == [("A5", 0), ("B-2", 0)]
    [warning] = audit.summary["warnings"]
    assert "1 effect, such as B-2, that a later row does not" in warning
    assert audit.findings["is_refund_doubtful"].to_list() == [False, True]
    told = command("explain", "B-2", "--config", scene.write()).stdout
    assert ("how much really went back" in told, "Do not reverse" in told) == (True, False)


def test_an_operation_that_never_happened_is_owed_once_however_often_it_was_tried(scene):
    scene.unique().expecting().tool["worth"] = '{ amount = "payload.total" }'
    for at, order, outcome in [
        *((0, "A", {"error": "declined"}), (100, "A", {"error": "declined"})),
        *((200, "B", {"returns": "x"}), (300, "B", {"returns": "y"})),
    ]:
        scene.message(f"m{at}", at, orders=[order], total=7 if at else None)
        scene.task(f"m{at}", at, ack=at + 9).run(end=at + 8).turn(at + 1).call(order, at + 1, at + 2, **outcome)
    audit = scene.audit()
    assert found(audit) == ["missing_effect A"] * 2 + ["lost_effect B"] * 2
    assert audit.findings["amount"].to_list() == [0, 7, 7, 0]
    assert audit.summary["money"][0]["never_collected"] == "14.00"


def test_a_lost_call_is_priced_only_in_the_currency_that_it_names(scene):
    for at, currency in enumerate(["eur", "eur", "eur", "eur", "jpy"], 1):
        scene.message(f"m{at}", 100 * at)
        run = scene.task(f"m{at}", 100 * at, ack=100 * at + 9).run(end=100 * at + 8).turn(100 * at + 1)
        run.call(f"o{at}", 100 * at + 1, 100 * at + 2, returns=f"ch{at}", amount=at, currency_code=currency)
        if at <= 3:
            scene.effect(f"ch{at}", f"o{at}", 100 * at + 1.5, amount=at)
    assert scene.audit().findings.select("amount", "currency").rows() == [(4, "EUR"), (None, None)]


def test_amounts_under_several_signs_are_not_added_and_a_refunds_status_is_not_guessed(scene):
    for at, amount in enumerate(("$50.00", "¥5000", "20.00 EUR", "€1.00")):
        double_charge(scene, f"A{at}", 100 * at, amount=amount, currency=None)
    double_charge(scene, "B", 900, amount="€7.00", currency=None, reversed="canceled")
    audit = scene.without("events").audit()
    assert {each["currency"]: float(each["open"]) for each in audit.summary["money"]} == {"$": 50, "¥": 5000, "EUR": 28}
    [warning] = audit.summary["warnings"]
    assert 'the amount "canceled" cannot be read' in warning


def test_a_reversed_original_without_an_amount_undoes_one_duplicate(bare):
    bare.background().message("m", 0)
    bare.task("m", 0, ack=9).run(end=8).turn(1).call("A", 1, 5, returns="third")
    for at, id in enumerate(("first", "second", "third"), 2):
        bare.effect(id, "A", at, amount=None, currency=None, reversed=str(id == "first"))
    assert bare.audit().findings["is_reversed"].to_list() == [True, False]


def test_a_recorded_refund_follows_its_effect(scene):
    scene.unique().message("m", 0)
    run = scene.task("m", 0, ack=9).run(end=8)
    run.turn(1).call("A", 1, 2, error="Timeout").turn(3).call("A", 3, 4, error="Timeout")
    scene.effect("original", "A", 1.5)
    scene.effect("repeat", "A", 3.5)
    scene.healthy("B", 900)
    scene.effect("orphan", "B", 5001.5)
    for id in ("original", "orphan"):
        assert command("resolve", id, "--as", "refunded", "--config", scene.write()).returncode == 0
    scene.healthy("B", 5000, has_effect=False)
    audit = scene.audit()
    duplicates = audit.findings.filter(finding="duplicate").select("effect_id", "open_amount")
    assert (duplicates.rows(), audit.summary["warnings"]) == ([("repeat", 0), ("orphan", 0)], [])
    assert "Already reversed" in command("explain", "repeat", "--config", scene.write()).stdout
    assert "under an earlier id" in command("resolve", "orphan", "--as", "open", "--config", scene.write()).stderr


def test_an_effects_id_that_is_anothers_order_decides_neither(target):
    for id, order in (("1001", "7"), ("1002", "7"), ("1003", "1002"), ("1004", "1002")):
        target.effect(id, order, int(id))
    done = command("resolve", "1002", "--as", "refunded", "--config", target.write())
    assert (done.returncode, "it fits 2 cases" in done.stderr) == (2, True)


def test_an_untraced_originals_id_does_not_decide_anothers_order(scene):
    scene.unique().message("m", 0)
    scene.task("m", 0).run().turn(1).call("7", 1, 2, logged=False)
    scene.kill(3)
    scene.task("m", 300, ack=309, worker="w2:202").run(end=308).turn(301).call("7", 301, 302, returns="1003")
    scene.effect("1002", "7", 1.5)
    scene.effect("1003", "7", 301.5)
    double_charge(scene, "1002", 900)
    done = command("resolve", "1002", "--as", "refunded", "--config", scene.write())
    assert (done.returncode, "it fits 2 cases" in done.stderr) == (2, True)


def test_resolve_says_which_case_it_reopens_and_how_to_close_it(target):
    target.effect("first", "A", 1, reversed="10.00", reversed_at=99)
    target.effect("second", "A", 2)
    target.effect("third", "A", 3)
    said = command("resolve", "third", "--as", "refunded", "--config", target.write()).stdout
    assert "so second reads as open again" in said
    again = command(*shlex.split(said.partition("run: reconcile")[2]))
    assert (again.returncode, "Warning" in again.stdout) == (0, False)
    assert target.audit().findings["open_amount"].to_list() == [0, 0]


def test_the_twin_of_a_new_charge_after_a_refund_is_a_duplicate(target):
    expected = []
    for first_price in ("10.00", "25.00", "4.00"):
        for reversed, still_open in ((None, 10), ("10.00", 0)):
            order = f"first {first_price}, then {reversed} back"
            target.effect(f"{order}: refunded", order, 1, amount=first_price, reversed=first_price, reversed_at=50)
            target.effect(f"{order}: anew", order, 9999, reversed=reversed, reversed_at=reversed and 20000)
            target.effect(f"{order}: twin", order, 10001)
            expected += [(f"{order}: anew", "possible_duplicate", None), (f"{order}: twin", "duplicate", still_open)]
    assert sorted(target.audit().findings["effect_id", "finding", "open_amount"].rows()) == sorted(expected)


def test_a_fraction_of_a_currency_that_has_none_is_a_warning(bare):
    bare.roles = {"effects"}
    for id, currency in (("pesos", "CLP"), ("euros", "EUR")):
        bare.effect(id, id, 0, amount="25.500", currency=currency)
    [warning] = bare.audit().summary["warnings"]
    assert "has fractions of CLP, which has none, as in pesos" in warning
