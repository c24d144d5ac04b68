"""Files as people save them give the rows of a clean one, and each row that cannot be read keeps its place."""

import base64
import bz2
import gzip
import io
import json
import lzma
import random
import zipfile
from dataclasses import replace
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import polars as pl
import pytest
import xlsxwriter

from reconcile import ReconcileError
from reconcile._config import Source
from reconcile._database import connect
from reconcile._store.reading import find_inputs, read_part
from reconcile.connectors import File, _limits, _pages, _spool
from reconcile.connectors._unpack import zstd

ROWS = [
    {"id": "007", "time": "2026-08-01 10:00:00", "name": "Zoë Müller"},
    {"id": "12345678901234567890123", "time": "2026-08-02 10:00:00", "name": 'a "b", c'},
]
HEADER = "id,time,name\n"
FIRST, SECOND = "007,2026-08-01 10:00:00,Zoë Müller\n", '12345678901234567890123,2026-08-02 10:00:00,"a ""b"", c"\n'
CSV = HEADER + FIRST + SECOND
ONE, TWO = (json.dumps(row, ensure_ascii=False) for row in ROWS)
JSONL = f"{ONE}\n{TWO}\n"
PRETTY = json.dumps(ROWS, indent=2)
NOT_TEXT = "not UTF-8 text (name the file's `encoding`)"
CUT_CELL = "the last cell looks cut off (if it is whole, end the file with a line break)"


def inputs(folder, pattern="export", columns=(), **options):
    source = Source("target", "effects", (pattern,), "csv", dict(columns), ZoneInfo("UTC"), options=options)
    return find_inputs(source, "[sources.target]", folder, pattern)


class Read:
    """One file's part: its `records` with their `places`, and the rows that are `bad` or `excluded`."""

    def __init__(self, folder, content, **options):
        (folder / "export").write_bytes(content.encode() if isinstance(content, str) else content)
        [input] = inputs(folder, **options)
        read_part(input, folder / "part")
        rows = pl.read_parquet(folder / "part").to_dicts()
        whole = [row for row in rows if not row["problem"] and not row["excluded"]]
        self.records = [json.loads(row["record"]) for row in whole]
        self.places = [row["line"] or row["item"] for row in whole]
        self.bad = [(row["line"], row["problem"]) for row in rows if row["problem"]]
        self.excluded = [(row["line"] or row["item"], row["excluded"]) for row in rows if row["excluded"]]


@pytest.fixture
def read(tmp_path):
    return lambda content, **options: Read(tmp_path, content, **options)


def zipped(files):
    with io.BytesIO() as out:
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(zipfile.ZipInfo(name, (2026, 9, 1, 0, 0, 0)), content, zipfile.ZIP_DEFLATED)
        return out.getvalue()


def workbook(**sheets):
    with io.BytesIO() as out:
        with xlsxwriter.Workbook(out, {"in_memory": True, "default_date_format": "dd/mm/yyyy hh:mm"}) as book:
            book.set_properties({"created": datetime(2026, 9, 1)})
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
        return out.getvalue()


def framed(*messages):
    return b"".join(len(frame).to_bytes(4) + frame for frame in map(zstd.compress, messages))


def cases(**named):
    return [pytest.param(*values, id=name) for name, values in named.items()]


TABLE = [list(ROWS[0]), *([row["id"], datetime.fromisoformat(row["time"]), row["name"]] for row in ROWS)]


@pytest.mark.parametrize(
    ("content", "places"),
    cases(
        csv=(CSV, [2, 3]),
        semicolons=(CSV.replace(",", ";").replace("; c", ", c").replace("\n", "\r\n").encode("utf-8-sig"), [2, 3]),
        sep_line=("sep=^\n" + CSV.replace(",", "^").replace("^ c", ", c"), [3, 4]),
        utf16_tabs=(CSV.replace(",", "\t").replace("\t c", ", c").encode("utf-16"), [2, 3]),
        utf16_unmarked=(CSV.encode("utf-16-be"), [2, 3]),
        padded_xz=(lzma.compress(HEADER.encode()) + bytes(4) + lzma.compress((FIRST + SECOND).encode()), [2, 3]),
        utf32=(JSONL.encode("utf-32"), [1, 2]),
        windows=(CSV.encode("cp1252"), [2, 3]),
        windows_json=(PRETTY.replace("\\u00eb", "ë").encode("cp1252"), [1, 2]),
        old_mac=(JSONL.replace("\n", "\r"), [1, 2]),
        empty_rows=(f"\n{HEADER},,\n{FIRST}  \n{SECOND},,\n", [4, 6]),
        trailing_separator=(CSV.replace("\n", ",\n"), [2, 3]),
        title=(f"Orders; all, for August\n\nAccount,Acme\nExported,2026-09-01 08:00\n{CSV}", [6, 7]),
        padded_title=(f"Orders,,\nOrder,,Buyer\n{CSV}Total,,2\n", [4, 5]),
        joined=((HEADER + FIRST).encode("utf-8-sig") + (HEADER + SECOND).encode("utf-8-sig"), [2, 4]),
        reordered=(f'{HEADER}{FIRST}name,id,time\n"a ""b"", c",{ROWS[1]["id"]},{ROWS[1]["time"]}', [2, 4]),
        gzip=(gzip.compress(CSV.encode()), [2, 3]),
        zstd=(zstd.compress(f"{ONE}\n".encode()) + zstd.compress(TWO.encode()), [1, 2]),
        collector_frames=(framed(ONE.encode(), TWO.encode()), [1, 2]),
        bzip2_in_xz=(lzma.compress(bz2.compress(CSV.encode())), [2, 3]),
        zip=(zipped({"out/": "", "out/a.csv": CSV, "__MACOSX/out/._a.csv": "\0", ".DS_Store": "\0"}), [2, 3]),
        xlsx=(workbook(Notes=[["Ask Ann"]], Orders=[["August\norders"], [], *TABLE, ["Total", None, 2]]), [4, 5]),
        zipped_xlsx=(zipped({"a.xlsx": workbook(Orders=TABLE)}), [2, 3]),
        json_lines=("\n" + JSONL.replace("\n", "\r\n\n"), [2, 4]),
        array=(json.dumps(ROWS), [1, 2]),
        wrapped=(json.dumps({"total": 2, "orders": ROWS}, indent=2), [1, 2]),
        wrapped_pages=(f'{{"orders": [{ONE}], "page": 1}}\n{{"orders": [{TWO}], "page": 2}}', [1, 2]),
        back_to_back=(ONE + TWO, [1, 2]),
        pretty_back_to_back=("".join(json.dumps(row, indent=2) for row in ROWS), [1, 2]),
        arrays=(f"[{ONE}]\n[{TWO}]", [1, 2]),
        commas=(f"{ONE},\n{TWO},\n", [1, 2]),
        leading_commas=(f"[{ONE}\n,{TWO}\n]", [1, 2]),
        fenced=(f"```json\n{PRETTY}\n```\n", [1, 2]),
    ),
)
def test_every_way_of_saving_gives_the_same_rows(read, content, places):
    part = read(content)
    assert (part.records, part.places, part.bad) == (ROWS, places, [])


@pytest.mark.parametrize(
    ("content", "bad"),
    cases(
        cut_row=(CSV + "9,2026-08-03 10:0", (4, "2 cells where the header has 3")),
        long_row=(f"{HEADER}{FIRST}9,2026-08-03,a,b\n{SECOND}", (3, "4 cells where the header has 3")),
        cut_in_quotes=(CSV + '9,2026-08-03,"a', (4, "a quote is left open")),
        open_quote=(f'{HEADER}9,2026-08-03,"a\n{FIRST}{SECOND}', (2, "a quote is left open")),
        row_above_header=(FIRST + CSV, (1, "a row above the header")),
        stray_byte=(CSV.encode() + b"9,2026-08-03,\xff\n", (4, NOT_TEXT)),
        cut_line=(JSONL + '{"id": "9", "ti', (3, "not valid JSON")),
        cut_letter=(JSONL.encode() + b'{"id": "\xc5', (3, NOT_TEXT)),
        torn_start=('00:00Z", "to": {"a": 1}}\n' + JSONL, (1, "not valid JSON")),
        torn_first_line=('{"id": "9",\n' + JSONL, (1, "not valid JSON")),
        no_object=(JSONL + "[1]\n", (3, "not a JSON object")),
        deep=(JSONL + '{"a":' * 501 + "1" + ',"b":2}' * 501, (3, "nested more than 500 levels deep")),
        cut_array=(PRETTY[:-2] + ',\n  {\n    "id": "9', (12, "the JSON is cut off")),
        unclosed_array=(json.dumps(ROWS)[:-1], (1, "the JSON is cut off")),
        cut_wrapper=(f'{{"orders": [\n{ONE},\n{TWO},\n{{"id": "9", "lines": [{{"a": 1}}', (4, "the JSON is cut off")),
        bad_element=(PRETTY.replace("},", '},\n  {"id": 9 9},', 1), (7, "not valid JSON")),
        deep_element=(f"[{ONE},{TWO}," + "[" * 100_000, (1, "nested more than 500 levels deep")),
        cut_gzip=(gzip.compress(JSONL.encode())[:-8], (None, "the compressed file is cut off")),
        cut_xz=(lzma.compress(JSONL.encode())[:-8], (None, "the compressed file is cut off")),
        cut_frames=(framed(ONE.encode(), TWO.encode(), b"{}")[:-3], (None, "the compressed file is cut off")),
    ),
)
def test_a_bad_row_is_set_aside_with_its_place_and_the_rest_is_read(read, content, bad):
    part = read(content)
    assert (part.records, part.bad) == (ROWS, [bad])


def test_a_joined_export_may_have_further_columns(read):
    part = read(f"{CSV}id,time,name,note\n" + "9,2026-08-03,a,b\n" * 5)
    assert part.records == ROWS + [{"id": "9", "time": "2026-08-03", "name": "a", "note": "b"}] * 5


def test_a_cell_of_several_lines_keeps_later_places_true(read):
    part = read(f'{HEADER}1,2026-08-01,"a\nb"\nTotal,2026-08-01,"c" \n')
    assert [(row["id"], row["name"]) for row in part.records] == [("1", "a\nb"), ("Total", "c ")]
    assert part.places == [2, 4]


@pytest.mark.parametrize(
    ("name", "encoding", "options"),
    [
        ("François’s crème € 5 m²", "cp1252", {}),  # noqa: RUF001
        ("Zażółć Dvořák", "cp1250", {}),
        ("Дмитрий Соловьёв", "cp1251", {}),
        ("山田 太郎", "shift_jis", {"encoding": "shift_jis"}),
        ("山田 太郎", "utf-8", {"encoding": "shift_jis"}),
    ],
)
def test_an_encoding_is_found_from_the_words_or_named(read, name, encoding, options):
    assert read(f"{HEADER}1,2026-08-01,{name}".encode(encoding), **options).records[0]["name"] == name


@pytest.mark.parametrize(("name", "encoding"), [("山田 太郎", "shift_jis"), ("Δημήτρης Νικολάου", "cp1253")])
def test_an_encoding_that_the_words_do_not_settle_is_asked_for(read, name, encoding):
    assert read(f"{HEADER}1,2026-08-01,{name}".encode(encoding)).bad == [(2, NOT_TEXT)]


def test_a_sheets_numbers_keep_their_digits_and_claim_no_more(read):
    day = datetime(2026, 8, 1)
    rows = [[1001, day, 123456789.1], [1234567890123457, day, 19.9], [123456789012345678, day, "123456789012345678"]]
    assert [list(row.values()) for row in read(workbook(Orders=[["id", "day", "other"], *rows])).records] == [
        ["1001", "2026-08-01", "123456789.1"],
        ["1234567890123457", "2026-08-01", "19.9"],
        ["1.234567890123457E+17", "2026-08-01", "123456789012345678"],
    ]


def test_of_several_sheets_the_named_one_is_read(read):
    assert read(workbook(July=TABLE[:2], August=TABLE), sheet="August").records == ROWS


def test_each_file_in_a_zip_is_an_input(tmp_path):
    (tmp_path / "all.zip").write_bytes(zipped({"a.csv": CSV, "old/b.csv.gz": gzip.compress(b""), "README": "Hello"}))
    assert [each.name for each in inputs(tmp_path, "*.zip")] == [
        "all.zip/README",
        "all.zip/a.csv",
        "all.zip/old/b.csv.gz",
    ]
    [input] = inputs(tmp_path, "all.zip/*.csv")
    assert read_part(input, tmp_path / "part").count_rows == 2
    with connect(tmp_path) as db:
        assert File(input.path, input.name, db, tmp_path).modified == datetime(2026, 9, 1, tzinfo=UTC)


def far_corner():
    with zipfile.ZipFile(io.BytesIO(workbook(Orders=TABLE))) as book:
        return zipped({name: book.read(name).replace(b'r="C3"', b'r="XFD1048576"') for name in book.namelist()})


@pytest.mark.parametrize(
    ("content", "options", "message"),
    cases(
        two_sheets=(workbook(July=TABLE, August=TABLE), {}, 'has 2 sheets with a table.*sheet = "July"'),
        no_such_sheet=(workbook(August=TABLE), {"sheet": "Augst"}, "has no sheet 'Augst'. Did you mean 'August'"),
        lost_bytes=(workbook(Orders=TABLE)[:40] + workbook(Orders=TABLE)[3000:], {}, "is not a whole workbook"),
        vast_sheet=(far_corner(), {}, "more than 100,000,000 cells"),
        no_such_encoding=(CSV, {"encoding": "zip"}, r"\[sources.target\]: encoding 'zip' is unknown"),
        cut_zip=(zipped({"a.csv": CSV})[:-30], {}, "export: is damaged"),
        damaged_gzip=(gzip.compress(CSV.encode())[:10] + b"\xff" * 40, {}, "export: is damaged"),
        later_bzip2=(bz2.compress(CSV.encode()) + b"BZh91AY&SY" + b"\xff" * 99, {}, "export: is damaged"),
        later_xz=(lzma.compress(CSV.encode()) + FIRST.encode(), {}, "export: is damaged"),
        joined_zips=(zipped({"a.csv": CSV}) + zipped({"b.csv": HEADER}), {}, "several zips that were joined"),
        one_name=(zipped({"a.csv": CSV, "./a.csv": HEADER}), {}, "holds two files named 'a.csv'"),
        serial_times=(workbook(July=TABLE, August=[TABLE[0], ["1", 46240, "a"]]), {}, "has 2 sheets"),
        layers=(gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"a")))), {}, "packed more than 3 times"),
        old_excel=(b"\xd0\xcf\x11\xe0\xa1\xb1", {}, "Save it as xlsx or CSV"),
        login_page=("<!DOCTYPE html><html>Sign in", {}, "is a web page"),
    ),
)
def test_a_file_that_cannot_be_read_is_refused_with_the_fix(read, content, options, message):
    with pytest.raises(ReconcileError, match=message):
        read(content, **options)


def test_a_file_that_unpacks_without_end_is_refused_early(read, tmp_path, monkeypatch):
    monkeypatch.setattr(_limits, "_RATIO_FROM_BYTES", 1 << 20)
    with pytest.raises(ReconcileError, match="500 times its own size"):
        read(zstd.compress(b"0" * (1 << 20)) * 100_000)
    monkeypatch.undo()
    with pytest.raises(ReconcileError, match="more than 2,000,000 lines"):
        read(zstd.compress(b"\n" * (1 << 20)) * 400)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 20 << 20


@pytest.mark.parametrize("ends", [["\n"], ["\r\n"], ["\n", "\r\n"], ["\r\n", "\n", "\r\n"]])
def test_a_line_that_ends_at_the_edge_of_a_buffer_keeps_its_place(read, monkeypatch, ends):
    monkeypatch.setattr(_limits, "longest_line", lambda *_: 4032)
    monkeypatch.setattr(_spool, "_BUFFER", 4096)
    content = "".join(f'{{"id": "{number:06}"}}{end}' for end in ends for number in range(10_000))
    assert read(content).places == list(range(1, 10_000 * len(ends) + 1))


@pytest.mark.parametrize("seed", range(8))
def test_lines_nearly_as_long_as_a_buffer_are_all_read(read, monkeypatch, seed):
    monkeypatch.setattr(_limits, "_STEP", 1024)
    monkeypatch.setattr(_spool, "_BUFFER", 4096)
    dice = random.Random(seed)
    notes = ["x" * dice.choice([0, dice.randrange(1000), dice.randrange(9000)]) for _ in range(dice.randrange(2, 60))]
    content = "\n".join(json.dumps({"id": "1", "note": note}) for note in notes) + dice.choice(["", "\n"])
    assert [record["note"] for record in read(content).records] == notes


def test_a_line_may_be_long_up_to_the_limit(read, monkeypatch):
    monkeypatch.setattr(_limits, "VALUE_BYTES", 4 << 20)
    assert len(read(JSONL + json.dumps({"note": "x" * (3 << 20)})).records) == 3
    with pytest.raises(ReconcileError, match="export, line 3: is longer than 4 MiB"):
        read(JSONL + json.dumps({"note": "x" * (6 << 20)}))


@pytest.mark.parametrize(
    ("content", "container"),
    [
        (b"\n\x8f\x01\n \n\x1e\n\x0cservice.name\x12\x0e\xff\xfe", "binary"),
        (b"\0\0\0\x7b\nA\n\x2c\n\x20a.long.name.of.some.attribute.key\x12\x08\xff", "binary"),
        (JSONL.encode(), "jsonl"),
        (b"Aug 10 12:00:00 mail postfix/qmgr[1]: 3D74: from=<a@example.com>, size=2140\n", "csv"),
    ],
)
def test_what_needs_no_change_is_not_copied(tmp_path, content, container):
    (tmp_path / "export").write_bytes(content)
    with connect(tmp_path) as db:
        file = File(tmp_path / "export", "export", db, tmp_path, mend=True)
        assert (file.container, file.head, file.path) == (container, content, tmp_path / "export")
        assert (file.first is None) == (container != "jsonl")


AT, STREAM = "2026-08-01T10:00:01.5Z", "2026/08/01/[$LATEST]ab12"
MESSAGES = ["START RequestId: 9f Version: $LATEST\n", f"{AT}\t9f\tINFO\tGot {ONE}\n", f"{ROWS[1]!r}\n"]
EVENTS = [{"timestamp": 1785578401500, "message": message} for message in MESSAGES]
BATCH = {"logStream": STREAM, "logEvents": [event | {"id": "1"} for event in EVENTS]}
INSIGHTS = [{"@timestamp": "2026-08-01 10:00:01.500", "@message": text, "@logStream": STREAM} for text in MESSAGES]
CLOUDWATCH = {"time": "1785578401500", "stream": STREAM}


def each_line(values):
    return "".join(json.dumps(value) + "\n" for value in values)


@pytest.mark.parametrize(
    ("content", "log"),
    cases(
        export=("".join(f"{AT} {message}" for message in MESSAGES), {"time": AT, "stream": None}),
        tail=("".join(f"{AT} {STREAM} {message}" for message in MESSAGES), {"time": AT, "stream": STREAM}),
        compose=("".join(f"web-1  | {AT} {message}" for message in MESSAGES), {"time": AT, "stream": "web-1"}),
        printed=(
            f"[{AT}] Hello, world\n[{AT}] {{'job': 1}} {json.dumps(ROWS[0], indent=2)}\n[{AT}] {TWO} in 3 ms\n",
            {"time": AT, "stream": None},
        ),
        commas=(
            "Hello, world\n" + "".join(f"2026-08-01 10:00:01,500 {text}\n" for text in (ONE, TWO)),
            {"time": "2026-08-01 10:00:01,500", "stream": None},
        ),
        stdout=(f"{ONE}\nINFO idle\n{TWO}\n", None),
        filter_log_events=(json.dumps({"events": [each | {"logStreamName": STREAM} for each in EVENTS]}), CLOUDWATCH),
        subscription=(
            json.dumps({"awslogs": {"data": base64.b64encode(gzip.compress(json.dumps(BATCH).encode())).decode()}}),
            CLOUDWATCH,
        ),
        insights=(
            json.dumps({"results": [[{"field": k, "value": v} for k, v in row.items()] for row in INSIGHTS]}),
            {"time": "2026-08-01 10:00:01.500Z", "stream": STREAM},
        ),
        insights_csv=(pl.DataFrame(INSIGHTS).write_csv(), {"time": "2026-08-01 10:00:01.500Z", "stream": STREAM}),
        docker=(each_line({"log": m, "stream": "stdout", "time": AT} for m in MESSAGES), {"time": AT, "stream": None}),
    ),
)
def test_the_json_in_a_log_is_its_rows_and_other_lines_are_excluded(read, content, log):
    part = read(content)
    assert part.records == [row | {"log": log} if log else row for row in ROWS]
    assert (part.bad, [reason for _, reason in part.excluded]) == ([], ["a line without JSON"])


def test_a_repr_in_a_log_is_read_and_a_torn_line_is_set_aside(read):
    value = r"""{'a': "it's", 'b': (True, None), 'c': Decimal('1.50'), 'd': <Job 1>, 'e': '\x07 None', 'f': 10}"""
    part = read(f"INFO {value}\nINFO " + ONE[:-4])
    assert part.records == [{"a": "it's", "b": [True, None], "c": "1.50", "d": "<Job 1>", "e": "\a None", "f": 10}]
    assert part.bad == [(2, "not valid JSON")]


@pytest.mark.parametrize("first", ['42400,"order":"A","paid":true}', "# exported on Monday"])
def test_even_json_lines_under_a_bad_first_line_are_not_taken_for_a_table(read, first):
    rows = [{"id": str(number), "time": 1785542400, "order": "A", "paid": True} for number in range(20)]
    part = read("\n".join([first, *(json.dumps(row, separators=(",", ":")) for row in rows)]))
    assert (part.records, part.bad) == (rows, [(1, "not valid JSON")])


@pytest.mark.parametrize(
    "content",
    [
        'id\ttimestamp\tmessage\n1\t2026-08-01\t{"a": 1, "b": 2}\n',
        "id,timestamp,message\n1,2026-08-01,\"{'a': 1, 'b': 2}\"\n",
        each_line([{"id": "1", "timestamp": "2026-08-01", "message": '{"a": 1}'}]),
    ],
)
def test_a_table_with_json_in_a_column_is_no_log(read, content):
    assert [list(row) for row in read(content).records] == [["id", "timestamp", "message"]]


def test_a_record_with_a_list_of_events_is_no_page_of_a_log(read):
    rows = [{"id": "1", "events": []}, {"id": "2", "events": EVENTS}]
    assert read("".join(f"INFO {json.dumps(row)}\n" for row in rows)).records == rows


def test_what_a_spreadsheet_wraps_around_cells_and_rows_is_taken_off(read):
    rows = ['="007",2026-08-10,\'90s', "'008,2026-08-10,it's", '"9,2026-08-10,""a, b"""']
    records = read("\n".join(["id,time,note", *rows])).records
    assert [(each["id"], each["note"]) for each in records] == [("007", "'90s"), ("008", "it's"), ("9", "a, b")]


def test_an_empty_export_under_a_dated_title_has_no_records(read):
    assert read("Orders;;;\nMade on;13.08.2026;;\n\nid;time;item;total\n").records == []


@pytest.mark.parametrize("format", ["json", "stripe"])
@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("damage", [("", ""), ('"ch_7"', "ch_7"), ('"url"', 'url"')], ids=["whole", "inside", "after"])
def test_a_long_list_read_in_pages_gives_the_rows_of_a_short_one(tmp_path, monkeypatch, format, indent, damage):
    note = "é,]\n" * 200
    charges = [{"id": f"ch_{n}", "object": "charge", "created": 1785578400 - n, "note": note} for n in range(300)]
    listed = {"object": "list", "data": charges, "has_more": False, "url": "/v1/charges"}
    (tmp_path / "export").write_text(json.dumps(listed, indent=indent).replace(*damage))
    [input] = inputs(tmp_path)
    input = replace(input, source=replace(input.source, format=format))
    read_part(input, tmp_path / "whole")
    monkeypatch.setattr(_pages, "LEAST_BYTES", 0)
    read_part(input, tmp_path / "paged")
    assert (tmp_path / "pages").exists() == (damage == ("", ""))
    assert pl.read_parquet(tmp_path / "paged").equals(pl.read_parquet(tmp_path / "whole"))


ORDER = {"number": "A-1", "created": "2026-08-01 10:00:00"}
MAPPED = {"effect_id": "Number", "time": "created"}


@pytest.mark.parametrize("saved", [json.dumps, lambda row: json.dumps([row], indent=2)], ids=["object", "array"])
@pytest.mark.parametrize(
    ("items", "columns"),
    cases(
        untimed=([{"sku": "a"}, {"sku": "b"}], {}),
        mapped=([{"sku": "a", "created": "2026-07-01"}], MAPPED),
        alike=([ORDER | {"number": "A-1-1"}], MAPPED),
        empty=([], MAPPED),
    ),
)
def test_a_lone_row_with_a_list_of_objects_is_no_wrapper(read, saved, items, columns):
    assert read(saved(ORDER | {"items": items}), columns=columns).records == [ORDER | {"items": items}]


@pytest.mark.parametrize(
    ("rows", "columns"),
    cases(
        unmapped=([ORDER], {}),
        mapped=([ORDER], MAPPED),
        empty=([], MAPPED),
        serial_times=([ORDER | {"created": 46235.5}], MAPPED),
        nested=([{"data": ORDER}], {"effect_id": "data.number", "time": "data.created"}),
    ),
)
def test_a_wrapper_may_say_when_it_was_made(read, rows, columns):
    assert read(json.dumps({"created": "2026-09-01 08:00:00", "data": rows}), columns=columns).records == rows


def test_a_wrapper_of_several_rows_may_have_their_columns(read):
    rows = [ORDER, ORDER | {"number": "A-2"}]
    export = {"number": "export 8", "created": "2026-09-01 08:00:00", "orders": rows}
    assert read(json.dumps(export), columns=MAPPED).records == rows


def ending_in(cells, last):
    return "id,time,last\n" + "\n".join(f"{n},2026-08-01,{cell}" for n, cell in enumerate([*cells, last]))


AMOUNTS, TIMES = [f"{n * 7.5:.2f}" for n in range(30)], [f"2026-08-01T10:00:{n:02}Z" for n in range(30)]
CHARGES = [f"ch_{random.Random(n).randbytes(6).hex()}x" for n in range(30)]


@pytest.mark.parametrize(
    ("cells", "last"),
    cases(
        units=(AMOUNTS, "12"),
        cents=(AMOUNTS, "125.5"),
        time=(TIMES, "2026-08-02T1"),
        zone=(TIMES, "2026-08-02T11:00:00"),
        day=(["2026-08-15"] * 30, "2026-08-1"),
        id=(CHARGES, "ch_3f"),
        word=(["EUR", "USD"] * 15, "EU"),
        epoch=([1785578400 + n for n in range(30)], "17855"),
        large=(AMOUNTS * 500, "12"),
    ),
)
def test_a_last_cell_that_stops_short_of_its_columns_form_is_cut_off(read, cells, last):
    part = read(text := ending_in(cells, last))
    assert (len(part.records), part.bad) == (len(cells), [(len(cells) + 2, CUT_CELL)])
    assert read(text + "\n").bad == []


@pytest.mark.parametrize(
    ("cells", "last"),
    cases(
        whole=(TIMES, "2026-08-02T11:00:00Z"),
        small_amount=(AMOUNTS[14:] * 2, "5.00"),
        unpadded_amount=(["19.99"] * 30, "25"),
        count=(range(100, 130), "12"),
        serial=([f"A-{n}" for n in range(130, 99, -1)], "A-99"),
        smaller_pid=(["web1:1012"] * 30, "web1:987"),
        older_version=(["1.4.10"] * 30, "1.4.9"),
        zero=(AMOUNTS, "0"),
        dash=(AMOUNTS, "-"),
        other_word=(["succeeded"] * 30, "failed"),
        not_yet=(TIMES, ""),
        quoted=(TIMES, '"2026"'),
        free_text=(["paid", "paid twice"] * 15, "pa"),
        few_rows=(TIMES[:5], "2026-08-02"),
    ),
)
def test_a_missing_final_line_break_alone_is_no_sign_of_a_cut(read, cells, last):
    part = read(ending_in(cells, last))
    assert (len(part.records), part.bad) == (len(cells) + 1, [])
