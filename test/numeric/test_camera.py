"""A camera's uint8 frame goes into the NPU as it is."""

import json

import numpy as np
import pytest
import torch
from harness import U55, U85, armedge, armedge_error, integers, normal, run_samples, sqnr_db, uniform
from torch import nn

import armedge as api

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
INT8, NHWC = ["--scheme", "int8"], ["--io-layout", "nhwc"]
frames = integers(1, 32, 32, 3, high=256, dtype=torch.uint8)


def normalize(frame, mean, std):
    return (frame.permute(0, 3, 1, 2) / 255 - torch.tensor(mean).view(-1, 1, 1)) / torch.tensor(std).view(-1, 1, 1)


def images(mean, std):
    return lambda: normalize(frames(), mean, std).contiguous()


def flags(mean, std):
    return ["--input-mean", ",".join(map(str, mean)), "--input-std", ",".join(map(str, std))]


def stem(padding=1):
    return nn.Conv2d(3, 16, 3 if padding else 2, 2, padding).requires_grad_(False)


def cycles(compiled):
    return compiled.manifest["regions"][0]["cycles"]


def assert_borders_are_as_good(compiled):
    error = compiled.outputs[0] - compiled.model.expected[0]
    for border in (error[..., 0, :], error[..., :, 0]):
        assert border.std() < 1.25 * error[..., 1:, 1:].std()


@pytest.mark.parametrize(
    ("target", "numbers", "padding"),
    [(U55, ((0.0,), (1.0,)), 1), (U55, IMAGENET, 0), (U85, ((0.5,), (0.5,)), 1)],
)
def test_normalization_in_the_model_is_free(export, target, numbers, padding):
    conv = stem(padding)
    own = export(lambda x: conv(normalize(x, *numbers)), frames).compile(target, [*INT8, *NHWC, "--emit", "pte"])
    plain = export(conv, images(*numbers)).compile(target, [*INT8, *NHWC, "--emit", "pte"])
    assert_borders_are_as_good(own.verify(38))
    assert cycles(own) <= 1.02 * cycles(plain)
    assert own.manifest["pte"] == plain.manifest["pte"]
    assert own.manifest["inputs"] == [
        {"name": "inputs_0", "shape": [1, 32, 32, 3], "permutation": [0, 1, 2, 3], "dtype": "uint8"}
        | {"scale": 1, "zero_point": 0}
    ]


def test_padding_with_a_mean_for_each_channel_takes_one_pass(export, tmp_path):
    conv = stem()
    model = export(conv, images(*IMAGENET))
    compiled = model.compile(U55, [*INT8, *NHWC, *flags(*IMAGENET), "--emit", "pte,tflite,c"]).verify(38)
    assert_borders_are_as_good(compiled)
    assert cycles(compiled) - cycles(model.compile(U55, [*INT8, *NHWC])) < 1.5 * 32 * 32 * 3
    (port,) = compiled.manifest["inputs"]
    assert (port["dtype"], port["shape"], port["scale"], port["zero_point"]) == ("uint8", [1, 32, 32, 3], 1, 0)
    assert port["normalization"] == {"axis": 1, "mean": list(IMAGENET[0]), "std": list(IMAGENET[1])}
    assert compiled.manifest["pte"]["kernels"] == []
    assert "const uint8_t *" in (compiled.folder / "model.h").read_text()

    # The files take the very frames that the samples were made from.
    torch.manual_seed(0)
    np.save(tmp_path / "frames.npy", np.stack([frames() for _ in model.inputs[0]]))
    for name in ("model.pte", "model.tflite"):
        (got,) = run_samples(compiled.folder / name, tmp_path / "frames.npy", tmp_path / "y.npz")
        np.testing.assert_allclose(got.transpose(0, 1, 4, 2, 3), compiled.outputs[0], atol=1e-5)
    (scores,) = json.loads(armedge("eval", compiled.folder, model.samples, "--json").stdout)["outputs"]
    assert scores["sqnr_db"] == pytest.approx(compiled.sqnr, abs=0.1)

    np.save(tmp_path / "raw.npy", model.inputs[0] * 50)
    assert "saturates" in armedge("run", compiled.folder, tmp_path / "raw.npy", "-o", tmp_path / "y.npz").stderr


@pytest.mark.parametrize("scheme", ["int8", "a16w8"])
def test_other_readers_and_shapes(check, scheme):
    conv, linear = nn.Conv2d(3, 3, 3, padding=1), nn.Linear(48, 4)

    def model(unbatched, gray, last):
        x = normalize(unbatched.unsqueeze(0), *IMAGENET)
        return x + conv(x), linear((gray.float() / 255).flatten(1)), conv(last.permute(0, 3, 1, 2))

    compiled = check(
        model,
        integers(8, 8, 3, high=256, dtype=torch.uint8),
        integers(1, 6, 8, 1, high=256, dtype=torch.uint8),
        lambda: images(*IMAGENET)().permute(0, 2, 3, 1).contiguous(),
        flags=["--scheme", scheme, *NHWC, *flags(*IMAGENET)],
        min_sqnr=35,
    )
    last = compiled.manifest["inputs"][2]
    assert (last["shape"], last["normalization"]["axis"]) == ([1, 32, 32, 3], 3)


def test_any_uint8_input_reaches_a_pte_without_a_copy(check):
    compiled = check(lambda x: x.flip(1), frames, target=U55, flags=["--emit", "pte"])
    assert compiled.manifest["pte"]["kernels"] == []


def test_numbers_for_bytes_and_wrong_numbers(export):
    model = export(stem(), images(*IMAGENET))
    in_bytes = model.compile(flags=flags((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)))
    np.testing.assert_allclose(in_bytes.manifest["inputs"][0]["normalization"]["std"], IMAGENET[1])
    mean, std = IMAGENET
    for wrong, expected in [
        (flags((0.5,), (0.5,)), "not of 0 to 255"),
        (flags(mean[::-1], std[::-1]), "not of 0 to 255"),
        (flags((0.5,), (0.1,)), "levels would lie 0.44 apart"),
        (flags(mean, (58, 57, 57)), "mix numbers"),
        (flags(mean, (0,)), "a positive number"),
        (flags(mean, (0.2, 0.2)), "has 3 numbers and --input-std 2"),
        (flags((0.5, 0.5), (0.2,)), "are for 2 channels"),
        (["--input-mean", "red"], "but got 'red'"),
        (["--input-mean", "y=0.5"], "must name one of the model's images (input)"),
        ([*flags(mean, std), "--io-type", "input=int8"], "leave it out of --io-type"),
    ]:
        assert expected in model.compile_error(flags=wrong)
    assert "quantizes nothing" in model.compile_error("tosa-1.0+fp", flags(mean, std))
    assert "no mean had been" in export(stem(), uniform(1, 3, 8, 8)).compile_error(flags=flags(mean, std))
    assert "has none" in export(nn.ReLU(), normal(1, 3)).compile_error(flags=flags(mean, std))
    tosa = in_bytes.folder / "npu0.tosa"
    assert "are settled" in armedge_error("compile", tosa, "--target", U55, *flags(mean, std), "-o", tosa.parent / "o")


@pytest.mark.parametrize("trains", [False, True])
def test_python(trains):
    model, samples = nn.Sequential(stem()).eval(), torch.cat([images(*IMAGENET)() for _ in range(8)])
    options = {"target": "tosa-1.0+int", "calibration": samples}
    source = model
    if trains:
        source, options = api.prepare_qat(model, (samples[:1],), **options), {}
    mean, std = torch.tensor(IMAGENET[0]).view(3, 1, 1), {"input": IMAGENET[1]}
    result = api.compile(source, (samples[:1],), input_mean=mean, input_std=std, **options)
    assert result.manifest["inputs"][0]["dtype"] == "uint8"
    assert result.manifest["cpu_ops"] == []
    assert sqnr_db(model(samples).numpy(), result.run(samples)) > 35
    with pytest.raises(api.Error, match="input_mean takes one number"):
        api.compile(source, (samples[:1],), input_mean="red", **options)
