"""Files on S3, against moto, and against a stand-in where the server must misbehave."""

import gzip
import io
import os
import socket
import zipfile

import pytest
from billing import command
from fetched import SECRETS, Fetched
from standins import Api, serving
from stored import one_source
from trace_formats import genai, lines, request, story

import reconcile
from reconcile._live import http


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(http, "sleep", lambda seconds: None)
    for name, value in {
        "ACCESS_KEY_ID": "AKID",
        "SECRET_ACCESS_KEY": "hunter2/+",
        "SESSION_TOKEN": "hunter2==",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    return Fetched(tmp_path, monkeypatch, path="s3://shop/exports/*.csv")


@pytest.fixture(scope="session")
def moto():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def put(moto, monkeypatch):
    """Into moto's own state, which spares the start of a client."""
    from moto.core import DEFAULT_ACCOUNT_ID
    from moto.s3.models import s3_backends

    monkeypatch.setenv("AWS_ENDPOINT_URL", moto)
    monkeypatch.setenv("MOTO_S3_DEFAULT_MAX_KEYS", "2")
    backend = s3_backends[DEFAULT_ACCOUNT_ID]["aws"]
    backend.create_bucket("shop", "us-east-1")
    yield lambda key, content: backend.put_object("shop", key, content)
    backend.reset()


@pytest.fixture
def api(monkeypatch):
    with serving(Api()) as api:
        monkeypatch.setenv("AWS_ENDPOINT_URL", api.url)
        yield api


def rows(*ids):
    return "\n".join(["effect_id,time,item", *(f"{id},2026-08-10T12:00:00Z,A" for id in ids), ""]).encode()


def listing(*keys):
    entries = "".join(f"<Contents><Key>{key}</Key><Size>1</Size><ETag>{key}</ETag></Contents>" for key in keys)
    return 200, {}, f"<ListBucketResult><IsTruncated>false</IsTruncated>{entries}</ListBucketResult>".encode()


def counts(source):
    ingested = reconcile.ingest(source.config)
    return ingested.files_read, ingested.files_unchanged


def test_only_new_and_changed_objects_are_downloaded(source, put):
    put("exports/a b+c%20é.csv", rows("a"))
    put("exports/b.csv", gzip.compress(rows("b")))
    for key in ("exports/", "exports/0.txt", "exports/deeper/c.csv", "exports2/d.csv"):
        put(key, rows("c") if key.endswith("c.csv") else b"")
    assert (counts(source), counts(source), source.ids()) == ((2, 0), (0, 2), ["a", "b"])
    put("exports/b.csv", rows("b", "b2"))
    assert (counts(source.set(path="s3://shop/exports/**/*.csv")), source.ids()) == ((2, 1), ["a", "b", "b2", "c"])
    assert "s3://shop/exports/a b+c%20é.csv" in [part["file"] for part in source.parts()]
    source.lacks(*SECRETS)


def test_a_zip_is_downloaded_once(source, put):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for id in "ab":
            archive.writestr(f"{id}.csv", rows(id))
    put("exports/all.zip", packed.getvalue())
    assert (counts(source.set(path="s3://shop/exports/")), counts(source), source.ids()) == ((2, 0), (0, 1), ["a", "b"])


def test_a_forgotten_object_or_member_of_a_zip_does_not_come_back(source, put):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for id in "ab":
            archive.writestr(f"{id}.csv", rows(id))
    for key, content in (("all.zip", packed.getvalue()), ("c.csv", rows("c")), ("d.csv", rows("d"))):
        put(f"exports/{key}", content)
    counts(source.set(path="s3://shop/exports/"))
    command("store", "--config", source.config, "--forget-file", "*.zip/*", "--forget-file", "*/c.csv", "--yes")
    assert (counts(source)[0], source.ids()) == (0, ["d"])


def test_a_wrong_path_or_bucket_is_explained(source, put):
    assert "matches no file, and nothing is stored" in source.fails()
    assert "answered 404 for /shoop. Check the bucket's name" in source.set(path="s3://shoop/*").fails()


def test_an_object_that_is_refused_does_not_blame_its_bucket(source, api):
    api.answer = lambda path, *_: listing("exports/a.csv") if path == "/shop" else (403, {}, b"InvalidObjectState")
    assert "for /shop/exports/a.csv. Check that the key may read it. If it is archived" in source.fails()


def test_a_download_that_is_cut_off_is_never_read_and_the_others_are_kept(source, api):
    api.answer = lambda path, *_: (
        listing("exports/a.csv", "exports/b.csv") if path == "/shop" else (200, {}, rows(path[-5]))
    )
    api.fail(*[(200, {"Content-Length": 999}, rows("torn"))] * 7, when=lambda path, _: path.endswith("b.csv"))
    assert ("the download was cut off" in source.fails(), source.ids()) == (True, ["a"])
    assert (counts(source), source.ids()) == ((1, 1), ["a", "b"])


def test_small_traces_that_came_before_a_broken_download_are_kept(source, api):
    keys = [f"traces/{order}" for order in "abcd"]
    api.answer = lambda path, *_: (
        listing(*keys) if path == "/shop" else (200, {}, lines([request(story(genai, path[-1]))]))
    )
    api.fail(*[(200, {"Content-Length": 999}, b"torn")] * 14, when=lambda path, _: path.endswith("c"))
    config = one_source(source.config.parent, "s3://shop/traces/", "traces")
    with pytest.raises(reconcile.ReconcileError, match="the download was cut off"):
        reconcile.ingest(config)
    assert counts(source) == (2, 2)
    assert [(part["file"], part["count_rows"]) for part in source.parts()] == [(f"s3://shop/{key}", 5) for key in keys]


def test_requests_are_signed_as_botocore_signs_them(source, api, monkeypatch):
    from botocore.auth import S3SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    signer, agreed = S3SigV4Auth(Credentials("AKID", "hunter2/+", "hunter2=="), "s3", "eu-west-1"), []

    def answer(path, query, headers):
        signed = {name: value for name, value in headers.items() if name.startswith("x-amz")}
        request = AWSRequest("GET", api.url + api.last[0], signed)
        request.context["timestamp"] = headers["x-amz-date"]
        signature = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
        fields = f"Credential={signer.scope(request)}, SignedHeaders=host;{';'.join(signed)}, Signature={signature}"
        agreed.append(headers["Authorization"] == f"AWS4-HMAC-SHA256 {fields}")
        return listing("é ~+/a=(1).csv") if path == "/shop" else (200, {}, rows("a"))

    api.answer = answer
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    assert (counts(source.set(path="s3://shop/é ~+/*")), agreed) == ((1, 0), [True, True])


def test_a_redirect_is_not_followed(source, api):
    with serving(Api()) as other:
        api.fail((307, {"Location": other.url}, b"<Token>hunter2==</Token>"))
        assert "redirects are not followed" in source.fails()
    assert other.requests == []


def test_without_keys_nobody_is_asked_for_any(source, api, monkeypatch):
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it connected"))
    assert "AWS_SECRET_ACCESS_KEY is not set" in source.fails()
