"""Keeps requests that wait for a slow host out of the way of the other hosts'."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any, cast

from scrapy import Request
from scrapy.core.downloader import Downloader
from scrapy.crawler import Crawler
from scrapy.pqueues import DownloaderAwarePriorityQueue, DownloaderInterface
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from ._handlers import GatedHandlers, SpiderClosing, is_gated


class GatedDownloader(Downloader):
    """A downloader whose requests do not count against CONCURRENT_REQUESTS. The door holds their turns to it."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        # Scrapy's delays are random and run from before the wait at the door. The handlers keep them instead.
        self._delay = 0
        self.per_slot_settings = {key: {**slot, "delay": 0} for key, slot in self.per_slot_settings.items()}
        self._gate = GatedHandlers(crawler, self.handlers)
        self.handlers = self._gate  # type: ignore[assignment]
        self._max_waiting = self.settings.getint("FRONTIER_MAX_WAITING")
        self._gated = 0
        self.gated_by_slot: Counter[str] = Counter()

    def fetch(self, request: Request, *args: Any, **kwargs: Any) -> Deferred[Any]:
        if not is_gated(request):
            return super().fetch(request, *args, **kwargs)
        slot = self.get_slot_key(request)
        self._gated += 1
        self.gated_by_slot[slot] += 1
        fetched: Deferred[Any] = super().fetch(request, *args, **kwargs)
        return fetched.addBoth(self._on_left, request, slot)

    def _on_left(self, result: object, request: Request, slot: str) -> object:
        self._gated -= 1
        self.gated_by_slot[slot] -= 1
        if not self.gated_by_slot[slot]:
            del self.gated_by_slot[slot]
        if isinstance(result, Failure) and isinstance(result.value, SpiderClosing):
            # The engine queues it again, so JOBDIR keeps it. A media pipeline's comes straight back, and waits.
            again = request.replace(dont_filter=True)
            self._gate.outlast_closing.add(again)
            return again
        return result

    def needs_backout(self) -> bool:
        return 0 < self.total_concurrency <= len(self.active) - min(self._gated, self._max_waiting)


class ReadyHostsQueue(DownloaderAwarePriorityQueue):
    """Leaves a host's requests in the queue, in their order, while the host has enough of them at the door."""

    def __init__(self, crawler: Crawler, *args: Any, **kwargs: Any) -> None:
        super().__init__(crawler, *args, **kwargs)
        self._downloader_interface = _SlotsWithRoom(crawler)


class _SlotsWithRoom(DownloaderInterface):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        # One more than can be sent, so that the next is there when a turn ends.
        self._room = crawler.settings.getint("FRONTIER_PER_HOST") + 1

    def stats(self, possible_slots: Iterable[str]) -> list[tuple[int, str]]:
        gated = cast("GatedDownloader", self.downloader).gated_by_slot
        return [(count, slot) for slot in possible_slots if (count := gated.get(slot, 0)) < self._room]
