"""Steps that share a commit, whose reads and writes PostgreSQL gets in bundles."""

import io
import json
import random

import psycopg
import pytest

from attention_mnist.cli.recruiters import recruiters_for
from attention_mnist.server.app import create_app
from attention_mnist.server.step_lane import answer_together
from support.studies import Clock, Person, api_client, dump


def request_of(person, name, body):
    content = json.dumps(body).encode()
    return {
        "REQUEST_METHOD": "POST",
        "PATH_INFO": f"/api/{name}",
        "CONTENT_LENGTH": str(len(content)),
        "HTTP_AUTHORIZATION": f"Bearer {person.token}",
        "wsgi.input": io.BytesIO(content),
    }


def next_step(person, rng):
    if not (trial := person.state.get("trial")):
        return "advance", {key: person.state[key] for key in ("stage", "trials_done")}
    if trial["step"] == "click":
        return "click", person.at(
            x_px=rng.uniform(0, 269), y_px=rng.uniform(0, 249), time_s=rng.random() / 1e7
        )
    if trial["step"] == "rate":
        return "rate", {"trial": trial["number"], "confidence": rng.randint(1, 3)}
    sure = trial["rules"]["ending"] == "when_sure" and rng.random() < 0.4
    return "choose", person.at(classes=rng.sample(trial["classes"], 2), sure=sure)


def crowd_of(study, people):
    batch, client = study.open_batch("pilot", 99, trials_only=True), api_client(study)
    return create_app(study, recruiters_for(study)), [
        Person(study, batch, client=client).join() for _ in range(people)
    ]


@pytest.mark.parametrize("rules", [{}, {"ending": "when_sure", "confidence_levels": 3}])
def test_a_step_in_a_group_gets_the_answer_that_it_would_get_alone(make_study, database_setting, rules):
    study = make_study(
        clock=Clock(),
        task={"episodes": 3, **rules},
        session={"trials": 2},
        server={"database": database_setting},
    )
    (app, people), rng, sent = crowd_of(study, 6), random.Random(0), []
    while going := [each for each in people if each.state["stage"] != "done"]:
        steps = [(each, *next_step(each, rng)) for each in rng.sample(going, rng.randint(1, len(going)))]
        sent += [(body["x_px"], body["time_s"]) for _, name, body in steps if name == "click"]
        wrong = (
            rng.choice(people),
            "click",
            {"trial": rng.choice([9, "1"]), "episode": 1, "x_px": 0, "y_px": 0},
        )
        group = [*steps, rng.choice(steps), wrong]
        rng.shuffle(group)
        replies = answer_together(app, study, [request_of(*step) for step in group])
        stored = dump(study) if rng.random() < 0.2 else None
        for step, reply in zip(group, replies, strict=True):
            assert (reply.status == 200) == (step is not wrong), reply
            person, name, body = step
            assert person.send(name, body).json() == json.loads(reply.body)
        assert stored is None or dump(study) == stored
    with study.database.read() as tx:
        assert sorted(tx.tuples("SELECT x_px, time_s FROM clicks")) == sorted(sent)
        assert tx.tuples("SELECT sum(running), sum(usable + failed) FROM coverage") == [(0, 12)]


def test_a_click_and_its_choice_can_share_a_group(make_study, database_setting):
    study = make_study(server={"database": database_setting})
    app, [person] = crowd_of(study, 1)
    steps = [("click", person.at(x_px=5, y_px=5)), ("choose", person.at(classes=["7"]))]
    replies = answer_together(app, study, [request_of(person, *step) for step in steps])
    assert [json.loads(reply.body)["trial"]["step"] for reply in replies] == ["choose", "click"]


def test_ten_choices_take_as_few_round_trips_as_two(make_study, postgresql_url, monkeypatch):
    study = make_study(server={"database": postgresql_url})
    app, people = crowd_of(study, 12)
    choices = [request_of(each, "choose", each.click() and each.at(classes=["7"])) for each in people]
    statements, execute = [], psycopg.Cursor.execute
    monkeypatch.setattr(psycopg.Cursor, "execute", lambda *given: statements.append(given) or execute(*given))
    for group in (choices[:2], choices[2:]):
        statements.clear()
        assert {reply.status for reply in answer_together(app, study, group)} == {200}
        assert len(statements) == 5  # begin, lock the trials, read their steps, insert, commit
