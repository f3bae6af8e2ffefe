"""Finds the commands and turns expected errors into short messages."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from attention_mnist.core.errors import UserError, suggestion

# Each command is the module of that name in cli/commands.
STAGES = {
    "Make a study": ("init", "stimuli", "texts", "reference"),
    "Try it": ("pilot", "simulate", "plan", "rehearse"),
    "Serve and watch it": ("deploy", "serve", "doctor", "dashboard", "status"),
    "Recruit and pay": ("launch", "extend", "sync", "pay", "claim", "stop", "roster", "reissue", "ledger"),
    "Look after the data": ("backup", "restore", "move-database", "forget"),
    "Get results": ("analyze", "export"),
    "Judge models": ("model",),
    "Give a Turing test": ("turing",),
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in STAGES.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in (names := self.list_commands(ctx)):
            ctx.fail(f"No such command {cmd_name!r}. {suggestion(cmd_name, names)}")
        found: click.Command = import_module(f"{__package__}.commands.{cmd_name.replace('-', '_')}").command
        return found

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.list_commands(ctx)))
        for stage, names in STAGES.items():
            with formatter.section(stage):
                formatter.write_dl(
                    [
                        (name.ljust(width), self.get_command(ctx, name).get_short_help_str(200))
                        for name in names
                    ]
                )

    def invoke(self, ctx: click.Context) -> Any:
        words = list(ctx.args)  # click clears them
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader has gone
        except (UserError, OSError) as error:
            raise click.ClickException(str(error)) from error
        finally:
            _hand_over_studies(words)


def _hand_over_studies(words: list[str]) -> None:
    """A deployed study's service could not write what root has left in its folder."""
    from attention_mnist.core.files import is_root

    if is_root():
        from attention_mnist.core.deployment.ownership import hand_over_studies

        hand_over_studies([Path(re.sub(r"^--[\w-]+=", "", word)) for word in words])


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="attention-mnist")
def main() -> None:
    """Collect and analyse click-attention data. Start with `attention-mnist pilot`."""
