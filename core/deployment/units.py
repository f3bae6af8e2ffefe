"""The systemd units of a study: its server, and a job with a timer each for backups and for `sync`."""

import os
import sys
from pathlib import Path

from attention_mnist.core.deployment.ownership import chown_command
from attention_mnist.core.deployment.record import Deployment
from attention_mnist.core.errors import UserError

FOLDER = "/etc/systemd/system"
SYNC_MINUTES = 2
_HEADER = "# Written by `attention-mnist deploy`, which overwrites it. Add your own with `systemctl edit`.\n"
# Debian's unit leaves Caddy down after a crash.
CADDY_RESTART = {
    f"{FOLDER}/caddy.service.d/attention-mnist.conf": f"{_HEADER}[Service]\nRestart=on-failure\n",
}
_HOMES = ("/home", "/root", "/run/user")


def unit_files(deployment: Deployment) -> dict[str, str]:
    """Their texts, by where they go."""
    sync = ["sync", "--top-up"] if deployment.top_up else ["sync"]
    units = {
        deployment.service: _server(deployment),
        deployment.job("backup"): _job(deployment, "backup", "--timed"),
        deployment.job("backup", "timer"): _timer(deployment, "backup", "hourly"),
        deployment.job("sync"): _job(deployment, *sync),
        deployment.job("sync", "timer"): _timer(deployment, "sync", f"*:0/{SYNC_MINUTES}"),
    }
    return {f"{FOLDER}/{name}": _HEADER + text for name, text in units.items()}


def installation() -> list[Path]:
    """The folders that this very program runs from, which may be a clone and a venv in a home folder."""
    folders = {Path(sys.prefix), Path(sys.base_prefix), Path(__file__).parents[2], *_python_path()}
    python = Path(sys.executable)
    while python.is_symlink():  # a venv may reach its Python through another name for that folder
        python = Path(os.path.normpath(python.parent / python.readlink()))
        folders.add(python.parent if python.is_symlink() else python.parent.parent)
    folders |= {folder.resolve() for folder in folders}
    return sorted(each for each in folders if each.is_dir() and each != Path(each.anchor))


def is_hidden(path: Path) -> bool:
    """Whether the service sees it only if told to, and then beneath empty folders that anyone may enter."""
    return any(map(path.is_relative_to, (*_HOMES, "/tmp", "/var/tmp")))


def _python_path() -> list[Path]:
    return [Path(each).resolve() for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each]


def _server(deployment: Deployment) -> str:
    return f"""[Unit]
Description=attention-mnist at {deployment.domain}
After=network-online.target postgresql.service
Wants=network-online.target {" ".join(deployment.timers)}
StartLimitIntervalSec=0

[Service]
{_running(deployment, "serve", "--port", str(deployment.port))}
Restart=always
RestartSec=2
# The command stops its own worker, once the requests under way are answered.
KillMode=mixed
# Only `sync` talks to MTurk.
UnsetEnvironment=AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY

[Install]
WantedBy=multi-user.target
"""


def _job(deployment: Deployment, command: str, *options: str) -> str:
    return f"""[Unit]
Description=attention-mnist {command} for {deployment.domain}
After={deployment.service}
PartOf={deployment.service}

[Service]
Type=oneshot
{_running(deployment, command, *options)}
TimeoutStartSec=50min
SuccessExitStatus=SIGTERM
Nice=10
"""


def _timer(deployment: Deployment, job: str, when: str) -> str:
    """It stops and starts with the server, so that one command frees the study for a restore."""
    return f"""[Unit]
Description=Timer of attention-mnist {job} for {deployment.domain}
PartOf={deployment.service}

[Timer]
OnCalendar={when}
Persistent=true

[Install]
WantedBy=timers.target
"""


def _running(deployment: Deployment, command: str, *options: str) -> str:
    """How each of the study's commands runs: it can write the study, and sees no other home folder."""
    if set(sys.executable) & set("'$"):
        raise UserError(f"systemd cannot run {sys.executable}. Install it under a path without ' and $.")
    start = [sys.executable, "-P", "-m", "attention_mnist.cli", command, str(deployment.folder), *options]
    environment = [f"HOME=/var/cache/{deployment.name}"]
    if python_path := _python_path():
        environment.append(f"PYTHONPATH={os.pathsep.join(map(str, python_path))}")
    hidden = list(filter(is_hidden, installation()))
    shown = [each for each in hidden if not set(each.parents) & set(hidden)]
    return "\n".join(
        [
            f"User={deployment.user}",
            "# As root, so that nothing that was copied in stays out of the service's reach.",
            f"ExecStartPre=-+{_command_line(chown_command(deployment))}",
            f"ExecStart={_command_line(start)}",
            f"EnvironmentFile=-{deployment.secrets_file}",
            f"Environment={' '.join(map(_quoted, environment))}",
            f"CacheDirectory={deployment.name}",
            "NoNewPrivileges=yes",
            "CapabilityBoundingSet=",
            "PrivateDevices=yes",
            "PrivateTmp=yes",
            "ProtectSystem=strict",
            "# ProtectHome=tmpfs would shut this account out of /root, and so of all that is bound there.",
            f"TemporaryFileSystem={' '.join(f'{each}:ro' for each in _HOMES)}",
            "# An account in the group docker or lxd could become root through these.",
            "InaccessiblePaths=-/run/docker.sock -/var/snap/lxd -/run/lxd-installer.socket",
            f"BindPaths={_quoted(str(deployment.folder))}",
            *(f"BindReadOnlyPaths={_quoted(str(each))}" for each in shown),
        ]
    )


def _command_line(words: list[str]) -> str:
    return " ".join(_quoted(word).replace("$", "$$") for word in words)


def _quoted(word: str) -> str:
    if not word.isprintable() or set(word) & set('"\\'):  # each setting has its own way to escape these
        raise UserError(
            f"A service cannot use {word!r}. Rename it, without double quotes, backslashes and unseen signs."
        )
    word = word.replace("%", "%%")
    return f'"{word}"' if set(word) & set(" ':") else word
