from contextlib import ExitStack

import pytest

from support.visitor import Visitor
from support.watching import watched
from support.webdrivers import dead_end, started


@pytest.fixture(scope="module", params=["firefox", "webkit"])
def driver(request, tmp_path_factory):
    """A request beyond loopback, by a page or by the browser itself, fails the module."""
    with dead_end() as proxy, started(request.param, tmp_path_factory.mktemp(request.param), proxy) as driver:
        driver.set_window_size(1100, 900)
        yield driver
    assert not proxy.requests


@pytest.fixture
def visitor(driver):
    return Visitor(driver)


@pytest.fixture
def host(visitor, make_study):
    """`host(app)` gives an address. An error in one of its pages fails the test."""
    with ExitStack() as servers:  # asking for make_study keeps the studies open until these have stopped
        yield lambda app: servers.enter_context(watched(app))
        errors = visitor.run("return pageErrors()")
        visitor.driver.get("about:blank")
    assert not errors
