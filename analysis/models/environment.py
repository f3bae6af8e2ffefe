"""The click task as the Gymnasium environment `AttentionMNIST-v0`, which importing this module registers."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from attention_mnist.analysis.models.training import Training
from attention_mnist.core.errors import UserError, require_extra, suggestion
from attention_mnist.core.stimuli.stimulus_set import SHIPPED_DIGITS, Item, StimulusSet
from attention_mnist.core.task import (
    Cell,
    Image,
    Progress,
    RuleError,
    Rules,
    Size,
    View,
    add_choice,
    add_click,
    check_rules,
    next_move,
    result_of,
    views_of,
)

require_extra("gymnasium", "AttentionMNIST-v0", "gymnasium")

import gymnasium  # noqa: E402
from gymnasium import spaces  # noqa: E402

Observation = dict[str, NDArray[Any]]
Action = NDArray[np.integer[Any]]


class AttentionEnv(gymnasium.Env[Observation, Action]):
    """One trial from `reset` to termination. Steps are clicks and choices in turn.

    An action is a row, a column, a 0 or 1 for each class and, where trials end when sure, a 0 or 1 for that.
    A click reads the first two, and a choice the rest. Marking no class chooses them all.

    An observation has the `canvas` (grey from 0 to 1, or a picture's RGB bytes), what is `revealed`, the
    `clicks` so far (-1 where there is none yet), the `choices` so far, and `choosing`: 1 if a choice is due.
    Smaller pictures lie at the top left of the largest one's canvas, and a click beside one is on its edge.

    `source` is a study, a StimulusSet, or whatever else `model evaluate` takes. `rules` replace its own.
    The reward is the trial's score, at its end. With `rewards="each_choice"` it comes as it is earned, which
    tells an agent more than a person knows.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        source: str | Path | StimulusSet | None = None,
        *,
        rules: Rules | None = None,
        set_name: str | None = None,
        condition: str | None = None,
        images: Literal["stimuli", "training"] = "stimuli",
        rewards: Literal["end", "each_choice"] = "end",
        data: str | Path | None = None,
        render_mode: str | None = None,
    ) -> None:
        _require_among("images", images, ["stimuli", "training"])
        _require_among("rewards", rewards, ["end", "each_choice"])
        _require_among("render_mode", render_mode or "rgb_array", ["rgb_array"])
        if not isinstance(rules, Rules | None):
            raise UserError("rules must be an attention_mnist.core.task.Rules, such as Rules(episodes=6).")
        training = _training_of(source, set_name, condition, data)
        self.rules, self.stimulus_set = rules or training.rules, training.stimulus_set
        self.render_mode, self._pays_at_once = render_mode, rewards == "each_choice"
        self._items = _training_items(training) if images == "training" else training.evaluated
        self._by_name = {item.name: item for item in self._items}
        self._is_running = False
        try:
            for board in self.stimulus_set.boards:
                check_rules(self.rules, board)
        except RuleError as error:
            raise UserError(f"These rules cannot be played: {error}.") from error
        self._rows = max(item.height_px for item in self._items)
        self._cols = max(item.width_px for item in self._items)
        self.classes = training.board.classes if self.rules.has_right_answer else ()
        self._can_commit = bool(self.classes) and self.rules.ending == "when_sure"
        marks = [2] * (len(self.classes) + self._can_commit)
        self.action_space = spaces.MultiDiscrete([self._rows, self._cols, *marks])
        self.observation_space: spaces.Space[Any] = spaces.Dict(self._parts())

    def _parts(self) -> dict[str, spaces.Space[Any]]:
        size, episodes = (self._rows, self._cols), self.rules.episodes
        is_picture = self.stimulus_set.board.is_picture
        parts: dict[str, spaces.Space[Any]] = {
            "canvas": spaces.Box(0, 255, (*size, 3), np.uint8) if is_picture else spaces.Box(0, 1, size),
            "revealed": spaces.Box(0, 1, size, np.int8),
            "clicks": spaces.Box(-1, max(size) - 1, (episodes, 2), np.int64),
            "choosing": spaces.Box(0, 1, (1,), np.int8),
        }
        if self.classes:
            parts["choices"] = spaces.Box(0, 1, (episodes, len(self.classes)), np.int8)
        return parts

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Draws an image at random, or takes the one that `options={"stimulus": name}` names."""
        super().reset(seed=seed)
        if (name := (options or {}).get("stimulus")) is None:
            self._item = self._items[int(self.np_random.integers(len(self._items)))]
        elif name in self._by_name:
            self._item = self._by_name[name]
        else:
            raise UserError(f"There is no image {name!r} to play. One is called {self._items[0].name!r}.")
        self._board = self.stimulus_set.board
        if self._board.is_picture:
            self._board = replace(self._board, size=Size(self._item.height_px, self._item.width_px))
        self._view_at = views_of(self.rules, self._board, self._item.image)
        self.progress, self._paid, self._is_running = Progress(), 0.0, True
        return self._observe(), {}

    def step(self, action: Action) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self._is_running:
            raise gymnasium.error.ResetNeeded("No trial is running. Call reset().")
        if (action := np.asarray(action)) not in self.action_space:
            raise RuleError(f"An action must lie in {self.action_space}, and {action} does not.")
        self.progress = self._after(*action.tolist())
        is_over = next_move(self.rules, self.progress) == "end"
        self._is_running, reward, info = not is_over, 0.0, {}
        if is_over or self._pays_at_once:
            outcome = result_of(self.rules, self.progress, self._item.label, complete=is_over)
            reward, self._paid = outcome.score - self._paid, outcome.score
            if is_over:
                info = {"stimulus": self._item.name, "label": self._item.label, **outcome._asdict()}
        return self._observe(), reward, is_over, False, info

    def render(self) -> Any:
        """The canvas as a participant sees it, in RGB."""
        if self.render_mode is None:
            return None
        canvas, cell_px = self._padded(self.view.canvas), self._board.cell_px
        coloured = canvas if self._board.is_picture else np.dstack([canvas] * 3)
        return coloured.repeat(cell_px, axis=0).repeat(cell_px, axis=1)

    def _after(self, row: int, col: int, *marks: int) -> Progress:
        rules, board = self.rules, self._board
        if next_move(rules, self.progress) == "click":
            cell = Cell(min(row, board.rows - 1), min(col, board.cols - 1))
            return add_click(rules, board, self.progress, cell)
        chosen = [name for name, mark in zip(self.classes, marks, strict=False) if mark]
        sure = self._can_commit and bool(marks[-1])
        return add_choice(rules, board, self.progress, chosen or self.classes, sure=sure)

    def _observe(self) -> Observation:
        """Made from the View alone, so that an agent has what an observer has."""
        self.view: View = self._view_at(self.progress)
        view, episodes = self.view, self.rules.episodes
        canvas = self._padded(view.canvas)
        clicks = np.full((episodes, 2), -1, dtype=np.int64)
        clicks[: len(view.clicks)] = np.reshape(view.clicks, (-1, 2))
        observation = {
            "canvas": canvas if view.board.is_picture else canvas / np.float32(255),
            "revealed": self._padded(view.revealed.astype(np.int8)),
            "clicks": clicks,
            "choosing": np.array([next_move(self.rules, self.progress) == "choose"], dtype=np.int8),
        }
        if self.classes:
            observation["choices"] = np.zeros((episodes, len(self.classes)), dtype=np.int8)
            for episode, choice in enumerate(view.choices):
                observation["choices"][episode] = [name in choice for name in self.classes]
        return observation

    def _padded(self, cells: Image | NDArray[np.int8]) -> NDArray[Any]:
        padded = np.zeros((self._rows, self._cols, *cells.shape[2:]), dtype=cells.dtype)
        padded[: cells.shape[0], : cells.shape[1]] = cells
        return padded


def _require_among(argument: str, value: str, known: Sequence[str]) -> None:
    if value not in known:
        raise UserError(f"{argument} cannot be {value!r}. {suggestion(str(value), known)}")


def _training_of(
    source: str | Path | StimulusSet | None,
    set_name: str | None,
    condition: str | None,
    data: str | Path | None,
) -> Training:
    if source is None or isinstance(source, StimulusSet):
        if set_name or condition:
            raise UserError("set_name and condition choose within a study. Give its folder as source.")
        stimulus_set = source or StimulusSet.load(SHIPPED_DIGITS)
        return Training(stimulus_set, Rules(), tuple(stimulus_set.stimuli), data)
    from attention_mnist.analysis.models.benchmark import benchmark_of  # it needs pandas

    return benchmark_of(source, set_name=set_name, condition=condition, data=data, as_planned=True).training


def _training_items(training: Training) -> Sequence[Item]:
    if training.board.is_picture:
        raise UserError(
            f"{training.board.name} is a set of full-size pictures, which has no training images. "
            "Build a set of other pictures to train on."
        )
    return [training.images.item(index, "reserve") for index in range(len(training.images))]


gymnasium.register("AttentionMNIST-v0", entry_point=f"{__name__}:{AttentionEnv.__name__}")
