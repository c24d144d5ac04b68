"""What only many cases together show."""

from scene import DAY


def traffic(scene, times, version=None):
    for at in times:
        scene.healthy(f"ok{at}", at)
        scene.runs[-1].version = version


def redelivered(scene, at, gap, version=None):
    scene.message(f"m{at}", at)
    for start in (at, at + gap):
        run = scene.task(f"m{at}", start, ack=start + 4, worker=f"w{at}:101").run(end=start + 3, version=version)
        run.turn(start + 1).call(f"order{at}", start + 1, start + 2, returns=f"ch{at}-{start}")
        scene.effect(f"ch{at}-{start}", f"order{at}", start + 1.5)


def patterns(scene):
    [bug] = scene.audit().summary["bugs"]
    return bug["cases"], {pattern["pattern"]: pattern["text"] for pattern in bug["patterns"]}


def test_scattered_cases_are_one_bug_without_a_pattern(scene):
    scene.event("deploy", -7900)
    traffic(scene, range(500, DAY, 3000))
    for number, gap in enumerate((20, 45, 130, 300, 700)):
        redelivered(scene, number * 17000, gap)
    assert patterns(scene) == (5, {})


def test_a_constant_gap_betrays_a_timer(scene):
    for number in range(4):
        redelivered(scene, number * 9000, 30 + number / 10)
    assert patterns(scene)[1]["constant_gap"].startswith("4 of 4 came about 30.")


def test_a_burst_follows_a_restart(scene):
    traffic(scene, range(5000, DAY, 2000))
    scene.event("start", 0)
    for number, gap in enumerate((20, 45, 130, 300)):
        redelivered(scene, 10 + number * 10, gap)
    assert "4 of 4 came within 15 min of a restart, most after that of 2026-08-10 12:00" in patterns(scene)[1]["burst"]


def test_an_onset_follows_scaling_out_with_one_version(scene):
    traffic(scene, range(0, DAY, 2000), version="1.0")
    scene.event("scale", DAY)
    for number, gap in enumerate((20, 45, 130, 300, 700)):
        redelivered(scene, DAY + 5000 + number * 9000, gap, version="1.1")
    _, found = patterns(scene)
    assert found["onset"].startswith("All came after the change of scale of 2026-08-11 12:00")
    assert found["version"].startswith("5 of 5 came from version 1.1")


def test_the_trend_reaches_back_over_earlier_months(scene):
    redelivered(scene, -20 * DAY, 30)
    scene.effect("no request shows", "Z", -50 * DAY)
    scene.effect("whether this repeats it", "Z", -50 * DAY + 1)
    trend = scene.audit().sql("select month(month), operations, duplicates, per_thousand from trend").rows()
    assert trend == [(6, 2, 0, None), (7, 1, 1, 1000), (8, 4, 0, 0)]


def test_a_library_that_the_traces_show_gets_its_very_setting(scene):
    scene.task("bg0").run(end=3).span(1, 2, {}, scope="opentelemetry.instrumentation.botocore")
    [setting] = scene.audit().summary["settings"]
    assert (setting["cause"], "total_max_attempts" in setting["setting"]) == ("library_retry", True)
