"""Starts and stops a study's units and its site, and waits until they answer."""

import time

from attention_mnist.core.deployment import caddyfile, machine
from attention_mnist.core.deployment.ownership import chown_command
from attention_mnist.core.deployment.record import Deployment
from attention_mnist.core.errors import UserError
from attention_mnist.core.fieldwork.server_check import require_served_at
from attention_mnist.core.study import Study

PATIENCE_S = 90  # for the server to start, and again for the certificate


def start(deployment: Deployment) -> None:
    machine.run("systemctl", "daemon-reload")
    machine.run("systemctl", "stop", deployment.service)  # an older version must not run on a newer schema
    try:
        Study.open(deployment.folder).close()
        machine.run(*chown_command(deployment))
    finally:
        machine.run("systemctl", "enable", "--now", deployment.service)
    _await_served(
        deployment,
        f"http://127.0.0.1:{deployment.port}",
        f"The service does not serve the study. `journalctl -u {deployment.name}` says why.",
    )


def start_jobs(deployment: Deployment) -> None:
    machine.run("systemctl", "enable", "--now", *deployment.timers)
    try:
        machine.run("systemctl", "start", deployment.job("backup"))
    except UserError as error:
        raise UserError(f"The backup failed. `journalctl -u {deployment.job('backup')}` says why.") from error


def publish(deployment: Deployment) -> None:
    machine.run("systemctl", "enable", "caddy.service")
    caddyfile.load(caddyfile.with_site(machine.read(machine.path(caddyfile.CADDYFILE)), deployment))
    _await_served(
        deployment,
        deployment.url,
        f"The study runs, but {deployment.url} does not reach it yet. Check that the name leads here, and "
        "that every firewall lets ports 80 and 443 in; `journalctl -u caddy` says more. Then run this again.",
    )


def _await_served(deployment: Deployment, url: str, otherwise: str) -> None:
    give_up_s = time.monotonic() + PATIENCE_S
    with Study.open(deployment.folder) as study:
        while True:
            try:
                return require_served_at(study, url)
            except UserError as error:
                if time.monotonic() > give_up_s:
                    raise UserError(f"{otherwise}\n({error.__cause__ or error})") from error
            time.sleep(0.5)


def stop(deployment: Deployment) -> None:
    written = [each for each in (deployment.service, *deployment.timers) if machine.state_of(each)[1]]
    if written:
        machine.run("systemctl", "disable", "--now", *written)


def unpublish(deployment: Deployment) -> None:
    file = machine.path(caddyfile.CADDYFILE)
    if (without := caddyfile.without_site(sites := machine.read(file), deployment.domain)) != sites:
        machine.write(file, without)
        machine.run("systemctl", "try-reload-or-restart", "caddy.service")
