#include "armedge/Pass/ReportingPass.h"
#include "armedge/Pipelines/Pipelines.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include <chrono>

namespace mlir::armedge {

namespace {
/// The context must not run passes on several threads.
class Recorder : public PassInstrumentation {
public:
  explicit Recorder(std::vector<PassRecord> &records) : records(records) {}

  void runBeforePass(Pass *pass, Operation *op) override {
    // Upstream's passes do not tell whether they changed anything.
    if (!dynamic_cast<ChangeReporter *>(pass))
      fingerprint.emplace(op);
    start = Clock::now();
  }

  void runAfterPass(Pass *pass, Operation *op) override {
    std::chrono::duration<double> elapsed = Clock::now() - start;
    // That is an adaptor, whose own passes have been recorded.
    if (pass->getArgument().empty())
      return;
    auto *reporter = dynamic_cast<ChangeReporter *>(pass);
    bool changed = reporter ? reporter->getLastChange() == Change::Changed
                            : fingerprint != OperationFingerPrint(op);
    records.push_back({pass->getArgument().str(), changed, elapsed.count()});
  }

private:
  using Clock = std::chrono::steady_clock;

  std::vector<PassRecord> &records;
  Clock::time_point start;
  std::optional<OperationFingerPrint> fingerprint;
};
} // namespace

LogicalResult runPipeline(ModuleOp module, StringRef pipeline,
                          std::vector<PassRecord> *records) {
  registerPasses();
  DialectRegistry registry;
  registerDialects(registry);
  module.getContext()->appendDialectRegistry(registry);

  std::string problem;
  llvm::raw_string_ostream stream(problem);
  FailureOr<OpPassManager> parsed = parsePassPipeline(pipeline, stream);
  if (failed(parsed))
    return emitError(module.getLoc(), "cannot parse the pipeline: ") << problem;
  PassManager manager(module.getContext(), ModuleOp::getOperationName());
  static_cast<OpPassManager &>(manager) = std::move(*parsed);
  if (records)
    manager.addInstrumentation(std::make_unique<Recorder>(*records));
  return manager.run(module);
}

} // namespace mlir::armedge
