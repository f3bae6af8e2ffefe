import pytest
from playwright.sync_api import expect

from support.browser import launch_chromium
from support.scenes import Scene

expect.set_options(timeout=20_000)  # a busy machine is no failure

# Chromium renders its address bar's pop-ups for each new profile, which costs as much as a short test.
# This flag replaces Playwright's own, so it repeats the features that would reach for the network.
UNUSED_FEATURES = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,AimEnabled,LensOverlay,HttpsUpgrades,MediaRouter,"
    "NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch,PaintHolding"
)


@pytest.fixture(scope="module")
def browser(playwright):
    with launch_chromium(playwright, f"--disable-features={UNUSED_FEATURES}") as chromium:
        yield chromium


@pytest.fixture
def pilot(make_study, serve):
    """Serves a quick pilot: trials and nothing else."""

    def start(**settings):
        study = make_study(**settings)
        return Scene(study, serve(study), study.open_batch("pilot", 100, trials_only=True))

    return start


@pytest.fixture
def live(make_study, serve):
    """Serves whole live sessions, by default of two trials with two episodes each."""

    def start(*, recruiter=None, places=100, task=(), session=(), **settings):
        study = make_study(
            task={"episodes": 2, **dict(task)},
            session={"trials": 2, **dict(session)},
            **{"contact": "lab@example.org", "ethics_reference": "Board 17", **settings},
        )
        server = serve(study, recruiter and {"link": recruiter})
        return Scene(study, server, study.open_batch("live", places))

    return start
