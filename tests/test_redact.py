"""With --redact, no customer and no match value is in any of the three files."""

import json
import re

import polars as pl
import pytest
from browser import text_of
from scene import DAY, Scene

from reconcile._diagnosis import evidence
from reconcile._diagnosis.lookup import look_up
from reconcile._store.decisions import record_decision
from reconcile.reports._files import write_reports
from reconcile.reports._redact import _unquoted

FILES = ("report.html", "findings.csv", "audit.json")
# Each stands in the evidence in another way.
SECRETS = (
    "ann.vermeer",  # a customer, also escaped in an error and cut short in its evidence
    "Müller & Söhne",  # a customer that HTML and JSON escape
    "ORD-77123",  # a match value, also inside ids
    "7f3a9c0ffee",  # an idempotency key that was hashed from it
    "ORD-88456",  # expected, and missing
    "ord-55999",  # in a warning on match values
    "Zoë Quist",  # in a row that cannot be read
    "Quirijn",  # in a decision's note
)


def retried(scene, order, at, error, keys=(None, None), **effect):
    scene.message(f"job_{order}", at, orders=[order])
    run = scene.task(f"job_{order}", at, ack=at + 9).run(end=at + 8)
    run.turn(at + 1).call(order, at + 1, at + 2, error=error)
    run.turn(at + 3).call(order, at + 3, at + 4, returns=f"ch_{order}_again")
    scene.effect(f"ch_{order}_first", order, at + 1.5, idempotency_key=keys[0], **effect)
    scene.effect(f"ch_{order}_again", order, at + 3.5, idempotency_key=keys[1], **effect)


def written(audit, folder):
    write_reports(audit, folder / "plain")
    write_reports(audit, folder / "masked", redact=True)
    return folder / "plain", folder / "masked"


def findings(out):
    return pl.read_csv(out / "findings.csv", infer_schema=False)


@pytest.fixture(scope="module")
def outs(tmp_path_factory):
    scene = Scene(tmp_path_factory.mktemp("redact")).background().expecting()
    ann = "ann.vermeer@example.com"
    error = "ReadTimeout: POST /charges (try 1) for ann.vermeer%40example.com" + " " * 10 + ann
    retried(scene, "ORD-77123", 100, error, keys=("7f3a9c0ffee-1", "7f3a9c0ffee-2"), customer=ann)
    retried(scene, "ORD-77124", 200, f"{ann} timed out", keys=("7f3a9c0ffee", "7f3a9c0ffee"), customer=ann)
    retried(scene, "ORD-77125", 300, "timed out", customer="Müller & Söhne")
    scene.message("never", 400, orders=["ORD-88456"])
    scene.task("never", 400, ack=405).run(end=404).turn(401)
    scene.message("quiet", 450, orders=["ORD-11111"])
    scene.task("quiet", 450, ack=455).run(end=454).turn(451).call("ORD-11111", 451, 452, error=f"no reply for {ann}")
    scene.effect("ch_quiet", "ORD-11111", 451.5)
    scene.healthy("ord-55999", 500)
    scene.healthy("ORD-55999", 600)
    scene.effect("shifted", "x", 700, time='"Zoë Quist"')
    scene.effect("stranger", "ORD-22222", 800, amount="Zoë Quist")
    retried(scene, "2", 900, "timed out", customer="Al")
    scene.healthy("101", 1000)
    (scene.folder / ".reconcile").mkdir()
    record_decision(scene.folder / ".reconcile", "7068853b018d", "refunded", "Rang Quirijn")  # of ORD-77125
    return written(scene.audit(), scene.folder)


def everything(out):
    summary = json.dumps(json.loads((out / "audit.json").read_text()), ensure_ascii=False)
    return "\n".join([summary, *((out / name).read_text().replace("&amp;", "&") for name in FILES)]).lower()


@pytest.mark.parametrize("secret", SECRETS)
def test_a_value_is_in_no_file(outs, secret):
    plain, masked = outs
    assert secret.lower() in everything(plain)
    assert secret.lower() not in everything(masked)


def test_equal_values_have_equal_masks_numbered_in_order(outs):
    duplicates = findings(outs[1]).filter(finding="duplicate")
    assert duplicates.select("customer", "match_values", "effect_id").rows()[:3] == [
        ("[customer 1]", "[value 1]", "ch_[value 1]_again"),
        ("[customer 1]", "[value 2]", "ch_[value 2]_again"),
        ("[customer 2]", "[value 3]", "ch_[value 3]_again"),
    ]


def test_no_hash_of_a_masked_value_is_left_to_test_a_guess_on(outs):
    plain, masked = outs
    cases = findings(plain)
    guessable = cases.filter(pl.col("finding").is_in(["duplicate", "missing_effect"]))["case_id"]
    assert len(guessable) == 5
    assert [each for each in [*guessable, *cases["story_id"]] if each in everything(masked)] == []


def test_the_diagnosis_and_the_money_are_untouched(outs):
    plain, masked = outs
    kept = ["finding", "tool", "time", "cause", "confidence", "amount", "open_amount", "decision", "position"]
    assert findings(masked)[kept].equals(findings(plain)[kept])
    assert text_of(masked / "report.html", "money") == text_of(plain / "report.html", "money")
    orphans = [findings(out).filter(effect_id="stranger")["case_id"].item() for out in outs]
    assert orphans[0] == orphans[1]


def test_a_masked_case_still_tells_its_story(outs):
    report = outs[1] / "report.html"
    text = text_of(report, "case-case-1")
    assert "reported failure after 1.0 s (ReadTimeout: [withheld]) yet took effect" in text
    assert "The idempotency key changed." in text
    assert "The lineage forks here: one run, two calls" in text
    assert "Redacted" in text_of(report, "verdict")


def test_every_sentence_that_quotes_an_error_or_a_key_loses_it():
    quoting = re.compile(r"\{(error|\w+_key)\}")
    templates = [text for each in (evidence._SIGNS, evidence._DOUBTS, evidence._KEYS) for text in each.values()]
    sentences = [quoting.sub("it (SECRET).", text) for text in templates if quoting.search(text)]
    sentences = [text.replace("{took}", verb) for text in sentences for verb in evidence._TOOK.values()]
    assert len(sentences) >= 5
    unquoted = _unquoted(pl.DataFrame({"evidence": sentences, "decision_note": ""}))["evidence"]
    assert [sentence for sentence in unquoted if "SECRET" in sentence] == []


@pytest.mark.parametrize("later", (evidence._VARIANTS | evidence._FLAGS | evidence._CAUTIONS).values())
def test_the_sentences_after_a_changed_key_stay(later):
    changed = evidence._KEYS["changed_key"].format(earlier_key="SECRET. A", later_key="SECRET")
    unquoted = _unquoted(pl.DataFrame({"evidence": [f"{changed} {later}"], "decision_note": ""}))
    assert unquoted["evidence"].item() == f"The idempotency key changed. {later}"


def test_a_short_value_is_masked_as_a_word_and_not_inside_numbers(outs):
    case = findings(outs[1]).filter(finding="duplicate").row(-1, named=True)
    mask = case["match_values"]
    assert re.fullmatch(r"\[value \d+\]", mask)
    assert (case["customer"], case["message_id"]) == ("[customer 3]", f"job_{mask}")
    assert case["evidence"].startswith(f"ch_{mask}_again came 2.0 s after ch_{mask}_first.")
    assert "worker w1:101" in text_of(outs[1] / "report.html", f"case-{case['case_id']}")


def test_an_audit_of_nothing_can_be_redacted(bare):
    plain, masked = written(bare.audit(), bare.folder)
    assert (masked / "audit.json").read_text() == (plain / "audit.json").read_text()


def test_many_values_are_each_masked_whole(bare):
    bare.unique().without("messages", "tasks", "traces", "events")
    for number in range(20_000):
        bare.effect(f"order{number // 2}/{number % 2}", f"order{number // 2}", number)
    write_reports(bare.audit(), bare.folder / "masked", redact=True)
    cases = findings(bare.folder / "masked")
    assert cases["effect_id"].to_list() == [f"[value {number}]/1" for number in range(1, 10_001)]
    assert not re.search(r"order\d", everything(bare.folder / "masked"))


def test_a_value_is_masked_as_an_element_and_in_another_spelling(bare):
    bare.without("messages", "tasks", "traces", "events").unique()
    for at in (1, 2):
        bare.effect(f"{at}_bo.lind@example.com", "ORD-3", at, customer='["bo.lind@example.com","cy@example.com"]')
        bare.effect(f"{at}_order771045", "#771045", at)
        bare.effect(f"{at}_ÉRIC-9", "ORD-4", at, customer="éric-9")
        bare.effect(f"{at}_Rene\u0301e-Roe", "Rene\u0301e-Roe", at)
    audit = bare.audit()
    plain, masked = map(everything, written(audit, bare.folder))
    assert [(word in plain, word in masked) for word in ("bo.lind", "ric-9", "e-roe", "771045")] == [(True, False)] * 4
    assert look_up(audit, "cy@example.com").cases["match_values"].to_list() == ["ORD-3"]


def test_so_is_the_agents_own_spelling_an_earlier_customer_and_a_key_that_reads_like_evidence(scene):
    scene.unique().expecting()
    for at, asked, given in ((0, "+1 (555) 867-5309", None), (100, "+1 (555) 010-2030", "+15550102030")):
        scene.message(f"job {asked}", at, orders=[asked])
        run = scene.task(f"job {asked}", at, ack=at + 9).run(end=at + 8)
        for turn in (at + 1, at + 3):
            run.turn(turn).call(given or asked, turn, turn + 1, f"ch{turn}")
            scene.effect(f"ch{turn}", re.sub(r"[ ()-]", "", asked), turn + 0.5)
    retried(scene, "ORD-1", 200, "timed out", keys=("a. Its amount differs: Quirijn", "b) yet took Quirijn"))
    for at, name in ((-12 * DAY, "july@example.com"), (300, "august@example.com")):
        scene.message(name, at)
        scene.task(name, at, ack=at + 9).run(end=at + 8).turn(at + 1).call("ORD-2", at + 1, at + 2, f"ch{at}")
        scene.effect(f"ch{at}", "ORD-2", at + 1.5, customer=name, idempotency_key=f"{at}. A refund of Vermeer")
    plain, masked = map(everything, written(scene.audit(), scene.folder))
    secrets = ("867-5309", "010-2030", "quirijn", "july@", "vermeer")
    assert [(word in plain, word in masked) for word in secrets] == [(True, False)] * 5
