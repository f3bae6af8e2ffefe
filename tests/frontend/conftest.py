from functools import partial

import pytest

from support.scenes import Scene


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

    def start(
        *, recruiter=None, recruiter_name="link", kind="live", places=100, task=(), session=(), **settings
    ):
        study = make_study(
            task={"episodes": 2, **dict(task)},
            session={"trials": 2, **dict(session)},
            **{"contact": "lab@example.org", "ethics_reference": "Board 17", **settings},
        )
        server = serve(study, recruiter and {recruiter_name: recruiter})
        return Scene(study, server, study.open_batch(kind, places, recruiter=recruiter_name))

    return start


@pytest.fixture
def brief(live):
    """Serves live sessions that go from the instructions straight to two trials of one episode."""
    return partial(live, task={"episodes": 1}, session={"practice": False}, check=[])
