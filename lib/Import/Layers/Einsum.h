// Sums of products in Einstein's notation, for every importer.

#ifndef ARMEDGE_IMPORT_LAYERS_EINSUM_H
#define ARMEDGE_IMPORT_LAYERS_EINSUM_H

#include "Core/NodeBuilder.h"

namespace mlir::armedge {

/// A tensor with a label on each axis: a letter's code, or under an ellipsis
/// the negative distance from its end.
struct EinsumTerm {
  bool has(int64_t label) const { return llvm::is_contained(labels, label); }
  int64_t getAxis(int64_t label) const {
    return llvm::find(labels, label) - labels.begin();
  }

  Value value;
  Shape labels;
};

/// The labels of one term of an equation.
Shape parseLabels(StringRef text, int64_t numUnderEllipsis);

/// The product of `terms`, summed over all labels but those of `output`.
Value contractTerms(NodeBuilder &node, ArrayRef<EinsumTerm> terms,
                    const Shape &output);

/// `isView` is set to whether the result only rearranges one operand.
Value einsum(NodeBuilder &node, StringRef equation, ArrayRef<Value> operands,
             bool *isView = nullptr);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_LAYERS_EINSUM_H
