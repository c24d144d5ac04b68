"""Retry after a timeout or error. Two replies are lost: three mails without a key, one with.

Each mail goes out, but the tool hears nothing and reports a failure. The model, sensibly, tries again.
"""

from reconcile._drill.examples.kit import FIXED, Call, Result, post, run_agent, task


def send_mail(order_id: str, to: str) -> Result:
    # The remedy. The key names the business operation; the tool call's id would be new on each of the model's tries.
    key = f"shipping-notice-{order_id}" if FIXED else None
    return post("/mail", {"order_id": order_id, "to": to, "subject": "Your order has shipped"}, key)


def model(results: list[Result]) -> list[Call]:
    if len(results) < 5 and all("error" in result for result in results):
        return [Call(send_mail, {"order_id": "ORD-1", "to": "ada@example.com"})]
    return []


with task():
    run_agent(model)
