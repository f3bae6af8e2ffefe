"""How well a gradient-boosted classifier tells a model's whole trials from people's.

It and its features were fixed before `humanlike` was designed. Changing them makes the figures incomparable.
"""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict

from attention_mnist.analysis.quality.plays import chosen_classes
from attention_mnist.core.task import patch_masks


def telling_auc(people, played, rounds=300):
    """The area under the ROC curve, cross-validated by stimulus. At 0.5 they cannot be told apart."""
    features = np.vstack([whole_trial_features(people), whole_trial_features(played)])
    is_model = np.arange(len(features)) >= len(people.trials)
    stimuli = [*people.trials["stimulus"], *played.trials["stimulus"]]
    classifier = HistGradientBoostingClassifier(
        max_iter=rounds, learning_rate=15 / rounds, max_features=0.3, early_stopping=False, random_state=0
    )
    chances = cross_val_predict(
        classifier, features, is_model, groups=stimuli, cv=GroupKFold(5), method="predict_proba"
    )
    return roc_auc_score(is_model, chances[:, 1])


def whole_trial_features(data):
    """A row for each trial, all of full length: every series by episode, its summaries, and their links."""
    series = by_episode(data)
    columns = [data.trials[name].to_numpy(float) for name in ("samples_to_recognise", "area_seen", "score")]
    columns.append([data.set.classes.index(label) for label in data.trials["label"]])
    for values in series.values():
        columns += [*values.T, *(summary(values, axis=1) for summary in (np.mean, np.std, np.min, np.max))]
        columns += [np.median(values, axis=1), values[:, -4:].mean(axis=1) - values[:, :4].mean(axis=1)]
        columns.append(_correlation(values[:, 1:], values[:, :-1]))
    for name in ("stride", "switched", "ink_in_patch", "fresh", "set_size", "exact"):
        for steps in (
            series[name][:, -series["time"].shape[1] :],
            series[name][:, : series["time"].shape[1]],
        ):
            columns.append(_correlation(series["time"], steps))
    return np.column_stack(columns)


def by_episode(data):
    """Arrays by trial × episode. The classifier is told the image and its label, which no observer is."""
    board, rules, shape = data.set.stimulus_set.board, data.rules, (len(data.trials), data.rules.episodes)
    row, col, seconds, exact, hit = (
        data.episodes[name].to_numpy(dtype).reshape(shape)
        for name, dtype in {"row": int, "col": int, "duration_s": float, "exact": float, "hit": float}.items()
    )
    chosen = chosen_classes(board, data.episodes["classes"].tolist()).reshape(*shape, -1)
    images = np.array([data.set.item(name).image for name in data.trials["stimulus"]]) / 255
    patches = patch_masks(row, col, rules.patch_cells, rows=board.rows, cols=board.cols, shape=rules.aperture)
    seen = np.logical_or.accumulate(patches, axis=1)
    ink_seen = np.einsum("terc,trc->te", seen, images)
    means = board.class_means / 255
    shares = chosen / chosen.sum(axis=2, keepdims=True)
    misfit = (
        np.einsum("terc,tkrc->tek", seen, (images[:, None] - means) ** 2) / seen.sum(axis=(2, 3))[..., None]
    )
    down, across = np.diff(row), np.diff(col)
    apart = np.hypot(row[:, :, None] - row[:, None], col[:, :, None] - col[:, None])
    time = np.log(seconds[:, 1:].round(3) + 0.01)
    return {
        "row": row,
        "col": col,
        "down": down,
        "across": across,
        "stride": np.hypot(down, across),
        "off_axis": np.minimum(abs(down), abs(across)),
        "turn": np.cos(np.diff(np.arctan2(down, across))),
        "nearest_earlier": np.where(np.tri(shape[1], k=-1), apart, np.inf).min(axis=2)[:, 1:],
        "fresh": np.diff(seen.sum(axis=(2, 3))),
        "ink_under_click": images[np.arange(len(row))[:, None], row, col],
        "ink_in_patch": np.einsum("terc,trc->te", patches, images),
        "share_of_ink_seen": ink_seen / images.sum(axis=(1, 2))[:, None],
        "background_under_click": np.einsum("tek,kte->te", shares[:, :-1], means[:, row[:, 1:], col[:, 1:]]),
        "set_size": chosen.sum(axis=2),
        "exact": exact,
        "hit": hit,
        "switched": (chosen[:, 1:] != chosen[:, :-1]).any(axis=2).astype(float),
        "classes_tried": np.logical_or.accumulate(chosen, axis=1).sum(axis=2),
        "lowest_class": chosen.argmax(axis=2),
        "misfit_of_choice": (shares * misfit).sum(axis=2) - misfit.min(axis=2),
        "time": time,
        "time_change": abs(np.diff(time)),
    }


def _correlation(first, second):
    first, second = (each - each.mean(axis=1, keepdims=True) for each in (first, second))
    return (first * second).sum(axis=1) / np.sqrt((first**2).sum(axis=1) * (second**2).sum(axis=1) + 1e-9)
