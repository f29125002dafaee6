"""Static 8-bit quantisation of a transformer's linear layers or a ResNet's convolutions, in an OpenVINO graph.

Ranges are fixed at conversion, so a crop's vector never depends on the rest of its batch. As in SmoothQuant, part of
each channel's range moves from the activations into the weights.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import openvino
import openvino.opset13 as ops
from openvino import Model, Node, Output

SMOOTHING = 0.6
LOWEST_GELU = -0.17


def quantise(model: Model, samples: Iterable[np.ndarray], vnni: bool) -> None:
    """Rewrites a model of static shape in place."""
    groups = defaultdict(list)
    for node in model.get_ordered_ops():
        if _is_linear(node):
            groups[node.input_value(0)].append(node)
    rewritten = []
    for layers, (low, high, mean) in zip(groups.values(), _ranges(model, list(groups), samples, -1), strict=True):
        source = layers[0].input_value(0)
        weights = [_constant(layer) for layer in layers]
        step = _smoothed_step(high - low, np.abs(np.concatenate(weights)).max(0))
        after_gelu = source.get_node().get_type_name() in ("Swish", "Gelu")
        start = np.rint((LOWEST_GELU if after_gelu else (low + high - 255 * step) / 2) / step) * step
        shape = [1] * (len(source.get_shape()) - 1) + [-1]
        limits = (np.float32(limit).reshape(shape) for limit in (start, start + 255 * step))
        levels = ops.fake_quantize(source, *limits, np.float32(0), np.float32(255), 256)
        for layer, weight in zip(layers, weights, strict=True):
            rounded, scale = _rounded(weight * step, vnni)
            # The bias takes up the mean of what rounding and the offset changed.
            bias = _constant(_user(layer)).ravel() + weight @ mean - (rounded * scale) @ ((mean - start) / step)
            rewritten.append((_user(layer), levels, rounded, np.float32(scale), np.float32(bias)))
    for add, *parts in rewritten:
        # Without VNNI, only convolutions have a fast kernel.
        (_as_matmul if vnni else _as_convolution)(add, *parts)
    model.validate_nodes_and_infer_types()


def quantise_backbone(model: Model, samples: Iterable[np.ndarray], vnni: bool) -> None:
    """Rewrites, in place, the convolutions between one ReLU and the next. The first layer and the head stay."""
    groups = defaultdict(list)
    for node in model.get_ordered_ops():
        if node.get_type_name() == "Convolution" and _is_inside_backbone(node):
            groups[node.input_value(0)].append(node)
    ranges = _ranges(model, list(groups), samples, 1)
    for layers, (_, high, mean) in zip(groups.values(), ranges, strict=True):
        source, weights = layers[0].input_value(0), [_constant(layer) for layer in layers]
        shortcuts = [user for user in source.get_target_inputs() if user.get_node().get_type_name() == "Add"]
        if shortcuts:
            # The shortcut reads the same 8 bits, so they keep their scale.
            step, top = np.ones_like(high), np.float32(high.max())
            levels = ops.fake_quantize(source, np.float32(0), top, np.float32(0), top, 256)
        else:
            step = _smoothed_step(high, np.abs(np.concatenate(weights)).max((0, 2, 3)))
            top = np.float32(255 * step).reshape(1, -1, 1, 1)
            levels = ops.fake_quantize(source, top * 0, top, np.float32(0), np.float32(255), 256)
        for shortcut in shortcuts:
            shortcut.replace_source_output(levels.output(0))
        for layer, weight in zip(layers, weights, strict=True):
            rounded, scale = _rounded(weight * step[:, None, None], vnni)
            layer.input(0).replace_source_output(levels.output(0))
            layer.input(1).replace_source_output(_dequantised(rounded, scale.astype(np.float32)).output(0))
            lost = weight.sum((2, 3)) @ mean - (rounded * scale).sum((2, 3)) @ (mean / step)
            bias = np.float32(_constant(_user(layer)) + lost.reshape(1, -1, 1, 1))
            _user(layer).input(1).replace_source_output(ops.constant(bias).output(0))
    model.validate_nodes_and_infer_types()


def _is_inside_backbone(layer: Node) -> bool:
    after_relu = layer.input_value(0).get_node().get_type_name() in ("Relu", "MaxPool")
    add = _user(layer)
    return after_relu and add.get_type_name() == "Add" and _user(add).get_type_name() in ("Relu", "Add")


def _smoothed_step(spread: np.ndarray, largest_weight: np.ndarray) -> np.ndarray:
    """The width of one level in each channel."""
    spread = np.maximum(spread, np.median(spread) / 2 + 1e-6)
    share = spread**SMOOTHING / np.maximum(largest_weight, 1e-5) ** (1 - SMOOTHING)
    return share * (spread / share).max() / 255


def _rounded(weight: np.ndarray, vnni: bool) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers, and a scale for each output."""
    # Without VNNI, sums of 8-bit products saturate.
    top = 127 if vnni else 63
    scale = np.maximum(np.abs(weight).max(tuple(range(1, weight.ndim)), keepdims=True), 1e-12) / top
    return np.rint(weight / scale).astype(np.int8), scale


def _is_linear(node: Node) -> bool:
    return (
        node.get_type_name() == "MatMul"
        and node.get_attributes()["transpose_b"]
        and node.input_value(1).get_node().get_type_name() == "Constant"
        and _user(node).get_type_name() == "Add"
    )


def _user(node: Node) -> Node:
    return next(iter(node.output(0).get_target_inputs())).get_node()


def _constant(node: Node) -> np.ndarray:
    return np.array(node.input_value(1).get_node().get_data())


def _ranges(
    model: Model, outputs: Sequence[Output], samples: Iterable[np.ndarray], channels: int
) -> list[tuple[np.ndarray, ...]]:
    """The lowest, highest and mean value in each channel of each output."""
    probes = [
        reduce(output, np.delete(np.arange(len(output.get_partial_shape())), channels), False).output(0)
        for output in outputs
        for reduce in (ops.reduce_min, ops.reduce_max, ops.reduce_mean)
    ]
    probing = Model(probes, model.get_parameters())  # pyright: ignore[reportGeneralTypeIssues]
    probe = openvino.compile_model(probing, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    seen = [np.stack(values) for values in zip(*(probe(sample).to_tuple() for sample in samples), strict=True)]
    return [(seen[at].min(0), seen[at + 1].max(0), seen[at + 2].mean(0)) for at in range(0, len(seen), 3)]


def _dequantised(rounded: np.ndarray, scale: np.ndarray) -> Node:
    return ops.multiply(ops.convert(ops.constant(rounded), "f32"), ops.constant(scale))


def _as_matmul(add: Node, levels: Node, rounded: np.ndarray, scale: np.ndarray, bias: np.ndarray) -> None:
    product = ops.matmul(levels, _dequantised(rounded, scale), False, True)
    add.output(0).replace(ops.add(product, bias.reshape(_constant(add).shape)).output(0))


def _as_convolution(add: Node, levels: Node, rounded: np.ndarray, scale: np.ndarray, bias: np.ndarray) -> None:
    image = ops.transpose(ops.reshape(levels, [1, 1, -1, rounded.shape[1]], False), [0, 3, 1, 2])
    kernel = _dequantised(rounded[..., None, None], scale[..., None, None])
    result = ops.add(ops.convolution(image, kernel, [1, 1], [0, 0], [0, 0], [1, 1]), bias.reshape(1, -1, 1, 1))
    last = add
    # Straight after the convolution, the activation fuses with it.
    if _user(add).get_type_name() == "Swish":
        last = _user(add)
        result = ops.swish(result, last.input_value(1))
    last.output(0).replace(
        ops.reshape(ops.transpose(result, [0, 2, 3, 1]), list(add.output(0).get_shape()), False).output(0)
    )
