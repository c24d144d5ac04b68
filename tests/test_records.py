"""Record files, however they were saved, and the place of every row."""

import gzip
import io
import json
import os
import zipfile
from dataclasses import replace
from decimal import Decimal

import duckdb
import pytest

import reconcile
from reconcile._store import inputs

ROWS = [
    {"id": "007", "time": "2026-08-01T10:00:00Z", "order": "Zażółć", "amount": "19.90"},
    {"id": "12345678901234567890123", "time": "2026-08-02T10:00:00Z", "order": "Zażółć", "amount": "19.90"},
]
CSV = "id,time,order,amount\n" + "".join(",".join(row.values()) + "\n" for row in ROWS)


def audit_file(folder, content, name="export", match="order", settings='columns = { effect_id = "id" }'):
    if content is not None:
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    (folder / "reconcile.toml").write_text(
        f'[sources.target]\nrole = "effects"\npath = {json.dumps(name)}\n{settings}\n'
        f'[tools.charge]\neffects = "target"\nmatch = {{ order = "{match}" }}\nunique = true\n'
    )
    return reconcile.audit("2026-08", folder / "reconcile.toml")


def audit_targets(folder, fields):
    """Each name is that of a target, of its files and of its tool, which matches on the given field."""
    (folder / "reconcile.toml").write_text(
        "".join(
            f'[sources.{name}]\nrole = "effects"\npath = "{name}*"\ncolumns = {{ effect_id = "id" }}\n'
            f'[tools.{name}]\neffects = "{name}"\nmatch = {{ order = {json.dumps(field)} }}\nunique = true\n'
            for name, field in fields.items()
        )
    )
    return reconcile.audit("2026-08", folder / "reconcile.toml")


def assert_read(audit, positions):
    assert audit.sql("select effect_id, match_values, amount, position from effects").rows() == [
        (row["id"], "Zażółć", Decimal("19.90"), position) for row, position in zip(ROWS, positions, strict=True)
    ]


def test_a_spreadsheets_export_gives_the_same_effects(tmp_path):
    saved = "Orders;;;\n;;;\nID; Time ;Order;AMOUNT\n007;01.08.2026 10:00;Zażółć;19,90\n"
    saved += "12345678901234567890123;02.08.2026 10:00;Zażółć;19,90\nTotal;;;39,80\n"
    audit = audit_file(tmp_path, saved.encode("cp1250"))
    assert_read(audit, ["line 4", "line 5"])
    assert audit.summary["coverage"]["sources"]["target"]["rows_excluded"] == {"a total": 1, "above the header": 1}


def test_parquet_with_typed_columns_and_an_odd_name(tmp_path):
    (tmp_path / "rows.csv").write_text(CSV)
    types = "{'id': 'varchar', 'time': 'timestamptz', 'amount': 'decimal(9, 2)'}"
    duckdb.execute(f"copy (from read_csv('{tmp_path}/rows.csv', types = {types})) to '{tmp_path}/typed.parquet'")
    (tmp_path / "typed.parquet").rename(tmp_path / "it's [8].parquet")
    assert_read(audit_file(tmp_path, None, "it's [8].parquet"), ["item 1", "item 2"])


def test_a_32_bit_float_in_parquet_is_the_number_that_was_written(tmp_path):
    costs = {
        "alone": ("price", "cost"),
        "listed": ("[price]", "cost[]"),
        "nested": ("""{'FLOAT': 1, 'a "FLOAT", b': map {'net': [price]}}""", 'cost.a "FLOAT", b.net[]'),
    }
    for name, (value, _) in costs.items():
        rows = f"select 1 as id, '2026-08-01' as time, 19.99::float as price, price as amount, {value} as cost"
        duckdb.execute(f"copy (select * exclude (price) from ({rows})) to '{tmp_path / name}' (format parquet)")
    audit = audit_targets(tmp_path, {name: field for name, (_, field) in costs.items()})
    assert audit.sql("select source, match_values, amount from effects order by source").rows() == [
        (name, "19.99", Decimal("19.99")) for name in costs
    ]


def test_bytes_in_parquet_are_text_where_they_spell_one(tmp_path):
    rows = r"""
        select id, '2026-08-01'::blob as time, encode('{"order": "Zażółć"}') as body
        from unnest(['\x00a'::blob, '\xFFa'::blob, 'a'::blob]) as ids(id)
    """
    duckdb.execute(f"copy ({rows}) to '{tmp_path}/export' (format parquet)")
    audit = audit_file(tmp_path, None, match="body.order")
    assert sorted(audit.sql("select effect_id, match_values from effects").rows()) == [
        (id, "Zażółć") for id in (r"\x00a", r"\xFFa", "a")
    ]


def test_a_bad_row_is_set_aside_with_its_place_and_the_rest_is_counted(tmp_path):
    audit = audit_file(tmp_path, gzip.compress((CSV + ",2026-08-03,a,1\n9,2026-08-03T10:0").encode())[:-8])
    assert audit.sql("select position, problem from rejected").rows() == [
        ("line 4", "no effect_id"),
        ("line 5", "2 cells where the header has 4"),
        ("", "the compressed file is cut off"),
    ]
    assert audit.summary["tools"]["charge"]["effects"] == 2
    assert "3 rows that could not be read; the first is export, line 4" in audit.summary["coverage"]["gaps"][0]


def test_overlapping_exports_in_a_zip_and_logs_give_the_audit_of_clean_files(scene):
    scene.message("7")
    scene.task("7", 0, ack=9).run(end=8).turn(1).call("A", 1.1, 3, returns=1002)
    scene.effect("1001", "A", 1.5)
    scene.effect("1002", "A", 2.5)
    config = scene.write()
    effects = (scene.folder / "effects.csv").read_text()
    with zipfile.ZipFile(scene.folder / "effects.zip", "w") as archive:
        archive.writestr("first.csv", effects.partition("1002")[0].encode("utf-16"))
        archive.writestr("second.csv", effects.replace(",", ";").replace("10.00", "10,00").replace("1001", "1001.0"))
    (scene.folder / "effects.csv").unlink()
    tasks = [f"{time} [INFO] {{'id': '{id}'}}\n{time} [INFO] done\n" for id, time, *_ in scene.rows["tasks"]]
    (scene.folder / "tasks.csv").write_text("".join(tasks))
    traces = scene.folder / "traces.jsonl"
    traces.write_text("INFO started\n" + "".join(f"DEBUG {line}\n" for line in traces.read_text().splitlines()))
    mapping = 'columns = { message_id = "id", time = "log.time" }'
    config.write_text(config.read_text().replace('role = "tasks"', f'role = "tasks"\n{mapping}'))
    audit = reconcile.audit("2026-08", config)
    assert audit.findings.select("effect_id", "cause", "amount").rows() == [("1002", "library_retry", 10)]
    sources = audit.summary["coverage"]["sources"]
    assert [sources[name]["rows_excluded"] for name in ("tasks", "traces")] == [
        {"a line without JSON": 5},
        {"a line without JSON": 1},
    ]
    assert [sources[name]["rows_repeated"] for name in ("tasks", "traces", "effects")] == [0, 0, 5]
    assert (audit.summary["tasks"], audit.summary["coverage"]["gaps"]) == (5, [])


def test_a_field_is_an_exact_name_or_a_path_into_json(tmp_path):
    cases = {
        "exact": ({"a.b": "exact", "a": {"b": "nested"}}, "a.b", "exact"),
        "nested": ({"a": {"b": {"c": 5}}}, "a.b.c", "5"),
        "encoded": ({"a": json.dumps({"b": json.dumps({"c": "deep"})})}, "a.b.c", "deep"),
        "dotted": ({"a": {"b.c": "dotted"}}, "a.b.c", "dotted"),
        "listed": ({"a": [{"b": "y"}, {"b": "x"}]}, "a[].b", '["x","y"]'),
        "odd": ({"it's a/b~": "odd"}, "it's a/b~", "odd"),
    }
    for name, (row, _, _) in cases.items():
        (tmp_path / name).write_text(json.dumps({"id": 1, "time": "2026-08-01"} | row))
    audit = audit_targets(tmp_path, {name: field for name, (_, field, _) in cases.items()})
    assert sorted(audit.sql("select source, match_values from effects").rows()) == sorted(
        (name, value) for name, (_, _, value) in cases.items()
    )


def charge(id, **others):
    fields = {"object": "charge", "id": id, "created": 1786363200, "status": "succeeded", "captured": True}
    return fields | {"amount": 1999, "currency": "usd", "amount_refunded": 0, "metadata": {"order": id}} | others


def event(type, object, key=None):
    request = {"idempotency_key": key}
    return {
        "object": "event",
        "id": "evt",
        "type": type,
        "created": 1789000000,
        "data": {"object": object},
        "request": request,
    }


def test_stripe_counts_captured_charges_in_their_currencys_units(tmp_path):
    charges = [
        *(charge("usd"), charge("jpy", currency="jpy"), charge("kwd", currency="kwd"), charge("isk", currency="isk")),
        charge("part", amount_captured=1000, amount_refunded=999),
        *(charge("no", status="failed"), charge("hold", captured=False), charge("wait", status="pending")),
    ]
    page = json.dumps({"object": "list", "data": charges, "has_more": False}, indent=1)
    audit = audit_file(tmp_path, page, match="metadata.order", settings="")
    assert audit.sql("select effect_id, amount::double, reversed_amount::double from effects order by 1").rows() == [
        *(("isk", 19.99, 0), ("jpy", 1999, 0), ("kwd", 1.999, 0), ("part", 10, 0), ("usd", 19.99, 0))
    ]
    assert audit.summary["coverage"]["sources"]["target"]["rows_excluded"] == {"declined": 1, "unsettled": 2}


def test_stripe_events_of_one_charge_are_one_effect_in_its_latest_state(tmp_path):
    events = [
        event("charge.refunded", charge("ch", amount_refunded=500), "refund-key"),
        event("payment_intent.succeeded", {"object": "payment_intent", "id": "pi"}),
        event("charge.captured", charge("ch")),
        event("charge.succeeded", charge("ch", captured=False), "charge-key"),
    ]
    audit = audit_file(tmp_path, "\n".join(map(json.dumps, events)), match="metadata.order", settings="")
    assert audit.sql("select effect_id, reversed_amount, idempotency_key from effects").rows() == [
        ("ch", 5, "charge-key")
    ]


@pytest.mark.parametrize(("last_has_more", "verdict"), [(True, "incomplete"), (False, "clean")])
def test_a_stripe_list_that_has_more_is_cut_off(tmp_path, last_has_more, verdict):
    pages = [
        {"object": "list", "data": [charge("new")], "has_more": True},
        {"object": "list", "data": [charge("old", created=1786000000)], "has_more": last_has_more},
    ]
    assert (
        audit_file(tmp_path, "\n".join(map(json.dumps, pages)), match="metadata.order", settings="").verdict == verdict
    )


@pytest.mark.parametrize(("days", "verdict"), [(2, "incomplete"), (0, "clean")])
def test_an_earlier_export_is_not_taken_for_the_next_page(tmp_path, days, verdict):
    earlier = [charge(f"old{n}", created=1786000000 - n * 3600) for n in range(12)]
    pages = [
        {"object": "list", "data": [charge("new", created=1786000060 + days * 86400)], "has_more": True},
        {"object": "list", "data": earlier, "has_more": False},
    ]
    assert audit_file(tmp_path, "\n".join(map(json.dumps, pages)), match="id", settings="").verdict == verdict


def entries(time, request):
    return [[f"{time}-0", ["request", request, "n", '"1"']], [f"{time}-1", ["request", request]]]


def test_a_redis_stream_brings_its_ids_and_times(bare):
    dumps = {
        "redis-cli": [entries(1786363200000, "redis-cli")],
        "pages": [[entry] for entry in entries(1786363200001, "pages")],
        "objects": [{"id": id, "fields": {"request": fields[1]}} for id, fields in entries(1786363200002, "objects")],
    }
    bare.preamble = '[sources.stream]\nrole = "messages"\npath = "dump*"\ncolumns = { request_id = "fields.request" }'
    bare.without("messages", "tasks", "traces", "events").write()
    for name, lines in dumps.items():
        (bare.folder / f"dump-{name}").write_text("\n".join(map(json.dumps, lines)))
    assert bare.audit().sql("select message_id, request_id, hour(time) from tasks").rows() == [
        *(("1786363200000-0", "redis-cli", 12), ("1786363200000-1", "redis-cli", 12)),
        *(("1786363200001-0", "pages", 12), ("1786363200001-1", "pages", 12)),
        *(("1786363200002-0", "objects", 12), ("1786363200002-1", "objects", 12)),
    ]


def test_a_text_that_was_cut_inside_an_emoji_is_read(tmp_path):
    for number, half in enumerate(["\ud83d", "\ude00", "\ud83d\ud83d", "\\\ud83d"]):
        rows = [row | {"id": f"{number}-{row['id']}", "order": "😀 \\ud83d", "note": f"cut {half}"} for row in ROWS]
        (tmp_path / f"array{number}").write_text(json.dumps(rows))
        (tmp_path / f"lines{number}").write_text("\n".join(map(json.dumps, rows)))
    findings = audit_targets(tmp_path, {"array": "order", "lines": "order"}).findings
    assert sorted(findings.select("tool", "finding", "match_values").rows()) == [
        (name, "duplicate", "😀 \\ud83d") for name in ("array", "lines") for _ in range(7)
    ]


def test_a_name_that_is_not_utf8_is_refused_and_leaves_the_store_usable(tmp_path):
    (tmp_path / "a.csv").write_text(CSV)
    (misnamed := tmp_path / "M\udce4rz.csv").write_text(CSV)
    with pytest.raises(reconcile.ReconcileError, match=r"M.rz\.csv: has a name that is not UTF-8\. Rename it"):
        audit_file(tmp_path, None, "*.csv")
    misnamed.rename(tmp_path / "März.csv")
    assert audit_file(tmp_path, None, "*.csv").findings.height == 1


def test_a_store_that_holds_such_a_name_opens(tmp_path, monkeypatch):
    inputs_of = inputs.inputs_of
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(
            inputs, "inputs_of", lambda *file: [replace(each, name="M\udce4rz.csv") for each in inputs_of(*file)]
        )
        audit_file(tmp_path, CSV)
    (tmp_path / "export").unlink()
    assert audit_file(tmp_path, None).findings.height == 1


def gzipped_in_place(name):
    """An empty file as `gzip NAME` leaves it, with the name in its header."""
    packed = io.BytesIO()
    gzip.GzipFile(name, "wb", fileobj=packed).close()
    return packed.getvalue()


BLANK = {
    "week9.csv": b"",
    "week9.json": b"\n",
    "week9.csv.gz": gzip.compress(b""),
    "week9b.csv.gz": gzipped_in_place("week9b.csv"),
    "week9b.csv": b"\xef\xbb\xbf\r\n",
}
RIGHTLY_EMPTY = {
    "week9c.csv": b"id,time,order\n",
    "week9.json.gz": gzip.compress(b"[]"),
    "week9c.json": b'{"data":[]}',
    "week11.csv": b"",
    "week7.csv": b"",
    "week9.jsonl": b"",
}


def test_a_blank_export_is_a_gap_between_its_neighbours(tmp_path):
    def audited(files):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content)
            os.utime(tmp_path / name, (1790000000, 1790000000))  # in September
        return audit_file(tmp_path, None, "week*")

    for name, days in (("week8.csv", range(1, 11)), ("week10.csv", range(18, 32))):
        rows = "".join(f"{day},2026-08-{day:02}T10:00:00Z,{day}\n" for day in days)
        (tmp_path / name).write_text("id,time,order\n" + rows)
    assert audited(RIGHTLY_EMPTY).verdict == "clean"
    gaps = audited(BLANK).summary["coverage"]["gaps"]
    assert [gap.partition(". ")[0] for gap in gaps] == [
        f"The file {name} is empty, and target may lack rows from 2026-08-10 10:00 to 2026-08-18 10:00"
        for name in sorted(BLANK)
    ]


def test_a_source_whose_rows_all_fall_outside_its_format_is_not_called_empty(tmp_path):
    audit = audit_file(tmp_path, CSV, settings='format = "stripe"')
    assert "has 2 rows, and none that counts" in audit.summary["warnings"][0]


def test_a_float_too_long_to_be_exact_is_no_match_value(tmp_path):
    rows = "select i as id, '2026-08-01' as time, (202608100000000001 + i)::double as order from range(3) as rows(i)"
    duckdb.sql(f"copy ({rows}) to '{tmp_path / 'export'}' (format parquet)")
    with pytest.raises(reconcile.ReconcileError, match="too long to be exact"):
        audit_file(tmp_path, None)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_zip_with_two_files_of_one_name_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("pay.csv", CSV)
        archive.writestr("pay.csv", CSV.replace("007", "008"))
    with pytest.raises(reconcile.ReconcileError, match="holds two files named"):
        audit_file(tmp_path, None, "export.zip")
