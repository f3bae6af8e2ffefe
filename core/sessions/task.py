"""What a task implements. Sessions, assignment and pay know nothing else about one."""

import hashlib
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, NamedTuple, Self

from attention_mnist.core.recruiting.batches import Batch
from attention_mnist.core.sessions.outages import is_out_of_time
from attention_mnist.core.sessions.requests import StepRequest
from attention_mnist.core.stimuli.stimulus_set import StimulusSet
from attention_mnist.core.store.transaction import Transaction
from attention_mnist.core.store.trials import Result, TrialRow
from attention_mnist.core.study import Study
from attention_mnist.core.task import OutOfOrder
from attention_mnist.core.task_registry import TASKS

State = dict[str, Any]  # what a browser is told, as JSON


@dataclass
class Trial(TrialRow):
    """A trial's row, within the transaction that holds its session."""

    study: Study
    tx: Transaction
    # These two save its task a read.
    is_new: bool = False  # it has no steps yet
    all_steps: Any = None  # which the task may keep here once the last has been taken

    @classmethod
    def of(cls, row: TrialRow, study: Study, tx: Transaction) -> Self:
        values: list[Any] = [*vars(row).values(), study, tx]
        return cls(*values)

    @property
    def stimulus_set(self) -> StimulusSet:
        return self.study.stored_set(self.tx, self.set_id)

    @property
    def shown_set(self) -> str:
        """What the browser may call the set. In an experiment, its name could give a level away."""
        name = self.stimulus_set.name
        return set_alias(name) if self.condition else name

    @property
    def task(self) -> "Task":
        return task_named(self.study.task_of_batch(self.tx, self.batch_id))

    def require_open(self) -> float:
        """Refuses a new step once the trial is over or its time is up. Returns the time of the step."""
        if self.status != "running":
            raise OutOfOrder("This trial is over.")
        if is_out_of_time(self.tx, self, now_s := self.study.clock()):
            raise OutOfOrder("The time for this image is up.")
        return now_s


class Start(NamedTuple):
    rules: str  # JSON, which the trial keeps
    time_limit_s: float


class Step(NamedTuple):
    """A request that moves a trial on.

    `take` returns the view that follows, or None if that completes the trial. It answers a repeated request
    as it did before. For a new one it calls `trial.require_open`, and raises any `RuleError` before it
    writes, since steps share their commits.
    """

    request: type[StepRequest]
    take: Callable[[Trial, Any], State | None]


class Task(ABC):
    """Its rules are its own: batches and trials keep them as JSON, which only the task reads.

    In an experiment its methods get the batch under one condition, so `batch.terms.rules` are the trial's.
    """

    page: ClassVar[str]  # the folder of frontend/static with its modules, of which page.js is run
    steps: ClassVar[Mapping[str, Step]]  # by a path under /api/ that no other task has
    # Likewise. Each reads the trial, and gives what draws its PNG once the transaction is over.
    pictures: ClassVar[Mapping[str, Callable[[Trial], Callable[[], bytes]]]] = {}

    @abstractmethod
    def start(self, study: Study, batch: Batch, stimulus_set: StimulusSet) -> Start:
        """How a trial of this batch is played, on a stimulus of this set."""

    @abstractmethod
    def view(self, trial: Trial) -> State:
        """All that the participant may know of a running trial."""

    @abstractmethod
    def result(self, trial: Trial, *, complete: bool) -> Result:
        """Judges the steps so far. The score is at most the `largest_score` of the batch's terms."""

    @abstractmethod
    def erase_steps(self, tx: Transaction, session_id: int) -> None:
        """Deletes the steps of a session's trials. Erasing a person must call this, before the trials go."""

    def read_ahead(self, tx: Transaction, trials: Sequence[TrialRow]) -> None:  # noqa: B027 - only for speed
        """Each of these trials is about to take a step. Tells `tx.read_ahead` what those will read first."""

    def erase_words(self, tx: Transaction, session_id: int) -> None:  # noqa: B027 - most tasks have none
        """Deletes what a session's trials hold of free text, when its participant withdraws."""

    def review(self, trial: Trial, *, with_answer: bool) -> State:
        """What is shown once a trial has ended. Practice and pilots ask for the answer."""
        return {}

    def terms(self, batch: Batch) -> State:
        """What the page and its texts say of the rules, `time_limit_s` among it."""
        return {}

    def runs_on_offline(self, trial: Trial) -> bool:
        """Whether the page goes on without the server, so that a lost connection spoils the trial."""
        return False

    def text_cases(self, study: Study, batch: Batch) -> list[str]:
        """The cases that apply, where a text `key` has a variant `key_if_case`. The first counts."""
        return []

    def tables(self, study: Study, kind: str) -> Mapping[str, Sequence[NamedTuple]]:
        """Its own tables for exports and `analyze`, by name. `analysis` declares their columns."""
        return {}

    def changes(self, study: Study, before: Batch, after: Batch) -> list[str]:
        """The keys of the texts that say how the rules differ, from one condition to the next."""
        return []

    def example(self, study: Study, batch: Batch) -> State:
        """What the page needs to illustrate the instructions."""
        return {}


@cache
def set_alias(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:12]


@cache
def task_named(name: str) -> Task:
    task: Task = pkgutil.resolve_name(TASKS[name])()
    return task


def all_tasks() -> list[Task]:
    return [task_named(name) for name in TASKS]
