"""What report.html says."""

import re
from copy import deepcopy
from datetime import date

import polars as pl
import pytest
from browser import text_of
from scene import DAY, Scene

import reconcile
from reconcile._diagnosis.catalogue import CAUSES, OWN_REMEDIES
from reconcile._store.decisions import record_decision
from reconcile.reports._charts import trends, waterfall
from reconcile.reports._files import write_reports
from reconcile.reports._harm import harm, overview
from reconcile.reports._text import verdict_sentence


def repeated(scene, order, at, *, turns, **effect):
    """Two successful calls for one order, in one model turn or two."""
    scene.message(order, at)
    run = scene.task(order, at, ack=at + 9).run(end=at + 8)
    run.turn(at + 1).call(order, at + 1, at + 2, returns=f"{order}-first", scope="langchain")
    (run.turn(at + 3) if turns == 2 else run).call(order, at + 3, at + 4, returns=f"{order}-again")
    scene.effect(f"{order}-first", order, at + 1.5, **effect | {"reversed": None})
    scene.effect(f"{order}-again", order, at + 3.5, **effect)


def resent(scene, order, at, times=2, **effect):
    """One call, and several effects."""
    scene.message(order, at)
    run = scene.task(order, at, ack=at + 90).run(end=at + 80)
    run.turn(at + 1).call(order, at + 1, at + 70, returns=f"{order}-1")
    for number in range(times):
        scene.effect(f"{order}-{number}", order, at + 2 + number / 1000, **effect)


def reported(scene, **period):
    audit = scene.audit(**period)
    return audit, write_reports(audit, scene.folder / "out")


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    scene = Scene(tmp_path_factory.mktemp("month")).background()
    scene.healthy("july", -20 * DAY)
    repeated(scene, "loop1", 100, turns=2, amount="10.00", customer="ann")
    repeated(scene, "loop2", 200, turns=2, amount="20.00", customer="bob")
    repeated(scene, "loop3", 300, turns=2, amount="40.00", customer="bob", reversed="true")
    repeated(scene, "pair", DAY, turns=1, amount="5000", currency="JPY", customer="cy")
    resent(scene, "resent", 400, amount=None, currency=None)
    scene.healthy("lost", 600, amount="7.00", has_effect=False)
    scene.message("replay", 700)
    scene.task("replay", 700, worker="w2:202")
    scene.effect("replay-first", "replay", 701, amount="1.00")
    scene.kill(702, "w2:202")
    scene.task("replay", 730, ack=735).run(end=734).turn(731).call("replay", 731, 733, returns="replay-again")
    scene.effect("replay-again", "replay", 732, amount="1.00")
    scene.event("deploy", DAY - 60, version="2")
    return reported(scene)


def case_text(month, value):
    audit, report = month
    [case] = audit.findings.filter(pl.col("finding") != "untraced_effect", match_values=value)["case_id"]
    return text_of(report, f"case-{case}")


def test_the_first_screen_has_the_verdict_and_the_numbers(month):
    text = text_of(month[1], "verdict")
    assert "Found 6 duplicates, with 31.00 EUR and 5,000 JPY still open." in text
    assert "Also found: 1 lost effect (reported done, not on record)." in text
    assert re.search(r"Tasks 12 .* Calls 15 .* Effects 16 .* Customers affected 3 ", text)
    assert "no reversal at all" not in text
    assert "for 2 duplicates no customer is named" in text


def test_money_is_by_currency_and_unknown_amounts_are_named(month):
    text = text_of(month[1], "money")
    assert "EUR 71.00 40.00 31.00 unknown JPY 5,000 0 5,000 unknown" in text
    assert "No known amount, so not counted here: 1 duplicate and 1 lost effect of charge." in text


def test_the_bridge_has_its_numbers_as_text(month):
    text = text_of(month[1], "bridge")
    assert re.search(r"Requests 11 Redelivered \D*\+1 Tasks 12", text)
    assert re.search(r"Calls 15 Lost \D*−1 Silent retries \D*\+1 Made without a logged call \D*\+1 Effects 16", text)
    assert "16 effects = 10 operations + 6 duplicates" in text


def test_findings_and_events_stand_under_their_days(month):
    rows = re.findall(r'(?s)<th scope="row">([^<]*)</th>(.*?)</tr>', month[1].read_text().split('id="days"')[1])
    cells = {name: [re.sub("<.*?>", "", cell) for cell in re.findall("<td.*?</td>", row)] for name, row in rows[:9]}
    days = {name: {day: cell for day, cell in enumerate(row[:31], 1) if cell} for name, row in cells.items()}
    assert days["All findings"] == {10: "6", 11: "1"}
    assert days["The model asked again"] == {10: "3"}
    assert (days["Deploys"], days["Crashes"]) == ({11: "▲1"}, {10: "×1"})


def test_the_trend_shows_earlier_months(month):
    assert "0 Jul 2026 0 in 1 600 Aug 2026 6 in 10" in text_of(month[1], "trend")


def test_causes_are_ranked_without_comparing_currencies(month):
    order = re.findall(r'id="cause-(\w+)"', month[1].read_text())
    assert order[:4] == ["model_loop", "parallel_calls", "restart_replay", "library_retry"]
    assert sorted(order) == sorted(CAUSES)
    assert "currencies cannot be added" in text_of(month[1], "causes")


def test_each_cause_has_its_status_and_remedies_and_a_bug_is_one_item(month):
    for name, cause in CAUSES.items():
        text = text_of(month[1], f"cause-{name}")
        assert all(each.replace("`", "") in text for each in (cause.sign, cause.check, cause.today, cause.fix))
    assert "Ruled out" in text_of(month[1], "cause-timeout_retry")
    assert re.search(r"Found 3 duplicates .* 30.00 EUR .* 3 cases in charge", text_of(month[1], "cause-model_loop"))


def test_a_library_that_the_traces_show_has_its_setting_as_code(month):
    setting = "model.bind_tools(tools, parallel_tool_calls=False)"
    assert f"In LangChain {setting}" in text_of(month[1], "cause-parallel_calls")
    assert f"<code>{setting}</code>" in month[1].read_text()


@pytest.mark.parametrize(
    ("value", "before", "fork", "after"),
    [
        ("resent", "Call", "one call, two effects", "Effect resent-0"),
        ("pair", "Model responded", "one model response, two calls", "Call"),
        ("loop1", "Task 1 delivered", "one run, two model turns", "Model responded"),
        ("replay", "Message queued", "one message, two tasks", "Task 1 delivered"),
    ],
)
def test_a_timeline_forks_after_the_last_shared_step(month, value, before, fork, after):
    steps = re.split(r" \d\d:\d\d:\d\d\S* ", case_text(month, value))
    [at] = [at for at, step in enumerate(steps) if step.endswith(f"The lineage forks here: {fork}")]
    assert steps[at].startswith(before)
    assert steps[at + 1].startswith(f"Earlier branch: {after}")


def test_a_case_cites_the_source_rows(month):
    line = 1 + (month[1].parent.parent / "effects.csv").read_text().split("replay-again")[0].count("\n")
    text = case_text(month, "replay")
    assert f"Repeat branch: Effect replay-again duplicate this case effects.csv, line {line} " in text
    assert "Worker's process ended SIGKILL events.csv, line 3" in text


def test_a_lost_effect_ends_in_nothing(month):
    assert re.search("reported success .* this case .* No effect in the target", case_text(month, "lost"))


def test_a_reversed_duplicate_is_not_to_be_refunded_again(month):
    assert "Already reversed. Do not reverse it again." in case_text(month, "loop3")
    assert "then reverse" not in case_text(month, "loop3")
    assert "then reverse 20.00 EUR of loop2-again" in case_text(month, "loop2")


def test_every_input_has_its_fingerprint(month):
    audit, report = month
    files = [file for source in audit.summary["coverage"]["sources"].values() for file in source["files"]]
    assert len(files) == 5
    assert all(f"{file['rows']} {file['fingerprint']}" in text_of(report, "inputs") for file in files)


def test_the_same_audit_gives_the_same_bytes(month, tmp_path):
    audit, report = month
    assert write_reports(reconcile.Audit(audit.path), tmp_path).read_bytes() == report.read_bytes()


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    """The audit and report of a few clean days, and those of the same days after late evidence and a decision."""
    scene, period = Scene(tmp_path_factory.mktemp("week")).background(), {"start": "2026-08-09", "end": "2026-08-15"}
    scene.event("start", -8000)
    clean = scene.audit(None, **period)
    repeated(scene, "loop", 100, turns=2)
    repeated(scene, "owed", 200, turns=1, amount="7.00")
    repeated(scene, "credit", 300, turns=2, amount="-3.00")
    for amount in (5, 6, 7):
        scene.healthy(f"priced{amount}", 100 * amount, amount=f"{amount}.00", has_effect=amount < 7)
    record_decision(scene.folder / ".reconcile", "623034ccb86d", "written_off", "Too small")  # of loop
    return (clean, write_reports(clean, scene.folder / "clean")), reported(scene, month=None, **period)


def test_a_rerun_shows_decisions_and_what_changed_and_no_loss_is_netted(week):
    _, report = week[1]
    assert "Decided: written off. Too small" in case_text(week[1], "loop")
    assert "Waived Still open Never collected EUR 17.00 0.00 10.00 7.00 7.00" in text_of(report, "money")
    assert "The verdict went from clean to findings" in text_of(report, "changes")


def test_a_negative_duplicate_lowers_no_total_and_is_not_reversed(week):
    assert "A negative amount, so not counted here: 1 duplicate of charge." in text_of(week[1][1], "money")
    assert "Undo the duplicate" in case_text(week[1], "credit")
    assert "reversed" not in case_text(week[1], "credit").lower()


def test_a_cause_keeps_its_rank_when_its_money_is_settled(week):
    assert "Fix this first The model asked again 2 duplicates, worth 10.00 EUR" in text_of(week[1][1], "verdict")


def test_an_export_without_refunds_is_no_proof_that_there_were_none(week):
    assert "If their export leaves reversals out, less may be open." in text_of(week[1][1], "money")


def test_what_two_tools_leave_open_is_told_apart(week):
    audit, _ = week[1]
    owed = audit.findings.filter(match_values="owed")
    summary = audit.summary | {"tools": dict.fromkeys(("charge", "refund"), audit.summary["tools"]["charge"])}
    totals = overview(summary, pl.concat([owed, owed.with_columns(tool=pl.lit("refund"))]))
    assert totals.open_by_tool == {"charge": [("EUR", 7)], "refund": [("EUR", 7)]}


def test_a_cause_takes_the_remedy_of_a_variant_only_if_most_have_it(month):
    loops = month[0].findings.filter(cause="model_loop")
    for variants, expected in ((["double_dispatch"] * 2 + [None], True), (["double_dispatch", None, None], False)):
        assert (harm(loops.with_columns(variant=pl.Series(variants)), "model_loop").variant in OWN_REMEDIES) == expected


def test_a_clean_verdict_claims_only_what_the_evidence_could_show(week):
    summary = deepcopy(week[0][0].summary)
    summary["tools"]["charge"]["calls"] = None
    assert verdict_sentence(summary) == "Nothing was done twice."
    summary["assessments"]["input_duplicate"]["status"] = "not_assessed"
    assert verdict_sentence(summary) == "No duplicate was found, but the evidence cannot show 1 of the seven causes."


@pytest.mark.parametrize(
    ("start", "end", "reach"),
    [
        ("08-07", "08-16", ""),
        ("08-07", "09-01", " The period's evidence ends on 2026-08-13."),
        ("08-01", "09-01", " The period's evidence begins on 2026-08-10 and ends on 2026-08-13."),
    ],
)
def test_a_clean_verdict_names_the_date_where_all_evidence_stops_early(week, start, end, reach):
    summary = deepcopy(week[0][0].summary)
    summary["period"] |= {"start": f"2026-{start}T00:00:00Z", "end": f"2026-{end}T00:00:00Z"}
    assert verdict_sentence(summary) == "Nothing was done twice, and nothing was found lost." + reach


def test_a_clean_period_of_a_few_days_says_how_far_that_holds(week):
    _, report = week[0]
    assert "Nothing was done twice" in text_of(report, "verdict")
    assert "Audit of 2026-08-09 to 2026-08-15 " in text_of(report, "verdict")
    assert "7 of the 7 causes of duplicates are ruled out" in text_of(report, "verdict")
    assert "Day Aug9 10 11 12 13 14 " in text_of(report, "days")
    assert text_of(report, "cases") == "Cases There are none."


def test_without_a_target_nothing_reads_as_zero_or_clean(scene):
    _, report = reported(scene.without("effects", "messages", "tasks"))
    text = text_of(report, "verdict")
    assert "Cannot tell" in text
    assert re.search("Tasks unknown .* Calls 4 .* Effects unknown .* Customers affected unknown", text)
    assert "charge has no target" in text_of(report, "gaps")
    assert "charge 4 unknown unknown" in text_of(report, "tools")
    assert "Ruled out" not in text_of(report, "causes")


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    """A target alone over a long period, with long values and many currencies."""
    scene = Scene(tmp_path_factory.mktemp("target")).unique().without("messages", "tasks", "traces", "events")
    long = "&" * 1000
    for number in range(4000):
        scene.effect(f"{number}{long}", f"{number // 4}{long}", number, currency=f"{number}{long}", customer=long)
    return reported(scene, month=None, start="2026-01-01", end="2026-10-01")


def test_a_target_alone_claims_no_fork_and_knows_of_no_loss(target):
    audit, report = target
    case = text_of(report, re.search(r'id="(case-\w+)"', report.read_text())[1])
    assert "It fits:" in case
    assert "forks" not in case
    assert audit.summary["coverage"]["next_source"]["advice"] in text_of(report, "cause-undetermined")
    assert "8 days from" in text_of(report, "days")
    assert "10.00 0.00 10.00 unknown" in text_of(report, "money")
    assert "<td>10.00</td><td>unknown</td>" in audit._repr_html_()


def test_one_call_repeated_without_end_stays_small_and_shows_the_worst(scene):
    resent(scene, "storm", 0, times=50_000)
    repeated(scene, "dear", DAY, turns=2, amount="900.00")
    audit, report = reported(scene)
    assert report.stat().st_size < 10_000_000
    assert re.search("the worst [\\d,]+ of 50,000 cases; findings.csv has all", text_of(report, "cut"))
    assert (report.parent / "findings.csv").read_text().count("\n") == 1 + 50_000
    cases = re.findall('id="case-(\\w+)"', report.read_text())
    assert cases[0] == audit.findings.filter(match_values="dear")["case_id"].item()
    assert re.search("forks here.* steps left out .* this case .* steps left out", text_of(report, f"case-{cases[-1]}"))


def test_long_values_and_many_currencies_stay_small(target):
    _, report = target
    assert report.stat().st_size < 10_000_000
    assert "of 3,000 cases" in text_of(report, "cut")
    assert "with amounts in 3,000 currencies still open" in text_of(report, "verdict")


def test_bars_start_where_the_last_one_ended_and_the_scale_says_where_it_is_cut():
    fall = waterfall({"calls": 1000, "lost": -10, "unverified": 0, "orphans": 5}, "effects")
    assert fall.floor == 980
    assert [(bar.line, bar.count, bar.left, bar.width) for bar in fall.bars] == [
        ("calls", 1000, 0, 100),
        ("lost", -10, 50, 50),
        ("orphans", 5, 50, 25),
        ("effects", 995, 0, 75),
    ]


def test_a_month_without_records_is_not_a_month_without_duplicates():
    rows = [(date(2026, 6, 1), "charge", 100, 2, 20.0), (date(2026, 8, 1), "charge", 100, 0, 0.0)]
    trend = pl.DataFrame(rows, ["month", "tool", "operations", "duplicates", "per_thousand"], orient="row")
    assert [month.per_thousand for month in trends(trend)["charge"]] == [20, None, 0]
