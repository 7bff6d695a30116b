"""`gaitpoise synth`."""

from pathlib import Path
from typing import Any

import click

from gaitpoise.cli import options

output = click.option("-o", "--output", required=True, type=options.PATH, help="A new or empty folder.")
seed = click.option("--seed", type=int, help="The same seed gives the same files.  [default: 0]")
bvh = click.option("--bvh", multiple=True, type=options.EXISTING, help="A BVH file or a folder of them. Repeatable.")


@click.group()
def synth() -> None:
    """Render people with exact masks and joints."""


@synth.command()
@output
@click.option("--count", type=int, help="How many pictures.  [default: 1000]")
@bvh
@click.option(
    "--backgrounds",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of photos without people.  [default: painted scenes]",
)
@click.option("--athletic", type=float, help="The share in sport and captured poses, from 0 to 1.  [default: 0.5]")
@seed
@options.workers
@options.config
def people(
    output: Path, bvh: tuple[Path, ...], backgrounds: Path | None, workers: int | None, config: str | None, **flags: Any
) -> None:
    """Labelled stills of single people, in COCO format."""
    from gaitpoise.synthetic.people import PeopleSettings, render_people

    click.echo(f"Wrote {render_people(output, PeopleSettings.load(config, **flags), bvh, backgrounds, workers)}")


def _listed(_context: click.Context, _option: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else text.lower().replace(",", " ").split()


@synth.command()
@output
@click.option("--subjects", type=int, help="[default: 124]")
@click.option("--test-subjects", type=int, help="How many of them are kept for testing.  [default: 40%]")
@click.option("--views", callback=_listed, help="Degrees, such as 54,90.  [default: 0,18,...,180]")
@click.option("--conditions", callback=_listed, help="Normal, bag and coat.  [default: nm,bg,cl]")
@click.option("--frames", type=int, help="The length of each walk.  [default: 60, or 14 if varied]")
@click.option(
    "--format",
    type=click.Choice(["videos", "png", "opengait"]),
    help="Videos with true silhouettes and boxes, or silhouettes alone as pictures or pickles.  [default: videos]",
)
@click.option("--varied-walks", type=int, help="For training: this many walks a subject, in any clothes and view.")
@click.option("--cycles", type=float, help="The gait cycles in a varied walk.  [default: 1]")
@click.option("--side-views", type=float, help="The share of varied walks seen from the side.  [default: 0.55]")
@click.option("--take-variation", type=float, help="How a gait varies, as a share of how people do.  [default: 0.25]")
@seed
@options.workers
@options.config
def walkers(output: Path, workers: int | None, config: str | None, **flags: Any) -> None:
    """A gait data set in CASIA-B's layout."""
    from gaitpoise.synthetic.walkers import WalkerSettings, render_walkers

    click.echo(f"Wrote {render_walkers(output, WalkerSettings.load(config, **flags), workers)}")


@synth.command()
@output
@click.option("--people", type=int, help="1 or 2.  [default: 2]")
@click.option("--seconds", type=float, help="[default: 4]")
@seed
def clip(output: Path, **flags: Any) -> None:
    """A video of people behind an occluder, with whole-body truth."""
    from gaitpoise.synthetic.clip import ClipSettings, render_clip

    click.echo(f"Wrote {render_clip(output, ClipSettings.load(**flags))}")


@synth.command()
@output
@click.option("--count", type=int, help="[default: 75]")
@seed
def occluders(output: Path, **flags: Any) -> None:
    """Cut-out objects to paste over people."""
    from gaitpoise.synthetic.occluders import OccluderSettings, render_occluders

    click.echo(f"Wrote {render_occluders(output, OccluderSettings.load(**flags))}")


@synth.command()
@output
@click.option("--count", type=int, help="How many people.  [default: 900]")
@bvh
@click.option("--seed", type=int, help="[default: 1000]")
@options.workers
@options.config
def source(output: Path, bvh: tuple[Path, ...], workers: int | None, config: str | None, **flags: Any) -> None:
    """Labelled people on a few compact sheets, like the shipped pack."""
    from gaitpoise.synthetic.source_pack import SourcePackSettings, render_source_pack

    click.echo(f"Wrote {render_source_pack(output, SourcePackSettings.load(config, **flags), bvh, workers)}")


@synth.command()
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="An .npz file.")
def body(output: Path) -> None:
    """Rebuild the shipped body file from anny (needs the synth extra)."""
    from gaitpoise.synthetic.body_builder import build_body_file

    build_body_file(output)
    click.echo(f"Wrote {output}")
