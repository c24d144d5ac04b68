"""Different texts must never pass for one, though DuckDB's hash is the same for many."""

from call_logs import audited, line, request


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
