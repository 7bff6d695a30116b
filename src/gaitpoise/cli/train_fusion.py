"""`gaitpoise train fusion` and `gaitpoise train pose2sil`."""

from pathlib import Path
from typing import Any

import click

from gaitpoise.cli import options

SWITCHES = ("segmentation", "pose", "pseudo-labels", "pasted-occluders", "pose-adaptation")


@click.command(short_help="Adapt whole-body silhouettes to a camera, without labels.")
@click.argument("footage", nargs=-1, required=True, type=options.EXISTING)
@options.model_output
@click.option("--start", metavar="MODEL|imagenet", help="The weights to start from.  [default: shipped]")
@options.segmenter
@click.option("--pose-model", type=options.EXISTING, metavar="DIR", help="Gives the joints, in place of OR-POSE.")
@click.option("--labelled", multiple=True, type=options.EXISTING, metavar="SET", help="For weak supervision.")
@options.occluders
@click.option("--without", multiple=True, type=click.Choice(SWITCHES), help="Switch a term off. May be repeated.")
@click.option("--detector", metavar="NAME|FILE", help="As for extract.")
@click.option("--fps", type=float, help="The rate of frame folders.")
@options.training
def fusion(
    footage: tuple[Path, ...],
    output: Path,
    start: str | None,
    segmenter: str | None,
    pose_model: Path | None,
    labelled: tuple[Path, ...],
    occluders: tuple[Path, ...],
    without: tuple[str, ...],
    detector: str | None,
    fps: float | None,
    config: str | None,
    **loop: Any,
) -> None:
    """Train POISE on FOOTAGE from a new camera: videos, frame folders or photos. No labels are needed.

    It tracks the people, adapts the pose model, labels the crops and trains the fusion model, for use with
    `extract --model`. Finished stages are cached in the output folder.
    """
    from gaitpoise.files import REVIEW_PICTURE
    from gaitpoise.training.fusion.settings import FusionSettings
    from gaitpoise.training.fusion.workflow import train_fusion

    settings = FusionSettings.load(
        config,
        start=start,
        segmenter=segmenter,
        pose_model=pose_model,
        adapt_pose=False if "pose-adaptation" in without else None,
        labelled=labelled or None,
        occluders=occluders or None,
        terms={name.replace("-", "_"): 0 for name in SWITCHES[:3] if name in without},
        parts={"pasted": 0 if "pasted-occluders" in without else None},
        footage={"detector": detector, "fps": fps},
        loop=loop,
    )
    outcome = train_fusion(footage, output, settings)
    if outcome.before:
        picture = output / REVIEW_PICTURE
        click.echo(f"IoU on held-out frames, against the segmenter's mask without occluders (see {picture}):")
        for kind in ("occluded", "clean"):
            click.echo(
                f"  {kind}: {outcome.before[f'iou_{kind}']:.1f} before, {outcome.after[f'iou_{kind}']:.1f} after"
            )
    if outcome.kept:
        click.echo(f"Saved the model in {output} after {outcome.steps} steps.")
    else:
        click.echo(f"{outcome.steps} steps of training did not help, so {output} holds the starting weights.")


@click.command(short_help="Train the network that turns joints into a silhouette.")
@click.argument("sets", nargs=-1, type=options.EXISTING)
@options.model_output
@options.training
def pose2sil(sets: tuple[Path, ...], output: Path, config: str | None, **loop: Any) -> None:
    """Train Pose2Sil on SETS of people with whole-body masks and 17 joints, such as `synth people` renders."""
    from gaitpoise.training.pose2sil import Pose2SilTrainingSettings, train_pose2sil

    outcome = train_pose2sil(output, Pose2SilTrainingSettings.load(config, sets=sets or None, loop=loop))
    click.echo(f"Saved the model in {output} after {outcome.steps} steps.")
