"""The benchmark's tables, and its command on a folder of one's own. Nothing is downloaded."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest
import torch
from harness import BIN, ROOT, U55

sys.path.append(str(ROOT / "benchmarks"))

import accuracy
import pages
import tables
from catalog import Entry
from results import Measurement, Row


def measured(cycles, kept=1.0, **figures):
    return Measurement(cycles, sram_kib=8, flash_kib=16, kept=kept, **figures)


def read_table(text):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line.startswith("|")][2:]


@pytest.fixture
def results():
    convolutional = {
        "executorch": measured(1000, 0.5, cpu_ops=1, seconds=16, cpu_seconds=16),
        "int8": measured(500, 0.75, seconds=1, cpu_seconds=2),
        "default": measured(1500),
        "tuned": measured(400),
        "tflite": measured(800, 0.9),
        "default-nhwc": measured(1000),
    }
    attention = {
        "executorch": measured(100, 0.1, seconds=64, cpu_seconds=64),
        "int8": measured(200, 0.25, seconds=1, cpu_seconds=2),
        "tuned": measured(90),
        "runtime-weights": measured(10),
    }
    random = {"executorch": measured(100), "int8": measured(3)}
    return {
        "cnn": Row(Entry(""), convolutional),
        "bert": Row(Entry("", attention=True), attention),
        "toy": Row(Entry("", trained=False), random),
    }


def test_summary_is_of_trained_models_and_tells_what_it_lacks(results):
    blocks = pages.make_blocks({U55: results})
    rows = {row[1]: row[2:] for row in read_table(blocks["trained"])}
    assert rows["ExecuTorch"] == ["30.0%", "10.0%", "1.00", "1.00", "1.00", "1 of 2"]
    assert rows["armedge, int8"] == ["50.0%", "25.0%", "1.00", "1.00", "1.00", "2 of 2"]
    assert rows["armedge, no flags"][2] == "1.50 (1 of 2)"
    assert rows["armedge, tuned"][2] == "0.60"
    assert rows["armedge, tuned, run-time weights"][2] == "0.20"
    assert read_table(blocks["random"])[1][4] == "0.03"
    assert read_table(blocks["tflite"]) == [[U55, "cnn", "90.0%", "800", "100.0%", "1.25", "", ""]]


def test_details_mark_random_weights(results):
    names = [row[0] for row in read_table(tables.format_details(results)) if row[0]]
    assert names == ["cnn", "bert", "toy (random weights)"]


def test_a_busy_machine_does_not_flatter(results):
    assert re.search(r"32 times .* elapsed time", pages.make_blocks({U55: results})["headline"])
    results["cnn"].columns["executorch"] = measured(1000, seconds=80, cpu_seconds=16)
    blocks = pages.make_blocks({U55: results})
    assert re.search(r"16 times .* processor time", blocks["headline"])
    assert read_table(blocks["speed"])[0][1] == "64.0 (1 of 3)"


def test_every_block_has_its_markers(results):
    blocks = {name: f"[[{name}]]\n" for name in pages.make_blocks({U55: results})}
    text = "".join(page.read_text() for page in pages.MARKED_PAGES)
    filled = pages.fill_blocks(text, blocks)
    assert all(block in filled for block in blocks.values())
    assert re.findall(r"(?m)^#.*", filled) == re.findall(r"(?m)^#.*", text)
    assert pages.fill_blocks(filled, blocks) == filled


@pytest.mark.parametrize(
    ("decision", "want", "got", "share"),
    [
        ("class", [[1, 0], [0, 1], [1, 0], [1, 0]], [[2, 1], [1, 0], [1, 0], [3, 2]], 0.75),
        ("class", [[1], [2]], [[1], [2]], None),
        ("pixel", [[[1, 0], [0, 1]]], [[[1, 1], [0, 0]]], 0.5),
        ("anomaly", [[1], [2], [3], [4]], [[1], [3], [3], [4]], 0.75),
        ("neighbour", [[1, 0], [9, 1], [0, 1], [1, 9]], [[1, 0], [9, 1], [0, 1], [3, 2]], 0.75),
    ],
)
def test_decisions(tmp_path, decision, want, got, share):
    want, got = (np.array(values, np.float32)[:, None] for values in (want, got))
    np.savez(tmp_path / "eval.npz", input_0=np.zeros_like(want), output_0=want)
    np.savez(tmp_path / "outputs.npz", output_0=got)
    assert accuracy.compute_share_kept(decision, tmp_path / "eval.npz", tmp_path / "outputs.npz") == share


def test_own_folder_is_measured_once(tmp_path):
    model, samples = torch.nn.Linear(8, 4), torch.randn(32, 1, 8)
    torch.export.save(torch.export.export(model, (samples[0].clone(),)), tmp_path / "mine.pt2")
    np.savez(tmp_path / "mine.calib.npz", samples.numpy())
    np.savez(tmp_path / "mine.eval.npz", input_0=samples.numpy(), output_0=model(samples).detach().numpy())

    def compare(*flags):
        command = [sys.executable, ROOT / "benchmarks/compare.py", tmp_path, "--target", U55, "--column", "int8"]
        command += ["--work", tmp_path / "work", "-o", tmp_path / "pages", *flags]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | {"ARMEDGE": BIN / "armedge"})

    first = compare()
    assert first.returncode == 0 and "int8" in first.stderr, first.stderr
    ((name, compiler, kept, sqnr, *_),) = read_table((tmp_path / "pages" / f"{U55}.md").read_text())
    assert (name, compiler) == ("mine", "armedge, int8") and float(kept[:-1]) > 90 and float(sqnr) > 30

    failed = compare("--flags=--no-such-flag")
    assert failed.returncode == 1 and "--no-such-flag" in failed.stderr and "Traceback" not in failed.stderr
    again = compare()
    assert (again.stdout, again.stderr) == (first.stdout, "")
