"""Signals, forks, exits and other processes."""

import signal

import pytest
from web import finish, run, start, until


@pytest.mark.parametrize(
    "waiting",
    [
        "frontier.Door('bot').turn(url).begin()",
        "asyncio.run(frontier.Door('bot').turn(url).begin_async())",
        "scheduler = frontier.Scheduler('bot'); scheduler.add(url); scheduler.next()",
    ],
)
def test_ctrl_c_ends_a_wait(site, waiting):
    web = site("Crawl-delay: 900")
    program = f"""
        import asyncio, signal, sys, frontier
        signal.signal(signal.SIGINT, signal.default_int_handler)
        url = sys.argv[1]
        try:
            {waiting}
        except KeyboardInterrupt:
            print("interrupted")
    """
    process = start(program, web.url())
    until(lambda: web.hits)
    process.send_signal(signal.SIGINT)
    assert finish(process) == "interrupted\n"


def test_processes_share_a_pace(site):
    web = site("Crawl-delay: 0.2")
    program = """
        import sys, urllib.request, frontier
        door = frontier.Door("bot", delay=0)
        for _ in range(4):
            with door.turn(sys.argv[1]):
                urllib.request.urlopen(sys.argv[1]).read()
    """
    for process in [start(program, web.url()) for _ in range(2)]:
        finish(process)
    # Until it has read robots.txt, a process knows no delay.
    web.hits = [hit for hit in web.hits if hit.path == "/"]
    assert len(web.hits) == 8 and min(web.pauses()) >= 0.2


def test_a_forked_child_cannot_use_what_it_inherits_but_can_make_its_own(site):
    program = """
        import os, sys, warnings, frontier
        warnings.simplefilter("ignore", DeprecationWarning)
        one, two, three = sys.argv[1:]
        door = frontier.Door("bot", delay=0)
        turn = door.turn(one).begin()
        scheduler = frontier.Scheduler("bot", "state", delay=0)
        scheduler.add(two)
        page = scheduler.next()
        if (child := os.fork()) == 0:
            new_store = lambda: frontier.Scheduler("bot", "other")
            for use in (door.turn(one).begin, turn.failed, door.close, scheduler.next, page.finish, new_store):
                try:
                    use()
                except frontier.Error as error:
                    print("fork" in str(error))
            with frontier.Door("bot", delay=0).turn(three):
                print("own")
            sys.exit()
        assert os.waitpid(child, 0)[1] == 0
        turn.end(), page.finish()
        with door.turn(one):
            print(scheduler.next())
    """
    assert run(program, site().url(), site().url(), site().url()).split() == [*["True"] * 6, "own", "None"]


def test_the_interpreter_exits_with_turns_pages_and_waiters_out(site):
    program = """
        import sys, threading, frontier
        door = frontier.Door("bot", "door", delay=0)
        turn = door.turn(sys.argv[1]).begin()
        for _ in range(4):
            threading.Thread(target=door.turn(sys.argv[1]).begin, daemon=True).start()
        scheduler = frontier.Scheduler("bot", "state", delay=0)
        scheduler.add([sys.argv[2] + name for name in "abc"])
        scheduler.next().finish()
        page = scheduler.next()
    """
    assert run(program, site().url(), site().url()) == ""
    assert run("import frontier; print(frontier.Scheduler('bot', 'state').counters()['fetched'])") == "1\n"
