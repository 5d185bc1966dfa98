#include "Core/Formula.h"

namespace mlir::armedge {

static Value materializeOperand(GraphBuilder &graph, Formula::Operand operand) {
  return operand.value ? operand.value : graph.literal(operand.number);
}

Formula Formula::combine(BinaryKind kind, Operand lhs, Operand rhs) {
  GraphBuilder &graph = lhs.graph ? *lhs.graph : *rhs.graph;
  Value left = materializeOperand(graph, lhs);
  return {graph, graph.binary(kind, left, materializeOperand(graph, rhs))};
}

Value Formula::compare(BinaryKind kind, Operand other) const {
  return graph->binary(kind, value, materializeOperand(*graph, other));
}

Formula Formula::onlyWhere(Value condition) const {
  return with(graph->where(condition, value, graph->literal(0.0)));
}

Formula Formula::reduce(ReduceKind kind, ArrayRef<int64_t> axes) const {
  if (axes.empty())
    return *this;
  return with(graph->squeeze(graph->reduce(kind, value, axes), axes));
}

Formula Formula::applyAsOneOp(function_ref<Formula(Formula)> function) const {
  OpBuilder &builder = graph->builder;
  auto op =
      PointwiseOp::create(builder, graph->location, value.getType(), value);
  OpBuilder::InsertionGuard guard(builder);
  Type vector =
      RankedTensorType::get({ShapedType::kDynamic}, builder.getF32Type());
  Block *body = builder.createBlock(&op.getBody(), {}, vector, graph->location);
  Value result = function(with(body->getArgument(0)));
  YieldOp::create(builder, graph->location, result);
  return with(op);
}

} // namespace mlir::armedge
