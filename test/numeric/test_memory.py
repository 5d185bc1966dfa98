"""Memory budgets, and a board's own description of its memory."""

import re

import pytest
import torch
from deployment import get_form
from harness import TOSA_INT, U55, U65, U85, VELA, export, normal
from torch import nn


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Its wide middle can be computed in stripes, for less SRAM and more cycles."""
    torch.manual_seed(0)
    layers = nn.Sequential()
    layers.add_module("widen", nn.Conv2d(4, 64, 3, padding=1))
    layers.add_module("narrow", nn.Conv2d(64, 16, 3, stride=2, padding=1))
    layers.add_module("head", nn.Conv2d(16, 4, 1))
    return export(tmp_path_factory.mktemp("wide"), layers, normal(1, 4, 32, 32), count=2)


@pytest.fixture(scope="module")
def fastest(model):
    return model.compile(U55).manifest["regions"][0]


def test_ample_budgets_change_nothing(model, fastest):
    compiled = model.compile(U55, ["--sram-budget", "1.5M", "--flash-budget", fastest["binary_bytes"]])
    assert compiled.manifest["regions"] == [fastest]
    assert "of a budget of 1536.0 KiB" in compiled.stdout


def test_sram_budget(model, fastest):
    assert fastest["sram_bytes"] > 64 * 1024
    compiled = model.compile(U55, ["--sram-budget", "48KiB"])
    (region,) = compiled.manifest["regions"]
    assert region["sram_bytes"] <= 48 * 1024
    (smallest,) = model.compile(U55, ["--vela-flag=--optimise=Size"]).manifest["regions"]
    assert region["cycles"] <= smallest["cycles"]
    again = model.compile(U55, [f"--vela-flag={flag}" for flag in region["vela_flags"]])
    assert (again.folder / "npu0.bin").read_bytes() == (compiled.folder / "npu0.bin").read_bytes()


def test_sram_budget_that_is_too_small(model):
    message = model.compile_error(U55, ["--sram-budget", "4K"])
    needed = re.search(r"needs ([\d,]+) bytes .* of SRAM, but the budget allows 4,096 ", message)[1]
    assert re.search("the peak is at layer '(widen|narrow)'", message)
    flags = ["--sram-budget", needed.replace(",", "")]
    model.compile(U55, flags)
    assert re.search("--emit pte takes .* of that for its run", model.compile_error(U55, [*flags, "--emit", "pte"]))


def test_search_leaves_room_for_the_form(model, fastest):
    budget = fastest["sram_bytes"]
    compiled = model.compile(U55, ["--sram-budget", budget, "--emit", "pte,c"])
    (region,), needed = compiled.manifest["regions"], get_form(compiled, "pte")["sram_bytes"]
    assert region["sram_bytes"] + compiled.manifest["pte"]["planned_bytes"] < needed <= budget
    assert re.search(rf"SRAM +{needed / 1024:.1f} KiB of a budget of .*, as pte\n", compiled.stdout)


def test_flash_budget_counts_the_form(model, fastest):
    message = model.compile_error(U55, ["--flash-budget", fastest["binary_bytes"], "--emit", "c"])
    assert re.search(r"--emit c takes [56]\.\d KiB of that for its code, the self-test", message)


def test_weights_in_sram_count(model):
    plain = model.compile(U85)
    (region,) = plain.manifest["regions"]
    total = region["sram_bytes"] + region["binary_bytes"]
    assert plain.manifest["weights_in_sram"] and region["sram_bytes"] == region["scratch_bytes"]
    assert f"SRAM       {total / 1024:.1f} KiB, with {region['binary_bytes'] / 1024:.1f} KiB of weights" in plain.stdout

    (fitted,) = model.compile(U85, ["--sram-budget", total - 1]).manifest["regions"]
    assert fitted["sram_bytes"] + fitted["binary_bytes"] < total
    assert "; the weights take " in model.compile_error(U85, ["--sram-budget", "8K"])
    shared = model.compile(U85, ["--memory-mode", "Shared_Sram"])
    assert "weights_in_sram" not in shared.manifest and "of weights" not in shared.stdout


def test_result_that_no_board_holds(export):
    layers = nn.Sequential()
    layers.add_module("first", nn.Conv2d(1, 2, 1))
    layers.add_module("widen", nn.Upsample(scale_factor=8))
    flags = ["--system-config", "Ethos_U65_Embedded", "--memory-mode", "Shared_Sram", "--scheme", "int8"]
    warning = export(layers, normal(1, 1, 192, 192), count=2).compile(U65, flags).stderr
    assert re.search("no known board with this NPU has more than 4 MiB; layer 'widen'.* the largest tensor", warning)


def test_flash_budget_that_is_too_small(model):
    message = model.compile_error(U55, ["--flash-budget", "2kb"])
    assert "of flash, but the budget allows 2,048" in message
    assert re.search(r"layer 'narrow'.* has the most weights", message)


def test_budget_for_dedicated_sram(model):
    assert model.compile(U65, ["--sram-budget", "24K"]).manifest["regions"][0]["sram_bytes"] <= 24 * 1024


def test_search_survives_a_vela_that_gives_up(model, tmp_path):
    vela = tmp_path / "vela"
    vela.write_text(f'#!/bin/sh\ncase "$*" in *arena-cache-size*) exit 1;; esac\nexec "{VELA}" "$@"\n')
    vela.chmod(0o755)
    (region,) = model.compile(U55, ["--sram-budget", "48K", "--vela", vela]).manifest["regions"]
    assert region["vela_flags"] == ["--optimise=Size"]


@pytest.mark.parametrize("size", ["0", "K", "12 apples", "1.2.3M", "9999G"])
def test_bad_size(model, size):
    assert f"--sram-budget: '{size}' is not a size" in model.compile_error(U55, ["--sram-budget", size])


def test_budget_needs_an_npu(model):
    assert "needs an Ethos-U target" in model.compile_error(TOSA_INT, ["--flash-budget", "1M"])


BOARD = """
[System_Config.Kit]
core_clock=160e6
axi0_port=Sram
axi1_port=OffChipFlash
Sram_clock_scale=1.0
OffChipFlash_clock_scale=0.25

[Memory_Mode.Split]
const_mem_area=Axi1
arena_mem_area=Axi0
cache_mem_area=Axi0

[Memory_Mode.Small]
inherit=Memory_Mode.Split
arena_cache_size=49152
"""


def test_board_file(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my kit.ini").write_text(BOARD)
    flags = ["--vela-config", "my kit.ini"]
    assert "give --memory-mode one of Split, Small" in model.compile_error(U55, flags)
    manifest = model.compile(U55, [*flags, "--memory-mode", "Small"]).manifest
    assert (manifest["vela_config"], manifest["system_config"]) == ("my kit.ini", "Kit")
    assert manifest["regions"][0]["clock_hz"] == 160e6
    assert manifest["regions"][0]["sram_bytes"] <= 49152
    assert "file 'absent.ini'" in model.compile_error(U55, ["--vela-config", "absent.ini"])


@pytest.mark.parametrize(("start", "line_end"), [("\ufeff", "\r\n"), ("", "\r"), ("# Größe\n", "\n")])
def test_board_file_from_another_system(model, tmp_path, start, line_end):
    (tmp_path / "KIT.INI").write_bytes((start + BOARD.lstrip().replace("\n", line_end)).encode())
    manifest = model.compile(U55, ["--vela-config", tmp_path / "KIT.INI", "--memory-mode", "Small"]).manifest
    assert manifest["regions"][0]["clock_hz"] == 160e6


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        pytest.param(BOARD.encode("utf-16"), "kit.ini:1: this is not UTF-8", id="utf-16"),
        pytest.param(BOARD.replace("=Sram", "=SRAM").encode(), "kit.ini:4: axi0_port must be one of Sram,", id="value"),
    ],
)
def test_board_file_that_vela_cannot_read(model, tmp_path, content, expected):
    (tmp_path / "kit.ini").write_bytes(content)
    assert expected in model.compile_error(U55, ["--vela-config", tmp_path / "kit.ini", "--memory-mode", "Small"])


def test_key_that_vela_would_ignore(model, tmp_path):
    flags = ["--vela-config", tmp_path / "kit.ini", "--memory-mode", "Small"]
    (tmp_path / "kit.ini").write_text(BOARD.replace("160e6", "160e6  # the fast mode"))
    compiled = model.compile(U55, flags)
    assert compiled.manifest["regions"][0]["clock_hz"] == 160e6
    assert "ignores" not in compiled.stderr
    (tmp_path / "kit.ini").write_text(BOARD.replace("arena_cache_size", "arena_cache_sise"))
    expected = r"kit.ini:\d+: Vela ignores the key 'arena_cache_sise' \(did you mean 'arena_cache_size'"
    assert re.search(expected, model.compile(U55, flags).stderr)


def test_flag_without_effect(model):
    assert "--memory-mode has no effect for tosa-1.0+int" in model.compile(TOSA_INT, ["--memory-mode", "Any"]).stderr


def test_scratch_area_outside_the_sram_is_shown(model):
    compiled = model.compile(U65, ["--vela-flag=--arena-cache-size=0"])
    assert compiled.manifest["regions"][0]["sram_bytes"] == 0
    assert "\nDRAM " in compiled.stdout
