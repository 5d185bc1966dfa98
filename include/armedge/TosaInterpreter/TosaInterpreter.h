// Runs TOSA on the host; integer results equal those of Arm's reference model.

#ifndef ARMEDGE_TOSAINTERPRETER_TOSAINTERPRETER_H
#define ARMEDGE_TOSAINTERPRETER_TOSAINTERPRETER_H

#include "armedge/Support/Error.h"
#include "armedge/Support/HostTensor.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::armedge {

class TosaInterpreter {
public:
  /// Prepares weights and kernels once. `function` must outlive the result.
  static Expected<std::unique_ptr<TosaInterpreter>>
  create(func::FuncOp function);

  virtual ~TosaInterpreter() = default;

  /// Safe to call from several threads at once. int48 is held as int64.
  virtual Expected<SmallVector<HostTensor>>
  run(ArrayRef<HostTensor> inputs) const = 0;

  /// Fails like `run`, and also where a MUL or a left shift of int32 overflows.
  /// TOSA lets those wrap, but what an NPU does is unknown.
  virtual Error checkOverflows(ArrayRef<HostTensor> inputs) const = 0;
};

} // namespace mlir::armedge

#endif // ARMEDGE_TOSAINTERPRETER_TOSAINTERPRETER_H
