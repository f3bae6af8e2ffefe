import numpy as np
import pytest

from attention_mnist.analysis.models.evaluation import evaluate, train
from attention_mnist.analysis.models.exemplars import STYLES, Styles
from attention_mnist.analysis.models.mixture import fit_mixture
from attention_mnist.analysis.models.predictor import PersonsTrial
from attention_mnist.analysis.models.registry import find_model
from attention_mnist.analysis.models.scoring import centre_bias
from attention_mnist.analysis.models.training import Training
from attention_mnist.core.task import Cell, Progress, Rules

pytestmark = pytest.mark.torch

RULES = Rules(episodes=4)


@pytest.fixture(scope="module")
def make(own_set):
    return find_model("learned").prepare(Training(own_set, RULES, steps=20)).make


def habit(own_set, row, who=None):
    """Someone who scans one row of every image, and finds the class at the third glimpse."""
    clicks = tuple(Cell(row, col) for col in (4, 10, 16, 22))
    return [
        PersonsTrial(
            own_set.board, RULES, item, Progress(clicks, (("0", "1"),) * 2 + ((item.label,),) * 2), who
        )
        for item in own_set.stimuli[::2]
    ]


def click_gains(predictor, known, trial):
    bias = centre_bias(known)
    return np.log2(
        [predictor.click_probabilities(each.view)[each.click] / bias[each.click] for each in trial.clicks()]
    )


def test_it_learns_from_thirty_trials_and_is_cached(people, real_data):
    few = people.select(people.trials["trial"] % 57 == 0)
    files = train("learned", few, steps=25, data=real_data)
    written = [file.stat().st_mtime_ns for file in files]
    found = evaluate("learned", few, steps=25, data=real_data).summary()
    assert found["choice_jaccard"] > 0.65
    assert found["choice_jaccard_given_choices"] > found["choice_jaccard"] + 0.03
    assert found["intervals"]["choice_gain_over_sizes_bits"][0] > 0.1
    assert found["intervals"]["click_gain_bits"][0] > 0.3
    assert "trials to learn from" in found["notes"][-1]
    assert len(set(files)) == 5
    assert [file.stat().st_mtime_ns for file in files] == written


def test_one_persons_habit_does_not_make_it_sure_about_the_next(make, own_set):
    (predictor := make()).fit(known := habit(own_set, 5, "one"))
    assert click_gains(predictor, known, known[0]).mean() > 0
    assert click_gains(predictor, known, habit(own_set, 20)[0]).min() >= np.log2(1 / 3) - 1e-6
    assert sum(predictor.choice_probabilities(known[0].choice(2).view).values()) <= 2 / 3 + 1e-6


def test_with_one_stimulus_it_is_the_baselines(make, own_set):
    (predictor := make()).fit(known := habit(own_set, 5)[:1])
    view = known[0].choice(1).view
    assert click_gains(predictor, known, known[0]) == pytest.approx(0)
    assert not any(predictor.choice_probabilities(view).values())
    assert predictor.class_probabilities(view).tolist() == [1, 1, 0]


def test_trials_of_one_episode_can_be_among_those_that_it_learns_from(make, own_set):
    trials = habit(own_set, 5)
    short = [each._replace(progress=Progress((Cell(9, 9),), ((each.item.label,),))) for each in trials]
    for known in (short, short + trials):
        (predictor := make()).fit(known)
        assert np.isfinite(click_gains(predictor, known, trials[0])).all()


def test_its_answer_to_a_view_does_not_depend_on_the_other_views(make, own_set, monkeypatch):
    monkeypatch.setattr("attention_mnist.analysis.models.learned_inputs.MOST_BYTES", 0)  # remembers no input
    (predictor := make()).fit(habit(own_set, 5))
    trials = [habit(own_set, 12)[0], habit(own_set, 18)[-1]]
    for method, step in (("class", "choice"), ("choice", "choice"), ("click", "click")):
        views = [getattr(trial, step)(done).view for trial in trials for done in (1, 2, 3)]
        for view, answer in zip(
            views, getattr(predictor, f"{method}_probabilities_of_many")(views), strict=True
        ):
            assert getattr(predictor, f"{method}_probabilities")(view) == pytest.approx(answer, abs=1e-4)


def test_styles_give_many_views_the_mixtures_belief(own_training, own_set, monkeypatch):
    monkeypatch.setattr("attention_mnist.analysis.models.exemplars.DIRECTIONS", 32)
    rng = np.random.default_rng(0)
    prior = fit_mixture(own_training.images, rng, STYLES).prior()
    images = np.stack([item.image.ravel() for item in own_set.stimuli[::9]])
    masks = rng.random(images.shape) < 0.1
    found = Styles(own_training.images).log_likelihoods(images * masks, masks)
    expected = np.array(
        [prior.after(*each).class_log_probabilities() for each in zip(images, masks, strict=True)]
    )
    assert np.diff(found) == pytest.approx(np.diff(expected), abs=0.05)
