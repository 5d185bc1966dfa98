#include "armedge/Kernels/Linear.h"
#include "WindowLoops.h"
#include "armedge/Kernels/Elementwise.h"
#include "armedge/Kernels/Gemm.h"
#include "armedge/Kernels/VectorLoops.h"
#include "llvm/Support/MathExtras.h"

namespace mlir::armedge {

using Run = WindowLayout::Run;

namespace {
/// One group of one image of a convolution.
struct ConvGroup {
  const float *input;
  const float *weight;
  /// Null if there is none.
  const float *bias;
  float *result;

  float getBias(int64_t channel) const { return bias ? bias[channel] : 0; }
};

/// A convolution's tensors, and the sizes of one group.
struct Conv {
  Conv(const HostTensor &input, const HostTensor &weight,
       const HostTensor &bias, ArrayRef<int64_t> resultShape, int64_t groups)
      : input(input), weight(weight), bias(bias),
        result(allocateWithSlack(resultShape)), groups(groups),
        inputs(input.getDim(1) / groups), outputs(resultShape[1] / groups),
        taps(countElements(weight.getShape().drop_front(2))),
        inputSize(countElements(input.getShape().drop_front(2))),
        resultSize(countElements(resultShape.drop_front(2))) {}

  void forEachGroup(function_ref<void(const ConvGroup &)> visit) {
    const float *from = input.values<float>().data();
    const float *weights = weight.values<float>().data();
    const float *biases = bias ? bias.values<float>().data() : nullptr;
    float *to = result.mutableValues<float>().data();
    for (int64_t index = 0; index < input.getDim(0) * groups; ++index) {
      int64_t channel = index % groups * outputs;
      visit({from + index * inputs * inputSize,
             weights + channel * inputs * taps,
             biases ? biases + channel : nullptr,
             to + index * outputs * resultSize});
    }
  }

  Filters getFilters(const ConvGroup &group) const {
    return {outputs,    group.weight, inputs * taps,
            group.bias, group.result, resultSize};
  }

  /// Divides `runs` evenly into tiles whose inputs stay in the cache.
  void forEachTile(ArrayRef<Run> runs,
                   function_ref<void(ArrayRef<Run>)> visit) const {
    for (size_t tiles = llvm::divideCeil(runs.size(), getMaxTileSize());
         tiles > 0; --tiles) {
      size_t size = std::min(alignRuns(runs.size() / tiles), runs.size());
      visit(runs.take_front(size));
      runs = runs.drop_front(size);
    }
  }

  /// Each tile reads all weights, which too few runs would not repay.
  size_t getMaxTileSize() const {
    static constexpr int64_t kTileElements = 1 << 14, kLeastRuns = 18;
    int64_t perRun = std::max<int64_t>(inputs, 1) * WindowLoops::get().lanes;
    return alignRuns(std::max(kLeastRuns, kTileElements / perRun));
  }

  static size_t alignRuns(size_t count) {
    return llvm::alignTo(count, WindowLoops::get().runsAtOnce);
  }

  const HostTensor &input;
  const HostTensor &weight;
  const HostTensor &bias;
  HostTensor result;
  int64_t groups;
  int64_t inputs;
  int64_t outputs;
  int64_t taps;
  int64_t inputSize;
  int64_t resultSize;
};
} // namespace

static bool isPointwise(const Windows &windows) {
  return countElements(windows.kernel) == 1 &&
         countElements(windows.stride) == 1 &&
         windows.count == windows.imageSize;
}

/// Copies the channels of each run next to one another, a tile at a time.
static void convolvePointwise(Conv &conv) {
  const WindowLoops &loops = WindowLoops::get();
  std::vector<Run> starts = loops.cut(Run{0, 0, conv.resultSize}), packed;
  std::vector<int64_t> taps = loops.getPackedTaps(conv.inputs);
  int64_t spacing = getCacheSpacing(conv.inputs * loops.lanes);
  // A tensor is aligned, so that no load straddles two cache lines.
  auto storage = HostTensor::allocate(
      DType::F32,
      spacing * std::min<int64_t>(starts.size(), conv.getMaxTileSize()));
  MutableArrayRef<float> image = storage.mutableValues<float>();
  // Only a run that is shorter than a vector leaves lanes unwritten.
  if (conv.resultSize < loops.lanes)
    llvm::fill(image, 0.0f);
  conv.forEachGroup([&](const ConvGroup &group) {
    conv.forEachTile(starts, [&](ArrayRef<Run> tile) {
      packed = tile;
      for (auto [index, run] : llvm::enumerate(packed))
        run.arranged = index * spacing;
      for (auto [channel, tap] : llvm::enumerate(taps))
        loops.arrange(group.input + channel * conv.inputSize, packed, 1,
                      &image[tap]);
      loops.convolve({image.data(), taps, packed}, conv.getFilters(group));
    });
  });
}

static void convolveDepthwise(Conv &conv, const Windows &windows) {
  WindowSweep sweep(windows, /*padding=*/0);
  conv.forEachGroup([&](const ConvGroup &group) {
    sweep.load(group.input);
    for (int64_t channel = 0; channel < conv.outputs; ++channel)
      sweep.sum(group.weight + channel * conv.taps, group.getBias(channel),
                group.result + channel * conv.resultSize);
  });
}

static void convolveWindows(Conv &conv, const Windows &windows) {
  const WindowLoops &loops = WindowLoops::get();
  WindowLayout layout(windows);
  std::vector<Run> rows = layout.getStarts(), starts = loops.cut(rows);
  // Short rows leave most of a vector idle. It is then cheaper to take them as
  // one run, and to drop the results that lie between them.
  int64_t span = rows.empty() ? 0 : rows.back().arranged + rows.back().length;
  HostTensor spread;
  if (5 * llvm::divideCeil(span, loops.lanes) < 4 * starts.size()) {
    starts = loops.cut(Run{0, 0, span});
    spread = HostTensor::allocate(DType::F32, conv.outputs * span);
    for (Run &row : rows)
      std::swap(row.arranged, row.plain);
  }

  int64_t spacing = getCacheSpacing(layout.getSize());
  std::vector<int64_t> taps;
  for (int64_t channel = 0; channel < conv.inputs; ++channel)
    for (int64_t tap : layout.getTaps())
      taps.push_back(channel * spacing + tap);
  std::vector<float> image(conv.inputs * spacing + loops.lanes);
  conv.forEachGroup([&](const ConvGroup &group) {
    for (int64_t channel = 0; channel < conv.inputs; ++channel)
      layout.arrange(group.input + channel * conv.inputSize,
                     &image[channel * spacing]);
    Filters filters = conv.getFilters(group);
    if (spread) {
      filters.results = spread.mutableValues<float>().data();
      filters.resultStride = span;
    }
    conv.forEachTile(starts, [&](ArrayRef<Run> tile) {
      loops.convolve({image.data(), taps, tile}, filters);
    });
    for (int64_t channel = 0; spread && channel < conv.outputs; ++channel)
      loops.arrange(filters.results + channel * span, rows, 1,
                    group.result + channel * conv.resultSize);
  });
}

HostTensor convolve(const HostTensor &input, const HostTensor &weight,
                    const HostTensor &bias, const Windows &windows,
                    int64_t groups) {
  Conv conv(input, weight, bias,
            getImageShape(input.getDim(0), weight.getDim(0), windows.count),
            groups);
  if (isPointwise(windows) && conv.resultSize == 1 && groups == 1)
    return applyLinear(input.reshaped(input.getShape().take_front(2)), weight,
                       bias)
        .reshaped(conv.result.getShape());
  if (conv.inputs == 1 && conv.outputs <= 8)
    convolveDepthwise(conv, windows);
  else if (isPointwise(windows))
    convolvePointwise(conv);
  else
    convolveWindows(conv, windows);
  return conv.result;
}

HostTensor convolveTransposed(const HostTensor &input, const HostTensor &weight,
                              const HostTensor &bias, const Windows &windows,
                              int64_t groups) {
  Conv conv(input, weight, bias,
            getImageShape(input.getDim(0), weight.getDim(1) * groups,
                          windows.imageSize),
            groups);
  WindowLayout layout(windows);
  auto starts = layout.getStarts();
  // Each product packs the input anew, which fewer rows would not repay.
  static constexpr int64_t kLeastRows = 384;
  int64_t blockSize =
      std::min<int64_t>(conv.outputs, llvm::divideCeil(kLeastRows, conv.taps));
  auto block =
      HostTensor::allocate(DType::F32, {blockSize, conv.taps, conv.inputSize});
  float *products = block.mutableValues<float>().data();
  std::vector<float> arranged(layout.getSize());
  conv.forEachGroup([&](const ConvGroup &group) {
    const float *row = nullptr;
    for (int64_t channel = 0; channel < conv.outputs; ++channel) {
      if (channel % blockSize == 0) {
        int64_t rows = std::min(blockSize, conv.outputs - channel) * conv.taps;
        GemmOperand weights{group.weight + channel * conv.taps,
                            conv.outputs * conv.taps, /*transposed=*/true};
        gemm(rows, conv.inputSize, conv.inputs, weights,
             {group.input, conv.inputSize}, products, conv.inputSize);
        row = products;
      }
      llvm::fill(arranged, 0.0f);
      for (int64_t tap : layout.getTaps()) {
        for (const Run &run : starts)
          for (int64_t i = 0; i < run.length; ++i)
            arranged[tap + run.arranged + i] += row[run.plain + i];
        row += conv.inputSize;
      }
      float *out = group.result + channel * conv.resultSize;
      std::fill_n(out, conv.resultSize, group.getBias(channel));
      layout.addBack(arranged.data(), out);
    }
  });
  return conv.result;
}

HostTensor applyLinear(const HostTensor &input, const HostTensor &weight,
                       const HostTensor &bias) {
  int64_t columns = weight.getDim(0), depth = weight.getDim(1);
  int64_t rows = countElements(input.getShape().drop_back());
  Shape shape(input.getShape());
  shape.back() = columns;
  auto result = HostTensor::allocate(DType::F32, shape);
  float *out = result.mutableValues<float>().data();
  const float *in = input.values<float>().data(),
              *weights = weight.values<float>().data();
  // The product packs its right-hand side, so that is the smaller of the two.
  // Fewer rows than these would repay no packing at all.
  static constexpr int64_t kLeastRows = 12;
  if (rows < kLeastRows) {
    shareColumns(columns, depth, [&](int64_t first, int64_t count) {
      VectorLoops::get().dotRows(in, rows, weights + first * depth, count,
                                 depth, out + first, columns);
    });
  } else if (2 * rows > columns) {
    gemm(rows, columns, depth, {in, depth},
         {weights, depth, /*transposed=*/true}, out, columns);
  } else {
    auto transposed = HostTensor::allocate(DType::F32, {columns, rows});
    float *products = transposed.mutableValues<float>().data();
    gemm(columns, rows, depth, {weights, depth},
         {in, depth, /*transposed=*/true}, products, rows);
    VectorLoops::get().transpose(products, rows, out, columns, columns, rows);
  }
  for (int64_t row = 0; bias && row < rows; ++row)
    VectorLoops::get().addScaled(bias.values<float>(), 1, out + row * columns);
  return result;
}

HostTensor multiplyMatrices(const HostTensor &lhs, const HostTensor &rhs) {
  int64_t rows = lhs.getShape().end()[-2], depth = lhs.getShape().back();
  int64_t columns = rhs.getShape().back();
  ArrayRef<int64_t> lhsBatch = lhs.getShape().drop_back(2);
  ArrayRef<int64_t> rhsBatch = rhs.getShape().drop_back(2);
  Shape shape = getBroadcastShape(lhsBatch, rhsBatch);
  shape.append({rows, columns});
  auto result = HostTensor::allocate(DType::F32, shape);
  const float *left = lhs.values<float>().data();
  const float *right = rhs.values<float>().data();
  float *out = result.mutableValues<float>().data();
  forEachBroadcastRun(lhsBatch, rhsBatch, [&](const BroadcastRun &run) {
    // Matrices that meet the same right-hand side form one taller matrix.
    int64_t stacked = run.operandSteps[1] == 0 ? run.length : 1;
    for (int64_t i = 0; i < run.length; i += stacked) {
      int64_t lhsIndex = run.operandOffsets[0] + i * run.operandSteps[0];
      gemm(stacked * rows, columns, depth,
           {left + lhsIndex * rows * depth, depth},
           {right + (run.operandOffsets[1] + i) * depth * columns, columns},
           out + (run.offset + i) * rows * columns, columns);
    }
  });
  return result;
}

} // namespace mlir::armedge
