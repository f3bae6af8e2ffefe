"""What `deploy` will change, as steps that can be shown first and taken again."""

import re
import shlex
from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from attention_mnist.core.deployment import caddyfile, checks, machine, services, units
from attention_mnist.core.deployment.ownership import account_for, has_account, useradd_command
from attention_mnist.core.deployment.record import Deployment, deployment_of, deployments
from attention_mnist.core.errors import UserError
from attention_mnist.core.settings.edit import rewrite_settings, with_server_setting
from attention_mnist.core.settings.read import read_settings
from attention_mnist.core.store.location import SQLITE
from attention_mnist.core.study import Study, require_study
from attention_mnist.core.timed_backups import RETENTION

FIRST_PORT = 8100  # `pilot` and `serve` take 8000
_SECRETS_HEADER = (
    '# Secrets of the study\'s service, one NAME="value" a line. Only root may read this file.\n'
)


class Step(NamedTuple):
    description: str
    take: Callable[[], object]


class Plan(NamedTuple):
    deployment: Deployment
    steps: list[Step]
    notes: list[str]

    def carry_out(self, report: Callable[[str], object] = lambda _: None) -> None:
        for step in self.steps:
            report(step.description)
            step.take()


def plan_deployment(
    folder: str | Path,
    domain: str,
    *,
    port: int | None = None,
    top_up: bool | None = None,
    secrets: Mapping[str, str] | None = None,
    check_name: bool = True,
) -> Plan:
    """Checks the study and the machine. `secrets` are environment variables; earlier ones are kept."""
    checks.require_rights()
    checks.require_programs()
    deployment = _chosen(Path(folder), domain, port, top_up, lambda each: not checks.listeners(each))
    checks.require_own_folder(deployment.folder)
    checks.require_within_reach(deployment.folder, deployment.user)
    Study(deployment.folder)  # checks its files: a faulty edit must not stop a running server
    checks.require_web_ports()
    notes = checks.check_name(deployment.domain) if check_name else []
    sites = machine.read(machine.path(caddyfile.CADDYFILE))
    caddyfile.require_valid(with_ours := caddyfile.with_site(sites, deployment))
    user, folder = deployment.user, deployment.folder

    steps = []
    if not has_account(user):
        steps.append(
            Step(
                f"Add the account {user}, which cannot log in.", partial(machine.run, *useradd_command(user))
            )
        )
    steps += [
        Step(f"Write {name}.", partial(machine.write, machine.path(name), text))
        for name, text in _files(deployment).items()
        if machine.read(machine.path(name)) != text
    ]
    steps += [*_secrets_step(deployment, secrets or {}), *_public_url_step(deployment)]
    steps += [
        Step(
            f"Give all of {folder} to {user}. Start its server afresh as that account, and at every boot.",
            partial(services.start, deployment),
        ),
        Step(
            f"Back it up now and every hour, keeping {RETENTION}. "
            f"Run `sync{' --top-up' * deployment.top_up}` every {units.SYNC_MINUTES} minutes.",
            partial(services.start_jobs, deployment),
        ),
        Step(
            f"Add {deployment.domain} to {caddyfile.CADDYFILE}, and stop Caddy logging failed requests to "
            "any site. Caddy gets a certificate, for which it accepts the authority's terms."
            if with_ours != sites
            else "Have Caddy read its settings again.",
            partial(services.publish, deployment),
        ),
    ]
    return Plan(deployment, steps, notes)


def plan_removal(folder: str | Path) -> Plan:
    """The study's folder need not be there any more."""
    if not (deployment := deployment_of(Path(folder))):
        others = "".join(f" {each.folder} is, at {each.domain}." for each in deployments())
        raise UserError(f"{folder} is not deployed on this machine.{others}")
    checks.require_rights()
    shared = list(units.CADDY_RESTART) if len(deployments()) == 1 else []
    names = [*units.unit_files(deployment), *shared, deployment.secrets_file, deployment.record_file]
    steps = [
        Step(f"Stop {deployment.service} and its timers.", partial(services.stop, deployment)),
        Step(
            f"Take {deployment.domain} out of {caddyfile.CADDYFILE}.", partial(services.unpublish, deployment)
        ),
        *(Step(f"Delete {name}.", file.unlink) for name in names if (file := machine.path(name)).exists()),
        Step("Have systemd forget them.", partial(machine.run, "systemctl", "daemon-reload")),
    ]
    notes = [
        f"{deployment.folder} stays, with its data and backups, as does the account {deployment.user}.",
        "If the study is recruiting, run `stop` first, or people will be sent to a dead address.",
    ]
    return Plan(deployment, steps, notes)


def write_files(
    folder: str | Path, domain: str, out: str | Path, *, port: int | None = None, top_up: bool | None = None
) -> tuple[Deployment, dict[Path, str]]:
    """Changes nothing outside `out`, and writes no secret. Returns where each file would go."""
    deployment, out = _chosen(Path(folder), domain, port, top_up, lambda _: True), Path(out)
    texts = _files(deployment) | {
        deployment.secrets_file: _SECRETS_HEADER,
        caddyfile.CADDYFILE: caddyfile.with_site("", deployment),
    }
    places = {out / Path(name).name: name for name in texts}
    for file, name in places.items():
        if machine.read(file) not in ("", texts[name]):  # --out /etc/caddy, or a token that was filled in
            raise UserError(f"{file} already exists, and nothing is overwritten. Choose another folder.")
    for file, name in places.items():
        machine.write(file, texts[name], private=name == deployment.secrets_file)
    return deployment, places


def has_secret(deployment: Deployment, name: str) -> bool:
    return bool(_line_of(name).search(machine.read(machine.path(deployment.secrets_file))))


def _chosen(
    folder: Path, domain: str, port: int | None, top_up: bool | None, is_free: Callable[[int], bool]
) -> Deployment:
    """What is not given stays as it was."""
    require_study(folder)
    folder, domain = folder.resolve(), checks.domain_from(domain)
    earlier = next((each for each in deployments() if each.domain == domain), None)
    if (same := deployment_of(folder)) and same != earlier:
        raise UserError(
            f"{folder} is served at {same.domain}, which its links name. To change the name, run "
            f"`deploy {shlex.quote(str(folder))} --remove` first."
        )
    if earlier and not same and (earlier.folder / "study.toml").exists():  # or else it was moved here
        raise UserError(f"{domain} already serves {earlier.folder}. Give each study a name of its own.")
    taken = {each.port for each in deployments() if each != earlier}
    if earlier and port in (None, earlier.port) and machine.state_of(earlier.service)[0] == "active":
        port = earlier.port
    elif port is None:
        ports = chain([earlier.port] if earlier else [], count(FIRST_PORT))
        port = next(each for each in ports if each not in taken and is_free(each))
    elif port in taken or not is_free(port):
        raise UserError(f"Port {port} is taken. Choose another with --port, or leave it out for a free one.")
    user = earlier.user if earlier else account_for(folder, domain)
    return Deployment(
        domain, folder, user, port, bool(earlier and earlier.top_up) if top_up is None else top_up
    )


def _files(deployment: Deployment) -> dict[str, str]:
    """The record comes first, so that `--remove` finds whatever an interrupted run has left."""
    return {
        deployment.record_file: deployment.as_json(),
        **units.unit_files(deployment),
        **units.CADDY_RESTART,
    }


def _line_of(name: str) -> re.Pattern[str]:
    return re.compile(rf"^{re.escape(name)}=.*\n", re.MULTILINE)


def _secrets_step(deployment: Deployment, secrets: Mapping[str, str]) -> list[Step]:
    file, changed = machine.path(deployment.secrets_file), []
    text = (machine.read(file) or _SECRETS_HEADER).removesuffix("\n") + "\n"
    on_sqlite = read_settings(deployment.folder / "study.toml").server.database == SQLITE
    for name, value in secrets.items():
        if not value.isprintable():
            raise UserError(f"{name} has a line break or an unseen sign in it. Copy it again.")
        line = '{}="{}"\n'.format(name, re.sub(r'[\\"$`]', r"\\\g<0>", value))
        if line not in text and not (on_sqlite and name == "PGPASSWORD"):
            text = _line_of(name).sub("", text) + line
            changed.append(name)
    description = f"Keep {' and '.join(changed)} in {deployment.secrets_file}, which only root can read."
    return [Step(description, partial(machine.write, file, text, private=True))] if changed else []


def _public_url_step(deployment: Deployment) -> list[Step]:
    file = deployment.folder / "study.toml"
    if (was := read_settings(file).server.public_url) == deployment.url:
        return []
    edited = partial(with_server_setting, file, "public_url", deployment.url)
    edited()  # which raises now, if it cannot be done
    description = f"Set public_url to {deployment.url} in {file}{f', in place of {was}' if was else ''}."
    return [Step(description, lambda: rewrite_settings(file, edited()))]
