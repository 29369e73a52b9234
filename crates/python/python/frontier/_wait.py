"""Waits for the extension's calls, on a thread or on an asyncio loop. One that is given up is cancelled."""

from __future__ import annotations

import asyncio
import itertools
import select
from collections.abc import Callable
from typing import TypeVar

from ._native import Call, Wakeups

T = TypeVar("T")

CHECK_INTERVAL = 30.0
"""Seconds between two calls of a wait's `check`, which may end the wait by raising."""


def wait(call: Call[T], check: Callable[[], None] | None = None) -> T:
    try:
        wakeups = Wakeups()
        poller = select.poll()
        poller.register(wakeups, select.POLLIN)
        while (result := call.poll(wakeups, 0)) is None:
            if not poller.poll(CHECK_INTERVAL * 1000) and check:
                check()
            wakeups.take()
        return result[0]
    finally:
        call.cancel()


async def wait_async(call: Call[T], check: Callable[[], None] | None = None) -> T:
    try:
        loop = asyncio.get_running_loop()
        sleepers = _sleepers.get(loop) or _sleepers.setdefault(loop, _Sleepers(loop))
        key = next(_keys)
        try:
            while (result := call.poll(sleepers.wakeups, key)) is None:
                sleepers.futures[key] = woken = loop.create_future()
                await (_checked(woken, check) if check else woken)
            return result[0]
        finally:
            sleepers.leave(key)
    finally:
        call.cancel()


async def _checked(woken: asyncio.Future[None], check: Callable[[], None]) -> None:
    while not (await asyncio.wait([woken], timeout=CHECK_INTERVAL))[0]:
        check()


class _Sleepers:
    """The calls that wait on one loop. They share one file descriptor, which the loop watches until the last leaves."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.wakeups = Wakeups()
        self.futures: dict[int, asyncio.Future[None]] = {}
        loop.add_reader(self.wakeups.fileno(), self._wake)

    def _wake(self) -> None:
        for key in self.wakeups.take():
            if (future := self.futures.get(key)) and not future.done():
                future.set_result(None)

    def leave(self, key: int) -> None:
        self.futures.pop(key, None)
        if not self.futures:
            self.loop.remove_reader(self.wakeups.fileno())
            del _sleepers[self.loop]


_sleepers: dict[asyncio.AbstractEventLoop, _Sleepers] = {}
_keys = itertools.count()
