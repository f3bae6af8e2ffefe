"""The flags of published responses, which are the check on how often real people are flagged."""

from collections import Counter

import numpy as np

from attention_mnist.analysis.quality.flags import SHARED_CLICKS, Conduct, flags_of, path_digests
from attention_mnist.analysis.quality.plays import Plays, chosen_classes
from attention_mnist.analysis.quality.signs import signs_of


def published_signs(data):
    """One for each response of a published file, in its order."""
    stimulus_set = data.set.stimulus_set
    board, shape = stimulus_set.board, (len(data.trials), data.rules.episodes)
    items = [stimulus_set.by_name[name] for name in data.trials["stimulus"]]
    row, col, duration_s = (
        data.episodes[name].to_numpy().reshape(shape) for name in ("row", "col", "duration_s")
    )
    plays = Plays(
        board,
        data.rules,
        session=np.arange(len(items)),
        items=items,
        row=row,
        col=col,
        chosen=chosen_classes(board, data.episodes["classes"].tolist()).reshape(*shape, -1),
        duration_s=duration_s,
    )
    return signs_of(plays)


def flags_raised(sessions):
    """The flags of each of these sessions, taking each to be another person's."""
    digests = [path_digests("published", trials) for trials in sessions]
    holders = Counter(digest for own in digests for digest in own)
    return [
        set(flags_of(Conduct(trials))) | {SHARED_CLICKS for digest in own if holders[digest] > 1}
        for trials, own in zip(sessions, digests, strict=True)
    ]
