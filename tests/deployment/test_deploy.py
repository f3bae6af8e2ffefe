"""`deploy` on a machine whose programs are stand-ins. test_on_loopback.py runs the real ones."""

import json
import os
import shutil
import socket
import subprocess
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from attention_mnist.core.deployment import caddyfile, checks, health, machine, services
from attention_mnist.core.deployment.record import Deployment, deployment_of
from attention_mnist.core.errors import UserError
from attention_mnist.core.settings.read import read_settings
from attention_mnist.core.study import Study
from attention_mnist.core.timed_backups import HOUR_S, timed_backup
from support.needs import missing
from support.rented_machine import DOMAIN, ME, SERVICE, RentedMachine
from support.storage import run

THEIRS = "# Ours\n:80 {\n\tfile_server\n}\n"


@pytest.fixture
def rented(tmp_path, monkeypatch):
    rented = RentedMachine(tmp_path, monkeypatch)
    rented.caddyfile.write_text(THEIRS)
    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setattr(services, "require_served_at", lambda *_: None)
    return rented


@pytest.fixture
def folder(rented):
    return Study.create(rented.root / "root/my study")


def deploy(folder, *options, domain=DOMAIN):
    return run("deploy", folder, "--domain", domain, "--yes", *options)


def test_it_shows_what_it_will_change_and_changes_nothing_until_told(rented, folder):
    before = rented.files()
    asked = run("deploy", folder, "--domain", DOMAIN, input="n\n")
    assert asked.exit_code == 1 and rented.files() == before and not rented.active
    for words in (SERVICE, "/etc/caddy/Caddyfile", f"public_url to https://{DOMAIN}", "no Prolific token"):
        assert words in asked.stderr


def test_running_it_again_changes_nothing_and_keeps_the_token_and_the_choices(rented, folder, monkeypatch):
    monkeypatch.setenv("PROLIFIC_API_TOKEN", 'se"cr$t\n')
    first = deploy(folder, "--top-up", "--port", 8765, "--json")
    assert json.loads(first.stdout)["url"] == read_settings(folder / "study.toml").server.public_url
    secrets = rented.root / f"etc/attention-mnist/{DOMAIN}.env"
    assert [path for path, content in rented.files().items() if b"cr\\$t" in content] == [secrets]
    assert secrets.stat().st_mode & 0o777 == 0o600 and "cr$t" not in first.output
    assert secrets.read_text().endswith('\nPROLIFIC_API_TOKEN="se\\"cr\\$t"\n')
    assert rented.setting(SERVICE.replace(".service", "-sync.service"), "ExecStart")[0][-1] == "--top-up"
    assert rented.enabled == {SERVICE, "caddy.service", *deployment_of(folder).timers} <= rented.active

    monkeypatch.delenv("PROLIFIC_API_TOKEN")
    rented.stop(SERVICE)
    before, again = rented.files(), deploy(folder)
    assert (again.exit_code, rented.files()) == (0, before)
    assert "Write" not in again.stderr and "no Prolific token" not in again.stderr


def test_a_study_whose_owner_is_root_or_nobody_known_gets_an_account(rented, folder):
    stranger = 54_321 if ME.pw_uid == 0 else ME.pw_uid
    for name, owner in [(DOMAIN, ME.pw_uid), ("second.example.test", stranger)]:
        os.chown(study := Study.create(folder.with_name(name)), owner, -1)
        user = json.loads(deploy(study, "--json", domain=name).stdout)["user"]
        added = [words[-1] for words in rented.commands if words[0] == "useradd"]
        assert user in added if ME.pw_uid == 0 else (user, added) == (ME.pw_name, [])
        assert user != "root" and len(user) <= 32


def test_root_hands_over_only_the_study_that_a_command_names(rented, folder, monkeypatch):
    deploy(folder)
    deploy(second := Study.create(folder.with_name("my study 2")), domain="second.example.test")
    monkeypatch.setattr("attention_mnist.core.files.is_root", lambda: True)
    monkeypatch.chdir(folder.parent)
    for words, wanted in [
        (("status", second.name), [second]),
        (("stimuli", "list", f"--study={folder}"), [folder]),
        (("ledger", second, "--out", folder / "ledger.csv"), [folder, second]),
        (("texts",), []),
    ]:
        rented.commands.clear()
        run(*words)
        assert sorted(each[-1] for each in rented.commands if each[0] == "/bin/chown") == [*map(str, wanted)]


def test_two_studies_share_a_machine_and_leave_it_as_it_was(rented, folder):
    second = Study.create(folder.with_name("second"))
    assert f"{DOMAIN} already serves {folder}" in (deploy(folder) and deploy(second)).stderr
    assert "--remove` first" in deploy(folder, domain="second.example.test").stderr
    port = deployment_of(folder).port
    assert f"Port {port} is taken" in deploy(second, "--port", port, domain="second.example.test").stderr
    assert json.loads(deploy(second, "--json", domain="second.example.test").stdout)["port"] != port

    data = (folder / "study.db").read_bytes()
    assert run("deploy", folder, "--remove", "--yes").exit_code == 0
    left = rented.caddyfile.read_text()
    assert DOMAIN not in left and "second.example.test {" in left and "output discard" in left
    assert SERVICE not in rented.active | rented.enabled and (folder / "study.db").read_bytes() == data
    assert f"not deployed on this machine. {second} is" in run("deploy", folder, "--remove").stderr
    shutil.rmtree(second)
    assert run("deploy", second, "--remove", "--yes").exit_code == 0
    assert [path for path in rented.files() if not path.is_relative_to(folder)] == [rented.caddyfile]
    assert rented.caddyfile.read_text() == THEIRS


def test_a_moved_study_takes_its_name_along(folder):
    deploy(folder)
    assert deploy(moved := folder.rename(folder.with_name("moved"))).exit_code == 0
    assert deployment_of(moved).domain == DOMAIN and not deployment_of(folder)


def test_each_obstacle_gets_its_remedy_and_nothing_is_changed(rented, folder, monkeypatch):
    before = rented.files()

    def refusal(*options, study=folder, domain=DOMAIN):
        refused = deploy(study, *options, domain=domain)
        assert refused.exit_code == 1 and not rented.active and refused.stderr.count("\n") <= 2
        assert {path: content for path, content in rented.files().items() if path in before} == before
        assert not (rented.root / "etc/attention-mnist").exists()
        return refused.stderr

    assert "add an A record that leads to 203.0.113.7" in refusal(domain="unknown.example.test")
    rented.names["old.example.test"] = ["198.51.100.1"]
    assert "Set its A record to 203.0.113.7" in refusal(domain="old.example.test")
    rented.names["old.example.test"] = ["203.0.113.7", "2001:db8::1"]
    assert "Delete its AAAA record" in refusal(domain="old.example.test")
    with socket.create_server(("127.0.0.1", rented.https_port)):
        assert f"Caddy needs port {rented.https_port}, which py" in refusal()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another with --port" in refusal("--port", taken.getsockname()[1])
    assert "folder of its own" in refusal(study=Study.create(rented.root / "home/anna"))
    assert "empties the folder" in refusal(study=Study.create(rented.root / "tmp/study"))
    assert "Rename it" in refusal(study=Study.create(folder.with_name("a\nExecStart=b")))
    (faulty := Study.create(folder.with_name("faulty"))).joinpath("consent.md").unlink()
    assert "consent.md is missing" in refusal(study=faulty)
    monkeypatch.setattr(shutil, "which", lambda name: name != "caddy")
    assert "sudo apt install caddy" in refusal()
    (rented.root / "run/systemd/system").rmdir()
    assert "does not run systemd" in refusal()
    monkeypatch.setattr(checks, "is_root", lambda: False)
    assert "Run it as: sudo /" in refusal()


def test_the_service_can_reach_what_lies_under_root(rented, folder):
    """systemd gives the /root of ProtectHome the mode 0700, and a TemporaryFileSystem 0755."""
    deploy(folder)
    assert not rented.setting(SERVICE, "ProtectHome")
    assert rented.setting(SERVICE, "TemporaryFileSystem") == [["/home:ro", "/root:ro", "/run/user:ro"]]


def test_a_folder_that_the_account_cannot_enter_is_named(tmp_path, monkeypatch):
    (venv := tmp_path / "venv").mkdir(mode=0o700)
    (lab := tmp_path / "lab").mkdir(mode=0o750)
    monkeypatch.setattr(checks, "installation", lambda: [venv])
    checks.require_within_reach(lab / "study", ME.pw_name)
    with pytest.raises(UserError, match=rf"chmod -R o\+rX {venv}"):
        checks.require_within_reach(lab / "study", "am-to-be-made")
    monkeypatch.setattr(checks, "is_hidden", lambda _: False)
    with pytest.raises(UserError, match=r"cannot enter .* chmod o\+x"):
        checks.require_within_reach(lab / "study", "am-to-be-made")


def test_behind_a_providers_router_the_name_is_shown_for_checking(rented):
    rented.addresses, rented.names[DOMAIN] = "172.31.5.9", ["198.51.100.1"]
    assert "leads to 198.51.100.1. Check that" in checks.check_name(DOMAIN)[0]


def test_a_caddyfile_that_caddy_refuses_is_put_back(rented, folder):
    rented.failing.add("caddy.service")
    assert "journalctl -u caddy" in deploy(folder).stderr and rented.caddyfile.read_text() == THEIRS
    rented.failing.clear()
    assert deploy(folder).exit_code == 0


def test_an_address_that_never_answers_names_the_firewall(folder, monkeypatch):
    def only_on_loopback(_, url):
        if url.startswith("https"):
            raise UserError("timed out")

    monkeypatch.setattr(services, "require_served_at", only_on_loopback)
    monkeypatch.setattr(services, "PATIENCE_S", 0)
    assert "firewall lets ports 80 and 443 in" in deploy(folder).stderr


def test_doctor_finds_what_has_stopped(rented, folder):
    deploy(folder)
    deployment = deployment_of(folder)

    def fault(check, now_s=0):
        with pytest.raises(UserError) as raised:
            check(deployment, now_s)
        return str(raised.value)

    assert "no timed backup" in fault(health.backups)
    with Study.open(folder) as study:
        timed_backup(study)
    assert "is 5 hours old" in fault(health.backups, time.time() + 5.2 * HOUR_S)
    rented.failing.add(deployment.job("sync"))
    assert "The last timed `sync` failed" in fault(health.service)
    rented.enabled.remove("caddy.service")
    assert "caddy.service would not start after a reboot" in fault(health.service)
    rented.stop(SERVICE)
    assert f"{SERVICE} is not running" in fault(health.service)


def test_out_only_writes_files_and_systemd_reads_them_as_they_are_meant(tmp_path, monkeypatch):
    analyze = shutil.which("systemd-analyze") or missing("needs systemd")
    monkeypatch.setattr(machine, "ROOT", tmp_path)
    monkeypatch.setattr(machine, "run", None)
    monkeypatch.setenv("PROLIFIC_API_TOKEN", "t0ken")
    folder, out = Study.create(tmp_path / "Anna's 100%h: ü"), tmp_path / "out"
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    assert [deploy(folder, "--out", out).exit_code for _ in range(2)] == [0, 0]
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before
    assert not any("t0ken" in file.read_text() for file in out.iterdir())
    units = [*out.glob("*.service"), *out.glob("*.timer")]
    verified = subprocess.run([analyze, "verify", *units], capture_output=True, text=True)
    assert (len(units), verified.returncode) == (5, 0) and "attention-mnist" not in verified.stderr
    environment = os.environ | {"SYSTEMD_LOG_LEVEL": "debug"}
    read = subprocess.run([analyze, "verify", out / SERVICE], capture_output=True, text=True, env=environment)
    assert f"BindPaths: {folder}:{folder}:" in read.stdout and f'serve "{folder}" --port' in read.stdout
    assert "nothing is overwritten" in deploy(folder, "--out", out, "--port", 9000).stderr


@pytest.mark.parametrize("typed", ["study.example.org", " HTTPS://Study.Example.org/", "study.example.org."])
def test_a_name_may_be_pasted(typed):
    assert checks.domain_from(typed) == "study.example.org"
    assert checks.domain_from(typed.replace("tudy", "tüdy")) == "xn--stdy-1ra.example.org"


@pytest.mark.parametrize(
    "typed",
    ["localhost", "203.0.113.7", "a.org:8443", "a.org/x", "*.a.org", "a.org {", "../a.org", "ü ü.org", ""],
)
def test_what_is_no_name_is_refused(typed):
    with pytest.raises(UserError, match="needs a name such as"):
        checks.domain_from(typed)


@given(
    st.lists(st.sampled_from(["# a {\n", "\n", "  # b\r\n"])).map("".join),
    st.sampled_from(["", "{\n\temail a@b.test\n}\n", "{ # options\r\n\tdebug\r\n}\r\n"]),
    st.lists(st.sampled_from(["a.test {\n\trespond \udce9\n}\n", "(part) {\r\n}\r\n", "import x/*\n"])).map(
        "".join
    ),
    st.permutations(["a.org", "a.org.uk", "b.a.org"]),
)
def test_a_caddyfile_survives_any_coming_and_going(comments, options, sites, names):
    text = theirs = comments + options + sites
    for port, name in enumerate(names * 2):
        text = caddyfile.with_site(text, Deployment(name, None, "user", port))
    assert [text.count(each) for each in ("reverse_proxy 127", "output discard")] == [3, 1]
    assert sum(line.startswith("{") for line in text.splitlines()) == 1
    for name in sorted(names):
        assert "output discard" in text
        text = caddyfile.without_site(text, name)
    assert text == theirs
