"""Stripe's lists, which run newest first, and its events, which alone tell of later changes and idempotency keys."""

import json
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Any

from reconcile._config import Source
from reconcile._config.live import Live
from reconcile._live.feed import DAY, BrokenOff, Cursor, Feed, Page
from reconcile._live.http import Host, require_tls
from reconcile._live.secrets import secret

_EVENTS_KEPT = 30 * DAY
_OVERLAP = 3600  # for an object that is listed late, and for our clock
_EXPANDED = {"charges": "data.refunds", "payment_intents": "data.latest_charge"}


class Stripe(Feed):
    format = "stripe"

    def __init__(self, source: Source, live: Live, place: str) -> None:
        super().__init__(source, live, place)
        url = live.url or "https://api.stripe.com"
        require_tls(url, place)
        key = secret(live.key_env, place)
        fix = f"Check that the key in {live.key_env} may read {live.objects} and events."
        self._host = Host(url, place, lambda *_: {"Authorization": f"Bearer {key}"}, fix)
        self.origin = f"{url} {key}"

    def pages(self, cursor: Cursor, began: float) -> Generator[Page, None, None]:
        """The cursor has the times from which `events` and `listed` objects are due, and the id `after` which."""
        now, since = int(began), int(self.live.since)
        expired = int(time.time()) - _EVENTS_KEPT
        if cursor.get("events", 0) < expired + _OVERLAP:
            # The events of some changes may have expired, so everything is listed.
            cursor = {"events": max(since, expired), "listed": since}
        with closing(self._host):
            for start in range(cursor["events"], now + 1, DAY):
                cursor = cursor | {"events": min(start + DAY, now + 1)}
                yield Page(self._events(start, cursor["events"]), cursor)
            parameters = {"created[gte]": cursor["listed"], "expand[]": _EXPANDED.get(self.live.objects)}
            for objects in self._list(self.live.objects, parameters, cursor.get("after")):
                yield Page([json.dumps(each) for each in objects], cursor | {"after": objects[-1]["id"]})
        yield Page([], dict.fromkeys(("events", "listed"), max(since, now - _OVERLAP)), (since, began))

    def _events(self, start: int, end: int) -> list[str]:
        """Oldest first, since the last sighting of an object is its state."""
        kind = self.live.objects.removesuffix("s")
        rows = [
            json.dumps(event)
            for events in self._list("events", {"type": f"{kind}.*", "created[gte]": start, "created[lt]": end})
            for event in events
            for about in [event.get("data", {}).get("object", {})]
            if (about.get("object") == kind or _is_unshown(about)) and about.get("created", end) >= self.live.since
        ]
        return rows[::-1]

    def _list(self, name: str, parameters: dict[str, Any], after: str | None = None) -> Iterator[list[Any]]:
        while True:
            page = self._host.get_list(f"/v1/{name}", parameters | {"limit": 100, "starting_after": after}, _is_page)
            if page["data"]:
                if page["data"][-1]["id"] == after:
                    raise BrokenOff(self.place, f"the list of {name} does not move on", "Check `url`.")
                after = page["data"][-1]["id"]
                yield page["data"]
            if not page["has_more"]:
                return


def _is_unshown(about: dict[str, Any]) -> bool:
    """A charge shows neither a lost dispute nor a refund that failed."""
    kind = about.get("object")
    return kind == "dispute" or (kind == "refund" and about.get("status") in ("failed", "canceled"))


def _is_page(page: Any) -> bool:
    """An empty page that promises more gives no id to go on from."""
    return page["has_more"] is False or (page["has_more"] is True and bool(page["data"]))
