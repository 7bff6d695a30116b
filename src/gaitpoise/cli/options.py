"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path

import click

PATH = click.Path(path_type=Path)
EXISTING = click.Path(exists=True, path_type=Path)

config = click.option("--config", metavar="FILE|PRESET", help="Settings as YAML. Flags override them.")
device = click.option(
    "--device", type=click.Choice(["auto", "cpu", "cuda", "mps"]), help="Where networks run.  [default: auto]"
)
workers = click.option(
    "--workers",
    type=click.IntRange(1),
    help="Processes on this machine.  [default: as many as its cores, GPUs and free memory allow]",
)
ray = click.option("--ray", metavar="ADDRESS", help="Do the videos on the Ray cluster whose head is at HOST:PORT.")
segmenter = click.option(
    "--segmenter",
    metavar="NAME",
    help="What cuts out the visible part: sam2.1, deeplabv3, shipped or a model folder.  [default: the model's own]",
)
model_output = click.option("-o", "--output", required=True, type=PATH, help="The folder for the model.")
occluders = click.option(
    "--occluders",
    multiple=True,
    type=EXISTING,
    help="Objects to paste: a folder of transparent pictures, or a COCO file.  [default: shipped]",
)


def training(command: Callable[..., None]) -> Callable[..., None]:
    """`--config`, and the flags that go into the `loop` settings."""
    for option in (
        device,
        click.option("--processes", type=int, help="Each takes a GPU, or a share of the cores.  [default: 1]"),
        click.option("--seed", type=int, help="[default: 0]"),
        click.option("--batch-size", type=int),
        click.option("--steps", type=int, help="The length of the schedule."),
        click.option("--minutes", type=float, help="Fit the whole command into this time."),
        config,
    ):
        command = option(command)
    return command
