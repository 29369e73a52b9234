"""Loopback sites that log their requests. Tests judge by that log, and by least times, which load cannot fail."""

import itertools
import subprocess
import sys
import textwrap
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

AGENT = "acmebot/1.0"
PATIENCE = 60


@dataclass
class Reply:
    body: str | bytes = "a page"
    status: int = 200
    headers: dict = field(default_factory=dict)
    stall: float = 0  # seconds between the head and the body
    cut: bool = False  # hang up in place of the body


@dataclass
class Hit:
    path: str
    headers: object
    arrived: float
    answered: float = 0


def links(*targets):
    return Reply("".join(f'<a href="{target}">a link to {target}</a>' for target in targets))


def redirect(target):
    return Reply(status=302, headers={"Location": target})


class Site:
    """`pages` maps a path to a reply, or to a list of them whose last one stays. Any other path is a page."""

    def __init__(self, host, rules, pages):
        self.pages = {
            "/robots.txt": Reply(f"User-agent: *\n{rules}\n", headers={"Content-Type": "text/plain"}),
            **pages,
        }
        self.hits = []
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                site.hits.append(hit := Hit(self.path, self.headers, time.monotonic()))
                reply = site.pages.get(self.path) or Reply(f"the page at {self.path}")
                if isinstance(reply, list):
                    reply = reply.pop(0) if len(reply) > 1 else reply[0]
                body = reply.body.encode() if isinstance(reply.body, str) else reply.body
                self.send_response(reply.status)
                for name, value in {"Content-Type": "text/html", "Content-Length": len(body), **reply.headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                time.sleep(reply.stall)
                hit.answered = time.monotonic()
                self.wfile.write(b"" if reply.cut else body)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer((host, 0), Handler)
        self.server.handle_error = lambda *_: None
        self.origin = f"http://{host}:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def url(self, path="/"):
        return self.origin + path

    @property
    def paths(self):
        return [hit.path for hit in self.hits]

    def pauses(self, *others):
        """From just before each body was sent to the next request."""
        hits = sorted((hit for site in (self, *others) for hit in site.hits), key=lambda hit: hit.arrived)
        return [after.arrived - (before.answered or before.arrived) for before, after in itertools.pairwise(hits)]

    def close(self):
        self.server.shutdown()
        self.server.server_close()


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.01)


def start(program, *arguments):
    command = [sys.executable, "-c", textwrap.dedent(program), *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process):
    """The output of a program that must end well."""
    try:
        out, err = process.communicate(timeout=PATIENCE)
    finally:
        process.kill()
    assert (process.returncode, err) == (0, "")
    return out


def run(program, *arguments):
    return finish(start(program, *arguments))
