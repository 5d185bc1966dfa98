"""The pipeline that a compile runs can be printed, run in parts and extended."""

import re

import harness
import pytest
import torch
from harness import TOSA_FLOAT, TOSA_INT, armedge, armedge_error, normal
from torch import nn

BOUNDARY = ["--scheme=int8", "--io-layout", "nhwc", "--io-type", "inputs=uint8:0.03:128", "--io-type", "outputs=int16"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    torch.manual_seed(0)
    layers = [nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Dropout(), nn.Flatten(), nn.Linear(16, 3)]
    # The folder's name must survive as an option of a pass.
    return harness.export(tmp_path_factory.mktemp("pipeline") / "a, b=c", nn.Sequential(*layers), normal(1, 3, 4, 4))


def print_pipeline(model, target=TOSA_INT, flags=()):
    return armedge(
        *model.compile_arguments(model.path.with_name("unused"), target, [*flags, "--print-pipeline"])
    ).stdout


def split_passes(pipeline):
    inner = pipeline.strip().removeprefix("builtin.module(").removesuffix(")")
    return re.findall(r"[\w-]+(?:\{(?:[^{}]|\{[^}]*\})*\})?", inner)


def pass_names(pipeline):
    return [call.partition("{")[0] for call in split_passes(pipeline)]


def optimize(source, pipeline, destination):
    result = harness.run_tool(
        "armedge-opt", source, f"--pass-pipeline={pipeline}", "--mlir-print-debuginfo", "-o", destination
    )
    assert result.returncode == 0, result.stderr
    return destination


def import_model(model, folder):
    armedge("import", model.path, "-o", folder / "imported.mlir")
    return folder / "imported.mlir"


def compiled_files(folder):
    ports = re.sub(r'"sqnr_\w+": [^,\n]*,?', "", (folder / "model.json").read_text())
    return (folder / "npu0.tosa").read_bytes(), re.findall(r'"(?:name|dtype|scale|zero_point)": [^,\n]*', ports)


@pytest.mark.parametrize(("target", "flags"), [(TOSA_INT, BOUNDARY), (TOSA_FLOAT, [])])
def test_the_printed_pipeline_gives_the_same_tosa(model, tmp_path, target, flags):
    pipeline = print_pipeline(model, target, flags).strip()
    assert ("armedge-choose-ranges" in pipeline) == (target == TOSA_INT)
    lowered = optimize(import_model(model, tmp_path), pipeline, tmp_path / "lowered.mlir")
    report = armedge("compile", lowered, "--target", target, "--report-passes", "-o", tmp_path / "out")
    assert not re.search(r"\bchanged", report.stdout + report.stderr)
    assert compiled_files(tmp_path / "out") == compiled_files(model.compile(target, flags).folder)


def test_mlir_from_after_any_pass_compiles_to_the_same(model, tmp_path):
    want = compiled_files(model.compile(flags=BOUNDARY).folder)
    source = import_model(model, tmp_path)
    flags = BOUNDARY
    for index, call in enumerate(split_passes(print_pipeline(model, flags=BOUNDARY))):
        armedge("compile", source, "--target", TOSA_INT, "--calibration", model.samples, "-o", tmp_path / "out", *flags)
        assert compiled_files(tmp_path / "out") == want, f"before {call}"
        source = optimize(source, f"builtin.module({call})", tmp_path / f"{index}.mlir")
        if call == "armedge-outline":
            flags = []


def test_options_that_come_too_late_are_errors(export, tmp_path):
    split = export(lambda x: (x + x).sort().values, normal(4))
    lowered = optimize(import_model(split, tmp_path), print_pipeline(split).strip(), tmp_path / "lowered.mlir")
    arguments = ["compile", lowered, "--target", TOSA_INT, "-o", tmp_path / "out"]
    assert "--io-type" in armedge_error(*arguments, "--io-type", "uint8")
    assert "--io-layout" in armedge_error(*arguments, "--io-layout", "nhwc")
    assert "aten.sort" in armedge_error(*arguments, "--require-npu")


def report_passes(model, flags=()):
    compiled = model.compile(flags=[*flags, "--report-passes"])
    rows = [line for line in (compiled.stdout + compiled.stderr).splitlines() if re.search(r"changed\b", line)]
    assert all(re.search(r"\d\.\d", row) for row in rows), "a row has no time"
    return [(re.search(r"[a-z][\w-]+", row)[0], "unchanged" not in row) for row in rows]


def test_report_passes_lists_each_pass_and_whether_it_changed(model):
    report = report_passes(model)
    assert [name for name, _ in report] == pass_names(print_pipeline(model))
    for row in [("armedge-remove-noops", True), ("armedge-remove-asserts", False), ("tosa-validate", False)]:
        assert row in report


def test_inserted_passes_run_where_they_were_put(model):
    flags = ["--insert-after=armedge-quantize-io=armedge-nhwc-io", "--insert-before=armedge-outline=armedge-partition"]
    report = report_passes(model, flags)
    start = report.index(("armedge-quantize-io", True))
    assert report[start + 1 : start + 5] == [
        ("armedge-nhwc-io", True),
        ("armedge-partition", True),
        ("armedge-partition", False),
        ("armedge-outline", True),
    ]


def test_calibrate_is_an_anchor_for_its_three_passes(model):
    flags = ["--insert-before=armedge-calibrate=armedge-to-device", "--insert-after=armedge-calibrate=armedge-cse"]
    three = "armedge-choose-ranges armedge-round-weights armedge-correct-bias"
    assert f"armedge-to-device {three} armedge-cse" in " ".join(pass_names(print_pipeline(model, flags=flags)))


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--insert-after=armedge-convert=armedge-calibrate", "armedge-calibrate must run before armedge-convert"),
        ("--insert-before=armedge-share-qspecs=armedge-calibrate", "armedge-share-qspecs must run before"),
        ("--insert-after=armedge-outline=armedge-nhwc-io", "armedge-nhwc-io must run before armedge-partition"),
        ("--insert-before=armedge-annotate=armedge-convert", "armedge-annotate must run before armedge-convert"),
        ("--insert-after=armedge-outlin=armedge-cse", "did you mean 'armedge-outline'"),
        ("--insert-after=armedge-outline=cse,armedge-cs", "'armedge-cs' to insert; did you mean 'armedge-cse'"),
        ("--insert-after=armedge-outline=no-such-pass", "cannot insert 'no-such-pass'"),
        ("--insert-after=armedge-outline=armedge-cse{colour=red}", "colour"),
    ],
)
def test_bad_insertions_stop_the_compile_before_any_pass(model, flag, message):
    error = model.compile_error(flags=[flag, "--report-passes"])
    assert message in error
    assert "changed" not in error
