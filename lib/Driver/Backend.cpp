#include "Backend.h"
#include "armedge/Target/VelaConfig.h"

namespace mlir::armedge {

static void warnOfIdleFlags(const CompileSpec &spec,
                            const CompileOptions &options, const Target &target,
                            Messages &messages) {
  bool noVela = !target.isEthosU(), noScales = !target.isQuantized();
  for (auto [flag, isIdle] :
       {std::pair{"--system-config", noVela && !spec.systemConfig.empty()},
        {"--memory-mode", noVela && !spec.memoryMode.empty()},
        {"--vela-config", noVela && !options.velaConfig.empty()},
        {"--vela-flag", noVela && !options.velaFlags.empty()},
        {"--scheme", noScales && !spec.scheme.empty()},
        {"--quant-config", noScales && !spec.quantConfig.empty()},
        {"--quant-rule", noScales && !spec.quantRules.empty()}})
    if (isIdle)
      messages.warn(llvm::formatv("{0} has no effect for {1}; leave it out",
                                  flag, target.name));
}

Expected<Backend> Backend::open(const CompileSpec &spec,
                                const CompileOptions &options,
                                Messages &messages) {
  Expected<const Target &> target = findTarget(spec.target);
  if (!target)
    return target.takeError();
  Backend backend{&*target};
  warnOfIdleFlags(spec, options, *target, messages);
  if (!target->isEthosU()) {
    if (options.sramBudget || options.flashBudget)
      return makeError("a memory budget needs an Ethos-U target, but {0} stops "
                       "at the TOSA file",
                       target->name);
    if (spec.isTuned())
      return makeError("--optimize {0} needs an Ethos-U target, but {1} stops "
                       "at the TOSA file",
                       spec.optimize, target->name);
    return backend;
  }

  backend.job = {.systemConfig = spec.systemConfig,
                 .memoryMode = spec.memoryMode,
                 .extraFlags = options.velaFlags,
                 .wantsProfile = options.profileLayers};
  if (Error error = configureJob(backend.job, *target, options.velaConfig))
    return error;
  for (const std::string &warning : findIgnoredKeys(backend.job))
    messages.warn(warning);
  if (Error error = Vela::find(options.vela).moveInto(backend.vela))
    return error;
  backend.vela->warmUp();
  return backend;
}

} // namespace mlir::armedge
