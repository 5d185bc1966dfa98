// Has Vela compile the regions in the background.

#ifndef ARMEDGE_LIB_DRIVER_REGIONCOMPILER_H
#define ARMEDGE_LIB_DRIVER_REGIONCOMPILER_H

#include "Budget.h"
#include "armedge/Target/Container.h"
#include "armedge/Target/Vela.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/ThreadPool.h"

#include <deque>

namespace mlir::armedge {

class RegionCompiler {
public:
  /// A trial takes one thread, and looks for no layer to blame. Its error is a
  /// `VelaFailure` if the model is at fault, also for exceeding the budget.
  enum class Purpose { Result, Trial };

  /// `job` tells all but the TOSA file.
  RegionCompiler(Vela &vela, VelaJob job, Budget budget,
                 Purpose purpose = Purpose::Result);

  /// `tosa` is `function` serialized. The function is not needed afterwards.
  void start(func::FuncOp function, std::shared_ptr<const std::string> tosa);

  /// The results in the order of `start`, or the first error. Their origins
  /// live as long as this object.
  Expected<std::vector<CompiledRegion>> wait();

private:
  struct Task {
    std::shared_ptr<const std::string> tosa;
    SmallVector<GraphTensor> inputs, outputs;
    std::vector<Origin> origins;
    /// For each operator, the first one that has the same weights.
    std::vector<size_t> weightOwners;
    CompiledRegion result;
    std::string error;
    bool isModelAtFault = false;
  };

  Expected<CompiledRegion> attempt(const Task &task,
                                   ArrayRef<std::string> flags) const;
  static void countWeightsOnce(const Task &task, VelaResult &result);
  Error explain(const Task &task, VelaJob failed, Error error) const;

  Vela &vela;
  VelaJob job;
  Budget budget;
  bool isTrial;
  std::deque<Task> tasks;
  std::atomic<bool> hasFailed = false;
  /// Last, so that it is joined while the rest still lives.
  llvm::DefaultThreadPool pool;
};

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_DRIVER_REGIONCOMPILER_H
