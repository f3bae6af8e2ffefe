"""The studies that drills run on. Sessions are short, so that faults strike every stage."""

import atexit
import shutil
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from PIL import Image
from werkzeug.test import Client

from attention_mnist.core.picture_study import create_picture_study
from attention_mnist.core.recruiting.links import link_recruiters
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.settings.read import read_settings
from attention_mnist.core.settings.template import settings_file
from attention_mnist.core.study import Study
from attention_mnist.server.api import ParticipantApi
from attention_mnist.turing import engine
from attention_mnist.turing.characters.compose import compose_scenes
from attention_mnist.turing.generate import generate
from attention_mnist.turing.taking.starter import create_exam_study
from benchmarks.drills.witness import next_request

KINDS = ("digits", "pictures", "exam")
FEW_QUESTIONS = engine.Settings(max_questions=12)

_RATED = {"ending": "when_sure", "confidence_levels": 5}
_FACTORS = [
    {
        "name": "way",
        "vary": "within",
        "levels": {
            "timed": {"limit": "time", "viewing_s": 3600, "response": "none"},
            "described": {"response": "description", **_RATED},
            "recognised": _RATED,
        },
    },
    {"name": "memory", "vary": "between", "levels": {"stay": {}, "vanish": {"glimpses": "vanish"}}},
]


def make_study(folder: Path, database: str = "sqlite", kind: str = "digits", **tables: Any) -> Path:
    """No time runs out and the study never fills. `pictures` is an experiment with every kind of step."""
    study = folder / "study"
    usual: dict[str, Any] = {
        "session": {"trials": 2, "idle_limit_s": 7200},
        "coverage": {"target": 1_000_000},
        "server": {"database": database},
    }
    if kind == "exam":
        made = read_settings(create_exam_study(study, make_exam(folder), note=lambda _: None) / "study.toml")
        usual |= {"exam": made.exam.model_copy(update={"time_limit_s": 7200}), "check": made.check}
    elif kind == "pictures":
        made = read_settings(create_picture_study(study, make_pictures(folder)) / "study.toml")
        usual |= {"task": replace(made.task, time_limit_s=7200, episodes=6), "check": made.check[:1]}
        usual["session"]["trials"], usual["factor"] = 3, _FACTORS
    else:
        Study.create(study)
        usual["task"] = {"time_limit_s": 7200}
    (study / "study.toml").write_text(settings_file(Settings.model_validate(usual | tables)))
    return study


def make_used_study(folder: Path, kind: str) -> Path:
    """Two simulated people have taken part."""
    with Study.open(make_study(folder, kind=kind)) as study:
        client, rng = Client(ParticipantApi(study, link_recruiters())), Random(0)
        link = {"link": study.open_batch("simulated", 2).link_code}
        consent = {"version": client.post("/api/arrive", json=link).json["consent"]["version"], "adult": True}
        for _ in range(2):
            state = client.post("/api/consent", json=link | consent | {"visit": rng.randbytes(12).hex()}).json
            headers = {"Authorization": f"Bearer {state['token']}"}
            while state["stage"] != "done":
                name, body = next_request(state, right_answers(study), rng)
                state = client.post(f"/api/{name}", json=body, headers=headers).json
    return study.folder


def right_answers(study: Study) -> list[int]:
    return [each.options.index(each.answer) for each in study.settings.check]


def make_pictures(folder: Path) -> Path:
    """Patches of colour in two classes."""
    rng = np.random.default_rng(0)
    for number in range(6):
        file = folder / "photos" / ("cat", "dog")[number % 2] / f"{number}.{('jpg', 'png')[number // 4]}"
        file.parent.mkdir(parents=True, exist_ok=True)
        patches = Image.fromarray(rng.integers(256, size=(6, 8, 3), dtype=np.uint8))
        patches.resize((320, 240 + 10 * number), Image.Resampling.NEAREST).save(file)
    return folder / "photos"


def make_exam(folder: Path) -> Path:
    return shutil.copytree(_exam_folder().name, folder, dirs_exist_ok=True) / "exam.json"


@cache
def _exam_folder() -> tempfile.TemporaryDirectory[str]:
    """Made once, since that takes a second."""
    kept = tempfile.TemporaryDirectory(prefix="drill-exam-")
    atexit.register(kept.cleanup)
    scenes = compose_scenes(kept.name, train_scenes=engine.MIN_POOL, test_scenes=3)
    generate(scenes.train, scenes.test, Path(kept.name, "exam.json"), settings=FEW_QUESTIONS)
    return kept
