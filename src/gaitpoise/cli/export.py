"""`gaitpoise export`."""

from pathlib import Path
from typing import Any

import click

from gaitpoise.cli import options


@click.command(short_help="Convert results to OpenGait pickles, PNG or COCO.")
@click.argument("out", type=options.EXISTING)
@click.option("--format", type=click.Choice(["opengait", "png", "coco"]), required=True)
@click.option("-o", "--dest", required=True, type=options.PATH, metavar="DEST", help="A folder; for coco, a file.")
@click.option(
    "--labels",
    metavar="TEMPLATE",
    help="How input names give the labels, such as '{subject}_{type}_{view}'.  "
    "[default: CASIA-B's names, or subject/type/view folders]",
)
def export(out: Path, dest: Path, **choices: Any) -> None:
    """Convert the results that `gaitpoise extract` wrote to OUT. An earlier export at DEST is replaced."""
    from gaitpoise.exporting import workflow
    from gaitpoise.terminal import console

    console.print(str(workflow.export(out, dest, progress=console.is_terminal, **choices)))
