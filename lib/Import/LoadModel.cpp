#include "armedge/Import/LoadModel.h"

#include "CheckModel.h"
#include "armedge/Artifact/CompiledModel.h"
#include "armedge/Conversion/Legality.h"
#include "armedge/Import/Import.h"
#include "armedge/Support/Limits.h"
#include "armedge/TosaFile/TosaFile.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"

namespace mlir::armedge {

using llvm::MemoryBufferRef;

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
