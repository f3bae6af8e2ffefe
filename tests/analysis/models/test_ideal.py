from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_t

from attention_mnist.analysis.models.evaluation import evaluate
from attention_mnist.analysis.models.ideal import IdealObserver, best_glimpse, mixture_file, trained_mixture
from attention_mnist.analysis.models.mixture import (
    FEWEST_STYLES,
    NOISE,
    SHARE_KEPT,
    TAIL,
    Mixture,
    as_ink,
    whitening_of,
)
from attention_mnist.core.errors import UserError
from attention_mnist.core.runs import Run
from attention_mnist.core.task import Progress, Rules, play, view_of


def test_whitening_is_the_inverse_of_the_cholesky_factor():
    roots = np.random.default_rng(0).normal(size=(2, 3, 5, 9)).astype(np.float32)
    covariances = roots @ roots.swapaxes(2, 3)
    whitening, log_scale = whitening_of(covariances)
    assert whitening == pytest.approx(np.linalg.inv(np.linalg.cholesky(covariances)), abs=1e-4)
    assert 2 * log_scale == pytest.approx(np.linalg.slogdet(covariances).logabsdet, abs=1e-4)


def test_only_a_glimpse_that_tells_styles_apart_drops_any():
    styles = np.zeros((2, 40, 2, 2), dtype=np.float32)
    styles[..., 1, -1] = np.arange(80).reshape(2, 40) / 5  # all are alike in the first cell
    prior, blank = Mixture(styles, np.zeros((2, 40), dtype=np.float32)).prior(), np.zeros(2, dtype=np.uint8)
    assert len(prior.after(blank, np.array([True, False])).kept) == 80
    narrowed = prior.after(blank, np.array([False, True]))
    assert narrowed.kept[0] == 0
    assert np.bincount(narrowed.labels).tolist() == [80 * SHARE_KEPT, FEWEST_STYLES]


@pytest.mark.parametrize("seed", range(5))
def test_the_belief_is_the_exact_posterior_in_any_order(seed):
    rng = np.random.default_rng(seed)
    styles = rng.uniform(0, 0.6, (3, 2, 12, 5)).astype(np.float32)
    weights = rng.dirichlet([1, 1], 3)
    image, first, second = rng.integers(256, size=12, dtype=np.uint8), *(rng.random((2, 12)) < 0.5)
    seen, exact = first | second, np.zeros((3, 2))
    for at in np.ndindex(3, 2):
        directions, mean = styles[at][seen, :-1].astype(float), styles[at][seen, -1]
        shape = directions @ directions.T + NOISE * np.eye(seen.sum())
        exact[at] = multivariate_t(mean, shape, df=TAIL).logpdf(as_ink(image)[seen]) + np.log(weights[at])
    prior = Mixture(styles, np.log(weights).astype(np.float32)).prior()
    for belief in (prior.after(image, seen), prior.after(image, second).after(image, first)):
        assert np.exp(belief.class_log_probabilities()) == pytest.approx(softmax(exact).sum(axis=1), abs=1e-3)


def test_it_prefers_a_small_sure_difference_to_a_large_noisy_one():
    styles = np.zeros((2, 1, 3, 2), dtype=np.float32)
    styles[1, 0, :, -1] = [0, 1.0, 0.7]  # the classes' means differ most in the middle cell
    styles[:, 0, 1, 0] = 3  # which also varies most within a class
    belief = Mixture(styles, np.zeros((2, 1), dtype=np.float32)).prior()
    assert best_glimpse(belief, np.arange(3)[:, None], np.random.default_rng(0)) == 2


def test_it_recognises_digits_far_sooner_than_people(people, real_data):
    stimuli = sorted(set(people.trials["stimulus"]))[::5]
    found = evaluate("ideal", people.select(people.trials["stimulus"].isin(stimuli)), data=real_data)
    assert sorted(found.played.trials["stimulus"]) == stimuli
    samples = found.figures.loc
    assert samples["samples_to_recognise", "value"] < samples["random_glimpses_samples_to_recognise", "value"]
    assert samples["samples_to_recognise", "high"] < samples["source_samples_to_recognise", "low"] / 2


def test_it_also_recognises_held_out_digits_soon(people, real_data):
    found = evaluate("ideal", people, held_out=3, data=real_data, run=Run(controls=False)).summary()
    assert found["trials_played"] == 30
    assert found["samples_to_recognise"] < 2.8
    assert "source_samples_to_recognise" not in found  # no person saw these


def test_trials_may_be_interleaved(own_training, own_set):
    observer, rules, board = IdealObserver(trained_mixture(own_training)), own_training.rules, own_set.board
    images = [own_set.stimuli[0].image, own_set.stimuli[-1].image]
    alone = [play(observer, rules, board, image) for image in images]
    for done in range(1, rules.episodes):
        for image, (clicks, choices, *_) in zip(images, alone, strict=True):
            view = view_of(rules, board, image, Progress(clicks[:done], choices[:done]))
            assert observer.click(view) == clicks[done]


@pytest.mark.parametrize("patch_cells", [1, 3, 11, 51])
def test_it_plays_with_any_patch(own_training, own_set, patch_cells):
    item, rules = own_set.stimuli[0], Rules(patch_cells=patch_cells)
    played = play(IdealObserver(trained_mixture(own_training)), rules, own_set.board, item.image)
    assert played.last_choice == (item.label,)


def test_a_damaged_file_is_named(own_training):
    training = replace(own_training, seed=99)
    trained_mixture(training)
    file = mixture_file(training)
    file.write_bytes(file.read_bytes()[:1000])
    with pytest.raises(UserError, match="Delete it to train afresh"):
        trained_mixture(training)
