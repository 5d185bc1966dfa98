"""Builds one fuzzer, gives it seeds, and runs it. See docs/fuzzing.md."""

import argparse
import contextlib
import hashlib
import io
import itertools
import json
import os
import re
import struct
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build-sanitize"
DIGITS = ROOT / "examples/digits"
MAX_BYTES = 100_000


def bundle(members):
    return b"".join(b"\n==> %s <==\n%s" % (name.encode(), data) for name, data in members.items())


def unzip(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def pt2_seeds(more):
    yield (DIGITS / "digits.pt2").read_bytes()
    yield bundle(unzip(DIGITS / "digits.pt2"))
    for path in (path for folder in more for path in folder.rglob("*.pt2") if zipfile.is_zipfile(path)):
        try:
            members = {name: data for name, data in unzip(path).items() if "sample_inputs" not in name}
        except (zipfile.BadZipFile, RuntimeError):  # The tests leave damaged archives too.
            continue
        # Where a node came from is most of the text, and the digits have that.
        yield re.sub(rb'"metadata": \{("(\\.|[^"\\])*"[:, ]*)*\}', b'"metadata": {}', bundle(members))


def numpy_seeds(more):
    def encode(save, *arrays, **named):
        save(file := io.BytesIO(), *arrays, **named)
        return file.getvalue()

    images, labels = np.load(DIGITS / "calibration.npz")["image"][:3], np.arange(3)
    for dtype in ["<f4", ">f8", "<f2", "|u1", ">u2", "<u4", "<i8", "|b1", "|S3"]:
        yield encode(np.save, images.astype(dtype))
        yield encode(np.save, np.asfortranarray(images.reshape(3, 8, 8).astype(dtype)))
    for save in np.savez, np.savez_compressed:
        yield encode(save, image=images, labels=labels)
    for names in ["image", "labels"], ["arr_0", "arr_1"], ["image_0", "labels_0"], ["x_1", "x_2"]:
        yield bundle(
            {f"{name}.npy": encode(np.save, array) for name, array in zip(names, [images, labels], strict=True)}
        )


def rules_seeds(more):
    yield b'io = a16w8; module "a \\"b\\u00e9", c = a8w4 per-tensor # why\r\nnode add_1 = float\n'
    yield from re.findall(
        rb"(?m)^(?:global|module|node|operator|io)\b.*=.*", (ROOT / "docs/quantization.md").read_bytes()
    )


def folder_seeds(more):
    with tempfile.TemporaryDirectory() as scratch:
        command = [ROOT / "build/bin/armedge", "compile", DIGITS / "digits.pt2", "--quiet", "-o", f"{scratch}/digits"]
        command += ["--calibration", DIGITS / "calibration.npz", "--target", "ethos-u55-128", "--emit", "pte,tflite,c"]
        subprocess.run([*command, "--report", f"{scratch}/report.html"], check=True)
        for folder in [Path(scratch), ROOT / "test/numeric/stored", *more]:
            for path in folder.rglob("program.mlirbc"):
                files = {file.name: file.read_bytes() for file in path.parent.iterdir() if file.is_file()}
                yield from (data for name, data in files.items() if not name.endswith((".mlirbc", ".json")))
                try:
                    manifest = json.loads(files["model.json"])
                    # With a checksum, no mutant would reach its parser. Bytecode is never mutated.
                    manifest.pop("crc32", None)
                    manifest["files"] = [
                        name for name in manifest["files"] if not name.startswith(("model.", "float."))
                    ]
                    yield bundle(
                        {name: files[name] for name in manifest["files"]}
                        | {"model.json": json.dumps(manifest).encode()}
                    )
                except (KeyError, ValueError):  # The tests leave damaged folders too.
                    continue


def stream_seeds(more):
    sys.path.insert(0, str(ROOT / "test/numeric"))
    import tflite_cases
    from simulator import TARGETS, read_job
    from tflite_graph import Graph, compile_with_vela

    def encode(job):
        # Vela gives no place to an input that nothing reads.
        inputs = [span for span in job.inputs if span.offset >= 0]
        spans = [number for span in inputs + job.outputs for number in (span.region, span.offset, span.size)]
        areas = np.array([job.scratch_bytes, job.fast_bytes, len(inputs), *spans], "<i4").tobytes()
        return bundle({"payload": job.payload, "constants": job.constants, "areas": areas})

    for folder in [ROOT / "test/numeric/stored", *more]:
        for path in folder.rglob("npu*.bin"):
            with contextlib.suppress(KeyError, ValueError, struct.error):  # The tests leave damaged binaries too.
                yield encode(read_job(path, fast_bytes=1 << 16))

    # A short stream runs faster, so each result of the tests' TFLite models gets its own. The NPUs take turns.
    with tempfile.TemporaryDirectory() as scratch:
        for is_u85, builds in enumerate([tflite_cases.FOR_ALL, tflite_cases.FOR_U85]):
            targets = itertools.cycle(target for target in TARGETS if ("u85" in target) == is_u85)
            for build, (turn, dtype) in itertools.product(builds, enumerate(["int8", "int16"])):
                build(graph := Graph(dtype, next(targets)))
                for output in graph.outputs[turn::2]:
                    graph.outputs, graph.target = [output], next(targets)
                    mode = "Shared_Sram" if "u55" in graph.target else "Dedicated_Sram"
                    job = compile_with_vela(graph, Path(scratch), mode)
                    yield encode(job)
        yield job.payload
        yield compile_with_vela(graph, Path(scratch), mode, ["--cop-format=COP2"]).payload


def tflite_seeds(more):
    sys.path.insert(0, str(ROOT / "test/numeric"))
    import tflite_import_cases as cases
    from tflite_graph import Graph

    for dtype, builds in {"int8": [cases.lstm, *cases.QUANTIZED], "float32": cases.FLOAT}.items():
        for build in builds:
            build(graph := Graph(dtype, "ethos-u85-256"))
            yield graph.serialize()
    yield from (path.read_bytes() for folder in more for path in folder.rglob("*.tflite"))


def main():
    seeds = {"pt2": pt2_seeds, "numpy": numpy_seeds, "rules": rules_seeds, "folder": folder_seeds}
    seeds |= {"stream": stream_seeds, "tflite": tflite_seeds}
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to libFuzzer.")
    parser.add_argument("fuzzer", choices=seeds)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--seeds", type=Path, action="append", default=[], help="a folder with more models or results")
    arguments, flags = parser.parse_known_args()

    target = f"armedge-fuzz-{arguments.fuzzer}"
    if not (BUILD / "build.ninja").exists():
        subprocess.run(["cmake", "--preset", "sanitize"], cwd=ROOT, check=True)
    subprocess.run(["cmake", "--build", BUILD, "--target", target], check=True)

    work = BUILD / "fuzz" / arguments.fuzzer
    (work / "corpus").mkdir(parents=True, exist_ok=True)
    for seed in seeds[arguments.fuzzer](arguments.seeds):
        if len(seed) <= MAX_BYTES:
            (work / "corpus" / hashlib.sha1(seed).hexdigest()).write_bytes(seed)

    command = [BUILD / "bin" / target, "corpus", f"-max_total_time={arguments.seconds}", f"-max_len={MAX_BYTES}"]
    command += ["-timeout=20", "-entropic_scale_per_exec_time=1", "-print_final_stats=1", *flags]
    with tempfile.TemporaryDirectory() as scratch:
        return subprocess.run(command, cwd=work, env=os.environ | {"TMPDIR": scratch}).returncode


if __name__ == "__main__":
    sys.exit(main())
