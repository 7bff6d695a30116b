"""`gaitpoise evaluate pose`: PCK@0.05 as OR-POSE measures it, clean and behind pasted objects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.random import Generator
from pydantic import PositiveInt

from gaitpoise import joints
from gaitpoise.datasets.layouts import OnSkip, read_set
from gaitpoise.datasets.person import Person
from gaitpoise.errors import GaitpoiseError
from gaitpoise.evaluation.blocks import Cell, Curves, Pictures, Table
from gaitpoise.evaluation.report import Line, Report
from gaitpoise.evaluation.stills import StillsSettings
from gaitpoise.extraction.estimator import Estimator
from gaitpoise.geometry import crop_windows, cut, to_crop
from gaitpoise.models.folder import SHIPPED_PERSON
from gaitpoise.models.runtime import resolve_device
from gaitpoise.occlusion import layers
from gaitpoise.occlusion.protocols_paint import paint
from gaitpoise.occlusion.sprites import read_sprites
from gaitpoise.skeletons import draw_skeleton
from gaitpoise.terminal import progress_bar, skipped

SIZE = (256, 256)
TOLERANCE_PX = 0.05 * SIZE[0]
SEVERITIES = {0: 0, 1: 48, 2: 60, 3: 72, 4: 84, 5: 96}
"""The longer side of the pasted object, in pixels of `SIZE`. Severity 0 is the clean picture."""
MAIN_SEVERITY = 3
PARTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_MARGIN = 1.5
_SHOWN = 6

Scores = Mapping[int, Mapping[str, float]]
"""By severity, the PCK in % of each of `PARTS`, and their `mean`."""


class PoseEvaluationSettings(StillsSettings):
    models: tuple[Path, ...] = ()
    """By default the shipped one."""
    most_pictures: PositiveInt = 3200


@dataclass(frozen=True)
class PoseTest:
    """N people, each in a square picture of `SIZE`. Coordinates are that picture's."""

    images: np.ndarray
    boxes: np.ndarray
    joints: np.ndarray

    @classmethod
    def read(cls, path: Path, last: int | None = None, most: int = 3200, on_skip: OnSkip = skipped) -> Self:
        people = read_set(path, most, last, on_skip)
        rows = [
            _square(one, one.joints) for one in people if one.joints is not None and one.joints[joints.LIMBS, 2].any()
        ]
        if not rows:
            raise GaitpoiseError(f"{path} has nobody with labelled joints, so poses cannot be scored on it.")
        return cls(*map(np.stack, zip(*rows, strict=True)))

    def occluded(self, severity: int, sprites: np.ndarray, seed: int) -> np.ndarray:
        """The pictures, each with an object on one of its limb joints. A seed gives all severities the same places."""
        if not severity:
            return self.images
        rng, limbs = np.random.default_rng(seed), self.joints[:, joints.LIMBS]
        centres = limbs[np.arange(len(limbs)), (rng.random(limbs.shape[:2]) * limbs[..., 2]).argmax(1), :2]
        return paste_objects(self.images, centres, np.full(len(centres), SEVERITIES[severity]), sprites, rng)

    def pck(self, found: np.ndarray) -> dict[str, float]:
        """From joints `[..., N, 17, 2+]`. Hidden joints count; those without a label do not."""
        hits = np.linalg.norm((found - self.joints)[..., :2], axis=-1) < TOLERANCE_PX
        labelled = np.broadcast_to(self.joints[..., 2] > 0, hits.shape)
        sides = {part: [joints.INDEX[f"left_{part}"], joints.INDEX[f"right_{part}"]] for part in PARTS}
        counted = {part: hits[..., pair][labelled[..., pair]] for part, pair in sides.items()}
        scores = {part: 100 * float(values.mean()) if len(values) else np.nan for part, values in counted.items()}
        return {**scores, "mean": float(np.nanmean(list(scores.values())))}


def _square(person: Person, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The papers' input: 1.5 times the box, or the whole picture where that is less, as in LSP."""
    whole = np.array([0, 0, *person.image.shape[1::-1]], np.float32)
    window = min(crop_windows(whole, SIZE, 1), crop_windows(person.box, SIZE, _MARGIN), key=lambda w: w[2] - w[0])
    box = to_crop(person.box.reshape(2, 2), window, SIZE).ravel()
    return cut(person.image, window, SIZE), box, np.c_[to_crop(points[:, :2], window, SIZE), points[:, 2]]


def paste_objects(
    images: np.ndarray, centres: np.ndarray, sides: np.ndarray, sprites: np.ndarray, rng: Generator
) -> np.ndarray:
    """uint8 RGB pictures `[N, H, W, 3]`, each with one of the bulkier half of `sprites`, as thin ones hide little."""
    bulk = sprites[..., 3].mean((1, 2))
    bank = torch.from_numpy(sprites[bulk >= np.median(bulk)])
    return np.stack(
        [
            paint(image, centre, (side, side), lambda place, _: layers.objects(bank, place, rng))[0]
            for image, centre, side in zip(images, centres, sides, strict=True)
        ]
    )


def predict(estimator: Estimator, images: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Joints `[N, 17, 3]`, as `extract --pose-model` finds them."""
    return np.array([sighting.joints for sighting in estimator.glance(list(images), list(boxes))])


def score_model(estimator: Estimator, test: PoseTest, sprites: np.ndarray, seeds: Sequence[int]) -> Scores:
    scores = {}
    with progress_bar() as bar:
        for severity in bar.track(SEVERITIES, description=f"Scoring {estimator.folder.name}"):
            draws = (test.occluded(severity, sprites, seed) for seed in (seeds if severity else seeds[:1]))
            scores[severity] = test.pck(np.array([predict(estimator, images, test.boxes) for images in draws]))
    return scores


def result_lines(scores: Mapping[str, Scores]) -> list[Line]:
    return [
        {
            "method": method,
            "occluder": "object" if severity else "none",
            "severity": severity or None,
            "condition": part,
            "metric": "PCK@0.05",
            "value": value,
        }
        for method, severities in scores.items()
        for severity, parts in severities.items()
        for part, value in parts.items()
    ]


def joint_table(scores: Mapping[str, Scores], severity: int) -> Table:
    title = f"PCK@0.05 by joint, {f'severity {severity}' if severity else 'clean'}"
    rows: list[list[Cell]] = [[method, *severities[severity].values()] for method, severities in scores.items()]
    return Table(title, ["model", *PARTS, "mean"], rows)


def summary_tables(scores: Mapping[str, Scores]) -> list[Table]:
    header = ["model", *(f"{severity} ({side} px)" if side else "clean" for severity, side in SEVERITIES.items())]
    rows: list[list[Cell]] = [
        [method, *(parts["mean"] for parts in severities.values())] for method, severities in scores.items()
    ]
    by_severity = Table("PCK@0.05 by severity", header, rows, "Sizes are of one object in a picture of 256 px.")
    return [joint_table(scores, 0), joint_table(scores, MAIN_SEVERITY), by_severity]


def evaluate_pose(dataset: str | Path, output: str | Path, settings: PoseEvaluationSettings | None = None) -> Report:
    """Score models on a set with labelled joints, write the report to `output`, and return it."""
    settings = settings or PoseEvaluationSettings()
    device = resolve_device(settings.device)
    folders = {str(folder): folder for folder in settings.models} or {"shipped": SHIPPED_PERSON}
    estimators = {name: Estimator(folder, device) for name, folder in folders.items()}
    unreadable: list[Exception] = []
    test = PoseTest.read(Path(dataset), settings.last, settings.most_pictures, unreadable.append)
    sprites, seeds = read_sprites(settings.occluders), range(settings.seed, settings.seed + settings.draws)
    scores = {name: score_model(estimator, test, sprites, seeds) for name, estimator in estimators.items()}

    shown = test.occluded(MAIN_SEVERITY, sprites, settings.seed)[:_SHOWN]
    answers = {name: predict(estimator, shown, test.boxes[:_SHOWN]) for name, estimator in estimators.items()}
    strips = {name: np.hstack(list(map(draw_skeleton, shown, points))) for name, points in answers.items()}
    means = {name: [parts["mean"] for parts in severities.values()] for name, severities in scores.items()}
    facts = {
        "Set": f"{dataset}, {len(test.images)} people",
        **settings.facts(),
        **{f"SHA-256 of {name}": estimator.sha256 for name, estimator in estimators.items()},
    }
    report = Report(
        "Pose accuracy",
        facts,
        result_lines(scores),
        summary_tables(scores),
        {
            "Severity": [
                Curves("Mean PCK@0.05", "Severity", "PCK@0.05 (%)", list(SEVERITIES), means),
                *(joint_table(scores, severity) for severity in SEVERITIES if severity not in (0, MAIN_SEVERITY)),
            ],
            "Examples": [Pictures(f"Severity {MAIN_SEVERITY}", strips, "The left side is blue, the right orange.")],
        },
        settings.warnings(unreadable),
    )
    report.write(output)
    return report
