"""`gaitpoise extract`."""

from pathlib import Path
from typing import Any

import click

from gaitpoise.cli import options


@click.command(short_help="Extract tracked silhouettes from videos or frames.")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=options.PATH)
@click.option("-o", "--out", required=True, type=options.PATH, metavar="OUT", help="Gets one folder per input.")
@click.option(
    "--method",
    type=click.Choice(["poise", "segmentation", "pose"]),
    help="The whole body, only what is visible, or an average body on the joints.  [default: poise]",
)
@click.option(
    "--temporal/--no-temporal",
    default=None,
    help="Take hidden parts from the track's other frames, or treat each frame alone.  [default: temporal]",
)
@click.option(
    "--tracks",
    type=options.EXISTING,
    metavar="MOT.txt|DIR",
    help="Boxes and ids to use in place of detection and tracking: a file, or a folder with one per input.",
)
@click.option("--model", type=options.EXISTING, metavar="DIR", help="A person network in place of the shipped one.")
@click.option("--pose-model", type=options.EXISTING, metavar="DIR", help="A second network, to supply the joints.")
@options.segmenter
@click.option(
    "--detector", metavar="NAME|FILE", help="A Transformers detector, a YOLOX model's name, or a YOLOX ONNX file."
)
@click.option("--fps", type=float, help="The rate of frame folders.  [default: seqinfo.ini's, else 25]")
@options.device
@options.workers
@options.ray
@click.option("--preview", is_flag=True, default=None, help="Also write an overlay video and contact sheets.")
@options.config
def extract(inputs: tuple[Path, ...], out: Path, **settings: Any) -> None:
    """Extract every person's silhouettes and joints from videos, folders of frames, or trees of either.

    Run it again to finish an interrupted job: inputs already done with the same settings are skipped.
    """
    from gaitpoise.extraction import workflow
    from gaitpoise.terminal import console

    summary = workflow.extract(inputs, out, progress=True, **settings)
    console.print(str(summary))
    if not summary.ok:
        raise click.exceptions.Exit(1)
