// Equivalent ways to write a layer in TOSA, of which only Vela can tell the
// better for sure.

#ifndef ARMEDGE_CONVERSION_CORE_ALTERNATIVES_H
#define ARMEDGE_CONVERSION_CORE_ALTERNATIVES_H

#include "armedge/Support/Error.h"
#include "mlir/IR/Location.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSet.h"
#include <set>

namespace mlir::armedge {

/// Each alternative gives the same numbers as the plain ops that it replaces.
enum class Alternative {
  SwapOperands,
  FoldStride,
  SpreadDepth,
  PairPixels,
  FlattenPixels,
  MergePhases,
  SplitHeads,
  JoinHeads,
  HalveRows,
  GatherTaps,
  SpreadKernel,
  TransposeByConvolution,
  CopyByConvolution,
};

/// A recipe knows whether an alternative is better as a rule. The text
/// `NAME@NODE` reverses that for one node, and `NAME` for all.
class Alternatives {
public:
  static Expected<Alternatives> parse(ArrayRef<std::string> texts);

  bool chooses(Alternative alternative, Location location, bool asARule);

  /// Returns a text for each alternative and node that was asked about, in
  /// order.
  ArrayRef<std::string> getOffered() const { return offered.getArrayRef(); }

  /// Whether no rule is to spend SRAM on speed, or break a cascade of Vela's.
  bool sparesSram = false;

private:
  llvm::StringSet<> taken;
  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>>
      offered;
};

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_CORE_ALTERNATIVES_H
