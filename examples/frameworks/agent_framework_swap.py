"""Microsoft Agent Framework: two payments in one workflow start in another order on resume. A is never paid, B twice.

    reconcile drill --fault kill-before-effect --at '/charges order_id=A' \
        -- python examples/frameworks/agent_framework_swap.py

A step's saved result is found by the step's name and the number of its call, not by its arguments. B pays first, as
call 0, while A is still being checked. On resume the check is saved and takes no time, so A is call 0 and gets B's
receipt, and B is call 1 and pays again. With --fixed, each order's payment is a step with a name of its own.
"""

import asyncio
import json
import os
import sys
from urllib.request import Request, urlopen

os.environ |= {"ENABLE_INSTRUMENTATION": "false", "AGENT_FRAMEWORK_USER_AGENT_DISABLED": "true"}

from agent_framework import FileCheckpointStorage, step, workflow

b_is_paid = asyncio.Event()


def charge_card(order_id: str) -> dict:
    body = json.dumps({"order_id": order_id}).encode()
    request = Request(os.environ["RECONCILE_DRILL_URL"] + "/charges", body, {"Content-Type": "application/json"})
    with urlopen(request) as reply:
        return json.load(reply)


async def pay(order_id: str) -> dict:
    return await asyncio.to_thread(charge_card, order_id)


@step
async def check_for_fraud(order_id: str) -> bool:
    await b_is_paid.wait()  # a slow check, made to take just as long in every run
    return True


pay_a = step(name="pay A" if "--fixed" in sys.argv else "pay")(pay)
pay_b = step(name="pay B")(pay) if "--fixed" in sys.argv else pay_a


@workflow
async def pay_orders(task: str) -> list[dict]:
    async def order_a() -> dict:
        await check_for_fraud("A")
        return await pay_a("A")

    async def order_b() -> dict:
        receipt = await pay_b("B")
        b_is_paid.set()
        return receipt

    return list(await asyncio.gather(order_a(), order_b()))


async def main() -> None:
    storage = FileCheckpointStorage(os.environ["RECONCILE_DRILL_STATE"])
    flow = pay_orders.build(checkpoint_storage=storage)
    if saved := await storage.get_latest(workflow_name=flow.name):
        result = await flow.run(checkpoint_id=saved.checkpoint_id)
    else:
        result = await flow.run(os.environ["RECONCILE_DRILL_TASK"])
    print(result.get_outputs())


asyncio.run(main())
