"""Formats whose rows are not one to an effect or a delivery, followed through to the findings."""

import json
import os
from datetime import timedelta
from decimal import Decimal

import pytest
from scene import DAY, START, found, iso

import reconcile

T0 = int(START.timestamp())


def audit_with(scene, role, files, match="order", settings=""):
    """The scene, with `files` in place of its own source for `role`."""
    config = scene.write()
    (scene.folder / f"{role}.csv").unlink()
    for name, rows in files.items():
        path = scene.folder / f"{role}.{name}"
        path.write_text("".join(f"{row if isinstance(row, str) else json.dumps(row)}\n" for row in rows))
        os.utime(path, (T0 + 150 * DAY,) * 2)
    text = config.read_text().replace('match = { order = "order" }', f'match = {{ order = "{match}" }}')
    config.write_text(text.replace(f'role = "{role}"', f'role = "{role}"\n{settings}'))
    return reconcile.audit("2026-08", config)


def request(scene, name, at, *results, order=None):
    """One run that calls the tool once for each result, where None is a timeout."""
    scene.message(name, at)
    run = scene.task(name, at, ack=at + 20).run(end=at + 19)
    for number, result in enumerate(results):
        start = at + 1 + 5 * number
        run.turn(start).call(order or name, start, start + 3, returns=result, error=None if result else "ReadTimeout")


def stripe(object, id, at, order=None, **others):
    fields = {"object": object, "id": id, "created": T0 + at, "status": "succeeded", "amount": 1000, "currency": "eur"}
    return fields | {"metadata": {"order": order}} | others


def test_a_refund_does_not_show_that_the_payments_export_reaches_the_month(bare):
    rows = [stripe("charge", "ch_A", -30 * DAY, "A"), stripe("refund", "re_A", 0, charge="ch_A")]
    bare.without("messages", "tasks", "traces", "events").unique()
    audit = audit_with(bare, "effects", {"jsonl": rows}, "metadata.order")
    assert audit.verdict == "incomplete"
    assert "has 1 row in this period, and no effect among them" in audit.summary["coverage"]["gaps"][0]
    rows.append(stripe("charge", "ch_B", 30 * DAY, "B"))
    assert audit_with(bare, "effects", {"jsonl": rows}, "metadata.order").verdict == "clean"


def charged_twice(order, at, is_marked, *statuses):
    """The first charge may be marked as disputed, and has a row for each status of its dispute."""
    rows = [stripe("charge", f"ch_{order}1", at, order, disputed=is_marked)]
    rows.append(stripe("charge", f"ch_{order}2", at + 5, order))
    return rows + [stripe("dispute", f"dp_{order}", at + DAY, charge=f"ch_{order}1", status=each) for each in statuses]


@pytest.mark.parametrize(("is_marked", "statuses"), [(True, []), (False, ["needs_response"])])
def test_a_dispute_without_an_outcome_is_named_before_a_refund(bare, is_marked, statuses):
    [case] = audit_stripe(bare, jsonl=charged_twice("A", 0, is_marked, *statuses)).findings.to_dicts()
    assert ("The customer disputed ch_A1" in case["evidence"], case["open_amount"]) == (True, 10)


def test_a_dispute_with_an_outcome_is_not_named_and_only_a_lost_one_is_credited(bare):
    rows = [
        *charged_twice("undisputed", 0, False),
        *charged_twice("won", 100, True, "needs_response", "won"),
        *charged_twice("closed", 200, True, "warning_closed"),
        *charged_twice("lost", 300, True, "lost"),
    ]
    cases = audit_stripe(bare, jsonl=rows).findings["match_values", "evidence", "open_amount"].rows()
    assert [(order, "The customer disputed" in text, amount) for order, text, amount in cases] == [
        *(("undisputed", False, 10), ("won", False, 10), ("closed", False, 10), ("lost", False, 0))
    ]


def test_the_dashboards_export_and_the_balance_show_a_dispute_too(bare):
    dashboard = ["id,Created date (UTC),Amount,Currency,Status,Dispute Status,order (metadata)"]
    for order, status in enumerate(("lost", "needs_response", "under_review", "warning_needs_response", "won")):
        dashboard.append(f"ch_{order}a,2026-08-10 12:0{order}:00,10.00,eur,Paid,,{order}")
        dashboard.append(f"ch_{order}b,2026-08-10 12:0{order}:05,10.00,eur,Paid,{status},{order}")
    balance = [f"{BALANCE},balance_transaction_id"]
    for at, entry in enumerate(("charge,ch_1,ch_1", "charge,ch_2,ch_2", "dispute,dp_1,ch_2")):
        balance.append(f"{entry},2026-08-11 12:00:0{at},10.00,eur,A,txn_{at}")
    *of_dashboard, of_balance = audit_stripe(bare, dashboard=dashboard, balance=balance).findings["evidence"]
    assert ["The customer disputed" in text for text in of_dashboard] == [True] * 4 + [False]
    assert "The customer disputed ch_2" in of_balance


def test_an_intent_and_its_charge_are_one_effect_and_refunds_reverse_it(bare):
    for number, name in enumerate("ABC"):
        request(bare, name, 100 * number, f"pi_{name}")
    request(bare, "D", 300, None, "pi_D2")
    request(bare, "A again", 5000, "pi_A2", order="A")
    charges = [
        stripe("charge", "ch_A", 2, "A", payment_intent="pi_A"),
        stripe("charge", "ch_A2", 5002, "A", payment_intent="pi_A2"),
        stripe("charge", "ch_D1", 302, "D", payment_intent="pi_D1"),
        stripe("charge", "ch_D2", 307, "D", payment_intent="pi_D2"),
    ]
    balance = ["reporting_category,source_id,created_utc,gross,currency", "charge,ch_B,2026-08-10 12:01:42,10.00,eur"]
    intents = [
        stripe("payment_intent", "pi_A", -30 * DAY, "A"),
        stripe("payment_intent", "pi_B", 102, "B", latest_charge="ch_B"),
        stripe("payment_intent", "pi_C", 202, "C", latest_charge="ch_C"),
    ]
    refunds = [
        stripe("refund", "re_late", 9000, charge="ch_A"),  # after the repeat, which it therefore does not excuse
        *[stripe("refund", "re_1", 900, charge="ch_D2", amount=300)] * 2,
        stripe("refund", "re_2", 950, payment_intent="pi_D2", amount=100),
        stripe("refund", "re_3", 990, charge="ch_D2", amount=600),
        stripe("refund", "re_3", 990, charge="ch_D2", amount=600, status="failed"),
    ]
    files = {"charges": charges, "balance": balance, "intents": intents, "refunds": refunds}
    audit = audit_with(bare.without("events").unique(), "effects", files, "metadata.order")
    assert found(audit) == [
        "duplicate ch_D2 timeout_retry certain",
        "duplicate ch_A2 input_duplicate resubmitted certain",
    ]
    assert audit.sql("select effect_id, reversed_amount from effects").rows() == [
        *(("ch_A", 10), ("ch_B", 0), ("pi_C", 0), ("ch_D1", 0), ("ch_D2", 4), ("ch_A2", 0))
    ]
    assert audit.summary["money"][0]["open"] == "6.00"


def test_refunds_without_payments_are_the_target_of_a_refund_tool(bare):
    request(bare, "A", 0, None, "re_2")
    alone = [stripe("refund", "re_1", 2, "A", charge="ch_1")]
    mixed = [stripe("refund", "re_2", 7, "A", charge="ch_1"), stripe("charge", "ch_1", -500, "A")]
    mixed.append(stripe("refund", "re_3", 50, "by hand", charge="ch_1"))
    where = 'where = { object = "refund", "metadata.order" = { not = "by hand" } }'
    audit = audit_with(bare.without("events"), "effects", {"alone": alone, "mixed": mixed}, "metadata.order", where)
    assert found(audit) == ["duplicate re_2 timeout_retry certain"]
    assert audit.sql("select amount, reversed_amount from effects").rows() == [(Decimal(10), 0)] * 2


def event(kind, about, at, **others):
    return {"object": "event", "type": kind, "created": T0 + at, "data": {"object": about}} | others


def audit_stripe(scene, settings="", **files):
    """The target alone, in which an order is paid once."""
    scene.unique().without("messages", "tasks", "traces", "events")
    return audit_with(scene, "effects", files, "metadata.order", settings)


def owed(audit):
    return audit.sql("select effect_id, finding, open_amount::double from findings order by all").rows()


BALANCE = "reporting_category,source_id,charge_id,created_utc,gross,currency,payment_metadata[order]"


def test_a_payment_that_fails_in_any_file_never_happened(bare):
    first = [stripe("charge", f"py_{order}", 0, order) for order in "ABC"]
    again = [stripe("charge", f"ch_{order}", 900, order) for order in "ABCD"]
    tried = stripe("payment_intent", "pi_D", 0, "D")
    declined = tried | {"status": "requires_payment_method", "last_payment_error": {"code": "card_declined"}}
    audit = audit_stripe(
        bare,
        a=[first[0] | {"status": "failed"}, first[2] | {"status": None, "paid": False}, tried],
        b=[*first, *again, declined],
        c=[BALANCE, "charge_failure,pyr_1,py_B,2026-08-14 12:00:00,-10.00,eur,B"],
        d=["id,Created (UTC),Amount,Status,PaymentIntent ID", ",2026-08-10 12:00,10.00,Failed,pi_D"],
    )
    assert owed(audit) == [("ch_C", "duplicate", 10), ("ch_D", "duplicate", 10)]


def test_a_declined_attempt_does_not_void_the_intent_that_names_the_effect(bare):
    attempts = (("ch_1", "pi_1", "failed"), ("ch_2", "pi_1", "succeeded"), ("ch_3", "pi_2", "succeeded"))
    charges = [stripe("charge", id, 0, "A", payment_intent=intent, status=status) for id, intent, status in attempts]
    assert owed(audit_stripe(bare, 'columns.effect_id = "payment_intent"', all=charges)) == [("pi_2", "duplicate", 10)]


def test_what_was_given_back_is_credited_once_and_in_its_own_currency(bare):
    orders = ("both", "foreign", "bounced", "lost", "open", "won", "waiting", "failed")
    payments = [stripe("charge", f"ch_{order}{at}", at, order) for order in orders for at in (1, 2)]
    payments[-1] |= {"refunded": True}
    payments[7] |= {"amount_refunded": 300}
    payments[11] |= {"amount_refunded": 100}
    payments += [stripe("payment_intent", f"pi_{at}", at, "intent", latest_charge=f"ch_{at}") for at in (1, 2)]
    disputes = [("lost", "lost"), ("open", "under_review"), ("won", "lost"), ("won", "won")]
    audit = audit_stripe(
        bare,
        payments=payments,
        refunds=[
            stripe("refund", "re_intent", 50, charge="ch_2", payment_intent="pi_2"),
            stripe("refund", "re_both", 50, charge="ch_both2"),
            stripe("refund", "re_waiting", 50, charge="ch_waiting2", status="requires_action"),
            stripe("refund", "re_failed", 50, charge="ch_failed2", status="failed"),
        ],
        disputes=[
            stripe("dispute", f"dp_{name}", 90, charge=f"ch_{name}2", status=end, amount=700) for name, end in disputes
        ],
        balance=[
            BALANCE,
            "refund,re_both,ch_both2,2026-08-10 12:00:50,-8.50,gbp,",
            "refund,re_foreign,ch_foreign2,2026-08-10 12:00:50,-8.50,gbp,",
            "refund,re_bounced,ch_bounced2,2026-08-10 12:00:50,-10.00,eur,",
            "refund_failure,re_bounced,ch_bounced2,2026-08-12 12:00:00,10.00,eur,",
        ],
    )
    assert {id: amount for id, _, amount in owed(audit)} == {
        **dict.fromkeys(("pi_2", "ch_both2", "ch_lost2", "ch_failed2"), 0),
        **dict.fromkeys(("ch_bounced2", "ch_open2", "ch_waiting2"), 10),
        "ch_won2": 9,
        "ch_foreign2": None,
    }
    [warning] = [each for each in audit.summary["warnings"] if "given back" in each]
    assert "a refund of 1 effect, such as ch_failed2" in warning


def test_a_refund_that_a_later_list_lacks_is_a_warning_and_one_that_an_event_lacks_is_none(bare):
    charges = {(order, at): stripe("charge", f"ch_{order}{at}", at, order) for order in "AB" for at in (1, 2)}
    audit = audit_stripe(
        bare,
        a=[each | {"amount_refunded": 1000 * (at - 1)} for (_, at), each in charges.items()],
        b=[charges["B", 2] | {"amount_refunded": 0}],
        c=[event("charge.succeeded", charges["A", 2] | {"amount_refunded": 0}, 2)],
    )
    [warning] = audit.summary["warnings"]
    assert "a refund of 1 effect, such as ch_B2" in warning


def test_a_charge_is_as_its_latest_event_has_it(bare):
    def events(name):
        a, b, intent = f"A {name}", f"B {name}", f"pi_{name}"
        return [
            event("charge.succeeded", stripe("charge", f"ch_{name}1", 0, a, payment_intent=intent), 0),
            event("charge.updated", stripe("charge", f"ch_{name}1", 0, b, payment_intent=intent), 0),
            event("payment_intent.succeeded", stripe("payment_intent", intent, 0), 1),
            event("charge.succeeded", stripe("charge", f"ch_{name}2", 10, a), 10),
            event("charge.succeeded", stripe("charge", f"ch_{name}3", 20), 20),
            event("charge.updated", stripe("charge", f"ch_{name}3", 20, a), 30),
            event("charge.updated", stripe("charge", f"ch_{name}3", 20, b), 40),
        ]

    audit = audit_stripe(bare, oldest_first=events("oldest"), newest_first=events("newest")[::-1])
    assert owed(audit) == [("ch_newest3", "duplicate", 10), ("ch_oldest3", "duplicate", 10)]


def test_test_mode_beside_live_mode_accuses_nobody(bare):
    tests = [stripe("charge", f"ch_test{at}", at, "A", livemode=False) for at in (1, 2)]
    assert owed(audit_stripe(bare, tests=tests)) == [("ch_test2", "duplicate", 10)]
    audit = audit_stripe(bare, live=[stripe("charge", "ch_live", 3, "A", livemode=True)])
    assert (audit.verdict, {finding for _, finding, _ in owed(audit)}) == ("incomplete", {"possible_duplicate"})
    setting = 'livemode = { not = ["false"] }'
    assert audit.summary["coverage"]["gaps"] == [
        f"The source effects has 2 effects of test mode among real ones. Add {setting} to its `where`."
    ]
    assert audit_stripe(bare, f"where = {{ {setting} }}").verdict == "clean"
    report = ["id,Created (UTC),Amount,Status,Mode,order (metadata)", "ch_t,2026-08-10 12:09,10.00,Paid,Test,A"]
    audit = audit_stripe(bare, f"where = {{ {setting} }}", report=report)
    assert owed(audit) == [("ch_t", "possible_duplicate", None)]


def test_a_message_that_a_later_file_shows_undelivered_is_no_effect(bare):
    def text(number, status):
        return {"sid": f"SM{number:032}", "status": status, "to": "+31", "date_created": iso(number)}

    [sent], _ = ses("mail1", 1, ["a@example.com"])
    files = {
        "a": [text(1, "sent"), text(2, "delivered")],
        "b": [text(1, "undelivered")],
        "c": [sent | {"eventType": "Reject"}],
        "d": [sent],
    }
    bare.without("messages", "tasks", "traces", "events")
    assert audit_with(bare, "effects", files, "to").sql("select effect_id from effects").rows() == [(f"SM{2:032}",)]


def audit_target(scene, match, **files):
    return audit_with(scene.unique().without("messages", "tasks", "traces", "events"), "effects", files, match)


def test_shopifys_refunds_and_edits_in_any_order(bare):
    def order(id, at=0, **others):
        fields = {"id": id, "email": f"{id // 10}@x", "order_number": 1000 + id, "line_items": [], "currency": "EUR"}
        return fields | {"total_price": "100.00", "created_at": iso(id), "updated_at": iso(id + at)} | others

    def refund(currency):
        return {"transactions": [{"kind": "refund", "status": "success", "amount": "20.00", "currency": currency}]}

    rows = [order(11, 60, total_price="140.00"), *map(order, (10, 11, 20, 21, 30, 40))]
    rows += [
        refund("EUR") | {"id": 9, "order_id": 21, "created_at": iso(90)},
        {"id": 8, "order_id": 21, "created_at": iso(80), "tracking_number": "T"},
        order(31, refunds=[refund("SEK")]),
        order(41, financial_status="partially_refunded"),
    ]
    audit = audit_target(bare, "email", hooks=rows)
    assert [(id, amount) for id, _, amount in owed(audit)] == [("11", 140), ("21", 80), ("31", 100), ("41", 100)]
    assert audit.summary["tools"]["charge"]["effects"] == 8
    [warning] = audit.summary["warnings"]
    assert "2 rows counted with a value left unread" in warning
    assert '"refunded in SEK"' in warning
    refunds = audit_with(
        bare, "effects", {"hooks": [*rows, rows[7] | {"id": 7}]}, "order_id", "where.transactions = '*'"
    )
    assert owed(refunds) == [("9", "duplicate", 20)]


def test_a_pending_refund_of_shopify_is_named_and_not_credited(bare):
    def refund(*statuses):
        moved = [{"kind": "refund", "status": status, "amount": "20.00", "currency": "EUR"} for status in statuses]
        return {"id": 9, "order_id": 12, "created_at": iso(90), "transactions": moved}

    order = {"financial_status": "paid", "total_price": "100.00", "currency": "EUR"}
    rows = [order | {"id": id, "email": f"{id // 10}@x", "created_at": iso(id)} for id in (11, 12, 21, 22, 31, 32)]
    rows[3]["refunds"] = [refund("success", "pending")]
    audit = audit_target(bare, "email", hooks=[*rows, refund("pending")])
    assert [(id, amount) for id, _, amount in owed(audit)] == [("12", 100), ("22", 80), ("32", 100)]
    assert audit.findings["evidence"].str.extract(r"A refund of (\d+) was pending").to_list() == ["12", "22", None]


def test_an_issue_from_the_api_and_the_command_line_is_one(bare):
    url = "https://github.com/o/r/issues/{}".format
    api = {"id": 1, "node_id": "I_1", "user": {}, "html_url": url(7), "created_at": iso(0), "title": "Disk full"}
    listed = [{"id": f"I_{n}", "url": url(n + 6), "createdAt": iso(n - 1), "title": "Disk full"} for n in (1, 2)]
    bare_listed = {key: value for key, value in listed[0].items() if key != "id"}
    assert owed(audit_target(bare, "title", a=[api], b=[*listed, bare_listed])) == [("I_2", "duplicate", None)]


def test_a_listed_comment_has_the_number_of_its_issue(bare):
    url = "https://github.com/o/r/issues/{}".format
    comments = [
        {"id": id, "user": {}, "created_at": iso(id), "issue_url": url(n), "html_url": f"{url(n)}#issuecomment-{id}"}
        for id, n in ((1, 7), (2, 8), (3, 7))
    ]
    findings = audit_target(bare, "issue_number", a=comments).findings
    assert findings["effect_id", "match_values"].rows() == [("3", "7")]


def ses(id, at, recipients):
    mail = {"messageId": id, "timestamp": iso(at), "destination": recipients}
    return [{"eventType": "Send", "mail": mail}], [{"eventType": "Open", "mail": mail}]


def sendgrid(id, at, recipients):
    def event(kind, number, delay):
        row = {"event": kind, "email": recipients[number], "timestamp": T0 + at + delay}
        return row | {"sg_message_id": f"{id}.recvd-7-x.{number}"}

    return [event("processed", 0, 0), event("processed", 1, 0)], [event("delivered", 1, 600), event("open", 0, DAY)]


def postfix(id, at, recipients):
    def line(delay, text):
        return f"{START + timedelta(seconds=at + delay):%b %d %H:%M:%S} mx postfix/smtp[7]: {id}: {text}"

    def attempt(number, delay, status):
        return line(delay, f"to=<{recipients[number]}>, relay=none, delay={delay}, dsn=2.0.0, status={status} (ok)")

    first = [line(0, "client=app[10.0.0.1]"), attempt(0, 1, "deferred"), attempt(1, 1, "sent")]
    return first, [attempt(0, 4000, "sent"), line(4000, "removed")]


def test_a_mail_with_a_copy_and_events_in_two_files_is_one_effect(bare):
    files = {}
    for letter, at, provider in (("A", 0, ses), ("B", 200, sendgrid), ("C", 400, postfix)):
        id, once, twice = letter * 5, f"yan@{letter}.example", f"zoe@{letter}.example"
        request(bare, once, at, f"{id}1")
        request(bare, twice, at + 100, None, f"{id}3")
        for number, delay, to in ((1, 2, once), (2, 102, twice), (3, 107, twice)):
            for day, rows in enumerate(provider(f"{id}{number}", at + delay, [to, "archive@example.com"])):
                files.setdefault(f"{letter}{day}", []).extend(rows)
    audit = audit_with(bare.without("events"), "effects", files, "recipient")
    assert [(row["finding"], row["effect_id"][:6], row["cause"]) for row in audit.findings.to_dicts()] == [
        ("duplicate", f"{letter * 5}3", "timeout_retry") for letter in "ABC"
    ]
    assert audit.summary["tools"]["charge"]["effects"] == 9


def test_mail_that_waits_over_a_rotation_keeps_its_time_and_its_first_id(bare):
    def line(at, id, text):
        return f"{(START + timedelta(seconds=at)).isoformat(timespec='milliseconds')} mx postfix/smtp[7]: {id}: {text}"

    def attempt(at, id, to, status, delay=0):
        return line(at, id, f"to=<{to}>, relay=r, delay={delay}, status={status}")

    request(bare, "zoe@x", 0, None, "AAAAA2")
    request(bare, "team@x", 100, "BBBBB1")
    old, new = [], []
    for at, id in ((1.4, "AAAAA1"), (6.4, "AAAAA2")):
        old += [line(at, id, f"message-id=<{id}@x>"), attempt(at, id, "zoe@x", "deferred (busy)")]
        new += [attempt(900, id, "zoe@x", "sent (ok)", round(900 - at))]
    old += [line(102, id, text) for id in ("BBBBB1", "BBBBB2") for text in ("message-id=<b@x>", "from=<a@x>, size=9")]
    old += [attempt(102, "BBBBB1", "team@x", f"sent ({how})") for how in ("to mailbox", "forwarded as BBBBB2")]
    old += [line(103, "CCCCC1", "message-id=<notice@mx>"), line(103, "CCCCC1", "from=<>, size=9")]
    new += [attempt(800, "BBBBB2", "ann@y>, orig_to=<team@x", "deferred (message may be sent more than once)", 698)]
    new += [attempt(900, "BBBBB2", "ann@y>, orig_to=<team@x", "sent (ok)", 798)]
    new += [attempt(900, "CCCCC1", "stranger@y", "sent (ok)", 797)]
    audit = audit_with(bare.without("events"), "effects", {"log.1": old, "log": new}, "recipient")
    assert audit.findings.select("finding", "effect_id", "cause", "time").rows() == [
        ("duplicate", "AAAAA2@08-10T12", "timeout_retry", START + timedelta(seconds=6.4))
    ]
    assert audit.summary["tools"]["charge"]["effects"] == 3
    assert "tried 1 effect again for want of a confirmation, such as BBBBB1@" in " ".join(audit.summary["warnings"])


def test_a_pending_record_has_the_values_that_its_later_row_lacks(bare):
    rows = [stripe("charge", "first", 0, "A"), stripe("charge", "second", 5, "A", status="pending")]
    audit = audit_stripe(bare, **{"1.jsonl": rows, "2.jsonl": [stripe("charge", "second", 5)]})
    assert audit.findings["effect_id"].to_list() == ["second"]


def test_sqs_redeliveries_keep_their_order_though_their_times_are_equal(bare):
    def delivery(id, at, count):
        attributes = {"ApproximateFirstReceiveTimestamp": str((T0 + at) * 1000), "ApproximateReceiveCount": str(count)}
        body = json.dumps({"TopicArn": "t", "MessageId": f"sns-{id}", "Message": json.dumps({"orders": [id]})})
        return {"Records": [{"messageId": id, "receiptHandle": f"r{count}", "body": body, "attributes": attributes}]}

    for name, at in (("ok", -500), ("traced", 0), ("traced", 600), ("untraced", 5000), ("ok too", 9000)):
        run = bare.task(name, at).run(end=at + 4)
        run.turn(at + 1).call(name, at + 1.1, at + 2, returns=f"{name}@{at}")
        bare.effect(f"{name}@{at}", name, at + 1.5)
    bare.effect("untraced@7000", "untraced", 7001.5)
    bare.event("start", -1000)
    deliveries = [("ok", -500, 1), ("traced", 0, 1), ("traced", 0, 2), ("untraced", 5000, 1), ("untraced", 5000, 2)]
    rows = [delivery(*each) for each in (*deliveries, ("ok too", 9000, 1))]
    audit = audit_with(bare.without("messages").expecting(), "tasks", {"jsonl": rows})
    assert audit.summary["tasks"] == 6
    assert audit.findings["finding", "effect_id", "cause"].rows() == [
        ("duplicate", "traced@600", "input_duplicate"),
        ("duplicate", "untraced@7000", "undetermined"),
    ]
    assert any("redeliver" in gap for gap in audit.summary["coverage"]["gaps"])


def test_kubernetes_shows_a_restart_only_by_an_exit(bare):
    def event(reason, pod, at):
        about = {"kind": "Pod", "name": pod, "fieldPath": "spec.containers{agent}"}
        return {"involvedObject": about, "reason": reason, "lastTimestamp": iso(at)}

    for pod, at in (("crashed", 0), ("asked-to-stop", 1000)):
        bare.message(pod, at)
        for start, worker in ((at, pod), (at + 60, "other")):
            run = bare.task(pod, start, worker=worker).run(end=start + 4)
            run.turn(start + 1).call(pod, start + 1.1, start + 2, returns=f"{pod}@{start}")
            bare.effect(f"{pod}@{start}", pod, start + 1.5)
    exit = {"terminated": {"exitCode": 137, "reason": "OOMKilled", "finishedAt": iso(5)}}
    pod = {"metadata": {"name": "crashed"}, "status": {"containerStatuses": [{"name": "agent", "lastState": exit}]}}
    events = [event("Started", "crashed", -90), event("Started", "crashed", 9), event("Started", "asked-to-stop", 900)]
    events.append(event("Killing", "asked-to-stop", 1001))
    audit = audit_with(bare, "events", {"pods": [pod], "events": [{"items": events}]})
    assert found(audit) == [
        "duplicate crashed@60 restart_replay certain",
        "duplicate asked-to-stop@1060 undetermined restart_replay|input_duplicate",
    ]
