"""A large CSV is read by DuckDB where it is tidy. Its rows must be those that a small one gives."""

import csv
import io

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from reconcile._database import connect
from reconcile.connectors import File, _tidy_csv

TIME = "2026-08-10 12:00:00"
CELLS = st.text(st.sampled_from([*"ab7é€ ,;\t\"'=\\/{}#%\n\r\x1a\x7f"]), max_size=4)
ODD_LINES = ["", "total,3,", "id,time,note", f"x,{TIME}", f"x,{TIME},y,", f"x,{TIME},y,z", f'x,{TIME},"open', '"a,b"']
ODD_LINES += [f'x,{TIME},"y"z', f'x,{TIME},y"z"', f'x,{TIME},"y" ', f'x,"{TIME}"  ,y', f'x,{TIME}, "y"', f'x,{TIME},""']
ODD_LINES += [f'x,{TIME},  "y"', f'x,{TIME}, "y,z"', f'x,{TIME},="007"', f' "x",{TIME},y', f"#x,{TIME},y"]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("csv")

    def read(text, least_bytes):
        (folder / "export.csv").write_bytes(text.encode())
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(_tidy_csv, "LEAST_BYTES", least_bytes)
            file = File(folder / "export.csv", "export.csv", db, folder)
            return file.sql("from documents").fetchall(), file._excluded, "_tidy_rows" in file._documents.query

    with connect(folder) as db:
        yield read


def export(rows, delimiter=",", end="\n", quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=end, quoting=quoting)
    writer.writerows([("id", "time", "note"), *[("a", TIME, "b")] * 6, *((one, TIME, other) for one, other in rows)])
    return text.getvalue()


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_tidy_file_takes_the_fast_way(read, end):
    rows, _, is_tidy = read(export([("o'neil", '{"to": "é, \\\\"}'), ("", "")], end=end), 0)
    assert is_tidy and rows[-1] == (9, None, f'{{"id":"","time":"{TIME}","note":""}}', None)


@settings(max_examples=150)
@given(
    st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=2),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
@example([("'7", "a")], ",", "\n", csv.QUOTE_ALL)
def test_any_cells_read_alike_both_ways(read, rows, delimiter, end, quoting):
    text = export(rows, delimiter, end, quoting)
    assert read(text, 0)[0] == read(text, 10**9)[0]


@pytest.mark.parametrize("line", ODD_LINES)
@pytest.mark.parametrize("rest", ["", "\n", f"\nlast,{TIME},b\n"])
def test_an_odd_line_reads_alike_both_ways(read, line, rest):
    text = export([]) + line + rest
    assert read(text, 0)[:2] == read(text, 10**9)[:2]
