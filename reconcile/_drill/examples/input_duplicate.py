"""The same request came in twice. Queues deliver at least once, and this agent takes each delivery for new work.

The remedy stops the second before the model is asked. It does not cover a worker that dies after it has stored the id:
for that, see restart_replay.py.
"""

from reconcile._drill.examples.kit import FIXED, MESSAGE_ID, Call, Result, database, post, run_agent, task


def charge_card(order_id: str) -> Result:
    return post("/charges", {"order_id": order_id})


def model(results: list[Result]) -> list[Call]:
    return [] if results else [Call(charge_card, {"order_id": "ORD-1"})]


def is_new(message_id: str) -> bool:
    """The remedy. Where a sender may submit twice, store the request's id, which both messages carry."""
    db = database()
    db.execute("create table if not exists inbox (message_id primary key)")
    return db.execute("insert or ignore into inbox values (?)", [message_id]).rowcount == 1


with task():
    if not FIXED or is_new(MESSAGE_ID):
        run_agent(model)
