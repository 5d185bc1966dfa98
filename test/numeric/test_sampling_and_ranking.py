"""Sampling, unpooling, ranking, scatters, updates through a mask and views of a high rank."""

import itertools
import math

import pytest
import torch
import torch.nn.functional as F
from harness import TOSA_FLOAT, TOSA_INT, U55, U85, Function, integers, normal, sqnr_db, uniform
from importing import Net, assert_matches, compare, find_opaque, import_text, save
from torch import nn

import armedge

pytestmark = pytest.mark.filterwarnings("ignore:index_reduce.. is in beta")

MODES = list(itertools.product(("bilinear", "nearest", "bicubic"), ("zeros", "border", "reflection"), (False, True)))
REDUCTIONS = list(itertools.product(("sum", "prod", "mean", "amax", "amin"), (True, False)))


def matches(folder, model, *inputs, **options):
    """Compares the export as it is with PyTorch, and returns what was imported."""
    model = model if isinstance(model, nn.Module) else Function(model)
    path = save(folder, model, *inputs, **options)
    assert_matches(path, model, *inputs)
    return import_text(path)


def levels(*shape):
    """Few and far apart, so that many are equal, and rounding makes no others so."""
    return lambda: torch.randint(-4, 5, shape) / 2


def sample_in_all_modes(x, grid):
    modes = [how for how in MODES if x.dim() == 4 or how[0] != "bicubic"]
    return {str(how): F.grid_sample(x, grid, *how) for how in modes}


@pytest.mark.filterwarnings("ignore:Since version 1.3.0")
def test_grids_from_inputs(tmp_path):
    def model(image, grid, volume, theta):
        points = [F.affine_grid(theta, (1, 2, 2, 1, 3), aligned) for aligned in (False, True)]
        return sample_in_all_modes(image, grid), sample_in_all_modes(volume, points[0]), points

    inputs = torch.randn(2, 3, 2, 5), torch.randn(2, 4, 3, 2) * 2, torch.randn(1, 2, 3, 1, 4), torch.randn(1, 3, 4)
    matches(tmp_path, model, *inputs)


def test_large_warps_gather(tmp_path):
    def model(image, grid, volume, points):
        modes = [("bilinear", "zeros", False), ("nearest", "border", True), ("bicubic", "reflection", False)]
        return [F.grid_sample(image, grid, *how) for how in modes], F.grid_sample(volume, points, *modes[0])

    inputs = (
        torch.randn(2, 400, 9, 11),
        torch.randn(2, 12, 10, 2),
        torch.randn(1, 400, 4, 5, 6),
        torch.randn(1, 5, 5, 5, 3),
    )
    assert "armedge.matmul" not in matches(tmp_path, model, *inputs)


def test_a_flow_on_the_u85(check):
    def model(m, x, flow):
        return F.grid_sample(x, m.grid + flow, align_corners=False)

    net = Net(model, grid=F.affine_grid(torch.eye(2, 3)[None], (1, 1, 16, 16), False))
    check(net, uniform(1, 80, 16, 16), normal(1, 16, 16, 2, std=0.1), target=U85, min_sqnr=20)


def test_fixed_grids_become_products(tmp_path):
    def model(m, x, large):
        zoom, turn = (F.affine_grid(theta, (1, 1, 24, 24), False) for theta in m.thetas.split(1))
        return sample_in_all_modes(x, m.grid), [F.grid_sample(large, g, align_corners=False) for g in (zoom, turn)]

    thetas = torch.tensor([[[0.5, 0, 0.1], [0, 1.2, 0]], [[0.9, 0.4, 0], [-0.4, 0.9, 0.3]]])
    net = Net(model, grid=torch.randn(2, 3, 4, 2), thetas=thetas)
    text = matches(tmp_path, net, torch.randn(2, 2, 4, 5), torch.randn(1, 2, 20, 22))
    assert "armedge.take" not in text and "armedge.matmul" not in text


def test_a_grid_in_the_state_is_not_fixed(tmp_path):
    def model(m, x):
        y = F.grid_sample(x, m.grid, align_corners=True)
        m.grid[..., 0] += 0.1
        return y

    assert "armedge.matmul" in import_text(
        save(tmp_path, Net(model, grid=torch.rand(1, 2, 2, 2)), torch.rand(1, 1, 3, 3))
    )


@pytest.mark.parametrize("target", [U55, U85])
def test_warps_on_the_npu(check, target):
    def model(m, x, shift):
        moved = F.grid_sample(x, F.affine_grid(m.theta + shift, x.shape, False), align_corners=False)
        return moved, F.grid_sample(x, F.affine_grid(m.theta, x.shape, True), "bicubic", "reflection", True)

    net = Net(model, theta=torch.tensor([[[0.9, 0.3, 0], [-0.3, 0.9, 0]]]))
    check(net, uniform(1, 2, 6, 7), normal(1, 2, 3, std=0.1), target=target, flags=["--scheme", "a16w8"], min_sqnr=35)


@torch.library.custom_op("torchvision::roi_align", mutates_args=())
def roi_align(
    input: torch.Tensor,
    rois: torch.Tensor,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    sampling_ratio: int,
    aligned: bool,
) -> torch.Tensor:
    def weigh(start, end, bins, size):
        step = (end - start if aligned else max(end - start, 1)) / bins
        count = sampling_ratio if sampling_ratio > 0 else math.ceil(step)
        weights = torch.zeros(bins, size)
        for index, sample in itertools.product(range(bins), range(count)):
            if -1 <= (at := start + step * (index + (sample + 0.5) / count)) <= size:
                weights[index] += (1 - (torch.arange(size) - min(max(at, 0), size - 1)).abs()).relu() / count
        return weights

    boxes = (rois[:, 1:] * spatial_scale - 0.5 * aligned).tolist()
    height, width = input.shape[2:]
    return torch.stack(
        [
            weigh(y1, y2, pooled_height, height) @ image @ weigh(x1, x2, pooled_width, width).T
            for image, (x1, y1, x2, y2) in zip(input[rois[:, 0].long()], boxes, strict=True)
        ]
    )


@roi_align.register_fake
def _(input, rois, spatial_scale, pooled_height, pooled_width, sampling_ratio, aligned):
    return input.new_empty(rois.shape[0], input.shape[1], pooled_height, pooled_width)


def test_roi_align(tmp_path):
    def model(m, x, rois):
        options = itertools.product((rois, m.rois), (-1, 2), (False, True))
        return [roi_align(x, boxes, 0.5, 2, 3, ratio, aligned) for boxes, ratio, aligned in options]

    rois = torch.tensor([[1, 1.2, 0.7, 9.1, 8.3], [0, 3, 3, 3, 3.4], [1, -90.3, -7.7, 70.9, 150.1]])
    matches(tmp_path, Net(model, rois=rois), torch.randn(2, 2, 5, 6), rois.flip(0))


@pytest.mark.parametrize("target", [U55, U85])
def test_roi_align_on_the_npu(check, target):
    def model(m, x, shift):
        return roi_align(x, m.rois + F.pad(shift, (1, 0)), 1.0, 2, 2, 2, True), roi_align(
            x, m.rois, 1.0, 3, 2, 0, False
        )

    net = Net(model, rois=torch.tensor([[0, 1, 1, 5, 4.0], [0, 2, 0.5, 6, 5]]))
    check(net, uniform(1, 4, 6, 8), uniform(2, 4), target=target)


def pool_and_unpool(x, y, kernel, stride, padding=0, dilation=1, ceil_mode=False):
    rank = x.dim() - 2
    pooled, at = getattr(F, f"max_pool{rank}d")(x, kernel, stride, padding, dilation, ceil_mode, True)
    values = pooled + y.flatten()[: pooled.numel()].view_as(pooled)
    if rank == 3:
        return at, torch.ops.aten.max_unpool3d(values, at, x.shape[2:], [1] * 3, [0] * 3)
    return at, torch.ops.aten.max_unpool2d(values, at, x.shape[2:])


def test_pool_indices_and_unpooling(tmp_path):
    def model(x, y, at):
        image = x[:, :, 0]
        windows = [(2, 2), (3, 2, 1), (2, 3), ((2, 3), (1, 2), 1, 2), (3, 2, 0, 1, True), (1, 1)]
        return {
            "images": [pool_and_unpool(image, y, *window) for window in windows],
            "volume": pool_and_unpool(x, y, (2, 3, 2), 2, (0, 1, 1)),
            "lines": F.max_unpool1d(*F.max_pool1d(image[0], 2, return_indices=True), 2),
            "larger": F.max_unpool2d(*F.max_pool2d(image[0], 2, return_indices=True), 2, output_size=(7, 9)),
            "adaptive": [F.adaptive_max_pool3d(x, size, True)[1] for size in ((2, 4, 3), 1, (1, 9, 4))],
            "uneven": torch.ops.aten.max_unpool2d(*F.adaptive_max_pool2d(image, (2, 3), True), (7, 8)),
            "given": F.max_unpool2d(image[..., :2, :2], at, 2),
        }

    matches(tmp_path, model, levels(2, 2, 3, 7, 8)(), torch.randn(400), torch.randint(16, (2, 2, 2, 2)))


def unpool_doubled(x):
    pooled, at = F.max_pool2d(x, 2, return_indices=True)
    return F.max_unpool2d(pooled * 2 + 5, at, 2)


@pytest.mark.parametrize(("target", "decompose"), [(U55, False), (U85, True)])
def test_one_of_equal_maxima_wins_on_the_npu(check, target, decompose):
    compiled = check(unpool_doubled, levels(1, 8, 12, 16), target=target, decompose=decompose, min_sqnr=40)
    assert "armedge.argmax" not in import_text(compiled.model.path)


def test_overlapping_windows_on_the_npu(check):
    check(lambda x: pool_and_unpool(x, x, 3, 2, 1), levels(1, 4, 6, 7), target=U55, min_sqnr=40)


def test_scans_and_ranks(tmp_path):
    def model(x, ties, long):
        holes = torch.where(x > 0.3, math.nan, x)
        methods = ("linear", "lower", "higher", "midpoint", "nearest")
        return {
            "scans": [x.cumprod(1), ties.long().cumprod(0), *ties.cummax(1), *ties.cummin(0), *holes.cummax(1)],
            "medians": [x.median(), *ties.median(1), *x.median(0, True), *long.median(1), *x[0, 0].median(0)],
            "each length": [long[:, :n].msort() for n in (1, 2)] + [long[0, :n].msort() for n in range(3, 35, 3)],
            "kth": [*x.kthvalue(3), *x.kthvalue(1, 0, True), *long.kthvalue(60)],
            "nan": [holes.median(1).values, holes.nanmedian(0).values, holes.nanmedian(), holes.nanquantile(0.4, 1)],
            "quantiles": [x.quantile(x[0, :2].sigmoid(), 1, True, interpolation=method) for method in methods],
            "flat": [long.quantile(0.3), x.quantile(0.5, keepdim=True)],
            "mode": [*ties.mode(1)],
        }

    matches(tmp_path, model, torch.randn(3, 7), levels(4, 11)(), torch.randn(2, 70))


@pytest.mark.parametrize("target", [U55, U85, TOSA_FLOAT])
def test_scans_and_ranks_on_the_npu(check, target):
    def model(x):
        median_filter = x.unfold(1, 5, 1).median(-1).values
        return median_filter, x.quantile(0.3, 1), x[:, :6].cummin(1).values, (x[:, :5] / 8 + 1).cumprod(1)

    check(model, normal(4, 40), target=target)


def test_ranks_of_integers_on_the_npu(check):
    def model(x):
        return (x > 1).cummax(1).values, *x.cummin(1), *x.median(1), x.mode(1).values

    check(model, integers(4, 5, high=4), target=U55, min_sqnr=99)


def test_scatters_that_reduce(tmp_path):
    def model(m, x, y, at):
        def reduce_all(function, indices, values, kinds=REDUCTIONS):
            return [function(1, indices, values, kind, include_self=own) for kind, own in kinds]

        return {
            "elements": reduce_all(x.scatter_reduce, at[:2, :5], y),
            "rows": reduce_all(x.scatter_reduce, at[0].expand(3, -1), y),
            "fixed": reduce_all(x.index_reduce, m.at, y, REDUCTIONS[2:]),
            "integers": reduce_all((x * 9).long().scatter_reduce, at, (y * 9).long()),
            "older": [x.scatter(1, at, 2.0, reduce="multiply"), x.scatter(1, at, 2.0, reduce="add")],
        }

    net = Net(model, at=torch.tensor([3, 0, 3, 3, 1, 0]))
    matches(tmp_path, net, torch.randn(3, 4), torch.randn(3, 6), torch.randint(4, (3, 6)))


@pytest.mark.parametrize("target", [U55, U85])
def test_scatters_on_the_npu(check, target):
    def model(m, x, y, at):
        return (
            x.scatter_reduce(0, at, y, "amax", include_self=False),
            x.scatter_reduce(0, at, y, "mean"),
            x.index_reduce(0, m.at, y, "amin"),
        )

    net = Net(model, at=torch.tensor([3, 0, 3, 3, 1, 0]))
    check(net, normal(4, 8), normal(6, 8), lambda: torch.randint(4, (6, 8)), target=target)


def test_updates_through_a_mask(tmp_path):
    def model(m, x, z):
        a, b, c, d, e = (x.clone() for _ in range(5))
        a[a < 0.25] *= 2
        b[x > 0] = b[x > 0].log() + z[x > 0].sigmoid()
        c[:, z[0, :, 0] > 0] += 1
        rows = z[..., 0] > 0
        d[rows] = m.linear(d[rows]).softmax(-1) * z[..., 1][rows][:, None]
        e[~rows] = z[~rows] - z[~rows].amax(1, True)
        return a, b, c, d, e, x.masked_scatter(z > 0, z.masked_select(z > 0)), x.masked_scatter(z[0] > 0, z)

    compare(tmp_path, Net(model, linear=nn.Linear(4, 4)), torch.randn(2, 3, 4), torch.randn(2, 3, 4))


@pytest.mark.parametrize("decompose", [False, True])
def test_fills_and_repetitions_through_a_mask(check, decompose):
    def model(x, z):
        a, b, c, d = (x.clone() for _ in range(4))
        rows = z[..., 0] > 0
        a[rows] = F.normalize(a[rows], dim=-1)
        b[z > 0] = torch.ones_like(b[z > 0])
        c[rows] = torch.full_like(c[rows], 2).softmax(1) + z[0, 0].expand_as(c[rows])
        d[:, rows[0]] = F.normalize(d[:, rows[0]], p=1, dim=-1)
        return a, b, c, d

    check(model, normal(2, 3, 4), normal(2, 3, 4), target=TOSA_FLOAT, decompose=decompose)


def test_updates_at_the_places_of_a_mask(tmp_path):
    def model(x, z):
        a, b = x.clone(), x.clone()
        a[torch.where(z > 0)] = 0
        b[z.relu().nonzero(as_tuple=True)] *= 3
        return a, b

    x, z = torch.randn(3, 3), torch.randn(3, 3)
    assert_matches(save(tmp_path, Function(model), x, z), model, x, z)


@pytest.mark.parametrize("find", [lambda x: torch.where(x > 0)[::-1], lambda x: torch.where(x[:1] > 0)])
def test_places_that_are_not_those_of_a_mask(tmp_path, find):
    path = save(tmp_path, Function(lambda x: x.index_put(find(x), x[0, 0])), torch.randn(3, 3))
    assert find_opaque(path)[0][0] == "aten.where.default"


@pytest.mark.parametrize(
    "compute",
    [lambda x: x[x > 0] - x[x > 0].mean(), lambda x: x[x > 0].cumsum(0), lambda x: x.flip(0)[x.flip(0) > 0]],
)
def test_a_selection_that_is_not_put_back_in_its_place(tmp_path, compute):
    path = save(tmp_path, Function(lambda x: x.index_put((x > 0,), compute(x))), torch.randn(6))
    target, reason = find_opaque(path)[0]
    assert target == "aten.index.Tensor"
    assert "depend on the data" in reason


def test_what_a_mask_leaves_out_does_no_harm(check):
    def model(x):
        y = x.clone()
        y[x > 0.25] = y[x > 0.25].log()
        return y

    check(model, levels(4, 16), target=U55)


@pytest.mark.parametrize("target", [U55, U85])
def test_views_of_a_high_rank(check, target):
    def model(x):
        bits = x.view([2] * 8)
        blocks = x.view(2, 1, 2, 2, 2, 4, 4)
        joined = torch.cat([blocks[..., 1:3, :], blocks.relu() * blocks[:, :, :1]], 5)
        return bits.permute(7, 5, 3, 1, 6, 4, 2, 0).reshape(16, 16), joined.sum((2, 3), True).flatten()

    check(model, normal(16, 16), target=target)


def test_norms_of_a_high_rank(check):
    weight, bias = torch.rand(2, 4, 4) + 0.5, torch.randn(2, 4, 4)

    def model(x):
        v = x.view(2, 1, 2, 4, 2, 4, 4)
        norms = F.layer_norm(v, (2, 4, 4), weight, bias), F.rms_norm(v, (4,)), v.std(3), v.norm(2, (1, 2, 5))
        return [y.flatten() for y in (*norms, torch.hypot(v, v[:1]))]

    check(model, normal(16, 32), target=U55)


def test_a_warp_that_is_too_large_is_told_the_limit(export):
    model = export(
        lambda x, grid: F.grid_sample(x, grid, align_corners=False), normal(1, 3, 36, 36), normal(1, 36, 36, 2), count=2
    )
    error = model.compile_error(U55, ["--require-npu", "--scheme", "int8"])
    assert "its 1296 positions times 3888 results are above the limit of 4194304" in error


def everything(m, x):
    y = m.conv(x)
    y[y < 0] *= 0.5
    y = unpool_doubled(y) + F.grid_sample(y, m.grid.expand(x.shape[0], -1, -1, -1), align_corners=False)
    y = F.grid_sample(y, F.affine_grid(y[:, :2, 0, :3].tanh(), y.shape, False), align_corners=False)
    return y.median(1).values.cummax(1).values


def test_a_dynamic_batch(tmp_path):
    net = Net(everything, conv=nn.Conv2d(2, 3, 1), grid=torch.rand(1, 4, 6, 2))
    path = save(tmp_path, net, torch.randn(2, 2, 4, 6), dynamic_shapes=(({0: torch.export.Dim.DYNAMIC},),))
    x = torch.randn(3, 2, 4, 6)
    result = armedge.compile(path, x, target=TOSA_FLOAT, profile=False)
    assert sqnr_db(net(x).detach().numpy(), result.run(x)) > 80


def test_training():
    net, x = Net(everything, conv=nn.Conv2d(2, 3, 1), grid=torch.rand(1, 4, 6, 2)), torch.randn(8, 2, 4, 6)
    prepared = armedge.prepare_qat(net, x[:1], target=TOSA_INT, quantizer=armedge.Quantizer("a16w8"))
    prepared(x).sum().backward()
    assert all(weight.grad.isfinite().all() and weight.grad.any() for weight in prepared.parameters())
    result = armedge.compile(prepared, profile=False)
    assert not result.manifest["cpu_ops"]
    assert sqnr_db(prepared.eval()(x[:1]).detach().numpy(), result.run(x[:1])) > 30
