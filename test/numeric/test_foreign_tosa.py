"""TOSA from other tools."""

import json

import harness
import numpy as np
from harness import TOSA_INT, U55

REDUCED_MODEL = harness.ROOT / "test" / "Partition" / "adopt-tosa.mlir"


def compile_and_run(source, target, folder, x, *flags):
    manifest = json.loads(harness.armedge("compile", source, "--target", target, "--json", "-o", folder, *flags).stdout)
    np.savez(folder.with_suffix(".in.npz"), x)
    return manifest, harness.run_samples(folder, folder.with_suffix(".in.npz"), folder.with_suffix(".out.npz"))


def test_mlir_with_a_dynamic_batch_and_its_tosa_file(tmp_path):
    x = np.random.default_rng(0).integers(0, 256, (20, 1, 4, 2), dtype=np.uint8)
    want = ((x[:, :, 1:].reshape(20, 1, 6) - 128.0) * 1500000001 / 2**13 + np.arange(6)) / 2**18

    manifest, (got,) = compile_and_run(REDUCED_MODEL, U55, tmp_path / "mlir", x)
    assert [(port["name"], port["dtype"], port["shape"]) for port in manifest["inputs"]] == [
        ("image", "uint8", [1, 4, 2])
    ]
    assert manifest["regions"][0]["cycles"] > 0
    np.testing.assert_equal(got, np.rint(want))

    _, (again,) = compile_and_run(tmp_path / "mlir" / "npu0.tosa", U55, tmp_path / "file", x.view(np.int8))
    np.testing.assert_equal(again, got)


def test_scales_are_published_only_where_they_are_known(tmp_path):
    def compile_all(name, *flags):
        folder = tmp_path / name
        flags += ("--emit", "c,tflite,pte", "--report", folder.with_suffix(".html"))
        summary = harness.armedge("compile", REDUCED_MODEL, "--target", U55, "-o", folder, *flags).stdout
        manifest = json.loads((folder / "model.json").read_text())
        return summary, manifest["inputs"] + manifest["outputs"], (folder / "model.h").read_text()

    summary, (image, total), header = compile_all("out", "--io-type", "image=uint8:0.5:3")
    assert (image["scale"], image["zero_point"]) == (0.5, 3)
    assert "IMAGE_SCALE 5.00000000e-01f" in header
    assert not {"scale", "zero_point"} & total.keys()
    assert "SUM_SCALE" not in header
    assert "SUM_ZERO_POINT" not in header
    for text in summary, (tmp_path / "out.html").read_text():
        assert text.count("scale unknown") == 1
    emitted = harness.armedge("inspect", tmp_path / "out" / "model.tflite").stdout
    assert (emitted.count("scale"), emitted.count("scale 0.5, zero point 3")) == (1, 1)
    program = (tmp_path / "out" / "model.pte").read_bytes()
    assert (b"input0_scale" in program, b"output0_scale" in program) == (True, False)
    harness.armedge("verify", tmp_path / "out")

    for request in "sum=float32", "sum=int16:0.5", "image=int8:0.5":
        arguments = ["compile", REDUCED_MODEL, "--target", U55, "-o", tmp_path / "bad", "--io-type", request]
        assert "give only its scale and zero point" in harness.armedge_error(*arguments)


def test_int32_rescales_are_replaced_exactly(tmp_path):
    tensor = "tensor<1x512xi32>"
    cases = [(mode, shift) for mode in ("SINGLE_ROUND", "DOUBLE_ROUND") for shift in (30, 31, 32, 35)]

    def constant(name, value, element):
        return (
            f'%{name} = "tosa.const"() <{{values = dense<{value}> : tensor<1x{element}>}}> : () -> tensor<1x{element}>'
        )

    lines = [constant("factor", 1400000001, "i32"), constant("zero", 0, "i32")]
    for index, (mode, shift) in enumerate(cases):
        lines += [
            constant(f"shift{index}", shift, "i8"),
            f"%y{index} = tosa.rescale %x, %factor, %shift{index}, %zero, %zero {{input_unsigned = false, "
            f"output_unsigned = false, per_channel = false, rounding_mode = {mode}, scale32 = true}} : "
            f"({tensor}, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi32>) -> {tensor}",
        ]
    types = ", ".join([tensor] * len(cases))
    results = ", ".join(f"%y{index}" for index in range(len(cases)))
    source = tmp_path / "rescales.mlir"
    source.write_text(
        "\n".join([f"func.func @main(%x: {tensor}) -> ({types}) {{", *lines, f"return {results} : {types} }}"])
    )

    x = np.arange(-256, 256, dtype=np.int32).reshape(1, 1, 512)
    _, kept = compile_and_run(source, TOSA_INT, tmp_path / "kept", x)
    _, replaced = compile_and_run(source, U55, tmp_path / "replaced", x)
    assert "tosa.rescale" in harness.armedge("import", tmp_path / "kept" / "npu0.tosa").stdout
    assert "tosa.rescale" not in harness.armedge("import", tmp_path / "replaced" / "npu0.tosa").stdout
    np.testing.assert_equal(replaced, kept)
