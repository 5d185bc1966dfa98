#include "armedge/Vela/VelaSession.h"
#include "armedge/Vela/VelaConfig.h"

namespace mlir::armedge {

Error VelaSession::open(const Target &target, StringRef boardFile,
                        const VelaOptions &options, Messages &messages) {
  if (Error error = configureJob(job, target, boardFile))
    return error;
  for (const std::string &warning : findIgnoredKeys(job))
    messages.warn(warning);
  if (Error error = Vela::find(options).moveInto(vela))
    return error;
  vela->warmUp();
  return Error::success();
}

} // namespace mlir::armedge
