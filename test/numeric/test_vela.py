"""Vela as a child process: its results, and every way in which it can fail."""

import csv
import os
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from harness import BIN, U55, U65, U85, VELA, armedge, armedge_error, export, normal, read_container
from torch import nn


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    torch.manual_seed(0)
    return export(tmp_path_factory.mktemp("conv"), nn.Conv2d(3, 8, 3), normal(1, 3, 8, 8))


@pytest.fixture
def environment(tmp_path):
    """Has a folder of its own for temporary files, which must be empty in the end."""
    (tmp_path / "tmp").mkdir()
    yield os.environ | {"TMPDIR": str(tmp_path / "tmp")}
    assert not list((tmp_path / "tmp").iterdir())


def fake_vela(folder, body, version="5.2.0"):
    path = folder / "vela"
    path.write_text(f'#!/bin/sh\nif [ "$1" = --version ]; then echo {version}; exit; fi\n{body}\n')
    path.chmod(0o755)
    return path


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    raise TimeoutError


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


def descriptors(block):
    rows = list(struct.iter_unpack("<9i", block[4:]))
    assert struct.unpack_from("<i", block) == (len(rows),)
    return [{"shape": list(row[:6]), "element_size": row[6], "offset": row[7]} for row in rows]


@pytest.mark.parametrize("target", [U55, U65, U85])
def test_figures_are_those_of_vela(model, tmp_path, target):
    compiled = model.compile(target)
    (region,) = compiled.manifest["regions"]
    compiled.run_vela("raw", tmp_path)

    (row,) = csv.DictReader(next(tmp_path.glob("*summary*.csv")).read_text().splitlines())
    assert region["cycles"] == float(row["cycles_total"]) > 0
    assert region["sram_bytes"] == float(row["sram_memory_used"]) * 1024
    stores = ["dram", "on_chip_flash", "off_chip_flash"]
    assert region["constant_bytes"] == sum(float(row[f"{store}_memory_used"]) for store in stores) * 1024

    blocks = read_container(compiled.folder / region["binary"])
    assert " ".join(blocks) == "vela_bin_stream cmd_data weight_data scratch_size inputs outputs vela_end_stream"
    with np.load(tmp_path / "npu0_vela.npz") as raw:
        assert blocks["cmd_data"] == raw["cmd_data"].tobytes()
        assert blocks["weight_data"] == raw["weight_data"].tobytes()
        assert blocks["scratch_size"] == struct.pack("<I", raw["scratch_shape"][0])
        assert descriptors(blocks["outputs"]) == [
            {"shape": [1, 1, 1, 8, 6, 6], "element_size": 1, "offset": raw["output_offset"][0]}
        ]


def test_unused_input_gets_harmless_room(tmp_path):
    model = export(tmp_path, lambda a, unused, b: a + b, normal(1, 24), normal(1, 50, 100), normal(1, 24))
    blocks = read_container(model.compile(U55).verify().folder / "npu0.bin")
    a, unused, b = descriptors(blocks["inputs"])
    assert unused["shape"] == [1, 1, 1, 1, 50, 100]
    assert unused["offset"] >= max(a["offset"], b["offset"]) + 24
    assert unused["offset"] + 5000 <= struct.unpack("<I", blocks["scratch_size"])[0]


def test_wrapper_script_gives_the_same_binary(model, tmp_path, environment):
    wrapper = fake_vela(tmp_path, f'touch "$0.ran"; exec "{VELA}" "$@"')
    armedge(*model.compile_arguments(tmp_path / "out", U55), env=environment | {"ARMEDGE_VELA": str(wrapper)})
    assert (tmp_path / "vela.ran").exists()
    assert (tmp_path / "out/npu0.bin").read_bytes() == (model.compile(U55).folder / "npu0.bin").read_bytes()


def test_search_order(model, tmp_path):
    folders = [tmp_path / name / "bin" for name in ("tool", "environment", "path")]
    for folder, version in zip(folders, ("5.7.0", "5.8.0", "5.9.0"), strict=True):
        folder.mkdir(parents=True)
        fake_vela(folder, "", version)
    tool = shutil.copy(BIN / "armedge", folders[0])
    variables = {"VIRTUAL_ENV": str(folders[1].parent), "PATH": str(folders[2])}

    for folder, version in zip(folders, ("5.7.0", "5.8.0", "5.9.0"), strict=True):
        assert f"Vela {version}" in subprocess.check_output([tool, "--version"], env=variables, text=True)
        (folder / "vela").unlink()
    command = [tool, *model.compile_arguments(tmp_path / "out", U55)]
    result = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert result.returncode == 1
    assert "cannot find Vela" in result.stderr
    assert "pip install" in result.stderr


TRACEBACK = """cat >&2 <<END
Traceback (most recent call last):
  File "vela.py", line 1, in main
RuntimeError: no room for the weights
END
exit 1"""


@pytest.mark.parametrize(
    ("body", "version", "expected"),
    [
        ("", "5.0.1", "has version 5.0.1, but armedge needs 5.1 or later"),
        ("", "hello", "does not answer --version as Vela does"),
        (TRACEBACK, "5.10.0rc1", "failed with status 1: no room for the weights"),
        ("kill -KILL $$", "5.1.0", "was killed by signal 9"),
        ("exit 0", "6.0.0", "wrote no .npz file"),
        ('for last; do :; done; echo junk > "${last%.tosa}_vela.npz"', "5.2.0", "cannot use the result of Vela"),
    ],
    ids=["old", "other", "traceback", "killed", "silent", "junk"],
)
def test_failure(model, tmp_path, environment, body, version, expected):
    flags = ["--vela", fake_vela(tmp_path, body, version)]
    message = armedge_error(*model.compile_arguments(tmp_path / "out", U55, flags), env=environment)
    assert expected in message
    assert message.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_complaint_of_the_real_vela(model):
    message = model.compile_error(U55, ["--vela-flag=--optimise=Luck"])
    assert "check '--optimise=Luck' against `vela --help`" in message
    assert "layer" not in message


@pytest.mark.parametrize(
    ("flag", "typo", "name"),
    [
        ("--memory-mode", "Shared_SRAM", "Shared_Sram"),
        ("--system-config", "Ethos_U55_DeepEmbedded", "Ethos_U55_Deep_Embedded"),
    ],
)
def test_mistyped_name_of_velas(model, flag, typo, name):
    assert f"{flag} '{typo}' (did you mean '{name}'?)" in model.compile_error(U55, [flag, typo])


def test_refusal_names_the_layer(tmp_path):
    (tmp_path / "model.mlir").write_text("""
        !T = tensor<1x4x4x16xi8>
        func.func @main(%x: !T) -> !T {
          %a = tosa.clamp %x {min_val = 0 : i8, max_val = 90 : i8} : (!T) -> !T loc("first")
          %b = tosa.reverse %a {axis = 1 : i32} : (!T) -> !T loc("second")
          %c = tosa.reverse %b {axis = 3 : i32} : (!T) -> !T loc("channels")
          %d = tosa.clamp %c {min_val = 5 : i8, max_val = 80 : i8} : (!T) -> !T loc("last")
          return %d : !T
        }""")
    message = armedge_error("compile", tmp_path / "model.mlir", "--target", U55, "-o", tmp_path / "out")
    assert message.startswith("error: layer 'channels': ")
    assert "could not run on NPU" in message
    assert message.count("\n") == 1


def test_crash_names_the_layer(export, tmp_path):
    model = export(nn.Sequential(nn.Linear(8, 8), nn.Linear(8, 512), nn.ReLU(), nn.Linear(512, 4)), normal(1, 8))
    body = f'for last; do :; done; [ $(wc -c < "$last") -lt 4096 ] || kill -SEGV $$; exec "{VELA}" "$@"'
    message = model.compile_error(U55, ["--vela", fake_vela(tmp_path, body)])
    assert message.startswith("error: layer '1' ")
    assert "crashed (Segmentation fault)" in message


def test_passing_failure_blames_no_layer(model, tmp_path):
    body = f'[ -e "$0.failed" ] && exec "{VELA}" "$@"; touch "$0.failed"; echo No space left; exit 1'
    assert model.compile_error(U55, ["--vela", fake_vela(tmp_path, body)]).startswith("error: Vela (")


def test_tensors_that_do_not_match_start_no_bisection(model, tmp_path):
    vela = fake_vela(tmp_path, f'echo run >> "$0.runs"; exec "{VELA}" "$@"')
    flags = ["--vela", vela, "--vela-flag=--separate-io-regions", "--vela-flag=--cop-format=COP2"]
    assert "outside the scratch area" in model.compile_error(U55, flags)
    assert vela.with_suffix(".runs").read_text() == "run\n"


def test_model_saved_again_during_the_compile(export, tmp_path):
    model = export(nn.Linear(8, 8), normal(1, 8))
    body = f'touch -d yesterday "{model.path}"; exec "{VELA}" "$@"'
    assert "model.pt2' changed while it was read" in model.compile_error(U55, ["--vela", fake_vela(tmp_path, body)])


HANG = 'sleep 600 & echo $! > "$0.tmp"; mv "$0.tmp" "$0.pid"; wait'


def test_hang(model, tmp_path, environment):
    flags = ["--vela", fake_vela(tmp_path, HANG), "--vela-timeout", 2]
    message = armedge_error(*model.compile_arguments(tmp_path / "out", U55, flags), env=environment)
    assert "did not finish within 2 s" in message
    wait_until(lambda: has_ended(int((tmp_path / "vela.pid").read_text())))


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_interrupt(model, tmp_path, environment, interrupt):
    arguments = model.compile_arguments(tmp_path / "out", U55, ["--vela", fake_vela(tmp_path, HANG)])
    # A test run in the background inherits an ignored SIGINT.
    command = ["env", "--default-signal", BIN / "armedge", *arguments]
    with subprocess.Popen(command, env=environment) as process:
        wait_until(lambda: (tmp_path / "vela.pid").exists() or process.poll() is not None)
        process.send_signal(interrupt)
    assert process.returncode == -interrupt
    wait_until(lambda: has_ended(int((tmp_path / "vela.pid").read_text())))
    assert not (tmp_path / "out").exists()
