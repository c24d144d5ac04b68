"""`explain`, `resolve` and `--since`, as someone on call uses them."""

import json
import re
import shlex
import shutil
from datetime import UTC, datetime
from decimal import Decimal
from types import SimpleNamespace

import pytest
from billing import command, double_charge, reusing
from scene import DAY, START, Scene, iso

import reconcile

HOSTILE = "=cus\x1b[2J[bold]<b>"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Nobody has audited it."""
    scene = Scene(tmp_path_factory.mktemp("shop") / "it's a shop").background()
    run = double_charge(scene, "A", 0, customer="ann")
    double_charge(scene, "B", 100, customer="bob", reversed_at=40 * DAY)
    double_charge(scene, "C", 200, customer="cy", reversed="4.00")
    double_charge(scene, "D", 300, customer="dee")
    double_charge(scene, "E", 25 * DAY, customer="dee")
    double_charge(scene, "19.9", 400, customer=HOSTILE)
    double_charge(scene, "mail", 500, amount=None, reversed="true")
    scene.healthy("lost", 600, has_effect=False)
    scene.healthy("late", 26 * DAY)
    for number in range(8):
        double_charge(scene, f"O{number}", 24 * DAY + 100 * number, "big", reversed="true" if number < 7 else None)
    double_charge(scene, "credit", 23 * DAY, amount="-3.00")
    # A kill, after which one order is charged again and the other is reported charged, and is not.
    scene.message("swap", at := 22 * DAY)
    scene.task("swap", at, worker="w2:202")
    scene.effect("S-1", "S", at + 1, customer="sam")
    scene.kill(at + 2, "w2:202")
    replay = scene.task("swap", at + 30, ack=at + 39).run(end=at + 38)
    replay.turn(at + 31).call("S", at + 31, at + 33, returns="S-2").call("T", at + 34, at + 35, returns="T-1")
    scene.effect("S-2", "S", at + 32, customer="sam")
    config = scene.write()
    command("explain", "A", "--config", config)
    return SimpleNamespace(config=config, trace=run.trace, call=run.last_span)


@pytest.fixture
def config(shop, tmp_path):
    """The shop, which the test may change. It is put back, since `explain` would link a copy in another place anew."""
    before = shutil.copytree(shop.config.parent, tmp_path / "before")
    yield shop.config
    shutil.rmtree(shop.config.parent)
    shutil.copytree(before, shop.config.parent)


def explain(config, value):
    done = command("explain", value, "--config", config)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def resolve(config, case, decision, *options):
    return command("resolve", case, "--as", decision, "--config", config, *options)


def case_of(config, value):
    return explain(config, value).split("Case ")[1].partition(":")[0]


def test_explain_needs_no_month_and_no_audit(shop, cli):
    text = cli("explain", "ann", "--config", shop.config).stdout
    assert text.startswith("ann: 1 duplicate, 1 open, 10.00 EUR of charge to reverse.\n")
    assert "reverse 10.00 EUR of A-2" in text
    assert "(timeout_retry, certain)" in text
    steps = [line.split()[2] for line in text.splitlines() if line.startswith("  2026-08-10")]
    assert steps == ["message", "task", "turn", "call", "effect", "turn", "call", "effect", "ack"]
    assert "A-2 duplicate, 10.00 EUR  [effects.csv, line 7]" in text
    with pytest.raises(reconcile.ReconcileError, match="holds no audit"):
        reconcile.latest_audit(config=shop.config)


def test_no_word_takes_the_money_for_the_customers_since_the_tool_may_pay_it_out(shop):
    for value in ("ann", "bob"):
        words = explain(shop.config, value).replace("--as refunded", "").partition("Evidence")[0]
        assert not re.search("refund|give back|owed", words)


def test_every_id_leads_to_the_same_case(shop):
    case = case_of(shop.config, "ann")
    for value in (case, "A-1", "A-2", shop.call, shop.trace, "m-A", "m-A#1", "r-m-A", "A", " A "):
        text = explain(shop.config, value)
        assert [line[5:17] for line in text.splitlines() if line.startswith("Case ")] == [case], value


def test_a_number_is_found_with_its_trailing_zeros(shop):
    assert "19.9-2" in explain(shop.config, "19.90")


def test_a_customer_is_followed_across_months(shop):
    assert explain(shop.config, "dee").startswith("dee: 2 duplicates, 2 open, 20.00 EUR")


def test_a_part_refund_leaves_the_rest_to_reverse(shop):
    assert "reverse 6.00 EUR of C-2" in explain(shop.config, "cy")


@pytest.mark.parametrize("value", ["bob", "mail"])
def test_a_reversed_duplicate_is_not_to_be_refunded(shop, value):
    text = explain(shop.config, value)
    assert "none open" in text
    assert "Already reversed" in text
    assert "reconcile resolve" not in text


def test_a_negative_duplicate_is_not_taken_for_reversed(shop):
    text = explain(shop.config, "credit")
    assert text.startswith("credit: 1 duplicate, 1 open.\n")
    assert "reversed" not in text


def test_a_replay_shows_what_else_its_request_suffered_and_no_note(shop):
    text = explain(shop.config, "sam")
    assert text.startswith(
        "sam: 1 duplicate, 1 open, 10.00 EUR of charge to reverse. Related, by the same request: 1 finding."
    )
    assert "lost effect of charge(T) (open)" in text
    assert "untraced effect" not in text


def test_only_decisions_that_would_be_taken_are_suggested(shop):
    assert "--as DECISION  # rightful or written_off" in explain(shop.config, "lost")


def test_explain_says_how_to_see_who_else_is_affected(shop):
    assert "reconcile audit --from 2026-08-03 --config" in explain(shop.config, "ann")


def test_a_value_without_a_finding_shows_its_effects_and_the_reach_of_the_evidence(shop):
    text = explain(shop.config, "bg1")
    assert text.startswith("bg1: no finding in the evidence")
    assert "ch-bg1 charge(bg1), 10.00 EUR" in text
    assert "from 2026-08-10 10:00 to 2026-09-05 12:00 (UTC). Nothing outside that is audited." in text


def test_a_call_that_no_target_covers_is_not_passed_as_sound(scene):
    text = explain(scene.without("effects").write(), "bg1")
    assert "cannot confirm it" in text
    assert "no effect of it is confirmed" in text
    assert "gaps, which could hide a duplicate" in text
    assert text.splitlines()[0].endswith("but that evidence has gaps.")


def test_a_value_that_is_nowhere_is_an_error_with_a_guess(shop, cli):
    done = cli("explain", "CH-BG1", "--config", shop.config)
    assert (done.returncode, done.stdout) == (2, "")
    assert "nothing is known about it. Did you mean 'ch-bg1'?" in done.stderr


@pytest.mark.parametrize("value", ["", "%", "' or true --", "\udcff"])
def test_a_value_is_neither_a_pattern_nor_sql(shop, value):
    assert command("explain", value, "--config", shop.config).returncode == 2


def test_evidence_cannot_drive_the_terminal(shop):
    text = explain(shop.config, HOSTILE)
    assert "\x1b" not in text
    assert r"customer =cus\x1b[2J[bold]<b>" in text


def test_many_cases_are_cut_with_the_open_ones_first(shop):
    text = explain(shop.config, "big")
    assert text.startswith("big: 8 duplicates, 1 open")
    assert "O7-2" in text.splitlines()[2]
    assert "Not shown: 3 more cases" in text


def test_the_suggested_command_works_and_explain_shows_it_at_once(config):
    [line] = [line for line in explain(config, "ann").splitlines() if "Then record" in line]
    cached = list(config.parent.glob(".reconcile/cache/*"))
    assert command(*shlex.split(line)[3:], "--note", "re_77").returncode == 0
    text = explain(config, "ann")
    assert text.startswith("ann: 1 duplicate, none open.")
    assert "Decided: refunded" in text
    assert 'Note: "re_77"' in text
    assert "Do not reverse it again" in text
    assert list(config.parent.glob(".reconcile/cache/*")) == cached


def test_decisions_close_money_and_leave_the_counts(config):
    before = reconcile.audit("2026-08", config)
    for case, decision in (("A-2", "refunded"), ("cy", "written_off"), ("D-1", "rightful")):
        assert resolve(config, case, decision, "--note", f"it's {case}\n").returncode == 0
    assert "lacks 3 later decisions" in command("sql", "select 1", "--config", config).stderr
    after = reconcile.audit("2026-08", config)
    assert "Warning" not in command("sql", "select 1", "--config", config).stderr

    query = "select effect_id, decision, decision_note, reversed_amount, open_amount from findings where decision > ''"
    assert after.sql(query).rows() == [
        ("A-2", "refunded", "it's A-2\n", 10, 0),
        ("C-2", "written_off", "it's cy\n", 4, 0),
        ("D-2", "rightful", "it's D-1\n", 0, 0),
    ]
    [was], [now] = before.summary["money"], after.summary["money"]
    keys = ("duplicated", "reversed", "waived", "open")
    assert [Decimal(was[key]) for key in keys] == [50, 14, 0, 36]
    assert [Decimal(now[key]) for key in keys] == [50, 24, 16, 10]
    assert after.summary["decisions"] == {"refunded": 1, "rightful": 1, "written_off": 1}
    for key in ("verdict", "findings", "causes", "tools", "warnings"):
        assert after.summary[key] == before.summary[key]
    assert after.findings["case_id"].equals(before.findings["case_id"])
    assert any(change.startswith("The decision changed in 3 cases") for change in after.summary["changes"])

    # A refund that is newer than the audit counts.
    assert "Open: 10.00 EUR" in explain(config, "19.9")
    with (config.parent / "effects.csv").open("a") as file:
        file.write(f"19.9-2,19.9,{iso(404.5)},10.00,EUR,,,{iso(60 * DAY)},,\n")
    assert "Already reversed" in explain(config, "19.9")


def test_a_later_decision_replaces_an_earlier_and_can_be_taken_back(config):
    case = case_of(config, "ann")
    resolve(config, case, "rightful")
    assert "Before, it was rightful" in resolve(config, case, "refunded").stdout
    assert "Decided: refunded" in explain(config, case)
    assert "Before, it was refunded" in resolve(config, case, "open").stdout
    assert "Open: 10.00 EUR" in explain(config, case)
    log = [json.loads(line) for line in (config.parent / ".reconcile/decisions.jsonl").read_text().splitlines()]
    assert [(each["version"], each["decision"]) for each in log] == [(1, "rightful"), (1, "refunded"), (1, None)]


@pytest.mark.parametrize(
    ("case", "decision", "advice"),
    [
        ("0123456789ab", "refunded", "Check its spelling"),
        ("dee", "refunded", "it fits 2 cases. Give one of their ids"),
        ("bg1", "refunded", "belongs to no finding"),
        ("lost", "refunded", "no effect to refund"),
        ("ann", "open", "no decision to take back"),
        ("ann", "paid", "written_off"),
    ],
)
def test_a_decision_that_cannot_be_meant_is_refused(shop, case, decision, advice):
    done = resolve(shop.config, case, decision)
    assert done.returncode == 2
    assert advice in done.stderr
    assert not (shop.config.parent / ".reconcile/decisions.jsonl").exists()


@pytest.mark.parametrize(
    ("line", "advice"), [('{"version": 1, "ti', "line 2: is damaged"), ('{"version": 2}', "Upgrade reconcile")]
)
def test_decisions_that_cannot_be_read_stop_the_run(config, line, advice):
    resolve(config, "ann", "refunded")
    with (config.parent / ".reconcile/decisions.jsonl").open("a") as file:
        file.write(line)
    for arguments in (("explain", "ann"), ("audit", "--month", "2026-08")):
        done = command(*arguments, "--config", config)
        assert (done.returncode, done.stdout) == (2, "")
        assert advice in done.stderr


@pytest.mark.parametrize(
    ("decision", "noun", "month"), [("refunded", "recorded refund", "2026-09"), ("rightful", "waiver", "2026-08")]
)
def test_a_decision_that_loses_its_case_is_not_forgotten_in_silence(config, decision, noun, month):
    case = case_of(config, "ann")
    resolve(config, case, decision)
    config.write_text(config.read_text().replace("[tools.charge]", "[tools.charge_card]"))
    warning = f"No case fits 1 {noun} any more ({case})"
    assert warning in explain(config, "ann")
    out = config.parent / "redacted"
    assert warning in reconcile.audit(month, config, out=out, redact=True).summary["warnings"][0]
    assert [path.name for path in out.iterdir() if case in path.read_text()] == []
    error = command("explain", case, "--config", config).stderr
    assert f"no case has this id any more, though it was {decision}" in error
    assert "No kept audit has it" in error
    resolve(config, case, "open")
    assert warning not in explain(config, "ann")


def test_explain_adds_no_payout_to_a_charge(scene):
    run = double_charge(scene, "A", 0, customer="ann")
    for at in (8, 12):
        run.turn(at).call("A", at, at + 2, returns=f"pay-{at}", tool="pay")
    rows = "".join(f"pay-{n},A,{iso(n + 1)},3.00,EUR,ann\n" for n in (8, 12))
    scene.preamble = """
        sources.payouts = { role = "effects", path = "payouts.csv" }
        tools.pay = { effects = "payouts", match.order = "order", returns = "id" }
    """
    config = scene.write()
    (scene.folder / "payouts.csv").write_text("effect_id,order,time,amount,currency,customer\n" + rows)
    assert "open, 10.00 EUR of charge; 3.00 EUR of pay to reverse.\n" in explain(config, "ann")


def test_a_note_that_is_not_text_is_refused(config):
    assert resolve(config, "ann", "refunded", "--note", "\udcff").returncode == 2


def test_since_shows_who_else_is_affected(bare, tmp_path):
    now = (datetime.now(UTC) - START).total_seconds()
    for order, days in (("old", 9), ("ann", 3), ("bob", 1)):
        double_charge(bare, order, now - days * DAY, customer=order)
    config = bare.write()
    done = command("audit", "--since", "7d", "--config", config, "--out", tmp_path / "out")
    assert "Customers affected: 2" in done.stdout
    assert "Affected, latest first: bob, ann\n" in done.stdout
    with reusing(reconcile.latest_audit(config=config)):
        masked = command("audit", "--since", "7d", "--config", config, "--out", tmp_path / "out", "--redact")
    assert "Affected, latest first: [customer 2], [customer 1]\n" in masked.stdout
    query = "select customer, open_amount from findings"
    assert command("sql", query, "--csv", "--config", config).stdout == "customer,open_amount\nann,10.00\nbob,10.00\n"


@pytest.fixture(scope="module")
def lists(tmp_path_factory):
    """DAN is charged twice, as are three orders that the target spells otherwise. FAY has no row."""
    scene = Scene(tmp_path_factory.mktemp("lists")).background().unique().expecting()
    for at, orders, returned in ((0, ["CAT", "DAN"], "0-DAN"), (3600, ["DAN", "EVE", "FAY"], "3600-EVE")):
        scene.message(f"m{at}", at)
        scene.task(f"m{at}", at, ack=at + 9).run(end=at + 8).turn(at + 1).call(orders, at + 1, at + 2, returned)
        for order in orders[:2]:
            scene.effect(f"{at}-{order}", order, at + 1.5)
    for at, asked, given, held in ((7000, "#1001", "#1001", "1001"), (8000, "#1002", "1002", "1002")):
        scene.message(f"m{at}", at, orders=[asked])
        run = scene.task(f"m{at}", at, ack=at + 9).run(end=at + 8)
        for turn in (at + 1, at + 3):
            run.turn(turn).call(given, turn, turn + 1, f"ch{turn}")
            scene.effect(f"ch{turn}", held, turn + 0.5)
    for at in (9000, 9500):
        scene.message(f"m{at}", at)
        run = scene.task(f"m{at}", at, ack=at + 9).run(end=at + 8)
        run.turn(at + 1).call(["#1003", f"X{at}"], at + 1, at + 2, f"{at}-1003")
        for order in ("1003", f"X{at}"):
            scene.effect(f"{at}-{order}", order, at + 1.5)
    return scene.write()


@pytest.mark.parametrize("value", ["CAT", "EVE", "FAY", "3600-EVE"])
def test_an_element_of_a_list_does_not_take_the_case_of_another(lists, value):
    text = explain(lists, value)
    assert "duplicate" not in text.splitlines()[0]
    assert "duplicate of charge(DAN), 3600-DAN, 10.00 EUR (open)" in text.partition("\nRelated")[2]
    assert resolve(lists, value, "refunded").returncode == 2
    assert explain(lists, "DAN").startswith("DAN: 1 duplicate, 1 open")


@pytest.mark.parametrize("order", ["1001", "1002", "1003"])
def test_a_value_is_found_as_its_call_or_its_request_spells_it(lists, order):
    assert explain(lists, f"#{order}").startswith(f"#{order}: 1 duplicate, 1 open")
    assert case_of(lists, f"#{order}") == case_of(lists, order)
