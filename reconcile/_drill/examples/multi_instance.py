"""Two workers took one task. Each reads that it is still waiting, does it, and marks it done.

The remedy leaves the decision to the store. A real claim also expires, so that a dead worker's task is taken up again.
"""

from reconcile._drill.examples.kit import FIXED, MESSAGE_ID, Call, Result, database, post, run_agent, task

db = database()
db.execute("create table if not exists tasks (id primary key, status)")
db.execute("insert or ignore into tasks values (?, 'waiting')", [MESSAGE_ID])


def charge_card(order_id: str) -> Result:
    return post("/charges", {"order_id": order_id})


def model(results: list[Result]) -> list[Call]:
    return [] if results else [Call(charge_card, {"order_id": "ORD-1"})]


def is_waiting() -> bool:
    return bool(db.execute("select 1 from tasks where id = ? and status = 'waiting'", [MESSAGE_ID]).fetchall())


def claim() -> bool:
    """The remedy. One statement tests and takes, so it changes a row for only one of the workers."""
    taken = db.execute("update tasks set status = 'claimed' where id = ? and status = 'waiting'", [MESSAGE_ID])
    return taken.rowcount == 1


with task():
    if claim() if FIXED else is_waiting():
        run_agent(model)
        db.execute("update tasks set status = 'done' where id = ?", [MESSAGE_ID])
