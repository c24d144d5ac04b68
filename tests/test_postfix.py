"""Postfix's log: which entries of the queue are one mail, and what became of it."""

import pytest
from test_presets import read, table  # noqa: F401

FILTER = "localhost[127.0.0.1]:10024"


def line(id, text, program="smtp", at=0.0):
    return f"2026-08-10T12:00:{at:06.3f}Z mx postfix/{program}[7]: {id}: {text}"


def accepted(id, message_id="one@x", *, by="client=app[127.0.0.1]", sender="agent@x", size=400, subject=None, at=0.0):
    header = f"info: header Subject:{subject} from app[127.0.0.1]; from=<{sender}> to=<a@x> proto=ESMTP"
    texts = [by, subject and header, f"message-id=<{message_id}>", f"from=<{sender}>, size={size}, nrcpt=1"]
    return [line(id, text, "cleanup", at) for text in texts if text]


def tried(id, to="<a@x>", outcome="sent (250 OK)", *, relay="mx.x[192.0.2.1]:25", delay=0, **others):
    return line(id, f"to={to}, relay={relay}, delay={delay}, dsn=2.0.0, status={outcome}", **others)


@pytest.fixture
def log(read):  # noqa: F811
    return lambda *lines: [row for row in read("postfix", *lines) if row["why"] != "not a delivery"]


def mails(rows):
    return [row["why"] or row["same_as"].partition("@")[0] for row in rows]


@pytest.mark.parametrize(("own_id", "later_id"), [("one@x", "one@x"), ("", "added@mx")])
def test_a_mail_stays_one_through_a_filter_and_an_alias(log, own_id, later_id):
    rows = log(
        *accepted("AAAAA1", own_id, subject=" Hello"),
        *accepted("BBBBB2", own_id, subject=" [scanned] Hello"),
        tried("AAAAA1", outcome="sent (250 Ok: queued as BBBBB2)"),
        tried("BBBBB2", outcome="sent (delivered to mailbox)"),
        *accepted("CCCCC3", later_id, by=None, sender="owner-a@x"),
        tried("BBBBB2", outcome="sent (forwarded as CCCCC3)"),
        tried("CCCCC3", "<ann@y>, orig_to=<a@x>"),
    )
    assert mails(rows) == ["passed on", "AAAAA1", "passed on", "AAAAA1"]
    assert [rows[3]["record"][name] for name in ("recipient", "from", "subject")] == ["a@x", "agent@x", "Hello"]


@pytest.mark.parametrize(
    ("size", "relay", "is_meanwhile", "expected"),
    [
        (560, FILTER, True, ["passed on", "AAAAA1"]),
        (402, FILTER, True, ["AAAAA1", "BBBBB2"]),
        (560, "mx.x[192.0.2.1]:25", True, ["AAAAA1", "BBBBB2"]),
        (560, FILTER, False, ["AAAAA1", "BBBBB2"]),
    ],
)
def test_a_filter_that_names_no_id_is_told_from_a_second_send(log, size, relay, is_meanwhile, expected):
    second, answer = accepted("BBBBB2", size=size), [tried("AAAAA1", relay=relay)]
    lines = second + answer if is_meanwhile else answer + second
    assert mails(log(*accepted("AAAAA1"), *lines, tried("BBBBB2"))) == expected


def test_mail_that_a_pipe_gives_to_sendmail_is_told_from_a_second_send(log):
    def piped(id, to="<a@x>"):
        return tried(id, to, "sent (delivered via filter service)", relay="filter", program="pipe")

    back = {"by": "uid=999 from=<agent@x>", "size": 530}
    rows = log(
        *(*accepted("AAAAA1"), *accepted("AAAAA2"), *accepted("BBBBB1", **back), piped("AAAAA1"), piped("AAAAA2")),
        *(*accepted("BBBBB2", **back, at=59), tried("BBBBB1"), piped("BBBBB2")),
        # A pipe may also be the way to a mailbox.
        *(*accepted("CCCCC1", "same-user@x", by=back["by"]), piped("CCCCC1")),
        *(*accepted("CCCCC2", "same-user@x", **back), piped("CCCCC2")),
        *(*accepted("DDDDD1", "same-size@x", size=530), piped("DDDDD1")),
        *(*accepted("DDDDD2", "same-size@x", **back), piped("DDDDD2")),
    )
    assert mails(rows) == ["passed on", "passed on", "AAAAA1", "AAAAA2", "CCCCC1", "CCCCC2", "DDDDD1", "DDDDD2"]


def test_a_mail_to_someone_else_did_not_come_back_from_a_filter(log):
    both = [*accepted("AAAAA1"), *accepted("BBBBB2", size=560)]
    rows = log(*both, tried("AAAAA1", relay=FILTER), tried("BBBBB2", "<b@x>"))
    assert mails(rows) == ["AAAAA1", "BBBBB2"]


def test_a_requeued_mail_keeps_its_name_and_time_even_in_the_next_file(log):
    before = [*accepted("AAAAA1"), tried("AAAAA1", outcome="deferred (busy)"), tried("AAAAA1", "<b@x>")]
    after = accepted("BBBBB2", by="uid=103 from=<agent@x> orig_id=AAAAA1", at=30)
    after.append(tried("BBBBB2", delay=31, at=31))
    mail = ("AAAAA1@08-10T12", "2026-08-10 12:00:00Z")
    assert table(log(*before, *after), "same_as", "time") == ["unsettled", "unsettled", mail, mail]
    assert table(log(*after), "same_as", "time") == [mail]


def test_a_mail_that_is_still_queued_is_unsettled_unless_it_was_refused_or_deleted(log):
    rows = log(
        line("NOQUEUE", "hold: RCPT from app[127.0.0.1]: <a@x>: Recipient address triggers HOLD action", "cleanup"),
        *accepted("AAAAA1", subject=" Held", at=1.25)[:-1],
        *(*accepted("BBBBB2", "two@x"), line("BBBBB2", "milter-reject: END-OF-MESSAGE from app[127.0.0.1]: spam")),
        *(*accepted("CCCCC3", "three@x"), line("CCCCC3", "removed", "postsuper")),
        *accepted("DDDDD4", "broken-off@x")[:-1],
    )
    assert [(row["why"], row["effect_id"], row["time"], row["customer"], row["record"]["subject"]) for row in rows] == [
        ("unsettled", "AAAAA1@08-10T12", "2026-08-10 12:00:01.25Z", "a@x", "Held")
    ]


def test_a_delay_keeps_its_fraction_where_the_clock_has_one(log):
    assert table(log(tried("AAAAA1", delay=3.6, at=9.9)), "time") == [("2026-08-10 12:00:06.3Z",)]


def test_notices_and_discarded_mail_are_no_effects_but_a_reply_without_a_sender_is(log):
    rows = log(
        *(*accepted("AAAAA1", "1@mx", by=None, sender=""), tried("AAAAA1")),
        *(*accepted("BBBBB2", "2@far", sender=""), tried("BBBBB2", program="local")),
        *(*accepted("CCCCC3", "3@x", sender=""), tried("CCCCC3")),
        *(*accepted("DDDDD4", "4@x"), tried("DDDDD4", program="discard"), tried("DDDDD4", "<b@x>")),
    )
    assert table(rows, "effect_id") == [
        *("a bounce notice", "a bounce notice", ("CCCCC3@08-10T12",), "discarded", ("DDDDD4@08-10T12",))
    ]


def test_a_delivery_that_postfix_may_have_repeated_is_named(log):
    doubt = "deferred (lost connection while sending end of data -- message may be sent more than once)"
    rows = log(tried("AAAAA1", outcome=doubt), tried("AAAAA1"), tried("BBBBB2", outcome=doubt))
    assert mails(rows) == ["may have arrived twice", "AAAAA1", "unsettled"]


def test_a_subject_is_restored_or_missing(log):
    full = "Your parcel has left our warehouse and should be with you by next"
    subjects = {
        " Gr=?x": None,
        " Rechnung =?utf-8?q?f=C3=BCr_Mai?= 1+1=2": "Rechnung für Mai 1+1=2",
        " =?UTF-8?B?5rOo?=? =?utf-8?b?5paH?=? 7": "注文 7",
        " =?iso-8859-1?Q?Caf=E9=3F?=": "Café?",
        " Ready? Set? Go?": "Ready? Set? Go?",
        f" {full}? Thursday": None,
        f" {full}? fortnight": f"{full} fortnight",
        " Where is my refund?? See /help?id=7": "Where is my refund?? See /help?id=7",
        f"? {full} week": f"{full} week",
        f" {full}??Thursday": None,
        f" {full} Thursday at the latest? Or Friday": None,
        " Rechnung f??r Mai": None,
        " =?koi8-r?b?8NLJ18XU?= 7": None,
        " =?utf-8?q?f=C3?= 7": None,
        " " + "x" * 191: None,
    }
    lines = [accepted(f"A{n:05}", f"{n}@x", subject=logged) for n, logged in enumerate(subjects)]
    rows = log(*(each for mail in lines for each in mail))
    assert [row["record"].get("subject") for row in rows] == list(subjects.values())
