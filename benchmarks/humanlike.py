"""How like people `humanlike` plays.

python -m benchmarks.humanlike mnist.json
"""

import argparse
import time

import numpy as np
import pandas as pd

from attention_mnist.analysis.models.evaluation import evaluate
from attention_mnist.analysis.models.partitions import folds_of
from benchmarks.telling_apart import telling_auc
from tests.support.published_flags import flags_raised, published_signs

DEVELOPMENT_FOLDS = (0, 1)  # the design was chosen by its scores on these stimuli
SESSIONS, TRIALS_PER_SESSION = 1000, 10


def likeness(people, played, rounds=300):
    """Of the usable trials. Accuracy is the share of choices that are the true class alone."""
    people, played = people.usable(), played.usable()
    theirs, ours = (each.episodes.groupby("episode")["exact"].mean() for each in (people, played))
    return {
        "stimuli": people.trials["stimulus"].nunique(),
        "people's trials": len(people.trials),
        "its trials": len(played.trials),
        "people's samples": people.trials["samples_to_recognise"].mean(),
        "its samples": played.trials["samples_to_recognise"].mean(),
        "largest gap in accuracy, points": 100 * (ours - theirs).abs().max(),
        "at episode": (ours - theirs).abs().idxmax(),
        "AUC": telling_auc(people, played, rounds),
    }


def flagged(data):
    """Its trials are not grouped in sessions, so these are drawn at random, as for the published people."""
    signs, rng = published_signs(data), np.random.default_rng(0)
    drawn = [rng.choice(len(signs), TRIALS_PER_SESSION, replace=False) for _ in range(SESSIONS)]
    return {
        f"of {len(signs):,} single trials": sum(map(bool, flags_raised([[each] for each in signs]))),
        f"of {SESSIONS:,} sessions of {TRIALS_PER_SESSION}": sum(
            bool(flags_raised([[signs[at] for at in session]])[0]) for session in drawn
        ),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("published")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    started_s = time.process_time()
    result = evaluate("humanlike", options.published, seed=options.seed)
    print(*result.notes, f"The evaluation took {time.process_time() - started_s:.0f} CPU-seconds.", sep="\n")
    both = {"People": result.people, "humanlike": result.played}
    folds = folds_of(map(result.people.set.item, result.people.trials["stimulus"]))
    fresh = [name for name, fold in folds.items() if fold not in DEVELOPMENT_FOLDS]
    parts = {
        "All stimuli": both.values(),
        "Outside development": [each.select(each.trials["stimulus"].isin(fresh)) for each in both.values()],
    }
    print(
        pd.DataFrame({name: likeness(*pair) for name, pair in parts.items()}).round(3), "Flagged", sep="\n\n"
    )
    print(pd.DataFrame({name: flagged(data) for name, data in both.items()}))


if __name__ == "__main__":
    main()
