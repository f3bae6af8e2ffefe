import json
import sys
import threading
from dataclasses import replace
from functools import partial
from importlib import import_module, reload
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from attention_mnist.analysis.models.evaluation import evaluate
from attention_mnist.analysis.models.playing import first_items, play_all
from attention_mnist.analysis.models.registry import find_model, observer_maker
from attention_mnist.analysis.models.talking import TalkingObserver
from attention_mnist.analysis.models.training import Training
from attention_mnist.cli.main import main
from attention_mnist.core.errors import UserError
from attention_mnist.core.runs import Run
from attention_mnist.core.task import Cell, Rules, Size, play
from support.chat import KEY, chat_api, manuals_command, own_code

SHORT = Rules(episodes=2, first_glimpse="fixed")
MINE = """
import helper

calls, trouble = [], lambda: None

def talk(picture, text, api_key="", checkpoint=""):
    calls.append(text)
    return trouble() or ("(10, 20)" if "pixels" in text else helper.ANSWER)

def look(view, row=3):
    return (row, 4), ["1"]

def unsure(view, checkpoint):
    return look(view)

def logging(picture, text, log):
    with open(log, "a") as file:
        file.write(text)
    return talk(picture, text)

def load(checkpoint):
    return look

class Fragile:
    def __init__(self, api_key):
        raise ValueError(f"refused {api_key}")
"""


@pytest.fixture(autouse=True)
def mine(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "helper.py").write_text("ANSWER = 'zero'")
    with own_code(tmp_path, monkeypatch):
        yield import_module("mine")


@pytest.fixture
def played(own_set):
    def played(given="mine:talk", count=6, *, rules=SHORT, texts=(), glimpses=None, run=None, **arguments):
        model, training = find_model(given, arguments), Training(own_set, rules, texts=dict(texts))
        items = first_items(own_set.stimuli, count)
        return play_all(
            model, model.prepare(training), training, own_set, items, run or Run(), glimpses=glimpses
        )

    return played


def command(*words):
    return CliRunner().invoke(main, words, catch_exceptions=False)


def raising(error):
    raise error


def test_the_manuals_chat_model_plays_a_study_in_its_own_words():
    command("init", "study")
    Path("study/study.toml").write_text(
        'title = "Mine"\n[task]\nepisodes = 1\n[text]\ninstructions_goal = "Find the digit in {episodes}."\n'
    )
    with chat_api(
        lambda picture, text: "[135, 20]" if "pixels" in text else "I think it's a 7 or a 1"
    ) as api:
        words = [
            {"mnist": "study"}.get(each, each) for each in manuals_command("model evaluate chat", api[0])
        ]
        first, again = (json.loads(command(*words, "--json").stdout) for _ in range(2))
    assert first == again
    assert (first["trials_played"], first["failed_trials"], first["score"]) == (10, 0, pytest.approx(0.1))
    assert len(api[1]) == 20
    for picture, text in api[1]:
        assert picture.size == (270, 250)
        assert text.startswith("Find the digit in 1.")
        assert "You take one glimpse of each image, and choose within 6 minutes." in text


def test_a_talking_model_sees_only_what_is_revealed(own_set):
    def shown(image):
        calls = []

        def talk(picture, text):
            calls.append((np.asarray(picture), text))
            return "x=205, y=35" if "pixels" in text else "two"

        rules = replace(SHORT, glimpses="vanish")
        progress = play(observer_maker(talk, own_set, rules)(), rules, own_set.board, image)
        assert progress[:2] == (((12, 14), (3, 20)), (("2",), ("2",)))
        return calls

    image = own_set.stimuli[0].image
    other = 255 - image
    for box in (np.s_[10:15, 12:17], np.s_[1:6, 18:23]):
        other[box] = image[box]
    calls = shown(image)
    for (picture, text), (twin, twins_text) in zip(calls, shown(other), strict=True):
        assert np.array_equal(picture, twin)
        assert text == twins_text
    assert np.array_equal(calls[0][0][100:150:10, 120:170:10, 0], image[10:15, 12:17])
    assert "Only the latest patch shows" in calls[-1][1]
    assert "Glimpse 1 of 2 was at x=145, y=125, and you chose 2." in calls[-1][1]


def test_a_talking_model_looks_around_a_photograph(own_set):
    board, shown = replace(own_set.board, cell_px=1, size=Size(rows=40, cols=60)), []
    rules = Rules(episodes=2, response="none", background="none", aperture="round", radius_px=4)
    own = find_model(lambda picture, text: shown.append((picture, text)) or "50, 10").own
    photograph = np.full((40, 60, 3), (9, 8, 7), dtype=np.uint8)
    assert play(TalkingObserver(own, board, rules, {}), rules, board, photograph).clicks == ((10, 50),) * 2
    picture, text = shown[-1]
    assert [picture.getpixel((x, 10)) for x in (50, 55, 56)] == [(9, 8, 7), (255, 185, 56), (128, 128, 128)]
    assert "Look at whatever interests you." in text


def test_a_talking_model_can_give_its_final_answer(played):
    trials, _ = played(lambda picture, text: "0. Final answer", 1, rules=replace(SHORT, ending="when_sure"))
    assert trials.trials[["clicks", "score"]].to_numpy().tolist() == [[1, 2]]


def test_a_step_is_asked_again_and_told_why(played, mine):
    troubles = iter([partial(raising, TimeoutError()), lambda: "Hard to say"])
    mine.trouble = lambda: next(troubles, str)()
    assert played(count=1).failures == []
    assert mine.calls[0] == mine.calls[1]
    assert "'Hard to say' is not valid" in mine.calls[2].removeprefix(mine.calls[0])


def test_a_failed_trial_counts_as_the_worst_and_only_an_error_is_tried_again(played, mine):
    whole = played(mine.talk).trials.trials
    mine.calls.clear()
    mine.trouble = lambda: "?" if 4 < len(mine.calls) < 8 else 7 < len(mine.calls) < 11 and 1 / 0
    trials, failures = played()
    assert ["not valid" in failures[0], "ZeroDivisionError" in failures[1]] == [True, True]
    failed = trials.trials[trials.trials["status"] != "complete"]
    assert failed[["samples_to_recognise", "correct"]].to_numpy().tolist() == [[2, 0]] * 2
    assert (failed["area_seen"] == 1).all()
    assert (trials.trials["score"] <= whole["score"]).all()
    assert played().failures == failures[:1]


@pytest.mark.parametrize("at_once", [1, 3])
def test_a_model_that_always_fails_is_stopped_early_and_shows_no_key(played, mine, at_once):
    mine.trouble = partial(raising, PermissionError(f"401 for {KEY} and hunter2-hunter2"))
    with pytest.raises(UserError, match=r"every time.*401 for \[hidden\] and \[hidden\] \(mine.py, line 8"):
        played(count=40, run=Run(at_once=at_once), api_key="hunter2-hunter2")
    assert 15 <= len(mine.calls) <= 15 + 3 * (at_once - 1)
    mine.trouble = lambda: f"No idea, {KEY}"
    with pytest.raises(UserError, match=r"broke a rule.*'No idea, \[hidden\]'"):
        played()
    mine.trouble = str
    assert played().failures == []


def test_a_model_that_only_slips_late_is_not_stopped(played):
    def tiring(view):
        return (1, 1), ["1"] * (len(view.choices) < 2)

    assert played(tiring, rules=Rules(episodes=3)).failures == ["Choose at least one class."] * 6


def test_an_outage_stops_a_run_and_bad_stimuli_do_not_stop_the_next(played, mine):
    mine.trouble = lambda: len(mine.calls) > 3 and 1 / 0
    with pytest.raises(UserError, match=r"5 times in a row.*goes on from here"):
        played(count=8)
    assert len(played(count=8).failures) == 7


def test_an_interrupted_run_resumes_with_the_same_trials(played, mine):
    mine.trouble = lambda: len(mine.calls) == 8 and raising(KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        played(api_key="first-secret")
    [file] = Path("cache/runs").iterdir()
    file.write_text(file.read_text() + '\n["cut sho')
    resumed = played(api_key="second-secret").trials
    assert len(mine.calls) == 8 + 4 * 3
    assert resumed.episodes.equals(played(mine.talk).trials.episodes)
    assert "secret" not in file.read_text()


def test_saved_trials_serve_only_the_same_model_and_task(played, mine):
    def calls(**changes):
        mine.calls.clear()
        played(**{"count": 1, "checkpoint": "weights"} | changes)
        return len(mine.calls)

    Path("weights").write_text("1")
    assert [calls(), calls(), calls(count=2), calls(run=Run(restart=True))] == [3, 0, 3, 3]
    assert calls(checkpoint="other") == calls(texts={"prompt_choose": "Say"}) == 3
    assert calls(rules=replace(SHORT, patch_cells=3)) == 3
    assert calls(glimpses=[[Cell(12, 14), Cell(0, 0)]]) == 2
    Path("weights").write_text("12")
    assert [calls(), calls()] == [3, 0]
    Path("helper.py").write_text("ANSWER = 'one'")
    reload(sys.modules["helper"])
    assert [calls(), calls()] == [3, 0]


def test_a_file_that_the_model_writes_does_not_cost_it_its_saved_trials(played, mine):
    for count in (1, 2, 2):
        played("mine:logging", count, log="replies.txt")
    assert len(mine.calls) == 2 * 3


def test_a_whole_run_is_played_afresh_unless_its_model_talks(own_set):
    def saved_after(name, **run):
        evaluate(name, own_set, run=Run(controls=False, **run))
        return len(list(Path("cache/runs").iterdir()))

    assert [saved_after("mine:look", limit=2), saved_after("mine:look"), saved_after("mine:talk")] == [
        1,
        0,
        1,
    ]


def test_trials_at_once_overlap_and_give_the_same_result(played, mine):
    alone = played(mine.talk).trials
    mine.trouble = lambda together=threading.Barrier(3, timeout=30): together.wait() and None  # noqa: B008
    assert played(run=Run(at_once=3)).trials.episodes.equals(alone.episodes)


def test_a_function_of_the_view_is_an_observer(played):
    for trials, row in [
        (played("mine:look", row=9).trials, 9),
        (played("mine:load", checkpoint="").trials, 3),
        (played(lambda v: ((5, 4), "1")).trials, 5),
    ]:
        assert trials.episodes[["row", "col", "classes"]].iloc[1].tolist() == [row, 4, "1"]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("mine:load", "load() needs checkpoint. Give --arg checkpoint=VALUE."),
        ("mine:unsure", "Give --arg checkpoint=VALUE."),
        ("mine:look --arg rwo=1", "Did you mean 'row'?"),
        ("mine:look --arg row=99", "Row 99, column 4 is off"),
        ("mine:look --arg long-secret", "KEY=VALUE"),
        ("mine:Fragile --arg api_key=long-secret", "ValueError: refused [hidden] (mine.py, line 26)"),
        ("baseline --arg row=1", "takes no --arg"),
    ],
)
def test_mistakes_are_named(words, complaint):
    result = command("model", "evaluate", *words.split(), "mnist")
    assert complaint in result.stderr
    assert "long-secret" not in result.output


@pytest.mark.torch
def test_the_lines_shown_for_a_network_wrap_it(played):
    import torch

    Path("net.py").write_text(
        "from torch import nn\n"
        "class Net(nn.Sequential):\n"
        "    def __init__(self):\n"
        "        super().__init__(nn.Conv2d(1, 3, (25, 27)), nn.Flatten())\n"
    )
    message = command("model", "evaluate", "net:Net", "mnist").stderr
    assert "wrapped:Wrapped --arg checkpoint=FILE" in message
    Path("wrapped.py").write_text(message.partition("\n")[2])
    weights = {"0.weight": torch.zeros(3, 1, 25, 27), "0.bias": torch.tensor([0.0, 0, 1])}
    torch.save(weights, "best.pt")
    trials, failures = played("wrapped:Wrapped", checkpoint="best.pt")
    assert (set(trials.episodes["classes"]), failures) == ({"2"}, [])
