#include "ShapeInference.h"
#include "armedge/Dialect/GraphBuilder.h"

namespace mlir::armedge {

WeightedOpInterface WeightedOpInterface::ofWeight(OpOperand &use) {
  auto op = dyn_cast<WeightedOpInterface>(use.getOwner());
  return op && &op.getWeightOperand() == &use ? op : nullptr;
}

int64_t WeightedOpInterface::getNumInputChannels() {
  ArrayRef<int64_t> shape = getShape(getWeight());
  return getTransposed() ? shape[0] : shape[1] * getGroups();
}

int64_t WeightedOpInterface::getNumOutputChannels() {
  ArrayRef<int64_t> shape = getShape(getWeight());
  return getTransposed() ? shape[1] * getGroups() : shape[0];
}

void WeightedOpInterface::setStoredBias(const HostTensor &bias) {
  Value old = getBias();
  auto parameter = old ? old.getDefiningOp<ParameterOp>() : ParameterOp();
  OpBuilder builder(*this);
  setBias(GraphBuilder(builder, old ? old.getLoc() : getLoc())
              .constant(bias, parameter ? parameter.getName() : "bias"));
}

static OperandRole getWeightedOperandRole(unsigned index) {
  static constexpr OperandRole kRoles[] = {
      OperandRole::Activation, OperandRole::Weight, OperandRole::Coefficient};
  return kRoles[index];
}

static LogicalResult checkConvAttributes(ConvOp op, int64_t rank) {
  int64_t leastPadding = op.getTransposed() ? -kMaxSize : 0;
  return success(
      succeeded(checkValues(op, "stride", op.getStride(), rank, 1)) &&
      succeeded(checkValues(op, "dilation", op.getDilation(), rank, 1)) &&
      succeeded(checkValues(op, "pad_before", op.getPadBefore(), rank, 0)) &&
      succeeded(
          checkValues(op, "pad_after", op.getPadAfter(), rank, leastPadding)) &&
      succeeded(checkValues(op, "groups", op.getGroups(), 1, 1)) &&
      succeeded(checkValues(op, "weight's shape", getShape(op.getWeight()),
                            rank + 2, 1)));
}

FailureOr<Shape> ConvOp::inferResultShape() {
  FailureOr<int64_t> rank = getSpatialRank(*this, getInput());
  if (failed(rank) || failed(checkConvAttributes(*this, *rank)))
    return failure();

  ArrayRef<int64_t> input = getShape(getInput());
  ArrayRef<int64_t> weight = getShape(getWeight());
  int64_t inputs = weight[1] * getGroups(), outputs = weight[0];
  if (getTransposed())
    std::swap(inputs, outputs);
  if (weight[0] % getGroups() != 0 || !sizesFit(input[1], inputs))
    return emitOpError("cannot convolve ")
           << formatShape(input) << " with a weight " << formatShape(weight)
           << " in " << getGroups() << " groups";
  if (failed(checkShape(*this, "a bias", getBias(), outputs)))
    return failure();

  Shape shape{input[0], outputs};
  for (int64_t axis = 0; axis < *rank; ++axis) {
    int64_t size = input[axis + 2], stride = getStride()[axis];
    if (isDynamic(size)) {
      shape.push_back(size);
      continue;
    }
    int64_t extent = (weight[axis + 2] - 1) * getDilation()[axis] + 1;
    int64_t padding = getPadBefore()[axis] + getPadAfter()[axis];
    shape.push_back(
        getTransposed()
            ? (size - 1) * stride + extent - padding
            : llvm::divideFloorSigned(size + padding - extent, stride) + 1);
    if (shape.back() < 1)
      return emitOpError("expected an input that gives a result, but ")
             << formatShape(input) << " is too small";
  }
  return shape;
}

OperandRole ConvOp::getOperandRole(unsigned index) {
  return getWeightedOperandRole(index);
}
int64_t ConvOp::getChannelAxis() { return 1; }
int64_t ConvOp::getWeightChannelAxis() { return getTransposed() ? 1 : 0; }
bool ConvOp::fusesClamp() { return true; }

FailureOr<Shape> LinearOp::inferResultShape() {
  Shape shape(getShape(getInput()));
  ArrayRef<int64_t> weight = getShape(getWeight());
  if (shape.empty() || weight.size() != 2 || !sizesFit(shape.back(), weight[1]))
    return emitOpError("cannot multiply ")
           << formatShape(shape) << " by a weight " << formatShape(weight);
  if (failed(checkShape(*this, "a bias", getBias(), weight[0])))
    return failure();
  shape.back() = weight[0];
  return shape;
}

OperandRole LinearOp::getOperandRole(unsigned index) {
  return getWeightedOperandRole(index);
}
int64_t LinearOp::getChannelAxis() { return getRank(getInput()) - 1; }
bool LinearOp::fusesClamp() { return true; }

FailureOr<Shape> MatmulOp::inferResultShape() {
  ArrayRef<int64_t> lhs = getShape(getLhs()), rhs = getShape(getRhs());
  std::optional<Shape> shape;
  if (lhs.size() >= 2 && rhs.size() >= 2 && sizesFit(lhs.back(), rhs.end()[-2]))
    shape = broadcastShapes(lhs.drop_back(2), rhs.drop_back(2));
  if (!shape)
    return emitOpError("cannot multiply ")
           << formatShape(lhs) << " by " << formatShape(rhs);
  shape->append({lhs.end()[-2], rhs.back()});
  return *shape;
}

} // namespace mlir::armedge
