"""The functions of `torch.special` that the importer spells out."""

from functools import partial

import numpy as np
import pytest
import torch
from harness import TOSA_FLOAT, U55, Function, uniform
from importing import evaluate, save
from torch import special

import armedge

SIZES = torch.cat([torch.logspace(-30, 30, 121), torch.linspace(0.013, 30.013, 801)])
# Floats beyond this are all close to an integer, where the gamma function has a pole.
REALS = torch.cat([SIZES, -SIZES[(SIZES < 1) | ((SIZES < 1000) & ((SIZES - SIZES.round()).abs() > 1e-3))]])
CHANCES = torch.cat([torch.logspace(-37, -0.01, 400), torch.linspace(-0.1, 1.1, 121), torch.tensor([0.0, 1.0])])

# Each has the arguments of its whole domain, and a range for the NPU.
FUNCTIONS = {
    "lgamma": (torch.lgamma, REALS, (0.2, 6)),
    "digamma": (torch.digamma, REALS, (0.3, 6)),
    "trigamma": (partial(special.polygamma, 1), REALS, (0.5, 4)),
    "polygamma": (partial(torch.polygamma, 8), SIZES[SIZES < 1000], (2, 2.5)),
    "reflected": (partial(torch.polygamma, 2), REALS, (-0.8, -0.2)),
    "mvlgamma": (partial(torch.mvlgamma, p=3), SIZES + 1.1, (1.2, 6)),
    "erfcx": (special.erfcx, REALS, (-1, 1)),
    "ndtr": (special.ndtr, REALS, (-3, 3)),
    "log_ndtr": (special.log_ndtr, REALS, (-6, 3)),
    "ndtri": (special.ndtri, CHANCES, (0.02, 0.98)),
    "i0": (torch.i0, REALS[REALS.abs() < 80], (-3, 3)),
    "i1": (special.i1, REALS[REALS.abs() < 80], (-3, 3)),
    "i0e": (special.i0e, REALS, (0, 8)),
    "i1e": (special.i1e, REALS, (0, 8)),
    "entr": (special.entr, CHANCES, (0, 1)),
}


def apply_all(*inputs):
    return [function(x) for (function, _, _), x in zip(FUNCTIONS.values(), inputs, strict=True)]


@pytest.mark.parametrize("route", ["evaluator", TOSA_FLOAT])
def test_whole_domain(tmp_path, route):
    inputs = [arguments.clone() for _, arguments, _ in FUNCTIONS.values()]
    path = save(tmp_path, Function(apply_all), *inputs)
    results = evaluate(path, *inputs) if route == "evaluator" else armedge.compile(path, target=route).run(*inputs)
    for name, got, want in zip(FUNCTIONS, results, apply_all(*(x.double() for x in inputs)), strict=True):
        # Some pass through 0, where only the absolute error can be small.
        slack = 1e-37 if name in ("erfcx", "i0", "i1", "i0e", "i1e", "polygamma") else 5e-6
        np.testing.assert_allclose(got, want.float(), rtol=5e-5, atol=slack, err_msg=name)


@pytest.mark.parametrize("scheme, min_sqnr", [("int8", 30), ("a16w8", 50)])
def test_each_is_a_table_on_the_npu(check, scheme, min_sqnr):
    generators = [uniform(64, low=low, high=high) for _, _, (low, high) in FUNCTIONS.values()]
    compiled = check(apply_all, *generators, target=U55, flags=["--scheme", scheme], min_sqnr=min_sqnr)
    assert "threshold" not in compiled.stderr


def test_products_with_a_logarithm_of_zero(check_everywhere):
    def model(x, y):
        x = x.relu()
        return torch.xlogy(x, x), torch.xlogy(x, (x + x * y) / 4), special.xlog1py(x, y), torch.xlogy(2, y + 1)

    check_everywhere(model, uniform(64, low=-1), uniform(64))


def test_gradients_in_training():
    """No formula's unused side may make them NaN."""
    functions = torch.lgamma, torch.digamma, special.log_ndtr, special.i1e, special.erfcx
    model = Function(lambda x: [function(x) for function in functions])
    x = torch.tensor([[-1.5, -0.5, 0.5, 1, 2, 3, 12]], requires_grad=True)
    prepared = armedge.prepare_qat(model, x.detach(), target=U55, quantizer=armedge.Quantizer("a16w8"))
    for got, want in zip(prepared(x), model(x), strict=True):
        (slopes,), (wanted,) = (torch.autograd.grad(y.sum(), x, retain_graph=True) for y in (got, want))
        torch.testing.assert_close(slopes, wanted, rtol=0.01, atol=0.01)
