"""`gaitpoise train`."""

from pathlib import Path
from typing import Any

import click

from gaitpoise.cli import options, train_fusion, train_gait, train_pose, train_temporal


@click.group()
def train() -> None:
    """Train a model. Repeat a command to resume it."""


train.add_command(train_fusion.fusion)
train.add_command(train_fusion.pose2sil)


@train.command()
@click.argument("sets", nargs=-1, type=options.EXISTING)
@options.model_output
@click.option("--start", metavar="MODEL|imagenet|random", help="The weights to start from.  [default: shipped]")
@options.occluders
@click.option("--backgrounds", type=options.EXISTING, help="A folder of pictures without people.")
@options.training
def source(
    sets: tuple[Path, ...],
    output: Path,
    start: str | None,
    occluders: tuple[Path, ...],
    backgrounds: Path | None,
    config: str | None,
    **loop: Any,
) -> None:
    """Train the person network on labelled SETS: COCO files, LSP, or folders with images/ and masks/."""
    from gaitpoise.training.source import SourceSettings, train_source

    settings = SourceSettings.load(
        config, sets=sets or None, start=start, occluders=occluders or None, backgrounds=backgrounds, loop=loop
    )
    outcome = train_source(output, settings)
    click.echo(f"Saved the model in {output} after {outcome.steps} steps.")


train.add_command(train_gait.gait)
train.add_command(train_pose.pose)
train.add_command(train_pose.prior)
train.add_command(train_temporal.temporal)
