import gzip
from contextlib import suppress

from attention_mnist.cli.recruiters import recruiters_for
from attention_mnist.core.recruiting.recruiter import OpenLink, PageOrigins
from attention_mnist.core.sessions.pilot_batch import pilot_batch
from attention_mnist.core.store.database import StoreUnavailable
from attention_mnist.core.store.facts import set_fact
from attention_mnist.server.app import create_app
from support.studies import Person


class Framing(OpenLink):
    def page_origins(self, batch):
        return PageOrigins(("https://market.example",), ("https://submit.example",))


def browse(study, path, recruiter=None, **options):
    client = create_app(study, {"link": recruiter or OpenLink()}).test_client()
    return client.get(path, buffered=True, **options)


def test_every_page_is_locked_down_and_sets_no_cookie(make_study):
    study = make_study()
    for path in (study.open_batch("live", 1).path, "/", "/join/guess", "/join/%00", "/static/base.css"):
        headers = browse(study, path).headers
        policy = headers["Content-Security-Policy"]
        assert (
            "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        )
        assert headers["Referrer-Policy"] == "no-referrer" and "Set-Cookie" not in headers


def test_only_the_batchs_marketplace_may_frame_its_page(make_study):
    study = make_study()
    policy = browse(study, study.open_batch("live", 1).path, Framing()).headers["Content-Security-Policy"]
    assert policy.endswith(
        "form-action 'self' https://submit.example; frame-ancestors https://market.example"
    )


def test_the_front_door_gives_no_link_away(make_study):
    study = make_study()
    batch, front = study.open_batch("pilot", 1), browse(study, "/")
    assert front.status_code == 200 and batch.link_code not in front.text
    assert browse(study, "/join/guess").status_code == 404


def test_a_notice_knows_its_language_and_its_rehearsal_while_the_database_is_down(make_study, monkeypatch):
    study = make_study(text={"language": "pt_BR", "server_unavailable": "Espere"})
    client, path = (
        create_app(study, {"link": OpenLink()}).test_client(),
        study.open_batch("rehearsal", 1).path,
    )
    assert client.get(path + ").").status_code == 200

    def down():
        raise StoreUnavailable("down")

    monkeypatch.setattr(study.database, "read", down)
    notice = client.get(path)
    assert notice.status_code == 503
    assert all(words in notice.text for words in ('lang="pt-BR"', "Espere", "Nobody is paid"))


def test_static_files_are_compressed_and_revalidated(make_study):
    study = make_study()
    plain = browse(study, "/static/base.css")
    packed = browse(study, "/static/base.css", headers={"Accept-Encoding": "gzip"})
    assert gzip.decompress(packed.data) == plain.data
    assert (
        browse(study, "/static/base.css", headers={"If-None-Match": packed.headers["ETag"]}).status_code
        == 304
    )


def test_an_edit_is_served_at_once_and_a_faulty_one_takes_nothing_down(make_study, caplog):
    study = make_study()
    batch = study.open_batch("live", 1)
    (study.folder / "study.toml").write_text("title = 'A <new> title'\n[text]\nrefused_full = 'No room'")
    assert "A &lt;new&gt; title" in browse(study, batch.path).text
    (study.folder / "study.toml").write_text("titel = 'slip'")
    assert "A &lt;new&gt; title" in browse(study, batch.path).text
    assert "Did you mean 'title'?" in caplog.text
    Person(study, batch).join()
    assert Person(study, batch).arrive().json()["message"] == "No room"


def test_health_says_when_nothing_can_be_stored(make_study):
    study = make_study()
    for query_only, status in (("ON", 503), ("OFF", 200)):
        with suppress(StoreUnavailable), study.database.write() as tx:
            tx.run(f"PRAGMA query_only = {query_only}")
            set_fact(tx, "heartbeat_at_s", "1")
        assert browse(study, "/health").status_code == status
    assert browse(study, "/health").json == {"status": "ok", "study": study.id}


def test_a_pilot_gives_its_link_to_nobody_who_comes_through_a_proxy(make_study):
    study = make_study()
    batch = pilot_batch(study)
    client = create_app(study, recruiters_for(study), home=batch.path).test_client()
    assert client.get("/").location == batch.path
    stranger = client.get("/", headers={"X-Forwarded-For": "203.0.113.7"})
    assert stranger.location is None and batch.link_code not in stranger.text
