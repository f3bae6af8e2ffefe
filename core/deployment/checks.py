"""What would stop a deployment, found before anything is changed."""

import re
import shlex
import shutil
import socket
import sys
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from pathlib import Path

import httpx

from attention_mnist.core.deployment import machine
from attention_mnist.core.deployment.ownership import may_enter
from attention_mnist.core.deployment.units import installation, is_hidden
from attention_mnist.core.errors import UserError
from attention_mnist.core.files import is_root

_LABEL = "[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
_LONGEST_NAME = 200  # it is part of file names
_PROGRAMS = {"caddy": "caddy", "ss": "iproute2"}  # and their packages
_BEHIND_A_ROUTER = [
    ip_network(each) for each in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10")
]


def domain_from(typed: str) -> str:
    """Also takes it as an address bar shows it."""
    name = re.sub(r"^https?://|\.?/?$", "", typed.strip().lower())
    try:
        if not name.isascii():
            name = httpx.URL(host=name).raw_host.decode()
    except httpx.InvalidURL:
        name = ""
    if len(name) > _LONGEST_NAME or not re.fullmatch(rf"(?:{_LABEL}\.)+(?=[a-z]){_LABEL}", name):
        raise UserError(
            f"--domain needs a name such as study.example.org, with no port or path, and {typed!r} is none. "
            "A certificate cannot be had for a bare address."
        )
    return name


def require_rights() -> None:
    if not is_root():
        again = shlex.join([sys.executable, "-m", "attention_mnist.cli"])  # sudo has a PATH of its own
        raise UserError(f"This changes the machine, which only root may. Run it as: sudo {again} deploy ...")


def require_programs() -> None:
    if not machine.path("/run/systemd/system").is_dir():
        raise UserError(
            "This machine does not run systemd. Use a Debian or Ubuntu server, or write the files with --out."
        )
    if missing := [package for program, package in _PROGRAMS.items() if not shutil.which(program)]:
        raise UserError(f"A package is missing. Run: sudo apt update && sudo apt install {' '.join(missing)}")


def require_own_folder(folder: Path) -> None:
    """The service may write all that is in it."""
    homes = [machine.path("/root"), *machine.path("/home").glob("*")]
    if held := next((each for each in [*installation(), *homes] if each.is_relative_to(folder)), None):
        raise UserError(f"The service could change {held}. Move the study into a folder of its own.")
    if any(folder.is_relative_to(machine.path(each)) for each in ("/tmp", "/var/tmp")):
        raise UserError(f"The system empties the folder that holds {folder}. Move the study to your home.")


def require_within_reach(folder: Path, user: str) -> None:
    """A strict umask, or a private folder on the way, would keep the service from starting."""
    program = installation()
    above = {parent for each in (folder, *program) if not is_hidden(each) for parent in each.parents}
    for closed in (each for each in sorted({*above, *program}) if not may_enter(user, each)):
        opening = "-R o+rX" if closed in program else "o+x"
        raise UserError(
            f"The service's account, {user}, cannot enter {closed}. "
            f"Run: sudo chmod {opening} {shlex.quote(str(closed))}"
        )


def listeners(port: int) -> set[str]:
    """The names of the programs that have this port."""
    lines = machine.run("ss", "-Hltnp", f"sport = :{port}").splitlines()
    return {found[1] if (found := re.search(r'\(\("(.+?)"', line)) else "another program" for line in lines}


def require_web_ports() -> None:
    for port in machine.WEB_PORTS:
        if others := listeners(port) - {"caddy"}:
            raise UserError(
                f"Caddy needs port {port}, which {(other := min(others))} has. If nothing needs that, run "
                f"`sudo systemctl disable --now {other}`. To keep it, serve the study behind it: see "
                "docs/deploy-a-study.md."
            )


def check_name(domain: str) -> list[str]:
    """Raises if it leads elsewhere. Returns what cannot be told from here."""
    own = [ip_address(each) for each in machine.run("hostname", "--all-ip-addresses").split()]
    public = [each for each in own if each.version == 4 and not _is_behind_a_router(each)]
    here = str(public[0]) if public else "the public address that your provider shows"
    try:
        found = {ip_address(each[4][0]) for each in socket.getaddrinfo(domain, 443, type=socket.SOCK_STREAM)}
    except socket.gaierror as error:
        raise UserError(
            f"The name {domain} is not known. Where its domain is managed, add an A record that leads to "
            f"{here}. Wait a few minutes, and run this again."
        ) from error
    # /etc/hosts often gives the machine's own name a loopback address.
    elsewhere = sorted((each for each in found if each not in own and not each.is_loopback), key=str)
    for address in elsewhere:
        if address.version == 6 or public:
            remedy = f"Set its A record to {here}" if address.version == 4 else "Delete its AAAA record"
            raise UserError(
                f"{domain} leads to {address}, which is not this machine. {remedy}, and wait a few minutes. "
                "If your provider passes that address on to this machine, add --skip-name-check."
            )
    return [f"{domain} leads to {each}. Check that this is {here} for this machine." for each in elsewhere]


def _is_behind_a_router(address: IPv4Address | IPv6Address) -> bool:
    return any(address in network for network in _BEHIND_A_ROUTER)
