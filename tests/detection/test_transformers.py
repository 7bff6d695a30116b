import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import torch
import transformers
from supervision import box_iou_batch

from gaitpoise import GaitpoiseError
from gaitpoise.detection.factory import find_detector
from gaitpoise.detection.settings import DEFAULT_DETECTOR, DetectionSettings


@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]
)
def test_detr_finds_the_people_and_nobody_in_a_blank_frame(campus, device):
    detector = find_detector(DEFAULT_DETECTOR, DetectionSettings(), device)
    found = detector(campus[0])
    assert (box_iou_batch(np.array(campus[1]), found.boxes[found.confident]).max(1) > 0.7).all()
    for shape in [(120, 160, 3), (1, 1, 3)]:
        assert not detector(np.zeros(shape, np.uint8)).confident.any()


def save_tiny(folder, family, labels=("cat", "person")):
    """A detector with random weights, of a softmax or a sigmoid family."""
    torch.manual_seed(0)
    size, names = {"height": 96, "width": 128}, {"id2label": dict(enumerate(labels))}
    if family == "yolos":
        config = transformers.YolosConfig(
            hidden_size=24, num_hidden_layers=1, intermediate_size=8, initializer_range=0.3, **names
        )
        processor = transformers.YolosImageProcessor(size=size, do_pad=False)
    else:
        backbone = transformers.RTDetrResNetConfig(
            embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_indices=[2, 3, 4]
        )
        config = transformers.RTDetrConfig(
            backbone_config=backbone, encoder_in_channels=[8] * 3, decoder_layers=1, num_queries=10, **names
        )
        processor = transformers.RTDetrImageProcessor(size=size)
    model = transformers.AutoModelForObjectDetection.from_config(config).eval()
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return model, processor


@pytest.mark.parametrize("family", ["yolos", "rt_detr"])
def test_other_architectures_give_the_boxes_of_their_own_post_processing(tmp_path, family):
    model, processor = save_tiny(tmp_path, family, labels=("LABEL_0",))
    image = np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8)
    with torch.no_grad():
        (own,) = processor.post_process_object_detection(model(**processor(image, return_tensors="pt")), 0, [(96, 128)])
    best = float(own["scores"].max())
    found = find_detector(str(tmp_path), DetectionSettings(min_score=best * 0.999), "cpu")(image)
    assert found.confident[0]
    assert np.abs(own["boxes"][own["scores"] > best * 0.999].numpy() - found.boxes[0]).max(1).min() < 0.05
    assert not find_detector(str(tmp_path), DetectionSettings(min_score=(best + 1) / 2), "cpu")(image).confident.any()


def test_unsuitable_folders_are_refused_with_the_cause(tmp_path):
    def refused(cause):
        with pytest.raises(GaitpoiseError, match=cause):
            find_detector(str(tmp_path), DetectionSettings(), "cpu")(np.zeros((8, 8, 3), np.uint8))

    refused("not a Transformers detector")
    save_tiny(tmp_path, "yolos", labels=("cat", "dog"))
    refused("does not detect people")
    save_tiny(tmp_path, "yolos")
    (tmp_path / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    refused(r"no \.safetensors")
    (tmp_path / "pytorch_model.bin").rename(tmp_path / "model.safetensors")
    config = json.loads((tmp_path / "config.json").read_text())
    custom = {
        "model_type": "custom",
        "auto_map": {"AutoConfig": "custom.Config", "AutoModelForObjectDetection": "custom.Model"},
    }
    (tmp_path / "config.json").write_text(json.dumps(config | custom))
    (tmp_path / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    refused("does not load")
    assert not (tmp_path / "ran").exists()


def test_an_unreachable_hub_gives_one_message(tmp_path):
    class HangsUp(BaseHTTPRequestHandler):
        def handle(self):
            pass

    script = (
        "from gaitpoise.models.hub import *\n"
        "try: fetch_transformers('owner/model')\n"
        "except GaitpoiseError as error: print(error)"
    )
    with HTTPServer(("127.0.0.1", 0), HangsUp) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        local = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "no_proxy": "127.0.0.1",
        }
        done = subprocess.run([sys.executable, "-c", script], env=os.environ | local, capture_output=True, text=True)
        server.shutdown()
    assert done.stdout.startswith("Could not download owner/model")
    assert done.stderr == ""
