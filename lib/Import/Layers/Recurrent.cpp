#include "Layers/Recurrent.h"
#include "Core/Recipes.h"
#include "armedge/Support/Limits.h"

namespace mlir::armedge {

GateLayer::GateLayer(NodeBuilder &node, CellKind kind, Value weight,
                     Value bias) {
  int64_t count = kind == CellKind::Lstm ? 4 : 1;
  auto getGate = [&](Value all, int64_t index) {
    return all && count > 1 ? getPart(node, all, 0, index, count) : all;
  };
  for (int64_t index : llvm::seq(count))
    parts.push_back({getGate(weight, index), getGate(bias, index)});
}

SmallVector<Value> GateLayer::apply(NodeBuilder &node, Value input) const {
  SmallVector<Value> results;
  for (auto [weight, bias] : parts)
    results.push_back(node.linear(input, weight, bias));
  return results;
}

static CellState stepGru(const Cell &cell, Value projected, Value hidden) {
  NodeBuilder &node = cell.node;
  bool resetsFirst = cell.resetsFirst;
  int64_t width = node.getStaticSize(projected, -1) / 3;
  auto getGates = [&](Value all, int64_t axis, int64_t first, int64_t end) {
    return all ? node.slice(all, node.wrapAxis(axis, getRank(all)),
                            first * width, end * width)
               : all;
  };
  auto [weight, bias] = cell.hiddenLayer.parts.front();
  auto applyGates = [&](Value input, int64_t first, int64_t end) {
    Value ownWeight = getGates(weight, 0, first, end);
    return node.linear(input, ownWeight, getGates(bias, 0, first, end));
  };
  Value recurrent = resetsFirst ? Value() : node.linear(hidden, weight, bias);
  Value fromInput = getGates(projected, -1, 0, 2);
  Value fromState =
      resetsFirst ? applyGates(hidden, 0, 2) : getGates(recurrent, -1, 0, 2);
  Value gates = node.unary(UnaryKind::sigmoid, add(node, fromInput, fromState));
  Value reset = getPart(node, gates, -1, 0, 2);
  Value recalled = resetsFirst
                       ? applyGates(multiply(node, reset, hidden), 2, 3)
                       : multiply(node, reset, getGates(recurrent, -1, 2, 3));
  Value candidate = node.unary(
      UnaryKind::tanh, add(node, getGates(projected, -1, 2, 3), recalled));
  Value update = getPart(node, gates, -1, 1, 2);
  Value kept = multiply(node, update, subtract(node, hidden, candidate));
  return {add(node, candidate, kept)};
}

CellState Cell::step(ArrayRef<Value> fromInputs, const CellState &state) const {
  auto sigmoid = [&](Value x) {
    return round(node.unary(UnaryKind::sigmoid, x), CellValue::Activated);
  };
  auto tanh = [&](Value x) {
    return round(node.unary(UnaryKind::tanh, x), CellValue::Activated);
  };
  if (kind == CellKind::Gru)
    return stepGru(*this, fromInputs.front(), state.front());

  SmallVector<Value> fromState = hiddenLayer.apply(node, state.front());
  auto getGate = [&](int64_t index) {
    Value recalled = round(fromState[index], CellValue::FromState);
    return round(add(node, recalled, fromInputs[index]), CellValue::Sum);
  };
  if (kind != CellKind::Lstm)
    return {kind == CellKind::Tanh ? tanh(getGate(0))
                                   : node.clamp(getGate(0), 0, std::nullopt)};
  Value input = sigmoid(getGate(0)), forget = sigmoid(getGate(1));
  Value candidate = tanh(getGate(2)), output = sigmoid(getGate(3));
  Value kept = round(multiply(node, forget, state.back()), CellValue::Memory);
  Value memory = add(
      node, kept, round(multiply(node, input, candidate), CellValue::Memory));
  if (memoryLimit > 0)
    memory = node.clamp(memory, -memoryLimit, memoryLimit);
  memory = round(memory, CellValue::Memory);
  Value hidden = round(multiply(node, output, tanh(memory)), CellValue::Hidden);
  return {projection ? node.linear(hidden, projection) : hidden, memory};
}

Value Cell::run(Value input, int64_t time, bool backwards,
                CellState &state) const {
  SmallVector<Value> projected = inputLayer.apply(node, input);
  for (Value &allSteps : projected)
    allSteps = round(allSteps, CellValue::FromInput);
  SmallVector<Value> outputs(node.getStaticSize(input, time));
  for (int64_t index : llvm::seq(outputs.size())) {
    int64_t now = backwards ? outputs.size() - 1 - index : index;
    SmallVector<Value> fromInputs;
    for (Value allSteps : projected)
      fromInputs.push_back(node.slice(allSteps, time, now, now + 1));
    state = step(fromInputs, state);
    outputs[now] = state.front();
  }
  return node.concat(outputs, time);
}

bool requireSteps(NodeBuilder &node, int64_t numSteps) {
  return node.require(
      numSteps > 0 && numSteps <= kMaxUnrolledSteps,
      "it unrolls to " + Twine(numSteps) + " steps, but the limit is " +
          Twine(kMaxUnrolledSteps) +
          "; run it on shorter pieces and pass its state along");
}

} // namespace mlir::armedge
