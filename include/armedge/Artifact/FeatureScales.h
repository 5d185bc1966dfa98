// The encoding of an input that has a scale and a zero point for each feature.

#ifndef ARMEDGE_ARTIFACT_FEATURESCALES_H
#define ARMEDGE_ARTIFACT_FEATURESCALES_H

#include "armedge/Support/HostTensor.h"

#include <vector>

namespace mlir::armedge {

/// No quantized type can say this, since the zero points may lie far outside
/// the codes.
struct FeatureScales {
  /// Whether these can encode a tensor of `shape` as `dtype`.
  bool fit(ArrayRef<int64_t> shape, DType dtype) const;

  /// `values` have their features on `axis`, as do the codes.
  HostTensor quantize(const HostTensor &values, DType dtype) const;

  /// How many elements in a row belong to one feature, in a tensor of `shape`.
  int64_t getStride(ArrayRef<int64_t> shape) const {
    return countElements(shape.drop_front(axis + 1));
  }

  /// The same scales for the tensor after `permute(order)`.
  FeatureScales permuted(ArrayRef<int64_t> order) const;

  /// This can follow a tensor's name and shape.
  std::string describe() const;

  int64_t axis = 0;
  std::vector<double> scales;
  std::vector<int64_t> zeroPoints;
};

} // namespace mlir::armedge

#endif // ARMEDGE_ARTIFACT_FEATURESCALES_H
