import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from click.testing import CliRunner

from attention_mnist.cli.main import main
from attention_mnist.server.app import create_app
from attention_mnist.server.dashboard.logins import login_link
from support.researcher import Researcher
from support.studies import Clock, Person, api_client

HERE = "http://127.0.0.1"


def routes(study):
    """Every method and path of the dashboard."""
    urls = create_app(study, {}).url_map
    for rule in urls.iter_rules():
        if rule.endpoint.startswith("dashboard."):
            actions = sorted(rule._converters["action"].items) if "action" in rule.arguments else [None]
            for action in actions:
                path = rule.build({name: action if name == "action" else 1 for name in rule.arguments})[1]
                yield from ((method, path) for method in rule.methods)


def logged(study):
    with study.database.read() as tx:
        return [action for (action,) in tx.tuples("SELECT action FROM actions")]


def test_no_route_answers_without_a_login(make_study):
    study = make_study()
    Person(study, study.open_batch("pilot", 1, trials_only=True)).join()
    unused = httpx.URL(login_link(study, HERE)).params["token"]
    tried = [*routes(study), ("GET", "/dashboard"), ("GET", "/dashboard/unknown"), ("PUT", "/dashboard/")]
    assert len(tried) > 40
    client = api_client(study)
    for cookie in ("", f"dashboard-{study.id}=", f"dashboard-{study.id}={unused}"):
        for method, path in tried:
            response = client.request(method, path, headers={"Cookie": cookie})
            assert response.status_code == 401, (method, path)
            assert study.settings.title not in response.text
    assert logged(study) == []


def test_no_form_works_without_this_logins_key(make_study):
    study = make_study()
    Person(study, study.open_batch("pilot", 1, trials_only=True)).join()
    researcher, other = Researcher(study), Researcher(study)
    posts = [path for method, path in routes(study) if method == "POST" and "login" not in path]
    assert len(posts) == 8
    for key in ("", "é", other.form_key):
        for path in posts:
            assert researcher.client.post(path, data={"form_key": key, "reason": "x"}).status_code == 403
    assert logged(study) == ["sign in"] * 2


def test_a_link_works_once_and_the_login_on_any_server(make_study, database_setting):
    study = make_study(server={"database": database_setting})
    link, clients = login_link(study, HERE), [api_client(study) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        statuses = list(pool.map(lambda client: client.post(link).status_code, clients))
    assert sorted(statuses) == [303, 401, 401, 401]
    winner, other_server = clients[statuses.index(303)], api_client(study)
    assert winner.get(link, follow_redirects=True).status_code == 200
    other_server.cookies = winner.cookies
    assert other_server.get("/dashboard/").status_code == 200
    with study.database.read() as tx:
        assert winner.cookies[f"dashboard-{study.id}"] not in str(tx.all("SELECT * FROM logins"))


def test_scanners_and_previews_neither_use_a_link_up_nor_see_the_study(make_study):
    study = make_study()
    link, scanner = login_link(study, HERE), api_client(study)
    for method in ("HEAD", "GET", "OPTIONS", "GET"):
        response = scanner.request(method, link, follow_redirects=True)
        assert (response.status_code, dict(scanner.cookies)) == (200, {})
        assert study.settings.title not in response.text
    assert logged(study) == []
    assert "Overview" in api_client(study).post(link, follow_redirects=True).text
    assert scanner.get(link).status_code == 401


@pytest.mark.parametrize(("kind", "ending"), [(None, "."), ("pilot", ")."), ("pilot", "&utm_source=mail")])
def test_a_link_works_as_it_is_copied_from_a_mail(make_study, kind, ending):
    study = make_study()
    link, client = login_link(study, HERE, kind=kind) + ending, api_client(study)
    for _ in range(2):  # the second time, the browser is signed in already
        assert f"Overview · {kind or 'live'}" in client.post(link, follow_redirects=True).text


def test_links_and_logins_expire(make_study):
    study = make_study(clock=Clock())
    link, researcher = login_link(study, HERE), Researcher(study)
    study.clock.now_s += 24 * 3600
    assert api_client(study).get(link).status_code == 401
    assert researcher.get().status_code == 200
    study.clock.now_s += 6 * 24 * 3600
    assert researcher.get().status_code == 401


def test_signing_out_voids_the_cookie_itself(make_study):
    researcher = Researcher(make_study())
    kept = dict(researcher.client.cookies)
    researcher.post("logout")
    researcher.client.cookies = kept
    assert researcher.get().status_code == 401


@pytest.mark.parametrize("headers", [{}, {"X-Forwarded-Proto": "https"}, {"Host": "study.example.org"}])
def test_the_cookie(make_study, headers):
    study = make_study(server={"public_url": "https://study.example.org"})
    cookie = api_client(study).post(login_link(study, HERE), headers=headers).headers["Set-Cookie"]
    assert {"HttpOnly", "SameSite=Lax", "Path=/dashboard"} <= set(cookie.split("; "))
    assert ("Secure" in cookie) == bool(headers)


def test_the_command(make_study):
    study = make_study(server={"public_url": "https://study.example.org"})
    researcher = Researcher(study)

    def run(*options):
        return CliRunner().invoke(main, ["dashboard", str(study.folder), *options])

    assert run().stdout.startswith("https://study.example.org/dashboard/login?token=")
    assert run("--url", "http://localhost:9/join/x").stdout.startswith("http://localhost:9/dashboard/login?")
    assert "http://" in run("--url", "example.org").stderr
    earlier = run("--port", "8123").stdout.strip()
    link = json.loads(run("--port", "8123", "--kind", "pilot", "--sign-out-all", "--json").stdout)["url"]
    assert link.startswith("http://127.0.0.1:8123/")
    assert researcher.get().status_code == researcher.client.get(earlier).status_code == 401
    assert "Pilot sessions" in researcher.client.post(link, follow_redirects=True).text


def test_pilot_prints_a_working_link_after_the_participants(make_study):
    command = ["-m", "attention_mnist.cli", "pilot", make_study().folder, "--no-browser", "--port", "0"]
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE, text=True) as pilot:
        try:
            join, link = (pilot.stdout.readline().split()[-1] for _ in range(2))
            assert "/join/" in join
            assert "Overview" in httpx.post(link, follow_redirects=True, timeout=60).text
        finally:
            pilot.terminate()


def test_the_pages_load_no_heavy_library(make_study):
    study = make_study(session={"trials": 1})
    Person(study, study.open_batch("pilot", 1, trials_only=True)).finish()
    script = """
import sys
from attention_mnist.core.study import Study
from attention_mnist.server.app import create_app
from attention_mnist.server.dashboard.logins import login_link
study = Study.open(sys.argv[1])
client = create_app(study, {}).test_client()
client.post(login_link(study, ""))
for page in ("", "coverage", "results", "sessions", "sessions/1", "export"):
    assert client.get("/dashboard/" + page).status_code == 200
assert not {"pandas", "matplotlib", "scipy", "pyarrow"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, study.folder], check=True)
