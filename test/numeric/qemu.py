"""A Cortex-M55 in QEMU, under the control of its gdb stub."""

import socket
import struct
import subprocess
from contextlib import ExitStack

SP, LR, PC = 13, 14, 15
# The stub takes packets of 4096 characters.
CHUNK = 1024
# Only a hang takes this long.
TIMEOUT = 120


def read_symbols(image):
    listing = subprocess.check_output(["arm-none-eabi-nm", "--defined-only", image], text=True)
    return {name: int(address, 16) & ~(kind in "TtWw") for address, kind, name in map(str.split, listing.splitlines())}


class Machine(ExitStack):
    """Starts `image`, stopped at its reset. `hooks` maps an address to what the host does there."""

    def __init__(self, folder, image, more_images=()):
        super().__init__()
        self.folder, self.hooks, self.symbols = folder, {}, {}
        command = ["qemu-system-arm", "-M", "mps3-an547", "-S", "-kernel", image, "-serial", "file:console"]
        command += ["-display", "none", "-monitor", "none", "-nic", "none"]
        command += ["-chardev", "socket,id=stub,path=gdb", "-gdb", "chardev:stub"]
        for path in more_images:
            command += ["-device", f"loader,file={path.relative_to(folder)}"]
        for path in (*more_images, image):
            self.symbols |= read_symbols(path)
        with ExitStack() as started, socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(folder / "gdb"))
            listener.listen()
            listener.settimeout(TIMEOUT)
            process = started.enter_context(subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL))
            started.callback(process.kill)
            self.stub = started.enter_context(listener.accept()[0])
            self.stub.settimeout(TIMEOUT)
            self.push(started.pop_all())

    @property
    def console(self):
        return (self.folder / "console").read_text(errors="replace")

    def ask(self, request):
        self.stub.sendall(f"${request}#{sum(request.encode()) % 256:02x}".encode())
        received = b""
        while received[-3:-2] != b"#":
            part = self.stub.recv(65536)
            assert part, f"QEMU has ended\n{self.console}"
            received += part
        self.stub.sendall(b"+")
        reply = received[received.index(b"$") + 1 : -3].decode()
        assert reply and not reply.startswith("E"), f"the stub refuses {request[:40]}"
        return reply

    def read(self, address, size):
        starts = range(0, size, CHUNK)
        return b"".join(bytes.fromhex(self.ask(f"m{address + at:x},{min(CHUNK, size - at):x}")) for at in starts)

    def write(self, address, data):
        for at in range(0, len(data), CHUNK):
            part = data[at : at + CHUNK]
            self.ask(f"M{address + at:x},{len(part):x}:{part.hex()}")

    def read_words(self, address, count):
        return struct.unpack(f"<{count}I", self.read(address, 4 * count))

    def write_words(self, address, *words):
        self.write(address, struct.pack(f"<{len(words)}I", *words))

    def register(self, number):
        return struct.unpack_from("<I", bytes.fromhex(self.ask("g")), 4 * number)[0]

    def set_registers(self, values):
        registers = bytearray.fromhex(self.ask("g"))
        for number, value in values.items():
            struct.pack_into("<I", registers, 4 * number, value)
        self.ask(f"G{registers.hex()}")

    def run_to(self, goal):
        while (here := self.register(PC)) != goal:
            # The stub would stop again at a breakpoint where the processor stands.
            stops = {goal, *self.hooks} - {here}
            for address in stops:
                self.ask(f"Z0,{address:x},2")
            self.ask("c")
            for address in stops:
                self.ask(f"z0,{address:x},2")
            if hook := self.hooks.get(self.register(PC)):
                hook()

    def finish(self):
        """At a function's first instruction, runs to its return."""
        self.run_to(self.register(LR) & ~1)

    def call(self, name, *arguments):
        """Calls a function whose arguments are words, and returns its int. The registers stay as they were."""
        saved = self.ask("g")
        # Nothing runs the reset handler again, so it can stand for the caller.
        caller, stack = self.symbols["Reset_Handler"], (self.register(SP) - 4 * len(arguments)) & ~7
        self.write_words(stack, *arguments[4:])
        self.set_registers(dict(enumerate(arguments[:4])) | {SP: stack, LR: caller | 1, PC: self.symbols[name]})
        self.run_to(caller)
        result = self.register(0)
        self.ask(f"G{saved}")
        return result - (result >> 31 << 32)
