#include "Core/Recipes.h"
#include "Onnx/Operators/Operators.h"

namespace mlir::armedge::from_onnx {

static HostTensor buildShape(Node &node) {
  ArrayRef<int64_t> shape = node.shapeOf(0);
  int64_t rank = shape.size();
  auto getBound = [&](StringRef name, int64_t fallback) {
    int64_t bound = node.integer(name, fallback);
    return std::clamp<int64_t>(bound < 0 ? bound + rank : bound, 0, rank);
  };
  int64_t start = getBound("start", 0), end = getBound("end", rank);
  shape = shape.slice(start, std::max<int64_t>(end - start, 0));
  return HostTensor::copyOf(int64_t(shape.size()), shape);
}

static Value buildConstantOfShape(Node &node) {
  node.getConstant(0);
  Shape shape = node.integers(0);
  if (!node.requireShape(shape))
    return {};
  if (!node.has(1))
    return node.full(node.getSizes(shape), 0, node.builder.getF32Type());
  return broadcastTo(node, node.reshape(node.tensor(1), Shape()),
                     node.getSizes(shape));
}

static Value buildRange(Node &node) {
  node.ignore({"stash_type"});
  Type element = getElementTypeOrSelf(node.tensor(0));
  double start = node.real(0), end = node.real(1), step = node.real(2);
  // The count is that of the file's own precision.
  double count =
      std::ceil(holdsReals(element) ? float(end - start) / float(step)
                                    : (end - start) / step);
  end = start + (std::max(count, 0.5) - 0.5) * step;
  if (!holdsReals(element))
    end = start + std::max(count, 0.0) * step;
  return node.create<ArangeOp>(element, ValueRange(), start, end, step,
                               /*device=*/nullptr);
}

static Value buildEyeLike(Node &node) {
  Value input = node.tensor(0);
  node.requireRank(input, 2, 2);
  OpFoldResult rows = node.getSize(input, 0), columns = node.getSize(input, 1);
  return node.cast(makeTriangle(node, rows, columns, BinaryKind::eq,
                                getConstantSize(node, node.integer("k", 0))),
                   node.has("dtype") ? node.elementType("dtype")
                                     : getElementTypeOrSelf(input));
}

static Value castTo(Node &node, Type element) {
  // These concern only floats of under 16 bits.
  node.ignore({"saturate", "round_mode"});
  return node.cast(node.tensor(0), element);
}

void addConstructorRows(OperatorTable &table) {
  table.add("Constant", [](Node &node) { return node.item(0); });
  table.add("ConstantOfShape", buildConstantOfShape);
  table.add("Shape", buildShape);
  table.add("Size", [](Node &node) {
    return HostTensor::scalar(countElements(node.shapeOf(0)));
  });
  table.add("Range", buildRange);
  table.add("EyeLike", buildEyeLike);
  table.add("Cast",
            [](Node &node) { return castTo(node, node.elementType("to")); });
  table.add("CastLike", [](Node &node) {
    return castTo(node, getElementTypeOrSelf(node.tensor(1)));
  });
}

} // namespace mlir::armedge::from_onnx
