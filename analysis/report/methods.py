"""A Methods paragraph for a paper, from what a source records."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import pandas as pd

from attention_mnist.analysis.dataset import KIND_NOTES, Dataset
from attention_mnist.analysis.experiments.experiment import Experiment, left_out_notes
from attention_mnist.analysis.experiments.findings import METHOD
from attention_mnist.analysis.factors import Factor
from attention_mnist.analysis.headline import complete_trials, counts
from attention_mnist.analysis.report.blocks import Block
from attention_mnist.analysis.wording import listed
from attention_mnist.core.task import Rules
from attention_mnist.core.wording import counted, format_money, itemised, largest_first

_OUTCOMES = {
    "finished": "finished",
    "ended_by_us": "had their session ended by us",
    "stopped_early": "stopped early",
    "failed_check": "failed the comprehension check",
    "vanished": "left without saying so",
    "under_way": "had not finished yet",
}
_RECRUITERS = {
    "prolific": "Prolific",
    "mturk": "Amazon Mechanical Turk",
    "sona": "Sona",
    "connect": "Connect",
}
_POINTERS = {
    "mouse": "a mouse or trackpad",
    "touch": "a touch screen",
    "pen": "a pen",
    "keyboard": "a keyboard",
}
_ORDERS = {"mixed": " in random order", "blocked": " in counterbalanced blocks", None: ""}
_BACKGROUNDS = {"class_mean": "a faint mean image of the classes last chosen", "none": "a blank background"}


def methods_blocks(data: Dataset, experiments: Sequence[Experiment]) -> list[Block]:
    sentences = [
        *([KIND_NOTES[data.kind]] if data.kind in KIND_NOTES else []),
        *_participants(data),
        *_duration_and_pay(data.sessions[data.sessions["outcome"] == "finished"]),
        *_devices(data),
        *_stimuli(data),
        *_design(data, experiments),
        *_trials(data),
        *[METHOD] * bool(experiments),
        *(note.removeprefix(f"{data.name}: ") for note in left_out_notes(data, experiments)),
    ]
    return [
        " ".join(sentences),
        "Add your ethical approval, and what you know of the participants themselves.",
    ]


def _participants(data: Dataset) -> Iterator[str]:
    sessions = data.sessions
    if sessions.empty:
        return
    ways = dict.fromkeys(_RECRUITERS.get(name, "a link") for name in sessions["recruiter"].dropna().unique())
    days = pd.to_datetime(sessions["started_at_s"].dropna(), unit="s").agg(["min", "max"]).dropna()
    dates = list(dict.fromkeys(f"{day.day} {day:%B %Y}" for day in days))
    people = sessions["participant"].nunique()
    yield (
        f"{counted(people, 'participant')} took part"
        + f", in {counted(len(sessions), 'session')}" * (people != len(sessions))
        + f" through {listed(list(ways))}" * bool(ways)
        + f" {'between' if len(dates) > 1 else 'on'} {listed(dates)}" * bool(dates)
        + ": "
        f"{listed([f'{n:,} {_OUTCOMES.get(name, name)}' for name, n in data.session_outcomes().items()])}."
    )
    reasons = largest_first(Counter(sessions["excluded_reason"].dropna().tolist()))
    why = "; ".join(f"{reason}: {n:,}" for reason, n in reasons.items())
    yield (
        f"We excluded {counted(sum(reasons.values()), 'session')} ({why})."
        if why
        else "No session was excluded."
    )
    if waiting := int((sessions["provisional"] & sessions["excluded_reason"].isna()).sum()):
        yield f"We left out {counted(waiting, 'session')} that the recruiter had not confirmed."
    # The tables hold nothing of these people, so only the source's note knows of them.
    yield from (note for note in data.notes if "withdrew" in note)


def _duration_and_pay(finished: pd.DataFrame) -> Iterator[str]:
    minutes = (finished["ended_at_s"] - finished["started_at_s"]) / 60
    if minutes.notna().any():
        low, median, high = minutes.quantile([0.25, 0.5, 0.75])
        yield (
            f"A finished session took a median of {median:.1f} minutes (quartiles {low:.1f} and {high:.1f})."
        )
    for currency, own in finished.dropna(subset="earned_cents").groupby("currency", observed=True):
        earned = own["earned_cents"].astype(float)
        if not earned.any():
            yield "Participants were not paid."
            continue
        base = " or ".join(
            format_money(each, str(currency)) for each in sorted(own["base_pay_cents"].unique().tolist())
        )
        total = f", and with the bonus a median of {format_money(float(earned.median()), str(currency))}"
        hourly = float((60 * earned / minutes[own.index].where(minutes > 0)).median())
        yield (
            f"Those who finished earned a base pay of {base}"
            + total * bool((earned > own["base_pay_cents"]).any())
            + f" ({format_money(hourly, str(currency))} an hour)" * bool(pd.notna(hourly))
            + "."
        )


def _devices(data: Dataset) -> Iterator[str]:
    clicks = data.episodes.value_counts(["participant", "pointer"])
    usual = clicks[clicks > 0].reset_index().drop_duplicates("participant")["pointer"]
    if used := largest_first(Counter(usual.tolist())):
        each = [f"{_POINTERS.get(name, name)} for {n:,}" for name, n in used.items()]
        yield f"The main device was {listed(each)} of the participants."
    elif len(data.episodes):
        yield "Devices were not recorded."


def _stimuli(data: Dataset) -> Iterator[str]:
    for name, trials in data.trials.groupby("set", observed=True):
        info = data.sets[str(name)]
        size = f"{info.rows} rows × {info.cols} columns"
        if info.is_picture:
            size = f"{_span(trials['width_px'])} px wide and {_span(trials['height_px'])} px high"
        classes = f", in {len(info.classes)} classes" * bool(info.classes)
        yield (
            f"We showed {counted(trials['stimulus'].nunique(), 'image')} of the set {name} ({size}{classes})."
        )
    if len(planned := data.sessions["trials_planned"].dropna()):
        yield (
            f"A session had {_span(planned)} trial{'s' * bool(planned.max() > 1)}, each on a different image."
        )


def _design(data: Dataset, experiments: Sequence[Experiment]) -> Iterator[str]:
    for experiment in experiments:
        factors = [_factor(experiment.data, each) for each in experiment.factors]
        opening = f"In {experiment.data.name}, we" if len(experiments) > 1 else "We"
        yield f"{opening} varied {listed(factors)}."
    if data.trials.empty:
        return
    described = experiments[0].data if experiments else data
    first = described.trials.sort_values("condition", kind="stable").iloc[0]
    protocols = data.trials["protocol"].unique()
    rules, is_picture = data.numbered_rules[first["protocol"]], data.sets[first["set"]].is_picture
    if len(protocols) == 1:
        yield from _procedure("In each trial", rules, is_picture)
    elif pd.notna(first["condition"]):
        version = f" of {described.name}" * (len(experiments) > 1)
        yield from _procedure(f"In the condition {first['condition']}{version}", rules, is_picture)
    else:
        yield from _procedure("Under the first rules", rules, is_picture)
        yield f"The rules were changed during the study, which used {len(protocols)} versions in all."


def _factor(data: Dataset, factor: Factor) -> str:
    """With the rules and sets that tell its levels apart."""
    settings = {}
    for level, trials in data.trials.groupby(factor.name, observed=True):
        each = [asdict(data.numbered_rules[number]) for number in trials["protocol"].unique()]
        shared = {name: value for name, value in each[0].items() if all(one[name] == value for one in each)}
        settings[level] = shared | {"sets": " and ".join(sorted(trials["set"].unique()))}
    levels = []
    for level, own in settings.items():
        differing = [
            f"{name} = {value:g}" if isinstance(value, float) else f"{name} = {value}"
            for name, value in own.items()
            if any(other.get(name, value) != value for other in settings.values())
        ]
        levels.append(f"{level}: {', '.join(differing)}" if differing else str(level))
    return f"{factor.name} {factor.vary} participants{_ORDERS[factor.order]} ({'; '.join(levels)})"


def _procedure(opening: str, rules: Rules, is_picture: bool) -> Iterator[str]:
    size = (
        f"a radius of {rules.radius_px} px"
        if is_picture
        else f"a width of {counted(rules.patch_cells, 'cell')}"
    )
    background = _BACKGROUNDS.get(rules.background, f"a blur of the image (σ = {rules.blur_sigma_px:g} px)")
    yield (
        f"{opening}, a click revealed a {rules.aperture} glimpse with {size}, on {background}, and earlier "
        f"glimpses {'stayed' if rules.glimpses == 'stay' else 'vanished'}."
        + " The place of the first glimpse was fixed."
        * (rules.first_glimpse == "fixed")
    )
    limit = f"{rules.viewing_s:g} s" if rules.limit == "time" else counted(rules.episodes, "click")
    response = {
        "classes": ", and chose the likely classes after each click",
        "description": ", and typed a description of at least "
        f"{counted(rules.least_characters, 'character')}",
        "none": ", and gave no response",
    }[rules.response]
    yield (
        f"Participants had {limit} for an image"
        + ", or fewer if they were sure sooner" * (rules.ending == "when_sure")
        + f"{response}."
        + " The remaining clicks counted as the final answer."
        * (rules.ending == "when_sure" and rules.has_right_answer)
        + f" A trial timed out after {rules.time_limit_s:g} s."
        + f" They rated their confidence from 1 to {rules.confidence_levels}." * bool(rules.confidence_levels)
    )


def _trials(data: Dataset) -> Iterator[str]:
    trials, complete = data.trials[counts(data.trials)], complete_trials(data)
    if trials.empty:
        return
    others = largest_first(Counter(trials.loc[trials["status"] != "complete", "status"].tolist()))
    versions = ", ".join(sorted(trials["software_version"].dropna().unique()))
    yield (
        f"We analysed all {counted(len(complete), 'complete trial')} of the sessions that we kept"
        + f", and left out {counted(sum(others.values()), 'other')} ({itemised(others)})" * bool(others)
        + "."
        + f" The study ran on attention-mnist {versions}." * bool(versions)
    )


def _span(values: "pd.Series") -> str:
    return " to ".join(dict.fromkeys(f"{each:,}" for each in (values.min(), values.max())))
