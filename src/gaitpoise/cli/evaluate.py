"""`gaitpoise evaluate`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gaitpoise.cli import options, train_gait

if TYPE_CHECKING:
    from gaitpoise.evaluation.report import Report

report_output = click.option(
    "-o", "--output", required=True, type=options.PATH, metavar="REPORT", help="The folder for the report."
)
distance = click.option("--distance", type=click.Choice(["euclidean", "cosine"]), help="[default: euclidean]")
seed = click.option("--seed", type=int, help="[default: 0]")


def trial_options(command: Callable[..., None]) -> Callable[..., None]:
    """How the people in a set of pictures are occluded and scored."""
    for option in (
        options.config,
        options.device,
        seed,
        click.option("--draws", type=int, help="How many times each person is occluded anew.  [default: 1]"),
        click.option("--last", type=int, metavar="N", help="Use only the set's last N pictures."),
        options.occluders,
    ):
        command = option(command)
    return command


def show(report: "Report", output: Path) -> None:
    report.print()
    click.echo(f"The report is {output / 'report.html'}.")


@click.group()
def evaluate() -> None:
    """Score recognition, masks or poses, and write a report."""


@evaluate.command(short_help="Score gait recognition on a data set, under occlusion.")
@click.argument("dataset", type=options.EXISTING)
@report_output
@click.option("--checkpoint", type=options.EXISTING, help="GaitBase from OpenGait or train gait.  [default: shipped]")
@click.option(
    "--method",
    "methods",
    multiple=True,
    help="segmentation, pose, poise or poise-temporal; repeatable.  [default: all]",
)
@train_gait.data_options
@click.option("--occlude-gallery/--clean-gallery", default=None, help="[default: occluded, except with hard]")
@click.option("--retrain", metavar="FILE|PRESET", help="Train a GaitBase for each method, on the training subjects.")
@click.option("--occlude-training", is_flag=True, default=None, help="Retrain on occluded walks too.")
@click.option(
    "--discount",
    type=click.Choice(["whole-body", "all", "none"]),
    help="The methods whose embeddings count hidden parts for less.  [default: whole-body]",
)
@distance
@seed
@options.device
@options.config
def gait(
    dataset: Path,
    output: Path,
    methods: tuple[str, ...],
    config: str | None,
    workers: int | None,
    ray: str | None,
    **flags: Any,
) -> None:
    """Score gait recognition on a DATASET: a CASIA-B folder, an OpenGait pickle tree or a CSV manifest.

    By default, footage gets the clean row and the paper's duration and severity sweeps. Repeat a command to resume it.
    """
    from gaitpoise.evaluation.gait import GaitEvaluationSettings, evaluate_gait

    data = train_gait.data_settings(flags)
    del flags["device"]
    settings = GaitEvaluationSettings.load(config, methods=methods or None, **data, **flags)
    show(evaluate_gait(dataset, output, settings, workers=workers, ray=ray), output)


@evaluate.command(short_help="Score any model's gait embeddings.")
@click.argument("file", metavar="FILE.npz", type=options.EXISTING)
@report_output
@click.option("--protocol", metavar="NAME|FILE", help="casia-b, casia-b-mixed, open, grew, briar, or YAML.")
@distance
@seed
@options.config
def embeddings(file: Path, output: Path, config: str | None, **flags: Any) -> None:
    """Score the arrays `embeddings` and `labels`, with `types` and `views` (casia-b) or `is_probe` (open)."""
    from gaitpoise.evaluation.embeddings import EmbeddingEvaluationSettings, evaluate_embeddings

    show(evaluate_embeddings(file, output, EmbeddingEvaluationSettings.load(config, **flags)), output)


@evaluate.command()
@click.argument("dataset", type=options.EXISTING)
@report_output
@click.option("--model", multiple=True, type=options.EXISTING, help="Repeat it to compare.  [default: shipped]")
@trial_options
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
@trial_options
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
