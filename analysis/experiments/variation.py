"""How much a measure varies in earlier data, and what must be assumed where that data cannot tell."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from attention_mnist.analysis.dataset import KIND_NOTES, Dataset
from attention_mnist.analysis.experiments.comparisons import UNITS, Arranged, main_comparisons
from attention_mnist.analysis.experiments.contrasts import FEW_EVENTS, FEW_UNITS
from attention_mnist.analysis.experiments.experiment import experiments_in, with_distinct_stimuli
from attention_mnist.analysis.experiments.mixed_model import MOST_EFFECTS, Grouping, MixedModel, TooLarge
from attention_mnist.analysis.headline import complete_trials, counts
from attention_mnist.analysis.wording import TITLES, listed
from attention_mnist.core.errors import UserError
from attention_mnist.core.wording import counted

PARTICIPANT_SHARE = 0.25  # of what varies among the trials of one image
EFFECT_SD_SHARE = 0.5  # of the effect
LEAST_TRIALS = 20
_STEADY_PARTICIPANTS = 30


@dataclass(frozen=True)
class Variation:
    """`variances` has `participant`, `stimulus`, each of those with ` effect`, and `residual`."""

    variances: dict[str, float]
    assumptions: Sequence[str] = ()


class Pilot:
    """A source of any kind, as `plan` reads it."""

    def __init__(self, data: Dataset, measure: str) -> None:
        # The largest version of a design, since the plan is for one.
        self.experiment = next(iter(experiments_in(data)), None)
        self.data, self.measure = self.experiment.data if self.experiment else data, measure
        trials = with_distinct_stimuli(complete_trials(self.data))
        self.trials = trials[trials[measure].notna()]
        self.values = self.trials[measure].astype(float).to_numpy()
        self.participants = self.trials["participant"].nunique()
        title = TITLES[measure].lower()
        if len(self.trials) < LEAST_TRIALS:
            raise UserError(
                f"{data.name} has {counted(len(self.trials), 'complete trial')} with {title}, "
                "and a plan needs "
                f"{LEAST_TRIALS}. Run a larger pilot, or choose another --from or --measure."
            )
        self.cell = (
            self.trials.groupby(["condition", "protocol"], observed=True, dropna=False).ngroup().to_numpy()
        )
        if (pd.Series(self.values).groupby(self.cell).nunique() == 1).all():
            raise UserError(f"In {data.name}, {title} never varies. Choose another --from or --measure.")

    @property
    def kept_share(self) -> float:
        """Of the trials that a participant gets through, those that are complete and have the measure."""
        trials = self.data.trials[counts(self.data.trials)]
        return len(self.trials) / int(trials["status"].isin(["complete", "timed_out"]).sum())

    def variation(
        self, factor: str, participant_share: float | None, effect_sd: float | None, effect: float
    ) -> Variation:
        """For the contrasts of one factor. A share or spread that is given replaces what the source shows."""
        try:
            found = self._of_factor(factor) or self._of_means()
        except TooLarge:
            raise UserError(
                f"{self.data.name} has over {MOST_EFFECTS // 2:,} of both participants and stimuli. "
                "Plan from a part of it."
            ) from None
        assumed = []
        if participant_share is not None or "participant" not in found:
            share = PARTICIPANT_SHARE if participant_share is None else participant_share
            rest = found["residual"] + found.get("participant", 0)
            found |= {"participant": share * rest, "residual": (1 - share) * rest}
            reason = (
                ""
                if participant_share is not None
                else f"The source has fewer than {FEW_UNITS} known participants. "
            )
            assumed.append(
                f"{reason}Differences between participants make up {share:.0%} of "
                "the variance among the trials "
                "of one image (--participant-share)."
            )
        if unknown := [name for name in UNITS if effect_sd is not None or f"{name} effect" not in found]:
            spread = EFFECT_SD_SHARE * abs(effect) if effect_sd is None else effect_sd
            # Where the source had the factor between units, their variance already holds that of the effect.
            held = [name for name in unknown if found.pop(f"{name} nested", 0) and effect_sd is None]
            found |= {f"{name} effect": spread**2 for name in unknown}
            found |= {name: max(found[name] - spread**2 / 4, 0) for name in held}
            assumed.append(
                f"The effect varies among {listed([UNITS[name] for name in unknown])} with a standard "
                f"deviation of {spread:.3g} (--effect-sd)."
            )
        return Variation(found, assumed)

    def assumptions(self) -> Iterator[str]:
        data = self.data
        people = f" by {counted(self.participants, 'participant')}" * bool(self.participants)
        yield (
            "Every condition varies as the "
            f"{counted(len(self.trials), 'complete trial')}{people} in {data.name} do."
        )
        if data.kind in KIND_NOTES:
            yield f"{KIND_NOTES[data.kind]} Your participants may vary more."
        if data.kind == "published":
            yield "The published files hold usable trials only. With wrong answers, yours will vary more."
        if FEW_UNITS <= self.participants < _STEADY_PARTICIPANTS:
            yield (
                f"With fewer than {_STEADY_PARTICIPANTS} participants that variation is a rough figure, "
                "and so is this plan."
            )
        if self.measure == "accuracy" and min(self.values.sum(), (1 - self.values).sum()) < 4 * FEW_EVENTS:
            yield "Accuracy is so near 0 or 100% there that a condition which moves it will vary more."
        if self.kept_share < 0.995:
            yield f"As there, {1 - self.kept_share:.0%} of trials time out or lack the measure."

    def _of_factor(self, name: str) -> dict[str, float]:
        """The mean over its contrasts, if the source has enough of them."""
        factors = self.experiment.factors if self.experiment and self.participants >= FEW_UNITS else []
        fits = []
        for comparison in main_comparisons([each for each in factors if each.name == name]):
            arranged = Arranged(self.trials, factors, comparison)
            if (
                len(arranged.cell) >= LEAST_TRIALS
                and len(arranged.units) == 2
                and self.values[arranged.kept].std()
            ):
                fit = _fitted(arranged.model, self.values[arranged.kept])
                fits.append(fit | {f"{unit} nested": 1 for unit in UNITS if f"{unit} effect" not in fit})
        return {str(name): float(value) for name, value in pd.DataFrame(fits).mean().items()}

    def _of_means(self) -> dict[str, float]:
        groupings = []
        for name in UNITS if self.participants >= FEW_UNITS else ["stimulus"]:
            unit, distinct = pd.factorize(self.trials[name], use_na_sentinel=False)
            groupings.append(Grouping(unit, np.ones((len(unit), 1)), np.full((len(distinct), 1), name)))
        return _fitted(MixedModel(self.cell.astype(np.int64), groupings), self.values)


def _fitted(model: MixedModel, values: np.ndarray) -> dict[str, float]:
    variances = pd.Series(model.fit(values).variances, [name.removesuffix(" b") for name in model.names])
    return {str(name): float(value) for name, value in variances.groupby(level=0).mean().items()}
