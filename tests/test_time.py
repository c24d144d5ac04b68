"""Periods, their edges, and clocks that disagree."""

from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest
from scene import DAY, found

from reconcile import ReconcileError
from reconcile._period import choose_period

SEPTEMBER = 21.5 * DAY  # 2026-09-01 00:00 UTC
WARSAW = ZoneInfo("Europe/Warsaw")


@pytest.mark.parametrize(("zone", "edge"), [("UTC", SEPTEMBER), ("Pacific/Auckland", SEPTEMBER - 12 * 3600)])
def test_a_retry_across_the_months_edge_is_counted_once_and_carried(scene, zone, edge):
    scene.preamble = f'timezone = "{zone}"'
    scene.message("m1", at=edge - 6)
    run = scene.task("m1", at=edge - 5, ack=edge + 9).run(end=edge + 8)
    run.turn(edge - 1).call("A", edge - 1, edge + 2, error="ReadTimeout")
    run.turn(edge + 4).call("A", edge + 4, edge + 5, returns="second")
    scene.effect("first", "A", edge + 0.5)
    scene.effect("second", "A", edge + 4.5)
    scene.healthy("later", edge + 100)
    august, september = scene.audit("2026-08"), scene.audit("2026-09")
    assert (found(august), found(september)) == ([], ["duplicate second timeout_retry certain"])
    tools = [audit.summary["tools"]["charge"] for audit in (august, september)]
    assert [(tool["calls"], tool["bridge"]["carried"], tool["effects"]) for tool in tools] == [(5, -1, 4), (2, 1, 3)]


def test_exports_that_are_cut_at_the_months_edges_accuse_nobody(bare):
    august = SEPTEMBER - 31 * DAY
    bare.expecting().without("events").effect("its call was in July", "A", august + 0.4)
    bare.healthy("usual", 0)
    bare.healthy("its effect is in September", SEPTEMBER - 1.3, has_effect=False)
    bare.message("its trace too", SEPTEMBER - 2, orders=["B"])
    bare.task("its trace too", SEPTEMBER - 1.9, ack=SEPTEMBER + 3)
    bare.message("timed out", SEPTEMBER - 3, orders=["C"])
    run = bare.task("timed out", SEPTEMBER - 3, ack=SEPTEMBER + 5, worker="w2:202").run(end=SEPTEMBER + 4)
    run.turn(SEPTEMBER - 1).call("C", SEPTEMBER - 1, SEPTEMBER + 3, error="ReadTimeout")
    audit = bare.audit()
    assert (audit.verdict, found(audit)) == ("incomplete", ["untraced_effect its call was in July"])
    assert len(audit.summary["coverage"]["gaps"]) == 3


def test_a_request_belongs_to_the_period_in_which_it_was_first_seen(scene):
    scene.message("m1", at=SEPTEMBER - 1)
    scene.task("m1", at=SEPTEMBER + 1, ack=SEPTEMBER + 2).run(end=SEPTEMBER + 2).turn(SEPTEMBER + 1.9)
    summary = scene.audit("2026-09").summary
    assert (summary["requests"], summary["bridge"]["carried"], summary["tasks"]) == (0, 1, 1)


def test_days_follow_the_configured_zone(scene):
    scene.preamble = 'timezone = "Pacific/Auckland"'
    days = scene.audit().sql("select day(day), tasks, calls, effects from daily where tasks > 0").rows()
    assert days == [(10, 2, 2, 2), (13, 1, 1, 1), (14, 1, 1, 1)]


@pytest.mark.parametrize(("skew", "shows_values"), [(-170, True), (95, True), (95, False)])
def test_a_targets_clock_offset_is_estimated_and_allowed_for(bare, skew, shows_values):
    for at in (0, 1000, 2300, 3100, 4700):
        bare.message(f"m{at}", at)
        run = bare.task(f"m{at}", at, ack=at + 20).run(end=at + 19).turn(at + 1)
        run.call(f"order{at}" if shows_values else None, at + 1, at + 2)
        bare.effect(f"ch{at}", f"order{at}", at + 1.5 + skew)
    run.turn(4705).call("order4700" if shows_values else None, 4705, 4706)
    bare.effect("again", "order4700", 4705.5 + skew)
    audit = bare.without("events").audit()
    assert audit.findings.select("effect_id", "cause").rows() == [("again", "model_loop")]
    assert audit.summary["coverage"]["sources"]["effects"]["clock_offset_seconds"] == pytest.approx(skew, abs=0.6)
    # Only an offset longer than any delay is sure to be the clock's.
    [warning] = [each for each in audit.summary["warnings"] if "linking allows for it" in each]
    assert ("after their calls, by a delay or a clock" if skew > 0 else "behind the agent's") in warning


def test_a_time_in_a_repeated_hour_takes_the_reading_nearest_its_call(bare):
    change = (datetime(2026, 10, 25, 1, tzinfo=UTC) - datetime(2026, 8, 10, 12, tzinfo=UTC)).total_seconds()
    bare.preamble = 'timezone = "Europe/Warsaw"'
    bare.tool = {}
    for name, at in (("summer", change - 1800), ("winter", change + 1800)):
        bare.message(name, at - 2)
        bare.task(name, at - 2, ack=at + 3).run(end=at + 2).turn(at - 1).call(name, at - 1, at + 1, result="done")
        bare.effect(name, name, None, time="2026-10-25 02:30:00")
    audit = bare.without("events").audit("2026-10")
    assert audit.verdict == "clean"
    assert [time.astimezone(UTC).hour for time in audit.sql("select time from effects")["time"]] == [0, 1]


def test_times_are_read_in_every_usual_spelling(bare):
    spellings = [
        *("2026-08-10T12:00:00Z", "2026-08-10 14:00:00+02", "2026-08-10 07:00:00 -0500", "2026-08-10T17:30+05:30"),
        *("2026-08-10 12:00:00 UTC", "2026-08-10 14:00", "2026/08/10 14:00:00,000", "Mon, 10 Aug 2026 12:00:00 GMT"),
        *("1786363200", "1786363200.0", "1786363200000", "1786363200000000", "1786363200000000001"),
    ]
    for number, time in enumerate([*spellings, "08/10/26", "20260810", "2026-08-10 12:00:00 PST", "2026-02-30"]):
        bare.effect(f"e{number}", f"order{number}", None, time=time)
    bare.preamble = 'timezone = "Europe/Warsaw"'
    audit = bare.without("messages", "tasks", "traces", "events").audit()
    assert audit.sql("select time from effects")["time"].to_list() == [datetime(2026, 8, 10, 12, tzinfo=UTC)] * 13
    assert audit.sql("select position from rejected")["position"].to_list() == [f"line {n}" for n in range(15, 19)]


@pytest.mark.parametrize(
    ("options", "start", "end"),
    [
        ({"month": "last"}, "2025-12-01T00:00:00+01:00", "2026-01-01T00:00:00+01:00"),
        ({"month": "2026-03"}, "2026-03-01T00:00:00+01:00", "2026-04-01T00:00:00+02:00"),
        ({"since": "7d"}, "2025-12-25T00:30:00+01:00", "2026-01-01T00:30:00+01:00"),
        ({"start": "2025-08-01", "end": "2025-08-31"}, "2025-08-01T00:00:00+02:00", "2025-09-01T00:00:00+02:00"),
        (
            {"start": "2025-08-01T09:00Z", "end": "2025-08-01T12:00"},
            "2025-08-01T11:00:00+02:00",
            "2025-08-01T12:00:00+02:00",
        ),
        (
            {"start": datetime(2026, 8, 1, 7, 30, tzinfo=UTC), "end": date(2026, 8, 2)},
            "2026-08-01T09:30:00+02:00",
            "2026-08-03T00:00:00+02:00",
        ),
    ],
)
def test_a_period_is_laid_in_the_configured_zone(options, start, end):
    period = choose_period(WARSAW, **options, now=datetime(2025, 12, 31, 23, 30, tzinfo=UTC))
    assert (period.start.isoformat(), period.end.isoformat()) == (start, end)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "exactly one way"),
        ({"month": "2026-08", "since": "7d"}, "exactly one way"),
        ({"month": "2026-13"}, "Write YYYY-MM"),
        ({"since": "7"}, "as in 7d"),
        ({"end": "2026-08-01"}, "Add --from"),
        ({"start": "yesterday"}, "is not a date"),
        ({"start": "2026-08-02", "end": "2026-08-01"}, "ends before it starts"),
    ],
)
def test_a_wrong_period_is_refused_with_the_fix(options, message):
    with pytest.raises(ReconcileError, match=message):
        choose_period(WARSAW, **options)
