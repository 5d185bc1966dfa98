#include "armedge/Artifact/StoredProgram.h"

#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/Types.h"
#include "armedge/Execution/Context.h"
#include "armedge/Support/Messages.h"
#include "armedge/TosaFile/TosaFile.h"
#include "armedge/TosaFile/TosaTensors.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/SourceMgr.h"

namespace mlir::armedge {

static Error blameFile(StringRef name, StringRef symptom) {
  return makeDamageError("'{0}' of the compiled model is damaged ({1})", name,
                         symptom);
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

Expected<std::string> replaceOrigins(StringRef program, size_t region,
                                     ArrayRef<size_t> sources) {
  std::unique_ptr<MLIRContext> context = createContext();
  auto module = parseSourceString<ModuleOp>(program, context.get());
  if (!module)
    return blameFile(CompiledModel::kProgramFile, "it is not MLIR");
  func::FuncOp declaration = getRegionFunctions(*module)[region];
  auto old = declaration->getAttrOfType<ArrayAttr>(kOriginsAttribute);
  auto origins =
      llvm::map_to_vector(sources, [&](size_t source) { return old[source]; });
  declaration->setAttr(kOriginsAttribute,
                       ArrayAttr::get(context.get(), origins));
  return writeBytecode(*module);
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

StoredProgram::StoredProgram(FileMap files)
    : files(std::move(files)), context(createContext()) {}

Expected<StringRef> StoredProgram::getFile(const std::string &name) const {
  auto file = files.find(name);
  if (file == files.end())
    return blameFile(name, "it is missing");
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
  ScopedDiagnosticHandler handler = collectDiagnostics(context.get(), messages);
  module = parseSourceFile<ModuleOp>(source, context.get());
  if (module)
    return Error::success();
  return blameFile(name, messages.getAll().empty()
                             ? "it is not MLIR"
                             : StringRef(messages.getAll()[0].text));
}

Error StoredProgram::loadGraph(Region &region, const std::string &name) {
  Expected<StringRef> bytes = getFile(name);
  if (!bytes)
    return bytes.takeError();
  if (Error error = readTosaFile(*bytes, context.get()).moveInto(region.module))
    return blameFile(name,
                     StringRef(toString(std::move(error))).split(';').first);
  func::FuncOp declaration = region.declaration;
  func::FuncOp graph = region.graph = getEntryFunction(*region.module);
  if (!haveSameLayout(declaration.getArgumentTypes(),
                      graph.getArgumentTypes()) ||
      !haveSameLayout(declaration.getResultTypes(), graph.getResultTypes()))
    return blameFile(name, "it belongs to another model");
  if (auto origins = declaration->getAttrOfType<ArrayAttr>(kOriginsAttribute))
    for (auto [op, origin] : llvm::zip(graph.front(), origins))
      if (auto location = dyn_cast<LocationAttr>(origin))
        op.setLoc(location);
  return Error::success();
}

Error StoredProgram::loadRegions(const Manifest &manifest, Engine engine) {
  SmallVector<func::FuncOp> declarations = getRegionFunctions(*module);
  if (declarations.size() != manifest.regions.size())
    return blameFile(CompiledModel::kProgramFile,
                     "its regions are not those of model.json");
  for (auto [declaration, stored] : llvm::zip(declarations, manifest.regions)) {
    regionNumbers[declaration.getName()] = regions.size();
    Region &region = regions.emplace_back(Region{declaration});
    if (Error error = loadGraph(region, stored.tosaFile))
      return error;
    if (engine == Engine::Tosa) {
      if (Error error =
              TosaRunner::create(region.graph).moveInto(region.runner))
        return error;
      continue;
    }
    Expected<StringRef> binary = getFile(stored.binaryFile);
    if (!binary)
      return binary.takeError();
    SmallVector<RegionRunner::ResultType> results;
    for (Type type : region.graph.getResultTypes())
      results.push_back(
          {*getTosaDType(type), Shape(cast<ShapedType>(type).getShape())});
    if (Error error = RegionRunner::ofBinary(*binary, stored.fastScratchBytes,
                                             manifest.target, results)
                          .moveInto(region.runner))
      return makeDamageError("cannot execute '{0}': {1}", stored.binaryFile,
                             toString(std::move(error)));
  }
  module->walk([&](func::CallOp call) {
    if (auto number = regionNumbers.find(call.getCallee());
        number != regionNumbers.end())
      regions[number->second].call = call;
  });
  return Error::success();
}

void StoredProgram::recordCall(size_t region, ArrayRef<HostTensor> operands,
                               const Tensors &results) const {
  RegionCall &call = tracedCalls->emplace_back(
      RegionCall{.region = region, .outputs = results});
  // The evaluator may only have lent these their elements.
  for (const HostTensor &operand : operands)
    call.inputs.push_back(operand.clone());
  if (boundary.hasPlainIntegers())
    call.overflow = toString(static_cast<TosaRunner &>(*regions[region].runner)
                                 .checkDefined(operands));
}

Expected<StoredProgram::Tensors>
StoredProgram::trace(ArrayRef<HostTensor> codes,
                     std::vector<RegionCall> &calls) {
  llvm::SaveAndRestore tracing(tracedCalls, &calls);
  return evaluator->run(codes);
}

Expected<StoredProgram::Tensors>
StoredProgram::runRegion(func::CallOp call,
                         ArrayRef<HostTensor> operands) const {
  auto number = regionNumbers.find(call.getCallee());
  if (number == regionNumbers.end())
    return makeError("'{0}' is called, but is no region", call.getCallee());
  Expected<Tensors> results = regions[number->second].runner->run(operands);
  if (!results)
    return results;
  if (tracedCalls)
    recordCall(number->second, operands, *results);
  // These casts only relabel bits.
  for (auto [tensor, type] : llvm::zip_equal(*results, call.getResultTypes()))
    tensor = tensor.cast(getStorageDType(type));
  return results;
}

Expected<std::unique_ptr<StoredProgram>>
StoredProgram::load(const CompiledModel &model, const std::string &name,
                    Engine engine) {
  std::unique_ptr<StoredProgram> program(new StoredProgram(model.getFiles()));
  if (Error error = program->parse(name))
    return error;
  func::FuncOp entry = getEntryFunction(*program->module);
  if (Error error = Boundary::of(entry).moveInto(program->boundary))
    return error;
  for (const TypedPort &input : program->boundary.getInputs())
    program->inputs.push_back(input.getSignature());
  if (name == CompiledModel::kProgramFile)
    if (Error error = program->loadRegions(model.manifest, engine))
      return error;

  Evaluator::Hooks hooks;
  if (!program->regions.empty())
    hooks.onCall = std::bind_front(&StoredProgram::runRegion, program.get());
  if (Error error = Evaluator::create(entry.getBody(), std::move(hooks))
                        .moveInto(program->evaluator))
    return error;
  return program;
}

func::FuncOp StoredProgram::getEntry() const {
  return getEntryFunction(*module);
}

std::vector<MaskBounds> StoredProgram::getOutputMasks() const {
  return findOutputMasks(getEntry());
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

} // namespace mlir::armedge
