#include "armedge/Driver/LoadModel.h"

#include "CheckModel.h"
#include "armedge/Driver/CompiledModel.h"
#include "armedge/Import/Import.h"
#include "armedge/Pipelines/Pipelines.h"
#include "armedge/Support/Limits.h"
#include "armedge/TosaFile/TosaFile.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SourceMgr.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace mlir::armedge {

std::unique_ptr<MLIRContext> createContext() {
  DialectRegistry registry;
  registerDialects(registry);
  // The work that pays to be spread goes through llvm::parallel.
  return std::make_unique<MLIRContext>(registry,
                                       MLIRContext::Threading::DISABLED);
}

static bool isMlir(llvm::MemoryBufferRef file) {
  StringRef start = file.getBuffer().take_front(1 << 16);
  bool isText = !start.contains('\0');
  return isBytecode(file) ||
         (isText && (file.getBufferIdentifier().ends_with(".mlir") ||
                     start.contains("func.func")));
}

/// MLIR's reader may crash on damaged bytecode, but that of an output folder
/// has a checksum.
static Error checkAgainstManifest(StringRef path, StringRef bytes) {
  SmallString<128> name = llvm::sys::path::parent_path(path);
  llvm::sys::path::append(name, CompiledModel::kManifestFile);
  if (!llvm::sys::fs::is_regular_file(name))
    return Error::success();
  auto file = llvm::MemoryBuffer::getFile(name);
  std::optional<Manifest> manifest = llvm::expectedToOptional(
      Manifest::parse(file ? (*file)->getBuffer() : ""));
  if (!manifest)
    return Error::success();
  return manifest->checkFile(llvm::sys::path::filename(path).str(), bytes);
}

static bool isTosa(llvm::MemoryBufferRef file) {
  return file.getBuffer().substr(4, 4) == "TOSA";
}

/// Null after a diagnostic of MLIR's parser.
static Expected<OwningOpRef<ModuleOp>> parseGraph(llvm::MemoryBufferRef file,
                                                  MLIRContext *context) {
  StringRef path = file.getBufferIdentifier();
  if (isTosa(file))
    return readTosaFile(file.getBuffer(), context);
  if (isBytecode(file)) {
    if (Error error = checkAgainstManifest(path, file.getBuffer()))
      return error;
  } else if (!hasShallowNesting(file.getBuffer())) {
    return makeError("it is nested more than {0} levels deep; flatten it",
                     kMaxNesting);
  }
  StringRef bytes = file.getBuffer();
  bytes.consume_front("\xEF\xBB\xBF");
  // The parser of text needs a null byte at its end.
  auto source = std::make_shared<llvm::SourceMgr>();
  source->AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(bytes, path),
                             llvm::SMLoc());
  OwningOpRef<ModuleOp> module =
      parseSourceFile<ModuleOp>(source, ParserConfig(context));
  if (module && module->getBody()->empty())
    return makeError("it holds no function; write the model again");
  return module;
}

/// A search loads the model for each trial, and the pages that the last one has
/// freed would count on top of the mapped weights.
static void returnFreedMemory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

OwningOpRef<ModuleOp> loadModel(StringRef path, MLIRContext *context) {
  returnFreedMemory();
  // The importer says best what is wrong with anything that is not recognized.
  if (!llvm::sys::fs::is_regular_file(path))
    return importPt2(path, context);
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  if (!file || (!isTosa(**file) && !isMlir(**file)))
    return importPt2(path, context);

  OwningOpRef<ModuleOp> module;
  if (Error error = parseGraph(**file, context).moveInto(module))
    emitError(UnknownLoc::get(context))
        << "cannot read '" << path << "': " << toString(std::move(error));
  if (!module || failed(checkModel(*module)))
    return nullptr;
  return module;
}

} // namespace mlir::armedge
