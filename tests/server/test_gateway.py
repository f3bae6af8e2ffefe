import asyncio

import httpx
from granian.server.embed.asyncio import Server

from attention_mnist.cli.recruiters import recruiters_for
from attention_mnist.server.app import create_app
from attention_mnist.server.dashboard.logins import login_link
from attention_mnist.server.gateway import Gateway
from attention_mnist.server.run import claim_port
from support.studies import Person, dump


def through_gateway(app, study, requests):
    async def send_all():
        port = claim_port("127.0.0.1", 0)
        server = Server(Gateway(app, study), port=port, log_enabled=False)
        serving = asyncio.create_task(server.serve())
        patient = httpx.AsyncHTTPTransport(retries=8)  # until it listens
        try:
            async with httpx.AsyncClient(transport=patient, base_url=f"http://127.0.0.1:{port}") as client:
                return await asyncio.gather(*(client.request(**request) for request in requests))
        finally:
            server.stop()
            await serving

    return asyncio.run(send_all())


def clicks_of_a_crowd(study, x_px):
    batch = study.open_batch("pilot", 99, trials_only=True)
    return [
        {
            "method": "POST",
            "url": "/api/click",
            "json": person.at(x_px=x, y_px=5),
            "headers": {"Authorization": f"Bearer {person.token}"},
        }
        for x, person in ((x, Person(study, batch).join()) for x in x_px)
    ]


def test_steps_that_arrive_together_each_get_their_own_answer(make_study, database_setting):
    study = make_study(server={"database": database_setting})
    requests = clicks_of_a_crowd(study, range(0, 400, 20))
    replies = through_gateway(create_app(study, recruiters_for(study)), study, requests)
    assert [reply.status_code for reply in replies] == [200] * 14 + [400] * 6
    assert [reply.json()["trial"]["clicks"] for reply in replies[:14]] == [[[0, 2 * n]] for n in range(14)]
    assert len(dump(study)["clicks"]) == 14


def test_no_step_is_acknowledged_when_the_commit_fails(make_study):
    study = make_study()
    requests = clicks_of_a_crowd(study, range(5))
    with study.database.write() as tx:  # a deferred constraint fails only at the commit
        tx.run("CREATE TABLE trap (id REFERENCES trials DEFERRABLE INITIALLY DEFERRED)")
        tx.run("CREATE TRIGGER spring AFTER INSERT ON clicks BEGIN INSERT INTO trap VALUES (-1); END")
    replies = through_gateway(create_app(study, recruiters_for(study)), study, requests)
    assert {reply.status_code for reply in replies} == {503}
    assert dump(study)["clicks"] == []


def test_a_cookie_that_cannot_be_read_is_explained_and_uses_up_no_link(make_study):
    study = make_study()
    sign_in = {"method": "POST", "url": login_link(study, "")}
    app, odd = create_app(study, {}), {"Cookie": "name=Zoë".encode()}
    refused, health = through_gateway(
        app, study, [sign_in | {"headers": odd}, {"method": "GET", "url": "/health", "headers": odd}]
    )
    assert (refused.status_code, health.status_code) == (401, 200) and "private window" in refused.text
    [reply] = through_gateway(app, study, [sign_in | {"headers": {"Cookie": "name=Zoe"}}])
    assert reply.status_code == 303


def test_a_large_download_arrives_whole(make_study):
    chunks = [bytes([number]) * 10_000 for number in range(200)]

    def download(environ, start_response):
        start_response("200 OK", [])
        yield from chunks

    [reply] = through_gateway(download, make_study(), [{"method": "GET", "url": "/"}])
    assert reply.content == b"".join(chunks)
