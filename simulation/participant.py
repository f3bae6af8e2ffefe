"""One simulated participant, who takes part over HTTP and sees only what a browser sees."""

import math
import random
import secrets
from dataclasses import replace
from urllib.parse import parse_qsl, urlsplit

from attention_mnist.core.sessions.peek import check_answers
from attention_mnist.core.sessions.task import set_alias
from attention_mnist.core.study import Study
from attention_mnist.core.task import Board, Observer, Rules
from attention_mnist.core.task.board import Size
from attention_mnist.simulation.click_trial import ClickTrial, Manner, ObserverMaker, State
from attention_mnist.simulation.client import ApiClient, Rejected
from attention_mnist.simulation.exam_taker import ExamTaker
from attention_mnist.simulation.observers import Attentive, Careless, PictureViewer

__all__ = ["Manner", "ObserverMaker", "SimulatedParticipant"]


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
        self._make_observer = make_observer
        self._boards = {name: each.board for each in study.sets for name in (each.name, set_alias(each.name))}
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

    @property
    def token(self) -> str:
        """Of the session that `take_part` began."""
        return self._api.token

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
                    return self._take_exam(state) if "question" in state["trial"] else self._play(state)
                case "check":
                    answers = check_answers(self._study, self._api.token)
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
        trial, counts = state["trial"], state["stage"] == "trial"
        board, rules = self._board_of(trial), Rules(**trial["rules"])
        playing = ClickTrial(self._api, board, rules, self._observer(board, rules), self._manner, self._rng)
        try:
            while trial := state.get("trial"):
                if self._episodes_left <= playing.episodes < rules.episodes or self._episodes_left <= 0:
                    return self._leave()
                state = playing.step(trial)
        finally:
            self.episodes += counts * playing.episodes
        self._episodes_left -= rules.episodes
        self.trials += counts
        return self._leave() if self._episodes_left < 0 else state

    def _take_exam(self, state: State) -> State | None:
        """Each answer counts as an episode."""
        manner, counts = self._manner, state["stage"] == "trial"
        taker = ExamTaker(
            self._study, state["trial"], self._rng, careless=manner.careless, think_s=manner.think_s
        )
        while trial := state.get("trial"):
            if self._episodes_left <= 0:
                return self._leave()
            state = self._api.call("answer", taker.answer(trial))
            self._episodes_left -= 1
            self.episodes += counts
        self.trials += counts
        return state

    def _leave(self) -> State | None:
        return self._api.call("stop", {}) if self._manner.says_goodbye else None

    def _board_of(self, trial: State) -> Board:
        board = self._boards[trial["set"]]
        return replace(board, size=Size(trial["rows"], trial["cols"])) if board.is_picture else board

    def _observer(self, board: Board, rules: Rules) -> Observer:
        if self._manner.careless:
            return Careless(self._rng)
        if self._make_observer:
            return self._make_observer(board, rules)
        return PictureViewer(self._rng) if board.is_picture else Attentive(self._rng)
