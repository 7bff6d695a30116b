"""What `train fusion` gains on a camera that the shipped weights never saw, against true masks of held-out frames.

    python benchmarks/new_camera.py rendered -o OUT --occluders OBJECTS
    python benchmarks/new_camera.py weizmann -o OUT --occluders OBJECTS --data WEIZMANN_FOLDER

`rendered` adapts on four walks of each of eight people and tests on their two other walks, and on four strangers.
`weizmann` adapts on the first 60% of each walk in `walk/` and tests on the last third, with `original_masks.mat`.
"""

import subprocess
import sys
import time
from pathlib import Path

import click
import numpy as np
from scipy.io import loadmat

from gaitpoise import Footage, MaskEvaluationSettings, evaluate_masks
from gaitpoise.cli import options
from gaitpoise.datasets.masks import read_labels
from gaitpoise.files import write_image

SUBJECTS, STRANGERS = 8, 4


def gaitpoise(*arguments):
    subprocess.run([sys.executable, "-m", "gaitpoise", *map(str, arguments)], check=True)


def add_test_frame(folder, name, image, mask):
    write_image(folder / "images" / f"{name}.png", image)
    write_image(folder / "masks" / f"{name}.png", (mask > 0) * np.uint8(255))


def rendered(output, data, seed):
    root = output / "walkers"
    choices = ("--subjects", SUBJECTS + STRANGERS, "--views", 72, "--conditions", "nm", "--seed", seed)
    gaitpoise("synth", "walkers", "-o", root, *choices)
    (output / "footage").mkdir()
    for video in sorted((root / "videos").iterdir()):
        subject, _, take, _ = video.stem.split("-")
        is_stranger = int(subject) > SUBJECTS
        if take in ("05", "06"):
            masks = {path.stem: path for path in (root / "silhouettes" / subject).rglob("*.png")}
            for frame in Footage(video):
                if frame.number % 6 == 0 and (name := f"{video.stem}-{frame.number:03}") in masks:
                    test = output / "tests" / ("strangers" if is_stranger else "held-out")
                    add_test_frame(test, name, frame.image, read_labels(masks[name]))
        elif not is_stranger:
            video.rename(output / "footage" / video.name)


def weizmann(output, data, seed):
    masks = loadmat(data / "original_masks.mat")["original_masks"]
    for video in sorted((data / "walk").glob("*.avi")):
        truth = masks[video.stem][0, 0]
        for frame in Footage(video):
            if frame.number <= 0.6 * truth.shape[2]:
                write_image(output / "footage" / video.stem / f"{frame.number}.png", frame.image)
            elif frame.number > 2 / 3 * truth.shape[2]:
                name = f"{video.stem}-{frame.number}"
                add_test_frame(output / "tests" / "held-out", name, frame.image, truth[..., frame.number - 1])


def scores(test, report, model, occluders):
    """Clean mIoU, and its mean over four large kinds of occluder."""
    settings = MaskEvaluationSettings(
        methods=("poise",), model=model, occluders=occluders, erase_severities=(28,), object_severities=(48,), draws=3
    )
    results = [line for line in evaluate_masks(test, report, settings).results if line["metric"] == "mIoU"]
    return results[0]["value"], np.mean([line["value"] for line in results[1:]])


@click.command(help=__doc__)
@click.argument("camera", type=click.Choice(["rendered", "weizmann"]))
@click.option("--data", type=options.EXISTING)
@click.option("--occluders", multiple=True, required=True, type=options.EXISTING, help="For the test alone.")
@click.option("--minutes", default=10.0)
@click.option("--seed", default=0, help="Of the rendered people.")
@click.option("-o", "--output", required=True, type=options.PATH)
def main(camera, data, occluders, minutes, seed, output: Path):
    if camera == "weizmann" and not data:
        raise click.UsageError("weizmann needs --data.")
    if not (output / "tests").exists():
        {"rendered": rendered, "weizmann": weizmann}[camera](output, data, seed)
    started = time.monotonic()
    gaitpoise("train", "fusion", output / "footage", "-o", output / "model", "--minutes", minutes)
    click.echo(f"train fusion took {time.monotonic() - started:.0f} s.")
    for test in sorted((output / "tests").iterdir()):
        before = scores(test, output / f"{test.name}-before", None, occluders)
        after = scores(test, output / f"{test.name}-after", output / "model", occluders)
        click.echo(
            f"{test.name}: clean {before[0]:.1f} -> {after[0]:.1f}, occluded {before[1]:.1f} -> {after[1]:.1f}, "
            f"occluded error {100 * (before[1] - after[1]) / (100 - before[1]):+.1f}%"
        )


if __name__ == "__main__":
    main()
