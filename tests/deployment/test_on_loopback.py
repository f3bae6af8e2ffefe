"""From `deploy` to a participant's code, with Caddy, Pebble, Chromium and the units' own commands."""

import json
import os
import signal
from contextlib import closing

import httpx
import pytest

from attention_mnist.core.deployment import caddyfile, health
from attention_mnist.core.deployment.record import deployment_of
from attention_mnist.core.errors import UserError
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.study import Study
from attention_mnist.server.run import claim_port
from support.browser import launch_chromium
from support.player import Player
from support.rented_machine import DOMAIN, RESEARCHER, SERVICE
from support.running_machine import RunningMachine, until
from support.storage import run

URL = f"https://{DOMAIN}"
VISITOR = "127.0.0.77"


@pytest.fixture
def rented(tmp_path, monkeypatch):
    with closing(RunningMachine(tmp_path, monkeypatch)) as machine:
        machine.start_authority()
        yield machine


def visitor(address):
    return httpx.Client(base_url=URL, transport=httpx.HTTPTransport(local_address=address), timeout=60)


def test_a_deployed_study_stays_up_and_logs_no_address(rented, playwright, monkeypatch):
    settings = {"task": {"episodes": 1}, "session": {"trials": 1}, "server": {"arrivals_per_minute": 5}}
    folder = Study.create(
        rented.root / "home/anna/Anna's 100% $study", settings=Settings.model_validate(settings)
    )
    os.chown(folder, RESEARCHER.pw_uid, -1)
    as_found = rented.caddyfile.read_bytes()
    monkeypatch.setenv("SSL_CERT_FILE", str(rented.trusted))
    done = run("deploy", folder, "--domain", DOMAIN, "--port", claim_port("127.0.0.1", 0), input="y\n")
    assert done.exit_code == 0, (done.output, rented.log(SERVICE))
    assert "set VALID by completed challenge" in rented.log("pebble")

    findings = {
        each["subject"]: each for each in json.loads(run("doctor", folder, "--json").stdout)["findings"]
    }
    for subject in ("public URL", "service", "certificate", "backups"):
        assert findings[subject]["verdict"] == "ok", findings[subject]
    with pytest.raises(UserError, match="should have renewed it"):
        health.certificate(deployment_of(folder), 2**32)
    with pytest.raises(UserError, match="ambiguous site definition"):
        caddyfile.require_valid(f"{rented.caddyfile.read_text()}{DOMAIN} {{\n}}\n")
    plain = f"http://127.0.0.1:{rented.http_port}"
    assert httpx.get(plain).text == "The lab's page"
    assert httpx.get(plain, headers={"Host": DOMAIN}).headers["Location"].startswith(URL)

    with Study.open(folder) as study:
        batch = study.open_batch("live", 5)
    rules = f"--host-resolver-rules=MAP {DOMAIN}:443 127.0.0.1:{rented.https_port}, MAP * ~NOTFOUND"
    with closing(launch_chromium(playwright, rules, "--no-proxy-server")) as browser:
        page = browser.new_page(ignore_https_errors=True)  # `doctor` has checked the chain
        player = Player(page).open(URL + batch.path).play_session(until="trial")
        rented.stop(SERVICE, signal.SIGKILL)
        with visitor(VISITOR) as client, pytest.raises(httpx.ReadTimeout):
            client.get(f"{batch.path}?PROLIFIC_PID=SECRETID", timeout=0.3)
        rented.start(SERVICE)
        assert player.play_session().code

        page.goto(run("dashboard", folder).stdout.strip())
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url(f"{URL}/dashboard/")
        assert page.context.cookies()[0]["secure"]

    with visitor(VISITOR) as client, visitor("127.0.0.78") as other:
        arrive = {"url": "/api/arrive", "json": {"link": batch.link_code, "query": {}}}
        forged = [client.post(**arrive, headers={"X-Forwarded-For": f"192.0.2.{n}"}) for n in range(11)]
        assert {each.status_code for each in forged} == {200, 429}  # even if a new minute began
        assert other.post(**arrive).status_code == 200
        assert "max-age" in forged[0].headers["Strict-Transport-Security"]

        assert run("backup", folder).exit_code == 0
        assert {path.lstat().st_uid for path in folder.rglob("*")} == {RESEARCHER.pw_uid}
        rented.start(SERVICE.replace(".service", "-sync.service"))

        rented.stop(SERVICE)
        rented.caddyfile.write_text(rented.caddyfile.read_text().replace("duration 10s", "duration 1ms"))
        rented.start("caddy.service")
        assert until(lambda: client.get(f"{batch.path}?PROLIFIC_PID=SECRETID")).status_code == 502
    for log in map(rented.log, ("caddy.service", SERVICE)):
        assert log and VISITOR not in log and "SECRETID" not in log and batch.link_code not in log

    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(UserError, match="shows no valid certificate"):
        health.certificate(deployment_of(folder), 0)
    assert run("deploy", folder, "--remove", "--yes").exit_code == 0
    assert rented.caddyfile.read_bytes() == as_found
