"""The provider's HTTP, on loopback, for clients of every kind."""

import email.parser
import gzip
import io
import json
import secrets
import select
import socket
import sys
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import urlencode

from reconcile._drill.faults import Saboteur
from reconcile._drill.operations import read_operation
from reconcile._drill.provider import Reply, Request

_LARGEST_BODY = 64 * 2**20
_SETTLING = 5.0


class Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 512

    def __init__(self, saboteur: Saboteur, traces: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.saboteur, self.traces = saboteur, traces
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.refused: list[str] = []
        """The requests that it could not take, in words."""
        self._connections: set[object] = set()
        self._accepting = threading.Lock()

    def settle(self) -> None:
        """Waits until all that the dead had sent is dealt with. Their connections are closed, so it is not long."""
        deadline = time.monotonic() + _SETTLING
        while time.monotonic() < deadline:
            with self._accepting:
                if not self._connections and not _is_readable(self.socket):
                    return
            time.sleep(0.002)

    def get_request(self) -> tuple[Any, Any]:
        with self._accepting:
            connection, address = super().get_request()
            self._connections.add(connection)
        return connection, address

    def close_request(self, request: Any) -> None:
        super().close_request(request)
        self._connections.discard(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # killed clients are the point
            super().handle_error(request, client_address)


@contextmanager
def serving(saboteur: Saboteur, traces: Path) -> Iterator[Server]:
    with Server(saboteur, traces) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _WholeLines(io.BufferedReader):
    """http.server would take a request that breaks off in its headers for a whole one without a body."""

    def readline(self, size: int | None = -1, /) -> bytes:
        if not (line := super().readline(size)).endswith(b"\n") and len(line) != size:
            raise ConnectionAbortedError
        return line


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"  # keep-alive, and Expect: 100-continue
    disable_nagle_algorithm = True

    def setup(self) -> None:
        super().setup()
        self.rfile.close()
        self.rfile = _WholeLines(self.connection.makefile("rb", 0))

    def do_POST(self) -> None:
        try:
            body = self._decoded(b"".join(self._pieces()))
        except (ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
            self.send_error(400, f"its body cannot be read ({error})")
            return
        path = self._target.partition("?")[0]
        if f"{path}/".startswith("/_traces/"):  # an exporter that takes it for a base adds /v1/traces
            if not path.endswith(("/v1/metrics", "/v1/logs")):
                (self.server.traces / f"otlp-{secrets.token_hex(8)}").write_bytes(body)
            is_json = self.headers.get_content_subtype() == "json"
            self._send(200, b"{}" if is_json else b"", self.headers.get_content_type())
        else:
            self._reply(*self._posted(body))

    def do_GET(self) -> None:
        self.close_connection |= "Transfer-Encoding" in self.headers or self.headers["Content-Length"] not in (
            None,
            "0",
        )
        with self.server.saboteur.turn:
            reply = self.server.saboteur.provider.look_up(read_operation(self._target, b""))
        self._reply(reply)

    def _posted(self, body: bytes) -> tuple[Reply | None, bool]:
        """The reply, and whether it is a stored one."""
        saboteur, target = self.server.saboteur, self._target
        if target.startswith("/_prepare/"):
            with saboteur.turn:
                return saboteur.provider.prepare(read_operation(target.removeprefix("/_prepare"), body)), False
        draft = target.removeprefix("/_confirm/") if target.startswith("/_confirm/") else None
        if (
            operation := read_operation(target, body) if draft is None else saboteur.provider.drafts.get(draft)
        ) is None:
            self.server.refused.append(f"POST {target}: there is no such draft")
            return (404, {"error": "There is no such draft."}), False
        key = self.headers.get("Idempotency-Key", "").strip().strip('"') or None
        request = Request(operation, key, self.headers["traceparent"], draft)
        return saboteur.answer(request, self._is_connected), request.outcome == "replayed"

    @property
    def _target(self) -> str:
        target = self.path.encode("latin-1").decode(errors="backslashreplace")
        return "/" + target.removeprefix(self.server.url).lstrip("/")

    def _pieces(self) -> Iterator[bytes]:
        if "chunked" not in self.headers.get("Transfer-Encoding", "").lower():
            yield self._exactly(int(self.headers.get("Content-Length", 0)), _LARGEST_BODY)
            return
        room = _LARGEST_BODY
        while size := int(self.rfile.readline(1024).partition(b";")[0], 16):
            yield self._exactly(size, room)
            room -= size
            self.rfile.readline(2)
        while self.rfile.readline(8192).strip():  # trailers
            pass

    def _exactly(self, size: int, room: int) -> bytes:
        if size > room:
            raise ValueError(f"it is over {_LARGEST_BODY // 2**20} MB")
        if size < 0 or len(piece := self.rfile.read(size)) < size:
            raise ValueError("it is cut off")
        return piece

    def _decoded(self, body: bytes) -> bytes:
        """Without what differs between two sendings of the same thing: gzip's time, and multipart's boundary."""
        if self.headers.get("Content-Encoding", "").lower() == "gzip":
            body = gzip.decompress(body)
        if self.headers.get_content_maintype() != "multipart":
            return body
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode("latin-1")
        parts = [part for part in email.parser.BytesParser().parsebytes(head + body).walk() if not part.is_multipart()]
        return urlencode(
            [
                (str(part.get_param("name", "part", "Content-Disposition")), part.get_payload(decode=True))
                for part in parts
            ]
        ).encode()

    def _is_connected(self) -> bool:
        try:
            return not _is_readable(self.connection) or self.connection.recv(1, socket.MSG_PEEK) != b""
        except (OSError, ValueError):
            return False

    def _reply(self, reply: Reply | None, is_replayed: bool = False) -> None:
        if reply is None:
            self.close_connection = True
            return
        status, document = reply
        headers = {"Retry-After": "1"} if status == 409 else {}
        headers |= {"Idempotent-Replayed": "true"} if is_replayed and status == 200 else {}
        self._send(status, json.dumps(document).encode(), "application/json", **headers)

    def _send(self, status: int, body: bytes, content_type: str, **headers: str) -> None:
        self.send_response(status)
        for name, value in {"Content-Type": content_type, "Content-Length": str(len(body)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        if not self.command:
            self.server.refused.append("something that is not plain HTTP")
        else:
            self.server.refused.append(
                f"{self.command} {self.path}: {'it takes POST and GET' if code == 501 else message}"
            )
        super().send_error(405 if code == 501 else code, None, message)

    def log_message(self, format: str, *arguments: Any) -> None:
        pass


def _is_readable(connection: socket.socket) -> bool:
    poll = select.poll()
    poll.register(connection, select.POLLIN)
    return bool(poll.poll(0))
