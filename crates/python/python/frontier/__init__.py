"""robots.txt, a polite pace and a crawl frontier for Python's spiders.

`Robots` and `read_sitemap` read what sites publish. A `Door` says when a request may go, and a `Scheduler` keeps the
queue too. `frontier.httpx`, `frontier.requests` and `frontier.scrapy` put a door in front of those clients.
"""

from ._client import Client, Request, Response
from ._door import Door, Turn
from ._errors import (
    BadSitemap,
    BadUrl,
    BadUserAgent,
    Closed,
    Error,
    Forbidden,
    Refusal,
    RulesUnknown,
    StoreError,
    TooLong,
)
from ._native import Finding, Link, Robots, SitemapEntry, Verdict, __version__
from ._scheduler import Page, Scheduler
from ._sitemap import read_sitemap

__all__ = [
    "BadSitemap",
    "BadUrl",
    "BadUserAgent",
    "Client",
    "Closed",
    "Door",
    "Error",
    "Finding",
    "Forbidden",
    "Link",
    "Page",
    "Refusal",
    "Request",
    "Response",
    "Robots",
    "RulesUnknown",
    "Scheduler",
    "SitemapEntry",
    "StoreError",
    "TooLong",
    "Turn",
    "Verdict",
    "__version__",
    "read_sitemap",
]
