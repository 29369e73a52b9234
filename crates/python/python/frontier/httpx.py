"""Makes an httpx client polite: `client = frontier.httpx.polite(httpx.Client(), "acmebot/1.0")`."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, closing
from functools import partial
from typing import Any, TypeVar, cast

import httpx

from ._client import EncodedResponse, Request, Response, RulesHeaders
from ._door import Door, Turn, as_door

__all__ = ["AsyncTransport", "Transport", "polite"]

AnyClient = TypeVar("AnyClient", bound=httpx.Client | httpx.AsyncClient)

_TIMEOUT_FOR_RULES = httpx.Timeout(60).as_dict()


def polite(client: AnyClient, door: Door | str) -> AnyClient:
    """Puts a door before all of the client's transports, and returns the client. Its proxies and TLS settings stay.

    `door` is a `Door`, or the user agent for one with the default settings.
    """
    door = as_door(door)
    kind: Any = AsyncTransport if isinstance(client, httpx.AsyncClient) else Transport
    # httpx has no public way to the transports that it makes for `proxy` and for the environment's proxies.
    client._transport = kind(door, client._transport)
    client._mounts = {pattern: kind(door, inner) if inner else None for pattern, inner in client._mounts.items()}
    return client


class Transport(httpx.BaseTransport):
    """Sends each request in its turn and with the door's user agent, or raises a `frontier.Refusal`.

    The turn lasts until the response is read or closed. `transport` does the sending, robots.txt included, and must not
    retry a request that has gone out.
    """

    def __init__(self, door: Door | str, transport: httpx.BaseTransport | None = None) -> None:
        self.door = as_door(door)
        transport = transport or httpx.HTTPTransport()
        self._inner: httpx.BaseTransport = transport._inner if isinstance(transport, Transport) else transport

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        turn = _turn_for(request, self.door, self._fetch_rules).begin()
        try:
            return _hold_turn(turn, self._inner.handle_request(request))
        except BaseException as error:
            turn._end_with(error)
            raise

    def _fetch_rules(self, headers: RulesHeaders, request: Request) -> Response:
        with closing(self._inner.handle_request(_for_rules(request, headers))) as response:
            body = bytearray()
            for chunk in cast("httpx.SyncByteStream", response.stream):
                body += chunk
                if len(body) >= (request.body_limit or 0):
                    break
        return EncodedResponse(request.url, response.status_code, response.headers.raw, bytes(body))

    def close(self) -> None:
        self._inner.close()


class AsyncTransport(httpx.AsyncBaseTransport):
    """As `Transport`, on asyncio."""

    def __init__(self, door: Door | str, transport: httpx.AsyncBaseTransport | None = None) -> None:
        self.door = as_door(door)
        transport = transport or httpx.AsyncHTTPTransport()
        self._inner: httpx.AsyncBaseTransport = transport._inner if isinstance(transport, AsyncTransport) else transport

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        turn = await _turn_for(request, self.door, self._fetch_rules).begin_async()
        try:
            return _hold_turn(turn, await self._inner.handle_async_request(request))
        except BaseException as error:
            turn._end_with(error)
            raise

    async def _fetch_rules(self, headers: RulesHeaders, request: Request) -> Response:
        async with aclosing(await self._inner.handle_async_request(_for_rules(request, headers))) as response:
            body = bytearray()
            async for chunk in cast("httpx.AsyncByteStream", response.stream):
                body += chunk
                if len(body) >= (request.body_limit or 0):
                    break
        return EncodedResponse(request.url, response.status_code, response.headers.raw, bytes(body))

    async def aclose(self) -> None:
        await self._inner.aclose()


def _turn_for(request: httpx.Request, door: Door, fetch_rules: Any) -> Turn:
    request.headers["User-Agent"] = door.user_agent
    url = str(request.url)
    return door.turn(url, client=partial(fetch_rules, RulesHeaders(url, request.headers)))


def _for_rules(request: Request, headers: RulesHeaders) -> httpx.Request:
    return httpx.Request("GET", request.url, headers=headers.of(request), extensions={"timeout": _TIMEOUT_FOR_RULES})


def _hold_turn(turn: Turn, response: httpx.Response) -> httpx.Response:
    turn.answered(response.status_code, response.headers.raw)
    if response.is_closed:
        turn.end()
    else:
        response.stream = _Body(response.stream, turn)
    return response


class _Body(httpx.SyncByteStream, httpx.AsyncByteStream):
    """A body that ends its turn when it is read, broken or closed."""

    def __init__(self, inner: Any, turn: Turn) -> None:
        self._inner = inner
        self._turn = turn

    def __iter__(self) -> Iterator[bytes]:
        try:
            yield from self._inner
        except BaseException as error:
            self._turn._end_with(error)
            raise

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._inner:
                yield chunk
        except BaseException as error:
            self._turn._end_with(error)
            raise

    def close(self) -> None:
        try:
            self._inner.close()
        finally:
            self._turn.end()

    async def aclose(self) -> None:
        try:
            await self._inner.aclose()
        finally:
            self._turn.end()
