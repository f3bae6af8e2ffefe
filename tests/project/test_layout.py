import ast
import re
import subprocess
import sys
import tomllib

import pytest

from support.data import CHECKOUT

MAY_IMPORT = {
    "core/task": [],
    "core/stimuli": ["core.task", "core.files"],
    "core/store": ["core.task", "core.stimuli", "core.files"],
    "core/settings": ["core.task", "core.files"],
    "core/recruiting": ["core.store", "core.task", "core.settings"],
    "core/payments": ["core.store", "core.recruiting", "core.settings"],
    "core/sessions": [
        f"core.{name}" for name in ("task", "stimuli", "store", "settings", "recruiting", "payments", "study")
    ],
    "core/clicking": [
        f"core.{name}" for name in ("task", "stimuli", "store", "settings", "recruiting", "sessions", "study")
    ],
    "core": [],
    "frontend": [],
    "server/dashboard": ["core", "frontend", "analysis", "server"],
    "server": ["core", "frontend"],
    "mturk": ["core"],
    "prolific": ["core"],
    "analysis": ["core"],
    "simulation": ["core", "server", "mturk", "prolific"],
    "turing": ["core", "frontend"],
    "cli": [""],
}
FOR_ALL = ["core.errors", "core.wording"]
SOURCES = [path for folder in MAY_IMPORT if "/" not in folder for path in (CHECKOUT / folder).rglob("*.py")]


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_folders_import_only_what_lies_below_them():
    for path in SOURCES:
        folder = next(folder for folder in MAY_IMPORT if path.is_relative_to(CHECKOUT / folder))
        names = (folder.replace("/", "."), *MAY_IMPORT[folder], *FOR_ALL)
        allowed = tuple(f"attention_mnist.{name}" for name in names)
        for name in imported_by(path):
            assert not name.startswith("attention_mnist") or name.startswith(allowed), (path, name)
            assert not (folder.startswith("core") and name.startswith("flask")), path


def test_queries_are_written_only_in_the_store():
    query = re.compile(
        r"\b(SELECT .* FROM|INSERT INTO|DELETE FROM|UPDATE \w+ SET)\b|import sqlalchemy|from sqlalchemy"
    )
    elsewhere = [path for path in SOURCES if not path.is_relative_to(CHECKOUT / "core/store")]
    assert [path for path in elsewhere if query.search(path.read_text())] == []


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = [path.parent.relative_to(CHECKOUT) for path in SOURCES if path.name == "__init__.py"]
    assert sorted(listed) == sorted(".".join(("attention_mnist", *folder.parts)) for folder in folders)


@pytest.mark.parametrize(
    ("script", "unwanted"),
    [
        (
            "from attention_mnist.cli.main import main; main(['--help'], standalone_mode=False)",
            "numpy rich flask",
        ),
        (
            "import attention_mnist.server.app, attention_mnist.cli.recruiters",
            "pandas scipy matplotlib boto3 torch",
        ),
    ],
    ids=["help", "server"],
)
def test_heavy_libraries_are_not_loaded_where_they_are_not_needed(script, unwanted):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{script}; import sys; print(*sys.modules)"], text=True
    )
    assert not set(unwanted.split()) & set(loaded.splitlines()[-1].split())
