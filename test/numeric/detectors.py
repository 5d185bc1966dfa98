"""Small detectors with the tails that people write, and `torchvision::nms` without torchvision."""

import torch
import torch.nn.functional as F
from harness import uniform
from torch import Tensor, nn


@torch.library.custom_op("torchvision::nms", mutates_args=())
def nms(dets: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    sides = dets[:, None, 2:].minimum(dets[:, 2:]) - dets[:, None, :2].maximum(dets[:, :2])
    common, areas = sides.clamp(min=0).prod(2), (dets[:, 2:] - dets[:, :2]).prod(1)
    hides = (common / (areas[:, None] + areas - common)).double() > iou_threshold
    kept = []
    for index in scores.argsort(stable=True, descending=True).tolist():
        if not hides[kept, index].any():
            kept.append(index)
    return torch.tensor(kept, dtype=torch.int64)


@nms.register_fake
def _(dets, scores, iou_threshold):
    return dets.new_empty(torch.library.get_ctx().new_dynamic_size(), dtype=torch.int64)


def batched_nms(boxes, scores, classes, threshold):
    """What torchvision's function exports as."""
    return nms(boxes + (classes.to(boxes) * (boxes.max() + 1))[:, None], scores, threshold)


def pad_rows(rows, count, value=0):
    return F.pad(rows, (0, 0) * (rows.dim() - 1) + (0, count - rows.shape[0]), value=value)


class Detector(nn.Module):
    """Its head joins 64 boxes in pixels with the scores of 5 classes, as `[1, 9, 64]`."""

    inputs = (uniform(1, 3, 16, 16, low=-1),)

    def __init__(self, tail):
        super().__init__()
        self.tail, self.sides, self.scores = tail, nn.Conv2d(3, 4, 2, 2), nn.Conv2d(3, 5, 2, 2)
        self.register_buffer("centres", torch.stack([torch.arange(64) % 8, torch.arange(64) // 8])[None] + 4.0)

    def head(self, image):
        before, after = (self.sides(image).flatten(2).sigmoid() * 4).chunk(2, 1)
        boxes = torch.cat([self.centres - before, self.centres + after], 1) * 32
        return torch.cat([boxes, (self.scores(image).flatten(2) * 4 - 3).sigmoid()], 1)

    def forward(self, image):
        return self.tail(*self.head(image).transpose(1, 2).split([4, 5], 2))


def best_pairs(boxes, scores):
    """The 20 best pairs of a box and a class, as an end-to-end detector picks them."""
    anchors = scores.amax(2).topk(20).indices[..., None]
    scores, pairs = scores.gather(1, anchors.expand(-1, -1, 5)).flatten(1).topk(20)
    boxes = boxes.gather(1, anchors.gather(1, pairs[..., None] // 5).expand(-1, -1, 4))
    return torch.cat([boxes, scores[..., None], (pairs % 5)[..., None].float()], 2)


def suppressed(boxes, scores):
    """At most 12 confident boxes, of which no two of one class overlap, and then rows of zeros."""
    scores, classes = scores[0].max(1)
    passes = scores > 0.35
    boxes, scores, classes = boxes[0][passes], scores[passes], classes[passes]
    keep = nms(boxes / 512 + classes[:, None], scores, 0.3)[:12]
    rows = torch.cat([boxes[keep], scores[keep].view(-1, 1), classes[keep].view(-1, 1).float()], 1)
    return F.pad(rows.reshape(-1), (0, (12 - rows.shape[0]) * 6)).reshape(1, 12, 6)
