"""Two calls in one response. The model lists the same charge twice, and the agent runs all that it is given at once.

Running them in turn would still run both. It is what lets the second see that the first has been done.
"""

from concurrent.futures import ThreadPoolExecutor

from reconcile._drill.examples.kit import FIXED, Call, Result, post, run_agent, task


def charge_card(order_id: str) -> Result:
    return post("/charges", {"order_id": order_id})


def model(results: list[Result]) -> list[Call]:
    return [] if results else [Call(charge_card, {"order_id": "ORD-1"}), Call(charge_card, {"order_id": "ORD-1"})]


def all_at_once(calls: list[Call]) -> list[Result]:
    with ThreadPoolExecutor() as pool:
        return list(pool.map(Call.run, calls))


def one_at_a_time(calls: list[Call]) -> list[Result]:
    """The remedy. Each call gets a result, and equal calls get the same."""
    done: dict[object, Result] = {}
    results = []
    for call in calls:
        operation = (call.tool, frozenset(call.arguments.items()))
        if operation not in done:
            done[operation] = call.run()
        results.append(done[operation])
    return results


with task():
    run_agent(model, one_at_a_time if FIXED else all_at_once)
