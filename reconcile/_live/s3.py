"""Files on S3. Requests are signed here, since client libraries follow redirects and ask metadata services for keys."""

import hashlib
import hmac
import os
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from http.client import HTTPResponse
from pathlib import Path
from urllib.parse import unquote_plus, urlsplit
from xml.etree import ElementTree

from reconcile._config import Source
from reconcile._config.live import is_plain_url
from reconcile._disk import writing
from reconcile._errors import ReconcileError
from reconcile._live.feed import BrokenOff
from reconcile._live.http import Host, Unusable
from reconcile._live.secrets import secret

_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
_TOKEN = "AWS_SESSION_TOKEN"
_REGIONS = ("AWS_REGION", "AWS_DEFAULT_REGION")
_ENDPOINTS = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
_WILDCARDS = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


@dataclass(frozen=True)
class Object:
    bucket: str
    key: str
    version: str
    """Changes when the content does."""
    size: int | None

    @property
    def name(self) -> str:
        return f"s3://{self.bucket}/{self.key}"


def is_on_s3(path: str) -> bool:
    return path.startswith("s3://")


def variables(source: Source) -> list[str]:
    """Those that it needs, and the others that are set."""
    others = [name for name in (_TOKEN, *_REGIONS, *_ENDPOINTS) if os.environ.get(name)]
    return [*_KEYS, *others] if any(map(is_on_s3, source.paths)) else []


class S3:
    def __init__(self, place: str) -> None:
        self._place = place
        self._key_id, self._key = (secret(name, place) for name in _KEYS)
        self._token, self._region = self._optional(_TOKEN), self._optional(*_REGIONS) or "us-east-1"
        self._url = self._optional(*_ENDPOINTS) or f"https://s3.{self._region}.amazonaws.com"
        if not (re.fullmatch(r"[\w-]+", self._region) and is_plain_url(self._url)):
            fix = "Write them as in eu-west-1 and https://s3.example.com."
            raise ReconcileError(place, "AWS_REGION or AWS_ENDPOINT_URL is not valid", fix)

    def find(self, pattern: str) -> Iterator[Object]:
        bucket, _, wanted = pattern.removeprefix("s3://").partition("/")
        pieces = re.split(r"(\*\*/?|[*?])", wanted + "**" if wanted[-1:] in ("", "/") else wanted)
        fits = re.compile("".join(_WILDCARDS.get(piece) or re.escape(piece) for piece in pieces), re.DOTALL).fullmatch
        parameters = {"list-type": "2", "prefix": pieces[0], "encoding-type": "url"}
        fix = f"Check the bucket's name, that AWS_REGION ({self._region}) is its region, and that the key may read it."
        with closing(self._host(fix)) as host:
            while True:
                page = host.get(f"/{bucket}", parameters, _listing)
                for entry in page.iterfind("{*}Contents"):
                    key, size, tag = (entry.findtext(f"{{*}}{name}", "") for name in ("Key", "Size", "ETag"))
                    key = unquote_plus(key) if page.findtext("{*}EncodingType") else key
                    if fits(key) and not key.endswith("/"):
                        tag = tag.strip('"') or entry.findtext("{*}LastModified", "")
                        yield Object(bucket, key, f"{size}:{tag}", int(size) if size.isdecimal() else None)
                if page.findtext("{*}IsTruncated") == "false":
                    return
                token = page.findtext("{*}NextContinuationToken")
                if not token or token == parameters.get("continuation-token"):
                    raise BrokenOff(self._place, f"the listing of {bucket} does not move on", "Run it again.")
                parameters["continuation-token"] = token

    def download(self, object: Object, path: Path) -> None:
        def save(response: HTTPResponse) -> None:
            path.write_bytes(b"")
            while chunk := response.read(1 << 22):
                # Or a full disk would be taken for a lost connection.
                with writing(path.parent, "--store"), path.open("ab") as file:
                    file.write(chunk)
            if response.length:
                raise Unusable("the download was cut off")

        fix = "Check that the key may read it. If it is archived, as in Glacier, restore it or leave it out of `path`."
        with closing(self._host(fix)) as host:
            host.get(f"/{object.bucket}/{object.key}", {}, save)

    def _optional(self, *names: str) -> str:
        return next((secret(name, self._place) for name in names if os.environ.get(name, "").strip()), "")

    def _host(self, fix: str) -> Host:
        return Host(self._url, self._place, self._signed, fix)

    def _signed(self, path: str, query: str) -> dict[str, str]:
        """Signature Version 4, for a GET whose path and query are in canonical form already."""
        moment, nothing = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}", hashlib.sha256().hexdigest()
        headers = {"host": urlsplit(self._url).netloc, "x-amz-content-sha256": nothing, "x-amz-date": moment}
        headers |= {"x-amz-security-token": self._token} if self._token else {}
        names, scope = ";".join(headers), f"{moment[:8]}/{self._region}/s3/aws4_request"
        request = ["GET", path, query, *(f"{name}:{value}" for name, value in headers.items()), "", names, nothing]
        digest = hashlib.sha256("\n".join(request).encode()).hexdigest()
        signature = f"AWS4{self._key}".encode()
        for text in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{moment}\n{scope}\n{digest}"):
            signature = hmac.digest(signature, text.encode(), "sha256")
        fields = f"Credential={self._key_id}/{scope}, SignedHeaders={names}, Signature={signature.hex()}"
        return headers | {"Authorization": f"AWS4-HMAC-SHA256 {fields}"}


def _listing(response: HTTPResponse) -> ElementTree.Element:
    with suppress(ElementTree.ParseError):
        page = ElementTree.fromstring(response.read())
        if page.findtext("{*}IsTruncated") in ("true", "false"):
            return page
    raise Unusable("its answer is not a listing")
