"""Example trials on pictures, or without classes, composed by the same rules that showed them."""

import numpy as np
import pandas as pd
from PIL import ImageDraw

from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.pictures.drawing import data_url, shown
from attention_mnist.analysis.pictures.maps import Size
from attention_mnist.analysis.report.blocks import Frame, Replays
from attention_mnist.core.task import Progress, View, patch_side, views_of
from attention_mnist.core.wording import counted

FRAME_PX = 360
MOST_FRAMES = 30
_NEWEST = (230, 159, 0)


def replays_of(part: Dataset, count: int) -> Replays:
    """Complete trials of different pictures, from few clicks to many: usable ones if there are any."""
    trials = part.trials[(part.trials["status"] == "complete") & (part.trials["clicks"] > 0)]
    trials = trials[trials["usable"]] if trials["usable"].any() else trials
    ranked = trials.drop_duplicates("stimulus").sort_values("clicks", kind="stable")["trial"].tolist()
    picked = dict.fromkeys(ranked[int((n + 0.5) / count * len(ranked))] for n in range(count) if ranked)
    played = [_replay(part.select(part.trials["trial"] == trial)) for trial in picked]
    return Replays([each for each in played if each], smooth=True)


def _replay(data: Dataset) -> tuple[str, list[Frame]] | None:
    trial, (steps,), rules = data.trials.iloc[0], data.progress(), data.rules
    version, name = data.set.versions.get(trial["set_version"]) or data.set.stimulus_set, trial["stimulus"]
    if version is None or name not in version.by_name:
        return None
    board, image, times_s = version.board_of(name), version.by_name[name].image, data.episodes["time_s"]
    frames, view_at = [], views_of(rules, board, image)
    for index in range(min(len(steps.clicks), MOST_FRAMES)):
        view = view_at(Progress(steps.clicks[: index + 1], steps.choices[:index]))
        when = "" if pd.isna(times_s.iloc[index]) else f" at {times_s.iloc[index]:.1f} s"
        chose = "".join(f": chose {', '.join(choice)}" for choice in steps.choices[index : index + 1])
        frames.append(Frame(_drawn(view), f"Click {index + 1}{when}{chose}"))
    clicks = counted(len(steps.clicks), "click") + f", the first {MOST_FRAMES} shown" * (
        len(steps.clicks) > MOST_FRAMES
    )
    facts = [clicks]
    if rules.has_right_answer:
        facts.append(f"true class {trial['label']}")
    if pd.notna(trial["sure"]) and trial["sure"]:
        facts.append("ended when sure")
    if pd.notna(trial["confidence"]):
        facts.append(f"confidence {trial['confidence']} of {rules.confidence_levels}")
    if pd.notna(description := trial.get("description")):  # loaded only on request, as is all free text
        facts.append(f"described as “{description}”")
    return f"{name}: {'; '.join(facts)}", frames


def _drawn(view: View) -> str:
    board, (row, col) = view.board, view.clicks[-1]
    picture = shown(view.canvas, Size(board.width_px, board.height_px), FRAME_PX)
    reach = patch_side(view.rules, board) / 2
    box = (np.array([col, row] * 2) + 0.5 + [-reach, -reach, reach, reach]) * picture.width / board.cols
    pen = ImageDraw.Draw(picture)
    (pen.ellipse if view.rules.aperture == "round" else pen.rectangle)(box.tolist(), outline=_NEWEST, width=2)
    return data_url(picture, "jpeg")
