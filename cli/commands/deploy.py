import os
import shlex
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from attention_mnist.cli.options import json_option, study_argument
from attention_mnist.cli.output import print_json, program_name

if TYPE_CHECKING:
    from attention_mnist.core.deployment.plan import Plan


@click.command("deploy")
@study_argument
@click.option("--domain", metavar="NAME", help="The name that leads here, such as study.example.org.")
@click.option("--port", type=click.IntRange(1024, 65535), help="Behind Caddy. Default: a free one.")
@click.option(
    "--top-up/--no-top-up", default=None, help="Have the timed `sync` add places, within the budget."
)
@click.option("--skip-name-check", is_flag=True, help="The name leads here through another address.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Only write the files, here.")
@click.option("--remove", is_flag=True, help="Stop serving the study. Its data stays.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@json_option
def command(
    study: Path,
    domain: str | None,
    skip_name_check: bool,
    out: Path | None,
    remove: bool,
    yes: bool,
    as_json: bool,
    **choices: Any,
) -> None:
    """Keep a study running on this Debian or Ubuntu machine, with HTTPS and backups.

    Run it as root. It shows what it will change, and is safe to run again.
    """
    if sys.platform == "win32":
        raise click.UsageError("Copy the study to a Debian or Ubuntu machine, and run this there.")
    if remove and out:
        raise click.UsageError("Give --remove or --out, not both.")
    from attention_mnist.core.deployment.plan import plan_removal

    if remove:
        _carry_out(plan := plan_removal(study), yes)
        result, said = plan.deployment._asdict(), f"{study} is no longer served. Its data is still there."
    elif not domain:
        raise click.UsageError("Give the study's public name, as in --domain study.example.org.")
    elif out:
        result, said = _write_only(study, domain, out, choices)
    else:
        _carry_out(plan := _plan(study, domain, yes, choices | {"check_name": not skip_name_check}), yes)
        result = plan.deployment._asdict() | {"url": plan.deployment.url}
        said = (
            f"The study is served at {plan.deployment.url}. `launch` opens places and gives their links.\n"
            f"Next: {program_name()} doctor {shlex.quote(str(study))}"
        )
    if as_json:
        print_json(result)
    else:
        click.echo(said)


def _plan(study: Path, domain: str, yes: bool, choices: dict[str, Any]) -> "Plan":
    from attention_mnist.core.deployment.plan import has_secret, plan_deployment
    from attention_mnist.prolific.client import TOKEN_VARIABLE

    given = {
        TOKEN_VARIABLE: os.environ.get(TOKEN_VARIABLE, "").strip(),
        "PGPASSWORD": os.getenv("PGPASSWORD"),
    }
    secrets = {name: value for name, value in given.items() if value}
    plan_with = partial(plan_deployment, study, domain, **choices)
    plan = plan_with(secrets=secrets)
    if TOKEN_VARIABLE in secrets or has_secret(plan.deployment, TOKEN_VARIABLE):
        return plan
    if not yes and sys.stdin.isatty():  # sudo does not pass the variable on
        question = "Prolific's API token (it is not shown; press Enter if you do not use Prolific)"
        if token := click.prompt(question, "", hide_input=True, show_default=False, err=True).strip():
            return plan_with(secrets=secrets | {TOKEN_VARIABLE: token})
    plan.notes.append("The service has no Prolific token. To recruit there, run this again and give one.")
    return plan


def _carry_out(plan: "Plan", yes: bool) -> None:
    say = partial(click.echo, err=True)
    if not yes:
        say("\n".join(["This will:", *(f"  - {step.description}" for step in plan.steps)]))
    for note in plan.notes:
        say(note)
    if not yes:
        click.confirm("Go ahead?", abort=True, err=True)
    plan.carry_out(lambda description: say(f"... {description}"))


def _write_only(study: Path, domain: str, out: Path, choices: dict[str, Any]) -> tuple[dict[str, Any], str]:
    from attention_mnist.core.deployment.ownership import has_account, useradd_command
    from attention_mnist.core.deployment.plan import write_files

    deployment, places = write_files(study, domain, out, **choices)
    commands = [
        *([] if has_account(deployment.user) else [shlex.join(useradd_command(deployment.user))]),
        "systemctl daemon-reload",
        f"systemctl enable --now {deployment.service} {' '.join(deployment.timers)} caddy",
        "systemctl reload caddy",
    ]
    lines = [
        f"Wrote these to {out}, and changed nothing else. Merge the Caddyfile with any that you have.",
        *(f"  {file.name} goes in {Path(place).parent}" for file, place in places.items()),
        f'Set public_url = "{deployment.url}" under [server] in study.toml. Then, as root:',
        *(f"  {each}" for each in commands),
    ]
    files = {str(file): place for file, place in places.items()}
    return deployment._asdict() | {"url": deployment.url, "files": files}, "\n".join(lines)
