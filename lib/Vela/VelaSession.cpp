#include "armedge/Vela/VelaSession.h"
#include "VelaConfig.h"

namespace mlir::armedge {

/// The later of two equal flags wins, and armedge's come last.
static Error checkExtraFlags(ArrayRef<std::string> flags) {
  static constexpr std::pair<StringRef, StringRef> kTaken[] = {
      {"--accelerator-config", "--target"},
      {"--system-config", "--system-config"},
      {"--memory-mode", "--memory-mode"},
      {"--config", "--vela-config"},
      {"--output-dir", "-o"},
      {"--output-format", "--emit"}};
  for (StringRef flag : flags)
    for (auto [velas, ours] : kTaken)
      if (flag.split('=').first == velas)
        return makeError("armedge sets Vela's {0} itself; use its own flag {1} "
                         "in place of --vela-flag",
                         velas, ours);
  return Error::success();
}

Error VelaSession::open(const Target &target,
                        const std::optional<IniFile> &file,
                        const VelaOptions &options, Messages &messages) {
  if (Error error = checkExtraFlags(job.extraFlags))
    return error;
  if (Error error = configureJob(job, target, file, messages))
    return error;
  if (Error error = Vela::find(options).moveInto(vela))
    return error;
  vela->warmUp();
  return Error::success();
}

} // namespace mlir::armedge
