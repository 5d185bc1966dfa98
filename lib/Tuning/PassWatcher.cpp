#include "armedge/Tuning/PassWatcher.h"

#include "armedge/Dialect/Ops.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Pass/Pass.h"

namespace mlir::armedge {

/// Where the data of each resource that `modules` use begins, in order.
static std::vector<const char *> findDataInUse(ArrayRef<ModuleOp> modules) {
  std::vector<const char *> starts;
  AttrTypeWalker walker;
  walker.addWalk([&](DenseResourceElementsAttr resource) {
    starts.push_back(resource.getData().data());
  });
  for (ModuleOp module : modules)
    if (module)
      module.walk([&](Operation *op) { walker.walk(op->getAttrDictionary()); });
  std::ranges::sort(starts);
  return starts;
}

void PassWatcher::releaseReplacedWeights(ModuleOp module) {
  DialectResourceBlobManager &manager =
      DenseResourceElementsHandle::getManagerInterface(module.getContext())
          .getBlobManager();
  std::vector<StringRef> unused;
  manager.getBlobMap([&](const auto &entries) {
    if (std::exchange(knownResources, entries.size()) == entries.size())
      return;
    std::vector<const char *> starts = findDataInUse({module, *calibrated});
    for (const auto &entry : entries) {
      const AsmResourceBlob *blob = entry.second.getBlob();
      if (!blob || blob->getData().empty())
        continue;
      // Addresses tell, not names, since one resource may be a view of another.
      auto first = std::ranges::lower_bound(starts, blob->getData().begin());
      if (first == starts.end() || *first >= blob->getData().end())
        unused.push_back(entry.first());
    }
  });
  for (StringRef name : unused)
    manager.update(name, AsmResourceBlob());
}

void PassWatcher::copyWhileCalibrating(ModuleOp module,
                                       function_ref<void()> calibrate) {
  IRMapping copies;
  calibrated = cast<ModuleOp>(module->clone(copies));
  calibrate();
  module.walk([&](ObserveOp observer) {
    copies.lookup(observer.getResult())
        .getDefiningOp<ObserveOp>()
        .setQuantizedTypeAttr(observer.getQuantizedTypeAttr());
  });
}

PassWatcher::PassWatcher(ModuleOp module, Options options)
    : context(module.getContext()) {
  context->registerActionHandler(
      [=, this](function_ref<void()> run, const tracing::Action &action) {
        const auto *execution = dyn_cast<PassExecutionAction>(&action);
        if (!execution || execution->getOp() != ModuleOp(module))
          return run();
        StringRef pass = execution->getPass().getArgument();
        auto runAndProfile = [&] {
          if (!options.profiler)
            return run();
          options.profiler->observe(pass, module, options.samplesPath, run);
        };
        if (options.keepsCalibrated && pass == "armedge-calibrate")
          copyWhileCalibrating(module, runAndProfile);
        else
          runAndProfile();
        releaseReplacedWeights(module);
      });
}

} // namespace mlir::armedge
