"""Times `Robots` beside Protego and `urllib.robotparser`, in one run.

`robots.py [FOLDER]` reads every file in the folder as a robots.txt, and makes its own files when given none.
"""

from __future__ import annotations

import random
import re
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.robotparser import RobotFileParser

from protego import Protego

from frontier import Robots

AGENT = "frontierbot"
ROUNDS = 5
# More than `urlsplit` remembers, since a crawl checks each URL once.
URLS_PER_FILE = 200
WORDS = ["admin", "blog", "cart", "docs", "images", "news", "print", "search", "shop", "user"]


def parse_with_urllib(text: str) -> RobotFileParser:
    parser = RobotFileParser()
    parser.parse(text.splitlines())
    return parser


PARSE: dict[str, Callable[[str], Any]] = {
    "frontier": lambda text: Robots(text, AGENT),
    "Protego": lambda text: Protego.parse(text),
    "urllib": lambda text: parse_with_urllib(text),
}
CHECK: dict[str, Callable[[Any, list[str]], list[bool]]] = {
    "frontier": lambda robots, urls: [robots.allowed(url) for url in urls],
    "Protego": lambda robots, urls: [robots.can_fetch(url, AGENT) for url in urls],
    "urllib": lambda robots, urls: [robots.can_fetch(AGENT, url) for url in urls],
}


def make_path(chance: random.Random) -> str:
    return "".join(f"/{chance.choice(WORDS)}{chance.randrange(30)}" for _ in range(chance.randint(1, 3)))


def make_file(chance: random.Random) -> str:
    """From 1 to 128 rules, a sixth of them with a wildcard."""
    shapes = ["Allow: {}", "Disallow: {}/", "Disallow: {}/*/feed", "Disallow: /*{}.pdf$"]
    rules = chance.choices(shapes, weights=[10, 73, 15, 2], k=1 << chance.randrange(8))
    lines = ["User-agent: otherbot", "Disallow: /", "", "User-agent: *"]
    return "\n".join(
        [*lines, *(rule.format(make_path(chance)) for rule in rules), "Sitemap: https://example.org/map\n"]
    )


def make_urls(text: str, chance: random.Random) -> list[str]:
    """All differ. Half lie under the file's own rules, and half are ordinary pages."""
    own = [rule.replace("*", "x").replace("$", "") for rule in re.findall(r"llow: *(/[!-~]*)", text)]
    paths = (f"{chance.choice(own) if own and n % 2 else make_path(chance)}p{n}.html" for n in range(URLS_PER_FILE))
    return ["https://example.org" + path for path in paths]


def fastest(jobs: dict[str, Callable[[], object]]) -> dict[str, float]:
    """The least microseconds that each job takes. They take turns, so that noise falls on all alike."""
    least = dict.fromkeys(jobs, float("inf"))
    for _ in range(ROUNDS):
        for name, job in jobs.items():
            job()  # untimed, or it would pay for the caches that the job before it emptied
            start = time.perf_counter()
            job()
            least[name] = min(least[name], (time.perf_counter() - start) * 1e6)
    return least


def main() -> None:
    chance = random.Random(9309)
    if len(sys.argv) > 1:
        files = [path.read_text("utf-8", "replace") for path in sorted(Path(sys.argv[1]).iterdir()) if path.is_file()]
    else:
        files = [make_file(chance) for _ in range(300)]
    parses, checks = [], []
    for text in files:
        try:
            parsed = {name: parse(text) for name, parse in PARSE.items()}
        except ValueError:  # from urllib, for a rule that looks like a bad URL
            continue
        urls = make_urls(text, chance)
        parses.append(fastest({name: partial(parse, text) for name, parse in PARSE.items()}))
        times = fastest({name: partial(check, parsed[name], urls) for name, check in CHECK.items()})
        checks.append({name: took / len(urls) for name, took in times.items()})
    if not parses:
        sys.exit("the folder has no robots.txt file")
    print(f"{len(parses)} of {len(files)} files; the target is 10 times as fast as Protego\n")
    print(f"{'microseconds':<20}{'frontier':>10}{'Protego':>10}{'':>8}{'urllib':>10}")
    for work, rows in (("parse", parses), ("check", checks)):
        for label, average in (("median file", statistics.median), ("mean", statistics.fmean)):
            ours, *peers = (average([row[name] for row in rows]) for name in PARSE)
            ratios = "".join(f"{theirs:>10.2f}{theirs / ours:>7.1f}x" for theirs in peers)
            print(f"{f'{work}, {label}':<20}{ours:>10.2f}{ratios}")


if __name__ == "__main__":
    main()
