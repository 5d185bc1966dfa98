// Equivalent TOSA forms, of which only Vela can tell the better for sure.

#ifndef ARMEDGE_CONVERSION_CORE_ALTERNATIVES_H
#define ARMEDGE_CONVERSION_CORE_ALTERNATIVES_H

#include "armedge/Support/Error.h"
#include "mlir/IR/Location.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSet.h"
#include <set>

namespace mlir::armedge {

/// Each gives the same numbers as the plain form whose place it takes.
enum class Form {
  SwapOperands,
  FoldStride,
  SpreadDepth,
  PairPixels,
  FlattenPixels,
  MergePhases,
  SplitHeads,
  JoinHeads,
  HalveRows,
  TransposeByConvolution,
  CopyByConvolution,
};

/// A recipe knows whether a form is better as a rule. An alternative, written
/// `FORM@NODE`, reverses that for one node, or as `FORM` for all.
class Alternatives {
public:
  static Expected<Alternatives> parse(ArrayRef<std::string> texts);

  bool chooses(Form form, Location location, bool asARule);

  /// One for each form and node that has been asked about, in that order.
  ArrayRef<std::string> getOffered() const { return offered.getArrayRef(); }

private:
  llvm::StringSet<> taken;
  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>>
      offered;
};

} // namespace mlir::armedge

#endif // ARMEDGE_CONVERSION_CORE_ALTERNATIVES_H
