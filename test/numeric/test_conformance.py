"""`armedge conformance`: what its program covers, and what that prints when the simulator plays the NPU."""

import ctypes
import functools
import re
import struct
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from deployment import HELPERS
from harness import ROOT, TOSA_INT, U55, U65, U85, VELA, armedge, armedge_error, run_tool
from simulator import CONSTANTS, FAST, SCRATCH, Fault, Job, Span, make_payload
from test_emit_c import ARM_GCC, INVOKE, STRICT
from test_firmware import BASEP, BUS_ERROR, EMITTED_C, END_REACHED, QBASE, QSIZE, STATUS, Board, find_image

sys.path.insert(0, str(ROOT / "test/random_graphs"))
from generator import generate
from warm_vela import warmed

DIGITS = ROOT / "examples/digits"

# The rows of docs/unconfirmed-settings.md that remain.
UNCONFIRMED = {
    U55: {
        *(f"{unit} from {a} to {b} bits" for unit in ("CONV", "DEPTHWISE") for a, b in [(8, 16), (16, 8), (16, 32)]),
        *(f"ELEMENTWISE {mode} on 32 bits" for mode in ("MIN", "MAX", "ABS")),
        *(f"CONV of {bits} bits with weights that a kernel wrote" for bits in (8, 16)),
        "table of 8 bits after a wider input",
        "output of 32 bits clamped",
    },
    U85: {"table from 16 to 32 bits", "output of 32 bits clamped"},
}

# What the driver's multi-variant build does with the calls of a single-variant one.
MULTI_VARIANT_DRIVER = """
#include "ethosu_driver.h"
int (*on_invoke)(const void *, int, uint64_t *, const size_t *, int);
struct ethosu_driver *ethosu_reserve_driver(void) { return NULL; }
void ethosu_release_driver(struct ethosu_driver *driver) { (void)driver; }
int ethosu_invoke_v3(struct ethosu_driver *driver, const void *payload, int size, uint64_t *addresses,
                     const size_t *sizes, int count, void *context) {
  return driver || context ? -1 : on_invoke(payload, size, addresses, sizes, count);
}
"""


@pytest.fixture(scope="module")
def vela():
    with warmed(VELA) as program:
        yield program


@pytest.fixture(scope="module")
def source_for(vela, tmp_path_factory):
    @functools.cache
    def write(target, *flags):
        folder = tmp_path_factory.mktemp("conformance") / "new"
        assert not armedge("conformance", "--target", target, "--vela", vela, "-o", folder, *flags).stderr
        return folder / "conformance.c"

    return write


def read_settings(source):
    return re.findall(r'"(.*)"', re.search(r"settings\[\] = \{(.*?)\};", source.read_text(), re.DOTALL)[1])


def read_verdicts(console):
    return {setting: verdict for verdict, setting in re.findall(r"^  (pass|FAIL)  (.*?)\r?$", console, re.MULTILINE)}


def simulate(payload, constants, arena, fast_bytes):
    """The NPU knows nothing of inputs and outputs, so the whole arena goes in and comes out."""
    whole = [Span(0, len(arena))]
    return Job(payload, constants, len(arena), fast_bytes, whole, whole).run(arena)[0]


def misread(commands, fault):
    """The commands as a simulator takes them that gets one short command wrong."""
    words, at = list(struct.unpack(f"<{len(commands) // 4}I", commands)), 0
    while at < len(words):
        if words[at] & 0x4000:
            at += 1
        else:
            words[at] = fault(words[at])
        at += 1
    return struct.pack(f"<{len(words)}I", *words)


def takes_min_for_max(word):
    return {3 << 16 | 6: 4 << 16 | 6}.get(word, word)


def truncates(word):
    """OFM_PRECISION's rounding to nearest becomes one towards zero."""
    return word ^ 3 << 30 if word & 0xC000FFFF == 2 << 30 | 0x114 else word


class SimulatedBoard(Board):
    """The program beside one of Arm's images, which lends it the real driver and a console."""

    def __init__(self, folder, source, target):
        program = folder / "conformance.elf"
        link = f"-Wl,--just-symbols={find_image('tflm', target)},-Ttext={EMITTED_C:#x},--entry=conformance_run"
        command = [*ARM_GCC, "-std=c99", "-mfloat-abi=hard", "-mlong-calls", "-nostdlib", link]
        subprocess.run([*command, source, "-o", program], check=True)
        super().__init__(folder, SimpleNamespace(manifest={"target": target}), "tflm", [program])
        self.fault, self.failing_job = lambda word: word, None

    def play_npu(self):
        self.finish()
        commands = misread(self.read(*self.read_words(QBASE, 1), *self.read_words(QSIZE, 1)), self.fault)
        bases = self.read_words(BASEP, 6)[::2]
        constants, arena = (self.read(bases[region], self.sizes[region]) for region in (CONSTANTS, SCRATCH))
        self.write(bases[SCRATCH], simulate(make_payload(self.target, commands), constants, arena, self.sizes[FAST]))
        self.write_words(STATUS, BUS_ERROR if self.jobs == self.failing_job else END_REACHED)
        self.jobs += 1
        self.call("ethosu_irq_handler", self.symbols["ethosu_drv"])
        self.write_words(STATUS, 0)

    def run_program(self):
        self.start_driver()
        failures = self.call("conformance_run")
        verdicts = read_verdicts(self.console)
        assert f"{len(verdicts) - failures} of {len(verdicts)} settings pass" in self.console
        assert failures == list(verdicts.values()).count("FAIL")
        return verdicts


@pytest.mark.parametrize("target", [U55, U65])
def test_all_pass_in_qemu(source_for, target, tmp_path):
    with SimulatedBoard(tmp_path, source_for(target), target) as board:
        assert board.run_program() == dict.fromkeys(read_settings(source_for(target)), "pass")


def test_planted_fault_and_bus_error_fail_in_qemu(source_for, tmp_path):
    with SimulatedBoard(tmp_path, source_for(U55), U55) as board:
        board.fault, board.failing_job = takes_min_for_max, 0
        verdicts = board.run_program()
        assert re.search(r"the driver fails with -\d+\s+FAIL  " + re.escape(next(iter(verdicts))), board.console)
        assert re.search(r"output \d: \d+ of \d+ bytes differ", board.console)
    minima = [verdict for setting, verdict in verdicts.items() if setting.startswith("ELEMENTWISE MIN")]
    assert minima == ["FAIL"] * 3
    assert verdicts["POOL MAX on 8 bits"] == verdicts["stride of 3 in x"] == "pass"


def run_on_host(source, folder, capfd, fault=lambda word: word):
    """Returns the status of `main`, and the verdicts, with a double of the multi-variant driver."""
    (folder / "driver.c").write_text(MULTI_VARIANT_DRIVER)
    command = ["clang-22", "-shared", "-fPIC", *STRICT, "-DETHOSU_MULTI_VARIANT", "-DCONFORMANCE_MAIN"]
    subprocess.run([*command, source, folder / "driver.c", "-o", folder / "program.so"], check=True)

    @INVOKE
    def invoke(payload, size, addresses, sizes, count):
        if count != 3 or any(address % 16 for address in [payload, *addresses[:3]]):
            return -1
        header, commands = ctypes.string_at(payload, 32), ctypes.string_at(payload + 32, size - 32)
        constants, arena = (ctypes.string_at(addresses[region], sizes[region]) for region in (CONSTANTS, SCRATCH))
        try:
            arena = simulate(header + misread(commands, fault), constants, arena, sizes[FAST])
        except Fault:
            return -1
        ctypes.memmove(addresses[SCRATCH], arena, len(arena))
        return 0

    library = ctypes.CDLL(folder / "program.so")
    ctypes.c_void_p.in_dll(library, "on_invoke").value = ctypes.cast(invoke, ctypes.c_void_p).value
    status = library.main()
    ctypes.CDLL(None).fflush(None)
    return status, read_verdicts(capfd.readouterr().out)


def test_multi_variant_driver(source_for, tmp_path, capfd):
    assert run_on_host(source_for(U85), tmp_path, capfd) == (0, dict.fromkeys(read_settings(source_for(U85)), "pass"))


def test_wrong_rounding_shows(source_for, tmp_path, capfd):
    status, verdicts = run_on_host(source_for(U55), tmp_path, capfd, truncates)
    rounding = [verdict for setting, verdict in verdicts.items() if setting.endswith(", rounded to nearest")]
    assert (status, rounding) == (1, ["FAIL"] * 4)


@pytest.mark.parametrize("target", [U55, U85])
def test_unconfirmed_settings_come_first(source_for, target):
    settings = read_settings(source_for(target))
    assert len(set(settings)) == len(settings)
    marked = {setting.removesuffix(" (unconfirmed)") for setting in settings if setting.endswith("(unconfirmed)")}
    assert marked == UNCONFIRMED[target]

    counts = re.findall(r'^  \{".*, (\d+)\},$', source_for(target).read_text(), re.MULTILINE)
    streams = np.split(settings, np.cumsum(list(map(int, counts)))[:-1])
    leads = [stream[0].endswith("(unconfirmed)") for stream in streams]
    assert leads == sorted(leads, reverse=True)
    assert leads == [any(setting.endswith("(unconfirmed)") for setting in stream) for stream in streams]


@pytest.mark.parametrize("target", [U55, U85])
def test_other_models_use_no_further_setting(source_for, vela, target, tmp_path):
    """If this fails, lib/Conformance/Cases.cpp needs a case for the setting."""
    models = {"digits": [DIGITS / "digits.pt2", "--calibration", DIGITS / "calibration.npz"]}
    for seed in range(1000, 1016):
        graph, model, samples = generate(seed), tmp_path / f"{seed}.mlir", tmp_path / f"{seed}.npz"
        model.write_text(graph.to_mlir())
        np.savez(samples, **graph.draw_samples(0, [1.0, 1.0]))
        flags = [flag for group in graph.flags if group[0] != "--memory-mode" for flag in group]
        models[f"seed {seed}"] = [model, "--calibration", samples, "--scheme", "int8", *flags]

    users = {}
    for name, arguments in models.items():
        # A random graph may be refused, or stay on the CPU.
        if not run_tool(
            "armedge", "compile", *arguments, "--target", target, "--vela", vela, "-o", tmp_path / name
        ).returncode:
            listing = run_tool("armedge", "inspect", tmp_path / name, "--settings").stdout
            users |= {line: name for line in listing.splitlines() if line and not line.startswith("Stream")}
    covered = set(read_settings(source_for(target)))
    assert {setting: name for setting, name in users.items() if setting not in covered} == {}
    assert len(users) > len(covered) / 2


def test_inspect_lists_one_thing():
    assert "choose one" in armedge_error("inspect", HELPERS / "conv.pte", "--commands", "--settings")
    assert "CONV from 8 to 8 bits\n" in armedge("inspect", HELPERS / "conv.pte", "--settings").stdout


def test_replaces_only_its_own_file(source_for, vela, tmp_path):
    """The board's file also has a name that C cannot take as it is, and a key that Vela ignores."""
    source, own = tmp_path / "conformance.c", source_for(U55).read_text()
    (tmp_path / "board.ini").write_text(
        "[System_Config.Ethos_U55_Board]\ncore_clock=400e6\naxi0_port=Sram\naxi1_port=OffChipFlash\ncolour=red\n"
        "Sram_clock_scale=1.0\nOffChipFlash_clock_scale=0.125\n"
        "[Memory_Mode.my*/mode]\nconst_mem_area=Axi1\narena_mem_area=Axi0\ncache_mem_area=Axi0\n"
    )
    arguments = [
        "conformance",
        "--target",
        U55,
        "--vela",
        vela,
        "--vela-config",
        tmp_path / "board.ini",
        "-o",
        tmp_path,
    ]
    for text in ["int mine;\n", own.replace("0x5a", "0x5b")]:
        source.write_text(text)
        assert "move or delete it" in armedge_error(*arguments)
        assert source.read_text() == text

    source.write_text(own)
    result = armedge(*arguments)
    assert result.stderr.count("warning") == result.stderr.count("Vela ignores the key 'colour'") == 1
    assert f"Settings   {len(read_settings(source))} in " in result.stdout
    assert f"Conformance of {U55} in my__mode" in source.read_text()
    subprocess.run([*ARM_GCC, "-fsyntax-only", source], check=True)
    assert {path.name for path in tmp_path.iterdir()} == {"board.ini", "conformance.c"}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], "--target or --board is missing"),
        (["--target", TOSA_INT], "choose an Ethos-U target"),
        (["--target", "ethos-u55-129"], "did you mean 'ethos-u55-128'?"),
        (["--target", U55, "--memory-mode", "Shared_Ram"], "Shared_Ram"),
        (["--target", U55, "--system-config", "My_Board"], "My_Board"),
        (["--target", U55, "--vela", "absent"], "absent"),
        (["--target", U55, "-o", HELPERS / "conv.pte"], "is not a folder"),
    ],
)
def test_bad_flag_gets_one_error(tmp_path, flags, expected):
    message = armedge_error("conformance", "-o", "out", *flags, cwd=tmp_path)
    assert expected in message
    assert message.count("error: ") == 1
    assert not list(tmp_path.iterdir())
