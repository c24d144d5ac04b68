"""Fields with `[]`."""

import json

from scene import found, iso

import reconcile


def audited(scene, match, *changes):
    config = scene.write()
    text = config.read_text().replace('match = { order = "order" }', f"match = {match}")
    for old, new in changes:
        text = text.replace(old, new)
    config.write_text(text)
    return reconcile.audit("2026-08", config)


def ask(scene, name, at, payload):
    scene.rows["messages"].append((name, name, iso(at), json.dumps(payload)))


def twice(scene, name, at, *pairs, payload=None):
    """Two turns of one run, each with what its call said and what the target recorded."""
    ask(scene, name, at, {"all": payload or pairs[0][0]})
    run = scene.task(name, at, ack=at + 20).run(end=at + 19)
    for turn, (said, recorded) in enumerate(pairs, 1):
        run.turn(at + 2 * turn).call(said, at + 2 * turn, at + 2 * turn + 1, result="ok")
        scene.effect(f"{name}{turn}", json.dumps(recorded), at + 2 * turn + 0.5)
    return run


def test_a_list_argument_is_one_value_and_each_element_is_a_match_value(bare):
    bare.without("events")
    twice(bare, "order", 0, (["B", "A"], ["A", "B"]), (["A", "B"], ["B", " A"]))
    twice(bare, "spelling", 100, ([19.9, {"a": 1, "b": 2}], ["19.90", {"b": 2, "a": 1}]))
    twice(bare, "redacted", 200, *[(["[REDACTED]"] * 2,) * 2] * 2)
    alone = twice(bare, "bare", 300, (["D", "C"], ["D", "C"]))
    alone.spans[-1]["values"]["gen_ai.tool.call.arguments"] = '["D", "C"]'
    twice(bare, "test", 400, (["X", "test"], ["X", "test"]))
    del bare.rows["effects"][-1], bare.rows["tasks"][-1], bare.rows["messages"][-1]
    bare.tool["expects"] = '{ "order[]" = "payload.all" }'
    where = ('role = "traces"', 'role = "traces"\nwhere = { "arguments.order[]" = { not = "test" } }')
    audit = audited(bare, '{ "order[]" = "order" }', where)
    assert found(audit) == ["duplicate order2 model_loop certain"]
    assert audit.summary["coverage"]["gaps"] == [
        "The source effects has 2 effects without match values, which cannot be compared with any other. "
        "If a field has another name there, add that to `aliases`."
    ]


def test_an_outer_field_holds_for_each_element_of_an_inner_list(bare):
    def item(sku, price, currency="EUR"):
        return {"sku": sku, "prices": [price], "currency": currency}

    orders = [
        {"id": "A", "items": [item("tea", "1.234"), item("jam", "2,50"), item("oil", 1.125)]},
        {"id": "B", "items": [item("pen", 1) | {"prices": [1, 2]}, item("ink", 5), item("ink", 5, "USD")]},
    ]
    ask(bare, "m", 0, {"orders": orders})
    bare.task("m", ack=9).run(end=8)
    for name, at in (("before", -7200), ("after", 7200)):
        bare.healthy(name, at)
    items = "payload.orders[].items[]"
    bare.tool["expects"] = f'{{ order = "payload.orders[].id", amount = "{items}.sku" }}'
    bare.tool["worth"] = f'{{ amount = "{items}.prices[]", currency = "{items}.currency" }}'
    mark = ('role = "messages"', 'role = "messages"\ndecimal_mark = ","')
    audit = audited(bare, '{ order = "order", amount = "amount" }', mark)
    assert sorted(audit.findings.select("match_values", "amount").rows()) == [
        *(("A, jam", 2.5), ("A, oil", 1.125), ("A, tea", 1234)),
        *(("B, ink", None), ("B, ink", None), ("B, pen", None)),
    ]


def test_numbers_in_a_list_keep_their_decimal_points(bare):
    ask(bare, "m", 0, {"ids": ["A", "B", "C", "D"], "prices": [1.125, 2.125, 3.125, "4.125"]})
    bare.task("m", ack=9).run(end=8)
    for name, at in (("before", -7200), ("after", 7200)):
        bare.healthy(name, at)
    bare.tool["expects"] = '{ order = "payload.ids[]" }'
    bare.tool["worth"] = '{ amount = "payload.prices[]" }'
    audit = audited(bare, '{ order = "order" }', ('role = "messages"', 'role = "messages"\ndecimal_mark = ","'))
    assert sorted(audit.findings["amount"]) == [1.125, 2.125, 3.125, 4125]
