"""The quick part of test/random_graphs, whose run.py also makes the long search."""

import re
import subprocess
import sys

from harness import BIN, ROOT

SCRIPT = ROOT / "test" / "random_graphs" / "run.py"


def search(folder, *arguments, armedge=BIN / "armedge"):
    command = [sys.executable, "-B", SCRIPT, *arguments, "--armedge", armedge, "--keep", folder / "kept"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert not result.stderr, result.stderr
    return result, {verdict: int(count) for count, verdict in re.findall(r"^ +(\d+) (.+)", result.stdout, re.MULTILINE)}


def test_binaries_equal_their_graphs(tmp_path):
    result, counts = search(tmp_path, "100:140")
    assert counts["verified"] + counts["repaired"] == 40, result.stdout
    assert result.returncode == 0


def test_a_wrong_binary_is_found_and_shrunk(tmp_path):
    """The tool that stands in here runs a binary on other samples than its TOSA."""
    tool = tmp_path / "armedge"
    tool.write_text(
        f"""#!/bin/sh
case "$*" in
*--binary*) exec "{BIN}/armedge" run out calibration.npz -o binary.npz;;
*) exec "{BIN}/armedge" "$@";;
esac
"""
    )
    tool.chmod(0o700)
    result, counts = search(tmp_path, "2", "--shrink", armedge=tool)
    assert (result.returncode, counts["wrong binaries"]) == (1, 1), result.stdout
    whole, shrunk = ((tmp_path / "kept" / name / "model.mlir").read_text() for name in ("seed-2", "seed-2-shrunk"))
    assert whole.count(") -> tensor") > shrunk.count(") -> tensor") == 1
