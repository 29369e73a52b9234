"""The settings that put the gate in, and take Scrapy's own politeness out."""

from __future__ import annotations

from typing import Any

from scrapy.core.downloader import Downloader
from scrapy.pqueues import DownloaderAwarePriorityQueue
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings
from scrapy.utils.misc import load_object

from ._downloader import GatedDownloader, ReadyHostsQueue

DEFAULTS = {
    "FRONTIER_DELAY": 1.0,
    "FRONTIER_PER_HOST": 1,
    "FRONTIER_ROBOTS_RETRIES": 3,
    "FRONTIER_MAX_WAIT": None,
    "FRONTIER_MAX_WAITING": 1000,
    "FRONTIER_PURPOSE": None,
}


class Addon:
    """Passes every http and https download through a door, after the cache and all other middlewares."""

    def update_settings(self, settings: BaseSettings) -> None:
        def override(name: str, value: Any) -> None:
            settings.set(name, value, max(settings.getpriority(name) or 0, SETTINGS_PRIORITIES["addon"]))

        for name, value in DEFAULTS.items():
            settings.set(name, value, "default")
        override("ROBOTSTXT_OBEY", False)
        override("AUTOTHROTTLE_ENABLED", False)
        override("DOWNLOADER", _gated(load_object(settings["DOWNLOADER"])))
        if load_object(settings["SCHEDULER_PRIORITY_QUEUE"]) is DownloaderAwarePriorityQueue:
            override("SCHEDULER_PRIORITY_QUEUE", ReadyHostsQueue)


def _gated(downloader: type) -> type:
    if not issubclass(downloader, Downloader):
        raise TypeError("with frontier's add-on, DOWNLOADER must be a subclass of scrapy.core.downloader.Downloader")
    if issubclass(downloader, GatedDownloader):
        return downloader
    return GatedDownloader if downloader is Downloader else type(downloader.__name__, (GatedDownloader, downloader), {})
