// Release 0.1.0 recorded checksums only for graphs. Most of its other files can
// be written again from those, and compared.

#include "armedge/Export/Save.h"
#include "Formats.h"
#include "armedge/Data/Npy.h"
#include "armedge/Execution/Context.h"
#include "armedge/Support/Ownership.h"
#include "armedge/Support/Version.h"
#include "armedge/Target/Container.h"

namespace mlir::armedge {

/// Without the words of the self-test's vectors, which depend on its input.
static std::string dropSelfTestWords(StringRef source) {
  constexpr StringLiteral kVector = "static const uint32_t known_";
  std::string kept;
  while (!source.empty()) {
    auto [before, vector] = source.split(kVector);
    auto [declaration, words] = vector.split('{');
    kept.append(before).append(declaration);
    source = words.ltrim("0123456789abcdefx, \n");
  }
  return kept;
}

/// Without the version, which the first line names.
static std::string getComparableC(StringRef text) {
  auto [banner, rest] = text.split(". Do not edit.");
  if (!banner.consume_front(kCBanner) || !banner.ltrim(" .0123456789").empty())
    return text.str();
  return dropSelfTestWords(rest);
}

static bool isFirstEditionC(const CompiledModel &model, StringRef name,
                            StringRef text) {
  std::unique_ptr<MLIRContext> context = createContext();
  ScopedDiagnosticHandler silence(context.get(), [](Diagnostic &) {});
  auto deployment =
      llvm::expectedToOptional(Deployment::open(model, context.get()));
  if (!deployment)
    return false;
  auto [stem, extension] = name.rsplit('.');
  auto files = llvm::expectedToOptional(
      writeC(*deployment, stem.str(), CEdition::First));
  return files &&
         getComparableC(extension == "c" ? files->source : files->header) ==
             getComparableC(text);
}

/// Whether emitting the file `name` again gives `bytes`.
static bool isAsEmitted(CompiledModel model, StringRef name, StringRef bytes) {
  StringRef extension = name.rsplit('.').second;
  if (extension == "c" || extension == "h")
    return isFirstEditionC(model, name, bytes);
  model.addFile(name.str(), "");
  Messages ignored;
  if (failed(emitFormats(model, {.formats = {extension.str()}}, ignored)))
    return false;
  std::string again = *model.getFiles().at(name.str());
  // A .tflite names the version that wrote it.
  std::string version = ("armedge " + getArmEdgeVersion()).str();
  if (size_t at = again.find(version); at != std::string::npos)
    again.replace(at, version.size(), "armedge 0.1.0");
  return again == bytes;
}

static bool isFirstState(const CompiledModel &model, size_t index,
                         StringRef bytes) {
  auto inference = llvm::expectedToOptional(model.recordInference());
  index += model.manifest.inputs.size();
  return inference && index < inference->inputs.size() &&
         encodeNpy(inference->inputs[index]) == bytes;
}

/// Only Vela could write the commands and weights again.
static bool isBinaryOf(const NpuRegion &region, StringRef bytes) {
  auto program = llvm::expectedToOptional(readContainer(bytes));
  return program && int64_t(bytes.size()) == region.binaryBytes &&
         program->scratchSize == region.scratchBytes &&
         writeContainer(*program) == bytes;
}

static bool followsFromTheRest(const CompiledModel &model, StringRef name,
                               StringRef bytes) {
  for (const NpuRegion &region : model.manifest.regions)
    if (name == region.binaryFile)
      return isBinaryOf(region, bytes);
  for (auto [index, state] : llvm::enumerate(model.manifest.state))
    if (name == state.initialFile)
      return isFirstState(model, index, bytes);
  if (name == CompiledModel::kFloatFile)
    return llvm::expectedToOptional(model.loadFloatProgram()).has_value();
  if (CompiledModel::isGraphFile(name))
    return llvm::expectedToOptional(model.loadProgram()).has_value();
  return isAsEmitted(model, name, bytes);
}

static Checksums recoverChecksums(StringRef folder) {
  Checksums checksums;
  if (!CompiledModel::lacksChecksums(folder))
    return checksums;
  if (auto model = llvm::expectedToOptional(CompiledModel::load(folder)))
    for (const auto &[name, bytes] : model->getFiles())
      if (!model->manifest.checksums.contains(name) &&
          followsFromTheRest(*model, name, *bytes))
        checksums[name] = getChecksum(*bytes);
  return checksums;
}

Error saveModel(const CompiledModel &model, StringRef folder,
                Messages &messages) {
  return model.save(folder, messages, recoverChecksums(folder));
}

} // namespace mlir::armedge
