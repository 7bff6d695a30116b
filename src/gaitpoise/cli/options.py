"""Options that several commands share."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path)
EXISTING = click.Path(exists=True, path_type=Path)

config = click.option("--config", metavar="FILE|PRESET", help="Settings as YAML. Flags override them.")
device = click.option(
    "--device", type=click.Choice(["auto", "cpu", "cuda", "mps"]), help="Where networks run.  [default: auto]"
)
