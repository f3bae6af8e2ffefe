import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=20_000)  # a busy machine is no failure

# Chromium renders its address bar's pop-ups for each new profile, which costs as much as a short test.
# This flag replaces Playwright's own, so it repeats the features that would reach for the network.
UNUSED_FEATURES = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,AimEnabled,LensOverlay,HttpsUpgrades,MediaRouter,"
    "NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch,PaintHolding"
)
QUIET_FLAGS = [
    f"--disable-features={UNUSED_FEATURES}",
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


def launch_chromium(playwright, *flags):
    on_path = shutil.which("chromium") or shutil.which("chromium-browser")
    return playwright.chromium.launch(executable_path=on_path, args=[*QUIET_FLAGS, *flags])


@pytest.fixture(scope="module")
def playwright():
    # Not for the whole run: Playwright holds the thread's event loop, which other tests need.
    with sync_playwright() as running:
        yield running


@pytest.fixture(scope="module")
def browser(playwright):
    chromium = launch_chromium(playwright)
    yield chromium
    chromium.close()


@pytest.fixture
def new_page(browser):
    """Opens a page in a fresh profile. A script error or a request beyond loopback fails the test."""
    contexts, problems = [], []

    def check_host(request):
        if urlsplit(request.url).hostname not in (None, "127.0.0.1", "localhost"):
            problems.append(f"request to {request.url}")

    def open_page(**options):
        context = browser.new_context(**options)
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("request", check_host)
        contexts.append(context)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not problems


@pytest.fixture
def page(new_page):
    return new_page()
