// How a layer's weights absorb factors and offsets per channel.

#ifndef ARMEDGE_LEGALIZATION_UTILS_AFFINEFOLDING_H
#define ARMEDGE_LEGALIZATION_UTILS_AFFINEFOLDING_H

#include "armedge/Dialect/ChannelAffine.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::armedge {

/// A float convolution or linear layer whose weight and bias are stored.
class WeightedLayer {
public:
  static std::optional<WeightedLayer> of(Operation *op);

  /// The layer that computes `value` for a single user.
  static std::optional<WeightedLayer> before(Value value);

  Value getResult() const { return op->getResult(0); }
  int64_t getChannelAxis() const;
  bool isObserved() const;

  /// Takes the place of `user`, which applies `affine` to the layer's result.
  void absorbUser(Operation *user, const ChannelAffine &affine,
                  PatternRewriter &rewriter);

  /// Makes a linear layer apply `affine` to its input first.
  void absorbInputAffine(const ChannelAffine &affine,
                         PatternRewriter &rewriter);

private:
  explicit WeightedLayer(Operation *op) : op(op) {}

  int64_t getNumChannels() const;
  ParameterOp getWeight() const;
  SmallVector<double> getBias() const;
  int64_t getChannelOfKernel(int64_t kernel) const;
  void update(const HostTensor &weights, ArrayRef<double> bias,
              PatternRewriter &rewriter);

  Operation *op;
};

/// Whether float32 can hold all of `values`.
bool allFinite(ArrayRef<double> values);

/// The finite values of a stored tensor, one for each position on `axis` of a
/// tensor of `shape`, if it broadcasts against that and varies no further.
std::optional<SmallVector<double>>
getChannelValues(Value stored, ArrayRef<int64_t> shape, int64_t axis);

} // namespace mlir::armedge

#endif // ARMEDGE_LEGALIZATION_UTILS_AFFINEFOLDING_H
