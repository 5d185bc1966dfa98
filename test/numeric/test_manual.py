"""Runs the manual's code against the build, and checks what its pages point to.

Each page is a test. Its blocks run in order, in a folder of its own that looks like the repository's root. There,
`model.pt2`, `samples.npz` and `test.npz` are the digit classifier's, and Python starts with the names of `scope`.

    ```sh, ```python     runs, unless NOT_RUN says why it cannot
    ```output            is part of what the block before it printed, but for lines of "..." and the slack of MEASURED
    ```LANGUAGE FILE     is written to FILE for later blocks; if FILE is in the repository, it is an excerpt of that

Other blocks are only shown.
"""

import inspect
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import harness
import numpy as np
import onnx_models
import pytest
import torch
from deployment import HELPERS
from harness import BIN, ROOT
from pt2e import Converted

import armedge

DIGITS = ROOT / "examples/digits"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")])
COMMANDS = ["compile", "run", "eval", "verify", "inspect", "import", "boards", "conformance"]

NOT_RUN = {
    "installs or builds": r"\b(apt|apt-get|cmake|conda|micromamba|pip)\s|scripts/(?!demo)",
    "is a benchmark or a fuzzer, and takes minutes": r"benchmarks/|\bfuzz",
    "needs ExecuTorch's Python packages, whose pins differ from ours": r"^from executorch\b",
}

# Processors add floats in different orders, which can move a code by one step. That shows only in decibels, and in a
# percentage as one sample of 500. All other figures must be exact.
MEASURED = re.compile(r"-?\d+\.\d+(?= dB|%)")
SLACK = 0.21

FENCE = re.compile(r"^( *)```(.*)\n((?s:.*?))^\1```$", re.MULTILINE)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@dataclass
class Block:
    line: int
    language: str
    file: str
    text: str

    @property
    def runs(self):
        is_exempt = any(re.search(pattern, self.text, re.MULTILINE) for pattern in NOT_RUN.values())
        return self.language in ("sh", "python") and not self.file and not is_exempt


def read_blocks(page):
    text = page.read_text()
    for match in FENCE.finditer(text):
        indent, label, body = match.groups()
        language, _, file = label.partition(" ")
        yield Block(text.count("\n", 0, match.start(3)), language, file, re.sub(f"(?m)^{indent}", "", body))


def read_prose(page):
    return FENCE.sub("", page.read_text())


@pytest.fixture
def root(tmp_path, monkeypatch):
    """The working folder. Setting up and building are done already, so those two scripts do nothing."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for name, source in {
        "model.pt2": "digits.pt2",
        "samples.npz": "calibration.npz",
        "test.npz": "held_out.npz",
    }.items():
        shutil.copy(DIGITS / source, tmp_path / name)
    links = {
        "build/bin": BIN,
        "build/lib": BIN.with_name("lib"),
        "scripts/setup": shutil.which("true"),
        "scripts/build": shutil.which("true"),
        "scripts/demo": ROOT / "scripts/demo",
        "ethos-u-core-driver/include": HELPERS,
    }
    for name, target in links.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).symlink_to(target)
    for folder in (Path(sys.executable).parent, harness.find_llvm() / "bin", BIN):
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(Path(armedge.__file__).parent.parent))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def digits():
    model = runpy.run_path(str(DIGITS / "train.py"))["Classifier"]()
    model.load_state_dict(torch.export.load(DIGITS / "digits.pt2").state_dict)
    with np.load(DIGITS / "training.npz") as archive:
        return model.eval(), torch.from_numpy(archive["image"][:64]), torch.from_numpy(archive["labels"][:64])


@pytest.fixture
def scope(digits):
    model, images, labels = digits
    return {
        "armedge": armedge,
        "numpy": np,
        "torch": torch,
        "model": model,
        "converted": Converted(channels=1),
        "images": images,
        "example_inputs": (images[:1].clone(),),
        "loader": torch.utils.data.DataLoader(torch.utils.data.TensorDataset(images, labels), 16),
    }


def run_shell(script):
    """What the script printed, to either stream."""
    command = ["bash", "-euo", "pipefail", "-c", script]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=300)
    assert result.returncode == 0, f"{script}\n{result.stdout}"
    assert "matches nothing" not in result.stdout
    return result.stdout


def assert_excerpt(excerpt, whole, agree=str.__eq__):
    """The lines of `excerpt` are in `whole`, in that order."""

    def split(text):
        return [line.strip() for line in text.splitlines() if line.strip() not in ("", "...")]

    rest = iter(split(whole))
    for line in split(excerpt):
        assert any(agree(line, other) for other in rest), f"found no line '{line}' in its place in:\n{whole}"


def agree_but_for_slack(shown, printed):
    if MEASURED.split(shown) != MEASURED.split(printed):
        return False
    figures = zip(MEASURED.findall(shown), MEASURED.findall(printed), strict=True)
    return all(abs(float(a) - float(b)) < SLACK for a, b in figures)


def test_a_stale_figure_is_noticed():
    shown = "9,440 cycles, 40.8 dB"
    assert agree_but_for_slack(shown, "9,440 cycles, 40.9 dB")
    assert not agree_but_for_slack(shown, "9,441 cycles, 40.8 dB")
    assert not agree_but_for_slack(shown, "9,440 cycles, 41.1 dB")


@pytest.mark.filterwarnings("error:.*matches nothing")
@each_page
def test_code_runs(page, root, scope, check, capsys):
    printed = ""
    for block in read_blocks(page):
        assert block.language not in ("bash", "shell", "console", "py"), "label a block sh or python, so that it runs"
        if block.file and (ROOT / block.file).exists():
            assert_excerpt(block.text, (ROOT / block.file).read_text())
        elif block.file:
            (root / block.file).write_text(block.text)
        elif block.language == "output":
            assert_excerpt(block.text, printed, agree_but_for_slack)
        elif block.runs and block.language == "sh":
            printed = run_shell(block.text)
        elif block.runs:
            exec(compile("\n" * block.line + block.text, page, "exec"), scope)
            for test in [name for name in scope if name.startswith("test_")]:
                scope.pop(test)(check)
            printed = capsys.readouterr().out


def test_examples_of_the_help_run(root):
    vad = """g (float[1, 8] frame, float[1, 8] state, int64 sr) => (float[1, 8] y, float[1, 8] stateN) {
        rate = Cast <to = 1> (sr)  gain = Div (full_rate, rate)  fresh = Mul (frame, gain)
        sum = Add (state, fresh)  stateN = Tanh (sum)  y = Sigmoid (stateN)
    }"""
    onnx_models.write(Path("vad.onnx"), vad, full_rate=np.float32(8000))
    np.savez("speech.npz", frame=onnx_models.weights(40, 1, 8, std=1))
    helps = [harness.armedge(command, "--help").stdout for command in COMMANDS]
    for text in [*helps, harness.run_tool("armedge-opt", "--help").stdout]:
        run_shell(re.search(r"\nExamples:\n((  .*\n)+)", text)[1])


def test_demo(root):
    compiled, in_float = re.search(r"([\d.]+)% compiled, ([\d.]+)% in float", run_shell("scripts/demo")).groups()
    assert float(compiled) > 97 and float(in_float) > 97
    assert {"model.c", "model.pte", "model.tflite", "report.html"} <= set(os.listdir("out/digits"))


def test_qat_example(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["qat.py", "--schemes", "a8w4", "--seeds", "0", "--epochs", "8"])
    runpy.run_path(str(DIGITS / "qat.py"), run_name="__main__")
    in_float, ptq, qat = map(float, re.findall(r"([\d.]+)%", capsys.readouterr().out))
    assert min(in_float, ptq, qat) > 70


def test_sparsity_example(monkeypatch, capsys):
    monkeypatch.syspath_prepend(DIGITS)
    monkeypatch.setattr(sys, "argv", ["sparsity.py", "--seeds", "0", "--epochs", "4"])
    runpy.run_path(str(DIGITS / "sparsity.py"), run_name="__main__")
    rows = re.findall(r"([\d.]+)% +(\d+) +(\d+)", capsys.readouterr().out.replace(",", ""))
    (_, dense_cycles, dense_flash), (accuracy, cycles, flash) = np.array(rows, float)[[2, 5]]
    assert accuracy > 80 and cycles < 0.8 * dense_cycles and flash < 0.8 * dense_flash


def find_anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"(?m)^#+ (.*)", read_prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!https://)([^)]+)\)", re.sub(r"`[^`]*`", "", read_prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in find_anchors(target), link


@each_page
def test_named_files_exist(page):
    """In the repository, the build or beside the page, also in blocks that do not run. FAMILY is any family of ops."""
    folders = "benchmarks|cmake|examples|include|lib|python|requirements|scripts|test|tools"
    for path in re.findall(rf"(?<![\w/.-])(?:{folders})/[\w/.-]*\w", page.read_text()):
        assert any(any(base.glob(path.replace("FAMILY", "*"))) for base in (ROOT, BIN.parent, page.parent)), path


def test_architecture_lists_each_library():
    table = read_prose(ROOT / "docs/architecture.md").split("| Library | Job |")[1].split("\n\n")[0]
    listed = re.findall(r"\w+", " ".join(row.split("|")[1] for row in table.strip().splitlines()))
    assert sorted(listed) == sorted(folder.name for folder in (ROOT / "lib").iterdir() if folder.is_dir())


def find_code_words(*pages):
    spans = re.findall(r"`([^`]*)`", " ".join(read_prose(ROOT / "docs" / page) for page in pages))
    return set(re.findall(r"(?<![\w=-])[\w-]+", " ".join(spans)))


def test_flags_are_those_of_the_manual():
    helps = "".join(harness.armedge(*command, "--help").stdout for command in [[], *([name] for name in COMMANDS)])
    documented = {word for word in find_code_words("command-line.md") if word.startswith("--")}
    assert set(re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", helps)) == documented - {"--pass-pipeline"}


def test_json_keys_are_in_the_manual(root):
    keys = set()
    for command in [
        "compile model.pt2 --target ethos-u55-128 --calibration samples.npz --quant-rule 'node add = float' -o out "
        "--emit pte --report report.html --sram-budget 1M --flash-budget 1M --vela-flag=--optimise=Size",
        "eval out test.npz",
    ]:
        json.loads(run_shell(f"armedge {command} --json 2>log"), object_hook=keys.update)
    assert {"cpu_reason", "top1_agreement"} <= keys
    file_names = set(os.listdir("out"))
    assert keys - file_names - find_code_words("command-line.md", "report.md") == set()


def test_python_names_are_in_the_manual():
    names = {*armedge.__all__, *armedge.Node.__annotations__}
    for cls in (armedge.Node, armedge.PreparedModel, armedge.Quantizer, armedge.Result):
        names |= {name for name in vars(cls) if not name.startswith("_")}
    for function in (armedge.compile, armedge.prepare_qat):
        names |= set(inspect.signature(function).parameters)
    assert names - find_code_words("python.md", "qat.md") == set()
