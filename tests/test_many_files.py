"""Small files of traces are read together, and each is stored as if it had been read alone."""

import gzip
import json
from dataclasses import replace

import polars as pl
import pytest
from stored import append, manifest, one_source, path_of, rows, strays
from trace_formats import console, genai, jaeger, lines, openinference, request, story

import reconcile
from reconcile._config import load_config
from reconcile._store.inputs import inputs_of
from reconcile._store.joining import read_joined
from reconcile._store.reading import read_part
from reconcile.journal import Journal


def otlp(*orders, dialect=genai):
    return lines(request(story(dialect, order)) for order in orders)


def snake(text):
    for name in ("resourceSpans", "scopeSpans", "traceId", "spanId", "parentSpanId", "startTimeUnixNano"):
        text = text.replace(name.encode(), "".join(f"_{c.lower()}" if c.isupper() else c for c in name).encode())
    return text


def journal(path):
    Journal(path).tool("order", name="charge")(lambda order: {"id": order})("A")
    return path.read_bytes()


def spans_in(store):
    return sorted((row["file"], row["line"], row["span_id"]) for row in rows(store))


def test_a_tidy_file_gives_the_same_part_joined_as_alone_and_no_other_is_joined(tmp_path):
    tidy = {
        "lines": otlp("A", "B"),
        "blank lines": otlp("C") + b"\n\n" + otlp("D", dialect=openinference) + b"\n",
        "no line break": otlp("E").rstrip(),
        "packed": gzip.compress(otlp("F", "G")),
        "marked": b"\xef\xbb\xbf" + otlp("H"),
        "one long line": json.dumps(request(story(genai, "I")) | {"note": "x" * 300_000}).encode(),
        "logs only": otlp("J") + b'{"resourceLogs": []}\n',
        **{f"snake {order}": snake(otlp(order)) for order in "KL"},
        **{f"jaeger {order}": lines([json.loads(jaeger(story(genai, order)))]) for order in "MN"},
        **{f"journal {number}": journal(tmp_path / f"journal{number}") for number in (1, 2)},
    }
    untidy = {
        "torn": otlp("O", "P")[:-40],
        "torn, and looking whole": otlp("Q") + b'{"resourceSpans": ]}]}]}\n',
        "cut off": gzip.compress(otlp("R"))[:-4],
        "windows": otlp("S", "T").replace(b"\n", b"\r\n"),
        "indented": console(story(genai, "U")),
        "empty": b"",
        "no traces": b'{"order": "V"}\n',
    }
    source = load_config(one_source(tmp_path, "*", "traces")).sources["it"]
    inputs = []
    for name, content in sorted((tidy | untidy).items()):
        (tmp_path / name).write_bytes(content)
        inputs += inputs_of(source, "it", tmp_path / name, name)
    joined = read_joined(inputs, tmp_path)

    assert joined.keys() == tidy.keys()
    for input in (input for input in inputs if input.name in tidy):
        (folder := tmp_path / f"{input.name} alone").mkdir()
        alone, (part, draft) = read_part(input, folder / "part"), joined[input.name]
        assert part == replace(alone, sha256=part.sha256)
        assert pl.read_parquet(draft).equals(pl.read_parquet(folder / "part")), input.name


@pytest.fixture
def config(tmp_path):
    for number in range(70):
        (tmp_path / f"{number:02}.jsonl").write_bytes(otlp(f"order {number}"))
    return one_source(tmp_path, "*.jsonl", "traces")


def test_each_of_many_files_keeps_its_own_rows_and_may_grow_or_be_mended(config, tmp_path):
    store = tmp_path / ".reconcile"
    append(tmp_path / "07.jsonl", "torn\n")
    assert (reconcile.ingest(config).files_read, strays(store)) == (70, [])
    assert [(row["file"], row["line"]) for row in rows(store) if row["problem"]] == [("07.jsonl", 2)]
    assert [each for each in spans_in(store) if each[2]] == sorted(
        (f"{number:02}.jsonl", 1, span.id) for number in range(70) for span in story(genai, f"order {number}")
    )

    before = spans_in(store)
    for part in manifest(store)["parts"][20:22]:
        path_of(store, part).write_bytes(b"damaged")
    append(tmp_path / "03.jsonl", otlp("later").decode())
    ingested = reconcile.ingest(config)
    assert (ingested.files_read, ingested.files_unchanged) == (3, 67)
    assert spans_in(store) == sorted(before + [("03.jsonl", 2, span.id) for span in story(genai, "later")])


def test_a_file_that_cannot_be_read_is_named_among_many_and_none_is_stored(config, tmp_path):
    (tmp_path / "33.jsonl").write_bytes(b"%PDF-1.7")
    with pytest.raises(reconcile.ReconcileError, match=r"33\.jsonl: is a PDF"):
        reconcile.ingest(config)
    assert rows(tmp_path / ".reconcile") == []


def test_an_audit_of_many_small_files_knows_the_file_of_each_row(config):
    query = "select match_values, file from calls order by file"
    assert reconcile.audit("2026-08", config).sql(query).rows() == [
        (f"order {number}", f"{number:02}.jsonl") for number in range(70) for _ in range(2)
    ]
