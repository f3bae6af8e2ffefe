import csv
import io
import json
import logging
from urllib.parse import parse_qsl, urlsplit

import pytest

from attention_mnist.core.backup import backup
from attention_mnist.core.errors import UserError
from attention_mnist.core.fieldwork import payment_list, record_list_paid, reissue, roster_rows
from attention_mnist.core.forget import forget_identities, forget_participant
from attention_mnist.core.recruiting.batches import list_batches
from attention_mnist.core.store.people import find_people
from attention_mnist.server.dashboard.masking import Masking
from support.fieldwork import stop_early

ANN, ZOE = "Ann Leeward,ann@uni.example,900011,a", "Zoë Quist,zoe@uni.example,900012,b"
OTHER_ANN = "Ann Leeward,leeward2@uni.example,900013,b"
UNPAID = {"base_pay_cents": 0, "bonus_cents_per_point": 0}


def launch(lab, *people, header="name,email,student id,group", live=False):
    """Returns the result, and the rows of the file of links."""
    path = lab.study.folder.with_name(f"{lab.study.folder.name}-class.csv")
    path.write_text("\n".join([header, *people]), encoding="utf-8")
    result = lab.run(
        "launch", "--recruiter", "single-use", "--roster", str(path), "--yes", *["--live"] * live
    )
    assert result.exit_code == 0, result.output
    with lab.study.database.read() as tx:
        lab.batch = list_batches(tx)[-1]
    links = path.with_stem(f"{path.stem}-links{'' if live else '-rehearsal'}")
    return result, list(csv.DictReader(io.StringIO(links.read_text(encoding="utf-8-sig"))))


def holder(lab, link, **more):
    return lab.visitor(dict(parse_qsl(urlsplit(link).query)) | more)


def refusal(lab, link):
    return holder(lab, link).arrive().json().get("error")


def sessions(lab):
    with lab.study.database.read() as tx:
        return find_people(tx)


def on_disk(lab, *words):
    files = [path.read_bytes() for path in lab.study.folder.rglob("*") if path.is_file()]
    return [word for word in words if any(word.encode() in content for content in files)]


def test_the_same_list_gives_the_same_links_and_a_longer_one_adds_the_latecomers(make_lab):
    lab = make_lab("single-use")
    _, first = launch(lab, ANN, ZOE)
    assert launch(lab, ANN, ZOE)[1] == first
    result, longer = launch(lab, "=Bo Ek,bo@uni.example,,", ZOE, ANN.replace("ann@", "ann.l@"), OTHER_ANN)
    assert [row["link"] for row in longer[1:3]] == [first[1]["link"], first[0]["link"]]
    assert [(row["name"], row["mailing"]) for row in longer[:2]] == [("'=Bo Ek", "2"), ("Zoë Quist", "1")]
    assert (longer[2]["email"], lab.batch.places) == ("ann.l@uni.example", 4)
    assert "New: 2" in result.stderr
    assert [refusal(lab, row["link"]) for row in longer] == [None] * 4
    assert "launch again with --roster" in lab.run("extend", "--batch", "1", "--places", "9").output


def test_a_name_alone_finds_its_owner_unless_two_have_it(make_lab):
    lab = make_lab("single-use")
    _, first = launch(lab, ANN, ZOE, OTHER_ANN)
    assert launch(lab, '"QUIST, Zoe"', header="name")[1][0]["link"] == first[1]["link"]
    with pytest.raises(AssertionError, match="several people on earlier lists"):
        launch(lab, "Ann Leeward", header="name")
    assert "Counted as new" in launch(lab, "Zoë Quist,z@uni.example,,")[0].stderr
    assert launch(lab, "Bo Ek,900011", header="name,id")[1][0]["number"] == "5"


def test_latecomers_beyond_the_budget_are_refused_and_not_stored(make_lab):
    lab = make_lab("single-use", pay={"rehearsal_budget_cents": 500})
    launch(lab, ANN)
    with pytest.raises(AssertionError, match="budget"):
        launch(lab, ANN, ZOE)
    assert len(roster_rows(lab.study)) == 1


def test_the_researcher_sees_who_has_not_finished_and_whom_to_pay(make_lab, caplog):
    lab = make_lab("single-use")
    caplog.set_level(logging.DEBUG)
    _, rows = launch(lab, ANN, ZOE, OTHER_ANN)
    holder(lab, rows[0]["link"]).finish()
    stop_early(holder(lab, rows[1]["link"]))
    late = json.loads(lab.run("roster", "--unfinished", "--json").stdout)["people"]
    assert [(row["state"], row["link"]) for row in late] == [
        ("stopped_early", rows[1]["link"]),
        ("not_started", rows[2]["link"]),
    ]
    assert "not started    Ann Leeward  leeward2@uni.example" in lab.run("roster").stdout
    assert [(row["name"], row["email"], row["total"]) for row in payment_list(lab.study).rows] == [
        ("Ann Leeward", "ann@uni.example", "3.40"),
        ("Zoë Quist", "zoe@uni.example", "1.70"),
    ]
    lab.settle("zoe@uni.example", paid=False)
    assert [row["name"] for row in record_list_paid(lab.study)] == ["Ann Leeward"]
    nameless = lab.run("status").output + lab.run("ledger").output + caplog.text
    assert ("2 not finished" in nameless, "Leeward" in nameless, "uni.example" in nameless) == (
        True,
        False,
        False,
    )


def test_a_class_that_works_for_credit_is_listed_and_never_turned_away_for_want_of_need(make_lab):
    lab = make_lab("single-use", pay=UNPAID, coverage={"target": 1})
    with lab.study.database.write() as tx:
        tx.run("UPDATE stimuli SET retired = 1 WHERE id > 2")
    _, rows = launch(lab, ANN, ZOE, OTHER_ANN, live=True)
    for row in rows[:2]:
        holder(lab, row["link"]).finish()
    stop_early(holder(lab, rows[2]["link"]))
    result = lab.run("pay", "--csv", "-")
    assert [row["student_id"] for row in csv.DictReader(io.StringIO(result.stdout))] == ["900011", "900012"]
    assert "Listed for credit: 2 people" in result.stderr


def test_a_reissued_link_ends_the_old_one_and_leads_to_the_same_session(make_lab):
    lab = make_lab("single-use")
    _, rows = launch(lab, ANN, ZOE, OTHER_ANN)
    before = holder(lab, rows[1]["link"]).go_to("rest", trials_done=1)
    link = lab.run("reissue", "zoe", "quist").stdout.strip()
    assert (refusal(lab, rows[1]["link"]), before.send("state").json()["error"]) == (
        "invalid_link",
        "unknown_token",
    )
    code = holder(lab, link).finish()["code"]
    assert holder(lab, reissue(lab.study, link).link).arrive().json()["code"] == code
    assert [row["total"] for row in payment_list(lab.study).rows] == ["3.40"]
    assert launch(lab, ANN, ZOE)[1][1]["link"] not in (link, rows[1]["link"])
    with pytest.raises(UserError, match=r"ann@uni\.example.*leeward2@uni\.example"):
        reissue(lab.study, "Ann Leeward")
    with pytest.raises(UserError, match="Nobody in batch 1"):
        reissue(lab.study, link)


def test_a_link_without_a_name_can_be_reissued_too(make_lab):
    lab = make_lab("single-use")
    [old] = lab.run("launch", "--recruiter", "single-use", "--places", "1", "--yes").stdout.split()
    with lab.study.database.read() as tx:
        [lab.batch] = list_batches(tx)
    code = holder(lab, old).finish()["code"]
    assert holder(lab, reissue(lab.study, old).link).arrive().json()["code"] == code
    assert refusal(lab, old) == "invalid_link"
    with pytest.raises(AssertionError, match="links that have no names"):
        launch(lab, ANN)


def test_a_person_on_two_lists_has_one_pseudonym_and_the_lists_own_group(make_lab):
    lab = make_lab("single-use", links={"parameters": ["group", "note"]})
    _, rows = launch(lab, ANN, ZOE)
    holder(lab, rows[0]["link"], Group="b", note="ann leeward").finish()
    lab.stop()
    result, rows = launch(lab, "ANN@uni.example", "leeward2@uni.example", header="E-mail")
    assert "1 person on the list took part" in result.stderr
    assert refusal(lab, rows[0]["link"]) == "taken_part"
    lab.edit(session={"allow_repeats": True})
    for row in rows:
        holder(lab, row["link"]).join()
    first, again, other = (each.pseudonym for each in sessions(lab))
    assert first == again != other
    with lab.study.database.read() as tx:
        kept = tx.value("SELECT parameters FROM sessions WHERE id = 1")
    assert json.loads(kept) == {"group": "a", "note": "[id removed]"}


def test_names_are_masked_in_what_people_type_also_once_they_are_erased(make_lab, database_setting):
    lab = make_lab("single-use", pay=UNPAID, server={"database": database_setting})
    _, rows = launch(lab, ANN, ZOE, "Ed Son,,,")
    typed = "Quist, Zoe (900012) sang a red song to ANN LEEWARD, ann@uni.example"
    masked = "[id removed] ([id removed]) sang a red song to [id removed], [id removed]"
    holder(lab, rows[0]["link"]).finish()
    with lab.study.database.write() as tx:
        tx.run("UPDATE sessions SET feedback = :typed", typed=typed)
        assert Masking().for_page(tx)(typed) == masked
    forget_participant(lab.study, "zoe@uni.example")
    forget_identities(lab.study)
    with lab.study.database.read() as tx:
        assert (tx.column("SELECT feedback FROM sessions"), tx.column("SELECT name FROM roster")) == (
            [masked],
            [],
        )


def test_someone_is_forgotten_by_name_or_address_with_or_without_a_session(make_lab):
    lab = make_lab("single-use")
    _, rows = launch(lab, ANN, ZOE, OTHER_ANN)
    holder(lab, rows[1]["link"]).finish()
    backup(lab.study)
    outside = lab.save("restore")
    with pytest.raises(UserError, match="Give the address"):
        forget_participant(lab.study, "Ann Leeward")
    assert lab.run("forget", "LEEWARD2@uni.example", "--yes").exit_code == 0
    assert forget_participant(lab.study, "Quist, Zoe").awaiting_pay == 1
    assert [row["name"] for row in payment_list(lab.study).rows] == ["Zoë Quist"]
    record_list_paid(lab.study)
    assert forget_participant(lab.study, sessions(lab)[0].pseudonym) == (1, 0)
    words = "Quist", "zoe@", "900012", "leeward2", "ann@uni"
    assert on_disk(lab, *words) == ["ann@uni"]
    lab.go_back(outside, "restore")
    assert on_disk(lab, *words) == ["ann@uni"]
    result, again = launch(lab, ANN, ZOE, OTHER_ANN)
    assert (again, "given no link: lines 3, 4" in result.stderr) == (rows[:1], True)
    assert [refusal(lab, row["link"]) for row in rows] == [None, "invalid_link", "invalid_link"]


def test_a_restore_keeps_latecomers_and_reissued_links_and_sealing_erases_every_name(make_lab):
    lab = make_lab("single-use", pay=UNPAID)
    _, [old] = launch(lab, ANN, live=True)
    saved = lab.save("restore")
    reissue(lab.study, "900011")
    _, rows = launch(lab, ANN, ZOE, live=True)
    lab.go_back(saved, "restore")
    assert [refusal(lab, row["link"]) for row in (old, *rows)] == ["invalid_link", None, None]
    holder(lab, rows[0]["link"]).finish()
    lab.stop()
    forget_identities(lab.study)
    assert on_disk(lab, "Leeward", "Quist", "uni.example", "900011") == []
    assert sessions(lab)[0].outcome == "finished"


def test_someone_who_was_paid_and_forgotten_gets_no_second_link_from_a_list_of_another_form(make_lab):
    lab = make_lab("single-use")
    _, rows = launch(lab, "Ann Leeward,ann@uni.example,,", ZOE)
    holder(lab, rows[0]["link"]).finish()
    payment_list(lab.study)
    record_list_paid(lab.study)
    forget_participant(lab.study, "Ann Leeward")
    assert launch(lab, "Ann Leeward", "Zoë Quist", header="name")[1] == rows[1:]
    assert launch(lab, "Ann Leeward,900011", "Zoë Quist,900012", header="name,student id")[1] == rows[1:]
    assert [row["number"] for row in launch(lab, OTHER_ANN)[1]] == ["3"]


def test_a_link_that_a_lost_database_gave_out_never_becomes_someone_elses(make_lab):
    lab = make_lab("single-use")
    _, [first] = launch(lab, ANN)
    saved = lab.save("backup copied by hand")
    zoes = launch(lab, ANN, ZOE)[1][1]["link"]
    lab.go_back(saved, "backup copied by hand")
    _, rows = launch(lab, ANN, OTHER_ANN, ZOE)
    assert (refusal(lab, zoes), rows[0]) == ("invalid_link", first)
    assert [refusal(lab, row["link"]) for row in rows] == [None] * 3


def test_an_export_has_the_groups_as_text_and_no_names(make_lab, tmp_path):
    lab = make_lab("single-use", links={"parameters": ["group"]})
    _, rows = launch(lab, "Ann Leeward,ann@uni.example,,007", ZOE)
    for row in rows:
        holder(lab, row["link"], seat="window").finish()
    with lab.study.database.write() as tx:
        tx.run("UPDATE sessions SET feedback = 'From Zoë Quist, zoe@uni.example'")
    lab.run("export", "--format", "csv", "--free-text", "--out", str(out := tmp_path / "export"))
    exported = list(csv.DictReader(io.StringIO((out / "sessions.csv").read_text(encoding="utf-8-sig"))))
    assert [row["group"] for row in exported] == ["007", "b"]
    assert exported[0]["feedback"] == "From [id removed], [id removed]"
    everything = "".join(path.read_text(errors="ignore") for path in out.rglob("*") if path.is_file())
    assert [word for word in ("Leeward", "Quist", "uni.example", "seat") if word in everything] == []
