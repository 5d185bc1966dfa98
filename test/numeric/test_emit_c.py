"""`--emit c`: built for a Cortex-M55, and run on the host against a double of the driver."""

import ctypes
import itertools
import re
import subprocess

import numpy as np
import pytest
import torch
from deployment import (
    HELPERS,
    Awkward,
    Flagged,
    assert_equals_run,
    assert_same_bits,
    device_inputs,
    get_form,
    read_places,
)
from detectors import Detector, best_pairs, suppressed
from harness import U55, U65, U85, Compiled, armedge, armedge_error, export, integers, normal, read_container, run_tool
from simulator import config_word

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Wundef", "-Werror", f"-I{HELPERS}"]
ARM_GCC = ["arm-none-eabi-gcc", "-mcpu=cortex-m55", "-mthumb", "-O2", *STRICT]
INVOKE = ctypes.CFUNCTYPE(
    ctypes.c_int,
    ctypes.c_void_p,
    ctypes.c_int,
    ctypes.POINTER(ctypes.c_uint64),
    ctypes.POINTER(ctypes.c_size_t),
    ctypes.c_int,
)


class Driver(ctypes.Structure):
    _fields_ = (("is_reserved", ctypes.c_int), ("fast_memory", ctypes.c_uint64), ("fast_memory_size", ctypes.c_size_t))


class Firmware:
    """The generated C in this process. In place of the NPU, the TOSA interpreter works on the arena."""

    def __init__(self, compiled, folder, name="model", defines=()):
        self.compiled, self.folder = compiled, folder
        sources = [compiled.folder / f"{name}.c", HELPERS / "driver_double.c", *(f"-D{x}" for x in defines)]
        subprocess.run(
            ["clang-22", "-shared", "-fPIC", *STRICT, *sources, "-lm", "-o", folder / "model.so"], check=True
        )
        self.library = ctypes.CDLL(folder / "model.so")
        self.driver = Driver.in_dll(self.library, "the_driver")
        self.status, self.wrong_bytes = 0, 0
        self.regions = itertools.cycle(compiled.manifest["regions"])
        self.callback = INVOKE(self.invoke)
        ctypes.c_void_p.in_dll(self.library, "on_invoke").value = ctypes.cast(self.callback, ctypes.c_void_p).value

    def check_areas(self, region, payload, payload_size, addresses, sizes):
        blocks = read_container(self.compiled.folder / region["binary"])
        spare = np.inf if self.compiled.manifest["cpu_ops"] else 32
        assert all(address and address % 16 == 0 for address in [payload, *addresses])
        assert ctypes.string_at(payload, payload_size) == blocks["cmd_data"]
        assert ctypes.string_at(addresses[0], sizes[0]).startswith(blocks["weight_data"])
        assert 0 <= sizes[1] - region["scratch_bytes"] < spare
        assert 0 <= sizes[2] - region["fast_scratch_bytes"] < spare
        assert addresses[1] + sizes[1] <= addresses[2] or addresses[2] + sizes[2] <= addresses[1]

    def compute(self, region, arena):
        inputs, outputs = (read_places(self.compiled, side, region["binary"]) for side in ("inputs", "outputs"))
        given = b"".join(arena[offset:][:size].tobytes() for offset, size in inputs)
        (self.folder / "in").write_bytes(given)
        files = [self.compiled.folder / region["tosa"], "--inputs", self.folder / "in", "-o", self.folder / "out"]
        assert run_tool("armedge-tosa-test", "--run", *files).returncode == 0
        computed = np.fromfile(self.folder / "out", np.uint8)
        computed[-1:] += np.uint8(self.wrong_bytes)
        arena[: region["scratch_bytes"]] = 0xA5
        for offset, size in outputs:
            arena[offset : offset + size], computed = computed[:size], computed[size:]

    def invoke(self, payload, payload_size, addresses, sizes, count):
        try:
            assert count == 3
            addresses[2] = self.driver.fast_memory or addresses[2]
            region = next(self.regions)
            self.check_areas(region, payload, payload_size, addresses[:3], sizes[:3])
            self.compute(region, np.ctypeslib.as_array((ctypes.c_uint8 * sizes[1]).from_address(addresses[1])))
        except Exception as error:  # ctypes would swallow it
            print(repr(error))
            return -99
        return self.status

    def run(self, sample):
        outputs = [np.empty(port["shape"], port["dtype"]) for port in self.compiled.manifest["outputs"]]
        tensors = device_inputs(self.compiled, sample) + outputs
        assert self.library.model_run(*(ctypes.c_void_p(tensor.ctypes.data) for tensor in tensors)) == 0
        return outputs


@pytest.fixture(scope="module", params=[U55, U65])
def compiled(request, tmp_path_factory):
    torch.manual_seed(0)
    model = export(tmp_path_factory.mktemp("awkward"), Awkward(), *Awkward.inputs, count=3)
    return model.compile(request.param, ["--emit", "c", *Awkward.flags])


def test_inferences_equal_armedge_run(compiled, tmp_path):
    firmware = Firmware(compiled, tmp_path)
    for sample in range(3):
        assert_equals_run(compiled, sample, firmware.run(sample))
    firmware.library.model_reset_state()
    assert_equals_run(compiled, 0, firmware.run(0))


def test_self_test(compiled, tmp_path):
    firmware = Firmware(compiled, tmp_path)
    firmware.run(1)
    assert firmware.library.model_self_test() == 0
    assert_equals_run(compiled, 0, firmware.run(0))
    firmware.wrong_bytes = 1
    assert firmware.library.model_self_test() == 1
    firmware.status = -1
    assert firmware.library.model_self_test() == -1
    assert not firmware.driver.is_reserved


def test_failure_resets_the_state(compiled, tmp_path):
    firmware = Firmware(compiled, tmp_path)
    firmware.run(1)
    firmware.status = -1
    assert firmware.library.model_invoke() == -1
    firmware.status = 0
    assert_equals_run(compiled, 0, firmware.run(0))


def test_multi_variant_driver(compiled, tmp_path):
    firmware = Firmware(compiled, tmp_path, defines=["ETHOSU_MULTI_VARIANT"])
    config = ctypes.c_uint32.in_dll(firmware.library, "the_config")
    config.value = config_word(U85)
    assert firmware.library.model_self_test() == -1
    config.value = config_word(compiled.manifest["target"])
    assert firmware.library.model_self_test() == 0
    assert not firmware.driver.is_reserved


def test_driver_without_the_promised_fast_memory(compiled, tmp_path):
    firmware = Firmware(compiled, tmp_path, defines=["MODEL_DRIVER_HAS_FAST_MEMORY"])
    size = int(re.search(r"FAST_SCRATCH_SIZE (\d+)u", (compiled.folder / "model.h").read_text())[1])
    assert (size > 0) == (compiled.manifest["target"] == U65)
    for address, given, status in [(0, 0, -1), (0x1000, size - 1, -1), (0x1000, size, 0)]:
        firmware.driver.fast_memory, firmware.driver.fast_memory_size = address, given
        assert firmware.library.model_self_test() == (status if size else 0)
        assert not firmware.driver.is_reserved


def test_header_tells_the_memory_mode(compiled):
    header, mode = (compiled.folder / "model.h").read_text(), compiled.manifest["memory_mode"]
    assert f'#define MODEL_MEMORY_MODE "{mode}"\n#define MODEL_WEIGHTS_IN_SRAM 0\n' in header
    assert f"#define MODEL_ARENA_IN_SRAM {int(mode == 'Shared_Sram')}\n" in header


def assert_sizes_hold(compiled, folder, spare_flash=1200):
    """The variables are exact, but for padding. The flash has a bound for the code."""
    form = get_form(compiled, "c")
    for level in ("-O2", "-Os"):
        subprocess.run([*ARM_GCC, level, "-c", compiled.folder / "model.c", "-o", folder / "model.o"], check=True)
        sizes = subprocess.check_output(["arm-none-eabi-size", folder / "model.o"], text=True)
        text, data, bss = map(int, sizes.splitlines()[1].split()[:3])
        assert data == 0
        assert 0 <= form["sram_bytes"] + form["dram_bytes"] - form["sram_weight_bytes"] - bss < 4
        assert 0 <= form["flash_bytes"] - text < spare_flash


def test_figures_are_those_of_the_object(compiled, tmp_path):
    assert_sizes_hold(compiled, tmp_path)


class Stream(torch.nn.Module):
    def __init__(self, step, *shapes):
        super().__init__()
        self.step = step
        for index, shape in enumerate(shapes):
            self.register_buffer(f"kept{index}", torch.zeros(shape))

    def forward(self, x):
        output, *values = self.step(x, *self.buffers())
        for buffer, value in zip(self.buffers(), [value.clone() for value in values], strict=True):
            buffer.copy_(value)
        return output


def slide(x, window):
    window = torch.cat([window[:, 1:], x], 1)
    return window.amax(1), window


def test_large_state_has_no_copy_and_no_table(export, tmp_path):
    compiled = export(Stream(slide, (1, 256, 128)), normal(1, 1, 128), count=3).compile(U85, ["--emit", "c"])
    (region,), form = compiled.manifest["regions"], get_form(compiled, "c")
    assert form["sram_bytes"] - form["sram_weight_bytes"] - region["scratch_bytes"] < 64
    assert form["flash_bytes"] - region["binary_bytes"] < 2048
    assert_sizes_hold(compiled, tmp_path)
    firmware = Firmware(compiled, tmp_path)
    for sample in range(3):
        assert_equals_run(compiled, sample, firmware.run(sample))


@pytest.mark.parametrize(
    ("step", "count"),
    [
        pytest.param(lambda x, a: (a.amax(1) + x.amax(1), (x + a * 0.5).relu()), 1, id="over-the-input"),
        pytest.param(lambda x, a: (a * 0.5 + x, x * x), 1, id="crossed"),
        pytest.param(lambda x, a, b, c: ((a + b + c).amax(1), x * 0.5, a * 0.5, b * 0.5), 3, id="chain"),
        pytest.param(lambda x, a, b: ((a - b).amax(1), b * 0.5 + x, a * 0.25 - x), 2, id="swap"),
    ],
)
def test_state_survives_wherever_vela_puts_it(export, tmp_path, step, count):
    model = export(Stream(step, *[(1, 8, 16)] * count), normal(1, 8, 16), count=4)
    compiled = model.compile(U55, ["--emit", "c", "--scheme", "int8"])
    firmware = Firmware(compiled, tmp_path)
    assert firmware.library.model_self_test() == 0
    for sample in range(4):
        assert_equals_run(compiled, sample, firmware.run(sample))
    assert_sizes_hold(compiled, tmp_path)


def test_builds_for_cortex_m55(compiled, tmp_path):
    source, lean = compiled.folder / "model.c", ["-DMODEL_NO_SELF_TEST", "-DMODEL_DRIVER_HAS_FAST_MEMORY"]
    for flags in (["-std=c11", *lean], ["-std=c99"]):
        subprocess.run([*ARM_GCC, *flags, "-c", source, "-o", tmp_path / "model.o"], check=True)
    subprocess.run([*ARM_GCC, "-fsyntax-only", "-xc++", compiled.folder / "model.h"], check=True)
    sections = subprocess.check_output(["arm-none-eabi-readelf", "-SW", tmp_path / "model.o"], text=True)
    for name, kind in [("rodata.model_commands", "PROG"), ("rodata.model_weights", "PROG"), ("bss.model_arena", "NO")]:
        assert re.search(rf"\.{name} +{kind}BITS .* 32$", sections, re.MULTILINE), sections


def test_header_describes_the_tensors(compiled):
    macros = dict(re.findall(r"#define MODEL_INPUT_IMAGE_(\w+) (.*)", (compiled.folder / "model.h").read_text()))
    image = compiled.manifest["inputs"][0]
    assert np.float32(macros.pop("SCALE").rstrip("f")) == np.float32(image["scale"])
    assert macros == {
        "OFFSET": f"{read_places(compiled, 'inputs')[0][0]}u",
        "SIZE": "48u",
        "COUNT": "48u",
        "RANK": "4u",
        "SHAPE": "{1, 4, 4, 3}",
        "ZERO_POINT": f"({image['zero_point']})",
    }
    assert re.search(
        r"Input +input_image: uint8 \[1, 4, 4, 3\]", armedge("inspect", compiled.folder / "model.h").stdout
    )


def test_names_stay_text(tmp_path):
    names = ["a */ int b; /*\\0A#error", "A int b error", "größe @name@"]
    arguments = ", ".join(f'%x{i}: tensor<1x16xi8> {{armedge.name = "{name}"}}' for i, name in enumerate(names))
    (tmp_path / "model.mlir").write_text(f"""
        func.func @main({arguments}) -> (tensor<1x16xi8> {{armedge.name = "}}"}}) {{
          %y = tosa.clamp %x0 {{min_val = -90 : i8, max_val = 90 : i8}} : (tensor<1x16xi8>) -> tensor<1x16xi8>
          return %y : tensor<1x16xi8>
        }}""")
    folder = tmp_path / "result"
    armedge("compile", tmp_path / "model.mlir", "--target", U55, "--emit", "c", "--c-name", "Kws", "-o", folder)
    parameters = re.search(r"int Kws_run\((.*)\);", (folder / "Kws.h").read_text())[1]
    assert re.findall(r"\*(\w+)", parameters) == [
        "input_a_int_b_error",
        "input_a_int_b_error_2",
        "input_gr_e_name",
        "output",
    ]
    assert Firmware(Compiled(None, folder, "", ""), tmp_path, "Kws").library.Kws_self_test() == 0


@pytest.mark.parametrize(("form", "op"), [("c", "exp"), ("tflite", "sort")])
def test_model_that_needs_the_cpu_is_refused(export, form, op):
    model = export(lambda x: torch.sort(x + x).values.exp(), normal(1, 16))
    message = model.compile_error(U55, ["--emit", form, "--quant-rule", "operator exp = float"])
    assert f"layer '{op}' (aten.{op}) stays on the CPU" in message
    assert "; or use --emit pte" in message


def check_with_cpu_ops(model, folder, target=U55):
    compiled = model.compile(target, ["--emit", "c", "--scheme", "int8"])
    assert compiled.manifest["cpu_ops"]
    firmware = Firmware(compiled, folder)
    assert firmware.library.model_self_test() == 0
    for sample in range(len(model.inputs[0])):
        assert_same_bits(compiled, sample, firmware.run(sample))
    assert_sizes_hold(compiled, folder, spare_flash=40_000)
    return compiled


@pytest.mark.parametrize(("tail", "target"), [(best_pairs, U55), (suppressed, U85)])
def test_detector_is_one_call(export, tmp_path, tail, target):
    compiled = check_with_cpu_ops(export(Detector(tail), *Detector.inputs, count=4), tmp_path, target)
    verified = armedge("verify", compiled.folder)
    assert "verified: " in verified.stdout
    assert verified.stderr == ""


def test_budget_counts_the_tensors_of_the_cpu(export):
    model = export(lambda x: (x + x).argsort(), normal(1, 4096), count=2)
    compiled = model.compile(U55, ["--emit", "c"])
    (region,), needed = compiled.manifest["regions"], get_form(compiled, "c")["sram_bytes"]
    assert needed > region["sram_bytes"] + 8 * 4096
    assert f"needs {needed:,} bytes" in model.compile_error(U55, ["--emit", "c", "--sram-budget", needed - 1])


def test_cpu_ops_before_between_and_after_regions(export, tmp_path):
    def step(x, kept):
        first = (x.sort(1).values + kept).tanh()
        order = first.argsort(2, descending=True)
        return (first.gather(2, order).sigmoid() + x).topk(18, largest=False).values, first * 0.5

    compiled = check_with_cpu_ops(export(Stream(step, (1, 4, 24)), normal(1, 4, 24), count=4), tmp_path)
    assert len(compiled.manifest["regions"]) > 1
    assert armedge("verify", compiled.folder).stderr == ""


def test_each_op_of_a_tail(export, tmp_path):
    def tail(x, steps):
        x, at = (x + x).topk(20)
        y, n = x.flip(0) - 1, at - 16
        written = x.clone()
        written[:, 1::3] = y[:, :7]
        reals = [x * y + x, x / y, x // y, x % y, x.fmod(y), x.div(y, rounding_mode="trunc"), x.minimum(y), x**2]
        reals += [f(y * 3) for f in (torch.abs, torch.neg, torch.sign, torch.floor, torch.ceil, torch.round)]
        reals += [x.abs().sqrt(), (x.abs() + 1).rsqrt(), y.reciprocal(), y.clamp(-0.5, 0.3), x.where(y > 0, n), written]
        reals += [x.index_copy(1, at[0, :3] % 4, y[:, :3]), x[:, n[1]], x.T.repeat(1, 2)[:, 1:4].T]
        whole = [n * steps, n // steps, n % steps, n.fmod(steps), n.div(steps, rounding_mode="trunc"), n.abs(), -n, ~n]
        whole += [n & at, n | 5, n ^ at, n << 2, n >> 1, n.clamp(-3, 4), (y * 9).clamp(-9, 9).long(), n.sign()]
        reduced = [x.amin((0, 1)), y.amax(0), y.abs().argmin(1), n.sum(1), (y > 0).any(0), ~(x <= y) ^ (n != 0)]
        return torch.stack(reals), torch.stack(whole), torch.nn.functional.pad(x, (2, 1, 0, 1), value=0.7), *reduced

    def draw_steps():
        return integers(3, 20, low=1, high=5)() * (integers(3, 20, high=2)() * 2 - 1)

    compiled = check_with_cpu_ops(export(tail, normal(3, 32), draw_steps, count=4), tmp_path)
    assert len(compiled.manifest["regions"]) == 1


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--io-type", "outputs=float32"], "is float32; change its --io-type, as with --io-type int8"),
        (["--vela-flag=--separate-io-regions", "--vela-flag=--cop-format=COP2"], "drop Vela's flag"),
        (["--vela-flag=--cop-format=COP2"], "--emit c needs a binary in the format COP1"),
    ],
)
def test_tensors_outside_the_arena_are_refused(export, flags, expected):
    assert expected in export(lambda x: x + x, normal(1, 16)).compile_error(U55, ["--emit", "c", *flags])


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--target", U55, "--emit", "c,onnx"], "cannot emit 'onnx'"),
        (["--target", U55, "--emit", "c", "--c-name", "../a"], "cannot begin identifiers"),
        (["--target", U85, "--emit", "c,pte-linux"], "which --emit c cannot hold"),
        (["--target", U55, "--emit", "pte-linux"], "drives only an Ethos-U85"),
        (["--target", "tosa-1.0+int", "--emit", "c"], "needs an Ethos-U target"),
    ],
)
def test_options_are_checked_before_the_model(tmp_path, flags, expected):
    assert expected in armedge_error("compile", "absent.pt2", *flags, "-o", tmp_path)


def test_bools_and_bytes_pass_as_they_are(export, tmp_path):
    compiled = export(Flagged(), *Flagged.inputs, count=3).compile(U55, ["--emit", "c"])
    assert (
        "const bool *input_mask, const uint8_t *input_level, bool *output_" in (compiled.folder / "model.h").read_text()
    )
    firmware = Firmware(compiled, tmp_path)
    for sample in range(3):
        assert_equals_run(compiled, sample, firmware.run(sample))
    assert firmware.library.model_self_test() == 0
