import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from supervision import box_iou_batch

from gaitpoise import GaitpoiseError
from gaitpoise.detection.base import select
from gaitpoise.detection.factory import find_detector
from gaitpoise.detection.settings import DetectionSettings


def detector(name):
    return find_detector(str(name), DetectionSettings(), "cpu")


def finds(found, truth):
    return (
        box_iou_batch(np.array(truth), found.boxes[found.confident]).max(1) > 0.65
    ).all() and found.confident.sum() < 10


def variant(source, path, size=(416, 416), standardised=False, one_class=False, decoded=False):
    """YOLOX-nano, rewired to the input and output of another kind of export."""
    model = onnx.load(source)
    graph = model.graph
    (entry,), (result,) = graph.input, graph.output

    def constant(name, values, dtype=np.float32):
        graph.initializer.append(numpy_helper.from_array(np.array(values, dtype), name))
        return name

    def append(kind, *inputs, **attributes):
        graph.node.append(helper.make_node(kind, inputs, [f"added_{len(graph.node)}"], **attributes))
        return graph.node[-1].output[0]

    def columns(start, stop):
        return append("Gather", result.name, constant(f"columns_{start}_{stop}", range(start, stop), np.int64), axis=2)

    if standardised:
        std, mean = (255 * np.reshape(v, (3, 1, 1)) for v in ([0.229, 0.224, 0.225], [0.485, 0.456, 0.406]))
        graph.node.insert(0, helper.make_node("Mul", ["rgb", constant("std", std)], ["scaled"]))
        graph.node.insert(1, helper.make_node("Add", ["scaled", constant("mean", mean)], ["raw"]))
        graph.node.insert(
            2, helper.make_node("Gather", ["raw", constant("bgr", [2, 1, 0], np.int64)], [entry.name], axis=1)
        )
        entry.name = "rgb"
    if decoded:
        grid = np.array([(x, y, k) for k in (8, 16, 32) for y in range(size[0] // k) for x in range(size[1] // k)])
        centres = append(
            "Mul", append("Add", columns(0, 2), constant("cells", grid[:, :2])), constant("k", grid[:, 2:])
        )
        result.name = append(
            "Concat", centres, append("Mul", append("Exp", columns(2, 4)), "k"), columns(4, 85), axis=2
        )
    if one_class:
        result.name = columns(0, 6)
    entry.type.tensor_type.shape.dim[2].dim_value, entry.type.tensor_type.shape.dim[3].dim_value = size
    result.type.tensor_type.ClearField("shape")
    del graph.value_info[:]
    onnx.save(model, path)
    return path


@pytest.mark.parametrize(
    "kind",
    [
        {},
        {"size": (608, 1088), "standardised": True, "one_class": True},
        {"one_class": True},
        {"standardised": True},
        {"decoded": True},
    ],
    ids=["megvii", "bytetrack", "one-class", "early-megvii", "decoded"],
)
def test_each_kind_of_export_finds_the_people(shared, campus, tmp_path, kind):
    found = detector(variant(shared / "models/yolox_nano.onnx", tmp_path / "model.ONNX", **kind))(campus[0])
    assert finds(found, campus[1])


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 a checkpoint"])
def test_a_file_that_is_no_yolox_is_refused(tmp_path, content):
    (tmp_path / "model.pth").write_bytes(content)
    with pytest.raises(GaitpoiseError, match=r"model\.pth is not a YOLOX model"):
        detector(tmp_path / "model.pth")


@pytest.mark.parametrize("name", ["models/absent.onnx", "yolo", "./absent"])
def test_an_unknown_detector_lists_the_choices(name):
    with pytest.raises(GaitpoiseError, match="yolox-nano"):
        detector(name)


def test_a_named_model_is_fetched_once_and_a_failure_leaves_nothing(shared, campus, tmp_path, monkeypatch):
    shutil.copy(shared / "models/yolox_nano.onnx", tmp_path)
    (tmp_path / "yolox_s.onnx").write_text("<html>Please log in</html>")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("GAITPOISE_YOLOX_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("GAITPOISE_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        detector("YOLOX_nano")
        for name, cause in (("yolox-s", "not a model"), ("yolox-m", "404")):
            with pytest.raises(GaitpoiseError, match=f"Could not download.*{cause}"):
                detector(name)
        server.shutdown()
    assert [path.name for path in (tmp_path / "cache/yolox").iterdir()] == ["yolox_nano.onnx"]
    assert finds(detector("yolox-nano")(campus[0]), campus[1])


def test_repeats_and_groups_are_dropped_but_not_someone_in_front_of_a_crowd():
    pair = [[0, 0, 40, 100], [50, 0, 90, 100]]
    repeat, group = [2, 0, 42, 100], [0, 0, 90, 100]
    far, near = [[205, 10, 215, 40], [220, 10, 230, 40]], [200, 0, 240, 100]
    found = select(np.array([*pair, *far, repeat, group, near], float), np.linspace(0.99, 0.9, 7), 0.1, 0.5)
    assert found.boxes.tolist() == [*pair, *far, near]
