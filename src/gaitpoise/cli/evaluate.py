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


@evaluate.command()
@click.argument("dataset", type=options.EXISTING)
@report_output
@click.option("--model", multiple=True, type=options.EXISTING, help="Repeat it to compare.  [default: shipped]")
@options.occluders
@click.option("--last", type=int, metavar="N", help="Use only the set's last N pictures.")
@click.option("--draws", type=int, help="How many times each picture is occluded anew.  [default: 1]")
@click.option("--seed", type=int, help="[default: 0]")
@options.device
@options.config
def pose(
    dataset: Path,
    output: Path,
    model: tuple[Path, ...],
    occluders: tuple[Path, ...],
    config: str | None,
    **flags: int | str | None,
) -> None:
    """PCK@0.05 per joint on a DATASET with labelled joints, clean and at five severities of occlusion."""
    from gaitpoise.evaluation.pose import PoseEvaluationSettings, evaluate_pose

    settings = PoseEvaluationSettings.load(config, models=model or None, occluders=occluders or None, **flags)
    show(evaluate_pose(dataset, output, settings), output)


@evaluate.command(short_help="Whole-body IoU by method, occluder and severity.")
@click.argument("dataset", type=options.EXISTING)
@report_output
@click.option(
    "--method",
    multiple=True,
    type=click.Choice(["segmentation", "pose", "poise"]),
    help="May be repeated.  [default: all]",
)
@click.option("--model", type=options.EXISTING, metavar="DIR", help="A person network in place of the shipped one.")
@click.option("--pose-model", type=options.EXISTING, metavar="DIR", help="Gives the joints for the pose method.")
@options.segmenter
@options.occluders
@click.option("--last", type=int, metavar="N", help="Use only the set's last N pictures.")
@click.option("--draws", type=int, help="How many times each person is occluded anew.  [default: 1]")
@click.option("--seed", type=int, help="[default: 0]")
@options.device
@options.config
def masks(
    dataset: Path,
    output: Path,
    method: tuple[str, ...],
    occluders: tuple[Path, ...],
    config: str | None,
    **flags: object,
) -> None:
    """mIoU and hidden-pixel IoU on a DATASET with masks: a COCO file, or a folder with images/ and masks/.

    People in full view are put behind occluders, so that their masks are the truth for the hidden parts too.
    """
    from gaitpoise.evaluation.masks import MaskEvaluationSettings, evaluate_masks

    settings = MaskEvaluationSettings.load(config, methods=method or None, occluders=occluders or None, **flags)
    show(evaluate_masks(dataset, output, settings), output)
