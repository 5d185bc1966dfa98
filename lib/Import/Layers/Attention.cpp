#include "Layers/Attention.h"
#include "Core/Recipes.h"
#include "armedge/Dialect/StoredTensor.h"

namespace mlir::armedge {

static bool isBool(Value tensor) {
  return getElementTypeOrSelf(tensor).isInteger(1);
}

static Value keepWhere(NodeBuilder &node, Value condition, Value scores) {
  return node.where(condition, scores, node.literal(-double(INFINITY)));
}

Value softmaxRows(NodeBuilder &node, Value scores) {
  return node.create<SoftmaxOp>(node.builder.getF32Type(), scores,
                                getRank(scores) - 1,
                                /*log=*/false);
}

/// Whether the mask provably leaves each query some key.
static bool keepsEveryRow(Value mask) {
  // These change no row, unless they shorten or lengthen the last axis.
  while (Operation *op = mask.getDefiningOp()) {
    if (!isa<AliasOp, CloneOp, ExpandOp, ReshapeOp, SliceOp>(op) ||
        getShape(op->getOperand(0)).take_back() != getShape(mask).take_back())
      break;
    mask = op->getOperand(0);
  }
  HostTensor values = getStoredValues(mask);
  if (!values || values.getRank() == 0 || values.getNumElements() == 0)
    return false;
  double excluded = isBool(mask) ? 0 : -INFINITY;
  int64_t length = values.getShape().back();
  return llvm::all_of(
      llvm::seq(values.getNumElements() / length), [&](int64_t row) {
        return llvm::any_of(llvm::seq(length), [&](int64_t column) {
          return values.getElement(row * length + column) != excluded;
        });
      });
}

Value zeroEmptyRows(NodeBuilder &node, Value result, Value mask) {
  if (keepsEveryRow(mask) || getRank(mask) == 0)
    return result;
  if (!isBool(mask))
    mask = node.binary(BinaryKind::gt, mask, node.literal(-double(INFINITY)));
  Value hasKey = node.reduce(ReduceKind::max, mask, getRank(mask) - 1);
  return node.where(hasKey, result, node.literal(0.0));
}

Value repeatHeads(NodeBuilder &node, Value heads, Value query) {
  int64_t count = node.getStaticSize(query, -3);
  int64_t own = std::max<int64_t>(node.getStaticSize(heads, -3), 1);
  if (own == count || own == 1 || node.isRefused())
    return heads;
  return repeatAxis(node, heads, getRank(heads) - 3,
                    getConstantSize(node, count / own),
                    /*interleaves=*/true);
}

std::pair<Value, Value> buildAttention(NodeBuilder &node,
                                       const Attention &attention) {
  Value query = attention.query, key = attention.key, mask = attention.mask;
  query = attention.scale ? multiply(node, query, attention.scale)
                          : scale(node, query,
                                  1 / std::sqrt(node.getStaticSize(query, -1)));
  Value scores = node.matmul(
      query, node.transpose(key, getRank(key) - 2, getRank(key) - 1));
  if (double cap = attention.softCap; cap > 0)
    scores = scale(
        node, node.unary(UnaryKind::tanh, scale(node, scores, 1 / cap)), cap);
  if (attention.causalOffset) {
    OpFoldResult rows = node.getSize(query, -2),
                 columns = node.getSize(key, -2);
    scores =
        keepWhere(node,
                  makeTriangle(node, rows, columns, BinaryKind::le,
                               getConstantSize(node, *attention.causalOffset)),
                  scores);
  }
  if (mask)
    scores =
        isBool(mask) ? keepWhere(node, mask, scores) : add(node, scores, mask);
  Value weights = softmaxRows(node, scores);
  if (attention.dropout > 0)
    weights = node.create<DropoutOp>(node.builder.getF32Type(), weights,
                                     attention.dropout, /*training=*/true,
                                     /*channels=*/false);
  Value result = node.matmul(weights, attention.value);
  if (mask && attention.zeroesEmptyRows)
    result = zeroEmptyRows(node, result, mask);
  return {result, weights};
}

} // namespace mlir::armedge
