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

    def start(*, recruiter=None, places=100, task=(), session=(), **settings):
        study = make_study(
            task={"episodes": 2, **dict(task)},
            session={"trials": 2, **dict(session)},
            **{"contact": "lab@example.org", "ethics_reference": "Board 17", **settings},
        )
        server = serve(study, recruiter and {"link": recruiter})
        return Scene(study, server, study.open_batch("live", places))

    return start
