"""The check of the binary in every compile, against a Vela whose output is damaged on purpose."""

import json
import re
import shlex
import struct
import sys

import numpy as np
import pytest
import torch
from assembler import DMA_WAIT, KERNEL_WAIT, LONG
from harness import U55, U85, VELA, armedge, armedge_error, export, integers, normal, run_samples, run_tool
from simulator import Fault, Job, Span
from test_vela import fake_vela
from torch import nn

import armedge as package

# A repair asks Vela which operator each command stems from.
PROFILE = "--enable-debug-db"
KEPT_ARRAYS = r"(cmd|weight)_data|scratch_(shape|region|fast_shape)|(in|out)put_(shape|elem_size|offset|region)"
HARMLESS_COMMAND, UNKNOWN_COMMAND = 0x0013, 0x00F0


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Conv2d(8, 16, 3, padding=1), nn.Conv2d(16, 16, 3, padding=1)
        self.head = nn.Conv2d(16, 8, 1)

    def forward(self, x):
        x = self.first(x).tanh()
        return self.head(x + self.second(x).sigmoid())


class Output:
    """What Vela wrote for a model, to be changed and served again by a program that only copies it."""

    def __init__(self, compiled, folder):
        self.model, self.target = compiled.model, compiled.manifest["target"]
        compiled.run_vela("raw", folder, PROFILE)
        self.files = {path.name.replace("npu0", "network"): path.read_bytes() for path in folder.iterdir()}
        (self.archive,) = (name for name in self.files if name.endswith(".npz"))
        with np.load(folder / self.archive.replace("network", "npu0")) as archive:
            self.arrays = {name: archive[name] for name in archive if re.match(KEPT_ARRAYS, name)}

    def commands(self):
        """The byte offset, code and parameter of each command. The driver's actions take the first 32 bytes."""
        payload, at = self.arrays["cmd_data"].tobytes(), 32
        while at < len(payload):
            code, parameter = struct.unpack_from("<HH", payload, at)
            yield at, code, parameter
            at += 8 if code & LONG else 4

    def changed(self, name, at, form, change):
        """The arrays, with `change` applied to one number in the bytes of one."""
        data = bytearray(self.arrays[name].tobytes())
        struct.pack_into(form, data, at, change(*struct.unpack_from(form, data, at)))
        return self.arrays | {name: np.frombuffer(data, np.uint8)}

    def serve(self, arrays, folder):
        canned = folder / "canned"
        canned.mkdir(parents=True)
        for name, data in self.files.items():
            (canned / name).write_bytes(data)
        np.savez(canned / self.archive, **arrays)
        copy = f'cp {shlex.quote(str(canned))}/* "${{word#*=}}"'
        return fake_vela(folder, f"for word; do case $word in --output-dir=*) {copy};; esac; done")

    def compile(self, arrays, folder):
        flags = ["--vela", self.serve(arrays, folder)]
        return run_tool("armedge", *self.model.compile_arguments(folder / "out", self.target, flags))


def run_on_noise(arrays):
    """The outputs for far more inputs than a compile tries, or None if the stream is at fault."""
    (source,), (result,) = (
        [Span(int(offset), int(np.prod(shape))) for offset, shape in zip(*places, strict=True)]
        for places in ((arrays[f"{side}_offset"], arrays[f"{side}_shape"]) for side in ("input", "output"))
    )
    sizes = (int(arrays[name].item()) for name in ("scratch_shape", "scratch_fast_shape"))
    job = Job(arrays["cmd_data"].tobytes(), arrays["weight_data"].tobytes(), *sizes, [source], [result])
    generator = np.random.default_rng(1)
    noise = [generator.normal(0, 20 + i, source.size).clip(-128, 127).astype(np.int8).tobytes() for i in range(64)]
    try:
        return job.run_each([[codes] for codes in noise])
    except Fault:
        return None


@pytest.fixture(scope="module", params=[U55, U85])
def output(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("block")
    torch.manual_seed(0)
    compiled = export(folder, Block(), normal(1, 8, 12, 12)).compile(request.param)
    return Output(compiled, folder / "vela")


def damage_registers(codes, at, form, change):
    def damage(output):
        places = [offset + at for offset, code, _ in output.commands() if code in codes]
        return [output.changed("cmd_data", place, form, change) for place in places[:: 1 + len(places) // 5]]

    return damage


def damage_constants(output):
    size = output.arrays["weight_data"].nbytes
    return [output.changed("weight_data", at, "B", lambda byte: byte ^ 0x14) for at in range(3, size, size // 12)]


DAMAGES = {
    "zero point": damage_registers({0x109, 0x118, 0x189}, 2, "<H", lambda value: value ^ 1),
    "scale": damage_registers({LONG + 0x24, LONG + 0x25}, 4, "<I", lambda value: value + value // 16),
    "address": damage_registers({LONG, LONG + 0x10, LONG + 0x80, LONG + 0x31}, 4, "<I", lambda value: value + 16),
    "padding": damage_registers({0x100, 0x101}, 2, "<H", lambda value: value ^ 1),
    "clamp": damage_registers({0x127}, 2, "<H", lambda value: 20),
    "blockdep": damage_registers({0x12F}, 2, "<H", lambda value: 3),
    "wait": damage_registers({DMA_WAIT, KERNEL_WAIT}, 0, "<H", lambda code: HARMLESS_COMMAND),
    "weight": damage_constants,
}


@pytest.mark.parametrize("kind", DAMAGES)
def test_damage_that_changes_a_result_is_refused(output, kind, tmp_path):
    right, refused = run_on_noise(output.arrays), 0
    for number, arrays in enumerate(DAMAGES[kind](output)):
        folder = tmp_path / str(number)
        result = output.compile(arrays, folder)
        if run_on_noise(arrays) == right:
            assert result.returncode == 0, result.stderr
            continue
        assert result.returncode == 1, f"damage {number} passed"
        assert result.stderr.startswith("error: layer '")
        assert "is wrong, and no repair helped" in result.stderr
        assert not (folder / "out").exists()
        refused += 1
    assert refused > 0


def test_fault_names_its_command_and_layer(output, tmp_path):
    # The last kernel is the head, or the transpose that follows it.
    at = max(at for at, code, _ in output.commands() if code == LONG + 0x10)
    result = output.compile(output.changed("cmd_data", at + 4, "<I", lambda address: 1 << 24), tmp_path)
    assert result.stderr.startswith("error: layer 'head' ")
    assert " at 0x" in result.stderr
    assert "outside its" in result.stderr


def test_unknown_command_is_not_verified(output, tmp_path):
    at = next(at for at, code, _ in output.commands() if code == 0x12F)
    result = output.compile(output.changed("cmd_data", at, "<H", lambda code: UNKNOWN_COMMAND), tmp_path)
    assert result.returncode == 0
    assert "warning: the binary is not verified: " in result.stderr
    assert "\nVerified   not verified: " in result.stdout
    verification = json.loads((tmp_path / "out" / "model.json").read_text())["verification"]
    assert verification["verified"] is False
    assert "does not know this command" in verification["reason"]
    assert "\nThe rest cannot be decoded: " in armedge("inspect", "--commands", tmp_path / "out").stdout


def test_wrong_binary_leaves_the_earlier_result(output, tmp_path):
    armedge(*output.model.compile_arguments(tmp_path / "out", output.target))
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    assert output.compile(DAMAGES["zero point"](output)[0], tmp_path).returncode == 1
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


@pytest.mark.parametrize("flags", [["--optimize", "cycles"], ["--min-sqnr", "10"], ["--sram-budget", "1MiB"]])
def test_searches_refuse_a_wrong_binary(output, flags, tmp_path):
    vela = output.serve(DAMAGES["zero point"](output)[0], tmp_path)
    assert "is wrong, and no repair helped" in output.model.compile_error(output.target, ["--vela", vela, *flags])


def test_package_refuses_a_wrong_binary(output, tmp_path, monkeypatch):
    monkeypatch.setenv("ARMEDGE_VELA", str(output.serve(DAMAGES["zero point"](output)[0], tmp_path)))
    with pytest.raises(package.Error, match="is wrong, and no repair helped"):
        package.compile(output.model.path, target=output.target, calibration=output.model.samples)


def test_summary_and_manifest(output):
    compiled = output.model.compile(output.target)
    verification = compiled.manifest["verification"]
    # The 8 samples, and seeded codes.
    assert verification == {"verified": True, "inputs": 40, "repairs": []}
    assert "\nVerified   the command stream equals the TOSA graph, in simulation, on 40 inputs\n" in compiled.stdout


def test_nothing_to_verify_without_a_binary(output):
    compiled = output.model.compile()
    assert "verification" not in compiled.manifest
    assert "Verified" not in compiled.stdout


def vela_that_miscompiles(folder, script):
    """Lets `script` change the bytes `graph` of the TOSA file before Vela sees them."""
    edit = f"import sys; graph = open(sys.argv[1], 'rb').read(); {script}; open(sys.argv[1], 'wb').write(graph)"
    body = f'for last; do :; done; {sys.executable} -S -c {shlex.quote(edit)} "$last"; exec "{VELA}" "$@"'
    return fake_vela(folder, body)


CLAMPS = """
    !T = tensor<1x4x4x16x!quant.uniform<i8:f32, 0.5>>
    func.func @main(%x: !T) -> !T {
      %a = tosa.reverse %x {axis = 1 : i32} : (!T) -> !T loc("first")
      %b = tosa.clamp %a {min_val = -128 : i8, max_val = 126 : i8} : (!T) -> !T loc("top")
      %c = tosa.reverse %b {axis = 2 : i32} : (!T) -> !T loc("last")
      return %c : !T
    }"""


def test_fault_at_the_end_of_the_range_is_found_and_placed(tmp_path):
    """No sample comes near the one code that goes wrong."""
    (tmp_path / "model.mlir").write_text(CLAMPS)
    np.save(tmp_path / "samples.npy", np.zeros((4, 4, 4, 16), np.float32))
    vela = vela_that_miscompiles(tmp_path, r"graph = graph.replace(b'\x08\0\0\0\x7e\0', b'\x08\0\0\0\x7f\0')")
    flags = ["--calibration", tmp_path / "samples.npy", "--vela", vela, "-o", tmp_path / "out"]
    message = armedge_error("compile", tmp_path / "model.mlir", "--target", U55, *flags)
    assert "error: layer 'top': " in message
    assert "on seeded codes, output 0 differs" in message
    assert "by up to 1;" in message


def test_repair(export, tmp_path):
    """This Vela gets a constant wrong unless the graph has a barrier, which makes its file longer."""
    model = export(nn.Sequential(nn.Conv2d(4, 4, 1), nn.Conv2d(4, 4, 3)), normal(1, 4, 6, 6))
    plain = model.compile(U55)
    graph = (plain.folder / "npu0.tosa").read_bytes()
    other = export(nn.Sequential(nn.Conv2d(4, 4, 1), nn.Conv2d(4, 4, 3)), normal(1, 4, 6, 6)).compile(U55)
    script = f"graph = open({str(other.folder / 'npu0.tosa')!r}, 'rb').read() if len(graph) == {len(graph)} else graph"
    repaired = model.compile(U55, ["--vela", vela_that_miscompiles(tmp_path, script), "--report", tmp_path / "r.html"])

    (repair,) = repaired.manifest["verification"]["repairs"]
    assert repair.startswith("layer '1'")
    assert f", after a repair at {repair}\n" in repaired.stdout
    assert len((repaired.folder / "npu0.tosa").read_bytes()) > len(graph)
    repaired.assert_matches_reference_model()
    np.testing.assert_array_equal(repaired.run(flags=["--binary"])[0], plain.outputs[0])
    assert sum(layer["cycles"] for layer in repaired.manifest["layers"] if layer["name"] == "1") > 0


def test_each_region_and_state_is_checked(export, tmp_path):
    class Split(nn.Module):
        def __init__(self):
            super().__init__()
            self.before, self.after = nn.Linear(32, 32), nn.Linear(32, 24)
            self.register_buffer("total", torch.zeros(1, 24))

        def forward(self, x):
            x = self.before(x).sort().values
            self.total.copy_(self.total / 2 + self.after(x))
            return x

    compiled = export(Split(), normal(1, 32)).compile(U55)
    assert len(compiled.manifest["regions"]) == 2
    assert compiled.manifest["verification"]["verified"]
    # Only the state depends on the second region, and on this run of its weights.
    graph = (compiled.folder / "npu1.tosa").read_bytes()
    at = max(range(0, len(graph) - 64, 8), key=lambda at: len(set(graph[at : at + 64])))
    vela = vela_that_miscompiles(tmp_path, f"graph = graph.replace({graph[at + 16 : at + 48]!r}, bytes(32))")
    assert "error: layer 'after' " in compiled.model.compile_error(U55, ["--vela", vela])


def test_seeded_integers_stay_within_what_the_model_can_handle(export, tmp_path):
    """Large ones would overflow, which no real input makes them do."""
    small = integers(2, 8, low=-20, high=20, dtype=torch.int32)
    compiled = export(lambda a, b: a * a * b * b, small, small).compile(U55)
    assert compiled.manifest["verification"] == {"verified": True, "inputs": 48, "repairs": []}
    got = run_samples(compiled.folder, compiled.model.samples, tmp_path / "y.npz", "--binary")
    np.testing.assert_array_equal(got[0], compiled.model.expected[0])
    assert "equals the TOSA graph" in armedge("verify", compiled.folder).stdout


def test_integers_are_seeded_beyond_the_samples(export, tmp_path):
    """This Vela clamps at 100 in place of 126, which no sample comes near."""
    small = integers(4, 16, high=10, dtype=torch.int8)
    model = export(lambda x: x.clamp(3, 126), small)
    compiled = model.compile(U55)
    output = Output(compiled, tmp_path / "raw")
    at = next(at for at, code, value in output.commands() if (code, value) == (0x127, 126))
    result = output.compile(output.changed("cmd_data", at + 2, "<H", lambda value: 100), tmp_path)
    assert "on a seeded input, output 0 differs" in result.stderr


def test_overflow_on_a_sample_is_the_models_own(export):
    model = export(lambda x: x * 40503, integers(2, 8, low=60000, high=90000, dtype=torch.int32))
    message = model.compile_error(U55)
    assert "'mul'" in message
    assert "an int32 overflows" in message
    assert "Vela" not in message


def test_file_that_divides_integers_passes(export):
    divisors = integers(2, 8, low=1, high=9, dtype=torch.int32)
    compiled = export(lambda a, b: a // b, divisors, divisors).compile(U85, ["--emit", "pte"])
    assert "passes the strict checks" in armedge("verify", compiled.folder / "model.pte").stdout


def test_sizes_beyond_any_memory_are_a_fault(output, tmp_path):
    at = next(at for at, code, _ in output.commands() if code == LONG + 0x32)
    result = output.compile(output.changed("cmd_data", at + 2, "<H", lambda high_bits: 1), tmp_path)
    assert result.returncode == 1
    assert "longer than any region" in result.stderr
