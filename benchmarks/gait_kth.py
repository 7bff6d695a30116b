"""Recognition of real people: KTH's walking clips, with scenario d1 as the gallery.

    python benchmarks/gait_kth.py KTH_WALKING --occluders instances_val2017.json -o OUT

The clips are named like `person01_d1_1.mp4`, one for each pass across the view.
"""

import csv

import click

from gaitpoise import GaitEvaluationSettings, evaluate_gait
from gaitpoise.cli import options

RUNS = {"none": ("d4", "d3"), "hard": ("d4",)}
"""The probe scenarios for each occlusion preset."""


@click.command(help=__doc__)
@click.argument("clips", type=options.EXISTING)
@options.occluders
@options.config
@click.option("-o", "--output", required=True, type=options.PATH)
def main(clips, occluders, config, output):
    output.mkdir(parents=True, exist_ok=True)
    for occlusion, scenarios in RUNS.items():
        manifest = output / f"kth-{occlusion}.csv"
        with manifest.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["video", "subject", "role", "condition"])
            for clip in sorted(clips.resolve().rglob("person*_d*.mp4")):
                subject, scenario, _ = clip.stem.split("_")
                if scenario in ("d1", *scenarios):
                    name = f"{clips.resolve().name}/{clip.relative_to(clips.resolve()).as_posix()}"
                    writer.writerow([name, subject, "gallery" if scenario == "d1" else "probe", scenario])
        # Names seed the occluders, so they must not depend on where the clips are kept.
        if not (link := output / clips.resolve().name).exists():
            link.symlink_to(clips.resolve(), target_is_directory=True)
        settings = GaitEvaluationSettings.load(config, occlusion=occlusion, occluders=occluders, cache=output / "cache")
        evaluate_gait(manifest, output / occlusion, settings).print()


if __name__ == "__main__":
    main()
