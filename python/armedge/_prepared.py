"""A prepared graph as a module that PyTorch can train."""

from __future__ import annotations

import contextlib
import copy
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils._pytree import TreeSpec, tree_unflatten

from . import _checkpoint, _native
from ._arguments import Constants, bind, format_shape, shape_error, to_numpy
from ._export import autocast_dtype, in_mode, without_autocast
from ._folding import find_weight_sources
from ._graph import Block, Graph, Op, Port
from ._messages import Error, call, warn
from ._observer import Encoding
from ._ranges import Ranges
from ._report import Report
from ._torch_ops import OPS, Call, round_codes, torch_dtype
from ._training_graph import CONSTANTS, Annotation, TrainingGraph

# `compile` checks the binary on so many rows of the last batch.
_KEPT_ROWS = 8


@dataclass(frozen=True)
class Preparation:
    """What `prepare_qat` found out. It is plain data, so that a prepared model can be copied and pickled."""

    annotation: Annotation
    """This one is not calibrated."""
    target: str
    example_shapes: tuple[tuple[int, ...], ...]
    fixed_arguments: Constants
    output_structure: TreeSpec
    fixed_outputs: dict[int, Any]
    """The leaves of `forward`'s result that the graph does not return, by their position."""
    partly_folded: set[str]
    """The model's tensors that the graph reads, but that may also have gone into its constants."""
    former_annotation: Annotation | None = None
    """The rules gave this one while the nodes had other names in training, and a checkpoint may still be of it."""
    first_annotation: Annotation | None = None
    """This one lacks the rewrites that came after the first checkpoints, and goes on serving those."""
    decomposed_annotations: tuple[Annotation, ...] = ()
    """These serve the checkpoints from before the importer took some of the model's operators whole."""


def list_tensors(model: nn.Module) -> dict[str, Tensor]:
    return dict([*model.named_parameters(remove_duplicate=False), *model.named_buffers(remove_duplicate=False)])


class PreparedModel(nn.Module):
    """A model with fake quantization, from `prepare_qat`. Train it, then pass it to `compile`.

    It takes and returns what the original does, and holds copies of its parameters and buffers under their names.
    """

    __module__ = "armedge"

    _armedge_format: Tensor
    _armedge_observers_frozen: Tensor
    _armedge_batch_norm_frozen: Tensor

    def __init__(self, model: nn.Module, preparation: Preparation, device: torch.device) -> None:
        super().__init__()
        self._preparation = preparation
        self._observe_instead: Callable[[Op, Tensor], Tensor] | None = None
        self._product_dtype: torch.dtype | None = None
        self._last_batch: list[Tensor] = []
        self._cumulative_norms = {
            name for name, module in model.named_modules() if getattr(module, "momentum", 0) is None
        }
        self._padding_rows = {
            name: module.padding_idx
            for name, module in model.named_modules(remove_duplicate=False)
            if isinstance(module, nn.Embedding) and module.padding_idx is not None
        }
        self._copy_tensors(model)
        own = list_tensors(self)
        self.register_buffer(_checkpoint.FORMAT_KEY, torch.tensor(_checkpoint.FORMAT, device=device))
        self.register_buffer("_armedge_observers_frozen", torch.tensor(False, device=device))
        self.register_buffer("_armedge_batch_norm_frozen", torch.tensor(False, device=device))
        self._install(TrainingGraph(preparation.annotation))
        self._uncalibrated_layers = self._installed.layers_by_key
        self._note_given_values(own)

    # What users call

    @property
    def report(self) -> Report:
        """What each rule of the quantizer did."""
        return Report(self._installed.annotation.report)

    def freeze_observers(self, frozen: bool = True) -> PreparedModel:
        """Keeps the ranges as they are, while training goes on with them."""
        self._armedge_observers_frozen.fill_(frozen)
        return self

    def freeze_batch_norm(self, frozen: bool = True) -> PreparedModel:
        """Makes batch norm use and keep its running statistics in training too. Its weight and bias still learn."""
        self._armedge_batch_norm_frozen.fill_(frozen)
        return self

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False) -> Any:
        """As for any module, but explains a checkpoint that was prepared in another way."""
        if strict:
            self._check_loadable(state_dict)
            self._find_saved_graph(state_dict)
        return super().load_state_dict(state_dict, strict, assign)

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        preparation = self._preparation
        graph, device = self._graph, self._device
        inputs = bind(graph.inputs, args, kwargs, preparation.fixed_arguments)
        inputs = [_check_input(x, port).to(device) for x, port in zip(inputs, graph.inputs, strict=True)]
        if self.training and all(x.numel() for x in inputs):
            rows = [x[:_KEPT_ROWS] if None in p.shape[:1] else x for x, p in zip(inputs, graph.inputs, strict=True)]
            self._last_batch = [x.detach().clone() for x in rows]
        state = [self._get(name) for name in self._installed.state_names]
        types = graph.body.arguments[len(inputs) :]
        old = [x.to(torch_dtype(value.dtype), copy=True) for x, value in zip(state, types, strict=True)]
        self._ranges.restore()
        self._product_dtype = autocast_dtype(device)
        try:
            with without_autocast(device):
                outputs = self._run_graph([*inputs, *old])
        finally:
            self._product_dtype = None
        for buffer in reversed(state):
            buffer.copy_(outputs.pop().detach())
        for position, value in preparation.fixed_outputs.items():
            outputs.insert(position, value)
        return tree_unflatten(outputs, preparation.output_structure)

    # The graph

    @property
    def _graph(self) -> Graph:
        return self._installed.graph

    @property
    def _ranges(self) -> Ranges:
        return self._installed.ranges

    @property
    def _device(self) -> torch.device:
        return self._armedge_format.device

    def _install(self, graph: TrainingGraph) -> None:
        """The model's own tensors stay the objects that they are, so an optimizer may hold them already."""
        self._installed = graph
        self._modules.pop(CONSTANTS, None)
        while graph.constants:
            name, value = graph.constants.popitem()
            self._add_buffer(name, value.to(self._device), persistent=False)
        self._armedge_observers = nn.ModuleDict(graph.observers_by_key).to(self._device).train(self.training)

    @torch.no_grad()
    def _start_calibrated(
        self, annotation: Annotation, encodings: Mapping[str, Encoding], batches: Sequence[Sequence[Tensor]]
    ) -> None:
        """`encodings` goes by the names of the observers, and `batches` are a few calibration samples."""
        self._install(TrainingGraph(annotation))
        # The weights were rounded for the running statistics.
        self.freeze_batch_norm()
        state = [torch.tensor(x).to(self._device) for _, x in self._graph.state]
        with in_mode(self, training=False), without_autocast(self._device):
            self._armedge_observers.train()
            for batch in batches:
                self._last_batch = [x.to(self._device) for x in batch]
                types = self._graph.body.arguments[len(batch) :]
                state = [x.to(torch_dtype(value.dtype)) for x, value in zip(state, types, strict=True)]
                outputs = self._run_graph([*self._last_batch, *state])
                state = outputs[len(outputs) - len(state) :]
        for op, observer in self._ranges.observers.items():
            if encoding := encodings.get(op.attributes["name"]):
                observer.start_at(encoding)

    # Tensors. Their names are the user's and may be those of methods, so they are never reached as attributes.

    def _owner(self, name: str) -> tuple[nn.Module, str]:
        *path, last = name.split(".")
        module: Any = self
        for part in path:
            if part not in module._modules:
                module._modules[part] = nn.Module()
            module = module._modules[part]
        return module, last

    def _get(self, name: str) -> Tensor:
        owner, key = self._owner(name)
        tensor = owner._parameters[key] if key in owner._parameters else owner._buffers[key]
        assert tensor is not None
        return tensor

    def _add_buffer(self, name: str, tensor: Tensor, *, persistent: bool) -> str:
        owner, key = self._owner(name)
        owner._buffers[key] = tensor
        if not persistent:
            owner._non_persistent_buffers_set.add(key)
        return name

    def _copy_tensors(self, model: nn.Module) -> None:
        # One deep copy of them all keeps tied weights tied.
        for name, parameter in copy.deepcopy(dict(model.named_parameters(remove_duplicate=False))).items():
            owner, key = self._owner(name)
            owner._parameters[key] = parameter
        persistent = model.state_dict().keys()
        copies: dict[Tensor, Tensor] = {}
        for name, buffer in model.named_buffers(remove_duplicate=False):
            self._add_buffer(name, copies.setdefault(buffer, buffer.detach().clone()), persistent=name in persistent)

    def _note_given_values(self, own: Mapping[str, Tensor]) -> None:
        names = self._installed.tensor_names.values()
        live = {own.get(name) for name in names}
        live -= {own.get(name) for name in self._preparation.partly_folded}
        live |= {own.get(name) for name in self._installed.state_names}
        self._baked = {
            name: _checksum(tensor)
            for name, tensor in own.items()
            if tensor not in live and not tensor.requires_grad and not name.endswith("num_batches_tracked")
        }
        self._given_non_finite = {
            name: own[name].detach().to("cpu", copy=True)
            for name in names
            if name in own and not own[name].isfinite().all()
        }

    # Checkpoints

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)  # type: ignore[no-untyped-call, unused-ignore]
        annotation = self._installed.annotation
        if annotation.is_calibrated:
            notes = _checkpoint.Notes(
                self._preparation.target,
                self._input_shapes,
                list(self._uncalibrated_layers),
                list(annotation.tensor_names),
                annotation.report,
            )
            entries = _checkpoint.write_calibrated(annotation.bytecode, notes)
            destination.update({prefix + key: x.to(self._device) for key, x in entries.items()})

    @property
    def _input_shapes(self) -> list[list[int | None]]:
        return [list(port.shape) for port in self._graph.inputs]

    def _find_saved_graph(self, entries: Mapping[str, Any]) -> TrainingGraph:
        """The graph that a checkpoint was trained with. Fails if that is of another model, target or quantizer."""
        saved, graph = _checkpoint.range_keys(entries), self._installed
        if calibrated := _checkpoint.read_calibrated(entries):
            graph = self._open_calibrated(*calibrated)
        elif graph.annotation.is_calibrated:
            graph = TrainingGraph(self._preparation.annotation)
        if not calibrated and set(saved) != graph.observers_by_key.keys():
            known = self._preparation
            older = [known.first_annotation, known.former_annotation, *known.decomposed_annotations]
            for annotation in filter(None, [known.annotation, *older]):
                if set(saved) == (other := TrainingGraph(annotation)).observers_by_key.keys():
                    return other
        _checkpoint.check_ranges(saved, graph.layers_by_key)
        return graph

    def _open_calibrated(self, bytecode: bytes, notes: _checkpoint.Notes) -> TrainingGraph:
        if bytecode == self._installed.annotation.bytecode:
            return self._installed
        decomposed = (TrainingGraph(annotation) for annotation in self._preparation.decomposed_annotations)
        if all(set(notes.uncalibrated_keys) != graph.observers_by_key.keys() for graph in decomposed):
            _checkpoint.check_ranges(notes.uncalibrated_keys, self._uncalibrated_layers)
        if (notes.target, notes.input_shapes) != (self._preparation.target, self._input_shapes):
            raise Error(
                f"the checkpoint was calibrated for {notes.target} and inputs of shape "
                f"{', '.join(map(format_shape, notes.input_shapes))}; give prepare_qat that target and such "
                "example_inputs, or load what fits with strict=False, and then run some batches in training mode"
            )
        if missing := set(notes.tensor_names) - {"", *list_tensors(self)}:
            raise Error(f"the checkpoint's graph reads '{min(missing)}'; give prepare_qat the model that was trained")
        try:
            return TrainingGraph(Annotation(bytecode, notes.report, tuple(notes.tensor_names), is_calibrated=True))
        except Error as error:
            raise _checkpoint.damaged() from error

    def _check_loadable(self, entries: Mapping[str, Any]) -> None:
        _checkpoint.check_format(entries)
        for name in self._baked:
            if name in entries and not _is_nearly(entries[name], self._get(name)):
                raise Error(
                    f"'{name}' differs in the checkpoint, but it was frozen and so folded into a constant; load the "
                    "checkpoint into the original model too, with strict=False, before prepare_qat"
                )

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        """PyTorch calls this before it loads any of our tensors, also where this model is part of another."""
        entries = {name.removeprefix(prefix): x for name, x in state_dict.items() if name.startswith(prefix)}
        self._check_loadable(entries)
        graph = self._installed
        # Of a checkpoint that was prepared otherwise, `strict=False` loads what fits.
        with contextlib.suppress(Error):
            graph = self._find_saved_graph(entries)
            for key in (_checkpoint.GRAPH_KEY, _checkpoint.NOTES_KEY):
                state_dict.pop(prefix + key, None)
        if graph is not self._installed:
            if graph.annotation is self._preparation.former_annotation:
                warn(
                    "the checkpoint was trained when the nodes that the rules name were others, and keeps those "
                    "precisions; the report has them"
                )
            self._install(graph)
        state_dict.update({prefix + name: self._get(name) for name in self._baked if name in entries})
        saved = set(_checkpoint.range_keys(entries))
        stale = [x.layer for key, x in graph.observers_by_key.items() if key not in saved and x.batches]
        if stale and not entries.keys().isdisjoint(graph.tensor_names.values()):
            sparse = [x for key, x in graph.observers_by_key.items() if x.sparse_pattern and key not in saved]
            if any(x.is_calibrated for x in sparse):
                raise Error(
                    f"calibration has pruned layer '{sparse[0].layer}' to suit the weights that it had, and the "
                    "checkpoint has no mask; load it into the original model, with strict=False, before prepare_qat"
                )
            # The mask of the old weights would prune the new ones at random.
            for x in sparse:
                x.batches.zero_()
            warn(
                f"the checkpoint has no range for layer '{stale[0]}', which keeps the one that it learned with the "
                "old weights; run some batches in training mode, with the observers not frozen"
            )
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)  # type: ignore[no-untyped-call, unused-ignore]

    # Running

    def _run_graph(self, arguments: list[Tensor]) -> list[Any]:
        """Takes the user's inputs, and then the state."""
        for index, (axis, means, gains) in self._graph.normalizations.items():
            x = arguments[index]
            mean, gain = (x.new_tensor(row).view(-1, *[1] * (x.dim() - axis - 1)) for row in (means, gains))
            arguments[index] = (x - mean) * gain
        return self._run(self._graph.body, arguments)

    def _run(self, block: Block, arguments: Sequence[Any]) -> list[Any]:
        values = {value.number: x for value, x in zip(block.arguments, arguments, strict=True)}
        device = self._device
        for op, released in zip(block.ops, block.last_uses, strict=True):
            operands = [values[value.number] for value in op.operands]
            results = self._execute(Call(op, device, self._run), operands)
            results = results if isinstance(results, list) else [results]
            values.update((value.number, x) for value, x in zip(op.results, results, strict=True))
            for number in released:
                del values[number]
        return [values[value.number] for value in block.results]

    def _execute(self, call: Call, operands: list[Any]) -> Any:
        match call.op.name:
            case "parameter":
                return self._get(self._installed.tensor_names[call.op]).to(call.dtype)
            case "observe":
                observe = self._observe_instead or self._observe
                return observe(call.op, *operands) if call.op in self._ranges.observers else operands[0]
            case "unary" if call["kind"] in ("ceil", "floor", "trunc") and not self._observe_instead:
                return round_codes(call, *operands)
            case "cast" if not self._observe_instead:
                return self._cast(call, *operands)
            case "conv" | "linear" | "matmul" if self._product_dtype and self._reads_few_bits(call.op):
                return OPS[call.op.name](call, *(x.to(self._product_dtype) for x in operands)).to(call.dtype)
            case "batch_norm":
                return self._batch_norm(call, *call.optional_operands(operands))
            case "take" if call.op.node.operator == "aten.embedding.default" and call.op.node.module_names:
                return F.embedding(operands[1], operands[0], self._padding_rows.get(call.op.node.module_names[-1]))
            case "dropout":
                function = torch.feature_dropout if call.flag("channels") else torch.dropout
                return function(operands[0], call["p"], self.training and call.flag("training"))
        return OPS[call.op.name](call, *operands)

    def _reads_few_bits(self, op: Op) -> bool:
        """Autocast's types have 8 or 11 bits, which would blur the codes of a wider tensor."""
        producers = (self._graph.producers.get(value) for value in op.operands[:2])
        return all(x is not None and x.name == "observe" and x.attributes["bits"] <= 8 for x in producers)

    @contextlib.contextmanager
    def _observing_with(self, function: Callable[[Op, Tensor], Tensor]) -> Iterator[None]:
        self._observe_instead = function
        try:
            yield
        finally:
            self._observe_instead = None

    def _observe(self, op: Op, x: Tensor) -> Tensor:
        x = self._ranges.observers[op].prune(x)
        gain = self._folded_gain(op, x)
        scaled = x.float() if gain is None else x * gain
        rounded = self._ranges.observe(op, scaled, frozen=bool(self._armedge_observers_frozen))
        # A channel whose gain is 0 keeps its weights, or the gain would never get a gradient.
        return rounded if gain is None else torch.where(gain == 0, x, rounded / gain.where(gain != 0, 1))

    def _cast(self, call: Call, x: Tensor) -> Tensor:
        """On the NPU, a code that is just short of a whole number counts as that number."""
        observer = self._graph.producers.get(call.op.operands[0])
        to_integers = not call.dtype.is_floating_point and call.dtype != torch.bool
        if observer and observer in self._ranges.observers and to_integers and not call.flag("armedge.keep_float"):
            x = x + x.sign() * min(self._ranges.encoding(observer).scales[0] / 2, 0.25)
        return x.to(call.dtype)

    @torch.no_grad()
    def _folded_gain(self, op: Op, weight: Tensor) -> Tensor | None:
        """What the weight that `op` observes will be multiplied by, when the batch norm after it is folded."""
        folded = self._installed.folded_norms.get(op)
        if folded is None:
            return None
        gain = torch.rsqrt(self._evaluate(folded.variance) + folded.eps)
        if folded.weight:
            gain = gain * self._evaluate(folded.weight)
        if folded.transposed_groups:
            gain = gain.reshape(folded.transposed_groups, -1)
            gain = gain.repeat_interleave(len(weight) // folded.transposed_groups, 0)
        return gain.reshape(*gain.shape, *[1] * (weight.dim() - gain.dim()))

    def _evaluate(self, block: Block) -> Tensor:
        result: Tensor = self._run(block, [])[0]
        return result

    def _batch_norm(
        self, call: Call, x: Tensor, mean: Tensor, variance: Tensor, weight: Tensor | None, bias: Tensor | None
    ) -> Tensor:
        training = self.training and call.flag("training") and not self._armedge_batch_norm_frozen
        momentum = call["momentum"]
        if training and call.op.node.module_names:
            path = call.op.node.module_names[-1]
            owner, key = self._owner(f"{path}.num_batches_tracked".lstrip("."))
            if (count := owner._buffers.get(key)) is not None:
                count += 1
                momentum = 1 / int(count) if path in self._cumulative_norms else momentum
        return F.batch_norm(x, mean, variance, weight, bias, training, momentum, call["eps"])

    # Handing back to the compiler

    def _trained_module(self) -> _native.Module:
        """The prepared IR in evaluation mode, with the parameters and ranges of this moment."""
        for name, checksum in self._baked.items():
            if _checksum(self._get(name)) != checksum:
                raise Error(
                    f"'{name}' has changed, but it was frozen and so folded into a constant; "
                    "set it in the original model, before prepare_qat"
                )
        self._check_finite()
        if (layer := self._ranges.find_layer_without_data()) is not None:
            raise Error(
                f"layer '{layer}' has seen no data in training mode, so it has no range; train the prepared model "
                "first, or load a state_dict that was trained"
            )
        tensors = [
            to_numpy(self._get(name).detach().to(torch_dtype(op.results[0].dtype)).contiguous())
            for op, name in self._installed.tensor_names.items()
        ]
        module = call(_native.Module.parse, self._installed.annotation.bytecode)
        ranges = call(module.training_ranges)
        self._ranges.restore(ranges)
        call(ranges.finish, tensors)
        self._ranges.apply_masks(ranges)
        return module

    def _check_finite(self) -> None:
        """A threshold or a mask may be infinite from the start."""
        weight_sources = find_weight_sources(self._graph)
        for op, name in self._installed.tensor_names.items():
            tensor, is_trainable = self._get(name).detach().cpu(), "trainable" in op.attributes
            suspect = ~tensor.isfinite() if is_trainable else tensor.isnan()
            if not suspect.any():
                continue
            given = tensor if name.startswith(CONSTANTS) else self._given_non_finite.get(name)
            if given is None or not tensor[suspect].allclose(given[suspect].to(tensor.dtype), equal_nan=True):
                raise Error(f"'{name}' is not finite, so training has diverged; try a lower learning rate")
            if op.results[0] in weight_sources:
                raise Error(f"the weight '{name}' holds NaN or infinity; repair it in the original model")


def _checksum(tensor: Tensor) -> int:
    return zlib.crc32(to_numpy(tensor).tobytes())


def _is_nearly(saved: Tensor, own: Tensor) -> bool:
    """A buffer that the model computes, such as a table of sines, varies a little with the processor."""
    saved, own = saved.cpu().double(), own.cpu().double()
    tolerance = 1e-5 * float(own.where(own.isfinite(), 0).abs().median()) if own.numel() else 0
    return saved.shape == own.shape and saved.allclose(own, rtol=1e-5, atol=tolerance, equal_nan=True)


def _check_input(x: Any, port: Port) -> Tensor:
    tensor = torch.as_tensor(x)
    if not port.fits(tensor.shape):
        raise shape_error(tensor.shape, port, "a tensor")
    return tensor.to(torch_dtype(port.dtype))
