"""Schemes, rules, calibration and the search for an SQNR, through `armedge compile`."""

import re

import numpy as np
import pytest
import torch
from harness import TOSA_INT, U55, U85, armedge, armedge_error, normal, rules, sqnr_db, uniform
from pt2e import Converted, Dense, rounded, rounded16
from torch import nn

IMAGE = normal(1, 4, 8, 8)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(4, 8, 3, padding=1), nn.ReLU())
        self.body = nn.Conv2d(8, 8, 3, padding=1, groups=8)
        self.gate = nn.Tanh()
        self.head = nn.Linear(64, 6)

    def forward(self, x):
        x = self.stem(x)
        x = torch.cat([self.gate(self.body(x)) + x, x], 1)
        return self.head(nn.functional.avg_pool2d(x, 4).flatten(1))


def test_schemes_trade_accuracy(export):
    model = export(Net(), IMAGE)
    schemes = {"a8w2": 2, "a8w4 per-tensor": 12, "a8w4": 15, "int8": 32, "a16w8": 40}
    results = [model.compile(flags=["--scheme", scheme]).verify(least) for scheme, least in schemes.items()]
    assert results[0].sqnr < results[2].sqnr < results[3].sqnr < results[4].sqnr
    assert [result.manifest["inputs"][0]["dtype"] for result in results[-2:]] == ["int8", "int16"]
    assert np.abs(results[-1].outputs[0]).max() / results[-1].manifest["outputs"][0]["scale"] > 2**13


@pytest.mark.parametrize("target", [U55, U85])
def test_mixed_schemes(export, target):
    flags = rules("module stem = a8w4", "module-type Tanh = a16w8", "module head = a16w6 per-tensor")
    result = export(Net(), IMAGE).compile(target, flags).verify(15)
    assert [result.manifest[side][0]["dtype"] for side in ("inputs", "outputs")] == ["int8", "int16"]


def test_float_rules_and_reports(export, tmp_path):
    config = tmp_path / "my rules.txt"
    config.write_text("module gate = float\r\nmodule haed = a16w8\r\nio x = float\r\n", encoding="utf-8-sig")
    flags = ["--quant-config", config, "--quant-report", "detail"]
    result = export(Net(), IMAGE).compile(flags=flags).verify(30, split=True)
    assert [op["layer"] for op in result.manifest["cpu_ops"]] == ["gate"]
    assert result.manifest["inputs"][0]["dtype"] == "float32"
    assert "my rules.txt:2: module 'haed' matches nothing in the model; did you mean 'head'" in result.stderr
    assert "float and not decomposed: tanh\n" in result.stderr
    assert "[conv2d, relu] in stem.0: int8, int8 per channel -> int8" in result.stderr
    assert "not annotated: 1 (tanh)" in result.stderr


def test_decomposition_inherits_its_rule(export):
    model = export(nn.Sequential(nn.PReLU(4), nn.Flatten()), IMAGE)
    assert model.compile(flags=rules("operator prelu = a16w8")).verify().sqnr > model.compile().sqnr + 20


def test_fused_relu_clamps_in_a_shared_range(check):
    class Joined(nn.Conv2d):
        def forward(self, x):
            return torch.cat([super().forward(x).relu(), x], 1)

    assert check(Joined(4, 4, 1), IMAGE).outputs[0][:, :, :4].min() == 0


@pytest.mark.parametrize("depth", [-1e4, torch.finfo(torch.float32).min, -torch.inf])
def test_masks_keep_scores_fine(check, depth):
    hidden = torch.ones(8, 8).triu(1).bool()
    mask = torch.zeros(8, 8).masked_fill(hidden, depth)

    def attend(x):
        return (x + mask).softmax(-1), (x * 0.5).masked_fill(hidden, depth).softmax(-1)

    check(attend, normal(1, 8, 8), min_sqnr=30)


@pytest.mark.parametrize(("depth", "scheme"), [(-1e6, "int8"), (-1e9, "int8"), (-1e9, "a16w8"), (-1e30, "int8")])
def test_masks_keep_outputs_fine(export, depth, scheme):
    banned = torch.tensor([0, depth, 0, 0, 0, 0, depth, 0])
    weight = torch.randn(8, 8)

    def choose(x, keep):
        return (
            *(x.masked_fill(keep == 0, depth), x.masked_fill(keep == 0, -depth)),
            *(x.masked_fill(keep == 0, depth).log_softmax(-1), (x.masked_fill(keep == 0, depth) / 3).log_softmax(-1)),
            *(x + (1 - keep) * depth, x - (1 - keep) * -depth, x * 2 + banned),
            *(nn.functional.linear(x, weight, banned), nn.functional.pad(x, (0, 2), value=depth)),
        )

    model = export(choose, normal(4, 8), lambda: (torch.rand(4, 8) > torch.linspace(0, 0.5, 8)).float())
    result = model.compile(flags=["--scheme", scheme])
    result.assert_matches_reference_model()
    for want, got, port in zip(model.expected, result.outputs, result.manifest["outputs"], strict=True):
        kept = np.abs(want) < 900
        assert sqnr_db(want[kept], got[kept]) > (27 if scheme == "int8" else 45), port["name"]
        assert 22 < port["sqnr_db"] < sqnr_db(want[kept], got[kept]) + 1
        assert got[~kept].max() <= got[kept].min() or got[~kept].min() >= got[kept].max()
    warnings = 0 if depth == -1e30 else len(model.expected)
    assert result.stderr.count("warning") == result.stderr.count("an output has a mask of") == warnings


CAUSAL = torch.full((8, 8), -1e9).triu(1)


def padding():
    """As 0 and -1e9. The last rows are padding too, and so wholly masked."""
    keep = (torch.arange(8) < torch.randint(3, 8, ())).float()
    return (1 - keep[:, None] * keep) * -1e9


@pytest.mark.parametrize(
    "function",
    [
        lambda x, mask: (x + mask).clamp(-5e4, 5e4).softmax(-1),
        lambda x, mask: torch.minimum(x, 2 * mask + 1e9).softmax(-1),
        lambda x, mask: x.masked_fill(mask < 0, -500).softmax(-1),
        lambda x, mask: x / 20 + mask / 2,
        lambda x, mask: torch.where(mask < 0, x - 1e9, x),
        lambda x, mask: torch.where(mask < 0, -1e9 * torch.ones_like(x), x),
        lambda x, mask: (x + (CAUSAL - torch.arange(8) / 10)).log_softmax(-1).masked_fill(mask < 0, -1e9),
        lambda x, mask: torch.cond(x.sum() > 0, lambda x, mask: x + mask, lambda x, mask: mask - x, (x, mask)),
    ],
)
def test_ways_to_write_a_mask(export, function):
    model = export(function, normal(8, 8), padding)
    result, want = model.compile(), model.expected[0]
    kept = (model.inputs[1] == 0) & (want > -1000)
    assert sqnr_db(want[kept], result.outputs[0][kept]) > 30
    assert 25 < result.manifest["outputs"][0]["sqnr_db"] < 50


def test_deep_quantities_keep_their_values(export):
    def function(x):
        return torch.cat([x, torch.full((4, 1), 1013)], 1), x * 2 + 1

    result = export(function, lambda: torch.randn(4, 2) + torch.tensor([0, -2e4])).compile(flags=["--scheme", "a16w8"])
    for got, want in zip(result.outputs, result.model.expected, strict=True):
        np.testing.assert_allclose(got, want, atol=2)


def test_embedding_keeps_large_rows_that_no_sample_looks_up(export, tmp_path):
    table = nn.Embedding.from_pretrained(torch.linspace(0, 5000, 50)[:, None])
    result = export(table, lambda: torch.randint(5, (4,))).compile()
    np.save(tmp_path / "later.npy", [[49, 30, 12, 0]])
    np.testing.assert_allclose(result.run(tmp_path / "later.npy")[0][0], table.weight[[49, 30, 12, 0]], atol=15)


def test_mask_from_a_table_keeps_its_input_fine(check):
    check(lambda x: torch.where(x < -1, -1e9, x).softmax(-1), lambda: torch.randint(-4, 8, (4, 8)) / 2 + 0.25)


@pytest.mark.parametrize("scheme", ["int8", "a16w8"])
def test_large_offset_is_no_mask(export, scheme):
    def function(x):
        masked = x.masked_fill(torch.arange(4) == 0, -1e4)
        return x + torch.tensor([0, 0, 1013, 0]), x + torch.tensor([0, -1500, 0, 0]), torch.cat([masked, x + 5000], 1)

    result = export(function, normal(1, 4)).compile(flags=["--scheme", scheme])
    for got, want in zip(result.outputs, result.model.expected, strict=True):
        np.testing.assert_allclose(got, want, atol=0.01 * np.abs(want).max())


def test_large_quantity_is_no_mask(export):
    means = torch.tensor([-1e5, 20])
    result = export(lambda x: x * 5 + means, normal(8, 2)).compile(flags=["--scheme", "int8"]).verify(40)
    assert "has an SQNR of only" in result.stderr


def test_large_values_that_erase_the_others_are_warned_of(export):
    model = export(lambda x, far: x + 2000 * far, normal(4, 8), lambda: (torch.rand(4, 8) > 0.5).float())
    assert "has an SQNR of only" in model.compile(flags=["--scheme", "int8"]).verify(40).stderr


def test_mask_leaves_an_argmax_right(export):
    model = export(lambda x: x.masked_fill(torch.arange(8) < 2, -1e9).argmax(-1), normal(16, 8))
    assert (model.compile().outputs[0] == model.expected[0]).mean() > 0.95


@pytest.mark.parametrize("depth", [-1e9, -torch.inf])
def test_mask_in_an_output_is_no_noise(export, depth):
    class Masked(nn.Linear):
        def forward(self, x):
            return super().forward(x).masked_fill(torch.arange(8) == 7, depth)

    model = export(Masked(16, 8), normal(4, 16))
    assert "100% from layer 'linear'" in model.compile(flags=["--scheme", "a8w2"]).stderr


def test_mask_in_an_output_earns_it_no_rule(export):
    class Outlier(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.second = nn.Linear(16, 16), nn.Linear(16, 8)
            self.first.weight.data[0] *= 40
            self.second.weight.data[:, 0] = 0

        def forward(self, x):
            return self.second(nn.functional.silu(self.first(x))).masked_fill(torch.arange(8) == 7, -1e9)

    result = export(Outlier(), normal(4, 16)).compile(flags=["--min-sqnr", "20", *rules("equalization = plain")])
    chosen = (result.folder / "quant-rules.txt").read_text().splitlines()
    assert [rule.split()[0] for rule in chosen if rule.endswith("a16w8")] == ["node"]


def test_saturated_value_stays_below_a_far_threshold(export, tmp_path):
    limits = torch.tensor([0.5, 1e4, torch.inf, -1e4])

    def compare(x):
        return x < limits, x >= limits, limits < x, x == limits, x != limits, x > 1.1, x > -1e9

    result = export(compare, uniform(8, 4, low=-1)).compile()
    later = torch.tensor([-20.0, 20]).repeat(4)[:, None].expand(8, 4)
    np.save(tmp_path / "later.npy", later[None])
    for want, got in zip(compare(later), result.run(tmp_path / "later.npy"), strict=True):
        np.testing.assert_array_equal(got[0], want)
    assert "compares with" not in result.stderr


def test_mask_lies_beyond_a_far_threshold(check):
    def find(x):
        masked = x.masked_fill(torch.arange(8) > 5, -torch.inf)
        return masked < -1e4, masked >= -1e4, masked == -torch.inf

    check(find, normal(4, 8), min_sqnr=np.inf)


def test_small_members_of_a_cluster_are_not_flattened(export):
    def detect(boxes, logits):
        scores = logits.sigmoid()
        joined = torch.cat([640 * boxes, scores], 1)
        return joined, scores, joined[:, 4:] + 0.5

    export(detect, uniform(1, 4, 10), normal(1, 6, 10)).compile().verify(35)


def test_flattened_output_is_a_warning_with_its_remedy(export):
    model = export(lambda a, b: torch.cat([640 * a, b.sigmoid()], 1), uniform(1, 4, 10), normal(1, 6, 10))
    (remedy,) = re.findall(r"by the rule '(.*)'", model.compile(flags=["--scheme", "int8"]).stderr)
    result = model.compile(flags=rules(remedy)).verify()
    assert sqnr_db(model.expected[0][:, :, 4:], result.outputs[0][:, :, 4:]) > 30
    assert "warning" not in result.stderr


def test_large_bias_beside_tiny_weights(check):
    layer = nn.Linear(8, 4)
    layer.weight.data[0] *= 1e-9
    layer.weight.data[1] = 0
    check(layer, normal(4, 8), min_sqnr=35)


def test_large_bias_beside_a_long_sum(check):
    """Each fits the accumulator, but not both."""
    layer = nn.Linear(40_000, 2)
    layer.weight.data.fill_(1)
    layer.bias.data.fill_(33_000)
    check(layer, lambda: (torch.rand(1, 40_000) > 0.01).float(), target=U55, min_sqnr=40)


def test_output_that_turns_out_constant(check):
    class Tail(nn.Module):
        def __init__(self):
            super().__init__()
            self.rows = nn.Parameter(torch.randn(1, 4, 3, 8))
            self.project = nn.ConvTranspose2d(4, 16, 2, stride=2)

        def forward(self, x):
            return self.project(torch.cat([x, self.rows], 2)[:, :, 9:])

    check(Tail(), IMAGE, target=U55, flags=["--io-type", "int8"])


def test_weight_of_zeros_keeps_its_bias(check):
    layer = nn.Linear(8, 4)
    layer.weight.data.zero_()
    check(layer, normal(1, 8, std=3000), min_sqnr=40)


@pytest.mark.parametrize("depth", [-1e9, -torch.inf])
def test_bias_that_bans_a_class(export, depth):
    layer = nn.Linear(8, 4)
    layer.bias.data[0] = depth
    model = export(nn.Sequential(layer, nn.Softmax(-1)), normal(8, 8))
    for scheme, least in {"int8 per-tensor": 33, "a16w8": 45}.items():
        model.compile(flags=["--scheme", scheme]).verify(least)


def test_uneven_channels_are_equalized(check):
    first, second = nn.Conv2d(4, 8, 1, bias=False), nn.Conv2d(8, 8, 3, groups=8, bias=False)
    gains = torch.logspace(0, 2, 8).view(8, 1, 1, 1)
    first.weight.data *= gains
    second.weight.data /= gains
    check(nn.Sequential(first, nn.ReLU(), second), IMAGE, min_sqnr=30)


def test_equalization_keeps_a_sum_clear_of_a_clamp(check):
    first, second = nn.Conv2d(8, 8, 1, bias=False), nn.Conv2d(8, 4, 1)
    gains = torch.tensor([1] + [0.02] * 7)
    first.weight.data *= gains.view(8, 1, 1, 1)
    second.weight.data /= gains.view(1, 8, 1, 1)
    layers = [first, nn.ReLU(), nn.AvgPool2d((128, 1), divisor_override=1), nn.ReLU6(), second]
    check(nn.Sequential(*layers), normal(1, 8, 128, 1), min_sqnr=28)


@pytest.mark.parametrize(("activation", "classes"), [(nn.ReLU6, list(range(8)) * 8), (nn.ReLU, list(range(7)) * 2)])
def test_equalization_heeds_channels_that_few_samples_excite(check, activation, classes):
    model = nn.Sequential(nn.Conv1d(8, 8, 1, bias=False), activation(), nn.Conv1d(8, 4, 1))
    model[0].weight.data = torch.eye(8)[:, :, None].clone()
    model[2].weight.data[:, 0] *= 0.05
    loud = iter(classes)

    def draw():
        x = torch.randn(1, 8, 64) * 0.03
        x[0, next(loud)] *= 30
        return x

    check(model, draw, count=len(classes), min_sqnr=31)


def test_optimize_accuracy_rounds_weights_better(export):
    def smooth():
        return nn.functional.interpolate(torch.randn(1, 4, 3, 3), 12, mode="bilinear")

    layers = nn.Sequential(nn.Conv2d(4, 8, 3, 2, 1), nn.ReLU(), nn.Conv2d(8, 8, 3, groups=2), nn.Linear(4, 4))
    model = export(layers, smooth, count=32)
    plain, better = (model.compile(flags=["--scheme", "a8w4", *more]) for more in ([], ["--optimize", "accuracy"]))
    assert better.verify(15).sqnr > plain.sqnr + 1


def test_result_does_not_depend_on_threads(export, tmp_path):
    model = export(Net(), IMAGE, count=20)
    for threads in ("1", "3"):
        armedge(*model.compile_arguments(tmp_path / threads, flags=["--optimize", "accuracy", "--threads", threads]))
    assert (tmp_path / "1" / "npu0.tosa").read_bytes() == (tmp_path / "3" / "npu0.tosa").read_bytes()


class Outlier(nn.Module):
    """One channel of the hidden tensor is large, and only `narrow` reads the others beside it."""

    def __init__(self):
        super().__init__()
        self.enter, self.narrow, self.leave = nn.Linear(16, 16), nn.Linear(16, 16), nn.Linear(16, 16)
        self.offset = nn.Parameter(torch.eye(16)[0] * 200)
        self.narrow.weight.data[:, 0] = 0

    def forward(self, x):
        return self.leave(self.narrow(self.enter(x).tanh() + self.offset).tanh())


def test_poor_sqnr_names_its_layer_and_min_sqnr_mends_it(export):
    model = export(Outlier(), normal(4, 16), count=16)
    warning = model.compile(flags=["--scheme", "int8"]).stderr
    assert re.search(r"SQNR of only .*leave out --scheme.*\n.* about (9\d|100)% from layer 'narrow'", warning)

    result = model.compile(flags=["--min-sqnr", "30", *rules("module leave = a8w7")]).verify(30)
    chosen = result.folder / "quant-rules.txt"
    assert [line for line in chosen.read_text().splitlines() if line.startswith(("module", "node"))] == [
        "module leave = a8w7",
        "node linear_1 = a16w8",
    ]
    again = model.compile(flags=["--quant-config", chosen])
    assert (again.folder / "npu0.tosa").read_bytes() == (result.folder / "npu0.tosa").read_bytes()

    assert "cannot reach an SQNR of 90.0 dB" in model.compile_error(flags=["--min-sqnr", "90"])
    assert "your rules" in model.compile_error(flags=["--min-sqnr", "30", *rules("module narrow = int8")])


def test_pt2e_model_needs_no_samples_and_keeps_its_scales(export, tmp_path):
    model = export(Converted(channels=4), IMAGE)
    result = model.compile().verify(40)
    ports = [result.manifest[side][0] for side in ("inputs", "outputs")]
    assert [(port["scale"], port["zero_point"]) for port in ports] == [(0.03125, 3), (0.00390625, -128)]
    armedge("compile", model.path, "--target", TOSA_INT, "-o", tmp_path / "bare")
    assert (tmp_path / "bare" / "npu0.tosa").read_bytes() == (result.folder / "npu0.tosa").read_bytes()


def test_pt2e_limits_are_kept(check):
    def narrow(layer, x):
        inner = rounded(layer(rounded(x, 0.03, 0, -32, 31)), 0.0107, 64, 0, 127, torch.uint8)
        return rounded(inner.tanh(), 0.03, 0, -8, 7)

    check(Dense(narrow), normal(8, 8), target=U55, min_sqnr=45)


def test_pt2e_result_with_several_scales(export):
    def twice(layer, x):
        y, z = layer(rounded(x, 0.03)), layer(rounded(x, 0.011)).relu()
        return rounded(y, 0.0053), rounded(y, 0.5), rounded(y.flip(0), 0.11), rounded(z, 0.3), rounded(z, 0.0053)

    export(Dense(twice), normal(8, 8)).compile().verify(40)


@pytest.mark.parametrize("target", [TOSA_INT, U55, U85])
def test_pt2e_scales_far_apart_saturate(export, target):
    def combine(x, mask):
        # 8-bit terms often cancel. Powers of two keep PyTorch's sums of them exact on every processor.
        narrow, wide = rounded(x, 2**-5), rounded16(x, 2**-13)
        coarse, deep = rounded(mask, 2**22, 127), rounded16(mask, 1e9 / 32767)
        return (
            *(rounded(narrow + coarse, 0.07), rounded(coarse - narrow, 0.07), rounded16(wide + deep, 2**-12)),
            *(
                rounded16(wide * deep, 1),
                rounded16(wide * rounded16(wide.flip(0), 2**-13), 2**-28),
                rounded16(wide, 2**-29),
            ),
            *(rounded(narrow @ coarse.t(), 0.1), rounded16(wide @ deep.t(), 1)),
        )

    def project(layer, x):
        return rounded(layer(rounded(x, 0.03)), 0.02), rounded16(layer(rounded16(x, 2**-13)), 2**-13)

    export(combine, normal(8, 8), lambda: (torch.rand(8, 8) < 0.3) * -1e9).compile(target).verify(40)
    export(Dense(project, scales=(0.0031, 1e4, 0.002, 30)), normal(8, 8)).compile(target).verify(45)


def test_bad_options(export, tmp_path):
    model = export(nn.Linear(2, 2), normal(1, 2))
    assert "--calibration" in armedge_error("compile", model.path, "--target", TOSA_INT, "-o", tmp_path / "out")
    for flag, value in [
        ("--scheme", "int4"),
        ("--observer", "mse"),
        ("--optimize", "luck"),
        ("--quant-report", "all"),
        ("--min-sqnr", "high"),
    ]:
        assert f"'{value}'" in model.compile_error(flags=[flag, value])


def test_no_room_is_left_beyond_what_a_function_can_give(export):
    result = export(lambda x: (x.softmax(-1), x.sigmoid()), normal(4, 3, std=6)).compile().verify()
    for output in result.manifest["outputs"]:
        assert output["scale"] == pytest.approx(1 / 255, rel=1e-3)


def test_scores_that_are_joined_with_boxes(export):
    def decode(x):
        boxes, scores = x.sigmoid().split((4, 2), -1)
        return torch.cat([(boxes * 2) ** 2 * 80, scores], -1)

    assert (
        "joins tensors of very different ranges"
        in export(decode, normal(1, 10, 6)).compile(flags=["--scheme", "int8"]).stderr
    )


def test_int16_table_keeps_its_input_apart_from_a_wide_join(check):
    check(lambda x, y: (torch.cat([x, 100 * y]), x * x), normal(64), normal(64), flags=["--scheme=a16w8"], min_sqnr=70)


@pytest.mark.parametrize(("decay", "grows"), [(1, True), (0.5, False)])
def test_state_that_keeps_growing(export, decay, grows):
    class Counter(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("frames", torch.zeros(1))

        def forward(self, x):
            self.frames.copy_(decay * self.frames + 1)
            return x * self.frames

    stderr = export(Counter(), normal(1, 8), count=16).compile().stderr
    assert ("state 'frames' still grows" in stderr) == grows
