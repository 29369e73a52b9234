import json
import signal
from pathlib import Path

import pytest
from web import PATIENCE, Reply, finish, links, redirect, start, until

SPIDER = (Path(__file__).parent / "spider.py").read_text()


def start_crawl(*seeds, **settings):
    return start(SPIDER, json.dumps([seeds, settings]))


def crawl(*seeds, **settings):
    return json.loads(finish(start_crawl(*seeds, **settings)))


@pytest.mark.parametrize("reactor", [True, False])
def test_redirects_retries_and_media_pass_the_gate(site, reactor):
    rules = "Disallow: /\nUser-agent: acmebot\nDisallow: /no\nCrawl-delay: 0.1"
    home = Reply(links("/go", "/astray", "/busy", "/no").body + '<img src="/a.png"><img src="/no.png">')
    busy = [Reply(status=429, headers={"Retry-After": "2"}), Reply()]
    web = site(rules, {"/": home, "/go": redirect("/there"), "/astray": redirect("/no/2"), "/busy": busy})
    seen = crawl(
        web.url(),
        ITEM_PIPELINES={"scrapy.pipelines.files.FilesPipeline": 1},
        FILES_STORE="files",
        ROBOTSTXT_OBEY=True,
        TWISTED_REACTOR_ENABLED=reactor,
    )
    assert sorted(web.paths) == ["/", "/a.png", "/astray", "/busy", "/busy", "/go", "/robots.txt", "/there"]
    assert min(web.pauses()) >= 0.1 and web.pauses()[web.paths.index("/busy")] >= 1.9
    assert {hit.headers["User-Agent"] for hit in web.hits} == {"acmebot/1.0"}
    assert seen["ignored"] == {web.url("/no"): "Forbidden", web.url("/no/2"): "Forbidden"}
    assert seen["stats"]["frontier/refused/forbidden"] == seen["stats"]["robotstxt/forbidden"] == 3


def test_requests_wait_for_a_robots_txt_until_its_tries_are_spent(site):
    late = site(pages={"/robots.txt": [Reply(status=503), Reply("")]})
    dead, slow = site(pages={"/robots.txt": Reply(status=503)}), site("Crawl-delay: 900")
    seen = crawl(late.url(), dead.url(), slow.url(), FRONTIER_ROBOTS_RETRIES=1, FRONTIER_MAX_WAIT=60)
    assert (seen["pages"], seen["ignored"]) == ([late.url()], {dead.url(): "RulesUnknown", slow.url(): "TooLong"})
    assert dead.paths == ["/robots.txt"] * 2


def test_each_request_is_judged_by_its_own_name_and_keeps_its_proxy(site):
    web, proxy = site(), site()
    proxy.pages[web.url("/robots.txt")] = Reply("User-agent: otherbot\nDisallow: /")
    other = {"url": web.url("/a"), "headers": {"User-Agent": "otherbot/2"}, "meta": {"proxy": proxy.url()}}
    seen = crawl(other, {"url": web.url("/b"), "meta": {"proxy": proxy.url()}})
    assert (seen["pages"], list(seen["ignored"]), web.hits) == ([web.url("/b")], [web.url("/a")], [])


def test_the_users_delays_are_never_shortened(site):
    plain, listed, one, two = (site(pages={"/": links("/a", "/b", "/c")}) for _ in range(4))
    shared = [{"url": web.url(path), "meta": {"download_slot": "both"}} for web in (one, two) for path in ("/x", "/y")]
    crawl(plain.url(), listed.url(), *shared, DOWNLOAD_DELAY=0.2, DOWNLOAD_SLOTS={"127.0.0.2": {"delay": 0.4}})
    assert len(plain.hits) == 5 and min(plain.pauses()) >= 0.2
    assert len(listed.hits) == 5 and min(listed.pauses()[1:]) >= 0.4
    del one.hits[0], two.hits[0]
    assert len(one.pauses(two)) == 3 and min(one.pauses(two)) >= 0.2


@pytest.mark.parametrize("queue", ["DownloaderAwarePriorityQueue", "ScrapyPriorityQueue"])
def test_slow_hosts_starve_nobody_and_keep_their_requests_over_a_stop(site, queue):
    slow = [site("Crawl-delay: 900") for _ in range(3)]
    quick = site(pages={"/": links("/a", "/b", "/c")})
    waiting = [web.url(f"/{n}") for web in slow for n in range(10)]
    settings = {"JOBDIR": "job", "CONCURRENT_REQUESTS": 2, "SCHEDULER_PRIORITY_QUEUE": f"scrapy.pqueues.{queue}"}
    first = crawl(*waiting, quick.url(), CLOSESPIDER_PAGECOUNT=4, **settings)
    assert len(first["pages"]) == 4 and not first["ignored"]
    assert first["stats"]["scheduler/dequeued"] == 4 + (30 if queue == "ScrapyPriorityQueue" else 6)
    assert sorted(crawl(FRONTIER_MAX_WAIT=60, **settings)["ignored"]) == sorted(waiting)
    assert all(set(web.paths) == {"/robots.txt"} for web in slow)


def test_ctrl_c_does_not_wait_for_a_turn(site):
    web = site("Crawl-delay: 900")
    process = start_crawl(web.url())
    until(lambda: web.hits)
    process.send_signal(signal.SIGINT)
    assert json.loads(finish(process))["stats"]["finish_reason"] == "shutdown"


def test_cached_answers_take_no_turn(site):
    web = site(pages={"/": links("/a", "/b")})
    crawl(web.url(), HTTPCACHE_ENABLED=True)
    web.hits.clear()
    assert len(crawl(web.url(), HTTPCACHE_ENABLED=True, FRONTIER_DELAY=900)["pages"]) == 3 and not web.hits


def test_a_bad_setting_ends_the_crawl_before_any_request(site):
    web = site()
    _, err = start_crawl(web.url(), FRONTIER_DELAY=-1).communicate(timeout=PATIENCE)
    assert "give seconds" in err and not web.hits
