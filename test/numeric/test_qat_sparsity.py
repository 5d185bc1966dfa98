"""Training with the scheme option `sparse`."""

import copy

import pytest
import torch
import torch.nn.functional as F
from harness import U85
from test_qat import assert_deploys, train
from test_sparsity import list_modes
from torch import nn

import armedge

pytestmark = pytest.mark.filterwarnings("error::armedge.CompileWarning")


def make_network():
    model = nn.Sequential(
        nn.Conv2d(16, 16, 3, padding=1, bias=False), nn.BatchNorm2d(16), nn.ReLU(), nn.Flatten(), nn.Linear(16 * 16, 8)
    )
    # Once the norm is folded, this channel's weights cannot tell which of them to keep.
    model[1].weight.data[0] = 0
    return model


def prepare(model, x, scheme="sparse", **options):
    return armedge.prepare_qat(model, x[:1], target=U85, quantizer=armedge.Quantizer(scheme), **options)


def get_masks(prepared):
    return {key: mask.clone() for key, mask in prepared.state_dict().items() if key.endswith(".kept")}


def assert_same(masks, others):
    assert masks.keys() == others.keys() and all(torch.equal(masks[key], others[key]) for key in masks)


def deploy(prepared, x, folder):
    """The modes of the binary's layers, if it computes what the prepared model does."""
    assert_deploys(prepared, x, steps=2).save(folder)
    return list_modes(folder)


@pytest.mark.parametrize("calibrates", [False, True])
def test_mask_holds_through_training_and_a_checkpoint(tmp_path, calibrates):
    model, x, y = make_network(), torch.randn(64, 16, 4, 4), torch.randn(64, 8)
    prepared = prepare(model, x, calibration=x if calibrates else None)
    assert "2 sparse, 0 dense" in str(prepared.report)
    prepared.train()(x)
    masks = get_masks(prepared)
    conv, linear = masks.values()
    assert (conv.view(16, 4, 4, 9).sum(2) == 2).all() and (linear.view(8, 4, 4, 16).sum(2) == 2).all()
    if not calibrates:
        groups = model[0].weight.abs().view(16, 4, 4, 9)
        assert torch.equal(conv.view_as(groups), groups >= groups.topk(2, 2).values[:, :, 1:])

    optimizer = torch.optim.SGD(prepared.parameters(), 0.05, momentum=0.9, weight_decay=0.01)
    losses = []
    for _ in range(20):
        optimizer.zero_grad()
        losses.append(F.mse_loss(prepared(x), y))
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < 0.8 * losses[0]
    assert_same(get_masks(prepared), masks)

    # A mask that was chosen anew would now keep the other weights.
    want = prepared.eval()(x)
    dict(prepared.named_parameters())["0.weight"].data[~conv] = 100
    resumed = prepare(make_network(), x)
    resumed.load_state_dict(copy.deepcopy(prepared.state_dict()))
    assert torch.equal(resumed.eval()(x), want)
    resumed.train()(x)
    assert_same(get_masks(resumed), masks)
    assert deploy(resumed, x[:8], tmp_path / "out") == [True, True]


def test_tied_weight_is_masked_only_for_its_sparse_reader(tmp_path):
    model = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 64))
    model[2].weight = model[0].weight
    x = torch.randn(32, 64)
    quantizer = armedge.Quantizer().set_module_name("0", "sparse")
    prepared = armedge.prepare_qat(model, x[:1], target=U85, quantizer=quantizer)
    train(prepared.train(), lambda model: F.mse_loss(model(x), x), lr=0.005)
    (mask,) = get_masks(prepared).values()
    assert dict(prepared.named_parameters())["0.weight"].grad[~mask].any()
    assert deploy(prepared, x[:8], tmp_path / "out") == [True, False]


def test_a_dense_checkpoint_keeps_no_mask_of_other_weights():
    model, x = nn.Sequential(nn.Linear(64, 8)), torch.randn(32, 64)
    dense, sparse = prepare(model, x, "int8"), prepare(model, x)
    dense.train()(x)
    sparse.train()(x)
    weight = dict(dense.named_parameters())["0.weight"].data
    weight[:, ::2] = 0
    with pytest.warns(armedge.CompileWarning, match="has no range"):
        sparse.load_state_dict(dense.state_dict(), strict=False)
    sparse(x)
    (mask,) = get_masks(sparse).values()
    assert torch.equal(mask, weight != 0)
    with pytest.raises(armedge.Error, match="load it into the original model"):
        prepare(model, x, calibration=x).load_state_dict(dense.state_dict(), strict=False)


def test_dense_checkpoint_starts_sparse_training_and_a_damaged_mask_is_an_error():
    model, x = nn.Sequential(nn.Linear(64, 8)), torch.randn(32, 64)
    dense, sparse = prepare(model, x, "int8"), prepare(model, x)
    dense.train()(x)
    weight = dict(dense.named_parameters())["0.weight"].data
    weight[:, ::2] = 0
    with pytest.raises(armedge.Error, match="no range '@0/weight:int8s_axis0_sparse1:"):
        sparse.load_state_dict(dense.state_dict())
    sparse.load_state_dict(dense.state_dict(), strict=False)
    sparse.train()(x)
    ((key, mask),) = get_masks(sparse).items()
    assert torch.equal(mask, weight != 0)

    sparse.load_state_dict({**sparse.state_dict(), key: torch.ones_like(mask)})
    with pytest.raises(armedge.Error, match=r"the mask of '0\.weight' does not keep two weights of four"):
        armedge.compile(sparse)
