"""The simulator refuses each stream that breaks a rule of the NPU, and names the operation. Its sound twin runs."""

import re
from dataclasses import replace

import numpy as np
import pytest
from assembler import ELEMENTWISE, LONG, POOL, Assembler, Map, Mode
from harness import U55, U65, U85
from simulator import CONSTANTS, FAST, Fault, Job, Span, Unsupported

SCRATCH_BYTES, FAST_BYTES = 2048, 256
A, B, C, D = (Map(256 * i) for i in range(4))
RANDOM = np.random.default_rng(0)
a, b = RANDOM.integers(-30, 30, (2, *A.shape), np.int8)
TABLES = np.stack([RANDOM.permutation(256), RANDOM.permutation(256)]).astype(np.int8)

on_each_family = pytest.mark.parametrize("target", [U55, U65, U85])


def run(stream, output, inputs=((A, a), (B, b))):
    spans = [Span(x.address, x.size, x.region) for x in (*(x for x, _ in inputs), output)]
    job = Job(stream.finish(), TABLES.tobytes(), SCRATCH_BYTES, FAST_BYTES, spans[:-1], spans[-1:])
    (result,) = job.run(*(values.tobytes() for _, values in inputs))
    return np.frombuffer(result, f"<i{output.width}").reshape(output.shape)


def look_up(table, x):
    return TABLES[table][x.astype(int) + 128]


def check_twins(target, write, sound, broken, expected, problem):
    """`write(stream, argument)` returns the operation that is to be blamed, and the output."""
    _, output = write(stream := Assembler(target), sound)
    np.testing.assert_array_equal(run(stream, output), expected)
    for argument in broken:
        culprit, output = write(stream := Assembler(target), argument)
        with pytest.raises(Fault, match=f"^{culprit}: .*{problem}"):
            run(stream, output)


@on_each_family
def test_write_out_of_bounds(target):
    def write(stream, y):
        return stream.elementwise(Mode.ADD, A, B, y), y

    last = Map(SCRATCH_BYTES - 256)
    check_twins(target, write, last, [Map(last.address + 1)], a + b, "byte 2048 of the scratch area, outside")
    check_twins(target, write, Map(0, region=FAST), [Map(1, region=FAST)], a + b, "byte 256 of the fast scratch area")


@on_each_family
def test_read_out_of_bounds(target):
    def write(stream, address):
        return stream.max_pool(Map(address, region=CONSTANTS), C), C

    check_twins(target, write, 256, [257], TABLES[1].reshape(C.shape), "byte 512 of the constants, outside")


@on_each_family
def test_dma_out_of_bounds(target):
    def write(stream, y):
        culprit = stream.copy(A, y)
        stream.wait_for_dmas()
        return culprit, y

    check_twins(target, write, Map(SCRATCH_BYTES - 256), [Map(SCRATCH_BYTES - 240)], a, "byte 2063 of the scratch area")


@on_each_family
def test_write_to_the_constants(target):
    def write(stream, y):
        culprit = stream.max_pool(B, y)
        stream.max_pool(A, D)
        return culprit, D

    check_twins(target, write, C, [Map(0, region=CONSTANTS)], a, "writes to the constants")


@on_each_family
def test_read_of_unwritten_bytes(target):
    def write(stream, x):
        return stream.elementwise(Mode.SUB, A, x, D), D

    check_twins(
        target, write, B, [Map(B.address + 1)], a - b, "byte 512 of the scratch area, which nothing has written"
    )


@on_each_family
def test_dma_does_not_make_bytes_written(target):
    def write(stream, x):
        stream.copy(x, D)
        stream.wait_for_dmas()
        return stream.max_pool(D, A), A

    check_twins(target, write, B, [Map(B.address + 16)], b, "byte 1008 of the scratch area, which nothing has written")


@on_each_family
def test_output_that_is_not_wholly_written(target):
    stream = Assembler(target)
    stream.max_pool(replace(A, shape=(3, 4, 16)), replace(C, shape=(3, 4, 16)))
    with pytest.raises(Fault, match="nothing writes byte 192 of output 0"):
        run(stream, C)


@on_each_family
def test_elementwise_may_overlap_only_in_place(target):
    def write(stream, y):
        return stream.elementwise(Mode.ADD, A, B, y), y

    check_twins(target, write, B, [Map(B.address + 16), Map(C.address - 1)], a + b, "depends on the order")


@on_each_family
def test_window_may_not_overlap(target):
    def write(stream, address):
        y = Map(address, (3, 4, 16))
        return stream.max_pool(A, y), y

    check_twins(target, write, B.address, [A.address], np.maximum(a[:-1], a[1:]), "depends on the order")


@on_each_family
def test_dma_may_overlap_only_in_place(target):
    def write(stream, y):
        culprit = stream.copy(A, y)
        stream.wait_for_dmas()
        return culprit, y

    check_twins(target, write, A, [Map(A.address + 16)], a, "overwrites its own source")


@on_each_family
def test_missing_dma_wait_before_a_read(target):
    def write(stream, left):
        stream.copy(A, C)
        if left is not None:
            stream.wait_for_dmas(left)
        return stream.elementwise(Mode.ADD, C, B, D), D

    check_twins(target, write, 0, [None, 1], a + b, "DMA_WAIT is missing")


@on_each_family
def test_missing_dma_wait_before_a_write(target):
    def write(stream, waits):
        stream.copy(A, C)
        if waits:
            stream.wait_for_dmas()
        culprit = stream.max_pool(B, A)
        stream.wait_for_dmas()
        return culprit, C

    check_twins(target, write, True, [False], a, "DMA_WAIT is missing")


@on_each_family
@pytest.mark.parametrize(("source", "goal", "expected"), [(C, D, a + b), (Map(0, region=CONSTANTS), A, TABLES[0])])
def test_missing_kernel_wait(target, source, goal, expected):
    """The DMA reads what a kernel writes, or writes what it reads. Two kernels may be running."""

    def write(stream, left):
        stream.elementwise(Mode.ADD, A, B, C)
        stream.max_pool(B, Map(1024))
        if left is not None:
            stream.wait_for_kernels(left)
        culprit = stream.copy(source, goal)
        stream.wait_for_dmas()
        return culprit, goal

    check_twins(target, write, 1, [None, 2], expected.reshape(goal.shape), "KERNEL_WAIT is missing")


@on_each_family
@pytest.mark.parametrize("first_row", [1, 2, 3])
def test_blockdep_too_high(target, first_row):
    """The second kernel's first block needs a row, so only the blocks after that row may be outstanding."""

    def write(stream, blockdep):
        stream.elementwise(Mode.ADD, A, B, C)
        rows = (4 - first_row, 4, 16)
        y = replace(D, shape=rows)
        return stream.max_pool(Map(C.address + 64 * first_row, rows), y, blockdep=blockdep), y

    limit = 3 - first_row
    check_twins(target, write, limit, [limit + 1], (a + b)[first_row:], f"BLOCKDEP of {limit + 1} is too high")


@on_each_family
def test_table_that_another_overwrites(target):
    def write(stream, slot):
        stream.load_table(0, 0)
        stream.wait_for_dmas()
        stream.load_table(256, slot, size=128)
        stream.wait_for_dmas()
        return stream.max_pool(A, C, table=0), C

    check_twins(target, write, 1, [0], look_up(0, a), "its table was overwritten")


@on_each_family
def test_table_that_is_replaced_while_in_use(target):
    def write(stream, waits):
        stream.load_table(0, 0)
        stream.wait_for_dmas()
        stream.max_pool(A, C, table=0)
        if waits:
            stream.wait_for_kernels()
        culprit = stream.load_table(256, 0)
        stream.wait_for_dmas()
        stream.max_pool(C, D, table=0)
        return culprit, D

    check_twins(target, write, True, [False], look_up(1, look_up(0, a)), "KERNEL_WAIT is missing")


@on_each_family
def test_table_that_was_never_loaded(target):
    def write(stream, slot):
        stream.load_table(256, 3)
        stream.wait_for_dmas()
        return stream.max_pool(A, C, table=slot), C

    check_twins(target, write, 3, [2], look_up(1, a), "memory for tables, which nothing has written")


@pytest.mark.parametrize("target", ["ethos-u55-32", "ethos-u55-64"])
def test_small_shared_buffer_loses_its_tables(target):
    def write(stream, loads_last):
        for loads in (not loads_last, loads_last):
            if loads:
                stream.load_table(0, 0)
                stream.wait_for_dmas()
            else:
                stream.elementwise(Mode.ADD, A, B, C)
                stream.wait_for_kernels()
        return stream.max_pool(C, D, table=0), D

    check_twins(target, write, True, [False], look_up(0, a + b), "its table was overwritten")


@on_each_family
@pytest.mark.parametrize(
    ("mode", "first", "fits", "result", "overflows"),
    [
        (Mode.ADD, 2**31 - 10, 9, 2**31 - 1, 10),
        (Mode.SUB, -(2**31) + 10, 10, -(2**31), 11),
        (Mode.MUL, 2**16, -(2**15), -(2**31), 2**15),
    ],
)
def test_int32_overflow(target, mode, first, fits, result, overflows):
    x, y, z = (replace(place, shape=(4, 4, 4), width=4) for place in (A, B, C))

    def compute(second):
        operands = np.zeros((2, *x.shape), np.int32)
        operands[:, 2, 1, 3] = first, second
        return run(stream, z, [(x, operands[0]), (y, operands[1])])[2, 1, 3]

    culprit = (stream := Assembler(target)).elementwise(mode, x, y, z)
    assert compute(fits) == result
    with pytest.raises(Fault, match=f"^{culprit}: .* overflows"):
        compute(overflows)


@on_each_family
@pytest.mark.parametrize("code", [0x0F, 0x1F0, LONG + 0xF0])
def test_unknown_command_is_no_fault(target, code):
    stream = Assembler(target)
    stream.elementwise(Mode.ADD, A, B, C)
    place = stream.emit(code)
    with pytest.raises(Unsupported, match=re.escape(f"{code:#010x} {place}: the simulator does not know")):
        run(stream, C)


@on_each_family
def test_unknown_mode_is_no_fault(target):
    stream = Assembler(target)
    stream.elementwise(Mode.ADD, A, B, C)
    place = stream.emit(ELEMENTWISE, 63)
    with pytest.raises(Unsupported, match=f"^ELEMENTWISE .*{place}: the simulator does not know"):
        run(stream, C)


def test_short_stream_cannot_take_gigabytes():
    """Strides of 2 and 3 fold 2^28 separate bytes into a small area."""
    stream = Assembler(U85)
    stream.max_pool(A, C)
    stream.set(LONG + 4, 2, 3)  # the input's strides
    stream.set(0x10A, 16383, 16383)  # its tile
    stream.set(0x111, 16383, 16383, 0)  # the output's shape
    place = stream.emit(POOL)
    whole = Span(0, 1 << 17)
    with pytest.raises(Fault, match=f"^POOL MAX {place}: .* too scattered"):
        Job(stream.finish(), b"", whole.size, 0, [whole], []).run(bytes(whole.size))
