"""A deployed study's files all belong to one account, and the service runs as that account."""

import hashlib
import os
import pwd
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from attention_mnist.core.deployment import machine
from attention_mnist.core.deployment.record import Deployment, deployments
from attention_mnist.core.errors import UserError


def account_for(folder: Path, domain: str) -> str:
    """The folder's owner, so that their own commands and editor go on working. In root's place, a new one."""
    with suppress(KeyError):  # `rsync -a` brings along the number of an account on the laptop
        if owner := folder.stat().st_uid:
            return pwd.getpwuid(owner).pw_name
    return f"am-{domain.partition('.')[0][:20]}-{hashlib.sha256(domain.encode()).hexdigest()[:6]}"


def has_account(user: str) -> bool:
    with suppress(KeyError):
        return bool(pwd.getpwnam(user))
    return False


def may_enter(user: str, folder: Path) -> bool:
    """By the folder's mode, since the account may be yet to be made."""
    found, needed = folder.stat(), stat.S_IXOTH
    with suppress(KeyError):
        if (account := pwd.getpwnam(user)).pw_uid == found.st_uid:
            needed = stat.S_IXUSR
        elif found.st_gid in os.getgrouplist(user, account.pw_gid):
            needed = stat.S_IXGRP
    return bool(found.st_mode & needed)


def useradd_command(user: str) -> list[str]:
    no_login = ["--home-dir", "/nonexistent", "--shell", "/usr/sbin/nologin"]
    return ["useradd", "--system", "--user-group", *no_login, user]


def chown_command(deployment: Deployment) -> list[str]:
    """It follows no link, which the service could have laid."""
    return ["/bin/chown", "--recursive", "--no-dereference", deployment.user, str(deployment.folder)]


def hand_over_studies(used: Sequence[Path]) -> None:
    """For root to call with the paths that it worked on. Each start of a service or a job does the same."""
    paths = [Path(os.path.realpath(path)) for path in used]  # unlike resolve(), it survives a loop of links
    with suppress(UserError):  # a damaged record, of which `doctor` tells
        for deployment in deployments():
            if any(path.is_relative_to(deployment.folder) for path in paths):
                with suppress(UserError):  # a file may go while it is being handed over
                    machine.run(*chown_command(deployment))
