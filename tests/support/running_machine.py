"""A rented machine on which Caddy and the units' commands really run, with Pebble as the authority.

All of them listen on loopback and talk only to each other. Under root, a unit's command runs as the unit's
user, in a mount namespace with the unit's own view of the folders, which is a copy of what systemd does.
"""

import json
import os
import shlex
import shutil
import signal
import ssl
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx

from attention_mnist.server.run import claim_port
from support.needs import missing
from support.rented_machine import ME, RESEARCHER, RentedMachine

_NO_WAY_OUT = {"HTTPS_PROXY": "http://127.0.0.1:9", "HTTP_PROXY": "http://127.0.0.1:9"}  # loopback is exempt


def until(condition):
    for _ in range(1200):
        with suppress(httpx.TransportError):
            if found := condition():
                return found
        time.sleep(0.1)
    raise AssertionError("It never happened.")


class RunningMachine(RentedMachine):
    def __init__(self, root, monkeypatch):
        super().__init__(root, monkeypatch)
        if not all(map(shutil.which, ("caddy", "pebble", "pebble-challtestsrv"))):
            missing("needs caddy and pebble")
        self.real |= {"caddy", "/bin/chown"}
        self.processes, self.home = {}, root / "var"
        self.home.mkdir()
        for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME"):
            monkeypatch.setenv(name, str(self.home))
        self.trusted = self.home / "root.pem"

    def start_authority(self):
        acme, management, dns, dns_management, admin = (
            f"127.0.0.1:{claim_port('127.0.0.1', 0)}" for _ in range(5)
        )
        certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=pebble"
        certify += " -keyout key.pem -out own.pem -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(certify.split(), cwd=self.home, check=True, capture_output=True)
        settings = {
            "listenAddress": acme,
            "managementListenAddress": management,
            "certificate": "own.pem",
            "privateKey": "key.pem",
            "httpPort": self.http_port,
            "tlsPort": self.https_port,
        }
        (self.home / "pebble.json").write_text(json.dumps({"pebble": settings}))
        only_dns = ["-http01=", "-https01=", "-tlsalpn01=", "-defaultIPv6="]
        self.spawn(
            "dns", ["pebble-challtestsrv", f"-dns01={dns}", f"-management={dns_management}", *only_dns]
        )
        quick = {"PEBBLE_VA_NOSLEEP": "1", "PEBBLE_WFE_NONCEREJECT": "0"}
        self.spawn("pebble", ["pebble", "-config=pebble.json", f"-dnsserver={dns}"], os.environ | quick)
        own = ssl.create_default_context(cafile=self.home / "own.pem")
        self.trusted.write_text(until(lambda: httpx.get(f"https://{management}/roots/0", verify=own).text))
        self.directory = f"https://{acme}/dir"
        self.caddyfile.write_text(f"""# The lab's own.
{{
	admin {admin}
	default_bind 127.0.0.1
	http_port {self.http_port}
	https_port {self.https_port}
	ocsp_stapling off
	cert_issuer acme {{
		dir {self.directory}
		test_dir {self.directory}
		trusted_roots {self.home}/own.pem
	}}
}}

:{self.http_port} {{
	respond "The lab's page"
}}
""")

    def start(self, unit):
        if unit == "caddy.service":
            self._start_caddy()
        elif unit.endswith(".service") and unit not in self.processes:
            for words in self.setting(unit, "ExecStartPre"):
                subprocess.run([words[0].lstrip("-+"), *words[1:]], check=False)
            process = self.spawn(unit, self._confined(unit), self._environment(unit))
            if self.setting(unit, "Type") == [["oneshot"]]:
                assert process.wait() == 0, self.log(unit)
                del self.processes[unit]
                return
        super().start(unit)

    def stop(self, unit, how=signal.SIGTERM):
        if process := self.processes.pop(unit, None):
            process.send_signal(how)
            process.wait()
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        super().stop(unit)

    def close(self):
        for name in list(self.processes):
            self.stop(name, signal.SIGKILL)

    def spawn(self, name, words, environment=None):
        with (self.home / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(
                words, cwd=self.home, env=environment, stdout=log, stderr=log, start_new_session=True
            )
        return self.processes[name]

    def log(self, name):
        return (self.home / f"{name}.log").read_text()

    def _start_caddy(self):
        config = ["--adapter=caddyfile", f"--config={self.caddyfile}"]
        apps = json.loads(self._run("caddy", "adapt", *config))["apps"]
        issuers = [each for policy in apps["tls"]["automation"]["policies"] for each in policy["issuers"]]
        assert {(each["ca"], each["test_ca"]) for each in issuers} == {(self.directory, self.directory)}
        if "caddy.service" in self.processes:
            self._run("caddy", "reload", *config)
        else:
            self.spawn(
                "caddy.service", ["caddy", "run", *config], os.environ | _NO_WAY_OUT | {"no_proxy": ""}
            )

    def _environment(self, unit):
        [[secrets]], [words] = self.setting(unit, "EnvironmentFile"), self.setting(unit, "Environment")
        if (file := self.root / secrets.lstrip("-/")).exists():
            words += shlex.split(file.read_text(), comments=True)
        return {"PATH": "/usr/bin:/bin"} | dict(word.split("=", 1) for word in words) | _NO_WAY_OUT

    def _confined(self, unit):
        [command] = self.setting(unit, "ExecStart")
        assert self.setting(unit, "User") == [[RESEARCHER.pw_name]]
        if ME.pw_uid:
            return command
        binds = [("rw", *each) for each in self.setting(unit, "BindPaths")]
        binds = [("ro", *each) for each in self.setting(unit, "BindReadOnlyPaths")] + binds
        script = ["set -e", "mount -t tmpfs tmpfs /mnt"]
        for number, (_, path) in enumerate(binds):
            script += [f"mount --mkdir --bind {shlex.quote(path)} /mnt/{number}"]
        homes = [Path(each.removesuffix(":ro")) for each in self.setting(unit, "TemporaryFileSystem")[0]]
        script += [
            "cd /",
            *(f"mount -t tmpfs tmpfs {each}" for each in ("/tmp", "/var/cache")),
            *(f"mount -t tmpfs -o mode=0755 tmpfs {each}" for each in homes if each.is_dir()),
        ]
        for number, (mode, path) in enumerate(binds):
            script += [f"mount --mkdir --bind -o {mode} /mnt/{number} {shlex.quote(path)}"]
        account = f"--reuid={RESEARCHER.pw_uid} --regid={RESEARCHER.pw_gid} --clear-groups --no-new-privs"
        script += [f"exec setpriv {account} {shlex.join(command)}"]
        return ["unshare", "--mount", "--propagation=private", "sh", "-c", "\n".join(script)]
