"""Times, amounts, ids and empty cells as people and their programs write them."""

import csv
import json
from datetime import datetime
from decimal import Decimal

import pytest

from reconcile._config import load_config
from reconcile._database import connect, fetch_dicts
from reconcile._period import choose_period
from reconcile._store.ingest import ingest_sources
from reconcile._store.store import open_store
from reconcile.queries._staging import prepare, stage
from reconcile.queries._steps import run

NOON = [
    *("2026-08-13 14:00:00", "13/08/2026 14:00", "8/13/26 2:00 PM", "13.08.2026, 14:00:00", "13-08-2026 12:00 UTC"),
    *("2026.08.13 14:00", "2026-08-13 2:00:00 p.m.", "13 Aug 2026 14:00", "13-Aug-26 14:00", "20260813T120000Z"),
    *("August 13th, 2026 at 2:00\u202fPM", "Thu Aug 13 12:00:00 UTC 2026", "Thu, 13 Aug 2026 07:00:00 -0500"),
    *("Thu Aug 13 2026 17:30:00 GMT+0530 (India Standard Time)", "13/Aug/2026:12:00:00 +0000", "46247.58333"),
    *("2026-08-13 14:00:00 +0200 CEST", "2026-08-13T14:00:00+02:00[Europe/Warsaw]", "8/13/2026 5:00 AM GMT-7"),
    *("1.7866224000E+09", "1786622400,0", "Thursday, August 13, 2026 12:00 PM GMT"),
    *("Aug 13, 2026 @ 14:00:00.000", "13.08.2026 14:00 Uhr", "2026-08-13 05:00:00 PDT", "Thu Aug 13 21:00:00 JST 2026"),
    *("13-AUG-26 02.00.00.000000 PM", "13.8.2026 14.00.00"),
]
DAYS = ["13/08/2026", "13-08-2026", "8/13/2026 UTC", "Aug 13, 2026", "46247", "Thu, 13 Aug 2026", "8/13/2026 12:00 AM"]
NO_TIMES = [
    "13/13/2026",
    "31/02/2026",
    "13 Aug",
    "8/13/2026 14:00 PM",
    "13 Aug 2026 14:00 CST",
    "1.78662E+12",
    "9" * 19,
]
AMOUNTS = {
    **dict.fromkeys(["1234.5", "1.234,50 €", "$1,234.50", "1\u202f234,5 zł", "CHF 1'234.50", "R$ 1234,50"], 1234.5),
    **dict.fromkeys(["(1,234.50)", "1234,50-", "−1234.5", "-$1,234.50"], -1234.5),
    **{"1.234.500": 1234500, "12,34,500.00": 1234500, "0,125": 0.125, "12,- kr": 12, "1.2E+3": 1200},
    **dict.fromkeys(["about 12", "12 kg", "1,2,3", "#DIV/0!", "inf"]),
}


def effects(column, values):
    return [{"effect_id": number, "time": "2026-08-01", column: value} for number, value in enumerate(values)]


# A source is its settings, and then the rows of each of its files.
SOURCES = {
    "times": ('timezone = "Europe/Warsaw"', effects("time", [*NOON, *DAYS, *NO_TIMES])),
    "settled_by_file": ("", effects("time", ["03/04/2026", "13/04/2026"]), effects("time", ["3/4/26", "4/13/26"])),
    "settled_by_source": ("", effects("time", ["03/04/2026"]), effects("time", ["04/13/2026"])),
    "unsettled": ("", effects("time", ["03/04/2026", "04/04/2026"])),
    "contradicted": ("", effects("time", ["03/04/2026", "13/04/2026", "04/13/2026"])),
    "told": ('date_order = "dmy"', effects("time", ["03/04/2026", "04/13/2026"])),
    "amounts": ("", effects("amount", AMOUNTS)),
    "marks": ("", effects("amount", ["1,234", "1.234", "19,90"]), effects("amount", ["1,234", "1.234", "19.90"])),
    "no_mark": ("", effects("amount", ["1,234", "500"])),
    "told_mark": ('decimal_mark = ","', effects("amount", ["1.234", "500"])),
    "json_numbers": ('decimal_mark = ","', effects("amount", [1.234, -12.345, "1.234", "1.234,567"])),
    "json_refunds": ('decimal_mark = ","', effects("reversed", [1.234, "1.234"])),
    "refunds": ("", effects("reversed", ["1,00", "13/08/2026", "NaN"])),
    "ids": ("", effects("effect_id", ["1001.0", "007", "1.10", "12e34", "1.23E+17", "1,23457E+11", "NULL"])),
    "json_ids": ("", effects("effect_id", [123456789012345678901234567890, 1001.0, 1.2345678901234567e17])),
    "calls": (
        "",
        [
            {"tool": "charge", "time": "2026-08-01", "error": error, "message_id": id, "end_time": r"\N"}
            for error, id in [("None", "7.0"), ("false", r"\N"), ("NULL", "nan"), ("None left", "NA7")]
        ],
    ),
}


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    """Each source's rows, from one run of the step that reads values."""
    folder = tmp_path_factory.mktemp("spellings")
    text = '[tools.charge]\neffects = "marks"\nmatch = { amount = "amount" }\n'
    for name, (setting, *files) in SOURCES.items():
        role = "calls" if name == "calls" else "effects"
        text += f'[sources.{name}]\nrole = "{role}"\npath = "{name}-*"\n{setting}\n'
        for number, rows in enumerate(files):
            with (folder / f"{name}-{number}").open("w", encoding="utf-8", newline="") as file:
                if name.startswith("json_"):
                    json.dump(rows, file)
                else:
                    csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    (folder / "reconcile.toml").write_text(text)
    config = load_config(folder / "reconcile.toml")
    with open_store(folder / "store") as store, connect(folder) as db:
        ingest_sources(config, store, lambda *_: None)
        prepare(db, config, store, choose_period(config.timezone, "2026-08"))
        stage(db, config, store)
        run(db, "read/records")
        rows = fetch_dicts(db, "select *, exact_amount::double as amount from records order by place")
    return lambda source, column: [row[column] for row in rows if row["source"] == source]


def test_times_are_read_in_the_spellings_of_spreadsheets_logs_and_people(records):
    assert dict(zip([*NOON, *DAYS, *NO_TIMES], records("times", "happened_at"), strict=True)) == {
        **dict.fromkeys(NOON, datetime(2026, 8, 13, 12)),
        **dict.fromkeys(DAYS, datetime(2026, 8, 12, 22)),
        **dict.fromkeys(NO_TIMES),
    }
    assert records("times", "resolution_seconds")[:3] == [1, 60, 60]


@pytest.mark.parametrize(
    ("source", "days", "advice"),
    [
        ("settled_by_file", ["Apr 03", "Apr 13", "Mar 04", "Apr 13"], ""),
        ("settled_by_source", ["Mar 04", "Apr 13"], ""),
        ("unsettled", [None, "Apr 04"], 'add date_order = "dmy"'),
        ("contradicted", [None, "Apr 13", "Apr 13"], 'add date_order = "dmy"'),
        ("told", ["Apr 03", None], "check date_order"),
    ],
)
def test_the_order_of_day_and_month_is_settled_or_asked_for(records, source, days, advice):
    assert [time and f"{time:%b %d}" for time in records(source, "happened_at")] == days
    assert [advice in problem for problem in records(source, "problem") if problem] == [True] * days.count(None)


def test_amounts_are_read_with_their_currencies_and_signs(records):
    assert dict(zip(AMOUNTS, records("amounts", "amount"), strict=True)) == AMOUNTS
    assert [flaw is None for flaw in records("amounts", "flaw")] == [each is not None for each in AMOUNTS.values()]


def test_the_decimal_mark_is_settled_or_asked_for(records):
    assert records("marks", "amount") == [1.234, 1234, 19.9, 1234, 1.234, 19.9]
    assert [float(each[0]["match_values"][0]) for each in records("marks", "matched")] == records("marks", "amount")
    assert records("told_mark", "amount") == [1234, 500]
    assert records("no_mark", "amount") == [None, 500]
    assert "add decimal_mark" in records("no_mark", "flaw")[0]


def test_a_number_has_a_decimal_point_whatever_the_mark_of_texts(records):
    assert records("json_numbers", "amount") == [1.234, -12.345, 1234, 1234.567]
    assert records("json_refunds", "reversed_amount") == [Decimal("1.234"), 1234]


def test_a_refund_may_be_spelt_as_any_amount_or_time(records):
    assert (records("refunds", "reversed_amount"), records("refunds", "is_reversed")) == (
        [1, None, None],
        [None, True, None],
    )
    assert records("refunds", "flaw") == [None] * 3


def test_ids_keep_their_digits_and_a_rounded_one_is_set_aside(records):
    assert records("ids", "effect_id")[:4] == ["1001", "007", "1.10", "12e34"]
    assert records("json_ids", "effect_id")[:2] == ["123456789012345678901234567890", "1001"]
    problems = records("ids", "problem") + records("json_ids", "problem")
    assert [problem and ("lost digits" in problem or problem) for problem in problems] == [
        *(None, None, None, None, True, True, "no effect_id"),
        *(None, None, True),
    ]


def test_a_word_for_nothing_is_an_empty_cell(records):
    assert records("calls", "error") == [None, None, None, "None left"]
    assert records("calls", "message_id") == ["7", None, None, "NA7"]
    assert records("calls", "flaw") == [None] * 4
