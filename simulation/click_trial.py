"""One trial of the click task, played a step at a time by the rules that its view states."""

import base64
import io
import math
import random
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import Image as Pillow

from attention_mnist.core.task import Board, Cell, Choice, Image, Observer, Rules, View, revealed_mask
from attention_mnist.core.task.observer import showing
from attention_mnist.simulation.client import ApiClient
from attention_mnist.simulation.observers import Paced

State = dict[str, Any]
ObserverMaker = Callable[[Board, Rules], Observer]

_USUAL_EPISODE_S = 6.0  # the published trials take about this long from click to click
_USUAL_LOOK_S = 0.7  # the same where nothing is chosen between clicks
_HASTE = 8  # of the careless
_MARK = "(simulated)"


@dataclass(frozen=True)
class Manner:
    careless: bool = False
    think_s: float = 0  # really waited per episode; with 0, usual times are reported without waiting
    leaves_after_episodes: int | None = (
        None  # every trial counts as its rules' `episodes`, however long it is
    )
    says_goodbye: bool = False  # leaves by stopping early rather than by closing the page


class ClickTrial:
    def __init__(
        self,
        api: ApiClient,
        board: Board,
        rules: Rules,
        observer: Observer,
        manner: Manner,
        rng: random.Random,
    ) -> None:
        self._api, self._board, self._rules = api, board, rules
        self._observer, self._manner, self._rng = observer, manner, rng
        self._canvas = _Canvas(api, board, rules)
        self._choices: list[Choice] = []
        self._has_begun = self._is_sure = False
        self._clock_s = 0.0  # since the first paint
        self._last_click_s: float | None = None
        self._most_clicks = self._patience()
        self._step_s = math.nan  # the observer's own time for a choice, and for the click after it
        self.episodes = 0
        if isinstance(observer, Paced):
            observer.seed(rng.getrandbits(64))

    def step(self, trial: State) -> State:
        """Takes the step that is due, and returns the server's reply."""
        self._canvas.take(trial)
        name, body = self._decide(trial)
        reply = self._api.call(name, {"trial": trial["number"], **body})
        self.episodes += name == ("choose" if self._rules.has_right_answer else "click")
        return reply

    def _decide(self, trial: State) -> tuple[str, State]:
        if not self._has_begun:  # perhaps in the middle, after a lost connection
            self._has_begun = True
            if self._rules.has_right_answer:
                self._choices = [tuple(trial["selected"])] * (trial["episode"] - 1)
            if self._rules.limit == "time":
                return "begin", {}
        match trial["step"]:
            case "click":
                return self._click_or_stop(trial)
            case "choose":
                return "choose", self._choice(trial)
            case "describe":
                return "describe", {"description": self._description()}
            case "rate":
                return "rate", {"confidence": self._confidence()}
            case _:
                return self._stop()

    def _patience(self) -> int:
        """Where no classes are asked for and one may click less, the clicks after which they are content."""
        rules = self._rules
        if rules.has_right_answer or (rules.limit == "clicks" and rules.ending != "when_sure"):
            return rules.most_clicks
        if self._manner.careless:
            return self._rng.randint(0, rules.least_clicks + 1)
        if rules.ending == "when_sure":
            return self._rng.randint(rules.least_clicks or 1, max(rules.least_clicks, rules.episodes))
        return rules.most_clicks

    def _click_or_stop(self, trial: State) -> tuple[str, State]:
        if len(trial["clicks"]) >= self._most_clicks:
            return self._stop()
        to_click_s = self._think()
        if self._rules.limit == "time" and self._clock_s > self._rules.viewing_s:
            return self._stop()
        row, col = self._observer.click(self._view(trial))
        earlier_s, self._last_click_s = self._last_click_s, self._clock_s
        return "click", {
            "episode": trial["episode"],
            "x_px": (int(col) + self._rng.uniform(0.05, 0.95)) * self._board.cell_px,
            "y_px": (int(row) + self._rng.uniform(0.05, 0.95)) * self._board.cell_px,
            "time_s": self._clock_s,
            "time_to_click_s": to_click_s,
            "duration_s": None if earlier_s is None else round(self._clock_s - earlier_s, 3),
            "shown_width_px": self._board.width_px,
        }

    def _stop(self) -> tuple[str, State]:
        rules, viewed_s = self._rules, self._clock_s
        if rules.limit == "time":
            viewed_s = min(viewed_s, rules.viewing_s) if rules.ending == "when_sure" else rules.viewing_s
        return "stop-viewing", {"viewed_s": viewed_s}

    def _choice(self, trial: State) -> State:
        view = self._view(trial)
        self._choices.append(tuple(self._observer.choose(view)))
        if isinstance(self._observer, Paced) and self._rules.limit != "time":  # it has not learnt to hurry
            self._step_s = self._observer.pause_s(replace(view, choices=tuple(self._choices))) / 2
        body = {"episode": trial["episode"], "classes": self._choices[-1], "time_to_choose_s": self._think()}
        if self._rules.ending == "when_sure" and (is_sure := getattr(self._observer, "is_sure", None)):
            body["sure"] = self._is_sure = bool(is_sure(view))
        return body

    def _description(self) -> str:
        """Made-up words, which the careless do not trouble to vary."""
        text = _MARK
        while len(text) < max(self._rules.least_characters, 30):
            word = "".join(self._rng.choice("bdklmnrst") + self._rng.choice("aeiou") for _ in range(3))
            text += f" {_MARK if self._manner.careless else word}"
        return text

    def _confidence(self) -> int:
        """In the upper half of the scale for someone who has settled on one class."""
        levels, last = self._rules.confidence_levels, self._choices[-2:]
        if self._manner.careless or not last:
            return self._rng.randint(1, levels)
        is_settled = len(last[-1]) == 1 and (self._is_sure or last[0] == last[-1])
        return self._rng.randint(levels // 2 + 1, levels) if is_settled else self._rng.randint(1, levels // 2)

    def _think(self) -> float:
        """One step's share of an episode's thought."""
        manner, has_choices = self._manner, self._rules.has_right_answer
        usual_s = _USUAL_EPISODE_S if has_choices else _USUAL_LOOK_S
        if self._rules.limit == "time":  # people hurry when they must
            usual_s = min(usual_s, self._rules.viewing_s / 5)
        usual_s /= _HASTE if manner.careless else 1
        seconds = (manner.think_s or usual_s) / (1 + has_choices) * self._rng.lognormvariate(-0.125, 0.5)
        if manner.think_s:
            time.sleep(seconds)
        elif not math.isnan(self._step_s):
            seconds = self._step_s
        self._clock_s = round(self._clock_s + seconds, 3)
        return round(seconds, 3)

    def _view(self, trial: State) -> View:
        board, rules = self._board, self._rules
        clicks = tuple(Cell(*click) for click in trial["clicks"])
        revealed = revealed_mask(
            showing(rules, clicks),
            trial["patch_cells"],
            rows=board.rows,
            cols=board.cols,
            shape=rules.aperture,
        )
        return View(board, rules, self._canvas.pixels(trial), revealed, clicks, tuple(self._choices))


class _Canvas:
    """What the page would paint. A grid comes whole, and a picture as a background and its glimpses."""

    def __init__(self, api: ApiClient, board: Board, rules: Rules) -> None:
        self._api, self._board, self._rules = api, board, rules
        self._background: tuple[Choice, Pillow.Image] | None = None
        self._glimpses: dict[tuple[int, ...], Pillow.Image] = {}  # by box

    def take(self, trial: State) -> None:
        for box, glimpse in zip(trial["patches"][::-1], (trial.get("glimpses") or [])[::-1], strict=False):
            self._glimpses[tuple(box)] = _decoded(base64.b64decode(glimpse))

    def pixels(self, trial: State) -> Image:
        shape = self._board.rows, self._board.cols
        if trial["hidden"]:
            return np.zeros((*shape, 3) if self._board.is_picture else shape, dtype=np.uint8)
        if not self._board.is_picture:
            return np.frombuffer(base64.b64decode(trial["canvas"]), np.uint8).reshape(shape)
        chosen = tuple(trial["selected"]) if self._rules.background == "class_mean" else ()
        if self._background is None or self._background[0] != chosen:
            coarse = _decoded(self._api.fetch("background.png"))
            self._background = chosen, coarse.resize(shape[::-1], Pillow.Resampling.BILINEAR)
        canvas = self._background[1].copy()
        for box in trial["patches"]:
            if glimpse := self._glimpses.get(tuple(box)):
                canvas.paste(glimpse, (box[1], box[0]), glimpse)
        return np.asarray(canvas)


def _decoded(png: bytes) -> Pillow.Image:
    return Pillow.open(io.BytesIO(png), formats=["PNG"])
