"""Calls and tasks with equal values that lie within one another. A short one must not hide the long one around it."""

import json
import random

import pytest
from call_logs import audited, line, request
from scene import found


def untraced(scene, message, at, until, **task):
    return scene.task(message, at, ack=until, worker=f"{message}{at}:1", **task)


def traced(scene, message, at, until, **call):
    run = untraced(scene, message, at - 1, until + 1.1).run(end=until + 1)
    run.turn(at - 0.1).call("A", at, until, **(call or {"result": "done"}))


@pytest.fixture
def shop(scene):
    scene.tool.clear()
    return scene.expecting()


def asks(scene, **times):
    for name, at in times.items():
        scene.message(name, at, orders=["A"])


def effects(scene, **times):
    for name, at in times.items():
        scene.effect(name, "A", at)


def test_a_slow_task_acts_after_the_one_that_took_its_message_has_died(shop):
    asks(shop.without("traces"), m=0)
    untraced(shop, "m", 0, 76, attempt=1)
    shop.task("m", 60, worker="w2:202", attempt=2)
    shop.kill(64, "w2:202")
    effects(shop, quick=63, slow=72)
    assert shop.found() == ["duplicate slow multi_instance lease_expired likely"]


def test_what_a_slow_task_did_twice_is_no_orphan_beside_a_short_one(shop):
    asks(shop.without("traces"), slow=0, short=10)
    untraced(shop, "slow", 0, 76)
    untraced(shop, "short", 10, 14)
    effects(shop, short=12, first=70, second=72)
    assert [each.split()[:2] for each in shop.found()] == [["duplicate", "second"]]


@pytest.mark.parametrize("times", [{"late": 20}, {"once": 11, "twice": 13}])
def test_a_short_task_gets_what_it_expects_before_the_long_one_gets_more(shop, times):
    asks(shop.without("traces"), slow=0)
    shop.message("short", 10, orders=["A"] * len(times))
    untraced(shop, "slow", 0, 76)
    untraced(shop, "short", 10, 14)
    effects(shop, slow=70, **times)
    assert shop.found() == []


def test_a_long_call_leaves_a_short_task_the_only_effect_that_it_could_have_made(shop):
    asks(shop, long=0, short=4)
    traced(shop, "long", 1, 22)
    untraced(shop, "short", 4, 8)
    effects(shop, short=5, long=14)
    assert shop.found() == ["untraced_effect short"]


def test_an_effect_in_a_failed_call_may_be_that_of_an_untraced_task(shop):
    asks(shop, unseen=0, failed=3)
    untraced(shop, "unseen", 0, 16)
    traced(shop, "failed", 4, 18, error="503")
    effects(shop, either=9)
    audit = shop.audit()
    assert (audit.verdict, found(audit)) == ("incomplete", [])
    assert any("no sure effect for 1 operation" in gap for gap in audit.summary["coverage"]["gaps"])


def test_a_surplus_and_a_want_of_two_untraced_requests_accuse_neither(shop):
    asks(shop.without("traces"), early=0, late=10)
    untraced(shop, "early", 0, 3)
    untraced(shop, "late", 10, 15)
    effects(shop, late=12, early=14)
    assert [each.split()[0] for each in shop.found()] == ["possible_duplicate"]


def test_a_short_loss_does_not_take_the_effect_of_the_long_call_around_it(shop):
    asks(shop, long=0, lost=7)
    traced(shop, "long", 1, 59)
    traced(shop, "lost", 8, 9)
    effects(shop, long=48)
    assert shop.audit().findings.select("finding", "request_id").rows() == [("lost_effect", "r-lost")]


def test_a_task_that_finished_takes_an_effect_before_one_that_was_killed(shop):
    asks(shop.without("traces"), done=0, killed=2)
    untraced(shop, "done", 0, 5)
    shop.task("killed", 2, worker="w2:202")
    shop.kill(4, "w2:202")
    untraced(shop, "killed", 62, 67)
    effects(shop, done=3, replayed=65)
    assert shop.found() == []


def test_a_timeout_takes_the_late_effect_that_no_silent_retry_explains(shop):
    asks(shop, m=0)
    run = untraced(shop, "m", 0, 20).run(end=19)
    run.turn(0.9).call("A", 1, 11, error="ReadTimeout").turn(11.9).call("A", 12, 17, result="done")
    effects(shop, retry=13, silent=16, late=27)
    assert shop.found() == ["duplicate silent library_retry certain", "duplicate late timeout_retry likely"]


def test_a_silent_retry_may_be_all_that_shows_a_task_whose_end_is_unknown(shop):
    asks(shop.without("events"), m=0)
    shop.task("m", 0, worker="w2:202")
    traced(shop, "m", 61, 68)
    effects(shop, first=62, second=67)
    assert "duplicate second undetermined library_retry|multi_instance" in shop.found()


@pytest.mark.parametrize(
    ("outcome", "findings"), [({}, []), ({"error": "409 exists"}, ["orphan_effect slow1", "orphan_effect slower1"])]
)
def test_a_line_written_when_a_slow_call_returned_has_an_effect_from_early_in_its_task(logged, outcome, findings):
    logged.tool.clear()
    log = []
    for number, at in enumerate(range(-5500, 6000, 1000)):
        request(logged, f"bg{number}", at, 2)
        log.append(line(f"bg{number}", at + 2.5, message_id=f"bg{number}"))
    for name, at in (("slow", 0), ("slower", 5)):
        request(logged, name, at, 11, order="A", ack=65, worker=name)
        log.append(line("A", at + 63, message_id=name, **outcome))
    assert found(audited(logged, log)) == findings


@pytest.mark.parametrize("traced_share", [0, 0.5, 1])
def test_equal_requests_that_each_acted_once_are_never_accused(shop, traced_share):
    chance = random.Random(traced_share)
    for story in range(100):
        for number in range(chance.randint(1, 4)):
            at = story * 1000 + chance.uniform(0, 10)
            until = at + chance.choice([1, 3, 25]) * chance.uniform(0.5, 1)
            name = f"m{story}-{number}"
            asks(shop, **{name: at - 1})
            if chance.random() < traced_share:
                traced(shop, name, at, until)
            else:
                untraced(shop, name, at - 1, until + 1)
            effects(shop, **{name: chance.uniform(at, until)})
    assert {each.split()[0] for each in shop.found()} <= {"untraced_effect"}


def test_a_task_that_died_after_one_of_two_calls_takes_no_other_requests_effect(shop):
    shop.message("twice", 0, orders=["A", "A"])
    shop.task("twice", 0, worker="w2:202").run().turn(0.9).call("A", 1, 2, result="done")
    shop.kill(6, "w2:202")
    traced(shop, "twice", 61, 62)
    asks(shop, other=0)
    untraced(shop, "other", 0, 5)
    effects(shop, first=1.5, other=4, second=61.5)
    assert [each for each in shop.found() if "other" in each] == ["untraced_effect other"]


def test_without_a_queue_the_effects_of_sampled_out_requests_are_no_duplicates(bare):
    chance = random.Random(0)
    for number in range(100):
        at, name = number * 3 + chance.uniform(0, 6), f"e{number}"
        if chance.random() < 0.7:
            traced(bare, name, at, at + 1, returns=name)
        effects(bare, **{name: at + 0.5})
    assert {each.split()[0] for each in bare.without("messages", "tasks", "events").found()} == {
        *("possible_duplicate", "untraced_effect")
    }


def test_sampling_shows_in_its_own_month_though_equal_calls_are_always_near(bare):
    for number in range(100):
        bare.healthy(f"july{number}", -20 * 86400 + 600 * number)
    for number in range(12):
        if number % 2 == 0:
            traced(bare, f"e{number}", number, number + 0.7, returns=f"e{number}")
        effects(bare, **{f"e{number}": number + 0.5})
    assert "duplicate" not in bare.without("messages", "tasks", "events").audit().findings["finding"]


def test_a_logged_failure_just_before_a_kill_does_not_show_that_the_run_failed(logged):
    rows = []
    for name, at, exit in (("killed", 0, {"signal": "SIGKILL"}), ("failed", 7200, {"code": 1})):
        logged.message(name, at)
        logged.task(name, at, worker=(worker := f"{name}:101"))
        logged.event("start", at - 100, worker)
        logged.event("exit", at + 12, worker, **exit)
        logged.task(name, at + 60, ack=at + 65, worker="w2:202")
        logged.effect(f"{name}1", name, at + 5)
        logged.effect(f"{name}2", name, at + 62)
        rows.append(line(name, at + 1, end=at + 11, error="ReadTimeout", worker=worker, message_id=name))
        rows.append(line(name, at + 61, f"{name}2", at + 63, worker="w2:202", message_id=name))
    logged.folder.mkdir()
    (logged.folder / "log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    logged.preamble = '[sources.log]\nrole = "calls"\npath = "log.jsonl"'
    assert [each.split()[:3] for each in logged.found()] == [
        ["duplicate", "killed2", "restart_replay"],
        ["duplicate", "failed2", "timeout_retry"],
    ]
