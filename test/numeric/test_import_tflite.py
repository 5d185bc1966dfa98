"""TFLite files as models, against LiteRT's reference kernels."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import harness
import numpy as np
import pytest
import tflite_cases as cases
import tflite_import_cases as more
from harness import TOSA_FLOAT, TOSA_INT, U55, U85, armedge, armedge_error
from tflite_graph import Graph, make, run_litert, schema


def build(fill, dtype="int8"):
    fill(graph := Graph(dtype, U85))
    return graph


def save(graph, folder):
    (folder / "model.tflite").write_bytes(graph.serialize())
    return folder / "model.tflite"


def has_codes(tensor):
    return tensor.scale is not None and tensor.dtype.itemsize <= 2


@dataclass
class Result:
    """`got` and `want` hold each output of all samples, as the file's tensors do."""

    folder: Path
    manifest: dict
    stderr: str
    got: list
    want: list


def compile_and_run(graph, folder, target, *flags, count=3, calibrates=False):
    samples = [graph.draw_sample() for _ in range(count)]
    inputs = [
        np.float32((np.int32(column) - x.zero_point) * np.float32(x.scale)) if has_codes(x) else np.stack(column)
        for x, column in zip(graph.inputs, zip(*samples, strict=True), strict=True)
    ]
    np.savez(folder / "samples.npz", *inputs)
    flags += ("--calibration", folder / "samples.npz") * calibrates
    done = armedge("compile", save(graph, folder), "--target", target, "--json", "-o", folder / "out", *flags)
    engine = ["--binary"] * target.startswith("ethos")
    outputs = harness.run_samples(folder / "out", folder / "samples.npz", folder / "outputs.npz", *engine)
    got = [
        np.rint(values / y.scale) + y.zero_point if has_codes(y := output.tensor) else values
        for output, values in zip(graph.outputs, outputs, strict=True)
    ]
    want = [np.stack(column) for column in zip(*run_litert(graph, samples), strict=True)]
    return Result(folder / "out", json.loads(done.stdout), done.stderr, got, want)


def describe(folder, *flags):
    arguments = ["compile", folder / "model.tflite", "--target", TOSA_INT, "--json", "-o", folder / "other", *flags]
    return json.loads(armedge(*arguments).stdout)


def assert_close(graph, result, tolerance):
    faults = []
    for output, got, want in zip(graph.outputs, result.got, result.want, strict=True):
        assert got.shape == want.shape, output.name
        if (worst := np.abs(np.float64(got) - want).max()) > tolerance:
            faults.append(f"{output.name} is off by {worst}")
    assert not faults, "\n".join(faults)


def assert_keeps_ports(graph, manifest):
    tensors = [*graph.inputs, *(output.tensor for output in graph.outputs)]
    for x, port in zip(tensors, manifest["inputs"] + manifest["outputs"], strict=True):
        assert (port["dtype"], port["shape"]) == (x.dtype.name, list(x.shape))
        assert (port["scale"], port["zero_point"]) == (float(np.float32(x.scale or 1)), x.zero_point)


OPERATORS = [cases.convolutions, cases.depthwise_and_transposed, cases.matrix_products, cases.pools, cases.arithmetic]
OPERATORS += [cases.tables, cases.reductions, cases.resizes, cases.moves, cases.logic_and_indices, *more.QUANTIZED]


@pytest.mark.parametrize("dtype", ["int8", "int16"])
@pytest.mark.parametrize("fill", OPERATORS)
def test_quantized_operators(tmp_path, fill, dtype):
    result = compile_and_run(graph := build(fill, dtype), tmp_path, TOSA_INT, "--io-layout", "nhwc")
    assert not result.manifest["cpu_ops"]
    assert_keeps_ports(graph, result.manifest)
    # A table of int16 interpolates, and one of int8 may double the difference of the layer before it.
    tolerances = {(cases.arithmetic, "int16"): 32, (cases.tables, "int16"): 8, (cases.tables, "int8"): 2}
    assert_close(graph, result, tolerances.get((fill, dtype), graph.dtype.itemsize))


@pytest.mark.parametrize("fill", more.FLOAT)
def test_float_operators(tmp_path, fill):
    assert_close(graph := build(fill, "float32"), compile_and_run(graph, tmp_path, TOSA_FLOAT), 1e-3)


@pytest.mark.parametrize(("fill", "target", "states"), [(more.streaming, U55, 1), (more.lstm, U85, 2)])
def test_state(tmp_path, fill, target, states):
    result = compile_and_run(graph := build(fill), tmp_path, target, "--require-npu", count=6)
    assert len(result.manifest["state"]) == states
    assert_close(graph, result, 1)


def classifier(g, outer="uint8"):
    """It converts from and to the type `outer`, as the converter's `inference_input_type` asks."""
    is_float = outer == "float32"
    x = g.input(1, 8, 8, 3, like=g.tensor((), None if is_float else 0.02, 0 if is_float else 131, outer))
    x = g.op("QUANTIZE", [x], g.tensor(x.shape, 0.02, 3))
    x = cases.conv(g, x, 8, (3, 3), (2, 2), activation=cases.RELU)
    g.body.tensors[x.index].name = "net/stem/Relu;net/stem/Conv2D"
    operands = cases.coefficients(g, x, cases.draw_weights(g, (5, 128)), per_channel=False)
    x = g.op("FULLY_CONNECTED", [x, *operands], g.tensor((1, 5), 0.03, -7), "FullyConnected")
    result = g.tensor(x.shape, dtype=outer) if is_float else g.tensor(x.shape, 0.03, 121, outer)
    g.expect(g.op("DEQUANTIZE" if is_float else "QUANTIZE", [x], result))
    g.body.tensors[g.inputs[0].index].shapeSignature = [-1, 8, 8, 3]
    ends = {"inputs": ("image", g.inputs[0]), "outputs": ("scores", result)}
    ends = {side: [make("TensorMap", name=name, tensorIndex=end.index)] for side, (name, end) in ends.items()}
    g.model.signatureDefs = [make("SignatureDef", signatureKey="serving_default", **ends)]


def test_every_form_has_the_files_ports(tmp_path):
    result = compile_and_run(graph := build(classifier), tmp_path, U55, "--emit", "c,tflite")
    assert not result.stderr
    assert_keeps_ports(graph, result.manifest)
    assert_close(graph, result, 1)
    header = (result.folder / "model.h").read_text()
    assert "const uint8_t *input_image, uint8_t *output_scores" in header
    (body,) = schema.ModelT.InitFromPackedBuf((result.folder / "model.tflite").read_bytes()).subgraphs
    for macro, (index,), scale, zero_point in (
        ("INPUT_IMAGE", body.inputs, 0.02, 131),
        ("OUTPUT_SCORES", body.outputs, 0.03, 121),
    ):
        assert f"{macro}_SCALE {np.float32(scale):.8e}f\n#define MODEL_{macro}_ZERO_POINT ({zero_point})" in header
        given = body.tensors[index].quantization
        assert (*given.scale, *given.zeroPoint) == (np.float32(scale), zero_point)
    compiled = result.folder / "model.tflite"
    assert "already compiled" in armedge_error("compile", compiled, "--target", U55, "-o", tmp_path / "again")


def test_float_ends(tmp_path):
    result = compile_and_run(graph := build(lambda g: classifier(g, "float32")), tmp_path, U55, "--emit", "tflite")
    assert_keeps_ports(graph, result.manifest)
    assert_close(graph, result, 0.031)

    emitted = result.folder / "model.tflite"
    np.testing.assert_equal(harness.run_samples(emitted, tmp_path / "samples.npz", tmp_path / "again.npz"), result.got)
    model = schema.ModelT.InitFromPackedBuf(emitted.read_bytes())
    (body,), kinds = model.subgraphs, schema.BuiltinOperator
    operators = [model.operatorCodes[op.opcodeIndex].builtinCode for op in body.operators]
    assert operators == [kinds.QUANTIZE, kinds.CUSTOM, kinds.DEQUANTIZE]
    first, second = model.buffers[model.metadata[0].buffer].data.view("<i4")[3:][[*body.inputs, *body.outputs]]
    assert result.manifest["regions"][0]["scratch_bytes"] <= first <= second - 4 * 8 * 8 * 3
    assert second + 4 * 5 < result.manifest["forms"][0]["arena_bytes"]

    manifest = describe(tmp_path, "--io-type", "int8", "--input-shape", "2x8x8x3")
    ports = [(port["dtype"], port["shape"][0], port["zero_point"]) for port in manifest["inputs"] + manifest["outputs"]]
    assert ports == [("int8", 2, 3), ("int8", 2, -7)]


def test_dynamic_range_file_is_calibrated(tmp_path):
    g = Graph("float32", U55)
    x = g.input(1, 6, 6, 4)
    weights = g.constant(cases.draw_weights(g, (8, 3, 3, 4)), np.float32(g.random.uniform(1e-3, 2e-3, 8)))
    g.expect(g.op("CONV_2D", [x, weights, more.reals(g, 8)], g.tensor((1, 6, 6, 8)), "Conv2D", strideH=1, strideW=1))
    assert "--calibration" in armedge_error("compile", save(g, tmp_path), "--target", TOSA_INT, "-o", tmp_path / "out")
    result = compile_and_run(g, tmp_path, TOSA_INT, "--require-npu", count=8, calibrates=True)
    assert result.manifest["inputs"][0]["dtype"] == "int8"
    assert harness.sqnr_db(*result.want, *result.got) > 30
    wide = describe(tmp_path, "--calibration", tmp_path / "samples.npz", *harness.rules("operator CONV_2D = a16w8"))
    assert wide["outputs"][0]["dtype"] == "int16"


@pytest.mark.parametrize("spread", [100, 256])
def test_weights_with_a_zero_point(tmp_path, spread):
    g = Graph("uint8", U55)
    x = g.input(1, 5, 5, 4, like=g.tensor((), 0.02, 120))
    weights = g.tensor((6, 3, 3, 4), 0.001, 90, data=g.random.integers(0, spread, (6, 3, 3, 4), np.uint8))
    operands = [x, weights, g.constant(np.arange(6, dtype=np.int32) * 999, 0.02 * 0.001)]
    g.expect(g.op("CONV_2D", operands, g.tensor((1, 5, 5, 6), 0.03, 100), "Conv2D", strideH=1, strideW=1))
    result = compile_and_run(g, tmp_path, TOSA_INT, "--require-npu")
    assert_keeps_ports(g, result.manifest)
    assert_close(g, result, 1)


def test_buffers_behind_the_flatbuffer(tmp_path):
    graph = build(classifier)
    inline, start, tail = armedge("import", save(graph, tmp_path)).stdout, 1 << 14, b""
    for buffer in graph.model.buffers[1:]:
        buffer.offset, buffer.size = start + len(tail), len(buffer.data)
        tail, buffer.data = tail + buffer.data.tobytes(), None
    (tmp_path / "model.tflite").write_bytes(graph.serialize().ljust(start, b"\0") + tail)
    assert armedge("import", tmp_path / "model.tflite").stdout == inline


def test_unknown_operators_are_listed(tmp_path):
    g = Graph("int8", U55)
    x = cases.conv(g, g.input(1, 4, 4, 3), 4, (1, 1))
    g.expect(g.op("CUSTOM", [x], g.tensor((), dtype=np.float32)))
    g.model.operatorCodes[-1].customCode = "TFLite_Detection_PostProcess"
    g.expect(g.op("MATRIX_DIAG", [x], g.like(x, (1, 4, 4, 4, 4))))
    g.expect(g.op("TILE", [x, g.input(4, like=g.tensor((), dtype=np.int32))], g.like(x)))
    command = ["compile", save(g, tmp_path), "--target", TOSA_INT, "-o", tmp_path / "out"]
    error = armedge_error(*command)
    for part in "3 operators", "TFLite_Detection_PostProcess in layer", "MATRIX_DIAG in", "must be a constant":
        assert part in error
    assert "PyTorch" not in error
    assert re.findall(r"pass --outputs (\S+)", error) == [f"t{x.index}"]


@pytest.mark.parametrize(
    ("field", "value", "expected"),
    [
        ("shape", [8, 3, 3, 4], "has too little data"),
        ("shape", [1 << 30] * 4, "has the shape"),
        ("buffer", 0, "is read before it has a value"),
        ("buffer", 99, "damaged or truncated"),
        ("quantization", make("QuantizationParameters", scale=[1.0, 2.0]), "2 scales, which do not fit"),
        ("quantization", make("QuantizationParameters", scale=[np.nan]), "has the scale"),
        ("quantization", make("QuantizationParameters", scale=[1.0], zeroPoint=[300]), "zero points"),
        ("type", schema.TensorType.COMPLEX64, "holds no floats"),
    ],
)
def test_unsound_weights(tmp_path, field, value, expected):
    graph = build(classifier)
    setattr(graph.body.tensors[graph.body.operators[1].inputs[1]], field, value)
    assert expected in armedge_error("compile", save(graph, tmp_path), "--target", TOSA_INT, "-o", tmp_path / "out")


def mutate(data, random):
    """Changes a few words to what a size, an index or an offset might hold."""
    words = np.frombuffer(data, np.int32).copy()
    small = np.flatnonzero(np.abs(np.int64(words)) < 300)
    for index in random.choice(small, random.integers(1, 4)):
        words[index] = random.choice([0, 1, -1, 2, words[index] + 1, words[index] - 1, 1 << 16, 2**31 - 1, -(2**31)])
    return words.tobytes()


def test_damaged_files(tmp_path):
    random, path = np.random.default_rng(0), tmp_path / "model.tflite"
    graphs = [*map(build, [classifier, more.lstm, *more.QUANTIZED]), *(build(fill, "float32") for fill in more.FLOAT)]
    statuses = set()
    for data in (graph.serialize() for graph in graphs):
        path.write_bytes(data[: len(data) // 2])
        assert "damaged or truncated" in armedge_error("import", path)
        for _ in range(8):
            path.write_bytes(mutate(data, random))
            result = harness.run_tool("armedge", "import", path)
            assert result.returncode == 0 or result.stderr.count("error: ") == 1, result.stderr
            statuses.add(result.returncode)
    assert statuses == {0, 1}


def test_outputs_end_the_model_at_a_tensor(tmp_path):
    g = Graph("int8", U55)
    x = cases.conv(g, g.input(1, 4, 5, 3), 6, (1, 1))
    g.expect(g.op("CUSTOM", [x], g.tensor((), dtype=np.float32)))
    path = save(g, tmp_path)
    (port,) = describe(tmp_path, "--outputs", f"t{x.index}")["outputs"]
    assert (port["shape"], port["zero_point"]) == (list(x.shape), x.zero_point)
    assert f"did you mean 't{x.index}'" in armedge_error("import", path, "--outputs", f"t{x.index}x")


def test_codes_as_samples_get_the_formula(tmp_path):
    g = Graph("int8", U55)
    g.expect(cases.conv(g, g.input(1, 4, 5, 3, like=g.tensor((), 0.125, -3)), 6, (1, 1)))
    folder = compile_and_run(g, tmp_path, TOSA_INT).folder
    assert not armedge("eval", folder, tmp_path / "samples.npz").stderr
    np.savez(tmp_path / "codes.npz", *g.draw_sample())
    for command in (["eval"], ["run", "-o", tmp_path / "y.npz"]):
        assert "give (code + 3) * 0.125" in armedge(*command, folder, tmp_path / "codes.npz").stderr


def test_offered_outputs_hold_each_part_of_a_split(tmp_path):
    g = Graph("int8", U55)
    x = cases.conv(g, g.input(1, 1, 40, 4), 2, (1, 1))
    x = g.op("RESHAPE", [x, g.constant([1, 80])], g.like(x, (1, 80)))
    halves = g.op("SPLIT", [g.constant(1), x], [g.like(x, (1, 40)), g.like(x, (1, 40))], "Split", numSplits=2)
    _, best = g.op("TOPK_V2", [halves[1], g.constant(30)], [g.like(x, (1, 30)), g.tensor((1, 30), dtype="i4")])
    g.expect(g.op("GATHER", [halves[0], best], g.like(x, (1, 1, 30)), "Gather", axis=1))
    error = armedge_error("compile", save(g, tmp_path), "--target", U55, "--emit", "tflite", "-o", tmp_path / "out")
    assert "use --emit c or --emit pte" in error
    (offer,) = re.findall(r"--outputs (\S+)", error)
    manifest = describe(tmp_path, "--outputs", offer, "--require-npu")
    assert [port["name"] for port in manifest["outputs"]] == [f"t{half.index}" for half in halves]


def test_outputs_go_by_position_and_by_tensor(tmp_path):
    g = Graph("int8", U55)
    h = g.input(1, 1, 1, 4)
    new = g.op("ADD", [h, g.input(1, 1, 1, 4)], g.like(h), "Add")
    g.expect(scores := cases.conv(g, new, 3, (1, 1)))
    g.expect(new)
    ends = [make("TensorMap", name=name, tensorIndex=end.index) for name, end in (("y", scores), ("hn", new))]
    g.model.signatureDefs = [make("SignatureDef", signatureKey="s", outputs=ends)]
    save(g, tmp_path)
    assert [port["shape"] for port in describe(tmp_path, "--outputs", "output_1")["outputs"]] == [[1, 1, 1, 4]]
    for flags in ([f"t0=t{new.index}"], ["t0=output_1", "--outputs", "y"]):
        assert [port["name"] for port in describe(tmp_path, "--state", *flags)["outputs"]] == ["y"]
