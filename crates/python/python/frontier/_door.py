"""The gate, for a spider that has its own queue."""

from __future__ import annotations

import asyncio
import os
import threading
import weakref
from collections.abc import Callable
from types import TracebackType
from typing import TYPE_CHECKING

from . import _native
from ._client import BoundClient, Client, Headers, Sender
from ._errors import Error
from ._wait import wait, wait_async

if TYPE_CHECKING:
    from typing_extensions import Self


class Door:
    """Says when a URL may be fetched, or why it may not. Any number of threads and tasks may share it.

    It reads and caches robots.txt, and keeps each host's pace. No setting shortens what a site asks for.

    Args:
        user_agent: The User-Agent that you send, such as "acmebot/1.0 (+https://acme.example/bot)".
        directory: Keeps rules and deadlines across restarts. It must be this door's own.
        delay: Our own least pause, in seconds, from the end of one turn to the host's next.
        per_host: Turns at once for a host that has no pause at all.
        concurrency: Turns at once, over all hosts.
        retries: Further tries for a robots.txt that cannot be read.
        max_wait: Raise `TooLong` if a host must wait more seconds than this.
        purpose: "search", "ai-input" or "ai-train". A line of robots.txt that says no to it forbids a URL.
        share_pace: Take turns with this user's other doors, schedulers and `frontier` commands on this machine.
        client: Fetches robots.txt, in place of the built-in client.
    """

    def __init__(
        self,
        user_agent: str,
        directory: str | os.PathLike[str] | None = None,
        *,
        delay: float = 1.0,
        per_host: int = 1,
        concurrency: int = 256,
        retries: int = 3,
        max_wait: float | None = None,
        purpose: str | None = None,
        share_pace: bool = True,
        client: Client | None = None,
    ) -> None:
        self._native = _native.Door(
            _native.Settings(
                user_agent, directory, delay, per_host, concurrency, retries, max_wait, purpose, share_pace
            )
        )
        self._user_agent = user_agent
        self._client = client
        self._sender = Sender(self._native.outbox)
        # By host, and by the thread or task that took it.
        self._turns_out: weakref.WeakValueDictionary[tuple[str, int], Turn] = weakref.WeakValueDictionary()

    @property
    def user_agent(self) -> str:
        """The User-Agent header to send."""
        return self._user_agent

    def turn(self, url: str, *, client: Client | None = None) -> Turn:
        """A turn for one request, to use in `with` or `async with`. Each retry and each redirect needs its own.

        If the URL's robots.txt is needed, `client` fetches it, in place of the door's.
        """
        return Turn(self, url, client or self._client)

    def close(self) -> None:
        """Raises `Closed` in all who wait, and stores each host's pace."""
        wait(self._close())

    async def aclose(self) -> None:
        """As `close`."""
        await wait_async(self._close())

    def _close(self) -> _native.Call[None]:
        call = self._native.close()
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


class Turn:
    """The right to send one request. Send it at once, and read its whole body before the turn ends.

    Entering waits for the turn, or raises a `Refusal`. Leaving starts the host's pause, and counts as `failed` if an
    exception comes before `answered`.
    """

    def __init__(self, door: Door, url: str, client: Client | None) -> None:
        self._door = door
        self._url = url
        self._client = client
        self._origin, self._host = _native.origin_and_host(url)
        self._native: _native.Turn | None = None
        self._is_answered = False

    def begin(self) -> Self:
        """Waits as `with` does, for a turn that must outlast a block. `end` ends it."""
        key = (self._host, threading.get_ident())
        return self._hold(key, wait(self._ask(), self._deadlock_check(key)))

    async def begin_async(self) -> Self:
        """As `begin`."""
        key = (self._host, id(asyncio.current_task()))
        return self._hold(key, await wait_async(self._ask(), self._deadlock_check(key)))

    def answered(self, status: int, headers: Headers = ()) -> None:
        """Notes the answer, so that its Retry-After is kept, and the host backs off after a 408, 429 or 5xx."""
        self._held().answered(status, headers)
        self._is_answered = True

    def failed(self) -> None:
        """Notes that the request or its body failed, so that the host backs off."""
        self._held().failed()

    def end(self) -> None:
        """Starts the host's pause, unless the turn has ended already. Losing the last reference to it does the same."""
        native, self._native = self._native, None
        if native:
            native.end()

    def _end_with(self, error: BaseException | None) -> None:
        # Ctrl-C and cancellation say nothing of the host.
        if isinstance(error, Exception) and self._native:
            self.failed()
        self.end()

    def _ask(self) -> _native.Call[_native.Turn]:
        if self._native:
            raise Error("this turn has begun already; ask the door for another")
        clients = self._door._sender.by_site
        if self._client:
            clients[self._origin] = BoundClient.here(self._client)
        else:
            clients.pop(self._origin, None)
        return self._door._native.turn(self._url)

    def _hold(self, key: tuple[str, int], native: _native.Turn) -> Self:
        self._native, self._is_answered = native, False
        self._door._turns_out[key] = self
        return self

    def _held(self) -> _native.Turn:
        if not self._native:
            raise Error("this turn has not begun, or has ended; use it inside `with door.turn(url) as turn:`")
        return self._native

    def _deadlock_check(self, key: tuple[str, int]) -> Callable[[], None] | None:
        def waits_for_itself() -> bool:
            earlier = self._door._turns_out.get(key)
            return bool(earlier and earlier._native)

        def check() -> None:
            if waits_for_itself():
                raise Error(
                    f"this thread or task waits for {self._host} while it holds that host's turn; "
                    "read or close the earlier response first"
                )

        return check if waits_for_itself() else None

    def __enter__(self) -> Self:
        return self.begin()

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._end_with(None if self._is_answered else error)

    async def __aenter__(self) -> Self:
        return await self.begin_async()

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.__exit__(kind, error, traceback)


def as_door(door: Door | str) -> Door:
    """A door with the default settings, if only a user agent is given. It closes when it is dropped."""
    return door if isinstance(door, Door) else Door(door)
