"""`gaitpoise label`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from gaitpoise.cli import options

if TYPE_CHECKING:
    from gaitpoise.settings import DeviceName


@click.command(short_help="Add model-labelled masks and joints to boxed people.")
@click.argument("source", metavar="SET", type=options.EXISTING)
@click.option("-o", "--output", required=True, type=options.PATH, help="The COCO file to write.")
@click.option("--model", type=options.EXISTING, help="The person network to label with.  [default: shipped]")
@options.device
def label(source: Path, output: Path, model: Path | None, device: "DeviceName | None") -> None:
    """Add model-labelled masks and joints to a SET of boxed people, for training."""
    from gaitpoise.training.labelling import label_set

    counts = label_set(source, output, model, device or "auto")
    click.echo(f"{output}: {counts['people']} people, {counts['masks']} with masks, {counts['whole']} in full view.")
