"""The entry points. PyTorch is imported only for a model that is one of its objects."""

from __future__ import annotations

import contextlib
import os
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from . import _native
from ._arguments import PerChannel, format_input_value, format_per_channel, is_torch, to_numpy
from ._calibration import Streams, spool
from ._graph import Port
from ._messages import Error, call
from ._quantizer import Quantizer
from ._result import Result
from ._source import Loading, Source, is_prepared, open_model, refuse_prepared_parts

if TYPE_CHECKING:
    from torch import nn
    from torch.export import ExportedProgram

    from ._prepared import PreparedModel

PathLike = str | os.PathLike[str]

_SQNR_LIMIT = 99


def compile(
    model: nn.Module | ExportedProgram | PathLike,
    example_inputs: Any = None,
    *,
    example_kwargs: Mapping[str, Any] | None = None,
    board: PathLike | None = None,
    target: str | None = None,
    calibration: Any = None,
    quantizer: Quantizer | PathLike | None = None,
    observer: str | None = None,
    optimize: str | None = None,
    min_sqnr: float | None = None,
    quant_report: str = "summary",
    profile: bool = True,
    input_values: Mapping[str, Any] | None = None,
    state: Mapping[str, str] | None = None,
    outputs: str | Sequence[str] = (),
    io_layout: str | None = None,
    io_types: str | Mapping[str, str] | None = None,
    input_mean: PerChannel | Mapping[str, PerChannel] | None = None,
    input_std: PerChannel | Mapping[str, PerChannel] | None = None,
    require_npu: bool = False,
    runtime_weights: bool = False,
    sram_budget: int | str | None = None,
    flash_budget: int | str | None = None,
    emit: str | Sequence[str] = (),
    c_name: str = "model",
    system_config: str | None = None,
    memory_mode: str | None = None,
    vela_config: PathLike | None = None,
    vela_flags: Sequence[str] = (),
    vela_timeout: int = 300,
) -> Result:
    """Compiles a model for an NPU, and raises `Error` if it cannot.

    Args:
        model: A module, which is exported in evaluation mode; the result of `prepare_qat`; an `ExportedProgram`; or
            the path of any file that `armedge compile` takes.
        example_inputs: The arguments of `forward`, whose shapes the binary will have. Only a module needs them.
        example_kwargs: Its keyword arguments.
        board: Such as "himax-we2", or the path of a board's file. It gives what the other arguments leave open.
        target: Such as "ethos-u55-128". A prepared model knows its own.
        calibration: Typical inputs: a tensor, an array, an iterable of batches with or without labels, a path, or
            several `Streams` of those.
        quantizer: Rules, or the path of a file of them. The default is int8, and more where the results need it.
        quant_report: "summary" tells in the report what each rule did, and "detail" adds the types of each op.
        profile: Measures the cycles, memory and error of each layer, for the report.
        input_values: Numbers, bools or arrays by the names of inputs, which become those constants.
        state: By the name of an input, that of the output which is fed back to it. Each pair becomes state.
        outputs: The outputs, nodes or layers at which the model ends.
        io_types: A type such as "uint8" or "int8:0.5:-128", for all inputs and outputs or by their names.
        input_mean, input_std: What the model's image was normalized with, or that for each image by its name. The
            device then takes uint8 pixels.
        sram_budget, flash_budget: Bytes, or a size such as "384KiB".
        emit: Any of "pte", "tflite" and "c", or "pte-linux", for `Result.save` to write as well.

    The other options are the flags of `armedge compile` of the same names.
    """
    options = _native.Options()
    options.vela_config, options.vela_flags = os.fspath(vela_config or ""), _as_list(vela_flags)
    options.sram_budget, options.flash_budget = _bytes(sram_budget), _bytes(flash_budget)
    options.profile = profile
    if not isinstance(vela_timeout, int) or not 0 < vela_timeout < 2**32:
        raise Error(f"vela_timeout takes whole seconds above 0, but got {vela_timeout!r}")
    options.set_vela_timeout(vela_timeout)
    if min_sqnr is not None:
        if not 0 < min_sqnr < _SQNR_LIMIT:
            raise Error(f"min_sqnr takes decibels between 0 and {_SQNR_LIMIT}, such as 25, but got {min_sqnr}")
        options.min_sqnr = float(min_sqnr)
    for scripts in _script_folders():
        options.search_vela_in(scripts)
    formats = _native.Emit()
    formats.formats = [name.strip().lower() for item in _as_list(emit) for name in item.split(",")]
    formats.c_name = c_name

    with _scratch_folder() as folder:
        store_samples = None if calibration is None else lambda ports: _store_samples(calibration, ports, folder)
        loading = Loading(example_inputs, example_kwargs, _choose_boundary(input_values, state, outputs), store_samples)
        source = open_model(model, loading, folder)
        spec = _native.Spec()
        spec.target = _choose_target(target or _get_target(board), source)
        spec.input_shapes = source.input_shapes
        spec.observer = observer or ""
        call(spec.set_optimize, optimize or "")
        call(spec.set_io_layout, io_layout or "")
        spec.io_types = [io_types] if isinstance(io_types, str) else [f"{k}={v}" for k, v in (io_types or {}).items()]
        spec.input_means = format_per_channel(input_mean, "input_mean")
        spec.input_stds = format_per_channel(input_std, "input_std")
        spec.require_npu = require_npu
        spec.runtime_weights = runtime_weights
        spec.system_config, spec.memory_mode = system_config or "", memory_mode or ""
        if board is not None:
            call(_native.apply_board, f"{board}", spec, options, formats)
        if source.target and quantizer is not None:
            raise Error("a prepared model is quantized as it was trained; give quantizer to prepare_qat")
        if source.target and (observer or min_sqnr or optimize == "accuracy"):
            raise Error(
                "a prepared model is quantized as it was trained; leave out observer, min_sqnr and optimize='accuracy'"
            )
        _set_rules(spec, quantizer, source, quant_report)
        if store_samples:
            spec.calibration = source.samples or store_samples(source.inputs)

        remarks = [source.report] if source.report else []
        with source.explaining_errors():
            compiled = call(_native.compile, source.module, spec, options, formats, remarks=remarks)
        # The example need not be an image that pixels can hold.
        if is_prepared(model) and calibration is None and input_mean is None and input_std is None:
            from ._fidelity import check_fidelity

            remarks += check_fidelity(cast("PreparedModel", model), Result(compiled), source.inputs)
        return Result(compiled, source.fixed_arguments, "\n".join(remarks))


def prepare_qat(
    model: nn.Module,
    example_inputs: Any = None,
    *,
    example_kwargs: Mapping[str, Any] | None = None,
    board: PathLike | None = None,
    target: str | None = None,
    calibration: Any = None,
    quantizer: Quantizer | PathLike | None = None,
    quant_report: str = "summary",
) -> PreparedModel:
    """A copy of `model` that rounds as the NPU will. Train it at any batch size, then pass it to `compile`.

    The arguments are those of `compile`. `model` is left as it is. With `calibration`, training starts from the
    precisions, equalization, rounding and ranges of a compile with optimize="accuracy".
    """
    if not is_torch(model, "nn.Module"):
        raise Error(f"prepare_qat takes a torch.nn.Module, not {type(model).__name__}")
    refuse_prepared_parts(model)
    from ._export import Example
    from ._qat import prepare

    if target is None and board is None:
        raise Error("prepare_qat needs a target or a board, such as target='ethos-u55-128'")
    target = call(_native.canonical_target, f"{target or _get_target(board)}")

    def make_spec(source: Source) -> _native.Spec:
        spec = _native.Spec()
        spec.target = target
        _set_rules(spec, quantizer, source, quant_report)
        return spec

    with _scratch_folder() as folder:
        store_samples = (
            None if calibration is None else lambda source: _store_samples(calibration, source.inputs, folder)
        )
        return prepare(model, Example.of(example_inputs, example_kwargs), make_spec, store_samples, folder)


@contextlib.contextmanager
def _scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="armedge-") as name:
        yield Path(name)


def _get_target(board: PathLike | None) -> str | None:
    return None if board is None else call(_native.board_target, f"{board}")


def _choose_target(target: str | None, source: Source) -> str:
    if target is None and source.target is None:
        raise Error("compile needs a target, such as target='ethos-u55-128', or a board")
    chosen = call(_native.canonical_target, f"{target or source.target}")
    if source.target not in (None, chosen):
        raise Error(f"the model was prepared for {source.target}, not {chosen}; give that target to prepare_qat")
    return chosen


def _choose_boundary(
    input_values: Mapping[str, Any] | None, state: Mapping[str, str] | None, outputs: str | Sequence[str]
) -> _native.ImportOptions:
    for name, given in (("input_values", input_values), ("state", state)):
        if given is not None and not isinstance(given, Mapping):
            raise Error(f"{name} takes a dict by the names of inputs, not {type(given).__name__}")
    names = [name.strip() for name in outputs.split(",")] if isinstance(outputs, str) else outputs or ()
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise Error(f"outputs takes a list of names, but got {outputs!r}")
    options = _native.ImportOptions()
    options.input_values = [format_input_value(name, value) for name, value in (input_values or {}).items()]
    arrays = {name: to_numpy(value) for name, value in (input_values or {}).items()}
    options.input_shapes = [f"{name}={'x'.join(map(str, x.shape))}" for name, x in arrays.items() if x.ndim > 1]
    options.states = [f"{old}={new}" for old, new in (state or {}).items()]
    options.outputs = list(names)
    return options


def _set_rules(spec: _native.Spec, quantizer: Quantizer | PathLike | None, source: Source, report: str) -> None:
    call(spec.set_quant_report, report)
    if isinstance(quantizer, Quantizer):
        spec.quant_rules = quantizer._lines(source.graph)
    elif isinstance(quantizer, str | os.PathLike):
        spec.quant_config = os.fspath(quantizer)
    elif quantizer is not None:
        raise Error(f"quantizer must be an armedge.Quantizer or the path of a file, not {type(quantizer).__name__}")


def _store_samples(calibration: Any, inputs: Sequence[Port], folder: Path, name: str = "calibration") -> str:
    if isinstance(calibration, Streams):
        streams = enumerate(calibration.streams)
        if paths := [_store_samples(stream, inputs, folder, f"{name}-{index}") for index, stream in streams]:
            return _native.join_sample_paths(paths)
        raise Error("the calibration data has no streams; give at least one, and use a generator only once")
    if isinstance(calibration, str | os.PathLike):
        return os.fspath(calibration)
    if not inputs:
        raise Error("this model has no inputs to calibrate; leave calibration out")
    spool(calibration, inputs, folder / name)
    return str(folder / name)


def _as_list(items: Sequence[str]) -> list[str]:
    return [items] if isinstance(items, str) else list(items)


def _bytes(size: int | str | None) -> int:
    return 0 if size is None else call(_native.parse_byte_size, str(size))


def _script_folders() -> list[Path]:
    """Where pip has put the Vela that it installed with this package."""
    user = sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))
    return [Path(sysconfig.get_path("scripts")), Path(sys.executable).parent, Path(user)]
