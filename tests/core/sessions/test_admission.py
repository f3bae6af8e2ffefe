from concurrent.futures import ThreadPoolExecutor

from attention_mnist.core.oversight import set_entry_paused
from attention_mnist.core.sessions.expiry import end_expired
from support.studies import Clock, Person, Roster, api_client, dump, edit_settings, few_stimuli, pass_time

QUICK = {"task": {"episodes": 1}, "session": {"trials": 2}}


def refusal(response):
    assert response.status_code in (403, 429), response.text
    return response.json()["error"]


def worker(study, batch, name, **query):
    return Person(study, batch, {"worker": name, **query}, client=api_client(study, {"link": Roster()}))


def test_only_a_count_is_stored_before_consent(make_study):
    study = make_study()
    batch = study.open_batch("live", 5)
    before = dump(study)
    person, looker = worker(study, batch, "W1"), worker(study, batch, "W2", preview="1")
    assert (person.arrive().json()["stage"], looker.arrive().json()["stage"]) == ("consent", "preview")
    assert (person.consent(adult=False).status_code, looker.consent().status_code) == (400, 409)
    assert dump(study) == before | {"arrivals": [(batch.id, 1, 0, 0)]}


def test_consent_records_the_text_that_was_read(make_study):
    study = make_study(clock=Clock(), contact="a_b_c@example.org <script>", ethics_reference="REC-7")
    person = Person(study, study.open_batch("live", 5))
    html = person.arrive().json()["consent"]["html"]
    assert "a_b_c@example.org &lt;script&gt;" in html and "REC-7" in html and "{" not in html
    edit_settings(study, ethics_reference="REC-8")
    assert person.consent().status_code == 409
    person.join()
    stored = person.row("SELECT * FROM sessions JOIN consent_texts ON version = consent_version")
    assert "REC-8" in stored["markdown"] and stored["started_at_s"] == study.clock()


def test_a_repeated_consent_takes_one_place(make_study):
    study = make_study()
    person = Person(study, study.open_batch("live", 1))
    version = person.arrive().json()["consent"]["version"]
    assert len({person.consent(version=version).json()["token"] for _ in range(3)}) == 1


def test_a_rush_takes_no_more_than_the_places(make_study, database_setting):
    study = make_study(server={"database": database_setting})
    batch, client = study.open_batch("live", 10), api_client(study)
    people = [Person(study, batch, client=client) for _ in range(40)]
    for person in people:
        person.arrive()
    with ThreadPoolExecutor(20) as pool:
        statuses = [response.status_code for response in pool.map(Person.consent, people)]
    assert sorted(statuses) == [200] * 10 + [403] * 30


def test_nobody_starts_without_an_open_batchs_link(make_study):
    study = make_study()
    stranger = Person(study, study.open_batch("live", 5))
    stranger.arrival["link"] = "guess"
    assert refusal(stranger.arrive()) == refusal(stranger.consent()) == "invalid_link"
    for status in ("draft", "closed"):
        person = Person(study, study.open_batch("live", 5, status=status))
        assert refusal(person.arrive()) == refusal(person.consent()) == "closed"


def test_whoever_is_in_can_finish_after_a_pause_or_a_close(make_study):
    study = make_study(**QUICK)
    batch = study.open_batch("live", 5)
    person = Person(study, batch).join()
    with study.database.write() as tx:
        set_entry_paused(tx, True)
    assert refusal(Person(study, batch).arrive()) == "paused"
    with study.database.write() as tx:
        tx.update("batches", batch.id, status="closed")
    assert person.finish()["outcome"] == "finished"


def test_a_covered_study_is_busy_then_full_for_its_own_kind_only(make_study, digits):
    study = make_study(stimulus_set=few_stimuli(digits, 2), coverage={"target": 1}, **QUICK)
    batch = study.open_batch("simulated", 5)
    person = Person(study, batch).join()
    assert refusal(Person(study, batch).arrive()) == "busy"
    person.finish()
    assert refusal(Person(study, batch).arrive()) == "full"
    assert Person(study, study.open_batch("live", 5)).finish()["outcome"] == "finished"


def test_a_vanished_participant_frees_their_place(make_study):
    study = make_study(clock=Clock())
    batch = study.open_batch("live", 1)
    gone = Person(study, batch).go_to("trial")
    assert refusal(Person(study, batch).arrive()) == "full"
    pass_time(study, 360 + 1801)
    end_expired(study)
    assert Person(study, batch).join().state["stage"] == "instructions"
    assert (gone.do("state")["outcome"], gone.state["owed"]["base"]) == ("vanished", "$0.00")


def test_a_person_resumes_their_one_session_across_batches(make_study, database_setting):
    study = make_study(server={"database": database_setting}, **QUICK)
    first, second = study.open_batch("live", 5), study.open_batch("live", 5)
    person = worker(study, first, "W1", assignment="A1").go_to("trial")
    assert worker(study, first, "W1", assignment="A1").join().state == person.state
    code = person.finish()["code"]
    assert worker(study, first, "W1", assignment="A1").join().state["code"] == code
    assert refusal(worker(study, second, "W1", assignment="A2").arrive()) == "taken_part"
    assert worker(study, first, "W2", assignment="A1").join().token != person.token
    assert worker(study, study.open_batch("rehearsal", 5), "W1").join().state["stage"] == "instructions"


def test_allowed_repeats_show_only_new_images(make_study, digits):
    study = make_study(
        stimulus_set=few_stimuli(digits, 5),
        task={"episodes": 1},
        session={"trials": 2, "allow_repeats": True},
    )
    for _ in range(2):
        (person := worker(study, study.open_batch("live", 5), "W1")).finish()
    assert person.row("SELECT count(DISTINCT stimulus_id) AS seen FROM trials")["seen"] == 4
    assert len(dump(study)["participants"]) == 1
    assert refusal(worker(study, study.open_batch("live", 5), "W1").arrive()) == "taken_part"


def test_a_classroom_gets_in_a_flood_waits_and_no_address_is_stored(make_study):
    address = "203.0.113.7"  # only ever a header's value
    study = make_study(clock=Clock(), coverage={"target": 100})
    batch, client = study.open_batch("live", 1000), api_client(study)
    client.headers["X-Forwarded-For"] = address
    for _ in range(200):
        Person(study, batch, client=client).join()
    flood = Person(study, batch, client=client)
    assert [flood.arrive().status_code for _ in range(401)][-2:] == [200, 429]
    client.headers["X-Forwarded-For"] = f"{address}, 203.0.113.8"
    assert flood.arrive().status_code == 200
    client.headers["X-Forwarded-For"] = address
    pass_time(study, 60)
    assert flood.arrive().status_code == 200
    assert address not in repr(dump(study))
