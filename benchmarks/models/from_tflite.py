"""Reads MLPerf Tiny's float TFLite files as PyTorch modules with channels first. Only their operators are known."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from ethosu.vela.tflite.ActivationFunctionType import ActivationFunctionType
from ethosu.vela.tflite.AddOptions import AddOptions
from ethosu.vela.tflite.BuiltinOperator import BuiltinOperator
from ethosu.vela.tflite.Conv2DOptions import Conv2DOptions
from ethosu.vela.tflite.DepthwiseConv2DOptions import DepthwiseConv2DOptions
from ethosu.vela.tflite.FullyConnectedOptions import FullyConnectedOptions
from ethosu.vela.tflite.Model import Model
from ethosu.vela.tflite.TensorType import TensorType
from torch import Tensor, nn

_OPTIONS = {
    BuiltinOperator.ADD: AddOptions,
    BuiltinOperator.CONV_2D: Conv2DOptions,
    BuiltinOperator.DEPTHWISE_CONV_2D: DepthwiseConv2DOptions,
    BuiltinOperator.FULLY_CONNECTED: FullyConnectedOptions,
}


class _Sum(nn.Module):
    def forward(self, operands: list[Tensor]) -> Tensor:
        return operands[0] + operands[1]


class TfliteModule(nn.Module):
    def __init__(self, file: Path) -> None:
        super().__init__()
        self._model = Model.GetRootAs(file.read_bytes())
        self._graph = self._model.Subgraphs(0)
        self.layers = nn.ModuleList()
        self._wires: list[tuple[list[int], int]] = []
        for operator in map(self._graph.Operators, range(self._graph.OperatorsLength())):
            code = self._model.OperatorCodes(operator.OpcodeIndex())
            kind = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
            self.layers.append(self._convert(kind, operator))
            operand_count = 2 if kind == BuiltinOperator.ADD else 1
            self._wires.append((operator.InputsAsNumpy()[:operand_count].tolist(), operator.Outputs(0)))
        self._input, self._output = self._graph.Inputs(0), self._graph.Outputs(0)

    def forward(self, x: Tensor) -> Tensor:
        values = {self._input: x}
        for layer, (operands, result) in zip(self.layers, self._wires, strict=True):
            values[result] = layer([values[i] for i in operands] if len(operands) > 1 else values[operands[0]])
        return values[self._output]

    def _get_shape(self, index: int) -> list[int]:
        return [int(size) for size in self._graph.Tensors(index).ShapeAsNumpy()]

    def _read_constant(self, index: int) -> Tensor:
        tensor = self._graph.Tensors(index)
        data = self._model.Buffers(tensor.Buffer()).DataAsNumpy()
        # The keyword spotter's float file stores its larger weights in int8, with one scale.
        is_int8 = tensor.Type() == TensorType.INT8
        values = data.view(np.int8) * np.float32(tensor.Quantization().Scale(0)) if is_int8 else data.view("<f4")
        return torch.tensor(values).reshape(self._get_shape(index))

    def _convert(self, kind: int, operator: Any) -> nn.Module:
        match kind:
            case BuiltinOperator.AVERAGE_POOL_2D:
                _, height, width, _ = self._get_shape(operator.Inputs(0))
                return nn.AvgPool2d((height, width))
            case BuiltinOperator.RESHAPE:
                return nn.Flatten()
            case BuiltinOperator.SOFTMAX:
                return nn.Softmax(-1)
        options, table = _OPTIONS[kind](), operator.BuiltinOptions()
        options.Init(table.Bytes, table.Pos)
        layers: list[nn.Module] = [_Sum()]
        if kind != BuiltinOperator.ADD:
            weight, bias = (self._read_constant(operator.Inputs(i)) for i in (1, 2))
            if kind == BuiltinOperator.FULLY_CONNECTED:
                layers = [nn.Linear(weight.shape[1], weight.shape[0])]
            else:
                weight = weight.permute((0, 3, 1, 2) if kind == BuiltinOperator.CONV_2D else (3, 0, 1, 2))
                layers = self._make_convolution(operator, weight, (options.StrideH(), options.StrideW()))
            layers[-1].load_state_dict({"weight": weight, "bias": bias})
        activation = {ActivationFunctionType.NONE: [], ActivationFunctionType.RELU: [nn.ReLU()]}
        return nn.Sequential(*layers, *activation[options.FusedActivationFunction()])

    def _make_convolution(self, operator: Any, weight: Tensor, stride: tuple[int, int]) -> list[nn.Module]:
        _, *sizes, channels = self._get_shape(operator.Inputs(0))
        _, *result_sizes, filters = self._get_shape(operator.Outputs(0))
        kernel, groups = (weight.shape[2], weight.shape[3]), channels // weight.shape[1]
        rows, columns = (max((result_sizes[i] - 1) * stride[i] + kernel[i] - sizes[i], 0) for i in (0, 1))
        top, left = rows // 2, columns // 2
        if rows % 2 == columns % 2 == 0:
            return [nn.Conv2d(channels, filters, kernel, stride, (top, left), groups=groups)]
        # TFLite puts an odd row or column at the end, which PyTorch's convolution cannot.
        padding = nn.ZeroPad2d((left, columns - left, top, rows - top))
        return [padding, nn.Conv2d(channels, filters, kernel, stride, groups=groups)]
