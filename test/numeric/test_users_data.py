"""Nothing that armedge did not write as it stands is lost, and no result holds a sample."""

import json
import re
import shutil
import zipfile
import zlib

import harness
import numpy as np
import pytest
import torch
from deployment import Awkward
from harness import ROOT, TOSA_FLOAT, TOSA_INT, U55, armedge_error, export, normal, to_device

import armedge

ALL = ["--emit", "pte,tflite,c", "--min-sqnr", 20]
FILES = ["model.json", "model.c", "model.h", "model.pte", "model.tflite", "npu0.bin", "quant-rules.txt", "state0.npy"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    torch.manual_seed(0)
    return export(tmp_path_factory.mktemp("awkward"), Awkward(), *Awkward.inputs)


@pytest.fixture(scope="module")
def compiled(model):
    return model.compile(U55, [*ALL, "--report", model.path.with_name("report.html")])


@pytest.fixture(scope="module")
def other(model):
    """A result with the same files as `compiled`, but other contents."""
    return armedge.load(model.compile(U55, [*ALL[:-1], 21, "--scheme", "a16w8"]).folder)


@pytest.fixture
def folder(compiled, tmp_path):
    return shutil.copytree(compiled.folder, tmp_path / "out")


@pytest.fixture
def release(tmp_path):
    """What release 0.1.0 wrote: the folder `right` with every kind of file, its report, and its outputs."""
    shutil.unpack_archive(ROOT / "test/numeric/stored/release-0.1.0.zip", tmp_path / "release")
    return tmp_path / "release"


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def edit(path):
    data = path.read_bytes()
    path.write_bytes(data.replace(b"{", b'{"note": "mine",', 1) if path.suffix == ".json" else data + b"\n")
    return path.read_bytes()


def test_every_file_has_a_checksum(compiled):
    files = snapshot(compiled.folder)
    del files["model.json"]
    assert compiled.manifest["crc32"] == {name: zlib.crc32(data) for name, data in files.items()}


def test_untouched_folder_is_replaced(other, folder, tmp_path):
    other.save(folder)
    other.save(tmp_path / "fresh")
    assert snapshot(folder) == snapshot(tmp_path / "fresh")


@pytest.mark.parametrize("name", [*FILES, "npu0.tosa", "float.mlirbc"])
def test_edited_file_is_not_overwritten(other, folder, name):
    edit(folder / name)
    before = snapshot(folder)
    with pytest.raises(armedge.Error, match=f"{name}' is in the way, and it was changed"):
        other.save(folder)
    assert snapshot(folder) == before


def test_edited_value_in_the_manifest(model, folder):
    manifest = folder / "model.json"
    manifest.write_text(manifest.read_text().replace('"image"', '"photo"'))
    assert "model.json' is in the way" in armedge_error(*model.compile_arguments(folder))
    assert '"photo"' in manifest.read_text()


def test_edited_file_is_not_deleted(model, folder):
    edited = {name: edit(folder / name) for name in ("model.c", "quant-rules.txt")}
    assert "model.c' is kept" in harness.armedge(*model.compile_arguments(folder)).stderr
    assert harness.armedge(*model.compile_arguments(folder)).stderr == ""
    files = json.loads((folder / "model.json").read_text())["files"]
    assert {name: data for name, data in snapshot(folder).items() if name not in [*files, "model.json"]} == edited


def test_link_is_the_users(other, folder, tmp_path):
    (folder / "model.c").symlink_to((folder / "model.c").rename(tmp_path / "firmware.c"))
    with pytest.raises(armedge.Error, match="in the way"):
        other.save(folder)
    assert (folder / "model.c").is_symlink()


def test_edited_folder_opens_and_stays_protected(compiled, other, folder, tmp_path):
    edited = {name: edit(folder / name) for name in FILES}
    outputs = harness.run_samples(folder, compiled.model.samples, tmp_path / "y.npz")
    np.testing.assert_array_equal(outputs[0], compiled.outputs[0])
    harness.armedge("eval", folder, compiled.model.samples)

    armedge.load(folder).save(tmp_path / "copy")
    with pytest.raises(armedge.Error, match="in the way"):
        other.save(tmp_path / "copy")
    assert (tmp_path / "copy/model.c").read_bytes() == edited["model.c"]


def test_rules_that_are_edited_and_passed_back(model, folder):
    rules = folder / "quant-rules.txt"
    chosen, mine = rules.read_bytes(), b"global = a16w8 # mine\r\n"
    again = model.compile_arguments(folder, flags=["--quant-config", rules])
    harness.armedge(*again)
    assert rules.read_bytes() == chosen
    rules.write_bytes(mine)
    for arguments in (again, again, model.compile_arguments(folder)):
        harness.armedge(*arguments)
        assert rules.read_bytes() == mine
    assert "quant-rules.txt' is in the way" in armedge_error(*again, "--min-sqnr", 20)
    assert rules.read_bytes() == mine


def test_edit_after_an_update_that_was_cut_off(model, folder):
    stage = folder / ".armedge-update"
    shutil.copytree(folder, stage / "new")
    (stage / "old").mkdir()
    for name in snapshot(stage / "new"):
        (folder / name).rename(stage / "old" / name)
    mine = edit((stage / "new/model.c").rename(folder / "model.c"))
    harness.armedge(*model.compile_arguments(folder))
    assert (folder / "model.c").read_bytes() == mine


def test_untouched_folder_of_the_release(other, release, tmp_path):
    """Only its rules cannot be derived from the rest."""
    with pytest.raises(armedge.Error, match=r"quant-rules\.txt' is in the way, and it may have been changed"):
        other.save(release / "right")
    (release / "right/quant-rules.txt").unlink()
    other.save(tmp_path / "fresh")
    format1 = shutil.copytree(ROOT / "test/numeric/stored/format1", tmp_path / "format1")
    for folder in (release / "right", format1):
        other.save(folder)
        assert snapshot(folder) == snapshot(tmp_path / "fresh")


@pytest.mark.parametrize("name", FILES)
def test_edited_folder_of_the_release(model, release, name):
    mine = edit(release / "right" / name)
    result = harness.run_tool("armedge", *model.compile_arguments(release / "right"))
    assert result.returncode == (name in ("model.json", "state0.npy"))
    assert (release / "right" / name).read_bytes() == mine


def test_other_results_of_the_release(other, release):
    harness.armedge("run", release / "right", release / "samples.npz", "-o", release / "outputs.npz")
    page = (release / "report.html").read_text()
    (release / "edited.html").write_text(page.replace("</h1>", "</h1><p>Mine</p>"))
    other.save_report(release / "report.html")
    assert (release / "report.html").read_text() != page
    with pytest.raises(armedge.Error, match="would replace"):
        other.save_report(release / "edited.html")


@pytest.fixture
def writers(compiled):
    """By a file's name, a function that writes such a result to a path, and returns any error."""
    model, result = compiled.model, armedge.load(compiled.folder)

    def command(*arguments):
        return lambda path: harness.run_tool("armedge", *arguments, path).stderr

    def method(save):
        def write(path):
            try:
                save(path)
            except armedge.Error as error:
                return str(error)
            return ""

        return write

    return {
        "y.npz": command("run", compiled.folder, model.samples, "-o"),
        "model.mlir": command("import", model.path, "-o"),
        "model.mlirbc": command("import", model.path, "-o"),
        "page.html": command(*model.compile_arguments(model.path.with_name("reported"), TOSA_INT, ["--report"])),
        "saved.html": method(result.save_report),
        "rules.txt": method(armedge.Quantizer("a16w8").save),
    }


@pytest.mark.parametrize("name", ["y.npz", "model.mlir", "model.mlirbc", "page.html", "saved.html", "rules.txt"])
def test_output_replaces_only_its_own_kind(compiled, writers, tmp_path, name):
    write, path = writers[name], tmp_path / name
    path.touch()
    assert write(path) == write(path) == ""
    own = path.read_bytes()
    np.savez(tmp_path / "golden.npz", output_0=np.ones(3))
    others = [compiled.model.path, compiled.model.samples, compiled.folder / "float.mlirbc", tmp_path / "golden.npz"]
    middle = len(own) // 2
    edits = [own + b"\n", own[:middle] + bytes([own[middle] ^ 1]) + own[middle + 1 :]]
    for data in [*(other.read_bytes() for other in others), b"global = int8\n", *edits]:
        path.write_bytes(data)
        assert f"would replace '{path}'" in write(path)
        assert path.read_bytes() == data


def test_output_through_a_link_or_with_an_added_array(compiled, writers, tmp_path):
    (tmp_path / "link.mlir").symlink_to(shutil.copy(compiled.model.samples, tmp_path))
    assert "would replace" in writers["model.mlir"](tmp_path / "link.mlir")
    writers["y.npz"](tmp_path / "y.npz")
    with zipfile.ZipFile(tmp_path / "y.npz", "a") as archive:
        archive.writestr("labels.npy", "mine")
    assert "would replace" in writers["y.npz"](tmp_path / "y.npz")


@pytest.mark.parametrize("name", ["model.mlir", "model.mlirbc"])
def test_import_replaces_that_of_another_model(model, tmp_path, name):
    harness.armedge("import", ROOT / "examples/digits/digits.pt2", "-o", tmp_path / name)
    harness.armedge("import", model.path, "-o", tmp_path / name)
    harness.armedge("compile", tmp_path / name, "--target", TOSA_FLOAT, "-o", tmp_path / "out")
    assert json.loads((tmp_path / "out/model.json").read_text())["state"]


def test_no_result_holds_a_sample(compiled):
    files = snapshot(compiled.folder) | {"report": compiled.model.path.with_name("report.html").read_bytes()}
    words = re.findall(rb"0x([0-9a-f]{8}),", files["model.c"])
    files["arrays of model.c"] = np.array([int(word, 16) for word in words], "<u4").tobytes()
    assert harness.read_container(compiled.folder / "npu0.bin")["cmd_data"] in files["arrays of model.c"]
    for samples, port in zip(compiled.model.inputs, compiled.manifest["inputs"], strict=True):
        for sample in samples:
            for form in (sample, to_device(sample, port)):
                assert [name for name, data in files.items() if form.tobytes()[:16] in data] == []


def test_c_does_not_depend_on_the_order_of_the_samples(export):
    model = export(lambda x: x + x, normal(1, 32))
    flags = ["--emit", "c", "--observer", "minmax"]
    first = model.compile(U55, flags)
    np.savez(model.samples, model.inputs[0][::-1])
    assert (model.compile(U55, flags).folder / "model.c").read_text() == (first.folder / "model.c").read_text()
