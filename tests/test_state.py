"""`reconcile state`, on databases that LangGraph itself wrote."""

import gzip
import json
import operator
import os
import pickle
import random
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from threading import Event

import graphs
import msgpack
import pytest
import servers
from graphs import THREAD, adding, graph
from langgraph.channels import EphemeralValue, Topic
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.func import entrypoint, task
from langgraph.types import Overwrite

from reconcile import ReconcileError
from reconcile._state.catalogue import FLAGS, OUTCOMES
from reconcile._state.reading import read_state

FORKED = {"forked_thread", "lost_write receipt", "stale_read receipt"}
EXPECTED = {
    "last_wins": {"lost_write plan", "no_single_owner plan"},
    "first_wins": {"lost_write plan", "no_single_owner plan"},
    "one_key_twice": {"lost_write facts", "no_single_owner facts"},
    "no_reducer": {"lost_write plan?", "no_single_owner plan?"},
    "overwriting": {"no_single_owner plan"},
    "read_modify_write": {"lost_write cart", "stale_read cart", "no_single_owner cart", "stale_read n?"},
    "calls_extend_copies": {"lost_write cart", "stale_read cart"},
    "calls_without_reducer": {"lost_write cart?"},
    "withdrawals": {"lost_write balance", "no_single_owner balance"},
    "one_result_of_many": {"lost_write result"},
    "old_copy_sent": {"stale_read plan?", "no_single_owner plan"},
    "sent_whole": {"whole_state"},
    "returned_whole": {"whole_state?"},
    "large_value": {"whole_state?"},
    "second_worker_resumes": FORKED,
    "second_worker_starts_anew": FORKED,
    "update_during_a_run": {"lost_write order"},
}


def read(checkpoints):
    return read_state(str(checkpoints), lambda *_: None)


def flags(state):
    """One that is only likely has a question mark."""
    return {
        " ".join(filter(None, (flag["flag"], flag["field"]))) + "?" * (flag["confidence"] == "likely")
        for flag in state["flags"]
    }


def by_name(state):
    return {"/".join(filter(None, (field["graph"], field["field"]))): field for field in state["fields"]}


def meaning(state):
    """All but the sizes, since PostgreSQL keeps small values as JSON."""
    return flags(state), {
        name: (field["writers"], field["readers"], field["conflicts"], field["owner"])
        for name, field in by_name(state).items()
    }


@pytest.fixture
def written(tmp_path):
    def write(scenario, **options):
        with graphs.sqlite(tmp_path / "graph.db", **options) as saver:
            scenario(saver)
        return tmp_path / "graph.db"

    return write


@pytest.fixture(scope="module")
def postgres():
    with servers.postgres() as (url, connection):
        connection.execute(f"create role reader login password '{servers.PASSWORD}' in role pg_read_all_data")
        connection.execute("create schema agent")

        def write(scenario):
            with PostgresSaver.from_conn_string(own := f"{url}?options=-csearch_path%3Dagent") as saver:
                saver.setup()
                saver.delete_thread("t")
                scenario(saver)
            return own.replace("owner:", "reader:")

        yield write


def alter(path, statement, *parameters):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement, parameters)


@pytest.mark.parametrize("scenario", graphs.HEALTHY + graphs.FAULTY, ids=lambda each: each.__name__)
def test_each_graph_gets_its_flags_and_no_other_in_both_databases(scenario, written, postgres):
    state = read(written(scenario))
    assert flags(state) == (EXPECTED[scenario.__name__] if scenario in graphs.FAULTY else set())
    assert meaning(read(postgres(scenario))) == meaning(state)


def test_a_field_has_its_writers_readers_size_and_conflicts(written):
    assert read(written(graphs.map_reduce)) == {
        "threads": 1,
        "checkpoints": 4,
        "fields": [
            {"graph": "", "field": "results", "writers": [{"node": "worker", "writes": 3}], "readers": None}
            | {"median_bytes": 4, "max_bytes": 4, "conflicts": [{"outcome": "merged", "count": 1}]}
            | {"owner": "worker", "flags": []},
            {"graph": "", "field": "topic", "writers": [{"node": name, "writes": 1} for name in ("(input)", "plan")]}
            | {"readers": ["worker"], "median_bytes": 4, "max_bytes": 4, "conflicts": [], "owner": "plan", "flags": []},
        ],
        "flags": [],
        "limits": [],
    }


def test_a_subgraph_has_fields_of_its_own_and_reads_what_it_was_given(written):
    fields = by_name(read(written(graphs.subgraphs)))
    assert fields["search/found"]["writers"] == [{"node": "look", "writes": 1}]
    assert (fields["found"]["writers"], fields["found"]["readers"]) == ([{"node": "search", "writes": 1}], ["write"])
    assert fields["messages"]["owner"] == "(reducer)"


@pytest.mark.parametrize("channel", [EphemeralValue, Topic(str)])
def test_a_node_does_not_write_what_is_cleared_while_it_runs(written, channel):
    fields = {"hint": graphs.Annotated[str, channel]}
    state = read(written(lambda saver: graph(saver, fields, {"a": {"hint": "x"}}, {"b": {}}).invoke({}, THREAD)))
    assert state["fields"][0]["writers"] == [{"node": "a", "writes": 1}]


def test_a_large_value_is_held_only_against_the_nodes_that_ran_with_it(written):
    written(
        lambda saver: graph(saver, {"n": int}, {"other": {"n": 1}}).invoke({}, {"configurable": {"thread_id": "u"}})
    )
    [flag] = read(written(graphs.large_value))["flags"]
    assert (flag["nodes"], flag["examples"]) == (["a", "b"], ["t"])
    assert [text.partition(":")[0] for text in flag["advice"]] == ["Pass each node a slice", "A reference", "A summary"]


def test_the_advice_is_an_owner_first_and_then_the_other_ways(written):
    owner, *others = read(written(graphs.first_wins))["flags"][0]["advice"]
    assert owner.startswith("Make `a` the only node that writes `plan`")
    assert [text.partition(":")[0] for text in others] == ["First wins", "Last wins", "A deciding node"]


def test_a_number_that_is_last_and_largest_is_undecided_until_another_step_tells(written):
    def run(numbers, thread):
        steps = {name: {"n": number} for name, number in zip("ab", numbers, strict=True)}
        fields = {"n": graphs.Annotated[int, graphs.last]}
        return lambda saver: graph(saver, fields, steps).invoke({}, {"configurable": {"thread_id": thread}})

    state = read(written(run((1, 2), "rising")))
    assert (flags(state), state["limits"][0][:33]) == (set(), "Cannot tell whether writes to `n`")
    state = read(written(run((2, 1), "falling")))
    assert (state["fields"][0]["conflicts"], state["limits"]) == ([{"outcome": "last_won", "count": 2}], [])
    assert state["flags"][0]["examples"] == ["falling", "rising"]


def test_a_reducer_that_chooses_by_value_loses_no_write_for_certain(written):
    def by(key):
        return lambda old, new: max(old, new, key=key) if old else new

    def by_key(**rules):
        return lambda old, new: old | {k: rules.get(k, max)(old.get(k, v), v) for k, v in new.items()}

    severity, score = by(["low", "mid", "high"].index), by(lambda each: each["score"])
    days = [f"2026-01-0{n}" for n in (1, 2, 4, 3)]
    fields = {  # a reducer, and the two writes of each step
        "day": (by(str), days[:2], days[2:]),
        "peaks": (by_key(), [{"k": 1}, {"k": 2}], [{"k": 4}, {"k": 3}]),
        "severity": (severity, ["low", "mid"], ["high", "low"]),
        "capped": (severity, ["low", "high"], ["low", "mid"]),
        "range": (by_key(lo=min), [{"lo": 3, "hi": 5}, {"lo": 1, "hi": 9}], [{"lo": 2, "hi": 9}, {"lo": 0, "hi": 9}]),
        "best": (score, *([{"score": n, "text": "a"}, {"score": n + 1, "text": "b"}] for n in (1, 3))),
        "longest": (by(len), ["aa", "b"], ["cccc", "ddd"]),
        "reset": (lambda old, new: old + new if new != "clear" else [], [["a"], ["b"]], ["clear", ["c"]]),
        "last": (graphs.last, ["Ship it on Monday.", "Ship it on Saturday."], [graphs.PLAN, graphs.OTHER_PLAN]),
    }
    steps = [
        {f"n{step}{n}": {name: each[step][n] for name, each in fields.items()} for n in range(2)} for step in (1, 2)
    ]
    types = {name: graphs.Annotated[type(writes[0]), reducer] for name, (reducer, writes, _) in fields.items()}
    state = read(written(lambda saver: graph(saver, types, *steps).invoke({}, THREAD)))
    lost = {flag.removeprefix("lost_write ") for flag in flags(state) if flag.startswith("lost_write")}
    assert lost == {"capped?", "range?", "best?", "longest?", "reset?", "last"}
    assert by_name(state)["day"]["conflicts"] == [{"outcome": "largest_won", "count": 2}]
    assert [text[:25] for text in state["limits"]] == ["Some writes to `severity`"]


def test_a_kill_before_the_next_checkpoint_is_no_stalled_step_where_a_reducer_shows(written):
    steps = {"a": {"notes": ["a"]}, "b": {"notes": ["b"]}}
    threads = [{"configurable": {"thread_id": name}} for name in ("whole", "killed")]
    path = written(lambda saver: [graph(saver, {"notes": adding(list)}, steps).invoke({}, each) for each in threads])
    alter(path, "delete from checkpoints where checkpoint_id = (select max(checkpoint_id) from checkpoints)")
    assert flags(read(path)) == set()


@pytest.mark.parametrize("scenario", [graphs.first_wins, graphs.no_reducer, graphs.map_reduce, graphs.subgraphs])
def test_writers_are_named_where_the_saver_keeps_no_task_path(scenario, written):
    state = read(path := written(scenario))
    alter(path, "alter table writes drop column task_path")
    assert read(path) == state


def test_a_run_that_is_saved_only_at_its_exit_says_so(written):
    app = lambda saver: graph(saver, {"x": int}, {"a": {"x": 1}}, {"b": {"x": 2}})  # noqa: E731
    state = read(written(lambda saver: [app(saver).invoke({}, THREAD, durability="exit") for _ in range(2)]))
    assert (flags(state), len(state["limits"])) == (set(), 1)
    assert 'durability="exit"' in state["limits"][0]


def test_the_functional_api_has_no_fields(written):
    double = task(name="double")(lambda n: 2 * n)

    def work(n):
        return [each.result() for each in (double(n), double(n + 1))]

    state = read(written(lambda saver: entrypoint(saver)(work).invoke(1, THREAD)))
    assert (state["fields"], state["flags"], state["threads"]) == ([], [], 1)


class Marker:
    """Unpickling it makes a folder."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_nothing_is_unpickled_and_nothing_that_a_value_names_is_called(written, tmp_path):
    path, made = written(graphs.last_wins), tmp_path / "made"
    call = msgpack.packb(msgpack.ExtType(0, msgpack.packb(["os", "mkdir", str(made)])))
    change = "update writes set type = ?, value = ? where channel = 'plan' and task_path like ?"
    alter(path, change, "msgpack", call, "%a")
    alter(path, change, "pickle", pickle.dumps(Marker(made)), "%b")
    state = read(path)
    assert not made.exists()
    assert (flags(state), state["fields"][0]["conflicts"]) == (set(), [{"outcome": "unread", "count": 1}])
    assert state["limits"][0].startswith("Pickled, encrypted or damaged")


class Reversal:
    def encrypt(self, plain):
        return "reversed", plain[::-1]

    def decrypt(self, name, secret):
        return secret[::-1]


def test_encrypted_checkpoints_do_not_read_as_healthy(written, postgres):
    serde = EncryptedSerializer(Reversal(), JsonPlusSerializer())

    def scenario(saver):
        saver.serde = serde
        graphs.one_key_twice(saver)

    for state in (read(written(scenario)), read(postgres(scenario))):
        assert flags(state) == set()
        assert state["limits"][0].startswith("Pickled, encrypted or damaged")


def test_damaged_values_never_crash_the_reader(tmp_path):
    from reconcile.connectors._checkpoints import _write_database

    chance, path, rows = random.Random(7), tmp_path / "damaged.db", tmp_path / "rows"
    for number, scenario in enumerate((graphs.conversation, graphs.sent_whole, graphs.subgraphs, graphs.reducers)):
        with graphs.sqlite(whole := tmp_path / f"{number}.db") as saver:
            scenario(saver)
        for _ in range(15 * int(os.environ.get("MORE_EXAMPLES", "1"))):
            shutil.copyfile(whole, path)
            with closing(sqlite3.connect(path)) as db, db:
                db.execute("pragma synchronous = off")
                for table, column in (("checkpoints", "checkpoint"), ("checkpoints", "metadata"), ("writes", "value")):
                    for row, value in db.execute(f"select rowid, {column} from {table} where {column} <> x''"):
                        damaged = bytearray(value)
                        damaged[chance.randrange(len(value))] = chance.randrange(256)
                        if chance.random() < 0.5:
                            db.execute(f"update {table} set {column} = ? where rowid = ?", (damaged, row))
            _write_database(path, path.name, rows)
            assert all(json.loads(line)["langgraph_thread"] == "t" for line in rows.read_bytes().splitlines())


def test_the_database_and_its_folder_stay_as_they_are(written, tmp_path):
    path = written(graphs.last_wins)
    before = path.read_bytes()
    read(path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)


def test_a_database_in_use_its_copy_and_a_packed_one_read_alike(tmp_path):
    with graphs.sqlite(path := tmp_path / "in use?.db") as saver:
        graphs.last_wins(saver)
        for suffix in ("", "-wal"):
            shutil.copyfile(f"{path}{suffix}", tmp_path / f"copy{suffix}")
        in_use = read(path)
    (tmp_path / "packed.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert in_use == read(f"sqlite:///{tmp_path}/copy") == read(tmp_path / "packed.gz")
    assert flags(in_use) == EXPECTED["last_wins"]


def test_bad_input_names_the_place_and_the_fix(written, tmp_path, postgres):
    def problem(checkpoints):
        with pytest.raises(ReconcileError) as caught:
            read(checkpoints)
        assert servers.IN_URL not in str(caught.value)
        return caught.value.problem

    assert problem(tmp_path / "absent") == "does not exist"
    assert problem(tmp_path) == "is a folder"
    assert problem(__file__) == "is not a database of LangGraph checkpoints"
    alter(tmp_path / "other.db", "create table orders (id)")
    assert problem(tmp_path / "other.db") == "is a SQLite database, and not of LangGraph checkpoints"
    assert problem(written(lambda saver: saver.setup())) == "holds no checkpoints"
    (tmp_path / "cut.db").write_bytes(written(graphs.conversation).read_bytes()[:9000])
    assert problem(tmp_path / "cut.db").startswith("is a SQLite database that cannot be read")
    url = postgres(lambda saver: None)
    assert problem(url) == "holds no checkpoints"
    assert problem(url.replace("agent", "absent")).startswith("its LangGraph checkpoints cannot be read")
    assert problem(url.replace("reader:", "reader:x")) == "the login was refused"
    for wrong in (url.replace("postgresql:", "mysql:"), f"jdbc:{url}", f"GRAPH_URL={url}", url.partition("//")[2]):
        assert problem(wrong) == "the argument does not hold a postgresql URL"


def test_the_command_prints_a_table_or_json(cli, postgres, written):
    def scenario(saver):
        steps = {"a": {"[red]plan\x1b": graphs.PLAN}, "b": {"[red]plan\x1b": graphs.OTHER_PLAN}}
        graph(saver, {"[red]plan\x1b": graphs.Annotated[str, graphs.last]}, steps).invoke({}, THREAD)

    table = cli("state", written(scenario))
    lines = [" ".join(line.split()) for line in table.stdout.splitlines()]
    assert (table.returncode, table.stderr, lines[0]) == (0, "", "1 field in 3 checkpoints of 1 thread: 2 flags.")
    assert r"[red]plan\x1b a ×1, b ×1 unknown 22 B the last won ×1 b" in lines
    assert r"Lost write: [red]plan\x1b (certain)" in lines
    as_json = cli("state", "GRAPH_URL", "--json", env=os.environ | {"GRAPH_URL": postgres(graphs.last_wins)})
    assert flags(json.loads(as_json.stdout)) == EXPECTED["last_wins"]


def test_the_manual_has_every_flag_outcome_and_key(written):
    state = read(written(graphs.last_wins))
    manual = (Path(__file__).parent.parent / "docs/state.md").read_text("utf-8")
    names = {*FLAGS, *OUTCOMES, *state, *state["fields"][0], *state["flags"][0]}
    assert {name for name in names if f"`{name}`" not in manual} == set()


def highest(*words):
    return lambda old, new: max(old, new, key=words.index) if old else new


@pytest.mark.parametrize(
    ("reducer", "writes"),
    [
        (highest("minor", "major"), ["minor", "major"]),
        (highest("minor", "major"), ["major", "minor"]),
        (highest("needs human review", "blocked"), ["needs human review", "blocked"]),
        (highest("P2", "P1"), ["P2", "P1"]),
        (lambda old, new: new if new["risk"] == "high" else old or new, [{"risk": "low"}, {"risk": "high"}]),
    ],
)
def test_plain_words_may_have_been_ranked(written, reducer, writes):
    fields = {"level": graphs.Annotated[type(writes[0]), reducer]}
    step = {name: {"level": write} for name, write in zip("ab", writes, strict=True)}
    state = read(written(lambda saver: graph(saver, fields, step).invoke({}, THREAD)))
    assert flags(state) == {"lost_write level?", "no_single_owner level?"}


@pytest.mark.parametrize(
    ("reducer", "writes", "mark"),
    [
        (lambda old, new: max(old, new), [1, 2, 5], "?"),
        (lambda old, new: max(old, new), ["2026-01-01", "2026-02-01"], "?"),
        (highest("minor", "major"), ["minor", "major"], "?"),
        (lambda old, new: max(old, new, key=len), ["The order was paid.", "The order was paid twice."], "?"),
        (lambda old, new: new and old + new, [["a job"], []], "?"),
        (graphs.last, [2, 5, 1], ""),
        (graphs.last, ["low", graphs.PLAN, graphs.OTHER_PLAN], ""),
    ],
)
def test_a_later_write_is_a_certain_overwrite_only_if_no_choice_by_value_explains_it(written, reducer, writes, mark):
    fields = {"it": graphs.Annotated[type(writes[0]), reducer]}
    steps = [{f"n{number}": {"it": write}} for number, write in enumerate(writes)]
    state = read(written(lambda saver: graph(saver, fields, *steps).invoke({}, THREAD)))
    assert flags(state) == {f"no_single_owner it{mark}"}


def judged(written, cases, *, at_once):
    """Each case is a field's reducer, its input and its writes. Gives each field's outcomes, flags and notes."""
    fields = {name: graphs.Annotated[type(given), reducer] for name, (reducer, given, *_) in cases.items()}
    nodes = {
        node: {name: case[place] for name, case in cases.items() if place < len(case)}
        for place, node in enumerate("abc", 2)
    }
    steps = [nodes] if at_once else [{node: writes} for node, writes in nodes.items()]
    given = {name: case[1] for name, case in cases.items()}
    state = read(written(lambda saver: graph(saver, fields, *steps).invoke(given, THREAD)))
    return {
        name: {each["outcome"] for each in field["conflicts"]}
        | set(field["flags"])
        | {"note" for text in state["limits"] if f"`{name}`" in text}
        for name, field in by_name(state).items()
    }


def test_writes_of_one_step_are_merged_only_if_each_shows(written):
    plans = f"{graphs.PLAN}\n", f"{graphs.OTHER_PLAN}\n"
    cases = {
        "trimmed": (lambda old, new: new.strip(), "", *plans),
        "cut": (lambda old, new: new[:9], "", *plans),
        "rounded": (lambda old, new: round(new), 0.0, 7.2, 3.4),
        "sorted": (lambda old, new: sorted(new), [], ["tea", "jam"], ["milk", "bread"]),
        "balance": (graphs.last, 100, 90, 90),
        "counts": (operator.or_, {"n": 1}, {"n": 2, "a": 1}, {"n": 2, "b": 1}),
        "joined": (lambda old, new: f"{old} {new.strip()}", "", *plans),
        "window": (lambda old, new: (old + new)[-3:], ["x", "y", "z"], ["a"], ["b"]),
        "total": (operator.add, 100, 10, 10),
        "usage": (lambda old, new: {key: old.get(key, 0) + new[key] for key in new}, {}, {"in": 2}, {"in": 0}),
        "money": (operator.add, Decimal(1), Decimal("4.50"), Decimal(2)),
    }
    assert judged(written, cases, at_once=True) == {
        "trimmed": {"last_won", "lost_write", "no_single_owner"},
        **{name: {"untraced", "note"} for name in ("cut", "rounded", "sorted", "usage")},
        "balance": {"agreed", "same_number", "note"},
        "counts": {"merged", "same_number", "note"},
        **{name: {"merged"} for name in ("joined", "window", "total", "money")},
    }


def test_a_reducer_does_not_hide_that_a_later_node_overwrote(written):
    plans = graphs.PLAN, graphs.OTHER_PLAN
    cases = {
        "unless_none": (lambda old, new: old if new is None else new, "", *plans, None),
        "unless_empty": (lambda old, new: new or old, "", *plans, ""),
        "lowered": (lambda old, new: new.lower(), "", *plans),
        "cut": (lambda old, new: new[:9], "", *plans),
        "wiped": (operator.add, ["old"], ["a"], Overwrite(["b"])),
        "one_key": (operator.or_, {"id": 1}, {"plan": plans[0]}, {"b": 1}, {"plan": plans[1]}),
        "own_keys": (operator.or_, {"id": 1, "b": 1}, {"a": 1}, {"b": 2}),
        "rewritten": (operator.add, ["old"], ["a"], Overwrite(["old", "a", "b"])),
        "notes": (operator.add, [], ["a"], [], ["c"]),
    }
    assert judged(written, cases, at_once=False) == {
        **{name: {"replaced", "no_single_owner"} for name in ("unless_none", "unless_empty", "lowered")},
        **{name: {"superseded", "note"} for name in ("cut", "wiped", "one_key")},
        **{name: set() for name in ("own_keys", "rewritten", "notes")},
    }


def test_none_beside_a_write_does_not_hide_a_later_overwrite(written):
    steps = {"a": {"plan": graphs.PLAN}, "b": {"plan": None}}, {"c": {"plan": graphs.OTHER_PLAN}}
    fields = {"plan": graphs.Annotated[str, lambda old, new: new or old]}
    state = read(written(lambda saver: graph(saver, fields, *steps).invoke({}, THREAD)))
    assert flags(state) == {"no_single_owner plan"}


@pytest.mark.parametrize(
    ("threads", "expected"), [(["late"], set()), (["late", "on time"], {"no_single_owner ticket"})]
)
def test_a_change_in_place_that_is_stored_late_is_no_reducer(written, threads, expected):
    def run(saver, thread):
        def reply(text, state):
            ticket = state["ticket"] if thread == "late" else dict(state["ticket"])
            ticket["reply"] = text
            return {"ticket": ticket}

        def put(config, checkpoint, *rest):
            if thread == "late" and "branch:to:b" in checkpoint["channel_values"]:
                assert has_changed.wait(10)
            stored = type(saver).put(saver, config, checkpoint, *rest)
            if "branch:to:a" in checkpoint["channel_values"]:
                has_input.set()
            return stored

        def put_writes(config, writes, *rest, **named):
            type(saver).put_writes(saver, config, writes, *rest, **named)
            if "branch:to:b" in dict(writes):
                has_write.set()

        def a(state):
            assert has_input.wait(10)
            return reply(graphs.PLAN, state)

        def b(state):
            assert has_write.wait(10)
            update = reply(graphs.OTHER_PLAN, state)
            has_changed.set()
            return update

        has_input, has_write, has_changed = Event(), Event(), Event()
        saver.put, saver.put_writes = put, put_writes
        app = graph(saver, {"ticket": dict}, {"a": a}, {"b": b})
        app.invoke({"ticket": {"id": 1}}, {"configurable": {"thread_id": thread}})

    state = read(written(lambda saver: [run(saver, thread) for thread in threads]))
    assert (flags(state), state["fields"][0]["owner"]) == (expected, "b" if expected else "a")
    assert [text.partition(":")[0] for text in state["limits"]] == ["Cannot tell whether `b` changed `ticket`"]


def test_a_send_of_all_that_is_set_so_far_may_be_a_slice(written):
    fields = {"topic": str, "text": str, "results": adding(list)}
    app = lambda saver: graphs.fan_out(  # noqa: E731
        saver, fields, lambda state, _: {"topic": state["topic"], "text": state["text"]}, lambda _: {"results": [1]}
    )
    assert flags(read(written(lambda saver: app(saver).invoke({"text": "x"}, THREAD)))) == {"whole_state?"}


def test_a_subgraph_that_undoes_a_write_with_the_old_value_is_named_and_is_not_the_owner(written):
    fields = {name: graphs.Annotated[kind, graphs.last] for name, kind in (("blocked", bool), ("plan", str))}
    step = {"fraud": {"blocked": True, "plan": graphs.PLAN}, "sub": graph(None, fields, {"idle": {}})}
    given = {"blocked": False, "plan": graphs.OTHER_PLAN}
    state = read(written(lambda saver: graph(saver, fields, step).invoke(given, THREAD)))
    for field in map(by_name(state).get, fields):
        assert ([each["node"] for each in field["writers"]], field["owner"]) == (["(input)", "fraud", "sub"], "fraud")
    assert state["limits"][0].endswith("The writes were by `fraud` and `sub`.")


def test_two_inputs_that_are_saved_only_at_their_exit_are_not_called_resumes(written):
    def scenario(saver):
        def work(state):
            if state["order"] == "outer":
                with ThreadPoolExecutor() as pool:
                    pool.submit(app.invoke, {"order": "inner"}, THREAD, durability="exit").result()

        app = graph(saver, {"order": str}, {"work": work})
        for order in ("first", "outer"):
            app.invoke({"order": order}, THREAD, durability="exit")

    assert read(written(scenario))["limits"][1].startswith("Two runs from one checkpoint")
