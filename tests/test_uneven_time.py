"""Clocks that no one offset fits, jobs that repeat by the clock, and work that ends at another time than it seems."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from scene import COLUMNS, DAY, START, Run, found

HOUR = 3600
LONG_NIGHT = (datetime.fromisoformat("2026-10-25T00:30Z") - START).total_seconds()  # 02:30 in Berlin, the first time


def request(scene, name, at, order=None, worker="w1:101", skew=0, lag=0.4, ack=4, attempt=None, **options):
    """Its call runs from 1.1 s to 2 s and returns no id. `skew` is how far the worker's clock is ahead."""
    order, run = order or name, None
    if (attempt or 1) == 1:
        scene.message(name, at, orders=[order])
    task = scene.task(name, at, ack=ack and at + ack, worker=worker, attempt=attempt)
    if options.get("is_traced", True):
        own = at + skew
        run = task.run(at=own, end=own + 3.5).turn(own + 1)
        run.call(order if options.get("has_arguments", True) else None, own + 1.1, own + 2, result="done")
    if lag is not None:
        scene.effect(f"{name}-{attempt or 1}", order, at + 1.1 + lag)
    return run


def write_target_times(scene, format, zone="UTC"):
    at = COLUMNS["effects"].index("time")
    scene.rows["effects"] = [
        (*row[:at], datetime.fromisoformat(row[at]).astimezone(ZoneInfo(zone)).strftime(format), *row[at + 1 :])
        for row in scene.rows["effects"]
    ]


@pytest.fixture
def quiet(bare):
    bare.tool.clear()
    return bare.without("events")


@pytest.fixture
def busy(quiet):
    for number in range(20):
        request(quiet, f"bg{number}", (number - 10) * 5000 + 777.3, worker="w9:909")
    return quiet


def test_an_hourly_job_has_one_effect_in_each_reading_of_the_repeated_hour(quiet):
    quiet.preamble = 'timezone = "Europe/Berlin"'
    for hour in range(-4, 6):
        request(quiet, f"m{hour}", LONG_NIGHT + hour * HOUR + hour % 3 / 10, "digest")
    write_target_times(quiet, "%Y-%m-%d %H:%M:%S", "Europe/Berlin")
    assert quiet.found("2026-10") == []


def test_the_seconds_place_a_silent_retry_in_the_repeated_hour(quiet):
    quiet.preamble = 'timezone = "Europe/Berlin"'
    for hour in range(-2, 4):
        request(quiet, f"m{hour}", LONG_NIGHT + hour * HOUR + hour * 15, "digest")
    quiet.effect("m1-2", "digest", LONG_NIGHT + HOUR + 16.9)
    write_target_times(quiet, "%Y-%m-%d %H:%M:%S", "Europe/Berlin")
    assert quiet.found("2026-10") == ["duplicate m1-2 library_retry certain"]


@pytest.mark.parametrize("drift", [15, 5, -30])
def test_an_effect_is_not_moved_out_of_its_call_to_fill_another(quiet, drift):
    quiet.preamble = 'timezone = "Europe/Berlin"'
    for hour in range(-2, 4):
        request(quiet, f"m{hour}", LONG_NIGHT + hour * (HOUR + drift), "digest", lag=None if hour == 1 else 0.4)
    quiet.effect("m0-2", "digest", LONG_NIGHT + 1.9)
    write_target_times(quiet, "%Y-%m-%d %H:%M:%S", "Europe/Berlin")
    assert quiet.found("2026-10") == ["duplicate m0-2 library_retry certain", "lost_effect digest"]


def test_an_hourly_job_does_not_hide_a_clock_that_is_hours_off(busy):
    for hour in range(-24, 24):
        request(busy, f"m{hour}", hour * HOUR, "digest")
    write_target_times(busy, "%Y-%m-%d %H:%M:%S", "Europe/Berlin")
    assert busy.found() == []


@pytest.mark.parametrize("count_orders", [0, 3])
def test_nor_does_one_with_a_loss_and_a_duplicate(quiet, count_orders):
    for hour in range(40):
        request(quiet, f"m{hour}", hour * HOUR, "digest", lag=None if hour == 20 else 2 * HOUR + 0.4)
    quiet.effect("again", "digest", 32 * HOUR + 1.6)
    for number in range(count_orders):
        request(quiet, f"order{number}", 20_777 + number * 9000, lag=2 * HOUR + 0.4)
    assert quiet.found() == ["lost_effect digest", "duplicate again library_retry certain"]


def test_a_target_in_unnamed_local_time_loses_nothing_when_summer_time_ends(quiet):
    for day in range(-20, 5):
        request(quiet, f"m{day}", LONG_NIGHT + day * DAY + 8 * HOUR + day % 7 * 100)
    write_target_times(quiet, "%Y-%m-%d %H:%M:%S", "Europe/Berlin")
    assert quiet.found("2026-10") == []


def test_a_daily_jobs_loss_is_not_taken_for_a_clock_that_is_a_day_off(quiet):
    quiet.effect("earlier", "fee", -10 * DAY + 1.5)
    for day in range(-9, 9):
        request(quiet, f"m{day}", day * DAY, "fee", lag=None if day == 7 else 0.4)
    audit = quiet.audit()
    assert (found(audit), audit.findings["request_id"].to_list()) == (["lost_effect fee"], ["r-m7"])


def test_effects_that_the_usual_lag_does_not_fit_are_not_lost(quiet):
    for number in range(20):
        request(quiet, f"m{number}", number * 5000, lag=0.4 if number % 5 == 2 else 5.5)
    assert quiet.found() == []


def test_one_workers_clock_loses_nothing_and_makes_no_overlap(busy):
    request(busy, "ahead", 9000, worker="w3:303", skew=4)
    for at in (12_000, 22_000, 32_000):
        request(busy, f"far{at}", at, worker="w4:404", skew=200)
    request(busy, "A", 0, ack=3.6, attempt=1)
    request(busy, "A", 5, worker="w2:202", skew=-3, attempt=2)
    assert busy.found() == ["duplicate A-2 input_duplicate redelivered likely"]


def test_on_a_good_clock_a_call_takes_no_effect_of_someone_else(busy):
    request(busy, "lost", 0, lag=None)
    busy.effect("before", "lost", -240)
    request(busy, "absorbed", 9000).turn(9002.5).call("absorbed", 9002.6, 9003.2, result="done")
    busy.effect("after", "absorbed", 9240)
    request(busy, "hourly", 18_000, lag=None)
    busy.effect("next", "hourly", 18_001.5 + HOUR)
    request(busy, "retried", 60_000, attempt=2)
    request(busy, "earlier", 24_000, "retried")
    busy.effect("unrelated", "retried", 24_600)
    orphans = [f"orphan_effect {name}" for name in ("after", "before", "next", "unrelated")]
    assert sorted(busy.found()) == ["absorbed_repeat absorbed", "lost_effect hourly", "lost_effect lost", *orphans]


@pytest.mark.parametrize("shift", [-200, 200, HOUR])
def test_two_losses_in_a_row_are_no_clock_that_is_off(busy, shift):
    for name, at in (("A", 0), ("B", 20)):
        request(busy, name, at, lag=None)
        busy.effect(name, name, at + 1.5 + shift)
    assert sorted(busy.found()) == [f"{kind}_effect {name}" for kind in ("lost", "orphan") for name in "AB"]


def test_a_wait_before_the_run_hides_no_overlap(busy):
    busy.message("A", 0)
    busy.task("A", 0.3, ack=30.1, attempt=1).run(at=30, end=39).turn(36).call("A", 36.1, 37, result="done")
    second = busy.task("A", 31.3, ack=31.4, attempt=2, worker="w2:202")
    second.run(at=31.35, end=40).turn(37).call("A", 37.6, 38.5, result="done")
    busy.effect("A-1", "A", 36.5)
    busy.effect("A-2", "A", 38)
    assert busy.found() == ["duplicate A-2 multi_instance certain"]


@pytest.mark.parametrize("is_agent_named", [True, False])
def test_spans_without_a_resource_are_no_called_service(busy, is_agent_named):
    request(busy, "A", 0).turn(2.5).call("A", 2.6, 3.2, result="done")
    busy.effect("A-2", "A", 3)
    agent, web = list(busy.runs), Run(busy, "web:7", None)
    web.span(-100, -99, {"http.route": "/health"}, id=web.root, parent="", kind=2)
    for run in [web] if is_agent_named else agent:
        batch = run.export()
        del batch["resourceSpans"][0]["resource"]
        run.export = batch.copy
    assert busy.found() == ["duplicate A-2 model_loop certain"]


def test_a_called_service_that_logs_later_is_no_sign_of_life(busy):
    first = request(busy, "A", 0, attempt=1)
    request(busy, "A", 30, worker="w2:202", attempt=2)
    callee = Run(busy, "mailer:7", None)
    callee.trace = first.trace
    callee.span(60, 61, {"http.route": "/receipt"}, parent=first.last_span, kind=2)
    assert busy.found() == ["duplicate A-2 input_duplicate redelivered certain"]


def test_two_roots_of_one_trace_may_be_two_deliveries(busy):
    first, second = request(busy.without("tasks"), "A", 0, attempt=1), request(busy, "A", 300, attempt=2)
    for run in (first, second):
        run.spans[0].update(kind=1, parentSpanId="00000000deadbeef", flags=0x301)
        for span in run.spans:
            span["traceId"] = first.trace
    loop = request(busy, "B", 9000).turn(9002.5).call("B", 9002.6, 9003.2, result="done")
    loop.span(9020, 9021, {"http.route": "/webhook"}, parent="00000000deadbeef", kind=2)
    loop.spans[-1]["flags"] = 0x301
    busy.effect("B-2", "B", 9003)
    assert [line.split()[1:4] for line in busy.found()] == [
        ["A-2", "undetermined", "model_loop|restart_replay|input_duplicate"],
        ["B-2", "model_loop", "certain"],
    ]


@pytest.mark.parametrize(("format", "rival_at"), [("%Y-%m-%d", 20_000), ("%Y-%m-%d %H:%M", 40)])
def test_a_day_or_a_minute_does_not_tie_two_effects_to_one_call(busy, format, rival_at):
    request(busy, "first", 5, "A")
    if rival_at < 60:
        request(busy, "second", rival_at, "A", is_traced=False)
    else:
        busy.effect("second-1", "A", rival_at)
    write_target_times(busy, format)
    assert [line.split()[0] for line in busy.found()] == ["possible_duplicate"]


def test_a_failed_call_does_not_take_the_late_effect_of_another_request(busy):
    busy.expecting().message("first", 0, orders=["A"])
    run = busy.task("first", 0, ack=7).run(end=6)
    run.turn(1).call("A", 1.1, 1.2, error="429 Too Many Requests").turn(3).call("A", 3.1, 4, result="done")
    busy.effect("first-1", "A", 3.5)
    request(busy, "second", 60, "A", lag=4)
    request(busy, "blind", 9000, lag=8, has_arguments=False)
    assert busy.found() == []


def test_late_effects_go_to_their_calls_in_turn(busy):
    request(busy, "first", 0, "A", lag=70).turn(2.5).call("A", 2.6, 3.2, result="done")
    busy.effect("first-2", "A", 73)
    request(busy, "second", 65, "A", lag=70)
    assert busy.found() == ["duplicate first-2 model_loop likely"]


def test_a_late_effect_is_no_sure_repeat_while_a_call_without_values_may_be_for_another(busy):
    busy.expecting().message("m", 0, orders=["A", "B"])
    run = busy.task("m", 0, ack=8).run(end=7)
    run.turn(1).call(None, 1.1, 2, result="done").turn(3).call(None, 3.1, 4, result="done")
    busy.effect("own", "A", 1.5)
    busy.effect("human", "A", 95)
    assert [line.split()[:2] for line in busy.found()] == [["missing_effect", "B"], ["possible_duplicate", "human"]]


def test_a_slow_queue_clock_is_no_early_acknowledgement(quiet):
    for number in range(12):
        request(quiet, f"bg{number}", (number - 6) * 5000 + 777.3, skew=2, lag=2.4)
    request(quiet, "A", 0.3, lag=2.4, is_traced=False)
    quiet.effect("human", "Z", 10)
    assert quiet.found() == ["untraced_effect A-1", "orphan_effect human"]


def test_an_acknowledgement_on_receipt_does_not_end_a_task(quiet):
    for number in range(5):
        request(quiet.unique(), f"bg{number}", (number - 2) * 5000 + 777.3, ack=0.02)
    request(quiet, "first", 0.3, "A", ack=0.02, lag=2, is_traced=False)
    request(quiet, "second", 600.3, "A", ack=0.02)
    assert quiet.found() == ["untraced_effect first-1", "duplicate second-1 input_duplicate resubmitted likely"]


def test_a_second_attempt_shows_that_the_first_is_not_on_record(busy):
    busy.unique().message("A", 0)
    busy.effect("A-1", "A", 1.5)
    request(busy, "A", 300, attempt=2)
    assert [line.split()[:3] for line in busy.found()] == [
        ["untraced_effect", "A-1"],
        ["duplicate", "A-2", "undetermined"],
    ]


def test_a_backlog_that_is_still_draining_is_not_missing(quiet):
    for number in range(-1, 6):
        quiet.expecting().message(f"m{number}", number / 10, orders=[f"m{number}"])
    for number in range(4):
        at = 1 + number * 600
        quiet.task(f"m{number}", at, ack=at + 4).run(end=at + 3).turn(at + 1).call(f"m{number}", at + 1, at + 2)
        quiet.effect(f"e{number}", f"m{number}", at + 1.5)
    audit = quiet.audit()
    assert found(audit) == ["missing_effect m-1"]
    assert "The evidence ends before 2 operations" in audit.summary["coverage"]["gaps"][0]


def test_a_retry_that_failed_does_not_keep_a_late_effect_from_its_call(busy):
    busy.message("A", 0)
    run = busy.task("A", 0, ack=70).run(end=69)
    run.turn(1).call("A", 1.1, 6, error="ReadTimeout").turn(30).call("A", 30.1, 31, error="503")
    run.turn(60).call("A", 60.1, 61, result="done")
    busy.effect("late", "A", 20)
    busy.effect("second", "A", 60.5)
    assert busy.found() == ["duplicate second timeout_retry likely"]


def test_each_late_effect_finds_a_call_though_two_calls_hold_the_last(busy):
    busy.message("A", 0)
    run = busy.task("A", 0, ack=70).run(end=69)
    for at in (1, 30, 40):
        run.turn(at).call("A", at + 0.1, at + 5, error="ReadTimeout")
    busy.effect("first", "A", 20)
    busy.effect("second", "A", 60)
    assert sorted(busy.found()) == ["duplicate second timeout_retry likely", "unacknowledged_effect first"]


@pytest.fixture
def slow(quiet):
    """Its target usually takes 20 s."""
    for number in range(20):
        request(quiet, f"bg{number}", (number - 10) * 5000 + 777.3, lag=20 + number / 50)
    return quiet


def test_an_effect_that_came_sooner_than_the_usual_lag_is_its_calls(slow):
    slow.message("A", 0)
    run = slow.task("A", 0, ack=9).run(end=8)
    run.turn(1).call("A", 1.1, 3, error="ReadTimeout").turn(4).call("A", 4.1, 5, result="done")
    slow.effect("quick", "A", 2)
    slow.effect("usual", "A", 24.3)
    assert slow.found() == ["duplicate usual timeout_retry likely"]


def test_the_usual_lag_makes_no_duplicate_of_someone_elses_effect(slow):
    request(slow, "untraced", -12, "A", lag=20, is_traced=False)
    request(slow, "own", 0, "A", lag=20)
    request(slow, "later", 9000, "B", lag=20)
    slow.effect("human", "B", 9005)
    assert slow.found() == ["untraced_effect untraced-1", "orphan_effect human"]


def test_an_effect_of_either_an_untraced_task_or_a_call_on_a_fast_clock_is_unverified(busy):
    request(busy, "A", 0, worker="w3:303", skew=4)
    request(busy, "chat", -1, lag=None, is_traced=False)
    audit = busy.audit()
    assert (audit.verdict, found(audit)) == ("incomplete", ["untraced_effect A-1"])


@pytest.mark.parametrize("is_retried", [False, True])
def test_a_late_effect_inside_another_requests_failed_call_accuses_neither(busy, is_retried):
    request(busy, "paid", 0, "A", lag=40.4)
    busy.message("declined", 40)
    run = busy.task("declined", 40, ack=46).run(end=45).turn(41).call("A", 41.1, 42, error="card declined")
    if is_retried:
        run.turn(43).call("A", 43.1, 44, result="done")
        busy.effect("retry", "A", 43.5)
    audit = busy.audit()
    assert (audit.verdict, audit.findings["finding"].to_list()) == ("incomplete", ["possible_duplicate"] * is_retried)


def test_a_call_is_not_blamed_for_the_effect_of_an_equal_one_just_after_it(busy):
    request(busy, "first", 0, "A")
    request(busy, "second", 0.3, "A", worker="w3:303", skew=1)
    audit = busy.audit()
    assert (audit.verdict, audit.findings["finding"].to_list()) == ("incomplete", ["possible_duplicate"])


@pytest.mark.parametrize("skew", [2, 5])
def test_a_fast_clock_does_not_hand_each_effect_to_the_call_before(busy, skew):
    for name, at in (("first", 0), ("second", 60)):
        request(busy, name, at, "A", worker="w3:303", skew=skew)
    assert busy.found() == []


def test_a_returned_id_holds_though_its_effect_came_sooner_than_the_usual_lag(quiet):
    quiet.tool["returns"] = '"id"'
    for number in range(20):
        quiet.healthy(f"bg{number}", (number - 10) * 5000, has_effect=False)
        quiet.effect(f"ch-bg{number}", f"bg{number}", (number - 10) * 5000 + 21.5)
    for name, at in (("declined", 0), ("paid", 15)):
        quiet.message(name, at)
        outcome = {"returns": "own"} if name == "paid" else {"error": "declined"}
        quiet.task(name, at, ack=at + 4).run(end=at + 3).turn(at + 1).call("A", at + 1.1, at + 2, **outcome)
    quiet.effect("own", "A", 22)
    assert quiet.found() == []
