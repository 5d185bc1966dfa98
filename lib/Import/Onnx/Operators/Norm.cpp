#include "Layers/Norm.h"
#include "Core/Recipes.h"
#include "Layers/Pool.h"
#include "Layers/Quantization.h"
#include "Onnx/Operators/Operators.h"
#include "armedge/Dialect/StoredTensor.h"

namespace mlir::armedge::from_onnx {

/// A norm's coefficients stay floats, so those with scales lose them here.
static Value getFloats(Node &node, int input) {
  Value value = node.tensor(input);
  HostTensor data = node.findConstant(input);
  return data && !isStored(value)
             ? node.constant(data, getSourceName(skipDequantize(value)))
             : value;
}

/// Null if the input is absent or changes nothing. An exporter must write a
/// gain even where the layer has none.
static Value getCoefficient(Node &node, int input, double neutral) {
  return node.holdsOnly(input, neutral) || !node.has(input)
             ? Value()
             : getFloats(node, input);
}

static double getEpsilon(Node &node) {
  node.ignore({"stash_type"});
  return node.real("epsilon", 1e-5);
}

/// A vector in the shape that broadcasts along axis 1 of `input`. A reduction
/// that was flattened gets its own shape back, so that a norm is recognized.
static Value spreadChannels(Node &node, Value vector, Value input) {
  if (!node.requireRank(input, 2))
    return vector;
  auto quotient = vector.getDefiningOp<BinaryOp>();
  bool isScaled = quotient && isLiteral(quotient.getRhs());
  Value values = isScaled ? quotient.getLhs() : vector;
  if (auto flattened = values.getDefiningOp<ReshapeOp>())
    values = flattened.getInput();
  Shape shape(getRank(input), 1);
  shape[1] = getShape(input)[1];
  values = reshapeTo(node, values, node.getSizes(shape));
  return isScaled ? node.binary(quotient.getKind(), values, quotient.getRhs())
                  : values;
}

static Value buildBatchNormalization(Node &node) {
  node.require(!node.flag("training_mode"),
               "it was exported in training mode; call model.eval() first");
  Value input = node.tensor(0);
  double epsilon = getEpsilon(node), momentum = 1 - node.real("momentum", 0.9);
  Value weight = getFloats(node, 1), bias = getFloats(node, 2);
  Value mean = getFloats(node, 3), variance = getFloats(node, 4);
  if (llvm::all_of(ValueRange{weight, bias, mean, variance}, isStored))
    return node.create<BatchNormOp>(node.builder.getF32Type(), input, mean,
                                    variance, weight, bias, epsilon, momentum,
                                    /*training=*/false);

  // tf2onnx writes a layer norm so, with statistics that it computes.
  Value result = subtract(node, input, spreadChannels(node, mean, input));
  variance =
      add(node, spreadChannels(node, variance, input), node.literal(epsilon));
  result = multiply(node, result, node.unary(UnaryKind::rsqrt, variance));
  if (!node.holdsOnly(1, 1))
    result = multiply(node, result, spreadChannels(node, weight, input));
  return node.holdsOnly(2, 0)
             ? result
             : add(node, result, spreadChannels(node, bias, input));
}

static Value buildInstanceNormalization(Node &node) {
  Value input = node.tensor(0), weight = getCoefficient(node, 1, 1);
  return channelNorm(node, input, getAxesFrom(2, input), weight,
                     getCoefficient(node, 2, 0), getEpsilon(node));
}

static BuildFunction normalizing(bool uncentered) {
  return [uncentered](Node &node) {
    Value input = node.tensor(0), weight = getCoefficient(node, 1, 1);
    Shape axes = getAxesFrom(node.axis(input, -1), input);
    double epsilon = getEpsilon(node);
    Results results =
        layerNorm(node, input, axes, weight, getCoefficient(node, 2, 0),
                  epsilon, uncentered);
    if (uncentered || node.getNumOutputs() == 1)
      return results;
    Value mean = node.reduce(ReduceKind::mean, input, axes);
    Value centred = subtract(node, input, mean);
    Value variance =
        node.reduce(ReduceKind::mean, multiply(node, centred, centred), axes);
    results.append(
        {mean, node.unary(UnaryKind::rsqrt,
                          add(node, variance, node.literal(epsilon)))});
    return results;
  };
}

static Value buildGroupNormalization(Node &node) {
  Value input = node.tensor(0);
  int64_t groups = node.integer("num_groups");
  int64_t channels = node.getStaticSize(input, 1);
  // Opset 18 has one number for each group.
  auto getChannels = [&](int position) {
    Value values = getFloats(node, position);
    if (groups <= 0 || node.getStaticSize(values, 0) == channels)
      return values;
    return repeatAxis(node, values, 0, getConstantSize(node, channels / groups),
                      /*interleaves=*/true);
  };
  Value weight = getChannels(1);
  return groupNorm(node, input, groups, weight, getChannels(2),
                   getEpsilon(node));
}

static Value buildMeanVarianceNormalization(Node &node) {
  Value input = node.tensor(0);
  Shape axes = node.has("axes") ? node.axes(1, getRank(input)) : Shape{0, 2, 3};
  llvm::sort(axes);
  // This only spares a flat input 0 / 0.
  static constexpr double kEpsilon = 1e-9;
  return layerNorm(node, input, axes.empty() ? getAxesFrom(0, input) : axes,
                   nullptr, nullptr, kEpsilon * kEpsilon);
}

static Value buildLpNormalization(Node &node) {
  Value input = node.tensor(0);
  Value norm =
      vectorNorm(node, input, node.axis(input, -1), node.integer("p", 2));
  // A vector of zeros stays one.
  return divide(node, input, node.clamp(norm, 1e-18, std::nullopt));
}

static Value buildLrn(Node &node) {
  Value input = node.tensor(0);
  int64_t size = node.integer("size");
  if (!node.requireRank(input, 2))
    return input;
  ArrayRef<int64_t> shape = getShape(input);
  // The channels become the rows of one image.
  Value squares = node.reshape(
      multiply(node, input, input),
      Shape{shape[0], 1, shape[1], countElements(shape.drop_front(2))});
  Pooling pooling{.kind = PoolKind::avg,
                  .kernel = {size, 1},
                  .stride = {1, 1},
                  .dilation = {1, 1},
                  .before = {(size - 1) / 2, 0},
                  .after = {size / 2, 0},
                  .countsPadding = true};
  Value mean = node.reshape(buildPool(node, squares, pooling), shape);
  Value base = scale(node, mean, node.real("alpha", 1e-4));
  base = add(node, base, node.literal(node.real("bias", 1)));
  return multiply(node, input,
                  node.binary(BinaryKind::pow, base,
                              node.literal(-node.real("beta", 0.75))));
}

void addNormRows(OperatorTable &table) {
  table.add("BatchNormalization", buildBatchNormalization);
  table.add("InstanceNormalization", buildInstanceNormalization);
  table.add("LayerNormalization", normalizing(/*uncentered=*/false));
  table.add("RMSNormalization SimplifiedLayerNormalization",
            normalizing(/*uncentered=*/true));
  table.add("GroupNormalization", buildGroupNormalization);
  table.add("MeanVarianceNormalization", buildMeanVarianceNormalization);
  table.add("LpNormalization", buildLpNormalization);
  table.add("LRN", buildLrn);
}

} // namespace mlir::armedge::from_onnx
