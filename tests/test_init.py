"""`reconcile init` on whole folders."""

import json
import os
import shlex
import shutil
import tomllib
import zipfile
from datetime import timedelta
from pathlib import Path

import pytest
from shop import START, Shop, write_csv, write_lines
from typer.testing import CliRunner

import reconcile
from reconcile._cli import app
from reconcile._discovery import gathering, sampling
from reconcile._discovery.init import init_folder

SAMPLE = Path(__file__).parent.parent / "sample_data"
PARCEL = {"buyer": "buyer", "ware": "ware", "n": "n"}


def init(folder):
    said = "\n".join(map(str, init_folder(folder, lambda *_: None)))
    return tomllib.loads((folder / "reconcile.toml").read_text(encoding="utf-8")), said


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """The command, with no terminal, on a folder that holds much else."""
    folder = Shop().write(tmp_path_factory.mktemp("my exports"))
    write_csv(folder / "buyers.csv", [{"id": f"B-{700 + n}", "created": f"2025-01-0{n + 1}T08:00Z"} for n in range(9)])
    (folder / "photo.bin").write_bytes(bytes(range(256)) * 4)
    (folder / "README.md").write_text("# Notes")
    for name in ("out/audit.json", "out/findings.csv", "out/report.html", ".reconcile/parts/old.csv"):
        write_csv(folder / name, [{"effect_id": "pay_1", "time": START.isoformat(), "amount": "1"}])
    run = CliRunner().invoke(app, ["init", str(folder)], catch_exceptions=False)
    assert (run.exit_code, run.stderr) == (0, "")
    return folder, tomllib.loads((folder / "reconcile.toml").read_text()), run.stdout


def test_roles_and_columns_come_from_the_data_when_names_say_nothing(shop):
    assert shop[1]["sources"] == {
        "a": {
            "role": "messages",
            "path": "a*.csv",
            "columns": {"message_id": "nr", "time": "wann", "request_id": "vorgang"},
        },
        "b": {
            "role": "tasks",
            "path": "b.csv",
            "columns": {"message_id": "auftrag", "time": "von", "worker": "wer", "ack_time": "bis"},
        },
        "traces": {"role": "traces", "path": "otel*.jsonl", "columns": {"message_id": "shop.work"}},
        "pakete": {
            "role": "effects",
            "path": "*/pakete*.csv",
            "columns": {"effect_id": "lfd", "time": "at", "customer": "buyer"},
            "timezone": "America/New_York",
        },
        "kasse": {"role": "effects", "path": "kasse*.csv", "columns": {"effect_id": "id", "time": "at"}},
        "sms": {
            "role": "effects",
            "path": "sms*.jsonl",
            "columns": {"effect_id": "sid", "time": "at", "customer": "to"},
        },
    }


def test_tools_are_linked_without_their_free_text_and_readers_are_left_out(shop):
    assert shop[1]["tools"] == {
        "versand": {
            "effects": "pakete",
            "match": PARCEL,
            "unique": False,
            "returns": "receipt.ref",
            "expects": {"buyer": "data.who", "ware": "data.parcels[].ware", "n": "data.parcels[].n"},
        },
        "settle": {
            "effects": "kasse",
            "match": {"order_id": "order_no"},
            "unique": True,
            "returns": "receipt.ref",
            "expects": {"order_id": "data.order"},
            "worth": {"amount": "data.sum"},
        },
        # Only some requests ask for a text, and a second one about an order may be right.
        "send_text": {
            "effects": "sms",
            "match": {"to": "to", "order_id": "about"},
            "unique": False,
            "returns": "receipt.ref",
        },
    }


def test_it_shows_its_support_what_it_skipped_and_what_to_confirm(shop):
    for words in (
        "order_id = order_no for 100% of linked calls",
        "wunsch (free text)",
        "versand: Some calls of one request differ only in wunsch",
        "it depends on data.ping",
        "Skipped buyers.csv: its rows fit no call and no message.",
        "Skipped photo.bin",
        "Skipped out/report.html: an earlier audit",
        "read-only, and not counted: peek, profile.",
        "Is settle done only once for each order_id",
    ):
        assert words in shop[2]


def test_the_last_line_is_a_command_that_finds_the_faults(shop):
    folder, _, said = shop
    *command, month, option, config = shlex.split(said.splitlines()[-1])
    assert [*command, month, option] == ["reconcile", "audit", "--month", "2026-08", "--config"]
    audit = reconcile.audit(month, config, store=folder / "store")
    assert sorted(audit.findings.select("finding", "tool", "cause").rows(), key=str) == [
        ("duplicate", "settle", "input_duplicate"),
        ("duplicate", "settle", "library_retry"),
        ("duplicate", "versand", "input_duplicate"),
        ("duplicate", "versand", "model_loop"),
        ("missing_effect", "settle", None),
    ]


def test_it_never_overwrites(shop):
    before = (shop[0] / "reconcile.toml").read_bytes()
    with pytest.raises(reconcile.ReconcileError, match="never overwritten"):
        init(shop[0])
    assert (shop[0] / "reconcile.toml").read_bytes() == before


def test_a_folder_without_evidence_gets_no_configuration(tmp_path):
    write_csv(tmp_path / "colours.csv", [{"name": "red"}, {"name": "green"}])
    (tmp_path / "empty.jsonl").touch()
    with pytest.raises(
        reconcile.ReconcileError, match=r"(?s)no tool.*colours.csv: no column.*empty.jsonl: it holds no"
    ):
        init(tmp_path)
    assert not (tmp_path / "reconcile.toml").exists()
    with pytest.raises(reconcile.ReconcileError, match="not a folder"):
        init(tmp_path / "colours.csv")


def test_a_thin_sample_of_the_sample_month_gives_the_links_of_its_own_configuration(tmp_path, monkeypatch):
    monkeypatch.setattr(gathering, "FAMILY_BYTES", 2 << 20)
    monkeypatch.setattr(sampling, "RUNS", 60)
    monkeypatch.setattr(sampling, "RECORDS", 500)
    config, said = init(shutil.copytree(SAMPLE / "evidence", tmp_path / "evidence"))
    written = tomllib.loads((SAMPLE / "reconcile.toml").read_text(encoding="utf-8"))
    assert config["tools"] == {name: {"unique": False} | tool for name, tool in written["tools"].items()}
    assert {name: (each["role"], each.get("columns")) for name, each in config["sources"].items()} == {
        name: (each["role"], each.get("columns")) for name, each in written["sources"].items()
    }
    assert "--month 2026-08" in said
    assert said.count(", sampled") == 5


@pytest.mark.parametrize(
    ("name", "value", "ours"),
    [
        ("refund_amount", "2.50", "reversed"),
        ("Amount Refunded", "", "reversed"),
        ("refunded_at", "", "reversed_time"),
        ("refund_reason", "", None),
    ],
)
def test_a_refund_column_is_mapped_even_before_the_first_refund(tmp_path, name, value, ours):
    rows = [
        {"id": f"pay_{n}", "order_id": f"X{n + 100}", "amount": "5.00", "created": (START + timedelta(n)).isoformat()}
        | {name: value if n == 3 else ""}
        for n in range(12)
    ]
    write_csv(tmp_path / "payments.csv", rows)
    columns = init(tmp_path)[0]["sources"]["payments"]["columns"]
    assert {key for key, theirs in columns.items() if theirs == name} == {ours} - {None}


def test_a_table_of_refunds_is_not_taken_for_refunded(tmp_path):
    rows = [
        {"id": f"re_{n}", "order_id": f"X{n + 100}", "refund_amount": f"{n}.50", "refund_date": "2026-08-20"}
        | {"created": (START + timedelta(n)).isoformat()}
        for n in range(12)
    ]
    write_csv(tmp_path / "refunds.csv", rows)
    columns = init(tmp_path)[0]["sources"]["refunds"]["columns"]
    assert columns == {"effect_id": "id", "time": "created", "amount": "refund_amount"}


def test_a_target_alone_is_unique_only_with_evidence(tmp_path):
    def target(name, column, count, again):
        times = [(n, START + timedelta(hours=n)) for n in range(count)]
        times += [(n, at + again) for n, at in times[:3]]
        rows = [
            {
                "id": f"{name}_{number}",
                column: f"X{n + 100}",
                "amount": "5.00",
                "status": "ok",
                "created": at.isoformat(),
            }
            for number, (n, at) in enumerate(times)
        ]
        write_csv(tmp_path / f"{name}.csv", [*rows, rows[-1] | {"id": f"{name}_no", "status": "declined"}])

    target("burst", "order_id", 30, timedelta(seconds=5))
    target("few", "order_id", 8, timedelta(seconds=5))
    target("weekly", "order_id", 30, timedelta(days=7))
    target("people", "customer_id", 30, timedelta(seconds=5))
    config, said = init(tmp_path)
    assert {name: tool["unique"] for name, tool in config["tools"].items()} == {
        "burst": True,
        "few": False,
        "weekly": False,
        "people": False,
    }
    assert "3 values occur more than once. If so, set unique = true" in said
    assert config["sources"]["burst"]["where"] == {"status": {"not": ["declined"]}}


@pytest.fixture(scope="module")
def targets(tmp_path_factory):
    """Plain tables, in each of which the last row is a second one for an order."""
    folder = tmp_path_factory.mktemp("targets")

    def target(name, own, last, count=30, **same):
        rows = [
            {"order_id": f"{name}-{n}", "amount": "5.00", "created": (START + timedelta(hours=n)).isoformat(), **same}
            for n in range(count)
        ]
        rows.append(rows[0] | {"created": (START + timedelta(seconds=9)).isoformat(), **last})
        write_csv(folder / f"{name}.csv", [row | ({own: f"{name}{n}"} if own else {}) for n, row in enumerate(rows)])

    target("unnamed", "txn", {}, count=300)
    target("idless", None, {})
    target("statuses", "id", {"status": "card_declined"}, status="succeeded")
    target("ledger", "id", {"type": "refund"}, type="charge")
    target("day-1", "id", {})
    (folder / "day-2.csv").write_text("<html><body>Bad gateway</body></html>")
    (folder / "linked").symlink_to(tmp_path_factory.mktemp("elsewhere"))
    config, said = init(folder)
    return config["sources"], said.partition("Confirm before")[2], said


def test_an_orders_id_does_not_pass_for_the_effects_own(targets):
    sources, questions, _ = targets
    assert sources["unnamed"]["columns"]["effect_id"] == "txn"
    assert "idless: Does the target make a new order_id for each effect?" in questions
    assert "a new id " not in questions


def test_it_asks_about_rows_that_may_be_no_effects(targets):
    assert "whatever its status (succeeded, card_declined)?" in targets[1]
    assert "whatever its type (charge, refund)?" in targets[1]


def test_no_file_of_a_source_is_left_out_in_silence(targets):
    sources, questions, said = targets
    assert sources["day"]["path"] == "day*.csv"
    assert "day: Does day-2.csv belong here?" in questions
    assert "Skipped linked/: a link to a folder" in said


def test_it_asks_before_a_kafka_key_stands_for_a_request(tmp_path):
    records, calls, charges = [], [], []
    for n in range(20):
        at, order = START + timedelta(minutes=n), {"order": f"ORD-{5000 + min(n, 18)}"}
        place = {"topic": "orders", "partition": 0, "offset": n, "tstype": "create", "ts": int(at.timestamp() * 1000)}
        records.append(place | {"key": f"cust-{100 + min(n, 18)}", "payload": json.dumps(order)})
        calls.append({"tool": "charge", "time": (at + timedelta(seconds=1)).isoformat(), "arguments": order})
        charges.append({"id": f"ch-{n}", "created": (at + timedelta(seconds=1.2)).isoformat()} | order)
    for name, rows in (("orders", records), ("calls", calls), ("charges", charges)):
        write_lines(tmp_path / f"{name}.jsonl", rows)
    assert "Does one key ever span several requests?" in init(tmp_path)[1]


def test_it_says_that_no_duplicate_can_show_if_the_effects_id_is_matched_on(tmp_path):
    rows = [{"time": (START + timedelta(hours=n)).isoformat(), "order_id": f"ORD-{n}"} for n in range(6)]
    write_csv(tmp_path / "charges.csv", [row | {"amount": "5.00"} for row in rows])
    calls = [{"tool": "charge", "time": row["time"], "arguments": {"order_id": row["order_id"]}} for row in rows]
    write_lines(tmp_path / "calls.jsonl", calls)
    assert "charges: No duplicate of charge can ever show, as order_id is both effect_id" in init(tmp_path)[1]


@pytest.mark.parametrize(("own_id", "is_taken"), [("request_id", False), ("id", True)])
def test_a_log_that_comes_before_the_calls_is_not_taken_for_the_target_unasked(tmp_path, own_id, is_taken):
    log, calls = [], []
    for n in range(12):
        at, order = START + timedelta(minutes=n), {"order_id": f"ORD-{5000 + n}"}
        log.append({own_id: f"req-{n * 7919}", "time": at.isoformat(), "amount": "5.00"} | order)
        at += timedelta(seconds=2)
        calls.append({"tool": "charge", "time": at.isoformat(), "arguments": order, "result": {"id": f"ch-{n}x"}})
    write_lines(tmp_path / "worker.jsonl", log)
    write_lines(tmp_path / "calls.jsonl", calls)
    config, said = init(tmp_path)
    assert ("effects" in config["tools"]["charge"], "Is worker the target's own record?" in said) == (is_taken,) * 2


def test_a_queues_results_are_no_tool_calls_and_an_attribute_named_message_id_is_mapped(tmp_path):
    shop, jobs = Shop(12), []
    for job in shop.rows["jobs"]:
        times = dict.fromkeys(("enqueue_time", "start_time"), job["wann"])
        jobs.append(
            {"function": "bill", "kwargs": json.loads(job["data"]), "job_id": job["nr"], "result": "ok"} | times
        )
    write_lines(tmp_path / "results.jsonl", jobs)
    write_csv(tmp_path / "kasse.csv", shop.rows["payments"])
    traces = "".join(json.dumps(each) + "\n" for each in shop.traces())
    (tmp_path / "otel.jsonl").write_text(traces.replace("shop.work", "message_id"))
    sources = {each["role"]: each for each in init(tmp_path)[0]["sources"].values()}
    assert (sources["messages"]["path"], sources["traces"]["columns"]) == (
        "results*.jsonl",
        {"message_id": "message_id"},
    )


def test_the_index_that_pandas_writes_is_no_match_value(tmp_path):
    rows = [{"": n, "time": (START + timedelta(hours=n)).isoformat(), "order_id": f"ORD-{n}"} for n in range(6)]
    write_csv(tmp_path / "queue.csv", [row | {"message_id": f"m-{row['']}", "attempt": 1} for row in rows])
    write_csv(tmp_path / "calls.csv", [row | {"tool": "charge"} for row in rows])
    write_csv(tmp_path / "charges.csv", [row | {"amount": "5.00"} for row in rows])
    config, said = init(tmp_path)
    assert config["tools"]["charge"]["match"] == {"order_id": "order_id"}
    assert "the log has order_id, but no column of arguments" in said


def test_a_skipped_target_in_local_time_gets_a_hint_at_its_zone(tmp_path):
    write_lines(tmp_path / "calls.jsonl", [{"tool": "charge", "time": "2026-08-03T09:00:00Z"}])
    write_csv(tmp_path / "charges.csv", [{"id": "ch_1", "created": "2026-08-03 18:00:00", "amount": "5.00"}])
    assert "add it by hand with its timezone" in init(tmp_path)[1]


def test_a_tool_with_a_title_a_mail_log_in_local_time_and_arguments_that_match_leaves_out(tmp_path):
    calls, orders, mails = [], [], []
    for n in range(12):
        at = START + timedelta(hours=n)
        order = {"buyer": f"B-{700 + n}", "ware": f"TEA-{n % 5}", "coupon": "NULL" if n % 2 else f"OFF-{n}"}
        made = [("Place Order", order | size) for size in ([{"size": "M"}, {"size": "XL"}] if n % 3 == 0 else [{}])]
        orders += [{"id": f"o{n}-{k}", **given, "created": at.isoformat()} for k, (_, given) in enumerate(made)]
        calls += [
            {"tool": tool, "time": at.isoformat(), "arguments": given, "session_id": n}
            for tool, given in (*made, ("Send Mail", {"to": f"b{n}@example.org"}))
        ]
        local = f"{at + timedelta(hours=9):%b %d %H:%M:%S}"
        mails.append(f"{local} mx postfix/smtp[2]: 4A{n:08X}: to=<b{n}@example.org>, delay=0, status=sent (250 ok)\n")
    write_lines(tmp_path / "log.jsonl", calls)
    write_lines(tmp_path / "orders.jsonl", orders)
    (tmp_path / "mail.log").write_text("".join(mails))
    os.utime(tmp_path / "mail.log", (START.timestamp() + 86400 * 2,) * 2)  # it gives the lines their year
    config, said = init(tmp_path)
    assert config["sources"]["postfix"]["timezone"] == "Asia/Tokyo"
    assert config["tools"]["Place Order"]["match"] == {"buyer": "buyer", "ware": "ware"}
    assert "Place Order: Some calls of one request differ only in size" in said
    assert "log: Does one session_id ever span several requests?" in said


def test_without_arguments_in_spans_times_link_the_tools(tmp_path):
    shop = Shop(24)
    write_lines(tmp_path / "spans.jsonl", shop.traces(content=False))
    write_csv(tmp_path / "kasse.csv", shop.rows["payments"])
    config, said = init(tmp_path)
    assert config["tools"]["settle"] == {"effects": "kasse", "match": {"order_no": "order_no"}, "unique": True}
    assert "Only times link this tool" in said
    assert config["tools"].keys() == {"settle", "send_text"}


def test_a_plain_call_log_in_a_zip_with_ambiguous_dates_and_a_target_in_two_files(tmp_path):
    shop = Shop(12, hours=24)
    names = ("job_id", "tool_name", "started", "ended", "args", "output")
    write_csv(
        tmp_path / "log.csv",
        [dict(zip(names, (*call[:4], *map(json.dumps, call[4:])), strict=True)) for call in shop.calls],
    )
    payments = [row | {"at": f"{row['at'][8:10]}/08/2026 {row['at'][11:19]}"} for row in shop.rows["payments"][3:]]
    write_csv(tmp_path / "north.csv", payments[::2])
    write_csv(tmp_path / "south.csv", payments[1::2])
    with zipfile.ZipFile(tmp_path / "logs.zip", "w") as archive:
        archive.write(tmp_path / "log.csv", "log.csv")
        archive.writestr("notes.md", "Hello")
    (tmp_path / "log.csv").unlink()
    config, _ = init(tmp_path)
    assert config["sources"]["log"] == {
        "role": "calls",
        "path": "logs.zip/log*.csv",
        "columns": {
            **{"tool": "tool_name", "time": "started", "end_time": "ended"},
            **{"arguments": "args", "result": "output", "message_id": "job_id"},
        },
    }
    target = config["sources"][config["tools"]["settle"]["effects"]]
    assert (sorted(target["path"]), target["date_order"]) == (["north*.csv", "south*.csv"], "dmy")
    assert "effects" not in config["tools"]["send_text"]
    assert reconcile.ingest(tmp_path / "reconcile.toml").rows_read == len(shop.calls) + len(payments)


def test_tools_that_share_a_target_keep_the_constant_that_tells_them_apart(tmp_path):
    shop = Shop(0)
    for number in range(12):
        shop.clock, shop.job = START + timedelta(hours=number), str(number + 1)
        for tool, template in (("thank", "thanks"), ("chase", "reminder")):
            mail = {"order_id": f"K{number}00", "template": template, "lang": "en"}
            shop.effect("mail", "id", "m{}".format, mail)
            shop.call(tool, mail, "done")
    write_lines(tmp_path / "otel.jsonl", shop.traces())
    write_lines(tmp_path / "mail.jsonl", shop.rows["mail"])
    tool = {"effects": "mail", "match": {"order_id": "order_id", "template": "template"}, "unique": False}
    assert init(tmp_path)[0]["tools"] == {"thank": tool, "chase": tool}


def test_arguments_that_were_given_by_position_are_matched_by_it(tmp_path):
    shop = Shop(12)
    shop.calls = [
        (*call[:4], {"args": [call[4]["order_id"], "thanks"], "kwargs": {}}, {"ok": True})
        for call in shop.calls
        if call[1] == "settle"
    ]
    write_lines(tmp_path / "spans.jsonl", shop.traces())
    write_csv(tmp_path / "kasse.csv", shop.rows["payments"])
    assert init(tmp_path)[0]["tools"]["settle"]["match"] == {"args.0": "order_no"}


def test_refunds_that_a_tool_made_still_reverse_their_payments(tmp_path):
    intents, refunds, calls = [], [], []
    for n in range(6):
        at, same = START + timedelta(hours=n), {"amount": 500, "currency": "usd", "status": "succeeded"}
        order, paid = {"order_id": f"ORD-{5000 + n}"}, {"payment_intent": f"pi_{n}abc"}
        same["created"] = int(at.timestamp())
        intents.append({"id": f"pi_{n}abc", "object": "payment_intent", "metadata": order} | same)
        refunds.append({"id": f"re_{n}abc", "object": "refund"} | paid | same)
        calls += [
            {"tool": tool, "time": at.isoformat(), "arguments": given, "result": {"id": rows[-1]["id"]}}
            for tool, given, rows in (("charge", order, intents), ("refund", paid, refunds))
        ]
    for name, rows in (("intents", intents), ("refunds", refunds), ("calls", calls)):
        write_lines(tmp_path / f"{name}.jsonl", rows)
    config, _ = init(tmp_path)
    assert {name: config["sources"][tool["effects"]]["path"] for name, tool in config["tools"].items()} == {
        "charge": ["intents*.jsonl", "refunds*.jsonl"],
        "refund": "refunds*.jsonl",
    }


def test_shopifys_own_numbers_are_left_out_and_stripes_invoice_is_asked_about(tmp_path):
    orders, charges = [], []
    for n in range(6):
        at = START + timedelta(hours=n)
        totals = {"current_total_discounts": "0.00", "current_total_price": f"2{n}.00", "total_price": f"2{n}.00"}
        orders.append(
            {"id": 7000 + n, "order_number": 1001 + n, "checkout_id": 9000 + n, "created_at": at.isoformat()}
            | {"email": f"u{n}@example.org", "line_items": [{"sku": f"TEA-{n}"}], **totals}
        )
        charges.append(
            {"id": f"ch_{n}", "object": "charge", "created": int(at.timestamp()), "status": "succeeded"}
            | {"amount": 900 + n, "currency": "usd", "customer": f"cus_{n}", "invoice": f"in_{n}"}
        )
    write_lines(tmp_path / "orders.jsonl", orders)
    write_lines(tmp_path / "charges.jsonl", charges)
    assert {name: set(tool["match"].values()) for name, tool in init(tmp_path)[0]["tools"].items()} == {
        "shopify": {"email", "total_price", "line_items[].sku"},
        "stripe": {"invoice"},
    }
    text = " ".join((tmp_path / "reconcile.toml").read_text().replace("#", "").split())
    assert "checkout_id, order_number" in text.partition("Left out: ")[2]
    assert "No invoice occurs twice" in text


def test_a_listed_comment_is_matched_and_expected_by_its_repository_issue_and_text(tmp_path):
    comments, calls, queue = [], [], []
    for n in range(1, 25):
        at, given = START + timedelta(hours=n), {"repo": ("api", "web")[n % 2], "issue_number": n, "body": f"See {n}"}
        place = f"o/{given['repo']}/issues/{n}"
        urls = {"issue_url": f"https://api.github.com/repos/{place}", "html_url": f"https://github.com/{place}"}
        comments.append({"id": 7000 + n, "user": {}, "created_at": at.isoformat(), "body": given["body"]} | urls)
        same = {"time": at.isoformat(), "message_id": f"msg-{n}"}
        calls.append({"tool": "add_comment", "arguments": given, "result": {"id": 7000 + n}} | same)
        queue.append({"message_id": f"msg-{n}", "enqueued_at": (at - timedelta(seconds=3)).isoformat(), "job": given})
    for name, rows in (("comments", comments), ("calls", calls), ("queue", queue)):
        write_lines(tmp_path / f"{name}.jsonl", rows)
    tool = init(tmp_path)[0]["tools"]["add_comment"]
    assert tool["match"] == {name: name for name in ("repo", "issue_number", "body")}
    assert tool["expects"].keys() == tool["match"].keys()


def test_issues_and_comments_are_two_sources_and_a_comment_is_matched_by_its_issue(tmp_path):
    issues, comments = [], []
    for n in range(1, 7):
        url = f"https://github.com/o/r/issues/{n}"
        same = {"user": {"login": "bot"}, "created_at": (START + timedelta(hours=n)).isoformat()}
        issues.append({"id": 300 + n, "html_url": url, "title": f"Disk {n} is full"} | same)
        comments.append({"id": n, "html_url": f"{url}#issuecomment-{n}", "issue_url": url, "body": "On it"} | same)
    write_lines(tmp_path / "issues.jsonl", issues)
    write_lines(tmp_path / "comments.jsonl", comments)
    assert {name: set(tool["match"]) for name, tool in init(tmp_path)[0]["tools"].items()} == {
        "github_issues": {"title"},
        "github_comments": {"issue_url", "body"},
    }
