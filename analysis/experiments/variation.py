"""How much a measure varies in earlier data, and what must be assumed where that data cannot tell."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from attention_mnist.analysis.dataset import KIND_NOTES, Dataset
from attention_mnist.analysis.experiments.comparisons import UNITS, Arranged, main_comparisons
from attention_mnist.analysis.experiments.contrasts import FEW_EVENTS, FEW_UNITS
from attention_mnist.analysis.experiments.experiment import experiments_in, with_distinct_stimuli
from attention_mnist.analysis.experiments.mixed_model import MOST_EFFECTS, Grouping, MixedModel, TooLarge
from attention_mnist.analysis.headline import complete_trials, counts, lacks_failures, measures_under
from attention_mnist.analysis.measures.bootstrap import Indices
from attention_mnist.analysis.measures.maps import Floats
from attention_mnist.analysis.wording import TITLES, listed
from attention_mnist.core.errors import UserError
from attention_mnist.core.wording import counted

STIMULUS_SHARE = 0.16  # of the variance: that of samples to recognise in the published digits
PARTICIPANT_SHARE = 0.25  # of the variance among the trials of one image
EFFECT_SD_SHARE = 0.5  # of the effect
LEAST_TRIALS = 20
_STEADY_PARTICIPANTS = 30
_LEAST_REPEATS = 15  # of a participant or an image, to tell its share from chance
_NEGLIGIBLE = 1e-5  # of the whole variance


class Variation(NamedTuple):
    variances: dict[str, float]  # of participant, stimulus, each of those with " effect", and residual
    assumptions: Sequence[str] = ()


class Pilot:
    """A source of any kind, as `plan` reads it."""

    def __init__(self, data: Dataset, measure: str, caveats: Sequence[str] = ()) -> None:
        self.caveats = caveats
        self.experiment = next(iter(experiments_in(data)), None)
        self.data, self.measure = self.experiment.data if self.experiment else data, measure
        trials = with_distinct_stimuli(complete_trials(self.data))
        fitting = [key for key, rules in data.numbered_rules.items() if measure in measures_under(rules)]
        self.trials = trials[trials[measure].notna() & trials["protocol"].isin(fitting)]
        self.values: Floats = np.asarray(self.trials[measure].astype(float), dtype=np.float64)
        self.participants = self.trials["participant"].nunique()
        title, remedy = TITLES[measure].lower(), "Run a larger pilot, or choose another --from or --measure."
        if len(self.trials) < LEAST_TRIALS:
            held = counted(len(self.trials), "complete trial")
            raise UserError(f"{data.name} has {held} with {title}, and a plan needs {LEAST_TRIALS}. {remedy}")
        cells = self.trials.groupby(["condition", "protocol"], observed=True, dropna=False)
        self.cell: Indices = np.asarray(cells.ngroup(), dtype=np.int64)
        if (cells[measure].nunique() == 1).all():
            raise UserError(f"In {data.name}, {title} never varies inside a condition. {remedy}")

    @property
    def kept_share(self) -> float:
        """Of the trials that a participant gets through, those that are complete and have the measure."""
        trials = self.data.trials[counts(self.data.trials)]
        return len(self.trials) / int(trials["status"].isin(["complete", "timed_out"]).sum())

    def variation(
        self, factor: str, effect: float, participant_share: float | None, effect_sd: float | None
    ) -> Variation:
        """For the contrasts of one factor. A share or spread that is given replaces what the source shows."""
        try:
            of_factor = self._of_factor(factor)
            found, assumed = of_factor or self._of_means(), []
        except TooLarge:
            raise UserError(
                f"{self.data.name} has over {MOST_EFFECTS // 2:,} of both participants and stimuli. "
                "Plan from a part of it."
            ) from None
        if "stimulus" not in found:
            stimulus = STIMULUS_SHARE * found["residual"]
            found |= {"stimulus": stimulus, "residual": found["residual"] - stimulus}
            assumed.append(
                f"The source cannot show how images differ. They are taken to cause {STIMULUS_SHARE:.0%} of "
                "the variance among a person's trials."
            )
        if participant_share is not None or "participant" not in found:
            share = PARTICIPANT_SHARE if participant_share is None else participant_share
            rest = found["residual"] + found.get("participant", 0)
            assumed.append(
                "The source cannot show how participants differ. "
                * ("participant" not in found)
                + f"Participants are taken to cause {share:.0%} of the variance among the trials of one "
                "image (--participant-share)."
            )
            found |= {"participant": share * rest, "residual": (1 - share) * rest}
        spread = EFFECT_SD_SHARE * abs(effect) if effect_sd is None else effect_sd
        unknown = [name for name in UNITS if effect_sd is not None or f"{name} effect" not in found]
        for name in unknown:
            if of_factor and f"{name} effect" not in found:
                # The source had the factor, so their variance already holds that of the effect.
                found[name] = max(found[name] - spread**2 / 4, 0)
            found[f"{name} effect"] = spread**2
        if unknown:
            assumed.append(
                f"The effect is taken to vary among {listed([UNITS[name] for name in unknown])} with a "
                f"standard deviation of {spread:.3g} (--effect-sd)."
            )
        if alike := [UNITS[name] for name in UNITS if name not in unknown and not found[f"{name} effect"]]:
            assumed.append(
                f"The effect of {factor} is the same for all {listed(alike)}. So it is in the source, "
                "which may be too small to show otherwise (--effect-sd)."
            )
        return Variation(found, assumed)

    def assumptions(self) -> Iterator[str]:
        data, trials = self.data, counted(len(self.trials), "complete trial")
        people = f" by {counted(self.participants, 'participant')}" * bool(self.participants)
        yield f"Every condition varies as the {trials}{people} in {data.name} do."
        if data.kind in KIND_NOTES:
            yield f"{KIND_NOTES[data.kind]} Your participants may vary more."
        yield from self.caveats
        if lacks_failures(data):
            yield "The source holds usable trials only. With wrong answers, yours will vary more."
        if FEW_UNITS <= self.participants < _STEADY_PARTICIPANTS:
            yield f"With fewer than {_STEADY_PARTICIPANTS} participants there, this plan is a rough one."
        if self.measure == "accuracy" and min(self.values.sum(), (1 - self.values).sum()) < 4 * FEW_EVENTS:
            yield "Accuracy is so near 0 or 100% there that a condition which moves it will vary more."
        if self.kept_share < 0.995:
            yield f"As there, {1 - self.kept_share:.0%} of trials time out or lack the measure."

    def _of_factor(self, name: str) -> dict[str, float]:
        """The mean over its contrasts. Empty unless the source has the factor, and enough participants."""
        factors = self.experiment.factors if self.experiment and self.participants >= FEW_UNITS else []
        fits = []
        for comparison in main_comparisons([each for each in factors if each.name == name]):
            arranged = Arranged(self.trials, factors, comparison)
            values = self.values[arranged.kept]
            is_ample = len(values) >= LEAST_TRIALS and arranged.count("stimulus") and arranged.has_two_of_each
            if is_ample and arranged.varies(values):
                fits.append(_shown_by(arranged, values))
        return {str(name): float(value) for name, value in pd.DataFrame(fits).mean().items()}

    def _of_means(self) -> dict[str, float]:
        groupings = []
        for name in UNITS:
            unit, distinct = pd.factorize(self.trials[name], use_na_sentinel=False)
            if len(distinct) >= FEW_UNITS and _has_repeats(unit):
                groupings.append(Grouping(unit, np.ones((len(unit), 1)), np.full((len(distinct), 1), name)))
        if not groupings:
            return {"residual": float(pd.Series(self.values).groupby(self.cell).var().mean())}
        return _fitted(MixedModel(self.cell, groupings), self.values)


def _shown_by(arranged: Arranged, values: Floats) -> dict[str, float]:
    """Without the variances that these trials cannot tell from the residual, which takes them over."""
    found = _fitted(arranged.model, values)
    for name, unit in arranged.units.items():
        if not _has_repeats(2 * unit + (arranged.sign > 0)):
            effect = found.pop(f"{name} effect", 0)
            found |= {name: max(found[name] - effect / 4, 0), "residual": found["residual"] + effect / 2}
        if not _has_repeats(unit):
            found["residual"] += found.pop(name)
    return found


def _has_repeats(unit: Indices) -> bool:
    return len(unit) - len(np.unique(unit)) >= _LEAST_REPEATS


def _fitted(model: MixedModel, values: Floats) -> dict[str, float]:
    variances = pd.Series(model.fit(values).variances, [name.removesuffix(" b") for name in model.names])
    variances[variances < _NEGLIGIBLE * variances.sum()] = 0
    return {str(name): float(value) for name, value in variances.groupby(level=0).mean().items()}
