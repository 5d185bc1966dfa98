// RNNs, GRUs and LSTMs, for every importer.

#ifndef ARMEDGE_IMPORT_LAYERS_RECURRENT_H
#define ARMEDGE_IMPORT_LAYERS_RECURRENT_H

#include "Core/NodeBuilder.h"

namespace mlir::armedge {

enum class CellKind { Tanh, Relu, Gru, Lstm };

/// The hidden state, and for an LSTM the cell state after it.
using CellState = SmallVector<Value, 2>;

/// A linear layer in parts. An LSTM's has one for each gate, which then has a
/// range of its own and lets the NPU fuse its activation. Gates are in
/// PyTorch's order: input, forget, candidate, output; or reset, update,
/// candidate.
struct GateLayer {
  /// The gates are stacked along axis 0. `bias` may be null.
  GateLayer(NodeBuilder &node, CellKind kind, Value weight, Value bias);
  /// A weight and a bias for each part.
  explicit GateLayer(ArrayRef<std::pair<Value, Value>> parts) : parts(parts) {}

  SmallVector<Value> apply(NodeBuilder &node, Value input) const;

  SmallVector<std::pair<Value, Value>> parts;
};

/// The kinds of value inside an LSTM.
enum class CellValue { FromInput, FromState, Sum, Activated, Memory, Hidden };

/// One direction of one layer. Features lie on the last axis.
struct Cell {
  /// `fromInputs` is what `inputLayer` gives for this step.
  CellState step(ArrayRef<Value> fromInputs, const CellState &state) const;

  /// Unrolls the cell over the axis `time`, which the states keep with size 1.
  Value run(Value input, int64_t time, bool backwards, CellState &state) const;

  NodeBuilder &node;
  CellKind kind;
  GateLayer inputLayer, hiddenLayer;
  /// An LSTM's `proj_size` makes its hidden state narrower.
  Value projection;
  /// Whether a GRU resets its state before the linear layer, and not after.
  bool resetsFirst = false;
  /// If positive, it bounds an LSTM's cell state.
  double memoryLimit = 0;
  /// An LSTM that brings its scales rounds each of its values with this.
  std::function<Value(Value, CellValue)> round = [](Value value, CellValue) {
    return value;
  };
};

/// Refuses the node unless it may unroll to so many steps.
bool requireSteps(NodeBuilder &node, int64_t numSteps);

} // namespace mlir::armedge

#endif // ARMEDGE_IMPORT_LAYERS_RECURRENT_H
