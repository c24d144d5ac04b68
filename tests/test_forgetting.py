"""What is forgotten is gone from the disk, stays gone, and leaves nobody accused."""

import base64
import gzip
import io
import json
import os
import shutil
import sys
import time
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import duckdb
import pytest
from billing import command, double_charge
from fetched import Fetched
from scene import DAY, Scene, found, iso
from stored import HEADER, append, effects, files_with, ids, manifest, one_source, rows, strays

import reconcile
from reconcile._config import load_config
from reconcile._forgetting import asking, names
from reconcile._forgetting.bench import Bench
from reconcile._store.audits import Audits
from reconcile._store.decisions import record_decision, standing_decisions
from reconcile._store.erasures import mark
from reconcile._store.manifest import Erasure
from reconcile._store.reach import unreached
from reconcile._store.store import open_store

ANN, BOB = "ann@customer.test", "jo.ann@customer.test"


def forget(config, *options):
    return command("store", "--config", config, *options)


def write_again(scene):
    """As a new export would: the same rows, in other places."""
    for each in (*scene.rows.values(), scene.runs):
        each.reverse()
    return reconcile.ingest(scene.write())


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Ann and Bob were each charged twice, and one request charged them both. Then Ann was forgotten."""
    scene = Scene(tmp_path_factory.mktemp("shop")).background().expecting().unique()
    double_charge(scene, "ann-order", 0, customer=ANN)
    double_charge(scene, "bob-order", 100, customer=BOB)
    # Her order comes again, in a request that does not name her, and the agent rightly does nothing.
    scene.message("m-repeat", 200, orders=["ann-order"])
    scene.task("m-repeat", 200, ack=203).run(end=202).turn(201)
    payload = {"orders": ["ann-plan", "bob-plan"], "note": f"Renew:\n{ANN.upper()} and {BOB}"}
    scene.rows["messages"].append(("m-batch", "r-batch", iso(300), json.dumps(payload)))
    run = scene.task("m-batch", 300, ack=309).run(end=308)
    for at, order, customer in ((301, "ann-plan", ANN), (304, "bob-plan", BOB)):
        run.turn(at).call(order, at, at + 2, returns=f"{order}-1")
        scene.effect(f"{order}-1", order, at + 1, customer=customer)
    config, store = scene.write(), scene.folder / ".reconcile"
    anns, bobs = reconcile.audit("2026-08", config).findings["case_id"]
    record_decision(store, anns, "refunded", "by phone")
    record_decision(store, bobs, "refunded", f"Not {ANN}.")
    done = forget(config, "--forget-customer", ANN, "--yes")
    left = {text: files_with(store, text) for text in (f'"{ANN}', f"n{ANN}", f" {ANN}", "ann-order", "ann-plan")}
    return SimpleNamespace(scene=scene, config=config, store=store, done=done, left=left, bobs=bobs)


def test_a_customer_is_gone_from_every_file_of_the_store(shop):
    assert not any(shop.left.values()), shop.left
    assert {case_id: each.note for case_id, each in standing_decisions(shop.store).items()} == {shop.bobs: None}
    assert strays(shop.store) == []


def test_it_first_says_what_goes_and_whose_rows_stay(shop):
    said = " ".join(shop.done.stdout.split())
    assert "Rows 2 of messages Rows 2 of tasks Rows 8 of traces Rows 3 of effects Findings 1 duplicate," in said
    assert "The name in 1 other row, where it becomes forgotten-" in said
    assert f"The rows of {BOB} stay." in said
    assert "Beware" not in said


def test_her_rows_stay_out_of_new_exports_and_her_new_business_is_audited(shop):
    scene, later = shop.scene, round(max(time.time() - 1786363200, 0)) + 30 * DAY
    before = sorted(str(row | {"line": None}) for row in rows(shop.store))
    ingested = write_again(scene)
    assert (ingested.warnings, ingested.rows_forgotten) == ([], 15)
    assert sorted(str(row | {"line": None}) for row in rows(shop.store)) == before

    scene.effect("late", "unseen", 400, customer=ANN)
    scene.effect("new", "new", later, customer=ANN)
    scene.task("m-ann-order", 50).run(end=60).turn(51).call("ann-order", 52, 53, returns="ann-order-2")
    audit = reconcile.audit("2026-08", scene.write())
    assert found(audit) == ["duplicate bob-order-2 timeout_retry certain", "orphan_effect late"]
    alias = audit.findings["customer"][1]
    assert f"run `reconcile store --forget-customer {alias}`" in audit.summary["warnings"][0]
    assert alias.startswith("forgotten-")
    customers = [json.loads(row["record"])["customer"] for row in rows(shop.store) if row["source"] == "effects"]
    assert customers[-2:] == [alias, ANN]
    assert "ann-order" not in str(rows(shop.store))


def test_all_before_a_date_goes_but_not_half_a_request(scene):
    scene.healthy("edge", DAY / 2 - 1.3)  # it is called before midnight, and charged after
    config, store = scene.write(), scene.folder / ".reconcile"
    later = reconcile.audit(start="2026-08-12", end="2026-08-13", config=config).path
    older = Audits(store).keep(Path(shutil.copy(later, scene.folder / "older")), "2026-08", "")
    with duckdb.connect(older) as db:
        db.execute("insert into timeline (time) values ('2026-08-10 12:00Z')")
    done = forget(config, "--forget-before", "2026-08-11", "--yes")
    assert list(store.glob("audits/*")) == [later]
    later.unlink()
    assert "It keeps 6 older rows" in done.stdout
    assert "Beware" not in done.stdout
    assert (files_with(store, "bg0"), files_with(store, "bg1")) == ([], [])
    count_rows = len(rows(store))
    write_again(scene)
    assert (sorted(ids(store)), len(rows(store))) == (["ch-bg2", "ch-bg3", "ch-edge"], count_rows)
    with open_store(store) as opened:  # which makes an audit of that time incomplete
        assert ("effects", None, datetime(2026, 8, 11)) in unreached(load_config(config), opened)


def test_a_date_leaves_the_original_of_a_later_possible_duplicate(tmp_path):
    times = {"old": "07-01T12:00:00", "first": "07-31T23:59:58", "again": "08-01T00:00:03"}
    (tmp_path / "a.csv").write_text(HEADER + "".join(f"{id},2026-{time}Z,A,\n" for id, time in times.items()))
    append(config := one_source(tmp_path), 'effects = "it"\n')
    reconcile.ingest(config)
    forget(config, "--forget-before", "2026-08-01", "--yes")
    assert ids(tmp_path / ".reconcile") == ["first", "again"]


@pytest.mark.parametrize("has_ids", [True, False])
def test_in_a_call_log_only_her_lines_go_and_a_longer_name_is_someone_elses(tmp_path, has_ids):
    orders = {"A": "Ann Lee", "B": "Mary Ann Lee", "C": "Ann Lee", "D": "Zoë"}
    asked = {"alone": "A", "namesake": "B", "shared": "CD"}
    files = {"messages": [], "calls": [], "effects": []}
    for message, its_orders in asked.items():
        wishes = [{"order": order, "name": orders[order], "street": f"{order} street"} for order in its_orders]
        files["messages"].append({"message_id": message, "time": iso(ord(its_orders[0]) * 60), "orders": wishes})
        for wish in wishes:
            order, at = wish["order"], ord(wish["order"]) * 60
            call = {"tool": "charge", "note": order, "message_id": message}
            call |= {"call_id": order} if has_ids else {"arguments": {"order": order}}
            files["calls"].append(call | {"time": iso(at + 1), "status": "started", "arguments": wish})
            files["calls"].append(call | {"time": iso(at + 3), "status": "ok"})
            files["effects"].append({"effect_id": order, "time": iso(at + 2), "order": order, "customer": wish["name"]})
    for role, lines in files.items():
        torn = '{"name": "Ann Lee", "str' * (role == "messages")
        (tmp_path / role).write_text("".join(json.dumps(line) + "\n" for line in lines) + torn)
    sources = "".join(f'[sources.{role}]\nrole = "{role}"\npath = "{role}"\nformat = "jsonl"\n' for role in files)
    tool = '[tools.charge]\neffects = "effects"\nmatch = { order = "order" }\nexpects = { order = "orders[].order" }'
    (config := tmp_path / "reconcile.toml").write_text(sources + tool)
    reconcile.ingest(config)

    assert "Did you mean 'Ann Lee'?" in forget(config, "--forget-customer", "ann lee", "--yes").stderr
    assert "Beware" not in forget(config, "--forget-customer", "Ann Lee", "--yes").stdout
    _, namesake, shared = files["messages"]
    assert [json.loads(row["record"]) for row in rows(tmp_path / ".reconcile")] == [
        namesake,
        shared | {"orders": shared["orders"][1:]},
        *(call for call in files["calls"] if call["note"] in "BD"),
        *files["effects"][1::2],
    ]


def add_source(config, role, lines, name=None, format="jsonl"):
    name = name or role
    (config.parent / f"{name}.log").write_text("".join(json.dumps(line) + "\n" for line in lines))
    append(config, f'\n[sources.{name}]\nrole = "{role}"\npath = "{name}.log"\nformat = "{format}"\n')


def stored(config, source):
    return [json.loads(row["record"]) for row in rows(config.parent / ".reconcile") if row["source"] == source]


def test_her_calls_go_wherever_they_are_recorded(scene):
    her = "o'brien@x.test"
    # In the second request only the returned id says which call was hers.
    requests = {0: [("hers", "O'Brien@x.test")], 100: [("both", her), ("both", BOB)], 200: [("trial", her)]}
    lines = []
    for start, charges in requests.items():
        scene.message(f"m{start}", start)
        run = scene.task(f"m{start}", start, ack=start + 30).run(end=start + 29)
        for at, (order, customer) in zip((start + 1, start + 11), charges, strict=False):
            run.turn(at).call(order, at + 0.1, at + 2, returns=f"ch{at}" if order != "trial" else None)
            scene.effect(f"ch{at}", order, at + 1, customer=customer)
            lines.append({"tool": "charge", "time": iso(at + 0.1), "status": "ok", "arguments": {"order": order}})
    add_source(config := scene.write(), "calls", lines, "log")
    role = 'role = "effects"\n'
    config.write_text(config.read_text().replace(role, role + 'where = { order = { not = "trial" } }\n'))
    reconcile.ingest(config)
    assert "Beware" not in forget(config, "--forget-customer", her, "--yes").stdout
    assert stored(config, "log") == lines[2:3]
    assert files_with(scene.folder / ".reconcile", "trial") == []


def batches(folder, payloads, operations, tool, customer):
    """One request for each payload, with a call and an effect for each of its operations."""
    (config := folder / "reconcile.toml").write_text(f'[tools.charge]\neffects = "effects"\n{tool}')
    messages, calls, made = [], [], []
    for number, (payload, its_operations) in enumerate(zip(payloads, operations, strict=True)):
        messages.append({"message_id": f"m{number}", "time": iso(number * 100)} | payload)
        for index, operation in enumerate(its_operations):
            at = number * 100 + index * 5
            call = {"tool": "charge", "message_id": f"m{number}", "status": "ok", "arguments": operation}
            calls.append(call | {"time": iso(at + 1), "end_time": iso(at + 3)})
            made.append({"effect_id": f"e{at}", "time": iso(at + 2)} | operation)
    for role, lines in (("messages", messages), ("calls", calls), ("effects", made)):
        add_source(config, role, lines)
    append(config, f'columns = {{ customer = "{customer}" }}')
    reconcile.ingest(config)
    return config


def test_lists_stay_in_step_and_she_leaves_those_that_she_shares(tmp_path):
    name = "Zoe\u0308 Lee"
    asked = {"to": [[name], ["Bob"], ["Cy"]], "Plans": ["pro", "basic", "pro"], "prices": [500, 10, 20], "tags": [1, 2]}
    mails = [{"to": to, "plan": plan} for to, plan in zip(asked["to"], asked["Plans"], strict=True)]
    shared = [{"to": [name, "Di", f"c/o {name}", ""], "plan": "team"}]
    tool = 'match = { to = "to", plan = "plan" }\nexpects = { to = "to[]", plan = "plans[]" }\n'
    config = batches(tmp_path, [asked, {}], [mails, shared], tool + 'worth = { amount = "prices[]" }', "to[]")
    said = " ".join(forget(config, "--forget-customer", "Zoë Lee", "--yes").stdout.split())
    assert "Beware" not in said
    assert "The rows of Bob, Cy, Di, c/o forgotten-" in said
    left, _ = stored(config, "messages")
    assert [left[key] for key in asked] == [[["Bob"], ["Cy"]], ["basic", "pro"], [10, 20], [1, 2]]
    assert files_with(tmp_path / ".reconcile", " Lee") == []


def test_a_number_leaves_a_list_of_customers_and_no_other_field(tmp_path):
    payloads = [{"to": [1001, 1002], "size": 1001}, {"to": [1001]}]
    tool = 'match = { "to[]" = "to[]" }\nexpects = { "to[]" = "to[]" }'
    config = batches(tmp_path, payloads, [[each] for each in payloads], tool, "to[]")
    assert "Beware" not in forget(config, "--forget-customer", "1001", "--yes").stdout
    [message], [call], [effect] = (stored(config, source) for source in ("messages", "calls", "effects"))
    alias = effect["to"][0]
    assert alias.startswith("forgotten-")
    assert [(each["to"], each["size"]) for each in (message, call["arguments"], effect)] == [([alias, 1002], 1001)] * 3


def test_a_numbered_customer_is_not_fetched_again_and_no_other_42_is_touched(tmp_path, monkeypatch):
    query = """
        select column1 as effect_id, '2026-08-10 12:00' as time, column2 as customer, column3 as item
        from (values ('hers', 42, 'socks'), ('his', 7, 42))
    """
    (tmp_path / "shop.db").touch()
    shop = Fetched(tmp_path, monkeypatch, live="sqlite", path="shop.db", query=" ".join(query.split()))
    assert shop.fetch() == 2
    assert "would fetch the rows" in forget(shop.config, "--forget-file", "it from *", "--yes").stderr
    assert forget(shop.config, "--forget-customer", "42", "--yes").returncode == 0
    assert (shop.fetch(), [(each["effect_id"], each["item"]) for each in shop.records()]) == (0, [("his", 42)])
    assert files_with(shop.store, "socks") == []


@pytest.fixture
def config(tmp_path):
    for name, number in (("right", 1), ("wrong", 2)):
        (tmp_path / f"{name}.csv").write_text(HEADER + effects(number))
    reconcile.ingest(config := one_source(tmp_path))
    return config


def test_a_wrong_file_stays_out_until_it_is_replaced_or_copied(config, tmp_path):
    store, wrong = tmp_path / ".reconcile", tmp_path / "wrong.csv"

    def ingested():
        return reconcile.ingest(config).warnings and "warned", ids(store)

    assert forget(config, "--forget-file", wrong, "--yes").returncode == 0
    assert (files_with(store, "order 2"), files_with(store, "wrong.csv")) == ([], [])
    wrong.rename(tmp_path / "moved.csv")
    assert ingested() == ("warned", ["e1"])
    os.utime((tmp_path / "moved.csv").rename(wrong))
    assert ingested() == ("warned", ["e1"])
    append(wrong, effects(3))
    assert ingested() == ("warned", ["e1"])
    shutil.copyfile(wrong, tmp_path / "copy.csv")
    wrong.write_text(HEADER + effects(4))
    assert ingested() == ([], ["e1", "e2", "e3", "e4"])


@pytest.mark.parametrize(
    ("name", "added", "source", "is_read"),
    [
        ("wrong.csv.gz", "", "it", False),
        ("wrong.csv.1", effects(3), "it", False),
        ("wrong.csv.2.gz", effects(3), "it", False),
        ("old/wrong.csv", "", "it", False),
        ("wrong.csv", "", "renamed", False),
        ("other.csv", "", "it", True),
        ("wrong.1.csv", effects(3), "it", True),
    ],
)
def test_a_forgotten_file_does_not_come_back_in_silence(config, tmp_path, name, added, source, is_read):
    forget(config, "--forget-file", "wrong.csv", "--yes")
    config.write_text(config.read_text().replace("*.csv", "**/*.csv*").replace("sources.it", f"sources.{source}"))
    content = (HEADER + effects(2) + added).encode()
    (tmp_path / "wrong.csv").unlink()
    (tmp_path / "old").mkdir()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    os.utime(tmp_path / name, (2e9, 2e9))
    warning = reconcile.ingest(config).warnings[-1]
    assert warning.startswith(f"{name} has the rows of a file that was" if is_read else f"{name} was forgotten")
    assert bool(files_with(tmp_path / ".reconcile", "order 2")) == is_read


def test_a_forgotten_header_keeps_out_no_later_export(config, tmp_path):
    (tmp_path / "wrong.csv").write_text(HEADER)
    reconcile.ingest(config)
    forget(config, "--forget-file", "wrong.csv", "--yes")
    assert reconcile.ingest(config).files_read == 0
    os.utime(tmp_path / "wrong.csv", (2e9, 2e9))  # the next day's export is empty too
    assert reconcile.ingest(config).files_read == 1
    append(tmp_path / "wrong.csv", effects(3))
    assert (reconcile.ingest(config).warnings, ids(tmp_path / ".reconcile")) == ([], ["e1", "e3"])


def test_one_state_of_a_file_is_forgotten_by_its_fingerprint(config, tmp_path):
    (tmp_path / "right.csv").write_text(HEADER + effects(3))
    reconcile.ingest(config)
    assert "2 of right.csv, in 2 readings" in forget(config, "--forget-file", "right.csv").stdout
    last = [line.split()[-1] for line in forget(config, "--files").stdout.splitlines() if "right.csv" in line][-1]
    forget(config, "--forget-file", last, "--yes")
    assert (reconcile.ingest(config).files_read, ids(tmp_path / ".reconcile")) == (0, ["e1", "e2"])


def test_it_warns_that_a_state_takes_the_earlier_ones_that_it_replaced(config, tmp_path):
    (tmp_path / "right.csv").write_text(HEADER + effects(3, 1))
    reconcile.ingest(config)
    done = forget(config, "--forget-file", manifest(tmp_path / ".reconcile")["parts"][-1]["fingerprint"])
    assert "Those earlier rows go too" in done.stdout
    assert ids(tmp_path / ".reconcile") == ["e2", "e3", "e1"]


def test_an_unreadable_row_counts_again_once_the_state_that_revised_it_is_forgotten(tmp_path):
    config, store = one_source(tmp_path), tmp_path / ".reconcile"
    for text in (effects(1, 2) + "e3,too,many,fields,here\n", effects(2, 3)):
        (tmp_path / "a.csv").write_text(HEADER + text)
        reconcile.ingest(config)
    earlier, later = manifest(store)["parts"]
    forget(config, "--forget-file", later["fingerprint"], "--yes")
    assert (earlier["is_revised"], manifest(store)["parts"]) == (True, [earlier | {"is_revised": False}])


class Keyboard(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("typed", "left"),
    [(io.StringIO("forget\n"), 2), (Keyboard("y\n"), 2), (Keyboard(""), 2), (Keyboard("forget\n"), 1)],
    ids=["a pipe", "another word", "no answer", "the word"],
)
def test_nothing_is_forgotten_without_a_clear_word(config, monkeypatch, typed, left):
    monkeypatch.setattr(sys, "stdin", typed)
    done, store = forget(config, "--forget-file", "wr*"), config.parent / ".reconcile"
    assert "1 of wrong.csv" in done.stdout
    assert (len(ids(store)), len(manifest(store)["erasures"])) == (left, 2 - left)
    assert (done.returncode, "nothing was forgotten" in done.stderr) == ((2, True) if left == 2 else (0, False))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "one kind of thing"),
        (["--forget-file", "wrong.csv", "--forget-before", "2026-08-01"], "one kind of thing"),
        (["--forget-file", "wrnog.csv"], "Did you mean 'wrong.csv'?"),
        (["--forget-file", ""], "holds no file"),
        (["--forget-source", "its"], "holds no source"),
        (["--forget-customer", " "], "is not a name"),
        (["--forget-before", "August"], "is not a date"),
        (["--forget-before", "2199-01-01"], "is out of range"),
    ],
)
def test_a_doubtful_request_forgets_nothing(config, options, message):
    done = forget(config, "--yes", *options)
    assert (done.returncode, message in done.stderr) == (2, True)
    assert ids(config.parent / ".reconcile") == ["e1", "e2"]


def test_rows_that_no_source_explains_are_not_passed_over(config):
    config.write_text(config.read_text().replace("sources.it", "sources.renamed"))
    assert "how to read the stored rows of 'it'" in forget(config, "--forget-customer", ANN, "--yes").stderr


def test_a_renamed_source_is_forgotten_without_the_new_ones_rows_of_the_same_files(config):
    assert "would read 'it' again" in forget(config, "--forget-source", "it", "--yes").stderr
    config.write_text(config.read_text().replace("sources.it", "sources.renamed").replace('"it"', '"renamed"'))
    reconcile.ingest(config)
    assert "1 of right.csv in the source renamed" in forget(config, "--forget-file", "right.csv").stdout
    assert "with --forget-source it." in forget(config, "--forget-before", "2026-01-01", "--yes").stderr
    assert "Forgot 2 rows." in forget(config, "--forget-source", "it", "--yes").stdout
    assert [part["source"] for part in manifest(config.parent / ".reconcile")["parts"]] == ["renamed"] * 2
    assert (reconcile.ingest(config).warnings, reconcile.ingest(config).files_read) == ([], 0)
    assert "a source, on" in forget(config).stdout


@pytest.mark.parametrize(
    ("name", "text", "left"),
    [
        (ANN, f"To: Ann <{ANN.upper()}>.", "To: Ann <X>."),
        (ANN, f"a\n{ANN}\tb?to=ann%40customer.test", "a\nX\tb?to=X"),
        (ANN, f"{BOB} {ANN}.org", None),
        ("Zoë O'Neil", "for ZOË  O'NEIL 😀", "for X 😀"),
        ("Zoë", "\n\u0301 Zoe\u0308", "\n\u0301 X"),
        ("Zoe\u0308", "Zoë, not Zoe", "X, not Zoe"),
        ("Zoe", "Zoe\u0308", None),
        ("Ann Lee", '["Ann", "Lee"]', None),
        ("ΟΔΟΣ", "ΟΔΟΣ!", "X!"),
        ("+31612345678", "31612345678 +31612345678", "31612345678 X"),
        ("note", '{"note": 1}', None),
    ],
)
def test_sql_finds_a_name_where_python_replaces_it_at_any_depth(name, text, left):
    erasure = Erasure("", "customer", 0, "salt", name=names.describe("salt", name))
    db = duckdb.connect()
    Bench(db, [], None).run("words")
    wanted = (left or text).replace("X", names.alias(erasure))
    for depth in range(1, 4):
        text = json.dumps(text)
        query = "select contains(' ' || array_to_string(words_in(?), ' ') || ' ', ' ' || phrase_of(?) || ' ')"
        assert db.execute(query, [text, name]).fetchall() == [(left is not None,)]
        unwrapped = names.masked(text, erasure)
        for _ in range(depth):
            unwrapped = json.loads(unwrapped)
        assert unwrapped == wanted


def test_a_mark_that_was_made_of_a_decomposed_name_still_finds_it(config, tmp_path):
    store = tmp_path / ".reconcile"
    name = {"mark": mark("salt", "name zoe lee"), "lengths": [3, 3], "is_searched": True}
    erasure = Erasure("2026-09-01", "customer", 0, "salt", until=2e9, name=name)
    with open_store(store) as opened:
        opened.commit(opened.held, opened.bookmarks, [erasure])
    (tmp_path / "late.csv").write_text(HEADER + effects(3, note="Zoe\u0308 Lee"), encoding="utf-8")
    reconcile.ingest(config)
    assert (files_with(store, " Lee"), len(files_with(store, names.alias(erasure)))) == ([], 1)


def test_a_shared_message_loses_only_her_element_and_keeps_its_numbers():
    inner = '[{"id":42,"street":"hers"},{"id":7,"amount":42,"price":19.90}]'
    left = asking.without_asks(json.dumps({"orders": inner, "id": "42"}), {"id"}, {"42"}.__contains__)
    assert json.loads(left) == {"orders": '[{"id":7,"amount":42,"price":19.90}]', "id": None}


def test_lists_stay_in_step_at_any_depth_and_across_tools():
    in_step = [{"a[].id[]", "a[].price[]"}, {"id[]", "b[]"}, {"b[]", "c[]", "lone[]"}]
    record = {"a": [{"id": [1, 42], "price": [5, 6]}], "id": [42, 7], "b": "[1,2]", "c": [3, 4], "lone": 9}
    left = json.loads(asking.without_asks(json.dumps(record), {"id"}, {"42"}.__contains__, in_step))
    assert left == {"a": [{"id": [1], "price": [5]}], "id": [7], "b": "[2]", "c": [4], "lone": None}


def test_a_shared_message_keeps_her_in_no_encoded_copy(scene):
    def encoded(text):
        return base64.b64encode(text.encode()).decode()

    run = scene.task("m", 0, ack=9).run(end=8).turn(1)
    for order, customer in (("A", "ann@x.com"), ("B", "bob@x.com")):
        run.call(order, 1.1, 2, returns=f"ch-{order}")
        scene.effect(f"ch-{order}", order, 1.5, customer=customer)
    data, headers = encoded('{"orders": ["A", "B"]}'), encoded("NATS/1.0\r\nReply-To: ann@x.com\r\n\r\n")
    message = {"subject": "orders", "seq": 1, "message_id": "m", "time": iso(0), "hdrs": headers, "data": data}
    config = scene.expecting().write()
    add_source(config, "messages", [message], "stream", "nats")
    assert reconcile.audit("2026-08", config).verdict == "clean"
    assert files_with(config.parent / ".reconcile", data)
    assert forget(config, "--forget-customer", "ann@x.com", "--yes").returncode == 0
    assert [files_with(config.parent / ".reconcile", each) for each in (data, headers)] == [[], []]
    assert reconcile.audit("2026-08", config).verdict == "clean"
