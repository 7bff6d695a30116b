import json
import shutil
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

import gaitpoise


@pytest.fixture(scope="session")
def detector(shared):
    return shared / "models/yolox_nano.onnx"


@pytest.fixture(scope="session")
def given(cli, shared, walk, small, tmp_path_factory):
    """The smallest input of each kind: labelled `stills`, `boxes`, `results`, `silhouettes`, a `manifest` and more."""
    from gaitpoise.evaluation.mask_trials import people_in_full_view

    root, penn = tmp_path_factory.mktemp("given"), shared / "data/pennfudan"
    cli("synth", "people", "-o", root / "stills", "--count", 4, "--workers", 1)
    cli("synth", "occluders", "-o", root / "objects", "--count", 2)
    people_in_full_view(penn, most=6).save(root / "crops.safetensors")
    picture = {"id": 1, "file_name": str(penn / "Images/FudanPed00001.jpg")}
    boxes = {"images": [picture], "annotations": [{"image_id": 1, "bbox": [159, 181, 143, 250]}]}
    (root / "boxes.json").write_text(json.dumps(boxes), "utf-8")
    gaitpoise.extract(walk.video, root / "results", tracks=walk.tracks)
    gaitpoise.export(root / "results", root / "tree", format="opengait")
    silhouettes, videos = ["video,subject,role"], ["video,subject,role,boxes"]
    for subject, role in (("a", "train"), ("b", "train"), ("c", "gallery"), ("c", "probe")):
        shutil.copy(next((root / "tree").glob("walk*/*/*/*.pkl")), root / f"{subject}-{role}.pkl")
        shutil.copy(walk.video, root / f"{subject}-{role}.mp4")
        silhouettes.append(f"{subject}-{role}.pkl,{subject},{role}")
        videos.append(f"{subject}-{role}.mp4,{subject},{role},{walk.tracks}")
    (root / "silhouettes.csv").write_text("\n".join(silhouettes), "utf-8")
    (root / "videos.csv").write_text("\n".join(videos), "utf-8")
    np.savez(root / "embeddings.npz", embeddings=np.eye(2), labels=["a", "a"], is_probe=[False, True])
    return SimpleNamespace(**{path.name.partition(".")[0]: path for path in root.iterdir()})


@pytest.fixture(scope="session")
def commands(given, walk, small, detector, tmp_path_factory):
    """For every command, the arguments of a very short run, all but `-o`."""
    root = tmp_path_factory.mktemp("settings")

    def config(name, **settings):
        (root / name).write_text(json.dumps(settings), "utf-8")
        return "--config", root / name

    loop = {"steps": 1, "batch_size": 4, "validations": 1}
    objects, few = ("--occluders", given.objects), {"least_people": 2}
    start, model = ("--start", small.model, *objects), ("--model", small.model, *objects)
    gait = {"network": {"channels": [4, 4, 4, 8], "embedding": 8}, "walks_per_subject": 2, "frames_per_walk": 2}
    fusion = config("fusion", loop=loop, footage=few, held_out=0, adapt_pose=False)
    masks = config("masks", erase_severities=[], object_severities=[28], large=[])
    return {
        "demo": (walk.video, "--detector", detector),
        "extract": (walk.video, "--tracks", walk.tracks),
        "export": (given.results, "--format", "png"),
        "label": (given.boxes,),
        "evaluate embeddings": (given.embeddings,),
        "evaluate gait": (given.videos, "--occlusion", "none", "--method", "poise"),
        "evaluate masks": (given.stills, "--method", "poise", *objects, *masks),
        "evaluate pose": (given.stills, *objects),
        "synth clip": ("--people", 1, "--seconds", 0.08),
        "synth occluders": ("--count", 1),
        "synth people": ("--count", 1, "--workers", 1),
        "synth source": ("--count", 1, "--workers", 1),
        "synth walkers": ("--subjects", 1, "--varied-walks", 1, "--format", "opengait", "--workers", 1),
        "train fusion": (given.crops, *start, *fusion),
        "train gait": (given.silhouettes, *config("gait", loop=loop, **gait)),
        "train pose": (given.crops, "--source", given.stills, *start, *config("pose", loop=loop, footage=few)),
        "train pose2sil": (given.stills, *config("pose2sil", loop=loop)),
        "train prior": (small.people, *model, *config("prior", loop=loop, predictions=4)),
        "train source": (given.stills, *start, *config("source", loop=loop)),
        "train temporal": (*objects, *config("temporal", loop=loop, takes=2, frames=12, trials=3)),
    }


@pytest.fixture(scope="session")
def offline():
    """Within `with offline() as attempts`, every use of the network fails, and is listed."""
    watching = []

    def refuse(event, arguments):
        if watching and event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
            watching[-1].append((event, arguments[-1] if event == "socket.connect" else arguments[0]))
            raise OSError("Network is unreachable")

    @contextmanager
    def unplugged():
        watching.append([])
        try:
            yield watching[-1]
        finally:
            watching.pop()

    sys.addaudithook(refuse)  # It cannot be removed again.
    return unplugged
