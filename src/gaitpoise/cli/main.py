"""The `gaitpoise` command."""

from importlib import import_module
from typing import Any

import click

from gaitpoise import __version__
from gaitpoise.errors import GaitpoiseError

COMMANDS = ("demo", "evaluate", "export", "extract", "label", "synth", "train")
"""Each is the click command of that name in the module of that name beside this one."""


class Commands(click.Group):
    """Loads a command when it is asked for, and shows faults as one message with no traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"gaitpoise.cli.{cmd_name}"), cmd_name) if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (GaitpoiseError, OSError) as error:
            raise click.ClickException(str(error)) from None
        except ImportError as error:
            if "libGL" in str(error) or "libgthread" in str(error):
                fix = "On Debian or Ubuntu: apt-get install libgl1 libglib2.0-0"
                raise click.ClickException(f"OpenCV needs a system library ({error}). {fix}") from None
            raise


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__)
def main() -> None:
    """Tracked, whole-body silhouettes from video, even where people are partly hidden."""
