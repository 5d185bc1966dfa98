"""`--emit tflite`, read with Vela's bindings of the format, and compared with what Vela writes."""

import numpy as np
import pytest
import torch
from deployment import Awkward, Flagged, read_places
from ethosu.vela.tflite.Model import Model
from ethosu.vela.tflite.TensorType import TensorType
from harness import U55, U65, U85, armedge, export, normal


def read_model(path):
    """All that TFLite Micro and its Ethos-U kernel read."""
    data = path.read_bytes()
    model = Model.GetRootAs(data)
    graph, code, plan = model.Subgraphs(0), model.OperatorCodes(0), model.Metadata(model.MetadataLength() - 1)
    assert (data[4:8], model.SubgraphsLength(), graph.OperatorsLength()) == (b"TFL3", 1, 1)
    assert plan.Name() == b"OfflineMemoryAllocation"
    words = model.Buffers(plan.Buffer()).DataAsNumpy().view("<i4").tolist()
    assert words[:3] == [0, 1, graph.TensorsLength()]

    def read_tensor(index):
        tensor = graph.Tensors(index)
        buffer, codes = model.Buffers(tensor.Buffer()), tensor.Quantization()
        content = buffer.DataAsNumpy().tobytes() if buffer.DataLength() else b""
        assert data.index(content) % 16 == 0
        described = {"shape": tensor.ShapeAsNumpy().tolist(), "type": tensor.Type(), "data": content}
        quantization = (codes.Scale(0), codes.ZeroPoint(0)) if codes and codes.ScaleLength() else None
        return described | {"offset": words[3 + index], "quantization": quantization}

    operator = graph.Operators(0)
    assert operator.InputsAsNumpy()[4:].tolist() == graph.InputsAsNumpy().tolist()
    assert operator.OutputsAsNumpy().tolist() == graph.OutputsAsNumpy().tolist()
    return {
        "operator": (model.Version(), code.BuiltinCode(), code.DeprecatedBuiltinCode(), code.CustomCode()),
        "options": (code.Version(), operator.CustomOptionsFormat(), operator.CustomOptionsAsNumpy().tobytes()),
        "areas": [read_tensor(index) for index in operator.InputsAsNumpy()[:4]],
        "inputs": [read_tensor(index) for index in graph.InputsAsNumpy()],
        "outputs": [read_tensor(index) for index in graph.OutputsAsNumpy()],
    }


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    torch.manual_seed(0)
    layers = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.ReLU(), torch.nn.Conv2d(8, 8, 3))
    return export(tmp_path_factory.mktemp("conv"), layers, normal(1, 3, 8, 8))


@pytest.mark.parametrize("target", [U55, U65, U85])
def test_equals_velas_file_but_for_the_scales(model, tmp_path, target):
    compiled = model.compile(target, ["--emit", "tflite"])
    manifest = compiled.manifest
    compiled.run_vela("tflite", tmp_path)
    ours, velas = read_model(compiled.folder / "model.tflite"), read_model(tmp_path / "npu0_vela.tflite")

    for side in ("inputs", "outputs"):
        velas[side][0]["quantization"] = (np.float32(manifest[side][0]["scale"]), manifest[side][0]["zero_point"])
        # Vela gives a port the shape of a reshape next to it, but firmware expects the model's.
        assert np.prod(velas[side][0]["shape"]) == np.prod(manifest[side][0]["shape"])
        velas[side][0]["shape"] = manifest[side][0]["shape"]
    if target == U65:
        velas["areas"][3]["offset"] = velas["areas"][2]["shape"][0]
    assert ours == velas
    for path in (compiled.folder / "model.tflite", tmp_path / "npu0_vela.tflite"):
        assert f"bytes, for {target}\n" in armedge("inspect", path).stdout


def test_every_tensor_lies_where_the_npu_has_it(export):
    compiled = export(Awkward(), *Awkward.inputs).compile(U55, ["--emit", "tflite", *Awkward.flags])
    found = read_model(compiled.folder / "model.tflite")
    for side in ("inputs", "outputs"):
        ports = compiled.manifest[side] + compiled.manifest["state"]
        for tensor, port, (offset, size) in zip(found[side], ports, read_places(compiled, side), strict=True):
            assert (tensor["shape"], tensor["type"]) == (port["shape"], getattr(TensorType, port["dtype"].upper()))
            assert tensor["quantization"] == (np.float32(port["scale"]), port["zero_point"])
            assert tensor["offset"] == offset
            assert offset % 16 == 0
            assert offset + size <= found["areas"][2]["shape"][0]


def test_bools_and_bytes_keep_their_types(export):
    compiled = export(Flagged(), *Flagged.inputs).compile(U85, ["--emit", "tflite"])
    found = read_model(compiled.folder / "model.tflite")
    types = [[tensor["type"] for tensor in found[side]] for side in ("inputs", "outputs")]
    assert types[0] == [TensorType.INT8, TensorType.BOOL, TensorType.UINT8, TensorType.BOOL]
    assert types[1] == [TensorType.BOOL, TensorType.UINT8, TensorType.BOOL]
