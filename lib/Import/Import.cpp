#include "armedge/Import/Import.h"
#include "Archive/Archive.h"
#include "Core/Main.h"
#include "Core/Recipes.h"
#include "Graph/GraphImporter.h"
#include "Graph/ModulePaths.h"
#include "Graph/WrittenInputs.h"
#include "Layers/MaskedSelection.h"
#include "Selections/PadSelections.h"
#include "armedge/Dialect/ImportMarks.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/StoredTensor.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringExtras.h"
#include <map>

namespace mlir::armedge {

using pt2::Argument;
using pt2::Port;

namespace {
/// Builds `main` around the graph: its inputs, stored tensors, outputs and
/// state.
class ProgramImporter {
public:
  ProgramImporter(ImportState &state, Archive &archive, func::FuncOp main)
      : state(state), archive(archive), program(archive.getProgram()),
        main(main), builder(OpBuilder::atBlockEnd(main.addEntryBlock())),
        importer(state, program.graph, builder) {}

  LogicalResult run();

private:
  /// A user's input or a stored tensor.
  struct Input {
    std::string name;
    Value initial;
    Binding binding;
    /// The file of the archive that holds it.
    StringRef storage;

    bool isWritten() const { return binding.getMemory() != initial; }
  };

  Location getLocation(StringRef name) const {
    return Layer{.node = name}.toLocation(state.context);
  }
  Value addArgument(Type type, StringRef name, NamedAttrList marks);
  void nameStateAfterBuffers();
  void claimGivenNames(const llvm::StringSet<> &mutated);
  void addResult(Value value, StringRef name, NamedAttrList marks);
  LogicalResult addUserInput(const Argument &argument);
  LogicalResult addStoredTensor(const Argument &argument, const Port &port);
  void markWrittenTensors(const llvm::StringSet<> &mutated);
  LogicalResult addOutput(const Argument &argument, const Port &port);
  LogicalResult addState();
  void eraseDeadOps();
  void warnOfDroppedInputs();

  ImportState &state;
  Archive &archive;
  const pt2::Program &program;
  func::FuncOp main;
  OpBuilder builder;
  GraphImporter importer;

  std::vector<Input> inputs;
  llvm::StringMap<size_t> userInputsByName, storedInputsByName;
  std::map<pt2::Payload::View, size_t> inputsByView;
  llvm::StringMap<int> numViewsOfStorage;
  func::ReturnOp returned;
  llvm::StringSet<> resultNames;
  /// A name for each of the user's outputs, or empty where the model gives
  /// none.
  std::vector<std::string> givenNames;
  SmallVector<DictionaryAttr> argumentMarks, resultMarks;
};
} // namespace

Value ProgramImporter::addArgument(Type type, StringRef name,
                                   NamedAttrList marks) {
  marks.set(kNameMark, builder.getStringAttr(name));
  argumentMarks.push_back(marks.getDictionary(state.context));
  return main.front().addArgument(type, getLocation(name));
}

static bool isValue(const Argument &argument) {
  return argument.isReference() || argument.isNumber();
}

/// A `forward` that reaches a buffer by way of a plain object, as a cache is,
/// writes a constant with a made-up name and the buffer's memory.
void ProgramImporter::nameStateAfterBuffers() {
  for (const Port &port : program.inputs) {
    if (port.kind != Port::Kind::Stored ||
        port.origin == ParameterKind::constant ||
        storedInputsByName.contains(port.target))
      continue;
    Expected<const pt2::Payload &> buffer = archive.findPayload(port.target);
    if (llvm::errorToBool(buffer.takeError()))
      continue;
    auto view = inputsByView.find(buffer->getView());
    if (view == inputsByView.end())
      continue;
    Input &input = inputs[view->second];
    auto stored = input.initial.getDefiningOp<ParameterOp>();
    if (input.isWritten() && input.name == stored.getName() &&
        stored.getKind() == ParameterKind::constant)
      input.name = port.target;
  }
}

/// These go before the graph's own names, but yield to whatever else an option
/// can name.
void ProgramImporter::claimGivenNames(const llvm::StringSet<> &mutated) {
  llvm::StringSet<> taken{"inputs", "outputs"};
  for (const Input &input : inputs)
    if (isa<BlockArgument>(input.initial) || input.isWritten() ||
        mutated.contains(input.name))
      taken.insert(input.name);
  for (auto [argument, port] :
       llvm::zip_equal(program.graph.outputs, program.outputs)) {
    if (port.kind != Port::Kind::User || !isValue(argument))
      continue;
    std::string name;
    if (!port.givenName.empty()) {
      name = claimUnique(port.givenName, givenNames.size(), taken);
      resultNames.insert(name);
    }
    givenNames.push_back(name);
  }
}

void ProgramImporter::addResult(Value value, StringRef name,
                                NamedAttrList marks) {
  size_t position = resultMarks.size();
  std::string unique = position < givenNames.size() ? givenNames[position] : "";
  if (unique.empty())
    unique = claimUnique(name.empty() ? "output" : name, position, resultNames);
  marks.set(kNameMark, builder.getStringAttr(unique));
  resultMarks.push_back(marks.getDictionary(state.context));
  returned.getOperandsMutable().append(value);
}

LogicalResult ProgramImporter::addUserInput(const Argument &argument) {
  // Any other argument is a constant that the graph has absorbed.
  if (!argument.isReference())
    return success();
  Type type = getExportedType(program.graph, argument, state.context);
  if (!isModelTensor(type))
    return state.emitError()
           << "its input '" << argument.text
           << "' is not a dense tensor of floats, bools, uint8 or signed "
              "integers; give forward such a tensor instead";
  NamedAttrList marks;
  const pt2::TensorMeta &meta = *program.graph.findMeta(argument);
  if (meta.shape != meta.exampleShape)
    marks.set(kExampleShapeMark,
              builder.getDenseI64ArrayAttr(meta.exampleShape));
  Value value = addArgument(type, argument.text, marks);
  userInputsByName[argument.text] = inputs.size();
  inputs.push_back({argument.text, value, Binding(value)});
  importer.bind(argument, inputs.back().binding);
  return success();
}

LogicalResult ProgramImporter::addStoredTensor(const Argument &argument,
                                               const Port &port) {
  Expected<const pt2::Payload &> payload = archive.findPayload(port.target);
  if (!payload)
    return state.emitError() << toString(payload.takeError());
  const pt2::TensorMeta &meta = payload->meta;
  const pt2::TensorMeta *recorded = program.graph.findMeta(argument);
  if (!recorded || recorded->exampleShape != meta.exampleShape ||
      pt2::getDType(recorded->scalarType) != pt2::getDType(meta.scalarType))
    return state.emitDamaged("the stored tensor '" + port.target +
                             "' does not have the type that the graph expects");

  auto [view, isNew] =
      inputsByView.try_emplace(payload->getView(), inputs.size());
  if (isNew) {
    Expected<HostTensor> tensor = archive.loadTensor(port.target);
    if (!tensor)
      return state.emitError() << toString(tensor.takeError());
    ElementsAttr data = storeTensor(*tensor, port.target, state.context);
    Value value = ParameterOp::create(
        builder, getLocation(port.target), data.getType(), port.target, data,
        port.origin,
        port.origin == ParameterKind::parameter && meta.requiresGrad,
        meta.device == "cpu" ? nullptr : builder.getStringAttr(meta.device));
    inputs.push_back({port.target, value, Binding(value), payload->path});
    numViewsOfStorage[payload->path] += !payload->isImaginary;
  }
  storedInputsByName[port.target] = view->second;
  importer.bind(argument, inputs[view->second].binding);
  return success();
}

/// This keeps an operator from taking state for a constant.
void ProgramImporter::markWrittenTensors(const llvm::StringSet<> &mutated) {
  llvm::StringSet<> written = findWrittenInputs(program.graph);
  for (auto [argument, port] :
       llvm::zip_equal(program.graph.inputs, program.inputs))
    if (port.kind == Port::Kind::Stored &&
        (written.contains(argument.text) || mutated.contains(port.target)))
      inputs[storedInputsByName.at(port.target)]
          .initial.getDefiningOp()
          ->setDiscardableAttr(kMayBeWrittenMark, builder.getUnitAttr());
}

LogicalResult ProgramImporter::addOutput(const Argument &argument,
                                         const Port &port) {
  if (port.kind == Port::Kind::Ignored || !isValue(argument))
    return success();
  GraphBuilder graph(builder, getLocation("output"));
  FailureOr<Binding> output = importer.resolve(argument, graph.location);
  if (failed(output))
    return failure();
  Value value = toTensor(graph, output->getValue());
  if (port.kind == Port::Kind::User) {
    addResult(value, argument.text, {});
    return success();
  }

  auto &inputsByName = port.kind == Port::Kind::UserMutation
                           ? userInputsByName
                           : storedInputsByName;
  auto found = inputsByName.find(port.target);
  if (found == inputsByName.end())
    return state.emitDamaged("it updates '" + port.target +
                             "', which it does not have");
  // The graph is functional: its other outputs must not see this write.
  Input &input = inputs[found->second];
  Type element = getElementTypeOrSelf(input.initial);
  value = graph.cast(value, element);
  if (failed(verifyCompatibleShape(value.getType(), input.initial.getType())))
    value = graph.expand(value, graph.getSizes(input.initial));
  input.binding = Binding(value);
  return failure(graph.hasFailed());
}

LogicalResult ProgramImporter::addState() {
  SmallVector<std::pair<Value, Value>> replacements;
  for (Input &input : inputs) {
    // Batch norm counts its batches in training, which is no state of the
    // model.
    if (!input.isWritten() ||
        StringRef(input.name).ends_with("num_batches_tracked"))
      continue;
    auto stored = input.initial.getDefiningOp<ParameterOp>();
    if (!stored) {
      emitWarning(UnknownLoc::get(state.context))
          << "forward writes to its input '" << input.name
          << "', but the compiled model will not change the caller's tensor; "
             "return the new value if you need it";
      continue;
    }
    if (numViewsOfStorage[input.storage] > 1)
      return state.emitError()
             << "forward writes to '" << input.name
             << "', which shares its memory with another stored tensor; "
                "clone() it when you register it";
    if (state.frozenTensors.contains(stored))
      return state.emitError()
             << "forward writes to '" << input.name
             << "', but also uses it as a mask, a Python number or a quantized "
                "constant; compute with it as a tensor instead";
    NamedAttrList marks;
    marks.set(kStateMark, stored.getValue());
    Value old = addArgument(stored.getType(), input.name, marks);
    marks.set(kStateMark, builder.getUnitAttr());
    addResult(input.binding.getMemory(), input.name, marks);
    replacements.push_back({stored, old});
  }
  // This waits until now, since one buffer's new value may be another's old
  // one.
  for (auto [stored, old] : replacements)
    stored.replaceAllUsesWith(old);
  return success();
}

void ProgramImporter::eraseDeadOps() {
  eraseUnusedSelections(main);
  main.walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != main && (isOpTriviallyDead(op) ||
                       (op->use_empty() && state.pureOpaqueOps.contains(op))))
      op->erase();
  });
}

/// Of the inputs that had one example tensor, an export reads only one.
void ProgramImporter::warnOfDroppedInputs() {
  SmallVector<const Argument *> unread, read;
  for (auto [argument, port] :
       llvm::zip_equal(program.graph.inputs, program.inputs))
    if (port.kind == Port::Kind::User && argument.isReference())
      (importer.isUsed(argument) ? read : unread).push_back(&argument);
  if (unread.empty() || read.empty() ||
      archive.hasDistinctExamples(unread.size() + read.size()))
    return;
  for (const Argument *dropped : unread) {
    const pt2::TensorMeta &meta = *program.graph.findMeta(*dropped);
    SmallVector<StringRef> twins;
    for (const Argument *other : read) {
      const pt2::TensorMeta &its = *program.graph.findMeta(*other);
      if (its.exampleShape == meta.exampleShape &&
          its.scalarType == meta.scalarType)
        twins.push_back(other->text);
    }
    if (!twins.empty())
      emitWarning(UnknownLoc::get(state.context))
          << "the model never reads its input '" << dropped->text
          << "', as happens when the export gets one example tensor for both "
             "it and '"
          << llvm::join(twins, "' or '")
          << "'; export again with a clone() for each input";
  }
}

LogicalResult ProgramImporter::run() {
  llvm::StringSet<> mutated;
  for (const Port &port : program.outputs)
    mutated.insert(port.target);
  for (auto [argument, port] :
       llvm::zip_equal(program.graph.inputs, program.inputs)) {
    if (port.kind == Port::Kind::User && failed(addUserInput(argument)))
      return failure();
    if (port.kind == Port::Kind::Stored &&
        (importer.isUsed(argument) || mutated.contains(port.target)) &&
        failed(addStoredTensor(argument, port)))
      return failure();
  }
  markWrittenTensors(mutated);
  if (failed(importer.importNodes()))
    return failure();
  returned = func::ReturnOp::create(builder, main.getLoc());
  builder.setInsertionPoint(returned);
  nameStateAfterBuffers();
  claimGivenNames(mutated);
  for (auto [argument, port] :
       llvm::zip_equal(program.graph.outputs, program.outputs))
    if (failed(addOutput(argument, port)))
      return failure();
  if (failed(addState()))
    return failure();
  padSelections(main.front());

  main.setType(builder.getFunctionType(main.front().getArgumentTypes(),
                                       returned.getOperandTypes()));
  main.setAllArgAttrs(argumentMarks);
  main.setAllResultAttrs(resultMarks);
  eraseDeadOps();
  qualifyModulePaths(main);
  warnOfDroppedInputs();
  return success();
}

OwningOpRef<ModuleOp> importPt2(StringRef path, MLIRContext *context) {
  ImportState state{path, context};
  Expected<Archive> archive = Archive::open(path);
  if (!archive) {
    state.emitError() << toString(archive.takeError());
    return nullptr;
  }

  auto [module, main] = makeEmptyModel(context);
  if (failed(ProgramImporter(state, *archive, main).run()) ||
      failed(verify(*module)))
    return nullptr;
  return std::move(module);
}

} // namespace mlir::armedge
