#include "Recipes/Bounds.h"
#include "Recipes/TosaExpr.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::armedge {

/// No recipe keeps a value wide through more ops than this and then scales it.
static constexpr int kMaxBoundDepth = 5;

static double getTypeBound(Value value) {
  unsigned bits = getBits(value);
  if (bits <= 16)
    return bits == 16 ? -INT16_MIN : llvm::maxUIntN(bits);
  return double(llvm::maxIntN(bits));
}

/// The constant may have any width.
static SmallVector<double> getMagnitudes(Value value) {
  auto constant = value.getDefiningOp<tosa::ConstOp>();
  SmallVector<double> magnitudes;
  for (const APInt &element : constant.getValues().getValues<APInt>())
    magnitudes.push_back(std::abs(double(element.getSExtValue())));
  return magnitudes;
}

/// The sum of the magnitudes of each output channel's weights.
static SmallVector<double> sumWeights(Operation *convolution, size_t count) {
  Value weight = convolution->getOperand(1);
  size_t length = countElements(getShape(weight)) / count;
  if (getBits(weight) != 8)
    return SmallVector<double>(count, double(length << (getBits(weight) - 1)));
  bool areInterleaved = isa<tosa::DepthwiseConv2DOp>(convolution);
  size_t stride = areInterleaved ? count : 1;
  HostTensor data = getConstantData(weight);
  ArrayRef<int8_t> codes = data.values<int8_t>();
  SmallVector<double> sums;
  for (size_t channel = 0; channel < count; ++channel) {
    size_t first = areInterleaved ? channel : channel * length;
    int64_t sum = 0;
    for (size_t tap = 0; tap < length; ++tap)
      sum += std::abs(codes[first + tap * stride]);
    sums.push_back(double(sum));
  }
  return sums;
}

static SmallVector<double> boundConvolution(Operation *convolution) {
  SmallVector<double> bounds = getMagnitudes(convolution->getOperand(2));
  double input = getTypeBound(convolution->getOperand(0));
  SmallVector<double> sums = sumWeights(convolution, bounds.size());
  for (auto [bound, sum] : llvm::zip_equal(bounds, sums))
    bound += input * sum;
  return bounds;
}

static double findBoundWithin(Value value, int depth) {
  double ofType = getTypeBound(value);
  Operation *op = value.getDefiningOp();
  if (!op || depth == 0 || (getBits(value) <= 16 && !isa<tosa::ConstOp>(op)) ||
      getBits(value) <= 8)
    return ofType;
  auto of = [&](unsigned operand) {
    return findBoundWithin(op->getOperand(operand), depth - 1);
  };
  auto largest = [](ArrayRef<double> all) { return *llvm::max_element(all); };
  auto getNumber = [&](unsigned operand) {
    return getMagnitudes(op->getOperand(operand)).front();
  };
  double bound =
      llvm::TypeSwitch<Operation *, double>(op)
          .Case([&](tosa::ConstOp) { return largest(getMagnitudes(value)); })
          .Case<tosa::ReshapeOp, tosa::TransposeOp, tosa::SliceOp, tosa::TileOp,
                tosa::CastOp>([&](auto) { return of(0); })
          .Case([&](tosa::ArithmeticRightShiftOp shift) {
            std::optional<double> amount = getUniformNumber(shift.getInput2());
            return std::ceil(of(0) / std::exp2(amount.value_or(0)));
          })
          .Case<tosa::AddOp, tosa::SubOp>([&](auto) { return of(0) + of(1); })
          .Case<tosa::MinimumOp, tosa::MaximumOp>(
              [&](auto) { return std::max(of(0), of(1)); })
          .Case([&](tosa::MulOp) {
            return std::ceil(of(0) * of(1) / std::exp2(getNumber(2)));
          })
          .Case([&](tosa::RescaleOp rescale) {
            return rescale.getPerChannel() ? ofType
                                           : std::ceil(of(0) * getNumber(1) /
                                                       std::exp2(getNumber(2)));
          })
          .Case([&](tosa::ReduceSumOp sum) {
            return of(0) * double(getShape(sum.getInput())[sum.getAxis()]);
          })
          .Case([&](tosa::MatMulOp product) {
            return of(0) * of(1) * double(getShape(product.getA()).back());
          })
          .Case<tosa::Conv2DOp, tosa::DepthwiseConv2DOp>(
              [&](auto) { return largest(boundConvolution(op)); })
          .Default(ofType);
  return std::min(bound, ofType);
}

double findBound(Value value) { return findBoundWithin(value, kMaxBoundDepth); }

SmallVector<double> findChannelBounds(Value value, size_t count) {
  Operation *op = value.getDefiningOp();
  if (count > 1 && isa_and_present<tosa::Conv2DOp, tosa::DepthwiseConv2DOp>(op))
    return boundConvolution(op);
  return SmallVector<double>(count, findBound(value));
}

} // namespace mlir::armedge
