"""What docs/api.md and the protocol say that a session does, written apart from the server's own code."""

from dataclasses import dataclass, field
from typing import Any

EPISODES, TRIALS, CHECK_ATTEMPTS = 2, 2, 2
TIME_LIMIT_S, IDLE_LIMIT_S, ABANDONED_AFTER_S = 100, 1000, 30
CLASSES = tuple("0123456789")

Body = dict[str, Any]
OK, BAD, OUT_OF_ORDER = {200}, {400}, {409}


@dataclass
class Trial:
    deadline_at_s: float
    status: str = "running"
    clicks: list[tuple[float, float]] = field(default_factory=list)  # x_px, y_px
    choices: list[list[str]] = field(default_factory=list)

    @property
    def cells(self) -> list[list[int]]:
        return [[int(y_px // 10), int(x_px // 10)] for x_px, y_px in self.clicks]

    def score(self, label: str) -> float:
        return sum(1 / len(choice) for choice in self.choices if label in choice)


@dataclass
class Session:
    """Each request's method makes its change, and returns the statuses that the server may answer."""

    now_s: float
    check_answers: list[int]
    stage: str = "instructions"
    trials: list[Trial] = field(default_factory=list)  # the first is the practice
    trials_done: int = 0
    check_attempts: int = 0
    outcome: str | None = None
    withdrawn: bool = False
    expires_at_s: float = 0
    advances: list[Body] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._move_to("instructions")

    @property
    def running(self) -> Trial | None:
        return self.trials[-1] if self.stage in ("practice", "trial") else None

    @property
    def moment(self) -> Body:
        return {"stage": self.stage, "trials_done": self.trials_done, "check_attempts": self.check_attempts}

    def state(self, _: None = None) -> set[int]:
        if self.running and self.now_s > self.running.deadline_at_s:
            self._end_trial("timed_out")
        return OK

    def click(self, body: Body) -> set[int]:
        trial, point = self._trial(body), (body["x_px"], body["y_px"])
        if not (0 <= point[0] < 270 and 0 <= point[1] < 250):
            return BAD if self._is_due(body, "click") else BAD | OUT_OF_ORDER
        if trial and (body["episode"], point) in enumerate(trial.clicks, 1):
            return OK
        if not self._is_due(body, "click"):
            return OUT_OF_ORDER
        self.trials[-1].clicks.append(point)
        return OK

    def choose(self, body: Body) -> set[int]:
        trial, choice = self._trial(body), sorted(set(body["classes"]))
        if not choice or not set(choice) <= set(CLASSES):
            return BAD if self._is_due(body, "choose") else BAD | OUT_OF_ORDER
        if trial and (body["episode"], choice) in enumerate(trial.choices, 1):
            return OK
        if not self._is_due(body, "choose"):
            return OUT_OF_ORDER
        self.trials[-1].choices.append(choice)
        if body["episode"] == EPISODES:
            self._end_trial("complete")
        return OK

    def advance(self, body: Body) -> set[int]:
        moment = body if body["stage"] == "rest" else {"stage": body["stage"]}  # only rests come twice
        if moment in self.advances:
            return OK
        if not moment.items() <= self.moment.items():
            return OK | OUT_OF_ORDER  # not from this session's states; all that matters is that nothing moves
        self.advances.append(moment)
        if self.stage == "debrief":
            self._move_to("done")
        elif self.stage == "rest" and not self.check_attempts:
            self._move_to("check")
        elif self.trials_done == TRIALS:
            self._move_to("questionnaire")
        else:
            self.trials.append(Trial(self.now_s + TIME_LIMIT_S))
            self._move_to("practice" if self.stage == "instructions" else "trial")
            self.expires_at_s += TIME_LIMIT_S
        return OK

    def check(self, body: Body) -> set[int]:
        if body["attempt"] <= self.check_attempts:
            return OK
        if self.stage != "check" or body["attempt"] != self.check_attempts + 1:
            return OUT_OF_ORDER
        self.check_attempts += 1
        self._move_to("rest" if body["answers"] == self.check_answers else "check")
        if self.stage == "check" and self.check_attempts == CHECK_ATTEMPTS:
            self._settle("failed_check")
        return OK

    def questionnaire(self, _: Body) -> set[int]:
        if self.stage == "questionnaire":
            self._settle("finished")
        return OK if self.outcome else OUT_OF_ORDER

    def stop(self, _: Body) -> set[int]:
        self._settle("stopped_early")
        return OK

    def withdraw(self, body: Body) -> set[int]:
        self.withdrawn = True
        return self.stop(body)

    def pass_time(self, seconds: float) -> None:
        """With one round of the server's upkeep at the end."""
        self.now_s += seconds
        if self.now_s > self.expires_at_s:
            self._settle("vanished")
        elif self.running and self.now_s > self.running.deadline_at_s + ABANDONED_AFTER_S:
            expires_at_s = self.expires_at_s
            self._end_trial("abandoned")
            self.expires_at_s = expires_at_s

    def _trial(self, body: Body) -> Trial | None:
        return self.trials[body["trial"]] if body["trial"] < len(self.trials) else None

    def _is_due(self, body: Body, step: str) -> bool:
        trial = self.running
        return (
            trial is not None
            and trial is self._trial(body)
            and self.now_s <= trial.deadline_at_s
            and body["episode"] == len(trial.choices) + 1 == len(trial.clicks) + (step == "click")
        )

    def _move_to(self, stage: str) -> None:
        self.stage, self.expires_at_s = stage, self.now_s + IDLE_LIMIT_S

    def _end_trial(self, status: str) -> None:
        self.trials[-1].status = status
        self.trials_done += self.stage == "trial"
        self._move_to("rest")

    def _settle(self, outcome: str) -> None:
        if self.outcome:
            return
        if self.running:
            self.running.status = "abandoned"
        left = outcome == "vanished" and self.stage == "rest" and self.trials[-1].status == "abandoned"
        self.outcome = "finished" if self.trials_done == TRIALS and not left else outcome
        self._move_to("done" if self.outcome == "vanished" else "debrief")
