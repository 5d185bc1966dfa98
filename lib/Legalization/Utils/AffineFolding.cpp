#include "Utils/AffineFolding.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/StoredTensor.h"
#include <cmath>

namespace mlir::armedge {

static constexpr unsigned kWeightOperand = 1, kBiasOperand = 2;

static bool isTransposed(Operation *op) {
  auto conv = dyn_cast<ConvOp>(op);
  return conv && conv.getTransposed();
}

std::optional<WeightedLayer> WeightedLayer::of(Operation *op) {
  if (!isa_and_present<ConvOp, LinearOp>(op) ||
      !llvm::all_of(op->getOperandTypes(), isFloatTensor))
    return std::nullopt;
  WeightedLayer layer(op);
  ParameterOp weight = layer.getWeight();
  if (!weight || !isStored(weight) || countElements(getShape(weight)) == 0 ||
      !llvm::all_of(op->getOperands().drop_front(kBiasOperand), isStored))
    return std::nullopt;
  return layer;
}

std::optional<WeightedLayer> WeightedLayer::before(Value value) {
  return value.hasOneUse() ? of(value.getDefiningOp()) : std::nullopt;
}

int64_t WeightedLayer::getChannelAxis() const {
  return isa<ConvOp>(op) ? 1 : getRank(getResult()) - 1;
}

int64_t WeightedLayer::getNumChannels() const {
  return getShape(getResult())[getChannelAxis()];
}

bool WeightedLayer::isObserved() const {
  return op->getOperand(kWeightOperand).getDefiningOp<ObserveOp>();
}

ParameterOp WeightedLayer::getWeight() const {
  Value weight = op->getOperand(kWeightOperand);
  if (auto observer = weight.getDefiningOp<ObserveOp>())
    weight = observer.getInput();
  return weight.getDefiningOp<ParameterOp>();
}

SmallVector<double> WeightedLayer::getBias() const {
  if (op->getNumOperands() <= kBiasOperand)
    return SmallVector<double>(getNumChannels(), 0);
  HostTensor bias = getStoredValues(op->getOperand(kBiasOperand));
  return llvm::to_vector_of<double>(bias.values<float>());
}

/// Kernels are counted along the weight's first two axes.
int64_t WeightedLayer::getChannelOfKernel(int64_t kernel) const {
  ArrayRef<int64_t> shape = getShape(op->getOperand(kWeightOperand));
  int64_t row = kernel / shape[1];
  if (!isTransposed(op))
    return row;
  int64_t group = row / (shape[0] / cast<ConvOp>(op).getGroups());
  return group * shape[1] + kernel % shape[1];
}

void WeightedLayer::update(const HostTensor &weights, ArrayRef<double> bias,
                           PatternRewriter &rewriter) {
  ParameterOp original = getWeight();
  rewriter.setInsertionPoint(op);
  GraphBuilder graph(rewriter, original.getLoc());
  StringRef name = original.getName();
  Value weight = graph.constant(weights, name);
  if (isObserved()) {
    Operation *observer =
        rewriter.clone(*op->getOperand(kWeightOperand).getDefiningOp());
    observer->setOperand(0, weight);
    weight = observer->getResult(0);
  }
  name.consume_back(".weight");
  Value newBias = graph.constant(
      HostTensor::copyOf(getNumChannels(), bias).cast(DType::F32),
      name + ".bias");
  rewriter.modifyOpInPlace(
      op, [&] { op->setOperands({op->getOperand(0), weight, newBias}); });
}

void WeightedLayer::absorbUser(Operation *user, const ChannelAffine &affine,
                               PatternRewriter &rewriter) {
  HostTensor weights = getStoredTensor(getWeight());
  HostTensor scaled = HostTensor::allocate(DType::F32, weights.getShape());
  int64_t kernelsPerRun = isTransposed(op) ? 1 : weights.getDim(1);
  int64_t run = countElements(weights.getShape().drop_front(2)) * kernelsPerRun;
  ArrayRef<float> source = weights.values<float>();
  float *target = scaled.mutableValues<float>().data();
  for (int64_t index = 0; index < source.size() / run; ++index) {
    double factor = affine.factors[getChannelOfKernel(index * kernelsPerRun)];
    target =
        llvm::transform(source.slice(index * run, run), target,
                        [&](float weight) { return float(weight * factor); });
  }
  SmallVector<double> bias = getBias();
  for (auto [value, factor, offset] :
       llvm::zip_equal(bias, affine.factors, affine.offsets))
    value = value * factor + offset;
  update(scaled, bias, rewriter);
  op->setLoc(rewriter.getFusedLoc({op->getLoc(), user->getLoc()}));
  rewriter.replaceOp(user, getResult());
}

void WeightedLayer::absorbInputAffine(const ChannelAffine &affine,
                                      PatternRewriter &rewriter) {
  HostTensor weights = getStoredTensor(getWeight());
  HostTensor scaled = HostTensor::allocate(DType::F32, weights.getShape());
  const float *source = weights.values<float>().data();
  float *target = scaled.mutableValues<float>().data();
  SmallVector<double> bias = getBias();
  for (double &value : bias) {
    for (auto [factor, offset] :
         llvm::zip_equal(affine.factors, affine.offsets)) {
      value += *source * offset;
      *target++ = *source++ * factor;
    }
  }
  update(scaled, bias, rewriter);
}

bool allFinite(ArrayRef<double> values) {
  return llvm::all_of(values, [](float value) { return std::isfinite(value); });
}

std::optional<SmallVector<double>>
getChannelValues(Value stored, ArrayRef<int64_t> shape, int64_t axis) {
  int64_t missingAxes = int64_t(shape.size()) - getRank(stored);
  if (!isStored(stored) || missingAxes < 0 || shape[axis] <= 0)
    return std::nullopt;
  for (auto [index, size] : llvm::enumerate(getShape(stored)))
    if (size != 1 && (index + missingAxes != axis || size != shape[axis]))
      return std::nullopt;
  HostTensor tensor = getStoredValues(stored).cast(DType::F64);
  tensor = tensor.reshaped(tensor.getNumElements()).broadcastTo(shape[axis]);
  SmallVector<double> values(tensor.values<double>());
  if (!allFinite(values))
    return std::nullopt;
  return values;
}

} // namespace mlir::armedge
