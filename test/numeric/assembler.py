"""Writes small command streams by hand, for any of the NPUs."""

import struct
from dataclasses import dataclass
from enum import IntEnum

from simulator import CONSTANTS, SCRATCH, config_word, make_payload

# A command with this bit has a further word.
LONG = 0x4000
STOP, POOL, ELEMENTWISE, DMA_START, DMA_WAIT, KERNEL_WAIT = 0, 5, 6, 16, 17, 18
TABLE_MEMORY = 0x100


class Mode(IntEnum):
    MUL = 0
    ADD = 1
    SUB = 2


@dataclass(frozen=True)
class Map:
    """Signed elements in NHWC, with no gaps."""

    address: int
    shape: tuple = (4, 4, 16)
    width: int = 1
    region: int = SCRATCH

    @property
    def size(self):
        return self.shape[0] * self.shape[1] * self.shape[2] * self.width


class Assembler:
    """A method that adds an operation returns the words with which the simulator's errors name it."""

    def __init__(self, target):
        self.target, self.is_u85, self.commands = target, "u85" in target, b""

    def emit(self, code, value=0):
        at = len(self.commands)
        if code & LONG:
            self.commands += struct.pack("<HHI", code, value >> 32, value & 0xFFFFFFFF)
        else:
            self.commands += struct.pack("<HH", code, value & 0xFFFF)
        return f"at {at:#x}"

    def set(self, first, *values):
        """Sets registers that follow one another."""
        for code, value in enumerate(values, first):
            self.emit(code, value)

    def finish(self):
        self.emit(STOP, 0xFFFF)
        return make_payload(self.target, self.commands)

    def place(self, x, bases, tiles, region):
        height, width, depth = x.shape
        self.set(LONG + bases, x.address, 0, 0, 0, depth * x.width, width * depth * x.width, x.width)
        self.set(tiles, width - 1, height - 1, height - 1)
        self.emit(region, x.region)

    def set_input(self, x, second=False):
        bank = 0x80 * second
        self.place(x, bank, 0x10A + bank, 0x10F + bank)
        self.emit(0x105 + bank, 1 | x.width // 2 << 2)  # precision
        self.emit(0x109 + bank, 0)  # zero point
        self.emit(0x107, 0)  # upscaling

    def set_output(self, y, table, blockdep):
        """The output is not scaled, and each of its rows is a block."""
        height, width, depth = (size - 1 for size in y.shape)
        self.place(y, 0x10, 0x11A, 0x11F)
        has_global_scale = 1 << 8
        self.set(0x111, width, height, depth, 1 | y.width // 2 << 1 | has_global_scale, width, 0, depth, 0)
        self.set(LONG + 0x24, 1, 1, 1)  # the scales of the output and both operands
        if self.is_u85:
            activation = (y.width == 4) << 12 | (0 if table is None else 4 | table << 5)
        else:
            activation = 0 if table is None else 16 + table
        limit = 128 if y.width == 1 else 32768
        self.set(0x124, 0, activation, -limit, limit - 1)  # after the accumulators' format
        self.emit(0x12F, blockdep)

    def elementwise(self, mode, a, b, y, table=None, blockdep=0):
        self.set_input(a)
        self.set_input(b, second=True)
        for broadcast in [0x180] + [0x108] * self.is_u85:
            self.emit(broadcast, 0)
        self.set_output(y, table, blockdep)
        return f"ELEMENTWISE {mode.name} {self.emit(ELEMENTWISE, mode)}"

    def max_pool(self, x, y, table=None, blockdep=0):
        """The window is what the two shapes leave."""
        self.set_input(x)
        self.set(0x100, 0, 0, 0, 0, x.shape[2] - 1)  # padding and depth
        self.set(0x120, x.shape[1] - y.shape[1], x.shape[0] - y.shape[0], 0)
        self.set_output(y, table, blockdep)
        return f"POOL MAX {self.emit(POOL, 0)}"

    def copy(self, source, target):
        self.set(0x130, source.region, target.region)
        self.set(LONG + 0x30, source.address, target.address, source.size)
        return f"DMA {self.emit(DMA_START)}"

    def load_table(self, address, slot, size=256):
        """Copies from the constants. The U55 and U65 keep their tables in the last 2 KiB of a core's shared buffer."""
        start = 0 if self.is_u85 else (min(config_word(self.target) >> 8 & 0xFF, 48) - 2) * 1024
        return self.copy(Map(address, (1, 1, size), region=CONSTANTS), Map(start + 256 * slot, region=TABLE_MEMORY))

    def wait_for_dmas(self, left=0):
        self.emit(DMA_WAIT, left)

    def wait_for_kernels(self, left=0):
        self.emit(KERNEL_WAIT, left)
