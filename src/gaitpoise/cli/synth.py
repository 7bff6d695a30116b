"""`gaitpoise synth`."""

from pathlib import Path
from typing import Any

import click

from gaitpoise.cli import options

output = click.option("-o", "--output", required=True, type=options.PATH, help="A new or empty folder.")
seed = click.option("--seed", type=int, help="The same seed gives the same files.  [default: 0]")
workers = click.option("--workers", type=click.IntRange(1), help="Processes.  [default: one for each core]")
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
@workers
@options.config
def people(
    output: Path, bvh: tuple[Path, ...], backgrounds: Path | None, workers: int | None, config: str | None, **flags: Any
) -> None:
    """Labelled stills of single people, in COCO format."""
    from gaitpoise.synthetic.people import PeopleSettings, render_people

    click.echo(f"Wrote {render_people(output, PeopleSettings.load(config, **flags), bvh, backgrounds, workers)}")
