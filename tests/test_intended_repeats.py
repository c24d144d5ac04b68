"""Repeats that the agent may have meant, and calls that rightly make several rows."""

import json

from call_logs import audited, line, request
from scene import DAY, found

import reconcile


def booking(scene, name, *steps, **more):
    """Each step is a tool and its `order`, and makes the effect NAME1, NAME2 and so on."""
    scene.case(name).message(name)
    run = scene.task(name, ack=20).run(end=19)
    for number, (tool, order) in enumerate(steps, 1):
        run.turn(3 * number).call(order, 3 * number, 3 * number + 1, f"{name}{number}", tool=tool)
        scene.effect(f"{name}{number}", order, 3 * number + 0.5, **more)


def test_what_was_cancelled_in_between_may_be_made_again(bare):
    bare.preamble = "\n".join(
        f'[tools.{tool}]\neffects = "effects"\nmatch = {{ order = "order" }}\nreturns = "id"'
        for tool in ("cancelOrder", "send_receipt")
    )
    booking(bare, "values", ("charge", "A"), ("cancelOrder", "A"), ("charge", "A"), ("charge", "A"))
    booking(bare, "id", ("charge", "B"), ("cancelOrder", "id1"), ("charge", "B"))
    booking(bare, "471", ("charge", "G"), ("cancelOrder", "4711"), ("charge", "G"))
    booking(bare, "other", ("charge", "C"), ("cancelOrder", "D"), ("send_receipt", "C"), ("charge", "C"))
    booking(bare, "after", ("charge", "E"), ("charge", "E"), ("cancelOrder", "E"))
    booking(bare, "one stands", ("charge", "F"), ("charge", "F"), ("cancelOrder", "one stands2"), ("charge", "F"))
    assert bare.without("events").found_by_case() == {
        "one stands": [f"duplicate one stands{number} model_loop certain" for number in (2, 4)],
        "values": ["possible_duplicate values3 model_loop likely", "duplicate values4 model_loop certain"],
        "id": ["possible_duplicate id3 model_loop likely"],
        "471": ["possible_duplicate 4713 model_loop likely"],
        "other": ["duplicate other4 model_loop certain"],
        "after": ["duplicate after2 model_loop certain"],
    }


def audit_of(scene, tool, match, log):
    config = scene.without("events").write()
    (scene.folder / "log.jsonl").write_text("".join(json.dumps(each | {"tool": tool}) + "\n" for each in log))
    text = config.read_text().replace("charge", tool).replace('match = { order = "order" }', f"match = {match}")
    config.write_text(text + '[sources.log]\nrole = "calls"\npath = "log.jsonl"\n')
    return reconcile.audit("2026-08", config)


def call(name, at, arguments, **more):
    return line(None, at, end=at + 1, message_id=name, run_id=name, status="ok", arguments=arguments) | more


def test_a_value_that_was_changed_may_be_set_back(logged):
    log = []
    for name, start, states in (("back", 0, "ABA"), ("twice", 5000, "AAB")):
        request(logged, name, start)
        for number, state in enumerate(states):
            log.append(call(name, start + 2 * number, {"ticket": name, "to": state}, turn=number))
            logged.effect(f"{name}{number}", name, start + 2 * number + 0.5, customer=state)
    findings = audit_of(logged, "set_status", '{ ticket = "order", to = "customer" }', log).findings
    assert findings["finding", "effect_id"].rows() == [("possible_duplicate", "back2"), ("duplicate", "twice1")]


def test_a_row_for_each_unit_is_no_silent_retry_unless_the_tool_mostly_makes_one(logged):
    def orders(*counts):
        for quantity, count_rows in counts:
            name, at = f"o{len(log)}-", 1000 * len(log)
            request(logged, name, at, *(1.1 + unit / 10 for unit in range(count_rows)))
            log.append(call(name, at + 1, json.dumps({"order": name, "qty": quantity})))
        return audited(logged, log).findings["finding", "effect_id"].rows()

    log = []
    assert orders((2, 2), (1, 2)) == [("possible_duplicate", "o0-2"), ("duplicate", "o1-2")]
    assert orders((2, 1), (3, 1)) == [("duplicate", "o0-2"), ("duplicate", "o1-2")]


def test_the_units_of_a_repeat_are_duplicates_and_those_of_its_original_are_not(logged):
    request(logged, "retried", 0, 1.1, 1.2, 1.8, 1.9)
    request(logged, "looped", 5000, 1.1, 1.2, 4.1, 4.2)
    request(logged, "partial", 9000, 1.1, 4.1, 4.2)
    calls = (("retried", 1), ("looped", 5001), ("looped", 5004), ("partial", 9001), ("partial", 9004))
    log = [call(name, at, json.dumps({"order": name, "qty": 2}), turn=at) for name, at in calls]
    assert audited(logged, log).findings["effect_id", "finding", "cause"].rows() == [
        *(("retried2", "possible_duplicate", None), ("retried3", "duplicate", "library_retry")),
        *(("retried4", "duplicate", "library_retry"), ("looped2", "possible_duplicate", None)),
        *(("looped3", "duplicate", "model_loop"), ("looped4", "duplicate", "model_loop")),
        *(("partial2", "duplicate", "model_loop"), ("partial3", "possible_duplicate", None)),
    ]


def test_a_list_may_have_a_row_for_each_element(logged):
    logged.tool = {"expects": '{ "to[]" = "payload.orders[]" }'}
    lists = {"whole": (1.5, 1.6), "late": (9, 30), "part": (1.5,), "again": (1.5, 1.6), "lost": (), "last": (1.5, 1.6)}
    log = []
    for number, (name, lags) in enumerate(lists.items()):
        at, recipients = 5000 * number, [f"{name}-a", f"{name}-b"]
        logged.message(name, at, orders=recipients)
        logged.task(name, at, ack=at + 9)
        log.append(call(name, at + 1, {"to": recipients}, call_id=name))
        for recipient, lag in zip(recipients, lags, strict=False):
            logged.effect(recipient, recipient, at + lag)
    log[3] |= {"status": "timeout"}
    log.append(call("again", 15004, log[3]["arguments"]))
    log[0] |= {"status": "timeout"}
    log.append(call("whole", 4, log[0]["arguments"]))
    logged.effect("a twice", "again-a", 15004.5)
    audit = audit_of(logged, "invite", '{ "to[]" = "order" }', log)
    assert sorted(found(audit), key=lambda each: each.startswith("absorbed")) == [
        "duplicate a twice timeout_retry likely",
        'lost_effect ["lost-a","lost-b"]',
        'absorbed_repeat ["whole-a","whole-b"]',
    ]
    [warning] = audit.summary["warnings"]
    assert "only a part of the list of 1 call" in warning
    assert "the first is part." in warning


def test_two_customers_may_each_have_an_order_of_one_number(bare):
    back = {"Bob": 9 * DAY}
    for case, *effects in [
        ("two shops", ("Ann", 10, 0), ("Bob", 25, 60)),
        ("one price", ("Ann", 10, 0), ("Bob", 10, 2 * DAY)),
        ("a guest", ("cus_1", 10, 0), ("cus_2", 10, 60)),
        ("one of them twice", ("Ann", 10, 0), ("Bob", 25, 60), ("ann", 12, 120)),
        ("refunded first", ("Bob", 10, 0), ("Ann", 10, 2 * DAY), ("Ann", 10, 2 * DAY + 5)),
        ("unnamed", (None, 10, 0), ("Bob", 25, 60)),
    ]:
        for number, (customer, amount, at) in enumerate(effects, 1):
            bare.effect(f"{case} {number}", case, at, amount, customer=customer, reversed_at=back.get(customer))
    findings = bare.unique().without("messages", "tasks", "traces", "events").audit().findings
    assert dict(findings["effect_id", "finding"].rows()) == {
        **dict.fromkeys(
            ("two shops 2", "one price 2", "one of them twice 2", "refunded first 2"), "possible_duplicate"
        ),
        **dict.fromkeys(("a guest 2", "one of them twice 3", "refunded first 3", "unnamed 2"), "duplicate"),
    }
    assert findings.filter(effect_id="one of them twice 3")["open_amount"].item() == 12  # Bob's refund is not Ann's
    assert findings.filter("is_refund_doubtful")["effect_id"].to_list() == ["refunded first 3"]
    assert "A refund of refunded first 1 is on record" in findings.filter(effect_id="refunded first 2")["evidence"][0]


def test_an_unexpected_charge_of_a_similar_amount_may_be_a_repeat(logged):
    logged.tool = {"expects": '{ order = "payload.orders[]", amount = "payload.totals[]" }'}
    log = []
    for number, (name, totals, amounts) in enumerate(
        [("rounded", [30], [29.99, 30]), ("a fee", [30], [30, 2]), ("both", [29, 30], [29, 30])]
    ):
        at = 5000 * number
        logged.message(name, at, orders=[name] * len(totals), totals=totals)
        logged.task(name, at, ack=at + 9)
        for turn, amount in enumerate(amounts):
            log.append(call(name, at + 2 * turn, {"order": name, "amount": amount}, turn=turn))
            logged.effect(f"{name} {turn}", name, at + 2 * turn + 0.5, amount)
    audit = audit_of(logged, "pay", '{ order = "order", amount = "amount" }', log)
    assert (audit.verdict, found(audit)) == ("incomplete", ["possible_duplicate rounded 1"])
    assert "30.00 EUR, against 29.99 EUR" in audit.findings["evidence"][0]
