"""The limits of docs/limits.md. Each is refused in a process that has no memory to exceed it."""

import json
import resource
import struct
import zipfile

import pytest
from harness import ROOT, TOSA_FLOAT, TOSA_INT, armedge, armedge_error

MODEL = ROOT / "examples/digits/digits.pt2"
SAMPLES = ROOT / "examples/digits/calibration.npz"


def refusal(*arguments):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))

    message = armedge_error(*arguments, preexec_fn=limit_memory)
    assert message.count("error: ") == 1, message
    return message


def repack(folder, change=lambda name, data: data):
    with zipfile.ZipFile(MODEL) as old, zipfile.ZipFile(folder / "model.pt2", "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return folder / "model.pt2"


@pytest.mark.parametrize(
    ("names", "size", "expected"),
    [(["models/model.json"], 257 << 20, "256 MiB"), ([f"data/weights/weight_{i}" for i in range(3)], 3 << 30, "8 GiB")],
)
def test_unpacked_size(tmp_path, names, size, expected):
    path = repack(tmp_path)
    data = bytearray(path.read_bytes())
    for name in names:
        # In the zip's directory, a file's size lies 22 bytes before its name.
        struct.pack_into("<I", data, data.rindex(f"digits/{name}PK".encode()) - 22, size)
    path.write_bytes(data)
    assert f"limit of {expected}" in refusal("import", path)


def test_stored_elements(tmp_path):
    def enlarge(name, data):
        if not name.endswith("weights_config.json"):
            return data
        config = json.loads(data)
        for tensor in "stem.0.bias", "stem.1.bias":
            config["config"][tensor]["tensor_meta"]["sizes"] = [{"as_int": 2**29 + 1}]
        return json.dumps(config)

    assert "stored tensors exceed the limit" in refusal("import", repack(tmp_path, enlarge))


def test_nested_json(tmp_path):
    path = repack(tmp_path, lambda name, data: b"[" * 100_000 if name.endswith("model.json") else data)
    assert "nested more than 256" in refusal("import", path)


def main(tensor, body="", others=""):
    return f"{others}\nfunc.func @main(%x: {tensor}) -> {tensor} {{\n{body}\nreturn %x : {tensor}\n}}"


SMALL = "tensor<2xf32>"


def call(callee):
    return f"%y = call @{callee}(%x) : ({SMALL}) -> {SMALL}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param(main("tensor<4611686018427387904x4xf32>"), "1073741824 elements", id="elements"),
        pytest.param(main(f"tensor<{'1x' * 17}f32>"), "16 dimensions", id="rank"),
        pytest.param("module attributes {a.b = " + "[" * 100_000, "nested more than 256", id="nesting"),
        pytest.param(main(SMALL, f"return %x : {SMALL}\n^next:"), "several blocks", id="blocks"),
        pytest.param(main(SMALL, call("main")), "'main' is recursive", id="recursion"),
        pytest.param(main(SMALL, call("f"), f"func.func private @f({SMALL}) -> {SMALL}"), "no body", id="callee"),
        pytest.param(main(SMALL, others="func.func @decode() { return }"), "'decode' is public", id="second-function"),
        pytest.param(main("tensor<2xf16>"), "use a ranked tensor of f32", id="type"),
    ],
)
def test_mlir(tmp_path, text, expected):
    (tmp_path / "model.mlir").write_text(text)
    message = refusal("compile", tmp_path / "model.mlir", "--target", TOSA_FLOAT, "-o", tmp_path / "out")
    assert expected in message and "model.mlir" in message


def test_brackets_in_comments_and_strings_do_not_nest(tmp_path):
    brackets = "(" * 300
    (tmp_path / "model.mlir").write_text(
        f'// {brackets}\nmodule attributes {{a.b = "\\"{brackets}"}} {{ func.func private @f() }}'
    )
    assert brackets in armedge("import", tmp_path / "model.mlir").stdout


def test_rule_file(tmp_path):
    with (tmp_path / "rules.txt").open("wb") as file:
        file.truncate(1 << 30)
    command = ["compile", MODEL, "--target", TOSA_INT, "--calibration", SAMPLES, "-o", tmp_path / "out", "--threads=1"]
    assert "limit of 16 MiB" in refusal(*command, "--quant-config", tmp_path / "rules.txt")
    assert "not a regular file" in refusal(*command, "--quant-config", "/dev/zero")


def test_out_of_memory(tmp_path):
    """One gigabyte, which is within the limits."""
    wide = "tensor<4194304x8x8xf32>"
    (tmp_path / "model.mlir").write_text(
        f"func.func @main(%x: tensor<1x8x8xf32>) -> {wide} {{\n"
        f'%y = "armedge.expand"(%x) : (tensor<1x8x8xf32>) -> {wide}\nreturn %y : {wide}\n}}'
    )
    command = ["compile", tmp_path / "model.mlir", "--target", TOSA_INT, "--calibration", SAMPLES, "--threads=1"]
    assert "out of memory" in refusal(*command, "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()
