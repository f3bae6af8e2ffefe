"""The subcommands of `turing` that make exams."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import click

from attention_mnist.cli.options import json_option
from attention_mnist.cli.output import print_json, program_name, progress_bar, working
from attention_mnist.core.wording import counted

_FOUND = click.Path(exists=True, path_type=Path)
_NEW_FILE = click.Path(dir_okay=False, path_type=Path)
_PRACTICE = Path("turing-scenes")
_TRAIN_HELP = "Annotated training scenes: a folder of Pascal VOC, COCO or labelme files."


def _engine_options(function: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option(
            "--vocabulary",
            type=click.Path(exists=True, dir_okay=False, path_type=Path),
            help="Default: vocabulary.toml in --train, or one drawn from the annotations.",
        ),
        click.option(
            "--tolerance",
            default=0.10,
            show_default=True,
            help="How far from a half an estimate may lie. 0.5 turns the filter off.",
        ),
        click.option("--max-questions", default=40, show_default=True, help="For one scene."),
        click.option(
            "--pruning",
            type=click.Choice(["exclude", "keep"]),
            default="exclude",
            show_default=True,
            help="What becomes of a training scene that lacks an object found elsewhere.",
        ),
        click.option("--seed", default=0, show_default=True),
    ]
    for option in reversed(options):
        function = option(function)
    return function


port_option = click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: a free one.")
no_browser_option = click.option("--no-browser", is_flag=True, help="Only print the address.")


@click.command("scenes")
@click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="Gets train/ and test/."
)
@click.option(
    "--set",
    "sets",
    multiple=True,
    type=_FOUND,
    help="A set's .npz file, or a study for all its sets. Repeatable. Default: the shipped digits.",
)
@click.option("--train-scenes", default=2000, show_default=True)
@click.option("--test-scenes", default=200, show_default=True)
@click.option("--seed", default=0, show_default=True)
@json_option
def scenes(out: Path, sets: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Compose annotated scenes of handwritten characters."""
    import shlex

    from attention_mnist.core.stimuli.stimulus_set import StimulusSet
    from attention_mnist.core.stimuli.study_sets import StudySets
    from attention_mnist.turing.characters.compose import compose_scenes

    loaded = [
        each
        for path in sets
        for each in (StudySets(path).load() if path.is_dir() else [StimulusSet.load(path)])
    ]
    with progress_bar("Composing scenes") as progress:
        made = compose_scenes(out, loaded, progress=progress, **options)
    if as_json:
        print_json(vars(made))
        return
    click.echo(f"Wrote {made.train_scenes:,} training and {counted(made.test_scenes, 'test scene')}. Next:")
    folders = shlex.join(["--train", str(made.train), "--test", str(made.test)])
    click.echo(f"  {program_name()} turing generate {folders} --out exam.json")


@click.command("vocabulary")
@click.option("--train", required=True, type=_FOUND, help=_TRAIN_HELP)
@click.option("--out", required=True, type=_NEW_FILE, help="A new TOML file.")
def vocabulary(train: Path, out: Path) -> None:
    """Write a vocabulary drawn from annotations, to edit."""
    from attention_mnist.turing.folders import read_scenes
    from attention_mnist.turing.suggest import suggest_vocabulary

    if out.exists():
        raise click.ClickException(f"{out} exists, and nothing is overwritten. Choose another --out.")
    with working("Reading the scenes"):
        suggest_vocabulary(read_scenes(train)).save(out)
    click.echo(f"Wrote {out}. Edit it, then give it as --vocabulary.")


@click.command("generate")
@click.option("--train", required=True, type=_FOUND, help=_TRAIN_HELP)
@click.option("--test", required=True, type=_FOUND, help="Other annotated scenes, to ask about.")
@click.option("--out", required=True, type=_NEW_FILE, help="The exam, as JSON.")
@click.option("--images", type=_FOUND, help="The test scenes' images, if they are not with the annotations.")
@click.option(
    "--drawn-on",
    type=click.Choice(["upright", "stored"]),
    help="How the labelling tool showed pictures with an EXIF orientation. Default: as the files show.",
)
@_engine_options
@json_option
def generate(
    train: Path,
    test: Path,
    out: Path,
    images: Path | None,
    drawn_on: Literal["upright", "stored"] | None,
    vocabulary: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Make question sequences, with annotations as the operator."""
    from dataclasses import asdict

    from attention_mnist.turing.engine import Settings
    from attention_mnist.turing.generate import generate, overlap

    with progress_bar("Asking questions") as progress:
        made = generate(
            train,
            test,
            out,
            vocabulary=vocabulary,
            images=images,
            drawn_on=drawn_on,
            settings=Settings(**settings),
            progress=progress,
        )
    for note in made.notes:
        click.echo(note, err=True)
    if made.withheld_scenes:
        click.echo(f"{overlap(made.withheld_scenes)}. Test scenes are never trained on.", err=True)
    if as_json:
        print_json(asdict(made))
        return
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in made.questions_by_kind.items())
    asked = f"{counted(made.questions, 'question')} on {counted(made.scenes, 'scene')}"
    click.echo(f"Wrote {asked} ({counted(made.images, 'image')}) to {out}.")
    click.echo(f"  {made.questions_per_scene:.1f} a scene: {kinds}")
    for label, summary in (("These questions", made), ("With no filter ", made.unfiltered)):
        click.echo(
            f"  {label}  yes rate {summary.yes_rate:.3f}, best blind guesser {summary.blind_accuracy:.3f}"
        )


@click.command("operate")
@click.option("--train", type=_FOUND, help=_TRAIN_HELP)
@click.option("--images", type=_FOUND, help="The images to ask about.")
@click.option(
    "--out",
    type=_NEW_FILE,
    default="operated.json",
    show_default=True,
    help="The exam. Give it again to resume.",
)
@_engine_options
@port_option
@no_browser_option
def operate(
    train: Path | None,
    images: Path | None,
    out: Path,
    vocabulary: Path | None,
    port: int,
    no_browser: bool,
    **settings: Any,
) -> None:
    """Give the true answers yourself, in the browser.

    Without --train and --images it uses ./turing-scenes, which it composes the first time.
    """
    from contextlib import closing

    from attention_mnist.core.stimuli.names import some_of
    from attention_mnist.turing.engine import Settings
    from attention_mnist.turing.taking.opening import on_stderr
    from attention_mnist.turing.web.operating import Operating
    from attention_mnist.turing.web.site import serve

    if train is None and images is None:
        train, images = _practice_scenes()
    if train is None or images is None:
        raise click.UsageError(
            "Give --train and --images together, or neither to try it on character scenes."
        )
    with working("Reading the scenes"):
        operating = Operating(train, images, out, vocabulary=vocabulary, settings=Settings(**settings))
    with closing(operating):
        if unread := operating.passed_over:
            names = some_of([path.name for path in unread], 3)
            click.echo(f"Passed over {names}. To ask about such pictures, save them as JPEG.", err=True)
        serve(operating, port=port, browser=not no_browser, say=click.echo)
        exam = operating.save()
    if not (questions := sum(len(sequence.steps) for sequence in exam.sequences)):
        click.echo("Nothing was answered.")
        return
    click.echo(f"Saved {out}. Images: {len(exam.sequences):,}. Questions: {questions:,}.")
    exam.warn_if_unfinished(out, on_stderr)


def _practice_scenes() -> tuple[Path, Path]:
    from attention_mnist.turing.characters.compose import compose_scenes

    if not (_PRACTICE / "test").exists():
        with progress_bar(f"Composing scenes in {_PRACTICE}") as progress:
            compose_scenes(_PRACTICE, progress=progress)
    return _PRACTICE / "train", _PRACTICE / "test"


COMMANDS = (scenes, vocabulary, generate, operate)
