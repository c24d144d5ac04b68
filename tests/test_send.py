"""`audit --send`, against real servers on loopback."""

import json
import shutil
import socket
import ssl
import subprocess
import sys
import threading
from functools import cache

import pytest
import trustme
from billing import command, double_charge, reusing
from inboxes import SECRET, mail_servers, webhook_servers
from scene import DAY, Scene

import reconcile
from reconcile._config import load_config
from reconcile._delivery import mail, send, transport
from reconcile._delivery.send import deliver, destinations

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")

MAIL = 'smtp_env = "AUDIT_SMTP"\nfrom = "audit@shop.test"\nto = ["fin@shop.test"]\n'
HOOK = 'webhook_env = "AUDIT_HOOK"\n'
LOGIN = f"robot:{SECRET}%2F@"


@pytest.fixture
def smtp(monkeypatch):
    with mail_servers(monkeypatch) as start:
        yield start


@pytest.fixture
def hook(monkeypatch):
    with webhook_servers(monkeypatch) as start:
        yield start


@pytest.fixture
def certify(tmp_path, monkeypatch):
    def context(name="127.0.0.1", is_trusted=True):
        authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(name).configure_cert(context)
        (authority if is_trusted else trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        return context

    return context


def shop_scene(folder):
    scene = Scene(folder).background()
    double_charge(scene, "A", 0, customer="ann@customer.test")
    double_charge(scene, "B", 100, currency="```<!channel>&\r\nBcc: x@shop.test")
    return scene


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    scene = shop_scene(tmp_path_factory.mktemp("shop"))
    return scene.audit(), scene.write()


@pytest.fixture(scope="module", autouse=True)
def _each_message_is_composed_once():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(send, "_message", cache(send._message))
        yield


# The command, with an audit that was made before.
REUSING = """
import sys, reconcile._api, reconcile._cli
audit = reconcile.Audit(sys.argv.pop(1))
reconcile._api.run_audit = lambda *_: audit
reconcile._cli.main()
"""


class Job:
    def __init__(self, audit, config):
        self.audit, self.config, self.text = audit, config, config.read_text()
        self.store = config.parent / ".reconcile"
        self.arguments = ["audit", "--month", "2026-08", "--config", config, "--out", config.parent / "out", "--send"]

    def to(self, table):
        self.config.write_text(f"{self.text}[send]\n{table}")
        return self

    def run(self, *options):
        done = command(*self.arguments, *options)
        assert SECRET not in done.stdout + done.stderr
        return done

    def rerun(self, *options):
        with reusing(self.audit):
            return self.run(*options)

    def start(self):
        arguments = [sys.executable, "-c", REUSING, self.audit.path, *map(str, self.arguments)]
        return subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def send(self, *again):
        """Only the sending, of the audit that was made before. Returns all that the user is told."""
        told = []
        try:
            targets = destinations(load_config(self.config), again)
            deliver(self.audit, targets, self.store, told.append, redact=False, again=again)
        except reconcile.ReconcileError as error:
            told.append(f"Error: {error}")
        assert SECRET not in "".join(told)
        return " ".join(told)


@pytest.fixture
def job(audited, tmp_path):
    audit, config = audited
    return Job(audit, shutil.copytree(config.parent, tmp_path / "shop") / config.name)


@pytest.fixture(params=["fin@shop.test", "webhook"])
def either(request, job, smtp, hook):
    """A destination's name and its inbox."""
    is_mail = request.param != "webhook"
    job.to(MAIL if is_mail else HOOK)
    return request.param, smtp() if is_mail else hook()


def test_mail_and_chat_get_the_audit_once(job, smtp, hook):
    letters, posts = smtp(login=LOGIN, auth_require_tls=False), hook()
    done = job.to(MAIL + HOOK).rerun("--check")
    assert done.returncode == 1
    assert done.stdout.endswith("Sent to fin@shop.test. Sent to webhook.\n")

    [letter] = letters.messages
    assert (letter.recipients, letter["Bcc"]) == (["fin@shop.test"], None)
    assert letter["Subject"] == "Agent audit of August 2026: findings"
    body = letter.get_body(("plain",)).get_content()
    assert body.startswith("Found 2 duplicates, with 10.00 EUR and 10.00 ")
    assert "EUR: 10.00 duplicated, of which 0.00 already reversed, 10.00 still open. Never collected: 0.00." in body
    assert "Retry after a timeout or error: 2 duplicates" in body
    assert "ann@" not in body
    [report] = letter.iter_attachments()
    assert report.get_payload(decode=True) == (job.config.parent / "out/report.html").read_bytes()

    [(path, body)] = posts.messages
    text = json.loads(body)["text"]
    assert path == f"/hooks/{SECRET}?a=1"
    assert "Found 2 duplicates." in text
    assert "&lt;!CHANNEL&gt;&amp;" in text
    assert (text.count("```"), "<" in text, "ann@" in text) == (2, False, False)

    done = job.run()
    assert (done.returncode, done.stdout.count("Already sent")) == (0, 2)
    assert (len(letters.messages), len(posts.messages)) == (1, 1)
    for file in job.config.parent.rglob("*"):
        assert file.is_dir() or SECRET.encode() not in file.read_bytes()


def test_only_new_results_are_sent_anew(job, smtp):
    inbox, scene = smtp(), shop_scene(job.config.parent)
    job.to(MAIL).send()
    scene.healthy("september", 30 * DAY)
    scene.write()
    assert "Already sent" in job.to(MAIL).run().stdout
    double_charge(scene, "C", 200)
    scene.write()
    assert "Sent to" in job.to(MAIL.replace('"]', '", "new@shop.test"]')).run().stdout
    assert [each["Subject"].endswith("(updated)") for each in inbox.messages] == [False, True, False]
    assert "- New: 1 duplicate" in inbox.messages[1].get_body(("plain",)).get_content()


def test_a_return_to_earlier_results_is_sent_too_and_once(job, smtp):
    inbox = smtp()
    job.to(MAIL).send()
    for decision in ("refunded", "open"):
        command("resolve", "A-2", "--as", decision, "--config", job.config)
        assert "Sent to" in job.run().stdout
    assert "Sent to" in job.run("--redact").stdout
    assert "Already sent" in job.run().stdout
    assert [each["Subject"].endswith("(updated)") for each in inbox.messages] == [False, True, True, True]


def test_another_configurations_audit_is_no_update(job, smtp):
    inbox = smtp()
    job.to(MAIL).send()
    job.config.write_text(job.config.read_text().replace("[sources.events]", "[sources.lives]"))
    command("resolve", "A-2", "--as", "refunded", "--config", job.config)
    assert "Sent to" in job.run().stdout
    assert "Already sent" in job.to(MAIL).send()
    assert len(inbox.messages) == 2


def test_warnings_go_out_with_the_summary(job, smtp, hook):
    letters, posts = smtp(), hook()
    job.audit = reconcile.Audit(job.audit.path)
    job.audit.summary["warnings"] = ["The row of ann@customer.test could not be read."]
    job.to(MAIL + HOOK).send()
    assert "could not be read" in letters.messages[0].get_body(("plain",)).get_content()
    assert b"The report has 1 warning." in posts.messages[0][1]
    assert b"ann@" not in posts.messages[0][1]


def test_what_is_sent_is_redacted_too(job, smtp):
    inbox = smtp()
    job.to(MAIL).rerun("--redact")
    job.send()
    texts = [b"".join(part.get_payload(decode=True) for part in each.iter_parts()) for each in inbox.messages]
    assert [b"ann@customer.test" in text for text in texts] == [False, True]


def test_after_a_kill_the_outcome_is_unknown_until_the_user_asks_again(job, either):
    name, inbox = either
    inbox.released.clear()
    with job.start() as process:
        assert inbox.holding.wait(120)
        process.kill()
    inbox.released.set()
    done = job.rerun()
    assert done.returncode == 2
    assert f"the outcome for {name} is unknown" in done.stderr
    assert f"--send-again {name}" in done.stderr
    assert len(inbox.messages) == 1
    assert job.rerun("--send-again", name).returncode == 0
    assert "Already sent" in job.send()
    assert len(inbox.messages) == 2


def test_two_runs_at_once_send_once(job, smtp):
    inbox = smtp()
    inbox.released.clear()
    with job.to(MAIL).start() as process:
        assert inbox.holding.wait(120)
        # The second run comes to send while the first still waits for its reply.
        threading.Timer(3, inbox.released.set).start()
        assert "Already sent" in job.send()
        assert "Sent to" in process.communicate()[0]
    assert len(inbox.messages) == 1


def test_a_lost_reply_is_not_followed_by_a_second_message(job, either):
    _, inbox = either
    reply, inbox.reply = inbox.reply, None
    assert "is unknown" in job.send()
    inbox.reply = reply
    assert "is unknown" in job.send()
    assert len(inbox.messages) == 1


def test_a_reply_that_never_comes_is_unknown(job, either, monkeypatch):
    monkeypatch.setattr(transport, "TIMEOUT_SECONDS", 2)
    either[1].released.clear()
    assert "is unknown" in job.send()


def test_a_second_try_that_fails_leaves_the_first_unknown(job, hook):
    inbox = hook()
    inbox.reply = 500
    job.to(HOOK).send()
    inbox.reply = 404
    assert "not sent" in job.send("webhook")
    inbox.reply = 200
    assert "is unknown" in job.send()
    assert len(inbox.messages) == 2


@pytest.mark.parametrize(("status", "is_tried_again"), [(307, True), (429, True), (302, False), (502, False)])
def test_a_webhook_is_tried_again_only_after_a_refusal(job, hook, status, is_tried_again):
    inbox = hook()
    inbox.reply = status
    assert job.to(HOOK).send().startswith("Error")
    assert len(inbox.messages) == 1  # no retry, and no redirect
    inbox.reply = 200
    job.send()
    assert len(inbox.messages) == 1 + is_tried_again


def test_mail_that_is_known_not_to_have_arrived_is_tried_again(job, smtp, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AUDIT_SMTP", f"smtp://{LOGIN}127.0.0.1:{deaf.getsockname()[1]}")
        assert "not sent to fin@shop.test (Connection refused)" in job.to(MAIL).send()
    smtp(login="robot:wrong@", auth_require_tls=False)
    assert "refused the user and password" in job.send()
    smtp(login=LOGIN)
    assert "takes no password" in job.send()
    inbox = smtp()
    inbox.reply = "451 later"
    assert "refused the message with 451" in job.send()
    inbox.reply = "250 OK"
    assert job.send() == "Sent to fin@shop.test."


def test_one_refused_recipient_costs_the_others_no_second_copy(job, smtp):
    inbox = smtp()
    inbox.refused = {"new@shop.test"}
    job.to(MAIL.replace('["fin', '["new@shop.test", "FIN@shop.test", "fin'))
    assert "Sent to fin@shop.test. Error: --send: not sent to new@shop.test" in job.send()
    inbox.refused = set()
    job.send()
    assert [message.recipients for message in inbox.messages] == [["fin@shop.test"], ["new@shop.test"]]


@pytest.mark.parametrize(
    ("name", "is_trusted", "arrives"), [("127.0.0.1", True, 1), ("127.0.0.1", False, 0), ("other.test", True, 0)]
)
@pytest.mark.parametrize("scheme", ["smtp", "smtps", "https"])
def test_tls_is_verified(job, smtp, hook, certify, scheme, name, is_trusted, arrives):
    context = certify(name, is_trusted)
    if scheme == "https":
        inbox, table = hook(context), HOOK
    else:
        option = "tls_context" if scheme == "smtp" else "ssl_context"
        inbox, table = smtp(scheme, LOGIN, auth_require_tls=False, **{option: context}), MAIL
    assert ("Sent to" if arrives else "certificate is not trusted") in job.to(table).send()
    assert len(inbox.messages) == arrives
    if scheme != "https":
        assert inbox.logins == [(b"robot", f"{SECRET}/".encode())] * arrives
        assert all(message.is_encrypted for message in inbox.messages)


def test_a_password_never_leaves_the_machine_in_clear(job, smtp, monkeypatch):
    inbox = smtp(login=LOGIN, auth_require_tls=False)
    monkeypatch.setattr(mail, "is_loopback", lambda host: False)  # this server stands in for a remote one
    assert "never sent in clear" in job.to(MAIL).send()
    assert (inbox.logins, inbox.messages) == ([], [])


def test_only_this_machine_counts_as_loopback():
    hosts = ["localhost", "127.0.0.2", "::1", "localhost.shop.test", "127.0.0.1.shop.test", "192.0.2.1"]
    assert [transport.is_loopback(host) for host in hosts] == [True] * 3 + [False] * 3


def test_a_remote_webhook_must_use_https(job, monkeypatch):
    monkeypatch.setenv("AUDIT_HOOK", f"http://chat.invalid/{SECRET}")
    with pytest.raises(reconcile.ReconcileError, match="Use https"):
        destinations(load_config(job.to(HOOK).config), ())


@pytest.mark.parametrize(
    ("table", "url", "advice"),
    [
        (None, "", "has no [send] table"),
        ("", "", "a destination is missing"),
        (HOOK, "", "AUDIT_HOOK: is not set"),
        (HOOK, f"127.0.0.1/{SECRET}", "does not hold an https or http URL"),
        (HOOK, f"https://127.0.0.1/{SECRET}\nX: y", "does not hold"),
        (HOOK, f"https://u:{SECRET}@127.0.0.1/", "not supported"),
        (MAIL, f"smtp://u:{SECRET}/x@127.0.0.1", "does not hold an smtp or smtps URL"),
        (MAIL, f"smtp://localhost:1/{SECRET}@127.0.0.1", "percent-encode"),
        (MAIL, f"smtp://{SECRET}@127.0.0.1", "both a user and a password"),
        (f'webhook_env = "https://127.0.0.1/{SECRET}"', "", "the name of an environment variable"),
        (f'webhook = "https://127.0.0.1/{SECRET}"', "", "Did you mean 'webhook_env'?"),
        (HOOK + 'to = "fin@shop.test"', "", "smtp_env is missing"),
        ('smtp_env = "AUDIT_SMTP"', "", "from is missing"),
        (MAIL.replace('"fin@shop.test"', ""), "", "to is missing"),
        (MAIL.replace("fin@shop.test", r"fin@shop.test\r\nBcc: x@shop.test"), "", "is not a mail address"),
        (MAIL.replace("audit@shop.test", r"audit@shop.test\n"), "", "is not a mail address"),
    ],
)
def test_a_misconfiguration_is_found_before_the_audit_runs(job, monkeypatch, table, url, advice):
    shutil.rmtree(job.store)
    for name in ("AUDIT_SMTP", "AUDIT_HOOK"):
        monkeypatch.setenv(name, url)
    done = (job if table is None else job.to(table)).run()
    assert (done.returncode, done.stdout) == (2, "")
    assert advice in done.stderr
    assert not job.store.exists()


def test_send_again_must_name_a_destination(job, smtp):
    smtp()
    assert "Did you mean 'fin@shop.test'?" in job.to(MAIL).run("--send-again", "fin@shop.tets").stderr
