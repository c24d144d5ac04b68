"""A kill erases the call, while the same customer rightly asks for the same thing again."""

from scene import found


def serve(scene, message, order, at, end=8):
    run = scene.task(message, at, ack=end and at + end + 1, worker="w9:909").run(end=end and at + end)
    run.turn(at + 1).call(order, at + 1.1, at + 2, returns=f"{message}@{at}")
    scene.effect(f"{message}@{at}", order, at + 1.5)
    return run


def kinds(scene):
    findings = scene.audit().findings
    return scene.by_case(findings.filter(findings["finding"] != "untraced_effect")["time", "finding"].rows())


def test_with_deliveries(scene):
    scene.expecting()
    for number, (case, landed_at) in enumerate({"lands after the kill": 9, "long after": 50}.items()):
        scene.case(case).event("start", -60, worker := f"k{number}:1")
        scene.message(case, orders=[case])
        scene.task(case, worker=worker).run().turn(1)
        scene.kill(4, worker)
        scene.effect(f"late {case}", case, landed_at)
        serve(scene, case, case, 60)

    scene.case("lands in another's call").event("start", -60, "k2:1")
    for message, at in (("killed", 0), ("next", 7)):
        scene.message(message, at, orders=["C"])
    scene.task("killed", worker="k2:1").run().turn(1)
    scene.kill(4, "k2:1")
    serve(scene, "next", "C", 7)
    scene.effect("in flight", "C", 8.3)

    scene.case("two tasks that expect nothing").event("start", -60, "k3:1")
    for message, at in (("logged", 0), ("erased", 1)):
        scene.message(message, at)
    scene.task("logged", 0, ack=5, worker="k3:1").run().turn(0.6).call("D", 1.1, 2, returns="logged")
    scene.effect("logged", "D", 1.5)
    scene.task("erased", 1, ack=5, worker="k3:1")
    scene.effect("of the erased", "D", 3)
    scene.kill(6, "k3:1")

    assert kinds(scene) == {
        "lands after the kill": ["possible_duplicate"],
        "long after": ["orphan_effect"],
        "lands in another's call": ["possible_duplicate"],
        "two tasks that expect nothing": ["possible_duplicate"],
    }


def test_without_deliveries(scene):
    def erased(case, *messages):
        scene.case(case).event("start", -60, worker := f"k{len(scene.cases)}:1")
        for message, at, orders in messages:
            scene.message(f"{case} {message}", at, orders=orders)
        scene.effect(f"{case} erased", case, 2)
        scene.kill(6, worker)

    scene.expecting().without("tasks")
    erased("replayed", ("a", 0, ["replayed"]))
    serve(scene, "replayed a", "replayed", 60)

    erased("asked later", ("a", 0, []), ("b", 70, []))
    serve(scene, "asked later b", "asked later", 70)

    erased("asked seconds later", ("b", 9, []))
    serve(scene, "asked seconds later b", "asked seconds later", 9)

    erased("another expects it", ("a", 0, ["another expects it"]), ("b", 1, ["another expects it"]))
    serve(scene, "another expects it b", "another expects it", 60)
    scene.task("another expects it a", 70).run(end=75).turn(74)

    scene.case("came another way").message("queued", orders=["E"])
    serve(scene, "queued", "E", 0)
    del serve(scene, "unqueued", "E", 1800).spans[0]["values"]["messaging.message.id"]

    assert kinds(scene) == {case: ["possible_duplicate"] for case in scene.cases} | {
        "replayed": ["duplicate"],
        "came another way": [],
    }


def test_where_no_run_names_a_message_one_that_no_request_is_left_for_may_be_a_late_redelivery(bare):
    bare.expecting().without("tasks", "events").message("m", orders=["A"])
    for at in (0, 1800):
        del serve(bare, "m", "A", at).spans[0]["values"]["messaging.message.id"]
    assert bare.found() == ["possible_duplicate m@1800"]


def test_a_call_without_values_is_for_the_one_operation_that_its_request_expects(scene):
    scene.expecting().tool.pop("returns")
    scene.case("sent twice")
    for message, at in (("lost", 0), ("paid", 300)):
        scene.message(message, at, "twice", orders=["A"])
        scene.task(message, at, ack=at + 9).run(end=at + 8).turn(at + 1).call(None, at + 1, at + 2, result="done")
    scene.effect("a", "A", 301.5)

    scene.case("lands in another's call")
    for message, at in (("slow", 0), ("next", 8)):
        scene.message(message, at, orders=["B"])
        scene.task(message, at, ack=at + 5).run(end=at + 4).turn(at + 1).call(None, at + 1, at + 2, result="done")
    scene.effect("b1", "B", 9.3)
    scene.effect("b2", "B", 9.6)

    scene.case("reworded").message("reworded", orders=["C"])
    scene.task("reworded", ack=9).run(end=8).turn(1).call(None, 1, 2, result="done")
    scene.effect("c", "Order C", 1.5)

    assert [line.split()[:2] for line in found(scene.audit())] == [
        *(["absorbed_repeat", "A"], ["possible_duplicate", "b2"], ["orphan_effect", "c"])
    ]
