// What the patterns and passes that work around Vela's faults share.

#ifndef ARMEDGE_CONVERSION_TOSAFORVELA_UTILS_WORKAROUND_H
#define ARMEDGE_CONVERSION_TOSAFORVELA_UTILS_WORKAROUND_H

#include "Core/TosaBuilder.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Pass/ReportingPass.h"

namespace mlir::armedge::vela {

/// A pattern that knows its target.
template <typename OpT>
struct Workaround : OpRewritePattern<OpT> {
  Workaround(MLIRContext *context, const Target &target)
      : OpRewritePattern<OpT>(context), target(target) {}

  const Target &target;
};

/// This one matches ops of any kind.
template <>
struct Workaround<Operation *> : RewritePattern {
  Workaround(MLIRContext *context, const Target &target)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/1, context),
        target(target) {}

  const Target &target;
};

/// Applies `Patterns` if the target of `module` is an Ethos-U.
template <typename... Patterns>
FailureOr<Change> workAround(ModuleOp module) {
  const Target &target = getTarget(module);
  if (!target.isEthosU())
    return Change::Unchanged;
  return rewriteWith<Patterns...>(module, target);
}

/// Builds in front of `op`, with its location, and tells `rewriter` about it.
class Rebuilder : public TosaBuilder {
public:
  Rebuilder(PatternRewriter &rewriter, Operation *op, const Target &target);

  /// Slices everything, which `slice` would skip.
  Value sliceWhole(Value input);

  /// A copy of `op` that reads `input`, which may have another shape.
  tosa::RescaleOp rescaleLike(tosa::RescaleOp op, Value input);

  /// A copy of `op` whose first operands are `operands`.
  Value cloneWith(Operation *op, ValueRange operands, ArrayRef<int64_t> shape);

private:
  static Alternatives &getNoAlternatives();
};

/// What may stand between a tensor and its reader without changing a value.
enum class Spacer {
  /// Vela keeps it, and lets it read a slice before it in place.
  Copy,
  /// A slice of the whole tensor. Its result is a new tensor to Vela's early
  /// rewrites, and then mostly moves into its reader at no cost.
  WholeSlice,
  /// A clamp to the type's range, which no RESCALE is fused into. It runs as a
  /// part of the op before it where it can. For int32 it is a copy.
  Clamp,
};

/// Lets the owner of `use` read through `spacer`. Fails, and changes nothing,
/// if the NPU has no such op for the type.
LogicalResult insertSpacer(PatternRewriter &rewriter, OpOperand &use,
                           Spacer spacer, const Target &target);

void swapOperands(PatternRewriter &rewriter, Operation *op);

/// Inserts a spacer for all uses of the result of `op`.
LogicalResult insertSpacerAfter(PatternRewriter &rewriter, Operation *op,
                                Spacer spacer, const Target &target);

} // namespace mlir::armedge::vela

#endif // ARMEDGE_CONVERSION_TOSAFORVELA_UTILS_WORKAROUND_H
