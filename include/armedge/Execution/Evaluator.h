// Computes armedge ops on the host, for folding, calibration and CPU ops.

#ifndef ARMEDGE_EXECUTION_EVALUATOR_H
#define ARMEDGE_EXECUTION_EVALUATOR_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

/// Attaches EvaluationInterface to the ops that the host can compute.
void registerEvaluationModels(DialectRegistry &registry);

/// Computes an op that has one result of a static shape. Operands and result
/// are in their storage types: quantized tensors are codes, and scalars have
/// rank 0. The bits do not depend on the number of threads.
Expected<HostTensor> evaluateOp(Operation *op, ArrayRef<HostTensor> operands);

/// Runs the ops of a region: a function's body, or that of an armedge op.
class Evaluator {
public:
  using Tensors = SmallVector<HostTensor>;

  /// Both may be called from every thread that calls `run`.
  struct Hooks {
    /// Sees each result as it is computed, in nested control flow too.
    std::function<void(Value, const HostTensor &)> onResult;
    /// Computes a `func.call`. Without it, the callee's body is evaluated.
    std::function<Expected<Tensors>(func::CallOp, ArrayRef<HostTensor>)> onCall;
  };

  /// `region` must outlive the result and stay as it is. The error names the
  /// layer of an op that cannot be computed.
  static Expected<std::unique_ptr<Evaluator>> create(Region &region,
                                                     Hooks hooks = {});

  /// Computes only the last `count` results of `region`, and returns those.
  static Expected<std::unique_ptr<Evaluator>> createForLast(Region &region,
                                                            size_t count);

  virtual ~Evaluator() = default;

  /// Takes and returns storage types, and frees each value after its last use.
  /// Safe to call from several threads at once.
  virtual Expected<Tensors> run(ArrayRef<HostTensor> arguments) const = 0;
};

} // namespace mlir::armedge

#endif // ARMEDGE_EXECUTION_EVALUATOR_H
