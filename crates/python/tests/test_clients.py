"""httpx, sync and async, and requests."""

import asyncio
import gzip
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry
from web import AGENT, Reply, redirect

import frontier
import frontier.httpx
import frontier.requests


def with_httpx(door, url, proxy=None, auth=None):
    with frontier.httpx.polite(httpx.Client(proxy=proxy, auth=auth, timeout=60), door) as client:
        return client.get(url, follow_redirects=True).text


def with_async_httpx(door, url, proxy=None, auth=None):
    async def get():
        async with frontier.httpx.polite(httpx.AsyncClient(proxy=proxy, auth=auth, timeout=60), door) as client:
            return (await client.get(url, follow_redirects=True)).text

    return asyncio.run(get())


def with_requests(door, url, proxy=None, auth=None):
    with frontier.requests.polite(requests.Session(), door) as session:
        return session.get(url, proxies=proxy and {"http": proxy}, auth=auth).text


@pytest.fixture(params=[with_httpx, with_async_httpx, with_requests])
def get(request):
    return request.param


@pytest.fixture
def door():
    with frontier.Door(AGENT, delay=0, max_wait=60) as door:
        yield door


def test_each_hop_takes_a_turn_that_lasts_until_its_body_is_read(site, door, get):
    web = site("Crawl-delay: 0.1", {"/a": redirect("/b"), "/b": Reply("slow", stall=0.3)})
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda path: get(door, web.url(path)), ["/a", "/b"])) == ["slow", "slow"]
    assert len(web.hits) == 4 and min(web.pauses()) >= 0.1
    assert {hit.headers["User-Agent"] for hit in web.hits} == {AGENT}


def test_a_redirect_is_judged_by_its_target(site, door, get):
    rules = Reply(gzip.compress(b"User-agent: acmebot\nDisallow: /no"), headers={"Content-Encoding": "gzip"})
    other = site(pages={"/robots.txt": rules})
    with pytest.raises(frontier.Forbidden):
        get(door, site(pages={"/": redirect(other.url("/no"))}).url())
    assert other.paths == ["/robots.txt"]


def test_a_robots_txt_that_breaks_off_is_read_again(site, door, get):
    rules = "User-agent: *\nDisallow: /"
    web = site(pages={"/robots.txt": [Reply(rules, cut=True), Reply(rules)]})
    with pytest.raises(frontier.Forbidden):
        get(door, web.url())
    assert web.paths == ["/robots.txt"] * 2


def test_retry_after_holds_the_host_though_its_body_breaks(site, door, get):
    web = site(pages={"/": Reply(status=429, headers={"Retry-After": "900"}, cut=True)})
    with pytest.raises((httpx.TransportError, requests.RequestException)):
        get(door, web.url())
    with pytest.raises(frontier.TooLong):
        get(door, web.url("/other"))


def test_robots_txt_goes_through_the_proxy(site, door, get):
    web, proxy = site(), site()
    get(door, web.url(), proxy.url())
    assert proxy.paths == [web.url("/robots.txt"), web.url()] and not web.hits


def test_a_login_goes_to_its_own_robots_txt_and_no_further(site, door, get):
    other = site()
    web = site(pages={"/robots.txt": redirect(other.url("/rules"))})
    get(door, web.url(), auth=("user", "secret"))
    assert ["Authorization" in hit.headers for hit in web.hits + other.hits] == [True, True, False]


def test_the_transports_take_a_user_agent_and_any_inner_transport():
    asked = []

    def answer(request):
        asked.append(request.url.path)
        return httpx.Response(200, text="User-agent: *\nDisallow: /no")

    client = httpx.Client(transport=frontier.httpx.Transport(AGENT, httpx.MockTransport(answer)))
    with pytest.raises(frontier.Forbidden):
        client.get("http://127.0.0.1/no")
    # A second door takes the first one's place, since two would wait for each other.
    frontier.httpx.polite(client, frontier.Door(AGENT, delay=0))
    assert client.get("http://127.0.0.1/a").is_success and client.get("http://127.0.0.1/b").is_success
    assert asked == ["/robots.txt", "/robots.txt", "/a", "/b"]


def test_a_stream_holds_its_turn_until_it_is_read_closed_or_dropped(site, door, monkeypatch):
    web, session = site(), frontier.requests.polite(requests.Session(), door)
    client = frontier.httpx.polite(httpx.Client(), door)
    monkeypatch.setattr("frontier._wait.CHECK_INTERVAL", 0.05)
    with session.get(web.url(), stream=True), pytest.raises(frontier.Error, match="close the earlier"):
        client.get(web.url())
    with client.stream("GET", web.url()), pytest.raises(frontier.Error, match="close the earlier"):
        session.get(web.url())
    kept = session.get(web.url(), stream=True)
    assert kept.raw.read()
    session.get(web.url(), stream=True)
    assert client.get(web.url()).is_success


def test_urllib3s_retries_take_turns(site, door):
    rules = Reply("User-agent: *\nCrawl-delay: 0.1")
    last = Reply(status=503, headers={"Retry-After": "900"})
    web = site(pages={"/robots.txt": [Reply(status=503), rules], "/": [Reply(status=404), Reply(status=404), last]})
    session = requests.Session()
    session.mount("http://", HTTPAdapter(max_retries=Retry(2, status_forcelist=[404, 503])))
    frontier.requests.polite(session, door)
    with pytest.raises(requests.exceptions.RetryError):
        session.get(web.url())
    with pytest.raises(frontier.TooLong):
        session.get(web.url())
    assert web.paths == ["/robots.txt"] * 2 + ["/"] * 3 and min(web.pauses()) >= 0.1


def test_digest_authentication_takes_a_second_turn(site, door):
    challenge = Reply(status=401, headers={"WWW-Authenticate": 'Digest realm="a", nonce="b"'})
    web = site("Crawl-delay: 0.2", {"/": [challenge, Reply("in")]})
    assert with_requests(door, web.url(), auth=requests.auth.HTTPDigestAuth("user", "secret")) == "in"
    assert min(web.pauses()) >= 0.2
