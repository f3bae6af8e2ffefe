"""How many participants a study's design needs, and what they cost: what `plan` works out."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from attention_mnist.analysis.dataset import Dataset
from attention_mnist.analysis.experiments.comparisons import UNITS
from attention_mnist.analysis.experiments.contrasts import ALPHA
from attention_mnist.analysis.experiments.layout import Layout
from attention_mnist.analysis.experiments.power import Power, least_size
from attention_mnist.analysis.experiments.variation import Pilot
from attention_mnist.analysis.factors import factors_of
from attention_mnist.analysis.findings import Findings, records
from attention_mnist.analysis.headline import MEASURES, measures_under
from attention_mnist.analysis.sources.any_source import load
from attention_mnist.analysis.sources.published import data_root_for
from attention_mnist.analysis.wording import FORMATS, TITLES, listed, table_lines, wrapped
from attention_mnist.core.errors import UserError, suggestion
from attention_mnist.core.payments.estimate import cost_of
from attention_mnist.core.recruiting.design import Design
from attention_mnist.core.study import Study
from attention_mnist.core.task import Rules
from attention_mnist.core.wording import counted, format_money

if TYPE_CHECKING:
    from attention_mnist.analysis.report.blocks import Section

FEE_PERCENT = 40
_SHORT_NAMES = {"samples": "samples_to_recognise", "seconds": "seconds_to_recognise", "area": "area_seen"}
_CURVE = (0.25, 0.5, 0.75, 1, 1.25, 1.5, 2)  # times the number needed
_BAR = 30  # characters


def plan(
    study: str | Path,
    effect: float,
    source: str | Path | Dataset | None = None,
    *,
    observer: str | None = None,
    measure: str | None = None,
    factor: str | None = None,
    power: float = 0.8,
    participant_share: float | None = None,
    effect_sd: float | None = None,
    fee_percent: float = FEE_PERCENT,
    kind: str | None = None,
    data: str | Path | None = None,
) -> "Plan":
    """For a difference of `effect` between two levels, if the measure varies as it does in `source`.

    With the observer "humanlike", as it does when that plays the study. It learns from `source`, or else from
    the published digits in the folder `data`.
    """
    if observer not in (None, "humanlike"):
        raise UserError(f"Only humanlike varies as people do, so {observer!r} cannot stand in for a pilot.")
    if source is None and observer is None:
        raise UserError(
            "Give earlier data with --from SOURCE, or let a model play with --observer humanlike."
        )
    with Study.open(study) as opened:
        if (design := opened.terms.design) is None:
            raise UserError(
                f"{study} has no [[factor]] in study.toml, so there is no effect to plan for. Add one first."
            )
        measure = _measure(design, measure)
        _check_numbers(measure, effect, power, participant_share, effect_sd, fee_percent)
        names = [each.name for each in design.factors]
        if factor is not None and factor not in names:
            raise UserError(f"{study} has no factor {factor!r}. {suggestion(factor, names)}")
        if isinstance(source, str | Path):
            data = data_root_for(Path(source), data)
            source = load(source, kind=kind, data=data, flags=False)
        if source and not observer:
            pilot = Pilot(source, measure)
        else:
            from attention_mnist.analysis.experiments.played_pilot import played_pilot

            pilot = played_pilot(opened, design, measure, source, data)
        variation = {
            name: pilot.variation(name, effect, participant_share, effect_sd)
            for name in ([factor] if factor else names)
        }
        return Plan(
            opened,
            pilot,
            Power(_layout(opened, design), variation, effect, pilot.kept_share),
            power,
            fee_percent,
        )


class Plan(Findings):
    """`participants` is None if no number that is considered has the power."""

    def __init__(self, study: Study, pilot: Pilot, power: Power, wanted: float, fee_percent: float) -> None:
        self.names = [study.folder.resolve().name]
        self.pilot, self.power, self.wanted, self.fee_percent = pilot, power, wanted, fee_percent
        self.target = study.settings.coverage.target
        terms, sizes, power_of = study.terms, power.sizes, cache(power.of)
        self.currency = terms.currency
        self.participants = least_size(sizes, lambda size: power_of(size) >= wanted)
        middle = self.participants or sizes[-1]
        shown = {min(sizes, key=lambda size: abs(size - share * middle)) for share in _CURVE}
        self.curve = pd.DataFrame(
            [
                (size, power_of(size), *cost_of(terms, size, fee_percent=fee_percent)[1:])
                for size in sorted(shown)
            ],
            columns=["participants", "power", "least_cost_cents", "cost_cents"],
        )

    @property
    def coverage_target(self) -> int | None:
        """The least that lets so many take part."""
        if self.participants is None:
            return None
        layout = self.power.layout
        in_a_condition = self.participants * layout.trials_per_session / len(layout.images)
        return math.ceil(in_a_condition / min(map(len, layout.images.values())))

    def summary(self) -> dict[str, Any]:
        curve = records(self.curve)
        row = next(
            (each for each in curve if each["participants"] == self.participants), dict.fromkeys(self.curve)
        )
        return {
            **row,
            "currency": self.currency,
            "coverage_target": self.coverage_target,
            "measure": self.pilot.measure,
            "effect": self.power.effect,
            "wanted_power": self.wanted,
            "curve": curve,
            "standard_deviations": {name: self._spreads(name) for name in self.power.variation},
            "assumptions": self.assumptions(),
        }

    def assumptions(self) -> list[str]:
        found = list(self.pilot.assumptions())
        for name, variation in self.power.variation.items():
            spreads = ", ".join(f"{part} {sd:.3g}" for part, sd in self._spreads(name).items())
            found += [*variation.assumptions, f"For {name}, the standard deviations are: {spreads}."]
        layout = self.power.layout
        images = len(np.unique(np.concatenate(list(layout.images.values()))))
        return [
            *dict.fromkeys(found),
            f"Each participant finishes {counted(layout.trials_per_session, 'trial')}, "
            f"from {counted(images, 'image')}. "
            "Drop-outs and excluded sessions come on top.",
            f"Each contrast is tested alone and two-sided, at {ALPHA:.0%}. "
            "An interaction needs more participants.",
            f"The recruiter's fee is {self.fee_percent:g}% (--fee-percent). "
            "Costs run from base pay alone to the largest bonus.",
        ]

    def lines(self) -> Iterator[str]:
        for sentence in self._verdict():
            yield from wrapped(sentence)
        bars = ["#" * round(_BAR * each) for each in self.curve["power"]]
        yield from ("", *table_lines(self._worded().assign(**{"": bars})), "", "This assumes:")
        for each in self.assumptions():
            yield from wrapped(each, "  - ")

    def sections(self) -> Iterator["Section"]:
        from attention_mnist.analysis.experiments.plots import power_curve
        from attention_mnist.analysis.report.blocks import Chart, Section

        figure = power_curve(f"Power: {self.names[0]}", self.curve, self.wanted)
        chart = Chart("power", figure, f"For {self._aim()}. The dashed line is the power wanted.")
        yield Section("Plan", [*self._verdict(), chart, self._worded()])
        yield Section("What this assumes", self.assumptions())

    def _aim(self) -> str:
        measure, factors = self.pilot.measure, list(self.power.variation)
        size = (
            f"{100 * self.power.effect:g} percentage points"
            if _is_share(measure)
            else f"{self.power.effect:g}"
        )
        return (
            f"a difference of {size} in {TITLES[measure].lower()} between two "
            f"levels of {' or of '.join(factors)}"
        )

    def _verdict(self) -> Iterator[str]:
        if self.participants is None:
            most, reached = self.curve["participants"].iloc[-1], self.curve["power"].iloc[-1]
            yield (
                f"Even {most:,} participants give only {reached:.0%} power for {self._aim()}. "
                "Use more images or more trials a session, or plan for a larger effect. "
                "A small pilot can also "
                "overstate how much the effect varies among images, which --effect-sd sets."
            )
            return
        row = self._worded()[self.curve["participants"] == self.participants].iloc[0]
        groups = len(self.power.layout.groups)
        each = f", {self.participants // groups:,} in each of {groups} groups," * (groups > 1)
        yield f"{self.participants:,} participants{each} give {row['Power']} power for {self._aim()}."
        yield f"They cost {row['Cost']}."
        if len(self.power.variation) > 1:
            yield "That is for the factor that needs most. --factor plans for one."
        if self.participants == self.power.sizes[0]:
            yield "Fewer might do, but intervals from so few are rough."
        if (needed := self.coverage_target or 0) > self.target:
            yield f"The study is full before that. Set coverage.target in study.toml to {needed}."

    def _worded(self) -> pd.DataFrame:
        rows = [
            (
                f"{size:,}",
                f"{power:.0%}",
                " to ".join(dict.fromkeys(format_money(each, self.currency) for each in costs)),
            )
            for size, power, *costs in self.curve.itertuples(index=False)
        ]
        return pd.DataFrame(rows, columns=["Participants", "Power", "Cost"])

    def _spreads(self, factor: str) -> dict[str, float]:
        variances = self.power.variation[factor].variances
        names = [*UNITS, *(f"{name} effect" for name in UNITS), "residual"]
        return {name: round(math.sqrt(variances[name]), 6) for name in names}


def _layout(study: Study, design: Design) -> Layout:
    sizes = Counter({each.name: len(each.stimuli) for each in study.sets})
    set_of_image = list(sizes.elements())
    return Layout(
        factors_of([design]),
        study.terms.trials_per_session,
        {
            tuple(each.levels.values()): np.flatnonzero(list(map(each.shows, set_of_image)))
            for each in design.conditions
        },
    )


def _measure(design: Design, asked: str | None) -> str:
    each = [measures_under(Rules.from_json(condition.rules)) for condition in design.conditions]
    shared = [name for name in MEASURES if all(name in measures for measures in each)]
    if asked is None:
        return next(name for name in shared if name != "accuracy")
    if (name := _SHORT_NAMES.get(asked.lower(), asked.lower())) not in shared:
        raise UserError(
            f"This study's conditions do not all measure {asked!r}. They measure {listed(shared)}."
        )
    return name


def _is_share(measure: str) -> bool:
    return FORMATS[measure].endswith("%")


def _check_numbers(
    measure: str,
    effect: float,
    power: float,
    share: float | None,
    effect_sd: float | None,
    fee_percent: float,
) -> None:
    for is_right, problem in (
        (
            0 < abs(effect) < 1e6,
            "--effect must be a difference other than 0, in the measure's own unit, such as 0.5.",
        ),
        (
            abs(effect) < 1 or not _is_share(measure),
            f"{TITLES[measure]} runs from 0 to 1. For 5 percentage points, give --effect 0.05.",
        ),
        (0.5 <= power <= 0.999, "--power must be from 0.5 to 0.999, such as 0.8 for 80%."),
        (share is None or 0 <= share <= 0.99, "--participant-share must be from 0 to 0.99."),
        (
            effect_sd is None or 0 <= effect_sd < 1e6,
            "--effect-sd must be a number from 0, in the measure's own unit.",
        ),
        (0 <= fee_percent <= 100, "--fee-percent must be from 0 to 100."),
    ):
        if not is_right:
            raise UserError(problem)
