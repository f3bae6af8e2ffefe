"""What the machine remembers of each study that it serves.

It is kept in /etc and not in the study, since the service may write there, and a copy of the folder is not
deployed.
"""

import json
from pathlib import Path
from typing import NamedTuple

from attention_mnist.core.deployment import machine
from attention_mnist.core.errors import UserError

_FOLDER = "/etc/attention-mnist"


class Deployment(NamedTuple):
    domain: str
    folder: Path  # absolute, and through no link
    user: str
    port: int  # on loopback, behind Caddy
    top_up: bool = False

    @property
    def url(self) -> str:
        return f"https://{self.domain}"

    @property
    def name(self) -> str:
        return f"attention-mnist-{self.domain}"

    @property
    def service(self) -> str:
        return f"{self.name}.service"

    @property
    def timers(self) -> list[str]:
        return [self.job(job, "timer") for job in ("backup", "sync")]

    def job(self, job: str, kind: str = "service") -> str:
        return f"{self.name}-{job}.{kind}"

    @property
    def record_file(self) -> str:
        return f"{_FOLDER}/{self.domain}.json"

    @property
    def secrets_file(self) -> str:
        return f"{_FOLDER}/{self.domain}.env"

    def as_json(self) -> str:
        return json.dumps(self._asdict(), default=str, indent=2) + "\n"


def deployments() -> list[Deployment]:
    return [_read(file) for file in sorted(machine.path(_FOLDER).glob("*.json"))]


def _read(file: Path) -> Deployment:
    try:
        record = json.loads(file.read_bytes())
        return Deployment(**record | {"folder": Path(record["folder"])})
    except (ValueError, TypeError, KeyError) as error:
        raise UserError(f"{file} is damaged. Delete it, and run `deploy` for that study again.") from error


def deployment_of(folder: Path) -> Deployment | None:
    return next((each for each in deployments() if each.folder == folder.resolve()), None)
