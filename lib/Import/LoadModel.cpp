#include "armedge/Import/LoadModel.h"
#include "Core/StoredData.h"
#include "armedge/Quantization/Assignment.h"

#include "Boundary/MoveBoundary.h"
#include "armedge/Conversion/Legality.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Support/Limits.h"
#include "armedge/Transforms/InputShapes.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::armedge {

using llvm::MemoryBufferRef;

static LogicalResult checkTensorSize(Value value) {
  auto tensor = dyn_cast<RankedTensorType>(value.getType());
  if (!tensor)
    return success();
  Shape least(tensor.getShape());
  llvm::replace(least, ShapedType::kDynamic, int64_t(1));
  if (isWithinLimits(least))
    return success();
  return emitError(value.getLoc())
         << "a tensor has the shape " << formatShape(tensor.getShape())
         << ", but the limit is " << kMaxTensorRank << " dimensions and "
         << kMaxTensorElements << " elements; use a smaller model";
}

static LogicalResult checkSizes(ModuleOp module) {
  int64_t numOps = 0;
  auto fit = [](ValueRange values) {
    return llvm::all_of(
        values, [](Value value) { return succeeded(checkTensorSize(value)); });
  };
  WalkResult result = module.walk([&](Block *block) -> WalkResult {
    numOps += block->getOperations().size();
    if (numOps > kMaxImportedOps)
      return emitError(module.getLoc())
             << "the model exceeds the limit of " << kMaxImportedOps
             << " ops; use a smaller one";
    return success(fit(block->getArguments()) &&
                   llvm::all_of(*block, [&](Operation &op) {
                     return fit(op.getResults());
                   }));
  });
  return failure(result.wasInterrupted());
}

namespace {
class CallChecker {
public:
  /// `depth` counts the calls that lead to `function`.
  LogicalResult check(func::FuncOp function, int depth) {
    if (!function.isExternal() && !function.getBody().hasOneBlock())
      return emitError(function.getLoc())
             << "function '" << function.getName()
             << "' has several blocks; write it as one, with armedge.cond and "
                "armedge.while";
    // A height is unknown until it is done, so that a cycle ends at the limit.
    if (depth + heights.lookup(function) > kMaxNesting)
      return emitError(function.getLoc())
             << "function '" << function.getName()
             << "' is recursive, or its calls nest more than " << kMaxNesting
             << " deep; write a loop with armedge.while";
    if (heights.contains(function))
      return success();
    int height = 0;
    WalkResult result = function.walk([&](func::CallOp call) -> WalkResult {
      auto callee = symbols.lookupNearestSymbolFrom<func::FuncOp>(
          call, call.getCalleeAttr());
      if (callee.isExternal() && !callee->hasAttr(kRegionMark))
        return emitError(call.getLoc())
               << "function '" << callee.getName()
               << "' is called, but has no body; give it one";
      if (failed(check(callee, depth + 1)))
        return failure();
      height = std::max(height, heights.lookup(callee) + 1);
      return success();
    });
    heights[function] = height;
    return failure(result.wasInterrupted());
  }

private:
  SymbolTableCollection symbols;
  /// The longest chain of calls that starts in each function.
  DenseMap<Operation *, int> heights;
};
} // namespace

/// TOSA has further types, which armedge-adopt-tosa judges.
static LogicalResult checkInputTypes(func::FuncOp entry) {
  if (!entry || !entry.getOps<tosa::TosaOp>().empty())
    return success();
  for (auto [index, type] : llvm::enumerate(entry.getArgumentTypes()))
    if (isa<ShapedType>(type) && !isModelTensor(type))
      return emitError(entry.getLoc())
             << "input '" << getInputName(entry, index) << "' has type " << type
             << "; use a ranked tensor of f32, i1, ui8, or i8 to i64";
  return success();
}

/// Checks the limits, and that functions are single blocks that do not recurse.
static LogicalResult checkModel(ModuleOp module) {
  if (failed(checkSingleEntry(module)) ||
      failed(checkInputTypes(getEntryFunction(module))))
    return failure();
  CallChecker calls;
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    if (failed(calls.check(function, 0)))
      return failure();
  return checkSizes(module);
}

/// Null for what is no readable file, as a pipe or a device, which may never
/// end.
static std::unique_ptr<llvm::MemoryBuffer> mapModelFile(StringRef path) {
  if (llvm::sys::fs::is_regular_file(path))
    if (auto file = llvm::MemoryBuffer::getFile(
            path, /*IsText=*/false, /*RequiresNullTerminator=*/false))
      return std::move(*file);
  return nullptr;
}

OwningOpRef<ModuleOp> loadModel(StringRef path, MLIRContext *context,
                                const ImportOptions &options) {
  std::unique_ptr<llvm::MemoryBuffer> file = mapModelFile(path);
  MemoryBufferRef bytes(file ? file->getBuffer() : "", path);
  const ModelFormat &format = findModelFormat(bytes);
  bool moves = options.movesBoundary() || options.pinsShapes;
  if (options.listing && !moves && !format.resolvesInputs)
    return nullptr;
  Expected<ImportOptions> forReader = getReaderOptions(options);
  if (!forReader) {
    emitError(UnknownLoc::get(context), toString(forReader.takeError()));
    return nullptr;
  }
  OwningOpRef<ModuleOp> module;
  if (Error error = format.read(bytes, context, *forReader).moveInto(module))
    emitError(UnknownLoc::get(context))
        << "cannot read '" << path << "': " << toString(std::move(error));
  if (!module || failed(checkModel(*module)) ||
      (moves && failed(moveBoundary(*module, format, options))))
    return nullptr;
  if (format.mayBePartlyQuantized)
    if (func::FuncOp entry = getEntryFunction(*module);
        !entry.getOps<DequantizeOp>().empty())
      entry->setAttr(kPartlyQuantizedMark, UnitAttr::get(context));
  return module;
}

std::vector<OpenInput> listOpenInputs(StringRef path, ImportOptions options) {
  std::vector<OpenInput> inputs;
  options.listing = &inputs;
  // Loading will tell the same.
  Messages ignored;
  std::ignore = LoadedModel(path, std::move(options)).load(ignored);
  return inputs;
}

static auto getStamp(StringRef path) {
  llvm::sys::fs::file_status status;
  std::ignore = llvm::sys::fs::status(path, status);
  return std::pair(status.getSize(), status.getLastModificationTime());
}

LoadedModel::LoadedModel(StringRef path, ImportOptions options)
    : path(path), options(std::move(options)) {
  // The quantizer leaves an op in float unless it has a lowering.
  DialectRegistry registry;
  registerLoweringModels(registry);
  context->appendDialectRegistry(registry);
}

LogicalResult LoadedModel::load(Messages &messages) {
  if (module)
    return success();
  stamp = getStamp(path);
  ScopedDiagnosticHandler handler = collectDiagnostics(context.get(), messages);
  module = loadModel(path, context.get(), options);
  return success(bool(module));
}

Error LoadedModel::checkFileUnchanged() const {
  if (path.empty() || getStamp(path) == stamp)
    return Error::success();
  return makeError(
      "'{0}' changed while it was read; try again once it is saved", path);
}

} // namespace mlir::armedge
