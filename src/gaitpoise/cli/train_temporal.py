"""`gaitpoise train temporal`."""

from pathlib import Path
from typing import Any

import click

from gaitpoise.cli import options
from gaitpoise.cli.synth import bvh


@click.command(short_help="Train temporal completion on rendered and real walks.")
@options.model_output
@click.option("--model", type=options.EXISTING, metavar="DIR", help="The person network.  [default: shipped]")
@click.option("--takes", type=int, help="How many people to render.  [default: 260]")
@click.option("--footage", multiple=True, type=options.EXISTING, help="Videos of real walks to learn from as well.")
@click.option("--detector", metavar="NAME|FILE", help="As for extract.")
@bvh
@options.occluders
@click.option("--backgrounds", type=options.EXISTING, help="A folder of pictures without people.")
@options.training
def temporal(
    output: Path,
    model: Path | None,
    takes: int | None,
    footage: tuple[Path, ...],
    detector: str | None,
    bvh: tuple[Path, ...],
    occluders: tuple[Path, ...],
    backgrounds: Path | None,
    config: str | None,
    **loop: Any,
) -> None:
    """Render walks, put them behind occluders, and learn to mend the person network's masks from other frames."""
    from gaitpoise.training.temporal.settings import TemporalSettings
    from gaitpoise.training.temporal.workflow import train_temporal

    sources = {
        "bvh": bvh or None,
        "occluders": occluders or None,
        "backgrounds": backgrounds,
        "footage": footage or None,
    }
    settings = TemporalSettings.load(config, model=model, detector=detector, takes=takes, loop=loop, **sources)
    outcome = train_temporal(output, settings)
    click.echo(f"Saved the model in {output} after {outcome.steps} steps.")
