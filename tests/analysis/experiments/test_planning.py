import json

import numpy as np
import pytest
from scipy import stats

from attention_mnist.analysis import plan
from attention_mnist.analysis.experiments.layout import Layout
from attention_mnist.analysis.experiments.power import Power, least_size
from attention_mnist.analysis.experiments.variation import Variation
from attention_mnist.core.errors import UserError
from benchmarks.experiments import delivered_from_pilots, make_study
from benchmarks.made_experiment import GROUP, PATCH, as_dataset, laid_out
from support.analysis import run


@pytest.fixture(scope="module")
def within(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("plans") / "within", [PATCH])


@pytest.fixture(scope="module")
def pilot():
    return as_dataset(laid_out([PATCH], participants=40), [PATCH])


def test_a_layout_is_balanced_and_shows_nobody_an_image_twice():
    trials = Layout.sharing([PATCH, GROUP], 10, 150).trials(20, np.random.default_rng(0))
    assert not trials.duplicated(["participant", "stimulus"]).any()
    assert set(trials.groupby(["participant", "patch"], observed=True).size()) == {5}
    assert trials["stimulus"].nunique() < 60  # each of four conditions has 50, and they share them


def test_where_only_people_differ_power_is_that_of_a_t_test():
    variances = {
        "participant": 1,
        "residual": 4,
        "stimulus": 0,
        "participant effect": 0,
        "stimulus effect": 0,
    }
    power = Power(Layout.sharing([GROUP], 10, 150), {"group": Variation(variances)}, effect=0.8)
    shift = 0.8 / np.sqrt(2 * (1 + 4 / 10) / 30)
    assert power.of(60) == pytest.approx(stats.nct.sf(stats.t.ppf(0.975, 58), 58, shift), abs=0.01)


@pytest.mark.parametrize(("needed", "found"), [(1, 12), (13, 14), (101, 102), (2000, 2000), (2001, None)])
def test_the_search_finds_the_least_size(needed, found):
    assert least_size(range(12, 2001, 2), lambda size: size >= needed) == found


def test_a_small_check_of_the_power_delivered(within):
    """The full one is benchmarks/experiments.py. These bounds are three standard errors wide."""
    share, _ = delivered_from_pilots(within, [PATCH], "samples_to_recognise", 3, pilots=2, experiments=80)
    assert 0.66 < share < 0.94


def test_a_plan_from_the_published_file_says_what_it_assumed(within, published_file):
    result = run("plan", within, "--effect", 1, "--from", published_file, "--fee-percent", 50, "--json")
    found = json.loads(result.stdout)
    assert 0.8 <= found["power"] < 0.83
    assert (found["least_cost_cents"], found["cost_cents"]) == tuple(
        each * found["participants"] for each in (450, 540)
    )
    powers = [row["power"] for row in found["curve"]]
    assert powers == sorted(powers)
    for words in ("usable trials only", "cannot show how participants differ", "--effect-sd", "50%"):
        assert words in " ".join(found["assumptions"])


def test_a_pilot_with_the_factor_leaves_nothing_to_assume(within, pilot):
    found = plan(within, 0.6, pilot).summary()
    assert "taken to" not in " ".join(found["assumptions"])
    assert found["standard_deviations"]["patch"]["residual"] == pytest.approx(0.95, abs=0.1)
    assert plan(within, 0.6, pilot, effect_sd=1).participants > found["participants"]


def test_a_pilot_of_two_people_on_different_images_is_filled_in(within):
    assumed = " ".join(plan(within, 1, as_dataset(laid_out([], 2, images=150), [])).assumptions())
    assert "cannot show how images differ" in assumed
    assert "cannot show how participants differ" in assumed


def test_no_crowd_makes_up_for_too_few_images(within, pilot):
    found = plan(within, 0.1, pilot, effect_sd=1)
    assert found.summary()["participants"] is found.summary()["cost_cents"] is None
    assert "Use more images" in " ".join(found.lines())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"effect": 0}, "other than 0"),
        ({"effect": float("nan")}, "other than 0"),
        ({"effect": 5, "measure": "accuracy"}, "--effect 0.05"),
        ({"effect": 1, "measure": "confidence"}, "They measure accuracy"),
        ({"effect": 1, "factor": "pach"}, "Did you mean 'patch'"),
        ({"effect": 1, "power": 80}, "0.8 for 80%"),
    ],
)
def test_a_slip_is_named(within, pilot, options, words):
    with pytest.raises(UserError, match=words):
        plan(within, source=pilot, **options)


def test_a_study_or_source_that_allows_no_plan_is_refused(within, pilot, make_study):
    with pytest.raises(UserError, match=r"no \[\[factor\]\]"):
        plan(make_study().folder, 1, pilot)
    with pytest.raises(UserError, match="has 12 complete trials"):
        plan(within, 1, pilot.select(pilot.trials["session"] == 1))
    with pytest.raises(UserError, match="never varies"):
        plan(within, 0.1, pilot.select(pilot.trials["correct"]), measure="accuracy")
