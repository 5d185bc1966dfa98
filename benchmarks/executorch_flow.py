"""Compiles one model with ExecuTorch's Ethos-U backend, as its tutorial does. compare.py runs this.

    python executorch_flow.py MODEL.pt2 CALIBRATION.npz INPUTS.npz TARGET FOLDER

FOLDER receives the TOSA files, `result.json`, and `outputs.npz` of the quantized graph.
"""

import json
import resource
import sys
import time
from pathlib import Path

import numpy as np
import torch
from executorch.backends.arm.ethosu import EthosUCompileSpec, EthosUPartitioner
from executorch.backends.arm.quantizer import EthosUQuantizer, get_symmetric_quantization_config
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from torch.utils._pytree import tree_leaves
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e


def read_calls(path: str, example: tuple[torch.Tensor, ...]) -> list[tuple[torch.Tensor, ...]]:
    """The arguments of each call of `forward`."""
    with np.load(path) as archive:
        arrays = [archive[key] for key in archive if not key.startswith("output_")]
    columns = [torch.from_numpy(array).reshape(-1, *like.shape) for array, like in zip(arrays, example, strict=False)]
    return list(zip(*columns, strict=True))


def count_cpu_ops(program: torch.export.ExportedProgram) -> int:
    return sum(node.op == "call_function" and "aten" in str(node.target) for node in program.graph.nodes)


@torch.no_grad()
def main(model: str, calibration: str, inputs: str, target: str, folder: str) -> None:
    start, cpu_start = time.perf_counter(), time.process_time()
    exported = torch.export.load(model)
    example = tuple(tensor.clone() for tensor in exported.example_inputs[0])
    spec = EthosUCompileSpec(target).dump_intermediate_artifacts_to(folder)
    quantizer = EthosUQuantizer(spec).set_global(get_symmetric_quantization_config(is_per_channel=True))
    observed = prepare_pt2e(exported.module(check_guards=False), quantizer)
    for call in read_calls(calibration, example):
        observed(*call)
    quantized = convert_pt2e(observed)
    edge = to_edge_transform_and_lower(
        torch.export.export(quantized, example),
        partitioner=[EthosUPartitioner(spec)],
        compile_config=EdgeCompileConfig(_check_ir_validity=False),
    )
    cpu_ops = count_cpu_ops(edge.exported_program())
    edge.to_executorch()
    # The peak is read before the evaluation samples raise it.
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    timing = [time.perf_counter() - start, time.process_time() - cpu_start, peak_mb]
    Path(folder, "result.json").write_text(json.dumps({"timing": timing, "cpu_ops": cpu_ops}))

    results = [tree_leaves(quantized(*call)) for call in read_calls(inputs, example)]
    outputs = {f"output_{i}": np.stack(column) for i, column in enumerate(zip(*results, strict=True))}
    np.savez(Path(folder, "outputs.npz"), **outputs)


if __name__ == "__main__":
    main(*sys.argv[1:])
