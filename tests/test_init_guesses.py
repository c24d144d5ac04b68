"""Single guesses of `reconcile init`, each from a few rows."""

import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reconcile._discovery.columns import guess_role
from reconcile._discovery.draft import toml_text
from reconcile._discovery.evidence import Call, Evidence, Group
from reconcile._discovery.folder import patterns_for
from reconcile._discovery.guess import Guess, Section
from reconcile._discovery.job_kinds import keep_own_jobs
from reconcile._discovery.lifecycle import keep_starts
from reconcile._discovery.queue import find_queue, find_request_key
from reconcile._discovery.sources import _waiting_doubts, _without_probes
from reconcile._discovery.stand_ins import stand_ins
from reconcile._discovery.table import ALIASES, GIVEN, Row, Table
from reconcile._discovery.targets import Claim, find_targets
from reconcile._discovery.tools import _tools, tool_sections
from reconcile._schema import ROLES


def group(role, text):
    """A sample without its files: a line of names, then a line for each second."""
    names, *lines = map(str.split, text.strip().splitlines())
    rows = [
        Row({name: value.split(",") for name, value in zip(names, line, strict=True)}, second, second)
        for second, line in enumerate(lines, 1)
    ]
    roles = ("traces",) if role == "traces" else ("effects", "messages", "tasks")
    return Group("file", ["file"], [], roles, Table(rows), role=role)


@pytest.mark.parametrize(
    ("spans", "key"),
    [
        ("job.attempts.made job.id \n 1 1,2 \n 1 3,4", "job.id"),
        ("job.attempts \n 1 \n 2", None),
        ("shard \n 1 \n 1", None),
        ("lap \n 1 \n 1 \n 2", None),
        ("work \n 1 \n 2 \n 2 \n 3", "work"),
        ("job.id \n 1 \n 1", "job.id"),
    ],
)
def test_a_counter_or_a_constant_is_no_message_id(spans, key):
    traces = group("traces", spans)
    find_queue(Evidence([traces, group("messages", "id \n 1 \n 2 \n 3 \n 4")]), [])
    assert traces.columns.get("message_id") == key


EVENTS = """
    id job_id type
    1  1      deferred
    2  1      started
    3  2      deferred
    4  2      started
    5  1      succeeded
    6  2      deferred_for_retry
    7  2      started
    8  3      deferred
    9  3      started
"""


def queue_of(text, *others, given=()):
    events, traces = group(None, text), group("traces", "messaging.message.id \n 1 \n 2 \n 3")
    events.given = set(given)
    for row in traces.table.rows:
        row.end += 9
    find_queue(Evidence([events, traces, *others], {"charge": [Call({})]}), [])
    return events.role, events.columns["message_id"], events.settings.get("where")


@pytest.mark.parametrize(
    ("text", "traced"),
    [
        ("id plan_id type \n ev-a 1 started \n ev-b 1 due \n ev-c 2 started \n ev-d 2 due", "ev-a ev-b ev-c 1 2"),
        ("id plan_id type \n 1 p1 started \n 2 p1 due \n 3 p2 started \n 4 p2 due", "1 2 3"),
        ("job_id attempt status \n 1 1 running \n 1 2 done \n 2 1 running \n 2 2 done", "1 2"),
    ],
    ids=["named rows", "an unnamed job", "attempts"],
)
def test_an_inbox_or_a_table_of_attempts_is_no_log_of_job_events(text, traced):
    assert not keep_starts(group("messages", text), traced.split())


def test_a_counter_that_goes_up_with_each_event_makes_no_table_of_attempts():
    text = "job_id attempts status \n" + "\n".join(f"{job} 0 active \n {job} 1 completed" for job in range(5))
    assert keep_starts(group("messages", text), list("01234"))


def test_a_stream_of_a_jobs_events_is_not_named_by_its_entries():
    text = EVENTS.replace("job_id", "fields.jobId").replace("type", "fields.event").replace("started", "active")
    role, message_id, where = queue_of(text, given=("message_id", "time"))
    assert (role, message_id, where.value) == ("tasks", "fields.jobId", {"fields.event": "active"})


@pytest.mark.parametrize(("job", "start"), [("job_id", "started"), ("auftrag", "JOB_ACTIVE")])
def test_of_a_jobs_events_only_the_starts_are_tasks(job, start):
    role, message_id, where = queue_of(EVENTS.replace("job_id", job).replace("started", start))
    assert (role, message_id, where.value, where.is_applied) == ("tasks", job, {"type": start}, True)
    assert "Left out: deferred, succeeded, deferred_for_retry." in where.doubt


def test_it_asks_which_event_is_a_start_if_no_name_says_so():
    _, message_id, where = queue_of(EVENTS.replace("started", "begonnen"))
    assert (message_id, where.is_applied) == ("job_id", False)
    assert "Is each row a delivery, whatever its type (begonnen, deferred," in where.doubt


def test_starts_do_not_count_beside_a_list_of_the_same_deliveries():
    deliveries = group("tasks", "job_id \n 1 \n 2 \n 2 \n 3")
    assert sorted([queue_of(EVENTS, deliveries)[0], deliveries.role]) == ["messages", "tasks"]


def test_a_table_with_each_jobs_last_state_keeps_all_rows():
    jobs = "id customer state \n 1 ann done \n 2 bob done \n 3 ann running \n 4 bob running"
    assert queue_of(jobs) == ("messages", "id", None)


@pytest.mark.parametrize(
    ("seconds", "last_job", "is_named", "why", "stake"),
    [
        (1, "job-30", True, "too short to show later", "1 case hangs on the answer (ORD-29)"),
        (1, "job-30", False, "too short to show later", "1 case hangs on the answer (ORD-29)"),
        (1, "job-29", True, "too short to show later", "No case hangs"),
        (1000, "job-30", True, "100% of 27 values never come again", "1 case hangs on the answer (ORD-29)"),
    ],
)
def test_the_question_on_unique_names_the_cases_that_hang_on_it(seconds, last_job, is_named, why, stake):
    work = [*((f"job-{n}", f"ORD-{n}", n * seconds) for n in range(30)), (last_job, "ORD-29", 30 * seconds)]
    jobs = group("messages", "id order_id \n" + "\n".join(f"{job} {order}" for job, order, _ in work))
    calls = [
        Call({"order_id": [order]}, at + 40, at + 40, message_id=job if is_named else None) for job, order, at in work
    ]
    [tool] = tool_sections(Evidence([jobs], {"charge": calls}), {})
    [guess] = (each for each in tool.guesses if each.key == "unique")
    assert guess.value is True
    assert why in guess.why
    assert stake in guess.doubt


@pytest.mark.parametrize(("name", "numbers"), [("Unnamed:0", "01201"), ("pos", "12345"), ("seq", "35679")])
def test_a_rows_number_is_no_match_value(name, numbers):
    target = group("effects", f"id {name} size \n" + "\n".join(f"e{n} {each} 2" for n, each in enumerate(numbers)))
    assert stand_ins(target, Evidence([target]))[1] == {"size": "size"}


@pytest.mark.parametrize(("text", "attempt"), [("retry_count \n 0 \n 2", "retry_count"), ("retries \n 3 \n 3", None)])
def test_a_count_of_retries_is_the_attempt(text, attempt):
    assert group("tasks", text).columns.get("attempt") == attempt


JOBS = """
    id  task_id state     idempotency_key parameters.request_id created          run_at           total_run_time
    j-1 1       completed key-1           req-1                 2026-08-01T10:00 2026-08-01T10:00 0.5
    j-2 1       completed key-2           req-1                 2026-08-01T10:01 2026-08-02T10:01 0.7
""" + "".join(f"j-{n} 1 created key-{n} req-{n} 2026-08-01T11:{n} 2026-08-01T11:{n} 0.{n}\n" for n in range(10, 20))


def test_a_table_of_jobs_gives_its_own_id_the_shared_request_and_when_each_is_due():
    jobs = group("messages", JOBS)
    assert guess_role(jobs.table, "runs", ROLES) == "messages"
    assert jobs.columns == {
        "message_id": "id",
        "time": "created",
        "request_id": "parameters.request_id",
        "due_time": "run_at",
        "cancelled": "state",
    }


def test_a_job_with_a_function_and_arguments_is_no_tool_call():
    jobs = group(
        None, "id func_name kwargs.order enqueued_at \n a bill 1 2026-08-01T10:00 \n b bill 2 2026-08-01T11:00"
    )
    assert guess_role(jobs.table, "export", ROLES) == "messages"


@pytest.mark.parametrize(
    ("count_traced", "key", "others", "is_applied"),
    [(10, "data.user", 0, True), (10, "data.user", 1, False), (5, "data.user", 0, None), (10, "data.order", 0, None)],
)
def test_jobs_of_another_shape_that_no_trace_names_are_left_out_unless_by_chance(count_traced, key, others, is_applied):
    jobs = group("messages", "id name\n" + "\n".join(f"j{n} {'agent' if n < 10 else 'sync'}" for n in range(14)))
    for number, row in enumerate(jobs.table.rows):
        row.cells["data.order" if number < 10 else key] = ["A"]
    traces = group("traces", "\n".join(["messaging.message.id", *(f"j{n}" for n in range(count_traced))]))
    traces.learn("message_id", traces.table.fields["messaging.message.id"], "")
    keep_own_jobs(jobs, Evidence([jobs, traces, *[group("tasks", "job_id \n j1")] * others]))
    guesses = [(each.value, each.is_applied) for each in jobs.settings.values()]
    assert guesses == ([] if is_applied is None else [({"name": ["agent"]}, is_applied)])


def test_an_id_that_repeats_does_not_outrank_the_requests_own():
    jobs = group("messages", "id req_id parent_request_id \n a r1 p1 \n b r2 p1")
    assert jobs.columns["request_id"] == "req_id"


def test_a_handoff_or_a_delegation_is_no_tool_with_a_side_effect():
    target = group("effects", "id order \n ch1 A")
    calls = {
        "transfer_to_billing": [Call({})],
        "transfer_to_agent": [Call({"agent_name": ["billing"]})],
        "transfer_to_account": [Call({"amount": ["5"]})],
        "bill_order": [Call({"order": ["A"]})],
        "charge": [Call({"order": ["A"]}, delegator="bill_order")],
    }
    claims = {"charge": Claim("charge", target, {}, "")}
    assert [tool for tool, _ in _tools(Evidence([target], calls), claims)] == ["transfer_to_account", "charge"]


def test_two_logs_of_a_web_service_share_the_traces_id_and_leave_out_health_checks():
    ids = ["req-a1", "req-a1", "req-b2", "req-c3", "req-d4"]
    access = group("tasks", "request_id path \n" + "".join(f"{id} /bill \n" for id in ids) + "probe-1 /health")
    received = group("messages", "request_id body.order_id \n" + "\n".join(f"{id} ORD-{id[-1]}" for id in ids))
    find_queue(Evidence([access, received, group("traces", "request_id \n" + "\n".join(ids))]), [])
    assert [each.columns["message_id"] for each in (access, received)] == ["request_id"] * 2
    assert [each.value for each in _without_probes(access)] == [{"path": {"not": ["/health"]}}]


@pytest.mark.parametrize("field", ["headers.job_id", "fields.data.task_id"])
def test_the_traces_may_know_a_record_by_an_id_inside_it(field):
    records = group("messages", f"{GIVEN}message_id {field} \n orders:0:0 job-a \n orders:0:1 job-b")
    records.given = {"message_id"}
    traces = group("traces", "app.work \n job-a \n job-b")
    find_queue(Evidence([records, traces]), [])
    assert (records.columns["message_id"], traces.columns["message_id"]) == (field, "app.work")


@pytest.mark.parametrize(
    ("names", "others", "patterns"),
    [
        (["orders.csv"], [], ["orders*.csv"]),
        (["orders.csv", "orders (1).csv", "orders-July.csv"], [], ["orders*.csv"]),
        (["orders-2026-07.csv", "orders-2026-08.csv"], ["orders-items.csv"], ["orders-[0-9]*.csv"]),
        (["2026/07/w1/spans.jsonl.gz", "2026/08/w2/spans.jsonl.gz"], [], ["*/*/w*/spans*.jsonl.gz"]),
        (["trace-4deb34a4521f.json", "trace-99aa01bc77de.json"], [], ["trace*.json"]),
        (["2026-08.csv"], [], ["[0-9]*.csv"]),
        (["a[b].csv"], ["a[b]c.csv"], ["a[[]b].csv"]),
        (["~me.csv"], [], ["./~me*.csv"]),
        (["hist/bill-fa3e09ab_01a2cff3-5d1e-7abc-af3e-0b1c2d3e4f5a.json"], [], ["hist/bill*.json"]),
        (["steps/wrun_01MBB1HMNGQ3K5VXH5WNEWKZZA.json"], [], ["steps/wrun*.json"]),
    ],
)
def test_a_pattern_takes_next_months_files_and_no_others(names, others, patterns):
    assert patterns_for(names, [*names, *others]) == patterns


@settings(max_examples=50)
@given(st.text(), st.text())
def test_any_name_stays_text_in_the_configuration_and_its_comments(name, field):
    guesses = [Guess("match", {name: field}, field, name), Guess("returns", field, name, is_applied=False)]
    parsed = tomllib.loads(toml_text([Section("tools", name, guesses)], [f"{name}\n[send]"], "UTC"))
    assert parsed == {"timezone": "UTC", "tools": {name: {"match": {name: field}}}}


@pytest.mark.parametrize(
    ("sent", "due", "is_asked"),
    [
        ("31/07/2026T10:00:01", "02/08/2026T10:00:01", True),
        ("31/07/2026T10:00:01", "31/07/2026T10:00:02", False),
        ("1786363200120", "1786363200125", False),
        ("1786363200", "1786463200", True),
    ],
)
def test_a_due_time_is_asked_about_where_a_job_waits(sent, due, is_asked):
    jobs = group("messages", f"id created_at run_at \n 1 {sent} {due} \n 2 {sent} {sent}")
    assert bool(list(_waiting_doubts(jobs))) == is_asked


def test_the_state_of_an_attempt_is_mapped_beside_its_end():
    start, end = "2026-08-01T10:00:00Z", "2026-08-01T10:00:09Z"
    assert group("tasks", f"job_id started_at ended_at state \n 1 {start} {end} done").columns["crashed"] == "state"
    assert "crashed" not in group("tasks", f"job_id started_at state \n 1 {start} done").columns


@pytest.mark.parametrize("steps", ["started acked succeeded", "received succeeded acked"])
def test_of_a_jobs_events_the_last_is_its_acknowledgement(steps):
    events = group(None, "\n".join(["job_id type", *(f"{job} {step}" for job in "123" for step in steps.split())]))
    assert keep_starts(events, {"1", "2", "3"})
    assert events.settings["acknowledged"].value == {"type": steps.split()[-1]}


def test_a_workflows_run_is_no_message():
    traces = group("traces", "workflow_id temporalRunID \n job-1 run-a \n job-1 run-b \n job-2 run-c \n job-3 run-d")
    listed = group("messages", "runId workflowId \n run-a job-1 \n run-b job-1 \n run-c job-2 \n run-d job-3")
    find_queue(Evidence([traces, listed]), [])
    assert traces.columns == {"message_id": "workflow_id"}


def test_a_models_reason_to_stop_is_no_process_event():
    assert guess_role(group(None, "state \n stop \n start").table, "log", ROLES) == "events"
    assert guess_role(group(None, "output.finishReason \n stop \n stop").table, "log", ROLES) is None


@pytest.mark.parametrize(("runs", "key"), [("run_a \n run_b", "run_id"), ("run_x \n run_y", None)])
def test_a_logs_run_id_names_the_message_if_the_queue_has_it(runs, key):
    log = group("calls", f"run_id \n {runs}")
    find_queue(Evidence([log, group("messages", "id \n run_a \n run_b")]), [])
    assert (log.columns["run_id"], log.columns.get("message_id")) == ("run_id", key)


@pytest.mark.parametrize(("name", "key"), [("result.MessageId", None), ("context.MessageId", "context.MessageId")])
def test_the_id_of_a_mail_that_a_call_sent_is_no_message_id(name, key):
    assert group("calls", f"{name} \n id-1 \n id-2").columns.get("message_id") == key


def test_a_target_is_found_though_most_calls_only_paused():
    target = group("effects", "\n".join(["id", *(f"re_{number}" for number in range(6))]))
    spans = ((0, 0.1), (0.3, 0.301), (0.6, 0.601))
    calls = [Call({}, at + start, at + end) for at in range(1, 7) for start, end in spans]
    assert find_targets(Evidence([target], {"refund_order": calls}))["refund_order"].group is target


def test_a_queue_that_the_traces_name_is_no_target():
    jobs = group("effects", "\n".join(["id order_id", *(f"job_{n}x ORD-{n}00" for n in range(6))]))
    traces = group("traces", "\n".join(["messaging.message.id", *(f"job_{n}x" for n in range(6))]))
    calls = [Call({"order_id": [f"ORD-{n}00"]}, n + 1.5, n + 1.6) for n in range(6)]
    assert find_targets(Evidence([jobs], {"refund_order": calls}))
    assert not find_targets(Evidence([jobs, traces], {"refund_order": calls}))


@pytest.mark.parametrize(("seconds", "is_found"), [(0.1, True), (2, False)])
def test_a_long_call_without_arguments_does_not_claim_a_busy_table(seconds, is_found):
    table = group("effects", "\n".join(["id", *(f"row_{number}" for number in range(20))]))
    calls = [Call({}, at, at + seconds) for at in (3, 8, 13)]
    assert bool(find_targets(Evidence([table], {"Agent": calls}))) == is_found


def test_an_mcp_servers_name_for_a_tool_is_no_second_tool():
    target, tool = group("effects", "id order \n ch1 A"), "mcp__shop__charge"
    calls = {tool: [Call({"order": ["A"]})], "charge": [Call({})]}
    assert _tools(Evidence([target], calls), {tool: Claim(tool, target, {}, "")}) == [(tool, target)]


def test_traces_that_name_no_message_may_name_its_request():
    jobs = group("messages", "id request_id \n m1 req-a1 \n m2 req-b2 \n m3 req-a1")
    traces = group("traces", "metadata.thread_id \n req-a1 \n req-b2 \n req-a1")
    find_request_key(Evidence([jobs, traces]))
    assert traces.known["message_id"].value == "metadata.thread_id"


def test_a_repeat_without_a_call_hangs_on_unique_too():
    target = group("effects", "\n".join(["id order_id", *(f"ch{n} ORD-{n if n < 300 else 3}" for n in range(301))]))
    calls = [Call({"order_id": [f"ORD-{n}"]}, n + 1, n + 1.1) for n in range(300)]
    evidence = Evidence([target], {"charge": calls})
    [tool] = tool_sections(evidence, find_targets(evidence))
    assert "1 case hangs on the answer (ORD-3)" in next(each.doubt for each in tool.guesses if each.key == "unique")


def test_a_table_whose_ids_the_calls_name_is_the_queue():
    jobs = group(None, "id status \n job-1 done \n job-2 done \n job-3 done")
    find_queue(Evidence([jobs], {"charge": [Call({}, message_id=f"job-{n}") for n in (1, 2)]}), [])
    assert (jobs.role, jobs.columns["message_id"]) == ("messages", "id")


def guesses_for(target, calls=None):
    evidence = Evidence([target], calls or {})
    [tool] = tool_sections(evidence, find_targets(evidence))
    return {each.key: each for each in tool.guesses}


def table(names, line, count=30):
    return group("effects", "\n".join([names, *(line.format(n=n) for n in range(100, 100 + count))]))


def calls_with(target, *names):
    return [Call({name: row.cells[name] for name in names}, row.start, row.end) for row in target.table.rows]


@pytest.mark.parametrize("has_calls", [True, False])
@pytest.mark.parametrize(
    ("tool", "name", "value", "is_kept"),
    [
        ("send_note", "to", "u{n}@example.org", True),
        ("send_note", "to", "desk@example.org", True),
        ("post_note", "channel", "room-{n}", True),
        ("send_receipt", "email", "u{n}@example.org", True),
        ("charge", "email", "u{n}@example.org", False),
        ("charge", "channel", "shop-{n}", False),
        ("charge_and_notify", "recipient_email", "u{n}@example.org", False),
        ("pay_out", "payee", "acct_{n}", False),
    ],
)
def test_only_a_messages_recipient_stays_beside_a_reference(has_calls, tool, name, value, is_kept):
    target = table(f"id order_id {name}", f"e{{n}} ORD-{{n}} {value}")
    target.name = tool
    guess = guesses_for(target, {tool: calls_with(target, "order_id", name)} if has_calls else {})["match"]
    assert guess.value.keys() == ({"order_id", name} if is_kept else {"order_id"})
    assert (f"Left out: {name} (" in guess.why) != is_kept


def test_it_asks_about_the_payee_of_money_that_is_sent():
    target = table("id invoice_id payee amount", "e{n} INV-{n} v{n}@example.org {n}.5")
    guess = guesses_for(target, {"send_payment": calls_with(target, "invoice_id", "payee")})["match"]
    assert guess.value.keys() == {"invoice_id"}
    assert "Is the same invoice_id with another payee another operation?" in guess.doubt


@pytest.mark.parametrize("has_calls", [True, False])
def test_a_reference_stays_whatever_its_table_is_called(has_calls):
    target = table("id invoice_id vendor amount", "e{n} INV-{n} v{n} {n}.5")
    target.name = "paid_invoices"
    calls = [Call({}, row.start, row.end) for row in target.table.rows]
    guess = guesses_for(target, {"pay_invoice": calls} if has_calls else {})["match"]
    assert guess.value.keys() == {"invoice_id"}


def test_all_that_is_left_out_is_named():
    names = [f"extra{letter}" for letter in "abcdefghij"]
    target = table(" ".join(["id order_id", *names]), "e{n} ORD-{n}" + " same" * len(names))
    for calls in ({}, {"charge": calls_with(target, "order_id", *names)}):
        left_out = guesses_for(target, calls)["match"].why.partition("Left out: ")[2]
        assert all(name in left_out for name in names)


def test_a_respelt_reference_stays_in_a_small_sample():
    target = table("id order_id amount", "charge-{n} {n} {n}.5", count=5)
    calls = calls_with(target, "order_id", "amount")
    for call, row in zip(calls, target.table.rows, strict=True):
        call.cells["order_id"], call.result = [f"#{row.value('order_id')}"], Row({"id": row.cells["id"]})
    assert guesses_for(target, {"charge": calls})["match"].value.keys() == {"order_id"}


def test_it_asks_whether_a_reference_that_never_repeats_could():
    assert "No order_id occurs twice" in guesses_for(table("id order_id", "e{n} ORD-{n}"))["match"].doubt


@pytest.mark.parametrize(
    ("name", "last", "is_unique"),
    [("subject", "About ORD-100", True), ("subject", "Thank you", False), ("body", "About ORD-100", True)],
)
def test_only_a_text_that_names_an_order_is_unique_by_it(name, last, is_unique):
    charges, mails = table("id order_id", "e{n} ORD-{n}"), group("effects", "id \n m")
    texts = [*(f"About ORD-{n}" for n in range(101, 130)), last, last]
    mails.table = Table(Row({"id": [f"m{n}"], name: [text]}, n, n) for n, text in enumerate(texts))
    tools = tool_sections(Evidence([charges, mails]), {})
    assert [each.value for tool in tools for each in tool.guesses if each.key == "unique"] == [True, is_unique]


@pytest.mark.parametrize(
    ("name", "usual", "last", "is_unique"),
    [
        ("type", "charge", "charge", True),
        ("type", "charge", "refund", False),
        ("type", "card", "ach", True),
        (ALIASES, "https://example.org/issues/{n}", "https://example.org/issues/1#issuecomment-2", False),
    ],
)
def test_rows_of_several_kinds_are_not_unique(name, usual, last, is_unique):
    target = table(f"id order_id {name}", f"e{{n}} ORD-{{n}} {usual}")
    target.table = Table([*target.table.rows, Row({"id": ["x"], "order_id": ["ORD-129"], name: [last]}, 31, 31)])
    assert guesses_for(target)["unique"].value is is_unique


@pytest.mark.parametrize("returns_id", [True, False])
def test_an_argument_that_only_ends_a_url_is_asked_about(returns_id):
    target = table("id link label", "note-{n} https://example.org/tickets/{n} tag-{n}")
    calls = [Call({"ticket": [str(n)], "label": [f"tag-{n}"]}, n - 99, n - 99) for n in range(100, 130)]
    for call, row in zip(calls, target.table.rows, strict=True):
        call.result = Row({"id": row.cells["id"]} if returns_id else {})
    guess = guesses_for(target, {"add_note": calls})["match"]
    assert guess.value == {"label": "label"}
    assert "a field with only the end of link" in guess.doubt


@pytest.mark.parametrize("last", ["On it", "It is fixed"])
@pytest.mark.parametrize(
    ("name", "place"), [("issue_url", "https://example.org/issues/{n}"), ("to", "ops@example.org")]
)
def test_a_text_stays_if_the_other_values_only_say_where_it_went(name, place, last):
    sent = [*((n, "On it") for n in range(12)), (11, last)]
    calls = [Call({name: [place.format(n=n)], "body": [text]}, run=n) for n, text in sent]
    [tool] = tool_sections(Evidence([], {"post_note": calls}), {})
    assert next(each.value for each in tool.guesses if each.key == "match").keys() == {name, "body"}


def test_a_comment_is_not_unique_by_the_title_of_its_issue():
    comments = table(f"id {ALIASES}", "c{n} https://example.org/issues/{n}#issuecomment-{n}")
    titled = enumerate(comments.table.rows, 100)
    comments.table = Table(Row(row.cells | {"issue.title": [f"About ORD-{n}"]}, n, n) for n, row in titled)
    tools = tool_sections(Evidence([table("id order_id", "e{n} ORD-{n}"), comments]), {})
    assert [each.value for tool in tools for each in tool.guesses if each.key == "unique"] == [True, False]
