"""Hypothesis sends the API any sequence of requests and waits; the server must agree with the model.

The app runs in this process, on a clock that the test moves, so that deadlines can pass.
"""

import base64
import math
import secrets
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test
from werkzeug.test import Client

from attention_mnist.core.recruiting.links import link_recruiters
from attention_mnist.core.sessions.expiry import end_expired
from attention_mnist.core.store.facts import set_fact
from attention_mnist.core.study import Study
from attention_mnist.server.api import ParticipantApi
from benchmarks.drills import model
from benchmarks.drills.audit import contradictions
from benchmarks.drills.model import Body
from benchmarks.drills.report import Report
from benchmarks.drills.studies import make_study, right_answers
from benchmarks.drills.witness import next_request

_WHO = st.integers(0, 1)
_NEAR = st.sampled_from((0, 0, 0, 0, -1, 1))
_POSITION_PX = st.sampled_from((0.0, 9.999, 10.0, 249.999, 250.0, 269.999, 270.0, -0.001)) | st.floats(0, 249)
_WAITS_S = (1, 99, model.TIME_LIMIT_S, 101, 131, model.IDLE_LIMIT_S, 1200)


@dataclass
class _Clock:
    now_s: float = 1_800_000_000

    def __call__(self) -> float:
        return self.now_s


@dataclass
class _Person:
    token: str
    expected: model.Session
    accepted: list[tuple[str, Body, Body]] = field(default_factory=list)  # name, request, reply


class _Machine(RuleBasedStateMachine):
    def __init__(self, study: Study, clock: _Clock, seen: Counter[str]) -> None:
        super().__init__()
        self._study, self._clock, self._seen = study, clock, seen
        self._answers = right_answers(study)
        self._client = Client(ParticipantApi(study, link_recruiters()), use_cookies=False)
        link = {"link": study.open_batch("simulated", 2).link_code}
        version = self._client.post("/api/arrive", json=link).json["consent"]["version"]
        self._people = [self._join(link | {"version": version, "adult": True}) for _ in range(2)]

    def _join(self, consent: Body) -> _Person:
        token = self._client.post("/api/consent", json=consent | {"visit": secrets.token_hex(12)}).json[
            "token"
        ]
        return _Person(token, model.Session(self._clock(), self._answers))

    @rule(who=_WHO, steps=st.integers(1, 12), seed=st.integers(0, 1000))
    def go_on(self, who: int, steps: int, seed: int) -> None:
        state, rng = self._send(who, "state", None), Random(seed)
        for _ in range(steps):
            if state["stage"] != "done":
                state = self._send(who, *next_request(state, self._answers, rng))

    @rule(who=_WHO, trial=_NEAR, episode=_NEAR, x_px=_POSITION_PX, y_px=_POSITION_PX)
    def click(self, who: int, trial: int, episode: int, x_px: float, y_px: float) -> None:
        self._send(who, "click", self._near(who, trial, episode) | {"x_px": x_px, "y_px": y_px})

    @rule(
        who=_WHO,
        trial=_NEAR,
        episode=_NEAR,
        classes=st.lists(st.sampled_from((*model.CLASSES, "A")), max_size=4),
    )
    def choose(self, who: int, trial: int, episode: int, classes: list[str]) -> None:
        self._send(who, "choose", self._near(who, trial, episode) | {"classes": classes})

    @rule(who=_WHO, stage=st.sampled_from(("instructions", "rest", "debrief")), trials_done=_NEAR)
    def advance(self, who: int, stage: str, trials_done: int) -> None:
        moment = self._people[who].expected.moment
        self._send(
            who, "advance", moment | {"stage": stage, "trials_done": abs(moment["trials_done"] + trials_done)}
        )

    @rule(who=_WHO, attempt=_NEAR, tries=st.integers(1, 2))
    def fail_the_check(self, who: int, attempt: int, tries: int) -> None:
        for _ in range(tries):
            number = max(self._people[who].expected.check_attempts + 1 + attempt, 1)
            self._send(who, "check", {"attempt": number, "answers": [each + 1 for each in self._answers]})

    @rule(
        who=_WHO,
        name=st.sampled_from(("state", "state", "questionnaire", "questionnaire", "stop", "withdraw")),
    )
    def ask(self, who: int, name: str) -> None:
        self._send(who, name, None if name == "state" else {})

    @rule(who=_WHO, back=st.integers(1, 30))
    def repeat(self, who: int, back: int) -> None:
        if accepted := self._people[who].accepted:
            name, body, first = accepted[-back % len(accepted)]
            again = self._send(who, name, body)
            if name in ("click", "choose"):
                assert (again.get("trial"), again.get("result")) == (first.get("trial"), first.get("result"))

    @rule(seconds=st.sampled_from(_WAITS_S))
    def wait(self, seconds: float) -> None:
        self._clock.now_s += seconds
        with self._study.database.write() as tx:
            set_fact(tx, "heartbeat_at_s", repr(self._clock()))  # the server was up all along
        end_expired(self._study)
        for person in self._people:
            person.expected.pass_time(seconds)
            self._compare_with_database(person)

    def teardown(self) -> None:
        for person in self._people:
            self._seen.update(
                filter(None, [person.expected.outcome, *(t.status for t in person.expected.trials)])
            )
        self.wait(2 * model.IDLE_LIMIT_S)

    def _near(self, who: int, trial: int, episode: int) -> Body:
        trials = self._people[who].expected.trials
        due = len(trials[-1].choices) + 1 if trials else 1
        return {"trial": max(len(trials) - 1 + trial, 0), "episode": due + episode}

    def _send(self, who: int, name: str, body: Body | None) -> Any:
        person = self._people[who]
        before = repr(person.expected)
        allowed = getattr(person.expected, name)(body)
        response = self._client.open(
            f"/api/{name}",
            method="GET" if body is None else "POST",
            json=body,
            headers={"Authorization": f"Bearer {person.token}"},
        )
        self._seen["requests"] += 1
        assert response.status_code in allowed, (name, body, response.text[:300])
        stored = self._compare_with_database(person)
        if body is None or repr(person.expected) != before:
            self._compare_with_reply(person.expected, response.json, stored)
            if body is not None:
                person.accepted.append((name, body, response.json))
        return response.json

    def _compare_with_database(self, person: _Person) -> list[Body]:
        """Returns the stored trials."""
        expected = person.expected
        with self._study.database.read() as tx:
            [session] = tx.all("SELECT * FROM sessions WHERE token = :token", token=person.token)
            trials = tx.all("SELECT * FROM trials WHERE session_id = :id ORDER BY number", id=session["id"])
            for row, trial in zip(trials, expected.trials, strict=True):
                own = f"WHERE trial_id = {row['id']} ORDER BY episode"
                assert tx.tuples(f"SELECT x_px, y_px FROM clicks {own}") == trial.clicks
                assert [
                    text.split("|") for (text,) in tx.tuples(f"SELECT classes FROM choices {own}")
                ] == trial.choices
                assert row["status"] == trial.status
                assert trial.status == "running" or math.isclose(row["score"], trial.score(row["label"]))
        assert {key: session[key] for key in expected.moment} == expected.moment
        assert (session["outcome"], session["withdrawn_at_s"] is not None) == (
            expected.outcome,
            expected.withdrawn,
        )
        return trials

    def _compare_with_reply(self, expected: model.Session, state: Body, stored: list[Body]) -> None:
        assert (state["stage"], state["trials_done"]) == (expected.stage, expected.trials_done)
        assert state.get("outcome") == expected.outcome
        assert ("code" in state) == (expected.stage == "done")
        if result := state.get("result"):
            assert math.isclose(result["score"], expected.trials[-1].score(stored[-1]["label"]))
            assert ("label" in result) == ("image" in result) == (result["number"] == 0)
        if trial := expected.running:
            shown = state["trial"]
            assert (shown["clicks"], shown["episode"]) == (trial.cells, len(trial.choices) + 1)
            canvas = np.frombuffer(base64.b64decode(shown["canvas"]), np.uint8).reshape(25, 27)
            assert abs(canvas - self._canvas(trial, stored[-1]["stimulus"])).max() <= 0.501

    def _canvas(self, trial: model.Trial, stimulus: str) -> np.ndarray:
        [digits] = self._study.sets
        chosen = [int(name) for name in (trial.choices[-1] if trial.choices else model.CLASSES)]
        weights = np.array(digits.board.class_counts)[chosen]
        canvas = np.average(digits.board.class_means[chosen], axis=0, weights=weights) / 4
        rows, cols = np.indices(canvas.shape)
        for row, col in trial.cells:
            canvas = np.where(
                (abs(rows - row) <= 2) & (abs(cols - col) <= 2), digits.by_name[stimulus].image, canvas
            )
        return canvas


def against_the_rules(folder: Path, database: str, examples: int) -> Report:
    """Raises AssertionError, with the shortest sequence of requests that shows it, if the two disagree."""
    tables = {
        "task": {"episodes": model.EPISODES, "time_limit_s": model.TIME_LIMIT_S},
        "session": {
            "trials": model.TRIALS,
            "check_attempts": model.CHECK_ATTEMPTS,
            "idle_limit_s": model.IDLE_LIMIT_S,
        },
    }
    seeded = settings(
        max_examples=examples,
        stateful_step_count=40,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    clock, seen = _Clock(), Counter[str]()
    with Study.open(make_study(folder, database, **tables), clock=clock) as study:
        run_state_machine_as_test(lambda: _Machine(study, clock, seen), settings=seeded)
        with study.database.read() as tx:
            return Report({"sequences": examples, **seen}, contradictions(study, tx))
