#include "armedge/Artifact/CompiledModel.h"

#include "OutputFolder.h"
#include "armedge/Artifact/StoredProgram.h"
#include "armedge/Support/Ownership.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

namespace mlir::armedge {

Error checkAgainstManifest(StringRef path, StringRef bytes) {
  SmallString<128> name = llvm::sys::path::parent_path(path);
  llvm::sys::path::append(name, CompiledModel::kManifestFile);
  if (!llvm::sys::fs::is_regular_file(name))
    return Error::success();
  auto file = llvm::MemoryBuffer::getFile(name);
  std::optional<Manifest> manifest = llvm::expectedToOptional(
      Manifest::parse(file ? (*file)->getBuffer() : ""));
  if (!manifest ||
      manifest->matchesChecksum(llvm::sys::path::filename(path).str(), bytes))
    return Error::success();
  return makeDamageError("it {0}", kWrongChecksum);
}

Expected<CompiledModel> CompiledModel::load(StringRef folder) {
  CompiledModel model;
  if (Error error = readOutputFolder(folder).moveInto(model.files))
    return error;
  auto manifestFile = model.files.extract(kManifestFile);
  if (Error error =
          Manifest::parse(*manifestFile.mapped()).moveInto(model.manifest))
    return makeDamageError("cannot read '{0}/{1}': {2}", folder, kManifestFile,
                           toString(std::move(error)));
  // Damage would crash MLIR's reader of bytecode, and quietly change weights.
  for (const auto &[name, bytes] : model.files)
    if (isGraphFile(name) && !model.manifest.matchesChecksum(name, *bytes))
      return makeDamageError("cannot read '{0}/{1}': it {2}", folder, name,
                             kWrongChecksum);
  llvm::erase_if(model.manifest.files, [&](const std::string &name) {
    return !model.files.contains(name);
  });
  return model;
}

bool CompiledModel::isGraphFile(StringRef name) {
  return name.ends_with(".mlirbc") || name.ends_with(".tosa");
}

Error CompiledModel::save(StringRef folder, Messages &messages,
                          const Checksums &recovered) const {
  FileMap all = files;
  all[kManifestFile] =
      std::make_shared<std::string>(formatManifestFile(manifest));
  return writeOutputFolder(folder, all, recovered, messages);
}

Error CompiledModel::checkHasBinaries() const {
  if (manifest.regions.empty())
    return makeError("it has no command stream, because no part of the model "
                     "runs on the NPU");
  for (const NpuRegion &region : manifest.regions) {
    if (region.binaryFile.empty())
      return makeError("it has no command stream, because the target {0} stops "
                       "at TOSA; compile it for an Ethos-U",
                       manifest.target);
    if (!files.contains(region.binaryFile))
      return makeDamageError("its model.json does not list '{0}'",
                             region.binaryFile);
  }
  return Error::success();
}

void CompiledModel::addFile(const std::string &name, std::string contents) {
  manifest.checksums[name] = getChecksum(contents);
  files[name] = std::make_shared<std::string>(std::move(contents));
  auto place = llvm::lower_bound(manifest.files, name);
  if (place == manifest.files.end() || *place != name)
    manifest.files.insert(place, name);
}

Expected<std::unique_ptr<Program>>
CompiledModel::loadProgram(Engine engine) const {
  if (Error error =
          engine == Engine::Binary ? checkHasBinaries() : Error::success())
    return error;
  return StoredProgram::load(*this, kProgramFile, engine);
}

Expected<std::unique_ptr<Program>> CompiledModel::loadFloatProgram() const {
  if (!files.contains(kFloatFile))
    return makeError("there is no float graph, because the model came "
                     "quantized or as TOSA; compile it from its .pt2");
  return StoredProgram::load(*this, kFloatFile);
}

} // namespace mlir::armedge
