"""Secrets from the environment. No error repeats any part of one, nor a library's words about a connection."""

import os
import re
from urllib.parse import SplitResult, urlsplit

from reconcile._errors import ReconcileError

_REASONS = {
    "passw|authenticat|access denied|pg_hba|role .* (does not exist|not permitted)": "the login was refused",
    "database .* does not exist|unknown database|db index": "the database does not exist",
    "certificate": "the server's certificate is not trusted for its name",
    r"\b(ssl|tls)\b": "TLS failed",
    "refused": "the connection was refused",
    "timed? ?out": "no answer came in time",
    "resolve|translate host|name or service|nodename|name resolution|getaddrinfo": "the host's name is unknown",
    "too many|max number": "the server has too many connections",
    "invalid (uri|percent|connection option|integer|.*value)": "the URL is not valid",
}


def secret(variable: str, place: str) -> str:
    if not (text := os.environ.get(variable, "").strip()):
        raise ReconcileError(place, f"the environment variable {variable} is not set", "Set it, and run again.")
    if not re.fullmatch("[!-~]+", text):
        problem = f"the environment variable {variable} has a space, or a character outside ASCII"
        raise ReconcileError(place, problem, "Copy it again; in a URL, percent-encode such characters.")
    return text


def secret_url(variable: str, place: str, *schemes: str) -> SplitResult:
    return read_url(secret(variable, place), place, f"the environment variable {variable}", *schemes)


def read_url(text: str, place: str, holder: str, *schemes: str) -> SplitResult:
    """SQLAlchemy's `postgresql+psycopg://` is taken too."""
    text = re.sub(r"^(\w+)\+\w+://", r"\1://", text)
    try:
        url = urlsplit(text)
        # A bare / ? # or @ in a password would turn part of it into the host's name.
        if url.scheme in schemes and url.hostname and url.port != 0 and text.count("@") == url.netloc.count("@") < 2:
            url.hostname.encode("idna")
            return url
    except ValueError:
        pass
    fix = f"Write it as in {schemes[0]}://user:password@host:port/database, and percent-encode special characters."
    raise ReconcileError(place, f"{holder} does not hold a {schemes[0]} URL", fix)


def reason(error: Exception) -> str:
    text = f"{type(error).__name__} {error}".lower()
    return next((words for sign, words in _REASONS.items() if re.search(sign, text)), "the connection broke off")
