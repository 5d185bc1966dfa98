"""Trains on a device other than the CPU. Run as a script, it does so on a stand-in for a GPU.

The stand-in computes on the CPU, but is as strict as CUDA: no op takes tensors of two devices, and NumPy reads none of
its tensors. PyTorch cannot unregister a device, so it needs a process of its own.
"""

import warnings

import numpy as np
import torch
import torch.nn.functional as F
from harness import TOSA_INT, sqnr_db
from torch import nn
from torch.utils._pytree import tree_leaves, tree_map

import armedge

STAND_IN = "remote"


class Model(nn.Module):
    """Has norms, constants, state, masks, a threshold and indices."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.stem = nn.Sequential(nn.Conv1d(2, 8, 3), nn.BatchNorm1d(8), nn.Hardswish(), nn.Dropout(0.05))
        self.words, self.norm, self.head = nn.Embedding(5, 8), nn.LayerNorm(8), nn.Linear(8, 3)
        self.register_buffer("level", torch.zeros(3))

    def forward(self, x, ids):
        x = self.stem(F.pad(x, (1, 0), "reflect")).mT + self.words(ids)
        future = torch.ones(3, 3, dtype=torch.bool, device=x.device).triu(1)
        x = self.norm(x + (x @ x.mT / 8).masked_fill(future, -1e9).softmax(-1) @ x)
        x = torch.where(x < 1e9, x, 0) + torch.arange(x.shape[0], device=x.device)[:, None, None] * 0
        y = self.head(x.mean(1)) + self.level
        self.level.copy_(self.level / 2)
        return y


def check_training(device, dtype=None, *, moves_first, calibrates):
    """Trains, under autocast if there is a `dtype`. Then resumes on the CPU, and compiles."""
    model, inputs = Model(), (torch.randn(32, 2, 4), torch.randint(5, (32, 3)))
    batch, goal = tuple(x.to(device) for x in inputs), inputs[0][:, 0, :3].tanh().to(device)
    autocast = torch.autocast(device, dtype) if dtype else torch.autocast("cpu", enabled=False)
    options = {"target": TOSA_INT, "quantizer": armedge.Quantizer("int8")}
    with autocast:
        if moves_first:
            model.to(device)
        given = batch if moves_first else inputs
        prepared = armedge.prepare_qat(
            model, tuple(x[:1] for x in given), calibration=batch if calibrates else None, **options
        )
    if not moves_first:
        prepared.to(device)
    assert {x.device.type for x in [*prepared.parameters(), *prepared.buffers()]} == {device}

    optimizer, losses = torch.optim.Adam(prepared.parameters(), 0.02, foreach=False), []
    scaler = torch.amp.GradScaler(device if dtype else "cpu", init_scale=256, enabled=dtype == torch.float16)
    for _ in range(5):
        optimizer.zero_grad()
        with autocast:
            loss = F.mse_loss(prepared(*batch), goal)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        losses.append(loss.item())
    assert losses[-1] < 0.9 * losses[0]
    # The ranges and statistics lag behind steps as large as these.
    prepared.freeze_batch_norm()
    for _ in range(3):
        prepared(*batch)

    with torch.no_grad(), autocast:
        want = prepared.eval()(*batch).cpu().numpy()
        result = armedge.compile(prepared)
    assert sqnr_db(want, np.concatenate([result.run(x[None], ids[None]) for x, ids in zip(*batch, strict=True)])) > 20
    resumed = armedge.prepare_qat(Model(), tuple(x[:1] for x in inputs), **options).to(device).eval()
    resumed.load_state_dict({name: x.cpu() for name, x in prepared.state_dict().items()})
    with torch.no_grad(), autocast:
        np.testing.assert_array_equal(resumed(*batch).cpu().numpy(), want)


class Remote(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, data):
        layout = {"strides": data.stride(), "storage_offset": data.storage_offset(), "dtype": data.dtype}
        tensor = torch.Tensor._make_wrapper_subclass(cls, data.shape, device=f"{STAND_IN}:0", **layout)
        tensor.on_cpu = data
        return tensor

    def __deepcopy__(self, memo):
        twin = self.detach().clone()
        return nn.Parameter(twin, self.requires_grad) if isinstance(self, nn.Parameter) else twin

    def new_tensor(self, data):
        return Remote(self.on_cpu.new_tensor(data))

    def tolist(self):
        return self.on_cpu.tolist()

    def numpy(self, force=False):
        assert force, "NumPy cannot read a tensor of the device"
        return self.on_cpu.numpy(force=True).copy()

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        return dispatch(op, *args, **(kwargs or {}))


def dispatch(op, *args, **kwargs):
    tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
    if op is not torch.ops.aten.copy_.default:
        assert all(isinstance(x, Remote) or x.dim() == 0 for x in tensors), f"{op} mixes devices"
    leaves_device = kwargs.get("device") == torch.device("cpu")
    if kwargs.get("device"):
        kwargs["device"] = torch.device("cpu")
    given = {id(getattr(x, "on_cpu", x)): x for x in tensors}
    args, kwargs = tree_map(lambda x: getattr(x, "on_cpu", x), (args, kwargs))

    def wrap(x):
        if not isinstance(x, torch.Tensor) or leaves_device:
            return x
        return given[id(x)] if id(x) in given else Remote(x)

    return tree_map(wrap, op(*args, **kwargs))


if __name__ == "__main__":
    warnings.simplefilter("error", armedge.CompileWarning)
    torch.set_num_threads(1)
    torch.utils.backend_registration._setup_privateuseone_for_python_backend(STAND_IN)
    library = torch.library.Library("_", "IMPL")
    library.fallback(dispatch, "PrivateUse1")
    # PyTorch cannot build a tensor from a list on a device that is written in Python.
    on_cpu = torch.tensor
    torch.tensor = lambda data, device=None, **options: on_cpu(data, **options).to(device)
    check_training(STAND_IN, moves_first=False, calibrates=False)
    check_training(STAND_IN, moves_first=True, calibrates=True)
