"""A Vela that has started already. Starting Python takes most of a small compile.

`serve` runs in Vela's own Python, and forks for each call that comes over a Unix socket.
"""

import gc
import os
import select
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

TIMEOUT_SECONDS = 120

# The reply is Vela's log, a zero byte and its status. Without those two, Vela has crashed.
CLIENT = r"""
import _socket, posix, sys
server = _socket.socket(_socket.AF_UNIX)
server.connect(sys.argv[1])
server.sendall("\0".join([posix.getcwd(), *sys.argv[2:]]).encode())
server.shutdown(_socket.SHUT_WR)
reply = b"".join(iter(lambda: server.recv(65536), b""))
if reply[-2:-1] != b"\0":
    posix.abort()
posix.write(1, reply[:-2])
posix._exit(reply[-1])
"""


def answer(connection: socket.socket) -> None:
    from ethosu.vela.vela import main

    signal.alarm(TIMEOUT_SECONDS)
    folder, *arguments = connection.makefile().read().split("\0")
    os.chdir(folder)
    os.dup2(connection.fileno(), 1)
    os.dup2(connection.fileno(), 2)
    sys.argv = ["vela", *arguments]
    try:
        status = main()
    except SystemExit as stop:
        status = stop.code
    except Exception:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    connection.sendall(bytes([0, bool(status)]))


def serve(address: str) -> None:
    """Prints Vela's version when it is ready, and ends with its standard input."""
    gc.disable()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from ethosu.vela import __version__, vela  # noqa: F401

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        print(__version__, flush=True)
        children: set[int] = set()
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            with listener.accept()[0] as connection:
                if not (child := os.fork()):
                    try:
                        answer(connection)
                    finally:
                        os._exit(0)
            children = {other for other in children if not os.waitpid(other, os.WNOHANG)[0]} | {child}


@contextmanager
def warmed(vela: Path) -> Iterator[Path]:
    """Gives a program that stands in for `vela`, a script whose first line names its Python."""
    python = shlex.split(vela.read_text().partition("\n")[0].removeprefix("#!"))
    with tempfile.TemporaryDirectory(prefix="warm-vela-") as folder:
        address, program = f"{folder}/socket", Path(folder, "vela")
        command = [*python, "-I", "-B", __file__, address]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
            if not (version := server.stdout.readline().strip()):
                sys.exit(f"error: cannot start {vela}; name the script that pip installs")
            client = shlex.join([sys.executable, "-I", "-S", "-c", CLIENT, address])
            program.write_text(f'#!/bin/sh\n[ "$1" = --version ] && echo {version} && exit\nexec {client} "$@"\n')
            program.chmod(0o700)
            yield program


if __name__ == "__main__":
    serve(sys.argv[1])
