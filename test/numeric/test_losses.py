"""The losses, which serve as scores on a device."""

import math
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from harness import TOSA_FLOAT, U55, U85, Function, integers, normal, uniform
from importing import assert_matches, save

WEIGHTS = torch.tensor([0.5, 1.0, 2.0, 0.7, 1.5])


def signs(*shape):
    return lambda: torch.randn(shape).sign()


def chances(*shape):
    return lambda: torch.randn(shape).softmax(1)


def some_ignored(*shape):
    return lambda: torch.randint(5, shape).masked_fill(torch.rand(shape) < 0.2, -100)


SCORES, SAMPLES = normal(12, 5), normal(12)
LABELS = integers(12, high=5)

# Each loss takes a reduction, and has the samples on its first axis.
LOSSES = {
    "mse": (F.mse_loss, SCORES, SCORES),
    "l1": (F.l1_loss, SCORES, SCORES),
    "smooth_l1": (partial(F.smooth_l1_loss, beta=0.5), SCORES, SCORES),
    "huber": (partial(F.huber_loss, delta=1.5), SCORES, SCORES),
    "binary": (partial(F.binary_cross_entropy, weight=WEIGHTS), uniform(12, 5, low=0.02, high=0.98), uniform(12, 5)),
    "logits": (partial(F.binary_cross_entropy_with_logits, weight=WEIGHTS, pos_weight=WEIGHTS), SCORES, uniform(12, 5)),
    "kl": (F.kl_div, lambda: SCORES().log_softmax(1), lambda: F.threshold(chances(12, 5)(), 0.1, 0)),
    "kl_of_logs": (partial(F.kl_div, log_target=True), SCORES, uniform(12, 5, low=-3, high=0)),
    "poisson": (partial(F.poisson_nll_loss, full=True), uniform(12, 5), uniform(12, 5, high=6)),
    "poisson_of_rates": (partial(F.poisson_nll_loss, log_input=False), uniform(12, 5, low=0.1), uniform(12, 5)),
    "gaussian": (partial(F.gaussian_nll_loss, var=0.5, full=True), SCORES, SCORES),
    "nll": (partial(F.nll_loss, weight=WEIGHTS, ignore_index=2), SCORES, LABELS),
    "cross_entropy": (F.cross_entropy, normal(12, 5, 3), some_ignored(12, 3)),
    "smoothed": (partial(F.cross_entropy, weight=WEIGHTS, label_smoothing=0.2), SCORES, some_ignored(12)),
    "soft_labels": (partial(F.cross_entropy, weight=WEIGHTS, label_smoothing=0.2), normal(12, 5, 3), chances(12, 5, 3)),
    "soft_margin": (F.soft_margin_loss, SCORES, signs(12, 5)),
    "ranking": (partial(F.margin_ranking_loss, margin=0.3), SAMPLES, SAMPLES, signs(12)),
    "hinge": (partial(F.hinge_embedding_loss, margin=0.7), SCORES, signs(12, 5)),
    "cosine": (partial(F.cosine_embedding_loss, margin=0.1), SCORES, SCORES, signs(12)),
    "triplet": (partial(F.triplet_margin_loss, swap=True), SCORES, SCORES, SCORES),
    "multi_margin": (partial(F.multi_margin_loss, p=2, margin=0.5, weight=WEIGHTS), SCORES, LABELS),
    "multilabel": (F.multilabel_margin_loss, SCORES, integers(12, 5, low=-1, high=5)),
    "multilabel_soft": (F.multilabel_soft_margin_loss, SCORES, uniform(12, 5)),
}


def combine(names, reductions):
    """One model for these losses, and the generators of its inputs."""

    def model(*inputs):
        rest, results = iter(inputs), {}
        for name in names:
            loss, *generators = LOSSES[name]
            own = [next(rest) for _ in generators]
            results[name] = [loss(*own, reduction=reduction) for reduction in reductions]
        return results

    return Function(model), [generator for name in names for generator in LOSSES[name][1:]]


@pytest.mark.filterwarnings("ignore:reduction")
def test_every_reduction(tmp_path):
    model, generators = combine(LOSSES, ["none", "mean", "sum"])
    inputs = [generate() for generate in generators]
    assert_matches(save(tmp_path, model, *inputs), model, *inputs)


def test_dynamic_batch(check):
    model, generators = combine(["smoothed", "multilabel", "triplet"], ["mean"])
    check(model, *generators, target=TOSA_FLOAT, dynamic_shapes=[tuple({0: torch.export.Dim.AUTO} for _ in generators)])


def test_single_samples_and_edges(tmp_path):
    def model(x, label, labels, sure):
        masked = x.masked_fill(labels == 1, -math.inf)
        return {
            "classes": [F.cross_entropy(x, label, reduction="none"), F.cross_entropy(x, x.softmax(0))],
            "margins": [F.multi_margin_loss(x, label), F.multilabel_margin_loss(x, labels)],
            "vectors": [F.cosine_embedding_loss(x, x * x, label - 2), F.triplet_margin_loss(x, -x, x * x, p=1)],
            "masked": F.cross_entropy(masked, label),
            "ignored": F.nll_loss(x, label, ignore_index=3),
            "certain": F.binary_cross_entropy(sure, sure.flip(0), reduction="none"),
            "far": F.binary_cross_entropy_with_logits(x * 1000, sure, reduction="none"),
            "sharp": F.smooth_l1_loss(x, sure, beta=0),
        }

    inputs = torch.randn(5), torch.tensor(3), torch.tensor([2, 2, 1, -1, 0]), torch.tensor([0.0, 1, 1, 0, 1])
    assert_matches(save(tmp_path, Function(model), *inputs), Function(model), *inputs)


@pytest.mark.filterwarnings("ignore:reduction")
@pytest.mark.parametrize("target", [U55, U85])
@pytest.mark.parametrize("part", range(3))
def test_on_the_npu(check, part, target):
    model, generators = combine(list(LOSSES)[part::3], ["none", "mean"])
    check(model, *generators, target=target, flags=["--scheme", "int8"], count=16)
