"""The `gaitpoise` command."""

import errno
import io
import re
import signal
import sys
import warnings
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any

import click

from gaitpoise import __version__
from gaitpoise.errors import GaitpoiseError

COMMANDS = ("demo", "evaluate", "export", "extract", "label", "synth", "train")
"""Each is the click command of that name in the module of that name beside this one."""
_AGAIN = "The same command will finish the job."


class Commands(click.Group):
    """Loads a command when it is asked for, and shows faults as one message with no traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"gaitpoise.cli.{cmd_name}"), cmd_name) if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # On Windows, a redirected one cannot encode every name.
                stream.reconfigure(errors="backslashreplace")
        warnings.filterwarnings("ignore", "Image size")  # Pillow's, for a picture that we refuse in our own words.
        with suppress(ValueError):  # Only the main thread gets signals.
            earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)  # Tidy up as after Ctrl-C.
            ctx.call_on_close(partial(signal.signal, signal.SIGTERM, earlier))
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            raise click.ClickException(f"Stopped. {_AGAIN}") from None
        except (GaitpoiseError, OSError, ImportError) as error:
            from gaitpoise.terminal import plain_lines

            raise click.ClickException(plain_lines(_explained(error))) from None


def _explained(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError):
        return f"The package '{error.name}' is missing. Install gaitpoise again, with its dependencies."
    if isinstance(error, ImportError) and re.search(r"lib(GL|glib|gthread|xcb|X11)", str(error)):
        return f"OpenCV needs a system library ({error}). On Debian or Ubuntu: apt-get install libgl1 libglib2.0-0"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"There is no room for the output ({error.strerror}). Free some disk space. {_AGAIN}"
    return str(error)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__)
def main() -> None:
    """Tracked, whole-body silhouettes from video, even where people are partly hidden."""
