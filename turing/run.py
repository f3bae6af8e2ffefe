"""Puts an exam to a system, and stores its answers beside the exam."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from attention_mnist.core.errors import UserError, suggestion
from attention_mnist.core.user_code import load_named
from attention_mnist.turing.exam import SceneSequence
from attention_mnist.turing.folders import read_image
from attention_mnist.turing.scores import Scores, score
from attention_mnist.turing.systems import Briefing
from attention_mnist.turing.taking.answers import answers_in_order
from attention_mnist.turing.taking.opening import on_stderr, open_exam, require_images_in_place
from attention_mnist.turing.taking.takers import SystemRun, keep_run

SHIPPED_SYSTEMS = {
    "blind": "attention_mnist.turing.systems:BlindGuesser",
    "pixels": "attention_mnist.turing.characters.reader:PixelReader",
}
_MEANINGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def run_system(
    file: str | Path,
    system: Any,
    *,
    scenes: int | None = None,
    train: Path | None = None,
    images: Path | None = None,
    name: str | None = None,
    say: Callable[[str], None] = on_stderr,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Scores:
    """`system` is an object, a class, `module:Name`, `blind` or `pixels`. The run is stored under `name`."""
    file = Path(file)
    exam, chosen = open_exam(file, scenes=scenes, images=images, say=say)
    require_images_in_place(chosen)
    given_as, system = system, _instance(system)
    run = SystemRun(
        name=name or (given_as if isinstance(given_as, str) else type(system).__name__), scenes={}
    )
    prepare, see, learn = (getattr(system, each, lambda *_: None) for each in ("prepare", "see", "learn"))
    prepare(Briefing.of(exam, train))
    answers = []
    for done, sequence in enumerate(chosen, 1):
        see(read_image(sequence.image) if sequence.image else None)
        given = []
        for step in sequence.steps:
            given.append(_as_answer(system.answer(step.question), sequence.scene))
            learn(step.question, step.answer)
        answers += answers_in_order(run.name, sequence.scene, sequence.steps, given, is_system=True)
        run.scenes[answers[-1].scene_key] = given
        progress(done, len(chosen))
    _keep(file, run, chosen, say)
    return score(answers)


def _keep(file: Path, run: SystemRun, sequences: list[SceneSequence], say: Callable[[str], None]) -> None:
    """A folder that cannot be written to must not cost a long run its score."""
    try:
        if (name := keep_run(file, run, sequences)) != run.name:
            say(f"An earlier run of {run.name!r} answered otherwise, so this one is stored as {name!r}.")
    except OSError as error:
        say(f"This run is not stored for `turing results`: {error}")


def _instance(system: Any) -> Any:
    if isinstance(system, str):
        if ":" not in system and system not in SHIPPED_SYSTEMS:
            hint = suggestion(system, [*SHIPPED_SYSTEMS, "person"])
            raise UserError(f"There is no system {system!r}. {hint} Give your own as module:Name.")
        system = load_named(SHIPPED_SYSTEMS.get(system, system))
    if not callable(getattr(system, "answer", None)):
        raise UserError("A system is a class with a method answer(self, question), and this one has none.")
    return system() if isinstance(system, type) else system


def _as_answer(given: Any, scene: str) -> bool:
    """Plain truth testing would take "no", None and 0.3 for answers."""
    word = str(given.item() if getattr(given, "shape", None) == () else given).strip().casefold()
    if word not in _MEANINGS:
        raise UserError(f"In scene {scene} the system answered {given!r:.60}. It must answer True or False.")
    return _MEANINGS[word]
