"""The Stripe and Langfuse APIs, against stand-ins."""

import json
import ssl
import time
from datetime import UTC, datetime
from email.utils import formatdate

import pytest
import standins
import trustme
from billing import command
from fetched import DAY, SECRETS, Fetched
from scene import START, found, iso
from standins import KEY, Api, serving

import reconcile
from reconcile import ReconcileError
from reconcile._live import http
from reconcile._store import fetching

NOON = START.timestamp()
PROMPT = "my card is 4242, and my mother is ill"
DOWN = [(503, {}, KEY.encode())] * 7


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr(http, "sleep", waits.append)
    monkeypatch.setenv("KEY", KEY)
    monkeypatch.setenv("PUBLIC", "pk-lf-1")
    return waits


def source(api, tmp_path, monkeypatch, **settings):
    """The time is an hour after the scene's start."""
    with serving(api):
        fetched = Fetched(tmp_path, monkeypatch, url=api.url, key_env="KEY", **settings)
        fetched.api = api
        fetched.wait(NOON + 3600 - time.time())
        yield fetched


@pytest.fixture
def stripe(tmp_path, monkeypatch):
    yield from source(standins.Stripe(), tmp_path, monkeypatch, live="stripe")


@pytest.fixture
def langfuse(tmp_path, monkeypatch):
    yield from source(
        standins.Langfuse(), tmp_path, monkeypatch, live="langfuse", role="traces", public_key_env="PUBLIC"
    )


def charges(stripe, count, age=40 * DAY):
    """Two share each second, and by default their events have expired."""
    return [stripe.api.charge(f"ch_{n}", f"order {n}", NOON - age + n // 2)["id"] for n in range(count)]


def test_a_later_refund_and_the_idempotency_keys_come_from_events(stripe):
    stripe.api.charge("ch_1", "A", NOON, key="key-1")
    second = stripe.api.charge("ch_2", None, NOON + 5, key="key-2")
    stripe.fetch()
    stripe.wait(20 * DAY)
    stripe.api.event("charge.updated", second, time.time() - 70)
    second |= {"amount_refunded": 400, "metadata": {"order": "A"}}
    stripe.api.event("charge.refunded", second, time.time() - 60, key="of-the-refund")
    stripe.api.event("charge.dispute.created", {"id": "dp_1", "object": "dispute"}, time.time() - 50)
    stripe.api.requests.clear()
    audit = reconcile.audit("2026-08", stripe.config, out=stripe.config.parent / "out")
    assert audit.findings.select("effect_id", "amount", "reversed_amount").rows() == [("ch_2", 10, 4)]
    assert audit.sql("select idempotency_key from effects order by all").rows() == [("key-1",), ("key-2",)]
    assert min(int(query["created[gte]"]) for _, query in stripe.api.requests) >= NOON - 1
    stripe.lacks(*SECRETS)


def test_a_lost_dispute_is_money_given_back(stripe):
    stripe.api.charge("ch_1", "A", NOON)
    stripe.api.charge("ch_2", "A", NOON + 5)
    dispute = {"id": "dp_1", "object": "dispute", "charge": "ch_2", "status": "lost", "amount": 1000, "currency": "eur"}
    stripe.api.event("charge.dispute.closed", dispute | {"created": int(NOON) + 60}, NOON + 90)
    findings = reconcile.audit("2026-08", stripe.config).findings
    assert findings.select("effect_id", "open_amount").rows() == [("ch_2", 0)]


def test_a_refund_of_an_older_charge_is_no_effect(stripe):
    for status in ("succeeded", "failed"):
        refund = {"id": f"re_{status}", "object": "refund", "charge": "ch_july", "status": status, "amount": 300}
        stripe.api.event("charge.refund.updated", refund | {"currency": "eur", "created": int(NOON)}, NOON + 90)
    assert reconcile.audit("2026-08", stripe.config).summary["tools"]["charge"]["effects"] == 0


def test_once_events_may_have_expired_everything_is_listed_again(stripe):
    charges(stripe, 2)
    stripe.fetch()
    stripe.api.lists["charges"][0]["amount_refunded"] = 1000
    stripe.wait(31 * DAY)
    assert (stripe.fetch(), stripe.records()[-1]["amount_refunded"]) == (1, 1000)


def test_a_listing_that_breaks_off_passes_for_nothing_and_is_resumed(stripe):
    ids = charges(stripe, 8)
    stripe.api.fail(*DOWN, when=lambda path, query: "starting_after" in query)
    done = command("audit", "--month", "2026-07", "--config", stripe.config, "--out", stripe.config.parent / "out")
    assert (done.returncode, done.stdout, stripe.ids("id")) == (2, "", ids[5:])
    assert ("it answered 503" in done.stderr, KEY in done.stderr) == (True, False)
    stripe.wait(2 * DAY)
    stripe.api.lists["charges"].append(stripe.api.lists["charges"][0] | {"id": "ch_9", "created": int(NOON + DAY)})
    stripe.api.requests.clear()
    assert (stripe.fetch(), stripe.ids("id")) == (6, [*ids, "ch_9"])
    assert stripe.api.requests[0][1]["starting_after"] == "ch_5"


def test_calls_from_before_since_are_not_called_lost(scene, stripe):
    for name, at in (("early", -DAY), ("late", 0)):
        scene.healthy(name, at)
    for id, order, moment, *_ in scene.rows["effects"]:
        stripe.api.charge(id, order, datetime.fromisoformat(moment).timestamp())
    stripe.wait(5 * DAY)
    live = f'live = "stripe"\nkey_env = "KEY"\nurl = "{stripe.api.url}"\nsince = 2026-08-10'
    text = scene.write().read_text().replace('path = "effects.*"', live).replace('= "order"', '= "metadata.order"')
    scene.write().write_text(text)
    audit = reconcile.audit("2026-08", scene.folder / "reconcile.toml")
    assert (audit.verdict, found(audit), audit.summary["tools"]["charge"]["effects"]) == ("incomplete", [], 5)


def test_refunds_can_be_the_effects(stripe):
    refund = {"id": "re_1", "object": "refund", "created": int(NOON), "amount": 500, "currency": "eur"}
    stripe.api.lists["refunds"].append(refund | {"status": "pending"})
    stripe.set(objects="refunds", since="2026-08-10").fetch()
    stripe.wait(DAY)
    stripe.api.lists["refunds"][0]["status"] = "succeeded"
    stripe.api.event("refund.updated", stripe.api.lists["refunds"][0], time.time())
    stripe.fetch()
    assert [row["excluded"] for row in stripe.stored()][:2] == ["unsettled", None]


def test_limits_faults_and_useless_answers_are_waited_out(stripe, waits):
    ids = charges(stripe, 4)
    stripe.api.fail(
        (429, {"Retry-After": 7}, {}),
        (429, {"Retry-After": formatdate(datetime.now(UTC).timestamp() + 200, usegmt=True)}, {}),
        (500, {}, b"<html>"),
        (200, {}, {"object": "list", "data": [], "has_more": True}),
        (200, {"Content-Length": 99}, b'{"data": ['),
        (200, {}, {"data": []}),
        when=lambda path, query: "starting_after" in query,
    )
    stripe.fetch()
    assert (stripe.ids("id"), waits[0], 100 < waits[1] <= 200, waits[2:]) == (ids, 7, True, [2, 4, 8, 16])
    stripe.api.fail((429, {"Retry-After": 3600}, {}))
    assert ("it answered 429" in stripe.fails(), len(waits)) == (True, 6)


@pytest.mark.parametrize("system", ["stripe", "langfuse"])
def test_a_redirect_is_not_followed_and_a_refusal_is_not_quoted(system, request, monkeypatch, waits):
    fetched = request.getfixturevalue(system)
    with serving(Api()) as other:
        fetched.api.fail((307, {"Location": f"{other.url}/{KEY}"}, {}))
        assert "redirects are not followed" in fetched.fails()
    monkeypatch.setenv("KEY", f"{KEY}2")
    assert "answered 401" in fetched.fails()
    monkeypatch.setenv("KEY", f"{KEY}\nX: y")
    assert "has a space" in fetched.fails()
    assert (other.requests, waits) == ([], [])


def test_a_key_travels_in_clear_only_to_loopback():
    for url in ("https://langfuse.invalid", "http://localhost:3000", "http://[::1]:3000"):
        http.require_tls(url, "here")
    with pytest.raises(ReconcileError, match="in clear"):
        http.require_tls("http://127.0.0.1.invalid", "here")


def test_a_key_goes_only_to_a_server_whose_certificate_is_trusted(stripe, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with serving(standins.Stripe(), tls) as api:
        stripe.set(url=api.url, since="2026-08-10")
        assert ("certificate is not trusted" in stripe.fails(), api.requests) == (True, [])
        authority.cert_pem.write_to_path(tmp_path / "authority.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        assert (stripe.fetch(), api.requests[-1][0]) == (0, "/v1/charges")


def observe(langfuse, id, at, end=None, **others):
    row = {"id": id, "traceId": "t1", "type": "TOOL", "name": "charge", "startTime": iso(at), "endTime": iso(end)}
    row |= {"level": "DEFAULT", "parentObservationId": None, "input": json.dumps({"item": id}), **others}
    langfuse.api.observations.append(row)
    return row


@pytest.mark.parametrize("version", [3, 4])
def test_observations_that_end_or_arrive_late_are_met_and_prompts_are_not_kept(langfuse, version):
    langfuse.api.version = version
    observe(langfuse, "old", -3 * DAY, -3 * DAY + 1)
    observe(langfuse, "model", 0, 1, type="GENERATION", input=PROMPT, output=PROMPT)
    for n in range(3):
        running = observe(langfuse, f"call{n}", 2)
    langfuse.api.traces.append({"id": "t1", "timestamp": iso(0), "input": PROMPT, "metadata": {"job_id": "m1"}})
    langfuse.fetch()
    langfuse.wait(DAY)
    running["endTime"] = iso(3)
    observe(langfuse, "late", 1, 2)
    langfuse.api.requests.clear()
    assert langfuse.fetch() == 2
    assert min(query.get("fromStartTime", "9") for _, query in langfuse.api.requests) > iso(-DAY)
    spans = {row["span_id"]: row for row in langfuse.stored()}
    assert (len(spans), spans["call2"]["ended_at"].second) == (7 if version == 3 else 6, 3)
    assert json.loads(spans["late"]["arguments"]) == {"item": "late"}
    langfuse.lacks(PROMPT, *SECRETS)


def test_a_span_is_known_for_a_tool_though_a_batch_ends_before_the_model_that_asked(langfuse, monkeypatch):
    monkeypatch.setattr(fetching, "BATCH_BYTES", 1)
    monkeypatch.setattr(standins, "PAGE_ROWS", 1)
    asked = {"role": "assistant", "tool_calls": [{"id": "c1", "function": {"name": "charge", "arguments": "{}"}}]}
    observe(langfuse, "model", 0, 1, type="GENERATION", name="chat", output=json.dumps(asked))
    observe(langfuse, "call", 2, 3, type="SPAN")
    langfuse.fetch()
    assert ("call", "tool") in [(row["span_id"], row["kind"]) for row in langfuse.stored()]


def test_observations_are_resumed_past_an_empty_page_and_a_break(langfuse):
    for n in range(10):
        observe(langfuse, f"o{n}", n // 2, 9, type="GENERATION", input=PROMPT)
    requests = langfuse.api.requests
    langfuse.api.fail(*DOWN, when=lambda path, query: len(requests) > 3)
    assert "the next run goes on from there" in langfuse.fails()
    langfuse.lacks(PROMPT)
    langfuse.api.fail((200, {}, {"data": [], "meta": {"cursor": requests[-1][1]["cursor"]}}))
    count_before = len(requests)
    assert langfuse.fetch() == 1
    assert "cursor" in requests[count_before][1]
    assert sorted(row["span_id"] for row in langfuse.stored()) == [f"o{n}" for n in range(10)]
