"""Requests with equal values, close in time, on targets that lag. Without ids, only time says whose an effect is."""

import pytest

UNEVEN = (0, 5, 10, 15, 20)


def ask(scene, name, *calls, order="A"):
    """A call is its start, its end, and maybe its error."""
    start, end = calls[0][0] - 1, calls[-1][1] + 1
    scene.message(name, start, orders=[order])
    run = scene.task(name, start, ack=end + 0.1, worker=f"{name}:1").run(end=end)
    for at, until, *error in calls:
        run.turn(at - 0.1).call(order, at, until, **({"error": error[0]} if error else {"result": "done"}))


def effects(scene, order="A", **times):
    for name, at in times.items():
        scene.effect(name, order, at)


@pytest.fixture
def lagging(bare):
    """Makes healthy traffic whose effects come so long after the middle of their calls, in turn."""

    def month(*lags):
        bare.without("events").tool.clear()
        for number in range(20):
            at = (number - 10) * 5000 + 2500.3
            ask(bare, f"bg{number}", (at, at + 1), order=f"bg{number}")
            bare.effect(f"e{number}", f"bg{number}", at + 0.5 + lags[number % len(lags)])
        return bare

    return month


def kinds(scene):
    audit = scene.audit()
    return audit.verdict, audit.findings.select("finding", "request_id").rows()


def test_an_effect_just_before_its_call_is_not_the_next_calls(lagging):
    scene = lagging(0)
    ask(scene, "a", (1, 2))
    ask(scene, "b", (2.2, 3.2))
    effects(scene, a=0.85, b=2.7)
    assert kinds(scene) == ("clean", [])


@pytest.mark.parametrize(("lag", "at"), [(0, 12), (0, 4.5), (15, 3)])
def test_a_timeout_takes_an_effect_before_another_requests_answered_failure(lagging, lag, at):
    scene, shift = lagging(lag).expecting(), 2 * lag
    ask(scene, "timed-out", (1, 11, "ReadTimeout"))
    ask(scene, "retried", (4 - shift, 5 - shift, "503"), (7 - shift, 8 - shift))
    effects(scene, retried=7.5 - shift + lag, own=at)
    assert kinds(scene) == ("findings", [("unacknowledged_effect", "r-timed-out")])


def test_a_loss_does_not_cancel_a_later_silent_retry(lagging):
    scene = lagging(0)
    ask(scene, "lost", (1, 2))
    ask(scene, "twice", (101, 111))
    effects(scene, first=101.5, second=110.5)
    assert kinds(scene) == ("incomplete", [("possible_duplicate", "r-twice")])


def test_but_a_target_that_is_often_so_late_explains_both(lagging):
    scene = lagging(0, 0, 0, 70)
    ask(scene, "late", (1, 2))
    ask(scene, "slow", (101, 111))
    effects(scene, slow=101.5, late=110.5)
    assert kinds(scene) == ("clean", [])


def test_a_declined_call_does_not_take_another_requests_silent_retry(lagging):
    scene = lagging(0)
    for case, declined_at in (("before", 1), ("during", 105)):
        ask(scene.case(case), f"declined-{case}", (declined_at, declined_at + 1, "card declined"), order=case)
        ask(scene, f"twice-{case}", (101, 111), order=case)
        effects(scene, case, **{f"first-{case}": 101.5, f"second-{case}": 110.5})
    assert kinds(scene) == ("findings", [("duplicate", "r-twice-before"), ("duplicate", "r-twice-during")])


def test_a_number_in_an_error_makes_it_no_refusal(lagging):
    scene = lagging(0)
    for case, error in (("time", "502 Bad Gateway after 400 ms"), ("line", "socket hang up in client.py, line 402")):
        ask(scene.case(case), f"retried-{case}", (1, 2, error), (3, 4), order=case)
        ask(scene, f"sound-{case}", (15, 21), order=case)
        effects(scene, case, **{f"second-{case}": 3.5, f"sound-{case}": 16, f"first-{case}": 20})
    assert kinds(scene) == ("findings", [("duplicate", "r-retried-time"), ("duplicate", "r-retried-line")])


@pytest.mark.parametrize(
    ("later", "finding"), [([(50, 51)], "possible_duplicate"), ([(50, 55, "ConnectTimeout"), (57, 58)], "duplicate")]
)
def test_a_clock_that_is_ahead_gives_no_silent_retry_to_a_later_call(lagging, later, finding):
    scene = lagging(60)
    ask(scene, "twice", (1, 11))
    ask(scene, "later", *later)
    effects(scene, first=61.5, second=70.5, **({"own": 117.5} if later[1:] else {}))
    assert kinds(scene)[1] == [(finding, "r-twice")]


def test_a_call_that_returned_a_jobs_id_keeps_its_late_effect(bare):
    for name, at, order, lag in [*((f"bg{n}", n * 5000 - 22_000, n, 0) for n in range(10)), ("a", 0, "A", 29)]:
        bare.message(name, at)
        bare.task(name, at, ack=at + 4).run(end=at + 3).turn(at + 1).call(order, at + 1, at + 2, returns=f"job-{name}")
        bare.effect(name, order, at + 1.5 + lag)
    bare.message("b", 27)
    bare.task("b", 27, ack=36).run(end=35).turn(28).call("A", 28, 34, returns="job-b")
    bare.effect("b", "A", 33)
    assert bare.without("events").found() == []


def test_two_requests_for_a_unique_operation_are_no_silent_retry_for_a_late_effect(lagging):
    scene = lagging(0).unique()
    ask(scene, "a", (1, 2))
    ask(scene, "b", (28, 34))
    effects(scene, b=30, a=33)
    assert scene.audit().findings["cause"].to_list() == ["input_duplicate"]


def test_one_loss_among_late_effects_is_one_loss(lagging):
    scene = lagging(*UNEVEN)
    for at in (1, 45, 60):
        ask(scene, f"m{at}", (at, at + 1))
    effects(scene, first=6, second=53)
    assert [kind for kind, _ in kinds(scene)[1]] == ["lost_effect"]


def test_quick_effects_of_a_slow_target_go_to_their_own_calls(lagging):
    scene = lagging(15)
    for at in (1, 71, 88):
        ask(scene, f"m{at}", (at, at + 1))
    effects(scene, usual=16.5, quick=71.5, quick_too=88.5)
    assert kinds(scene) == ("clean", [])


def test_a_quick_effect_is_no_silent_retry_of_the_call_before(lagging):
    scene = lagging(8)
    ask(scene, "loop", (1, 2), (3, 4))
    effects(scene, usual=9.2, quick=9.9)
    assert scene.found() == ["duplicate quick model_loop likely"]


@pytest.mark.parametrize(
    ("lags", "is_unique", "finding"),
    [(UNEVEN, True, "duplicate"), (UNEVEN, False, "possible_duplicate"), ((0,), True, "orphan_effect")],
)
def test_a_silent_retry_may_land_as_late_as_the_targets_other_effects(lagging, lags, is_unique, finding):
    scene = lagging(*lags).unique() if is_unique else lagging(*lags)
    ask(scene, "twice", (1, 7))
    effects(scene, first=6, second=25)
    assert [kind for kind, _ in kinds(scene)[1]] == [finding]


def test_a_rival_for_the_original_leaves_a_repeat_of_a_repeat_sure(lagging):
    scene = lagging(0)
    ask(scene, "lost", (1, 2))
    ask(scene, "thrice", (101, 111, "ReadTimeout"), (113, 114), (116, 117))
    effects(scene, first=101.5, second=113.5, third=116.5)
    assert [line.split()[:2] for line in scene.found()] == [["possible_duplicate", "second"], ["duplicate", "third"]]


def test_every_effect_that_may_be_a_rivals_is_doubted(lagging):
    scene = lagging(0)
    ask(scene, "a", (1, 2))
    ask(scene, "b", (1.5, 2.5))
    ask(scene, "c", (3, 4, "503"), (6, 7))
    ask(scene, "d", (12, 13, "503"), (15, 16))
    effects(scene, a=3.5, c=6.5, b=12.5, d=15.5)
    assert kinds(scene) == ("incomplete", [("possible_duplicate", "r-c"), ("possible_duplicate", "r-d")])


@pytest.mark.parametrize(("seconds", "verdict"), [(0.001, "incomplete"), (0.9, "clean")])
def test_another_requests_id_may_come_from_a_cache_if_it_comes_at_once(scene, seconds, verdict):
    scene.healthy("A", 0)
    scene.message("again", 5000, orders="A")
    scene.task("again", 5000, ack=5004).run(end=5003).turn(5001).call("A", 5001.1, 5001.1 + seconds, returns="ch-A")
    assert scene.expecting().audit().verdict == verdict
