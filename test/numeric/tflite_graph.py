"""Builds TFLite models, and runs them with LiteRT's reference kernels or through Vela and the simulator."""

import multiprocessing
import os
import sys
from dataclasses import dataclass

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from ethosu.vela import vela
from simulator import Job, Span

SYSTEM_CONFIGS = {"u55": "Ethos_U55_High_End_Embedded", "u65": "Ethos_U65_High_End", "u85": "Ethos_U85_SYS_DRAM_Mid"}


def make(table, **fields):
    made = getattr(schema, f"{table}T")()
    assert fields.keys() <= vars(made).keys()
    vars(made).update(fields)
    return made


@dataclass(frozen=True)
class Tensor:
    index: int
    shape: tuple
    dtype: np.dtype
    scale: float | None
    zero_point: int


@dataclass(frozen=True)
class Output:
    tensor: Tensor
    name: str
    tolerance: int


class Graph:
    """A model whose activations have the type `dtype`. Unless told otherwise, they span about -4 to 4."""

    def __init__(self, dtype, target, seed=0):
        self.dtype, self.target, self.random = np.dtype(dtype), target, np.random.default_rng(seed)
        self.is_wide, self.is_u85 = self.dtype == np.int16, "u85" in target
        self.inputs, self.outputs, self.makers = [], [], {}
        self.body = make("SubGraph", name="main", tensors=[], operators=[])
        self.model = make("Model", version=3, subgraphs=[self.body], operatorCodes=[], buffers=[make("Buffer")])

    def codes(self, shape, dtype=None):
        if np.dtype(dtype or self.dtype) == np.float32:
            return np.float32(self.random.normal(size=shape))
        limits = np.iinfo(dtype or self.dtype)
        return self.random.integers(limits.min, limits.max, shape, limits.dtype, endpoint=True)

    def tensor(self, shape, scale=None, zero_point=0, dtype=None, data=None, axis=0, kind=None):
        dtype, index = np.dtype(dtype or self.dtype), len(self.body.tensors)
        kind = getattr(schema.TensorType, kind or dtype.name.upper())
        self.body.tensors.append(entry := make("Tensor", name=f"t{index}", shape=list(shape), type=kind))
        if scale is not None:
            scales = np.float32(scale).reshape(-1)
            zero_points = [int(zero_point)] * len(scales)
            entry.quantization = make(
                "QuantizationParameters", scale=scales, zeroPoint=zero_points, quantizedDimension=axis
            )
        if data is not None:
            entry.buffer = len(self.model.buffers)
            self.model.buffers.append(make("Buffer", data=np.frombuffer(data.tobytes(), np.uint8)))
        return Tensor(index, tuple(shape), dtype, scale, zero_point)

    def activation(self, shape, reach=4.0, data=None):
        if self.dtype == np.float32:
            return self.tensor(shape, data=data)
        scale = reach * self.random.integers(90, 180) / 128 / (np.iinfo(self.dtype).max + 1)
        return self.tensor(shape, scale, 0 if self.is_wide else self.random.integers(-20, 20), data=data)

    def like(self, x, shape=None):
        return self.tensor(shape or x.shape, x.scale, x.zero_point, x.dtype)

    def constant(self, data, scale=None, axis=0):
        data = np.int32(data) if isinstance(data, int | list | tuple) else data
        return self.tensor(data.shape, scale, dtype=data.dtype, data=data, axis=axis)

    def input(self, *shape, like=None, values=None):
        """`values` draws a sample, where not every code is valid."""
        x = self.like(like, shape) if like else self.activation(shape)
        self.inputs.append(x)
        self.makers[x.index] = values or (lambda: self.codes(x.shape, x.dtype))
        return x

    def op(self, name, inputs, result, table=None, **options):
        """`result` may be a list, and an input None."""
        code = getattr(schema.BuiltinOperator, name)
        # LiteRT has dropped the first version of this one.
        fields = {"version": 1 + (name == "BROADCAST_TO"), "deprecatedBuiltinCode": min(code, 127)}
        self.model.operatorCodes.append(make("OperatorCode", builtinCode=code, **fields))
        operator = make("Operator", opcodeIndex=len(self.model.operatorCodes) - 1)
        operator.inputs = [x.index if x else -1 for x in inputs]
        operator.outputs = [y.index for y in (result if isinstance(result, list) else [result])]
        if table:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{table}Options")
            operator.builtinOptions = make(f"{table}Options", **options)
        self.body.operators.append(operator)
        self.last_op = f"{name} {[x.shape for x in inputs if x]} {options}"
        return result

    def expect(self, result, tolerance=0):
        """Makes the last operator's result an output, whose codes may differ from LiteRT's by `tolerance`."""
        self.outputs.append(Output(result, self.last_op, tolerance))

    def draw_sample(self):
        return [self.makers[x.index]() for x in self.inputs]

    def serialize(self):
        self.body.inputs = [x.index for x in self.inputs]
        self.body.outputs = [output.tensor.index for output in self.outputs]
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def run_litert(graph, samples):
    interpreter = Interpreter(model_content=graph.serialize(), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    interpreter.allocate_tensors()
    results = []
    for inputs in samples:
        for tensor, values in zip(graph.inputs, inputs, strict=True):
            interpreter.set_tensor(tensor.index, values)
        interpreter.invoke()
        results.append([interpreter.get_tensor(output.tensor.index) for output in graph.outputs])
    return results


def compile_with_vela(graph, folder, memory_mode, flags=()):
    """The job that TFLite Micro would give the driver. The whole model must reach the NPU."""
    (folder / "model.tflite").write_bytes(graph.serialize())
    arguments = [str(folder / "model.tflite"), f"--output-dir={folder}", f"--accelerator-config={graph.target}"]
    arguments += ["--config=Arm/vela.ini", f"--system-config={SYSTEM_CONFIGS[graph.target.split('-')[1]]}"]
    arguments += [f"--memory-mode={memory_mode}", *flags]
    log = folder / "vela.log"

    def run_vela():
        with log.open("w") as sys.stdout:
            os.dup2(sys.stdout.fileno(), 1)
            status = vela.main(arguments)
        os._exit(status or 0)

    # A fork spares Vela's start, and keeps a crash of it away from the tests.
    child = multiprocessing.get_context("fork").Process(target=run_vela)
    child.start()
    child.join()
    assert child.exitcode == 0, log.read_text()

    model = schema.ModelT.InitFromPackedBuf((folder / "model_vela.tflite").read_bytes())
    (body,) = model.subgraphs
    names = {code: name for name, code in vars(schema.BuiltinOperator).items()}
    left = [names[model.operatorCodes[op.opcodeIndex].builtinCode] for op in body.operators]
    assert left == ["CUSTOM"], f"Vela leaves {left}\n{log.read_text()}"
    (plan,) = (entry for entry in model.metadata if entry.name == b"OfflineMemoryAllocation")
    offsets = model.buffers[plan.buffer].data.view("<i4")[3:]
    payload, constants, scratch, fast = (body.tensors[index] for index in body.operators[0].inputs[:4])

    def find_spans(indices, tensors):
        sizes = (int(np.prod(x.shape)) * x.dtype.itemsize for x in tensors)
        return [Span(int(offsets[index]), size) for index, size in zip(indices, sizes, strict=True)]

    def read(tensor):
        data = model.buffers[tensor.buffer].data
        return b"" if data is None else data.tobytes()

    inputs = find_spans(body.inputs, graph.inputs)
    outputs = find_spans(body.outputs, [output.tensor for output in graph.outputs])
    return Job(read(payload), read(constants), int(scratch.shape[0]), int(fast.shape[0]), inputs, outputs)
