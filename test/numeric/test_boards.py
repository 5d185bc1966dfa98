"""`--board`, and the checks of a vendor's file for Vela."""

import json

import harness
import pytest
import torch
from harness import U55, U85, armedge, armedge_error, normal
from torch import nn

import armedge as package

KIT = """
[System_Config.NAME]
core_clock=400e6
axi0_port=Sram
axi1_port=OffChipFlash
Sram_clock_scale=1.0
OffChipFlash_clock_scale=0.0625

[Memory_Mode.Shared_Sram]
const_mem_area=Axi1
arena_mem_area=Axi0
cache_mem_area=Axi0
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    torch.manual_seed(0)
    return harness.export(tmp_path_factory.mktemp("board"), nn.Linear(256, 128), normal(1, 256))


def arguments(model, folder, *flags):
    return ["compile", model.path, "--calibration", model.samples, "-o", folder, *flags]


def compile_for(model, folder, *flags):
    return json.loads(armedge(*arguments(model, folder, *flags), "--json").stdout)


def list_boards():
    return [line.split() for line in armedge("boards").stdout.splitlines()[1:]]


def test_each_board_gives_its_form_and_a_verified_binary(model, tmp_path):
    boards = [row for row in list_boards() if not row[0].startswith("alif-e3")]
    assert len(boards) > 20
    for name, target, *_ in boards:
        manifest = compile_for(model, tmp_path / name, "--board", name)
        assert (manifest["board"], manifest["target"]) == (name, target)
        assert manifest["verification"]["verified"] and manifest["sram_budget"] > 0
        assert manifest.get("weights_in_sram", False) == (name.endswith(":sram") or name == "infineon-pse84")
        assert ("model.pte" if name.startswith("corstone") else "model.tflite") in manifest["files"]


def test_flags_override_a_board(model, tmp_path):
    flags = ["--board", "Alif-E7-HP", "--target", U55, "--emit", "c", "--sram-budget", "1M"]
    manifest = compile_for(model, tmp_path, *flags, "--system-config", "Ethos_U55_Deep_Embedded")
    assert (manifest["target"], manifest["sram_budget"], manifest["flash_budget"]) == (U55, 1 << 20, 4 << 20)
    assert manifest["regions"][0]["clock_hz"] == 200e6
    assert "model.c" in manifest["files"] and "model.tflite" not in manifest["files"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--board", "nxp-imx93", "--target", U55], "are those of an ethos-u65-256"),
        (["--board", "alif-e7-hp:sram", "--memory-mode", "Shared_Sram"], "take the board without ':sram'"),
    ],
)
def test_flags_that_would_give_false_figures(model, tmp_path, flags, expected):
    assert expected in armedge_error(*arguments(model, tmp_path, *flags))


def test_a_memory_mode_is_never_ignored(model, tmp_path):
    board = f"[Board.a]\ntarget={U55}\nmemory_mode=Shared_Sram\n"
    (tmp_path / "kit.ini").write_text(board + KIT[KIT.index("[Memory") :])
    assert "but not the system config" in armedge_error(*arguments(model, tmp_path, "--board", tmp_path / "kit.ini"))


def test_a_frame_that_is_cut_into_patches_stays_channels_last(export):
    exported = export(lambda x: x.reshape(1, 2, 8, 2, 8, 3).transpose(2, 3).flatten(3) * 2, normal(1, 16, 16, 3))
    assert exported.compile(flags=["--io-layout", "nhwc"]).manifest["inputs"][0]["shape"] == [1, 16, 16, 3]


def test_a_scratch_area_in_dram_is_not_also_the_fast_one(export, tmp_path):
    exported = export(torch.add, *[normal(1, 64, 64)] * 2)
    assert compile_for(exported, tmp_path / "out", "--board", "nxp-imx93")["regions"][0]["fast_scratch_bytes"] == 0
    path = tmp_path / "out/model.tflite"
    assert b"scratch_fast" in path.read_bytes()
    armedge("verify", tmp_path / "out", path)


@pytest.mark.parametrize(
    ("name", "offer"), [("himax-we3", "'himax-we2'"), ("grove", "'himax-we2'"), ("alif-e8:mram", "'alif-e8:ospi'")]
)
def test_a_wrong_name_gets_suggestions(name, offer):
    assert offer in armedge_error("boards", name)


def test_a_printed_board_is_a_file_for_the_same_binary(model, tmp_path):
    path = tmp_path / "my kit.ini"
    path.write_text(armedge("boards", "alif-e8:ospi").stdout.replace("\n", "\r\n"), encoding="utf-8-sig")
    known, own = (compile_for(model, tmp_path / "out", "--board", name) for name in ("alif-e8:ospi", path))
    assert known["crc32"] == own["crc32"] and known["regions"] == own["regions"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[Board.a]\ntarget=ethos-u55-12\n", "kit.ini:2: unknown target"),
        (f"[Board.a]\ntarget={U55}\nsram_budgets=1M\n", "kit.ini:3: a board has no key 'sram_budgets' (did you mean"),
        (f"[Board.a]\ntarget={U55}\nemit=elf\n", "kit.ini:3: cannot emit 'elf'"),
        ("[Board.a]\ninherit=Board.a\n", "kit.ini:2: [Board.a] inherits from itself"),
        ("[Board.a]\ninherit=Board.b\n", "kit.ini:2: there is no section [Board.b]"),
        ("[Board.a]\ntitle=A\n", "no target"),
        ("[Board.a]\n[Board.b]\n", "has the boards a, b; name one"),
        (KIT, "pass a vendor's file to --vela-config"),
    ],
)
def test_a_bad_board_file(tmp_path, text, expected):
    (tmp_path / "kit.ini").write_text(text)
    assert expected in armedge_error("boards", tmp_path / "kit.ini")


def test_python_takes_a_board(model):
    result = package.compile(model.path, board="openmv-ae3-he", calibration=model.samples, flash_budget="512K")
    manifest = result.manifest
    assert (manifest["target"], manifest["regions"][0]["clock_hz"], manifest["flash_budget"]) == (U55, 160e6, 1 << 19)
    assert "model.tflite" in manifest["files"]
    with pytest.raises(package.Error, match="unknown board 'esp32'"):
        package.prepare_qat(nn.Linear(2, 2), torch.ones(1, 2), board="esp32")


def test_the_name_of_a_system_config_changes_no_figure(model, tmp_path):
    regions = []
    for name in ("Ethos_U55_Kit", "Kit"):
        (tmp_path / "kit.ini").write_text(KIT.replace("NAME", name))
        regions += model.compile(U55, ["--vela-config", tmp_path / "kit.ini"]).manifest["regions"]
    assert regions[0] == regions[1]
    # The flash gives a sixteenth of the bus's 8 bytes in a cycle.
    assert regions[0]["cycles"] >= 2 * 0.9 * regions[0]["constant_bytes"]


@pytest.mark.parametrize(
    ("target", "old", "new", "expected"),
    [
        (U55, "NAME", "Ethos_U85_Kit", "is for an Ethos-U85"),
        (U85, "NAME", "RTSS_HP", "lacks Sram_ports_used"),
        (U55, "1.0\n", "1.0\nSram_ports_used=2\n", "only an Ethos-U85 has"),
        (U55, "400e6", "400 MHz", "kit.ini:3: core_clock must be a clock in hertz"),
        (U55, "0.0625", "0,0625", "kit.ini:7: OffChipFlash_clock_scale must be a number"),
        (U55, "=Axi1", "=AXI1", "kit.ini:10: const_mem_area must be one of Axi0, Axi1"),
        (U55, "core_clock=400e6", "", "no core_clock"),
        (U55, "axi0_port=Sram", "axi0_port: Sram", "kit.ini:4: expected"),
        (U55, "\n[Memory", "\n[Memory_Mode.Sram_Only]\n[Memory", "give --memory-mode one of Sram_Only, Shared_Sram"),
    ],
)
def test_a_bad_vendors_file(model, tmp_path, target, old, new, expected):
    (tmp_path / "kit.ini").write_text(KIT.replace(old, new))
    assert expected in model.compile_error(target, ["--vela-config", tmp_path / "kit.ini"])


def test_velas_own_system_config_of_another_family(model):
    assert "is for an Ethos-U85" in model.compile_error(U55, ["--system-config", "Ethos_U85_SYS_DRAM_High"])
