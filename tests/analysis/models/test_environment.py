import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import attention_mnist.analysis.models.environment  # noqa: F401
from attention_mnist.core.errors import UserError
from attention_mnist.core.task import RuleError, Rules, play, result_of
from support.designs import PATCH
from support.pictures import FREE_VIEWING, photo_set
from support.studies import Person, edit_settings

KINDS = [
    {},
    {"episodes": 1, "first_glimpse": "fixed", "scoring": "cost", "confidence_levels": 3},
    {"ending": "when_sure", "glimpses": "vanish", "aperture": "round"},
    {"limit": "time", "background": "none"},
    {"limit": "time", "response": "description", "ending": "when_sure", "background": "blur"},
    FREE_VIEWING,
]


def make(*args, **options):
    return gymnasium.make("AttentionMNIST-v0", *args, **options)


@pytest.fixture(scope="module", params=["digits", "pictures"])
def any_set(request, digits):
    return digits if request.param == "digits" else photo_set(2, ["cat", "dog"], ((40, 30), (24, 36)))


class Whimsical:
    """Every answer depends on all that shows."""

    def rng(self, view):
        return np.random.default_rng([int(view.canvas.sum()), len(view.clicks), len(view.choices)])

    def click(self, view):
        return self.rng(view).integers([view.board.rows, view.board.cols])

    def choose(self, view):
        return self.rng(view).choice(view.board.classes, 5)

    def is_sure(self, view):
        return self.rng(view).random() < 0.2


def random_trial(env, seed, **options):
    env.action_space.seed(seed)
    steps = [(env.reset(seed=seed, options=options)[0], 0, False, False, {})]
    while not steps[-1][2]:
        steps.append(env.step(env.action_space.sample()))
    return steps


@pytest.mark.parametrize("rules", KINDS)
def test_it_passes_the_check_and_every_observation_is_in_its_space(any_set, rules):
    env = make(source=any_set, rules=Rules(**rules))
    check_env(env.unwrapped)
    assert all(step[0] in env.observation_space for step in random_trial(env, 0))


@pytest.mark.parametrize("rewards", ["end", "each_choice"])
@pytest.mark.parametrize("rules", KINDS)
def test_an_observer_gets_the_trials_and_the_score_that_play_gives(any_set, rules, rewards):
    env = make(source=any_set, rules=(rules := Rules(**rules)), rewards=rewards)
    task, observer = env.unwrapped, Whimsical()
    for item in any_set.stimuli[:4]:
        env.reset(options={"stimulus": item.name})
        total, is_over = 0, False
        while not is_over:
            chosen = observer.choose(task.view)
            action = [*observer.click(task.view), *(name in chosen for name in task.classes)]
            action.append(observer.is_sure(task.view))
            _, reward, is_over, _, info = env.step(action[: len(env.action_space)])
            total += reward
        expected = play(observer, rules, any_set.board_of(item.name), item.image)
        assert task.progress == expected
        score = result_of(rules, expected, item.label, complete=True).score
        assert (total, info["score"], info["label"]) == (pytest.approx(score), score, item.label)


def test_a_trial_worked_out_by_hand(digits):
    env = make(rules=Rules(episodes=3, ending="when_sure"), rewards="each_choice", render_mode="rgb_array")
    one = next(item for item in digits.stimuli if item.label == "1")
    env.reset(options={"stimulus": one.name})
    seen, *_ = env.step([12, 13] + [0] * 11)
    assert seen["clicks"].tolist() == [[12, 13], [-1, -1], [-1, -1]]
    assert (seen["revealed"].sum(), seen["choosing"]) == (25, 1)
    assert np.allclose(seen["canvas"][10:15, 11:16] * 255, one.image[10:15, 11:16])
    assert env.render().shape == (250, 270, 3)
    assert (env.render()[120:130, 130:140] == one.image[12, 13]).all()
    assert env.step([0] * 13)[1:3] == (0.1, False)  # no class marked is all ten
    env.step([0] * 13)
    assert env.step([0, 0, 0, 1, *[0] * 8, 1])[1:3] == (2, True)  # sure, so the third episode scores too
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step([0] * 13)


def test_nothing_unseen_reaches_the_agent_before_the_end(digits):
    """Another label, and other pixels where no glimpse fell, change only the last reward and info."""
    item = digits.stimuli[0]
    first = random_trial(make(), 3, stimulus=item.name)
    unseen = first[-1][0]["revealed"] == 0
    other = replace(item, name="other", label="7", image=np.where(unseen, 255 - item.image, item.image))
    second = random_trial(make(source=replace(digits, items=(other,))), 3)
    assert unseen.any()
    assert data_equivalence(first[:-1], second[:-1], exact=True)
    assert (first[-1][4]["label"], second[-1][4]["label"]) == ("0", "7")


def test_seeds_reproduce_alone_and_in_vectors():
    env = make()
    assert data_equivalence(random_trial(env, 5), random_trial(env, 5), exact=True)
    alone = [random_trial(env, seed)[-1][4]["stimulus"] for seed in (5, 6, 7)]
    many = gymnasium.make_vec("AttentionMNIST-v0", 3, wrappers=[gymnasium.wrappers.FlattenObservation])
    many.reset(seed=5)
    for _ in range(24):
        *_, over, _, info = many.step(many.action_space.sample())
    assert over.all()
    assert list(info["stimulus"]) == alone
    assert len(set(alone)) == 3


def test_training_images_are_never_stimuli(own_set):
    env = make(source=own_set, images="training", rules=Rules(episodes=1))
    drawn = {random_trial(env, seed)[-1][4]["stimulus"] for seed in range(60)}
    assert len(drawn) > 20
    assert not drawn & {item.name for item in own_set.stimuli}


def test_a_study_gives_its_present_rules_in_the_condition_asked_for(make_study):
    study = make_study(factor=[PATCH], task={"episodes": 2})
    Person(study, study.open_batch("pilot", 1)).go_to("rest", trials_done=1)
    edit_settings(study, episodes=3)
    assert make(source=study.folder, condition="patch=huge").unwrapped.rules == Rules(3, patch_cells=7)
    with pytest.raises(UserError, match=r"patch=tiny, patch=huge"):
        make(source=study.folder)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"images": "train"}, "Did you mean 'training'"),
        ({"rules": {"episodes": 3}}, r"Rules\(episodes=6\)"),
        ({"condition": "patch=huge"}, "Give its folder"),
        ({"rules": Rules(first_glimpse="fixed", first_row=40)}, "first_row must be below 25"),
    ],
)
def test_wrong_arguments_are_named(options, message):
    with pytest.raises(UserError, match=message):
        make(**options)


def test_an_action_outside_the_space_changes_nothing():
    env = make().unwrapped
    env.reset()
    with pytest.raises(RuleError, match="must lie in MultiDiscrete"):
        env.step([25, 0] + [0] * 10)
    assert env.progress.clicks == ()


def test_it_needs_no_torch_and_names_the_extra_that_it_does_need():
    script = """
import sys
sys.modules.update(torch=None, torchvision=None, pandas=None, gymnasium=None)
try:
    import attention_mnist.analysis.models.environment
except Exception as error:
    print(error)
del sys.modules["gymnasium"]
import gymnasium
print(gymnasium.make("attention_mnist.analysis.models.environment:AttentionMNIST-v0").reset()[1])
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.endswith("pip install '.[gymnasium]'\n{}\n")


def test_the_example_in_the_manual_runs(capsys):
    page = (Path(__file__).parents[3] / "docs" / "own-models.md").read_text(encoding="utf-8")
    [example] = (block for block in re.findall(r"(?s)```python\n(.*?)```", page) if "gymnasium.make" in block)
    exec(example, {})
    label, score = capsys.readouterr().out.split()
    assert label.isdigit()
    assert 0 <= float(score) <= 12
