"""Wrote torch29.pt2 and torch29.npz into the current folder, under PyTorch 2.9."""

import re

import numpy as np
import torch
from torch import nn


class Tracker(nn.Module):
    """Has parameters, a constant, state, attention, an LSTM, a dynamic size and named outputs."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 4, 3, 2, 1), nn.BatchNorm2d(4), nn.Hardswish())
        self.norm, self.head = nn.LayerNorm(4), nn.Linear(4, 5)
        self.lstm = nn.LSTM(4, 4)
        self.register_buffer("last", torch.zeros(1, 4))

    def forward(self, image):
        tokens = self.norm(self.stem(image * torch.tensor(0.5)).flatten(2).transpose(1, 2))
        pooled = nn.functional.scaled_dot_product_attention(tokens, tokens, tokens).mean(1)
        # The state of this batch of 2 is recorded with an axis too many.
        scores = self.head(self.lstm(torch.stack([pooled, self.last], 1))[0].sum(1))
        self.last.copy_(pooled)
        return {"scores": scores, "pooled": pooled}


assert torch.__version__.startswith("2.9.")
torch.manual_seed(0)
model, images = Tracker().eval(), torch.randn(8, 1, 3, 6, 6)
program = torch.export.export(model, (images[0].clone(),), dynamic_shapes=({3: torch.export.Dim.AUTO},))
for node in program.graph.nodes:
    if trace := node.meta.get("stack_trace"):
        node.meta["stack_trace"] = re.sub(r'File "[^"]*/', 'File "', trace)
torch.export.save(program, "torch29.pt2")
with torch.no_grad():
    np.savez("torch29.npz", image=images, scores=torch.stack([model(image)["scores"] for image in images]))
