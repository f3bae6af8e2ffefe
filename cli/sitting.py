"""`turing run` for a person, as a Python call. The pages are those of any study, on this machine alone."""

import shlex
import threading
import time
import webbrowser
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict
from pathlib import Path

from flask import Flask, abort, request

from attention_mnist.cli.output import working
from attention_mnist.core.errors import UserError
from attention_mnist.core.recruiting.links import link_recruiters
from attention_mnist.core.sessions.session import UnknownToken
from attention_mnist.core.sessions.task import State
from attention_mnist.server.app import create_app
from attention_mnist.turing.loopback import on_loopback
from attention_mnist.turing.scores import Scores, score
from attention_mnist.turing.taking.opening import on_stderr, open_exam, require_visible
from attention_mnist.turing.taking.sitting import USUAL_NAME, Sitting, open_sittings, people_of, scenes_left

DEFAULT_SCENES = 5
LINGER_S = 10  # an open page of scores asks for them more often than this, and so keeps the server up
_LOOK_S = 0.25


def take_exam(
    file: str | Path,
    *,
    name: str | None = None,
    scenes: int | None = DEFAULT_SCENES,
    train: Path | None = None,
    images: Path | None = None,
    port: int = 0,
    browser: bool = True,
    say: Callable[[str], None] = on_stderr,
    warn: Callable[[str], None] = on_stderr,
    report: Callable[[Scores], None] = lambda scores: None,
) -> Scores:
    """Serves the first scenes until they are answered and the page is closed, or until Ctrl+C.

    The scores are of all that the person has ever answered. `report` gets them as soon as they are final.
    """
    file = Path(file)
    exam, chosen = open_exam(file, scenes=scenes, images=images, say=warn)
    earlier = people_of(file, exam).get(name or "", [])
    if not (left := scenes_left(chosen, earlier)):
        warn(f"{name!r} has finished. Give more --scenes, or another --name.")
        report(scores := score(earlier))
        return scores
    require_visible(file, chosen)
    with ExitStack() as stack:
        with working("Preparing the examples and the practice"):
            study = stack.enter_context(open_sittings(file, exam, len(chosen), train))
        sitting = stack.enter_context(closing(Sitting.begin(file, exam, study, name, left)))
        visit = _Visit(sitting, report)
        with suppress(KeyboardInterrupt), on_loopback(visit.app, port) as origin:
            say(f"Open {origin}{sitting.batch.path}")
            if name is None and sitting.name != USUAL_NAME:
                say(f"This is a new person, {sitting.name!r}. For the first one, give --name {USUAL_NAME}.")
            resume = f"--name {shlex.quote(sitting.name)}"
            say(f"Each answer is stored at once. Ctrl+C stops, and the same command with {resume} resumes.")
            if browser:
                threading.Thread(
                    target=webbrowser.open, args=[origin + sitting.batch.path], daemon=True
                ).start()
            visit.wait(warn)
        for other in sitting.takers().keys() - {sitting.name}:
            warn(f"Someone else answered at this address too. Their answers are kept apart, as {other!r}.")
        return visit.final_scores()


class _Visit:
    def __init__(self, sitting: Sitting, report: Callable[[Scores], None]) -> None:
        self._sitting, self._report = sitting, report
        self._scores: Scores | None = None
        self._heard_at_s = 0.0
        self.app: Flask = create_app(sitting.study, link_recruiters())
        self.app.add_url_rule("/sitting/scores", view_func=self._own_scores)
        self.app.before_request(self._hear)

    def wait(self, warn: Callable[[str], None]) -> None:
        while True:
            time.sleep(_LOOK_S)
            finished = self._sitting.takers()
            if finished.get(self._sitting.name) and self._scores is None:
                self.final_scores()
                warn("Close the page or press Ctrl+C to end.")
            if not (finished and all(finished.values())):
                self._hear()
            elif time.monotonic() > self._heard_at_s + LINGER_S:
                return

    def final_scores(self) -> Scores:
        if self._scores is None:
            if (scores := self._sitting.scores(self._sitting.name)) is None:
                raise UserError("No question was answered, so there is no score.")
            self._scores = scores
            self._report(scores)
        return self._scores

    def _hear(self) -> None:
        self._heard_at_s = time.monotonic()

    def _own_scores(self) -> State:
        try:
            name = self._sitting.taker_with(request.headers.get("Authorization", "").removeprefix("Bearer "))
        except UnknownToken:
            abort(401)
        scores = self._sitting.scores(name)
        return {"name": name, "scores": scores and asdict(scores)}
