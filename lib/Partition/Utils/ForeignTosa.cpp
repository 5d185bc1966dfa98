#include "Utils/ForeignTosa.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Dialect/Tosa/Utils/ConversionUtils.h"
#include "mlir/IR/Matchers.h"

namespace mlir::armedge {

static LogicalResult inferShapes(Operation *op) {
  auto inferring = dyn_cast<InferShapedTypeOpInterface>(op);
  SmallVector<ShapedTypeComponents> inferred;
  if (!inferring || op->getNumOperands() == 0 || op->getNumRegions() > 0)
    return success();
  if (failed(inferring.inferReturnTypeComponents(
          op->getContext(), std::nullopt, op->getOperands(),
          op->getDiscardableAttrDictionary(), op->getPropertiesStorage(),
          op->getRegions(), inferred)))
    return failure();
  for (auto [result, shape] : llvm::zip(op->getResults(), inferred)) {
    auto type = dyn_cast<TensorType>(result.getType());
    if (!type || type.hasStaticShape())
      continue;
    if (!shape.hasRank() ||
        llvm::any_of(shape.getDims(), [](int64_t size) { return size < 1; }))
      return failure();
    result.setType(
        RankedTensorType::get(shape.getDims(), type.getElementType()));
  }
  return success();
}

LogicalResult makeShapesStatic(Block &body, ArrayRef<Shape> inputShapes) {
  for (auto [input, shape] : llvm::zip_equal(body.getArguments(), inputShapes))
    input.setType(RankedTensorType::get(shape, getElementTypeOrSelf(input)));
  for (Operation &op : body.without_terminator())
    if (failed(inferShapes(&op)))
      return emitError(op.getLoc(), "no static shape follows for ")
             << op.getName()
             << "; check --input-shape, or convert a model "
                "whose shapes are static";
  return success();
}

static Type getStorageType(Type element) {
  if (auto quantized = dyn_cast<quant::QuantizedType>(element))
    element = quantized.getStorageType();
  if (auto integer = dyn_cast<IntegerType>(element))
    return IntegerType::get(element.getContext(), integer.getWidth());
  return element;
}

void useStorageTypes(Block &body) {
  auto retype = [](ValueRange values) {
    for (Value value : values)
      if (auto type = dyn_cast<RankedTensorType>(value.getType()))
        value.setType(type.clone(getStorageType(type.getElementType())));
  };
  retype(body.getArguments());
  for (Operation &op : body) {
    retype(op.getResults());
    if (auto constant = dyn_cast<tosa::ConstOp>(op))
      if (auto values = dyn_cast<DenseIntElementsAttr>(constant.getValues()))
        constant.setValuesAttr(
            values.bitcast(getStorageType(values.getElementType())));
  }
}

/// In the dialect, a size of -1 is inferred. A TOSA file has no such thing.
static LogicalResult spellOutSizes(OpOperand &sizes,
                                   PatternRewriter &rewriter) {
  Operation *op = sizes.getOwner();
  SmallVector<int64_t> values;
  if (!tosa::getConstShapeValues(sizes.get().getDefiningOp(), values) ||
      !llvm::is_contained(values, -1))
    return rewriter.notifyMatchFailure(op, "it leaves no size open");
  Value shape = tosa::getTosaConstShape(rewriter, op->getLoc(),
                                        getShape(op->getResult(0)));
  rewriter.modifyOpInPlace(op, [&] { sizes.set(shape); });
  return success();
}

static LogicalResult adoptReshape(tosa::ReshapeOp op,
                                  PatternRewriter &rewriter) {
  DenseElementsAttr values;
  if (!matchPattern(op.getInput1(), m_Constant(&values)))
    return spellOutSizes(op.getShapeMutable(), rewriter);
  rewriter.replaceOpWithNewOp<tosa::ConstOp>(op, op.getType(),
                                             values.reshape(op.getType()));
  return success();
}

static LogicalResult adoptSlice(tosa::SliceOp op, PatternRewriter &rewriter) {
  return spellOutSizes(op.getSizeMutable(), rewriter);
}

void populateForeignTosaPatterns(RewritePatternSet &patterns) {
  patterns.add(adoptReshape).add(adoptSlice);
}

} // namespace mlir::armedge
