"""What counts as one call, and whether it failed."""

import json

import pytest
from scene import Scene, found
from wordings import FAILURES, SUCCESSES


@pytest.fixture
def run(scene):
    scene.message("m1")
    return scene.task("m1", ack=20).run(end=19).turn(1)


def calls(scene):
    return scene.audit().sql("select status, outcome from calls where message_id = 'm1'").rows()


def begin(scene, case):
    scene.case(case).message(case)
    return scene.task(case, ack=20).run(end=19).turn(1)


def calls_by_case(scene, columns):
    query = f"select time, {columns} from calls where (message_id like 'bg%') is not true"
    return scene.by_case(scene.audit().sql(query).rows())


def test_spans_are_one_call_where_they_record_one_execution(scene):
    run = begin(scene, "a resent span").call("A", 1, 2, returns="a")
    run.spans += run.spans
    scene.effect("a", "A", 1.5)

    run = begin(scene, "inside a span of its tool that has no values")
    run.call(None, 1, 2).call("B", 1.1, 1.9, returns="b", parent=run.last_span, listed=False)
    scene.effect("b", "B", 1.5)

    run = begin(scene, "two instrumentations side by side")
    run.call("C", 1, 2, returns="c").call("C", 1.01, 1.99, returns="c", scope="mcp", listed=False)
    scene.effect("c", "C", 1.5)

    run = begin(scene, "written again under a new id")
    for listed in (True, False):
        run.call("D", 1.000123, 2, returns="d", id="c1", listed=listed)
    scene.effect("d", "D", 1.5)

    run = begin(scene, "two calls whose ids collide")
    run.call("E", 1, 2, returns="e", id="charge:0").turn(3).call("F", 3, 4, returns="f", id="charge:0")
    scene.effect("e", "E", 1.5)
    scene.effect("f", "F", 3.5)

    run = begin(scene, "its parents form a ring").span(1, 2, {}, id="a" * 16, parent="b" * 16)
    run.call("G", 1, 2, returns="g", parent="a" * 16).spans[-1]["spanId"] = "b" * 16
    scene.effect("g", "G", 1.5)

    assert calls_by_case(scene, "match_values, returned_id, status, outcome") == {
        "a resent span": [("A", "a", "ok", "effect")],
        "inside a span of its tool that has no values": [("B", "b", "ok", "effect")],
        "two instrumentations side by side": [("C", "c", "ok", "effect")],
        "written again under a new id": [("D", "d", "ok", "effect")],
        "two calls whose ids collide": [("E", "e", "ok", "effect"), ("F", "f", "ok", "effect")],
        "its parents form a ring": [("G", "g", "ok", "effect")],
    }


def test_replayed_spans_confirm_no_duplicate(scene, run):
    run.call("A", 1, 2, returns="ch", id="c1").call("A", 9, 9.1, returns="ch", id="c1", listed=False)
    scene.effect("ch", "A", 1.5)
    audit = scene.audit()
    assert (audit.verdict, audit.findings["finding"].to_list()) == ("clean", ["absorbed_repeat"])


def test_two_deliveries_in_one_propagated_trace_are_two_runs(scene):
    scene.message("m1")
    runs = [scene.task("m1", at=at, ack=at + 5).run(end=at + 4) for at in (0, 60)]
    for run, at, effect in zip(runs, (1, 61), ("first", "second"), strict=True):
        run.turn(at).call("A", at, at + 1, returns=effect)
        scene.effect(effect, "A", at + 0.5)
        run.spans[0]["parentSpanId"] = "f" * 16
        for span in run.spans:
            span["traceId"] = runs[0].trace
    assert scene.found() == ["duplicate second input_duplicate redelivered certain"]


TOOL_MESSAGE = {"type": "tool", "id": "lc_1", "tool_call_id": "c", "content": '{"id": "ch"}', "status": "success"}
RESULTS = {
    "json": ('{"id": "ch"}', "ok", "ch"),
    "json in json": (json.dumps('{"id": "ch"}'), "ok", "ch"),
    "number": ('{"id": 123456789012345678901234567890}', "ok", "123456789012345678901234567890"),
    "repr": ("{'id': 'ch', 'paid': True, 'note': None, 'by': \"O'Hara\", 'dir': 'a\\\\b'}", "ok", "ch"),
    "repr of objects": (
        "{'sum': Decimal('1.5'), 'at': datetime.date(2026, 8, 1), 'xy': (1, 2), 'id': 'ch'}",
        "ok",
        "ch",
    ),
    "repr of a model": ("Charge(id='ch', card=Card(last4='4242'), state=<State.OK: 1>)", "ok", "ch"),
    "str of a model": ("id='ch' amount=5", "ok", "ch"),
    "langchain": (json.dumps(TOOL_MESSAGE), "ok", "ch"),
    "langchain, wrapped": (json.dumps({"type": "tool", "data": TOOL_MESSAGE}), "ok", "ch"),
    "langchain, as text": ("content='{\"id\": \"ch\"}' name='charge' tool_call_id='c'", "ok", "ch"),
    "command": (json.dumps({"update": {"messages": [{"content": "x"}, TOOL_MESSAGE]}, "goto": []}), "ok", "ch"),
    "command in javascript": (json.dumps({"update": {"messages": [{"kwargs": TOOL_MESSAGE}]}}), "ok", "ch"),
    "command error": (json.dumps({"update": {"messages": [TOOL_MESSAGE | {"status": "error"}]}}), "failed", "ch"),
    "mcp": (json.dumps({"content": [{"type": "text", "text": '{"id": "ch"}'}], "isError": False}), "ok", "ch"),
    "empty error": ('{"id": "ch", "error": null, "note": "timed out once"}', "ok", "ch"),
    "mcp words": (json.dumps({"content": [{"type": "text", "text": "Error: timed out"}], "id": "ch"}), "failed", "ch"),
    "one mcp block": (json.dumps({"type": "text", "text": "Error executing tool charge: no"}), "failed", None),
    "adk words": (json.dumps({"result": "Error: timed out", "id": "ch"}), "failed", "ch"),
    "adk error": (json.dumps({"result": {"error": "denied", "id": "ch"}}), "failed", "ch"),
    "gemini": (json.dumps({"name": "charge", "response": {"id": "ch"}}), "ok", "ch"),
    "gemini error": (json.dumps({"name": "charge", "response": {"status": "error", "id": "ch"}}), "failed", "ch"),
    "gemini words": (json.dumps({"name": "charge", "response": {"result": "Error: no", "id": "ch"}}), "failed", "ch"),
    "a response of its own": (json.dumps({"id": "ch", "name": "Ann", "response": {"status": "error"}}), "ok", "ch"),
    "error type": (json.dumps({"error_type": "TimeoutError", "error_details": "no", "id": "ch"}), "failed", "ch"),
    "error message": (json.dumps({"error_message": "Task timed out", "id": "ch"}), "failed", "ch"),
    "no error message": (json.dumps({"error_message": "No errors", "id": "ch"}), "ok", "ch"),
    "no error type": (json.dumps({"error_type": "NO_ERROR", "error_details": {"code": None}, "id": "ch"}), "ok", "ch"),
    "ticket about an error": (json.dumps({"status": "created", "error_type": "KeyError", "id": "ch"}), "ok", "ch"),
    "failure beside a response": (json.dumps({"name": "charge", "success": False, "response": {}}), "failed", None),
    "no error": (json.dumps({"id": "ch", "error": "None", "errors": ["one of three"]}), "ok", "ch"),
    "mcp error": (json.dumps({"content": [{"type": "text", "text": "no"}], "isError": True}), "failed", None),
    "langchain error": (json.dumps(TOOL_MESSAGE | {"status": "error", "content": "no"}), "failed", None),
    "error status": ('{"status": "error"}', "failed", None),
    "timeout text": ("Tool 'charge' timed out after 3 seconds.", "failed", None),
    "no id where there usually is one": ('{"note": "try later"}', "failed", None),
    "no result where there usually is one": (None, "failed", None),
}


@pytest.fixture(scope="module")
def read_results(tmp_path_factory):
    scene = Scene(tmp_path_factory.mktemp("results")).background()
    run = scene.task("m1", ack=99).run(end=98)
    for at, (name, (result, _, _)) in enumerate(RESULTS.items()):
        run.call(name, at, at + 0.5, result=result)
    run.call("open", 50, None).call("interrupted", 51, 52, error="langgraph.errors.GraphInterrupt: approve?")
    rows = scene.audit().sql("select match_values, status, returned_id from calls").rows()
    return {name: tuple(rest) for name, *rest in rows}


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_is_read_through_its_envelope(read_results, name):
    assert read_results[name] == RESULTS[name][1:]


def test_a_call_without_an_end_or_stopped_for_a_person_is_open(read_results):
    assert read_results["open"] == read_results["interrupted"] == ("open", None)


def test_a_plain_call_log_stands_in_for_traces(bare):
    bare.message("m1")
    bare.task("m1", ack=20)
    for id, at in (("first", 1.5), ("second", 4.5), ("third", 7.5)):
        bare.effect(id, "A", at)
    bare.preamble = '[sources.log]\nrole = "calls"\npath = "log.csv"\ncolumns = { tool = "name" }'
    config = bare.without("traces", "events").write()
    (config.parent / "log.csv").write_text(
        "name,time,end_time,status,error,arguments,result,run_id,turn,message_id\n"
        "charge,2026-08-10 12:00:01,2026-08-10 12:00:02,error,timeout,{'order': 'A'},,run1,1,m1\n"
        "charge,2026-08-10 12:00:04,2026-08-10 12:00:05,ok,,{'order': 'A'},{'id': 'second'},run1,2,m1\n"
        "charge,2026-08-10 12:00:07,2026-08-10 12:00:08,ok,,{'order': 'A'},{'id': 'third'},run1,3,m1\n"
        "look_up,2026-08-10 12:00:09,2026-08-10 12:00:10,ok,,,,run1,4,m1\n"
    )
    audit = bare.audit()
    assert audit.findings.select("effect_id", "cause").rows() == [("second", "timeout_retry"), ("third", "model_loop")]
    assert (audit.summary["tools"]["charge"]["calls"], audit.summary["coverage"]["other_tools"]) == (3, ["look_up"])


ERRORS = {"errors": [{"message": "denied"}]}
SHAPES = [ERRORS | {"data": None}, {"detail": "Gateway Timeout"}, "HTTP 502", ERRORS | {"data": 1}, "500 sent"]
SAID = [
    *("Request timeout after 10000ms", "httpx.ReadTimeout", "connect ETIMEDOUT", '{"status": 504}'),
    *('{"message": "Request timed out"}', "Tool execution failed: bad gateway"),
]
QUOTED = {"A": "Created ticket 17: Checkout timed out", "It timed out": "Ticket 18: It timed out"}


@pytest.fixture(scope="module")
def without_ids(tmp_path_factory):
    """The calls of a tool that returns no ids."""
    scene = Scene(tmp_path_factory.mktemp("words")).background()
    del scene.tool["returns"]
    run = begin(scene, "shapes")
    for at, result in enumerate(SHAPES, 1):
        run.call(f"shape{at}", at, at + 0.5, result=json.dumps(result))
    scene.case("words").message("words")
    run = scene.task("words", ack=99).run(end=98)
    for at, result in enumerate([*FAILURES, *SUCCESSES], 1):
        run.call(f"o{at}", at, at + 0.5, result=result)
    run.call("Your delivery failed", 90, 91, result="Your delivery failed (id 17)")
    run = begin(scene, "quotes")
    for at, (order, result) in enumerate([*(("F", text) for text in SAID), *QUOTED.items()], 1):
        run.turn(2 * at).call(order, 2 * at + 0.1, 2 * at + 1, result=result)
    run = begin(scene, "echoes")
    for order, at, result in (("B", 1, "'status'"), ("C", 5, "Done another way")):
        outer = run.call(order, at, at + 3, result=result).last_span
        run.call(None, at + 0.1, at + 1, error="KeyError: 'status'", parent=outer, listed=False)
        scene.effect(order, order, at + 0.5)
    return scene.audit().sql("from calls")


def test_a_tool_without_ids_reports_failure_in_other_shapes(without_ids):
    assert without_ids.filter(message_id="shapes")["status"].to_list() == ["failed", "failed", "failed", "ok", "ok"]


def test_a_failure_in_plain_words_is_one_only_where_the_result_opens_with_it(without_ids):
    assert without_ids.filter(message_id="words", status="failed")["error"].to_list() == FAILURES


def test_a_result_is_a_failure_by_what_it_says_and_not_by_what_it_quotes(without_ids):
    assert without_ids.filter(message_id="quotes")["status"].to_list() == ["failed"] * len(SAID) + ["ok"] * len(QUOTED)


def test_a_result_that_only_repeats_the_error_inside_its_call_is_a_failure(without_ids):
    assert without_ids.filter(message_id="echoes")["status", "outcome"].rows() == [
        *(("failed", "effect"), ("ok", "effect"))
    ]


def test_a_retry_after_a_failure_in_plain_words_is_no_loop_and_the_failure_no_loss(scene, run):
    del scene.tool["returns"]
    run.call("A", 1, 2, result="Payment failed: no reply").turn(3).call("A", 3, 4, result="Charged")
    run.turn(5).call("B", 5, 6, result="Payment failed: card declined")
    scene.effect("first", "A", 1.5)
    scene.effect("second", "A", 3.5)
    assert scene.found() == ["duplicate second timeout_retry certain"]


@pytest.mark.parametrize(
    ("returns", "result"),
    [
        ("ids[]", '{"ids": ["ch_a", "ch_b"]}'),
        ("ids", '{"ids": ["ch_a", "ch_b"]}'),
        ("id", '{"id": "ch_b", "deposit": {"id": "ch_a"}}'),
        (None, "Created ch_a and ch_b."),
    ],
)
def test_two_effects_that_a_call_reports_are_no_silent_retry(scene, run, returns, result):
    scene.tool = {"returns": f'"{returns}"'} if returns else {}
    run.call("A", 1, 2, result=result)
    scene.effect("ch_a", "A", 1.4)
    scene.effect("ch_b", "A", 1.6)
    audit = scene.audit()
    assert (audit.verdict, found(audit)) == ("incomplete", ["possible_duplicate ch_b"])
    assert "reported making several" in audit.findings["evidence"][0]


def test_an_effect_beside_those_that_a_call_reports_is_a_likely_silent_retry(scene, run):
    scene.tool["returns"] = '"ids[]"'
    run.call("A", 1, 2, result='{"ids": ["ch_10", "ch_11"]}')
    for id, at in (("ch_1", 1.2), ("ch_10", 1.4), ("ch_11", 1.6)):
        scene.effect(id, "A", at)
    assert scene.found() == ["duplicate ch_10 library_retry likely", "possible_duplicate ch_11"]


@pytest.mark.parametrize(("ids", "verdict"), [(["a", "b"], "clean"), (["a", "b", "lost"], "incomplete")])
def test_each_id_of_a_list_links_its_effect_or_is_missed(scene, run, ids, verdict):
    scene.tool["returns"] = '"ids[]"'
    run.call(None, 1, 2, result=json.dumps({"ids": ids}))
    scene.effect("a", "A", 1.4)
    scene.effect("b", "B", 30)
    audit = scene.audit()
    assert (audit.verdict, found(audit)) == (verdict, [])
    assert audit.sql("select link from lineage where message_id = 'm1'").rows() == [("returned_id",)] * 2


def test_a_rejection_is_the_success_of_a_tool_that_rejects(bare):
    bare.without("effects").preamble = '[tools.reject_payment]\nmatch = { order = "order" }'
    bare.message("m1")
    bare.task("m1", ack=9).run(end=8).call("A", 1, 2, result="Payment rejected", tool="reject_payment")
    assert bare.audit().sql("select status from calls").rows() == [("ok",)]


@pytest.mark.parametrize("returns", ["id", "response.id"])
def test_returns_may_go_through_geminis_envelope_whose_own_id_is_the_calls(bare, returns):
    bare.tool["returns"] = json.dumps(returns)
    run = bare.task("m1", ack=9).run(end=8).turn(1)
    for id, response in (("c1", {"note": "later"}), ("c2", {"id": "ch"})):
        run.call("A", 1, 2, id=id, result=json.dumps({"id": id, "name": "charge", "response": response}))
    assert dict(bare.audit().sql("select tool_call_id, returned_id from calls").rows()) == {"c1": None, "c2": "ch"}


def test_a_loss_without_a_result_on_record_says_so(scene, run):
    run.call("A", 1, 2, returns="gone")
    scene.message("m2", 100)
    scene.task("m2", 100, ack=109, worker="w2:202").run(end=108).turn(101).call(None, 101, 102)
    assert ["may have told of a failure" in each for each in scene.audit().findings["evidence"]] == [False, True]


def test_a_call_without_content_has_failed_only_if_the_last_span_of_its_tool_inside_it_has(scene):
    for case, end, errors in (("alone", 2, []), ("failed", 4, ["tool_error"]), ("retried", 4, ["tool_error", None])):
        run = begin(scene, case)
        outer = run.call(None, 1, end).last_span
        for number, error in enumerate(errors):
            run.call(None, number + 1.1, number + 2, error=error, parent=outer, listed=False)
        scene.effect(case, case, 1.5)
    assert calls_by_case(scene, "status, outcome") == {
        "alone": [("ok", "effect")],
        "failed": [("failed", "effect")],
        "retried": [("ok", "effect")],
    }


def test_a_result_unlike_those_of_calls_with_an_effect_is_no_sure_loss(scene, run):
    del scene.tool["returns"]
    run.call("A", 1, 2, result='{"id": "gone", "retries": 1}')
    scene.healthy("between", 50)
    scene.message("m2", 100)
    scene.task("m2", 100, ack=109).run(end=108).turn(101).call("B", 101, 102, result="Over the agent's limit.")
    audit = scene.without("events").audit()
    assert found(audit) == ["lost_effect A"]
    assert "whether that is a loss or a failure" in audit.summary["coverage"]["gaps"][0]


@pytest.mark.parametrize(
    ("usual", "other"), [('{"status": "sent"}', '{"status": "skipped"}'), ("Mail sent to {}", "Mail withheld from {}")]
)
def test_a_result_in_other_words_than_those_of_calls_with_an_effect_is_no_sure_loss(bare, usual, other):
    del bare.tool["returns"]
    for name in ("ann", "bob", "lost", "cy", "skipped", "di"):
        bare.case(name).message(name)
        result = (other if name == "skipped" else usual).replace("{}", name)
        bare.task(name, ack=9).run(end=8).turn(1).call(name, 1, 2, result=result)
        if name not in ("lost", "skipped"):
            bare.effect(name, name, 1.5)
    audit = bare.without("events").audit()
    assert found(audit) == ["lost_effect lost"]
    assert "no effect for 1 call" in audit.summary["coverage"]["gaps"][0]
