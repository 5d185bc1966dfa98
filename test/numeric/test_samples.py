"""The forms that samples may take, and the errors for those that they may not."""

import io
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import torch
from harness import BIN, TOSA_FLOAT, armedge, armedge_error, export, integers, load_outputs, normal

COUNT = 12
# Whole numbers, which every dtype below holds exactly.
IMAGES = np.random.default_rng(0).integers(0, 100, (COUNT, 1, 3, 4, 5)).astype(np.float32)


class Negate(torch.nn.Module):
    def forward(self, image):
        return -image


class Subtract(torch.nn.Module):
    def forward(self, left, right):
        return left - right


@pytest.fixture(scope="module")
def negate(tmp_path_factory):
    return export(tmp_path_factory.mktemp("negate"), Negate(), normal(1, 3, 4, 5)).compile(TOSA_FLOAT).folder


@pytest.fixture(scope="module")
def subtract(tmp_path_factory):
    model = export(tmp_path_factory.mktemp("subtract"), Subtract(), normal(1, 3, 4, 5), normal(1, 3, 4, 5))
    return model.compile(TOSA_FLOAT).folder


def run(folder, samples, *flags):
    outputs = samples.parent / "outputs.npz"
    armedge("run", folder, samples, "-o", outputs, *flags)
    return load_outputs(outputs)[0]


def run_error(folder, samples):
    message = armedge_error("run", folder, samples, "-o", samples.parent / "outputs.npz")
    assert samples.name in message
    assert message.count("error: ") == 1
    assert not list(samples.parent.glob("outputs*"))
    return message


@pytest.mark.parametrize("dtype", ["<f2", ">f2", ">f4", "<f8", ">f8", "i1", "u1", ">i2", "u2", "i4", "u4", ">i8", "u8"])
def test_dtype(negate, tmp_path, dtype):
    np.save(tmp_path / "x.npy", IMAGES.astype(dtype))
    np.testing.assert_array_equal(run(negate, tmp_path / "x.npy"), -IMAGES)


def test_every_float16(negate, tmp_path):
    halves = np.arange(65536, dtype=np.uint16).view(np.float16)
    halves = np.resize(halves[~np.isnan(halves)], (1100, 1, 3, 4, 5))
    np.save(tmp_path / "x.npy", halves)
    np.testing.assert_array_equal(run(negate, tmp_path / "x.npy"), -halves.astype(np.float32))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("batch_axis", [True, False])
def test_storage(negate, tmp_path, save, order, batch_axis):
    save(tmp_path / "x.npz", np.array(IMAGES if batch_axis else IMAGES[:, 0], order=order))
    np.testing.assert_array_equal(run(negate, tmp_path / "x.npz", "--threads", 4), -IMAGES)


@pytest.mark.parametrize(
    "arrays",
    [
        {"whatever": IMAGES},
        {"other": IMAGES + 1, "image": IMAGES},
        {"output_0": IMAGES + 1, "input_0": IMAGES},
        {"labels": np.arange(COUNT), "pictures": IMAGES},
        {"image": IMAGES, "notes": np.array([{"never": "unpickled"}])},
    ],
    ids="+".join,
)
def test_array_of_lone_input(negate, tmp_path, arrays):
    np.savez(tmp_path / "x.npz", **arrays)
    np.testing.assert_array_equal(run(negate, tmp_path / "x.npz"), -IMAGES)


@pytest.mark.parametrize("names", [("left", "right"), ("arr_0", "arr_1"), ("input_0", "input_1")])
def test_arrays_of_two_inputs(subtract, tmp_path, names):
    np.savez(tmp_path / "x.npz", **{names[1]: IMAGES, names[0]: 3 * IMAGES})
    np.testing.assert_array_equal(run(subtract, tmp_path / "x.npz"), 2 * IMAGES)


@pytest.mark.parametrize("pattern", ["{}.npy", "input_{}.npy", "größe {}.npy"])
@pytest.mark.parametrize("batch_axis", [True, False])
def test_folder_with_a_file_per_sample(negate, tmp_path, pattern, batch_axis):
    folder = tmp_path / "my samples"
    folder.mkdir()
    for i, image in enumerate(IMAGES):
        np.save(folder / pattern.format(i), image if batch_axis else image[0])
    np.save(folder / "labels.npy", np.arange(COUNT))
    np.testing.assert_array_equal(run(negate, folder), -IMAGES)


@pytest.mark.parametrize("names", [["input_0", "input_1", "silence"], ["image", "more", "others"]])
def test_folder_gives_every_file(negate, tmp_path, names):
    (folder := tmp_path / "samples").mkdir()
    for name, image in zip(names, IMAGES, strict=False):
        np.save(folder / name, image)
    np.testing.assert_array_equal(run(negate, folder), -IMAGES[:3])


def test_stack_of_the_inputs_name_wins(negate, tmp_path):
    (folder := tmp_path / "samples").mkdir()
    np.save(folder / "image", IMAGES)
    np.save(folder / "mean", IMAGES.mean(0))
    np.testing.assert_array_equal(run(negate, folder), -IMAGES)


def test_samples_are_not_left_out_silently(negate, subtract, tmp_path):
    np.savez(tmp_path / "star.npz", *IMAGES)
    assert "more arrays than the model has inputs, from 'arr_1' on" in run_error(negate, tmp_path / "star.npz")
    np.savez(tmp_path / "labelled.npz", IMAGES, np.arange(COUNT))
    for folder, names in {"classes": "background_0 target_0", "gaps": "left_0 left_1 right_0 right_2"}.items():
        (tmp_path / folder).mkdir()
        for name in names.split():
            np.save(tmp_path / folder / name, IMAGES[0])
    assert "named like a result, but shaped like a sample" in run_error(negate, tmp_path / "classes")
    assert "would run with 'right_2.npy'" in run_error(subtract, tmp_path / "gaps")
    np.testing.assert_array_equal(run(negate, tmp_path / "labelled.npz"), -IMAGES)


def test_folder_for_two_inputs(subtract, tmp_path):
    folder = tmp_path / "samples"
    folder.mkdir()
    np.save(folder / "left.npy", 3 * IMAGES)
    for i, image in enumerate(IMAGES):
        np.save(folder / f"right_{i}.npy", image)
    np.testing.assert_array_equal(run(subtract, folder), 2 * IMAGES)


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (IMAGES[..., :4], "has shape [12, 1, 3, 4, 4], which does not fit input 'image' of shape [1, 3, 4, 5]"),
        (IMAGES.transpose(0, 1, 3, 4, 2), "channels-last (NHWC)"),
        (IMAGES[:, 0].transpose(0, 2, 3, 1), "channels-last (NHWC)"),
        (IMAGES[:0], "holds no samples"),
        (np.where(np.arange(COUNT).reshape(-1, 1, 1, 1, 1) == 7, np.nan, IMAGES), "sample 7 of"),
        (IMAGES.astype(np.complex64), "does not hold plain real numbers"),
        (IMAGES.astype("S4"), "holds strings"),
        (IMAGES.astype(object), "pickled"),
        (np.full(IMAGES.shape, 2**63, np.uint64), "2^63 or more"),
        (np.full(IMAGES.shape, 1e300), "contains 1e+300, but input 'image' is float32"),
    ],
    ids=["shape", "nhwc", "nhwc-batch", "empty", "nan", "complex", "strings", "objects", "uint64", "huge"],
)
def test_bad_array(negate, tmp_path, array, expected):
    np.save(tmp_path / "x.npy", array)
    assert expected in run_error(negate, tmp_path / "x.npy")


def test_arrays_that_do_not_match(subtract, tmp_path):
    np.savez(tmp_path / "x.npz", IMAGES, IMAGES[:5])
    assert "12 samples for input 'left', but 5 for input 'right'" in run_error(subtract, tmp_path / "x.npz")
    np.savez(tmp_path / "x.npz", a=IMAGES, b=IMAGES)
    assert "(a, b) to the model's inputs (left, right)" in run_error(subtract, tmp_path / "x.npz")


def test_fractions_for_an_integer_input(tmp_path):
    model = export(tmp_path, lambda x: x + x, integers(1, 4, high=9, dtype=torch.int32))
    folder = model.compile().folder
    np.save(tmp_path / "x.npy", np.full((2, 4), 3.0))
    np.testing.assert_array_equal(run(folder, tmp_path / "x.npy"), np.full((2, 1, 4), 6))
    (tmp_path / "outputs.npz").unlink()
    np.save(tmp_path / "x.npy", np.full((2, 4), 2.5))
    assert "contains 2.5" in run_error(folder, tmp_path / "x.npy")


@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
def test_truncated_file(negate, tmp_path, save):
    save(stream := io.BytesIO(), IMAGES)
    for size in (0, 7, 40, stream.tell() // 2, stream.tell() - 1):
        (tmp_path / "x").write_bytes(stream.getvalue()[:size])
        assert "truncated or corrupt" in run_error(negate, tmp_path / "x")


def test_unknown_version_of_the_format(negate, tmp_path):
    np.save(tmp_path / "x.npy", IMAGES)
    (tmp_path / "x.npy").write_bytes((tmp_path / "x.npy").read_bytes().replace(b"NUMPY\1", b"NUMPY\11", 1))
    assert "has version 9 of NumPy's format" in run_error(negate, tmp_path / "x.npy")


def test_arrays_appended_to_one_file(negate, tmp_path):
    with (tmp_path / "x.npy").open("wb") as file:
        for image in IMAGES:
            np.save(file, image)
    assert "join them with np.stack" in run_error(negate, tmp_path / "x.npy")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_flipped_bit(negate, tmp_path, save):
    save(stream := io.BytesIO(), IMAGES)
    data = bytearray(stream.getvalue())
    data[len(data) // 2] ^= 1
    (tmp_path / "x.npz").write_bytes(data)
    assert "truncated or corrupt" in run_error(negate, tmp_path / "x.npz")


def test_zipped_on_a_mac(negate, tmp_path):
    np.save(tmp_path / "x.npy", IMAGES)
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        archive.write(tmp_path / "x.npy", "samples/x.npy")
        archive.writestr("__MACOSX/samples/._x.npy", "")
    np.testing.assert_array_equal(run(negate, tmp_path / "x.zip"), -IMAGES)


def test_files_of_other_kinds(negate, tmp_path):
    assert "No such file" in run_error(negate, tmp_path / "x.npz")
    (tmp_path / "x.npz").write_text("1,2\n")
    assert "neither a .npy nor a .npz" in run_error(negate, tmp_path / "x.npz")
    with zipfile.ZipFile(tmp_path / "x.npz", "w") as archive:
        archive.writestr("photo.jpg", "")
    assert "holds no NumPy arrays" in run_error(negate, tmp_path / "x.npz")


def test_memory_does_not_grow_with_the_samples(tmp_path):
    model = export(tmp_path, Negate(), normal(1, 65536), count=1)
    # A child of this process would inherit its peak, so a small process in between measures.
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); print(r.getrusage(-1)[2])"

    def peak_kib(count):
        np.savez(model.samples, np.resize(np.arange(1001, dtype=np.float32), (count, 65536)))
        command = [BIN / "armedge", *model.compile_arguments(tmp_path / "out", flags=["--quiet", "--threads=2"])]
        return int(subprocess.check_output([sys.executable, "-c", measure, *command]))

    # The difference in the samples is 100 MiB.
    assert peak_kib(440) - peak_kib(40) < 20 * 1024
