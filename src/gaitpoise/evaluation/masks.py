"""`gaitpoise evaluate masks`: whole-body IoU by method, occluder and severity, as in POISE's Tables 1 and 2."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from gaitpoise.device import choose_device
from gaitpoise.evaluation.blocks import Cell, Pictures, Table
from gaitpoise.evaluation.mask_trials import CLEAN, Condition, Trial, Trials, people_in_full_view
from gaitpoise.evaluation.report import Line, Report
from gaitpoise.evaluation.stills import StillsSettings
from gaitpoise.extraction.engine import Engine
from gaitpoise.extraction.settings import ExtractSettings, Method
from gaitpoise.occlusion.sprites import read_sprites
from gaitpoise.records import Frame
from gaitpoise.store.track import place
from gaitpoise.terminal import progress_bar

Severity = Annotated[int, Field(gt=0, le=128)]
Scores = Mapping[str, Mapping[Condition, Mapping[str, float]]]
"""By method, condition and metric."""
_SHOWN = 8


class MaskEvaluationSettings(StillsSettings):
    methods: tuple[Method, ...] = Field(default=("segmentation", "pose", "poise"), min_length=1)
    model: Path | None = None
    pose_model: Path | None = None
    segmenter: str | None = None
    erase_severities: tuple[Severity, ...] = (12, 16, 20, 24, 28)
    """Half the side of a square of noise, in pixels of a 256-pixel crop."""
    object_severities: tuple[Severity, ...] = (28, 48)
    """Half the length of a pasted object."""
    large: tuple[Literal["legs", "pole", "large-object"], ...] = ("legs", "pole")

    @property
    def conditions(self) -> list[Condition]:
        erased = [Condition("erase", severity) for severity in self.erase_severities]
        pasted = [Condition("object", severity) for severity in self.object_severities]
        return [CLEAN, *erased, *pasted, *map(Condition, self.large)]


def extract_masks(engine: Engine, trial: Trial) -> np.ndarray:
    """What `extract --tracks` gives for each picture as a track of its own."""
    frames = (Frame(number, float(number), image) for number, image in enumerate(trial.images, 1))
    given = {number: [(number, box)] for number, box in enumerate(trial.boxes, 1)}
    bodies = [row.body for _, rows in engine.run(frames, given) for row in rows]
    return np.stack([place(body.silhouette, body.origin, trial.truth.shape[1:]) for body in bodies])


def mask_report(
    title: str, facts: Mapping[str, str], scores: Scores, examples: list[Pictures], warnings: list[str]
) -> Report:
    results: list[Line] = [
        {"method": method, **condition._asdict(), "metric": metric, "value": value}
        for method, conditions in scores.items()
        for condition, metrics in conditions.items()
        for metric, value in metrics.items()
    ]
    tables, conditions = [], list(next(iter(scores.values())))
    for metric, note in (("mIoU", "The mean of each person's IoU."), ("hidden-IoU", "Within the occluders, pooled.")):
        rows: list[list[Cell]] = [
            [name, *(one[each].get(metric) for each in conditions)] for name, one in scores.items()
        ]
        tables.append(Table(metric, ["method", *map(str, conditions)], rows, note))
    return Report(title, facts, results, tables, {"Examples": examples}, warnings)


def show_masks(condition: Condition, trial: Trial, masks: Mapping[str, np.ndarray]) -> Pictures:
    rows = np.random.default_rng(0).permutation(len(trial.images))[:_SHOWN]
    drawn = {
        name: np.concatenate(mask[rows], axis=1) * np.uint8(255)
        for name, mask in {"truth": trial.truth, **masks}.items()
    }
    return Pictures(str(condition), {"picture": np.concatenate(trial.images[rows], axis=1), **drawn})


def evaluate_masks(dataset: str | Path, output: str | Path, settings: MaskEvaluationSettings | None = None) -> Report:
    """Score each method on the people of a labelled set who are in full view. Writes the report, and returns it."""
    settings = settings or MaskEvaluationSettings()
    engines = {
        method: Engine(
            ExtractSettings(
                method=method,
                model=settings.model,
                pose_model=settings.pose_model if method == "pose" else None,
                segmenter=settings.segmenter if method == "segmentation" else None,
                device=settings.device,
            )
        )
        for method in settings.methods
    }
    unreadable: list[Exception] = []
    people = people_in_full_view(Path(dataset), settings.last, settings.most_pictures, unreadable.append)
    trials = Trials(people, read_sprites(settings.occluders), choose_device(settings.device))
    scores: dict[str, dict[Condition, dict[str, float]]] = {method: {} for method in engines}
    examples = []
    with progress_bar() as bar:
        for condition in bar.track(settings.conditions, description="Scoring"):
            trial = trials.everyone(condition, settings.draws, settings.seed)
            masks: dict[str, np.ndarray] = {method: extract_masks(engine, trial) for method, engine in engines.items()}
            for method, found in masks.items():
                scores[method][condition] = trial.score(found)
            examples.append(show_masks(condition, trial, masks))
    facts = {
        "Set": f"{dataset}, {len(people)} people in full view",
        **settings.facts(),
        **{
            f"{method}, {role}": f"{model['name']} ({model['sha256'][:12]})"
            for method, engine in engines.items()
            for role, model in engine.fingerprint(detector=False).items()
        },
    }
    report = mask_report("Mask accuracy", facts, scores, examples, settings.warnings(unreadable))
    report.write(output)
    return report
