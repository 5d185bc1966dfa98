"""The commands that execute or list command streams: `verify`, `--binary`, `run` on a file, `inspect --commands`."""

import json
import random
import shutil
import struct
import zlib

import harness
import numpy as np
import pytest
import torch
from deployment import HELPERS, Flagged
from harness import ROOT, U55, U85, armedge_error, export, normal, rules, run_samples, run_tool, sqnr_db, to_device
from torch import nn

import armedge

STORED = ROOT / "test/numeric/stored"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    torch.manual_seed(0)
    layers = nn.Sequential(nn.Conv2d(3, 16, 3), nn.ReLU(), nn.Conv2d(16, 16, 3), nn.Conv2d(16, 8, 3))
    return export(tmp_path_factory.mktemp("conv"), layers, normal(1, 3, 10, 10))


@pytest.fixture(scope="module")
def compiled(model):
    return model.compile(U55, ["--emit", "pte,tflite,c"])


@pytest.fixture(scope="module")
def split(model):
    return model.compile(U85, ["--emit", "pte", *rules("module 2 = float")])


@pytest.fixture
def folder(compiled, tmp_path):
    return shutil.copytree(compiled.folder, tmp_path / "out")


def find_command(payload, code):
    """The offset of the first command with that code."""
    offset = 32
    while (found := struct.unpack_from("<H", payload, offset)[0]) != code:
        offset += 8 if found & 0x4000 else 4
    return offset


def patch(compiled, path, code, change):
    """Rewrites the word of a command, in a file that holds the stream of `compiled`."""
    payload, data = harness.read_container(compiled.folder / "npu0.bin")["cmd_data"], bytearray(path.read_bytes())
    offset = data.index(payload) + find_command(payload, code) + (4 if code & 0x4000 else 0)
    struct.pack_into("<I", data, offset, change(struct.unpack_from("<I", data, offset)[0]))
    path.write_bytes(data)


def shift_zero_point(compiled, path):
    patch(compiled, path, 0x118, lambda word: word ^ 0x10000)


def move_input_away(compiled, path):
    patch(compiled, path, 0x4000, lambda address: address + 0x100000)


def record_checksums(folder):
    """Makes it seem that a compile wrote the folder as it is."""
    manifest = json.loads((folder / "model.json").read_text())
    manifest["crc32"] = {name: zlib.crc32((folder / name).read_bytes()) for name in manifest["files"]}
    (folder / "model.json").write_text(json.dumps(manifest))


def test_binary_equals_tosa(compiled, split):
    for result in (compiled, split):
        np.testing.assert_array_equal(result.run(flags=["--binary"])[0], result.outputs[0])
        arguments = ["eval", result.folder, result.model.samples]
        assert harness.armedge(*arguments, "--binary").stdout == harness.armedge(*arguments).stdout


def test_binary_is_what_runs(compiled, folder, tmp_path):
    samples, x = compiled.model.samples, compiled.model.inputs[0][:, 0]
    shift_zero_point(compiled, folder / "npu0.bin")
    (wrong,) = run_samples(folder, samples, tmp_path / "y.npz", "--binary")
    assert not np.array_equal(wrong, compiled.outputs[0])
    assert (
        harness.armedge("eval", folder, samples, "--binary").stdout != harness.armedge("eval", folder, samples).stdout
    )
    result = armedge.load(folder)
    np.testing.assert_array_equal(result.run(x, binary=True), wrong[:, 0])
    np.testing.assert_array_equal(result.run(x, binary=False), compiled.outputs[0][:, 0])


def test_python_shares_state_and_leaves_forward_its_names():
    class Total(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("last", torch.zeros(1, 16))

        def forward(self, binary):
            total = binary + self.last
            self.last.copy_(binary)
            return total

    x = torch.randn(4, 16)
    result = armedge.compile(Total(), (x[:1].clone(),), target=U55, calibration=x, profile=False)
    want = result.run(binary=x)
    result.reset()
    np.testing.assert_array_equal(np.concatenate([result.run(x[:2]), result.run(x[2:], binary=True)]), want)


def test_folder_without_binaries(model, compiled, tmp_path):
    folder, output = model.compile().folder, ["-o", tmp_path / "y.npz"]
    for arguments in (["run", model.samples, "--binary", *output], ["eval", model.samples, "--binary"]):
        assert "stops at TOSA; compile it for" in armedge_error(arguments[0], folder, *arguments[1:])
    assert "stops at TOSA" in armedge_error("inspect", folder, "--commands")
    with pytest.raises(armedge.Error, match="stops at TOSA"):
        armedge.load(folder).run(model.inputs[0][0], binary=True)
    assert harness.armedge("verify", folder).stdout == f"{folder}: not verified\n"
    assert "leave out one" in armedge_error("run", compiled.folder, model.samples, "--binary", "--float", *output)
    assert not list(tmp_path.iterdir())


def test_verify_folders(compiled, split):
    folders = [compiled.folder, split.folder]
    for arguments in ([*folders, STORED / "format1"], [*folders, compiled.model.samples]):
        result = harness.armedge("verify", *arguments)
        assert result.stderr == ""
        assert result.stdout.count(": verified: ") == sum(path.is_dir() for path in arguments)


def test_verify_tells_the_releases_folders_apart(tmp_path):
    """`wrong` is a convolution with `--io-type uint8`."""
    shutil.unpack_archive(STORED / "release-0.1.0.zip", tmp_path)
    result = run_tool("armedge", "verify", "wrong", "right", cwd=tmp_path)
    assert result.returncode == 1
    assert result.stdout.startswith("right: verified") and "wrong" not in result.stdout
    error, warning = result.stderr.splitlines()
    assert error.startswith("error: 'wrong' must be compiled again")
    assert warning.startswith("warning: 'right/model.c'") and "first calibration sample" in warning


@pytest.mark.parametrize("name", ["npu0.bin", "model.pte", "model.tflite"])
def test_verify_finds_a_wrong_stream_in_any_file(compiled, folder, name):
    if name == "npu0.bin":
        for form in ("model.pte", "model.tflite"):
            shift_zero_point(compiled, folder / form)
    shift_zero_point(compiled, folder / name)
    record_checksums(folder)
    message = armedge_error("verify", folder)
    assert f"'{folder}' must be compiled again" in message
    assert name == "npu0.bin" or f"{name} does not hold" in message


def test_verify_of_edited_c(folder):
    source = folder / "model.c"
    source.write_text(source.read_text().replace("0x31504f43", "0x31504f44"))
    assert "model.c' was changed" in harness.armedge("verify", folder).stderr
    record_checksums(folder)
    assert "model.c' is not verified" in harness.armedge("verify", folder).stderr


def test_verify_blames_the_right_thing(compiled, tmp_path):
    np.save(tmp_path / "x.npy", np.zeros(5))
    for arguments, expected in [
        ([compiled.folder, tmp_path / "x.npy"], "x.npy"),
        ([compiled.folder, tmp_path], "x.npy"),
        ([compiled.folder / "model.pte", tmp_path / "x.npy"], "x.npy"),
        ([tmp_path], "not a folder with a model.json"),
        ([tmp_path / "absent"], "No such file"),
        ([compiled.model.path], "it is no .pte"),
        ([], "PATH is missing"),
    ]:
        message = armedge_error("verify", *arguments)
        assert expected in message and "again" not in message


@pytest.mark.parametrize("name", ["npu0.bin", "model.pte", "model.tflite"])
def test_verify_file(compiled, folder, name):
    path = folder / name
    assert "passes the strict checks" in harness.armedge("verify", path).stdout
    patch(compiled, path, 0x118, lambda word: 0x3FF)
    result = harness.armedge("verify", path)
    assert result.stdout == f"{path}: not verified\n" and result.stderr.startswith("warning")

    shutil.copy(compiled.folder / name, path)
    move_input_away(compiled, path)
    assert "fails the strict checks" in armedge_error("verify", path)


@pytest.mark.parametrize("name", ["model.pte", "model.tflite"])
def test_run_file_with_scales(compiled, tmp_path, name):
    path, output = compiled.folder / name, tmp_path / "y.npz"
    np.testing.assert_array_equal(run_samples(path, compiled.model.samples, output)[0], compiled.outputs[0])
    assert "and 8 samples" in harness.armedge("verify", path, compiled.model.samples).stdout
    np.save(tmp_path / "codes.npy", to_device(compiled.model.inputs[0][0], compiled.manifest["inputs"][0]))
    assert "real values and not codes" in harness.armedge("run", path, tmp_path / "codes.npy", "-o", output).stderr
    assert "no float graph" in armedge_error("run", path, compiled.model.samples, "--float", "-o", output)


@pytest.mark.parametrize("io_type", ["float32", "uint8"])
def test_run_pte_that_converts_at_its_boundary(model, tmp_path, io_type):
    compiled = model.compile(U55, ["--emit", "pte", "--io-type", io_type])
    (got,) = run_samples(compiled.folder / "model.pte", model.samples, tmp_path / "y.npz")
    np.testing.assert_array_equal(got, compiled.outputs[0])


def test_run_velas_file_on_codes(compiled, tmp_path):
    compiled.run_vela("tflite", tmp_path)
    (image,), (result,) = compiled.manifest["inputs"], compiled.manifest["outputs"]
    with open(tmp_path / "codes.npy", "wb") as file:
        shape = json.loads(
            harness.armedge("inspect", tmp_path / "npu0_vela.tflite").stdout.split("int8 ")[1].split("\n")[0]
        )
        np.save(file, to_device(compiled.model.inputs[0][0], image).reshape(shape))
    (codes,) = run_samples(tmp_path / "npu0_vela.tflite", tmp_path / "codes.npy", tmp_path / "y.npz")
    assert codes.dtype == np.int8
    np.testing.assert_allclose(harness.from_device(codes, result), compiled.outputs[0][0], atol=result["scale"] / 4)


@pytest.mark.parametrize("name", ["conv.pte", "conv-float.pte"])
def test_file_of_executorchs_own_compiler(tmp_path, name):
    """The layer and the input are those of export_conv_pte.py."""
    torch.manual_seed(0)
    x = torch.randn(1, 3, 8, 8)
    want = nn.Conv2d(3, 8, 3)(x).detach().numpy()
    np.save(tmp_path / "x.npy", x)
    assert "passes the strict checks" in harness.armedge("verify", HELPERS / name).stdout
    assert sqnr_db(want, run_samples(HELPERS / name, tmp_path / "x.npy", tmp_path / "y.npz")[0][0]) > 35


def test_file_that_needs_the_cpu(split, export, tmp_path):
    stateful = export(Flagged(), *Flagged.inputs).compile(U55, ["--emit", "pte"])
    assert "2 command streams pass" in harness.armedge("verify", split.folder / "model.pte").stdout
    for result in (split, stateful):
        message = armedge_error("run", result.folder / "model.pte", result.model.samples, "-o", tmp_path / "y.npz")
        assert "wholly on the NPU" in message and "run the folder" in message


@pytest.mark.parametrize("name", ["model.pte", "model.tflite"])
def test_damaged_file(compiled, tmp_path, name):
    whole, path = (compiled.folder / name).read_bytes(), tmp_path / name
    commands = [["verify"], ["inspect", "--commands"], ["run", compiled.model.samples, "-o", tmp_path / "y.npz"]]
    path.write_bytes(whole[: len(whole) // 2])
    for command, *rest in commands:
        assert f"'{path}'" in armedge_error(command, path, *rest)
    generator = random.Random(0)
    for _ in range(10):
        path.write_bytes(
            whole[:8] + bytes(b if generator.random() > 0.002 else generator.getrandbits(8) for b in whole[8:])
        )
        for command, *rest in commands:
            result = run_tool("armedge", command, path, *rest)
            assert result.returncode == ("error: " in result.stderr)


def test_inspect_commands(compiled, split):
    text = harness.armedge("inspect", compiled.folder, "--commands").stdout
    assert U55 in text.splitlines()[0] and text.count("CONV") >= 3
    for name in ("npu0.bin", "model.pte", "model.tflite"):
        assert harness.armedge("inspect", compiled.folder / name, "--commands").stdout == text
    both = harness.armedge("inspect", split.folder, "--commands").stdout
    assert both.startswith("Stream 0\n") and "\nStream 1\n" in both
    assert harness.armedge("inspect", split.folder / "model.pte", "--commands").stdout == both
    assert "it is no .pte" in armedge_error("inspect", compiled.folder / "npu0.tosa", "--commands")
