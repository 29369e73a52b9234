"""How a Python client is given the requests that the gate makes up, such as those for robots.txt."""

from __future__ import annotations

import asyncio
import inspect
import threading
import weakref
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias, cast

from ._native import Outbox, Unsent, origin_and_host
from ._wait import wait


class _HasItems(Protocol):
    def items(self) -> Iterable[tuple[Any, Any]]: ...


Headers: TypeAlias = _HasItems | Iterable[tuple[str | bytes, str | bytes]]


@dataclass(frozen=True)
class Request:
    """One GET for a client to send, with no redirects and no retries."""

    url: str
    user_agent: str
    """The User-Agent header."""
    body_limit: int | None
    """For a robots.txt or a sitemap, how many bytes to read, whatever the client's own limit is."""
    seed: bool
    """Whether you named its host. If not, a page did, so send it to public addresses only."""


@dataclass(frozen=True)
class Response:
    """A client's answer to a `Request`."""

    url: str
    """The URL that answered, as the client reports it. Any other than the request's is an error that ends the crawl."""
    status: int
    headers: Headers = ()
    body: bytes = field(default=b"", repr=False)
    """With its content coding undone."""


class EncodedResponse(Response):
    """An answer whose content coding is left to the extension, which bounds what it expands to."""


Client: TypeAlias = Callable[[Request], Response] | Callable[[Request], Awaitable[Response]]
"""Sends a request, or raises. A plain function is called on a thread, and an `async def` on the caller's loop."""


class RulesHeaders:
    """The headers for the robots.txt that a page waits for. The page's login goes only to the page's own origin."""

    def __init__(self, page_url: str, page_headers: Any) -> None:
        self._page_url = page_url
        self._login = page_headers.get("Authorization")

    def of(self, request: Request) -> dict[str, Any]:
        is_own = self._login and origin_and_host(request.url)[0] == origin_and_host(self._page_url)[0]
        return {"User-Agent": request.user_agent} | ({"Authorization": self._login} if is_own else {})


@dataclass(frozen=True)
class BoundClient:
    """A client, with its loop if it is async."""

    client: Client
    loop: asyncio.AbstractEventLoop | None

    @classmethod
    def here(cls, client: Client) -> BoundClient:
        if not callable(client):
            raise TypeError(f"a client is a function from a frontier.Request to a frontier.Response, not {client!r}")
        if not (inspect.iscoroutinefunction(client) or inspect.iscoroutinefunction(type(client).__call__)):
            return cls(client, None)
        try:
            return cls(client, asyncio.get_running_loop())
        except RuntimeError:
            raise TypeError("an async client needs `async with` or `async for`") from None


class Sender:
    """Sends what comes out of an outbox, each request with its site's client.

    It works in the background, so that a caller who gives up does not take a robots.txt from those who still wait.
    """

    def __init__(self, outbox: Outbox) -> None:
        self.default: BoundClient | None = None
        self.by_site: dict[str | None, BoundClient] = {}
        self._on_loops: set[Future[None]] = set()
        threading.Thread(target=_listen, args=(outbox, weakref.ref(self)), name="frontier", daemon=True).start()

    def send(self, unsent: Unsent) -> None:
        bound = self.by_site.get(unsent.site, self.default)
        if bound is None:
            unsent.send()
        elif bound.loop is None:
            threading.Thread(target=_send, args=(bound.client, unsent), name="frontier", daemon=True).start()
        elif bound.loop.is_closed():
            unsent.fail("the client's event loop is closed")
        else:
            future = asyncio.run_coroutine_threadsafe(_send_async(bound.client, unsent), bound.loop)
            self._on_loops.add(future)
            future.add_done_callback(self._on_loops.discard)
            future.add_done_callback(lambda _: unsent.fail("the client's task was cancelled"))

    def close(self) -> None:
        for future in self._on_loops.copy():
            future.cancel()


def _listen(outbox: Outbox, sender: weakref.ref[Sender]) -> None:
    # With a strong reference, a door that is dropped unclosed would live as long as this thread, and so for ever.
    while (unsent := wait(outbox.next())) and (alive := sender()):
        try:
            alive.send(unsent)
        except RuntimeError as error:  # no thread can start, or the loop has just closed
            _fail(unsent, error)
        del alive, unsent


def _send(client: Client, unsent: Unsent) -> None:
    try:
        _answer(unsent, client(_request(unsent)))
    except Exception as error:
        _fail(unsent, error)


async def _send_async(client: Client, unsent: Unsent) -> None:
    try:
        _answer(unsent, await cast("Awaitable[Response]", client(_request(unsent))))
    except Exception as error:
        _fail(unsent, error)


def _request(unsent: Unsent) -> Request:
    return Request(unsent.url, unsent.user_agent, unsent.body_limit, unsent.seed)


def _answer(unsent: Unsent, response: object) -> None:
    if not isinstance(response, Response):
        raise TypeError(f"the client must return a frontier.Response, not {type(response).__name__}")
    unsent.answer(response.url, response.status, response.headers, response.body, isinstance(response, EncodedResponse))


def _fail(unsent: Unsent, error: Exception) -> None:
    # A server's words may be in it, control codes and all.
    words = "".join(char if char.isprintable() else " " for char in str(error))
    unsent.fail(f"{type(error).__name__}: {words}".removesuffix(": "))
