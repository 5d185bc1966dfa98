"""Writes conv.pte and conv-float.pte with ExecuTorch's own compiler, for tests. Needs `executorch[ethos-u]`."""

from pathlib import Path

import torch
from executorch.backends.arm.ethosu import EthosUCompileSpec, EthosUPartitioner
from executorch.backends.arm.quantizer import EthosUQuantizer, get_symmetric_quantization_config
from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower
from executorch.exir.passes.quantize_io_pass import QuantizeInputs, QuantizeOutputs
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

torch.manual_seed(0)
example = (torch.randn(1, 3, 8, 8),)
spec = EthosUCompileSpec("ethos-u55-128")
quantizer = EthosUQuantizer(spec)
quantizer.set_global(get_symmetric_quantization_config())
model = prepare_pt2e(torch.export.export(torch.nn.Conv2d(3, 8, 3), example).module(check_guards=False), quantizer)
model(*example)
quantized = torch.export.export(convert_pt2e(model), example)

# By default, the file takes floats, and has the delegate's data in a segment.
edge = to_edge_transform_and_lower(quantized, partitioner=[EthosUPartitioner(spec)])
Path(__file__).with_name("conv-float.pte").write_bytes(edge.to_executorch().buffer)

edge = to_edge_transform_and_lower(quantized, partitioner=[EthosUPartitioner(spec)])
passes = [QuantizeInputs(edge, [0]), QuantizeOutputs(edge, [0])]
program = edge.to_executorch(ExecutorchBackendConfig(passes=passes, extract_delegate_segments=False))
Path(__file__).with_name("conv.pte").write_bytes(program.buffer)
