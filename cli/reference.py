"""Writes the manual's reference pages from the declarations. `make reference` saves them in docs."""

import inspect
import pkgutil
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path

import click
from pydantic.fields import FieldInfo

from attention_mnist.cli.main import STAGES, main
from attention_mnist.core.settings.fields import fields_of, section_of
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.settings.template import as_toml, summary_of

# Under attention_mnist. Any command that is not here has its namesake in core.fieldwork.
PYTHON_CALLS = {
    "init": "core.study.Study.create core.picture_study.create_picture_study "
    "turing.taking.starter.create_exam_study",
    "stimuli build": "core.stimuli.build.build_set core.stimuli.study_sets.StudySets.add",
    "stimuli download": "core.stimuli.idx.download",
    "stimuli exclude": "core.stimuli.study_sets.StudySets.exclude",
    "stimuli list": "core.stimuli.study_sets.StudySets.load",
    "stimuli remove": "core.stimuli.study_sets.StudySets.remove",
    "stimuli restore": "core.stimuli.study_sets.StudySets.restore",
    "stimuli review": "core.stimuli.review.review",
    "texts": "core.settings.model.default_texts",
    "reference": "cli.reference.page",
    "pilot": "cli.serving.pilot",
    "simulate": "simulation.crowd.simulate simulation.crowd.Crowd",
    "plan": "analysis.plan",
    "rehearse": "simulation.rehearsal.run.rehearse simulation.rehearsal.run.Script "
    "simulation.rehearsal.run.launched",
    "deploy": "core.deployment.plan.plan_deployment core.deployment.plan.plan_removal "
    "core.deployment.plan.Plan.carry_out core.deployment.plan.write_files",
    "serve": "cli.serving.serve",
    "doctor": "core.doctor.examine",
    "dashboard": "server.dashboard.logins.login_link server.dashboard.logins.sign_out_everyone",
    "launch": "core.fieldwork.plan_launch core.fieldwork.launch",
    "roster": "core.fieldwork.roster_rows",
    "ledger": "core.fieldwork.ledger_rows",
    "backup": "core.backup.backup core.timed_backups.timed_backup",
    "restore": "core.restore.restore",
    "move-database": "core.move.move_database",
    "forget": "core.forget.forget_participant core.forget.forget_identities",
    "analyze": "analysis.analyze",
    "export": "analysis.export",
    "model evaluate": "analysis.models.evaluation.evaluate",
    "model train": "analysis.models.evaluation.train",
    "turing generate": "turing.generate.generate",
    "turing operate": "turing.web.operating.Operating turing.web.site.serve",
    "turing results": "turing.results.takers_of analysis.Takers",
    "turing run": "turing.run.run_system cli.sitting.take_exam",
    "turing scenes": "turing.characters.compose.compose_scenes",
    "turing vocabulary": "turing.suggest.suggest_vocabulary",
}
_ENVIRONMENT = {
    "ATTENTION_MNIST_DATA": "The folder that holds MNIST and EMNIST, as `--data` gives it.",
    "ATTENTION_MNIST_CACHE": "The folder for downloads and trained models.",
    "ATTENTION_MNIST_QUIET": "1 turns off the lines that show progress.",
    "PGPASSWORD": "PostgreSQL's password, unless ~/.pgpass has it.",
    "PROLIFIC_API_TOKEN": "Your Prolific token.",
    "AWS_PROFILE": "Your MTurk credentials; boto3's other variables work too.",
    "AWS_ENDPOINT_URL_MTURK": "Stands for an empty mturk.endpoint, as AWS_ENDPOINT_URL does.",
}
_METAVARS = {"INTEGER RANGE": "N", "INTEGER": "N", "FLOAT RANGE": "X", "FLOAT": "X", "DIRECTORY": "DIR"}

Row = tuple[str, str]  # a term and its meaning


def _settings() -> Iterator[str]:
    yield (
        "These are the keys of `study.toml` with their defaults, which later versions keep. "
        "Write one under its table's heading, adding the heading if the file lacks it. "
        "In messages, `session.trials` means `trials` under `[session]`."
    )
    plain = {name: field for name, field in fields_of(Settings).items() if isinstance(field.default, str)}
    yield _listed(_keys(plain).values())
    said: set[Row] = set()
    for name, field in fields_of(Settings).items():
        if name in plain:
            continue
        yield f"## [[{name}]]" if isinstance(field.default, list) else f"## [{name}]"
        if not (section := section_of(field)):
            yield str(field.description)
            continue
        keys, about = _keys(fields_of(section)), [summary_of(section)]
        if isinstance(field.default, list) and field.default:
            questions = " and ".join(f'"{each.question}"' for each in field.default)
            about.append(f"Yours replace {questions} For none, start the file with `{name} = []`.")
        elif again := [key for key, row in keys.items() if row in said]:
            about.append(f"It has {_names(again)} as above.")
            keys = {key: row for key, row in keys.items() if key not in again}
        said.update(keys.values())
        yield from (" ".join(about), _listed(keys.values()))
    yield from ("## Environment variables", _listed(_ENVIRONMENT.items()))


def _keys(fields: dict[str, FieldInfo]) -> dict[str, Row]:
    return {
        name: (
            name if each.is_required() or each.default is None else f"{name} = {as_toml(each.default)}",
            str(each.description),
        )
        for name, each in fields.items()
    }


def _commands() -> Iterator[str]:
    stages = {stage: dict(_below(main, names)) for stage, names in STAGES.items()}
    users = defaultdict(list)
    for stage, commands in stages.items():
        for row in (row for each in commands.values() for row in _options(each).values()):
            users[row].append(stage)
    shared = {row: set(used) for row, used in users.items() if len(used) > 1}
    yield (
        "Type each command after `attention-mnist`. Square brackets mark what you may leave out. "
        "Options that several commands share are explained once, here or at the head of their stage."
    )
    yield _listed(row for row, used in shared.items() if len(used) > 1)
    calls: list[Row] = []
    for stage, commands in stages.items():
        yield from (f"## {stage}", _listed(row for row, used in shared.items() if used == {stage}))
        said: set[str] = set()
        for name, command in commands.items():
            paragraphs = [" ".join(each.split()) for each in (command.help or "").split("\n\n")]
            about = " ".join(each for each in paragraphs if each not in said)
            said.update(paragraphs)
            if isinstance(command, click.Group):
                yield f"### {name}\n\n{about}" if len(paragraphs) > 1 else ""
                continue
            options = _options(command)
            arguments = command.collect_usage_pieces(click.Context(command))[1:]
            also = _names(key for key, row in options.items() if row in shared)
            yield from (f"### {' '.join([name, *arguments])}", f"{about} It takes {also}." if also else about)
            yield _listed(row for row in options.values() if row not in shared)
            calls += zip_longest([name], _calls(name), fillvalue="")
    yield "## The same in Python"
    yield (
        "These names are under `attention_mnist`. Get `study` from `core.study.Study.open(folder)`, and "
        "`recruiters` from `cli.recruiters.recruiters_for(study)`. They never ask before spending money."
    )
    yield _listed(calls)


def _below(group: click.Group, names: Iterable[str], prefix: str = "") -> Iterator[tuple[str, click.Command]]:
    for name in names:
        if command := group.get_command(click.Context(group), name):
            yield prefix + name, command
        if isinstance(command, click.Group):
            yield from _below(command, command.commands, f"{name} ")


def _options(command: click.Command) -> dict[str, Row]:
    """By name."""
    rows, context = {}, click.Context(command)
    for option in command.params:
        if isinstance(option, click.Option) and (record := option.get_help_record(context)):
            usage, default = record[0], option.get_help_extra(context).get("default")
            for long, short in _METAVARS.items():
                usage = usage.replace(long, short)
            about = [option.help, default and f"Default: {default}.", option.required and "Required."]
            rows[option.opts[0]] = (usage, " ".join(each for each in about if each))
    return rows


def _calls(command: str) -> Iterator[str]:
    """With the arguments that each needs."""
    for path in PYTHON_CALLS.get(command, f"core.fieldwork.{command.split()[-1].replace('-', '_')}").split():
        parameters = inspect.signature(pkgutil.resolve_name(f"attention_mnist.{path}")).parameters
        needed = [name for name, each in parameters.items() if each.default is each.empty and name != "self"]
        yield f"{path}({', '.join(needed)})"


def _columns() -> Iterator[str]:
    from attention_mnist.analysis import columns
    from attention_mnist.analysis.exams.columns import TASK_TABLES

    yield (
        "These are the tables of an export. Each factor and link parameter adds a column of its own name, "
        f"and each closing question adds `{columns.ANSWER_PREFIX}ID` or `{columns.TEXT_ANSWER_PREFIX}ID`. "
        "Columns marked † are worked out afresh whenever an export is read."
    )
    names = ("trials", "episodes", "sessions", "stimuli", "questions", "scanpaths", "maps")
    said: dict[str, str] = {}
    for name, table in ({name: getattr(columns, name.upper()) for name in names} | TASK_TABLES).items():
        rows = {each.name: (each.name + "†" * (each.role == "derived"), each.meaning) for each in table}
        again = [each.name for each in table if said.get(each.name) == each.meaning]
        yield from (f"## {name}", f"As above: {_names(rows[key][0] for key in again)}." if again else "")
        yield _listed(row for key, row in rows.items() if key not in again)
        said |= {each.name: each.meaning for each in table}


def _listed(rows: Iterable[Row]) -> str:
    """Laid out as `--help` is, so that it reads as well in a terminal as on a page."""
    lines = []
    for term, meaning in rows:
        # Click's own layout would break a value such as "CC-BY-4.0" at its hyphens.
        first, *rest = textwrap.wrap(meaning, 72, break_on_hyphens=False) or [""]
        lines += [term, f"{'':28}{first}"] if len(term) > 26 else [f"{term:28}{first}".rstrip()]
        lines += [f"{'':28}{line}" for line in rest]
    return "\n".join(["```text", *lines, "```"]) if lines else ""


def _names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


PAGES = {"settings": _settings, "commands": _commands, "columns": _columns}


def page(name: str) -> str:
    """In Markdown."""
    return "\n\n".join([f"# {name.capitalize()}", *filter(None, PAGES[name]())]) + "\n"


if __name__ == "__main__":
    for each in PAGES:
        Path(sys.argv[1], f"{each}.md").write_text(page(each), encoding="utf-8")
