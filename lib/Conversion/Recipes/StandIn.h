// What Vela is given in place of a product with run-time weights: convolutions
// by zeros, and ops that take the time and the memory of the packing.

#ifndef ARMEDGE_CONVERSION_RECIPES_STANDIN_H
#define ARMEDGE_CONVERSION_RECIPES_STANDIN_H

#include "Core/TosaBuilder.h"

namespace mlir::armedge {

/// A batch of matrices, as it lies in memory.
struct Matrices {
  int64_t getOuter() const { return isTransposed ? columns : rows; }
  int64_t getInner() const { return isTransposed ? rows : columns; }
  Shape getStorageShape() const {
    return isInterleaved ? Shape{1, 1, getOuter(), count * getInner()}
                         : Shape{1, count, getOuter(), getInner()};
  }

  int64_t count, rows, columns;
  /// Whether the matrices lie side by side, as the heads of a projection do.
  bool isInterleaved = false;
  bool isTransposed = false;
  EncodedValue codes;
};

/// The two ends of one product's stand-in.
struct StandIn {
  Value streams;
  Value result;
};

/// `lhs` has signed codes and is not transposed, `rhs` has int8 about 0, and
/// `result` lacks only the value of its codes, which are the sums times
/// `factor`. `number` tells this product from the others of its function.
StandIn buildStandIn(TosaBuilder &tosa, const Matrices &lhs,
                     const Matrices &rhs, const Matrices &result, double factor,
                     int64_t number);

/// Vela does not know that the convolutions read the streams. This gives
/// `function` one more result, the scaffold, which draws on an element of each
/// product's streams and then on one of its result. Vela computes that first
/// and depth first, so it writes the streams before the convolutions, and keeps
/// them until after.
void addScaffold(func::FuncOp function, ArrayRef<StandIn> standIns,
                 const Target &target);

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_RECIPES_STANDIN_H
