"""Two sources with the same message ids: two queues that each count from 1, or two views of one queue."""

import csv
import json

import pytest
from scene import START, found, iso

HOUR = 3600


def audited(scene, **sources):
    """Each source is named after its role, and has rows of an id, a time and perhaps an order."""
    scene.folder.mkdir()
    for name, rows in sources.items():
        scene.preamble += f'[sources.{name}]\nrole = "{name.partition("_")[0]}"\npath = "{name}.csv"\n'
        with (scene.folder / f"{name}.csv").open("w", newline="") as file:
            lines = [(id, iso(at), json.dumps({"orders": orders})) for id, at, *orders in rows]
            csv.writer(file).writerows([("message_id", "time", "payload"), *lines])
    return scene.without("messages", "tasks", "events").audit()


def serve(scene, rows):
    for id, at, order in rows:
        scene.task(id, at).run(end=at + 4).turn(at + 1).call(order, at + 1, at + 2, returns=f"{order}{at}")
        scene.effect(f"{order}{at}", order, at + 1.5)


def bare_ids(rows):
    return [row[:2] for row in rows]


SHOP = [("1", 0, "A"), ("2", 100, "B"), ("3", 200, "C")]
DESK = [("1", 500, "A"), ("2", 600, "D"), ("3", 700, "E")]


@pytest.mark.parametrize("role", ["messages", "tasks"])
@pytest.mark.parametrize("expects", [True, False])
def test_an_id_of_two_queues_makes_no_duplicate(bare, role, expects):
    serve(bare.expecting() if expects else bare, SHOP + DESK)
    audit = audited(bare, **{f"{role}_shop": SHOP, f"{role}_desk": DESK})
    assert [each.split()[:3] for each in found(audit)] == [["possible_duplicate", "A500", "undetermined"]]
    assert (audit.verdict, audit.summary["tasks"]) == ("incomplete", 6)
    assert f"{role}_desk and {role}_shop seem to give 3 ids to different" in audit.summary["coverage"]["gaps"][0]


def test_a_unique_operation_is_still_a_duplicate_but_of_no_known_cause(bare):
    serve(bare.unique(), SHOP + DESK)
    [finding] = found(audited(bare, tasks_shop=SHOP, tasks_desk=DESK))
    assert finding.startswith("duplicate A500 undetermined")


def test_one_queues_effect_does_not_make_the_others_request_clean(bare):
    serve(bare.expecting(), SHOP)
    audit = audited(bare, messages_shop=SHOP, messages_desk=[("1", HOUR, "A")])
    assert (audit.verdict, found(audit)) == ("incomplete", [])


def test_without_traces_the_second_queues_effects_are_no_orphans(bare):
    late = [(id, at + 5 * HOUR, order) for id, at, order in DESK[1:]]
    rows = [*SHOP, ("4", 9 * HOUR, "F")]
    serve(bare.expecting().without("traces"), rows + late)
    audit = audited(bare, messages_shop=rows, messages_desk=late)
    assert (audit.verdict, found(audit), len(audit.summary["coverage"]["gaps"])) == ("incomplete", [], 1)


@pytest.mark.parametrize(
    "sources",
    [
        {"messages_dump": SHOP, "tasks_log": SHOP},
        {"messages_dump": SHOP, "tasks_log": bare_ids(SHOP)},
        {"messages_dump": SHOP, "messages_again": bare_ids(SHOP)},
        {"messages_dump": SHOP, "messages_sent": [(id, at - 30, order) for id, at, order in SHOP]},
        {"tasks_log": SHOP, "tasks_again": SHOP[1:]},
    ],
)
def test_two_views_of_one_queue_show_one_message(bare, sources):
    serve(bare.expecting(), SHOP)
    audit = audited(bare, **sources)
    assert (audit.verdict, audit.summary["requests"], audit.summary["tasks"]) == ("clean", 3, 3)


def test_the_logs_of_two_workers_share_a_redelivered_id(bare):
    one, other = (
        [(str(id), id * 100 + delay, f"o{id}-") for id in ids]
        for ids, delay in (((1, 3, 5, 7, 9, 11), 0), ((2, 3, 4, 6, 7, 8, 10), 50))
    )
    serve(bare, one + other)
    audit = audited(bare, tasks_one=one, tasks_other=other)
    assert (audit.summary["causes"]["input_duplicate"], audit.summary["coverage"]["gaps"]) == (2, [])


@pytest.mark.parametrize(
    ("role", "expects", "ids"),
    [("tasks", False, "{}"), ("messages", True, "{}"), ("messages", False, "178636320000{}-0")],
    ids=["a few of the ids", "the same orders", "ids that hold a time"],
)
def test_a_dead_letter_queue_repeats_the_ids_of_its_queue(bare, role, expects, ids):
    queue = [(ids.format(number), number * 100, f"o{number}-") for number in range(1, 10)]
    dead = [(id, at + HOUR, order) for id, at, order in (queue[1], queue[7])]
    serve(bare.expecting() if expects else bare, queue + dead)
    audit = audited(bare, **{f"{role}_queue": queue, f"{role}_dead": dead})
    assert (audit.summary["causes"]["input_duplicate"], audit.summary["coverage"]["gaps"]) == (2, [])


def test_opentelemetry_names_a_kafka_record_in_its_own_way(bare):
    records = []
    for offset, at in enumerate((0, 100)):
        records.append({"topic": "eu.orders", "partition": 2, "offset": offset, "tstype": "create", "payload": "{}"})
        records[-1]["ts"] = int(START.timestamp() + at) * 1000
        bare.task(f"eu.orders.2.{offset}", at).run(end=at + 8).turn(at + 1).call("A", at + 1, at + 2, returns=f"a{at}")
        bare.effect(f"a{at}", "A", at + 1.5)
    bare.preamble = '[sources.topic]\nrole = "messages"\npath = "topic.jsonl"'
    folder = bare.without("messages", "tasks", "events").write().parent
    (folder / "topic.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    audit = bare.audit()
    assert (audit.verdict, audit.sql("from calls")["message_id"].to_list()) == (
        "clean",
        ["eu.orders:2:0", "eu.orders:2:1"],
    )
