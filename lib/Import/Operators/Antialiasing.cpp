// Resizing with antialiasing, as one linear layer for each axis.

#include "Core/Recipes.h"
#include "Operators/Operators.h"
#include <numbers>

namespace mlir::armedge {

namespace {
struct ResizeFilter {
  /// The distance in pixels from which on the weight is 0.
  double radius;
  double (*weigh)(double distance);
};
} // namespace

static double weighLinear(double x) { return 1 - x; }

/// Keys' cubic with a = -0.5, where a resize without antialiasing has -0.75.
static double weighCubic(double x) {
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1
               : ((2.5 - 0.5 * x) * x - 4) * x + 2;
}

static double weighLanczos(double x) {
  double angle = std::numbers::pi * x;
  return x == 0 ? 1 : 3 * std::sin(angle) * std::sin(angle / 3) / angle / angle;
}

/// Row `i` holds the share of each input in output `i`. Outputs lie `step`
/// inputs apart, and where that is more than 1 the filter widens with it.
static HostTensor makeResizeMatrix(ResizeFilter filter, int64_t inputs,
                                   int64_t outputs, double step) {
  HostTensor matrix = HostTensor::filled(DType::F64, {outputs, inputs}, 0);
  for (int64_t output : llvm::seq(outputs)) {
    auto row = matrix.mutableValues<double>().slice(output * inputs, inputs);
    double centre = step * (output + 0.5) - 0.5, total = 0;
    for (auto [input, weight] : llvm::enumerate(row)) {
      double distance = std::abs(input - centre) / std::max(step, 1.0);
      weight = distance < filter.radius ? filter.weigh(distance) : 0;
      total += weight;
    }
    for (double &weight : row)
      weight /= total == 0 ? 1 : total;
  }
  return matrix.cast(DType::F32);
}

static Value resizeAntialiased(Call &call, ResizeFilter filter) {
  call.ignore({"output_size"});
  Value result = call.tensor(0);
  ArrayRef<int64_t> shape = call.getResultMeta().shape;
  SmallVector<double> scales = call.reals("scale_factors");
  if (scales.size() != 2)
    scales = {call.real("scales_h", 0), call.real("scales_w", 0)};
  bool alignsCorners = call.flag("align_corners");
  if (!call.requireRank(result, 4, 4) ||
      !call.require(isFloatTensor(result.getType()),
                    "it resizes integers; convert them to float first") ||
      !call.require(shape.size() == 4 &&
                        !ShapedType::isDynamicShape(shape.take_back(2)),
                    "its size is dynamic; export the model with a fixed size"))
    return {};
  for (int64_t axis : {3, 2}) {
    int64_t inputs = call.getStaticSize(result, axis), outputs = shape[axis];
    if (inputs == outputs || !requireTableSize(call, {outputs, inputs}))
      continue;
    double scale = scales[axis - 2];
    double step = scale > 0 ? 1 / scale : double(inputs) / outputs;
    if (alignsCorners)
      step = outputs > 1 ? (inputs - 1.0) / (outputs - 1) : 0;
    Value matrix =
        makeTable(call, makeResizeMatrix(filter, inputs, outputs, step),
                  axis == 2 ? "rows" : "columns");
    result = moveAxis(
        call, call.linear(moveAxis(call, result, axis, 3), matrix), 3, axis);
  }
  return result;
}

void addAntialiasingOperators(OperatorTable &table) {
  auto add = [&](StringRef name, ResizeFilter filter) {
    table.add(name,
              [filter](Call &call) { return resizeAntialiased(call, filter); });
  };
  add("_upsample_bilinear2d_aa", {1, weighLinear});
  add("_upsample_bicubic2d_aa", {2, weighCubic});
  add("_upsample_lanczos2d_aa", {3, weighLanczos});
}

} // namespace mlir::armedge
