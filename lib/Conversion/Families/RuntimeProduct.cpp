// A product with run-time weights has two lowerings, which must give the same
// codes for every input: plain TOSA, and the stand-in once it is patched. All
// that decides a code or a layout is therefore done here, for both.

#include "Families/Families.h"
#include "Recipes/Arithmetic.h"
#include "Recipes/Products.h"
#include "Recipes/StandIn.h"
#include "armedge/Dialect/RuntimeWeights.h"

namespace mlir::armedge {

/// The order of the axes of a tensor of `rank` that is stored as `matrices`.
static Shape getMatrixOrder(const Matrices &matrices, int64_t rank) {
  Shape order = getIdentityOrder(rank);
  if (matrices.isTransposed)
    std::swap(order[rank - 2], order[rank - 1]);
  if (matrices.isInterleaved)
    std::rotate(order.begin(), order.end() - 2, order.end() - 1);
  return order;
}

/// Whether each axis of the batch comes after `axis` in `order`.
static bool isBatchWithin(ArrayRef<int64_t> shape, ArrayRef<int64_t> order,
                          int64_t axis) {
  return llvm::all_of(llvm::seq<int64_t>(shape.size() - 2), [&](int64_t batch) {
    return shape[batch] == 1 || findAxis(order, batch) > findAxis(order, axis);
  });
}

/// Takes `operand` as it lies, where it can, and repeats it to `batch`.
static Matrices getMatrices(Lowering &lowering, Value operand,
                            ArrayRef<int64_t> batch, bool mayBeTransposed) {
  ArrayRef<int64_t> shape = getShape(operand);
  int64_t rank = getRank(operand);
  Matrices matrices{countElements(batch), shape[rank - 2], shape[rank - 1]};
  if (countElements(shape.drop_back(2)) < matrices.count) {
    Shape whole(batch);
    llvm::append_range(whole, shape.take_back(2));
    EncodedValue codes = lowering.get(operand, getIdentityOrder(whole.size()));
    matrices.codes = codes.with(lowering.reshape(
        lowering.broadcast(codes.value, whole), matrices.getStorageShape()));
    return matrices;
  }
  Shape stored = lowering.getOrder(operand);
  matrices.isTransposed = mayBeTransposed && findAxis(stored, rank - 1) <
                                                 findAxis(stored, rank - 2);
  matrices.isInterleaved =
      isBatchWithin(shape, stored, rank - (matrices.isTransposed ? 1 : 2));
  matrices.codes = lowering.get(operand, getMatrixOrder(matrices, rank),
                                matrices.getStorageShape());
  return matrices;
}

/// All rows of `operand` as one matrix.
static Matrices getStackedRows(Lowering &lowering, Value operand) {
  ArrayRef<int64_t> shape = getShape(operand);
  Matrices rows{1, countElements(shape.drop_back()), shape.back()};
  rows.codes = lowering.get(operand, getIdentityOrder(shape.size()),
                            rows.getStorageShape());
  return rows;
}

/// Whether the only use of the result puts its matrices side by side.
static bool isWantedInterleaved(MatmulOp op) {
  auto permute =
      op->hasOneUse() ? dyn_cast<PermuteOp>(*op->user_begin()) : PermuteOp();
  int64_t rank = getRank(op);
  return permute && permute.getOrder().back() == rank - 1 &&
         isBatchWithin(getShape(op), permute.getOrder(), rank - 2);
}

/// The order of `[count, rows, columns]` in which `matrices` are stored.
static Shape getBatchOrder(const Matrices &matrices) {
  return getMatrixOrder(matrices, 3);
}

static EncodedValue toBatch(TosaBuilder &tosa, const Matrices &matrices) {
  Shape order = getBatchOrder(matrices);
  Value stored = tosa.reshape(
      matrices.codes.value,
      permuteShape({matrices.count, matrices.rows, matrices.columns}, order));
  return matrices.codes.with(
      tosa.transpose(stored, getReordering(order, getIdentityOrder(3))));
}

static Value multiplyPlainly(TosaBuilder &tosa, const Matrices &lhs,
                             const Matrices &rhs, const Matrices &result,
                             double factor) {
  EncodedValue first = toBatch(tosa, lhs), second = toBatch(tosa, rhs);
  // A byte of a stream has a sign and seven bits.
  double reach = INT8_MAX * second.encoding.scale;
  EncodedValue sums =
      sumProductsExactly(tosa, first, clamp(tosa, second, -reach, reach));
  Value codes = rescaleBy(tosa, sums, factor, result.codes.encoding).value;
  return tosa.reshape(tosa.transpose(codes, getBatchOrder(result)),
                      result.getStorageShape());
}

static Encoding withSign(const Encoding &encoding) {
  return encoding.isUnsigned ? encoding.asSigned() : encoding;
}

/// Weights have no zero point. The quantizer sees to that where it can.
static Encoding getWeightEncoding(TosaBuilder &tosa, const Encoding &given) {
  Encoding codes = withSign(given);
  if (codes.getBits() == 8 && codes.zeroPoint == 0)
    return codes;
  return tosa.symmetric(8, codes.getReach() / INT8_MAX);
}

/// The multiplier of a convolution of int16 has 15 bits.
static double toShortMultiplier(double factor) {
  int exponent;
  double fraction = std::frexp(factor, &exponent);
  return std::ldexp(std::round(std::ldexp(fraction, 15)), exponent - 15);
}

bool isRuntimeProduct(MatmulOp op, const Lowering &lowering) {
  auto hasNarrowCodes = [&](Value value) {
    return isQuantizedTensor(value.getType()) &&
           lowering.getEncoding(value).getBits() <= 16;
  };
  return op->hasAttr(kRuntimeWeightsMark) && hasNarrowCodes(op) &&
         llvm::all_of(op->getOperands(), hasNarrowCodes) &&
         getShape(op.getLhs()).back() <=
             getMaxRuntimeDepth(lowering.getEncoding(op.getLhs()).getBits());
}

void lowerRuntimeProduct(MatmulOp op, Lowering &lowering) {
  ArrayRef<int64_t> batch = getShape(op).drop_back(2);
  // One matrix serves the whole batch, which then joins the rows.
  bool isShared = countElements(getShape(op.getRhs()).drop_back(2)) == 1;
  Matrices lhs = isShared ? getStackedRows(lowering, op.getLhs())
                          : getMatrices(lowering, op.getLhs(), batch,
                                        /*mayBeTransposed=*/false);
  Matrices rhs =
      getMatrices(lowering, op.getRhs(), isShared ? ArrayRef<int64_t>() : batch,
                  /*mayBeTransposed=*/true);
  lhs.codes = rescale(lowering, lhs.codes, withSign(lhs.codes.encoding));
  rhs.codes = rescale(lowering, rhs.codes,
                      getWeightEncoding(lowering, rhs.codes.encoding));

  Encoding to = lowering.getEncoding(op);
  Matrices result{lhs.count, lhs.rows, rhs.columns,
                  !isShared && isWantedInterleaved(op)};
  EncodedValue &codes = result.codes;
  codes.encoding = withSign(to);
  double factor =
      lhs.codes.encoding.scale * rhs.codes.encoding.scale / to.scale;
  if (lhs.codes.encoding.getBits() == 16)
    factor = toShortMultiplier(factor);
  if (std::vector<StandIn> *standIns = lowering.standIns) {
    standIns->push_back(buildStandIn(lowering, lhs, rhs, result, factor,
                                     int64_t(standIns->size())));
    codes.value = standIns->back().result;
  } else {
    codes.value = multiplyPlainly(lowering, lhs, rhs, result, factor);
  }
  lowering.set(op, rescale(lowering, codes, to).value,
               getMatrixOrder(result, getRank(op)));
}

} // namespace mlir::armedge
