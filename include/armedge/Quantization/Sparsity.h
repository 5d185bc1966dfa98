// 2:4 sparsity: which layers can have it, and which weights it takes.

#ifndef ARMEDGE_QUANTIZATION_SPARSITY_H
#define ARMEDGE_QUANTIZATION_SPARSITY_H

#include "armedge/Dialect/Ops.h"

namespace mlir::armedge {

class ObserverBuilder;

/// On a weighted op, from annotation to lowering: its weight is sparse, or will
/// be once it is rounded. The integer is the pattern's stride.
inline constexpr StringLiteral kSparseMark = "armedge.sparse";

/// The U85 skips zeros where each four neighbouring input channels of a tap
/// have two of them. Here the weight counts as `[any, channels, stride]`, and
/// the groups of four lie along the middle axis.
struct SparsePattern {
  static constexpr int64_t kGroupSize = 4, kKept = 2;

  /// The one that suits the order in which the NPU will hold the input of `op`,
  /// which must be able to be sparse.
  static SparsePattern chooseFor(WeightedOpInterface op);

  /// The one that `op` is marked with. A weight's observer has its readers'.
  static std::optional<SparsePattern> of(Operation *op);

  void mark(Operation *op) const;

  /// The positions among `channels * stride` weights, group by group. Where the
  /// last channels do not fill a group, -1 does.
  std::vector<int64_t> listGroups() const;

  /// Floats: 1 for the two largest weights of each group, and 0 for the others.
  HostTensor chooseMask(const HostTensor &weights) const;

  /// A copy of `weights` with only the two largest of each group.
  HostTensor prune(const HostTensor &weights) const;

  int64_t channels;
  int64_t stride;
};

/// Why the target cannot run `op` sparse, as a clause that can follow "since".
/// Empty if it can. The op's scheme plays no part.
StringRef getReasonToStayDense(WeightedOpInterface op);

/// Marks the annotated ops whose schemes ask for it, and that can be sparse.
/// The readers of one observer then have one pattern, or none.
void markSparseOps(func::FuncOp function, ObserverBuilder &observers);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_SPARSITY_H
