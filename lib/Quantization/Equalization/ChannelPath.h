// Finds where cross-layer equalization applies: it follows the channels of a
// result to the weighted ops that read them.

#ifndef ARMEDGE_QUANTIZATION_EQUALIZATION_CHANNELPATH_H
#define ARMEDGE_QUANTIZATION_EQUALIZATION_CHANNELPATH_H

#include "Equalization/Gate.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::armedge {

/// A tensor, and the axis along which its channels lie.
using Channels = std::pair<Value, int64_t>;

/// The tensors whose channels can each be multiplied by a positive factor: the
/// producer and the readers have stored weights to take it.
struct ChannelPath {
  /// The path that starts at `producer`, if one does. It is plain unless it
  /// `mayCross`.
  static std::optional<ChannelPath> startingAt(Operation *producer,
                                               bool mayCross);

  /// A plain path has no gate, no product and no branch.
  bool isPlain() const;

  bool contains(Channels channels) const;

  /// How many more passes over a tensor the NPU makes once the path is scaled.
  int64_t countAddedPasses() const;

  /// The tensor that is rounded first: after a clamp, if one comes first.
  Channels getTensor() const;

  /// The largest factor up to `factor` that the added ops can undo exactly.
  double roundFactor(double factor) const;

  /// Multiplies each channel by its factor, and has the readers divide by it.
  /// The argument of a gated activation is cut at `floor` after that.
  void scale(ArrayRef<double> factors, double floor = -INFINITY) const;

  struct Tensor {
    Channels channels;
    /// The position in `tensors` of the one that this is computed from.
    std::optional<size_t> source;
    /// Whether it gets codes of its own, and so adds noise.
    bool isRounded = false;
    /// Whether it is a mean or a sum, in which earlier noise cancels.
    bool isAverage = false;
    bool isProduct = false;
    /// The activation that computes it, if that needs a gate.
    std::optional<Gate> gate;
    /// The uses that can take no factor. A product undoes it for them.
    SmallVector<OpOperand *, 0> branches;
  };

  struct Reader {
    WeightedOpInterface op;
    /// The position in `tensors` of its input.
    size_t input;

    Channels getResult() const {
      return {op->getResult(0), WeightedOpInterface(op).getChannelAxis()};
    }
  };

  /// A magnitude, other than 0, at which a clamp on the way cuts.
  struct Cut {
    Channels result;
    double bound;
  };

  Operation *producer;
  /// The producer's result comes first.
  SmallVector<Tensor, 0> tensors;
  SmallVector<Reader> readers;
  SmallVector<Cut, 1> cuts;
};

/// Folds each hardsigmoid into the weighted op before it and a clamp, which a
/// path can follow. Returns whether there was one.
bool turnHardsigmoidsIntoClamps(func::FuncOp function);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_EQUALIZATION_CHANNELPATH_H
