"""Runs each program of docs/python.md."""

import re
from pathlib import Path

import pytest
from web import Reply, finish, links, start

PAGE = (Path(__file__).parents[3] / "docs/python.md").read_text()
PROGRAMS = dict(re.findall(r"```python\n# (\w+)\.py\n(.*?)```", PAGE, re.DOTALL))
PRINTS = {
    "spider": ["Home {site}/", "refused {site}/private"],
    "with_httpx": ["200 {site}/", "{site}/private: forbidden by line 2"],
    "with_async_httpx": ["200 {site}/", "{site}/private: forbidden by line 2"],
    "with_requests": ["200 {site}/", "{site}/private: forbidden by line 2"],
    "door": ["bytes from {site}/", "{site}/private: forbidden by line 2"],
    "crawl": ["200 {site}/", "{site}/private forbidden by line 2"],
    "rules": ["False 2 Disallow: /cart", "2.5", "3 error missing-slash", "https://example.org/a 2024-05-01"],
}


def test_every_program_is_run():
    assert PROGRAMS.keys() == PRINTS.keys() and PAGE.count("```python") == len(PROGRAMS)


@pytest.mark.parametrize("name", PRINTS)
def test_a_program_does_what_the_page_says(site, name):
    web = site("Disallow: /private", {"/": Reply("<title>Home</title>" + links("/private").body)})
    program = PROGRAMS[name]
    if name == "spider":
        Path("spider.py").write_text(program)
        flags = ["-L", "ERROR", "-s", "TELNETCONSOLE_ENABLED=0", "-s", "REMOTE_CONTROL_ENABLED=0"]
        command = ["runspider", "spider.py", "-a", f"seed={web.url()}", *flags]
        process = start("import scrapy.cmdline; scrapy.cmdline.execute()", *command)
    else:
        process = start(program, web.url(), web.url("/private"))
    out = finish(process)
    assert [line for line in PRINTS[name] if line.format(site=web.origin) not in out] == []
    assert "/private" not in web.paths and all(pause >= 1 for pause in web.pauses())
