"""Writes ONNX files, and runs them in ONNX Runtime for the tests to compare with."""

import warnings

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import torch
from harness import Exported, Function


def write(path, text, opset=18, **tensors):
    """A graph in ONNX's textual syntax, with `tensors` as its initializers."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1, "com.microsoft": 1]>'
    model = onnx.parser.parse_model(f"{header} {text}")
    model.graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(x), name) for name, x in tensors.items())
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)
    return path


def write_module(path, model, *inputs, dynamo, **options):
    """By either of PyTorch's exporters."""
    path.parent.mkdir(parents=True, exist_ok=True)
    module = model if isinstance(model, torch.nn.Module) else Function(model)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(module.eval(), inputs, path, dynamo=dynamo, verbose=False, **options)
    return path


def weights(*shape, std=0.3):
    return (std * torch.randn(shape)).numpy()


def open_session(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options)


def with_samples(path, *generators, count=8, **fixed):
    """The file as `harness.export` gives a .pt2, with ONNX Runtime's outputs. `fixed` inputs are in no sample."""
    session = open_session(path)
    names = [port.name for port in session.get_inputs() if port.name not in fixed]
    inputs = [np.stack([generate().numpy() for _ in range(count)]) for generate in generators]
    feeds = [{name: np.asarray(x[i]) for name, x in zip(names, inputs, strict=True)} for i in range(count)]
    rows = [session.run(None, feed | fixed) for feed in feeds]
    np.savez(path.with_name("samples.npz"), *inputs)
    return Exported(path, path.with_name("samples.npz"), inputs, [np.stack(x) for x in zip(*rows, strict=True)])
