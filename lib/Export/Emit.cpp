#include "armedge/Export/Emit.h"
#include "Formats.h"
#include "MemoryUse.h"
#include "armedge/Data/TfliteFormat.h"
#include "armedge/Execution/Context.h"
#include "armedge/Support/Target.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge {

Error EmitOptions::check(StringRef targetName) const {
  for (StringRef format : formats)
    if (format != kLinuxPte &&
        !llvm::is_contained({"pte", "tflite", "c"}, format))
      return makeError("cannot emit '{0}'; --emit takes pte, tflite and c, "
                       "with commas between them, or pte-linux",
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
  if (!llvm::is_contained(formats, kLinuxPte))
    return Error::success();
  for (StringRef format : formats)
    if (format != kLinuxPte)
      return makeError("--emit pte-linux needs a binary in the format COP2, "
                       "which --emit {0} cannot hold; compile once for each",
                       format);
  if (target->family != TargetFamily::U85)
    return makeError(
        "ExecuTorch on Linux drives only an Ethos-U85; for {0} use "
        "--emit pte or tflite",
        target->name);
  return Error::success();
}

/// Each version of the core driver refuses any other payload.
static Error checkPayloads(const Deployment &deployment, StringRef format) {
  for (const NpuProgram &program : deployment.programs)
    if (format != kLinuxPte && !program.commands.starts_with("COP1"))
      return makeError(
          "--emit {0} needs a binary in the format COP1, the only one that a "
          "Cortex-M's driver takes; drop Vela's flag --cop-format, and for "
          "ExecuTorch on Linux use --emit pte-linux",
          format);
  return Error::success();
}

/// The C is slow to write, and can be measured without that: with no `cOptions`
/// it is not added.
static Expected<MemoryUse> addFormat(CompiledModel &model,
                                     const Deployment &deployment,
                                     StringRef format,
                                     const EmitOptions *cOptions) {
  if (Error error = checkPayloads(deployment, format))
    return error;
  if (format == "tflite") {
    Expected<std::string> bytes = tflite::writeTflite(deployment);
    if (!bytes)
      return bytes.takeError();
    int64_t size = bytes->size();
    model.addFile("model.tflite", std::move(*bytes));
    return measureTflite(deployment, size);
  }
  if (format == "c") {
    if (cOptions) {
      Expected<CFiles> files = writeC(deployment, cOptions->cName);
      if (!files)
        return files.takeError();
      model.addFile(cOptions->cName + ".h", std::move(files->header));
      model.addFile(cOptions->cName + ".c", std::move(files->source));
    }
    return measureC(deployment);
  }
  Expected<PteFile> file = pte::writePte(deployment);
  if (!file)
    return file.takeError();
  MemoryUse use = measurePte(deployment, *file);
  model.addFile("model.pte", std::move(file->bytes));
  model.manifest.pte = file->needs;
  return use;
}

static Error addFormats(CompiledModel &model, ArrayRef<std::string> formats,
                        const EmitOptions *cOptions, MLIRContext *context) {
  Expected<Deployment> deployment = Deployment::open(model, context);
  if (!deployment)
    return deployment.takeError();
  model.manifest.forms.clear();
  for (StringRef format : {"tflite", "c", "pte", kLinuxPte.data()}) {
    if (!llvm::is_contained(formats, format))
      continue;
    Expected<MemoryUse> use = addFormat(model, *deployment, format, cOptions);
    if (!use)
      return use.takeError();
    use->form = format;
    model.manifest.forms.push_back(std::move(*use));
  }
  return Error::success();
}

Expected<std::vector<MemoryUse>> measureFormats(const CompiledModel &model,
                                                ArrayRef<std::string> formats) {
  if (formats.empty())
    return std::vector<MemoryUse>();
  std::unique_ptr<MLIRContext> context = createContext();
  // Emitting will tell the same.
  ScopedDiagnosticHandler silence(context.get(), [](Diagnostic &) {});
  CompiledModel draft = model;
  if (Error error = addFormats(draft, formats, nullptr, context.get()))
    return error;
  return std::move(draft.manifest.forms);
}

LogicalResult emitFormats(CompiledModel &model, const EmitOptions &options,
                          Messages &messages) {
  if (options.formats.empty())
    return success();
  std::unique_ptr<MLIRContext> context = createContext();
  ScopedDiagnosticHandler handler = collectDiagnostics(context.get(), messages);
  if (failed(messages.check(options.check(model.manifest.target))) ||
      failed(messages.check(
          addFormats(model, options.formats, &options, context.get()))))
    return failure();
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
