"""POISE's Tables 1, 2 and 6 on real pedestrians: does fusion beat its two teachers, without any label?

    python benchmarks/poise_claim.py ADAPT_SET... --test SET --start MODEL -o OUT [--parallel 7]

The people of the ADAPT_SETs are put behind occluders, their masks are withheld, and each arm trains `--start` on
them. All are then scored on the other people of `--test`, behind other occluders. Finished stages are kept in OUT.
"""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import click
import numpy as np
import torch

from gaitpoise.cli import options
from gaitpoise.datasets.crops import SIZE, Crops, outline_of
from gaitpoise.device import choose_device
from gaitpoise.evaluation.mask_trials import CLEAN, Condition, Trials, people_in_full_view
from gaitpoise.evaluation.masks import mask_report, show_masks
from gaitpoise.models.folder import CONFIG, read_config, save_model
from gaitpoise.models.frozen import FrozenNetwork, pictures_of
from gaitpoise.models.pose2sil import load_pose2sil
from gaitpoise.occlusion.sprites import read_sprites
from gaitpoise.segmenters.factory import load_segmenter
from gaitpoise.training.footage import without_labels
from gaitpoise.training.fusion.labels import Teachers
from gaitpoise.training.fusion.settings import FusionSettings
from gaitpoise.training.fusion.workflow import fuse
from gaitpoise.training.labelled import LabelledSets

OBJECT = Condition("object", 48)
ERASED = [Condition("erase", severity) for severity in (12, 16, 20, 24, 28)]
TESTED = {OBJECT: 4, CLEAN: 1, **dict.fromkeys(ERASED, 1)}
"""How many times each test person is drawn."""
ADAPTED = {OBJECT: 0.55, CLEAN: 0.25, **dict.fromkeys(ERASED, 0.04)}
"""Shares of the crops to adapt on."""
WEAK_SHARE = 0.05
AS_FILMED = {"occluders": dict.fromkeys(FusionSettings().views.occluders, 0)} | dict.fromkeys(
    ("upper_body_box", "person_in_front", "person_behind", "new_background", "empty"), 0
)
ARMS = {
    "L_S": {"terms": {"pose": 0, "pseudo_labels": 0}},
    "L_P": {"terms": {"segmentation": 0, "pseudo_labels": 0}},
    "L_S + L_P": {"terms": {"pseudo_labels": 0}},
    "POISE": {},
    "POISE + weak supervision": {"labelled": "weak", "parts": {"labelled": 0.33}, "views": AS_FILMED},
    "POISE + pasted occluders": {"parts": {"pasted": 2}},
    "full supervision": {"labelled": "full", "parts": {"filmed": 0}, "views": AS_FILMED},
}


def occluded_people(sets, count, sprites, device):
    """`count` crops with loose boxes and true whole-body masks. A set's share is the root of its size."""
    rng, parts = np.random.default_rng(0), []
    everyone = [people_in_full_view(path) for path in sets]
    shares = np.sqrt([len(people) for people in everyone])
    for people, share in zip(everyone, shares / shares.sum(), strict=True):
        trials, total = Trials(people, sprites, device), round(count * share)
        rows = np.resize(rng.permutation(len(people)), total)
        splits = np.split(rows, (np.cumsum([*ADAPTED.values()])[:-1] * total).astype(int))
        for condition, chosen in zip(ADAPTED, splits, strict=True):
            if len(chosen):
                trial, crops = trials.draw(condition, chosen, rng), people[chosen]
                crops.pixels[..., :3] = trial.images
                outlines = np.stack([outline_of(np.zeros((1, 1), np.uint8), box) for box in trial.boxes])
                parts.append(replace(crops, outlines=outlines))
    return Crops.joined(parts)


def in_batches(predict, trial, size, device):
    batches = (slice(start, start + size) for start in range(0, len(trial.images), size))
    logits = [predict(pictures_of(trial.images[rows], device), trial.boxes[rows]) for rows in batches]
    return (torch.cat(logits) > 0).cpu().numpy()


def whole_body(folder, device):
    network = FrozenNetwork(folder, device)
    return lambda images, boxes: network(images, boxes).whole


def warm_up(device):
    torch.set_num_threads(1)
    torch.zeros(1, device=choose_device(device))


def train_arm(name, folder, work, config, shared):
    changes = dict(ARMS[name])
    if "labelled" in changes:
        changes["labelled"] = [{"path": work / f"{changes['labelled']}.safetensors", "held_out": 0}]
    settings = FusionSettings.load(config, **changes, **shared)
    device = choose_device(settings.loop.device)
    labelled = LabelledSets(settings.labelled, settings.occluders, None, device) if settings.labelled else None
    network, outcome = fuse(Crops.load(work / "unlabelled.safetensors"), labelled, folder, settings)
    save_model(folder, "person", network, network.settings, {"trained_by": "fusion", "steps": outcome.steps})


@click.command(help=__doc__)
@click.argument("sets", nargs=-1, required=True, type=options.EXISTING)
@click.option("--test", required=True, type=options.EXISTING, help="A labelled set of other people.")
@click.option("--last", type=int, help="Test only on the set's last N pictures.")
@click.option("--start", required=True, type=options.EXISTING, help="Weights without whole-body supervision.")
@click.option("--pose-model", type=options.EXISTING, help="P. By default the shipped model's joints.")
@click.option("--segmenter", default="sam2.1")
@options.occluders
@click.option("--test-occluders", multiple=True, required=True, type=options.EXISTING)
@click.option("--crops", default=2400, help="How many to adapt on.")
@click.option("--arm", "arms", multiple=True, default=list(ARMS), type=click.Choice(list(ARMS)))
@click.option("--parallel", default=1, help="How many arms train at once.")
@click.option("--config", default="three-losses")
@click.option("--steps", type=int)
@click.option("--minutes", type=float, help="The most for each arm.")
@click.option("--device", default="auto")
@click.option("-o", "--output", required=True, type=options.PATH)
def main(
    sets,
    test,
    last,
    start,
    pose_model,
    segmenter,
    occluders,
    test_occluders,
    crops,
    arms,
    parallel,
    config,
    output,
    **loop,
):
    device, work = choose_device(loop["device"]), output / "work"
    with ProcessPoolExecutor(parallel, multiprocessing.get_context("spawn")) as workers:
        for _ in range(parallel):
            workers.submit(warm_up, loop["device"])
        poser, pose2sil = FrozenNetwork(pose_model, device), load_pose2sil().to(device)
        teachers = Teachers(load_segmenter(segmenter, device), poser, FrozenNetwork(None, device), device)
        if not (work / "unlabelled.safetensors").exists():
            full = occluded_people(sets, crops, read_sprites(occluders), device)
            full.save(work / "full.safetensors")
            full[full.split(WEAK_SHARE, len(full))[1]].save(work / "weak.safetensors")
            teachers.label(without_labels(full)).save(work / "unlabelled.safetensors")
        folders = {name: work / name.replace(" ", "") for name in arms}
        shared = {"start": start, "occluders": occluders, "loop": loop}
        running = [
            workers.submit(train_arm, name, folder, work, config, shared)
            for name, folder in folders.items()
            if not (folder / CONFIG).exists()
        ]

        people = Trials(people_in_full_view(test, last), read_sprites(test_occluders), device)
        trials = {condition: people.everyone(condition, draws, seed=0) for condition, draws in TESTED.items()}

        def masks_of(predict, batch_size=64):
            return {condition: in_batches(predict, trial, batch_size, device) for condition, trial in trials.items()}

        masks = {
            "I_S": masks_of(teachers.segmenter, teachers.segmenter.batch_size),
            "I_P": masks_of(lambda images, boxes: pose2sil.draw(poser(images, boxes).joints, SIZE)),
        }
        for arm in running:
            arm.result()
    masks |= {name: masks_of(whole_body(folder, device)) for name, folder in folders.items()}

    scores = {name: {each: trials[each].score(found[each]) for each in trials} for name, found in masks.items()}
    facts = {
        "Adapted on": f"{crops} crops of {', '.join(path.name for path in sets)}",
        "Tested on": f"{len(people.people)} people of {test.name}",
        "S, P, start": f"{segmenter}, {pose_model or 'shipped'}, {start}",
        "Steps": ", ".join(str(read_config(folder, "person")["steps"]) for folder in folders.values()),
    }
    examples = [show_masks(OBJECT, trials[OBJECT], {name: found[OBJECT] for name, found in masks.items()})]
    report = mask_report("POISE against its teachers", facts, scores, examples, [])
    report.write(output / "report")
    report.print()


if __name__ == "__main__":
    main()
