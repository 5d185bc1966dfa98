// Divides a model's outputs into the parts that are judged alone.

#ifndef ARMEDGE_MEASURE_OUTPUTPARTS_H
#define ARMEDGE_MEASURE_OUTPUTPARTS_H

#include "armedge/Analysis/Masks.h"
#include "armedge/Support/HostTensor.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::armedge {

/// An output, or one of the tensors that it joins.
struct OutputPart {
  enum class Kind {
    Values,
    /// What a sigmoid gives. All of them may rightly be next to 0.
    Probabilities,
    /// Rows of scores, of which the best names a class.
    Scores,
    /// Indices or conditions that follow from weights.
    Decisions,
    /// Integers or conditions that no weight has rounded, and so can be exact.
    Exact,
  };

  /// Of scores.
  int64_t getNumClasses() const;

  bool isCounted() const { return kind >= Kind::Decisions; }

  /// The values of this part in a tensor of the whole output.
  HostTensor select(const HostTensor &whole) const;

  size_t output = 0;
  Kind kind = Kind::Values;
  MaskBounds masks;
  /// Of the whole output.
  Shape shape;
  /// The node that computes it, or its subscripts. Both of these are empty for
  /// a whole output.
  std::string name;
  std::vector<int64_t> elements;
};

/// The parts of each output of a float function, in the order of the outputs.
std::vector<OutputPart> findOutputParts(func::FuncOp function);

/// The number of classes, if `shape` is `[classes]` or `[batch, classes]`, with
/// perhaps further dimensions of 1.
std::optional<int64_t> countClasses(ArrayRef<int64_t> shape);

} // namespace mlir::armedge

#endif // ARMEDGE_MEASURE_OUTPUTPARTS_H
