"""What `launch` says of the target and of edits, and how it treats a design."""

import json

from attention_mnist.core import fieldwork
from support.designs import MASK, factor
from support.studies import Person


def launched(lab, *options):
    return lab.run("launch", "--recruiter", "link", "--yes", *options)


def test_launch_says_how_much_of_the_target_its_places_fill(make_lab):
    lab = make_lab("link")
    lab.edit(coverage={"target": 2})
    said = launched(lab, "--dry-run").output
    assert "about 240 of the 300 responses still wanted (80%)" in said and "a guess" in said
    assert "about 188 free places" in said
    lab.edit(session={"trials": 15}, task={"episodes": 1})
    pilot = lab.study.open_batch("pilot", 2)
    for right in (True, False):
        Person(lab.study, pilot, client=lab.client).finish(right=right)
    ahead = json.loads(launched(lab, "--dry-run", "--json", "--places", "10").stdout)["forecast"]
    assert ahead == {
        "wanted_responses": 300,
        "expected_responses": 75,
        "counted_share": 0.5,
        "basis": "pilot",
        "places_for_target": 40,
    }


def test_launch_says_which_edits_an_open_batch_ignores(make_lab):
    lab = make_lab("link")
    lab.open(2)
    lab.visitor({}).finish()
    assert "ignores" not in launched(lab).output
    lab.edit(task={"patch_cells": 7}, pay={"base_pay_cents": 400})
    assert "ignores your edits of task.patch_cells, pay.base_pay_cents" in launched(lab).output
    lab.edit(factor=[MASK])
    assert "the conditions' rules" in lab.run("extend", "--batch", "1", "--yes").output
    lab.stop()
    said = launched(lab, "--places", "2").output
    assert (
        "coverage starts afresh" in said and "mask (between: blank, plain)" in said and "ignores" not in said
    )


def test_the_budget_holds_the_dearest_condition(make_lab):
    lab = make_lab("link")
    lab.edit(factor=[factor("length", "between", brief={"episodes": 1}, long={"episodes": 5})])
    lab.open(3)
    assert fieldwork.status(lab.study)["rehearsal"].money.held_cents == 3 * (300 + 2 * 5 * 10)


def test_a_top_up_follows_the_batchs_own_rules(make_lab):
    lab = make_lab("prolific")
    lab.edit(coverage={"target": 1}, session={"trials": 75})
    lab.open(1)
    lab.edit(factor=[MASK])
    assert lab.sync(top_up=True).places_added == 1
