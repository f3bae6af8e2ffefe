import re
import shutil

import pytest

from attention_mnist.analysis import columns
from support.data import CHECKOUT


def test_the_manual_explains_every_column_as_the_dictionary_does():
    page = (CHECKOUT / "docs" / "exports.md").read_text().replace(" †", "").replace(r"\|", "|")
    tables = (columns.TRIALS, columns.EPISODES, columns.SESSIONS, columns.STIMULI, columns.QUESTIONS)
    for column in (column for table in (*tables, columns.SCANPATHS, columns.MAPS) for column in table):
        assert f"| `{column.name}` | {column.meaning} |" in page


@pytest.mark.parametrize(("page", "made"), [("analysis.md", "report.html"), ("exports.md", "my-parquet")])
def test_the_examples_run(published_file, filled_study, tmp_path, monkeypatch, page, made):
    shutil.copy(published_file, tmp_path)
    shutil.copytree(filled_study, tmp_path / "my-study")
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", (CHECKOUT / "docs" / page).read_text(), re.DOTALL)
    exec(example, {})
    assert (tmp_path / made).exists()
