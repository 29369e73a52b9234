import asyncio
import signal
from pathlib import Path

import pytest
from web import AGENT, PATIENCE, Reply, links, redirect, run, start, until

import frontier
from frontier import Link, Scheduler


def crawl(scheduler):
    pages = []
    for page in scheduler:
        pages.append(page)
        page.finish(page.links())
    return pages


def test_a_crawl_yields_only_pages_and_says_what_it_skipped(site):
    other = site()
    web = site("Disallow: /no\nCrawl-delay: 0.05\nSitemap: /map")
    web.pages |= {
        "/": links("/go", "/no", "/gone", "mailto:a@example.org", other.url()),
        "/go": redirect("/there"),
        "/gone": Reply("gone", status=404),
        "/map": Reply(web.url("/listed")),
    }
    with Scheduler(AGENT, only_hosts=web.url(), delay=0) as scheduler:
        scheduler.add(web.url())
        pages = {page.url.removeprefix(web.origin): page for page in crawl(scheduler)}
        assert {path: page.status for path, page in pages.items()} == {
            "/": 200,
            "/there": 200,
            "/gone": 404,
            "/listed": 200,
        }
        gone = pages["/gone"]
        assert (gone.body, gone.depth, gone.referrer, gone.headers["content-type"]) == (
            b"gone",
            1,
            web.url(),
            "text/html",
        )
        skipped = dict(scheduler.skipped())
        assert "Disallow: /no" in skipped.pop(web.url("/no")) and list(skipped) == [other.url()]
        assert (scheduler.ending, scheduler.counters()["forbidden"]) == ("finished", 1)
        scheduler.add([web.url(), web.url("/later")])
        assert [page.url for page in crawl(scheduler)] == [web.url("/later")]
    assert min(web.pauses()) >= 0.05 and not other.hits


def test_links_to_private_addresses_need_permission(site):
    other = site()
    web = site(pages={"/": links(other.url())})
    for allowed in (False, True):
        with Scheduler(AGENT, delay=0, allow_private=allowed) as scheduler:
            scheduler.add(web.url())
            crawl(scheduler)
        assert bool(other.hits) == allowed


def test_priorities_data_and_budgets_outlast_a_run(site):
    web = site()
    with Scheduler(AGENT, "state", delay=0, max_pages=1) as scheduler:
        scheduler.add(web.url())
        scheduler.next().finish(["low", Link("high", priority=5, data=b"mine")])
        assert (scheduler.next(), scheduler.ending) == (None, "budget")
    with Scheduler(AGENT, "state", delay=0, concurrency=1) as scheduler:
        assert [(page.url, page.data) for page in crawl(scheduler)] == [
            (web.url("/high"), b"mine"),
            (web.url("/low"), b""),
        ]


def test_leaving_the_loop_loses_no_page_and_counts_no_try(site):
    web = site()
    seeds = [web.url(f"/{name}") for name in "abcde"]
    with Scheduler(AGENT, "state", delay=0, retries=0) as scheduler:
        scheduler.add(seeds)
        with pytest.raises(frontier.Error, match="call finish"):
            for page in scheduler:  # noqa: B007
                until(lambda: len(web.hits) == 6)
    with pytest.raises(frontier.Error, match="closed"):
        page.finish()
    with Scheduler(AGENT, "state", delay=0, retries=0) as scheduler:
        assert sorted(page.url for page in crawl(scheduler)) == seeds


def test_kills_lose_nothing(site):
    paths = [f"/{one}{two}" for one in "abcdef" for two in "uvwxyz"]
    web = site("Crawl-delay: 0.01", {"/": links(*paths[::6])})
    web.pages |= {paths[at]: links(*paths[at + 1 : at + 6]) for at in range(0, 36, 6)}
    program = """
        import sys, frontier
        with frontier.Scheduler("bot", "state", delay=0, share_pace=False) as scheduler, open("saved", "a") as saved:
            scheduler.add(sys.argv[1])
            for page in scheduler:
                print(page.url, file=saved, flush=True)
                page.finish(page.links())
    """
    for hits in (4, 12, 24):
        process = start(program, web.url())
        until(lambda hits=hits: len(web.hits) >= hits)
        process.send_signal(signal.SIGKILL)
        process.communicate(timeout=PATIENCE)
    run(program, web.url())
    assert set(Path("saved").read_text().split()) == {web.url(path) for path in ["/", *paths]}


def test_an_async_crawl_with_its_own_client_and_a_depth():
    async def client(request):
        return frontier.Response(request.url, 404 if request.body_limit else 200)

    async def main():
        async with Scheduler(AGENT, delay=0, max_depth=2, client=client) as scheduler:
            await scheduler.add_async("http://127.0.0.1/a")
            async for page in scheduler:
                seen.append(page.url)
                await page.finish_async(page.url + "a")

    seen = []
    asyncio.run(main())
    assert seen == ["http://127.0.0.1/a", "http://127.0.0.1/aa", "http://127.0.0.1/aaa"]


def test_closing_needs_no_help_from_a_task_that_waits(site):
    web = site("Crawl-delay: 900")

    async def main():
        with Scheduler(AGENT) as scheduler:
            scheduler.add(web.url())
            waiting = asyncio.create_task(scheduler.next_async())
            await asyncio.to_thread(until, lambda: web.hits)
        await waiting

    with pytest.raises(frontier.Closed):
        asyncio.run(main())


def test_a_client_that_follows_a_redirect_ends_the_crawl():
    scheduler = Scheduler(AGENT, client=lambda request: frontier.Response("http://127.0.0.1/elsewhere", 200))
    scheduler.add("http://127.0.0.1/")
    with pytest.raises(frontier.Error, match="turn redirects off"), scheduler:
        scheduler.next()


def test_bad_input_says_what_to_do():
    with Scheduler(AGENT, "state") as scheduler:
        with pytest.raises(frontier.BadUrl, match="must start with http"):
            scheduler.add(["http://127.0.0.1/", "example.org"])
        with pytest.raises(TypeError, match="a str or a Link"):
            scheduler.add([b"http://127.0.0.1/"])
        with pytest.raises(frontier.StoreError, match="in use"):
            Scheduler(AGENT, "state")
        assert scheduler.counters()["queued"] == 0
    with pytest.raises(frontier.Closed):
        scheduler.next()
    with pytest.raises(frontier.StoreError, match="new or empty folder"):
        Scheduler(AGENT, ".")
    with pytest.raises(ValueError, match="-128 to 127"):
        Link("/", priority=200)
