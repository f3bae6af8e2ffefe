"""Turns a model's name into the model. Each built-in one is imported only when it is asked for."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from attention_mnist.analysis.models.referee import FunctionObserver, Referee
from attention_mnist.analysis.models.training import ProgressBar, Training, no_progress
from attention_mnist.core.errors import UserError, require_torch, suggestion
from attention_mnist.core.runs import ask
from attention_mnist.core.stimuli.stimulus_set import StimulusSet
from attention_mnist.core.task import Observer, Rules
from attention_mnist.core.user_code import Network, OwnCode, load_own

if TYPE_CHECKING:
    from attention_mnist.analysis.models.humanlike import Imitation

OBSERVER_METHODS = ("click", "choose")
PREDICTOR_METHODS = ("class_probabilities", "choice_probabilities", "click_probabilities")
WRAPPER = """
import torch
from {module} import {name}

class Wrapped:
    def __init__(self, checkpoint):
        self.net = {name}().eval()
        self.net.load_state_dict(torch.load(checkpoint, map_location="cpu"))

    def click(self, view):  # the brightest cell that is still hidden
        return divmod((view.canvas * ~view.revealed).argmax(), view.board.cols)

    def choose(self, view):  # a digit's canvas is 25×27; pad it if your network needs 28×28
        pixels = torch.tensor(view.canvas * view.revealed)[None, None] / 255
        return [view.board.classes[self.net(pixels).argmax()]]
"""

Maker = Callable[[], Any]


class Prepared(NamedTuple):
    make: Maker  # gives a fresh model, at little cost
    file: Path | None = None  # where the cache keeps what it has learnt
    imitation: "Imitation | None" = None  # plays its trials itself, by fold and with times


class Model(NamedTuple):
    name: str
    observes: bool
    predicts: bool
    prepare: Callable[[Training], Prepared]
    own: OwnCode | None = None

    @property
    def is_built_in(self) -> bool:
        return self.own is None

    @property
    def talks(self) -> bool:
        return self.own is not None and self.own.talks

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
    """From a built-in name, a `module:Name`, a class, a function, or an object that is a model itself."""
    if not isinstance(model, str) or ":" in model:
        return _own(model, arguments)
    if (name := model.strip().lower()) not in BUILT_IN:
        raise UserError(
            f"There is no model {model!r}. {suggestion(name, BUILT_IN)} Give your own as module:Name."
        )
    if arguments:
        raise UserError(f"{name} is built in, and takes no --arg.")
    return BUILT_IN[name]


def observer_maker(
    name: str,
    stimulus_set: StimulusSet,
    rules: Rules,
    data: str | Path | None = None,
    progress: ProgressBar | None = None,
    arguments: Mapping[str, Any] | None = None,
    texts: Mapping[str, str] | None = None,
    imitated: str | Path | None = None,
) -> Callable[[], Observer]:
    """Trains what is missing, without the set's stimuli. Each call of the result gives a fresh observer."""
    model = find_model(name, arguments)
    if not model.observes:
        raise UserError(f"{name} predicts people, but does no trials: an observer has click() and choose().")
    training = Training(stimulus_set, rules, data=data, progress=progress or no_progress, texts=texts or {})
    model.require_fit(training)
    make = model.prepare(replace(training, imitated=imitated)).make
    if model.is_built_in:
        return make
    return lambda: Referee(make(), lambda call: ask(lambda complaint: call(), model.own))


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
    from attention_mnist.analysis.models.learned_inputs import Inputs

    inputs = Inputs(Exemplars(training.images))
    return Prepared(lambda: LearnedPredictor(training, inputs))


def _humanlike(training: Training) -> Prepared:
    from attention_mnist.analysis.models.humanlike import Imitation

    imitation = Imitation(training)
    return Prepared(imitation.observer, imitation=imitation)


def _own(given: Any, arguments: Mapping[str, Any] | None) -> Model:
    try:
        own = load_own(given, arguments, methods=OBSERVER_METHODS + PREDICTOR_METHODS, sole_input="view")
    except Network as error:
        lines = WRAPPER.format(module=error.kind.__module__, name=error.kind.__name__)
        raise UserError(
            f"{error.kind.__name__} is a torch network, which does not say where to click. Save these lines "
            f"as wrapped.py, adapt them, and give wrapped:Wrapped --arg checkpoint=FILE.\n{lines}"
        ) from error
    observes = own.inputs in (1, 2) or all(hasattr(own.example, method) for method in OBSERVER_METHODS)
    predicts = any(hasattr(own.example, method) for method in PREDICTOR_METHODS)
    if not (observes or predicts):
        raise UserError(
            f"{own.name} is neither an observer, with click() and choose(), nor a predictor, with "
            "class_probabilities() or click_probabilities(), nor a function of (view) or (picture, text)."
        )

    def prepare(training: Training) -> Prepared:
        if own.talks:
            from attention_mnist.analysis.models.talking import TalkingObserver

            return Prepared(lambda: TalkingObserver(own, training.board, training.rules, training.texts))
        if own.inputs:
            return Prepared(lambda: FunctionObserver(own.make()))
        if not hasattr(own.example, "learn"):
            return Prepared(own.make)
        (model := own.make()).learn(training.images)
        return Prepared(lambda: deepcopy(model))

    return Model(own.name, observes, predicts, prepare, own)


BUILT_IN = {
    "baseline": Model("baseline", observes=True, predicts=True, prepare=_baseline),
    "ram": Model("ram", observes=True, predicts=False, prepare=_ram),
    "ideal": Model("ideal", observes=True, predicts=False, prepare=_ideal),
    "humanlike": Model("humanlike", observes=True, predicts=False, prepare=_humanlike),
    "learned": Model("learned", observes=False, predicts=True, prepare=_learned),
}
