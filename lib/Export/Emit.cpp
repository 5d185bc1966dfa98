#include "armedge/Export/Emit.h"
#include "Formats.h"
#include "Tflite/Format.h"
#include "armedge/Execution/Context.h"
#include "armedge/Support/ByteSize.h"
#include "armedge/Support/Target.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge {

Error EmitOptions::check(StringRef targetName) const {
  for (StringRef format : formats)
    if (!llvm::is_contained({"pte", "tflite", "c"}, format))
      return makeError("cannot emit '{0}'; --emit takes pte, tflite and c, "
                       "with commas between them",
                       format);
  if (cName.empty() || !llvm::isAlpha(cName.front()) ||
      !llvm::all_of(cName, [](char c) { return llvm::isAlnum(c) || c == '_'; }))
    return makeError("--c-name '{0}' cannot begin identifiers; use a letter, "
                     "and then letters, digits and underscores",
                     cName);
  Expected<const Target &> target = findTarget(targetName);
  if (!target)
    return target.takeError();
  if (!formats.empty() && !target->isEthosU())
    return makeError("--emit needs an Ethos-U target, but {0} stops at the "
                     "TOSA file",
                     target->name);
  return Error::success();
}

static Error addFormats(CompiledModel &model, const EmitOptions &options,
                        MLIRContext *context) {
  if (Error error = options.check(model.manifest.target))
    return error;
  Expected<Deployment> deployment = Deployment::open(model, context);
  if (!deployment)
    return deployment.takeError();
  if (llvm::is_contained(options.formats, "tflite")) {
    Expected<std::string> bytes = tflite::writeTflite(*deployment);
    if (!bytes)
      return bytes.takeError();
    model.addFile("model.tflite", std::move(*bytes));
  }
  if (llvm::is_contained(options.formats, "c")) {
    Expected<CFiles> files = writeC(*deployment, options);
    if (!files)
      return files.takeError();
    model.addFile(options.cName + ".h", std::move(files->header));
    model.addFile(options.cName + ".c", std::move(files->source));
  }
  if (llvm::is_contained(options.formats, "pte")) {
    Expected<PteFile> file = pte::writePte(*deployment);
    if (!file)
      return file.takeError();
    model.addFile("model.pte", std::move(file->bytes));
    model.manifest.pte = file->needs;
  }
  return Error::success();
}

static void warnIfPteExceedsBudgets(const CompiledModel &model,
                                    Messages &messages) {
  const Manifest &manifest = model.manifest;
  int64_t sram = 0, flash = model.getFiles().at("model.pte")->size();
  for (const NpuRegion &region : manifest.regions)
    sram = std::max(sram, region.cost.sramBytes);
  if (manifest.sramBudget &&
      sram + manifest.pte->plannedBytes > manifest.sramBudget)
    messages.warn(llvm::formatv(
        "the NPU's {0} fit the SRAM budget, but not together with the {1} that "
        "ExecuTorch plans for model.pte; put those into other memory, or lower "
        "--sram-budget",
        formatByteSize(sram), formatByteSize(manifest.pte->plannedBytes)));
  if (manifest.flashBudget && flash > manifest.flashBudget)
    messages.warn(llvm::formatv(
        "the NPU's data fit the flash budget, but model.pte takes {0:N} bytes",
        flash));
}

LogicalResult emitFormats(CompiledModel &model, const EmitOptions &options,
                          Messages &messages) {
  if (options.formats.empty())
    return success();
  std::unique_ptr<MLIRContext> context = createContext();
  ScopedDiagnosticHandler handler = collectDiagnostics(context.get(), messages);
  if (failed(messages.check(addFormats(model, options, context.get()))))
    return failure();
  if (llvm::is_contained(options.formats, "pte"))
    warnIfPteExceedsBudgets(model, messages);
  // No check of the runtime stops firmware that expects the tensor's scale.
  for (auto [index, input] : llvm::enumerate(model.manifest.inputs))
    if (input.features && llvm::is_contained(options.formats, "tflite"))
      messages.warn(llvm::formatv(
          "input '{0}' has a scale for each feature, so its tensor in "
          "model.tflite has none; read them from the metadata '{1}{2}'",
          input.name, tflite::kFeatureScales, index));
  return success();
}

} // namespace mlir::armedge
