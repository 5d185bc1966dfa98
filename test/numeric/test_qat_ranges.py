"""The ranges that quantization-aware training learns, and the check of them in `compile`."""

import math
import re

import numpy as np
import pytest
import torch
from harness import TOSA_INT, sqnr_db
from pt2e import rounded
from torch import nn

import armedge

pytestmark = pytest.mark.filterwarnings("error::armedge.CompileWarning")

FUTURE = torch.ones(8, 8).triu(1).bool()


class Model(nn.Module):
    def __init__(self, function, **members):
        super().__init__()
        self.function = function
        for name, member in members.items():
            setattr(self, name, member)

    def forward(self, *inputs):
        return self.function(self, *inputs)


def observe(model, *inputs, batches=3, **options):
    prepared = armedge.prepare_qat(model, tuple(x[:1] for x in inputs), target=TOSA_INT, **options)
    for _ in range(batches):
        prepared(*inputs)
    return prepared


def assert_accurate(prepared, model, *inputs, least=30):
    """Both the prepared model and its binary are, on all values but masks."""
    with torch.no_grad():
        want, simulated = model.eval()(*inputs).numpy(), prepared.eval()(*inputs).numpy()
    unmasked = want > -1000
    for got in (simulated, armedge.compile(prepared).run(*inputs)):
        assert sqnr_db(want[unmasked], got[unmasked]) > least
        assert got[~unmasked].max(initial=-math.inf) < want[unmasked].min()


def mask(depth):
    return torch.zeros(8, 8).masked_fill(FUTURE, depth)


RAMP = torch.linspace(-1, 1, 8)
CASES = {
    "far threshold": lambda _, x, keep: torch.where(x < 1e4, x.flip(1), x.flip(2)),
    "infinite threshold": lambda _, x, keep: torch.where(x * 300 < math.inf, x.flip(1), x.flip(2)),
    "nan_to_num": lambda _, x, keep: x.nan_to_num(),
    "added mask": lambda _, x, keep: (x + mask(-1e9)).softmax(-1),
    "shallow added mask": lambda _, x, keep: (x + (mask(-200) + RAMP)).softmax(-1),
    "shallow mask before a sigmoid": lambda _, x, keep: (x + (1 - keep) * -500).sigmoid(),
    "negated mask": lambda _, x, keep: (-x.masked_fill(FUTURE, 1e9)).softmax(-1),
    "mask before factors of its own": lambda _, x, keep: (x.masked_fill(FUTURE, -1e9) * (RAMP + 2)).softmax(-1),
    "subtracted mask": lambda _, x, keep: (x - mask(1e9)).softmax(-1),
    "mask with a bias": lambda _, x, keep: (x * 5 + (mask(-math.inf) + RAMP)).softmax(-1),
    "sum of masks": lambda _, x, keep: (x + (mask(-1e9) + (1 - keep) * -1e9)).softmax(-1),
    "mask before a clamp": lambda _, x, keep: (x + mask(-1e9)).relu(),
    "shallow mask before a division": lambda _, x, keep: (x.masked_fill(FUTURE, -1e4) / 2.83).softmax(-1),
    "filled before a large divisor": lambda _, x, keep: (x.masked_fill(FUTURE, -1e4) / 8).softmax(-1),
    "filled and scaled to a quantity": lambda _, x, keep: (x.masked_fill(FUTURE, -1e4) * 1e-4).sigmoid(),
    "filled before a maximum": lambda _, x, keep: x.masked_fill(keep == 0, -1e3).amax(-1).cumsum(-1),
    "filled value that is computed with": lambda _, x, keep: x.masked_fill(keep == 0, 1000).mean(-1),
    "filled before a division": lambda _, x, keep: (x.masked_fill(FUTURE, -1e9) / 2.83).softmax(-1),
    "filled in a table": lambda _, x, keep: x.masked_fill(x < 0, -1e9).flip(1).relu(),
    "large values are no mask": lambda _, x, keep: (x * 1e7 + x.flip(1) * 1e6) / 1e7,
}


@pytest.fixture
def inputs():
    keep = (torch.rand(32, 1, 8) > 0.3).float()
    keep[:, :, 0] = 1
    return torch.randn(32, 8, 8) * 2, keep


@pytest.mark.parametrize("case", CASES)
def test_thresholds_and_masks_leave_the_codes_to_the_data(case, inputs):
    model = Model(CASES[case])
    assert_accurate(observe(model, *inputs), model, *inputs, least=27)


@pytest.mark.parametrize("case", ["added mask", "filled before a division", "filled before a maximum"])
def test_training_chooses_the_types_that_calibration_does(case, inputs):
    model, example = Model(CASES[case]), tuple(x[:1] for x in inputs)
    trained = armedge.compile(observe(model, *inputs)).run(*inputs)
    calibrated = armedge.compile(model, example, target=TOSA_INT, calibration=inputs, observer="minmax").run(*inputs)
    want = model(*inputs).numpy()
    assert sqnr_db(want, trained) == pytest.approx(sqnr_db(want, calibrated), abs=1)


def test_mask_before_a_learned_temperature(inputs):
    def function(self, x, keep):
        return (x.masked_fill(FUTURE, -1e9) * self.log_scale.exp()).softmax(-1)

    model = Model(function, log_scale=nn.Parameter(torch.zeros(1)))
    assert_accurate(observe(model, *inputs), model, *inputs, least=27)


RETURNED_MASKS = {
    "added": (lambda _, x, keep: x + (1 - keep) * -1e4, "-1e+04"),
    "filled": (lambda _, x, keep: x.masked_fill(keep == 0, -1e4), "-1e+04"),
    "filled and then added to": (lambda _, x, keep: x.masked_fill(keep == 0, -2e3) + RAMP, "-2e+03"),
    "filled before log_softmax": (lambda _, x, keep: x.masked_fill(keep == 0, -1e9).log_softmax(-1), "-1e+09"),
    "padded": (lambda _, x, keep: nn.functional.pad(x, (0, 1), value=-1e4), "-1e+04"),
}


@pytest.mark.parametrize("case", RETURNED_MASKS)
def test_finite_mask_in_an_output_is_cut_with_a_warning(case, inputs):
    function, depth = RETURNED_MASKS[case]
    model = Model(function)
    resumed = observe(model, *inputs, batches=0)
    resumed.load_state_dict(observe(model, *inputs).state_dict())
    with pytest.warns(armedge.CompileWarning, match=re.escape(f"an output has a mask of {depth}, which becomes")):
        assert_accurate(resumed, model, *inputs, least=27)


@pytest.mark.parametrize(
    "function",
    [
        lambda _, x, keep: x + (1 - keep) * -1500,
        lambda _, x, keep: x + (1 - keep) * 1e4,
        lambda _, x, keep: torch.cat([x.masked_fill(keep == 0, -1e4), x * 10 - 5000], 1),
    ],
)
def test_large_quantity_is_not_cut(function, inputs):
    model = Model(function)
    with pytest.warns(armedge.CompileWarning, match="a few large values take its codes"):
        result = armedge.compile(observe(model, *inputs))
    assert sqnr_db(model(*inputs).numpy(), result.run(*inputs)) > 35


def test_checkpoint_that_cut_a_mask_ahead_of_the_output_still_warns(inputs):
    """Release 0.1.0 noted a cut mask where it was written."""
    model = Model(RETURNED_MASKS["filled before log_softmax"][0])
    prepared = observe(model, *inputs)
    entries = prepared.state_dict()
    written, returned = (x for name, x in entries.items() if name.endswith(".cut") and re.search("where|softmax", name))
    written.copy_(returned)
    returned.zero_()
    with pytest.warns(armedge.CompileWarning, match=re.escape("an output has a mask of -1e+09")):
        armedge.compile(prepared)


def test_mask_that_erases_an_output_is_warned_of(inputs):
    prepared = observe(Model(lambda _, x, keep: x + (1 - keep) * -2e3), *inputs)
    with pytest.warns(armedge.CompileWarning, match="output 'add' has an SQNR of only .* write it as -inf"):
        armedge.compile(prepared)


def assert_exact(prepared, model, x):
    for outputs in (prepared.eval()(x), armedge.compile(prepared).run(x)):
        for got, want in zip(outputs, model(x), strict=True):
            np.testing.assert_array_equal(got, want)


SATURATING = torch.tensor([[0.0, 1, 3, 10, 20, -20]])


def compare_with_far_thresholds(_, x):
    return x >= 1e3, x < 1e6, x == math.inf, x != -1e4, x > -1e9, x > 0.5


def test_saturated_value_stays_below_a_far_threshold():
    model = Model(compare_with_far_thresholds)
    assert_exact(observe(model, torch.randn(64, 6)), model, SATURATING)


def test_far_threshold_of_a_model_that_brings_its_scales():
    model = Model(lambda _, x: compare_with_far_thresholds(_, rounded(x, 0.03)))
    for got, want in zip(
        armedge.compile(model, SATURATING, target=TOSA_INT).run(SATURATING), model(SATURATING), strict=True
    ):
        np.testing.assert_array_equal(got, want)


def test_rare_infinity_lies_beyond_a_far_threshold():
    model, x = Model(lambda _, x: (x < -1e4, x >= -1e4, x == -math.inf, x == math.inf)), torch.randn(64, 6)
    masked = x.masked_fill(x > 1, -math.inf)
    prepared = observe(model, masked)
    for _ in range(200):
        prepared(x)
    assert_exact(prepared, model, masked)


def test_threshold_out_of_reach_is_warned_of():
    edges = torch.tensor([0.1, 0.5, 2, 4, 16])
    prepared = observe(Model(lambda _, x: x[..., None] > edges), torch.rand(64, 6))
    with pytest.warns(armedge.CompileWarning, match="compares with 16.00, which no value will reach"):
        armedge.compile(prepared)


def test_whole_numbers_meet_the_entries_of_a_16_bit_table():
    model, x = Model(lambda _, x: x.floor()), torch.arange(8.0).repeat(4, 1)
    prepared = observe(model, x, quantizer=armedge.Quantizer("a16w8"))
    np.testing.assert_allclose(armedge.compile(prepared).run(x), x, atol=1e-3)


def test_embedding_bag_trains_on_any_batch():
    model, ids = nn.EmbeddingBag(9, 8, padding_idx=0), torch.randint(9, (32, 4))
    assert_accurate(observe(model, ids), model, ids)


def test_floats_that_hold_ids_stay_exact():
    table, ids = torch.rand(20), torch.randint(0, 10, (32, 8)).float()
    table[:2] = 1
    model = Model(lambda _, x: table[x.long()] + table[(x * 2 + 1).long()])
    prepared = observe(model, ids)
    for _ in range(30):
        prepared(ids.clamp(max=3))
    assert_accurate(prepared, model, ids, least=38)


def test_slices_of_a_concat_keep_their_own_ranges():
    def function(_, x):
        both = torch.cat([x.flatten(1) * 300, x.flatten(1).sigmoid()], 1)
        return both[:, 64:] * 2 + both[:, :64] / 300

    model, x = Model(function), torch.randn(16, 8, 8)
    assert_accurate(observe(model, x), model, x)


def test_parameter_may_be_infinite_from_the_start():
    x = torch.randn(16, 8)
    model = Model(lambda self, x: torch.where(x < self.limit, x, 0), limit=nn.Parameter(torch.full((8,), math.inf)))
    prepared = observe(model, x)
    assert_accurate(prepared, model, x)
    prepared.limit.data[0] = -math.inf
    with pytest.raises(armedge.Error, match="'limit' is not finite, so training has diverged"):
        armedge.compile(prepared)


@pytest.fixture
def network():
    return nn.Sequential(nn.Linear(16, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(8, 4))


def test_evaluation_leaves_no_range(network):
    x = torch.randn(32, 16)
    prepared = observe(network, x, batches=0).eval()
    prepared(torch.zeros(1, 16))
    assert sqnr_db(network.eval()(x).detach().numpy(), prepared(x).detach().numpy()) > 30
    with pytest.raises(armedge.Error, match="has seen no data in training mode"):
        armedge.compile(prepared)


def test_one_corrupt_batch_does_little_harm():
    model, x = nn.Sequential(nn.Linear(16, 8), nn.ReLU(), nn.Linear(8, 4)), torch.randn(32, 16)
    prepared = observe(model, x)
    prepared(x * 1e6), prepared(x)
    assert_accurate(prepared, model, x, least=25)


def test_ranges_that_were_frozen_too_early_are_warned_of(network):
    x = torch.randn(32, 16) / 10
    prepared = observe(network, x, batches=0).freeze_observers()
    for _ in range(60):
        prepared(x)
    with pytest.warns(armedge.CompileWarning, match=r"SQNR of only .* layer '0\.weight' is rounded worst"):
        armedge.compile(prepared)
    prepared.freeze_observers(False)
    for _ in range(16):
        prepared(x)
    for example in (None, torch.zeros(11, 16)):
        report = armedge.compile(prepared, example).report
        assert float(re.search(r"SQNR of 'linear_1' on the last training batch: (\S+) dB", report)[1]) > 33
