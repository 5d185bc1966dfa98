"""ONNX's operators where they differ from PyTorch's, against ONNX Runtime, the reference model and the simulator."""

import numpy as np
import pytest
import torch
from harness import TOSA_FLOAT, U55, U85, armedge, integers, normal, run_tool
from onnx_models import weights, with_samples, write

IMAGE = (1, 4, 9, 10)


def on_image(tmp_path, body, shape=IMAGE, opset=19, **tensors):
    text = f"g (float{list(shape)} x) => (float[] y) {{ {body} }}"
    return with_samples(write(tmp_path / "model.onnx", text, opset, **tensors), normal(*shape), count=4)


def verify(exported, target=U55):
    exported.compile(TOSA_FLOAT).verify()
    return exported.compile(target).verify()


@pytest.mark.parametrize(
    "node",
    [
        'MaxPool <kernel_shape = [3, 3], strides = [2, 2], auto_pad = "SAME_UPPER">',
        'MaxPool <kernel_shape = [2, 2], auto_pad = "SAME_UPPER">',
        'MaxPool <kernel_shape = [4, 2], strides = [3, 1], auto_pad = "SAME_LOWER">',
        "MaxPool <kernel_shape = [3, 3], pads = [2, 0, 0, 2], strides = [2, 2], ceil_mode = 1>",
        'AveragePool <kernel_shape = [3, 3], strides = [2, 2], auto_pad = "SAME_UPPER">',
        'AveragePool <kernel_shape = [2, 4], auto_pad = "SAME_UPPER", count_include_pad = 1>',
        "AveragePool <kernel_shape = [3, 3], pads = [2, 0, 1, 2], strides = [2, 3]>",
        "AveragePool <kernel_shape = [2, 2], dilations = [2, 3]>",
        "LpPool <kernel_shape = [2, 2], p = 2>",
        "LRN <size = 3, alpha = 0.5>",
        "SpaceToDepth <blocksize = 1>",
        'DepthToSpace <blocksize = 2, mode = "DCR">',
        "HardSigmoid",
        "Softsign",
        "LpNormalization <axis = 1>",
        "MeanVarianceNormalization",
    ],
)
def test_on_an_image(tmp_path, node):
    verify(on_image(tmp_path, f"y = {node} (x)"))


@pytest.mark.parametrize(
    ("attributes", "scales"),
    [
        ('mode = "nearest"', [1, 1, 2, 2]),
        ('mode = "nearest", nearest_mode = "ceil", coordinate_transformation_mode = "asymmetric"', [1, 1, 1.5, 0.7]),
        ('mode = "nearest", nearest_mode = "floor", coordinate_transformation_mode = "asymmetric"', [1, 2, 2, 1]),
        ('mode = "linear", coordinate_transformation_mode = "asymmetric"', [1, 1, 2, 2]),
        ('mode = "linear", coordinate_transformation_mode = "align_corners"', [1, 1, 0.6, 0.75]),
        ('mode = "linear", antialias = 1', [1, 1, 0.4, 0.5]),
        ('mode = "cubic", cubic_coeff_a = -0.5, exclude_outside = 1', [1, 1, 1.7, 1.3]),
    ],
)
def test_resize(tmp_path, attributes, scales):
    verify(on_image(tmp_path, f'y = Resize <{attributes}> (x, "", s)', s=np.float32(scales)), U85)


@pytest.mark.parametrize(
    "attributes",
    ['auto_pad = "SAME_UPPER", strides = [2, 2]', "strides = [2, 3], output_shape = [18, 29]", "pads = [0, 1, 2, 0]"],
)
def test_transposed_convolution(tmp_path, attributes):
    verify(on_image(tmp_path, f"y = ConvTranspose <{attributes}> (x, w)", w=weights(4, 3, 3, 3)))


def test_softmax_of_opset_11_spans_all_later_axes(tmp_path):
    verify(on_image(tmp_path, "y = Softmax <axis = 2> (x)", opset=11))


@pytest.mark.parametrize(
    ("node", "gates", "directions"),
    [
        ('LSTM <hidden_size = 6, direction = "bidirectional">', 4, 2),
        ('GRU <hidden_size = 6, direction = "reverse">', 3, 1),
        ("GRU <hidden_size = 6, linear_before_reset = 1>", 3, 1),
        ('RNN <hidden_size = 6, activations = ["Relu"]>', 1, 1),
    ],
)
def test_recurrent_layers(tmp_path, node, gates, directions):
    tensors = {
        "w": weights(directions, gates * 6, 5),
        "r": weights(directions, gates * 6, 6),
        "b": weights(directions, gates * 12),
        "h": weights(directions, 2, 6),
    }
    verify(on_image(tmp_path, f'y = {node} (x, w, r, b, "", h)', (4, 2, 5), **tensors))


def test_attention_with_a_cache_and_rotary_positions(tmp_path):
    text = """g (float[1, 2, 32] q, float[1, 2, 16] k, float[1, 2, 3, 8] past, int64[1, 2] at)
        => (float[] y, float[] keys) {
        turned = RotaryEmbedding <num_heads = 4> (q, cosines, sines, at)
        y, keys, values = Attention <q_num_heads = 4, kv_num_heads = 2, is_causal = 1> (turned, k, k, "", past, past)
    }"""
    angles = np.float32(np.outer(range(8), [1, 0.3, 0.1, 0.03]))
    path = write(tmp_path / "model.onnx", text, 23, cosines=np.cos(angles), sines=np.sin(angles))
    verify(with_samples(path, normal(1, 2, 32), normal(1, 2, 16), normal(1, 2, 3, 8), integers(1, 2, high=8)), U85)


def test_a_branch_on_the_data_runs_on_the_npu(tmp_path):
    body = """
        level = ReduceMean <keepdims = 0> (x)
        loud = Greater (level, zero)
        y = If (loud) <
            then_branch = a () => (float[] p) { product = MatMul (x, w)  p = Relu (product) },
            else_branch = b () => (float[] q) { q = Identity (x) }>"""
    text = f"g (float[2, 8] x) => (float[] y) {{ {body} }}"
    signs = iter([1, -1] * 4)
    path = write(tmp_path / "model.onnx", text, zero=np.float32(0), w=weights(8, 8))
    verify(with_samples(path, lambda: normal(2, 8, mean=next(signs))()))


def test_loops_are_unrolled(tmp_path):
    body = """
        last, steps = Loop (count, "", x) <
            body = b (int64 i, bool go, float[2, 8] h) => (bool on, float[] next, float[] seen) {
            on = Identity (go)  product = MatMul (h, w)  next = Tanh (product)  seen = Identity (next) }>
        total, y = Scan (last, steps) <num_scan_inputs = 1, scan_input_directions = [1],
            body = s (float[2, 8] sum, float[2, 8] step) => (float[2, 8] more, float[2, 8] shown) {
                more = Add (sum, step)  shown = Identity (more) }>"""
    verify(on_image(tmp_path, body, (2, 8), count=np.int64(3), w=weights(8, 8)))


def test_functions_are_inlined_with_their_attributes(tmp_path):
    text = """g (float[2, 8] x) => (float[] y) { half = local.Leak <slope = 0.5> (x)  y = local.Leak (half) }
        <domain: "local", opset_import: ["": 18]>
        Leak <slope: float = 0.25> (a) => (b) { b = LeakyRelu <alpha: float = @slope> (a) }"""
    verify(with_samples(write(tmp_path / "model.onnx", text), normal(2, 8)))


def test_an_input_of_codes_keeps_its_scale(tmp_path):
    text = """g (uint8[2, 8] x) => (float[2, 4] y) {
        reals = DequantizeLinear (x, step, middle)  weight = DequantizeLinear (w, fine)  sums = MatMul (reals, weight)
        codes = QuantizeLinear (sums, step, middle)  y = DequantizeLinear (codes, step, middle)
    }"""
    scales = {"step": np.float32(0.1), "middle": np.uint8(120), "fine": np.float32(0.002)}
    path = write(tmp_path / "model.onnx", text, w=np.int8(weights(8, 4, std=30)), **scales)
    exported = with_samples(path, integers(2, 8, high=256, dtype=torch.uint8))
    armedge("compile", path, "--target", U55, "--require-npu", "-o", tmp_path / "without_samples")
    exported.inputs = [np.float32(0.1) * (exported.inputs[0].astype(np.float32) - 120)]
    np.savez(exported.samples, *exported.inputs)
    (port,) = exported.compile(U55).verify(40).manifest["inputs"]
    assert (port["dtype"], port["scale"], port["zero_point"]) == ("uint8", pytest.approx(0.1), 120)


TENSORFLOW_NORM = """
    mean = {mean} (x)  centred = Sub (x, mean)  squares = Mul (centred, centred)  variance = {mean} (squares)
    padded = Add (variance, eps)  root = Sqrt (padded)  inverse = Reciprocal (root)  factor = Mul (inverse, gain)
    scaled = Mul (x, factor)  offset = Mul (mean, factor)  shift = Sub (bias, offset)  y = Add (scaled, shift)"""
FUSED_NORM = """
    mean = ReduceMean <axes = [0, 2]> (x)  centred = Sub (x, mean)
    squares = ReduceSumSquare <axes = [0, 2], keepdims = 0> (centred)  variance = Div (squares, count)
    flat = Reshape (mean, row)  unit = BatchNormalization (x, ones, zeros, flat, variance)
    gained = Mul (unit, gain)  y = Add (gained, bias)"""


@pytest.mark.parametrize(
    "body",
    [
        TENSORFLOW_NORM.format(mean="ReduceMean <axes = [2]>"),
        TENSORFLOW_NORM.format(mean="GlobalAveragePool"),
        FUSED_NORM,
    ],
    ids=["means", "pools", "batch_norm"],
)
def test_the_layer_norms_of_tensorflow_are_found_again(tmp_path, body):
    numbers = {"eps": np.float32(1e-6), "count": np.float32(32), "row": np.int64([12])}
    numbers |= {"ones": np.ones(12, np.float32), "zeros": np.zeros(12, np.float32)}
    exported = on_image(tmp_path, body, (1, 12, 32), 15, gain=1 + weights(32), bias=weights(32), **numbers)
    imported = armedge("import", exported.path).stdout
    assert "armedge.normalize" in run_tool("armedge-opt", "--armedge-merge-norms", input=imported).stdout
    assert verify(exported).sqnr > 35


def test_a_log_spectrum_keeps_its_quiet_bands(tmp_path):
    body = """
        parts = STFT (x, hop, window)  power = ReduceSumSquare <keepdims = 0> (parts, last)
        padded = Add (power, eps)  y = Log (padded)"""
    tensors = {"hop": np.int64(64), "last": np.int64([-1]), "eps": np.float32(1e-9)}
    text = f"g (float[1, 256, 1] x) => (float[] y) {{ {body} }}"
    path = write(tmp_path / "model.onnx", text, window=torch.hann_window(128).numpy(), **tensors)
    angles = torch.arange(256.0).view(1, 256, 1) * 2 * torch.pi / 128
    exported = with_samples(path, lambda: (9 * angles + torch.rand(1)).sin() + 1e-3 * (40 * angles).sin())
    errors = exported.compile(U55).verify(0).outputs[0] - exported.expected[0]
    assert np.abs(errors[..., [9, 40]]).max() * 10 / np.log(10) < 1
