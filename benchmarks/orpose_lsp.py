"""Synthetic people to occluded LSP without LSP's labels: OR-POSE's Tables III, V and VI.

Adaptation sees the pictures im0001 to im1200, each behind one training object. It opens no label file: boxes follow
from the pictures' sizes. The last 200 pictures are scored behind other objects, once, with each run's last weights.
"""

import argparse
import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch

from gaitpoise.datasets.crops import Crops
from gaitpoise.evaluation import pose
from gaitpoise.evaluation.report import Report
from gaitpoise.extraction.estimator import Estimator
from gaitpoise.files import list_images
from gaitpoise.models.runtime import resolve_device
from gaitpoise.occlusion.sprites import read_sprites
from gaitpoise.training.excerpts import Excerpt, centred_person

ADAPTED, TESTED = 1200, 200
SOURCE_ONLY = "source-only"
ARMS = {
    "occluded-source": {"consistency": 0, "prior": 0, "style_alignment": 0, "adaptive_occlusion": 0},
    "consistency": {"prior": 0, "curriculum": False},
    "prior": {"curriculum": False},
    "or-pose": {},
}
"""The terms that each run leaves out. Each adds to the one before it."""


def occluded_footage(args: argparse.Namespace) -> Crops:
    pictures = list_images(args.lsp / "images")[:ADAPTED]
    crops = Crops.of(person for path in pictures for person in centred_person(Excerpt(path, path.name)))
    rng, boxes = np.random.default_rng(0), crops.boxes
    centres = boxes[:, :2] + (boxes[:, 2:] - boxes[:, :2]) * rng.uniform(0.15, 0.85, (len(crops), 2))
    sides = rng.choice(list(pose.SEVERITIES.values())[1:], len(crops))
    crops.pixels[..., :3] = pose.paste_objects(crops.pixels[..., :3], centres, sides, read_sprites(args.occluders), rng)
    return crops


def run(arm: str, args: argparse.Namespace) -> tuple[pose.Scores, int]:
    """One arm's scores, and its steps of adaptation."""
    # These take seconds to import, which the parent process is spared.
    from gaitpoise.training.pose.settings import PoseSettings
    from gaitpoise.training.pose.workflow import adapt_pose

    if args.parallel:
        torch.set_num_threads(2)
    model, steps = args.model, 0
    for index, minutes in enumerate([] if arm == SOURCE_ONLY else args.minutes):
        settings = PoseSettings.load(
            args.config,
            start=model,
            sets=[{"path": path, "held_out": 0, "most_people": args.most_people} for path in args.synthetic],
            prior=args.prior,
            occluders=args.occluders,
            backgrounds=args.backgrounds,
            held_out=0,
            terms=ARMS[arm],
            loop={"steps": args.steps, "minutes": minutes, "seed": args.seed + index, "device": args.device},
        )
        model = args.output / arm / f"round-{index + 1}"
        steps += adapt_pose(occluded_footage(args), model, settings).steps
    torch.backends.cudnn.benchmark = False
    test, sprites = pose.PoseTest.read(args.lsp, last=TESTED), read_sprites(args.test_occluders)
    scores = pose.score_model(Estimator(model, resolve_device(args.device)), test, sprites, range(args.draws))
    print(arm, json.dumps({severity: round(parts["mean"], 1) for severity, parts in scores.items()}), flush=True)
    return scores, steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("lsp", type=Path, help="LSP's folder, with at least 1400 pictures")
    parser.add_argument("--synthetic", type=Path, nargs="+", required=True, help="the labelled source")
    parser.add_argument("--model", type=Path, required=True, help="trained on that source alone, without occluders")
    parser.add_argument("--prior", type=Path, help="trained on that source alone; by default the shipped one")
    parser.add_argument("--occluders", type=Path, nargs="*", default=[], help="for adaptation; by default the shipped")
    parser.add_argument("--test-occluders", type=Path, nargs="+", required=True, help="other objects, for the test")
    parser.add_argument("--backgrounds", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=["or-pose"], help="all four make the ablation")
    parser.add_argument("--parallel", action="store_true", help="one process for each run")
    parser.add_argument("--config", default="from-synthetic")
    parser.add_argument("--steps", type=int, help="of each round")
    parser.add_argument(
        "--minutes",
        type=float,
        nargs="+",
        default=[None],
        help="a limit for each round; each starts from the one before",
    )
    parser.add_argument("--most-people", type=int, default=12_000, help="of each synthetic set")
    parser.add_argument("--draws", type=int, default=2, help="occlusions of each test picture")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()
    if len(list_images(args.lsp / "images")) < ADAPTED + TESTED:
        parser.error(f"{args.lsp} has under {ADAPTED + TESTED} pictures, so test pictures would be adapted on")

    arms = [SOURCE_ONLY, *args.arms]
    with ProcessPoolExecutor(len(arms) if args.parallel else 1, multiprocessing.get_context("spawn")) as processes:
        results = dict(zip(arms, processes.map(run, arms, [args] * len(arms)), strict=True))
    scores = {arm: result[0] for arm, result in results.items()}
    gain = scores[arms[-1]][pose.MAIN_SEVERITY]["mean"] - scores[SOURCE_ONLY][pose.MAIN_SEVERITY]["mean"]
    facts = {
        "Steps": ", ".join(f"{arm} {result[1]}" for arm, result in results.items()),
        f"Gain of {arms[-1]} over {SOURCE_ONLY} at severity {pose.MAIN_SEVERITY}": f"{gain:.1f} points",
    }
    report = Report("Synthetic people to occluded LSP", facts, pose.result_lines(scores), pose.summary_tables(scores))
    report.print()
    report.write(args.output / "report")


if __name__ == "__main__":
    main()
