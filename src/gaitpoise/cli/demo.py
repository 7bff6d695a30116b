"""`gaitpoise demo`."""

from pathlib import Path

import click

from gaitpoise.assets import ASSETS
from gaitpoise.cli import options
from gaitpoise.cli.extract import extract

CLIP = ASSETS / "demo.mp4"


@click.command(short_help="Extract a sample clip, or your own, with previews.")
@click.argument("video", type=options.EXISTING, required=False)
@click.option("-o", "--out", type=options.PATH, default="out", metavar="OUT", help="Where results go.")
@click.pass_context
def demo(context: click.Context, video: Path | None, out: Path, **choices: str | None) -> None:
    """Extract silhouettes from VIDEO, or from the clip that comes with gaitpoise, and draw previews."""
    context.invoke(extract, inputs=(video or CLIP,), out=out, preview=True, **choices)


demo.params += [option for option in extract.params if option.name in ("detector", "device")]
