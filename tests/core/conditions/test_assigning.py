"""Who gets which condition and image, and what counts towards the targets."""

import json
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from attention_mnist.core.errors import UserError
from attention_mnist.core.fieldwork import status
from attention_mnist.core.oversight import exclude_session, retire_stimulus
from attention_mnist.core.recruiting.design import Design, levels_of
from attention_mnist.core.sessions.assignment import block_orders, blocks_of, schedule
from attention_mnist.core.sessions.coverage import sessions_needed
from attention_mnist.core.sessions.pilot_batch import pilot_batch
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.study import Study
from support.designs import BARE, MASK, PATCH, factor, rows
from support.scenes import noise_set
from support.studies import Person, Roster, api_client, edit_settings, few_stimuli


def short(trials, **more):
    return {"trials": trials, "practice": False, **more}


def needed(study):
    with study.database.read() as tx:
        return sessions_needed(study, tx, "live")


@pytest.mark.parametrize("blocks", range(1, 8))
def test_each_block_is_equally_often_in_each_place_and_after_each_other(blocks):
    orders = block_orders(blocks)
    places = Counter(pair for order in orders for pair in enumerate(order))
    follows = Counter(pair for order in orders for pair in pairwise(order))
    assert (len(places), len(follows)) == (blocks**2, blocks * (blocks - 1))
    assert len(set(places.values())) == 1 >= len(set(follows.values()))


KINDS = st.sampled_from([("within", "mixed"), ("within", "blocked"), ("between", "mixed")])


@given(st.lists(st.tuples(KINDS, st.integers(2, 3)), min_size=1, max_size=3), st.integers(0, 99))
@settings(max_examples=30, derandomize=True, deadline=None)
def test_any_schedule_has_equal_numbers_and_whole_blocks(shape, seed):
    factors = [
        factor(f"f{place}", *kind, **{f"l{level}": {} for level in range(levels)})
        for place, (kind, levels) in enumerate(shape)
    ]
    design = Design.of(Settings(factor=factors, session={"trials": 216}))
    blocked = [each.name for each in design.factors if each.order == "blocked"]
    for group, conditions in design.groups.items():
        blocks = blocks_of(design, group)
        names = schedule(blocks, 216, random.Random(seed))
        assert Counter(names) == {each.name: 216 // len(conditions) for each in conditions}
        in_force = [[levels_of(name)[each] for each in blocked] for name in names]
        assert sum(first != then for first, then in pairwise(in_force)) == len(blocks) - 1


def test_people_who_come_together_are_spread_over_groups_and_orders(make_study, database_setting):
    study = make_study(factor=[PATCH | {"order": "blocked"}, MASK], server={"database": database_setting})
    batch, client = study.open_batch("live", 99), api_client(study)
    people = [Person(study, batch, client=client) for _ in range(16)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(Person.join, people))
    given = Counter(json.loads(names)[0] for (names,) in rows(study, "SELECT schedule FROM sessions"))
    assert given == dict.fromkeys(batch.terms.design.by_name, 4)


def test_whoever_leaves_or_is_excluded_is_replaced_in_their_group(make_study, database_setting):
    study = make_study(factor=[MASK], server={"database": database_setting})
    batch, client = study.open_batch("live", 99), api_client(study)
    people = [Person(study, batch, client=client).join() for _ in range(6)]
    blank = [each for each in people if each.row()["between_levels"] == "mask=blank"]
    blank[0].do("stop", {})
    blank[1].do("withdraw", {})
    session_id = blank[2].row()["id"]
    with study.database.write() as tx:
        exclude_session(tx, session_id, "careless")
    later = [Person(study, batch, client=client).join().row()["between_levels"] for _ in range(3)]
    assert later == ["mask=blank"] * 3


def test_every_condition_gets_every_image_whether_right_or_wrong(make_study, digits, database_setting):
    study = make_study(
        stimulus_set=few_stimuli(digits, 4),
        factor=[PATCH, MASK],
        session=short(4),
        coverage={"target": 1},
        server={"database": database_setting},
        **BARE,
    )
    batch, client = study.open_batch("live", 99), api_client(study)
    for still in (4, 3, 2, 1):
        assert needed(study) == still
        Person(study, batch, client=client).finish(right=still > 2)
    assert Person(study, batch, client=client).arrive().json()["error"] == "full"
    assert len(rows(study, "SELECT DISTINCT condition, stimulus FROM trials")) == 16
    assert len(rows(study, "SELECT DISTINCT session_id, stimulus FROM trials")) == 16
    for name, rules in rows(study, "SELECT condition, rules FROM trials"):
        assert json.loads(rules)["patch_cells"] == {"tiny": 3, "huge": 7}[levels_of(name)["patch"]]
    live = status(study)["live"]
    assert (live.usable_trials, live.not_usable, live.coverage.covered) == (8, {"wrong_last_choice": 8}, 4)
    assert {(c.finished, c.complete_trials, c.right_trials, c.collected) for c in live.conditions} == {
        (2, 4, 2, 4)
    }


def test_conditions_share_their_images_long_before_the_target(make_study):
    study = make_study(factor=[MASK], session=short(3), **BARE)
    batch, client = study.open_batch("live", 99), api_client(study)
    for _ in range(2):
        Person(study, batch, client=client).finish()
    assert rows(study, "SELECT count(DISTINCT condition) FROM trials GROUP BY stimulus") == [(2,)] * 3


def test_sets_come_in_blocks_with_their_own_practice(tmp_path):
    sets = [noise_set("ab", name="first"), noise_set("xy", name="second")]
    kind = factor("script", "within", "blocked", p={"sets": "first"}, q={"sets": "second"})
    Study.create(tmp_path / "s", sets=sets, settings=Settings(factor=[kind], session={"trials": 4}, **BARE))
    with Study.open(tmp_path / "s") as study:
        batch = study.open_batch("live", 9)
        for _ in range(2):
            Person(study, batch).finish()
        labels = "".join(label for (label,) in rows(study, "SELECT label FROM trials ORDER BY id"))
    assert labels.translate(str.maketrans("abxy", "1122")) in ("1112222211", "2221111122")


def test_an_image_that_two_sets_hold_is_seen_once(tmp_path, digits):
    few = few_stimuli(digits, 4)
    sets = [few, replace(few, board=replace(few.board, name="again"))]
    kind = factor("pool", "within", p={"sets": "mnist"}, q={"sets": "again"})
    Study.create(tmp_path / "s", sets=sets, settings=Settings(factor=[kind], session=short(4), **BARE))
    with Study.open(tmp_path / "s") as study:
        batch, client = study.open_batch("live", 9), api_client(study)
        for _ in range(3):
            Person(study, batch, client=client).finish()
        assert rows(study, "SELECT count(DISTINCT stimulus) FROM trials GROUP BY session_id") == [(4,)] * 3


def test_with_no_right_answer_a_trial_needs_its_least_clicks(make_study):
    looking = {"response": "none", "ending": "when_sure", "least_clicks": 2}
    study = make_study(factor=[PATCH], task=looking, session=short(2), check=[])
    person = Person(study, study.open_batch("live", 9))
    for clicks in (1, 2):
        person.go_to("trial")
        for _ in range(clicks):
            person.click()
        person.do("stop-viewing", {"trial": person.state["trial"]["number"]})
    live = status(study)["live"]
    assert (live.usable_trials, live.not_usable) == (1, {"too_few_clicks": 1})
    assert sorted((each.complete_trials, each.collected) for each in live.conditions) == [(1, 0), (1, 1)]


def test_someone_who_takes_part_again_keeps_their_group_and_sees_new_images(make_study, digits):
    study = make_study(
        stimulus_set=few_stimuli(digits, 5), factor=[MASK], session=short(2, allow_repeats=True), **BARE
    )
    batch, client = study.open_batch("live", 9), api_client(study, {"link": Roster()})
    visits = [Person(study, batch, {"worker": "w", "assignment": name}, client=client) for name in "abc"]
    for visit in visits[:2]:
        visit.finish()
    assert visits[2].arrive().json()["error"] == "taken_part"
    assert rows(study, "SELECT count(DISTINCT condition), count(DISTINCT stimulus) FROM trials") == [(1, 4)]


def test_nobody_is_let_into_a_design_that_has_lost_its_images(make_study, digits):
    study = make_study(stimulus_set=few_stimuli(digits, 2), factor=[PATCH], session=short(2))
    batch = study.open_batch("live", 9)
    with study.database.write() as tx:
        retire_stimulus(tx, 1)
    assert Person(study, batch).arrive().json()["error"] == "paused"
    assert status(study)["live"].lacks_images


def test_a_batch_keeps_its_design(make_study):
    study = make_study(factor=[PATCH], session=short(2), **BARE)
    batch, path = study.open_batch("live", 9), study.folder / "study.toml"
    path.write_text(path.read_text().partition("[[factor]]")[0])
    study.refresh()
    Person(study, batch).finish()
    assert study.terms.design is None
    assert sorted(rows(study, "SELECT condition FROM trials")) == [("patch=huge",), ("patch=tiny",)]


def test_a_filled_study_accepts_a_batch_under_new_rules(make_study, digits):
    study = make_study(stimulus_set=few_stimuli(digits, 2), coverage={"target": 1}, session=short(2), **BARE)
    first = study.open_batch("live", 9)
    Person(study, first).finish()
    edit_settings(study, patch_cells=7)
    second = study.open_batch("live", 9)
    assert Person(study, first).arrive().json()["error"] == "full"
    assert (needed(study), status(study)["live"].coverage.under_other_rules) == (1, 2)
    Person(study, second).finish()
    edit_settings(study, patch_cells=5)
    assert Person(study, study.open_batch("live", 9)).arrive().json()["error"] == "full"


def test_a_pilot_opens_any_condition(make_study):
    study = make_study(factor=[PATCH, MASK], session=short(2), **BARE)
    batch = pilot_batch(study, condition="huge, mask=blank")
    Person(study, batch).finish()
    assert rows(study, "SELECT condition FROM trials") == [("patch=huge|mask=blank",)] * 2
    assert len(pilot_batch(study, condition="plain").terms.conditions) == 2
    assert pilot_batch(study, condition="patch=huge|mask=blank").link_code == batch.link_code
    for typed, said in {
        "patch=hug": "Did you mean 'patch=huge'?",
        "tiny,huge": "one level of 'patch'",
    }.items():
        with pytest.raises(UserError, match=said):
            pilot_batch(study, condition=typed)
