"""POISE's Tables 3, 4 and 6 on rendered walkers, with given boxes.

    python benchmarks/gait_rendered.py -o OUT [--no-ablation]

For Table 6, each arm adapts the shipped person network to occluded frames of the training subjects, with equation 4
alone. Finished stages are kept in OUT.
"""

import click

from gaitpoise import GaitEvaluationSettings, evaluate_gait
from gaitpoise.cli import options
from gaitpoise.gait.sweep import Sweep
from gaitpoise.models.folder import CONFIG
from gaitpoise.occlusion.protocols import Occlusion
from gaitpoise.synthetic.park import FPS
from gaitpoise.synthetic.walkers import WalkerSettings, render_walkers
from gaitpoise.training.fusion.settings import FusionSettings
from gaitpoise.training.fusion.workflow import train_fusion
from gaitpoise.video.writer import write_video

WALKERS = WalkerSettings(subjects=28, test_subjects=24, views=(54, 90, 126), frames=30, seed=2)
REDUCED = """name: casia-b with one take of each kind
matching: cross-view
gallery: [nm-01]
probes: {NM: [nm-05], BG: [bg-01], CL: [cl-01]}
"""
ABLATED = "series: {ablation: {occluders: [erase], durations: [50], severities: [12]}}\ngallery: true\n"
ARMS = {"without-pseudo-labels": {"pseudo_labels": 0}, "all-three-losses": {}}
ADAPTED_ON = Occlusion("erase", 100, 12)


def occluded_footage(walkers, output, settings):
    dataset = settings.dataset(walkers)
    sweep = Sweep(dataset, settings, [ADAPTED_ON], output)
    for walk in dataset.having("train")[::3]:
        if not (video := output / "occluded" / f"{walk.name}.mp4").exists():
            write_video(video, (frame.image for frame, _ in sweep.occluding.painted(walk, ADAPTED_ON)), FPS)
    return output / "occluded"


@click.command(help=__doc__)
@click.option("--ablation/--no-ablation", default=True)
@click.option("--steps", default=100, help="Of each arm.")
@options.config
@click.option("-o", "--output", required=True, type=options.PATH)
def main(ablation, steps, config, output):
    if not (walkers := output / "rendered").exists():
        render_walkers(walkers, WALKERS)
    (protocol := output / "protocol.yaml").write_text(REDUCED, encoding="utf-8")
    shared = {"protocol": str(protocol), "tracks": walkers / "tracks", "cache": output / "cache"}
    evaluate_gait(walkers, output / "sweeps", settings := GaitEvaluationSettings.load(config, **shared)).print()
    if not ablation:
        return
    footage = occluded_footage(walkers, output, settings)
    (occlusion := output / "ablation.yaml").write_text(ABLATED, encoding="utf-8")
    for name, terms in ARMS.items():
        if not ((model := output / name / "model") / CONFIG).exists():
            recipe = {"adapt_pose": False, "parts": {"pasted": 0}, "held_out": 0, "loop": {"steps": steps}}
            train_fusion([footage], model, FusionSettings.load(terms=terms, **recipe))
        arm = {"occlusion": str(occlusion), "methods": ["poise"], "extract": {"model": model}}
        evaluate_gait(walkers, output / name, GaitEvaluationSettings.load(config, **shared, **arm)).print()


if __name__ == "__main__":
    main()
