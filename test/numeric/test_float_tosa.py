"""Float TOSA means the same to PyTorch, Arm's reference model and upstream MLIR."""

import re
import subprocess

import harness
import numpy as np
import torch
from harness import TOSA_FLOAT, normal, sqnr_db, uniform
from torch import nn

TO_LLVM = [
    "func.func(tosa-to-arith,tosa-to-tensor)",
    "one-shot-bufferize{bufferize-function-boundaries}",
    "func.func(convert-linalg-to-loops)",
    "expand-strided-metadata",
    "lower-affine",
    "convert-scf-to-cf",
    "convert-to-llvm",
    "reconcile-unrealized-casts",
]


def tensor_type(shape, element="f32"):
    return f"tensor<{'x'.join(map(str, shape))}x{element}>"


def run_through_linalg(tosa_file, x, output_shape):
    """Runs a TOSA file of one input and one output with upstream's tools alone."""
    llvm = harness.find_llvm()

    def run(tool, text, *arguments):
        result = subprocess.run([llvm / "bin" / tool, *arguments], input=text, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr[:2000]
        return result.stdout

    tosa = harness.armedge("import", tosa_file).stdout
    input_type, output_type = tensor_type(x.shape), tensor_type(output_shape)
    # The output is printed as bits, so that no digit is lost.
    bits_type = tensor_type(output_shape, "i32")
    caller = f"""
      func.func private @printMemrefI32(tensor<*xi32>)
      func.func @run() {{
        %x = arith.constant dense<"0x{x.tobytes().hex()}"> : {input_type}
        %y = call @main(%x) : ({input_type}) -> {output_type}
        %bits = arith.bitcast %y : {output_type} to {bits_type}
        %unranked = tensor.cast %bits : {bits_type} to tensor<*xi32>
        call @printMemrefI32(%unranked) : (tensor<*xi32>) -> ()
        return
      }}"""
    linalg = run("mlir-opt", tosa, "--tosa-to-linalg-pipeline")
    program = linalg.rstrip().removesuffix("}") + caller + "}"
    passes = ",".join(["convert-elementwise-to-linalg", *TO_LLVM])
    lowered = run("mlir-opt", program, f"--pass-pipeline=builtin.module({passes})")
    libraries = ",".join(str(llvm / "lib" / f"libmlir_{name}_utils.so") for name in ("runner", "c_runner"))
    printed = run("mlir-runner", lowered, "-e", "run", "--entry-point-result=void", f"--shared-libs={libraries}")
    bits = re.findall(r"-?\d+", printed.split("data =")[1])
    return np.array(bits, dtype=np.int32).view(np.float32).reshape(output_shape)


def normalized_conv(inputs, outputs, kernel, stride=1):
    norm = nn.BatchNorm2d(outputs)
    norm.running_mean.normal_()
    norm.running_var.uniform_(0.5, 2)
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2), norm)


class ResidualNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = normalized_conv(3, 4, 3)
        self.branch = nn.Sequential(normalized_conv(4, 8, 3, 2), nn.ReLU(), normalized_conv(8, 8, 3))
        self.shortcut = normalized_conv(4, 8, 1, 2)
        self.head = nn.Linear(8, 5)

    def forward(self, x):
        x = torch.relu(self.stem(x))
        x = torch.relu(self.branch(x) + self.shortcut(x))
        return self.head(x.mean((2, 3))).softmax(1)


def test_residual_network(check):
    compiled = check(ResidualNet(), normal(1, 3, 8, 8), target=TOSA_FLOAT, min_sqnr=100, count=2)
    x, want = compiled.model.inputs[0][0], compiled.model.expected[0][0]
    tosa_file = compiled.folder / "npu0.tosa"
    ((from_reference_model,),) = harness.run_reference_model(tosa_file, [[x]])
    assert sqnr_db(want, from_reference_model) > 100
    assert sqnr_db(want, run_through_linalg(tosa_file, x, want.shape)) > 100


def test_long_sum_does_not_drift(check):
    check(lambda x: x.mean(), uniform(1, 3, 223, 223, low=0.1, high=0.1001), target=TOSA_FLOAT, min_sqnr=100, count=1)


def test_nearest_resize_by_a_factor_that_nearly_doubles(check):
    check(nn.Upsample(scale_factor=2.1), normal(1, 4, 7, 7), target=TOSA_FLOAT, min_sqnr=100)
