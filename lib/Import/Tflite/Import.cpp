#include "Tflite/Import.h"
#include "Boundary/Inputs.h"
#include "Core/Main.h"
#include "Layers/RecoverLayers.h"
#include "Tflite/Graph.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Partition/PortMarks.h"
#include "armedge/Pass/ReportingPass.h"
#include "armedge/Support/Limits.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge {

namespace tflite {
namespace {
enum class SignatureDefSlot { Inputs, Outputs, SubgraphIndex = 4 };
enum class TensorMapSlot { Name, TensorIndex };

/// An input or output.
struct NamedTensor {
  std::string name;
  int32_t tensor;
};

/// Builds `main` around the first graph: its inputs, outputs and state.
class ModelImporter {
public:
  ModelImporter(FlatTable model, func::FuncOp main,
                const ImportOptions &options)
      : state{model, OpBuilder::atBlockEnd(main.addEntryBlock())},
        graph(state, 0), main(main), options(options) {}

  Error run();
  void warn() const;

private:
  std::vector<NamedTensor> listPorts(SubGraphSlot side, SignatureDefSlot names);
  Error selectOutputs();
  bool involvesCodes(const OperatorEntry &op) const;
  DenseSet<int64_t> dropNeedlessOperators();
  Expected<DictionaryAttr> markPort(const NamedTensor &port, StringRef role);
  Error addInputs(const DenseSet<int64_t> &needed);
  Error addOutputs();
  Error addState();

  ModelState state;
  Graph graph;
  func::FuncOp main;
  const ImportOptions &options;

  /// Options take these two for all inputs and outputs.
  llvm::StringMap<int> portNames{{"inputs", 0}, {"outputs", 0}};
  std::vector<NamedTensor> inputs, outputs;
  func::ReturnOp returned;
  SmallVector<DictionaryAttr> argumentMarks, resultMarks;
};
} // namespace

std::vector<NamedTensor> ModelImporter::listPorts(SubGraphSlot side,
                                                  SignatureDefSlot names) {
  DenseMap<int64_t, StringRef> given;
  for (FlatTable signature : state.model.tables(ModelSlot::SignatureDefs)) {
    if (signature.scalar<uint32_t>(SignatureDefSlot::SubgraphIndex) != 0)
      continue;
    for (FlatTable entry : signature.tables(names))
      given.try_emplace(entry.scalar<uint32_t>(TensorMapSlot::TensorIndex),
                        entry.bytes(TensorMapSlot::Name));
    break;
  }
  std::vector<NamedTensor> ports;
  for (int32_t tensor :
       state.model.table(ModelSlot::Subgraphs, 0).vector<int32_t>(side)) {
    std::string name = given.lookup(tensor).empty()
                           ? graph.getName(tensor)
                           : makePlainName(given.lookup(tensor));
    ports.push_back({claimName(name, portNames), tensor});
  }
  return ports;
}

/// Any result of an operator can be an output, by its tensor's name. The
/// file's outputs also go by their positions.
Error ModelImporter::selectOutputs() {
  if (options.outputs.empty())
    return Error::success();
  std::vector<NamedTensor> offered = std::exchange(outputs, {});
  size_t numOutputs = offered.size();
  for (const OperatorEntry &op : graph.operators)
    for (int32_t result : op.results)
      offered.push_back({graph.getName(result), result});
  for (size_t position : llvm::seq(numOutputs))
    offered.push_back(
        {"output_" + std::to_string(position), offered[position].tensor});
  auto names = llvm::map_to_vector(offered, std::mem_fn(&NamedTensor::name));
  for (const std::string &name : options.outputs) {
    size_t position = llvm::find(names, name) - names.begin();
    if (position == names.size())
      return makeError("it has no output or tensor '{0}'{1}; `armedge import` "
                       "prints the names",
                       name, suggestName(name, names));
    outputs.push_back(offered[position]);
    portNames.try_emplace(name, 0);
  }
  return Error::success();
}

/// Whether `op` gives codes, or computes on any that are no constants. A float
/// model may still convert the codes that it takes or stores.
bool ModelImporter::involvesCodes(const OperatorEntry &op) const {
  auto isActivation = [&](int32_t tensor) {
    return tensor >= 0 && graph.getTensor(tensor).isQuantized() &&
           !graph.getTensor(tensor).isConstant();
  };
  if (llvm::is_contained({"CAST", "DENSIFY", "DEQUANTIZE"}, op.name))
    return false;
  return llvm::any_of(op.operands, isActivation) ||
         llvm::any_of(op.results, isActivation);
}

/// Returns the tensors that are read. An operator without results writes a
/// variable, and stays.
DenseSet<int64_t> ModelImporter::dropNeedlessOperators() {
  DenseSet<int64_t> needed;
  for (const NamedTensor &output : outputs)
    needed.insert(output.tensor);
  for (OperatorEntry &op : llvm::reverse(graph.operators)) {
    op.isNeeded = options.outputs.empty() || op.results.empty() ||
                  llvm::any_of(op.results, [&](int32_t result) {
                    return needed.contains(result);
                  });
    if (op.isNeeded)
      needed.insert_range(op.operands);
  }
  return needed;
}

Expected<DictionaryAttr> ModelImporter::markPort(const NamedTensor &port,
                                                 StringRef role) {
  Tensor entry = graph.getTensor(port.tensor);
  if (!entry.findObstacle().empty())
    return makeError("its {0} '{1}' {2}; convert the model without it", role,
                     port.name, entry.findObstacle());
  Expected<Type> type = graph.getScaleType(port.tensor);
  if (!type)
    return type.takeError();
  // A quantized model has floats here only if its author asked for them.
  if (state.bringsScales && entry.getDType() == DType::F32)
    *type = state.builder.getF32Type();
  NamedAttrList marks;
  marks.set(kNameMark, state.builder.getStringAttr(port.name));
  if (*type && !hasChannelScales(*type))
    marks.set(kGivenTypeMark, TypeAttr::get(*type));
  return marks.getDictionary(main.getContext());
}

Error ModelImporter::addInputs(const DenseSet<int64_t> &needed) {
  std::vector<DeclaredInput> declared;
  SmallVector<DictionaryAttr> marks;
  for (const NamedTensor &input : inputs) {
    if (Error error = markPort(input, "input").moveInto(marks.emplace_back()))
      return error;
    Tensor entry = graph.getTensor(input.tensor);
    declared.push_back(
        {.name = input.name,
         .shape = entry.getOpenShape(),
         .dtype = *entry.getRealDType(),
         .isRead = options.outputs.empty() || needed.contains(input.tensor)});
  }
  if (Error error = resolveInputs(declared, options))
    return error;
  MLIRContext *context = main.getContext();
  for (auto [input, port, mark] : llvm::zip_equal(declared, inputs, marks)) {
    if (!isWithinLimits(input.shape))
      return makeError(
          "its input '{0}' has the shape {1}, but the limit is {2} "
          "dimensions and {3} elements; use a smaller one",
          input.name, formatShape(input.shape), kMaxTensorRank,
          kMaxTensorElements);
    NodeBuilder node(state.builder,
                     Layer{.node = input.name}.toLocation(context));
    Value value;
    if (input.value) {
      value = node.constant(input.value, input.name);
    } else {
      value = main.front().addArgument(
          RankedTensorType::get(input.shape,
                                getElementType(input.dtype, context)),
          node.location);
      argumentMarks.push_back(mark);
    }
    if (Error error = graph.bind(port.tensor, value, node.location))
      return error;
  }
  return Error::success();
}

Error ModelImporter::addOutputs() {
  SmallVector<Value> results;
  for (const NamedTensor &output : outputs) {
    if (Error error =
            markPort(output, "output").moveInto(resultMarks.emplace_back()))
      return error;
    if (Error error =
            graph.resolve(output.tensor).moveInto(results.emplace_back()))
      return error;
  }
  if (results.empty())
    return makeDamagedModelError("it has no outputs");
  returned = func::ReturnOp::create(state.builder, main.getLoc(), results);
  return Error::success();
}

Error ModelImporter::addState() {
  if (state.numStoredElements > kMaxStoredElements)
    return makeError(
        "its variables exceed the limit of {0} stored elements; use "
        "a smaller model",
        kMaxStoredElements);
  state.builder.setInsertionPointToStart(&main.front());
  SmallVector<std::pair<BlockArgument, Value>> constants;
  for (Variable *variable : state.readVariables) {
    auto [name, initial, old, current] = *variable;
    DType dtype = getRealDType(old.getType());
    initial = initial ? initial.cast(dtype)
                      : HostTensor::filled(dtype, getShape(old), 0);
    if (current == old) {
      constants.push_back(
          {old,
           GraphBuilder(state.builder, old.getLoc()).constant(initial, name)});
      continue;
    }
    if (current.getType() != old.getType())
      return makeError(
          "its variable '{0}' changes its shape or type; convert the "
          "model with state of a fixed size",
          name);
    NamedAttrList marks;
    marks.set(kNameMark,
              state.builder.getStringAttr(claimName(name, portNames)));
    marks.set(kStateMark, storeTensor(initial, name, main.getContext()));
    argumentMarks.push_back(marks.getDictionary(main.getContext()));
    marks.set(kStateMark, state.builder.getUnitAttr());
    resultMarks.push_back(marks.getDictionary(main.getContext()));
    returned.getOperandsMutable().append(current);
  }
  // This waits until now, since one variable's new value may be another's old.
  for (auto [old, constant] : constants) {
    old.replaceAllUsesWith(constant);
    main.front().eraseArgument(old.getArgNumber());
  }
  return Error::success();
}

Error ModelImporter::run() {
  FlatTable first = state.model.table(ModelSlot::Subgraphs, 0);
  if (first.count(SubGraphSlot::Inputs) + first.count(SubGraphSlot::Outputs) >
      kMaxImportedOps)
    return makeDamagedModelError(
        "it has more inputs and outputs than any model");
  if (Error error = graph.open())
    return error;
  inputs = listPorts(SubGraphSlot::Inputs, SignatureDefSlot::Inputs);
  outputs = listPorts(SubGraphSlot::Outputs, SignatureDefSlot::Outputs);
  if (Error error = selectOutputs())
    return error;
  for (const OperatorEntry &op : graph.operators)
    state.bringsScales |= involvesCodes(op);
  if (Error error = addInputs(dropNeedlessOperators()))
    return error;
  if (Error error = graph.build())
    return error;
  if (Error error = addOutputs())
    return error;
  if (Error error = addState())
    return error;
  main->setAttr(kGivenLayoutMark, state.builder.getUnitAttr());
  updateSignature(main);
  main.setAllArgAttrs(argumentMarks);
  main.setAllResultAttrs(resultMarks);
  recoverLayers(main);
  eraseDeadOps(main);
  return Error::success();
}

void ModelImporter::warn() const {
  Location nowhere = UnknownLoc::get(state.builder.getContext());
  if (state.model.count(ModelSlot::SignatureDefs) > 1)
    emitWarning(nowhere, "the file has several signatures, and only its first "
                         "graph is compiled; convert each by itself");
}

} // namespace tflite

bool isTfliteFile(llvm::MemoryBufferRef file) {
  return file.getBuffer().substr(4, 4) == "TFL3";
}

ReadResult importTflite(llvm::MemoryBufferRef file, MLIRContext *context,
                        const ImportOptions &options) {
  auto [module, main] = makeEmptyModel(context);

  FlatFile bytes{file.getBuffer()};
  tflite::ModelImporter importer(FlatTable::getRoot(bytes), main, options);
  Error error = importer.run();
  // What lies outside the file reads as zeros, and any other error follows.
  if (bytes.isDamaged) {
    llvm::consumeError(std::move(error));
    return makeError("it is a TFLite model, but damaged or truncated; copy or "
                     "convert it again");
  }
  if (error)
    return error;
  if (failed(verify(*module)))
    return OwningOpRef<ModuleOp>();
  importer.warn();
  return std::move(module);
}

} // namespace mlir::armedge
