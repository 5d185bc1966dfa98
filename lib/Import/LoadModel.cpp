#include "armedge/Import/LoadModel.h"

#include "armedge/Artifact/CompiledModel.h"
#include "armedge/Conversion/Legality.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Import/Import.h"
#include "armedge/Support/Limits.h"
#include "armedge/TosaFile/TosaFile.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"

namespace mlir::armedge {

using llvm::MemoryBufferRef;

/// Whether MLIR's parser, which recurses, can take `text`.
static bool hasShallowNesting(StringRef text) {
  int depth = 0;
  bool inString = false;
  for (size_t index = 0; index < text.size(); ++index) {
    char letter = text[index];
    if (letter == '"')
      inString = !inString;
    else if (inString)
      index += letter == '\\';
    else if (text.substr(index, 2) == "//")
      index = std::min(text.find_first_of("\r\n", index), text.size());
    else if (text.substr(index, 2) == "->")
      ++index;
    else if (StringRef(")]}>").contains(letter))
      depth = std::max(depth - 1, 0);
    else if (StringRef("([{<").contains(letter) && ++depth > kMaxNesting)
      return false;
  }
  return true;
}

static LogicalResult checkTensorSize(Value value) {
  auto tensor = dyn_cast<RankedTensorType>(value.getType());
  if (!tensor)
    return success();
  double extent = 1;
  for (int64_t size : tensor.getShape())
    extent *= std::max<int64_t>(size, 1);
  if (extent <= kMaxTensorElements && tensor.getRank() <= kMaxTensorRank)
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
/// The importer sees to the same for a `.pt2` file.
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

/// Returns null after a diagnostic of MLIR's parser.
using ReadResult = Expected<OwningOpRef<ModuleOp>>;

static bool isTosa(MemoryBufferRef file) {
  return file.getBuffer().substr(4, 4) == "TOSA";
}

static ReadResult readTosa(MemoryBufferRef file, MLIRContext *context) {
  return readTosaFile(file.getBuffer(), context);
}

static ReadResult parseMlir(MemoryBufferRef file, MLIRContext *context) {
  StringRef bytes = file.getBuffer();
  bytes.consume_front("\xEF\xBB\xBF");
  // The parser of text needs a null byte at its end.
  auto source = std::make_shared<llvm::SourceMgr>();
  source->AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBufferCopy(bytes, file.getBufferIdentifier()),
      llvm::SMLoc());
  OwningOpRef<ModuleOp> module =
      parseSourceFile<ModuleOp>(source, ParserConfig(context));
  if (module && module->getBody()->empty())
    return makeError("it holds no function; write the model again");
  return module;
}

static ReadResult readBytecode(MemoryBufferRef file, MLIRContext *context) {
  if (Error error =
          checkAgainstManifest(file.getBufferIdentifier(), file.getBuffer()))
    return error;
  return parseMlir(file, context);
}

static bool isMlirText(MemoryBufferRef file) {
  StringRef start = file.getBuffer().take_front(1 << 16);
  return !start.contains('\0') &&
         (file.getBufferIdentifier().ends_with(".mlir") ||
          start.contains("func.func"));
}

static ReadResult readMlirText(MemoryBufferRef file, MLIRContext *context) {
  if (!hasShallowNesting(file.getBuffer()))
    return makeError("it is nested more than {0} levels deep; flatten it",
                     kMaxNesting);
  return parseMlir(file, context);
}

namespace {
struct ModelFormat {
  bool (*matches)(MemoryBufferRef);
  ReadResult (*read)(MemoryBufferRef, MLIRContext *);
};
} // namespace

/// Any other file goes to the importer of `.pt2`, which says best what is wrong
/// with it.
static constexpr ModelFormat kModelFormats[] = {
    {isTosa, readTosa}, {isBytecode, readBytecode}, {isMlirText, readMlirText}};

OwningOpRef<ModuleOp> loadModel(StringRef path, MLIRContext *context) {
  // A pipe or a device may never end.
  if (!llvm::sys::fs::is_regular_file(path))
    return importPt2(path, context);
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  for (const ModelFormat &format : kModelFormats) {
    if (!file || !format.matches(**file))
      continue;
    OwningOpRef<ModuleOp> module;
    if (Error error = format.read(**file, context).moveInto(module))
      emitError(UnknownLoc::get(context))
          << "cannot read '" << path << "': " << toString(std::move(error));
    if (!module || failed(checkModel(*module)))
      return nullptr;
    return module;
  }
  return importPt2(path, context);
}

static auto getStamp(StringRef path) {
  llvm::sys::fs::file_status status;
  std::ignore = llvm::sys::fs::status(path, status);
  return std::pair(status.getSize(), status.getLastModificationTime());
}

LoadedModel::LoadedModel(StringRef path) : path(path) {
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
  module = loadModel(path, context.get());
  return success(bool(module));
}

Error LoadedModel::checkFileUnchanged() const {
  if (path.empty() || getStamp(path) == stamp)
    return Error::success();
  return makeError(
      "'{0}' changed while it was read; try again once it is saved", path);
}

} // namespace mlir::armedge
