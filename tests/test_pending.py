"""Records that the target has yet to settle."""

import json

from scene import START, found

import reconcile


def test_a_pending_record_is_neither_lost_nor_missing_and_a_surplus_one_is_a_gap(bare):
    def charge(id, order, at, status="pending"):
        fields = {"id": id, "created": int(START.timestamp() + at), "description": order, "status": status}
        return {"object": "charge", "amount": 5, "currency": "eur"} | fields

    charges = [charge(f"ch-{order}", order, at + 1, "succeeded") for order, at in (("Y", -900), ("Z", 900))]
    for order, at, errors in [
        *(("Y", -900, [None]), ("Z", 900, [None]), ("lost", 300, [None])),
        *(("waiting", 0, [None]), ("timed out", 100, ["Timeout"]), ("twice", 200, ["Timeout", None])),
    ]:
        bare.message(order, at, orders=[order])
        run = bare.task(order, at, ack=at + 9).run(end=at + 8)
        for began, error in zip((at + 1, at + 5), errors, strict=False):
            run.turn(began).call(order, began, began + 1, result=None if error else "accepted", error=error)
            if 0 <= at <= 200:
                charges.append(charge(f"ch-{began}", order, began))
    config = bare.expecting().without("events").write()
    config.write_text(
        config.read_text().replace("effects.*", "charges.json").replace('order = "order"', 'order = "description"')
    )
    (bare.folder / "charges.json").write_text(json.dumps({"object": "list", "data": charges}))
    audit = reconcile.audit("2026-08", config)
    assert found(audit) == ["lost_effect lost"]
    expected, calls, repeats = audit.summary["coverage"]["gaps"]
    assert "ends before 1 operation that requests expect" in expected
    assert "has not yet settled the records of 2 calls" in calls
    assert "has 1 operation at 2026-08-10 12:03 with a surplus record" in repeats
