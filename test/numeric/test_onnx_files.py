"""ONNX files as users have them: with external data, names, unknown operators and damage."""

import random
import shutil

import numpy as np
import onnx
import pytest
from harness import TOSA_FLOAT, U55, armedge, armedge_error, normal, rules
from importing import import_text
from onnx_models import weights, with_samples, write

import armedge as package

LAYERS = """g (float[1, 8] x) => (float[1, 4] y) {
    ["/first/MatMul"] hidden = MatMul (x, w)
    ["/first/Relu"] active = Relu (hidden)
    y = MatMul (active, v)
}"""


@pytest.fixture
def model(tmp_path):
    return write(tmp_path / "model" / "m.onnx", LAYERS, w=weights(8, 16), v=weights(16, 4))


def edit(path, change):
    proto = onnx.load(path, load_external_data=False)
    change(proto)
    path.write_bytes(proto.SerializeToString())


def move_data_out(path):
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="m.data", size_threshold=0)


def set_external(path, key, value):
    def change(proto):
        for tensor in proto.graph.initializer:
            next(entry for entry in tensor.external_data if entry.key == key).value = value

    edit(path, change)


def test_nodes_name_the_layers(model):
    compiled = with_samples(model, normal(1, 8)).compile(U55, rules("node /first/* = a16w8")).verify()
    assert [(port["name"], port["dtype"]) for port in compiled.manifest["inputs"]] == [("x", "int16")]
    assert 'loc("y"(' in import_text(model)


def test_the_package_reads_it(model):
    exported = with_samples(model, normal(1, 8))
    result = package.compile(model, target=TOSA_FLOAT)
    np.testing.assert_allclose(result.run(exported.inputs[0][0]), exported.expected[0][0], atol=1e-5)


def test_nodes_may_come_in_any_order(model):
    before = import_text(model)
    edit(model, lambda proto: proto.graph.node.reverse())
    assert import_text(model) == before


def test_external_data_is_read(model, tmp_path):
    before = import_text(model)
    move_data_out(model)
    assert import_text(model) == before
    # A download cache links to both files.
    (tmp_path / "snapshot").mkdir()
    for name in ("m.onnx", "m.data"):
        (tmp_path / "snapshot" / name).symlink_to(model.with_name(name))
    assert import_text(tmp_path / "snapshot" / "m.onnx") == before


@pytest.mark.parametrize("way", ["parent", "absolute", "link"])
def test_external_data_is_never_read_from_outside(model, tmp_path, way):
    move_data_out(model)
    outside = shutil.move(model.with_name("m.data"), tmp_path / "m.data")
    if way == "link":
        model.with_name("m.data").symlink_to(outside)
    else:
        set_external(model, "location", "../m.data" if way == "parent" else str(outside))
    assert "lies outside the model's folder" in armedge_error("import", model)


def test_external_data_that_is_missing_or_short(model):
    move_data_out(model)
    set_external(model, "offset", str(2**64 - 8))
    assert "the file 'm.data' lacks the 512 bytes of tensor 'w'" in armedge_error("import", model)
    model.with_name("m.data").unlink()
    assert "'m.data', which is missing" in armedge_error("import", model)


def test_unsupported_operators_are_listed_in_one_error(tmp_path):
    text = """g (float[3, 3] x) => (float[] y, int64[] z, float[] t) {
        a = Relu (x)  [first] b = Det (a)  c = Relu (b)  [second] y = local.Mine (c)  [third] z = NonZero (a)
        [fourth] t = Transpose <novel = 1> (a)  unread = local.Dead (x)
    }"""
    path = write(tmp_path / "m.onnx", text)
    error = armedge_error("compile", path, "--target", TOSA_FLOAT, "-o", tmp_path / "out")
    assert error.count("error:") == 1
    for line in (
        "4 operators cannot be compiled",
        "Det in layer 'first': unknown operator",
        "local.Mine in layer 'second': unknown operator",
        "NonZero in layer 'third': the size of its result depends on the data",
        "Transpose in layer 'fourth': its attribute 'novel' is not supported",
    ):
        assert line in error
    assert "armedge.clamp" in armedge("import", path, "--outputs", "a").stdout


def test_outputs_are_nodes_or_tensors(model):
    text = armedge("import", model, "--outputs", "/first/Relu,hidden").stdout
    assert '{armedge.name = "/first/Relu"}, tensor<1x16xf32> {armedge.name = "hidden"}' in text
    assert '{armedge.name = "y"}' in armedge("import", model, "--outputs", "output_0").stdout
    assert "did you mean 'hidden'" in armedge_error("import", model, "--outputs", "hiden")


def test_a_streaming_file_with_a_sample_rate(tmp_path):
    text = """g (float[N, T] frame, float[N, 8] state, int64 sr) => (float[N, 8] y, float[N, 8] stateN) {
        wide = Equal (sr, rate)
        fresh = If (wide) <
            then_branch = a () => (float[] p) { p = MatMul (frame, w) },
            else_branch = b () => (float[] q) { q = local.Unknown (frame) }>
        kept = Mul (state, half)  sum = Add (kept, fresh)  stateN = Tanh (sum)  y = Neg (stateN)
    }"""
    tensors = {"rate": np.int64(16000), "w": weights(6, 8), "half": np.float32(0.5)}
    path = write(tmp_path / "m.onnx", text, **tensors)
    assert "fix that with --input-value sr=VALUE" in armedge_error("import", path, "--input-shape", "frame=1x6")
    frames, state, want = weights(40, 1, 6, std=1), np.zeros((1, 8)), []
    for frame in frames:
        want.append(-(state := np.tanh(0.5 * state + frame @ tensors["w"])))
    result = package.compile(
        path, target=U55, calibration=frames, state={"state": "stateN"}, input_values={"sr": 16000}
    )
    assert [port["name"] for port in result.manifest["state"]] == ["state"]
    np.testing.assert_allclose(result.run(frames[:, 0]), np.concatenate(want), atol=0.05)


def test_the_shape_of_a_constant_input_is_checked(tmp_path):
    path = write(tmp_path / "m.onnx", "g (float[1, 8] x, float[8, N] w) => (float[] y) { y = MatMul (x, w) }")
    matrix, x = weights(8, 4), weights(1, 8)
    result = package.compile(path, target=TOSA_FLOAT, input_values={"w": matrix})
    np.testing.assert_allclose(result.run(x), x @ matrix, atol=1e-6)
    with pytest.raises(package.Error, match=r"\[4, 8\] does not fit input 'w'"):
        package.compile(path, target=TOSA_FLOAT, input_values={"w": matrix.T})


def set_opset(version):
    return lambda proto: setattr(proto.opset_import[0], "version", version)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (set_opset(9), "it has opset 9, but armedge reads 11 to"),
        (set_opset(99), "it has opset 99"),
        (lambda proto: proto.graph.initializer.pop(), "never defines 'v'"),
        (lambda proto: proto.graph.initializer[0].dims.append(2), "does not fit its shape [8, 16, 2]"),
        (lambda proto: proto.graph.initializer[0].dims.extend([2**40] * 2), "but the limit is"),
        (lambda proto: setattr(proto.graph.initializer[0], "raw_data", b"\xff" * 512), "'w' holds NaN"),
        (lambda proto: proto.graph.node[0].input.__setitem__(0, "y"), "waits for a cycle"),
        (lambda proto: proto.graph.node[1].output.append("y"), "two nodes write 'y'"),
        (lambda proto: proto.graph.input[0].type.tensor_type.ClearField("shape"), "--input-shape x="),
    ],
)
def test_damage_is_named(model, change, message):
    edit(model, change)
    error = armedge_error("import", model)
    assert message in error
    assert "m.onnx" in error


def test_a_function_that_calls_itself(tmp_path):
    text = """g (float[2] x) => (float[2] y) { y = local.F (x) }
        <domain: "local", opset_import: ["": 18, "local": 1]> F (a) => (b) { b = local.F (a) }"""
    assert "nest more than 64 deep" in armedge_error("import", write(tmp_path / "m.onnx", text))


def test_broken_bytes_never_crash(model):
    clean, generator, refused = model.read_bytes(), random.Random(0), 0
    for _ in range(300):
        data = bytearray(clean[: generator.choice([len(clean), generator.randrange(1, len(clean))])])
        data[generator.randrange(min(len(data), 200))] = generator.randrange(256)
        model.write_bytes(data)
        try:
            package.compile(model, target=TOSA_FLOAT, profile=False)
        except package.Error as error:
            assert "report this bug" not in str(error)
            refused += 1
    assert refused > 150
