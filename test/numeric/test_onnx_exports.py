"""What PyTorch's two ONNX exporters and ONNX Runtime's quantizer write."""

import re

import numpy as np
import onnx
import pytest
import torch
from harness import TOSA_FLOAT, U55, U85, armedge, armedge_error, booleans, normal
from importing import Net, import_text
from onnx_models import with_samples, write_module
from onnxruntime import quantization
from torch import nn
from torch.nn import functional

import armedge as package


def make_network():
    return nn.Sequential(
        nn.Conv2d(3, 16, 3, padding=1),
        nn.BatchNorm2d(16),
        nn.Hardswish(),
        nn.MaxPool2d(2),
        nn.Conv2d(16, 16, 3, padding=1),
        nn.GroupNorm(4, 16),
        nn.SiLU(),
        nn.Upsample(scale_factor=2, mode="bilinear"),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(16, 10),
    )


def attend(net, x):
    query, key, value = net.project(net.norm(x)).view(1, 12, 3, 2, 16).permute(2, 0, 3, 1, 4)
    mixed = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
    return x + net.out(functional.gelu(mixed.transpose(1, 2).flatten(2)))


MODELS = {
    "vision": (make_network, (1, 3, 16, 16)),
    "transformer": (
        lambda: Net(attend, norm=nn.LayerNorm(32), project=nn.Linear(32, 96), out=nn.Linear(32, 32)),
        (1, 12, 32),
    ),
    "recurrent": (lambda: Net(lambda net, x: net.gru(x)[0], gru=nn.GRU(8, 16, batch_first=True)), (1, 5, 8)),
}


@pytest.mark.parametrize("name", MODELS)
def test_an_export_is_as_good_as_its_pt2(export, name):
    make, shape = MODELS[name]
    model, flags = make(), ["--scheme", "int8"]
    exported = export(model, normal(*shape))
    native = exported.compile(U55, flags)
    for options in ({"dynamo": True}, {"dynamo": False, "opset_version": 14}):
        exported.path = write_module(exported.path.with_name("model.onnx"), model, torch.randn(shape), **options)
        exported.compile(TOSA_FLOAT).verify()
        compiled = exported.compile(U55, flags).verify(native.sqnr - 1)
        assert compiled.region["cycles"] <= 1.05 * native.region["cycles"]


def list_ops(path):
    return set(re.findall(r"armedge\.((?:unary|binary) \w+|\w+) [%\"]", import_text(path))) - {"parameter"}


@pytest.mark.parametrize(
    ("layer", "op"),
    [
        (nn.GELU(), "unary gelu"),
        (nn.GELU("tanh"), "unary gelu_tanh"),
        (nn.SiLU(), "unary silu"),
        (nn.Hardswish(), "unary hardswish"),
        (nn.Mish(), "unary mish"),
    ],
)
def test_activations_are_found_again(tmp_path, layer, op):
    assert list_ops(write_module(tmp_path / "m.onnx", layer, torch.randn(2, 8), dynamo=False, opset_version=11)) == {op}


def test_a_pool_in_one_dimension_is_found_again(tmp_path):
    path = write_module(tmp_path / "m.onnx", nn.AdaptiveAvgPool1d(1), torch.randn(1, 4, 9), dynamo=True)
    assert "armedge.adaptive_pool avg" in import_text(path)
    with_samples(path, normal(1, 4, 9)).compile(U85).verify()


def test_a_similar_activation_stays_as_it_is(tmp_path):
    path = write_module(tmp_path / "m.onnx", lambda x: x * torch.sigmoid(1.001 * x), torch.randn(2, 8), dynamo=False)
    assert list_ops(path) == {"binary mul", "unary sigmoid"}


@pytest.mark.parametrize("dynamo", [False, True])
def test_attention_with_a_mask_is_found_again(tmp_path, dynamo):
    generators = [normal(1, 2, 6, 8)] * 3 + [booleans(1, 1, 6, 6)]
    examples = [generate() for generate in generators]
    path = write_module(tmp_path / "m.onnx", functional.scaled_dot_product_attention, *examples, dynamo=dynamo)
    assert not list_ops(path) & {"unary isnan", "binary add"}
    assert import_text(path).count("armedge.binary mul") == 1
    exported = with_samples(path, *generators, count=32)
    assert not exported.inputs[3].any(-1).all(), "some query must be left no key"
    exported.compile(TOSA_FLOAT).verify()
    exported.compile(U85).verify()


def test_shape_arithmetic_folds_once_the_sizes_are_pinned(tmp_path):
    def halve(x):
        return x.reshape(x.shape[0], x.shape[1] // 2, -1).mean(1) / x.shape[1]

    axes = {"x": {0: "batch", 1: "time"}}
    path = write_module(
        tmp_path / "m.onnx", halve, torch.randn(1, 4, 3), dynamo=False, input_names=["x"], dynamic_axes=axes
    )
    assert "tensor<1x5x6xf32>" in armedge("import", path, "--input-shape", "x=1x10x3").stdout
    assert with_samples(path, normal(2, 6, 3)).compile(U55).verify().manifest["inputs"][0]["shape"] == [2, 6, 3]


class Feeds(quantization.CalibrationDataReader):
    def __init__(self, samples):
        self.feeds = ({"x": sample} for sample in samples)

    def get_next(self):
        return next(self.feeds, None)


def quantize(tmp_path, model, shape, **options):
    path = write_module(tmp_path / "float.onnx", model, torch.randn(shape), dynamo=False, input_names=["x"])
    quantization.quantize_static(path, tmp_path / "m.onnx", Feeds(torch.randn(16, *shape).numpy()), **options)
    return with_samples(tmp_path / "m.onnx", normal(*shape))


@pytest.mark.parametrize(
    "options",
    [
        {"per_channel": True},
        {"activation_type": quantization.QuantType.QUInt8},
        {"activation_type": quantization.QuantType.QInt16, "extra_options": {"ActivationSymmetric": True}},
        {"weight_type": quantization.QuantType.QInt4},
        {"activation_type": quantization.QuantType.QUInt8, "quant_format": quantization.QuantFormat.QOperator},
    ],
)
def test_a_quantized_file_keeps_its_scales(tmp_path, options):
    def forward(net, x):
        features = functional.max_pool2d(net.first(x).relu(), 2)
        features = (features + net.second(features)).relu()
        return net.head(functional.adaptive_avg_pool2d(features, 1).flatten(1)) @ net.mix

    layers = {"first": nn.Conv2d(3, 8, 3), "second": nn.Conv2d(8, 8, 1), "head": nn.Linear(8, 6)}
    exported = quantize(tmp_path, Net(forward, mix=torch.randn(6, 4), **layers), (1, 3, 10, 10), **options)
    scales = {x.name: onnx.numpy_helper.to_array(x) for x in onnx.load(exported.path).graph.initializer}
    compiled = exported.compile(U55).verify()
    (given,), (output,) = compiled.manifest["inputs"], compiled.manifest["outputs"]
    assert given["scale"] == pytest.approx(scales["x_scale"])
    assert output["scale"] == pytest.approx(scales[f"{output['name']}_scale"])
    assert np.abs(compiled.outputs[0] - exported.expected[0]).max() < 3.5 * output["scale"]
    arguments = ["compile", exported.path, "--target", U55, "--require-npu", "-o", tmp_path / "without_samples"]
    armedge(*arguments)
    armedge(*arguments, "--outputs", "/second/Conv_quant" if "quant_format" in options else "/second/Conv")


@pytest.mark.parametrize("activations", [quantization.QuantType.QUInt8, quantization.QuantType.QUInt16])
def test_zero_points_that_the_npu_lacks_go(tmp_path, activations):
    model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Conv2d(8, 4, 1))
    options = {"activation_type": activations, "weight_type": quantization.QuantType.QUInt8}
    quantize(tmp_path, model, (1, 3, 8, 8), **options).compile(U55).verify(33)


def test_what_a_quantizer_left_in_float_is_calibrated(tmp_path):
    make, shape = MODELS["transformer"]
    exported = quantize(tmp_path, make(), shape, op_types_to_quantize=["MatMul"])
    exported.compile(U85).verify()
    assert not package.compile(exported.path, target=U85, calibration=exported.inputs[0]).manifest["cpu_ops"]
    error = armedge_error("compile", exported.path, "--target", U85, "--require-npu", "-o", tmp_path / "out")
    assert "its file gives it no scale; pass --calibration" in error


def test_calibration_sees_the_relu_that_a_quantizer_dropped(tmp_path):
    conv = nn.Conv2d(3, 8, 3)
    nn.init.constant_(conv.bias, -1.5)
    model = Net(lambda net, x: net.conv(x).relu() ** 2, conv=conv)
    exported = quantize(tmp_path, model, (1, 3, 12, 12))
    (port,) = exported.compile(U55, ["--scheme", "int8"]).manifest["outputs"]
    assert 0.9 < 255 * port["scale"] / exported.expected[0].max() < 2


def test_quantized_paddings_and_gains_are_constants(tmp_path):
    model = nn.Sequential(nn.ZeroPad2d((0, 1, 0, 1)), nn.Conv2d(3, 8, 3), nn.InstanceNorm2d(8, affine=True))
    nn.init.uniform_(model[2].weight, 0.5, 2)
    quantize(tmp_path, model, (1, 3, 8, 8)).compile(U55).verify()
