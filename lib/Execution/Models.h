// What the families of evaluation models and the evaluator have in common.

#ifndef ARMEDGE_EXECUTION_MODELS_H
#define ARMEDGE_EXECUTION_MODELS_H

#include "armedge/Execution/Evaluator.h"
#include "armedge/Support/Error.h"

namespace mlir::armedge {

/// Real values that fit the op's operand types. Unless the op works element by
/// element, those types and the result's are static.
using Operands = ArrayRef<HostTensor>;

/// Null where an optional operand is absent.
inline HostTensor getOptional(Operands operands, size_t index) {
  return index < operands.size() ? operands[index] : HostTensor();
}

inline ArrayRef<int64_t> getSpatialSize(Value value) {
  return getShape(value).drop_front(2);
}

/// Dynamic shapes escape the verifier, so evaluation checks them.
Error checkBroadcast(Operands operands);

namespace detail {
template <typename Result, typename OpT>
OpT getEvaluatedOp(Result (*)(OpT, Operands));

template <auto Function, typename OpT = decltype(getEvaluatedOp(Function))>
struct EvaluationModel
    : EvaluationInterface::ExternalModel<EvaluationModel<Function, OpT>, OpT> {
  static void attach(MLIRContext &context) {
    OpT::template attachInterface<EvaluationModel>(context);
  }
  Expected<HostTensor> evaluate(Operation *op, Operands operands) const {
    return Expected<HostTensor>(Function(cast<OpT>(op), operands));
  }
};
} // namespace detail

/// Each function takes an op and its Operands, and returns a tensor or an
/// Expected one. evaluateOp converts it to the result's element type.
template <auto... Functions>
void attachEvaluations(MLIRContext &context) {
  (detail::EvaluationModel<Functions>::attach(context), ...);
}

void attachBinaryEvaluations(MLIRContext &context);
void attachConstantEvaluations(MLIRContext &context);
void attachIndexingEvaluations(MLIRContext &context);
void attachLinearEvaluations(MLIRContext &context);
void attachMovementEvaluations(MLIRContext &context);
void attachPoolingEvaluations(MLIRContext &context);
void attachReductionEvaluations(MLIRContext &context);
void attachUnaryEvaluations(MLIRContext &context);

/// Says that the user's layer cannot be computed, and why.
Error makeLayerError(Operation *op, const Twine &problem);

/// An op that the host can compute, with what need be looked up only once.
class PreparedOp {
public:
  /// Fails for an op that can be computed for no operands at all.
  static Expected<PreparedOp> create(Operation *op);

  /// The operands must be known to fit their types.
  Expected<HostTensor> evaluate(ArrayRef<HostTensor> operands) const;

private:
  explicit PreparedOp(Operation *op);
  Expected<HostTensor> computeCodes(ArrayRef<HostTensor> operands) const;

  Operation *op;
  /// Null for a cast of storage.
  EvaluationInterface model;
  DType dtype;
  ArrayRef<int64_t> shape;
  bool readsCodes;
  bool givesCodes;
};

/// The tensors must have the storage dtypes and the shapes of `values`.
Error checkTensors(ArrayRef<HostTensor> tensors, ValueRange values);

} // namespace mlir::armedge

#endif // ARMEDGE_EXECUTION_MODELS_H
