"""--io-type and --io-layout."""

import harness
import numpy as np
import pytest
import torch
from harness import TOSA_FLOAT, U55, U85, booleans, integers, normal, uniform
from torch import nn

NHWC = ["--io-layout", "nhwc"]


def io_types(*entries):
    return [f"--io-type={entry}" for entry in entries]


def dtypes(compiled, side):
    return [port["dtype"] for port in compiled.manifest[side]]


def count_tosa_ops(compiled, name):
    tosa = compiled.folder / compiled.manifest["regions"][0]["tosa"]
    return harness.armedge("import", tosa).stdout.count(f"tosa.{name} ")


class ImageNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 4, 3, padding=1)

    def forward(self, image):
        features = self.conv(image)
        return features, features.mean((2, 3))


@pytest.fixture(scope="module")
def image_net(tmp_path_factory):
    torch.manual_seed(0)
    return harness.export(tmp_path_factory.mktemp("image_net"), ImageNet(), uniform(1, 3, 6, 8))


def test_nhwc_saves_the_transposes_and_keeps_the_numbers(image_net):
    nchw, nhwc = image_net.compile().verify(), image_net.compile(flags=NHWC).verify()
    ports = nhwc.manifest["inputs"] + nhwc.manifest["outputs"]
    assert [port["shape"] for port in ports] == [[1, 6, 8, 3], [1, 6, 8, 4], [1, 4]]
    assert [port["permutation"] for port in ports] == [[0, 2, 3, 1], [0, 2, 3, 1], [0, 1]]
    assert (count_tosa_ops(nchw, "transpose"), count_tosa_ops(nhwc, "transpose")) == (2, 0)
    np.testing.assert_equal(nhwc.outputs, nchw.outputs)


def test_nhwc_in_float(image_net):
    assert count_tosa_ops(image_net.compile(TOSA_FLOAT, NHWC).verify(), "transpose") == 0


@pytest.mark.parametrize(("dtype", "target"), [("uint8", U55), ("int16", U85)])
def test_other_integers_lose_nothing(image_net, dtype, target):
    compiled = image_net.compile(target, io_types(dtype)).verify()
    assert dtypes(compiled, "inputs") + dtypes(compiled, "outputs") == [dtype] * 3
    assert compiled.sqnr == pytest.approx(image_net.compile(target).sqnr, abs=1)


@pytest.mark.parametrize("layout", [[], NHWC])
def test_float_ports_leave_only_conversions_on_the_cpu(image_net, layout):
    compiled = image_net.compile(flags=[*io_types("float32"), *layout, "--require-npu"])
    assert dtypes(compiled, "inputs") + dtypes(compiled, "outputs") == ["float32"] * 3
    assert compiled.on_npu
    np.testing.assert_equal(compiled.outputs, image_net.compile().outputs)


def test_scales_of_the_users_choice(image_net):
    flags = io_types("image=uint8:0.00392", "output_1=int8:0.01:-3", "outputs=int16:0.0001")
    compiled = image_net.compile(U55, flags + NHWC).verify()
    ports = compiled.manifest["inputs"] + compiled.manifest["outputs"]
    assert [(port["dtype"], port["zero_point"]) for port in ports] == [("uint8", 0), ("int16", 0), ("int8", -3)]
    assert [port["scale"] for port in ports] == pytest.approx([0.00392, 0.0001, 0.01])


def test_narrow_ports_around_a_wide_model(image_net):
    compiled = image_net.compile(flags=["--scheme", "a16w8", *io_types("inputs=uint8", "outputs=int8")]).verify()
    assert dtypes(compiled, "inputs") + dtypes(compiled, "outputs") == ["uint8", "int8", "int8"]


def test_an_input_that_two_schemes_read_is_one_port(check):
    compiled = check(lambda x: (x + x, x * x), normal(2, 8), flags=harness.rules("operator aten.mul = a16w8"))
    assert dtypes(compiled, "inputs") + dtypes(compiled, "outputs") == ["int16", "int8", "int16"]


def test_bad_types_are_errors(image_net):
    assert "no input or output 'imgae'" in image_net.compile_error(flags=io_types("imgae=int8"))
    assert "'int9'" in image_net.compile_error(flags=io_types("int9"))
    assert "quantizes nothing" in image_net.compile_error(TOSA_FLOAT, io_types("int8"))


class OddPorts(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("anchors", torch.linspace(-1, 3, 6))

    def forward(self, unused, x, passed, ids, mask):
        doubled = x + x
        return doubled, x, passed, self.anchors, doubled, ids, mask


@pytest.mark.parametrize("target", [U55, U85, TOSA_FLOAT])
def test_unused_repeated_constant_and_integer_ports(check, target):
    inputs = [normal(2), normal(1, 2, 3, 4), normal(5), integers(3, high=1000, dtype=torch.int32), booleans(4)]
    compiled = check(OddPorts(), *inputs, target=target, flags=NHWC)
    real = "float32" if target == TOSA_FLOAT else "int8"
    assert dtypes(compiled, "inputs") == [real] * 3 + ["int32", "bool"]
    assert dtypes(compiled, "outputs") == [real] * 5 + ["int32", "bool"]


class Smoother(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("level", torch.randn(1, 2, 3, 4))

    def forward(self, x):
        self.level.copy_(0.5 * self.level + x)
        return self.level * x


def test_state_is_integer_and_channels_last(export):
    compiled = export(Smoother(), normal(1, 2, 3, 4)).compile(flags=NHWC)
    (state,) = compiled.manifest["state"]
    assert (state["dtype"], state["shape"]) == ("int8", [1, 3, 4, 2])
    assert compiled.on_npu
    assert compiled.sqnr > 25
