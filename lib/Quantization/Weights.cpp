#include "armedge/Quantization/Weights.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Kernels/Elementwise.h"
#include "armedge/Kernels/StatisticsLoops.h"
#include "armedge/Quantization/Assignment.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/Parallel.h"

namespace mlir::armedge {

static double getRoundingError(ArrayRef<float> weights, float scale,
                               float highest) {
  // Adding this rounds to a whole number.
  static constexpr float kRounder = 0x1.8p23F;
  float factor = 1 / scale, error = 0;
  for (float weight : weights) {
    float steps = weight * factor;
    float code = std::clamp(steps, -highest, highest) + kRounder - kRounder;
    error += (steps - code) * (steps - code);
  }
  return double(error) * scale * scale;
}

/// 0 if all weights are.
static double chooseScale(ArrayRef<float> weights, int64_t bits, double step) {
  float largest = 0, highest = llvm::maxIntN(bits);
  for (float weight : weights)
    largest = std::max(largest, std::abs(weight));
  // A rare large code costs the compressed stream little, so none is clipped.
  if (step > 0 && largest > 0) {
    double squares = 0;
    for (double weight : weights)
      squares += weight * weight;
    return std::max<double>(step * std::sqrt(squares / double(weights.size())),
                            largest / highest);
  }
  // With many codes, clipping gains next to nothing.
  if (bits >= 8 || largest < 1e-30)
    return largest / highest;
  static constexpr int kCandidates = 40;
  double best = 0, leastError = INFINITY;
  for (int index = kCandidates; index > kCandidates / 10; --index) {
    float scale = largest / highest * float(index) / kCandidates;
    double error = getRoundingError(weights, scale, highest);
    if (error < leastError)
      best = scale, leastError = error;
  }
  return best;
}

QuantParams chooseWeightParams(const HostTensor &weights, const QuantSpec &spec,
                               double step) {
  HostTensor rows = weights;
  if (spec.axis.value_or(0) != 0) {
    auto order = llvm::to_vector(llvm::seq(weights.getRank()));
    std::swap(order[0], order[*spec.axis]);
    rows = weights.permuted(order);
  }
  SmallVector<double> scales(spec.axis ? rows.getDim(0) : 1);
  size_t length = rows.getNumElements() / std::max<size_t>(scales.size(), 1);
  llvm::parallelFor(0, scales.size(), [&](size_t channel) {
    scales[channel] = chooseScale(
        rows.values<float>().slice(channel * length, length), spec.bits, step);
  });
  // A channel of zeros still has a bias, for which its peers' scale will do.
  double largest = scales.empty() ? 0 : *llvm::max_element(scales);
  llvm::replace(scales, 0.0,
                largest > 0 ? largest : 1.0 / llvm::maxIntN(spec.bits));
  return getSymmetricParams(spec, scales);
}

double getWeightStep(ObserveOp weight) {
  double step = Scheme::kLargestStep;
  for (Operation *user : weight->getUsers())
    step = std::min(step, getScheme(user).step);
  return step;
}

std::vector<double> averageChannels(const HostTensor &tensor, int64_t axis) {
  std::vector<double> sums(tensor.getDim(axis));
  size_t length = countElements(tensor.getShape().drop_front(axis + 1));
  StatisticsLoops::get().addSums(tensor.values<float>(), length, sums);
  for (double &sum : sums)
    sum *= double(sums.size()) / double(tensor.getNumElements());
  return sums;
}

HostTensor copyStored(Value stored) {
  HostTensor values = getStoredValues(stored);
  return HostTensor::copyOf(values.getShape(), values.values<float>());
}

void shiftChannels(HostTensor &tensor, int64_t axis, ArrayRef<double> shifts) {
  size_t length = countElements(tensor.getShape().drop_front(axis + 1));
  for (MutableArrayRef<float> rest = tensor.mutableValues<float>();
       !rest.empty();) {
    for (double shift : shifts) {
      for (float &value : rest.take_front(length))
        value += float(shift);
      rest = rest.drop_front(length);
    }
  }
}

void replaceStored(OpOperand &operand, const HostTensor &values) {
  auto parameter = operand.get().getDefiningOp<ParameterOp>();
  OpBuilder builder(operand.getOwner());
  operand.set(GraphBuilder(builder, parameter.getLoc())
                  .constant(values, parameter.getName()));
}

HostTensor subtract(const HostTensor &lhs, const HostTensor &rhs) {
  return applyArithmetic(Arithmetic::Subtract, lhs, rhs);
}

namespace {
/// An op that adds a stored bias to its products with a weight.
struct BiasedOp {
  HostTensor bias;
  Type input;
  /// Null where the result is not rounded.
  Type result;
};
} // namespace

static SmallVector<BiasedOp>
findBiasedOps(ObserveOp weight, function_ref<Type(ObserveOp)> getType) {
  SmallVector<BiasedOp> layers;
  for (OpOperand &use : weight->getUses()) {
    auto op = cast<WeightedOpInterface>(use.getOwner());
    Value bias = op.getBias();
    auto input = op.getInput().getDefiningOp<ObserveOp>();
    ObserveOp result = getResultObserver(op);
    if (bias && isStored(bias) && input && getType(input))
      layers.push_back({getStoredValues(bias), getType(input),
                        result ? getType(result) : Type()});
  }
  return layers;
}

static double getLargestMagnitude(Type type) {
  return type ? getReach(type).getMagnitude() : INFINITY;
}

/// Makes the accumulator's steps much finer than the result's.
static void lowerScalesOfZeros(const BiasedOp &layer,
                               MutableArrayRef<double> scales) {
  if (!layer.result)
    return;
  double fine = QuantParams::of(layer.result).getScale() / 256 /
                QuantParams::of(layer.input).getScale();
  for (double &scale : scales)
    scale = std::min(scale, fine);
}

static void raiseScales(const BiasedOp &layer, int64_t numWeights,
                        MutableArrayRef<double> scales) {
  // Half of what the NPU's 32 or 40 bits hold is left for the products.
  QuantParams input = QuantParams::of(layer.input);
  double limit = (input.bits <= 8 ? 0x1p30 : 0x1p38) * input.getScale();
  double products = -INT8_MIN * getLargestMagnitude(layer.input) *
                    double(numWeights) / double(layer.bias.getNumElements());
  double reach = getLargestMagnitude(layer.result);
  for (auto [channel, value] : llvm::enumerate(layer.bias.values<float>())) {
    double &scale = scales[channel % scales.size()];
    // Lowering cuts a bias, such as a mask, to what saturates the result.
    double needed = std::min<double>(std::abs(value), reach + products * scale);
    scale = std::max(scale, needed / limit);
  }
}

Type makeRoomForBias(ObserveOp weight, Type type,
                     function_ref<Type(ObserveOp)> getType) {
  SmallVector<BiasedOp> layers = findBiasedOps(weight, getType);
  SmallVector<double, 1> scales = QuantParams::of(type).scales;
  HostTensor values = getStoredValues(weight.getInput());
  if (llvm::all_of(values.values<float>(), [](float x) { return x == 0; }))
    for (const BiasedOp &layer : layers)
      lowerScalesOfZeros(layer, scales);
  for (const BiasedOp &layer : layers)
    raiseScales(layer, values.getNumElements(), scales);
  if (scales == QuantParams::of(type).scales)
    return type;
  QuantSpec spec = QuantSpec::of(weight);
  spec.axis = QuantParams::of(type).axis;
  return getQuantizedType(getSymmetricParams(spec, scales), type.getContext());
}

bool isUnroundedWeight(ObserveOp observer) {
  return observer && !observer.getQuantizedType() && !observer.getShares() &&
         observer.getSymmetric() && observesWeight(observer);
}

FailureOr<SmallVector<ObserveOp>> assignWeightTypes(func::FuncOp function) {
  SmallVector<ObserveOp> weights;
  for (ObserveOp weight : function.getOps<ObserveOp>()) {
    if (!isUnroundedWeight(weight))
      continue;
    HostTensor exact = getStoredValues(weight.getInput());
    if (!llvm::all_of(exact.values<float>(),
                      [](float value) { return std::isfinite(value); }))
      return emitError(weight.getLoc(), "the weight '")
             << weight.getName()
             << "' holds NaN or infinity; check the training that gave it";
    // The scale must be final here, or conversion would round a second time.
    Type type = getQuantizedType(
        chooseWeightParams(exact, QuantSpec::of(weight), getWeightStep(weight)),
        weight.getContext());
    weight.setQuantizedType(makeRoomForBias(weight, type, [](ObserveOp other) {
      return other.getQuantizedType().value_or(Type());
    }));
    weights.push_back(weight);
  }
  return weights;
}

} // namespace mlir::armedge
