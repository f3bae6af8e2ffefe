import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from attention_mnist.core.errors import UserError
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.settings.read import read_settings
from attention_mnist.core.settings.template import settings_file
from attention_mnist.core.task import Rules
from support.data import CHECKOUT

DEFAULT_FILE = settings_file(Settings())
EVERY_DEFAULT = (CHECKOUT / "tests" / "core" / "every_default.toml").read_text()


def read(folder, text, encoding="utf-8"):
    (folder / "study.toml").write_bytes(text.encode(encoding))
    return read_settings(folder / "study.toml")


def test_the_defaults_are_the_protocol(tmp_path):
    assert read(tmp_path, "").task == Rules(
        episodes=12,
        patch_cells=5,
        time_limit_s=360,
        background_strength=0.25,
        scoring="share",
        first_glimpse="free",
    )


def test_the_written_file_reads_back_however_an_editor_saves_it(tmp_path):
    assert read(tmp_path, DEFAULT_FILE) == Settings()
    assert read(tmp_path, DEFAULT_FILE.replace("\n", "\r\n"), "utf-8-sig") == Settings()


def test_no_default_has_changed(tmp_path):
    """A study's file leaves the defaults out, so a new one would change the study unseen."""
    assert read(tmp_path, EVERY_DEFAULT) == Settings()
    pinned = tomllib.loads(EVERY_DEFAULT)
    for name, values in Settings().model_dump(exclude_none=True, exclude={"factor"}).items():
        assert not isinstance(values, dict) or values.keys() == pinned[name].keys()
    assert read(tmp_path, "[exam]").exam.model_dump() == {"file": "", "time_limit_s": 600, "most_points": 40}


def test_a_new_file_is_short_and_keeps_whatever_is_not_a_default(tmp_path):
    assert len(DEFAULT_FILE.splitlines()) < 60
    own = Settings(
        task={"feedback": "none"},
        links={"connect_partial_cents": 0},
        mturk={"countries": []},
        text={"refused_full": "No room"},
        check=[],
        questionnaire=[{"id": "hours", "question": "How long?", "type": "number", "required": True}],
    )
    for each in (own, Settings(exam={})):
        assert read(tmp_path, settings_file(each)) == each


def test_a_word_from_a_fixed_list_may_be_typed_in_any_case(tmp_path):
    task = read(tmp_path, '[task]\nscoring = "Cost"\nfirst_glimpse = "FIXED "').task
    assert (task.scoring, task.first_glimpse) == ("cost", "fixed")


@given(st.text(min_size=1))
@settings(max_examples=30)
def test_any_title_survives_the_written_file(title):
    assert tomllib.loads(settings_file(Settings(title=title)))["title"] == title


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[task]\nepisods = 3", "task.episods is not a setting. Did you mean 'episodes'?"),
        ("[sesion]\ntrials = 3", "sesion is not a setting. Did you mean 'session'?"),
        ("[task]\ntrials = 3", "task.trials is not a setting. It belongs under [session]."),
        ("[task]\ntitle = 'x'", "It belongs at the top"),
        ("[pay]\nsession.allow_repeats = true", "write the key under the heading [session]"),
        ("[task]\nepisodes = 0", "task.episodes is 0, but it should be greater than or equal to 1."),
        ("[task]\nepisodes = true", "task.episodes is true"),
        ("[task]\nepisodes = 'many'", "task.episodes is 'many', but it should be a valid integer"),
        ("[task]\npatch_cells = 4", "patch_cells must be an odd number"),
        ("[task]\ntime_limit_s = nan", "task.time_limit_s is nan"),
        ("[task]\nscoring = 'best'", "task.scoring is 'best', but it should be 'share' or 'cost'."),
        ("[task]\nbackground_strength = 0,25", "line 2"),
        ("[server]\ndatabase = 'mysql://x'", "server.database: must be"),
        ("[server]\npublic_url = 'example.org'", "server.public_url: must be a scheme and host"),
        ("[text]\nrefused_ful = 'x'", "Did you mean 'refused_full'?"),
        ("[[check]]\nquestion = 'q'\noptions = ['a', 'b']\nanswer = 'c'", "check[1]: answer must be one of"),
        ("[[questionnaire]]\nid = 'a'\nquestoin = 'q'", "Did you mean 'question'?"),
        (DEFAULT_FILE + "[task]\nfeedback = 'none'", "edit the one that is there"),
        ("a = " + "[" * 5000, "not valid TOML"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_names_the_key_and_what_is_allowed(tmp_path, text, message):
    with pytest.raises(UserError) as error:
        read(tmp_path, text)
    assert message in str(error.value)


def test_a_database_password_is_refused_and_not_repeated(tmp_path):
    with pytest.raises(UserError, match="PGPASSWORD") as error:
        read(tmp_path, "[server]\ndatabase = 'postgresql://lab:hunter2@localhost/x'")
    assert "hunter2" not in str(error.value)


def test_another_encoding_is_named_as_the_cause(tmp_path):
    with pytest.raises(UserError, match="not UTF-8"):
        read(tmp_path, "title = 'é'", "utf-16")


SCRAPS = [
    "",
    "0",
    "-1",
    "1e400",
    "9" * 5000,
    "true",
    "[]",
    "[1]",
    "{}",
    "{a = 1}",
    "''",
    "'http://['",
    "1979-05-27",
]


@given(st.data())
def test_no_edit_gives_anything_but_settings_or_a_message(tmp_path_factory, data):
    lines = [line for line in EVERY_DEFAULT.splitlines() if line and not line.startswith("#")]
    for index in data.draw(st.lists(st.integers(0, len(lines) - 1), min_size=1, max_size=3)):
        key = lines[index].partition("=")[0].strip("[] ")
        lines[index] = data.draw(st.sampled_from(["", *(f"{key} = {scrap}" for scrap in SCRAPS)]) | st.text())
    try:
        assert isinstance(read(tmp_path_factory.getbasetemp(), "\n".join(lines)), Settings)
    except UserError as error:
        assert "study.toml" in str(error)
