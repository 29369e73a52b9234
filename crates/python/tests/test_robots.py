import gzip
import io
import random

import pytest

import frontier
from frontier import Robots, read_sitemap

TEXT = """User-agent: *
Disallow: /

User-agent: AcmeBot
Disallow: /cart
Allow: /cart/help
Crawl-delay: 2.5
Request-rate: 1/10s
Visit-time: 0100-0200
Content-Signal: ai-train=no
Sitemap: https://example.org/map.xml
"""
MAP = b"<urlset><url><loc>https://example.org/?a&amp;b</loc><lastmod>2020-01-02</lastmod></url></urlset>"


@pytest.mark.parametrize("text", [TEXT, TEXT.encode(), "\ufeff" + TEXT.replace("\n", " \r\n")])
def test_a_file_gives_its_rules_and_its_pace(text):
    robots = Robots(text, "Mozilla/5.0 (compatible; acmebot/1.0)")
    verdict = robots.check("https://example.org/cart/1")
    assert (bool(verdict), verdict.allowed, verdict.line, verdict.rule) == (False, False, 5, "Disallow: /cart")
    assert robots.allowed("/cart/help") and robots.allowed("/", purpose="search")
    assert robots.check("/", purpose="ai-train").line == 10
    assert (robots.group, robots.crawl_delay, robots.request_interval()) == ("acmebot", 2.5, 10)
    assert (robots.until_visit(0), robots.until_visit(3700)) == (3600, 0)
    assert robots.sitemaps == ["https://example.org/map.xml"]
    assert not Robots(text, "other").allowed("/") and not Robots(text, "*").allowed("/")


def test_lint_names_the_line():
    [finding] = Robots.lint("User-agent: *\nDisallow: private/\n")
    assert (finding.line, finding.level, finding.code) == (2, "error", "missing-slash")


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: Robots("", ""), frontier.BadUserAgent, "acmebot/1.0"),
        (lambda: Robots(None, "a"), TypeError, "str or bytes"),
        (lambda: Robots("", "a").allowed("cart"), frontier.BadUrl, "starts with /"),
        (lambda: Robots("", "a").allowed("/", purpose="fun"), ValueError, "ai-train"),
        (lambda: Robots("", "a").until_visit(float("nan")), ValueError, "since 1970"),
        (lambda: read_sitemap("https://example.org/map.xml"), ValueError, "give its bytes"),
        (lambda: read_sitemap(3), TypeError, "binary file"),
        (lambda: list(read_sitemap(io.StringIO("<urlset>"))), TypeError, '"rb"'),
        (lambda: list(read_sitemap(b"<html></html>")), frontier.BadSitemap, "not a sitemap"),
    ],
)
def test_bad_input_says_what_to_do(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_any_text_parses():
    chance = random.Random(1)
    pieces = [*TEXT.split(" "), "\0", "\ud800", "%", "*", "$", "é", "\r"]
    for _ in range(300):
        text = "".join(chance.choices(pieces, k=30))
        assert Robots(text, "acmebot").allowed("/robots.txt")
        assert all(finding.line >= 1 for finding in Robots.lint(text))


def test_a_sitemap_is_read_from_bytes_a_path_or_a_file(tmp_path):
    (tmp_path / "map").write_bytes(gzip.compress(MAP))
    for source in (MAP, io.BytesIO(MAP), tmp_path / "map", "map"):
        [entry] = read_sitemap(source)
        assert (entry.loc, entry.lastmod, entry.is_sitemap) == ("https://example.org/?a&b", "2020-01-02", False)
    assert next(read_sitemap(b"<sitemapindex><sitemap><loc>/a</loc></sitemap></sitemapindex>")).is_sitemap


def test_a_cut_sitemap_gives_its_entries_first():
    entries = read_sitemap(MAP.replace(b"</urlset>", b"<url><lo"))
    assert next(entries).lastmod
    with pytest.raises(frontier.BadSitemap, match="cut short"):
        next(entries)


def test_what_a_file_raises_comes_through():
    class Interrupted:
        def read(self, size):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(read_sitemap(Interrupted()))
