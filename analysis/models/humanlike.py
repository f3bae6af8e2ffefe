"""The observer that plays like people. It draws every click, choice and pause from their habits.

An episode is four decisions: how many classes to choose, which, how long to pause and where to click. A
small network for each is fitted to a source's trials by maximum likelihood. They are given the view and the
observer's own earlier pauses. So a trial keeps to a pace and a style, but nothing carries to the next one.

Two corrections follow, in habits.py: the weight of the evidence is set so that it is right as often as the
people in its fit, and its clicks are sharpened a little.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from attention_mnist.analysis.dataset import KIND_NOTES, Dataset
from attention_mnist.analysis.headline import complete_trials, lacks_failures
from attention_mnist.analysis.measures.maps import Floats
from attention_mnist.analysis.models.benchmark import Benchmark, benchmark_of
from attention_mnist.analysis.models.decisions import Moment
from attention_mnist.analysis.models.exemplars import Exemplars
from attention_mnist.analysis.models.habits import Examples, Habits, in_parts
from attention_mnist.analysis.models.memory import SURE_ENOUGH, Memory
from attention_mnist.analysis.models.partitions import folds_of
from attention_mnist.analysis.models.training import Training, no_progress, published_digits
from attention_mnist.analysis.sources.any_source import load
from attention_mnist.analysis.sources.played import from_progress
from attention_mnist.analysis.sources.published import data_root_for
from attention_mnist.analysis.wording import listed
from attention_mnist.core.errors import UserError
from attention_mnist.core.files import data_root
from attention_mnist.core.stimuli.stimulus_set import Item, StimulusSet
from attention_mnist.core.task import Board, Cell, Choice, Progress, View, add_choice, add_click, view_of
from attention_mnist.core.wording import counted

NAME = "humanlike"
VERSION = 2  # raise it with any change that makes cached habits stale, such as one to the features
FEWEST_TRIALS, FEWEST_STIMULI = 50, 5
AMPLE_TRIALS = 500
MOST_EPISODES = 30_000  # of a source's, and fewer with over 30 classes: it bounds a fit's time and memory
MOST_ATTEMPTS = 30
# Rules that change nothing on a grid, or that have a note of their own.
_UNREMARKED = {"radius_px", "blur_sigma_px", "least_characters", "least_clicks", "confidence_levels"}


class Players:
    """Some trials under way, all at the same step. Views are all that it is given."""

    def __init__(self, imitation: "Imitation", habits: Habits, count: int, rng: np.random.Generator) -> None:
        self._imitation, self._habits, self._rng = imitation, habits, rng
        self._exemplars = imitation.exemplars.afresh()
        self._memories = [Memory() for _ in range(count)]
        self.pauses_s: Floats = np.empty((count, 0))  # by trial: from each click to the next
        self.sure = np.zeros(count, dtype=np.bool_)

    def click(self, views: Sequence[View]) -> list[Cell]:
        if not views[0].clicks:
            return [self._habits.first_click(view.board, self._rng) for view in views]
        return self._habits.clicks(moment := self._moment(views), self._paused(moment), self._rng)

    def choose(self, views: Sequence[View]) -> list[Choice]:
        moment = self._moment(views)
        choices, chances = self._habits.choices(moment, self._paused(moment), self._rng)
        self.sure = chances >= SURE_ENOUGH
        return choices

    def pause(self, views: Sequence[View]) -> Floats:
        return self._paused(self._moment(views))[:, -1]

    def _paused(self, moment: Moment) -> Floats:
        """A pause follows each choice. It is drawn when it is first needed."""
        while self.pauses_s.shape[1] < moment.now.chosen.shape[1]:
            latest = self._habits.pauses_s(moment, self.pauses_s, self._rng)
            self.pauses_s = np.column_stack([self.pauses_s, latest])
        return self.pauses_s

    def _moment(self, views: Sequence[View]) -> Moment:
        whole = [memory.whole(view) for memory, view in zip(self._memories, views, strict=True)]
        # How far a trial has come is judged by the source's length, however long this one is.
        rules = replace(views[0].rules, episodes=self._imitation.source.training.rules.episodes)
        whole[0] = replace(whole[0], rules=rules)
        return Moment(whole, self._exemplars, self._imitation.has_same_classes)


class HumanLike:
    """One trial at a time, as any observer plays."""

    def __init__(self, imitation: "Imitation", habits: Habits, rng: np.random.Generator) -> None:
        self._imitation, self._habits, self._rng = imitation, habits, rng
        self._player, self.notes = Players(imitation, habits, 1, rng), imitation.notes

    def seed(self, seed: int) -> None:
        self._rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state

    def click(self, view: View) -> Cell:
        if not view.clicks:
            self._player = Players(self._imitation, self._habits, 1, self._rng)
        return self._player.click([view])[0]

    def choose(self, view: View) -> Choice:
        return self._player.choose([view])[0]

    def is_sure(self, view: View) -> bool:
        return bool(self._player.sure[0])

    def pause_s(self, view: View) -> float:
        """From the last click to the next, given the view with its choice. NaN if it has no times."""
        return float(self._player.pause([view])[0])


class _Trial(NamedTuple):
    progress: Progress
    pauses_s: Floats


class Imitation:
    """The habits in `training.imitated`, or else in the published digits, put to the set of `training`."""

    def __init__(self, training: Training) -> None:
        if not training.rules.has_right_answer:
            raise UserError(f"{NAME} chooses classes after each click, and these rules ask for none.")
        self.source = source = _source_for(training)
        assert source.people
        training = replace(training, data=source.training.data)  # the images may lie beside a published file
        self.people, self._seeds = source.people, np.random.SeedSequence(training.seed)
        self.has_same_classes = _task(source.training.board) == _task(training.board)
        if self.has_same_classes:  # one memory of images then serves both, and holds the stimuli of neither
            kept_out = (*training.evaluated, *source.training.evaluated)
            training = self._of_source = replace(training, evaluated=kept_out)
        else:
            self._of_source = replace(source.training, seed=training.seed)
        self._training = training
        trials = source.trials()
        self._repeats = Counter(trial.item.digest for trial in trials)
        folds = folds_of(trial.item for trial in trials)
        self._fold_of = {trial.item.digest: folds[trial.item.name] for trial in trials}
        order = np.random.default_rng(0).permutation(len(trials))
        most = MOST_EPISODES * min(30 / len(source.training.board.classes), 1) ** 2
        taken = np.sort(order[: max(int(most) // source.training.rules.episodes, FEWEST_TRIALS)])
        taken = taken[[bool(trials[at].progress.choices) for at in taken]]
        self._trials, self._pauses_s = [trials[at] for at in taken], _pauses_in(self.people)[taken]
        self.exemplars = Exemplars(training.images)
        self._habits: dict[int | None, Habits] = {}

    def habits(self, folds: Sequence[int | None]) -> dict[int | None, Habits]:
        """Those without each of these folds, or for None with all. It fits what the cache lacks."""
        files = {fold: self.file(fold) for fold in dict.fromkeys(folds) if fold not in self._habits}
        if missing := [fold for fold, file in files.items() if not file.exists()]:
            examples, seed = self._examples(), self._training.seed
            with self._training.progress(f"Fitting {NAME}") as report:
                for done, fold in enumerate(missing, start=1):
                    is_known = np.array([self._fold_of[each.item.digest] != fold for each in self._trials])
                    examples.fit(is_known, np.random.default_rng(seed)).save(files[fold])
                    report(done, len(missing))
        self._habits |= {fold: Habits.load(file) for fold, file in files.items()}
        return {fold: self._habits[fold] for fold in folds}

    def file(self, without_fold: int | None = None) -> Path:
        steps = repr([(each.item.name, each.item.digest, each.progress) for each in self._trials])
        people = hashlib.sha256(steps.encode() + self._pauses_s.tobytes()).hexdigest()
        details = (VERSION, self.source.training.rules, people, self.has_same_classes, without_fold)
        return self._of_source.cache_file(NAME, ".npz", *details)

    def train(self) -> list[Path]:
        """Fits what playing the source's stimuli and any others would need, and gives the cache's files."""
        return list(map(self.file, self.habits([None, *sorted(self._fold_of.values())])))

    def observer(self) -> HumanLike:
        """Fitted to all of the source, since it is never told which stimulus it sees. No two play alike."""
        return HumanLike(self, self.habits([None])[None], np.random.default_rng(self._seeds.spawn(1)[0]))

    def play(
        self,
        stimulus_set: StimulusSet,
        items: Sequence[Item],
        glimpses: Sequence[Sequence[Cell]] | None = None,
        doing: str = "playing",
    ) -> Dataset:
        """Plays each item once, with habits fitted without it. `glimpses` gives the clicks beforehand."""
        return self._as_dataset(stimulus_set, items, self._attempt(items, glimpses, 0, doing), self.notes())

    def play_as_people(self, stimulus_set: StimulusSet, items: Sequence[Item]) -> Dataset:
        """Each item as often as in the source, and at least once, with the source's selection of trials."""
        items = [item for item in items for _ in range(max(self._repeats[item.digest], 1))]
        trials, notes = self._attempt(items, None, 0, "playing"), self.notes()
        if self._is_selected and (again := self._ended_wrong(items, trials)):
            first = self._as_dataset(stimulus_set, items, trials, []).trials
            plays, wrong = len(items), len(again)
            for attempt in range(1, MOST_ATTEMPTS):
                replays = self._attempt([items[at] for at in again], None, attempt, None)
                for at, trial in zip(again, replays, strict=True):
                    trials[at] = trial
                plays += len(again)
                again = self._ended_wrong(items, trials)
            notes.append(
                f"To match that selection, {NAME} played again each trial that ended wrong: {wrong:,} of "
                f"{len(items):,}, with {plays:,} plays in all. {len(again):,} were still wrong after "
                f"{MOST_ATTEMPTS} attempts. Its first attempts took "
                f"{first['samples_to_recognise'].mean():.2f} samples to recognise, and "
                f"{first['correct'].mean():.1%} ended right."
            )
        return self._as_dataset(stimulus_set, items, trials, notes)

    def notes(self) -> list[str]:
        """What it is fitted to, and how that differs from what it plays."""
        people, board, rules = self.people, self._training.board, self._training.rules
        theirs = asdict(self.source.training.rules)
        changed = [
            key for key, value in asdict(rules).items() if value != theirs[key] and key not in _UNREMARKED
        ]
        count = len(self._trials)
        notes = {
            f"{NAME} learns from {counted(count, 'trial')} of {people.name}.": True,
            f"Those are {people.kind} trials, not participants'.": people.kind in KIND_NOTES,
            f"With fewer than {AMPLE_TRIALS} trials, the likeness is rough.": count < AMPLE_TRIALS,
            f"Those trials have no times, so {NAME} gives none.": np.isnan(self._pauses_s).all(),
            f"{people.name} holds only trials that ended right, so {NAME} has never seen anyone "
            "fail.": self._is_selected,
            f"It learns on {people.set.name}. That the same habits hold for {board.name} is "
            "untested.": not self.has_same_classes,
            f"{people.name} had other rules ({listed(changed or [''])}).": bool(changed),
            f"{NAME} keeps its habits where people would adapt, so it does not predict the effect of a "
            "rule.": bool(changed),
            f"It commits to a single class that it had a {SURE_ENOUGH:.0%} chance of choosing, which is a "
            "rule of ours and not fitted.": rules.ending == "when_sure",
        }
        return [note for note, applies in notes.items() if applies]

    @property
    def _is_selected(self) -> bool:
        return lacks_failures(self.people)

    def _examples(self) -> Examples:
        rng, same = np.random.default_rng(self._training.seed), self.has_same_classes
        with self._training.progress(f"Reading the trials of {self.people.name}") as report:
            exemplars = self.exemplars.afresh() if same else Exemplars(self._of_source.images)
            return Examples(self._trials, self._pauses_s, exemplars, rng, by_name=same, report=report)

    def _ended_wrong(self, items: Sequence[Item], trials: Sequence[_Trial]) -> list[int]:
        """Only this looks at labels, and only once a trial is over."""
        return [
            at
            for at, (item, trial) in enumerate(zip(items, trials, strict=True))
            if item.digest in self._repeats and item.label not in trial.progress.last_choice
        ]

    def _attempt(
        self,
        items: Sequence[Item],
        glimpses: Sequence[Sequence[Cell]] | None,
        attempt: int,
        doing: str | None,
    ) -> list[_Trial]:
        rng, trials = np.random.default_rng([self._training.seed, attempt]), dict[int, _Trial]()
        folds = [self._fold_of.get(item.digest) for item in items]
        fitted = self.habits(folds)
        with (self._training.progress if doing else no_progress)(f"{NAME} is {doing}") as report:
            for fold, habits in fitted.items():
                for part in in_parts(np.flatnonzero([each == fold for each in folds]), self._training.board):
                    players = Players(self, habits, len(part), rng)
                    forced = [glimpses[at] if glimpses else () for at in part]
                    ended = self._play_together(players, [items[at] for at in part], forced)
                    trials.update(zip(part.tolist(), map(_Trial, ended, players.pauses_s), strict=True))
                    report(len(trials), len(items))
        return [trials[at] for at in range(len(items))]

    def _play_together(
        self, players: Players, items: Sequence[Item], forced: Sequence[Sequence[Cell]]
    ) -> list[Progress]:
        """Many trials in step, which is far quicker. One that is sure plays on, but the rest is not kept."""
        board, rules = self._training.board, self._training.rules
        steps, ended = [Progress()] * len(items), dict[int, Progress]()

        def views() -> list[View]:
            return [view_of(rules, board, item.image, each) for item, each in zip(items, steps, strict=True)]

        for done in range(rules.episodes):
            for at, cell in enumerate(players.click(views())):
                steps[at] = add_click(
                    rules, board, steps[at], forced[at][done] if forced[at][done:] else cell
                )
            for at, choice in enumerate(players.choose(views())):
                steps[at] = add_choice(rules, board, steps[at], choice)
                if rules.ending == "when_sure" and players.sure[at]:
                    ended.setdefault(at, steps[at]._replace(stopped=True))
        return [ended.get(at, each) for at, each in enumerate(steps)]

    def _as_dataset(
        self, stimulus_set: StimulusSet, items: Sequence[Item], trials: Sequence[_Trial], notes: Sequence[str]
    ) -> Dataset:
        played = [(item, trial.progress) for item, trial in zip(items, trials, strict=True)]
        durations_s = [[np.nan, *trial.pauses_s][: len(trial.progress.clicks)] for trial in trials]
        data = from_progress(NAME, stimulus_set, self._training.rules, played, durations_s=durations_s)
        return replace(data, notes=(*data.notes, *notes))


def _source_for(training: Training) -> Benchmark:
    """Of a source's sets, conditions and rules, the one most like those to be played."""
    source = training.imitated or published_digits(training.data)
    if source is None:
        raise UserError(
            f"{NAME} needs people's trials to learn from. Name a study, an export or a published file as the "
            f"source, or put the published mnist.json in {data_root(training.data) / 'AttentionMNIST'}."
        )
    data = training.data if isinstance(source, Dataset) else data_root_for(Path(source), training.data)
    people = source if isinstance(source, Dataset) else load(source, data=data, flags=False)
    parts = people.select(people.trials.index.isin(complete_trials(people).index)).parts()
    if ample := [part for part in parts if part.has_cell_measures and _is_enough(part)]:
        best = max(
            ample,
            key=lambda part: (
                part.set.classes == training.board.classes,
                part.rules == training.rules,
                len(part.trials),
            ),
        )
        return benchmark_of(best, data=data)
    raise UserError(
        f"{NAME} learns from at least {FEWEST_TRIALS} complete trials of {FEWEST_STIMULI} images under one "
        f"set of rules, with several clicks and choices on a grid. {people.name} has too few such trials."
    )


def _is_enough(part: Dataset) -> bool:
    stimuli = part.trials.loc[part.trials["clicks"] > 1, "stimulus"]
    return len(stimuli) >= FEWEST_TRIALS and stimuli.nunique() >= FEWEST_STIMULI


def _task(board: Board) -> tuple[object, ...]:
    return board.classes, board.rows, board.cols


def _pauses_in(people: Dataset) -> Floats:
    """By trial, the seconds from each click to the next."""
    seconds = np.full((len(people.trials), people.rules.episodes), np.nan)
    seconds[people.trial_positions(), people.episodes["episode"] - 1] = people.episodes["duration_s"]
    return seconds[:, 1:]
