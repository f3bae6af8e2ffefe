"""What version 0.1.0 wrote, unpacked afresh for each test. `write_first_release.py` says who did what."""

import json
import shutil
import tarfile
from pathlib import Path

import psycopg
import pytest

from support.stored import command


@pytest.fixture
def old(tmp_path):
    with tarfile.open(Path(__file__).with_name("first_release.tar.xz")) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
        archive.extractall(tmp_path / "old")
    return tmp_path / "old"


@pytest.fixture
def recorded(old):
    """What that version's commands said."""
    return json.loads((old / "recorded.json").read_bytes())


@pytest.fixture
def way():
    """How the data comes to the present version. A test may make this a parameter."""
    return "opened"


@pytest.fixture
def study(request, way, old, tmp_path):
    """A copy of the old study."""
    folder = shutil.copytree(old / "study", tmp_path / "simulated-people")
    match way:
        case "restored":
            command("restore", folder, old / "backup")
        case "restored_after_loss":
            shutil.rmtree(folder)
            command("restore", folder, old / "backup")
        case "moved_to_postgresql":
            command("move-database", folder, request.getfixturevalue("postgresql_url"))
        case "begun_on_postgresql":
            url, settings = request.getfixturevalue("postgresql_url"), folder / "study.toml"
            with psycopg.connect(url) as connection:
                connection.execute((old / "postgresql.sql").read_bytes())
            (folder / "study.db").unlink()
            settings.write_bytes(settings.read_bytes().replace(b'= "sqlite"', f'= "{url}"'.encode()))
    return folder
