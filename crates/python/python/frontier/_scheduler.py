"""The gate with its queue."""

from __future__ import annotations

import os
import weakref
from collections.abc import AsyncIterator, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

from . import _native
from ._client import BoundClient, Client, Sender
from ._errors import Error
from ._native import Link
from ._wait import wait, wait_async

if TYPE_CHECKING:
    from typing_extensions import Self

Links: TypeAlias = str | Link | Iterable[str | Link]


class Page:
    """A final answer, a 404 included. Its URL is done only when it is finished; dropping it counts as a failed try."""

    def __init__(self, native: _native.Page) -> None:
        self._native = native
        self.url: str = native.url
        """The URL that answered."""
        self.status: int = native.status
        self.is_whole: bool = native.is_whole
        """False if the body was cut at the client's limit, or broke off in every try."""
        self.depth: int = native.depth
        """The fewest links from a seed."""
        self.referrer: str | None = native.referrer
        """The page, sitemap or redirect that led here."""
        self.data: bytes = native.data
        """What `Link` was given as `data`."""

    @cached_property
    def body(self) -> bytes:
        """The body, with its content coding undone."""
        return self._native.body

    @cached_property
    def headers(self) -> dict[str, str]:
        """The headers, by their names in lower case. Lines of one name are joined with commas."""
        headers: dict[str, str] = {}
        for name, value in self._native.headers:
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
        return headers

    def links(self) -> list[Link]:
        """What a browser would follow or load from HTML, SVG or CSS. Only assets, if the page says `nofollow`."""
        return self._native.links()

    def finish(self, links: Links = ()) -> None:
        """Marks the URL done and queues its links, in one commit. Save your results first.

        Links may be relative, and those that are no http or https URL are ignored.
        """
        wait(self._native.finish(links))

    async def finish_async(self, links: Links = ()) -> None:
        """As `finish`."""
        await wait_async(self._native.finish(links))

    def put_back(self) -> None:
        """Queues the URL again, with no try counted."""
        self._native.put_back()

    def __repr__(self) -> str:
        return f"<Page {self.status} {self.url}>"


class Scheduler:
    """A crawl frontier: add seeds, iterate over pages, and finish each with its links.

    It fetches in the background, and absorbs robots.txt, sitemaps, redirects and retries. With a `directory`, a crawl
    that is killed continues where it was. Arguments that are not listed here are as for `Door`.

    Args:
        directory: Where the frontier is kept; by default in memory.
        only_hosts: Leave out all other hosts than these, named as "example.org" or by one of their URLs.
        max_depth: Leave out pages that are more links from a seed.
        max_pages: End after this many pages, over all runs.
        sitemaps: Queue the entries of the sitemaps that the seeds' hosts name.
        concurrency: Pages that are being fetched, or wait for you to take them.
        retries: Further tries after a network error, 408, 429 or 5xx.
        max_wait: End the run when all work that is left is more seconds away than this.
        allow_private: Let the built-in client follow links to private addresses other than the seeds'.
        client: Sends every request, in place of the built-in client.
    """

    def __init__(
        self,
        user_agent: str,
        directory: str | os.PathLike[str] | None = None,
        *,
        only_hosts: Iterable[str] | None = None,
        max_depth: int | None = None,
        max_pages: int | None = None,
        sitemaps: bool = True,
        delay: float = 1.0,
        per_host: int = 1,
        concurrency: int = 32,
        retries: int = 3,
        max_wait: float | None = None,
        purpose: str | None = None,
        share_pace: bool = True,
        allow_private: bool = False,
        client: Client | None = None,
    ) -> None:
        hosts = [only_hosts] if isinstance(only_hosts, str) else None if only_hosts is None else list(only_hosts)
        settings = _native.Settings(
            user_agent, directory, delay, per_host, concurrency, retries, max_wait, purpose, share_pace
        )
        self._native = _native.Scheduler(settings, hosts, max_depth, max_pages, sitemaps, allow_private, bool(client))
        self._client = client
        self._sender = Sender(self._native.outbox) if client else None
        self._pages_out: weakref.WeakSet[Page] = weakref.WeakSet()
        weakref.finalize(self, _close_if_ours, self._native, self._pages_out, os.getpid())

    def add(self, seeds: Links) -> None:
        """Queues one seed or many, and returns once they are stored. Known ones are ignored; a bad one queues none."""
        wait(self._native.add(seeds))

    async def add_async(self, seeds: Links) -> None:
        """As `add`."""
        await wait_async(self._native.add(seeds))

    def next(self) -> Page | None:
        """The next page, or None when the run is over. It is not over while any page is unfinished."""
        return self._hand_out(wait(self._next()))

    async def next_async(self) -> Page | None:
        """As `next`."""
        return self._hand_out(await wait_async(self._next()))

    def __iter__(self) -> Iterator[Page]:
        """The pages, each of which must be finished or put back before the next. `next` lets you hold several."""
        while page := self.next():
            yield page
            _require_settled(page)

    async def __aiter__(self) -> AsyncIterator[Page]:
        while page := await self.next_async():
            yield page
            _require_settled(page)

    @property
    def ending(self) -> str | None:
        """Why the last run ended: "finished", or with work left, "budget" or "waiting"."""
        return self._native.ending()

    def counters(self) -> dict[str, int]:
        """How many URLs are fetched, queued, forbidden, postponed, failed, left_out and duplicate; and the bytes."""
        return self._native.counters()

    def skipped(self) -> Iterator[tuple[str, str]]:
        """Each URL that was left out or given up, with the reason."""
        cursor: int | None = 0
        while cursor is not None:
            skipped, cursor = wait(self._native.skipped(cursor))
            yield from skipped

    def close(self) -> None:
        """Puts unfinished pages back, commits the rest and frees the directory. The interpreter's exit does it too."""
        wait(self._close())

    async def aclose(self) -> None:
        """As `close`."""
        await wait_async(self._close())

    def _next(self) -> _native.Call[_native.Page | None]:
        if self._sender and self._client:
            self._sender.default = BoundClient.here(self._client)
        return self._native.next()

    def _hand_out(self, native: _native.Page | None) -> Page | None:
        if native is None:
            return None
        page = Page(native)
        self._pages_out.add(page)
        return page

    def _close(self) -> _native.Call[None]:
        call = _begin_closing(self._native, self._pages_out)
        if self._sender:
            self._sender.close()
        return call

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def _require_settled(page: Page) -> None:
    # The loop's variable would keep the page, and the run would wait for it for ever.
    if page._native.is_out:
        raise Error(f"{page.url} is not finished; call finish() or put_back() on each page before the loop goes on")


def _begin_closing(native: _native.Scheduler, pages_out: Iterable[Page]) -> _native.Call[None]:
    call = native.close()
    for page in list(pages_out):
        page.put_back()
    return call


def _close_if_ours(native: _native.Scheduler, pages_out: Iterable[Page], process: int) -> None:
    if process == os.getpid():
        wait(_begin_closing(native, pages_out))
