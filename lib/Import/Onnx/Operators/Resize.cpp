#include "Core/Recipes.h"
#include "Layers/Resample.h"
#include "Onnx/Operators/Operators.h"
#include "armedge/Support/Limits.h"

namespace mlir::armedge::from_onnx {

namespace {
/// The attributes of a Resize.
struct ResizeRule {
  explicit ResizeRule(Node &node)
      : mode(node.choice("mode", {"nearest", "linear", "cubic"})),
        mapping(node.choice("coordinate_transformation_mode",
                            {"half_pixel", "half_pixel_symmetric",
                             "pytorch_half_pixel", "align_corners",
                             "asymmetric", "tf_half_pixel_for_nn"})),
        rounding(node.choice(
            "nearest_mode",
            {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
        slope(node.real("cubic_coeff_a", -0.75)),
        antialiases(node.flag("antialias")),
        excludesOutside(node.flag("exclude_outside")) {}

  /// Where result `index` lies in the input. ONNX Runtime maps in single
  /// precision, which decides the ties.
  float locate(int64_t index, int64_t length, const ResampledAxis &axis) const {
    float scale = axis.scale, centred = (index + 0.5f) / scale;
    if (mapping == "asymmetric")
      return index / scale;
    if (mapping == "tf_half_pixel_for_nn")
      return centred;
    if (mapping == "half_pixel_symmetric")
      centred += (length - axis.size / scale) / 2;
    if (axis.size == 1 &&
        (mapping == "align_corners" || mapping == "pytorch_half_pixel"))
      return 0;
    if (mapping == "align_corners")
      return float(index * (length - 1)) / (axis.size - 1);
    return centred - 0.5f;
  }

  int64_t round(float place) const {
    if (rounding == "round_prefer_floor")
      return std::ceil(place - 0.5f);
    if (rounding == "round_prefer_ceil")
      return std::floor(place + 0.5f);
    return rounding == "floor" ? std::floor(place) : std::ceil(place);
  }

  double weigh(double distance) const {
    if (mode == "linear")
      return std::max(1 - distance, 0.0);
    return distance < 2 ? weighCubically(distance, slope) : 0;
  }

  /// Antialiasing widens the filter of an axis that shrinks.
  double getWidening(const ResampledAxis &axis) const {
    return antialiases ? std::max(1 / axis.scale, 1.0) : 1;
  }

  /// How many taps lie on each side.
  double getReach(const ResampledAxis &axis) const {
    return std::ceil((mode == "cubic" ? 2 : 1) * getWidening(axis));
  }

  void addTaps(ResampledAxis &axis, int64_t length, int64_t index) const {
    auto &[positions, weights] = axis.taps;
    auto limit = [&](int64_t position) {
      return std::clamp<int64_t>(position, 0, length - 1);
    };
    float place = locate(index, length, axis);
    if (mode == "nearest") {
      positions.push_back(limit(round(place)));
      weights.push_back(1);
      return;
    }
    int64_t reach = getReach(axis), base = std::floor(place);
    double total = 0;
    for (int64_t position : llvm::seq(base - reach + 1, base + reach + 1)) {
      positions.push_back(limit(position));
      bool counts = !excludesOutside || position == positions.back();
      weights.push_back(
          counts ? weigh(std::abs(position - place) / getWidening(axis)) : 0);
      total += weights.back();
    }
    for (float &weight : MutableArrayRef(weights).take_back(2 * reach))
      weight /= total;
  }

  StringRef mode, mapping, rounding;
  double slope;
  bool antialiases, excludesOutside;
};
} // namespace

/// The size and the scale of each axis that the node names.
static SmallVector<ResampledAxis> readResizedAxes(Node &node, Value input) {
  Shape axes =
      node.has("axes") ? node.axes(4, getRank(input)) : getAxesFrom(0, input);
  SmallVector<double> scales = node.reals(2);
  Shape sizes = node.integers(3);
  StringRef policy = node.choice("keep_aspect_ratio_policy",
                                 {"stretch", "not_larger", "not_smaller"});
  bool hasSizes = !sizes.empty();
  if (!node.require((hasSizes ? sizes.size() : scales.size()) == axes.size() &&
                        countElements(getShape(input)) > 0,
                    "it lacks a size or a scale for an axis"))
    return {};
  auto getLength = [&](size_t index) { return getShape(input)[axes[index]]; };
  if (hasSizes) {
    scales.clear();
    for (auto [index, size] : llvm::enumerate(sizes))
      scales.push_back(double(size) / getLength(index));
    if (policy != "stretch")
      llvm::fill(scales,
                 double(policy == "not_larger" ? *llvm::min_element(scales)
                                               : *llvm::max_element(scales)));
  }
  SmallVector<ResampledAxis> resized;
  for (auto [index, scale] : llvm::enumerate(scales)) {
    double size = hasSizes ? std::round(scale * getLength(index))
                           : std::floor(float(scale * getLength(index)));
    if (!node.require(size >= 1 && size <= kMaxIndexElements,
                      "its result would be empty or too large"))
      return {};
    if (scale != 1)
      resized.push_back({axes[index], int64_t(size), scale});
  }
  llvm::sort(resized, [](const ResampledAxis &lhs, const ResampledAxis &rhs) {
    return lhs.axis < rhs.axis;
  });
  return resized;
}

static Value buildResize(Node &node, Value input) {
  // These two serve only the mapping that crops.
  node.item(1);
  node.ignore({"extrapolation_value"});
  ResizeRule rule(node);
  node.require(rule.mode == "nearest" || isFloatTensor(input.getType()),
               "it interpolates integers; convert them to float first");
  SmallVector<ResampledAxis> axes = readResizedAxes(node, input);
  for (ResampledAxis &axis : axes) {
    if (!requireTableSize(node, {axis.size, 2 * int64_t(rule.getReach(axis))}))
      return input;
    for (int64_t index : llvm::seq(axis.size))
      rule.addTaps(axis, getShape(input)[axis.axis], index);
  }
  return resample(node, input, axes);
}

void addResizeRows(OperatorTable &table) {
  table.addMove("Resize", buildResize);
}

} // namespace mlir::armedge::from_onnx
