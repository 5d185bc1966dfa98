#include "Layers/Recurrent.h"
#include "Core/Recipes.h"
#include "Operators/Operators.h"

namespace mlir::armedge {

static BuildFunction singleStep(CellKind kind) {
  return [kind](Call &call) {
    Cell cell{call,
              kind,
              {call, kind, call.tensor("w_ih"), call.optionalTensor("b_ih")},
              {call, kind, call.tensor("w_hh"), call.optionalTensor("b_hh")}};
    Results results;
    results.append(cell.step(cell.inputLayer.apply(call, call.tensor(0)),
                             CellState(call.tensors("hx"))));
    return results;
  };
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
  if (!requireSteps(call, numSteps) ||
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
      CellState state;
      for (Value all : initial)
        state.push_back(swapBatch(
            numCells == 1 ? all : call.slice(all, 0, index, index + 1)));
      outputs.push_back(cell.run(sequence, time, direction == 1, state));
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
