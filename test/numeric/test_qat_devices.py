"""Training on an accelerator, and under autocast."""

import os
import subprocess
import sys

import pytest
import torch
import training_device
from harness import TOSA_INT
from torch import nn
from training_device import check_training

import armedge

pytestmark = pytest.mark.filterwarnings("error::armedge.CompileWarning")


@pytest.mark.parametrize(("dtype", "calibrates"), [(torch.bfloat16, True), (torch.float16, False)])
def test_autocast_on_the_cpu(dtype, calibrates):
    check_training("cpu", dtype, moves_first=True, calibrates=calibrates)


@pytest.mark.parametrize(("scheme", "is_exact"), [("int8", False), ("a16w8", True)])
def test_autocast_narrows_only_products_of_8_bits(scheme, is_exact):
    x = torch.randn(64, 8)
    prepared = armedge.prepare_qat(nn.Linear(8, 8), x[:1], target=TOSA_INT, quantizer=armedge.Quantizer(scheme)).eval()
    with torch.autocast("cpu", torch.bfloat16):
        got = prepared(x)
    assert got.dtype == torch.float32 and torch.equal(got, prepared(x)) == is_exact


def test_stand_in_for_a_gpu():
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, training_device.__file__], check=True, env=environment)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("dtype", [None, torch.bfloat16, torch.float16])
@pytest.mark.parametrize(("moves_first", "calibrates"), [(False, False), (True, True)])
def test_cuda(dtype, moves_first, calibrates):
    check_training("cuda", dtype, moves_first=moves_first, calibrates=calibrates)
