"""Makes a Scrapy spider polite: `ADDONS = {"frontier.scrapy.Addon": 0}`."""

from ._addon import Addon
from ._handlers import Refused

__all__ = ["Addon", "Refused"]
