"""Small graphs that the real LangGraph runs. Each function leaves one thread's checkpoints in the saver it is given."""

import operator
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.channels import EphemeralValue, Topic
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.errors import InvalidUpdateError
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime, tools_condition
from langgraph.types import Command, Send, interrupt

THREAD = {"configurable": {"thread_id": "t"}}
PROMPT, ANSWER = "my private prompt", "the model's private answer"
PLAN, OTHER_PLAN = "Charge the card, then ship.", "Ship and send a bill."


@contextmanager
def sqlite(path, **options):
    with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        yield SqliteSaver(connection, **options)


def graph(saver, fields, *steps, **options):
    """Each step is a dict of nodes that run side by side. A node is a function, or what it writes."""
    builder, before = StateGraph(TypedDict("State", fields)), START
    for step in steps:
        for name, node in step.items():
            builder.add_node(name, (lambda _, node=node: node) if isinstance(node, dict) else node)
            builder.add_edge(before, name)
        before = list(step) if len(step) > 1 else name
    return builder.compile(saver, **options)


def fan_out(saver, fields, given, worker):
    builder = StateGraph(TypedDict("State", fields)).add_node("plan", lambda _: {"topic": "new"})
    builder.add_node("worker", worker).add_edge(START, "plan")
    builder.add_conditional_edges("plan", lambda state: [Send("worker", given(state, n)) for n in range(3)])
    return builder.compile(saver)


def last(old, new):
    return new


def first(old, new):
    return old or new


def adding(kind):
    return Annotated[kind, operator.add]


def agent(saver, *tools, node="tools", retry=None, **options):
    """Its model asks for each tool in turn, for the order that ends the prompt."""

    def model(state):
        turn = next(n for n, each in enumerate(reversed(state["messages"])) if each.type == "human")
        order, count = state["messages"][-1 - turn].content.split()[-1], len(state["messages"])
        calls = [{"name": each.name, "args": {"order": order}, "id": f"call_{order}_{count}"} for each in tools]
        return {"messages": [AIMessage(ANSWER, tool_calls=calls[turn // 2 :][:1])]}

    builder = StateGraph(MessagesState).add_node("agent", model).add_node(node, ToolNode(tools), retry_policy=retry)
    builder.add_edge(START, "agent").add_edge(node, "agent")
    return builder.add_conditional_edges("agent", tools_condition, {"tools": node, "__end__": "__end__"}).compile(
        saver, **options
    )


@tool
def look_up(order: str) -> str:
    """Finds an order."""
    return "found"


def shopping(saver, cart, update):
    """One ToolNode runs two calls at once, and each returns a Command."""

    @tool
    def put(item: str, runtime: ToolRuntime) -> Command:
        """Puts an item in the cart."""
        answer = ToolMessage("done", tool_call_id=runtime.tool_call_id)
        return Command(update={"cart": update(runtime.state["cart"], item), "messages": [answer]})

    calls = [{"name": "put", "args": {"item": item}, "id": item} for item in ("tea", "milk")]
    steps = {"agent": {"messages": [AIMessage(ANSWER, tool_calls=calls)]}}, {"tools": ToolNode([put])}
    app = graph(saver, MessagesState.__annotations__ | {"cart": cart}, *steps)
    app.invoke({"cart": ["bread"], "messages": [("user", PROMPT)]}, THREAD)


# Healthy


def calls_side_by_side(saver):
    shopping(saver, adding(list), lambda _, item: [item])


def conversation(saver):
    for order in "AB":
        agent(saver, look_up).invoke({"messages": [("user", f"{PROMPT} {order}")]}, THREAD)


def one_owner_each(saver):
    fields = {"topic": str, "draft": str, "score": int}
    app = graph(saver, fields, {"write": lambda state: {"draft": state["topic"]}}, {"judge": {"score": 1}})
    for topic in "ab":
        app.invoke({"topic": topic}, THREAD)


def reducers(saver):
    fields = {
        "notes": adding(list),
        "total": adding(int),
        "text": adding(str),
        "seen": Annotated[set, operator.or_],
        "facts": Annotated[dict, operator.or_],
        "best": Annotated[int, lambda old, new: max(old, new)],
        "any": Annotated[bool, operator.or_],
        "same": Annotated[str, last],
        "hits": adding(list),
    }

    def writes(name, n):
        values = [name], n, name, {name}, {name: n}, 10 - n, n == 1, "same", [{"id": 7, "by": name}]
        return dict(zip(fields, values, strict=True))

    graph(saver, fields, {"a": writes("a", 1), "b": writes("b", 2)}, {"c": writes("c", 3)}).invoke({}, THREAD)


def reducers_given_nothing(saver):
    fields = {"notes": adding(list), "total": adding(int), "text": adding(str)}
    steps = {"a": {"notes": [], "total": 0, "text": ""}, "b": {"notes": ["b"], "total": 1, "text": "b"}}
    graph(saver, fields, steps, {"c": {"notes": ["b"], "total": 1, "text": "b"}}).invoke({}, THREAD)


def relay(saver):
    fields = {"news": Annotated[list, Topic(str)], "hint": Annotated[str, EphemeralValue]}
    steps = [{name: {"news": [name], "hint": name}} for name in "ab"]
    graph(saver, fields, *steps, {"end": {}}).invoke({}, THREAD)


def messages_side_by_side(saver):
    steps = {name: {"messages": [AIMessage(name)]} for name in "ab"}
    graph(saver, MessagesState.__annotations__, steps).invoke({"messages": [("user", PROMPT)]}, THREAD)


def either_branch(saver):
    builder = StateGraph(TypedDict("State", {"topic": str, "answer": str}))
    for name in ("billing", "support"):
        builder.add_node(name, lambda _, name=name: {"answer": name})
    app = builder.add_conditional_edges(START, lambda state: state["topic"]).compile(saver)
    for topic in ("billing", "support"):
        app.invoke({"topic": topic}, THREAD)


def map_reduce(saver):
    fields = {"topic": str, "results": adding(list)}
    fan_out(saver, fields, lambda state, n: {"topic": state["topic"], "n": n}, lambda s: {"results": [s["n"]]}).invoke(
        {"topic": "old"}, THREAD
    )


def approval(saver):
    steps = {"ask": lambda _: {"notes": [interrupt("1?"), interrupt("2?")]}, "other": {"notes": ["b"], "plan": "p"}}
    app = graph(saver, {"notes": adding(list), "plan": str}, steps, {"end": {}}, interrupt_before=["end"])
    for given in ({}, Command(resume="yes"), Command(resume="no", update={"notes": ["mine"]})):
        app.invoke(given, THREAD)
    app.update_state(THREAD, {"plan": "edited"}, as_node="other")
    app.invoke(None, THREAD)


def awaiting_approval(saver):
    steps = {"ask": lambda _: {"n": interrupt("?")}, "a": {"n": 1}, "b": {"n": 2}}
    graph(saver, {"n": adding(int)}, steps).invoke({}, THREAD)


def failure_and_resume(saver):
    outcomes = iter([lambda: 1 / 0, lambda: {"notes": ["a"]}])
    app = graph(saver, {"notes": adding(list)}, {"a": lambda _: next(outcomes)(), "b": {"notes": ["b"]}})
    with suppress(ZeroDivisionError):
        app.invoke({}, THREAD)
    app.invoke(None, THREAD)


def subgraphs(saver):
    fields = MessagesState.__annotations__ | {"topic": str, "found": str, "draft": str}
    search = graph(None, fields, {"look": lambda _: {"found": interrupt("?"), "messages": [AIMessage("found")]}})
    write = graph(None, fields, {"pen": {"draft": "d", "messages": [AIMessage("written")]}})
    app = graph(saver, fields, {"search": search}, {"write": write})
    for given in ({"topic": "a", "messages": [("user", PROMPT)]}, Command(resume="it")):
        app.invoke(given, THREAD)


def subgraphs_side_by_side(saver):
    steps = {name: agent(None, look_up) for name in "ab"}
    graph(saver, MessagesState.__annotations__, steps).invoke({"messages": [("user", f"{PROMPT} A")]}, THREAD)


def one_subgraph_many_times(saver):
    inner = graph(None, {"n": int, "results": adding(list)}, {"work": lambda state: {"results": [state["n"]]}})
    fan_out(saver, {"topic": str, "results": adding(list)}, lambda _, n: {"n": n}, inner).invoke({}, THREAD)


def time_travel(saver):
    numbers = iter(range(99))
    steps = {"a": lambda _: {"x": next(numbers), "notes": ["a"]}, "b": {"notes": ["b"]}}, {"c": {"y": 1}}
    app = graph(saver, {"x": int, "y": int, "notes": adding(list)}, *steps)
    app.invoke({}, THREAD)
    for past in list(app.get_state_history(THREAD)):
        app.invoke(None, past.config)
        app.invoke({"x": -1}, past.config)
        app.invoke(None, app.update_state(past.config, {"x": -2}, as_node="a"))


def another_answer(saver):
    app = graph(saver, {"answer": str}, {"ask": lambda _: {"answer": interrupt("?")}}, {"end": {}})
    app.invoke({}, THREAD)
    asked = app.get_state(THREAD).config
    for answer in ("yes", "no"):
        app.invoke(Command(resume=answer), asked)


HEALTHY = [
    *(conversation, one_owner_each, reducers, reducers_given_nothing, messages_side_by_side, either_branch, map_reduce),
    *(approval, awaiting_approval, failure_and_resume, subgraphs, one_subgraph_many_times, time_travel, another_answer),
    *(subgraphs_side_by_side, relay, calls_side_by_side),
]

# Faulty


def last_wins(saver):
    graph(saver, {"plan": Annotated[str, last]}, {"a": {"plan": PLAN}, "b": {"plan": OTHER_PLAN}}).invoke({}, THREAD)


def first_wins(saver):
    steps = {"a": {"plan": OTHER_PLAN}, "b": {"plan": PLAN}}
    graph(saver, {"plan": Annotated[str, first]}, steps).invoke({}, THREAD)


def one_key_twice(saver):
    steps = {"a": {"facts": {"plan": PLAN, "a": 1}}, "b": {"facts": {"plan": OTHER_PLAN, "b": 1}}}
    graph(saver, {"facts": Annotated[dict, operator.or_]}, steps).invoke({}, THREAD)


def no_reducer(saver):
    with suppress(InvalidUpdateError):
        graph(saver, {"plan": list}, {"a": {"plan": ["x"]}, "b": {"plan": ["y"]}}).invoke({}, THREAD)


def overwriting(saver):
    graph(saver, {"plan": str}, {"a": {"plan": PLAN}}, {"b": {"plan": OTHER_PLAN}}).invoke({}, THREAD)


def read_modify_write(saver):
    steps = {name: lambda s, name=name: {"cart": [*s["cart"], name], "n": s["n"] + 1} for name in "ab"}
    graph(saver, {"cart": Annotated[list, last], "n": Annotated[int, last]}, steps).invoke(
        {"cart": ["old"], "n": 4}, THREAD
    )


def calls_extend_copies(saver):
    shopping(saver, Annotated[list, last], lambda cart, item: [*cart, item])


def calls_without_reducer(saver):
    with suppress(InvalidUpdateError):
        shopping(saver, list, lambda cart, item: [*cart, item])


def withdrawals(saver):
    steps = {"a": lambda s: {"balance": s["balance"] - 20}, "b": lambda s: {"balance": s["balance"] - 10}}
    graph(saver, {"balance": Annotated[int, last]}, steps).invoke({"balance": 100}, THREAD)


def one_result_of_many(saver):
    fields = {"topic": str, "result": Annotated[str, last]}
    fan_out(saver, fields, lambda _, n: {"n": n}, lambda s: {"result": f"Shop {s['n']} has it."}).invoke({}, THREAD)


def old_copy_sent(saver):
    builder = StateGraph(TypedDict("State", {"plan": str})).add_edge(START, "a").add_edge(START, "b")
    builder.add_node("a", lambda _: {"plan": PLAN}).add_node("c", lambda state: {"plan": state["plan"] + "!"})
    builder.add_node("b", lambda state: Command(goto=Send("c", {"plan": state["plan"]})))
    builder.compile(saver).invoke({"plan": "old"}, THREAD)


def sent_whole(saver):
    fields = {"topic": str, "text": str, "results": adding(list)}
    fan_out(saver, fields, lambda state, _: state, lambda _: {"results": [1]}).invoke({"text": PROMPT}, THREAD)


def returned_whole(saver):
    steps = [{name: lambda state, name=name: state | {name.upper(): 1}} for name in "ab"]
    graph(saver, {"text": str, "topic": str, "A": int, "B": int}, *steps).invoke({"text": "x", "topic": "y"}, THREAD)


def large_value(saver):
    steps = {"load": {"text": "x" * 50_000}}, {"a": {"A": 1}}, {"b": {"B": 1}}
    graph(saver, {"text": str, "A": int, "B": int}, *steps).invoke({}, THREAD)


def _meeting(saver, intrude):
    """`intrude` acts while a worker is inside its second node."""
    is_first = threading.Lock()

    def pay(_):
        if not is_first.acquire(blocking=False):
            return {"receipt": "second"}
        with ThreadPoolExecutor() as pool:
            pool.submit(intrude, app).result()
        return {"receipt": "first"}

    fields = {"order": str, "receipt": str, "news": Annotated[list, Topic(str)]}  # each branch empties the topic
    app = graph(saver, fields, {"plan": {"order": "A", "news": "planned"}}, {"pay": pay})
    app.invoke({}, THREAD, durability="sync")


def second_worker_resumes(saver):
    _meeting(saver, lambda app: app.invoke(None, THREAD))


def second_worker_starts_anew(saver):
    _meeting(saver, lambda app: app.invoke({}, THREAD))


def update_during_a_run(saver):
    _meeting(saver, lambda app: app.update_state(THREAD, {"order": "B"}))


FAULTY = [
    *(last_wins, first_wins, one_key_twice, no_reducer, overwriting, read_modify_write, withdrawals),
    *(one_result_of_many, old_copy_sent, sent_whole, returned_whole, large_value),
    *(
        second_worker_resumes,
        second_worker_starts_anew,
        update_during_a_run,
        calls_extend_copies,
        calls_without_reducer,
    ),
]
