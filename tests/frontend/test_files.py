"""The page's files agree with each other."""

import re
from importlib.resources import files
from typing import get_args

from attention_mnist.core.recruiting.recruiter import RefusalReason
from attention_mnist.core.settings.model import default_texts
from attention_mnist.core.store.sessions import Outcome
from support.studies import api_client

FRONTEND = files("attention_mnist.frontend")
MODULES = {
    f"{folder}/{file.name}": file.read_text(encoding="utf-8")
    for folder in ("participant", "clicking")
    for file in (FRONTEND / "static" / folder).iterdir()
    if file.name.endswith(".js")
}


def test_every_module_is_preloaded(make_study):
    study = make_study()
    page = api_client(study).get(study.open_batch("live", 1).path).text
    assert sorted(re.findall(r'"/static/(\S+\.js)"', page)) == sorted(MODULES)


def test_every_text_that_a_page_can_ask_for_exists():
    named = re.findall(r'\b(?:text|button|submitButton|fact)\("(\w+)"', "".join(MODULES.values()))
    built = [
        *(f"refused_{reason}" for reason in get_args(RefusalReason)),
        *(f"outcome_{outcome}" for outcome in get_args(Outcome)),
        *(f"trial_{status}" for status in ("timed_out", "interrupted", "abandoned")),
    ]
    assert len(named) > 50
    assert {*named, *built} - default_texts().keys() == set()
