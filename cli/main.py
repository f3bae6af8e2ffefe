"""Finds the commands and turns expected errors into short messages."""

import pkgutil
from importlib import import_module
from typing import Any

import click

from attention_mnist.cli import commands
from attention_mnist.core.errors import UserError, suggestion


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in (names := self.list_commands(ctx)):
            ctx.fail(f"No such command {cmd_name!r}. {suggestion(cmd_name, names)}")
        found: click.Command = import_module(f"{commands.__name__}.{cmd_name.replace('-', '_')}").command
        return found

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader has gone
        except (UserError, OSError) as error:
            raise click.ClickException(str(error)) from error
        finally:
            _hand_over_studies()


def _hand_over_studies() -> None:
    """A deployed study's service could not write what root has left in its folder."""
    from attention_mnist.core.files import is_root

    if is_root():
        from attention_mnist.core.deployment.ownership import hand_over_studies

        hand_over_studies()


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="attention-mnist")
def main() -> None:
    """Collect and analyse click-attention data. Start with `attention-mnist pilot`."""
