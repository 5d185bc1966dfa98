"""`armedge inspect`."""

import random

import pytest
import torch
from deployment import HELPERS
from harness import U55, armedge, armedge_error, export, normal, run_tool


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    torch.manual_seed(0)
    model = export(tmp_path_factory.mktemp("conv"), torch.nn.Conv2d(3, 8, 3), normal(1, 3, 8, 8))
    return model.compile(U55, ["--emit", "pte,tflite", "--emit", "c"])


def test_folder_gives_the_summary_again(compiled):
    assert armedge("inspect", compiled.folder).stdout.startswith(compiled.stdout)


def test_every_file(compiled):
    scratch = f"Scratch      {compiled.manifest['regions'][0]['scratch_bytes']:,} bytes"
    expected = {
        "float.mlirbc": "armedge.conv x 1",
        "model.c": "int8 [1, 8, 6, 6]",
        "model.h": "int8 [1, 8, 6, 6]",
        "model.pte": f"input0_zp = {compiled.manifest['inputs'][0]['zero_point']}\n",
        "model.tflite": scratch,
        "npu0.bin": scratch,
        "npu0.tosa": "tosa.conv2d x ",
        "program.mlirbc": "func.call x 1",
    }
    assert list(expected) == compiled.manifest["files"]
    for name, text in expected.items():
        assert text in armedge("inspect", compiled.folder / name).stdout


def test_file_of_executorchs_own_compiler():
    assert f"bytes, for {U55}" in armedge("inspect", HELPERS / "conv.pte").stdout


@pytest.mark.parametrize("name", ["model.pte", "model.tflite", "npu0.bin"])
def test_damaged_file(compiled, tmp_path, name):
    whole, path = (compiled.folder / name).read_bytes(), tmp_path / name
    path.write_bytes(whole[: len(whole) // 2])
    assert f"cannot inspect '{path}'" in armedge_error("inspect", path)
    generator = random.Random(0)
    for _ in range(8):
        path.write_bytes(
            whole[:8] + bytes(b if generator.random() > 0.02 else generator.getrandbits(8) for b in whole[8:])
        )
        result = run_tool("armedge", "inspect", path)
        assert result.stdout.startswith("Form") != result.stderr.startswith("error: cannot inspect")


def test_other_files(compiled, tmp_path):
    assert "none of the formats" in armedge_error("inspect", compiled.model.samples)
    assert "model.json': No such file" in armedge_error("inspect", tmp_path)
