"""The stand-in provider, as clients of all kinds speak to it."""

import gzip
import json
import socket
from contextlib import closing
from http.client import HTTPConnection

import pytest

from reconcile._drill.faults import Saboteur
from reconcile._drill.operations import named, read_operation, read_pattern
from reconcile._drill.plan import Plan
from reconcile._drill.server import serving


@pytest.fixture
def server(tmp_path):
    with serving(Saboteur(Plan(None, ())), tmp_path) as server:
        yield server


@pytest.fixture
def ask(server):
    """All on one connection."""
    with closing(HTTPConnection(*server.server_address, timeout=60)) as connection:

        def ask(method, path, body=None, **headers):
            connection.request(method, path, body, {name.replace("_", "-"): each for name, each in headers.items()})
            reply = connection.getresponse()
            assert not reply.will_close
            return reply.status, json.load(reply)

        yield ask


def made(server):
    return [effect.operation.name for effect in server.saboteur.provider.effects]


def multipart(boundary):
    body = f'--{boundary}\r\nContent-Disposition: form-data; name="order"\r\n\r\nA\r\n--{boundary}--\r\n'
    return {"body": body, "Content_Type": f"multipart/form-data; boundary={boundary}"}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (b'{"a": 1, "b": {"x": 19.9, "y": "\\u00e9"}}', '{"b":{"y":"é","x":19.90},"a":1.0}\n'.encode()),
        (b"a=1&b=x+y", b"b=x%20y&a=1"),
        (b"a=19.90&b=20.0", b"a=19.9&b=20"),
        (b"a=1&b=x\ny&", b"b=x%0Ay&a=1"),
        (b"\xff\x00", b"\xff\x00"),
    ],
)
def test_spelling_makes_no_other_operation(one, other):
    assert read_operation("/p?x=1&y=2", one) == read_operation("/p?y=2&x=1", other)


def test_all_else_does():
    bodies = [b"", b"a", b"b", b"\xff", b"\xfe", b"a=%ff", b"a=%fe", b"a=007", b"a=7", b"[1,2]", b"[2,1]", b'"\\ud800"']
    bodies += [b'{"a":"1"}', b'{"a":1}', b'{"a":true}', b"[" * 100_000, b"x" * 500, b"x" * 501]
    operations = [read_operation(target, body) for target in ("/p", "/q", "/p?a=1") for body in bodies]
    assert len(set(operations)) == len({each.name.encode() for each in operations}) == len(operations)


def test_a_request_goes_to_the_narrowest_pattern_that_covers_it():
    patterns = [read_pattern(text) for text in ("/p", "/p order.id=7", '/p {"order": {"id": 8}}', "/q hello")]
    requests = [("/p", b'{"order": {"id": 7}, "at": 1}'), ("/p?x=1", b"order.id=8"), ("/p", b"text"), ("/q", b"hello")]
    assert [patterns.index(named(read_operation(*each), patterns)) for each in requests] == [1, 2, 0, 3]
    assert named(read_operation("/q", b"goodbye"), patterns) not in patterns


def test_a_pattern_sees_through_a_numbers_spelling_and_keeps_each_value_of_a_name():
    assert read_pattern("/p sum=19.90").covers(read_operation("/p", b'{"sum": 19.90}'))
    assert not read_pattern("/p item=A&item=C").covers(read_operation("/p", b"item=B&item=C"))


def test_bodies_are_read_however_they_are_framed(server, ask):
    ask("POST", "/charges", iter([b"ord", b"er=A"]))
    ask("POST", "//charges", gzip.compress(b"order=A"), Content_Encoding="gzip")
    ask("POST", f"{server.url}/charges", **multipart("one"))
    ask("POST", "/charges", **multipart("two"))
    ask("POST", "/ping")
    assert made(server) == ["/charges order=A"] * 4 + ["/ping"]


def test_a_client_that_expects_100_is_told_to_go_on(server):
    with socket.create_connection(server.server_address, 60) as client:
        client.sendall(b"POST /p HTTP/1.1\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\n")
        assert client.recv(100).startswith(b"HTTP/1.1 100")
        client.sendall(b"hi")
        assert client.recv(100).startswith(b"HTTP/1.1 200")


@pytest.mark.parametrize(
    ("rest", "effects"),
    [
        (b"Content-Length: 2\r\n\r\nhi", ["/p hi"]),
        (b"Content-Length: 9\r\n\r\nhi", []),
        (b"Content-Length: many\r\n\r\nhi", []),
        (b"Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n", []),
        (b"Content-Len", []),
    ],
)
def test_a_client_that_leaves_makes_an_effect_only_with_a_whole_request(server, capfd, rest, effects):
    with socket.create_connection(server.server_address, 60) as client:
        client.sendall(b"POST /p HTTP/1.1\r\n" + rest)
    server.settle()
    assert (made(server), capfd.readouterr().err) == (effects, "")


def test_a_key_replays_its_reply_and_refuses_another_body(server, ask):
    first = ask("POST", "/charges", '{"order": "A", "amount": 5}', Idempotency_Key="k")
    assert ask("POST", "/charges", '{"amount": 5, "order": "A"}', idempotency_key='"k"') == first
    assert ask("POST", "/charges", '{"order": "B"}', Idempotency_Key="k")[0] == 422
    assert ask("POST", "/charges", '{"order": "A", "amount": 5}', Idempotency_Key="other") != first
    assert len(made(server)) == 2


def test_a_look_shows_the_effects_so_far_and_makes_none(ask):
    assert ask("GET", "/charges?order=A") == (200, [])
    ids = [ask("POST", path, json.dumps({"order": order}))[1]["id"] for path in ("/charges", "/mail") for order in "AB"]
    for target, wanted in {"/charges?order=B": ids[1:2], "/mail": ids[2:], "/?order=A": ids[::2], "/": ids}.items():
        assert [each["id"] for each in ask("GET", target)[1]] == wanted


def test_a_look_finds_a_number_as_it_was_sent(ask):
    ask("POST", "/charges", '{"sum": 20.0}')
    ask("POST", "/refunds", "sum=20.00")
    assert [each["fields"] for each in ask("GET", "/?sum=20.0")[1]] == [{"sum": "20"}, {"sum": "20.00"}]


def test_a_draft_is_no_effect_and_is_confirmed_once(server, ask):
    draft = ask("POST", "/_prepare/charges", "order=A")[1]["draft"]
    assert (ask("POST", "/_confirm/another")[0], made(server)) == (404, [])
    assert ask("POST", f"/_confirm/{draft}") == ask("POST", f"/_confirm/{draft}")
    assert made(server) == ["/charges order=A"]


@pytest.mark.parametrize("path", ["/_traces", "/_traces/v1/traces"])
def test_exported_traces_are_kept_and_are_no_effect(server, ask, tmp_path, path):
    ask("POST", "/_traces/v1/metrics", "{}", Content_Type="application/json")
    assert ask("POST", path, '{"resourceSpans": []}', Content_Type="application/json") == (200, {})
    assert ([file.read_text() for file in tmp_path.iterdir()], made(server)) == (['{"resourceSpans": []}'], [])
