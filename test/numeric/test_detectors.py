"""Suppression, and the place and accuracy of a detector's tail."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from detectors import Detector, batched_nms, best_pairs, nms, pad_rows, suppressed
from harness import TOSA_FLOAT, U55, U85, Function, integers, normal, uniform

import armedge

K = 10


def draw_boxes():
    corners = torch.rand(40, 2) * 6
    return torch.cat([corners, corners + 2 + torch.rand(40, 2) * 3], 1)


def draw_scores():
    """With ties, and so low in some samples that few pass a threshold, or none."""
    return (torch.rand(40) * 16).round() / 16 * torch.rand(())


CANDIDATES = (draw_boxes, draw_scores, integers(40, high=3))


def padded_forms(boxes, scores, classes):
    keep = nms(boxes, scores, 0.2)[:K]
    count, written = keep.shape[0], boxes.new_zeros(K, 5)
    written[:count, :4], written[:count, 4] = boxes[keep], scores[keep]
    joined = torch.cat([boxes.index_select(0, keep), boxes.new_ones(K - count, 4)])
    filled = torch.cat([nms(boxes, scores, 0.1), classes.new_full((K,), -7)])[:K]
    extended = F.pad(scores[keep], (0, K), value=0.5)[:K]
    gathered = pad_rows(boxes.gather(0, keep[:, None].expand(-1, 4)), K)
    apart = pad_rows(batched_nms(boxes, scores, classes, 0.1)[: 3 * K], 3 * K, -1)
    return written, joined, filled, extended, gathered, apart, torch.arange(K) < count, torch.tensor(count)


def masked_forms(boxes, scores, classes):
    passes = scores > 0.3
    keep = nms(boxes[passes], scores[passes], 0.3)[:K]
    (places,) = torch.where(passes)
    rows = torch.stack([scores.masked_select(passes)[keep], classes[places][keep].float()], 1)
    pairs = (boxes > 9).nonzero()[:K]
    ranked = scores[passes].argsort(stable=True, descending=True)[1:K]
    padded = [pad_rows(x, K) for x in (keep, rows, rows[rows[:, 1] > 0], pairs, ranked)]
    return *padded, rows.sum(0), pad_rows(boxes[passes][-keep - 1], K)


@pytest.mark.parametrize("function", [padded_forms, masked_forms])
def test_forms_equal_pytorch(export, function):
    model = export(function, *CANDIDATES, count=12)
    for got, want in zip(model.compile(TOSA_FLOAT).outputs, model.expected, strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-6)


def test_output_of_no_fixed_size_is_padded(export):
    def detect(boxes, scores, classes):
        keep = nms(boxes, scores, 0.05)[:K]
        return keep, boxes[keep]

    model = export(detect, *CANDIDATES, count=1)
    keep, boxes = (x[0] for x in model.expected)
    got_keep, got_boxes = (x[0] for x in model.compile(TOSA_FLOAT).outputs)
    assert len(keep) < K
    np.testing.assert_equal(got_keep, np.pad(keep, (0, K - len(keep)), constant_values=-1))
    np.testing.assert_equal(got_boxes, np.pad(boxes, ((0, K - len(keep)), (0, 0))))


def test_other_forms_are_told_what_to_write(export):
    def detect(boxes, scores, classes):
        return nms(boxes[classes > 0], scores[classes > 0], 0.5)[:K].float().mean()

    error = export(detect, *CANDIDATES).compile_error()
    assert "1 operator cannot be compiled" in error
    assert "aten.mean" in error
    assert "F.pad(boxes[keep], (0, 0, 0, K - keep.shape[0]))" in error


@pytest.mark.parametrize("target", [U55, U85])
@pytest.mark.parametrize("tail", [best_pairs, suppressed])
def test_tail_stays_on_the_cpu_and_keeps_its_accuracy(export, tail, target):
    detector = Detector(tail)
    model = export(detector, *Detector.inputs, count=16)
    compiled = model.compile(target)
    (region,), (output,) = compiled.manifest["regions"], compiled.manifest["outputs"]
    assert region["cycles"] < 60_000
    assert compiled.stderr.count("stays on the CPU") <= 3
    assert output["dtype"] == "float32"
    assert output["sqnr_db"] > 25

    # Noise reorders the rows, so each is held against the nearest box of the float head.
    for image, want, got in zip(model.inputs[0], model.expected[0], compiled.outputs[0], strict=True):
        head = detector.head(torch.from_numpy(image))[0].T.detach().numpy()
        assert abs((got[0, :, 4] > 0).sum() - (want[0, :, 4] > 0).sum()) <= 2
        assert np.abs(got[0, 0, 4] - want[0, 0, 4]) < 0.03
        for *box, score, label in got[0][got[0, :, 4] > 0]:
            nearest = head[np.abs(head[:, :4] - box).max(1).argmin()]
            assert np.abs(nearest[:4] - box).max() < 3
            assert label in range(5)
            assert abs(nearest[4 + int(label)] - score) < 0.03


def as_rows(boxes, scores, pick):
    scores, classes = scores.max(1)
    keep = pick(boxes, scores)
    return torch.cat([boxes[keep], scores[keep, None], classes[keep, None].float()], 1)


def mask_and_suppress(rows):
    rows = rows[rows[:, 4:].amax(1) > 0.1]
    return pad_rows(as_rows(rows[:, :4], rows[:, 4:], lambda boxes, scores: nms(boxes, scores, 0.5)[:K]), K)


def joined_levels(boxes, scores):
    levels = zip(boxes.chunk(2, 1), scores.chunk(2, 1), strict=True)
    return mask_and_suppress(torch.cat([torch.cat([b[..., :2], b[..., 2:] + 9, s], 2) for b, s in levels], 1)[0])


def written_in_place(boxes, scores):
    rows = torch.cat([boxes, scores], 2)
    rows[..., :4] = rows[..., :4] * 2
    return mask_and_suppress(rows[0])


def scaled_together(boxes, scores):
    return mask_and_suppress(torch.cat([boxes, scores], 2)[0] * torch.tensor([2.0] * 4 + [1.0] * 5))


def decoded_last(boxes, scores):
    best, pairs = (scores - 1).flatten().topk(20)
    return torch.cat([(boxes[0][pairs // 5] / 256).sigmoid() * 600, best.exp()[:, None]], 1)


def few_ahead_of_suppression(boxes, scores):
    rows = as_rows(boxes[0], scores[0], lambda boxes, scores: scores.topk(16).indices)
    return pad_rows(rows[nms(rows[:, :4], rows[:, 4], 0.5)[:K]], K)


@pytest.mark.parametrize(
    "tail", [joined_levels, written_in_place, scaled_together, decoded_last, few_ahead_of_suppression]
)
def test_scores_never_take_the_scale_of_boxes(export, tail):
    model = export(Detector(tail), *Detector.inputs, count=16)
    compiled = model.compile(U55, ["--scheme", "int8"])
    np.testing.assert_allclose(compiled.outputs[0][:, 0, 4], model.expected[0][:, 0, 4], atol=0.03)
    assert compiled.manifest["outputs"][0]["sqnr_db"] > 25
    assert sum(region["cycles"] for region in compiled.manifest["regions"]) < 30_000


def few_best(boxes, scores):
    return as_rows(boxes[0], scores[0], lambda boxes, scores: scores.topk(3).indices)


def few_whole_rows(boxes, scores):
    rows = torch.cat([boxes, scores], 2)[0]
    return rows[rows[:, 4].argsort(descending=True)[:3]]


@pytest.mark.parametrize("tail", [few_best, few_whole_rows])
def test_short_topk_stays_on_the_npu_and_is_judged_by_its_head(export, tail):
    model = export(Detector(tail), *Detector.inputs, count=16)
    assert model.compile(flags=["--scheme", "int8"]).manifest["outputs"][0]["sqnr_db"] < 5
    compiled = model.compile(U55, ["--emit", "tflite"])
    assert compiled.manifest["outputs"][0]["sqnr_db"] > 20
    np.testing.assert_allclose(compiled.outputs[0][:, 0, 4], model.expected[0][:, 0, 4], atol=0.03)


def test_slices_of_joins_keep_their_values(export):
    def pick(x, y):
        rows = torch.cat([torch.cat([x, y], 2), torch.cat([y, x], 2)], 1)
        rows[:, :, 2:5] = rows[:, :, 4:7] * torch.tensor([1.0, -1.0, 0.5])
        rows[:, 1:3] = rows[:, 5:7]
        rows[:, :, 0:4:2] = y[:, :1, :2]
        rows = -rows[0].T
        return rows[1:7:2], rows[3:][1:4], rows[4:, 2:9], y.flatten().topk(20).values

    model = export(pick, uniform(1, 6, 3), uniform(1, 6, 5), count=4)
    for got, want in zip(model.compile(flags=["--scheme", "int8"]).outputs, model.expected, strict=True):
        np.testing.assert_allclose(got, want, atol=0.02)


def test_suppression_is_offered_only_c(export):
    error = export(Detector(suppressed), *Detector.inputs).compile_error(U55, ["--emit", "tflite", "--scheme", "int8"])
    assert "; or use --emit c, or end the model" in error


def test_rows_that_are_joined_ahead_of_the_tail_keep_their_scales(export):
    def detect(boxes, scores, classes):
        rows = torch.cat([boxes * 60, (scores + scores)[:, None], classes[:, None].float()], 1)
        return pad_rows(rows[batched_nms(rows[:, :4], rows[:, 4], rows[:, 5], 1.0)[:40]], 40)

    model = export(detect, draw_boxes, uniform(40), integers(40, high=80))
    (got,), (want,) = model.compile(U55).outputs, model.expected
    np.testing.assert_allclose(got[..., 4], want[..., 4], atol=0.02)
    np.testing.assert_equal(np.sort(got[..., 5]), np.sort(want[..., 5]))


@pytest.mark.parametrize(("target", "gathers_on_cpu"), [(U55, True), (U85, False)])
def test_layers_after_a_selection_return_to_the_npu(export, target, gathers_on_cpu):
    weight = torch.randn(8, 64)

    def refine(x):
        x = x + x
        return F.linear(x[x[:, 0].topk(100).indices], weight)

    manifest = export(refine, normal(200, 64), count=2).compile(target, ["--scheme", "int8"]).manifest
    on_cpu = {row["op"] for row in manifest["cpu_ops"]}
    assert len(manifest["regions"]) == 2
    assert on_cpu == ({"aten.topk", "aten.index"} if gathers_on_cpu else {"aten.topk"})


def test_require_npu_blames_only_the_selection(export):
    error = export(Detector(best_pairs), *Detector.inputs).compile_error(U85, ["--require-npu"])
    assert all("aten.topk" in line for line in error.splitlines() if "error: " in line)


@pytest.mark.filterwarnings("ignore::armedge.CompileWarning")
def test_training_keeps_the_suppression_in_float():
    def detect(boxes, scores, features):
        passes = scores > 0.1
        return pad_rows(boxes[passes][nms(boxes[passes], scores[passes], 0.2)[:K]], K), features + features

    # No rounding moves these scores across the threshold.
    inputs = (draw_boxes(), torch.randperm(40) % 2.0, torch.randn(4))
    prepared = armedge.prepare_qat(Function(detect), inputs, target=U55)
    want = detect(*inputs)[0]
    torch.testing.assert_close(prepared(*inputs)[0], want)
    got, _ = armedge.compile(prepared.eval(), target=U55).run(*inputs)
    np.testing.assert_equal(np.squeeze(got), want.numpy())
