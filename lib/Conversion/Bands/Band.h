// Which rows of its operands a TOSA op reads for some rows of its result, and
// the op that computes only those.

#ifndef ARMEDGE_CONVERSION_BANDS_BAND_H
#define ARMEDGE_CONVERSION_BANDS_BAND_H

#include "TosaForVela/Utils/Workaround.h"

namespace mlir::armedge::bands {

/// The rows from `first` to `end` along an axis, or else the whole tensor.
struct Band {
  static Band ofAll(Value value, int64_t axis, int64_t groups = 1) {
    return {axis, groups, 0, armedge::getShape(value)[axis] / groups};
  }

  bool isWhole() const { return axis < 0; }
  bool isEmpty() const { return !isWhole() && first >= end; }
  bool isCutLike(const Band &other) const {
    return axis == other.axis && groups == other.groups;
  }
  Band withRows(int64_t newFirst, int64_t newEnd) const {
    return {axis, groups, newFirst, newEnd};
  }
  Shape getShape(Value value) const;

  int64_t axis = -1;
  /// A reshape may merge the axis with those before it, such as rows with
  /// heads. It then has so many equal parts, and the band lies in each.
  int64_t groups = 1;
  int64_t first = 0, end = 0;
};

struct Reach {
  /// At least the rows that were asked for.
  Band computed;
  SmallVector<Band, 5> operands;
};

/// How a convolution or pool moves along one axis.
struct Sliding {
  /// None for any other op or axis.
  static std::optional<Sliding> of(Operation *op, int64_t axis);

  int64_t span = 1, stride = 1, before = 0, after = 0;
};

/// None if `op` cannot be cut that way, whichever the rows.
std::optional<Reach> findReach(Operation *op, Band needed);

/// `operands` hold just what `reach` reads of each, and are null for nothing.
Value computeBand(vela::Rebuilder &tosa, Operation *op, const Reach &reach,
                  ArrayRef<Value> operands);

/// The rows `wanted` of `part`, which holds the rows `held` of a tensor.
Value narrowBand(TosaBuilder &tosa, Value part, Band held, Band wanted);

} // namespace mlir::armedge::bands

#endif // ARMEDGE_CONVERSION_BANDS_BAND_H
