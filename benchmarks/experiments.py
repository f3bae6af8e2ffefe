"""The power that plans deliver, and the time that contrasts and plans take.

python -m benchmarks.experiments [--published mnist.json] [--seed N]
"""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from attention_mnist.analysis import load, plan
from attention_mnist.analysis.experiments.comparisons import Arranged, main_comparisons
from attention_mnist.analysis.experiments.contrasts import ALPHA, contrasts, estimate
from attention_mnist.analysis.experiments.experiment import experiments_in
from attention_mnist.analysis.experiments.layout import Layout
from attention_mnist.core.study import Study
from benchmarks.calibration import REPORTED_SEED
from benchmarks.made_experiment import GROUP, PATCH, as_dataset, laid_out, true_difference, with_measures

DESIGNS = {"between": [GROUP], "within": [PATCH], "mixed": [GROUP, PATCH]}
EFFECTS = {"group": -0.6, "patch": -0.35}
SESSION = {"each": 10, "images": 150}  # as in a new study
PILOTS, PILOT_PARTICIPANTS, EXPERIMENTS = 20, 40, 1000


def make_study(folder, factors):
    Study.create(folder)
    with (folder / "study.toml").open("a") as file:
        for name, vary, levels, _ in factors:
            each = ", ".join(f"{level} = {{ patch_cells = {3 + 2 * n} }}" for n, level in enumerate(levels))
            each = each if name == "patch" else ", ".join(f"{level} = {{}}" for level in levels)
            file.write(f'\n[[factor]]\nname = "{name}"\nvary = "{vary}"\nlevels = {{ {each} }}\n')
    return folder


def is_found(trials, factors, measure):
    """Whether the first factor's contrast is significant."""
    arranged = Arranged(trials, factors, main_comparisons(factors)[0])
    return estimate(arranged, trials[measure].to_numpy(float)).p < ALPHA


def delivered_from_pilots(study, factors, measure, seed, pilots=PILOTS, experiments=EXPERIMENTS):
    """The share of experiments that find the effect, at the size that each of several pilots calls for."""

    # Accuracy tells less than samples do, so it takes a larger effect for a crowd of the same size.
    effects = {name: each * (2 if measure == "accuracy" else 1) for name, each in EFFECTS.items()}

    def run(participants, *key):
        return with_measures(laid_out(factors, participants, **SESSION, seed=[seed, *key], effects=effects))

    name, effect = factors[0].name, true_difference(factors, effects, measure)
    sizes, found = [], []
    for pilot in range(pilots):
        source = as_dataset(run(PILOT_PARTICIPANTS, 1, pilot), factors)
        sizes.append(size := plan(study, effect, source, measure=measure, factor=name).participants)
        for number in range(experiments // pilots if size else 0):
            found.append(is_found(run(size, 2, pilot, number), factors, measure))
    return np.mean(found), sizes


def delivered_from_published(study, factors, source, seed, effect=0.75):
    """The published files have no participants, so these experiments vary as the plan assumes."""
    name, _, (_, b) = factors[0]
    planned, rng = plan(study, effect, source, factor=name).summary(), np.random.default_rng(seed)
    sd, samples = (
        planned["standard_deviations"][name],
        source.trials.groupby("stimulus")["samples_to_recognise"],
    )
    noise = (
        source.trials["samples_to_recognise"] - samples.transform("mean")
    ).to_numpy()  # with its real skew
    found = []
    for _ in range(EXPERIMENTS):
        trials = Layout.sharing(factors, *SESSION.values()).trials(planned["participants"], rng)
        code = (trials[name] == b).to_numpy() - 0.5
        values = effect * code + rng.choice(noise, len(trials)) * sd["residual"] / noise.std()
        for unit in ("participant", "stimulus"):
            mean, own = (
                rng.normal(0, sd[key], trials[unit].max() + 1)[trials[unit]]
                for key in (unit, f"{unit} effect")
            )
            values += mean + code * own
        found.append(is_found(trials.assign(samples=values), factors, "samples"))
    return np.mean(found), [planned["participants"]]


def timed(job, call, *arguments, **options):
    started = time.process_time()
    call(*arguments, **options)
    print(f"{job:<72}{time.process_time() - started:5.1f} s of CPU", flush=True)


def speeds(studies):
    for design, factors in DESIGNS.items():
        data = as_dataset(laid_out(factors, 1000, **SESSION), factors)
        timed(
            f"Contrasts, {design}: 10,000 trials on 150 images",
            lambda d: experiments_in(d)[0].contrasts,
            data,
        )
        timed(f"Plan, {design}: from those, for a tiny effect", plan, studies[design], 0.1, data)
    data = as_dataset(laid_out([PATCH], 10_000, **SESSION), [PATCH])
    timed("Contrasts, within: 100,000 trials on 150 images", lambda: experiments_in(data)[0].contrasts)
    wide = with_measures(laid_out([PATCH], 1000, 10, 1000))
    measures = ["accuracy", "samples_to_recognise"] * 2
    timed(
        "Contrasts, within: 10,000 trials, 1,000 images, 1,000 participants",
        contrasts,
        wide,
        [PATCH],
        measures,
    )


def delivered(studies, design, case, seed):
    """`case` is a measure to plan for from pilots, or a published file."""
    if isinstance(case, Path):
        share, sizes = delivered_from_published(studies[design], DESIGNS[design], load(case), seed)
    else:
        share, sizes = delivered_from_pilots(studies[design], DESIGNS[design], case, seed)
    name = f"{design}, {getattr(case, 'name', case)}"
    planned = sorted(filter(None, sizes))
    refused = f"; {sizes.count(None)} pilots found no size enough" * (None in sizes)
    return f"{name:<32}80% promised, {share:.1%} delivered by {planned[0]} to {planned[-1]} people{refused}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--published", type=Path, help="Also plan from this file.")
    parser.add_argument("--seed", type=int, default=REPORTED_SEED)
    options = parser.parse_args()
    cases = [(name, "samples_to_recognise") for name in DESIGNS] + [("within", "accuracy")]
    cases += [(name, options.published) for name in ("between", "within") if options.published]
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor() as pool:
        studies = {name: make_study(Path(scratch) / name, factors) for name, factors in DESIGNS.items()}
        speeds(studies)
        for job in [pool.submit(delivered, studies, *case, options.seed) for case in cases]:
            print(job.result(), flush=True)


if __name__ == "__main__":
    main()
