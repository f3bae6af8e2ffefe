"""What `doctor` checks of a deployed study. Each check says what it found, or raises."""

import socket
import ssl
import time

import httpx

from attention_mnist.core.deployment import machine
from attention_mnist.core.deployment.record import Deployment
from attention_mnist.core.errors import UserError
from attention_mnist.core.timed_backups import HOUR_S, timed_backups
from attention_mnist.core.wording import counted

_OLDEST_BACKUP_S = 2 * HOUR_S
_LEAST_LIFE_LEFT = 1 / 5  # Caddy renews a certificate when a third of its life is left


def service(deployment: Deployment, _now_s: float) -> str:
    for unit in (deployment.service, *deployment.timers, "caddy.service"):
        running, at_boot = machine.state_of(unit)
        if running != "active":
            raise UserError(f"{unit} is not running. See `journalctl -u {unit}`, and run `deploy` again.")
        if at_boot != "enabled":
            raise UserError(f"{unit} would not start after a reboot. Run `deploy` again.")
    for job in ("backup", "sync"):
        if machine.state_of(deployment.job(job))[0] == "failed":
            raise UserError(f"The last timed `{job}` failed. See `journalctl -u {deployment.job(job)}`.")
    return f"{deployment.name} runs as {deployment.user}, with its timers and Caddy, and starts at boot."


def certificate(deployment: Deployment, now_s: float) -> str:
    domain, remedy = deployment.domain, "Ports 80 and 443 must be open; `journalctl -u caddy` says more."
    try:
        with (
            socket.create_connection((domain, 443), timeout=15) as plain,
            httpx.create_ssl_context().wrap_socket(plain, server_hostname=domain) as secured,
        ):
            found = secured.getpeercert() or {}
    except OSError as error:
        cause = getattr(error, "verify_message", error)
        raise UserError(f"{domain} shows no valid certificate ({cause}). {remedy}") from error
    from_s, until_s = (ssl.cert_time_to_seconds(str(found[end])) for end in ("notBefore", "notAfter"))
    left = counted(int((until_s - now_s) // (24 * HOUR_S)), "day")
    if until_s - now_s < _LEAST_LIFE_LEFT * (until_s - from_s):
        raise UserError(f"It runs out in {left}, and Caddy should have renewed it. {remedy}")
    return f"Valid for {domain} for another {left}. Caddy renews it."


def backups(deployment: Deployment, now_s: float) -> str:
    times, remedy = timed_backups(deployment.folder), f"See `journalctl -u {deployment.job('backup')}`."
    if not times:
        raise UserError(f"There is no timed backup. {remedy}")
    if now_s - (newest_s := max(times.values())) > _OLDEST_BACKUP_S:
        when = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(newest_s))
        raise UserError(f"The newest is {int(now_s - newest_s) // HOUR_S:,} hours old, from {when}. {remedy}")
    age = counted(max(0, int(now_s - newest_s)) // 60, "minute")
    return f"The newest of {len(times)} is {age} old. They are on this disk, so copy one down now and then."
