"""Static 8-bit quantisation of a transformer's linear layers, in an OpenVINO graph.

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
    # Without VNNI, sums of 8-bit products saturate, and only convolutions have a fast kernel.
    top = 127 if vnni else 63
    rewritten = []
    for layers, (low, high, mean) in zip(groups.values(), _ranges(model, list(groups), samples), strict=True):
        source = layers[0].input_value(0)
        weights = [_constant(layer) for layer in layers]
        spread = np.maximum(high - low, np.median(high - low) / 2 + 1e-6)
        largest = np.maximum(np.abs(np.concatenate(weights)).max(0), 1e-5)
        share = spread**SMOOTHING / largest ** (1 - SMOOTHING)
        step = share * (spread / share).max() / 255
        after_gelu = source.get_node().get_type_name() in ("Swish", "Gelu")
        start = np.rint((LOWEST_GELU if after_gelu else (low + high - 255 * step) / 2) / step) * step
        shape = [1] * (len(source.get_shape()) - 1) + [-1]
        limits = (np.float32(limit).reshape(shape) for limit in (start, start + 255 * step))
        levels = ops.fake_quantize(source, *limits, np.float32(0), np.float32(255), 256)
        for layer, weight in zip(layers, weights, strict=True):
            scale = np.maximum(np.abs(weight * step).max(1, keepdims=True), 1e-12) / top
            rounded = np.rint(weight * step / scale).astype(np.int8)
            # The bias takes up the mean of what rounding and the offset changed.
            bias = _constant(_user(layer)).ravel() + weight @ mean - (rounded * scale) @ ((mean - start) / step)
            rewritten.append((_user(layer), levels, rounded, np.float32(scale), np.float32(bias)))
    for add, *parts in rewritten:
        (_as_matmul if vnni else _as_convolution)(add, *parts)
    model.validate_nodes_and_infer_types()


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


def _ranges(model: Model, outputs: Sequence[Output], samples: Iterable[np.ndarray]) -> list[tuple[np.ndarray, ...]]:
    """The lowest, highest and mean value in each channel of each output."""
    probes = [
        reduce(output, np.arange(len(output.get_shape()) - 1), False).output(0)
        for output in outputs
        for reduce in (ops.reduce_min, ops.reduce_max, ops.reduce_mean)
    ]
    probe = openvino.compile_model(Model(probes, model.get_parameters()), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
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
