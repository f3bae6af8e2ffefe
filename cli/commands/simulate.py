from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from attention_mnist.cli.fieldwork import show_conditions
from attention_mnist.cli.options import arguments_option, data_option, json_option, study_argument
from attention_mnist.cli.output import print_json, progress_bar
from attention_mnist.core.wording import counted

if TYPE_CHECKING:
    from attention_mnist.simulation.crowd import CrowdResult
    from attention_mnist.simulation.participant import ObserverMaker

SHARE = click.FloatRange(0, 1)


@click.command("simulate")
@study_argument
@click.option("--participants", type=click.IntRange(1, 100_000), required=True, help="How many arrive.")
@click.option("--url", help="A running server of this study. Default: start one.")
@click.option(
    "--at-once", type=click.IntRange(1, 2000), default=32, show_default=True, help="How many together."
)
@click.option("--careless", type=SHARE, default=0, help="Share who click and choose at random, from 0 to 1.")
@click.option("--dropout", type=SHARE, default=0, help="Share who close the page part-way, from 0 to 1.")
@click.option(
    "--think", "think_s", type=click.FloatRange(0, 3600), default=0, help="Seconds to wait per episode."
)
@click.option("--observer", help="A model to do the trials: humanlike, baseline, ideal, ram or module:Name.")
@click.option(
    "--from",
    "source",
    type=click.Path(path_type=Path),
    metavar="SOURCE",
    help="The trials that humanlike learns from. Default: the data folder's mnist.json.",
)
@click.option("--seed", type=int, default=0, help="Seeds who is careless, who leaves, and their clicks.")
@arguments_option
@data_option
@json_option
def command(
    study: Path, url: str | None, observer: str | None, data: Path | None, as_json: bool, **crowd: Any
) -> None:
    """Send simulated participants through the study."""
    from attention_mnist.simulation.crowd import Crowd, simulate

    if (arguments := crowd.pop("arguments")) and not observer:
        raise click.UsageError("--arg is for a model of your own. Name it with --observer.")
    if (source := crowd.pop("source")) and not _imitates(observer):
        raise click.UsageError("--from names the people to imitate. Add --observer humanlike.")
    make_observer, notes = None, list[str]()
    if observer:
        make_observer, notes = _observers(observer, study, data=data, arguments=arguments, imitated=source)
    with progress_bar("Simulated participants") as progress:
        result = simulate(study, Crowd(**crowd), url=url, make_observer=make_observer, progress=progress)
    if as_json:
        print_json({"kind": "simulated", **asdict(result), "notes": notes})
    else:
        _print(result, notes)
    if result.errors:
        raise click.ClickException(
            f"{counted(result.errors, 'participant')} could not go on. The first: {result.first_error}"
        )


def _imitates(observer: str | None) -> bool:
    return str(observer).strip().lower() == "humanlike"


def _observers(name: str, folder: Path, **options: Any) -> tuple["ObserverMaker", list[str]]:
    """With what a reader of its trials must know."""
    from attention_mnist.analysis.models.registry import observer_maker
    from attention_mnist.core.study import Study
    from attention_mnist.core.task import Rules

    with Study.open(folder) as study:
        if study.settings.exam:
            raise click.ClickException("A model takes an exam through `attention-mnist turing run --system`.")
        played = {
            (each.name, Rules.from_json(condition.rules)): each
            for condition in study.terms.conditions
            for each in study.sets
            if condition.shows(each.name)
        }
        if any(each.board.is_picture or not rules.has_right_answer for (_, rules), each in played.items()):
            raise click.ClickException("Models only choose classes, on grids of cells. Drop --observer.")
        options |= {"progress": progress_bar, "texts": study.settings.text}
        makers: dict[tuple[str, Rules], Any] = {
            (set_name, rules): observer_maker(name, each, rules, **options)
            for (set_name, rules), each in played.items()
        }
    # The first observer is fitted as it is made, which must not happen in the middle of a crowd.
    notes = [note for make in makers.values() if _imitates(name) for note in make().notes()]
    return lambda board, rules: makers[board.name, rules](), list(dict.fromkeys(notes))


def _print(result: "CrowdResult", notes: list[str]) -> None:
    click.echo(f"Simulated participants: {result.finished:,} finished, {result.dropped_out:,} dropped out.")
    for reason, count in result.turned_away.items():
        hint = " Raise coverage.target to admit more." if reason == "full" else ""
        click.echo(f"{counted(count, 'was', 'were')} turned away because the study was {reason}.{hint}")
    click.echo(
        f"{counted(result.trials, 'trial')} and {counted(result.episodes, 'episode')} "
        f"in {result.seconds:.1f} s ({result.episodes_per_s:,.0f} episodes per second)."
    )
    show_conditions(result.conditions)
    for note in notes:
        click.echo(note)
