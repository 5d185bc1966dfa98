// What the patterns and passes that work around Vela's faults share.

#ifndef ARMEDGE_CONVERSION_TOSAFORVELA_UTILS_WORKAROUND_H
#define ARMEDGE_CONVERSION_TOSAFORVELA_UTILS_WORKAROUND_H

#include "TosaForVela/Utils/Fusion.h"
#include "armedge/Conversion/Passes.h"
#include "armedge/Dialect/Marks.h"

namespace mlir::armedge::vela {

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

/// Rewrites `op` through `rewriter`. It builds in front of `op`, with its
/// location.
class Rebuilder : public TosaBuilder {
public:
  Rebuilder(PatternRewriter &rewriter, Operation *op, const Target &target);

  /// Builds in front of `other` from now on, with its location.
  void moveBefore(Operation *other);

  /// Slices everything, which `slice` would skip.
  Value sliceWhole(Value input);
  /// A copy of `model` that reads `input`, which may have another shape.
  tosa::RescaleOp rescaleLike(tosa::RescaleOp model, Value input);
  /// A copy of `model` whose first operands are `operands`.
  Value cloneWith(Operation *model, ValueRange operands,
                  ArrayRef<int64_t> shape);

  // A workaround returns what one of these does.

  LogicalResult decline(const char *reason) {
    return rewriter.notifyMatchFailure(op, reason);
  }
  LogicalResult replaceWith(Value result);
  LogicalResult swapOperands();
  /// Lets the owner of `use` read through `spacer`. Fails, and changes nothing,
  /// if the NPU has no such op for the type.
  LogicalResult insertSpacer(OpOperand &use, Spacer spacer);
  /// Inserts a spacer for all uses of the result of `producer`.
  LogicalResult insertSpacerAfter(Operation *producer, Spacer spacer);

  PatternRewriter &rewriter;

private:
  Operation *op;
};

/// The pattern for a function `LogicalResult(OpT, Rebuilder &)`. One that takes
/// an `Operation *` is tried on ops of any kind.
template <auto Rewrite>
struct Workaround : RewritePattern {
  using OpT =
      typename llvm::function_traits<decltype(Rewrite)>::template arg_t<0>;

  static auto getRoot() {
    if constexpr (std::is_pointer_v<OpT>)
      return MatchAnyOpTypeTag();
    else
      return OpT::getOperationName();
  }

  Workaround(MLIRContext *context, const Target &target)
      : RewritePattern(getRoot(), /*benefit=*/1, context), target(target) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    Rebuilder tosa(rewriter, op, target);
    return Rewrite(OpT(op), tosa);
  }

  const Target &target;
};

/// A pass that applies `Rewrites` if the target is an Ethos-U.
template <typename GeneratedBase, auto... Rewrites>
struct WorkaroundPass : ReportingPass<GeneratedBase> {
  using ReportingPass<GeneratedBase>::ReportingPass;

  FailureOr<Change> transform() override {
    const Target &target = getTarget(this->getOperation());
    if (!target.isEthosU())
      return Change::Unchanged;
    return rewriteWith<Workaround<Rewrites>...>(this->getOperation(), target);
  }
};

} // namespace mlir::armedge::vela

#endif // ARMEDGE_CONVERSION_TOSAFORVELA_UTILS_WORKAROUND_H
