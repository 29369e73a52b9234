"""Reads sitemaps."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from typing import Protocol

from ._native import SitemapEntry, SitemapReader


class BinaryFile(Protocol):
    def read(self, size: int, /) -> bytes: ...


def read_sitemap(source: bytes | str | os.PathLike[str] | BinaryFile) -> Iterator[SitemapEntry]:
    """The entries of a sitemap, an index, a feed or a list of URLs, gzipped or not, read as they are needed.

    `source` is the bytes, a file's path or a binary file. Indexes are not followed. A fault raises `BadSitemap`, after
    the entries before it.
    """
    if isinstance(source, bytes | bytearray | memoryview):
        return SitemapReader(io.BytesIO(source))
    if isinstance(source, str) and ("://" in source or "<" in source) and not os.path.exists(source):
        raise ValueError("a str is taken for a file's path; fetch the sitemap, and give its bytes")
    if isinstance(source, str | os.PathLike):
        return _read_path(source)
    if not hasattr(source, "read"):
        raise TypeError(f"give bytes, a path or a binary file, not {type(source).__name__}")
    return SitemapReader(source)


def _read_path(path: str | os.PathLike[str]) -> Iterator[SitemapEntry]:
    with open(path, "rb") as file:
        yield from SitemapReader(file)
