#include "Recipes/Pool.h"
#include "Recipes/Arithmetic.h"
#include "Recipes/Filter.h"

namespace mlir::armedge {

void appendWindow(WindowRuns &runs, const WindowRun &window) {
  if (!runs.empty()) {
    WindowRun &last = runs.back();
    int64_t stride = last.count == 1 ? window.first - last.first : last.stride;
    if (last.kernel == window.kernel && last.factor == window.factor &&
        stride > 0 && window.first == last.first + last.count * stride) {
      last.stride = stride;
      ++last.count;
      return;
    }
  }
  runs.push_back(window);
}

static WindowAxis getWindowAxis(const WindowRun &run, int64_t size) {
  return WindowAxis::covering(size, run.first, run.count, run.kernel,
                              run.stride, run.dilation);
}

namespace {

/// Pools one tensor: along one axis, or along the last two at once.
struct Pooler {
  bool isMax() const { return kind == PoolKind::max; }
  double getPaddingCode() const { return from.encode(isMax() ? -INFINITY : 0); }

  Value poolImage(Value image, KernelSize kernel, Window window,
                  double factor) const;
  Value poolPlanes(Value input, const WindowRun &rows,
                   const WindowRun &columns) const;
  Value poolRuns(Value input, int64_t axis, ArrayRef<WindowRun> runs) const;
  Value poolRun(Value input, int64_t axis, const WindowRun &run) const;
  Value poolWhole(Value input, int64_t axis, double factor) const;
  Value poolApart(Value input, int64_t axis, const WindowRun &run) const;
  Value poolDilated(Value input, int64_t axis, const WindowRun &run) const;
  Value poolInSteps(Value input, int64_t axis, const WindowRun &run) const;
  Value subsample(Value input, int64_t axis, const WindowRun &run) const;

  TosaBuilder &tosa;
  PoolKind kind;
  Encoding from;
  Encoding to;
};

} // namespace

/// Holds the sums of windows whose weights add up to `gain` at most.
static Encoding getPartialEncoding(TosaBuilder &tosa, const Encoding &input,
                                   double gain) {
  if (input.isFloat())
    return input;
  return tosa.reaching(input.getReach() * gain);
}

static int64_t getLongestKernel(const Target &target, PoolKind kind) {
  const TargetLimits &limits = target.limits;
  return kind == PoolKind::max
             ? limits.maxPoolKernelHeight
             : std::min(limits.maxConvKernelArea, kMaxTosaKernel);
}

Value Pooler::poolImage(Value image, KernelSize kernel, Window window,
                        double factor) const {
  auto &[rows, columns] = window;
  int64_t taps = kernel[0] * kernel[1];
  // The NPU takes four times as long for AVG_POOL2D as for a depthwise sum, and
  // rounds it to the steps of its input.
  if (!isMax() && !from.isFloat())
    return convolve(tosa, {image, from},
                    Filter::summing(getShape(image)[3], kernel[0], kernel[1],
                                    factor, from),
                    to, window)
        .value;

  // AVG_POOL2D leaves its own padding out of the average.
  if (!isMax())
    for (auto [index, along] : llvm::enumerate(window))
      image =
          padOrCrop(tosa, image, index + 1, std::exchange(along.padBefore, 0),
                    std::exchange(along.padAfter, 0), 0);
  image = fitPadding(tosa, image, kernel, window, getPaddingCode());
  Shape shape(getShape(image));
  shape[1] = rows.countWindows(shape[1], kernel[0]);
  shape[2] = columns.countWindows(shape[2], kernel[1]);
  Shape strides{rows.stride, columns.stride};
  Shape padding{rows.padBefore, rows.padAfter, columns.padBefore,
                columns.padAfter};
  if (isMax())
    return tosa.create<tosa::MaxPool2dOp>(shape, from.storage, image,
                                          ArrayRef(kernel), ArrayRef(strides),
                                          ArrayRef(padding));
  Value zero = tosa.scalar(0, from.storage);
  Value mean = tosa.create<tosa::AvgPool2dOp>(
      shape, from.storage, image, zero, zero, ArrayRef(kernel),
      ArrayRef(strides), ArrayRef(padding), from.storage);
  if (float(factor * taps) == 1)
    return mean;
  return tosa.multiply(mean, tosa.scalarLike(factor * taps, mean));
}

Value Pooler::poolPlanes(Value input, const WindowRun &rows,
                         const WindowRun &columns) const {
  Shape shape(getShape(input));
  MutableArrayRef<int64_t> plane = MutableArrayRef(shape).take_back(3);
  Value result = poolImage(
      reshapeAlong(tosa, input, {1, plane[0], plane[1], plane[2]}, 0),
      {rows.kernel, columns.kernel},
      {getWindowAxis(rows, plane[0]), getWindowAxis(columns, plane[1])},
      rows.factor * columns.factor);
  plane[0] = rows.count;
  plane[1] = columns.count;
  return tosa.reshape(result, shape);
}

/// One window over all of `axis`, in any shape. For a single pixel the NPU is
/// mostly idle, so spread the channels, which all fare alike, over several.
Value Pooler::poolWhole(Value input, int64_t axis, double factor) const {
  Shape around = getShapeAround(getShape(input), axis);
  int64_t channels = getShape(input).back();
  if (tosa.target.isEthosU() && around[0] == 1 && around[2] == channels &&
      channels % kPoolChannelBlock == 0 && channels > kPoolChannelBlock &&
      around[1] <= kMaxSpreadKernel)
    return poolImage(
        tosa.reshape(input, {1, around[1], channels / kPoolChannelBlock,
                             kPoolChannelBlock}),
        {around[1], 1}, {}, factor);
  AxisImage view = AxisImage::of(tosa, input, axis);
  return poolImage(view.image, view.getKernel(around[1]), {}, factor);
}

/// Windows that do not overlap, whatever their stride: each gets a row.
Value Pooler::poolApart(Value input, int64_t axis, const WindowRun &run) const {
  int64_t size = getShape(input)[axis];
  Value steps =
      padOrCrop(tosa, input, axis, -run.first,
                run.first + run.count * run.stride - size, getPaddingCode());
  Shape around = getShapeAround(getShape(steps), axis);
  WindowAxis along = WindowAxis::covering(run.stride, 0, 1, run.kernel);
  if (around[2] > tosa.target.limits.maxAxis) {
    int64_t channels = getShape(input).back();
    Shape batch{around[0] * run.count, run.stride, around[2] / channels,
                channels};
    return poolImage(tosa.reshape(steps, batch), {run.kernel, 1}, {along, {}},
                     run.factor);
  }
  return poolImage(
      tosa.reshape(steps, {1, around[0] * run.count, run.stride, around[2]}),
      {1, run.kernel}, {WindowAxis(), along}, run.factor);
}

/// With the axis cut into periods of the dilation, a window takes the same
/// place in neighbouring periods.
Value Pooler::poolDilated(Value input, int64_t axis,
                          const WindowRun &run) const {
  ArrayRef<int64_t> shape = getShape(input);
  int64_t rows =
      llvm::divideCeil((run.count - 1) * run.stride + 1, run.dilation);
  int64_t size = (rows + run.kernel - 1) * run.dilation;
  Value padded = padOrCrop(tosa, input, axis, -run.first,
                           run.first + size - shape[axis], getPaddingCode());
  AxisImage view = AxisImage::of(tosa, padded, axis, run.dilation);
  Value all = poolRun(view.image, view.axis, {0, rows, run.kernel});
  return tosa.slice(reshapeAlong(tosa, all, shape, axis), axis,
                    {0, run.count, run.stride});
}

/// Windows that are too long: maxima of maxima, or sums of the sums of blocks.
Value Pooler::poolInSteps(Value input, int64_t axis,
                          const WindowRun &run) const {
  int64_t size = getShape(input)[axis];
  // A block that divides the window needs no padding, which is a copy.
  int64_t root = std::ceil(std::sqrt(run.kernel)), block = root;
  while (block < 2 * root && run.kernel % block != 0)
    ++block;
  int64_t blocks = llvm::divideCeil(run.kernel, block);
  if (isMax() && run.count > 1) {
    int64_t longest = getLongestKernel(tosa.target, kind);
    int64_t span = (run.count - 1) * run.stride + run.kernel;
    Value padded = padOrCrop(tosa, input, axis, -run.first,
                             run.first + span - size, getPaddingCode());
    Value partial = poolRun(padded, axis, {0, span - longest + 1, longest});
    return poolRun(partial, axis,
                   {0, run.count, run.kernel - longest + 1, run.stride});
  }
  Encoding partial = isMax() ? from : getPartialEncoding(tosa, from, 1);
  SmallVector<Value> results;
  for (int64_t index = 0; index < run.count; ++index) {
    int64_t first = run.first + index * run.stride;
    Value window = padOrCrop(tosa, input, axis, -first,
                             first + run.kernel - size, getPaddingCode());
    Value means = Pooler{tosa, kind, from, partial}.poolRun(
        window, axis, {0, blocks, block, block, 1, 1.0 / block});
    results.push_back(Pooler{tosa, kind, partial, to}.poolRun(
        means, axis, {0, 1, blocks, 1, 1, run.factor * block}));
  }
  return tosa.concat(results, axis);
}

/// Brings a stride within the limit, by computing windows that are not needed.
Value Pooler::subsample(Value input, int64_t axis, const WindowRun &run) const {
  WindowRun dense = run;
  dense.stride = findPartialStride(run.stride, tosa.target);
  int64_t step = run.stride / dense.stride;
  dense.count = (run.count - 1) * step + 1;
  return tosa.slice(poolRun(input, axis, dense), axis, {0, run.count, step});
}

Value Pooler::poolRun(Value input, int64_t axis, const WindowRun &run) const {
  ArrayRef<int64_t> shape = getShape(input);
  WindowAxis along = getWindowAxis(run, shape[axis]);
  if (run.kernel == 1 && (isMax() || (run.factor == 1 && from == to)))
    return tosa.slice(input, axis, {run.first, run.count, run.stride});
  if (along.dilation > 1)
    return poolDilated(input, axis, run);
  if (run.kernel > getLongestKernel(tosa.target, kind))
    return poolInSteps(input, axis, run);

  Value result;
  if (run.count == 1 && along == WindowAxis()) {
    result = poolWhole(input, axis, run.factor);
  } else if (along.stride <= tosa.target.limits.maxStride) {
    AxisImage view = AxisImage::of(tosa, input, axis);
    result = poolImage(view.image, view.getKernel(run.kernel),
                       view.getWindow(along), run.factor);
  } else if (run.kernel <= run.stride) {
    result = poolApart(input, axis, run);
  } else {
    result = subsample(input, axis, run);
  }
  return reshapeAlong(tosa, result, shape, axis);
}

Value Pooler::poolRuns(Value input, int64_t axis,
                       ArrayRef<WindowRun> runs) const {
  if (runs.size() == 1)
    return poolRun(input, axis, runs.front());
  AxisImage view = AxisImage::of(tosa, input, axis);
  SmallVector<Value> parts;
  for (const WindowRun &run : runs)
    parts.push_back(poolRun(view.image, view.axis, run));
  return reshapeAlong(tosa, tosa.concat(parts, view.axis), getShape(input),
                      axis);
}

/// Whether one op should pool along two axes, of which the second has `width`.
static bool isJointPool(ArrayRef<WindowRuns> axes, int64_t width, PoolKind kind,
                        const Target &target) {
  const TargetLimits &limits = target.limits;
  for (const WindowRuns &runs : axes) {
    const WindowRun &run = runs.front();
    if (runs.size() > 1 || run.dilation > 1 ||
        run.kernel > limits.maxConvKernelHeight ||
        (run.count > 1 && run.stride > limits.maxStride))
      return false;
  }
  if (!target.isEthosU())
    return true;

  // The NPU takes as long for few taps, or few pixels, as for these many.
  bool isMax = kind == PoolKind::max;
  auto estimate = [&](int64_t pixels, int64_t taps) {
    return std::max<int64_t>(pixels, isMax ? 2 : 16) *
           std::max<int64_t>(taps, isMax ? 4 : 8);
  };
  const WindowRun &rows = axes[0].front(), &columns = axes[1].front();
  int64_t pixels = rows.count * columns.count;
  int64_t separately = estimate(rows.count * width, rows.kernel) +
                       estimate(pixels, columns.kernel) * (isMax ? 1 : 2);
  return estimate(pixels, rows.kernel * columns.kernel) <= 1.2 * separately;
}

static bool isIdentity(ArrayRef<WindowRun> runs, int64_t size) {
  const WindowRun &run = runs.front();
  return runs.size() == 1 && run.kernel == 1 && run.count == size &&
         run.factor == 1;
}

EncodedValue pool(TosaBuilder &tosa, EncodedValue tensor, PoolKind kind,
                  ArrayRef<WindowRuns> axes, const Encoding &to) {
  ArrayRef<int64_t> sizes = tensor.getShape().drop_front().drop_back();
  size_t end = axes.size();
  while (end > 0 && isIdentity(axes[end - 1], sizes[end - 1]))
    --end;
  for (size_t index = 0; index < end; ++index) {
    const Encoding &from = tensor.encoding;
    if (isIdentity(axes[index], sizes[index]))
      continue;
    if (index + 2 == axes.size() &&
        isJointPool(axes.take_back(2), sizes.back(), kind, tosa.target))
      return {Pooler{tosa, kind, from, to}.poolPlanes(
                  tensor.value, axes[index].front(), axes.back().front()),
              to};

    Encoding next = to;
    if (kind == PoolKind::avg && index + 1 < end) {
      double gain = 0;
      for (const WindowRun &run : axes[index])
        gain = std::max(gain, run.kernel * std::abs(run.factor));
      next = getPartialEncoding(tosa, from, gain);
    }
    tensor = {Pooler{tosa, kind, from, next}.poolRuns(tensor.value, index + 1,
                                                      axes[index]),
              next};
  }
  return rescale(tosa, tensor, to);
}

} // namespace mlir::armedge
