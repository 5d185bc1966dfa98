// Operators that read or write an image where a tensor says.

#include "Layers/Sampling.h"
#include "Core/Recipes.h"
#include "Layers/PoolIndices.h"
#include "Layers/RoiAlign.h"
#include "Operators/Operators.h"

namespace mlir::armedge {

/// The one grid that serves a whole batch of dynamic size, or else `grid`.
static Value skipRepeatedBatch(Value grid) {
  Operation *op = grid.getDefiningOp();
  if (!isa_and_present<ExpandOp, TileOp>(op))
    return grid;
  Value one = op->getOperand(0);
  bool repeats = getRank(one) > 0 && getRank(one) == getRank(grid) &&
                 getShape(one).front() == 1 &&
                 getShape(one).drop_front() == getShape(grid).drop_front();
  return repeats ? one : grid;
}

static Value buildGridSampler(Call &call) {
  int64_t mode = call.integer("interpolation_mode", 0);
  int64_t padding = call.integer("padding_mode", 0);
  if (!call.require(mode >= 0 && mode <= 2 && padding >= 0 && padding <= 2,
                    "its mode is unknown"))
    return {};
  Value grid = call.tensor(1), one = skipRepeatedBatch(grid);
  bool isFixed = call.freezeIfFixed(one);
  Value input = call.tensor(0);
  return gridSample(call, input, isFixed ? one : grid,
                    {GridSampling::Mode(mode), GridSampling::Padding(padding),
                     call.flag("align_corners"), isFixed});
}

static Value buildAffineGrid(Call &call) {
  call.ignore({"size"});
  ArrayRef<int64_t> shape = call.getResultMeta().shape;
  if (!call.require(shape.size() > 2 &&
                        !ShapedType::isDynamicShape(shape.drop_front()),
                    "its size is dynamic; export the model with a fixed size"))
    return {};
  return affineGrid(call, call.tensor(0), shape.drop_front().drop_back(),
                    call.flag("align_corners"));
}

static Value buildRoiAlign(Call &call) {
  Value input = call.tensor(0), rois = call.tensor(1);
  if (!call.requireRank(rois, 2, 2))
    return {};
  Value images =
      call.unary(UnaryKind::round, call.squeeze(call.slice(rois, 1, 0, 1), 1));
  Value boxes = call.slice(rois, 1, 1, 5);
  return roiAlign(call, input, boxes,
                  call.cast(images, call.builder.getI32Type()),
                  {.height = call.integer("pooled_height"),
                   .width = call.integer("pooled_width"),
                   .scale = call.real("spatial_scale"),
                   .samples = call.integer("sampling_ratio"),
                   .isAligned = call.flag("aligned")});
}

static Value buildMaxUnpool(Call &call) {
  call.ignore({"stride", "padding"});
  Value values = call.tensor(0);
  return maxUnpool(call, values, call.tensor(1), call.integers("output_size"));
}

void addSamplingOperators(OperatorTable &table) {
  table.add("grid_sampler grid_sampler_2d grid_sampler_3d", buildGridSampler);
  table.add("affine_grid_generator", buildAffineGrid);
  table.add("torchvision.roi_align", buildRoiAlign);
  table.add("max_unpool2d max_unpool3d", buildMaxUnpool);
}

} // namespace mlir::armedge
