"""Predictors of people's choices and clicks that are fitted to other people's trials."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from attention_mnist.analysis.measures.maps import Floats, density
from attention_mnist.analysis.models.chosen_sets import Repeating, from_class_probabilities, members
from attention_mnist.analysis.models.learned_inputs import Arrays, Inputs, most_trials
from attention_mnist.analysis.models.learned_networks import ChoiceNetwork, ClickNetwork
from attention_mnist.analysis.models.networks import descend, load_tensors, save_tensors, seeded
from attention_mnist.analysis.models.predictor import PersonsTrial
from attention_mnist.analysis.models.scoring import centre_bias
from attention_mnist.analysis.models.training import Training
from attention_mnist.core.task import Choice, View

VERSION = 2  # raise it with any change that makes cached weights stale
FEWEST_STEPS = 40
CHECKED_TRIALS = 50  # or a fifth of the trials, if that is fewer
VIEWS_AT_ONCE = 8  # with every cell scored, more would not fit the processor's cache


class LearnedPredictor:
    """Each answer mixes a network's with a baseline's.

    A network's share is what served best on some stimuli that it was not trained on. So with few trials the
    predictor falls back on the baselines, and is not confidently wrong.
    """

    def __init__(self, training: Training, inputs: Inputs) -> None:
        self._training, self._inputs = training, inputs

    def fit(self, trials: Sequence[PersonsTrial]) -> None:
        """Trains the networks, unless the cache has them for exactly these trials."""
        board, path = self._training.board, self.weights_file(trials)
        self._bias, self._repeating = centre_bias(trials), Repeating(trials)
        with seeded(self._training.seed):
            self._choices, self._clicks = ChoiceNetwork(board), ClickNetwork(board)
            both = nn.ModuleList([self._choices, self._clicks])
            if path.exists():
                both.load_state_dict(load_tensors(path))
                return
            # The rule of succession: the next person may be unlike all of a few.
            people = len({trial.participant or at for at, trial in enumerate(trials)})
            self._most_trust = (people + 1) / (people + 2)
            drawn = torch.randperm(len(trials))[: most_trials(trials[0])].tolist()
            parts = _taught_and_checked([trials[at] for at in drawn])
            if all(parts):
                self._fit_choices(*parts)
            if all(parts := tuple([each for each in part if each.progress.clicks[1:]] for part in parts)):
                self._fit_clicks(*parts)
        save_tensors(both.state_dict(), path)

    def weights_file(self, trials: Sequence[PersonsTrial]) -> Path:
        people = repr([(trial.item.digest, trial.progress, trial.participant) for trial in trials])
        training, digest = self._training, hashlib.sha256(people.encode()).hexdigest()
        return training.cache_file("learned", ".pt", VERSION, training.rules, training.steps, digest)

    def class_probabilities(self, view: View) -> Floats:
        return np.asarray(self.class_probabilities_of_many([view])[0])

    def choice_probabilities(self, view: View) -> dict[Choice, float]:
        return self.choice_probabilities_of_many([view])[0]

    def click_probabilities(self, view: View) -> Floats:
        return np.asarray(self.click_probabilities_of_many([view])[0])

    def class_probabilities_of_many(self, views: Sequence[View]) -> Floats:
        *inputs, guess = self._inputs.choices.of_views(views)
        trust = float(self._choices.class_trust)
        return np.asarray(trust * self._about_choices(inputs)[0] + (1 - trust) * guess)

    def choice_probabilities_of_many(self, views: Sequence[View]) -> list[dict[Choice, float]]:
        *inputs, _ = self._inputs.choices.of_views(views)
        answers = []
        for view, chances in zip(
            views, float(self._choices.set_trust) * self._about_choices(inputs)[1], strict=True
        ):
            answer: dict[Choice, float] = {}
            for each, chance in zip(
                _candidates(view.board.classes, *view.choices[-1:]), chances.tolist(), strict=False
            ):
                answer[each] = answer.get(each, 0) + chance
            answer.pop((), None)
            answers.append(answer)
        return answers

    def click_probabilities_of_many(self, views: Sequence[View]) -> Floats:
        maps, trust = self._click_maps(self._inputs.clicks.of_views(views)), float(self._clicks.trust)
        return np.asarray(trust * maps.reshape(-1, *self._bias.shape) + (1 - trust) * self._bias)

    @torch.inference_mode()
    def _about_choices(self, inputs: Arrays) -> tuple[Floats, Floats]:
        classes, sets = self._choices(*map(torch.from_numpy, inputs))
        return classes.double().sigmoid().numpy(), sets.double().softmax(1).numpy()

    @torch.inference_mode()
    def _click_maps(self, inputs: Arrays) -> Floats:
        chunks = zip(*(torch.split(torch.from_numpy(each), VIEWS_AT_ONCE) for each in inputs), strict=True)
        everywhere = torch.arange(self._bias.size)
        scores = torch.cat([self._clicks(*chunk, everywhere.expand(len(chunk[0]), -1)) for chunk in chunks])
        return np.asarray(scores.double().softmax(1).numpy())

    def _fit_choices(self, taught: Sequence[PersonsTrial], checked: Sequence[PersonsTrial]) -> None:
        inputs, _, chosen, matches = self._choice_examples(taught)
        self._descend(self._choices, [*inputs, chosen.astype(np.float32), matches])
        inputs, guess, chosen, matches = self._choice_examples(checked)
        classes, sets = self._about_choices(inputs)
        chances = [from_class_probabilities(each.astype(np.float64), chosen) for each in (classes, guess)]
        self._choices.class_trust.fill_(self._trust(*chances))
        told = inputs[-1].any(axis=1)
        self._choices.set_trust.fill_(self._trust((sets * matches).sum(axis=1)[told], matches[told, -1]))

    def _choice_examples(
        self, trials: Sequence[PersonsTrial]
    ) -> tuple[Arrays, Floats, np.ndarray, np.ndarray]:
        """The inputs, the guess, the chosen classes, and the chosen set's chance under each candidate."""
        *inputs, guess = self._inputs.choices.of_trials(trials)
        chosen = members(
            self._training.board, (each for trial in trials for each in 2 * trial.progress.choices)
        )
        last = inputs[-1] > 0
        changed = chosen ^ last
        matches = [
            *(each & (each.sum(axis=1, keepdims=True) == 1) for each in (chosen, changed)),
            ~changed.any(axis=1),
            self._repeating.else_by_size(last, chosen).clip(min=1e-30),
        ]
        return inputs, guess, chosen, np.column_stack(matches).astype(np.float32)

    def _fit_clicks(self, taught: Sequence[PersonsTrial], checked: Sequence[PersonsTrial]) -> None:
        clicked = self._clicked(taught)
        counts = np.bincount(clicked, minlength=self._bias.size).reshape(self._bias.shape)
        self._clicks.propose(torch.from_numpy(density(counts) ** 0.7).flatten())
        self._descend(self._clicks, [*self._inputs.clicks.of_trials(taught), clicked])
        clicked, maps = self._clicked(checked), self._click_maps(self._inputs.clicks.of_trials(checked))
        usual = centre_bias(taught).flatten()[clicked]
        self._clicks.trust.fill_(self._trust(maps[np.arange(len(maps)), clicked], usual))

    def _clicked(self, trials: Sequence[PersonsTrial]) -> np.ndarray:
        cells = [cell for trial in trials for cell in trial.progress.clicks[1:]]
        return np.asarray(np.array(cells) @ (self._training.board.cols, 1))

    def _trust(self, network: Floats, baseline: Floats) -> float:
        """The network's share of the likeliest mixture, counting one more example that it missed."""
        shares = np.linspace(0, self._most_trust, 101)[:, None]
        mixed = shares * network + (1 - shares) * baseline + 1e-300
        logs = np.log(mixed).sum(axis=1) + np.log1p(-shares[:, 0])
        return float(shares[logs.argmax(), 0])

    def _descend(self, network: ChoiceNetwork | ClickNetwork, arrays: Arrays) -> None:
        examples: list[Tensor] = [torch.from_numpy(each) for each in arrays]
        count = len(examples[0])
        steps = self._training.steps or max(network.epochs * count // network.batch, FEWEST_STEPS)
        order = torch.cat([torch.randperm(count) for _ in range(steps * network.batch // count + 1)])
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=network.weight_decay, fused=True)
        for step, batch in enumerate(torch.split(order, network.batch)[:steps]):
            descend(optimiser, network.loss(batch, *examples), network.peak_rate, step, steps)


def _taught_and_checked(trials: Sequence[PersonsTrial]) -> tuple[list[PersonsTrial], ...]:
    stimuli = list(dict.fromkeys(trial.item.name for trial in trials))
    checked = set(stimuli[:: max(len(trials) // CHECKED_TRIALS, 5)])
    return tuple(
        [trial for trial in trials if (trial.item.name in checked) == each] for each in (False, True)
    )


@lru_cache(maxsize=4096)
def _candidates(classes: tuple[str, ...], last: Choice = ()) -> list[Choice]:
    """The sets that `ChoiceNetwork` scores, in its order."""
    changed = [tuple(name for name in classes if (name in last) != (name == each)) for each in classes]
    return [*((name,) for name in classes), *changed, tuple(name for name in classes if name in last)]
