"""Mail and webhook servers on loopback. Starting one sets the variable that names it."""

import email
import email.policy
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from servers import free_port

SECRET = "hunter2"


class Inbox:
    """What a server has taken. It answers with `reply`, or hangs up if that is None."""

    def __init__(self, reply):
        self.reply, self.messages, self.logins, self.refused = reply, [], [], set()
        self.holding, self.released = threading.Event(), threading.Event()
        self.released.set()

    def take(self, message):
        self.messages.append(message)
        self.holding.set()
        self.released.wait(60)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refused:
            return f"550 nobody here, and your password is {SECRET}"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        message.recipients, message.is_encrypted = envelope.rcpt_tos, server.transport.get_extra_info("cipher")
        self.take(message)
        if self.reply is None:
            server.transport.abort()
        return self.reply or "250 too late"

    def authenticate(self, server, session, envelope, mechanism, data):
        self.logins.append((data.login, data.password))
        return AuthResult(success=data.password == f"{SECRET}/".encode(), handled=False)


@contextmanager
def mail_servers(monkeypatch):
    with ExitStack() as stack:

        def start(scheme="smtp", login="", **options):
            inbox, port = Inbox("250 OK"), free_port()
            server = Controller(inbox, "127.0.0.1", port, ready_timeout=60, authenticator=inbox.authenticate, **options)
            server.start()
            stack.callback(server.stop)
            stack.callback(inbox.released.set)
            monkeypatch.setenv("AUDIT_SMTP", f"{scheme}://{login}127.0.0.1:{port}")
            return inbox

        yield start


@contextmanager
def webhook_servers(monkeypatch):
    with ExitStack() as stack:

        def start(context=None):
            inbox = Inbox(200)

            class Handler(BaseHTTPRequestHandler):
                def do_POST(self):
                    inbox.take((self.path, self.rfile.read(int(self.headers["Content-Length"] or 0))))
                    if inbox.reply:
                        self.send_response(inbox.reply, f"about {self.path}")
                        self.send_header("Location", "/elsewhere")
                        self.end_headers()

                do_GET = do_POST

                def log_message(self, *arguments):
                    pass

            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            server.handle_error = lambda *_: None  # a client that was killed
            if context:
                server.socket = context.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            stack.callback(server.shutdown)
            stack.callback(inbox.released.set)
            scheme = "https" if context else "http"
            monkeypatch.setenv("AUDIT_HOOK", f"{scheme}://127.0.0.1:{server.server_port}/hooks/{SECRET}?a=1")
            return inbox

        yield start
