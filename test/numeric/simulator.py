"""Runs a driver payload in the simulator, through armedge-stream-test."""

import io
import math
import struct
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness import read_container, run_tool

CONSTANTS, SCRATCH, FAST = range(3)
MACS = {"u55": (32, 64, 128, 256), "u65": (256, 512), "u85": (128, 256, 512, 1024, 2048)}
TARGETS = [f"ethos-{family}-{macs}" for family, sizes in MACS.items() for macs in sizes]


class Fault(Exception):
    """The stream breaks a rule of the NPU."""


class Unsupported(Exception):
    """The simulator does not know something in the stream."""


class Span(NamedTuple):
    offset: int
    size: int
    region: int = SCRATCH


@dataclass
class Job:
    payload: bytes
    constants: bytes
    scratch_bytes: int
    fast_bytes: int
    inputs: list
    outputs: list

    def run(self, *inputs):
        """From the bytes of each input to those of each output."""
        return self.run_each([inputs])[0]

    def run_each(self, samples):
        assert all([len(x) for x in inputs] == [span.size for span in self.inputs] for inputs in samples)
        flags = [f"--scratch={self.scratch_bytes}", f"--fast={self.fast_bytes}"]
        for side, spans in ("input", self.inputs), ("output", self.outputs):
            flags += [f"--{side}={span.region}:{span.offset}:{span.size}" for span in spans]
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "payload").write_bytes(self.payload)
            Path(folder, "constants").write_bytes(self.constants)
            Path(folder, "in").write_bytes(b"".join(x for inputs in samples for x in inputs))
            files = ["payload", "--constants=constants", "--samples=in", "-o=out"]
            result = run_tool("armedge-stream-test", *files, *flags, cwd=folder)
            if result.returncode:
                kind, _, message = result.stderr.strip().partition(": ")
                raise {"fault": Fault, "unsupported": Unsupported}.get(kind, RuntimeError)(message)
            computed = io.BytesIO(Path(folder, "out").read_bytes())
        return [[computed.read(span.size) for span in self.outputs] for _ in samples]


def read_job(path, fast_bytes=0):
    """The job in one of the binaries that armedge writes."""
    blocks = read_container(path)
    inputs, outputs = (
        [Span(row[7], math.prod(row[:7])) for row in struct.iter_unpack("<9i", blocks[side][4:])]
        for side in ("inputs", "outputs")
    )
    scratch_bytes = int.from_bytes(blocks["scratch_size"], "little")
    return Job(blocks["cmd_data"], blocks["weight_data"], scratch_bytes, fast_bytes, inputs, outputs)


def config_word(target):
    """The NPU's CONFIG register."""
    _, family, macs = target.split("-")
    log_macs = int(macs).bit_length() - 1
    if family == "u85":
        log_decoders = {128: 0, 256: 0, 512: 1}.get(int(macs), 2)
        return 2 << 28 | log_decoders << 12 | 1 << 4 | log_macs
    shram_kib = {32: 16, 64: 16, 128: 24, 256: 48, 512: 96}[int(macs)]
    return (family == "u65") << 28 | shram_kib << 8 | log_macs


def make_payload(target, commands):
    """Puts the driver's actions before the commands: the NPU's configuration, three fillers and the length."""
    words = len(commands) // 4
    start = 2 | words >> 16 << 8 | (words & 0xFFFF) << 16
    return struct.pack("<4s7I", b"COP1", 0x100001, config_word(target), 0, 5, 5, 5, start) + commands
