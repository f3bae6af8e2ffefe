"""Turns a model's name into the model. Each built-in one is imported only when it is asked for."""

import inspect
from collections.abc import Callable, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

from attention_mnist.analysis.models.training import ProgressBar, Training, no_progress
from attention_mnist.core.errors import UserError, require_torch, suggestion
from attention_mnist.core.stimuli.stimulus_set import StimulusSet
from attention_mnist.core.task import Observer, Rules
from attention_mnist.core.user_code import load_named

OBSERVER_METHODS = ("click", "choose")
PREDICTOR_METHODS = ("class_probabilities", "click_probabilities")

Maker = Callable[[], Any]


class Prepared(NamedTuple):
    make: Maker  # gives a fresh model, at little cost
    file: Path | None = None  # where the cache keeps what it has learnt


class Model(NamedTuple):
    name: str
    observes: bool
    predicts: bool
    prepare: Callable[[Training], Prepared]
    is_built_in: bool = True
    talks: bool = False

    def require_fit(self, training: Training) -> None:
        """Refuses a set or rules that the model cannot do anything with."""
        board = training.board
        if board.is_picture and (self.is_built_in or not self.observes):
            raise UserError(
                f"{self.name} works on grids of grey cells, and {board.name} is a set of full-size pictures. "
                "Give an observer of your own as module:Name, or build the set with --cells."
            )
        if not self.observes and not training.rules.has_right_answer:
            raise UserError(
                f"{self.name} predicts trials with choices of classes, and these rules ask for none. "
                "In an experiment, pick the conditions that do with --condition."
            )


def find_model(model: Any, arguments: Mapping[str, Any] | None = None) -> Model:
    """From a built-in name, a `module:Name`, a class, or an object that is a model itself."""
    if not isinstance(model, str):
        return _own(getattr(model, "__name__", type(model).__name__), model)
    if ":" in model:
        return _own(model.rpartition(":")[2], load_named(model))
    if (name := model.strip().lower()) not in BUILT_IN:
        raise UserError(
            f"There is no model {model!r}. {suggestion(name, BUILT_IN)} Give your own as module:Name."
        )
    return BUILT_IN[name]


def observer_maker(
    name: str,
    stimulus_set: StimulusSet,
    rules: Rules,
    data: str | Path | None = None,
    progress: ProgressBar | None = None,
) -> Callable[[], Observer]:
    """Trains what is missing, without the set's stimuli. Each call of the result gives a fresh observer."""
    model = find_model(name)
    if not model.observes:
        raise UserError(f"{name} predicts people, but does no trials: an observer has click() and choose().")
    training = Training(stimulus_set, rules, data=data, progress=progress or no_progress)
    model.require_fit(training)
    return model.prepare(training).make


def _baseline(training: Training) -> Prepared:
    from attention_mnist.analysis.models.baseline import Baseline

    return Prepared(Baseline)


def _ideal(training: Training) -> Prepared:
    from attention_mnist.analysis.models.ideal import IdealObserver, mixture_file, trained_mixture

    mixture = trained_mixture(training)
    return Prepared(lambda: IdealObserver(mixture), mixture_file(training))


def _ram(training: Training) -> Prepared:
    require_torch("RAM")
    from attention_mnist.analysis.models.ram import RamObserver
    from attention_mnist.analysis.models.ram_training import trained_ram, weights_file

    network = trained_ram(training)
    return Prepared(lambda: RamObserver(network), weights_file(training))


def _learned(training: Training) -> Prepared:
    require_torch("The learned predictor")
    from attention_mnist.analysis.models.exemplars import Exemplars
    from attention_mnist.analysis.models.learned import LearnedPredictor

    exemplars = Exemplars(training.images)
    return Prepared(lambda: LearnedPredictor(training, exemplars))


def _own(name: str, given: Any) -> Model:
    example = _instance(name, given)
    observes = all(hasattr(example, method) for method in OBSERVER_METHODS)
    predicts = any(hasattr(example, method) for method in PREDICTOR_METHODS)
    if not (observes or predicts):
        raise UserError(
            f"{name} is neither an observer, with click() and choose(), "
            "nor a predictor, with class_probabilities() or click_probabilities()."
        )

    def prepare(training: Training) -> Prepared:
        model = deepcopy(example) if example is given else example
        if hasattr(model, "learn"):
            model.learn(training.images)
        elif example is not given:
            return Prepared(given)
        return Prepared(lambda: deepcopy(model))

    return Model(name, observes, predicts, prepare, is_built_in=False)


def _instance(name: str, given: Any) -> Any:
    if not (inspect.isclass(given) or inspect.isfunction(given)):
        return given
    try:
        inspect.signature(given).bind()
    except TypeError as error:
        raise UserError(f"{name}() must work without arguments, but is {error}.") from error
    return given()


BUILT_IN = {
    "baseline": Model("baseline", observes=True, predicts=True, prepare=_baseline),
    "ram": Model("ram", observes=True, predicts=False, prepare=_ram),
    "ideal": Model("ideal", observes=True, predicts=False, prepare=_ideal),
    "learned": Model("learned", observes=False, predicts=True, prepare=_learned),
}
