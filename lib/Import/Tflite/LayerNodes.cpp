// Matrix products, and the LSTM.

#include "Core/Recipes.h"
#include "Layers/Recurrent.h"
#include "Tflite/Node.h"

namespace mlir::armedge::tflite {

namespace {
enum class DenseSlot { Activation, WeightsFormat, KeepNumDims };
enum class BatchMatMulSlot { AdjX, AdjY };
enum class LstmSlot { Activation, CellClip, TimeMajor = 3, Diagonal = 5 };

/// The four gates follow one another, in PyTorch's order.
enum LstmOperand : size_t {
  InputWeights = 1,
  StateWeights = 5,
  Peepholes = 9,
  Biases = 12,
  Projection = 16,
  HiddenState = 18,
  MemoryState,
  NormWeights
};
} // namespace

static Value buildFullyConnected(Node &node) {
  node.require(!node.flag(DenseSlot::WeightsFormat),
               "its weights are shuffled");
  Value input = node.tensor(0), weight = reorder(node, node.tensor(1), {0, 1});
  Value bias = node.bias(2, input, node.tensor(1));
  if (!node.isRefused() && !node.flag(DenseSlot::KeepNumDims))
    input = regroup(node, input, {-1, getShape(weight)[1]});
  return node.activate(node.linear(input, weight, bias), DenseSlot::Activation);
}

static Value buildBatchMatMul(Node &node) {
  Value lhs = node.tensor(0), rhs = node.tensor(1);
  if (!node.requireRank(lhs, 2) || !node.requireRank(rhs, 2))
    return lhs;
  auto turnIf = [&](bool turns, Value matrices) {
    Shape order = getAxesFrom(0, matrices);
    if (turns)
      std::swap(order.end()[-2], order.back());
    return reorder(node, matrices, order);
  };
  lhs = turnIf(node.flag(BatchMatMulSlot::AdjX), lhs);
  rhs = turnIf(node.flag(BatchMatMulSlot::AdjY), rhs);
  if (!isConstantValue(rhs) || getRank(rhs) > getRank(lhs) ||
      countElements(getShape(rhs).drop_back(2)) != 1)
    return node.matmul(lhs, rhs);
  return node.linear(
      lhs,
      reorder(node, regroup(node, rhs, getShape(rhs).take_back(2)), {1, 0}));
}

static bool requirePlainLstm(Node &node) {
  constexpr int8_t kTanh = 4;
  node.require(node.has(InputWeights), "it couples its input and forget gates");
  for (auto [operand, part] : {std::pair{Peepholes + 1, "peepholes"},
                               {Projection, "a projection"},
                               {NormWeights + 1, "layer norms"}})
    node.require(!node.has(operand), Twine("it has ") + part);
  node.require(!node.flag(LstmSlot::Diagonal),
               "its recurrent weights are diagonal");
  node.require(node.option<int8_t>(LstmSlot::Activation) == kTanh,
               "its activation is not tanh");
  for (size_t state : {HiddenState, MemoryState})
    node.require(node.has(state) && node.operands[state]->entry.isVariable(),
                 "its state is no variable");
  return node.requireRank(node.tensor(0), 3, 3);
}

/// The runtime's integer kernel has 16 bits inside, with fixed scales.
static Type getLstmType(Node &node, CellValue kind) {
  switch (kind) {
  case CellValue::FromInput:
  case CellValue::Sum:
    return getWideType(node, 0x1p-12);
  case CellValue::FromState:
    // It joins the sum before that saturates.
    return getWideType(node, 0x1p-11);
  case CellValue::Activated:
    return getWideType(node, 0x1p-15);
  case CellValue::Memory:
    return findScaleType(node.tensor(MemoryState));
  case CellValue::Hidden:
    break;
  }
  return findScaleType(node.tensor(HiddenState));
}

static Value buildLstm(Node &node) {
  Value input = node.tensor(0);
  if (!requirePlainLstm(node))
    return input;
  int64_t time = node.flag(LstmSlot::TimeMajor) ? 0 : 1;
  SmallVector<std::pair<Value, Value>> fromInput, fromState;
  for (size_t gate : llvm::seq(4)) {
    Value weight = node.tensor(InputWeights + gate);
    fromInput.push_back({reorder(node, weight, {0, 1}),
                         node.bias(Biases + gate, input, weight)});
    fromState.push_back(
        {reorder(node, node.tensor(StateWeights + gate), {0, 1}), Value()});
  }
  if (!requireSteps(node, getShape(input)[time]))
    return input;
  Cell cell{node, CellKind::Lstm, GateLayer(fromInput), GateLayer(fromState)};
  cell.memoryLimit = node.option<float>(LstmSlot::CellClip);
  if (findScaleType(input))
    cell.round = [&](Value value, CellValue kind) {
      return roundTo(node, value, getLstmType(node, kind));
    };

  Shape shape(getShape(input));
  shape[time] = 1;
  shape.back() = -1;
  CellState state{regroup(node, node.tensor(HiddenState), shape),
                  regroup(node, node.tensor(MemoryState), shape)};
  Value output = cell.run(input, time, /*backwards=*/false, state);
  for (auto [operand, last] :
       llvm::zip(std::array{HiddenState, MemoryState}, state))
    node.updates.push_back(
        {operand, regroup(node, last, getShape(node.tensor(operand)))});
  return output;
}

void addLayerNodes(NodeTable &table) {
  table["FULLY_CONNECTED"] = buildFullyConnected;
  table["BATCH_MATMUL"] = buildBatchMatMul;
  table["UNIDIRECTIONAL_SEQUENCE_LSTM"] = buildLstm;
}

} // namespace mlir::armedge::tflite
