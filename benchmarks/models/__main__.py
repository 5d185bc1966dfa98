"""Writes one model of the catalog into FOLDER, as model.pt2, calib.npz and eval.npz. compare.py runs this.

python -m models NAME MLPERF_TINY WHEELS FOLDER
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from catalog import CATALOG
from torch import Tensor, nn

from . import untrained
from .from_tflite import TfliteModule
from .samples import Samples, crop_photos, slice_spectra, tokenize_help_texts, vary_speech


class _MeanOfTokens(nn.Module):
    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, tokens: Tensor) -> Tensor:
        return torch.mean(self.layers(tokens)[0], 1)


def load_text_encoder(repository: str, commit: str) -> tuple[nn.Module, Samples]:
    """Without its table of tokens, which is larger than the rest, and which the firmware would look up."""
    from transformers import AutoModel, AutoTokenizer

    bert = AutoModel.from_pretrained(repository, revision=commit).eval()
    tokens = tokenize_help_texts(AutoTokenizer.from_pretrained(repository, revision=commit), length=64)
    return _MeanOfTokens(bert.encoder), tokens.map(bert.embeddings)


def load_classifier(repository: str, commit: str, wheels: Path) -> tuple[nn.Module, Samples]:
    import timm

    model = timm.create_model(f"hf-hub:{repository}@{commit}", pretrained=True)
    mean, deviation = (torch.tensor(model.pretrained_cfg[key])[:, None, None] for key in ("mean", "std"))
    return model, crop_photos(wheels, 224).map(lambda photos: (photos - mean) / deviation)


def load(name: str, mlperf_tiny: Path, wheels: Path) -> tuple[nn.Module, Samples]:
    entry = CATALOG[name]
    if entry.hub:
        return load_text_encoder(*entry.hub) if entry.attention else load_classifier(*entry.hub, wheels)
    if entry.float_tflite:
        sources: dict[str, Callable[[], Samples]] = {
            "resnet8": lambda: crop_photos(wheels, 32).map(lambda photos: photos * 255),
            "ds_cnn": lambda: vary_speech(mlperf_tiny).map(lambda frames: frames[:, None]),
            "vww": lambda: crop_photos(wheels, 96),
            "ad01": lambda: slice_spectra(mlperf_tiny),
        }
        return TfliteModule(mlperf_tiny / entry.float_tflite), sources[name]()
    if name == "unet":
        samples = crop_photos(wheels, 64)
        return untrained.settle(untrained.UNet(), samples.calibration), samples
    speech = vary_speech(mlperf_tiny)
    mean, deviation = speech.calibration.mean((0, 1)), speech.calibration.std((0, 1))
    speech = speech.map(lambda frames: (frames - mean) / deviation)
    if name == "tcn":
        samples = speech.map(lambda frames: frames.mT)
        return untrained.settle(untrained.Tcn(features=10), samples.calibration), samples
    return untrained.Lstm(features=60), speech.map(lambda frames: frames[:, :48].reshape(-1, 8, 60))


@torch.no_grad()
def main(name: str, mlperf_tiny: Path, wheels: Path, folder: Path) -> None:
    torch.manual_seed(0)
    model, (calibration, evaluation) = load(name, mlperf_tiny, wheels)
    torch.export.save(torch.export.export(model.eval(), (calibration[:1].clone(),)), folder / "model.pt2")
    np.savez(folder / "calib.npz", calibration.numpy())
    calls = evaluation[:, None]
    np.savez(folder / "eval.npz", input_0=calls.numpy(), output_0=np.stack([model(call).numpy() for call in calls]))


if __name__ == "__main__":
    main(sys.argv[1], *map(Path, sys.argv[2:]))
