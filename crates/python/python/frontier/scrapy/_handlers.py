"""Sends each of Scrapy's downloads in its turn."""

from __future__ import annotations

import asyncio
import logging
import time
import weakref
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Any

import scrapy
from scrapy import signals
from scrapy.core.downloader.handlers import DownloadHandlers
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError, IgnoreRequest, StopDownload
from scrapy.http import Headers
from scrapy.http import Response as ScrapyResponse
from scrapy.utils.asyncio import is_asyncio_available
from scrapy.utils.httpobj import urlparse_cached

from .._client import EncodedResponse, Request, Response, RulesHeaders
from .._door import Door, Turn
from .._errors import BadUrl, BadUserAgent, Error, Forbidden, Refusal, RulesUnknown, TooLong
from .._native import token

logger = logging.getLogger("frontier.scrapy")

MAX_NAMES = 32
"""Each name that the spider goes by has a door, and each door has its threads."""
MAX_RULES_BYTES = 16 << 20
"""Scrapy cannot cut a body short. The gate reads the first MiB."""
ROUTE: tuple[str, ...] = ("proxy", "bindaddress", "download_timeout")
"""The keys of `meta` that say how a request travels."""
CLOSING_POLL = 0.2
LONG_WAIT = 60.0

STATS = {
    Forbidden: "forbidden",
    RulesUnknown: "rules_unknown",
    TooLong: "too_long",
    BadUrl: "bad_url",
    BadUserAgent: "bad_user_agent",
}


class Refused(IgnoreRequest):
    """What an errback gets for a request that was given no turn. `refusal` is frontier's exception."""

    def __init__(self, refusal: Error) -> None:
        super().__init__(refusal)
        self.refusal = refusal


class SpiderClosing(IgnoreRequest):
    """The request was waiting for its turn when the spider began to close."""


def is_gated(request: scrapy.Request) -> bool:
    return urlparse_cached(request).scheme in ("http", "https")


class GatedHandlers:
    """Stands in for a downloader's handlers, whichever they are."""

    def __init__(self, crawler: Crawler, inner: DownloadHandlers) -> None:
        if not is_asyncio_available():
            raise RuntimeError("frontier's add-on needs asyncio; leave TWISTED_REACTOR at its default")
        self.outlast_closing: weakref.WeakSet[scrapy.Request] = weakref.WeakSet()
        self._crawler = crawler
        self._inner = inner
        self._settings = settings = crawler.settings
        if not settings.getfloat("FRONTIER_DELAY") >= 0:
            raise ValueError(f"FRONTIER_DELAY cannot be {settings['FRONTIER_DELAY']}; give seconds, 0 or more")
        self._delay = max(settings.getfloat("FRONTIER_DELAY"), settings.getfloat("DOWNLOAD_DELAY"))
        self._slot_delays = {
            key: slot["delay"] for key, slot in settings.getdict("DOWNLOAD_SLOTS").items() if "delay" in slot
        }
        self._slots: dict[str, _SlotPace] = {}
        self._doors: dict[str, Door] = {}
        # The requests that wait for a turn, and since when.
        self._waiting: dict[asyncio.Task[Any], tuple[scrapy.Request, float]] = {}
        self._sending: dict[scrapy.Request, Turn] = {}
        self._watcher: asyncio.Task[None] | None = None
        self._warned: set[tuple[str, str | None]] = set()
        # Bad settings end the crawl here, and not each request later.
        self._door_for(settings["USER_AGENT"])
        crawler.signals.connect(self._on_headers, signals.headers_received)
        crawler.signals.connect(self._close_doors, signals.engine_stopped)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    async def download_request_async(self, request: scrapy.Request) -> ScrapyResponse:
        if not is_gated(request):
            return await self._inner.download_request_async(request)
        async with AsyncExitStack() as held:
            turn = await self._wait(request, held)
            self._sending[request] = turn
            try:
                response = await self._inner.download_request_async(request)
            except StopDownload as stop:
                if stop.response:
                    turn.answered(stop.response.status, stop.response.headers)
                raise
            except DownloadCancelledError:
                # A body over the spider's own limit is no fault of the host's.
                turn.end()
                raise
            except Exception:
                turn.failed()
                raise
            finally:
                self._sending.pop(request, None)
            turn.answered(response.status, response.headers)
            return response

    def _on_headers(self, request: scrapy.Request, headers: Headers) -> None:
        """A Retry-After binds even if its body never ends. The signal has no status, which is noted later."""
        if "Retry-After" in headers and (turn := self._sending.get(request)):
            turn.answered(200, headers)

    async def _wait(self, request: scrapy.Request, held: AsyncExitStack) -> Turn:
        task = asyncio.current_task()
        assert task
        if self._is_closing() and request not in self.outlast_closing:
            raise SpiderClosing
        self._watcher = self._watcher or asyncio.ensure_future(self._watch())
        self._waiting[task] = request, time.monotonic()
        try:
            user_agent = (request.headers.get("User-Agent") or b"").decode("latin-1")
            turn = self._door_for(user_agent).turn(request.url, client=self._rules_client(request, user_agent))
            slot = self._slot_with_own_pace(request)
            return await held.enter_async_context(slot.around(turn) if slot else turn)
        except (Refusal, BadUrl, BadUserAgent) as refusal:
            self._report(request, refusal)
            raise Refused(refusal) from refusal
        except asyncio.CancelledError:
            if task not in self._waiting:
                raise SpiderClosing from None
            raise
        finally:
            self._waiting.pop(task, None)

    def _door_for(self, user_agent: str | None) -> Door:
        settings = self._settings
        name = token(settings["ROBOTSTXT_USER_AGENT"] or user_agent or settings["BOT_NAME"]).lower()
        if name not in self._doors:
            if len(self._doors) == MAX_NAMES:
                raise BadUserAgent(f"the spider goes by over {MAX_NAMES} names; choose one with ROBOTSTXT_USER_AGENT")
            self._doors[name] = Door(
                name,
                delay=self._delay,
                per_host=settings.getint("FRONTIER_PER_HOST"),
                concurrency=min(settings.getint("CONCURRENT_REQUESTS") or 1_000_000, 1_000_000),
                retries=settings.getint("FRONTIER_ROBOTS_RETRIES"),
                max_wait=None if settings["FRONTIER_MAX_WAIT"] is None else settings.getfloat("FRONTIER_MAX_WAIT"),
                purpose=settings["FRONTIER_PURPOSE"],
            )
        return self._doors[name]

    def _slot_with_own_pace(self, request: scrapy.Request) -> _SlotPace | None:
        """A download slot whose delay the door does not keep, since it is longer or spans hosts."""
        key = request.meta["download_slot"]
        delay = self._slot_delays.get(key, self._settings.getfloat("DOWNLOAD_DELAY"))
        if not delay or (delay <= self._delay and key == urlparse_cached(request).hostname):
            return None
        return self._slots.setdefault(key, _SlotPace(delay))

    def _rules_client(self, page: scrapy.Request, user_agent: str) -> Any:
        """robots.txt goes the way of the page that waits for it, and so through its proxy."""
        own = {"User-Agent": user_agent, "Proxy-Authorization": page.headers.get("Proxy-Authorization")}
        meta = {key: page.meta[key] for key in ROUTE if key in page.meta}
        return partial(self._fetch_rules, RulesHeaders(page.url, page.headers), own, meta)

    async def _fetch_rules(
        self, usual: RulesHeaders, own: dict[str, Any], meta: dict[str, Any], request: Request
    ) -> Response:
        headers = usual.of(request) | {name: value for name, value in own.items() if value}
        limits = {"download_maxsize": MAX_RULES_BYTES, "download_fail_on_dataloss": True}
        self._count("robotstxt/request_count")
        response = await self._inner.download_request_async(
            scrapy.Request(request.url, headers=headers, meta=meta | limits)
        )
        self._count("robotstxt/response_count")
        self._count(f"robotstxt/response_status_count/{response.status}")
        if "download_stopped" in response.flags:
            raise Error("a signal handler stopped the download")
        return EncodedResponse(request.url, response.status, response.headers, response.body)

    def _report(self, request: scrapy.Request, refusal: Error) -> None:
        cause = STATS[type(refusal)]
        self._count("frontier/refused")
        self._count(f"frontier/refused/{cause}")
        level = logging.DEBUG
        if isinstance(refusal, Forbidden):
            self._count("robotstxt/forbidden")
        elif (kind := (cause, urlparse_cached(request).hostname)) not in self._warned:
            self._warned.add(kind)
            level = logging.WARNING
        logger.log(level, "Refused %s", refusal, extra={"spider": self._crawler.spider})

    def _count(self, key: str) -> None:
        self._crawler.stats.inc_value(key)

    def _is_closing(self) -> bool:
        # The engine has no signal for the start of closing, and sends none until its downloads have ended.
        slot = self._crawler.engine._slot
        return bool(slot and slot.closing is not None)

    async def _watch(self) -> None:
        """Ends the waits when the spider closes, and says now and then who has waited long."""
        told = time.monotonic()
        while True:
            await asyncio.sleep(CLOSING_POLL)
            for task, (request, _) in list(self._waiting.items()) if self._is_closing() else ():
                if request not in self.outlast_closing:
                    del self._waiting[task]
                    task.cancel()
            if (now := time.monotonic()) > told + LONG_WAIT:
                told = now
                late = {urlparse_cached(it).hostname for it, since in self._waiting.values() if now > since + LONG_WAIT}
                if late:
                    examples = ", ".join(sorted(map(str, late))[:5])
                    logger.info("%d hosts have had no turn for over a minute, such as %s", len(late), examples)

    async def _close_doors(self) -> None:
        if self._watcher:
            self._watcher.cancel()
        for door in self._doors.values():
            await door.aclose()


class _SlotPace:
    """The delay that the user gave a download slot, from the end of one of its downloads to the start of the next."""

    def __init__(self, delay: float) -> None:
        self._delay = delay
        self._lock = asyncio.Lock()
        self._due = 0.0

    @asynccontextmanager
    async def around(self, turn: Turn) -> AsyncIterator[Turn]:
        async with self._lock:
            await asyncio.sleep(self._due - time.monotonic())
            async with turn:
                try:
                    yield turn
                finally:
                    self._due = time.monotonic() + self._delay
