"""LangGraph: a model asks for one charge, and the graph resumes from its SQLite checkpoint after a kill.

    reconcile drill --fault kill-after-effect -- python examples/frameworks/langgraph_charge.py --durability sync

A checkpoint is written between nodes, so a tool that was running is run again. A key made from the tool call's id holds
only if the model's answer had been saved: otherwise the model is asked again, and gives a new id.
"""

import argparse
import json
import os
import uuid
from pathlib import Path
from typing import Annotated
from urllib.request import Request, urlopen

os.environ |= dict.fromkeys(("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2"), "false")

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

parser = argparse.ArgumentParser()
parser.add_argument("--durability", choices=["sync", "async"], default="async")
parser.add_argument("--key", choices=["call-id", "order"], help="What the idempotency key is made from.")
options = parser.parse_args()


@tool
def charge_card(order_id: str, call_id: Annotated[str, InjectedToolCallId]) -> dict:
    """Charge the customer for an order."""
    headers = {"Content-Type": "application/json"}
    if options.key:
        headers["Idempotency-Key"] = call_id if options.key == "call-id" else f"charge-{order_id}"
    body = json.dumps({"order_id": order_id}).encode()
    with urlopen(Request(os.environ["RECONCILE_DRILL_URL"] + "/charges", body, headers)) as reply:
        return json.load(reply)


def model(state: MessagesState) -> dict:
    """Scripted. Like a real model, it gives a new id to each call that it asks for."""
    if isinstance(state["messages"][-1], ToolMessage):
        return {"messages": [AIMessage("The order is paid.")]}
    call = {"name": "charge_card", "args": {"order_id": "ORD-1"}, "id": f"call_{uuid.uuid4().hex}"}
    return {"messages": [AIMessage("", tool_calls=[call])]}


graph = StateGraph(MessagesState)
graph.add_node("model", model)
graph.add_node("tools", ToolNode([charge_card]))
graph.add_edge(START, "model")
graph.add_conditional_edges("model", tools_condition)
graph.add_edge("tools", "model")

thread = {"configurable": {"thread_id": os.environ["RECONCILE_DRILL_TASK"]}}
with SqliteSaver.from_conn_string(str(Path(os.environ["RECONCILE_DRILL_STATE"], "checkpoints.db"))) as saver:
    task = None if saver.get_tuple(thread) else {"messages": [("user", "Charge order ORD-1.")]}  # None resumes
    graph.compile(checkpointer=saver).invoke(task, thread, durability=options.durability)
