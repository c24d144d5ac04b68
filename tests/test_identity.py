"""Different things must never pass for one, though their ids or DuckDB's hashes of them are the same."""

from call_logs import HOUR, audited, line, request


def test_orders_with_one_hash_are_two_operations(scene):
    for number, name in enumerate(("ORD-00-2026-02", "ORD-07-2026-09")):
        scene.healthy(name, 100 * number)
    assert scene.unique().found() == []


def test_runs_with_one_hash_are_two_runs(bare):
    runs = ["0000000000000000", "0000000900000005"]
    for number, name in enumerate("AB"):
        request(bare.without("traces", "messages", "tasks"), name, 3600 * number, 1.5, order="same")
    lines = [line("same", 3600 * number + 1, end=3600 * number + 2, run_id=run) for number, run in enumerate(runs)]
    assert audited(bare, lines).findings.is_empty()


def test_a_logged_call_without_an_id_keeps_the_name_from_which_its_case_id_is_made(bare):
    request(bare.without("traces"), "A", 0, 1.5)
    assert audited(bare, [line("A", 1, message_id="A")]).sql("select call_id from calls").item() == "3f2c4558018cf68c"


def test_lost_calls_with_one_id_are_two_cases_and_the_first_keeps_its_id(logged):
    pairs = {
        "one_run": (line("A", 1, run_id="r"), line("B", 3, run_id="r")),
        "one_second": (line("C", 2 * HOUR + 1), line("D", 2 * HOUR + 1)),
        "two_workers": (line("E", 4 * HOUR + 1, worker="w1"), line("F", 4 * HOUR + 1, worker="w2")),
    }
    healthy = []
    for hour in (-1, 1, 3, 5):
        request(logged, f"ok{hour}", hour * HOUR, 1.5)
        healthy.append(line(f"ok{hour}", hour * HOUR + 1))

    def findings(count):
        logs = {name: [each | {"call_id": "call_0"} for each in pair[:count]] for name, pair in pairs.items()}
        return audited(logged, healthy, **logs).findings

    alone, both = findings(1), findings(2)
    for name in pairs:
        [first] = alone.filter(file=f"{name}.csv")["case_id"]
        cases = both.filter(file=f"{name}.csv")
        assert cases["finding"].to_list() == ["lost_effect"] * 2, name
        assert first in cases["case_id"], name
    assert (alone.height, both.height, both["case_id"].n_unique()) == (3, 6, 6)
