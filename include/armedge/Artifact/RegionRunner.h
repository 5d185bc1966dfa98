// Runs one NPU region on the host, from its TOSA graph or from its binary.

#ifndef ARMEDGE_ARTIFACT_REGIONRUNNER_H
#define ARMEDGE_ARTIFACT_REGIONRUNNER_H

#include "armedge/Execution/Evaluator.h"
#include "armedge/TosaInterpreter/TosaInterpreter.h"

namespace mlir::armedge {

/// What the simulator takes for `tensors`.
SmallVector<StringRef> viewAsBytes(ArrayRef<HostTensor> tensors);

/// The tensor that the simulator has left as `bytes`, which must be as many.
HostTensor readNpuBytes(StringRef bytes, DType dtype, ArrayRef<int64_t> shape);

class RegionRunner {
public:
  using Tensors = Evaluator::Tensors;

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
};

class TosaRunner : public RegionRunner {
public:
  /// `graph` must outlive the result.
  static Expected<std::unique_ptr<TosaRunner>> create(func::FuncOp graph);

  Expected<Tensors> run(ArrayRef<HostTensor> inputs) const override {
    return interpreter->run(relabel(inputs));
  }

  /// Fails if the NPU's result for these inputs is unknown, as after an
  /// overflow.
  Error checkDefined(ArrayRef<HostTensor> inputs) const {
    return interpreter->checkOverflows(relabel(inputs));
  }

private:
  Tensors relabel(ArrayRef<HostTensor> inputs) const;

  FunctionType type;
  std::unique_ptr<TosaInterpreter> interpreter;
};

} // namespace mlir::armedge

#endif // ARMEDGE_ARTIFACT_REGIONRUNNER_H
