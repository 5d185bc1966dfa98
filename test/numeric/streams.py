"""Models with buffers, and compiles that see only the start of their samples."""

import dataclasses
import itertools

import numpy as np
import torch


class Model(torch.nn.Module):
    """`forward(model, *inputs)`, with each keyword as a buffer."""

    def __init__(self, forward, **buffers):
        super().__init__()
        self.function = forward
        for name, tensor in buffers.items():
            self.register_buffer(name, tensor)

    def forward(self, *inputs):
        return self.function(self, *inputs)


def ticks(step=1, offsets=(0,), dtype=torch.int64):
    steps = itertools.count(0, step)
    return lambda: (torch.tensor(offsets) + next(steps)).to(dtype)


def calibrate_on_start(exported, count):
    """The same model, with only the first `count` of its samples."""
    inputs = [x[:count] for x in exported.inputs]
    path = exported.samples.with_name("start.npz")
    np.savez(path, *inputs)
    return dataclasses.replace(exported, samples=path, inputs=inputs, expected=[y[:count] for y in exported.expected])
