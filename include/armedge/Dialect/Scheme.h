// How an op is quantized, and the mark that records it.

#ifndef ARMEDGE_DIALECT_SCHEME_H
#define ARMEDGE_DIALECT_SCHEME_H

#include "armedge/Support/Error.h"

namespace mlir {
class Attribute;
class Operation;
} // namespace mlir

namespace mlir::armedge {

struct Scheme {
  static constexpr double kLargestStep = 4;

  /// Reads "int8", "a16w8 per-tensor", "float" and the like.
  static Expected<Scheme> parse(StringRef text);

  std::string str() const;
  bool isFloat() const { return activationBits == 0; }
  bool operator==(const Scheme &) const = default;

  int64_t activationBits = 8;
  int64_t weightBits = 8;
  bool perChannel = true;
  /// Two of every four neighbouring weights are zero.
  bool isSparse = false;
  /// If not 0, the weight's step is no finer than this share of its root mean
  /// square, and nothing is clipped.
  double step = 0;
  /// If not 0, a linear layer becomes two, with this many features between.
  int64_t rank = 0;
};

/// On an op, argument or result: the scheme that a rule gave it. On the module:
/// the global scheme, which holds wherever there is no mark. It is a string,
/// which the dialect verifies.
inline constexpr StringLiteral kSchemeMark = "armedge.scheme";

/// The scheme that a mark holds, if there is a mark.
std::optional<Scheme> readSchemeMark(Attribute mark);

/// The scheme of the module around `op`.
Scheme getGlobalScheme(Operation *op);

/// The op's own scheme, or else the global one.
Scheme getScheme(Operation *op);

} // namespace mlir::armedge

#endif // ARMEDGE_DIALECT_SCHEME_H
