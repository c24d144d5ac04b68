"""Calls that wait for a person, as each framework records the wait. Each scene is audited once, for all its stories."""

import json

import pytest
from scene import Scene, found

PAUSES = {
    "marked": {"error": "ApprovalRequired"},
    "in the result": {
        "result": json.dumps({"error": "This tool call requires confirmation, please approve or reject."})
    },
    "instant and empty": {},
    "without a span": {"logged": False},
}
CARRIERS = ("one run", "a new trace", "another message", "another request")
WAIT = 40


class Request:
    """An agent whose every response waits for approval. The `carrier` says where the work goes on."""

    def __init__(self, scene, name, at, pause, carrier):
        self.scene, self.name, self.now, self.pause, self.carrier = scene, name, at, pause, carrier
        self.worker, self.count = f"{name}:101", 0
        self.take(name)

    def take(self, message):
        self.scene.message(message, self.now, request=None if self.carrier == "another request" else f"r-{self.name}")
        length = WAIT - 1 if self.carrier.startswith("another") else 5 * WAIT
        self.task = self.scene.task(message, self.now, ack=self.now + length, worker=self.worker)
        self.open()

    def open(self):
        self.run = self.task.run(at=self.now, end=self.now + (4 * WAIT if self.carrier == "one run" else 10))
        if self.carrier == "a new trace":
            self.run.spans[0]["kind"] = 1  # no consumer span

    def ask(self, times=1):
        self.ids = [f"call_of_{self.name}_{self.now}_{number}" for number in range(times)]
        self.run.turn(self.now + 8)
        for id in self.ids:
            self.run.call(self.name, self.now + 8.1, self.now + 8.102, id=id, **self.pause)
        self.now += WAIT
        if self.carrier.startswith("another"):
            self.take(f"{self.name}-{self.now}")
        elif self.carrier == "a new trace":
            self.open()
        return self

    def approve(self, effects=1, error=None):
        for id in self.ids:
            self.count += 1
            last = f"{self.name}{self.count}-{effects}"
            self.run.call(self.name, self.now + 1, self.now + 3, None if error else last, error, id=id, listed=False)
            for number in range(1, effects + 1):
                self.scene.effect(f"{self.name}{self.count}-{number}", self.name, self.now + 1 + number / 2)
        return self

    def end(self):
        self.run.turn(self.now + 5)


STORIES = {
    "fine": (lambda request: request.ask().approve(), []),
    "refused": (lambda request: request.ask(), []),
    "lost": (lambda request: request.ask().approve(effects=0), ["lost_effect"]),
    "unseen": (lambda request: request.ask().approve(error="ReadTimeout"), ["unacknowledged_effect"]),
    "silent": (lambda request: request.ask().approve(effects=2), ["duplicate library_retry"]),
    "both": (lambda request: request.ask(times=2).approve(), ["duplicate parallel_calls"]),
    "loop": (lambda request: request.ask().approve().ask().approve(), ["duplicate model_loop"]),
    "retry": (lambda request: request.ask().approve(error="ReadTimeout").ask().approve(), ["duplicate timeout_retry"]),
}


def by_request(audit):
    kinds = {}
    for request, finding, cause in audit.findings.select("request_id", "finding", "cause").rows():
        kinds.setdefault(request, []).append(" ".join(filter(None, (finding, cause))))
    return kinds


@pytest.mark.parametrize("pause", PAUSES)
def test_a_wait_for_approval_is_no_loss_no_repeat_and_no_cause(scene, pause):
    scene.without("events")
    expected = {}
    for carrier in CARRIERS:
        for story, (play, findings) in STORIES.items():
            name = f"{story}-{CARRIERS.index(carrier)}-"
            request = Request(scene, name, 1000 * len(scene.runs), PAUSES[pause], carrier)
            play(request).end()
            expected |= {f"r-{name}": findings} if findings else {}
    audit = scene.audit()
    assert (by_request(audit), audit.summary["coverage"]["gaps"]) == (expected, [])
    assert not audit.sql("select story_id, id from timeline where step = 'turn'").is_duplicated().any()


def test_without_content_a_pause_shows_by_the_call_that_ran_again_under_its_id(bare):
    for number in range(4):
        bare.message(f"m{number}", at := 1000 * number)
        run = bare.task(f"m{number}", at, ack=at + 60).run(end=at + 59).turn(at + 1, shows_calls=False)
        run.call(None, at + 1.1, at + 1.102, id=f"toolu_01Xyz{number}")
        if number != 1:
            run.call(None, at + 50, at + 51, id=f"toolu_01Xyz{number}")
            bare.effect(f"ch{number}", f"A{number}", at + 50.5)
    audit = bare.without("events").audit()
    assert (found(audit), audit.verdict) == ([], "clean")
    assert audit.sql("select status, count(*) from calls group by all order by all").rows() == [("ok", 3), ("open", 4)]


@pytest.fixture(scope="module")
def after_approvals(tmp_path_factory):
    scene = Scene(tmp_path_factory.mktemp("approvals")).background().expecting()
    interrupt = {"tool": "ask_reviewer", "error": "GraphInterrupt"}

    scene.message("retried", orders=["A"])
    run = scene.task("retried", ack=99).run(end=98).turn(1)
    run.call(None, 1, 2, **interrupt).call("A", 50, 52, error="ReadTimeout", id="c1")
    run.call("A", 53, 54, returns="a2", id="c1", listed=False)
    scene.effect("a1", "A", 51)
    scene.effect("a2", "A", 53.5)

    for number, at in enumerate((1000, 2000)):
        scene.message(f"twice{number}", at, request="r-twice", orders=["B"])
        task = scene.task(f"twice{number}", at, ack=at + 99)
        task.run(end=at + 3).turn(at + 1).call("B", at + 1, at + 2, error="GraphInterrupt", id=f"b{number}")
        task.run(at=at + 50, end=at + 55).call("B", at + 51, at + 52, returns=f"b{number}", id=f"b{number}").turn(
            at + 54
        )
        scene.effect(f"b{number}", "B", at + 51.5)

    scene.message("killed", 3000, orders=["C"])
    scene.event("start", 2900, "w2:202")
    scene.task("killed", 3000, worker="w2:202").run(end=3003).turn(3001).call("C", 3001, 3002, logged=False)
    scene.effect("c1", "C", 3050)
    scene.kill(3050.5, "w2:202")
    scene.task("killed", 3100, ack=3105).run(end=3104).turn(3101).call("C", 3101, 3102, returns="c2")
    scene.effect("c2", "C", 3101.5)

    for at, message in ((6000, "early"), (6100, "approved")):
        scene.message(message, at, request="r-early", orders=["F"])
    run = scene.task("early", 6000, ack=6005).run(end=6004).turn(6001)
    run.call("F", 6001, 6002, error="GraphInterrupt", id="f1")
    run = scene.task("approved", 6100, ack=6109).run(end=6108).call("F", 6101, 6102, error="HTTP 503", id="f1")
    run.turn(6103).call("F", 6103, 6104, returns="f2")
    scene.effect("f1", "F", 6001.5)
    scene.effect("f2", "F", 6103.5)

    scene.message("refused", 4000, orders=["D"])
    scene.task("refused", 4000, ack=4005).run(end=4004).turn(4001).call("D", 4001, 4002, error="GraphInterrupt")
    scene.message("forgotten", 5000, orders=["E"])
    scene.task("forgotten", 5000, ack=5005).run(end=5004).turn(5001)
    rows = scene.audit().sql("from findings where finding <> 'untraced_effect'").to_dicts()
    return {row["request_id"]: row for row in rows}


@pytest.mark.parametrize(
    ("request_id", "cause"),
    [("r-retried", "timeout_retry"), ("r-twice", "input_duplicate"), ("r-killed", "restart_replay")],
)
def test_the_approval_that_let_a_call_go_ahead_does_not_explain_its_repeat(after_approvals, request_id, cause):
    assert after_approvals[request_id]["cause"] == cause
    assert after_approvals[request_id]["variant"] != "approval_resume"


def test_a_replay_stays_one_if_it_fails_and_the_model_retries_it(after_approvals):
    assert after_approvals["r-early"]["variant"] == "approval_resume"


def test_a_missing_effect_says_that_a_person_was_asked(after_approvals):
    assert "may have refused" in after_approvals["r-refused"]["evidence"]
    assert "may have refused" not in after_approvals["r-forgotten"]["evidence"]


def test_quick_calls_are_no_pauses_where_one_slow_call_is_the_only_sign(bare):
    del bare.tool["returns"]
    for number in range(8):
        bare.message(f"m{number}", at := 100 * number)
        run = bare.task(f"m{number}", at, ack=at + 9).run(end=at + 8).turn(at + 1)
        run.call(f"A{number}", at + 1.1, at + 1.12, id=f"toolu_01Xyz{number}")
        if number == 2:
            run.call("A2", at + 2, at + 3, result="queued after a reconnect", id="toolu_01Xyz2", listed=False)
        if number != 5:
            bare.effect(f"ch{number}", f"A{number}", at + 1.11)
    assert "lost_effect A5" in bare.found()


def test_a_run_that_ends_on_a_call_which_ran_is_not_resumed_by_the_next(scene):
    scene.message("m1")
    for at in (0, 100):
        run = scene.task("m1", at, ack=at + 9).run(end=at + 8).call(None, at + 0.1, at + 0.3, tool="load_customer")
        run.turn(at + 1).call("A", at + 1, at + 2, returns=f"a{at}").turn(at + 4)
        run.call(None, at + 4, at + 5, tool="final_answer")
        scene.effect(f"a{at}", "A", at + 1.5)
    assert scene.found() == ["duplicate a100 input_duplicate redelivered likely"]


def test_a_task_that_waits_takes_no_effect_that_it_did_not_want(scene):
    scene.message("m1")
    scene.task("m1").run(end=8).turn(1).call("A", 1, 2, logged=False)
    scene.effect("stranger", "Z", 12)
    assert scene.found() == ["orphan_effect stranger"]


def test_an_approval_under_an_id_of_its_own_is_of_the_request_that_asked(scene):
    def answer(message, order, at, effect, **task):
        run = scene.task(message, at, ack=at + 9, **task).run(end=at + 8)
        run.call(order, at + 1, at + 2, returns=effect, id=f"call_for_order_{order}").turn(at + 3)
        scene.effect(effect, order, at + 1.5)

    for order, at in (("A", 0), ("B", 1000), ("C", 2000), ("D", 3000)):
        scene.message(order, at, orders=[order])
        run = scene.task(order, at, ack=at + 9).run(end=at + 8).turn(at + 1)
        run.call(order, at + 1, at + 1.1, error="ApprovalRequired", id=f"call_for_order_{order}")
        scene.message(f"yes-{order}", at + 100, orders=["D", "more"] if order == "D" else [])
    answer("yes-A", "A", 100, "a1")
    answer("yes-B", "B", 1100, "b1")
    scene.message("yes-B-again", 1200)
    answer("yes-B-again", "B", 1200, "b2")
    scene.event("start", 2000, "w2:202")
    scene.task("yes-C", 2100, worker="w2:202")
    scene.effect("c1", "C", 2101.5)
    scene.kill(2102, "w2:202")
    answer("yes-C", "C", 2200, "c2", attempt=2)
    answer("yes-D", "D", 3100, "d1")
    audit = scene.expecting().audit()
    findings = by_request(audit)
    assert "r-A" not in findings
    assert findings["r-B"] == ["duplicate input_duplicate"]
    assert findings["r-C"] == ["untraced_effect", "duplicate restart_replay"]
    assert findings["r-yes-D"] == ["missing_effect"]
    assert {"B", "yes-B", "yes-B-again"} <= set(audit.sql("select id from timeline where step = 'message'")["id"])


def test_a_cached_response_does_not_make_one_request_of_several(scene):
    for day in range(2):
        scene.message(f"m{day}", at := day * 86400)
        run = scene.task(f"m{day}", at, ack=at + 9).run(end=at + 8)
        (run if day else run.turn(1)).call("A", at + 1, at + 2, returns=f"a{day}", id="call_from_the_cache")
        scene.effect(f"a{day}", "A", at + 1.5)
    assert scene.found() == []


def test_pauses_whose_resumptions_are_not_traced_are_no_losses(bare):
    for number in range(5):
        bare.message(f"m{number}", at := 1000 * number)
        bare.task(f"m{number}", at, ack=at + 9).run(end=at + 8).turn(at + 1).call(f"A{number}", at + 1, at + 1.002)
        if number != 2:
            bare.message(f"yes{number}", approved := at + 300 + 50 * number, request=f"r-m{number}")
            bare.task(f"yes{number}", approved, ack=approved + 9).run(end=approved + 8)
            bare.effect(f"ch{number}", f"A{number}", approved + 2)
    audit = bare.without("events").audit()
    assert ("lost_effect A2" in found(audit), audit.verdict) == (False, "incomplete")


def test_a_node_that_runs_again_is_a_replay_under_a_new_call_id_or_when_its_retry_lands_first(scene):
    scene.case("a new call id").message("m1")
    run = scene.task("m1", ack=5).run(end=4).turn(1, shows_calls=False).call("A", 1, 2, returns="a1")
    run.span(2.5, 3, {}, error="GraphInterrupt")
    scene.task("m1", 100, ack=109).run(end=108).call("A", 101, 102, returns="a2")
    scene.effect("a1", "A", 1.5)
    scene.effect("a2", "A", 101.5)

    scene.case("its retry lands first").message("m2")
    scene.task("m2", ack=5).run(end=4).turn(1).call("B", 1, 2, error="GraphInterrupt", id="c1")
    run = scene.task("m2", 100, ack=130).run(end=129).call("B", 101, 111, error="ReadTimeout", id="c1")
    run.turn(112).call("B", 112, 113, returns="retried")
    for effect, at in (("first", 1.5), ("retried", 112.5), ("late", 120)):
        scene.effect(effect, "B", at)

    findings = scene.found_by_case()
    assert findings["a new call id"] == ["duplicate a2 restart_replay approval_resume likely"]
    assert sorted(line.split()[2] for line in findings["its retry lands first"]) == ["restart_replay", "timeout_retry"]
    assert None not in findings


def test_a_refusal_is_no_loss_where_the_traces_lack_every_resumption(bare):
    del bare.tool["returns"]
    for number in range(8):
        bare.message(f"m{number}", at := 100 * number)
        run = bare.task(f"m{number}", at, ack=at + 9).run(end=at + 8).turn(at + 1)
        run.call(f"A{number}", at + 1.1, at + 1.102)
        if number != 5:
            bare.effect(f"ch{number}", f"A{number}", at + 5)
    audit = bare.audit()
    assert (found(audit), audit.summary["verdict"]) == ([], "incomplete")
