import os

import pytest
from web import Site


@pytest.fixture(autouse=True)
def own_machine(tmp_path, monkeypatch):
    """Each test has its own shared pace and folder, and no proxy."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "machine"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def site():
    """Makes sites, each on a loopback address of its own."""
    sites = []

    def make(rules="", pages=None):
        sites.append(Site(f"127.0.0.{len(sites) + 1}", rules, pages or {}))
        return sites[-1]

    yield make
    for made in sites:
        made.close()
