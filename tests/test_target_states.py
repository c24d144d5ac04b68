"""What a target's rows say besides that an effect happened: that it did not stand, was edited, or is unpaid."""

from billing import command
from scene import DAY, found, iso
from test_presets_in_audits import T0, audit_target, audit_with, request, stripe


def order(id, at=0, **others):
    fields = {"id": id, "email": f"{id // 10}@x", "financial_status": "paid", "total_price": "100.00", "test": False}
    return fields | {"created_at": iso(at + id), "updated_at": iso(at + id)} | others


def test_an_order_that_was_cancelled_or_expired_may_be_placed_anew_and_an_unpaid_one_is_named(bare):
    rows = [
        *(order(11, cancelled_at=iso(60)), order(12, DAY)),
        *(order(21, cancelled_at=iso(DAY)), order(22)),
        *(order(31, financial_status="expired"), order(32, DAY)),
        *(order(41), order(42, financial_status="pending")),
        *(order(51), order(52, current_total_price="50.00")),
        *(order(61), order(62, financial_status="pending"), order(62, updated_at=iso(DAY))),
        *(order(81, financial_status="expired", updated_at=iso(7 * DAY)), order(82)),
        *(order(71, test=True), order(72)),
    ]
    findings = audit_target(bare, "email", hooks=rows).findings
    assert dict(findings["effect_id", "finding"].rows()) == {
        **dict.fromkeys(("12", "32", "72"), "possible_duplicate"),
        **dict.fromkeys(("22", "42", "52", "62", "82"), "duplicate"),
    }
    evidence = dict(findings["effect_id", "evidence"].rows())
    assert "The earlier one was canceled" in evidence["12"]
    assert [id for id, text in evidence.items() if f"{id} may not be paid in full" in text] == ["42", "52"]


def test_a_duplicate_that_was_relabelled_is_a_gap_and_intents_say_that_they_show_no_refund(bare):
    def intent(id, at, order):
        return stripe("payment_intent", f"pi_{id}", at, order, latest_charge=f"ch_{id}")

    def charge(id, at, order):
        return stripe("charge", f"ch_{id}", at, order, amount_refunded=0)

    before = [charge("A1", 0, "A"), charge("A2", 9, "A"), charge("B1", 20, "typo")]
    after = [charge("A2", 9, "A-dup"), charge("B1", 20, "B"), charge("later", 9 * DAY, "typo")]
    after += [intent("C1", 30, "C"), intent("C2", 40, "C")]
    audit = audit_target(bare, "metadata.order", jsonl=before + after)
    [gap] = audit.summary["coverage"]["gaps"]
    assert "has 1 effect at 2026-08-10 12:00 that equalled an earlier one" in gap
    assert "the first is ch_A2." in gap
    [evidence] = audit.findings["evidence"]
    assert "No row of pi_C2 could show a refund" in evidence


def test_a_mail_that_bounced_may_be_sent_again_and_one_that_only_a_copy_got_is_a_gap(bare):
    def sendgrid(id, at, event, to):
        return {"event": event, "email": to, "timestamp": T0 + at, "sg_message_id": f"{id}.recvd-7"}

    def ses(id, at, to, *bounced):
        mail = {"messageId": id, "timestamp": iso(at), "destination": [to, f"jo{to}"]}
        bounce = {"bouncedRecipients": [{"emailAddress": each} for each in bounced]}
        return {"eventType": "Bounce" if bounced else "Send", "mail": mail, "bounce": bounce}

    for number, name in enumerate(("ann", "bob", "cy")):
        request(bare, f"{name}@x", 100 * number, f"{name}1", f"{name}2")
    request(bare, "di@x", 300, "di1")
    files = {
        "ses": [
            *(ses("ann1", 2, "ann@x", "ann@x"), ses("ann2", 7, "ann@x")),
            *(ses("bob1", 102, "bob@x", "jobob@x"), ses("bob2", 107, "bob@x")),
        ],
        "sendgrid": [
            *(sendgrid("cy1", 202, "bounce", "cy@x"), sendgrid("cy2", 207, "delivered", "cy@x")),
            *(sendgrid("di1", 302, "dropped", "di@x"), sendgrid("di1", 302, "delivered", "copy@x")),
        ],
    }
    audit = audit_with(bare.without("events"), "effects", files, "recipient")
    assert audit.findings["effect_id", "finding"].rows() == [
        *(("ann2", "possible_duplicate"), ("bob2", "duplicate"), ("cy2", "possible_duplicate"))
    ]
    [gap] = audit.summary["coverage"]["gaps"]
    assert "the mail of 1 call at 2026-08-10 12:05 went to a copy" in gap


def test_a_bounce_of_one_recipient_excuses_no_repeat_of_an_order(bare):
    rows = [
        {"event": event, "email": to, "timestamp": T0 + at, "sg_message_id": f"m{at}.recvd-7", "order": "A"}
        for at, to, event in ((0, "ann@x", "delivered"), (0, "copy@x", "bounce"), (9, "ann@x", "delivered"))
    ]
    assert audit_target(bare, "order", jsonl=rows).findings["finding"].to_list() == ["duplicate"]


def test_an_intent_that_was_canceled_is_a_loss_that_says_so(bare):
    for number, name in enumerate("ABC"):
        request(bare, name, 100 * number, f"ch_{name}")
    rows = [stripe("charge", f"ch_{name}", 100 * number + 2, name) for number, name in enumerate("ABC")]
    rows[1] |= {"object": "payment_intent", "status": "canceled"}
    audit = audit_with(bare.without("events"), "effects", {"jsonl": rows}, "metadata.order")
    assert found(audit) == ["lost_effect B"]
    assert "is marked as canceled" in audit.findings["evidence"][0]


def test_a_negative_row_that_is_left_out_is_named_before_a_refund(bare):
    for id, at, amount in (("A1", 0, 10), ("A2", 5, 10), ("A3", 90, -10), ("B1", 100, 10), ("B2", 105, 10)):
        bare.effect(id, id[0], at, amount)
    config = bare.unique().without("messages", "tasks", "traces", "events").write()
    config.write_text(config.read_text().replace('role = "effects"', 'role = "effects"\nwhere.amount.not = ["-*"]'))
    bare.write = lambda: config
    findings = bare.audit().findings
    assert findings["evidence"].str.extract(r"leaves out (\w+), a negative").to_list() == ["A3", None]
    assert findings["is_open_doubtful"].to_list() == [True, False]
    assert "Less than 10.00 EUR may be open" in command("explain", "A2", "--config", config).stdout
