#include "Core/Recipes.h"
#include "Operators/Operators.h"
#include "armedge/Support/Limits.h"

namespace mlir::armedge {

namespace {
enum class CellKind { Tanh, Relu, Gru, Lstm };

/// The hidden state, and for an LSTM the cell state after it.
using State = SmallVector<Value, 2>;

/// A linear layer in parts. An LSTM's has one for each gate, which then has a
/// range of its own and lets the NPU fuse its activation.
struct GateLayer {
  GateLayer(Call &call, CellKind kind, Value weight, Value bias) {
    int64_t count = kind == CellKind::Lstm ? 4 : 1;
    auto getGate = [&](Value all, int64_t index) {
      return all && count > 1 ? getPart(call, all, 0, index, count) : all;
    };
    for (int64_t index : llvm::seq(count))
      parts.push_back({getGate(weight, index), getGate(bias, index)});
  }

  SmallVector<Value> apply(Call &call, Value input) const {
    SmallVector<Value> results;
    for (auto [weight, bias] : parts)
      results.push_back(call.linear(input, weight, bias));
    return results;
  }

  SmallVector<std::pair<Value, Value>> parts;
};

/// One direction of one layer. Features lie on the last axis.
struct Cell {
  /// `fromInputs` is what `inputLayer` gives for this step.
  State step(ArrayRef<Value> fromInputs, const State &state) const;

  Call &call;
  CellKind kind;
  GateLayer inputLayer, hiddenLayer;
  /// An LSTM's `proj_size` makes its hidden state narrower.
  Value projection;
};
} // namespace

State Cell::step(ArrayRef<Value> fromInputs, const State &state) const {
  auto sigmoid = [&](Value x) { return call.unary(UnaryKind::sigmoid, x); };
  auto tanh = [&](Value x) { return call.unary(UnaryKind::tanh, x); };
  SmallVector<Value> fromState = hiddenLayer.apply(call, state.front());

  if (kind == CellKind::Gru) {
    Value projected = fromInputs.front(), recurrent = fromState.front();
    int64_t width = call.getStaticSize(recurrent, -1) / 3;
    auto getBothGates = [&](Value x) {
      return call.slice(x, getRank(x) - 1, 0, 2 * width);
    };
    Value fromInput = getBothGates(projected);
    Value gates = sigmoid(add(call, fromInput, getBothGates(recurrent)));
    Value reset = getPart(call, gates, -1, 0, 2);
    Value recalled = multiply(call, reset, getPart(call, recurrent, -1, 2, 3));
    Value candidate =
        tanh(add(call, getPart(call, projected, -1, 2, 3), recalled));
    Value update = getPart(call, gates, -1, 1, 2);
    Value kept =
        multiply(call, update, subtract(call, state.front(), candidate));
    return {add(call, candidate, kept)};
  }

  auto getGate = [&](int64_t index) {
    return add(call, fromState[index], fromInputs[index]);
  };
  if (kind != CellKind::Lstm)
    return {kind == CellKind::Tanh ? tanh(getGate(0))
                                   : call.clamp(getGate(0), 0, std::nullopt)};
  Value input = sigmoid(getGate(0)), forget = sigmoid(getGate(1));
  Value candidate = tanh(getGate(2)), output = sigmoid(getGate(3));
  Value kept = multiply(call, forget, state.back());
  Value memory = add(call, kept, multiply(call, input, candidate));
  Value hidden = multiply(call, output, tanh(memory));
  return {projection ? call.linear(hidden, projection) : hidden, memory};
}

static BuildFunction singleStep(CellKind kind) {
  return [kind](Call &call) {
    Cell cell{call,
              kind,
              {call, kind, call.tensor("w_ih"), call.optionalTensor("b_ih")},
              {call, kind, call.tensor("w_hh"), call.optionalTensor("b_hh")}};
    Results results;
    results.append(cell.step(cell.inputLayer.apply(call, call.tensor(0)),
                             State(call.tensors("hx"))));
    return results;
  };
}

/// Unrolls `cell` over the axis `time`, which the states keep with size 1.
static Value runSequence(const Cell &cell, Value input, int64_t time,
                         bool backwards, State &state) {
  Call &call = cell.call;
  SmallVector<Value> projected = cell.inputLayer.apply(call, input);
  SmallVector<Value> outputs(call.getStaticSize(input, time));
  for (int64_t index : llvm::seq(outputs.size())) {
    int64_t step = backwards ? outputs.size() - 1 - index : index;
    SmallVector<Value> fromInputs;
    for (Value allSteps : projected)
      fromInputs.push_back(call.slice(allSteps, time, step, step + 1));
    state = cell.step(fromInputs, state);
    outputs[step] = state.front();
  }
  return call.concat(outputs, time);
}

static Value joinIfSeveral(Call &call, ArrayRef<Value> parts, int64_t axis) {
  return parts.size() == 1 ? parts.front() : call.concat(parts, axis);
}

static Results buildLayers(Call &call, CellKind kind) {
  if (call.has("batch_sizes"))
    return call.refuse("its sequences are packed; pass them padded instead");
  Value sequence = call.tensor(0);
  int64_t time = call.flag("batch_first"),
          numLayers = call.integer("num_layers");
  int64_t numDirections = 1 + call.flag("bidirectional");
  int64_t numCells = numLayers * numDirections;
  int64_t numSteps = call.getStaticSize(sequence, time) * numCells;
  bool hasBiases = call.flag("has_biases");
  size_t numWeights = hasBiases ? 4 : 2;
  SmallVector<Value> initial = call.tensors("hx"),
                     parameters = call.tensors("params");
  if (!call.require(
          numSteps > 0 && numSteps <= kMaxUnrolledSteps,
          "it unrolls to " + Twine(numSteps) + " steps, but the limit is " +
              Twine(kMaxUnrolledSteps) +
              "; run it on shorter pieces and pass its state along") ||
      !call.require(parameters.size() / numCells >= numWeights &&
                        initial.size() == 1 + (kind == CellKind::Lstm),
                    "its weights or states do not fit its layers"))
    return {};

  // PyTorch stacks the states along axis 0, and here axis `time` has size 1.
  auto swapBatch = [&](Value state) {
    if (time == 0 || !call.requireRank(state, 3))
      return state;
    Sizes sizes = call.getSizes(state);
    std::swap(sizes[0], sizes[1]);
    return reshapeTo(call, state, sizes);
  };
  double dropout = call.real("dropout") * call.flag("train");
  size_t stride = parameters.size() / numCells;
  SmallVector<SmallVector<Value>> finals(initial.size());
  for (int64_t layer : llvm::seq(numLayers)) {
    if (layer > 0 && dropout > 0)
      sequence =
          call.create<DropoutOp>(call.builder.getF32Type(), sequence, dropout,
                                 /*training=*/true, /*channels=*/false);
    SmallVector<Value> outputs;
    for (int64_t direction : llvm::seq(numDirections)) {
      int64_t index = layer * numDirections + direction;
      ArrayRef<Value> own = ArrayRef(parameters).slice(index * stride, stride);
      Cell cell{call,
                kind,
                {call, kind, own[0], hasBiases ? own[2] : Value()},
                {call, kind, own[1], hasBiases ? own[3] : Value()},
                stride > numWeights ? own.back() : Value()};
      State state;
      for (Value all : initial)
        state.push_back(swapBatch(
            numCells == 1 ? all : call.slice(all, 0, index, index + 1)));
      outputs.push_back(
          runSequence(cell, sequence, time, direction == 1, state));
      for (auto [list, last] : llvm::zip(finals, state))
        list.push_back(swapBatch(last));
    }
    sequence = joinIfSeveral(call, outputs, 2);
  }
  Results results = sequence;
  for (ArrayRef<Value> list : finals)
    results.push_back(joinIfSeveral(call, list, 0));
  return results;
}

void addRecurrentOperators(OperatorTable &table) {
  auto addKind = [&](StringRef name, CellKind kind) {
    table.add(name, [kind](Call &call) { return buildLayers(call, kind); });
    table.add((name + "_cell").str(), singleStep(kind));
  };
  addKind("rnn_tanh", CellKind::Tanh);
  addKind("rnn_relu", CellKind::Relu);
  addKind("gru", CellKind::Gru);
  addKind("lstm", CellKind::Lstm);
}

} // namespace mlir::armedge
