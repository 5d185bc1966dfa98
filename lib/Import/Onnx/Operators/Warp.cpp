// Operators that read an image at coordinates.

#include "Layers/RoiAlign.h"
#include "Layers/Sampling.h"
#include "Onnx/Operators/Operators.h"

namespace mlir::armedge::from_onnx {

static Value buildGridSample(Node &node) {
  using enum GridSampling::Mode;
  using enum GridSampling::Padding;
  // Opset 20 dropped the "bi".
  StringRef mode = node.choice(
      "mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  StringRef padding =
      node.choice("padding_mode", {"zeros", "border", "reflection"});
  GridSampling how{.alignsCorners = node.flag("align_corners"),
                   .hasFixedGrid = bool(node.findConstant(1))};
  if (!mode.ends_with("linear"))
    how.mode = mode == "nearest" ? Nearest : Cubic;
  if (padding != "zeros")
    how.padding = padding == "border" ? Border : Reflection;
  Value input = node.tensor(0);
  return gridSample(node, input, node.tensor(1), how);
}

static Value buildAffineGrid(Node &node) {
  Shape shape = node.integers(1);
  if (!node.requireShape(shape) ||
      !node.require(shape.size() > 3, "its size is not that of an image"))
    return {};
  return affineGrid(node, node.tensor(0), ArrayRef(shape).drop_front(2),
                    node.flag("align_corners"));
}

static Value buildRoiAlign(Node &node) {
  bool isCentred =
      node.choice("coordinate_transformation_mode",
                  {"half_pixel", "output_half_pixel"}) == "half_pixel";
  RoiAlignment how{.height = node.integer("output_height", 1),
                   .width = node.integer("output_width", 1),
                   .scale = node.real("spatial_scale", 1),
                   .samples = node.integer("sampling_ratio", 0),
                   .isAligned = isCentred && node.getOpset() >= 16,
                   .takesMaximum =
                       node.choice("mode", {"avg", "max"}) == "max"};
  Value input = node.tensor(0), boxes = node.tensor(1);
  return roiAlign(node, input, boxes, node.tensor(2), how);
}

void addWarpRows(OperatorTable &table) {
  table.add("GridSample", buildGridSample);
  table.add("AffineGrid", buildAffineGrid);
  table.add("RoiAlign", buildRoiAlign);
}

} // namespace mlir::armedge::from_onnx
