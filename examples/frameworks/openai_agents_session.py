"""OpenAI Agents SDK: a message is stored twice when the session store's acknowledgement is lost.

    reconcile drill --fault lose-reply --at '/session text=Gift+wrap+it.' \
        -- python examples/frameworks/openai_agents_session.py

The target is the session store here, and each item appended to it is an effect. While a run waits for an approval, the
user adds a message. The resumed run appends it to the session, and if that write raises, the message stays pending and
the next try appends it again, whether or not the first had landed. With --fixed, the store gets a key for each item.
"""

import asyncio
import hashlib
import json
import os
import sys
from urllib.request import Request, urlopen

from agents import Agent, Runner, SessionABC, function_tool, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call

set_tracing_disabled(True)
STORE = os.environ["RECONCILE_DRILL_URL"] + "/session"


class RemoteSession(SessionABC):
    session_id = os.environ["RECONCILE_DRILL_TASK"]

    async def get_items(self, limit=None):
        with urlopen(STORE) as reply:
            items = [json.loads(effect["fields"]["item"]) for effect in json.load(reply)]
        return items if limit is None else items[max(len(items) - limit, 0) :]

    async def add_items(self, items):
        for item in items:
            text = item["content"] if item.get("role") == "user" else None
            body = json.dumps({"text": text, "item": json.dumps(item, sort_keys=True)}).encode()
            headers = {"Content-Type": "application/json"}
            if "--fixed" in sys.argv:
                # The SDK gives the message no id. Where a user may say the same thing twice, give it one of your own.
                headers["Idempotency-Key"] = f"{self.session_id}-{hashlib.sha256(body).hexdigest()}"
            urlopen(Request(STORE, body, headers)).close()

    async def pop_item(self):
        raise NotImplementedError("This store only appends.")

    async def clear_session(self):
        raise NotImplementedError("This store only appends.")


@function_tool(needs_approval=True)
def reserve(order_id: str) -> str:
    """Reserve the stock for an order."""
    return "Reserved."


async def main() -> None:
    script = [[function_call("reserve", {"order_id": "ORD-1"}, call_id="call_1")], [assistant_message("Done.")]]
    agent, session = Agent(name="shop", model=ScriptedModel(script), tools=[reserve]), RemoteSession()

    paused = await Runner.run(agent, "Reserve order ORD-1.", session=session)
    state = paused.to_state()
    state.approve(paused.interruptions[0])
    state.add_input("Gift wrap it.")
    try:
        await Runner.run(agent, state, session=session)
    except OSError:
        await Runner.run(agent, state, session=session)


asyncio.run(main())
