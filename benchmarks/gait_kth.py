"""Recognition of real people: KTH's walking clips, with scenario d1 as the gallery.

    python benchmarks/gait_kth.py KTH_WALKING --occluders instances_val2017.json -o OUT

The clips are named like `person01_d1_1.mp4`, one for each pass across the view.
"""

import csv

import click

from gaitpoise import GaitEvaluationSettings, evaluate_gait
from gaitpoise.cli import options

RUNS = {
    "none": (("d4", "d3"), {"occlusion": "none"}),
    "hard": (("d4",), {"occlusion": "hard"}),
    "hard-discount-none": (("d4",), {"occlusion": "hard", "discount": "none"}),
    "hard-discount-all": (
        ("d4",),
        {"occlusion": "hard", "discount": "all", "methods": ["segmentation", "poise", "poise-temporal"]},
    ),
}
"""Each report's probe scenarios and settings."""


def write_manifest(path, clips, scenarios):
    """Names seed the occluders, so they must not depend on where the clips are kept: those are linked to."""
    if not (link := path.parent / clips.resolve().name).exists():
        link.symlink_to(clips.resolve(), target_is_directory=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["video", "subject", "role", "condition"])
        for clip in sorted(link.rglob("person*_d*.mp4")):
            subject, scenario, _ = clip.stem.split("_")
            if scenario in ("d1", *scenarios):
                name = clip.relative_to(path.parent).as_posix()
                writer.writerow([name, subject, "gallery" if scenario == "d1" else "probe", scenario])


@click.command(help=__doc__)
@click.argument("clips", type=options.EXISTING)
@options.occluders
@options.config
@click.option("-o", "--output", required=True, type=options.PATH)
def main(clips, occluders, config, output):
    output.mkdir(parents=True, exist_ok=True)
    for name, (scenarios, choices) in RUNS.items():
        write_manifest(manifest := output / f"kth-{name}.csv", clips, scenarios)
        settings = GaitEvaluationSettings.load(config, occluders=occluders, cache=output / "cache", **choices)
        evaluate_gait(manifest, output / name, settings).print()


if __name__ == "__main__":
    main()
