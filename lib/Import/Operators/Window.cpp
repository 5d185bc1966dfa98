#include "Core/Recipes.h"
#include "Layers/Patches.h"
#include "Layers/PoolIndices.h"
#include "Operators/Operators.h"

namespace mlir::armedge {

/// The ops want a batch axis, which PyTorch lets callers leave out.
static Value withBatch(Call &call, int64_t spatialRank,
                       function_ref<Value(Value)> build) {
  Value input = call.tensor(0);
  if (getRank(input) != spatialRank + 1)
    return build(input);
  return call.squeeze(build(call.unsqueeze(input, 0)), 0);
}

/// As `withBatch`. A max pool may have its indices as a second result.
static Results poolWithBatch(Call &call, int64_t spatialRank,
                             function_ref<Value(Value)> build) {
  Value pooled;
  Value values = withBatch(call, spatialRank,
                           [&](Value input) { return pooled = build(input); });
  if (!call.isResultUsed(1))
    return values;
  Value indices = maxPoolIndices(call, pooled);
  return {values, pooled == values ? indices : call.squeeze(indices, 0)};
}

static Value makeConvolution(Call &call, bool transposed) {
  call.ignore({"benchmark", "deterministic", "allow_tf32"});
  Value weight = call.tensor(1);
  if (!call.requireRank(weight, 3, 5))
    return {};
  int64_t rank = getRank(weight) - 2;
  Shape dilation = call.perAxis("dilation", rank, 1);
  Shape before(rank), after(rank);
  const pt2::Argument *padding = call.find("padding");
  if (!padding || padding->kind != pt2::Argument::Kind::String) {
    before = after = call.perAxis("padding", rank, 0);
  } else if (padding->text == "same") {
    for (int64_t axis : llvm::seq(rank)) {
      int64_t total =
          dilation[axis] * (call.getStaticSize(weight, axis + 2) - 1);
      before[axis] = total / 2;
      after[axis] = total - before[axis];
    }
  }
  Shape extra = call.perAxis("output_padding", rank, 0);
  if (transposed)
    for (int64_t axis : llvm::seq(rank))
      after[axis] -= extra[axis];
  return withBatch(call, rank, [&](Value input) {
    return call.create<ConvOp>(
        call.builder.getF32Type(), input, weight, call.optionalTensor("bias"),
        call.perAxis("stride", rank, 1), dilation, before, after,
        call.integer("groups", 1), transposed);
  });
}

static BuildFunction pool(PoolKind kind, int64_t rank) {
  return [=](Call &call) {
    Shape kernel = call.perAxis("kernel_size", rank);
    Shape stride =
        call.integers("stride").empty() ? kernel : call.perAxis("stride", rank);
    IntegerAttr divisor;
    if (call.has("divisor_override"))
      divisor =
          call.builder.getI64IntegerAttr(call.integer("divisor_override"));
    return poolWithBatch(call, rank, [&](Value input) {
      return call.create<PoolOp>(
          call.builder.getF32Type(), kind, input, kernel, stride,
          call.perAxis("padding", rank, 0), call.perAxis("dilation", rank, 1),
          call.flag("ceil_mode"), !call.flag("count_include_pad", true),
          divisor);
    });
  };
}

static BuildFunction adaptivePool(PoolKind kind, int64_t rank) {
  return [=](Call &call) {
    return poolWithBatch(call, rank, [&](Value input) {
      return call.create<AdaptivePoolOp>(call.builder.getF32Type(), kind, input,
                                         call.perAxis("output_size", rank));
    });
  };
}

static BuildFunction resize(ResizeMode mode) {
  return [mode](Call &call) {
    Value input = call.tensor(0);
    SmallVector<double> scales = call.reals("scale_factors");
    for (const char *name : {"scales", "scales_d", "scales_h", "scales_w"})
      if (call.has(name))
        scales.push_back(call.real(name));
    Type element = getElementTypeOrSelf(input),
         real = call.builder.getF32Type();
    // Masks and labels are resized too, and the nearest value is exact.
    if (mode == ResizeMode::nearest || mode == ResizeMode::nearest_exact)
      input = call.cast(input, real);
    return call.cast(call.create<ResizeOp>(real, mode, input,
                                           call.integers("output_size"), scales,
                                           call.flag("align_corners")),
                     element);
  };
}

static Value buildIm2col(Call &call) {
  Shape kernel = call.perAxis("kernel_size", 2),
        stride = call.perAxis("stride", 2);
  Shape dilation = call.perAxis("dilation", 2),
        padding = call.perAxis("padding", 2);
  if (!call.require(stride[0] > 0 && stride[1] > 0,
                    "its stride is not positive"))
    return {};
  return withBatch(call, 2, [&](Value input) {
    Shape amounts{0, 0, padding[0], padding[1]};
    if (padding[0] || padding[1])
      input = call.create<PadOp>(getElementTypeOrSelf(input), PadMode::constant,
                                 input, amounts, amounts, 0.0);
    // [N, C, kernel rows, rows, kernel columns, columns]
    for (int64_t axis : {1, 0}) {
      int64_t extent = dilation[axis] * (kernel[axis] - 1) + 1;
      int64_t count =
          (call.getStaticSize(input, axis + 2) - extent) / stride[axis] + 1;
      Value indices = makeIndices(call, {kernel[axis], count},
                                  {dilation[axis], stride[axis]});
      input = take(call, input, indices, axis + 2);
    }
    Value patches = call.permute(input, {0, 1, 2, 4, 3, 5});
    if (!call.requireRank(patches, 6))
      return patches;
    Sizes sizes = call.getSizes(patches);
    return call.reshape(
        patches, {sizes[0], multiplySizes(call, ArrayRef(sizes).slice(1, 3)),
                  multiplySizes(call, ArrayRef(sizes).slice(4))});
  });
}

static Value buildCol2im(Call &call) {
  Shape padding = call.perAxis("padding", 2);
  PatchGrid grid{call.perAxis("output_size", 2),
                 call.perAxis("kernel_size", 2),
                 call.perAxis("stride", 2),
                 call.perAxis("dilation", 2),
                 padding,
                 padding};
  if (!call.requireRank(call.tensor(0), 2, 3))
    return {};
  return withBatch(call, 1,
                   [&](Value input) { return foldPatches(call, input, grid); });
}

void addWindowOperators(OperatorTable &table) {
  table.add("conv1d conv2d conv3d convolution _convolution _convolution_mode",
            [](Call &call) {
              return makeConvolution(call, call.flag("transposed"));
            });
  table.add("conv_transpose1d conv_transpose2d conv_transpose3d",
            [](Call &call) { return makeConvolution(call, true); });

  for (int64_t rank : {1, 2, 3}) {
    auto add = [&](const char *names, const BuildFunction &build) {
      table.add(llvm::formatv(names, rank).str(), build);
    };
    add("avg_pool{0}d", pool(PoolKind::avg, rank));
    add("max_pool{0}d max_pool{0}d_with_indices", pool(PoolKind::max, rank));
    add("adaptive_avg_pool{0}d _adaptive_avg_pool{0}d",
        adaptivePool(PoolKind::avg, rank));
    add("adaptive_max_pool{0}d", adaptivePool(PoolKind::max, rank));
    add("upsample_nearest{0}d", resize(ResizeMode::nearest));
    add("_upsample_nearest_exact{0}d", resize(ResizeMode::nearest_exact));
  }
  table.add("upsample_linear1d upsample_bilinear2d upsample_trilinear3d",
            resize(ResizeMode::linear));
  table.add("upsample_bicubic2d", resize(ResizeMode::cubic));
  addAntialiasingOperators(table);
  addSamplingOperators(table);
  table.add("im2col", buildIm2col);
  table.add("col2im", buildCol2im);
}

} // namespace mlir::armedge
