"""How often contrasts are significant with no effect, and how often their intervals hold a planted one.

    python -m benchmarks.calibration [--experiments 1000] [--seed N]

Participants and stimuli differ in their means and in every effect that they can show. A tenth of the trials
are lost at random. The experiments are drawn here, not from the model that analyses them.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations, repeat

import numpy as np
import pandas as pd
from scipy import special

from attention_mnist.analysis.experiments.comparisons import Arranged, interactions, main_comparisons
from attention_mnist.analysis.experiments.contrasts import ALPHA, estimate
from attention_mnist.analysis.experiments.layout import Layout
from attention_mnist.analysis.factors import Factor

REPORTED_SEED = 2026  # the method was developed on seeds below 100
BETWEEN, WITHIN = Factor("group", "between", ("a", "b")), Factor("patch", "within", ("a", "b"))
DESIGNS = {"between": [BETWEEN], "within": [WITHIN], "mixed": [BETWEEN, WITHIN]}
SIZES = [(24, 12, 24), (40, 10, 40), (48, 20, 30)]  # participants, trials each and images, in turn
OUTCOMES = ("normal", "binary", "skewed")
# Standard deviations of a hidden score. Its noise has 1.
SD_OF_MEANS, SD_OF_EFFECTS = 0.6, 0.5
PLANTED = 0.5
LOST = 0.1


def codes_of(trials, factors):
    """For each factor and each pair of them: -1/2 or 1/2 on every trial."""
    codes = {(each.name,): (trials[each.name] == "b").to_numpy() - 0.5 for each in factors}
    return codes | {a + b: 2 * codes[a] * codes[b] for a, b in combinations(codes, 2)}


def hidden_scores(trials, codes, rng):
    scores = rng.normal(size=len(trials))
    for unit in (trials["participant"].to_numpy(), trials["stimulus"].to_numpy()):
        scores += rng.normal(0, SD_OF_MEANS, unit.max() + 1)[unit]
        for code in codes.values():
            scores += code * rng.normal(0, SD_OF_EFFECTS, unit.max() + 1)[unit]
    return scores


def observed(outcome, scores):
    """Accuracy is about 75%, and times are log-normal with a skew of about 2."""
    return {"normal": scores, "binary": (scores > -1) * 1.0, "skewed": 30 * np.exp(0.4 * scores)}[outcome]


def expected(outcome, means, terms):
    """The true mean of `observed`, over all people and images."""
    variance = 1 + 2 * SD_OF_MEANS**2 + 2 * terms * (SD_OF_EFFECTS / 2) ** 2
    return {
        "normal": means,
        "binary": special.ndtr((means + 1) / np.sqrt(variance)),
        "skewed": 30 * np.exp(0.4 * means + 0.4**2 * variance / 2),
    }[outcome]


def one_experiment(design, number, seed, outcomes=OUTCOMES):
    """Each comparison, on data with no effect and on the same data with every effect planted."""
    rng, factors = np.random.default_rng([seed, list(DESIGNS).index(design), number]), DESIGNS[design]
    participants, each, images = SIZES[number % len(SIZES)]
    trials = Layout.sharing(factors, each, images).trials(participants, rng)
    trials = trials[rng.random(len(trials)) > LOST]
    codes = codes_of(trials, factors)
    scores, shift = hidden_scores(trials, codes, rng), PLANTED * sum(codes.values())
    rows = []
    for comparison in main_comparisons(factors) + interactions(factors):
        arranged = Arranged(trials, factors, comparison)
        name = " × ".join(pair.factor for pair in comparison)
        for outcome in outcomes:
            null = estimate(arranged, observed(outcome, scores))
            truth = arranged.weights @ arranged.cell_means(expected(outcome, shift, len(codes)))
            if outcome == "normal":  # a shift moves the interval by as much
                low, high = null.low + truth, null.high + truth
            else:
                _, low, high, *_ = estimate(arranged, observed(outcome, scores + shift))
            rows.append((design, name, outcome, null.p < ALPHA, low <= truth <= high))
    return rows


def rates(results):
    columns = ["design", "comparison", "outcome", "significant", "covered"]
    table = pd.DataFrame([row for rows in results for row in rows], columns=columns)
    return table.groupby(columns[:3], sort=False).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--experiments", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=REPORTED_SEED)
    options, started = parser.parse_args(), time.perf_counter()
    jobs = [(design, number) for design in DESIGNS for number in range(options.experiments)]
    with ProcessPoolExecutor() as pool:
        table = rates(pool.map(one_experiment, *zip(*jobs, strict=True), repeat(options.seed), chunksize=25))
    print(table.to_string(float_format="{:.1%}".format))
    error = np.sqrt(ALPHA * (1 - ALPHA) / options.experiments)
    print(f"Chance alone moves each rate by up to {1.96 * error:.1%}, 19 times in 20.")
    print(f"{options.experiments:,} experiments a design took {time.perf_counter() - started:.0f} s.")


if __name__ == "__main__":
    main()
