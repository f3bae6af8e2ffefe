import re

import click

from attention_mnist.cli.main import main
from attention_mnist.core.settings.model import Settings
from attention_mnist.core.settings.template import settings_file
from support.data import CHECKOUT

PAGES = {path: path.read_text() for path in (CHECKOUT / "README.md", *(CHECKOUT / "docs").glob("*.md"))}


def commands(group, prefix=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield prefix + name, command
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix}{name} ")


def test_every_command_is_documented_with_all_its_options():
    undocumented = []
    for name, command in commands(main):
        mentions = "".join(
            text for text in PAGES.values() if re.search(rf"(`|attention-mnist ){name}\b", text)
        )
        options = [
            max(each.opts, key=len)
            for each in command.params
            if isinstance(each, click.Option) and not each.hidden
        ]
        undocumented += [f"{name} {word}" for word in (name, *options) if word not in mentions]
    assert not undocumented


def test_the_settings_page_is_the_file_that_init_writes():
    assert settings_file(Settings()) in PAGES[CHECKOUT / "docs" / "settings.md"]


def test_links_lead_somewhere_and_the_readme_leads_to_every_page():
    for path, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            page = (path.parent / target).resolve() if target else path
            assert page.exists(), (path, target)
            headings = re.findall(r"(?m)^#+ (.*)", PAGES.get(page, ""))
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert not anchor or anchor in anchors, (path, target, anchor)
        assert path.name == "README.md" or f"docs/{path.name}" in PAGES[CHECKOUT / "README.md"]


def test_the_example_of_the_rules_runs(capsys):
    exec(re.search(r"```python\n(.*?)```", PAGES[CHECKOUT / "docs" / "task.md"], re.DOTALL)[1], {})
    assert capsys.readouterr().out == "0.5\n"
