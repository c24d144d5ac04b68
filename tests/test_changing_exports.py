"""Exports whose columns change, and refunds that the configuration does not read."""

import json

import pytest
from scene import found

import reconcile

CONFIG = """
[sources.pay]
role = "effects"
path = "pay-*"
{}
[tools.charge]
effects = "pay"
match = {{ order = "order" }}
unique = true
"""
REVERSED = 'columns.reversed = "amount_refunded"\n'
WHERE = 'where.source = "agent"\n'


def row(id, order, day, **more):
    return {"effect_id": id, "time": f"2026-{day}T10:00:0{id[-1]}Z", "order": order, "amount": "50"} | more


def twice(day="08-20", **second):
    return [row("p1", "A", day, **dict.fromkeys(second, "")), row("p2", "A", day, **second)]


@pytest.fixture
def audited(tmp_path):
    def run(settings, *files, suffix="csv"):
        for number, rows in enumerate(files, 1):
            lines = map(",".join, [rows[0], *map(dict.values, rows)]) if suffix == "csv" else map(json.dumps, rows)
            (tmp_path / f"pay-{number}.{suffix}").write_text("\n".join(lines) + "\n")
        (tmp_path / "reconcile.toml").write_text(CONFIG.format(settings))
        return reconcile.audit("2026-08", tmp_path / "reconcile.toml")

    return run


def test_rows_that_where_leaves_out_for_want_of_its_column_are_a_gap_until_it_has_an_alias(audited):
    files = [row("p0", "Z", "08-01", source="agent")], [each | {"Origin": "agent"} for each in twice()]
    audit = audited(WHERE, *files)
    assert audit.verdict == "incomplete"
    assert "2 rows of pay whose file has no column 'source', such as pay-2.csv" in audit.summary["coverage"]["gaps"][0]
    audit = audited(WHERE + 'aliases.origin = "source"')
    assert (audit.findings["effect_id"].to_list(), audit.summary["coverage"]["gaps"]) == (["p2"], [])


def test_a_file_without_the_column_is_no_gap_in_another_month_or_once_it_is_exported_again(audited):
    again = [row("p1", "A", "08-01", source="agent")]
    assert audited(WHERE, [row("p0", "Z", "07-01")], [row("p1", "A", "08-01")], again).verdict == "clean"


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_a_renamed_refund_column_is_warned_of_and_read_by_its_alias(audited, suffix):
    files = [row("p0", "Z", "08-01", amount_refunded="0")], twice(refunded_amount="50")
    audit = audited(REVERSED, *files, suffix=suffix)
    assert f"2 rows whose file lacks the column 'amount_refunded', such as pay-2.{suffix}" in str(audit.summary)
    audit = audited(REVERSED + 'aliases.refunded_amount = "amount_refunded"')
    assert (audit.findings["open_amount"].to_list(), audit.summary["warnings"]) == ([0], [])


def test_json_may_leave_out_an_empty_field(audited):
    files = [row("p0", "Z", "08-01", amount_refunded="5")], [row("p1", "A", "08-02", refund_requested_amount="5")]
    assert audited(REVERSED, *files, suffix="jsonl").summary["warnings"] == []


def test_an_alias_serves_a_required_column_and_a_match_value(audited):
    later = [{"id": "p2", "time": "2026-08-02T10:00:00Z", "cart": "A", "amount": "50"}]
    audit = audited('aliases = { id = "effect_id", cart = "order" }', [row("p1", "A", "08-01")], later)
    assert [line.split()[:2] for line in found(audit)] == [["duplicate", "p2"]]


def test_an_open_duplicate_whose_row_tells_of_a_refund_is_warned_of(audited):
    refunds = [("Refund Amount", "20.00"), ("refunded_at", "2026-08-21"), ("status", "partially_refunded")]
    others = [
        *(("refund_amount", "EUR 0.00"), ("refunded", "FALSE"), ("refunded", "Not refunded"), ("status", "paid")),
        *(("refunded_at", "0001-01-01T00:00:00Z"), ("refunded_at", "\\N"), ("refunds", "{total_count: 1}")),
        ("refund_deadline", "2026-09-21"),
    ]
    blank, rows = dict.fromkeys(dict(refunds + others), ""), []
    for n, (name, value) in enumerate(refunds + others):
        rows += [row(f"p{n}-1", f"O{n}", "08-20", **blank), row(f"p{n}-2", f"O{n}", "08-20", **blank | {name: value})]
    assert [each.partition(", that")[0] for each in audited("", rows).summary["warnings"]] == [
        f"The column {name!r} of pay seems to show a refund of 1 effect, such as p{n}-2"
        for n, (name, _) in enumerate(refunds)
    ]


def test_a_refund_that_counts_is_not_warned_of_nor_an_originals_that_another_duplicate_has_taken(audited):
    counted = twice(amount_refunded="20", status="partially_refunded", reversed_time="")
    refunds = [("50", "2026-08-22T00:00:00Z"), ("0", ""), ("0", "")]
    taken = [row(f"q{n}", "B", "08-21", amount_refunded=back, reversed_time=at) for n, (back, at) in enumerate(refunds)]
    audit = audited(REVERSED, counted, taken)
    assert audit.findings["effect_id", "open_amount"].rows() == [("p2", 30), ("q1", 0), ("q2", 50)]
    assert audit.summary["warnings"] == []


def test_an_alias_is_read_where_the_old_column_is_still_there_and_blank(audited):
    rows = twice(amount_refunded="", refunded_amount="50")
    audit = audited(REVERSED + 'aliases.refunded_amount = "amount_refunded"', rows)
    assert audit.findings["open_amount"].to_list() == [0]


def test_a_match_value_is_read_under_each_of_its_paths(audited):
    forms = [{"order": "A"}, {"meta": {"cart": "A"}}, {"meta": json.dumps({"cartId": "A"})}, {"tags": {"cart": "A"}}]
    rows = [{"effect_id": f"p{n}", "time": f"2026-08-20T10:00:0{n}Z"} | form for n, form in enumerate(forms)]
    assert "3 effects without match values" in audited("", rows, suffix="jsonl").summary["coverage"]["gaps"][0]
    audit = audited('aliases = { "meta.cart" = "order", "meta.cartId" = "order", tags = "meta" }')
    assert (audit.findings["effect_id"].to_list(), audit.summary["coverage"]["gaps"]) == (["p1", "p2", "p3"], [])


def test_an_alias_serves_a_list_and_a_column_that_is_only_inside_json(audited):
    rows = [row("p1", "A", "08-20", tags=["agent"]), row("p2", "A", "08-20", meta={"tags": ["x", "agent"], "back": 20})]
    settings = 'where."tags[]" = "agent"\naliases.meta = { tags = "tags", back = "reversed" }'
    assert audited(settings, rows, suffix="jsonl").findings["open_amount"].to_list() == [30]


@pytest.mark.parametrize("alias", ['"items[].SKU" = "sku"', 'SKU = "items[].sku"'])
def test_an_alias_cannot_go_into_a_list(audited, alias):
    with pytest.raises(reconcile.ReconcileError, match="is a path into a list"):
        audited(f"aliases.{alias}", [row("p1", "A", "08-01", items=[{"sku": "x"}])], suffix="jsonl")


def test_a_key_of_where_that_is_renamed_inside_json_is_a_gap_until_it_is_named(audited):
    rows = [row("p0", "Z", "08-01", meta={"source": "agent"})]
    rows += [each | {"meta": {"origin": "agent"}} for each in (*twice(), row("p3", "B", "08-21"))]
    where = 'where."meta.source" = "agent"\n'
    [gap] = audited(where, rows, suffix="jsonl").summary["coverage"]["gaps"]
    assert "3 rows of pay for want of 'meta.source', whose value is in 'meta.origin'" in gap
    assert audited(where + 'where."meta.origin".not = []').verdict == "clean"
    audit = audited(where + 'aliases."meta.origin" = "meta.source"')
    assert (audit.findings["effect_id"].to_list(), audit.summary["coverage"]["gaps"]) == (["p2"], [])


def test_so_is_a_column_that_another_takes_over_from_within_a_file(audited):
    rows = [row("p0", "Z", "08-01", by_bot="true", byBot=""), row("p1", "A", "08-20", by_bot="", byBot="true")]
    [gap] = audited("where.by_bot = true", rows).summary["coverage"]["gaps"]
    assert "1 row of pay for want of 'by_bot', whose value is in 'byBot'" in gap


@pytest.mark.parametrize("has_rested", [False, True])
def test_a_field_that_is_no_longer_written_is_a_gap_and_an_agent_at_rest_is_none(audited, has_rested):
    rows = []
    for day in range(1, 32):
        rows += [row(f"h{day}-{n}", f"H{day}-{n}", f"08-{day:02}", source="") for n in range(1 + day % 3)]
        if not (has_rested and 10 <= day <= 19):
            source = "" if 10 <= day <= 19 else "agent"
            rows += [row(f"a{day}-{n}", f"A{day}-{n}", f"08-{day:02}", source=source) for n in range(5, 8)]
    audit = audited(WHERE, rows)
    assert audit.verdict == ("clean" if has_rested else "incomplete")
    assert has_rested or "from 2026-08-10 10:00 to 2026-08-20 10:00" in audit.summary["coverage"]["gaps"][0]


def test_other_writers_rows_are_no_sign_of_a_renaming(audited):
    own = {"source": "agent", "by_bot": True, "run_id": "r1"}
    rows = [
        row("p0", "Z", "08-01", **own, team="agent"),
        *(row(f"t{n}", "A", "08-02", team="agent") for n in range(3)),  # which the agent's rows have too
        row("p1", "A", "08-02", assigned_to="agent"),
        row("p2", "B", "08-02", manual=True, cron_id="c1", channel="web"),
        row("p3", "C", "07-02", Source_="agent"),
        row("p4", "D", "08-03", sources="agent"),
        row("p4", "D", "08-03", **own),
        row("p5", "E", "08-04", source="shop", runId="r2"),  # left out in any case
    ]
    audit = audited('where = { source = "agent", by_bot = true, run_id = "*" }', rows, suffix="jsonl")
    assert (audit.summary["coverage"]["gaps"], audit.summary["tools"]["charge"]["effects"]) == ([], 2)


def test_messages_that_are_exported_again_with_the_column_are_no_gap(scene):
    config = scene.write()
    header, *lines = (scene.folder / "messages.csv").read_text().splitlines()
    (scene.folder / "messages.new.csv").write_text("\n".join([f"{header},queue", *(f"{each},pay" for each in lines)]))
    config.write_text(config.read_text().replace('role = "messages"', 'role = "messages"\nwhere.queue = "pay"'))
    assert reconcile.audit("2026-08", config).verdict == "clean"
