"""Example trials, step by step, composed by the same rules that showed them."""

import base64
import io
from typing import NamedTuple

import numpy as np
import pandas as pd
import PIL.Image
from matplotlib.figure import Figure

from attention_mnist.analysis.measures.summary import Measures
from attention_mnist.analysis.report.blocks import Frame, Replays
from attention_mnist.analysis.report.mosaics import MOST_COLUMNS, draw_tiles
from attention_mnist.analysis.report.style import WIDTH_IN, new_figure, short
from attention_mnist.core.task import Progress, revealed_mask, view_of

PICTURE_PX = 216
_QUANTILES = (0.2, 0.55, 0.9)  # of samples to recognise
_NEWEST, _EARLIER = (230, 159, 0), (86, 130, 170)


class Example(NamedTuple):
    label: str
    title: str
    pictures: np.ndarray  # episode × y × x × RGB
    choices: list[str]
    durations_s: list[float]


def examples(part: Measures) -> list[Example]:
    """A quick, a middling and a slow trial, of different classes if there are enough."""
    data = part.counted if part.trials else part.data
    ranked = data.trials[data.trials["status"] == "complete"].sort_values(
        "samples_to_recognise", kind="stable"
    )
    picked: dict[int, str] = {}
    for quantile in _QUANTILES if len(ranked) else ():
        rest = ranked.iloc[int(quantile * len(ranked)) :]
        fresh = rest[~rest["label"].isin(picked.values())]
        trial = (fresh if len(fresh) else rest).iloc[0]
        picked[trial["trial"]] = trial["label"]
    return [example for trial in picked if (example := _example(part, trial))]


def players(trials: list[Example]) -> Replays:
    return Replays(
        [(each.title, [_frame(each, index) for index in range(len(each.choices))]) for each in trials]
    )


def filmstrip(part: Measures, trials: list[Example]) -> Figure:
    episodes = min(max(len(each.pictures) for each in trials), MOST_COLUMNS)
    height, width = trials[0].pictures.shape[1:3]
    tile_in = min((WIDTH_IN - 0.6) / episodes, 0.9) * height / width
    figure = new_figure(f"Example trials: {part.data.name}", 0.55 + len(trials) * (tile_in + 0.24))
    for index, (axes, trial) in enumerate(
        zip(figure.subplots(len(trials), squeeze=False)[:, 0], trials, strict=True)
    ):
        choices = [short(choice.replace(", ", ","), 8) for choice in trial.choices[:episodes]]
        draw_tiles(axes, trial.pictures[None, :episodes], [f"True:\n{short(trial.label, 8)}"], choices)
        axes.set_xlim(right=axes.images[0].get_size()[1] * episodes / len(choices) - 0.5)  # it may be short
        axes.images[0].set_interpolation("antialiased")  # or the thin outlines break up
        axes.tick_params(labeltop=False, labelbottom=True, pad=1)
        if index == len(trials) - 1:
            axes.set_xlabel("Classes chosen after each click")
    return figure


def _example(part: Measures, trial_id: int) -> Example | None:
    data = part.data.select(part.data.trials["trial"] == trial_id)
    trial, (steps,), rules = data.trials.iloc[0], data.progress(), data.rules
    shown = data.set.versions.get(trial["set_version"]) or data.set.stimulus_set
    if shown is None or trial["stimulus"] not in shown.by_name:
        return None
    board, image = shown.board, shown.by_name[trial["stimulus"]].image
    scale = np.ones((max(2, PICTURE_PX // board.cols),) * 2, dtype=np.uint8)
    pictures = []
    for index, click in enumerate(steps.clicks):
        view = view_of(rules, board, image, Progress(steps.clicks[: index + 1], steps.choices[:index]))
        picture = np.kron(view.canvas, scale)[..., None].repeat(3, axis=-1)
        newest = revealed_mask(
            [click], rules.patch_cells, rows=board.rows, cols=board.cols, shape=rules.aperture
        )
        for mask, colour in ((view.revealed, _EARLIER), (newest, _NEWEST)):
            picture[_outline(np.kron(mask, scale) > 0)] = colour
        pictures.append(picture)
    settled = data.episodes["exact"].iloc[-1]
    outcome = f"recognised at episode {trial['samples_to_recognise']}" if settled else "never settled"
    choices = [", ".join(choice) for choice in steps.choices]
    title = f"Class {trial['label']}, {outcome}"
    return Example(trial["label"], title, np.stack(pictures), choices, data.episodes["duration_s"].tolist())


def _outline(mask: np.ndarray, width: int = 2) -> np.ndarray:
    wide, step = np.pad(mask, width), 2 * width
    inner = wide[step:, step:] & wide[step:, :-step] & wide[:-step, step:] & wide[:-step, :-step]
    return np.asarray(mask & ~inner)


def _frame(trial: Example, index: int) -> Frame:
    png = io.BytesIO()
    PIL.Image.fromarray(trial.pictures[index]).save(png, "png")
    after = "" if pd.isna(seconds := trial.durations_s[index]) else f" ({seconds:.1f} s later)"
    text = f"Episode {index + 1}{after}: chose {trial.choices[index]}"
    return Frame(f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}", text)
