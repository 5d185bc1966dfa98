"""What `torch.export` silently makes of a model gets a warning."""

import re
import warnings
from collections import deque
from types import SimpleNamespace

import harness
import numpy as np
import pytest
import torch
from harness import TOSA_INT, sqnr_db
from torch import nn

import armedge

pytestmark = pytest.mark.filterwarnings("error::armedge.CompileWarning")


class Difference(nn.Module):
    def forward(self, left, right, spare):
        return left * 2 - right


def test_example_that_was_passed_twice(tmp_path):
    x = torch.randn(1, 8)

    def import_file(*example):
        torch.export.save(torch.export.export(Difference(), example), tmp_path / "model.pt2")
        return harness.armedge("import", tmp_path / "model.pt2").stderr

    warning = import_file(x, x, torch.ones(2))
    assert "never reads its input 'left'" in warning and "'right'" in warning and "spare" not in warning
    assert not import_file(x, x.clone(), x.clone())

    samples = tuple(torch.randn(3, 32, 8))
    want, options = Difference()(*samples).numpy(), {"target": TOSA_INT, "calibration": samples}
    prepared = armedge.prepare_qat(Difference(), (x, x, x), **options)
    for run in (armedge.compile(Difference(), (x, x, x), **options).run, prepared.eval()):
        assert sqnr_db(want, np.asarray(run(*samples))) > 30


class Clock(nn.Module):
    ticks = 0

    def __init__(self):
        super().__init__()
        self.gains, self.table = [1.0, 2.0], {"deep": ({"phase": 0.5},), "name": "clock"}
        self.steady, self.width, self.unknown = 3, None, float("nan")

    def forward(self, x):
        self.ticks += 1
        self.gains[1] *= 2
        self.table["deep"][0]["phase"] += 1
        self.steady, self.width = 3, x.shape[1]
        return x * self.ticks * self.gains[1] + self.table["deep"][0]["phase"]


class Keeper(nn.Module):
    def __init__(self):
        super().__init__()
        self.notes = SimpleNamespace(is_first=True, recent=deque([0], 2), totals=np.zeros(2))

    def forward(self, x):
        self.notes.is_first = False
        self.notes.recent.append(1)
        self.notes.totals[0] += 1
        return x.tanh()


@pytest.mark.parametrize("function", [armedge.compile, armedge.prepare_qat])
@pytest.mark.parametrize(
    ("part", "names"),
    [
        (Clock, "self.1.ticks, self.1.gains, self.1.table['deep'][0]['phase'],"),
        (Keeper, "self.1.notes.is_first, self.1.notes.recent, self.1.notes.totals,"),
    ],
)
def test_python_number_that_forward_changes(function, part, names):
    model, x = nn.Sequential(nn.Linear(4, 4), part()), torch.randn(16, 4)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        function(model, x[:1], target=TOSA_INT, calibration=x)
    (warning,) = (str(x.message) for x in caught if x.category is armedge.CompileWarning)
    assert re.match(f"forward changes {re.escape(names)} but .* register_buffer", warning)
    for name in ("ticks", "gains", "table", "notes"):
        assert repr(getattr(model[1], name, None)) == repr(getattr(part(), name, None))
