"""`gaitpoise train pose` and `gaitpoise train prior`."""

from pathlib import Path
from typing import Any

import click

from gaitpoise.cli import options

TERMS = ("occluded-source", "consistency", "prior", "curriculum", "style-alignment", "adaptive-occlusion", "retention")


@click.command()
@click.argument("footage", nargs=-1, required=True, type=options.EXISTING)
@options.model_output
@click.option("--start", type=options.EXISTING, metavar="MODEL", help="The model to adapt.  [default: shipped]")
@click.option("--source", multiple=True, type=options.EXISTING, help="A labelled set.  [default: shipped]")
@click.option("--prior", type=options.EXISTING, help="A folder from 'train prior'.  [default: shipped]")
@options.occluders
@click.option("--without", multiple=True, type=click.Choice(TERMS), help="Switch a term off. May be repeated.")
@click.option("--centred", is_flag=True, default=None, help="Each picture is already cut around one person.")
@click.option("--detector", metavar="NAME|FILE", help="As for extract.")
@click.option("--fps", type=float, help="The rate of frame folders.")
@options.training
def pose(
    footage: tuple[Path, ...],
    output: Path,
    start: Path | None,
    source: tuple[Path, ...],
    prior: Path | None,
    occluders: tuple[Path, ...],
    without: tuple[str, ...],
    centred: bool | None,
    detector: str | None,
    fps: float | None,
    config: str | None,
    **loop: Any,
) -> None:
    """Adapt pose estimation to FOOTAGE without labels (OR-POSE): videos, frame folders or photos."""
    from gaitpoise.files import REVIEW_PICTURE
    from gaitpoise.training.pose.settings import PoseSettings
    from gaitpoise.training.pose.workflow import train_pose

    settings = PoseSettings.load(
        config,
        start=start,
        sets=source or None,
        prior=prior,
        occluders=occluders or None,
        terms={name.replace("-", "_"): 0 for name in without},
        footage={"centred": centred, "detector": detector, "fps": fps},
        loop=loop,
    )
    outcome = train_pose(footage, output, settings)
    click.echo(f"Saved the model in {output} after {outcome.steps} steps.")
    click.echo(f"{output / REVIEW_PICTURE} shows what changed.")


@click.command()
@click.argument("sets", nargs=-1, type=options.EXISTING)
@options.model_output
@click.option("--model", type=options.EXISTING, help="Whose mistakes under occlusion to learn.  [default: shipped]")
@options.occluders
@options.training
def prior(
    sets: tuple[Path, ...],
    output: Path,
    model: Path | None,
    occluders: tuple[Path, ...],
    config: str | None,
    **loop: Any,
) -> None:
    """Train OR-POSE's pose prior on the joints of labelled SETS, by default the shipped rendered people."""
    from gaitpoise.training.pose.prior import PriorSettings, train_prior

    settings = PriorSettings.load(config, sets=sets or None, model=model, occluders=occluders or None, loop=loop)
    outcome = train_prior(output, settings)
    click.echo(f"Saved the prior in {output} after {outcome.steps} steps.")
