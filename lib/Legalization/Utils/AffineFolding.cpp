#include "Utils/AffineFolding.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/StoredTensor.h"
#include <cmath>

namespace mlir::armedge {

static ParameterOp getWeightParameter(WeightedOpInterface op) {
  Value weight = op.getWeight();
  if (auto observer = weight.getDefiningOp<ObserveOp>())
    weight = observer.getInput();
  return weight.getDefiningOp<ParameterOp>();
}

WeightedOpInterface getFoldableOp(Operation *op) {
  auto weighted = dyn_cast_or_null<WeightedOpInterface>(op);
  if (!weighted || !llvm::all_of(op->getOperandTypes(), isFloatTensor))
    return nullptr;
  ParameterOp weight = getWeightParameter(weighted);
  if (!weight || !isStored(weight) || countElements(getShape(weight)) == 0 ||
      (weighted.getBias() && !isStored(weighted.getBias())))
    return nullptr;
  return weighted;
}

WeightedOpInterface getFoldableProducer(Value value) {
  return value.hasOneUse() ? getFoldableOp(value.getDefiningOp()) : nullptr;
}

bool hasObservedWeight(WeightedOpInterface op) {
  return op.getWeight().getDefiningOp<ObserveOp>();
}

static SmallVector<double> getBiasValues(WeightedOpInterface op) {
  if (!op.getBias())
    return SmallVector<double>(op.getNumOutputChannels(), 0);
  return llvm::to_vector_of<double>(
      getStoredValues(op.getBias()).values<float>());
}

/// Gives each weight the value `map(output, input, weight)`.
template <typename Map>
static HostTensor mapWeights(WeightedOpInterface op, Map map) {
  HostTensor weights = getStoredTensor(getWeightParameter(op));
  HostTensor mapped = HostTensor::allocate(DType::F32, weights.getShape());
  float *target = mapped.mutableValues<float>().data();
  op.forEachKernel(weights.values<float>(),
                   [&](int64_t output, int64_t input, ArrayRef<float> taps) {
                     for (float tap : taps)
                       *target++ = float(map(output, input, tap));
                   });
  return mapped;
}

static void storeWeights(WeightedOpInterface op, const HostTensor &weights,
                         ArrayRef<double> bias, PatternRewriter &rewriter) {
  ParameterOp original = getWeightParameter(op);
  rewriter.setInsertionPoint(op);
  GraphBuilder graph(rewriter, original.getLoc());
  StringRef name = original.getName();
  Value weight = graph.constant(weights, name);
  if (hasObservedWeight(op)) {
    Operation *observer = rewriter.clone(*op.getWeight().getDefiningOp());
    observer->setOperand(0, weight);
    weight = observer->getResult(0);
  }
  name.consume_back(".weight");
  Value newBias = graph.constant(
      HostTensor::copyOf(op.getNumOutputChannels(), bias).cast(DType::F32),
      name + ".bias");
  rewriter.modifyOpInPlace(op, [&] {
    op.getWeightOperand().set(weight);
    op.setBias(newBias);
  });
}

void absorbUser(WeightedOpInterface op, Operation *user,
                const ChannelAffine &affine, PatternRewriter &rewriter) {
  HostTensor weights = mapWeights(op, [&](int64_t output, int64_t, float tap) {
    return tap * affine.factors[output];
  });
  SmallVector<double> bias = getBiasValues(op);
  for (auto [value, factor, offset] :
       llvm::zip_equal(bias, affine.factors, affine.offsets))
    value = value * factor + offset;
  storeWeights(op, weights, bias, rewriter);
  op->setLoc(rewriter.getFusedLoc({op->getLoc(), user->getLoc()}));
  rewriter.replaceOp(user, op.getResult());
}

void absorbInputAffine(WeightedOpInterface op, const ChannelAffine &affine,
                       PatternRewriter &rewriter) {
  SmallVector<double> bias = getBiasValues(op);
  HostTensor weights =
      mapWeights(op, [&](int64_t output, int64_t input, float tap) {
        bias[output] += tap * affine.offsets[input];
        return tap * affine.factors[input];
      });
  storeWeights(op, weights, bias, rewriter);
}

ChannelAffine getBinaryAffine(BinaryOp op, bool isVariableFirst,
                              ArrayRef<double> values) {
  ChannelAffine affine(values.size());
  (op.getKind() == BinaryKind::mul ? affine.factors : affine.offsets)
      .assign(values);
  if (op.getKind() == BinaryKind::sub)
    for (double &value : isVariableFirst ? affine.offsets : affine.factors)
      value = -value;
  return affine;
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
