"""`where` keeps other writers' rows out of a source."""

import csv

import pytest
from scene import COLUMNS, found

import reconcile


def audited(scene, role, where):
    config = scene.write()
    config.write_text(config.read_text().replace(f'role = "{role}"', f'role = "{role}"\nwhere = {where}'))
    return reconcile.audit("2026-08", config)


@pytest.mark.parametrize(
    "where",
    [
        '{ effect_id = "CH-*" }',
        '{ currency = ["eur", "gbp"] }',
        '{ customer.not = "*" }',
        '{ customer = { not = ["shop (a|b)", 7] }, amount = "*" }',
    ],
)
def test_another_writers_effect_is_counted_as_excluded(scene, where):
    scene.effect("by-hand", "Z", 0, currency="USD", customer="shop (a|b)")
    audit = audited(scene, "effects", where)
    assert (audit.verdict, found(audit)) == ("clean", [])
    assert audit.summary["coverage"]["sources"]["effects"]["rows_excluded"] == {"filtered": 1}


def test_a_deciding_field_in_broken_json_or_in_bytes_is_a_gap(scene):
    cut = '{"orders": ["A"], "note": "cut sh'
    queues = {
        "avro": ("\0\0\0\0\x01\x02\x02A\0", "{}"),
        "base64": ("Cg9PUkQtMjAyNi0wMDAxMjMQ/w8B", "{}"),
        "cut": (cut, "{}"),
        "half_an_emoji": ('{"orders": ["A"], "note": "\\ud83d"}', "{}"),
        "cut_inside": ('{"orders": "[\\"A\\", \\"B"}', "{}"),
        "filtered_by_it": (cut, '{ "payload.orders[]" = "*" }'),
        "filtered_by_another": (cut, '{ message_id.not = "filtered_by_another" }'),
        "no_json": ("\x1b[1m[INFO] no JSON", "{}"),
        "a_bracket": ("[INFO] no JSON", "{}"),
        "a_word": ("HealthCheck1", "{}"),
        "an_id": ("0123456789abcdef01234567", "{}"),
    }
    scene.expecting().folder.mkdir()
    for name, (payload, where) in queues.items():
        scene.case(name).healthy(f"beside_{name}", 100)
        rows = [COLUMNS["messages"], scene.rows["messages"].pop(), (name, name, scene.time(0), payload)]
        with (scene.folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
        scene.preamble += f'[sources.{name}]\nrole = "messages"\npath = "{name}.csv"\nwhere = {where}\n'
    assert sorted(gap.partition(". Export")[0] for gap in scene.audit().summary["coverage"]["gaps"]) == [
        f"The source {name} has 1 row whose 'payload.orders[]' lies in broken JSON or in bytes, as when a text is cut "
        f"short or is Avro; the first is {name}.csv, line 3"
        for name in ("avro", "base64", "cut", "cut_inside", "filtered_by_it", "half_an_emoji")
    ]


def test_a_trace_is_left_out_whole(scene):
    scene.task("staging", 0).run(end=8, version="dev").turn(1).call("A", 1.1, 2, returns="elsewhere")
    scene.rows["tasks"].pop()
    audit = audited(scene, "traces", '{ "messaging.message.id" = { not = "staging" } }')
    traces = audit.summary["coverage"]["sources"]["traces"]
    assert (audit.verdict, traces["rows_excluded"], traces["rows_repeated"]) == ("clean", {"filtered": 3}, 0)
    assert audited(scene, "traces", '{ host.name = "w9" }').summary["tools"]["charge"]["calls"] == 4


def test_a_filter_that_hides_the_agents_own_effect_loses_nothing(scene):
    scene.healthy("A", 0)
    audit = audited(scene, "effects", '{ order = "bg*" }')
    assert found(audit) == []
    assert "`where` leaves out 1 row whose id charge returned" in audit.summary["warnings"][0]


def test_an_own_effect_that_lacks_the_filters_field_is_a_gap(scene):
    scene.healthy("A", 0, has_effect=False)
    scene.effect("ch-A", "A", 1.5, currency=None)
    [gap] = audited(scene, "effects", '{ currency = "EUR" }').summary["coverage"]["gaps"]
    assert "1 row whose id charge returned, for want of a field" in gap


@pytest.mark.parametrize(
    ("role", "where", "message"),
    [
        ("effects", '{ custmer.not = "x" }', "has no column 'custmer'.*Did you mean 'customer'"),
        ("effects", '{ currency = "euro" }', r"\[sources.effects.where\]: it leaves every row out"),
        ("traces", '{ "service.name" = "shop" }', "it leaves every row out"),
        ("tasks", "{ attempt = 1.5 }", "attempt is 1.5. Make it a text"),
    ],
)
def test_a_filter_that_does_not_fit_is_refused(scene, role, where, message):
    with pytest.raises(reconcile.ReconcileError, match=message):
        audited(scene, role, where)


def test_a_filtered_record_with_a_calls_values_is_no_loss(scene):
    del scene.tool["returns"]
    for order, at in (("test", 0), ("lost", 600)):
        scene.healthy(order, at, has_effect=False)
    scene.effect("ch", "test", 1.5)
    scene.healthy("between", 300)
    audit = audited(scene, "effects", '{ order.not = "test*" }')
    assert found(audit) == ["lost_effect lost"]
    assert "`where` leaves their records out" in audit.summary["coverage"]["gaps"][0]


def test_a_repeat_whose_later_state_is_filtered_is_only_possible(bare):
    bare.unique().without("messages", "tasks", "traces", "events")
    for id in ("A1", "A2", "B1", "B2"):
        bare.effect(id, id[0], int(id[1]))
    bare.effect("B2", "B", 2, customer="void")  # in the same export, it may be only an event
    reconcile.ingest(bare.write())
    bare.rows["effects"].clear()
    bare.effect("A2", "A", 2, customer="void")
    findings = audited(bare, "effects", '{ customer.not = "void" }').findings
    assert findings.select("effect_id", "finding").sort("effect_id").rows() == [
        *(("A2", "possible_duplicate"), ("B2", "duplicate"))
    ]


def with_statuses(scene, where=None, **statuses):
    """The target gains a column, which says `paid` of every other effect."""
    config, target = scene.write(), scene.folder / "effects.csv"
    header, *lines = target.read_text().splitlines()
    lines = [f"{line},{statuses.get(line.partition(',')[0], 'paid')}" for line in lines]
    target.write_text("\n".join([f"{header},Status", *lines, ""]))
    if where:
        config.write_text(config.read_text().replace('role = "effects"', f'role = "effects"\nwhere = {{ {where} }}'))
    return reconcile.audit("2026-08", config)


def test_a_row_that_says_it_failed_accuses_nobody_until_where_judges_it(scene):
    for order, at in (("A", 0), ("B", 100)):
        scene.message(order, at)
        run = scene.task(order, at, ack=at + 9).run(end=at + 8).turn(at + 1).call(order, at + 1, at + 2, error="402")
        scene.effect(order, order, at + 1.5)
    run.turn(104).call("B", 104, 105, returns="retry")
    scene.effect("retry", "B", 104.5)
    statuses = {"A": "FAILED", "B": "bounced"}

    audit = with_statuses(scene, **statuses)
    assert (audit.verdict, found(audit)) == ("incomplete", ["possible_duplicate retry timeout_retry likely"])
    [gap] = audit.summary["coverage"]["gaps"]
    setting = 'status = { not = ["bounced", "failed"] }'
    assert f"has 2 effects marked as failed. If nothing happened there, add {setting} to" in gap

    assert with_statuses(scene, setting, **statuses).verdict == "clean"
    assert found(with_statuses(scene, "status.not = []", **statuses)) == [
        *("unacknowledged_effect A", "duplicate retry timeout_retry certain")
    ]


def test_a_draft_or_a_row_that_was_held_back_confirms_no_duplicate(bare):
    statuses = {"A1": "Draft", "B2": "suppressed", "C1": "draft", "C2": "draft", "D1": "draft"}
    for number, name in enumerate(("A1", "A2", "B1", "B2", "C1", "C2", "D1")):
        bare.effect(name, name[0], number)
    bare.unique().without("messages", "tasks", "traces", "events")
    audit = with_statuses(bare, **statuses)
    assert audit.findings["finding", "effect_id"].rows() == [
        *(("possible_duplicate", "A2"), ("possible_duplicate", "B2"), ("duplicate", "C2"))
    ]
    drafts, _ = audit.summary["coverage"]["gaps"]
    assert "has 1 effect marked as a draft" in drafts
    assert 'status = { not = ["draft"] }' in drafts


def test_a_draft_says_nothing_of_another_requests_equal_effect(scene):
    for name, at in (("paid", 0), ("next", 5000)):
        scene.message(name, at)
        scene.task(name, at, ack=at + 9).run(end=at + 8).turn(at + 1).call("A", at + 1, at + 2, name)
        scene.effect(name, "A", at + 1.5)
    assert with_statuses(scene, next="draft").verdict == "clean"


def log_of_states(folder, *rows, settings=""):
    """A target alone, whose rows are an id, an order, a minute and a status."""
    lines = [
        f"{id},{order},2026-08-10 12:0{minute},10.00,{status}" for id, order, minute, status in map(str.split, rows)
    ]
    (folder / "log.csv").write_text("\n".join(["effect_id,order,time,amount,status", *lines, ""]))
    (folder / "reconcile.toml").write_text(f"""
        sources.log = {{ role = "effects", path = "log.csv"{settings} }}
        tools.pay = {{ effects = "log", match.order = "order", unique = true }}
    """)
    return reconcile.audit("2026-08", folder / "reconcile.toml")


@pytest.mark.parametrize("settings", ["", ', where.status.not = "failed"'])
def test_a_record_has_failed_if_its_last_row_says_so(tmp_path, settings):
    rows = ("a1 A 1 failed", "a1 A 0 pending", "a2 A 2 paid", "b1 B 1 paid", "b1 B 0 failed", "b2 B 2 paid")
    findings = log_of_states(tmp_path, *rows, settings=settings).findings
    assert findings.select("effect_id", "finding").sort("effect_id").rows() == [
        *(("a2", "possible_duplicate"), ("b2", "duplicate"))
    ]


def test_a_status_may_say_that_a_record_was_undone(tmp_path):
    rows = ("a1 A 0 paid", "a2 A 1 Voided", "b1 B 0 succeeded", "b2 B 1 succeeded")
    audit = log_of_states(tmp_path, *rows, settings=', columns.reversed = "status"')
    assert (audit.findings.sort("effect_id")["open_amount"].to_list(), audit.summary["warnings"]) == ([0, 10], [])


def test_a_flag_or_a_whole_number_fits_as_databases_and_data_frames_write_it(bare):
    rows = {"kept": ("7", "false"), "float": ("7.0", "f"), "other": ("70", "0"), "t": ("7", "t"), "one": ("7", "1")}
    for id, (customer, flag) in rows.items():
        bare.effect(id, id, 0, customer=customer, idempotency_key=flag)
    audit = audited(bare, "effects", "{ customer = 7, idempotency_key = { not = true } }")
    assert sorted(audit.sql("select effect_id from effects")["effect_id"]) == ["float", "kept"]
