// Runs one NPU region on the host, from its TOSA graph or from its binary.

#ifndef ARMEDGE_ARTIFACT_REGIONRUNNER_H
#define ARMEDGE_ARTIFACT_REGIONRUNNER_H

#include "armedge/Execution/Evaluator.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::armedge {

class RegionRunner {
public:
  using Tensors = Evaluator::Tensors;

  /// `graph` must outlive the result.
  static Expected<std::unique_ptr<RegionRunner>> ofTosa(func::FuncOp graph);

  struct ResultType {
    DType dtype;
    Shape shape;
  };

  /// `binary` is a container. The simulator's errors pass through, here and
  /// from `run`.
  static Expected<std::unique_ptr<RegionRunner>>
  ofBinary(StringRef binary, int64_t fastScratchBytes, StringRef target,
           ArrayRef<ResultType> results);

  virtual ~RegionRunner() = default;

  /// TOSA's integers are signless, so an input may have either sign, and the
  /// results are signed. Safe to call from several threads at once.
  virtual Expected<Tensors> run(ArrayRef<HostTensor> inputs) const = 0;

  /// Fails if the NPU's result for these inputs is unknown, as after an
  /// overflow.
  virtual Error checkDefined(ArrayRef<HostTensor> inputs) const {
    return run(inputs).takeError();
  }
};

} // namespace mlir::armedge

#endif // ARMEDGE_ARTIFACT_REGIONRUNNER_H
