"""A design is read from study.toml, or refused with the reason and the nearest possible one."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from attention_mnist.core.errors import UserError
from attention_mnist.core.recruiting.design import Design, rules_key
from attention_mnist.core.recruiting.feasibility import require_feasible
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.settings.read import read_settings
from attention_mnist.core.settings.template import settings_file
from attention_mnist.core.task import RuleError, Rules
from support.data import CHECKOUT
from support.designs import MASK, PATCH, factor
from support.scenes import noise_set

SIZES = "levels = { small = { patch_cells = 3 }, large = { patch_cells = 7 } }"


def read(folder, text):
    (folder / "study.toml").write_text(text)
    return read_settings(folder / "study.toml")


def table(levels=SIZES, name="patch", vary="within"):
    return f'[[factor]]\nname = "{name}"\nvary = "{vary}"\n{levels}\n'


def second(level):
    return table(f"levels = {{ a = {{}}, b = {{ {level} }} }}")


def test_factors_appended_to_a_new_file_are_crossed(tmp_path):
    mask = table('levels = { none = { background = "None" }, usual = {} }', "mask", "Between")
    found = read(tmp_path, settings_file(Settings()) + table() + mask)
    design = Design.of(found)
    assert {each.name: Rules.from_json(each.rules) for each in design.conditions} == {
        "patch=small|mask=none": Rules(patch_cells=3, background="none"),
        "patch=small|mask=usual": Rules(patch_cells=3),
        "patch=large|mask=none": Rules(patch_cells=7, background="none"),
        "patch=large|mask=usual": Rules(patch_cells=7),
    }
    assert list(design.groups) == ["mask=none", "mask=usual"]
    assert Design.from_json(design.to_json()) == design
    assert read(tmp_path, settings_file(found)) == found


def test_the_example_in_a_new_file_works_once_uncommented(tmp_path):
    head, _, example = settings_file(Settings()).partition("# [[factor]]")
    uncommented = "\n".join(line[2:] for line in example.splitlines())
    assert list(read(tmp_path, f"{head}[[factor]]{uncommented}").factor[0].levels) == ["small", "large"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            table("levels = { a = {}, b = {}, c = {} }"),
            "among 3 within-subject conditions. Set it to 9 or 12",
        ),
        ("[session]\ntrials = 1\n" + table(), "Set it to 2."),
        (table("levels = { a = {} }"), "at least two levels"),
        (table(name="label"), "Call the factor 'which_label'"),
        (table(name="Patch size"), "cannot name a column"),
        (table('levels = { "a|b" = {}, c = {} }'), "'a|b' cannot name a level"),
        (table(vary="across"), "should be 'within' or 'between'"),
        (table(SIZES + '\norder = "blocked"', vary="between"), "Drop `order`"),
        (table(SIZES + "\npatch_cells = 3"), "It belongs in a level"),
        (table() + table(), "two factors are called 'patch'"),
        (table() + table(name="size", vary="between"), "both set patch_cells"),
        (second("patch_cels = 3"), "Did you mean 'patch_cells'?"),
        (second("patch_cells = 4"), "in the condition patch=b, patch_cells must be an odd number"),
        (second("episodes = 0"), "in the condition patch=b, episodes is 0, but it should be greater"),
        (second("episodes = true"), "levels.b.episodes is true"),
        (second("text = { nxt = 'x' }"), "Did you mean 'next'?"),
        (second("text = { consent_agree = 'x' }"), "read before anyone has a condition"),
        (second("check = [{ questoin = 'x' }]"), "Did you mean 'question'?"),
        (table("levels = [3, 7]"), "factor[1].levels is [3, 7]"),
        (table("levels = { small = 3, large = 7 }"), "factor[1].levels.small is 3"),
        ("[exam]\n" + table(), "an exam is the same for everyone"),
        (table("levels = {" + ", ".join(f"l{n} = {{}}" for n in range(65)) + "}"), "the most is 64"),
    ],
    ids=lambda value: value[-25:],
)
def test_an_impossible_design_is_refused(tmp_path, text, message):
    with pytest.raises(UserError) as error:
        read(tmp_path, text)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("factors", "message"),
    [
        ([factor("f", "within", a={"sets": "one"}, b={"sets": "tow"})], "Did you mean 'two'?"),
        ([factor("f", "within", a={"sets": "one"}, b={"sets": "two"})], "Set session.trials to 6, or add"),
        ([factor("f", "between", a={"sets": "one"}, b={})], "Set session.trials to 3, or add"),
        ([factor("f", "between", a={"radius_px": 9}, b={})], "Set patch_cells instead"),
        ([factor("f", "between", a={"blur_sigma_px": 9}, b={})], "blur_sigma_px, which has no effect"),
        (
            [factor("f", "between", a={}, b={"first_glimpse": "fixed", "first_row": 99})],
            "in the condition f=b, task.first_row must be below",
        ),
    ],
)
def test_a_design_that_the_images_do_not_allow_is_refused(factors, message):
    boards = [noise_set("ab", name=name).board for name in ("one", "two")]
    with pytest.raises(RuleError) as error:
        require_feasible(Settings(factor=factors), boards, {"one": 3, "two": 40})
    assert message in str(error.value)


def test_sets_cross_by_what_their_levels_share():
    case = factor("case", "within", upper={"sets": ["U1", "U2"]}, lower={"sets": ["L1", "L2"]})
    hard = factor("hard", "between", no={"sets": ["U1", "L1"]}, yes={"sets": ["U2", "L2"]})
    design = Design.of(Settings(factor=[case, hard]))
    assert [each.sets for each in design.conditions] == [("U1",), ("U2",), ("L1",), ("L2",)]
    with pytest.raises(ValueError, match="no set in common"):
        Settings(factor=[case, factor("hard", "between", no={"sets": ["U1"]}, yes={})])


def test_the_key_of_rules_follows_their_meaning():
    assert rules_key("clicks", '{"time_limit_s": 360.0}') == rules_key("clicks", Rules().to_json())
    assert rules_key("clicks", Rules(episodes=3).to_json()) != rules_key("clicks", Rules().to_json())
    reworded = PATCH | {
        "levels": {"huge": {"patch_cells": 7, "text": {"next": "On"}}, "tiny": {"patch_cells": 3}}
    }
    same, again, other = (
        Design.of(Settings(factor=[each, MASK])).rules_key
        for each in (PATCH, reworded, PATCH | {"order": "blocked"})
    )
    assert same == again != other


SCRAPS = st.sampled_from(["0", "3", "true", "[]", "[1]", "['mnist']", "{}", "{a = 1}", "''", "'none'", "nan"])


@given(
    st.dictionaries(st.sampled_from([*vars(Rules()), "sets", "text", "check", "rules"]), SCRAPS, max_size=2)
)
@settings(max_examples=80, derandomize=True, deadline=None)
def test_no_level_gives_anything_but_a_design_or_a_message(tmp_path_factory, level):
    text = second(", ".join(f"{key} = {value}" for key, value in level.items()))
    try:
        assert len(Design.of(read(tmp_path_factory.getbasetemp(), text)).conditions) == 2
    except UserError as error:
        assert "study.toml" in str(error)


def test_the_manuals_designs_are_read(tmp_path):
    examples = re.findall(
        r"```toml\n(.*?)```", (CHECKOUT / "docs/design-an-experiment.md").read_text(), re.DOTALL
    )
    assert [len(Design.of(read(tmp_path, each)).conditions) for each in examples] == [4, 2]
