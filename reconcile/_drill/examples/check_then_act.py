"""Why check-then-act leaves a gap. The tool looks for the charge before it makes one.

That is enough when the first attempt is long over. But a look shows only what has landed, and here the other worker's
charge is still on its way. A retry after a timeout meets the same gap. Only the provider can close it.
"""

from urllib.error import HTTPError

from reconcile._drill.examples.kit import FIXED, Call, Result, get, post, run_agent, task


def charge_card(order_id: str) -> Result:
    if found := get("/charges", order_id=order_id):
        return found[0]
    # The gap is here: what was true at the look need not be true at the act.
    try:
        return post("/charges", {"order_id": order_id}, key=f"charge-{order_id}" if FIXED else None)
    except HTTPError as error:
        if error.code != 409:
            raise
        return {"error": "Another worker is making this charge."}


def model(results: list[Result]) -> list[Call]:
    return [] if results else [Call(charge_card, {"order_id": "ORD-1"})]


with task():
    run_agent(model)
