// Refuses the samples on which PyTorch would raise an error for an index. The
// NPU cannot, and picks the nearest end instead.

#ifndef ARMEDGE_MEASURE_INDEXCHECKER_H
#define ARMEDGE_MEASURE_INDEXCHECKER_H

#include "armedge/Artifact/StoredProgram.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Execution/Evaluator.h"

namespace mlir::armedge {

/// Runs only that part of the float graph which computes indices. A model
/// without a float graph passes every check.
class IndexChecker {
public:
  explicit IndexChecker(const CompiledModel &model);

  /// The samples go on from those of the last call that succeeded.
  Error check(const Samples &samples);

  /// Gives the state its first value again.
  void reset();

private:
  struct Index {
    Layer layer;
    int64_t least, size;
    /// This names the inputs and the state that it comes from.
    std::string sources;
  };

  std::unique_ptr<StoredProgram> program;
  /// It returns the indices, and then the next state.
  OwningOpRef<func::FuncOp> function;
  std::unique_ptr<Evaluator> evaluator;
  std::vector<Index> indices;
  Sample state;
};

} // namespace mlir::armedge

#endif // ARMEDGE_MEASURE_INDEXCHECKER_H
