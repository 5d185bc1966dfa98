"""Operators that read only stored tensors are computed ahead of time."""

import numpy as np
import pytest
import torch
from harness import TOSA_FLOAT, TOSA_INT, U55, Function, normal
from importing import Net, assert_matches, compare, find_opaque, save
from torch import linalg, nn
from torch.nn.utils import parametrizations

import armedge


def test_matrix_functions(tmp_path):
    def model(m, x):
        a, wide = m.a + 3 * torch.eye(4), m.a[:, :3]
        positive = a @ a.mT
        return {
            "inverses": [linalg.inv(a), linalg.matrix_power(a, -2), linalg.pinv(wide), (wide.mT @ wide * 0).pinverse()],
            "solve": [linalg.solve(a, x), linalg.solve(a, x[0, 0]), linalg.solve(a, x, left=False)],
            "triangles": [linalg.solve_triangular(a, x, upper=True), torch.cholesky_solve(x, a.tril())],
            "cholesky": [linalg.cholesky(positive), linalg.cholesky(positive, upper=True)],
            "determinants": [a.det(), *m.a.slogdet(), positive.logdet()],
            "qr": [*linalg.qr(wide), *linalg.qr(wide.mT), *linalg.qr(wide.mT, "complete")],
            "spectrum": [linalg.svdvals(wide), linalg.matrix_norm(wide, 2), linalg.norm(wide, "nuc", (2, 0))],
            "exponential": m.a.matrix_exp(),
        }

    net, x = Net(model, a=torch.randn(2, 4, 4)), torch.randn(2, 4, 4)
    assert_matches(save(tmp_path, net, x), net, x, tolerance=1e-4)


def test_products_of_linalg(tmp_path):
    def model(x, y):
        return {
            "vectors": [linalg.vecdot(x, y, dim=0), linalg.vander(y, N=4), linalg.diagonal(x)],
            "matrices": [linalg.multi_dot([y[0], x[0], y]), *(linalg.matrix_power(y, n) for n in (0, 1, 5))],
            "norms": [linalg.matrix_norm(x, order, (2, 0)) for order in (1, -1, float("inf"), "fro")],
            "renorm": x.renorm(2, 1, 2.4),
        }

    x, y = torch.randn(2, 3, 3), torch.randn(3, 3)
    assert_matches(save(tmp_path, Function(model), x, y), model, x, y)


def orthogonal(inputs, outputs, kind):
    layer = parametrizations.orthogonal(nn.Linear(inputs, outputs), orthogonal_map=kind)
    original = layer.parametrizations.weight.original
    with torch.no_grad():
        original += torch.randn_like(original).tril(-1) + torch.randn_like(original).triu(1)
    return layer


def test_parametrizations(tmp_path):
    layers = [
        orthogonal(*sizes, kind) for kind in ("matrix_exp", "cayley", "householder") for sizes in ((4, 6), (6, 4))
    ]
    compare(tmp_path, nn.Sequential(*layers, parametrizations.spectral_norm(nn.Linear(4, 3))), torch.randn(2, 4))


def test_an_orthogonal_layer_on_the_npu(check):
    check(orthogonal(8, 8, "cayley"), normal(4, 8), target=U55)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (lambda m, x: linalg.inv(x), "not from inputs or state"),
        (lambda m, x: linalg.inv(m.a) @ m.a.add_(x), "not from inputs or state"),
        (lambda m, x: linalg.inv(m.a * 0) @ x, "its matrix is singular"),
        (lambda m, x: linalg.cholesky(-m.a) @ x, "its matrix is not positive definite"),
    ],
)
def test_matrices_that_are_refused(tmp_path, body, reason):
    ((_, given),) = find_opaque(save(tmp_path, Net(body, a=torch.eye(3)), torch.randn(3, 3)))
    assert reason in given


def whiten(m, x):
    covariance = m.a @ m.a.T
    covariance.diagonal().add_(1)
    values, vectors = linalg.eigh(covariance)
    return x @ (vectors / values.sqrt()) * torch.special.i0(values / 9)


@pytest.mark.parametrize("body", [lambda m, x: x @ linalg.eigh(m.a)[1], lambda m, x: x @ linalg.svd(m.a)[0]])
def test_the_command_leaves_vectors_to_python(export, body):
    net, x = Net(body, a=torch.randn(4, 4)), torch.randn(2, 4)
    model = export(net, normal(2, 4), count=1)
    assert "computes what reads only stored tensors, such as the vectors of eigh or svd" in model.compile_error()
    result = armedge.compile(net, x, target=TOSA_FLOAT, profile=False)
    np.testing.assert_allclose(result.run(x), net(x), rtol=1e-4, atol=1e-5)


def test_python_computes_any_operator():
    net, x = Net(whiten, a=nn.Parameter(torch.randn(4, 4))), torch.randn(2, 4)
    result = armedge.compile(net, x, target=TOSA_FLOAT, profile=False)
    np.testing.assert_allclose(result.run(x), net(x).detach(), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    "body",
    [
        lambda m, x: linalg.eigvalsh(m.a) + m.a.add_(x)[0],
        lambda m, x: linalg.eigvalsh(m.a.clone().add_(x)),
        lambda m, x: linalg.eigvalsh(m.a + torch.rand(3, 3)) + x,
    ],
)
def test_python_computes_nothing_that_changes(body):
    with pytest.raises(armedge.Error, match="linalg_eigvalsh"):
        armedge.compile(Net(body, a=torch.eye(3)), torch.randn(3, 3), target=TOSA_FLOAT)


def warp(m, x):
    grid = m.a.matrix_exp().tanh().view(1, 2, 4, 2)[:, :1]
    return torch.grid_sampler(x.view(-1, 1, 2, 2), grid.expand(x.shape[0], -1, -1, -1), 0, 0, False).flatten(1)


@pytest.mark.parametrize("body", [whiten, warp, lambda m, x: x @ m.a.matrix_exp()])
def test_training_needs_the_operand_frozen(body):
    net = Net(lambda m, x: m.linear(body(m, x)), a=nn.Parameter(torch.randn(4, 4) / 2), linear=nn.Linear(4, 2))
    x = torch.randn(8, 4)
    with pytest.raises(armedge.Error, match="training cannot change 'a'"):
        armedge.prepare_qat(net, x, target=TOSA_INT)
    net.a.requires_grad_(False)
    prepared = armedge.prepare_qat(net, x, target=TOSA_INT)
    assert (prepared(x) - net(x)).norm() < 0.05 * net(x).norm()
