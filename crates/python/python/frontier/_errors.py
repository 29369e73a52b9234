"""The exceptions. The extension raises them by these names."""


class Error(Exception):
    """The base of frontier's exceptions."""


class BadUrl(Error, ValueError):
    """The text is no http or https URL."""


class BadUserAgent(Error, ValueError):
    """The user agent cannot be sent, or no robots.txt could name it."""


class BadSitemap(Error, ValueError):
    """The file is no sitemap, or is cut, broken or too large. The entries before the fault are good."""


class StoreError(Error):
    """The directory cannot be used. What was committed to it is safe."""


class Closed(Error):
    """The door or scheduler has been closed."""


class Refusal(Error):
    """A URL gets no turn. The subclass says why, and `cause` says it in words."""

    def __init__(self, url: str, cause: str, *details: object) -> None:
        super().__init__(url, cause, *details)
        self.url = url
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.url}: {self.cause}"


class Forbidden(Refusal):
    """robots.txt forbids the URL, by the `rule` on this `line`."""

    def __init__(self, url: str, cause: str, line: int, rule: str) -> None:
        super().__init__(url, cause, line, rule)
        self.line = line
        self.rule = rule


class RulesUnknown(Refusal):
    """robots.txt could not be read in any of its tries, so nothing may be fetched. It is tried again after an hour."""


class TooLong(Refusal):
    """The host must wait longer than `max_wait`: `until` a time as `time.time()` gives it, for this `reason`."""

    def __init__(self, url: str, cause: str, until: float, reason: str) -> None:
        super().__init__(url, cause, until, reason)
        self.until = until
        self.reason = reason
