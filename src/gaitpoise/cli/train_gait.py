"""`gaitpoise train gait`, and the options that it shares with `evaluate gait`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from gaitpoise.cli import options


def data_options(command: Callable[..., None]) -> Callable[..., None]:
    """How a gait data set is read, occluded and extracted. `data_settings` collects the settings among them."""
    for option in (
        options.ray,
        options.workers,
        click.option("--cache", type=options.PATH, help="A folder for finished work.  [default: in the output folder]"),
        click.option("--fps", type=float, help="The rate of frame folders."),
        click.option("--detector", metavar="NAME|FILE", help="As for extract."),
        options.segmenter,
        click.option("--model", type=options.EXISTING, help="A person network in place of the shipped one."),
        click.option("--tracks", type=options.EXISTING, help="A folder with given boxes: VIDEO.txt for each video."),
        options.occluders,
        click.option("--occluder", type=click.Choice(["erase", "object"]), help="On joints.  [default: erase]"),
        click.option("--occlusion", metavar="NAME|FILE", help="none, duration, severity, paper (both), hard, or YAML."),
        click.option("--partition", type=options.EXISTING, help="OpenGait's JSON file of training and test subjects."),
        click.option("--protocol", metavar="NAME|FILE", help="casia-b, casia-b-mixed, open, grew, briar, or YAML."),
    ):
        command = option(command)
    return command


def data_settings(flags: dict[str, Any]) -> dict[str, Any]:
    """Take the `data_options` out of `flags`, in the shape of the settings."""
    extract = {name: flags.pop(name) for name in ("model", "segmenter", "detector", "fps")}
    names = ("protocol", "partition", "occlusion", "occluder", "occluders", "tracks", "cache")
    return {name: flags.pop(name) or None for name in names} | {"extract": extract | {"device": flags["device"]}}


@click.command()
@click.argument("dataset", type=options.EXISTING)
@options.model_output
@click.option("--method", help="Whose silhouettes to learn from, as in evaluate gait.  [default: poise]")
@click.option("--start", metavar="shipped|MODEL|FILE", help="Weights to go on from.  [default: random ones]")
@data_options
@options.training
def gait(
    dataset: Path,
    output: Path,
    method: str | None,
    start: str | None,
    config: str | None,
    workers: int | None,
    ray: str | None,
    **flags: Any,
) -> None:
    """Train GaitBase on the training subjects of a DATASET.

    The default is the published recipe, which needs a GPU. On a CPU, use --config small.
    """
    from gaitpoise.training.gait_workflow import TrainGaitSettings, train_gait

    data = data_settings(flags)
    settings = TrainGaitSettings.load(config, method=method, start=start, data=data, loop=flags)
    outcome = train_gait(dataset, output, settings, workers=workers, ray=ray)
    click.echo(f"Saved the model in {output} after {outcome.steps} steps.")
