"""One simulated participant, who takes part over HTTP and sees only what a browser sees."""

import base64
import math
import random
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import numpy as np

from attention_mnist.core.study import Study
from attention_mnist.core.task import Board, Cell, Choice, Observer, View, revealed_mask
from attention_mnist.simulation.client import ApiClient, Rejected
from attention_mnist.simulation.observers import Attentive, Careless

State = dict[str, Any]
ObserverMaker = Callable[[Board], Observer]

_USUAL_EPISODE_S = 6.0  # the published trials take about this long from click to click


@dataclass(frozen=True)
class Manner:
    careless: bool = False
    think_s: float = 0  # really waited per episode; with 0, usual times are reported without waiting
    leaves_after_episodes: int | None = None
    says_goodbye: bool = False  # leaves by stopping early rather than by closing the page


class SimulatedParticipant:
    """`study` supplies the class means and, as reading the instructions would, the answers to the check."""

    def __init__(
        self,
        study: Study,
        manner: Manner | None = None,
        *,
        seed: int = 0,
        make_observer: ObserverMaker | None = None,
    ) -> None:
        self._study, self._manner, self._rng = study, manner or Manner(), random.Random(seed)
        own_way = Careless(self._rng) if self._manner.careless else Attentive(self._rng)
        self._make_observer = (
            make_observer if make_observer and not self._manner.careless else lambda _: own_way
        )
        self._boards = {each.name: each.board for each in study.sets}
        self._episodes_left = math.inf if (stay := self._manner.leaves_after_episodes) is None else stay
        self.trials = self.episodes = self.retries = 0  # practice aside

    def take_part(self, join_url: str) -> State | None:
        """Returns the last state, or None after closing the page. Raises Rejected if not admitted."""
        self._api = ApiClient(join_url)
        try:
            state: State | None = self._join(join_url)
            while state and state["stage"] not in ("done", "preview"):
                state = self._step(state)
            return state
        finally:
            self.retries += self._api.retries
            self._api.close()

    def leave(self) -> None:
        """From any thread: makes the participant go at their next episode."""
        self._episodes_left = 0

    def _join(self, join_url: str) -> State:
        parts = urlsplit(join_url)
        arrival = {"link": parts.path.rpartition("/")[2], "query": dict(parse_qsl(parts.query))}
        state = self._api.call("arrive", arrival)
        if state["stage"] == "consent":
            version = state["consent"] and state["consent"]["version"]
            agreement = {"visit": secrets.token_urlsafe(18), "version": version, "adult": True}
            state = self._api.call("consent", arrival | agreement)
        return state

    def _step(self, state: State) -> State | None:
        try:
            match state["stage"]:
                case "practice" | "trial":
                    return self._play(state)
                case "check":
                    answers = [each.options.index(each.answer) for each in self._study.settings.check]
                    return self._api.call("check", {"attempt": state["check"]["attempt"], "answers": answers})
                case "questionnaire":
                    replies = {question["id"]: self._answer(question) for question in state["questions"]}
                    return self._api.call("questionnaire", {"answers": replies})
                case _:
                    moment = {key: state[key] for key in ("stage", "trials_done", "check_attempts")}
                    return self._api.call("advance", moment)
        except Rejected as rejection:
            if rejection.code != "out_of_order" or (present := self._api.call("state")) == state:
                raise
            return present  # time ran out, or the researcher ended the session

    def _answer(self, question: State) -> str | float:
        if question["type"] == "choice":
            return str(self._rng.choice(question["options"]))
        return self._rng.randint(18, 70) if question["type"] == "number" else "(simulated)"

    def _play(self, state: State) -> State | None:
        trial = state["trial"]
        board, counts = self._boards[trial["set"]], state["stage"] == "trial"
        observer = self._make_observer(board)
        choices: list[Choice] = [tuple(trial["selected"])] * (trial["episode"] - 1)
        to_choose_s = None
        while trial := state.get("trial"):
            if self._episodes_left <= 0:
                return self._api.call("stop", {}) if self._manner.says_goodbye else None
            step = {"trial": trial["number"], "episode": trial["episode"]}
            if trial["step"] == "click":
                click = self._click(observer.click(self._view(trial, choices)), board, to_choose_s)
                trial = self._api.call("click", step | click)["trial"]
            choices.append(tuple(observer.choose(self._view(trial, choices))))
            to_choose_s = self._think()
            state = self._api.call("choose", step | {"classes": choices[-1], "time_to_choose_s": to_choose_s})
            self._episodes_left -= 1
            self.episodes += counts
        self.trials += counts
        return state

    def _click(self, cell: tuple[int, int], board: Board, to_choose_s: float | None) -> State:
        to_click_s = self._think()
        return {
            "x_px": (int(cell[1]) + self._rng.uniform(0.05, 0.95)) * board.cell_px,
            "y_px": (int(cell[0]) + self._rng.uniform(0.05, 0.95)) * board.cell_px,
            "time_to_click_s": to_click_s,
            "duration_s": to_choose_s and round(to_choose_s + to_click_s, 3),
        }

    def _think(self) -> float:
        """Half an episode's thought."""
        manner = self._manner
        usual_s = manner.think_s or _USUAL_EPISODE_S / (8 if manner.careless else 1)
        seconds = usual_s / 2 * self._rng.lognormvariate(-0.125, 0.5)
        if manner.think_s:
            time.sleep(seconds)
        return round(seconds, 3)

    def _view(self, trial: State, choices: list[Choice]) -> View:
        board, clicks = self._boards[trial["set"]], tuple(Cell(*click) for click in trial["clicks"])
        canvas = np.frombuffer(base64.b64decode(trial["canvas"]), np.uint8).reshape(board.rows, board.cols)
        revealed = revealed_mask(clicks, trial["patch_cells"], rows=board.rows, cols=board.cols)
        return View(board, self._study.settings.task, canvas, revealed, clicks, tuple(choices))
