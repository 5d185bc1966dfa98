// A tensor seen as rows, for the ops that work along some of its axes.

#ifndef ARMEDGE_CONVERSION_CORE_ROWS_H
#define ARMEDGE_CONVERSION_CORE_ROWS_H

#include "Core/Lowering.h"

namespace mlir::armedge {

/// A tensor with some of its axes merged into one.
struct Rows {
  /// Keeps the tensor's present order if `axes` are neighbours in it. If they
  /// are not, or with `asLastAxis`, they move to the end.
  static Rows of(Value value, ArrayRef<int64_t> axes, Lowering &lowering,
                 bool asLastAxis);

  int64_t getLength() const { return tensor.getShape()[axis]; }

  Shape order;
  EncodedValue tensor;
  /// The merged axis of `tensor`.
  int64_t axis;
};

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_CORE_ROWS_H
