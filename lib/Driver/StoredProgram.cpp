// The evaluator runs the entry function, and hands each call of a region to a
// TOSA interpreter.

#include "StoredProgram.h"

#include "Ports.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/Types.h"
#include "armedge/Driver/LoadModel.h"
#include "armedge/Driver/Messages.h"
#include "armedge/Execution/Evaluator.h"
#include "armedge/TosaFile/TosaFile.h"
#include "armedge/TosaFile/TosaTensors.h"
#include "armedge/TosaInterpreter/TosaInterpreter.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/SourceMgr.h"

#include <random>

namespace mlir::armedge {

static Error makeDamagedError(StringRef name, StringRef symptom) {
  return makeError("'{0}' of the compiled model is damaged ({1}); compile the "
                   "model again",
                   name, symptom);
}

/// On a region's declaration: the location of each op of its TOSA file.
static constexpr StringRef kOriginsAttribute = "origins";

void reduceToDeclaration(func::FuncOp region) {
  auto origins = llvm::map_to_vector(
      region.front(), [](Operation &op) -> Attribute { return op.getLoc(); });
  region->setAttr(kOriginsAttribute,
                  ArrayAttr::get(region.getContext(), origins));
  region.eraseBody();
  region.setPrivate();
}

/// Whether TOSA's tensors hold the same bytes as the declared ones.
static bool haveSameLayout(TypeRange declared, TypeRange stored) {
  return llvm::equal(declared, stored, [](Type lhs, Type rhs) {
    auto want = dyn_cast<RankedTensorType>(lhs);
    auto got = dyn_cast<RankedTensorType>(rhs);
    std::optional<DType> dtype = getTosaDType(rhs);
    return want && got && dtype && want.getShape() == got.getShape() &&
           getByteWidth(getStorageDType(want)) == getByteWidth(*dtype);
  });
}

namespace {
struct TosaRegion {
  Expected<Evaluator::Tensors> run(TypeRange resultTypes,
                                   ArrayRef<HostTensor> operands) const {
    // TOSA's integers are signless, so these casts only relabel bits.
    Evaluator::Tensors tensors;
    for (auto [operand, type] : llvm::zip_equal(operands, type.getInputs()))
      tensors.push_back(operand.cast(*getTosaDType(type)));
    if (Error error = interpreter->run(tensors).moveInto(tensors))
      return error;
    for (auto [tensor, type] : llvm::zip_equal(tensors, resultTypes))
      tensor = tensor.cast(getStorageDType(type));
    return tensors;
  }

  OwningOpRef<ModuleOp> module;
  FunctionType type;
  std::unique_ptr<TosaInterpreter> interpreter;
};

class StoredProgram : public Program {
public:
  explicit StoredProgram(FileMap files) : files(std::move(files)) {}

  Error load(const std::string &name, ArrayRef<NpuRegion> regionFiles);

  ArrayRef<InputSignature> getInputs() const override { return inputs; }
  size_t getNumOutputs() const override { return boundary.getOutputs().size(); }
  const Sample &getInitialState() const override {
    return boundary.initialState;
  }
  Expected<Sample> run(ArrayRef<HostTensor> values,
                       Sample *state) const override;

  Expected<DeviceInference> record(StringRef samplesPath) const;

private:
  Expected<StringRef> getFile(const std::string &name) const;
  Error parse(const std::string &name);
  Error loadRegion(func::FuncOp declaration, const std::string &name);

  /// Stored tensors point into these.
  FileMap files;
  std::unique_ptr<MLIRContext> context = createContext();
  OwningOpRef<ModuleOp> module;
  Boundary boundary;
  std::vector<InputSignature> inputs;
  llvm::StringMap<TosaRegion> regions;
  std::unique_ptr<Evaluator> evaluator;
};
} // namespace

Expected<StringRef> StoredProgram::getFile(const std::string &name) const {
  auto file = files.find(name);
  if (file == files.end())
    return makeDamagedError(name, "it is missing");
  return *file->second;
}

Error StoredProgram::parse(const std::string &name) {
  Expected<StringRef> bytes = getFile(name);
  if (!bytes)
    return bytes.takeError();
  // Given a shared source, the reader leaves the weights where they are.
  auto source = std::make_shared<llvm::SourceMgr>();
  source->AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(*bytes, name),
                             llvm::SMLoc());
  Messages messages;
  ScopedDiagnosticHandler handler = messages.collectFrom(context.get());
  module = parseSourceFile<ModuleOp>(source, context.get());
  if (module)
    return Error::success();
  return makeDamagedError(name, messages.getAll().empty()
                                    ? "it is not MLIR"
                                    : StringRef(messages.getAll()[0].text));
}

Error StoredProgram::loadRegion(func::FuncOp declaration,
                                const std::string &name) {
  Expected<StringRef> bytes = getFile(name);
  if (!bytes)
    return bytes.takeError();
  TosaRegion &region = regions[declaration.getName()];
  if (Error error = readTosaFile(*bytes, context.get()).moveInto(region.module))
    return makeDamagedError(
        name, StringRef(toString(std::move(error))).split(';').first);
  func::FuncOp function = getEntryFunction(*region.module);
  region.type = function.getFunctionType();
  if (!haveSameLayout(declaration.getArgumentTypes(),
                      region.type.getInputs()) ||
      !haveSameLayout(declaration.getResultTypes(), region.type.getResults()))
    return makeDamagedError(name, "it belongs to another model");
  if (auto origins = declaration->getAttrOfType<ArrayAttr>(kOriginsAttribute))
    for (auto [op, origin] : llvm::zip(function.front(), origins))
      if (auto location = dyn_cast<LocationAttr>(origin))
        op.setLoc(location);
  return TosaInterpreter::create(function).moveInto(region.interpreter);
}

Error StoredProgram::load(const std::string &name,
                          ArrayRef<NpuRegion> regionFiles) {
  if (Error error = parse(name))
    return error;
  func::FuncOp entry = getEntryFunction(*module);
  if (Error error = Boundary::of(entry).moveInto(boundary))
    return error;
  for (const TypedPort &input : boundary.getInputs())
    inputs.push_back(input.getSignature());

  SmallVector<func::FuncOp> declarations = getRegionFunctions(*module);
  if (declarations.size() != regionFiles.size())
    return makeDamagedError(name, "its regions are not those of model.json");
  for (auto [declaration, region] : llvm::zip(declarations, regionFiles))
    if (Error error = loadRegion(declaration, region.tosaFile))
      return error;

  Evaluator::Hooks hooks;
  if (!regions.empty())
    hooks.onCall =
        [this](func::CallOp call,
               ArrayRef<HostTensor> operands) -> Expected<Evaluator::Tensors> {
      auto region = regions.find(call.getCallee());
      if (region == regions.end())
        return makeError("'{0}' is called, but is no region", call.getCallee());
      return region->second.run(call.getResultTypes(), operands);
    };
  return Evaluator::create(entry.getBody(), std::move(hooks))
      .moveInto(evaluator);
}

Expected<Sample> StoredProgram::run(ArrayRef<HostTensor> values,
                                    Sample *state) const {
  Evaluator::Tensors tensors(values);
  llvm::append_range(tensors, state ? *state : boundary.initialState);
  if (values.size() != inputs.size() ||
      tensors.size() != boundary.arguments.size())
    return makeError("the model takes {0} inputs and {1} state tensors, but "
                     "got {2} and {3}",
                     inputs.size(), boundary.initialState.size(), values.size(),
                     tensors.size() - values.size());
  for (auto [tensor, port] : llvm::zip_equal(tensors, boundary.arguments)) {
    InputSignature signature = port.getSignature();
    if (!tensor.getShape().equals(signature.shape))
      return makeError("'{0}' has shape {1}, but got a tensor of shape {2}",
                       signature.name, formatShape(signature.shape),
                       formatShape(tensor.getShape()));
    tensor = port.toDevice(tensor);
  }

  if (Error error = evaluator->run(tensors).moveInto(tensors))
    return error;
  Sample results;
  for (auto [tensor, port] : llvm::zip_equal(tensors, boundary.results))
    results.push_back(port.fromDevice(tensor));
  if (state)
    state->assign(results.begin() + getNumOutputs(), results.end());
  results.truncate(getNumOutputs());
  return results;
}

/// Codes that vary. A plain integer may be an index, so it stays at zero.
static HostTensor makePattern(const TypedPort &input) {
  const Port &port = input.port;
  HostTensor codes = HostTensor::filled(DType::I32, port.shape, 0);
  std::minstd_rand generator; // NOLINT(bugprone-random-generator-seed)
  if (isQuantizedTensor(input.type) || port.dtype == DType::I8)
    for (int32_t &code : codes.mutableValues<int32_t>())
      code = int32_t(generator());
  return codes.cast(port.dtype);
}

Expected<DeviceInference> StoredProgram::record(StringRef samplesPath) const {
  DeviceInference inference;
  if (samplesPath.empty()) {
    inference.inputs =
        llvm::map_to_vector<2>(boundary.getInputs(), makePattern);
  } else {
    auto samples = Samples::open(samplesPath, inputs);
    if (Error error = samples ? (*samples)->read(0).moveInto(inference.inputs)
                              : samples.takeError())
      return error;
    for (auto [tensor, port] : llvm::zip(inference.inputs, boundary.arguments))
      tensor = port.toDevice(tensor);
  }
  for (auto [values, port] :
       llvm::zip_equal(boundary.initialState, boundary.getState()))
    inference.inputs.push_back(port.toDevice(values));
  Expected<Evaluator::Tensors> outputs = evaluator->run(inference.inputs);
  if (!outputs)
    return outputs.takeError();
  inference.outputs.append(*outputs);
  return inference;
}

Expected<DeviceInference>
CompiledModel::recordInference(StringRef samplesPath) const {
  StoredProgram program(files);
  if (Error error = program.load(kProgramFile, manifest.regions))
    return error;
  return program.record(samplesPath);
}

Expected<std::unique_ptr<Program>>
loadStoredProgram(const FileMap &files, const std::string &name,
                  ArrayRef<NpuRegion> regions) {
  auto program = std::make_unique<StoredProgram>(files);
  if (Error error = program->load(name, regions))
    return error;
  return program;
}

} // namespace mlir::armedge
