"""Choosing a graph's precision on this processor: INT8 in its costly layers, else 16 bits, else float32."""

import platform
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from gaitpoise.models.runtime import Arrays, Trial
from gaitpoise.models.runtime_openvino import EXACT, OpenVinoRunner, openvino

_ops = openvino.opset13
_LEAST_CHANNELS = 16
"""A layer that reads fewer, such as the first, is no faster in INT8."""


def fastest(model: openvino.Model, trial: Trial) -> openvino.Model:
    """The fastest form of `model` that agrees with its float32 form."""
    samples, exact = trial.samples(), model.clone()
    exact.set_rt_info(True, EXACT)
    wanted: list[Arrays] = list(OpenVinoRunner(exact).each(samples[1::2]))

    def candidates() -> Iterator[openvino.Model]:
        if platform.machine().lower() in ("x86_64", "amd64"):  # On Arm, OpenVINO's own choice is float16.
            yield _in_int8(model.clone(), samples[::2], trial.int8)
        yield model

    agreeing = (one for one in candidates() if trial.agree(list(OpenVinoRunner(one).each(samples[1::2])), wanted))
    return next(agreeing, exact)


def _in_int8(model: openvino.Model, samples: list[Arrays], kind: str) -> openvino.Model:
    """Weights get a scale for each output channel, and activations one for the range that the samples span."""
    readers: dict[openvino.Output, list[openvino.Input]] = defaultdict(list)
    layers = [_as_convolution(node) for node in model.get_ordered_ops() if _gains(node, kind)]
    for layer in layers:
        source = layer.input_value(0)
        # A residual sum reads the same tensor. Sharing it keeps a whole ResNet in INT8 from layer to layer.
        readers[source] += source.get_target_inputs() if kind == "convolutions" else [layer.input(0)]
    axes = {source: np.arange(len(source.partial_shape)) for source in readers}
    ends = [reduce(source, axes[source]) for source in readers for reduce in (_ops.reduce_min, _ops.reduce_max)]
    probe = OpenVinoRunner(openvino.Model(ends, model.get_parameters()).clone())
    ranges = np.array(list(probe.each(samples)), np.float32).reshape(len(samples), -1, 2)
    for (source, inputs), low, high in zip(readers.items(), ranges[..., 0].min(0), ranges[..., 1].max(0), strict=True):
        high = max(high, -low, 1e-6)
        limits = [_ops.constant(np.float32(limit)) for limit in (-high * 128 / 127 if low < 0 else 0, high)]
        rounded = _ops.fake_quantize(source, *limits, *limits, levels=256).output(0)
        for one in inputs:
            one.replace_source_output(rounded)
    for layer in layers:
        weights = layer.input_value(1).node.data
        scales = np.abs(weights).max(tuple(range(1, weights.ndim)), keepdims=True).clip(1e-9) / 127
        whole = _ops.convert(_ops.constant(np.rint(weights / scales).astype(np.int8)), "f32")
        layer.input(1).replace_source_output(_ops.multiply(whole, _ops.constant(scales)).output(0))
    model.validate_nodes_and_infer_types()
    return model


def _as_convolution(layer: openvino.Node) -> openvino.Node:
    """On a processor without VNNI, a linear layer is no faster in INT8, but the same sums as a 1x1 convolution are."""
    if layer.get_type_name() != "MatMul":
        return layer
    tokens = _ops.transpose(_ops.unsqueeze(layer.input_value(0), 1), [0, 3, 1, 2])
    weights = _ops.constant(layer.input_value(1).node.data[..., None, None].copy())
    convolution = _ops.convolution(tokens, weights, [1, 1], [0, 0], [0, 0], [1, 1])
    layer.output(0).replace(_ops.squeeze(_ops.transpose(convolution, [0, 2, 3, 1]), 1).output(0))
    return convolution


def _gains(node: openvino.Node, kind: str) -> bool:
    name = node.get_type_name()
    if name not in ("Convolution", "MatMul") or node.input_value(1).node.get_type_name() != "Constant":
        return False
    _, channels, *kernel = node.input_value(1).shape
    if name == "MatMul":
        return kind == "dense" and len(node.input_value(0).partial_shape) == 3 and node.get_attributes()["transpose_b"]
    return channels >= _LEAST_CHANNELS and (kind == "convolutions" or kernel == [3, 3])
