"""What the tools say to someone who asks for help, or who mistypes."""

import pytest
from harness import ROOT, TOSA_INT, U55, armedge, armedge_error, run_tool

DIGITS = ROOT / "examples/digits"
COMPILE = ["compile", DIGITS / "digits.pt2", "--calibration", DIGITS / "calibration.npz", "-o", "out"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["compil"], "did you mean 'compile'?"),
        ([*COMPILE, "--targte", U55], "did you mean '--target'?"),
        ([*COMPILE, "-target", U55], "did you mean '--target'?"),
        ([*COMPILE, "--version"], "unknown flag '--version'; see"),
        (COMPILE, "--target or --board is missing"),
        ([*COMPILE, "--target", "ethos-u55-129"], "did you mean 'ethos-u55-128'?"),
        ([*COMPILE, "--target", "U65"], "'U65'; choose one of ethos-u65-256, ethos-u65-512\n"),
        ([*COMPILE, "--target", U55, "--threads", "many"], "--threads takes a whole number"),
        ([*COMPILE, "--target", U55, "-o", "-q"], "'-q' looks like a flag"),
        ([*COMPILE, "--target", U55, "--vela-flag=--memory-mode=Sram_Only"], "use its own flag --memory-mode"),
        (["run", "out", "x.npz", "-o", "y.npy"], "the outputs are a .npz file"),
        (["run", "out"], "SAMPLES is missing"),
        (["run", "out", "x.npz", "-o", "y.npz"], "'out' is not a folder with a model.json"),
    ],
)
def test_usage_error(tmp_path, arguments, expected):
    assert expected in armedge_error(*arguments, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flag", "typo", "name"),
    [
        ("--scheme", "a16w", "a16w8"),
        ("--observer", "minmx", "minmax"),
        ("--optimize", "acuracy", "accuracy"),
        ("--quant-report", "detial", "detail"),
        ("--quant-rule", "modul-type Linear = int8", "module-type"),
        ("--emit", "tflight", "tflite"),
        ("--io-layout", "nwhc", "nhwc"),
        ("--io-type", "unit8", "uint8"),
        ("--io-type", "imge=uint8", "image"),
        ("--input-shape", "imge=1x1x8x8", "image"),
    ],
)
def test_mistyped_value_gets_the_right_one(tmp_path, flag, typo, name):
    assert name in armedge_error(*COMPILE, "--target", TOSA_INT, flag, typo, cwd=tmp_path)


def test_insertion_that_the_error_proposes_works(tmp_path):
    arguments = [*COMPILE, "--target", TOSA_INT, "--report-passes", "--insert-before"]
    proposal = armedge_error(*arguments, "nonsense", cwd=tmp_path).split()[-1]
    assert proposal.split("=")[1] in armedge(*arguments, proposal, cwd=tmp_path).stderr


def test_help():
    assert "armedge compile" in armedge("--help").stdout
    text = armedge("compile", "--help").stdout
    assert "--calibration" in text
    assert len(text.splitlines()) < 80
    assert armedge("help", "compile").stdout == text
    assert armedge("compile", "--targte", "--help").stdout == text


def test_version():
    lines = armedge("--version").stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["armedge", "MLIR", "Vela"]
    assert lines[0] in run_tool("armedge-opt", "--version").stdout


def test_export_given_to_armedge_opt():
    assert "with `armedge import` first" in run_tool("armedge-opt", DIGITS / "digits.pt2").stderr
