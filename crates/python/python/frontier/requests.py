"""Makes a requests session polite: `session = frontier.requests.polite(requests.Session(), "acmebot/1.0")`."""

from __future__ import annotations

import copy
import weakref
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

import requests
from requests.adapters import BaseAdapter, HTTPAdapter
from urllib3 import BaseHTTPResponse, Retry

from ._client import EncodedResponse, Request, Response, RulesHeaders
from ._door import Door, Turn, as_door

__all__ = ["Adapter", "polite"]

AnySession = TypeVar("AnySession", bound=requests.Session)

_TIMEOUT_FOR_RULES = 60

# The turn of the request that this thread is sending.
_current_turn: ContextVar[Turn | None] = ContextVar("current_turn", default=None)


def polite(session: AnySession, door: Door | str) -> AnySession:
    """Puts a door before the session's http and https adapters, and returns the session. Mount your own adapters first.

    `door` is a `Door`, or the user agent for one with the default settings.
    """
    door = as_door(door)
    for prefix, adapter in list(session.adapters.items()):
        if prefix.lower().partition(":")[0] in ("http", "https"):
            session.mount(prefix, Adapter(door, adapter))
    return session


class Adapter(BaseAdapter):
    """Sends each request in its turn and with the door's user agent, or raises a `frontier.Refusal`.

    The turn lasts until the response is read or closed. `adapter` does the sending, robots.txt included. Each of its
    `max_retries` takes a turn of its own.
    """

    def __init__(self, door: Door | str, adapter: BaseAdapter | None = None) -> None:
        super().__init__()
        self.door = as_door(door)
        self._inner: BaseAdapter = adapter._inner if isinstance(adapter, Adapter) else adapter or HTTPAdapter()
        if isinstance(self._inner, HTTPAdapter):
            self._inner.max_retries = _taking_turns(self._inner.max_retries)

    def send(
        self,
        request: requests.PreparedRequest,
        stream: bool = False,
        timeout: Any = None,
        verify: Any = True,
        cert: Any = None,
        proxies: Any = None,
    ) -> requests.Response:
        url, route = str(request.url), {"verify": verify, "cert": cert, "proxies": proxies}
        request.headers["User-Agent"] = self.door.user_agent
        turn = self.door.turn(url, client=partial(self._fetch_rules, RulesHeaders(url, request.headers), route)).begin()
        restore = _current_turn.set(turn)
        try:
            response = self._inner.send(request, stream=stream, timeout=timeout, **route)
            turn.answered(response.status_code, response.headers)
            # Digest authentication sends its second request through this.
            response.connection = self  # type: ignore[assignment]
            if stream and getattr(response.raw, "connection", None):
                _end_on_release(turn, response.raw)
            else:
                _ = response.content
                turn.end()
            return response
        except BaseException as error:
            turn._end_with(error)
            raise
        finally:
            _current_turn.reset(restore)

    def _fetch_rules(self, headers: RulesHeaders, route: dict[str, Any], request: Request) -> Response:
        prepared = requests.PreparedRequest()
        prepared.prepare_method("GET")
        prepared.prepare_url(request.url, None)
        prepared.prepare_headers(headers.of(request))
        with self._inner_without_retries().send(prepared, stream=True, timeout=_TIMEOUT_FOR_RULES, **route) as response:
            body = bytearray()
            while len(body) < (request.body_limit or 0) and (chunk := response.raw.read(1 << 16)):
                body += chunk
        return EncodedResponse(request.url, response.status_code, response.headers, bytes(body))

    def _inner_without_retries(self) -> BaseAdapter:
        """The gate does the retrying for robots.txt. The copy shares its connections; `copy.copy` would not."""
        if not isinstance(self._inner, HTTPAdapter):
            return self._inner
        twin = object.__new__(type(self._inner))
        vars(twin).update(vars(self._inner), max_retries=Retry(0, read=False))
        return twin

    def close(self) -> None:
        self._inner.close()


def _end_on_release(turn: Turn, raw: Any) -> None:
    """urllib3 releases a connection when its body is read or broken, and requests does when a response is closed."""
    # A strong reference would be a cycle, in which the turn of a dropped response would wait for the garbage collector.
    release_conn = weakref.WeakMethod(raw.release_conn)

    def release() -> None:
        if method := release_conn():
            method()
        turn.end()

    raw.release_conn = release


class _TakesTurns(Retry):
    """urllib3 retries inside one `send`. It calls `increment` after a try that failed, and `sleep` before the next."""

    def increment(
        self, method: Any = None, url: Any = None, response: BaseHTTPResponse | None = None, *args: Any, **kwargs: Any
    ) -> Any:
        if turn := _current_turn.get():
            if response is None:
                turn.failed()
            else:
                turn.answered(response.status, response.headers)
        return super().increment(method, url, response, *args, **kwargs)

    def sleep(self, response: BaseHTTPResponse | None = None) -> None:
        if turn := _current_turn.get():
            turn.end()
        super().sleep(response)
        if turn:
            turn.begin()


def _taking_turns(retry: Retry) -> Retry:
    if isinstance(retry, _TakesTurns):
        return retry
    retry = copy.copy(retry)
    retry.__class__ = type(type(retry).__name__, (_TakesTurns, type(retry)), {})
    return retry
