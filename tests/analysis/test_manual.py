import re
import shutil

import pytest

from support.data import CHECKOUT


@pytest.mark.parametrize(
    ("page", "made"), [("measure-attention.md", "report.html"), ("export-and-publish.md", "my-parquet")]
)
def test_the_examples_run(published_file, filled_study, tmp_path, monkeypatch, page, made):
    shutil.copy(published_file, tmp_path)
    shutil.copytree(filled_study, tmp_path / "my-study")
    monkeypatch.chdir(tmp_path)
    example, *_ = re.findall(r"```python\n(.*?)```", (CHECKOUT / "docs" / page).read_text(), re.DOTALL)
    exec(example, {})
    assert (tmp_path / made).exists()
