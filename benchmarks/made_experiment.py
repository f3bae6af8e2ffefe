"""Simulated experiments with known effects, made in memory for benchmarks and tests."""

from itertools import product

import numpy as np
import pandas as pd
from scipy import special

from attention_mnist.analysis import Dataset
from attention_mnist.analysis.experiments.layout import Layout
from attention_mnist.analysis.factors import Factor
from attention_mnist.analysis.sets import SetInfo, version_of
from attention_mnist.core.stimuli.stimulus_set import SHIPPED_DIGITS, StimulusSet
from attention_mnist.core.task import Rules

PATCH = Factor("patch", "within", ("small", "large"))
GROUP = Factor("group", "between", ("none", "NA"))
EPISODES = 6
MEAN, SD_OF_MEANS, SD_OF_EFFECTS = 4.5, 0.8, 0.5  # in episodes; the noise has a standard deviation of 1
DIGITS = StimulusSet.load(SHIPPED_DIGITS)
NOON_S = 1_800_014_400  # on 15 January 2027, UTC


def laid_out(factors, participants=24, each=12, images=40, seed=0, effects=(("patch", -1),)):
    """Trials with `needed`, the episode of recognition, which never comes if that is over EPISODES.

    Each factor in `effects` adds so much at its last level, and more or less for each person and image.
    """
    rng = np.random.default_rng(seed)
    trials = Layout.sharing(factors, each, images).trials(participants, rng)
    units, planted = (trials["participant"].to_numpy(), trials["stimulus"].to_numpy()), dict(effects)

    def of_units(sd):
        return sum(rng.normal(0, sd, unit.max() + 1)[unit] for unit in units)

    needed = MEAN + rng.normal(size=len(trials)) + of_units(SD_OF_MEANS)
    for factor in factors:
        code = (trials[factor.name] == factor.levels[-1]).to_numpy() - 0.5
        needed += code * (planted.get(factor.name, 0) + of_units(SD_OF_EFFECTS))
    return trials.assign(needed=needed.round().clip(1).astype(int), status="complete")


def with_measures(trials):
    needed = trials["needed"]
    return trials.assign(samples_to_recognise=needed.clip(upper=EPISODES), accuracy=needed <= EPISODES)


def true_difference(factors, effects, measure):
    """The first factor's, over all people and images. Each factor has two levels."""
    sd = np.sqrt(1 + 2 * SD_OF_MEANS**2 + 2 * len(factors) * (SD_OF_EFFECTS / 2) ** 2)
    scatter, difference = sd * special.ndtri((np.arange(20_000) + 0.5) / 20_000), 0
    for codes in product((-0.5, 0.5), repeat=len(factors)):
        needed = MEAN + scatter + np.dot(codes, [effects[each.name] for each in factors])
        mean = with_measures(pd.DataFrame({"needed": needed.round().clip(1)}))[measure].mean()
        difference += np.sign(codes[0]) * mean / 2 ** (len(factors) - 1)
    return difference


def as_dataset(trials, factors, sessions=(), images=DIGITS, name="made"):
    """`sessions` adds rows to those of the trials, or changes them."""
    rng, items = np.random.default_rng(0), [images.stimuli[index] for index in trials["stimulus"]]
    trials = trials.reset_index(drop=True).assign(
        trial=lambda table: table.index + 1,
        session=lambda table: table["participant"] + 1,
        participant=lambda table: table["participant"].map("p{}".format),
        stimulus=[item.name for item in items],
        label=[item.label for item in items],
        set=images.name,
        set_version=version_of(images),
        protocol=lambda table: 1 + (table["patch"] == "large") if "patch" in table else 1,
    )
    episodes = pd.DataFrame(product(trials["trial"], range(1, EPISODES + 1)), columns=["trial", "episode"])
    own = trials.iloc[episodes["trial"] - 1].reset_index(drop=True)
    episodes = episodes.assign(
        row=rng.integers(25, size=len(own)),
        col=rng.integers(27, size=len(own)),
        classes=own["label"].where(
            episodes["episode"] >= own["needed"], np.where(own["label"] == "0", "1", "0")
        ),
        duration_s=np.where(episodes["episode"] > 1, rng.lognormal(1, 0.5, len(own)).round(3), np.nan),
        pointer=np.where(own["session"] % 4 == 0, "touch", "mouse"),
    )
    between = [each.name for each in factors if each.vary == "between"]
    usual = {"batch": 1, "recruiter": "prolific", "outcome": "finished", "provisional": False}
    usual |= {"currency": "GBP", "base_pay_cents": 150, "earned_cents": 180}
    usual |= {"started_at_s": NOON_S, "ended_at_s": NOON_S + 720, "trials_planned": 12}
    rows = {
        row["session"]: usual | row for row in trials[["session", "participant", *between]].to_dict("records")
    }
    for row in sessions:
        rows[row["session"]] = rows.get(row["session"], usual) | row
    sides = (3, 7) if "patch" in trials else (5,)
    return Dataset.build(
        name,
        "simulated",
        trials=trials,
        episodes=episodes,
        sessions=pd.DataFrame(rows.values()),
        sets={images.name: SetInfo.of(images)},
        numbered_rules={n: Rules(episodes=EPISODES, patch_cells=side) for n, side in enumerate(sides, 1)},
        factors=factors,
    )
