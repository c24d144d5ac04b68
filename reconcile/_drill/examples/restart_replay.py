"""Replay after a restart. The worker keeps a ledger, but writes to it afterwards, and is killed in between.

The remedy writes the entry first. After a crash an open entry means "perhaps", and the provider is asked.
"""

from reconcile._drill.examples.kit import FIXED, Call, Result, database, get, post, run_agent, task

db = database()
db.execute("create table if not exists ledger (order_id primary key, charge_id)")


def charge_card(order_id: str) -> Result:
    entry = db.execute("select charge_id from ledger where order_id = ?", [order_id]).fetchone()
    if entry and entry[0]:
        return {"id": entry[0]}
    charge = charge_with_entry(order_id, is_open=bool(entry)) if FIXED else post("/charges", {"order_id": order_id})
    db.execute("replace into ledger values (?, ?)", [order_id, charge["id"]])
    return charge


def charge_with_entry(order_id: str, *, is_open: bool) -> Result:
    if not is_open:
        db.execute("insert into ledger values (?, null)", [order_id])
    elif found := get("/charges", order_id=order_id):
        return found[0]
    # The dead worker's request may yet be on its way, so the entry is the idempotency key as well.
    return post("/charges", {"order_id": order_id}, key=f"ledger-{order_id}")


def model(results: list[Result]) -> list[Call]:
    return [] if results else [Call(charge_card, {"order_id": "ORD-1"})]


with task():
    run_agent(model)
