"""The machine's files and programs. Tests put stand-ins here, so reach them as `machine.run` and so on."""

import os
import shutil
import subprocess
from pathlib import Path

from attention_mnist.core.errors import UserError
from attention_mnist.core.files import replacing

ROOT = Path("/")
WEB_PORTS = (80, 443)


def path(name: str) -> Path:
    return ROOT / name.removeprefix("/")


def run(*words: str | Path) -> str:
    """What the program printed. If it fails, its last line is the error."""
    environment = os.environ | {"PATH": f"{os.environ.get('PATH', os.defpath)}:/usr/sbin"}  # `su` omits it
    done = subprocess.run(words, capture_output=True, text=True, errors="replace", env=environment)
    if done.returncode:
        said = done.stderr.strip().rpartition("\n")[2]
        raise UserError(f"`{' '.join(map(str, words[:3]))}` failed: {said}")
    return done.stdout


def state_of(unit: str) -> tuple[str, str]:
    """Whether it runs, such as "active" or "failed", and whether it starts at boot, such as "enabled"."""
    shown = run("systemctl", "show", "--property=ActiveState,UnitFileState", unit)
    state = dict(line.split("=", 1) for line in shown.splitlines())
    return state["ActiveState"], state.get("UnitFileState", "")


def read(file: Path) -> str:
    """With its own line ends and odd bytes, which `write` gives back. A missing file is empty."""
    return file.read_bytes().decode(errors="surrogateescape") if file.exists() else ""


def write(file: Path, text: str, *, private: bool = False) -> None:
    """A file that is there already keeps its owner and mode, and a link to it stays a link."""
    file = file.resolve()
    if not file.parent.exists():
        file.parent.mkdir(parents=True)
        file.parent.chmod(0o755)  # whatever root's umask is
    with replacing(file) as scratch:
        scratch.touch(mode=0o600)
        scratch.write_bytes(text.encode(errors="surrogateescape"))
        if file.exists() and not private:
            shutil.copymode(file, scratch)
            os.chown(scratch, file.stat().st_uid, file.stat().st_gid)
        elif not private:
            scratch.chmod(0o644)
