#include "Boundary/MoveBoundary.h"
#include "Boundary/Inputs.h"
#include "Boundary/State.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Transforms/Passes.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::armedge {

Expected<ImportOptions> getReaderOptions(ImportOptions options) {
  Expected<SmallVector<StateRequest>> states = parseStates(options.states);
  if (!states)
    return states.takeError();
  llvm::StringSet<> named;
  for (const std::string &output : options.outputs)
    if (!named.insert(output).second)
      return makeError("--outputs names '{0}' twice; keep one", output);
  for (const StateRequest &state : *states)
    if (!options.outputs.empty() && named.insert(state.output).second)
      options.outputs.push_back(state.output);
  return options;
}

namespace {
class BoundaryMover {
public:
  BoundaryMover(func::FuncOp entry, const ModelFormat &format,
                const ImportOptions &options)
      : entry(entry), format(format), options(options),
        isTosa(!entry.getOps<tosa::TosaOp>().empty()) {}

  LogicalResult run() {
    listInputs();
    if (failed(check(chooseOutputsAndState())) || failed(check(chooseInputs())))
      return failure();
    eraseUnusedArguments();
    if (failed(propagateShapes()))
      return failure();
    for (const Input &input : inputs)
      if (input.argument && input.nextName &&
          failed(check(finishState(entry, input.argument, *input.nextName))))
        return failure();
    return success();
  }

private:
  /// One of the file's inputs.
  struct Input {
    /// What stands for it now. Null once nothing does.
    BlockArgument argument;
    /// If it has become state, the name of the value that replaces it.
    std::optional<std::string> nextName;
  };

  LogicalResult check(Error error) const {
    if (error)
      return emitError(UnknownLoc::get(entry->getContext()),
                       toString(std::move(error)));
    return success();
  }

  void listInputs() {
    Signature signature(entry);
    for (BlockArgument argument : signature.getInputs()) {
      unsigned index = argument.getArgNumber();
      inputs.push_back({argument});
      DeclaredInput &input = declared.emplace_back(
          DeclaredInput{signature.getName(argument), Shape(getShape(argument)),
                        getRealDType(argument.getType())});
      // A name that follows from the position must outlast a change of it.
      if (function_interface_impl::getArgAttrs(entry, index).empty())
        entry.setArgAttr(index, kNameMark,
                         StringAttr::get(entry.getContext(), input.name));
      auto example =
          entry.getArgAttrOfType<DenseI64ArrayAttr>(index, kExampleShapeMark);
      if (!example)
        continue;
      input.example.assign(example.asArrayRef());
      // The export's symbols are gone, but axes that had one have one example.
      for (auto [size, given] : llvm::zip(input.shape, input.example))
        input.symbols.push_back(
            ShapedType::isDynamic(size) ? std::to_string(given) : "");
    }
  }

  /// The outputs before any is taken for state.
  Expected<SmallVector<NamedValue>> findOutputs() const {
    SmallVector<NamedValue> outputs;
    if (options.outputs.empty() || format.selectsOutputs) {
      Signature signature(entry);
      for (OpOperand &output : signature.getOutputs())
        outputs.push_back({signature.getName(output), output.get()});
      return outputs;
    }
    for (const std::string &name : options.outputs) {
      auto values = findNamedValues(entry, name, "--outputs");
      if (!values)
        return values.takeError();
      for (const NamedValue &value : *values) {
        if (llvm::any_of(outputs, [&](const NamedValue &other) {
              return other.name == value.name;
            }))
          return makeError("--outputs names '{0}' twice; keep one", value.name);
        outputs.push_back(value);
      }
    }
    return outputs;
  }

  /// An output also has the name of its layer. Of two that hold the same value,
  /// state takes only one.
  static std::string findOutputName(ArrayRef<NamedValue> outputs,
                                    const NamedValue &next) {
    std::string name;
    for (const NamedValue &output : outputs) {
      if (output.name == next.name)
        return output.name;
      if (output.value == next.value)
        name = output.name;
    }
    return name;
  }

  Error chooseOutputsAndState() {
    SmallVector<NamedValue> outputs;
    SmallVector<StateRequest> states;
    if (Error error = findOutputs().moveInto(outputs))
      return error;
    if (Error error = parseStates(options.states).moveInto(states))
      return error;
    auto names =
        llvm::map_to_vector(declared, std::mem_fn(&DeclaredInput::name));
    SmallVector<std::pair<size_t, NamedValue>> pairs;
    llvm::StringSet<> taken;
    for (const StateRequest &state : states) {
      Expected<size_t> index = findNamedInput(state.input, names, "--state");
      if (!index)
        return index.takeError();
      auto next = findNamedValues(entry, state.output, "--state");
      if (!next)
        return next.takeError();
      if (next->size() > 1)
        return makeError("--state names '{0}', which gives {1} tensors; name "
                         "one of them, as in '{2}'",
                         state.output, next->size(), next->front().name);
      pairs.push_back({*index, next->front()});
      taken.insert(findOutputName(outputs, next->front()));
    }

    // A cell's only output is its state, and stays an output.
    bool areChosen = !options.outputs.empty() && !format.selectsOutputs;
    auto rest = llvm::filter_to_vector(outputs, [&](const NamedValue &output) {
      return areChosen || llvm::is_contained(options.outputs, output.name) ||
             !taken.contains(output.name);
    });
    replaceOutputs(entry, rest.empty() ? outputs : rest);

    // One state's new value may be another's old one, so all are returned
    // before any input gives up its readers.
    SmallVector<BlockArgument> oldStates;
    for (const auto &[index, next] : pairs)
      oldStates.push_back(
          beginState(entry, inputs[index].argument, next.value));
    for (auto [pair, old] : llvm::zip_equal(pairs, oldStates)) {
      Input &input = inputs[pair.first];
      input.argument.replaceAllUsesWith(old);
      eraseArgument(input.argument);
      input = {old, pair.second.name};
    }
    if (!options.outputs.empty())
      eraseUnneededOps(entry);
    return Error::success();
  }

  void eraseArgument(BlockArgument argument) {
    // This fails only for a kind of function that has a fixed type.
    std::ignore = entry.eraseArgument(argument.getArgNumber());
  }

  /// Without `--outputs`, the model keeps even the inputs that it never reads.
  bool isKept(BlockArgument argument) const {
    OpOperand *next = Signature(entry).getNewState(argument);
    return options.outputs.empty() ||
           llvm::any_of(argument.getUses(),
                        [&](OpOperand &use) { return &use != next; });
  }

  /// Pins the shapes of the arguments, and replaces those that are constants.
  Error chooseInputs() {
    if (format.resolvesInputs)
      return Error::success();
    for (auto [input, declaration] : llvm::zip_equal(inputs, declared))
      declaration.isRead = isKept(input.argument);
    if (Error error = resolveInputs(declared, options))
      return error;
    for (auto [input, resolved] : llvm::zip_equal(inputs, declared)) {
      BlockArgument argument = input.argument;
      auto type = dyn_cast<RankedTensorType>(argument.getType());
      if (type && !type.hasStaticShape()) {
        argument.setType(type.clone(resolved.shape));
        hasStaleShapes = true;
      }
      if (!resolved.value)
        continue;
      if (!type)
        return makeError("--input-value names '{0}', which is no ranked "
                         "tensor; write its value into the model",
                         resolved.name);
      argument.replaceAllUsesWith(buildConstant(argument, resolved));
      eraseArgument(std::exchange(input.argument, nullptr));
    }
    updateSignature(entry);
    return Error::success();
  }

  Value buildConstant(BlockArgument argument, const DeclaredInput &input) {
    Type type = argument.getType();
    HostTensor value = isQuantizedTensor(type)
                           ? quantizeTensor(input.value, type)
                           : input.value;
    auto builder = OpBuilder::atBlockBegin(&entry.front());
    if (isTosa)
      return tosa::ConstOp::create(
          builder, argument.getLoc(), type,
          storeTensor(value, input.name, entry.getContext()));
    return GraphBuilder(builder, argument.getLoc())
        .constant(value, input.name, getElementTypeOrSelf(type));
  }

  void eraseUnusedArguments() {
    for (BlockArgument argument : llvm::to_vector(entry.getArguments())) {
      if (isKept(argument))
        continue;
      if (OpOperand *next = Signature(entry).getNewState(argument)) {
        unsigned index = next->getOperandNumber();
        next->getOwner()->eraseOperand(index);
        std::ignore = entry.eraseResult(index);
      }
      for (Input &input : inputs)
        if (input.argument == argument)
          input.argument = nullptr;
      eraseArgument(argument);
    }
  }

  /// For TOSA, armedge-adopt-tosa does this.
  LogicalResult propagateShapes() {
    if (!hasStaleShapes || isTosa)
      return success();
    PassManager passes(entry.getContext());
    passes.enableVerifier(false);
    // Nothing tells the shape that an unknown operator gives.
    if (llvm::any_of(entry.getOps<OpaqueOp>(), [](OpaqueOp op) {
          return !llvm::all_of(op.getResults(), hasStaticShape);
        }))
      passes.addPass(createCheckOperatorsPass());
    passes.addPass(createPinShapesPass());
    return passes.run(entry->getParentOp());
  }

  /// MLIR's ops have no const methods.
  mutable func::FuncOp entry;
  const ModelFormat &format;
  const ImportOptions &options;
  bool isTosa;
  /// These two run in step.
  SmallVector<Input> inputs;
  std::vector<DeclaredInput> declared;
  bool hasStaleShapes = false;
};
} // namespace

/// Whether a compile has given the inputs their form on the device.
static bool isBoundaryShaped(func::FuncOp entry) {
  auto isPlaced = [](Operation *op) {
    return op->hasAttr(kRegionMark) || op->hasAttr(kCpuMark)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return entry->getParentOp()->walk(isPlaced).wasInterrupted() ||
         llvm::any_of(llvm::seq(entry.getNumArguments()), [&](unsigned index) {
           return entry.getArgAttr(index, kPermutationMark);
         });
}

LogicalResult moveBoundary(ModuleOp module, const ModelFormat &format,
                           const ImportOptions &options) {
  func::FuncOp entry = getEntryFunction(module);
  if (!entry || entry.isExternal() || isBoundaryShaped(entry))
    return emitError(UnknownLoc::get(module.getContext()))
           << "the model is " << format.title
           << " whose inputs and outputs can no longer change; give the "
              "original model";
  module.getContext()->loadDialect<ArmEdgeDialect>();
  if (failed(BoundaryMover(entry, format, options).run()))
    return failure();
  return verify(module);
}

} // namespace mlir::armedge
