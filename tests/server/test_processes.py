"""`serve` and `pilot` as real processes."""

import os
import re
import shutil
import signal
import socket
import ssl
import subprocess
import time
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from attention_mnist.core.study import Study
from attention_mnist.server.run import _Turns, claim_port
from attention_mnist.simulation.local_server import local_server
from support.commands import COMMAND, running
from support.data import CHECKOUT
from support.needs import missing
from support.studies import Person


def wait_until_listening(port, listening=True):
    for _ in range(600):
        with socket.socket() as probe:
            if (probe.connect_ex(("127.0.0.1", port)) == 0) == listening:
                return True
        time.sleep(0.05)
    return False


def test_serve_logs_no_secrets_stops_cleanly_and_goes_on_after_a_restart(make_study):
    study = make_study(task={"episodes": 2}, session={"trials": 1})
    batch = study.open_batch("live", 1)
    person, logs = Person(study, batch, {"workerId": "AWORKER"}), ""
    for step in (lambda: person.go_to("trial").click(), person.finish):
        with running("serve", study.folder, "--port", "0") as server:
            with httpx.Client(base_url=server.stdout.readline().split()[-1]) as person.client:
                assert person.client.get(batch.path, params={"workerId": "AWORKER"}).status_code == 200
                step()
            server.terminate()
            logs += "".join(server.communicate())
            assert server.returncode == 0 and "panicked" not in logs
    assert "live session 1: finished after 1 trials" in logs
    for secret in (person.token, person.state["code"], batch.link_code, "AWORKER", "127.0.0.1"):
        assert secret not in logs


def test_on_postgresql_two_processes_serve_but_speak_once(tmp_path, postgresql_url):
    folder = Study.create(tmp_path / "study")
    (folder / "study.toml").write_text(f"[server]\ndatabase = '{postgresql_url}'")
    with running("serve", folder, "--port", "0") as server:
        assert httpx.get(server.stdout.readline().split()[-1] + "/health").status_code == 200
        assert len(Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()) >= 2
        server.terminate()
        assert "Serving" not in server.communicate()[0] and server.returncode == 0
    (folder / "study.toml").write_text(f"titel = 'A'\n[server]\ndatabase = '{postgresql_url}'")
    with running("serve", folder, "--port", "0") as server:
        assert server.communicate()[1].count("Error: ") == 1 and server.returncode == 1


def test_processes_that_a_hangup_starts_anew_get_a_turn_and_stay_silent():
    said = []
    with closing(_Turns(2)) as turns:
        for _ in range(5):
            with turns.take() as speaks:
                said.append(speaks)
    assert said == [False, True, False, False, False]


def test_a_stopped_server_leaves_all_its_data_in_study_db(tmp_path):
    with local_server(folder := Study.create(tmp_path / "study")) as url:
        assert httpx.get(f"{url}/health").status_code == 200
        assert (folder / "study.db-wal").exists()
    assert [path.name for path in folder.glob("study.db*")] == ["study.db"]


def test_a_killed_command_leaves_no_server_behind(make_study):
    with running("serve", make_study().folder, "--port", port := claim_port("127.0.0.1", 0)) as server:
        server.stdout.readline()
        server.kill()
        assert wait_until_listening(port, listening=False)


def test_a_taken_port_or_a_faulty_study_gives_one_line(make_study):
    study = make_study()
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as other:
        taken = other.getsockname()[1]
        (study.folder / "study.toml").write_text("[task]\nepisods = 3")
        for port, message in ((taken, "already in use"), (0, "Did you mean 'episodes'?")):
            command = [*COMMAND, "serve", study.folder, "--port", str(port)]
            result = subprocess.run(command, capture_output=True, text=True, timeout=120)
            assert result.returncode == 1 and message in result.stderr and result.stderr.count("\n") == 1


def test_pilot_makes_a_study_opens_the_browser_and_says_what_comes_next(tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(
        f'#!/bin/sh\necho "$1" > {tmp_path}/opening && mv {tmp_path}/opening {tmp_path}/opened\n'
    )
    browser.chmod(0o755)
    with running("pilot", "--port", "0", cwd=tmp_path, env=os.environ | {"BROWSER": str(browser)}) as pilot:
        url = pilot.stdout.readline().split()[-1]
        assert httpx.get(url.partition("/join")[0], follow_redirects=True).url == url
        for _ in range(600):
            time.sleep(0 if (tmp_path / "opened").exists() else 0.05)
        os.killpg(pilot.pid, signal.SIGINT)  # as Ctrl+C does
        output, errors = pilot.stdout.read(), pilot.stderr.read()
        assert (pilot.wait(), errors) == (0, "")
    assert (tmp_path / "opened").read_text().strip() == url
    assert str(tmp_path / "pilot-study") in output and "export pilot-study --format csv" in output
    Study.open(tmp_path / "pilot-study").close()


@pytest.fixture
def nginx():
    return shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin") or missing("needs nginx")


def test_the_documented_https_recipe_carries_a_whole_session(make_study, nginx, tmp_path):
    study = make_study(task={"episodes": 1}, session={"trials": 1})
    certify = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout privkey.pem -out fullchain.pem -subj /CN=test"
    )
    subprocess.run([*certify.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True)
    recipe = re.search(r"```nginx\n(.*?)```", (CHECKOUT / "docs/deploy-a-study.md").read_text(), re.DOTALL)[1]
    with local_server(study.folder) as upstream:
        port = claim_port("127.0.0.1", 0)
        for public, local in [
            ("listen 443", f"listen 127.0.0.1:{port}"),
            ("/etc/letsencrypt/live/study.example.org", str(tmp_path)),
            ("http://127.0.0.1:8000", upstream),
        ]:
            recipe = recipe.replace(public, local)
        scratch = "".join(
            f"{name}_temp_path {name};" for name in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        )
        (tmp_path / "nginx.conf").write_text(
            f"daemon off; master_process off; pid pid; events {{}} http {{ {scratch} {recipe} }}"
        )
        with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
            try:
                assert wait_until_listening(port)
                trust = ssl.create_default_context(cafile=tmp_path / "fullchain.pem")
                with httpx.Client(base_url=f"https://127.0.0.1:{port}", verify=trust) as client:
                    assert client.get("/health").json()["study"] == study.id
                    assert Person(study, study.open_batch("live", 1), client=client).finish()["code"]
            finally:
                proxy.terminate()
