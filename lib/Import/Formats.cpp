#include "Formats.h"

#include "Onnx/Model.h"
#include "Tflite/Import.h"
#include "armedge/Artifact/CompiledModel.h"
#include "armedge/Import/Import.h"
#include "armedge/Support/Limits.h"
#include "armedge/TosaFile/TosaFile.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/SourceMgr.h"

namespace mlir::armedge {

using llvm::MemoryBufferRef;

static bool isZipFile(MemoryBufferRef file) {
  return file.getBuffer().starts_with("PK");
}

static ReadResult readPt2(MemoryBufferRef file, MLIRContext *context,
                          const ImportOptions &) {
  return importPt2(file.getBufferIdentifier(), context);
}

static bool isTosaFile(MemoryBufferRef file) {
  return file.getBuffer().substr(4, 4) == "TOSA";
}

static ReadResult readTosa(MemoryBufferRef file, MLIRContext *context,
                           const ImportOptions &) {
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

static ReadResult readBytecode(MemoryBufferRef file, MLIRContext *context,
                               const ImportOptions &) {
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

static ReadResult readMlirText(MemoryBufferRef file, MLIRContext *context,
                               const ImportOptions &) {
  if (!hasShallowNesting(file.getBuffer()))
    return makeError("it is nested more than {0} levels deep; flatten it",
                     kMaxNesting);
  return parseMlir(file, context);
}

/// The first row that matches is taken, so those with a magic number lead.
static constexpr ModelFormat kModelFormats[] = {
    {"a .pt2 file", isZipFile, readPt2},
    {"a TFLite model", isTfliteFile, importTflite, /*resolvesInputs=*/true,
     /*selectsOutputs=*/true, /*mayBePartlyQuantized=*/true},
    {"a TOSA file", isTosaFile, readTosa},
    {"MLIR bytecode", isBytecode, readBytecode},
    {"an ONNX file", from_onnx::isOnnxFile, from_onnx::readOnnx,
     /*resolvesInputs=*/true, /*selectsOutputs=*/true,
     /*mayBePartlyQuantized=*/true},
    {"MLIR text", isMlirText, readMlirText},
};

const ModelFormat &findModelFormat(MemoryBufferRef file) {
  for (const ModelFormat &format : kModelFormats)
    if (format.matches(file))
      return format;
  return kModelFormats[0];
}

} // namespace mlir::armedge
