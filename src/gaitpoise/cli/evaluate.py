"""`gaitpoise evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from gaitpoise.cli import options

if TYPE_CHECKING:
    from gaitpoise.evaluation.report import Report

report_output = click.option(
    "-o", "--output", required=True, type=options.PATH, metavar="REPORT", help="The folder for the report."
)


def show(report: "Report", output: Path) -> None:
    report.print()
    click.echo(f"The report is {output / 'report.html'}.")


@click.group()
def evaluate() -> None:
    """Score recognition, masks or poses, and write a report."""
