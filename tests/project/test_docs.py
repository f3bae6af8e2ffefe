import pkgutil
import re

import pytest

from attention_mnist.cli import commands, reference
from support.analysis import run
from support.data import CHECKOUT

PAGES = {path: path.read_text() for path in (CHECKOUT / "README.md", *(CHECKOUT / "docs").glob("*.md"))}


@pytest.mark.parametrize("name", reference.PAGES)
def test_the_reference_is_current(name):
    assert run("reference", name).stdout == PAGES[CHECKOUT / "docs" / f"{name}.md"], "Run `make reference`."


def test_the_help_has_every_command_in_one_stage():
    listed = re.findall(r"(?m)^  ([a-z-]+)  +[A-Z]", run("--help").stdout.partition("Make a study:")[2])
    modules = [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]
    assert sorted(listed) == sorted(modules)


def test_links_lead_somewhere_and_the_readme_leads_to_every_page():
    for path, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            page = (path.parent / target).resolve() if target else path
            assert page.exists(), (path, target)
            headings = re.findall(r"(?m)^#+ (.*)", PAGES.get(page, ""))
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert not anchor or anchor in anchors, (path, target, anchor)
        assert path.name == "README.md" or f"docs/{path.name}" in PAGES[CHECKOUT / "README.md"]


def test_the_manual_stays_short():
    assert sum(len(text.split()) for text in PAGES.values()) < 25_000


def test_the_example_of_the_rules_runs(capsys):
    exec(re.search(r"```python\n(.*?)```", PAGES[CHECKOUT / "docs" / "task.md"], re.DOTALL)[1], {})
    assert capsys.readouterr().out == "0.5\n"
