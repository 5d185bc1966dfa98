"""What `--emit` writes, on a Cortex-M55 in QEMU, with Arm's own builds of TFLite Micro, ExecuTorch and the core driver.

QEMU has no NPU. The driver gets a page of RAM for its registers, and the simulator does what they ask for.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from deployment import HELPERS, Awkward, Flagged, assert_equals_run, assert_same_bits, device_inputs, get_form
from detectors import Detector, best_pairs, suppressed
from harness import U55, U65, export, normal
from qemu import SP, Machine
from simulator import CONSTANTS, FAST, SCRATCH, Job, config_word, make_payload, read_job
from torch import nn

IMAGES = Path(sys.prefix) / "firmware/mlia/resources/backends/applications"
RUN_INFERENCE = "_ZN3arm3app19RunInferenceHandlerERNS0_18ApplicationContextE"
CREATE_ALLOCATOR = "_ZN6tflite14MicroAllocator6CreateEPhjNS_17MemoryPlannerTypeE"
SAMPLES = 3

# The images fix the first three addresses. They leave the last two alone.
MODEL, INPUTS, OUTPUTS, REGISTERS, EMITTED_C = 0x90000000, 0x92000000, 0x93000000, 0x98000000, 0x99000000
ID, STATUS, QBASE, QSIZE, PROT, CONFIG, BASEP = (REGISTERS + at for at in (0, 4, 0x10, 0x20, 0x24, 0x28, 0x80))
END_REACHED, BUS_ERROR = 1 << 5, 1 << 2


def find_image(runtime, target):
    images = list(IMAGES.glob(f"*-sse-300-*-{runtime}-ethos-{target.split('-')[1].upper()}-*/*.axf"))
    assert images and shutil.which("qemu-system-arm"), "run `scripts/setup test`"
    return images[0]


def count_bytes(port):
    return int(np.prod(port["shape"])) * np.dtype(port["dtype"]).itemsize


class Board(Machine):
    """One of Arm's images, stopped when it has set up the NPU."""

    def __init__(self, folder, compiled, runtime, more_images=()):
        self.compiled, self.target = compiled, compiled.manifest["target"]
        super().__init__(folder, find_image(runtime, self.target), more_images)
        self.jobs, self.status, self.damage = 0, END_REACHED, 0
        for name in ("_exit", "HardFault_Handler", "BusFault_Handler", "UsageFault_Handler"):
            self.hooks[self.symbols[name]] = lambda name=name: pytest.fail(f"reached {name}\n{self.console}")
        self.hooks[self.symbols["ethosu_invoke_v3"]] = self.note_sizes
        self.hooks[self.symbols["ethosu_dev_run_command_stream"]] = self.play_npu

    def start_driver(self):
        self.run_to(self.symbols["ethosu_init"])
        self.set_registers({1: REGISTERS})
        self.write_words(ID, 0x10060000 if "u65" in self.target else 0x10100000)
        self.write_words(PROT, 1)
        self.write_words(CONFIG, config_word(self.target))
        self.finish()
        assert self.register(0) == 0, self.console

    def note_sizes(self):
        """No register holds the areas' sizes. The stream must keep to those that the runtime gives the driver."""
        sizes, count = self.read_words(self.register(SP), 2)
        self.sizes = self.read_words(sizes, count)

    def play_npu(self):
        self.finish()
        commands = self.read(*self.read_words(QBASE, 1), *self.read_words(QSIZE, 1))
        bases = self.read_words(BASEP, 6)[::2]
        constants = self.read(bases[CONSTANTS], self.sizes[CONSTANTS])

        # Only the compiled folder says which bytes are inputs and outputs.
        stored = [read_job(self.compiled.folder / region["binary"]) for region in self.compiled.manifest["regions"]]
        same = next(x for x in stored if x.payload.endswith(commands) and constants.startswith(x.constants))
        inputs, outputs = same.inputs, same.outputs
        job = Job(make_payload(self.target, commands), constants, *self.sizes[SCRATCH : FAST + 1], inputs, outputs)
        results = job.run(*(self.read(bases[SCRATCH] + span.offset, span.size) for span in inputs))

        # The NPU may use all of both areas, so nothing that the firmware keeps there survives.
        # Only the tensors of the CPU's ops lie beyond the scratch area.
        scratch_bytes = same.scratch_bytes if self.compiled.manifest["cpu_ops"] else self.sizes[SCRATCH]
        for region, size in (SCRATCH, scratch_bytes), (FAST, self.sizes[FAST]):
            self.write(bases[region], b"\xa5" * size)
        for span, result in zip(outputs, results, strict=True):
            self.write(bases[SCRATCH] + span.offset, result[:-1] + bytes([result[-1] ^ self.damage]))
        self.jobs += 1
        self.write_words(STATUS, self.status)
        self.call("ethosu_irq_handler", self.symbols["ethosu_drv"])
        self.write_words(STATUS, 0)

    def read_tensors(self, address, ports):
        tensors = []
        for port in ports:
            tensors.append(np.frombuffer(self.read(address, count_bytes(port)), port["dtype"]))
            address += count_bytes(port)
        return tensors


def assert_arena_holds(board, runtime):
    """The figure is no less than what the firmware reports, and not much more."""

    def read(label):
        return int(re.search(label + r": (\d+)", board.console)[1])

    if runtime == "tflm":
        assert 0 <= get_form(board.compiled, "tflite")["arena_bytes"] - read("size used") < 1400
        return
    records = read("Method memory allocated")
    scratch = max(region["scratch_bytes"] for region in board.compiled.manifest["regions"])
    used = read("Total planned memory allocated") + records + scratch
    assert 0 <= get_form(board.compiled, "pte")["arena_bytes"] - used < 256 + records


def check_in_runtime(folder, compiled, runtime):
    """The images run one inference and end. For several, this calls their function for it again and again."""
    manifest = compiled.manifest
    # With TFLite Micro, the application carries the state.
    carried = manifest.get("state", []) if runtime == "tflm" else []
    state = [np.load(compiled.folder / port["initial"]) for port in carried]
    with Board(folder, compiled, runtime) as board:
        board.write(MODEL, (compiled.folder / ("model.tflite" if runtime == "tflm" else "model.pte")).read_bytes())
        board.start_driver()
        if runtime == "tflm":
            # The interpreter gets no more than the arena of the summary.
            board.run_to(board.symbols[CREATE_ALLOCATOR])
            board.set_registers({1: get_form(compiled, "tflite")["arena_bytes"]})
        board.run_to(board.symbols[RUN_INFERENCE])
        assert_arena_holds(board, runtime)
        context = board.register(0)
        for sample in range(SAMPLES):
            board.write(INPUTS, b"".join(x.tobytes() for x in device_inputs(compiled, sample) + state))
            assert board.call(RUN_INFERENCE, context) == 1, board.console
            tensors = board.read_tensors(OUTPUTS, manifest["outputs"] + carried)
            outputs, state = tensors[: len(manifest["outputs"])], tensors[len(manifest["outputs"]) :]
            assert_equals_run(compiled, sample, outputs)
        assert board.jobs == SAMPLES * len(manifest["regions"])


class Classifier(nn.Sequential):
    inputs, flags = (normal(1, 3, 12, 12),), ()

    def __init__(self):
        layers = [nn.Conv2d(3, 16, 3), nn.Hardswish(), nn.MaxPool2d(2), nn.Conv2d(16, 16, 3, groups=16), nn.ReLU()]
        super().__init__(*layers, nn.Flatten(), nn.Linear(144, 10), nn.Softmax(1))


class Ranked(nn.Module):
    """Has an op on the CPU between two regions, and state that passes by both."""

    def __init__(self):
        super().__init__()
        self.before, self.after = nn.Linear(16, 32), nn.Linear(32, 4)
        self.register_buffer("last", torch.ones(1, 32))

    def forward(self, x):
        ranked = torch.sort(self.before(x) + self.last).values
        self.last.copy_(ranked * 0.5)
        return self.after(ranked)


@pytest.fixture(
    scope="module",
    params=[(Classifier, U55), (Classifier, U65), (Awkward, U55), (Awkward, "ethos-u65-512"), (Flagged, U55)],
    ids=lambda case: f"{case[0].__name__}-{case[1]}",
)
def compiled(request, tmp_path_factory):
    model, target = request.param
    torch.manual_seed(0)
    exported = export(tmp_path_factory.mktemp("model"), model(), *model.inputs, count=SAMPLES)
    return exported.compile(target, ["--emit", "pte,tflite,c", *getattr(model, "flags", ())])


def test_runtimes(compiled, tmp_path_factory):
    # Arm has no image of ExecuTorch for the U65.
    for runtime in ["tflm", "executorch"] if compiled.manifest["target"] == U55 else ["tflm"]:
        check_in_runtime(tmp_path_factory.mktemp(runtime), compiled, runtime)


def test_pte_with_float_io(export, tmp_path):
    exported = export(Classifier(), *Classifier.inputs, count=SAMPLES)
    check_in_runtime(tmp_path, exported.compile(U55, ["--emit", "pte", "--io-type", "float32"]), "executorch")


def test_split_pte(export, tmp_path):
    compiled = export(Ranked(), normal(1, 16), count=SAMPLES).compile(U55, ["--emit", "pte"])
    assert len(compiled.manifest["regions"]) == 2
    check_in_runtime(tmp_path, compiled, "executorch")


def check_emitted_c(compiled, tmp_path):
    """No package has the driver's source, so the code is linked against the driver inside an image."""
    manifest, program = compiled.manifest, tmp_path / "model.elf"
    command = ["arm-none-eabi-gcc", "-mcpu=cortex-m55", "-mfloat-abi=hard", "-mlong-calls", "-O2", "-nostdlib"]
    command += [f"-Wl,--just-symbols={find_image('tflm', manifest['target'])},-Ttext={EMITTED_C:#x},--entry=model_run"]
    subprocess.run([*command, f"-I{HELPERS}", compiled.folder / "model.c", "-o", program], check=True)

    with Board(tmp_path, compiled, "tflm", [program]) as board:
        board.start_driver()
        assert board.call("model_self_test") == 0, board.console

        inputs = [INPUTS + 0x1000 * i for i in range(len(manifest["inputs"]))]
        outputs = [OUTPUTS + 0x1000 * i for i in range(len(manifest["outputs"]))]
        for sample in range(SAMPLES):
            for address, x in zip(inputs, device_inputs(compiled, sample), strict=True):
                board.write(address, x.tobytes())
            assert board.call("model_run", *inputs, *outputs) == 0, board.console
            places = zip(outputs, manifest["outputs"], strict=True)
            assert_same_bits(compiled, sample, [board.read_tensors(at, [port])[0] for at, port in places])

        # A tail may not look at the damaged byte.
        board.damage = 1
        assert manifest["cpu_ops"] or board.call("model_self_test") > 0
        board.damage, board.status = 0, BUS_ERROR
        assert board.call("model_self_test") < 0
        board.status = END_REACHED
        assert board.call("model_self_test") == 0


def test_emitted_c(compiled, tmp_path):
    check_emitted_c(compiled, tmp_path)


@pytest.mark.parametrize("tail", [best_pairs, suppressed])
def test_emitted_detector(export, tmp_path, tail):
    check_emitted_c(export(Detector(tail), *Detector.inputs, count=SAMPLES).compile(U55, ["--emit", "c"]), tmp_path)
