"""A decision stays with its case, and an operation stays one, when names change."""

import json

import pytest
from billing import command, double_charge
from scene import DAY, START, found

import reconcile
from reconcile._store.decisions import standing_decisions
from reconcile.queries import _window


def resolve(config, effect_id):
    assert command("resolve", effect_id, "--as", "refunded", "--config", config).returncode == 0


def test_a_renamed_tool_is_a_gap_until_it_is_an_alias(bare):
    orders = [("charge", order) for order in "ABCDE"] + [("pay", order) for order in "FGHIA"]
    for number, (tool, order) in enumerate(orders):
        bare.message(f"m{number}", at := number * 1000)
        run = bare.task(f"m{number}", at, ack=at + 9).run(end=at + 8)
        run.turn(at + 1).call(order, at + 1, at + 2, returns=f"e{number}", tool=tool)
        bare.effect(f"e{number}", order, at + 1.5)
    config = bare.unique().without("events").write()
    table = config.read_text().partition("[tools.charge]")[2]
    config.write_text(f"{config.read_text()}[tools.pay]{table}")
    [gap] = reconcile.audit("2026-08", config).summary["coverage"]["gaps"]
    assert "The tool pay repeated 1 operation of charge" in gap
    config.write_text(f"{config.read_text()}aliases = []")
    assert reconcile.audit("2026-08", config).verdict == "clean"
    bare.tool["aliases"] = '["pay"]'
    audit = bare.audit()
    assert (found(audit), audit.summary["warnings"]) == (["duplicate e9 input_duplicate resubmitted certain"], [])


@pytest.mark.parametrize(("aliases", "problem"), [('"pay"', "Make it a list"), ('["charge"]', "names two tools")])
def test_aliases_that_cannot_work_are_refused(bare, aliases, problem):
    bare.tool["aliases"] = aliases
    with pytest.raises(reconcile.ReconcileError, match=problem):
        bare.audit()


def test_a_large_store_warns_of_a_refund_that_another_periods_audit_had(scene, monkeypatch):
    monkeypatch.setattr(_window, "MANY_ROWS", 1)
    for day in range(8):
        scene.healthy(f"old{day}", (day - 90) * DAY)
    double_charge(scene, "A", 0)
    reconcile.audit(config=(config := scene.write()), start="2026-08-08", end="2026-08-14")
    resolve(config, "A-2")
    config.write_text(config.read_text().replace("[tools.charge]", '[tools.pay]\naliases = ["charge"]'))
    assert "No case fits 1 recorded refund" in reconcile.audit("2026-08", config).summary["warnings"][0]
    [case_id] = standing_decisions(config.parent / ".reconcile")
    error = command("explain", case_id, "--config", config).stderr
    assert "duplicate of charge(A), A-2, 10.00 EUR. For what became of it, run: reconcile explain A-2 --config" in error


def test_a_refund_recorded_under_an_intent_holds_for_its_charge(bare):
    def export(name, object, **more):
        common = {"object": object, "status": "succeeded", "amount": 1000, "currency": "eur", "order": "A"}
        rows = [common | {"created": START.timestamp() + n} | {k: f"{v}{n}" for k, v in more.items()} for n in (1, 2)]
        (bare.folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))

    config = bare.unique().without("messages", "tasks", "traces", "events").write()
    config.write_text(config.read_text().replace('"effects.*"', '"stripe*"'))
    export("stripe1.jsonl", "payment_intent", id="pi_")
    resolve(config, "pi_2")
    export("stripe2.jsonl", "charge", id="ch_", payment_intent="pi_")
    assert reconcile.audit("2026-08", config).findings.select("effect_id", "decision").rows() == [("ch_2", "refunded")]


def test_a_recorded_refund_that_the_export_then_shows_on_the_original_may_count_twice(bare):
    bare.unique().without("messages", "tasks", "traces", "events")
    for number in (1, 2, 3):
        bare.effect(f"e{number}", "A", number * 60)
    resolve(bare.write(), "e2")
    bare.effect("e1", "A", 60, reversed="10.00")
    third = bare.audit().findings.row(-1, named=True)
    assert (third["is_refund_doubtful"], "both count, and may be one" in third["evidence"]) == (True, True)


def test_so_may_one_that_it_shows_on_another_duplicate(bare):
    bare.unique().without("messages", "tasks", "traces", "events")
    for order in "AB":
        for number in (1, 2, 3):
            is_refunded = number == 3 or (order, number) == ("B", 2)
            bare.effect(f"{order}{number}", order, number * 60, reversed="10.00" if is_refunded else None)
    for effect in ("A2", "B2"):
        resolve(bare.write(), effect)
    assert bare.audit().findings.filter("is_refund_doubtful")["effect_id"].to_list() == ["A3"]
