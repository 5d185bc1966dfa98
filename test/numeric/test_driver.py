"""The commands of `armedge`, and the output folder."""

import json
import resource
import shutil
import signal
import subprocess
import zlib

import numpy as np
import pytest
import torch
from harness import (
    BIN,
    TOSA_FLOAT,
    TOSA_INT,
    U55,
    armedge,
    armedge_error,
    export,
    integers,
    load_outputs,
    normal,
    run_tool,
    sqnr_db,
)
from torch import nn


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    torch.manual_seed(0)
    layers = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(288, 10))
    return export(tmp_path_factory.mktemp("classifier"), layers, normal(1, 3, 8, 8), count=20)


@pytest.fixture(scope="module")
def compiled(model):
    return model.compile(U55)


@pytest.fixture
def earlier(compiled, tmp_path):
    """A folder with an earlier result and a file of the user's."""
    folder = shutil.copytree(compiled.folder, tmp_path / "earlier")
    (folder / "notes.txt").write_text("mine")
    return folder


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_result(compiled):
    compiled.verify()
    manifest = compiled.manifest
    assert (manifest["format"], manifest["target"]) == (1, U55)
    assert sorted(snapshot(compiled.folder)) == sorted(["model.json", *manifest["files"]])
    (image,), (scores,) = manifest["inputs"], manifest["outputs"]
    assert (image["shape"], image["permutation"], image["dtype"]) == ([1, 3, 8, 8], [0, 1, 2, 3], "int8")
    assert scores["sqnr_db"] == pytest.approx(compiled.sqnr, abs=2)
    assert f"{manifest['regions'][0]['cycles']:,} cycles" in compiled.stdout
    assert compiled.stderr == ""


def test_float_graph_equals_pytorch(compiled):
    assert sqnr_db(compiled.model.expected[0], compiled.run(flags=["--float"])[0]) > 100


def test_folder_stands_alone(compiled, earlier, tmp_path):
    armedge("run", earlier, compiled.model.samples, "-o", tmp_path / "y.npz")
    np.testing.assert_array_equal(load_outputs(tmp_path / "y.npz")[0], compiled.outputs[0])
    for content in snapshot(earlier).values():
        assert str(compiled.model.path.parent).encode() not in content
        assert torch.__path__[0].encode() not in content


@pytest.mark.parametrize("threads", [1, 3])
def test_same_bytes_on_any_number_of_threads(model, compiled, threads):
    assert snapshot(model.compile(U55, ["--threads", threads]).folder) == snapshot(compiled.folder)


def test_paths_and_letter_case(model, compiled, tmp_path):
    folder = tmp_path / "мой 'проект' {a} $HOME"
    folder.mkdir()
    path, samples = shutil.copy(model.path, folder), shutil.copy(model.samples, folder)
    armedge("compile", path, "--target", U55.upper(), "--calibration", samples, "-o", folder / "a b/c")
    assert snapshot(folder / "a b/c") == snapshot(compiled.folder)


def test_quiet_and_json(model):
    assert model.compile(flags=["--quiet"]).stdout == ""
    result = model.compile(flags=["--json"])
    assert json.loads(result.stdout) == result.manifest


def test_imported_mlir_compiles_to_the_same(model, compiled, tmp_path):
    armedge("import", model.path, "-o", tmp_path / "model.mlir")
    assert armedge("import", model.path).stdout == (tmp_path / "model.mlir").read_text()
    for source in (tmp_path / "model.mlir", compiled.folder / "float.mlirbc"):
        armedge("compile", source, "--target", U55, "--calibration", model.samples, "-o", tmp_path / "out")
        assert (tmp_path / "out/npu0.tosa").read_bytes() == (compiled.folder / "npu0.tosa").read_bytes()


def test_mlir_without_its_weights(model, tmp_path):
    elided = run_tool(
        "armedge-opt", "--mlir-elide-resource-strings-if-larger=8", input=armedge("import", model.path).stdout
    )
    (tmp_path / "model.mlir").write_text(elided.stdout)
    error = armedge_error("compile", tmp_path / "model.mlir", "--target", TOSA_FLOAT, "-o", tmp_path / "out")
    assert "has no data" in error


def test_tosa_file_as_the_model(compiled, tmp_path):
    armedge("compile", compiled.folder / "npu0.tosa", "--target", U55, "-o", tmp_path / "out")
    manifest = json.loads((tmp_path / "out/model.json").read_text())
    assert manifest["regions"][0]["cycles"] == compiled.manifest["regions"][0]["cycles"]


def test_state_carries_over_from_sample_to_sample(tmp_path):
    class Smooth(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("last", torch.ones(1, 16))

        def forward(self, x):
            y = x + self.last
            self.last.copy_(x)
            return y

    compiled = export(tmp_path, Smooth(), normal(1, 16)).compile()
    assert [len(compiled.manifest[key]) for key in ("inputs", "outputs", "state")] == [1, 1, 1]
    assert compiled.sqnr > 30


def test_warning_for_samples_that_are_all_alike(tmp_path):
    model = export(tmp_path, lambda x: x + x, lambda: torch.arange(8.0)[None])
    assert "warning: the calibration samples are all alike" in model.compile().stderr


def test_sqnr_of_a_large_model_is_measured_on_fewer_samples(tmp_path):
    model = export(tmp_path, torch.nn.Conv2d(64, 64, 9), normal(1, 64, 32, 32), count=64)
    assert 8 <= model.compile().manifest["sqnr_samples"] < 16


def test_warning_for_poor_sqnr(tmp_path):
    model = export(tmp_path, lambda x, y: (x + y) - x, normal(1, 64, std=100), normal(1, 64, std=0.1))
    assert "has an SQNR of only" in model.compile(flags=["--scheme", "int8"]).stderr


def test_earlier_result_survives_bad_input(model, earlier, tmp_path):
    before = snapshot(earlier)
    (tmp_path / "cut.pt2").write_bytes(model.path.read_bytes()[:-100])
    (tmp_path / "bad.mlir").write_text("func.func @main(")
    np.save(tmp_path / "wrong.npy", np.zeros((4, 3, 8, 9)))
    for path, samples, flags, expected in [
        (tmp_path / "absent.pt2", model.samples, [], "absent.pt2"),
        (tmp_path / "cut.pt2", model.samples, [], "truncated"),
        (tmp_path / "bad.mlir", model.samples, [], "bad.mlir:1"),
        (model.path, tmp_path / "wrong.npy", [], "[4, 3, 8, 9]"),
        (model.path, None, [], "--calibration"),
        (model.path, model.samples, ["--vela", tmp_path / "absent"], "cannot find Vela"),
    ]:
        calibration = ["--calibration", samples] if samples else []
        message = armedge_error("compile", path, "--target", U55, *calibration, "-o", earlier, *flags)
        assert expected in message
        assert message.count("error: ") == 1
        assert snapshot(earlier) == before


def test_stale_files_go_and_the_users_stay(model, earlier):
    armedge(*model.compile_arguments(earlier, TOSA_INT))
    assert sorted(snapshot(earlier)) == ["float.mlirbc", "model.json", "notes.txt", "npu0.tosa", "program.mlirbc"]


def test_rule_file_of_the_earlier_result_stays(model, tmp_path):
    armedge(*model.compile_arguments(tmp_path, flags=["--min-sqnr", 20]))
    rules = tmp_path / "quant-rules.txt"
    rules.write_text("global = a16w8 # mine\n")
    armedge(*model.compile_arguments(tmp_path, flags=["--quant-config", rules]))
    assert rules.read_text() == "global = a16w8 # mine\n"


def test_run_keeps_the_folder(model, earlier):
    before = snapshot(earlier)
    assert "would replace" in armedge_error("run", earlier, model.samples, "-o", earlier / "model.json")
    assert snapshot(earlier) == before


def test_folder_whose_firmware_files_were_moved(model, tmp_path):
    folder = model.compile(U55, ["--emit", "pte"]).folder
    (folder / "model.pte").unlink()
    armedge("run", folder, model.samples, "-o", tmp_path / "outputs.npz")
    assert sqnr_db(model.expected[0], load_outputs(tmp_path / "outputs.npz")[0]) > 30


def test_fault_of_a_run_names_the_layer(tmp_path):
    def divide(x, y):
        return (x + 1) // y

    model = export(tmp_path, divide, *[integers(4, low=1, high=9, dtype=torch.int32)] * 2)
    np.savez(tmp_path / "zero.npz", *np.zeros((2, 4), np.int32))
    message = armedge_error("run", model.compile().folder, tmp_path / "zero.npz", "-o", tmp_path / "y.npz")
    assert "'floor_divide'" in message
    assert "divisor is zero" in message


def test_mlir_with_a_byte_order_mark_or_empty(model, tmp_path):
    text, path = armedge("import", model.path).stdout, tmp_path / "model.mlir"
    path.write_text("\ufeff" + text)
    assert armedge("import", path).stdout == text
    path.write_text("")
    assert "model.mlir': it holds no function" in armedge_error("import", path)


@pytest.mark.parametrize("name", ["model.json", "npu0.tosa"])
def test_file_in_the_way(model, tmp_path, name):
    (tmp_path / name).write_text("{}")
    assert f"{name}' is in the way" in armedge_error(*model.compile_arguments(tmp_path))
    assert snapshot(tmp_path) == {name: b"{}"}


def limit_file_size():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


def test_full_disk_under_the_report(export, tmp_path):
    arguments = export(torch.relu, normal(4)).compile_arguments("./new", flags=["--report", "new/r.html"])
    assert "cannot be written to 'new/r.html'" in armedge_error(*arguments, cwd=tmp_path, preexec_fn=limit_file_size)
    assert not list(tmp_path.glob("new/r.html*"))


def test_full_disk(model, earlier):
    before = snapshot(earlier)
    assert "cannot write" in armedge_error(*model.compile_arguments(earlier), preexec_fn=limit_file_size)
    assert snapshot(earlier) == before


def test_update_that_was_cut_off_is_rolled_back(model, earlier, tmp_path):
    stage = earlier / ".armedge-update"
    shutil.copytree(model.compile(TOSA_FLOAT).folder, stage / "new")
    (stage / "old").mkdir()
    for name in snapshot(stage / "new").keys() | {"npu0.bin"}:
        (earlier / name).rename(stage / "old" / name)
    (stage / "new/npu0.tosa").rename(earlier / "npu0.tosa")
    armedge(*model.compile_arguments(earlier))
    assert snapshot(earlier) == snapshot(model.compile().folder) | {"notes.txt": b"mine"}


def test_compiles_into_one_folder_at_once(model, tmp_path):
    targets = [TOSA_INT, TOSA_FLOAT] * 3
    processes = [subprocess.Popen([BIN / "armedge", *model.compile_arguments(tmp_path, target)]) for target in targets]
    assert [process.wait() for process in processes] == [0] * len(targets)
    assert snapshot(tmp_path) in [snapshot(model.compile(target).folder) for target in targets[:2]]


@pytest.mark.parametrize("name", ["model.json", "npu0.tosa", "program.mlirbc"])
def test_damaged_folder(compiled, earlier, tmp_path, name):
    (earlier / name).write_bytes((earlier / name).read_bytes()[:100])
    assert name in armedge_error("run", earlier, compiled.model.samples, "-o", tmp_path / "y.npz")


@pytest.mark.parametrize("name", ["npu0.tosa", "program.mlirbc", "float.mlirbc"])
def test_flipped_bit_in_the_folder(compiled, earlier, name):
    data = bytearray((earlier / name).read_bytes())
    assert compiled.manifest["crc32"][name] == zlib.crc32(data)
    data[len(data) // 2] ^= 1
    (earlier / name).write_bytes(data)
    commands = [["eval", earlier, compiled.model.samples]]
    if name.endswith(".mlirbc"):
        commands.append(["import", earlier / name])
    for command in commands:
        message = armedge_error(*command)
        assert name in message and "its checksum" in message


@pytest.mark.parametrize(
    ("key", "change"),
    [("regions", {"cycles": 2**63 - 1}), ("outputs", {"permutation": [-1, 1]}), ("outputs", {"shape": [-1, 10]})],
)
def test_manifest_with_an_absurd_figure(compiled, earlier, key, change):
    changed = compiled.manifest[key][0] | change
    (earlier / "model.json").write_text(json.dumps(compiled.manifest | {key: [changed, changed]}))
    assert f"{key}[0]" in armedge_error("inspect", earlier)
