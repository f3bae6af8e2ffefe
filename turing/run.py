"""Puts an exam to a system, and stores its answers beside the exam."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from attention_mnist.core.errors import UserError, suggestion
from attention_mnist.core.replies import read_yes_or_no
from attention_mnist.core.runs import Failed, Outcome, Run, Runner, commonest
from attention_mnist.core.task import RuleError
from attention_mnist.core.user_code import OwnCode, load_own
from attention_mnist.core.wording import counted
from attention_mnist.turing.exam import SceneSequence
from attention_mnist.turing.folders import read_image
from attention_mnist.turing.questions import Question
from attention_mnist.turing.scores import Scores, score
from attention_mnist.turing.systems import Briefing
from attention_mnist.turing.taking.answers import answers_in_order
from attention_mnist.turing.taking.opening import on_stderr, open_exam, require_images_in_place
from attention_mnist.turing.taking.scenes import key_of
from attention_mnist.turing.taking.takers import SystemRun, keep_run
from attention_mnist.turing.talking import TalkingSystem

SHIPPED_SYSTEMS = {
    "blind": "attention_mnist.turing.systems:BlindGuesser",
    "pixels": "attention_mnist.turing.characters.reader:PixelReader",
}


def run_system(
    file: str | Path,
    system: Any,
    *,
    arguments: Mapping[str, Any] | None = None,
    scenes: int | None = None,
    at_once: int = 1,
    restart: bool = False,
    train: Path | None = None,
    images: Path | None = None,
    name: str | None = None,
    say: Callable[[str], None] = on_stderr,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Scores:
    """`system` is an object, a class, a function, `module:Name`, `blind` or `pixels`.

    The run is stored under `name`. A question that gets no valid answer counts as answered wrongly.
    """
    file, options = Path(file), Run(scenes, at_once, restart)
    exam, chosen = open_exam(file, scenes=scenes, images=images, say=say)
    require_images_in_place(chosen)
    code, briefing = _load(system, arguments), Briefing.of(exam, train)
    own = None if isinstance(system, str) and system in SHIPPED_SYSTEMS else code
    run = SystemRun(
        name=name or (system if isinstance(system, str) else code.name),
        scenes={},
        version=own and own.version,
    )

    def make() -> Any:
        made = TalkingSystem(code) if code.talks else code.example if at_once == 1 else code.make()
        made = SimpleNamespace(answer=made) if code.inputs == 1 else made
        getattr(made, "prepare", _nothing)(briefing)
        return made

    runner = Runner(
        run.name, own, make, options, (exam.vocabulary, briefing.training.resolve(), exam.withheld)
    )
    outcomes = runner.all(
        [_key(each) for each in chosen] if run.version else [""] * len(chosen),
        lambda taker, at: _take(taker, chosen[at], runner),
        progress,
    )
    answers = []
    for sequence, (given, failed) in zip(chosen, outcomes, strict=True):
        answers += answers_in_order(run.name, sequence.scene, sequence.steps, given, is_system=True)
        run.scenes[answers[-1].scene_key] = given
        run.failed |= {answers[-1].scene_key: len(failed)} if failed else {}
    if failures := [failure for each in outcomes for failure in each.failures]:
        say(
            f"{run.name} failed {len(failures):,} of {counted(len(answers), 'question')}, which count as "
            f"wrong. Most often: {commonest(failures)}"
        )
    _keep(file, run, chosen, say)
    options.end()
    return replace(score(answers), failed_questions=len(failures))


def _take(system: Any, sequence: SceneSequence, runner: Runner[Any]) -> Outcome:
    see, learn = (getattr(system, each, _nothing) for each in ("see", "learn"))
    runner.ask(partial(see, read_image(sequence.image) if sequence.image else None))
    given, failures = [], []
    for step in sequence.steps:
        try:
            given.append(runner.ask(partial(_answer, system, step.question)))
        except Failed as failure:
            given.append(not step.answer)
            failures.append(failure)
            runner.count(failure)
        else:
            runner.count(None)
        runner.ask(partial(learn, step.question, step.answer))
    return Outcome(given, failures)


def _key(sequence: SceneSequence) -> str:
    """Of all that a system is shown and told of a scene."""
    digest = hashlib.sha256(sequence.image.read_bytes() if sequence.image else b"")
    digest.update("\n".join(step.question.text for step in sequence.steps).encode())
    return f"{key_of(sequence.scene, sequence.steps)} {digest.hexdigest()[:16]}"


def _keep(file: Path, run: SystemRun, sequences: list[SceneSequence], say: Callable[[str], None]) -> None:
    """A folder that cannot be written to must not cost a long run its score."""
    try:
        if (name := keep_run(file, run, sequences)) != run.name:
            say(f"An earlier run of {run.name!r} differs in answers or code, so this is stored as {name!r}.")
    except OSError as error:
        say(f"This run is not stored for `turing results`: {error}")


def _load(system: Any, arguments: Mapping[str, Any] | None) -> OwnCode:
    if isinstance(system, str):
        if ":" not in system and system not in SHIPPED_SYSTEMS:
            hint = suggestion(system, [*SHIPPED_SYSTEMS, "person"])
            raise UserError(f"There is no system {system!r}. {hint} Give your own as module:Name.")
        system = SHIPPED_SYSTEMS.get(system, system)
    code = load_own(system, arguments, methods=("answer",), sole_input="question")
    if code.inputs not in (1, 2) and not callable(getattr(code.example, "answer", None)):
        raise UserError(
            "A system is a class with a method answer(self, question), and this one has none. "
            "It can also be a function of (question) or of (picture, text)."
        )
    return code


def _answer(system: Any, question: Question) -> bool:
    """Plain truth testing would take "no", None and 0.3 for answers."""
    given = system.answer(question)
    try:
        return read_yes_or_no(str(given.item() if getattr(given, "shape", None) == () else given))
    except RuleError as error:
        raise RuleError(f"It answered {given!r:.60}, and must answer True or False.") from error


def _nothing(*given: Any) -> None:
    """Stands in for a method that a system leaves out."""
