#include "armedge/Export/Inspect.h"
#include "Formats.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Execution/CommandStream/Settings.h"
#include "armedge/Execution/Context.h"
#include "armedge/TosaFile/TosaFile.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include <map>

namespace mlir::armedge {

static Error describeGraph(StringRef path, StringRef bytes, bool isTosa,
                           Description &description) {
  std::unique_ptr<MLIRContext> context = createContext();
  Messages messages;
  ScopedDiagnosticHandler handler = collectDiagnostics(context.get(), messages);
  OwningOpRef<ModuleOp> module;
  if (isTosa)
    llvm::consumeError(readTosaFile(bytes, context.get()).moveInto(module));
  else if (!llvm::errorToBool(checkAgainstManifest(path, bytes)))
    module = parseSourceString<ModuleOp>(
        llvm::MemoryBuffer::getMemBufferCopy(bytes)->getBuffer(),
        context.get());
  func::FuncOp entry = module ? getEntryFunction(*module) : nullptr;
  if (!entry)
    return makeError("it holds no readable graph");
  for (auto [index, type] : llvm::enumerate(entry.getArgumentTypes()))
    description.add(
        "Input", llvm::formatv("{0}: {1}", getInputName(entry, index), type));
  for (auto [index, type] : llvm::enumerate(entry.getResultTypes()))
    description.add(
        "Output", llvm::formatv("{0}: {1}", getOutputName(entry, index), type));
  std::map<StringRef, int64_t> counts;
  entry.getBody().walk([&](Operation *op) {
    if (!op->hasTrait<OpTrait::IsTerminator>())
      ++counts[op->getName().getStringRef()];
  });
  for (auto [name, count] : counts)
    description.add("Operator", name + " x " + Twine(count));
  return Error::success();
}

static void describeC(StringRef text, Description &description) {
  description.add("Form", "C for the Ethos-U core driver");
  for (StringRef line : llvm::split(text.split("*/").first, '\n'))
    if (line.consume_front(" *   ")) {
      auto [label, value] = line.split("  ");
      description.add(label, value.trim());
    }
}

static Error describe(StringRef path, StringRef bytes,
                      Description &description) {
  StringRef identifier = bytes.substr(4, 4);
  if (identifier == "ET12")
    return pte::describePte(bytes, description);
  if (identifier == "TFL3")
    return tflite::describeTflite(bytes, description);
  if (identifier == "TOSA" || bytes.starts_with("ML\xefR")) {
    description.add("Form", identifier == "TOSA" ? "TOSA" : "MLIR bytecode");
    return describeGraph(path, bytes, identifier == "TOSA", description);
  }
  if (bytes.starts_with("vela_bin_stream")) {
    description.add("Form", "Ethos-U block container");
    return description.addContainer(bytes);
  }
  if (bytes.starts_with(kCBanner)) {
    describeC(bytes, description);
    return Error::success();
  }
  if (!bytes.starts_with("{"))
    return makeError("it is none of the formats that `armedge compile` writes");
  Expected<Manifest> manifest = Manifest::parse(bytes);
  if (!manifest)
    return manifest.takeError();
  description.text = manifest->summarize();
  description.text +=
      llvm::formatv("{0,-11}{1}\n", "Files", llvm::join(manifest->files, ", "));
  return Error::success();
}

Expected<std::string> inspect(StringRef path) {
  std::string name = path.str();
  if (llvm::sys::fs::is_directory(path))
    name = (path + "/" + CompiledModel::kManifestFile).str();
  auto file = llvm::MemoryBuffer::getFile(name, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  Description description;
  if (Error error = file ? describe(name, (*file)->getBuffer(), description)
                         : llvm::errorCodeToError(file.getError()))
    return makeError("cannot inspect '{0}': {1}", name,
                     toString(std::move(error)));
  return description.text;
}

using StreamLister = Expected<std::string> (*)(StringRef payload);

/// With a heading for each stream, if there are several.
static Expected<std::string> listStreams(ArrayRef<NpuStream> streams,
                                         StreamLister list) {
  std::string text;
  for (auto [index, stream] : llvm::enumerate(streams)) {
    Expected<std::string> lines = list(stream.job.payload);
    if (!lines)
      return lines.takeError();
    if (streams.size() > 1)
      text += llvm::formatv("{0}Stream {1}\n", index ? "\n" : "", index);
    text += *lines;
  }
  return text;
}

static Expected<std::string> listStreamsAt(StringRef path, StreamLister list) {
  if (!llvm::sys::fs::is_directory(path)) {
    Expected<NpuFile> file = NpuFile::open(path);
    if (!file)
      return file.takeError();
    return listStreams(file->streams, list);
  }
  Expected<CompiledModel> model = CompiledModel::load(path);
  if (!model)
    return model.takeError();
  if (Error error = model->checkHasBinaries())
    return error;
  std::vector<NpuStream> streams;
  for (const NpuRegion &region : model->manifest.regions)
    if (Error error =
            NpuStream::fromContainer(*model->getFiles().at(region.binaryFile))
                .moveInto(streams.emplace_back()))
      return makeError("{0}: {1}", region.binaryFile,
                       toString(std::move(error)));
  return listStreams(streams, list);
}

Expected<std::string> inspectCommands(StringRef path) {
  Expected<std::string> text = listStreamsAt(path, npu::listCommands);
  if (!text)
    return makeError("cannot list the commands of '{0}': {1}", path,
                     toString(text.takeError()));
  return text;
}

Expected<std::string> inspectSettings(StringRef path) {
  Expected<std::string> text = listStreamsAt(path, npu::listSettings);
  if (!text)
    return makeError("cannot list the settings of '{0}': {1}", path,
                     toString(text.takeError()));
  return text;
}

} // namespace mlir::armedge
