// Making and finding observers, and the types that they record.

#ifndef ARMEDGE_QUANTIZATION_OBSERVERS_H
#define ARMEDGE_QUANTIZATION_OBSERVERS_H

#include "armedge/Analysis/Range.h"
#include "armedge/Dialect/Ops.h"
#include "armedge/Quantization/Rules.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::armedge {

/// On an int8 observer: the graph shows that its tensor needs 16 bits, for the
/// reason that this string gives the user.
inline constexpr StringLiteral kNeedsInt16Mark = "armedge.needs_int16";

/// The layout of an observer's codes, whatever their scale.
struct QuantSpec {
  static QuantSpec of(ObserveOp observer);
  static QuantSpec forActivations(int64_t bits) { return {bits, bits > 8}; }
  static QuantSpec forWeights(const Scheme &scheme, int64_t channelAxis);

  bool operator==(const QuantSpec &) const = default;
  /// Such as "int8" or "int4 per channel".
  std::string str() const;

  int64_t bits;
  bool symmetric;
  std::optional<int64_t> axis;
};

/// Builds observers whose names are unique in a function.
class ObserverBuilder {
public:
  explicit ObserverBuilder(func::FuncOp function);

  /// An observer right after `value`, as yet without users.
  ObserveOp create(Value value, const QuantSpec &spec);

  /// As `create`, unless `value` has an observer of that spec.
  ObserveOp getOrCreate(Value value, const QuantSpec &spec);

  bool hasCreatedAny() const { return createdAny; }

private:
  std::string chooseName(Value value);

  func::FuncOp function;
  llvm::StringSet<> names;
  llvm::StringMap<unsigned> lastSuffix;
  bool createdAny = false;
};

/// The observer that is the only user of `value`, if one is.
ObserveOp getSoleObserver(Value value);

/// The op that takes the result of `op` before it is rounded, if any: a clamp,
/// or a batch norm that is folded once training is over.
Operation *getFusedUser(Operation *op);

/// The observer that gives the result of `op` its type, after any fused users.
ObserveOp getResultObserver(Operation *op);

/// Whether `op` will compute on codes: observers stand all around it.
bool isAnnotated(Operation *op);

/// Whether `observer` is that of a stored tensor, and feeds weights alone.
bool observesWeight(ObserveOp observer);

/// The observers that share one type. The first is the root.
using ObserverGroup = SmallVector<ObserveOp, 2>;

/// In the order of their roots. Fails if a `shares` names no earlier observer.
FailureOr<std::vector<ObserverGroup>> getObserverGroups(func::FuncOp function);

/// Sets `kNeedsInt16Mark` on those of `observers` that are narrower. `reason`
/// is a clause that can follow "since".
void markNeedsInt16(ArrayRef<ObserveOp> observers, const Twine &reason);

/// The type that some observer of `group` has been given, or null.
Type findRecordedType(ArrayRef<ObserveOp> group);

/// The reals that the codes of an activation span.
Range getReach(const QuantParams &params);
inline Range getReach(Type type) { return getReach(QuantParams::of(type)); }

/// Codes that span `range`, widened to include 0.
QuantParams getParamsForRange(const QuantSpec &spec, Range range);

/// Symmetric codes with the given scale, or one scale for each channel.
QuantParams getSymmetricParams(const QuantSpec &spec, ArrayRef<double> scales);

inline Type getTypeForRange(const QuantSpec &spec, Range range,
                            MLIRContext *context) {
  return getQuantizedType(getParamsForRange(spec, range), context);
}

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_OBSERVERS_H
