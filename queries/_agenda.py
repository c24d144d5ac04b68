"""Which step comes next, for threads that help themselves."""

from collections.abc import Iterator, Sequence
from graphlib import TopologicalSorter
from heapq import heappop, heappush
from threading import Condition

from reconcile.queries._steps import prerequisites, readers


class Agenda:
    def __init__(self, steps: Sequence[str]) -> None:
        self._order = TopologicalSorter(dict(enumerate(prerequisites(steps))))
        self._order.prepare()
        self._readers = readers(steps)
        self._ready = sorted(self._order.get_ready())
        self._changed = Condition()
        self._is_closed = False
        self.done: set[int] = set()

    def __iter__(self) -> Iterator[int]:
        """The earliest step that waits for no other, until all are done."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._ready or self._is_closed)
                if self._is_closed:
                    return
                number = heappop(self._ready)
            yield number

    def finish(self, number: int) -> list[str]:
        """Gives the tables that are spent with it."""
        with self._changed:
            self.done.add(number)
            self._order.done(number)
            for ready in self._order.get_ready():
                heappush(self._ready, ready)
            self._is_closed |= not self._order.is_active()
            self._changed.notify_all()
            return [table for table, numbers in self._readers.items() if number in numbers and numbers <= self.done]

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
