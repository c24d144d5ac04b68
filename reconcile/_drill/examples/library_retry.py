"""Silent retry in a library. The trace shows one call that went well, and the customer is charged twice.

The charge is made, a gateway answers 502, and the vendor's client sends it again without telling anyone.
"""

from urllib.error import HTTPError

from reconcile._drill.examples.kit import FIXED, Call, Result, post, run_agent, task


def vendors_client(path: str, body: object, key: str | None, retries: int = 2) -> Result:
    try:
        return post(path, body, key)
    except HTTPError as error:
        if error.code < 500 or not retries:
            raise
        return vendors_client(path, body, key, retries - 1)


def charge_card(order_id: str) -> Result:
    # The remedy. The key is made once, above the retries, so that every attempt carries the same.
    key = f"charge-{order_id}" if FIXED else None
    return vendors_client("/charges", {"order_id": order_id}, key)


def model(results: list[Result]) -> list[Call]:
    return [] if results else [Call(charge_card, {"order_id": "ORD-1"})]


with task():
    run_agent(model)
