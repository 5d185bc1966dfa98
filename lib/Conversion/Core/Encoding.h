// What the numbers in a TOSA tensor stand for.

#ifndef ARMEDGE_CONVERSION_CORE_ENCODING_H
#define ARMEDGE_CONVERSION_CORE_ENCODING_H

#include "armedge/Dialect/Types.h"
#include "armedge/Support/Target.h"
#include <cmath>

namespace mlir::armedge {

/// `real = (code - zeroPoint) * scale`. Floats and plain integers have a scale
/// of 1, so one recipe serves them all.
struct Encoding {
  /// The type is one of the armedge dialect, for `target`. An integer target
  /// holds a bool as an int8 of 0 or 1, since the U55 has no bools.
  static Encoding of(Type type, const Target &target);

  bool isFloat() const { return isa<FloatType>(storage); }
  int64_t getBits() const { return storage.getIntOrFloatBitWidth(); }
  int64_t getMinCode() const {
    return isUnsigned ? 0 : llvm::minIntN(getBits());
  }
  int64_t getMaxCode() const {
    return isUnsigned ? llvm::maxUIntN(getBits()) : llvm::maxIntN(getBits());
  }

  /// The largest magnitude that the codes can stand for.
  double getReach() const {
    return scale * std::max(getMaxCode() - zeroPoint, zeroPoint - getMinCode());
  }

  /// The nearest code, saturated. NaN counts as 0.
  double encode(double real) const {
    if (isFloat())
      return real;
    double steps = std::isnan(real) ? 0 : std::nearbyint(real / scale);
    return std::clamp<double>(steps + zeroPoint, getMinCode(), getMaxCode());
  }
  double decode(double code) const { return (code - zeroPoint) * scale; }

  /// Returns the int8 encoding of a uint8's real numbers.
  Encoding asSigned() const { return {storage, scale, zeroPoint - 128}; }

  bool operator==(const Encoding &) const = default;

  /// Signless, also where the codes are unsigned.
  Type storage;
  double scale = 1;
  int64_t zeroPoint = 0;
  bool isUnsigned = false;
};

/// A TOSA tensor with its meaning.
struct EncodedValue {
  /// Another tensor with the same meaning.
  EncodedValue with(Value other) const { return {other, encoding}; }
  ArrayRef<int64_t> getShape() const { return armedge::getShape(value); }

  Value value;
  Encoding encoding;
};

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_CORE_ENCODING_H
