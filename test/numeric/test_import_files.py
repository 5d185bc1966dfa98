"""Files that are damaged, repacked, or no export at all."""

import json
import random
import struct
import zipfile

import pytest
import torch
from harness import ROOT, armedge_error, run_tool
from importing import import_text

MODEL = ROOT / "examples" / "digits" / "digits.pt2"
PROGRAM, WEIGHTS = "models/model.json", "data/weights/model_weights_config.json"


@pytest.fixture
def files():
    """The example's entries, without their top folder."""
    with zipfile.ZipFile(MODEL) as archive:
        return {name.split("/", 1)[1]: archive.read(name) for name in archive.namelist()}


def pack(folder, files, root="model/", compression=zipfile.ZIP_STORED):
    path = folder / "my model.pt2"
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(root + name, data)
    return path


def edit(files, name, keys, value):
    document = place = json.loads(files[name])
    for key in keys[:-1]:
        place = place[key]
    place[keys[-1]] = value
    return files | {name: json.dumps(document)}


def assert_refused(path, expected):
    message = armedge_error("import", path)
    assert message.count("error: ") == 1 and path.name in message and expected in message, message


@pytest.mark.parametrize("root", ["", "é/deeper/"])
@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_zipped_again(tmp_path, files, root, compression):
    files["__MACOSX/models/._model.json"] = b"\0"
    assert import_text(pack(tmp_path, files, root, compression)) == import_text(MODEL)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", "it is empty"),
        (b"\x1c\0\0\0TFL3\0\0", "a TFLite model"),
        (b"\x08\x09\x12\x07pytorch\0", "an ONNX file that is cut short"),
        (b"\x80\x02\x8a\0", "a pickle"),
        (b'\x10\0\0\0\0\0\0\0{"weight"', "safetensors"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\0\1\2\3", "no zip archive"),
    ],
)
def test_other_files(tmp_path, content, expected):
    (tmp_path / "other.pt2").write_bytes(content)
    assert_refused(tmp_path / "other.pt2", expected)


@pytest.mark.filterwarnings("ignore")
def test_other_archives(tmp_path):
    path, layer = tmp_path / "other.pt2", torch.nn.Linear(2, 2)
    assert_refused(path, "no such file")
    assert_refused(tmp_path, "a folder")
    torch.save(layer.state_dict(), path)
    assert_refused(path, "a torch.save checkpoint")
    torch.jit.save(torch.jit.trace(layer, torch.ones(2)), path)
    assert_refused(path, "a TorchScript model")
    assert_refused(pack(tmp_path, {"serialized_exported_program.json": "{}"}), "older format")


def test_damaged_archives(tmp_path, files):
    path, data = tmp_path / "damaged.pt2", MODEL.read_bytes()
    path.write_bytes(data[: len(data) // 2])
    assert_refused(path, "truncated")
    path.write_bytes(data.replace(files["data/weights/weight_0"][:8], bytes(8)))
    assert_refused(path, "checksum")
    assert_refused(pack(tmp_path, files | {PROGRAM: files[PROGRAM][:-9]}), "is damaged")
    assert_refused(pack(tmp_path, files | {"byteorder": "big"}), "little-endian")
    assert_refused(pack(tmp_path, files | {"data/weights/weight_0": b""}), "has no data")
    assert_refused(pack(tmp_path, files | {"data/weights/weight_1": struct.pack("f", torch.nan) * 16}), "holds NaN")


BIAS = ("config", "stem.0.bias")
GRAPH = ("graph_module", "graph")


@pytest.mark.parametrize(
    ("name", "keys", "value", "expected"),
    [
        (PROGRAM, ("schema_version", "major"), 7, "older than"),
        (PROGRAM, ("schema_version", "major"), 9, "newer than"),
        (PROGRAM, (*GRAPH, "nodes"), None, "field 'nodes'"),
        (PROGRAM, (*GRAPH, "nodes", 0, "inputs", 0, "arg", "as_tensor", "name"), "ghost", "never defines 'ghost'"),
        (PROGRAM, (*GRAPH, "tensor_values", "image", "sizes", 0, "as_int"), 2**40, "the limit is"),
        (WEIGHTS, (*BIAS, "tensor_meta", "storage_offset", "as_int"), 1, "outside its storage"),
        (WEIGHTS, (*BIAS, "tensor_meta", "strides", 0, "as_int"), -1, "outside its storage"),
        (WEIGHTS, (*BIAS, "tensor_meta", "strides", 0, "as_int"), 2**62, "outside its storage"),
        (WEIGHTS, (*BIAS, "tensor_meta", "sizes", 0, "as_int"), 8, "type that the graph expects"),
        (WEIGHTS, (*BIAS, "use_pickle"), True, "never loads"),
        (WEIGHTS, (*BIAS, "path_name"), "absent", "absent"),
    ],
)
def test_damaged_fields(tmp_path, files, name, keys, value, expected):
    assert_refused(pack(tmp_path, edit(files, name, keys, value)), expected)


def test_result_must_have_the_recorded_shape(tmp_path, files):
    files = edit(files, PROGRAM, (*GRAPH, "tensor_values", "linear", "sizes", 1, "as_int"), 11)
    assert "would compute tensor<1x10xf32>, but the export records tensor<1x11xf32>" in import_text(
        pack(tmp_path, files)
    )


def test_exported_on_a_gpu(tmp_path, files):
    files = edit(files, WEIGHTS, (*BIAS, "tensor_meta", "device"), {"type": "cuda", "index": 1})
    assert 'parameter "stem.0.bias" {device = "cuda:1", trainable}' in import_text(pack(tmp_path, files))


def test_random_damage_never_crashes(tmp_path, files):
    def find_places(value, keys=()):
        items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
        for key, item in items:
            yield (*keys, key)
            yield from find_places(item, (*keys, key))

    rng, statuses = random.Random(0), set()
    places = list(find_places(json.loads(files[PROGRAM])))
    for keys in rng.sample(places, 40):
        value = rng.choice([None, -1, 0, 2**63 - 1, "image", [], {}, {"as_int": -3}, {"as_ints": [0]}])
        statuses.add(run_tool("armedge", "import", pack(tmp_path, edit(files, PROGRAM, keys, value))).returncode)
    assert statuses == {0, 1}
