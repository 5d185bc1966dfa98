#include "armedge/Artifact/CompiledModel.h"

#include "armedge/Artifact/StoredProgram.h"
#include "armedge/Support/Ownership.h"

namespace mlir::armedge {

bool CompiledModel::isGraphFile(StringRef name) {
  return name.ends_with(".mlirbc") || name.ends_with(".tosa");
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
