"""Queries on real PostgreSQL, MariaDB and SQLite."""

import socket
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
import servers
from billing import command
from fetched import DAY, SECRETS, Fetched

import reconcile
from reconcile._api import run_ingest
from reconcile._config import load_config
from reconcile._live import database
from reconcile._store import fetching

every = pytest.mark.parametrize("shop", ["postgres", "mysql", "sqlite"], indirect=True)
served = pytest.mark.parametrize("shop", ["postgres", "mysql"], indirect=True)
QUERY = "select id as effect_id, made as time, item, changed from orders"


@pytest.fixture(scope="session")
def postgres():
    with servers.postgres() as server:
        yield server


@pytest.fixture(scope="session")
def mysql():
    with servers.mariadb() as server:
        yield server


class Shop(Fetched):
    def run(self, *statements):
        with closing(self.client.cursor()) as cursor:
            for statement in statements:
                cursor.execute(statement)
            return cursor.description and [tuple(row) for row in cursor.fetchall()]

    def add(self, *ids, at="2026-08-10 12:00:00"):
        rows = ", ".join(f"({id}, '{at}', 'item {id}', '{at}')" for id in ids)
        self.run(f"insert into orders values {rows}")

    def asked(self):
        """The number of rows that a fetch takes from the server."""
        counts = []
        run_ingest(load_config(self.config), self.store, lambda doing, *_: counts.append(doing))
        return int(counts[-1].split()[2])


@pytest.fixture
def shop(request, tmp_path, monkeypatch):
    system = getattr(request, "param", "sqlite")
    shop = Shop(tmp_path, monkeypatch, live=system, query=QUERY)
    with closing(sqlite3.connect(tmp_path / "the shop?.db", isolation_level=None)) as shop.client:
        if system == "sqlite":
            shop.set(path="the shop?.db")
        else:
            shop.url, shop.client = request.getfixturevalue(system)
            monkeypatch.setenv("SHOP_URL", shop.url)
            shop.set(url_env="SHOP_URL")
        time = "datetime" if system == "mysql" else "timestamp"
        shop.run("drop table if exists orders")
        shop.run(f"create table orders (id bigint primary key, made {time}, item text, changed {time})")
        yield shop


@every
def test_a_time_cursor_meets_late_tied_changed_and_undated_rows(shop):
    shop.set(cursor="changed", query=f"{QUERY} where item like 'item %' -- ours\n;")
    shop.add(1, at="2026-08-01 12:00:00")
    shop.add(2, at="2026-08-02 12:00:00")
    shop.add(3)
    assert shop.fetch() == 3
    shop.add(4)
    shop.add(5, at="2026-08-09 13:00:00")
    shop.run("update orders set item = 'item again', changed = '2026-08-10 13:00:00' where id = 1")
    shop.run("insert into orders values (6, '2026-08-01 12:00:00', 'item 6', null)")
    assert shop.asked() == 5
    assert shop.ids() == [1, 1, 2, 3, 4, 5, 6]


@every
def test_a_serial_cursor_meets_a_row_that_commits_after_a_later_one(shop):
    shop.set(cursor="effect_id")
    shop.add(1, 2, 3)
    shop.fetch()
    shop.wait(2 * DAY)
    shop.add(5)
    assert shop.fetch() == 1
    shop.add(4)
    assert (shop.asked(), shop.ids()) == (3, [1, 2, 3, 4, 5])


def test_a_row_dated_in_the_future_hides_no_other(shop):
    shop.set(cursor="changed").add(1, at="2099-01-01 00:00:00")
    shop.fetch()
    shop.add(2, at=f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}")
    assert shop.fetch() == 1


def test_an_epoch_in_a_finer_unit_hides_no_other(shop):
    now = int(datetime.now(UTC).timestamp())
    shop.set(cursor="changed", overlap="0m").add(1, at=now - 60)
    shop.add(2, at=now * 1000)
    assert (shop.fetch(), shop.fetch()) == (2, 0)
    shop.add(3, at=now + 600)
    assert shop.fetch() == 1


@pytest.mark.parametrize(
    ("shop", "usual", "odd"),
    [
        ("postgres", "2026-08-10", "infinity"),
        ("postgres", "2026-08-10", "-infinity"),
        ("mysql", "2026-08-10", "0000-00-00"),
        ("mysql", "2026-08-10", "1970-01-01"),
        ("sqlite", "2026-08-10", "None"),
        ("sqlite", 17, 999999),
        ("sqlite", 1786363200, 0),
    ],
    indirect=["shop"],
)
def test_a_cursor_that_stands_for_no_value_hides_no_row(shop, usual, odd):
    shop.set(cursor="changed", overlap="0m").add(1, at=odd)
    for id in (2, 3, 4):
        shop.add(id, at=usual + id if isinstance(usual, int) else usual)
        assert (shop.fetch(), shop.fetch()) == (1 + (id == 2), 0)
    shop.add(5, at=odd)
    assert shop.fetch() == 1


def test_numbers_and_blanks_among_sqlites_dates_are_fetched(shop):
    shop.set(cursor="changed").add(1)
    shop.fetch()
    shop.run("insert into orders values (2, '2026-08-10', 'item', ''), (3, '2026-08-10', 'item', 1786363200)")
    assert shop.fetch() == 2


def test_a_table_whose_ids_began_again_is_read_from_its_start(shop):
    shop.set(cursor="effect_id", overlap="0m").add(6, 7)
    shop.fetch()
    shop.add(8)
    assert (shop.fetch(), shop.fetch(), shop.asked()) == (1, 0, 2)
    shop.run("delete from orders")
    shop.add(1)
    assert (shop.fetch(), shop.ids()) == (1, [1, 6, 7, 8])
    shop.add(2, 9)
    assert shop.fetch() == 2


@served
def test_amounts_ids_times_and_json_arrive_exactly(shop):
    is_postgres = shop.settings["live"] == "postgres"
    zoned, plain, json = ("timestamptz", "timestamp", "jsonb") if is_postgres else ("timestamp(6)", "datetime", "json")
    never = "infinity" if is_postgres else "0000-00-00"
    shop.run(
        "drop table if exists exact",
        f"""create table exact (effect_id decimal(30), serial bigint, time {zoned}, reversed_time {plain},
            amount decimal(24, 9), currency text, item {json}, until date)""",
        # The servers' zone is 5:30 ahead of UTC.
        *(
            f"""insert into exact values (12345678901234567890123456789{n}, 9007199254740993,
                '2026-09-01 05:29:5{n}.25', '2026-09-02 12:00:00', 123456789012.000000001, 'EUR',
                '{{"n": 0.12345678901234567891, "é": "🙂"}}', '{never}')"""
            for n in (1, 2)
        ),
    )
    shop.set(query="select * from exact", timezone="America/New_York").fetch()
    second = (
        "123456789012345678901234567892",
        Decimal("123456789012.000000001"),
        datetime(2026, 8, 31, 23, 59, 52, 250000, UTC),
    )
    record = shop.records()[1]
    assert (record["effect_id"], Decimal(record["amount"]), datetime.fromisoformat(record["time"])) == second
    if is_postgres:
        audit = reconcile.audit("2026-08", shop.config, out=shop.config.parent / "out")
        assert audit.findings.select("effect_id", "amount", "time").rows() == [second]
    assert (record["serial"], record["reversed_time"]) == (9007199254740993, "2026-09-02 12:00:00")
    assert all(text in record["item"] for text in ("0.12345678901234567891", "🙂"))
    shop.lacks(*SECRETS)


@pytest.mark.parametrize("shop", ["postgres"], indirect=True)
def test_the_end_of_a_day_is_read_as_a_time(shop):
    shop.set(role="events", query="select 1786363200 as time, 'start' as kind, time '24:00' as closes").fetch()
    assert shop.records()[0]["closes"] == "24:00:00"


@pytest.mark.parametrize("shop", ["postgres"], indirect=True)
def test_a_row_with_an_array_is_not_taken_for_a_page_of_rows(shop):
    shop.set(role="events", query="select 1786363200 as time, 'start' as kind, '{}'::text[] as tags")
    assert (shop.fetch(), shop.records()) == (1, [{"time": 1786363200, "kind": "start", "tags": "[]"}])


@every
def test_no_query_can_write_even_with_the_owners_rights(shop):
    shop.add(1)
    queries = [
        "delete from orders",
        "select 1; delete from orders",
        "select 1) as a; commit; delete from orders; commit; select * from (select 1",
        "with gone as (delete from orders returning id) select * from gone",
    ]
    if body := {
        "postgres": "language sql as 'delete from orders; select 1'",
        "mysql": "begin delete from orders; return 1; end",
    }.get(shop.settings["live"]):
        shop.run(f"create or replace function wipe() returns int {body}")
        queries.append("select wipe() as effect_id")
    for query in queries:
        assert "It must be one SELECT that only reads" in shop.set(query=query).fails()
    assert shop.run("select count(*) from orders") == [(1,)]


@served
def test_a_connection_that_is_ended_midway_is_resumed(shop, monkeypatch):
    monkeypatch.setattr(database, "PAGE_ROWS", 2)
    is_postgres = shop.settings["live"] == "postgres"
    for day in (1, 2, 3, 4):  # three rows share each cursor value
        shop.add(*range(3 * day, 3 * day + 3), at=f"2026-08-0{day} 12:00:00")
    # More than the sockets can hold, or MariaDB would have sent it all.
    shop.set(
        cursor="changed", query=QUERY.replace("item", f"item, repeat('x', {1 if is_postgres else 2_000_000}) as pad")
    )
    take = fetching._Fetching._take

    def cut(self, page, began):
        take(self, page, began)
        if is_postgres:
            shop.run(
                "select pg_terminate_backend(pid, 9000) from pg_stat_activity where application_name = 'reconcile'"
            )
        else:
            for (id,) in shop.run(
                "select id from information_schema.processlist where info like '%pad,%' and id <> connection_id()"
            ):
                shop.run(f"kill {id}")

    with monkeypatch.context() as patch:
        patch.setattr(fetching._Fetching, "_take", cut)
        assert "the next run goes on from there" in shop.fails()
    assert 0 < len(shop.ids()) < 12
    shop.fetch()
    assert shop.ids() == list(range(3, 15))


@served
def test_a_failed_connection_is_explained_without_its_url(shop, monkeypatch):
    port = shop.url.rpartition(":")[2].partition("/")[0]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for url, words in {
            shop.url.replace("hunter2", "hunter22"): "the login was refused",
            shop.url.replace(f":{port}", f":{deaf.getsockname()[1]}"): "the connection was refused",
            shop.url + "_hunter2": "the database does not exist",
            shop.url + "?hunter2=1": "URL",
            shop.url.replace("%40", "@"): "percent-encode",
            shop.url.replace("%2F", "/"): "percent-encode",
            shop.url + ("?sslmode=require" if "postgres" in shop.url else "?ssl-mode=VERIFY_IDENTITY"): "TLS failed",
            "": "SHOP_URL is not set",
        }.items():
            monkeypatch.setenv("SHOP_URL", url)
            assert words in shop.fails()


@every
def test_a_query_that_does_not_fit_is_explained_and_stores_nothing(shop):
    shop.add(1)
    assert "nowhere" in shop.set(query="select * from nowhere").fails()
    assert "has no column 'effect_id'" in shop.set(query="select * from orders").fails()
    assert "with the cursor among its columns" in shop.set(query=QUERY, cursor="made").fails()
    assert (shop.parts(), shop.set(cursor="time").fetch()) == ([], 1)


@pytest.mark.parametrize("id", ["", "id as call_id,"])
def test_a_call_that_is_fetched_while_it_runs_counts_once(shop, id):
    query = f"""select {id} 'charge' as tool, made as time, changed as end_time, item as status,
        json_object('order', id) as arguments from orders"""
    shop.set(role="calls", query=query).run("insert into orders values (1, '2026-08-10 12:00:00.125', 'running', null)")
    shop.fetch()
    shop.run("update orders set item = 'ok', changed = '2026-08-10 12:00:03.25'")
    calls = reconcile.audit("2026-08", shop.config).sql("select status, epoch(end_time - time) from calls")
    assert calls.rows() == [("ok", 3.125)]


def test_the_rows_of_a_changed_query_are_shelved_and_can_come_back(shop):
    shop.add(1, 2, 3)
    shop.fetch()
    shop.run("delete from orders where id = 1")
    assert (shop.set(query=QUERY.replace(" ", "\n  ")).fetch(), shop.ids()) == (0, [1, 2, 3])
    [warning] = reconcile.ingest(shop.set(query=f"{QUERY} where id < 3").config).warnings
    assert ("has 1 where it had 3" in warning, shop.ids()) == (True, [2])
    assert (reconcile.ingest(shop.set(keep_earlier_rows=True).config).warnings, shop.ids()) == ([], [1, 2, 2, 3])
    assert (shop.set(query=QUERY, keep_earlier_rows=None).fetch(), shop.ids()) == (0, [1, 2, 3])


def test_daily_fetches_make_one_part_a_month_and_an_idle_one_changes_none(shop):
    shop.wait(datetime(2026, 8, 30, 5, tzinfo=UTC).timestamp() - datetime.now(UTC).timestamp())
    for id in range(4):
        shop.add(id)
        shop.fetch()
        shop.wait(DAY)
    parts = shop.parts()
    assert [(part["file"][-7:], part["count_rows"]) for part in parts] == [("2026-08", 2), ("2026-09", 2)]
    assert (shop.fetch(), shop.parts(), len(list(shop.store.glob("parts/*")))) == (0, parts, 2)


def test_a_run_that_dies_before_its_manifest_loses_and_doubles_nothing(shop, monkeypatch):
    monkeypatch.setattr(database, "PAGE_ROWS", 2)
    monkeypatch.setattr(fetching, "BATCH_BYTES", 1)
    shop.set(cursor="effect_id").add(1, 2, 3, 4, 5)
    publish = fetching.publish

    def die(draft, path):
        publish(draft, path)
        if shop.parts():
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fetching, "publish", die)
        shop.fetch()
    assert shop.ids() == [1, 2]
    assert (shop.fetch(), shop.ids()) == (3, [1, 2, 3, 4, 5])


def test_a_source_that_fails_holds_up_no_other(shop):
    shop.add(1)
    shop.rest = '[sources.log]\nrole = "events"\npath = "none.csv"\n'
    shop.rest += '[sources.queue]\nrole = "tasks"\nlive = "sqlite"\npath = "none.db"\nquery = "select 1"'
    first, second = shop.set().fails().splitlines()
    assert ("none.csv" in first, "none.db" in second, shop.ids()) == (True, True, [1])
    assert not (shop.config.parent / "none.db").exists()


def test_a_damaged_part_is_named(shop):
    shop.add(1)
    shop.fetch()
    next(shop.store.glob("parts/*")).unlink()
    assert "missing or damaged" in shop.fails()


@pytest.mark.parametrize(("system", "module"), [("postgres", "psycopg"), ("mysql", "pymysql"), ("redis", "redis")])
def test_a_missing_extra_prints_its_install_command(tmp_path, monkeypatch, system, module):
    monkeypatch.setitem(sys.modules, module, None)
    source = Fetched(
        tmp_path, monkeypatch, live=system, url_env="UNSET", **{"stream" if system == "redis" else "query": "x"}
    )
    assert f'pip install ".[{system}]"' in source.fails()


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"live": "postgress"}, "Did you mean 'postgres'"),
        ({"live": "postgres://u:hunter2@db"}, "no known system"),
        ({"live": "postgres", "query": "select 1"}, "url_env is missing"),
        ({"live": "postgres", "query": "select 1", "url_env": "postgres://u:hunter2@db"}, "Keep secrets out"),
        ({"live": "stripe", "key_env": "sk_live_hunter2"}, "Keep secrets out"),
        ({"live": "stripe", "key_env": "K", "url": "https://u:hunter2@stripe.invalid"}, "no user, password"),
        ({"live": "stripe", "key_env": "K", "since": "August"}, "since = 2026-08-01"),
        ({"live": "stripe", "key_env": "K", "role": "tasks"}, 'role = "effects"'),
        ({"live": "redis", "url_env": "U", "stream": "s", "cursor": "id"}, "'cursor' is unknown"),
        ({"live": "sqlite", "path": "a.db", "query": "select 1", "overlap": "1d"}, "cursor is missing"),
        ({"live": "sqlite", "path": "a.db", "query": "select 1", "cursor": "id", "overlap": 7}, '"7d"'),
        ({"path": "a.db", "query": "select 1"}, "Add live = "),
        ({"path": "postgres://u:hunter2@db/shop"}, "use the key live"),
    ],
)
def test_settings_that_cannot_work_are_refused(tmp_path, monkeypatch, settings, advice):
    assert advice in Fetched(tmp_path, monkeypatch, **settings).fails()


def test_a_table_is_trusted_only_as_far_back_as_its_rows_or_its_user_say(shop):
    shop.add(1, at="2026-08-20 12:00:00")
    shop.add(2, at="2026-08-22 12:00:00")
    audit = reconcile.audit("2026-08", shop.config)
    [gap] = audit.summary["coverage"]["gaps"]
    assert (audit.verdict, "no rows from 2026-08-01 00:00 to 2026-08-18 12:00" in gap) == ("incomplete", True)
    assert "has gaps" not in command("explain", "item 1", "--config", shop.config).stdout
    assert reconcile.audit("2026-08", shop.set(complete_since="2026-08-01").config).verdict == "clean"
    (shop.config.parent / "jobs.csv").write_text("message_id,time\nm1,2026-08-20 11:59:00\n")
    shop.rest = '[sources.jobs]\nrole = "messages"\npath = "jobs.csv"'
    gaps = reconcile.audit("2026-08", shop.set(complete_since=None).config).summary["coverage"]["gaps"]
    assert not [gap for gap in gaps if "deleted" in gap]


def test_work_that_falls_between_the_reading_of_two_sources_is_not_missing(shop):
    now = datetime.now(UTC).replace(tzinfo=None)
    shop.add(1, at=str(now - timedelta(minutes=30)))
    # The second delivery is over just as the queue is read, which is after the target was.
    times = {"item 1": "-30 minutes", "old": "-20 minutes", "meanwhile": "0 minutes"}
    query = " union all ".join(
        f"select '{item}' as message_id, strftime('%Y-%m-%d %H:%M:%f', 'now', '{ago}') as time, "
        f"strftime('%Y-%m-%d %H:%M:%f', 'now', '{ago}') as ack_time"
        for item, ago in times.items()
    )
    shop.rest = (
        'expects = { order = "message_id" }\n[sources.queue]\nrole = "tasks"\nlive = "sqlite"\n'
        f'path = "{shop.settings["path"]}"\nquery = "{query}"'
    )
    audit = reconcile.audit(None, shop.set().config, start=now - timedelta(days=1), end=now + timedelta(days=1))
    assert audit.findings["finding", "match_values"].rows() == [("missing_effect", "old")]
