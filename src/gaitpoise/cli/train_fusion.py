"""`gaitpoise train fusion` and `gaitpoise train pose2sil`."""

from pathlib import Path
from typing import Any

import click

from gaitpoise.cli import options


@click.command(short_help="Train the network that turns joints into a silhouette.")
@click.argument("sets", nargs=-1, type=options.EXISTING)
@options.model_output
@options.training
def pose2sil(sets: tuple[Path, ...], output: Path, config: str | None, **loop: Any) -> None:
    """Train Pose2Sil on SETS of people with whole-body masks and 17 joints, such as `synth people` renders."""
    from gaitpoise.training.pose2sil import Pose2SilTrainingSettings, train_pose2sil

    outcome = train_pose2sil(output, Pose2SilTrainingSettings.load(config, sets=sets or None, loop=loop))
    click.echo(f"Saved the model in {output} after {outcome.steps} steps.")
