"""A machine to deploy on, under a temporary root. Nothing here changes this one's services, users or /etc.

`systemctl`, `useradd`, `hostname` and name look-ups are stand-ins. Units are only noted as started,
unless a subclass runs them.
"""

import os
import pwd
import shlex
import socket
from pathlib import Path

from attention_mnist.core.deployment import checks, machine, services
from attention_mnist.core.errors import UserError
from attention_mnist.server.run import claim_port

DOMAIN = "study.example.test"
SERVICE = f"attention-mnist-{DOMAIN}.service"
ME = pwd.getpwuid(os.geteuid())
RESEARCHER = pwd.getpwnam("nobody") if ME.pw_uid == 0 else ME


class RentedMachine:
    def __init__(self, root, monkeypatch):
        self.root, self.caddyfile = root, root / "etc/caddy/Caddyfile"
        self.http_port, self.https_port = claim_port("127.0.0.1", 0), claim_port("127.0.0.1", 0)
        self.addresses = "203.0.113.7 2001:db8::7"  # only ever compared, and never connected to
        self.names = {DOMAIN: ["127.0.0.1"], "second.example.test": ["127.0.0.1"]}
        self.active, self.enabled, self.failing, self.commands = set(), set(), set(), []
        self.real = {"ss"}  # the programs that do run
        for folder in ("run/systemd/system", "etc/caddy", "root", "home/anna"):
            (root / folder).mkdir(parents=True)
        self._run, self._look_up = machine.run, socket.getaddrinfo
        monkeypatch.setattr(machine, "ROOT", root)
        monkeypatch.setattr(machine, "WEB_PORTS", (self.http_port, self.https_port))
        monkeypatch.setattr(machine, "run", self.run)
        monkeypatch.setattr(checks, "is_root", lambda: True)
        monkeypatch.setattr(services, "PATIENCE_S", 120)
        monkeypatch.setattr(socket, "getaddrinfo", self.look_up)
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.delenv("PGPASSWORD", raising=False)

    def look_up(self, host, port, *_, **__):
        if host == "127.0.0.1":
            return self._look_up(host, port, type=socket.SOCK_STREAM)
        if host not in self.names:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [
            (socket.AF_INET, socket.SOCK_STREAM, 0, "", (each, self.https_port)) for each in self.names[host]
        ]

    def run(self, *words):
        self.commands.append(words := tuple(map(str, words)))
        if words[0] in self.real:
            return self._run(*words)
        if words[0] == "systemctl":
            return self.systemctl(words[1], [each for each in words[2:] if each[0] != "-"], "--now" in words)
        return self.addresses if words[0] == "hostname" else ""

    def systemctl(self, verb, units, now):
        for unit in units:
            known = unit == "caddy.service" or self.unit_file(unit).exists()
            if verb == "show":
                state = "active" if unit in self.active else "failed" if unit in self.failing else "inactive"
                at_boot = "enabled" if unit in self.enabled else "disabled" * known
                return f"ActiveState={state}\nUnitFileState={at_boot}\n"
            assert known, unit
            if verb in ("enable", "disable"):
                (self.enabled.add if verb == "enable" else self.enabled.discard)(unit)
            if verb == "stop" or (verb == "disable" and now):
                self.stop(unit)
            elif verb != "enable" or now:
                if unit in self.failing:
                    raise UserError(f"Job for {unit} failed.")
                self.start(unit)
        return ""

    def start(self, unit):
        self.active.add(unit)

    def stop(self, unit):
        self.active.discard(unit)

    def unit_file(self, unit):
        return self.root / "etc/systemd/system" / unit

    def setting(self, unit, key):
        """The words of each line that sets it."""
        lines = self.unit_file(unit).read_text().replace("%%", "%").splitlines()
        values = [line.partition("=")[2] for line in lines if line.startswith(f"{key}=")]
        return [
            shlex.split(value.replace("$$", "$") if key.startswith("Exec") else value) for value in values
        ]

    def files(self):
        return {path: path.read_bytes() for path in Path(self.root).rglob("*") if path.is_file()}
