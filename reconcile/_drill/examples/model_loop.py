"""The model asked again. Nothing fails: the tool says "processing", and the model asks once more to be sure.

The remedy does not count on a wiser model. It is just as unsure, but what it repeats is the confirmation of a draft,
and the provider carries out a draft only once. The draft is also what a person could be shown for approval.
"""

from reconcile._drill.examples.kit import FIXED, Call, Result, post, run_agent, task

drafts: dict[str, Result] = {}


def charge_card(order_id: str) -> Result:
    return post("/charges", {"order_id": order_id}) | {"status": "processing"}


def prepare_charge(order_id: str) -> Result:
    """Charges nobody. An order has one draft, or a model that started over would have two to confirm."""
    if order_id not in drafts:
        drafts[order_id] = post("/_prepare/charges", {"order_id": order_id})
    return drafts[order_id]


def confirm_charge(draft: str) -> Result:
    return post(f"/_confirm/{draft}") | {"status": "processing"}


def model(results: list[Result]) -> list[Call]:
    if FIXED and not results:
        return [Call(prepare_charge, {"order_id": "ORD-1"})]
    if sum(result.get("status") == "processing" for result in results) < 2:
        return [Call(confirm_charge, results[0]) if FIXED else Call(charge_card, {"order_id": "ORD-1"})]
    return []


with task():
    run_agent(model)
