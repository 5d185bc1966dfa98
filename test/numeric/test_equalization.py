"""Equalization across activations that do not grow in proportion, products and branches."""

import pytest
import torch
import torch.nn.functional as F
from harness import U55, U85, normal, rules
from torch import nn

STRONGER = ["--scheme", "int8", *rules("equalization = strong")]
GAINS = torch.tensor([30, 0.04, 0.1, 8, 0.03, 0.2, 1, 0.05])

ACTIVATIONS = {
    "hardswish": F.hardswish,
    "silu": F.silu,
    "gelu": F.gelu,
    "mish": F.mish,
    "elu": F.elu,
    "selu": F.selu,
    "silu by hand": lambda x: x * torch.sigmoid(x),
    "hardswish by hand": lambda x: x * F.relu6(x + 3) / 6,
}


def loud(layer, gains=GAINS):
    """Gives the layer's results sizes that differ a thousandfold."""
    layer.weight.data *= gains.view(-1, *[1] * (layer.weight.dim() - 1))
    layer.bias.data *= gains
    return layer


def heedful(layer):
    """Makes the small channels count as much as the large ones."""
    axis = 0 if getattr(layer, "groups", 1) > 1 else 1
    layer.weight.data /= GAINS.view(-1, *[1] * (layer.weight.dim() - 1 - axis))
    return layer


class Net(nn.Module):
    def __init__(self, function, **layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleDict(layers)

    def forward(self, x):
        return self.function(x, **self.layers)


@pytest.mark.parametrize("target", [U55, U85])
def test_the_default_crosses_hardswish(check, target):
    layers = [loud(nn.Conv2d(3, 8, 3)), nn.Hardswish(), heedful(nn.Conv2d(8, 8, 3, groups=8, bias=False))]
    compiled = check(nn.Sequential(*layers), normal(1, 3, 16, 16), count=16, target=target, min_sqnr=25)
    chosen = (compiled.folder / "quant-rules.txt").read_text()
    assert "equalization = strong" in chosen
    assert "a16" not in chosen


def test_activations_are_crossed(export):
    layers = {}
    for i in range(len(ACTIVATIONS)):
        layers[f"first{i}"] = loud(nn.Conv2d(3, 8, 3))
        layers[f"second{i}"] = heedful(nn.Conv2d(8, 8, 3, groups=8, bias=False))

    def each(x, **m):
        return [m[f"second{i}"](f(m[f"first{i}"](x))) for i, f in enumerate(ACTIVATIONS.values())]

    model = export(Net(each, **layers), normal(1, 3, 16, 16), count=16)
    model.compile(U55, STRONGER).verify(21)
    model.compile(U85, [*STRONGER, *rules("module layers.second1 = a16w8")]).verify(21)
    assert model.compile(flags=["--scheme", "int8"]).sqnr < 10


def test_squeeze_and_excite_and_a_residual_are_crossed(check):
    def block(x, first, squeeze, excite, last):
        y = F.hardswish(first(x))
        gate = F.hardsigmoid(excite(F.relu(squeeze(y.mean((2, 3), keepdim=True)))))
        return last(F.max_pool2d(y * gate, 2)), y + 1

    layers = {"first": loud(nn.Conv2d(3, 8, 3)), "squeeze": heedful(nn.Conv2d(8, 4, 1)), "excite": nn.Conv2d(4, 8, 1)}
    model = Net(block, **layers, last=heedful(nn.Conv2d(8, 4, 1, bias=False)))
    check(model, normal(1, 3, 16, 16), count=16, target=U55, flags=STRONGER, min_sqnr=22)


def test_both_halves_of_a_gated_linear_unit_are_equalized(check):
    def block(x, gate, up, down):
        y = F.silu(gate(x)) * up(x)
        return down(y), y

    layers = {"gate": loud(nn.Linear(6, 8), GAINS.sqrt()), "up": loud(nn.Linear(6, 8), GAINS.sqrt())}
    model = Net(block, **layers, down=heedful(nn.Linear(8, 4, bias=False)))
    check(model, normal(1, 64, 6), count=16, target=U85, flags=STRONGER, min_sqnr=20)


def test_nearly_shut_gates_of_large_values_are_raised(check):
    def block(x, first, excite, last):
        return last(F.relu(first(x)) * F.hardsigmoid(excite(x.mean((2, 3), keepdim=True))))

    gains = torch.tensor([1, 1, 1, 1, 100, 100, 100, 100.0])
    excite = nn.Conv2d(3, 8, 1)
    excite.weight.data /= gains.view(8, 1, 1, 1)
    excite.bias.data = 4 / gains - 3
    model = Net(block, first=loud(nn.Conv2d(3, 8, 3), gains), excite=excite, last=nn.Conv2d(8, 4, 1, bias=False))
    check(model, normal(1, 3, 16, 16), count=16, flags=STRONGER, min_sqnr=27)
