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
    request(busy, "A", 0, ack=3.6, attempt=1)
    request(busy, "A", 5, worker="w2:202", skew=-3, attempt=2)
    assert busy.found() == ["duplicate A-2 input_duplicate redelivered likely"]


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
    assert busy.found() == ["duplicate A-2 undetermined model_loop|restart_replay|input_duplicate"]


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
