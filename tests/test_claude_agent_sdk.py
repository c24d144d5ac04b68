"""The Claude Agent SDK's own spans, those of its tracers and its MCP servers, and its sessions' files."""

import json

from scene import Run, attributes, found, iso

import reconcile


def take(scene, order, at):
    scene.message(order, at, orders=[order])
    return scene.task(order, at, ack=at + 20).run(end=at + 19)


def named(run, name, start, end, values, error=None, parent=None):
    run.span(start, end, values, error, parent=parent).spans[-1]["name"] = name
    return run.last_span


def streamed(run, at, output=None, error=None, decision="accept"):
    """A response, and a call that begins just before its end and has no arguments."""
    run.turn(at, shows_calls=False)
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "charge"}
    call = named(run, "claude_code.tool", at - 0.01, at + 1, tool)
    if output:
        run.spans[-1]["events"] = [{"name": "tool.output", "attributes": attributes({"output": json.dumps(output)})}]
    inner = {"tool_name": "mcp__shop__charge"}
    named(run, "claude_code.tool.blocked_on_user", at, at, inner | {"decision": decision}, parent=call)
    if decision == "accept":
        named(run, "claude_code.tool.execution", at, at + 1, inner, error, parent=call)


def test_its_spans_show_failures_refusals_results_and_turns(bare):
    for order, at, error in (("loop", 0, None), ("retry", 100, "Read timed out")):
        run = take(bare, order, at)
        streamed(run, at + 2, None if error else {"id": f"{order}1"}, error)
        streamed(run, at + 5, {"id": f"{order}2"})
        bare.effect(f"{order}1", order, at + 2.5)
        bare.effect(f"{order}2", order, at + 5.5)
    streamed(take(bare, "refused", 50), 52, decision="reject")
    audit = bare.audit()
    assert found(audit) == ["duplicate loop2 model_loop likely", "duplicate retry2 timeout_retry likely"]
    assert audit.sql("select error from calls where status = 'failed' order by time")["error"].to_list() == [
        "The permission was declined",
        "Read timed out",
    ]


def test_a_servers_own_traces_are_no_further_calls_and_an_abandoned_call_has_not_failed(scene):
    served = {"mcp.method.name": "tools/call", "gen_ai.tool.name": "charge"}
    for at in (-7200, -3600, 172800, 50):
        Run(scene, "mcp:1", None).span(at + 1.2, at + 1.9, served, parent="", kind=2, scope="mcp")
    take(scene, "A", 0).turn(1).call("A", 1, 1.01, error="Abandoned", scope="tracing.claude_agent_sdk")
    scene.effect("a", "A", 30)
    audit = scene.audit()
    assert "unacknowledged_effect a" not in found(audit)
    assert audit.sql("select status from calls where match_values = 'A'").item() == "open"
    assert audit.summary["tools"]["charge"]["calls"] == 4 + 1 + 1  # and the one that no client recorded


def test_a_session_is_read_without_its_copies_of_messages_even_if_it_died_unanswered(tmp_path):
    def row(type, at, *content):
        return {"type": type, "sessionId": "s", "parentUuid": None, "timestamp": iso(at)} | said(type, *content)

    def said(role, *content):
        return {"message": {"role": role, "content": list(content)}}

    use = {"type": "tool_use", "id": "toolu_0123456789abcdef", "name": "charge", "input": {"order": "A"}}
    asked = row("user", 0, {"type": "text", "text": "Charge it"})
    done = row("user", 2, {"type": "tool_result", "tool_use_id": use["id"], "content": "ok"})
    copy = {"type": "api-request-blob", "sessionId": "s", **said("assistant", use)}
    for name, rows in (("whole", [asked, row("assistant", 1, use), done, copy]), ("killed", [asked])):
        (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps(each) + "\n" for each in rows))
    config = tmp_path / "reconcile.toml"
    config.write_text('[sources.s]\nrole = "traces"\npath = "*.jsonl"\n[tools.charge]\nmatch = { order = "order" }')
    audit = reconcile.audit("2026-08", config)
    assert (audit.sql("select status from calls").rows(), audit.sql("from rejected").rows()) == ([("ok",)], [])
