"""The benchmark's own models, and the public sources that they are built from."""

from dataclasses import dataclass

MLPERF_TINY_URL = "https://github.com/mlcommons/tiny"
MLPERF_TINY_COMMIT = "1afd2c9820f795965a6134facd0b4dfae41ef23f"

# The wheels that hold the photos. They are only read, never installed.
PHOTO_WHEELS = {"matplotlib": "3.10.0", "scikit_image": "0.26.0", "scikit_learn": "1.9.1"}

# The paths here and below are in MLPerf Tiny's repository.
ONE_WORD = "benchmark/runner/sd_card/marvin_617de221_0.wav"
THREE_WORDS = "benchmark/runner/sd_card/short_wav_easy10s.wav"
MACHINE_SPECTRA = (
    "benchmark/reference_submissions/anomaly_detection/datasets/dcase01/normal_id_01_00000000_hist_librosa.bin"
)


@dataclass(frozen=True)
class Entry:
    description: str
    decision: str = "class"
    trained: bool = True
    attention: bool = False
    float_tflite: str | None = None
    int8_tflite: str | None = None
    # A repository on Hugging Face, and its commit.
    hub: tuple[str, str] | None = None


def _mlperf_tiny(description: str, task: str, in_float: str, in_int8: str, decision: str = "class") -> Entry:
    folder = f"benchmark/training/{task}/trained_models"
    return Entry(
        f"MLPerf Tiny's {description}",
        decision,
        float_tflite=f"{folder}/{in_float}.tflite",
        int8_tflite=f"{folder}/{in_int8}.tflite",
    )


def _hub(repository: str, commit: str, remark: str, decision: str = "class", attention: bool = False) -> Entry:
    return Entry(f"`{repository}`, {remark}", decision, attention=attention, hub=(repository, commit))


CATALOG = {
    "resnet8": _mlperf_tiny("image classifier", "image_classification", "pretrainedResnet", "pretrainedResnet_quant"),
    "ds_cnn": _mlperf_tiny("keyword spotter", "keyword_spotting", "kws_ref_model_float32", "kws_ref_model"),
    "vww": _mlperf_tiny("person detector", "visual_wake_words", "vww_96_float", "vww_96_int8"),
    "ad01": _mlperf_tiny("anomaly detector", "anomaly_detection", "ad01_fp32", "ad01_int8", decision="anomaly"),
    "resnet18": _hub("timm/resnet18.a1_in1k", "491b427b45c94c7fb0e78b5474cc919aff584bbf", "at 224 pixels"),
    "mobilenet_v2": _hub("timm/mobilenetv2_100.ra_in1k", "5afa12513b048c79b9147a5d210e9bdc50035481", "at 224 pixels"),
    "mobilenet_v3": _hub(
        "timm/mobilenetv3_small_100.lamb_in1k", "76b303ec28c466e9df37f4745dfb7aef20ab87ae", "at 224 pixels"
    ),
    "minilm": _hub(
        "sentence-transformers/all-MiniLM-L6-v2",
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        "on 64 embedded tokens",
        decision="neighbour",
        attention=True,
    ),
    "tcn": Entry("A keyword spotter of dilated causal convolutions", trained=False),
    "unet": Entry("A segmenter at 64 pixels", decision="pixel", trained=False),
    "lstm": Entry("A recurrent keyword spotter of 8 steps", trained=False),
}

MLPERF_TINY_FILES = [
    ONE_WORD,
    THREE_WORDS,
    MACHINE_SPECTRA,
    *(file for entry in CATALOG.values() for file in (entry.float_tflite, entry.int8_tflite) if file),
]
