import asyncio
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import urlopen

import pytest
from web import AGENT, Reply, until

import frontier
from frontier import Door


def get(door, url):
    with door.turn(url) as turn, urlopen(url) as response:
        turn.answered(response.status, response.headers)
        response.read()


def test_threads_keep_one_pace(site):
    web = site("Crawl-delay: 0.1")
    with Door(AGENT, delay=0) as door, ThreadPoolExecutor(5) as pool:
        list(pool.map(lambda n: get(door, web.url(f"/{n}")), range(5)))
    assert web.paths[0] == "/robots.txt" and len(web.paths) == 6 and min(web.pauses()) >= 0.1
    assert web.hits[0].headers["User-Agent"] == AGENT


def test_each_refusal_names_its_cause(site):
    web = site("Disallow: /no\nContent-Signal: /art ai-train=no")
    down, slow = site(pages={"/robots.txt": Reply(status=503)}), site("Crawl-delay: 900")
    with Door(AGENT, delay=0, retries=0, max_wait=60, purpose="ai-train") as door:
        with pytest.raises(frontier.Forbidden) as forbidden:
            get(door, web.url("/no").replace("//", "//user:secret@"))
        with pytest.raises(frontier.Forbidden, match="line 3"):
            get(door, web.url("/art"))
        with pytest.raises(frontier.RulesUnknown, match="503"):
            get(door, down.url())
        with pytest.raises(frontier.TooLong) as too_long:
            get(door, slow.url())
    copy = pickle.loads(pickle.dumps(forbidden.value))
    assert (copy.url, copy.line, copy.rule) == (web.url("/no"), 2, "Disallow: /no")
    assert too_long.value.reason == "Crawl-delay" and too_long.value.until > time.time() + 600
    assert web.paths == down.paths == slow.paths == ["/robots.txt"]


@pytest.mark.parametrize("headers", [{"Retry-After": "900"}, [(b"retry-after", b" 900")], {b"Retry-After": [b"900"]}])
def test_a_retry_after_is_stored_with_the_directory(site, headers):
    web = site()
    with Door(AGENT, "door", delay=0, share_pace=False) as door, door.turn(web.url()) as turn:
        turn.answered(429, headers)
    with Door(AGENT, "door", max_wait=60, share_pace=False) as door, pytest.raises(frontier.TooLong, match="Retry-A"):
        get(door, web.url())


def test_an_exception_before_the_answer_backs_the_host_off(site):
    web = site()
    with Door(AGENT, delay=0) as door:
        with pytest.raises(OSError), door.turn(web.url()):
            failed = time.monotonic()
            raise OSError
        get(door, web.url())
    assert web.hits[-1].arrived - failed >= 1


def test_cancelled_tasks_take_nothing_and_leave_the_loop_running(site):
    web = site("Crawl-delay: 0.05")

    async def main():
        async with Door(AGENT, delay=0) as door:

            async def visit():
                async with door.turn(web.url()):
                    return time.monotonic()

            first = await door.turn(web.url()).begin_async()
            tasks = [asyncio.create_task(visit()) for _ in range(2000)]
            await asyncio.sleep(0.05)
            first.end()
            for task in tasks[:-3]:
                task.cancel()
            return await asyncio.gather(*tasks[-3:])

    one, two, three = asyncio.run(main())
    assert two - one >= 0.05 and three - two >= 0.05


def test_a_door_serves_one_loop_after_another_with_its_own_client():
    asked = []

    async def client(request):
        asked.append(request.url)
        return frontier.Response(request.url, 200, body=b"User-agent: *\nDisallow: /no")

    async def visit(url):
        async with door.turn(url):
            pass

    with Door(AGENT, delay=0, client=client) as door:
        asyncio.run(visit("http://127.0.0.1/"))
        with pytest.raises(frontier.Forbidden):
            asyncio.run(visit("http://127.0.0.2/no"))
        with pytest.raises(TypeError, match="async with"):
            door.turn("http://127.0.0.3/").begin()
    assert asked == ["http://127.0.0.1/robots.txt", "http://127.0.0.2/robots.txt"]


def test_a_client_that_goes_wrong_allows_nothing():
    door = Door(AGENT, retries=0, client=lambda request: "a page")
    with door, pytest.raises(frontier.RulesUnknown, match=r"must return a frontier\.Response"):
        door.turn("http://127.0.0.1/").begin()


def test_closing_ends_the_waits(site):
    web, door = site("Crawl-delay: 900"), Door(AGENT)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(get, door, web.url())
        until(lambda: web.hits)
        door.close()
        assert isinstance(waiting.exception(), frontier.Closed)
    door.close()
    with pytest.raises(frontier.Closed):
        get(door, web.url())


def test_waiting_for_ones_own_turn_is_an_error(site, monkeypatch):
    monkeypatch.setattr("frontier._wait.CHECK_INTERVAL", 0.05)
    web = site()

    async def nested():
        async with door.turn(web.url()), door.turn(web.url()):
            pass

    with Door(AGENT, delay=0) as door:
        with door.turn(web.url()), pytest.raises(frontier.Error, match="close the earlier"):
            get(door, web.url())
        with pytest.raises(frontier.Error, match="close the earlier"):
            asyncio.run(nested())


def test_a_dropped_door_frees_its_thread_and_its_directory(site):
    before = set(threading.enumerate())
    door = Door(AGENT, "door", delay=0)
    [listener] = set(threading.enumerate()) - before
    get(door, site().url())
    del door
    until(lambda: not listener.is_alive())

    def reopens():
        try:
            return Door(AGENT, "door").close() is None
        except frontier.StoreError:
            return False

    until(reopens)


def test_a_pace_that_cannot_be_shared_is_logged(site, monkeypatch, caplog):
    Path("file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("file").absolute()))
    with Door(AGENT, delay=0) as door:
        get(door, site().url())
    until(lambda: "XDG_STATE_HOME" in caplog.text)


def test_a_backslash_is_judged_as_it_is_sent(site):
    web = site("Disallow: /no")
    with Door(AGENT, delay=0) as door, pytest.raises(frontier.Forbidden):
        get(door, web.url("/no\\..\\yes"))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: Door(""), frontier.BadUserAgent, "acmebot/1.0"),
        (lambda: Door("bot\r\nX: y"), frontier.BadUserAgent, "printable ASCII"),
        (lambda: Door(None), TypeError, "str"),
        (lambda: Door(AGENT, delay=float("nan")), ValueError, "give seconds"),
        (lambda: Door(AGENT, delay=-1), ValueError, "give seconds"),
        (lambda: Door(AGENT, max_wait=1e300), ValueError, "give seconds"),
        (lambda: Door(AGENT, per_host=0), ValueError, "give 1 to"),
        (lambda: Door(AGENT, __file__), frontier.StoreError, "folder|path"),
        (lambda: Door(AGENT, ""), frontier.StoreError, "name one"),
        (lambda: Door(AGENT, "a\0b"), frontier.StoreError, "check the path"),
        (lambda: Door(AGENT).turn("example.org"), frontier.BadUrl, "must start with http"),
        (lambda: Door(AGENT).turn("ftp://127.0.0.1/"), frontier.BadUrl, "must start with http"),
        (lambda: Door(AGENT).turn("http://127.0.0.1\\@127.0.0.2/"), frontier.BadUrl, "backslash"),
        (lambda: Door(AGENT).turn("http://127.0.0.1/").answered(200), frontier.Error, "inside `with"),
    ],
)
def test_bad_input_says_what_to_do(call, error, words):
    with pytest.raises(error, match=words):
        call()
