"""The report's section on one part of a source."""

from collections.abc import Iterator

import pandas as pd

from attention_mnist.analysis.headline import reasons_left_out
from attention_mnist.analysis.measures.sample import ALL_CLASSES
from attention_mnist.analysis.measures.summary import Measures
from attention_mnist.analysis.report import mosaics, plots, replays
from attention_mnist.analysis.report.blocks import Block, Chart, Folded, Section
from attention_mnist.analysis.wording import interval, worded
from attention_mnist.core.wording import counted

_PHASES = {"all": "All clicks", "before": "Until recognised", "after": "Afterwards"}
_EPISODE_COLUMNS = {
    "accuracy": ("Exactly right", ".1%"),
    "hit_rate": ("True class chosen", ".1%"),
    "set_size": ("Set size", ".3f"),
    "duration_s": ("Duration (s)", ".2f"),
    "area_revealed": ("Area revealed", ".1%"),
}


def details(part: Measures) -> list[Block]:
    topics = {
        "Choices": _choices(part) if part.trials else (),
        "Clicks": _clicks(part) if part.trials else (),
        "Replays": _replays(part),
        "Coverage and the usable filter": _coverage(part),
    }
    sections = [Section(title, blocks) for title, found in topics.items() if (blocks := list(found))]
    return [
        *["Choices and clicks count usable trials only."] * (part.usable_only and part.trials > 0),
        *sections,
    ]


def _choices(part: Measures) -> Iterator[Block]:
    name = part.data.name
    yield Folded("Table by class", worded(part.by_class, "label", "Class"))
    columns = {
        title: [interval(row, spec) for row in part.curve(measure).to_dict("records")]
        for measure, (title, spec) in _EPISODE_COLUMNS.items()
    }
    yield Folded("Table by episode", pd.DataFrame({"Episode": part.curve("accuracy").index, **columns}))
    yield Chart(
        f"{name}-confusion",
        plots.confusion(part),
        "For each true class, the share of choices that include each class. A choice may hold several "
        "classes.",
    )
    if pd.notna(part.confusion_and_duration["value"].iloc[-2]):
        yield Chart(
            f"{name}-confusion-and-duration",
            plots.confusion_and_duration(part),
            "Each point is an episode; the first three and the last are numbered. Lines are 95% intervals.",
        )


def _clicks(part: Measures) -> Iterator[Block]:
    if part.sample.first_free_episode > part.sample.longest:
        return
    name = part.data.name
    after = part.counted.episodes["after_recognition"].mean()
    yield Chart(
        f"{name}-before-and-after",
        mosaics.before_and_after(part),
        f"{after:.0%} of episodes come after the one at which the choice settles.",
    )
    yield Chart(
        f"{name}-maps-by-episode",
        mosaics.by_episode(part),
        "Smoothed clicks. A fixed first glimpse is left out, and grey marks a map with no clicks.",
    )
    yield (
        "Likeness is the correlation of a class's click counts, unsmoothed, with its mean image. Agreement "
        "is the correlation between the smoothed maps of two random halves of the people. Both are means "
        "over classes."
    )
    lines: dict[tuple[str, str], dict[str, str]] = {}
    for title, table in (("Likeness", part.likeness), ("Agreement", part.agreement)):
        for row in table.to_dict("records"):
            line = lines.setdefault((title, row["label"]), {"Measure": title, "Class": row["label"]})
            line[_PHASES[row["phase"]]] = interval(row)
    table = pd.DataFrame(list(lines.values()))
    yield table[table["Class"] == ALL_CLASSES].drop(columns="Class")
    yield Folded("Table by class", table[table["Class"] != ALL_CLASSES])


def _replays(part: Measures) -> Iterator[Block]:
    if trials := replays.examples(part):
        yield "What was on the screen at each choice. The newest patch is outlined in orange."
        yield replays.players(trials)
        caption = "What was shown, one picture per episode from the left."
        yield Chart(f"{part.data.name}-example-trials", replays.filmstrip(part, trials), caption)


def _coverage(part: Measures) -> Iterator[Block]:
    counts = part.responses["usable_trials"]
    most = counted(counts.max(), "usable trial")
    spread = f"from {counts.min():,} to {most}, {counts.mean():.1f} on average"
    yield Chart(
        f"{part.data.name}-responses",
        plots.responses(part),
        f"{counted(len(counts), 'stimulus has', 'stimuli have')} {spread if counts.nunique() > 1 else most}.",
    )
    if part.left_out.empty:
        yield "Every trial in this source is usable. Any dropped before it was written cannot be counted."
        return
    unusable = counted(part.left_out["trials"].sum(), "is", "are")
    yield (
        f"Of {counted(len(part.data.trials), 'trial')}, {unusable} not usable: "
        f"{reasons_left_out(part.data)}. "
        "Leaving such trials out flatters efficiency, so each row below lets more of them in. An unfinished "
        "trial counts as never settled, with the seconds and area that it reached."
    )
    yield worded(part.without_filter, "counted", "Counted")
