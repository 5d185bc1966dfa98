"""What a compile does about a poor int8 result, and what it tells of its accuracy."""

import contextlib
import dataclasses
import json
import re

import numpy as np
import pytest
import torch
from harness import TOSA_INT, U55, U85, armedge, normal, rules, sqnr_db, uniform
from streams import Model
from torch import nn

import armedge as package

INT8, A16 = ["--scheme", "int8"], ["--scheme", "a16w8"]


class Outlier(nn.Module):
    """One loud channel, which `narrow` ignores, leaves the others few codes."""

    def __init__(self):
        super().__init__()
        self.first = nn.Sequential(nn.Linear(16, 256), nn.ReLU(), nn.Linear(256, 16))
        self.narrow, self.tail = nn.Linear(16, 16, bias=False), nn.Sequential(nn.Linear(16, 256, bias=False))
        self.offset = torch.eye(16)[0] * 60
        self.narrow.weight.data[:, 0] = 0

    def forward(self, x):
        return self.tail(self.narrow(self.first(x).tanh() + self.offset).tanh()).abs()


class Detector(nn.Module):
    def __init__(self):
        super().__init__()
        self.boxes, self.scores = nn.Conv1d(8, 4, 1), nn.Conv1d(8, 6, 1)

    def forward(self, x):
        return torch.cat([self.boxes(x) * 150 + 320, (self.scores(x) * 3 - 2).sigmoid()], 1)


def held_out(export, model, *generators, count=32):
    """One export for calibration, and one with other samples."""
    return export(model, *generators, count=count), export(model, *generators, count=count, seed=1)


def measure(compiled, used):
    return sqnr_db(used.expected[0], compiled.run(used.samples)[0])


def binary(compiled):
    return (compiled.folder / "npu0.bin").read_bytes()


def test_a_good_int8_result_is_left_alone(export):
    exported = export(nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU()), normal(1, 3, 8, 8))
    default = exported.compile(U55)
    assert binary(default) == binary(exported.compile(U55, INT8))
    assert "remedies" not in default.manifest and "quant-rules.txt" not in default.manifest["files"]


@pytest.mark.parametrize("target", [U55, U85])
def test_the_default_widens_where_that_pays_and_its_rules_repeat_it(export, target):
    calibrated, used = held_out(export, Outlier(), normal(4, 16))
    plain, default = calibrated.compile(target, INT8), calibrated.compile(target)
    assert measure(plain, used) < 15 and "leave out --scheme" in plain.stderr
    assert measure(default.verify(20), used) > 20
    cycles = [each.manifest["regions"][0]["cycles"] for each in (plain, default, calibrated.compile(target, A16))]
    assert default.manifest["remedies"]["plain_cycles"] == cycles[0]
    # The U55 waits for these weights, whatever the activations' width.
    assert cycles[1] < (1.05 * cycles[0] if target == U55 else cycles[2])
    assert re.search(r"^Remedies .*16 bits in \d+ node.*\nWithout +[\d.]+ dB in [\d,]+ cycles", default.stdout, re.M)

    again = calibrated.compile(target, ["--quant-config", default.folder / "quant-rules.txt"])
    assert binary(again) == binary(default) and "remedies" not in again.manifest


def test_the_users_rules_stand_and_are_named_as_the_limit(export):
    exported = export(Outlier(), normal(4, 16), count=32)
    compiled = exported.compile(flags=rules("module narrow = int8"))
    assert compiled.sqnr < 20
    assert re.search(r"a16w8 gives [\d.]+ dB without your rules", compiled.stderr)


def test_python_leaves_the_scheme_open_unless_it_is_named():
    model, samples = Outlier(), torch.randn(128, 16)
    for quantizer, is_open in [(package.Quantizer(), True), (package.Quantizer("int8"), False)]:
        quantizer.set_module_name("tail", "a16w8")
        with contextlib.nullcontext() if is_open else pytest.warns(package.CompileWarning, match="SQNR of only"):
            result = package.compile(model, samples[:4], target=TOSA_INT, calibration=samples, quantizer=quantizer)
        assert ("remedies" in result.manifest) == is_open


def test_a_failed_min_sqnr_names_a_figure_that_can_be_had(export):
    exported = export(Outlier(), normal(4, 16), count=32)
    error = exported.compile_error(flags=["--min-sqnr", "90"])
    most = re.search(r"the most that the worst output can have is ([\d.]+) dB", error)[1]
    assert exported.compile(flags=["--min-sqnr", most]).manifest["outputs"][0]["sqnr_db"] >= float(most)


def test_scores_beside_boxes_widen_the_output_alone(export):
    calibrated, used = held_out(export, Detector(), normal(1, 8, 40))
    compiled = calibrated.compile(U55)
    (output,) = compiled.manifest["outputs"]
    assert (compiled.manifest["inputs"][0]["dtype"], output["dtype"]) == ("int8", "int16")
    assert f"'{output['name']}' is int16, since 8 bits would lose the result" in compiled.stderr
    assert sqnr_db(used.expected[0][:, :, 4:], compiled.run(used.samples)[0][:, :, 4:]) > 25
    assert output["sqnr_db"] == min(part["sqnr_db"] for part in output["parts"])


def test_scores_are_found_where_the_graph_shows_no_join(export):
    class Scaled(nn.Linear):
        def forward(self, x):
            sizes, offsets = torch.tensor([640.0] * 4 + [1] * 12), torch.tensor([0.0] * 4 + [6] * 12)
            return (super().forward(x) * 3 - offsets).sigmoid() * sizes

    compiled = export(Scaled(16, 16), normal(1, 80, 16), count=16).compile()
    want, got = compiled.model.expected[0][..., 4:], compiled.outputs[0][..., 4:]
    assert compiled.manifest["outputs"][0]["dtype"] == "int16" and sqnr_db(want[want > 0.1], got[want > 0.1]) > 20


def test_each_step_of_a_sequence_has_its_answer(export):
    compiled = export(nn.Linear(16, 12), normal(1, 8, 16), count=32).compile(flags=INT8)
    agreement = np.mean(compiled.outputs[0].argmax(-1) == compiled.model.expected[0].argmax(-1))
    assert compiled.manifest["outputs"][0]["top1_agreement"] == pytest.approx(agreement, abs=0.04)


@pytest.mark.parametrize("flags", [INT8, ["--io-type", "int8"]])
def test_lost_scores_show_though_the_whole_output_is_good(export, flags):
    compiled = export(Detector(), normal(1, 8, 40)).compile(flags=flags)
    assert compiled.manifest["outputs"][0]["dtype"] == "int8"
    assert compiled.sqnr > 35 and compiled.manifest["outputs"][0]["sqnr_db"] < 10
    assert "in its part 'sigmoid'" in compiled.stderr


def test_noise_fails_unless_the_user_chose_the_scheme(export):
    exported = export(lambda x, y: (x + 1e6 * y).relu() - 1e6 * y, uniform(4, 32), uniform(4, 32))
    assert "the quantized model gives only noise" in exported.compile_error()
    assert "has an SQNR of only" in exported.compile(flags=A16).stderr


def test_sixteen_bits_do_not_break_a_budget_that_eight_meet(export):
    exported = export(Outlier(), normal(4, 16), count=32)
    room = exported.compile(U55, INT8).manifest["regions"][0]["binary_bytes"] + 64
    compiled = exported.compile(U55, ["--flash-budget", room, *rules("equalization = plain")])
    assert compiled.manifest["regions"][0]["binary_bytes"] <= room
    assert "but exceed the budget" in compiled.stderr


def test_the_figure_is_not_that_of_the_fitted_samples(export):
    """Few samples let compensated rounding fit 3-bit weights to them alone."""
    calibrated, used = held_out(export, nn.Linear(96, 64), normal(1, 96), count=24)
    compiled = calibrated.compile(flags=["--scheme", "a16w3", *rules("rounding = compensated")])
    told = compiled.manifest["outputs"][0]["sqnr_db"]
    assert compiled.sqnr > told + 2 and told == pytest.approx(measure(compiled, used), abs=1.5)
    assert compiled.manifest["sqnr_held_out"] and "held-out samples" in compiled.stdout

    plain, careful = (calibrated.compile(flags=["--scheme", "a16w3", *more]) for more in ([], ["--optimize=accuracy"]))
    assert measure(careful, used) >= measure(plain, used) - 0.1


def test_decisions_are_judged_by_the_share_that_is_equal(export):
    class Both(nn.Linear):
        def forward(self, x):
            scores = super().forward(x)
            return scores, scores.argmax(-1)

    compiled = export(Both(16, 10), normal(32, 16), count=32).compile(flags=INT8)
    scores, classes = compiled.manifest["outputs"]
    share = np.mean(compiled.outputs[1] == compiled.model.expected[1])
    assert 0.9 < share < 1 and classes["equal_share"] == pytest.approx(share, abs=0.03)
    assert scores["top1_agreement"] == pytest.approx(share, abs=0.03)
    assert re.search(r"^Top-1 .* agree with float.*\nEqual .* of float's values", compiled.stdout, re.M)
    evaluated = json.loads(armedge("eval", compiled.folder, compiled.model.samples, "--json").stdout)
    assert evaluated["outputs"][1]["equal_share"] == pytest.approx(share)


def test_clear_decisions_need_no_twenty_decibels(export):
    """Ten clusters lie far apart, and a loud feature that nothing reads leaves them few codes."""
    model = nn.Linear(41, 40, bias=False)
    model.weight.data = torch.eye(40, 41)

    def draw():
        clusters = nn.functional.one_hot(torch.randint(40, (8,)), 40) * 5.0 + torch.randn(8, 40) * 0.3
        return torch.cat([clusters, torch.rand(8, 1) * 140 - 70], 1)

    calibrated, used = held_out(export, model, draw)
    compiled = calibrated.compile()
    assert "remedies" not in compiled.manifest and 12 < compiled.manifest["outputs"][0]["sqnr_db"] < 20
    assert (compiled.run(used.samples)[0].argmax(-1) == used.expected[0].argmax(-1)).all()


def total(m, x):
    m.sum.add_(x)
    return m.sum.clone()


def test_a_stream_is_judged_to_its_end(export):
    def late_detail(m, x, y):
        m.step.add_(1)
        return torch.where(m.step > 100, (x + 40 * y) - 40 * y, x)

    exported = export(Model(late_detail, step=torch.zeros((), dtype=torch.int32)), *[normal(1, 16)] * 2, count=200)
    compiled = exported.compile(flags=INT8)
    assert sqnr_db(exported.expected[0][:90], compiled.outputs[0][:90]) > 30 > compiled.sqnr
    assert compiled.manifest["outputs"][0]["sqnr_db"] == pytest.approx(compiled.sqnr, abs=2)


def test_state_starts_anew_with_each_stream(export, tmp_path):
    exported = export(Model(total, sum=torch.zeros(1, 4)), uniform(1, 4, low=0.9), count=80)
    paths = [tmp_path / f"take {index}, {{a=b}}.npy" for index in range(4)]
    for path, steps in zip(paths, np.split(exported.inputs[0], 4), strict=True):
        np.save(path, steps)
    more = [argument for path in paths[1:] for argument in ("--calibration", path)]
    apart = dataclasses.replace(exported, samples=paths[0]).compile(flags=[*A16, *more])
    scale = apart.manifest["outputs"][0]["scale"]
    assert scale == pytest.approx(exported.compile(flags=A16).manifest["outputs"][0]["scale"] / 4, rel=0.2)

    options = {"calibration": package.Streams(paths), "quantizer": package.Quantizer("a16w8")}
    result = package.compile(exported.path, target=TOSA_INT, **options)
    assert result.manifest["outputs"][0]["scale"] == scale
