#include "Layers/Recurrent.h"
#include "Core/Recipes.h"
#include "Onnx/Operators/Operators.h"

namespace mlir::armedge::from_onnx {

/// The file's gates in the order of `GateLayer`.
static Shape getGateOrder(CellKind kind) {
  if (kind == CellKind::Lstm)
    return {0, 2, 3, 1};
  return kind == CellKind::Gru ? Shape{1, 0, 2} : Shape{0};
}

/// The stacked gates of one direction, from row `first` of input `position`.
static Value getGates(Node &node, CellKind kind, int position,
                      int64_t direction, int64_t width, int64_t first = 0) {
  Value all = node.optionalTensor(position);
  if (!all)
    return all;
  all = node.squeeze(node.slice(all, 0, direction, direction + 1), 0);
  SmallVector<Value> gates;
  for (int64_t gate : getGateOrder(kind))
    gates.push_back(
        node.slice(all, 0, first + gate * width, first + (gate + 1) * width));
  return node.concat(gates, 0);
}

/// An RNN's activation decides its kind. The others must have their usual ones.
static CellKind checkActivations(Node &node, CellKind kind) {
  SmallVector<StringRef> given = node.texts("activations");
  SmallVector<StringRef> usual{"Sigmoid", "Tanh", "Tanh"};
  usual.truncate(kind == CellKind::Lstm ? 3 : 2);
  if (kind == CellKind::Tanh) {
    if (!given.empty() && given.front().equals_insensitive("Relu"))
      kind = CellKind::Relu;
    usual = {kind == CellKind::Relu ? "Relu" : "Tanh"};
  }
  for (auto [index, name] : llvm::enumerate(given))
    node.require(name.equals_insensitive(usual[index % usual.size()]),
                 "its activation '" + toText(name) +
                     "' is not supported there");
  node.ignore({"activation_alpha", "activation_beta"});
  return kind;
}

static Results buildRecurrent(Node &node, CellKind kind) {
  kind = checkActivations(node, kind);
  Value input = node.tensor(0);
  int64_t time = node.flag("layout"), batchAxis = 1 - time;
  StringRef way =
      node.choice("direction", {"forward", "reverse", "bidirectional"});
  int64_t numDirections = way == "bidirectional" ? 2 : 1;
  int64_t width = node.getStaticSize(node.tensor(2), 2);
  int64_t numSteps = node.getStaticSize(input, time);
  bool resetsFirst = kind == CellKind::Gru && !node.flag("linear_before_reset");
  node.ignore({"hidden_size"});
  node.require(!node.flag("input_forget"), "its gates are coupled");
  node.require(!node.has(7) || node.holdsOnly(7, 0), "it has peepholes");
  node.require(!node.has(4) || node.holdsOnly(4, numSteps),
               "its sequences may differ in length; pad them, and export the "
               "model without their lengths");
  if (!node.requireRank(input, 3, 3) ||
      !requireSteps(node, numSteps * numDirections))
    return {};

  // The file stacks the directions of a state on the axis that is time here.
  Shape stateShape{1, 1, width};
  stateShape[batchAxis] = getShape(input)[batchAxis];
  int numStates = kind == CellKind::Lstm ? 2 : 1;
  SmallVector<Value> outputs, finals[2];
  for (int64_t direction : llvm::seq(numDirections)) {
    auto getLayer = [&](int position, int64_t firstBias) {
      Value weight = getGates(node, kind, position, direction, width);
      return GateLayer(node, kind, weight,
                       getGates(node, kind, 3, direction, width, firstBias));
    };
    Cell cell{node, kind, getLayer(1, 0),
              getLayer(2, getGateOrder(kind).size() * width)};
    cell.resetsFirst = resetsFirst;
    CellState state;
    for (int position : llvm::seq(5, 5 + numStates))
      state.push_back(node.has(position)
                          ? node.slice(node.tensor(position), time, direction,
                                       direction + 1)
                          : node.full(node.getSizes(stateShape), 0,
                                      node.builder.getF32Type()));
    Value steps =
        cell.run(input, time, direction == 1 || way == "reverse", state);
    outputs.push_back(node.unsqueeze(steps, time + 1));
    for (auto [list, last] : llvm::zip(finals, state))
      list.push_back(last);
  }
  Results results = node.concat(outputs, time + 1);
  for (ArrayRef<Value> list : ArrayRef(finals, numStates))
    results.push_back(node.concat(list, time));
  return results;
}

void addRecurrentRows(OperatorTable &table) {
  for (auto [name, kind] : {std::pair("RNN", CellKind::Tanh),
                            {"GRU", CellKind::Gru},
                            {"LSTM", CellKind::Lstm}})
    table.add(name, [kind](Node &node) { return buildRecurrent(node, kind); });
}

} // namespace mlir::armedge::from_onnx
