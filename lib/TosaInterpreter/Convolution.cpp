// The operators that sum products: the convolutions and MATMUL.

#include "Kernel.h"
#include "Loops.h"
#include "MatrixProduct.h"
#include "Window.h"
#include "armedge/Kernels/Gemm.h"

namespace mlir::armedge::tosa_kernels {
namespace {

/// The types and zero points of a sum of products.
struct Accumulation {
  /// A tensor of `shape` in which every pixel holds `bias`.
  HostTensor start(const HostTensor &bias, ArrayRef<int64_t> shape) const;

  Expected<HostTensor> finish(const HostTensor &sums) const {
    return sumType == DType::I64 ? narrowSums(sums, resultType) : sums;
  }

  /// int64, unless the sums are floats or cannot overflow int32.
  DType sumType;
  DType resultType;
  int32_t inputZeroPoint, weightZeroPoint;
};

} // namespace

HostTensor Accumulation::start(const HostTensor &bias,
                               ArrayRef<int64_t> shape) const {
  HostTensor row = bias.cast(sumType).broadcastTo(shape.back());
  auto sums = HostTensor::allocate(sumType, shape);
  ArrayRef<char> from = row.bytes();
  MutableArrayRef<char> to = sums.mutableBytes();
  for (size_t at = 0; at < to.size(); at += from.size())
    llvm::copy(from, &to[at]);
  return sums;
}

static bool mayOverflowInt32(const TensorInfo *bias, int64_t depth) {
  int64_t largest = depth * 255 * 255;
  if (!bias)
    return largest > INT32_MAX;
  return !bias->constant ||
         llvm::any_of(bias->constant.values<int32_t>(), [&](int64_t value) {
           return std::abs(value) + largest > INT32_MAX;
         });
}

/// For an op whose operands are the two factors, perhaps a bias, and the two
/// zero points, and that sums `depth` products for each element.
static Expected<Accumulation> describeAccumulation(const OpInfo &info,
                                                   int64_t depth) {
  size_t count = info.operands.size();
  const TensorInfo *bias = count == 5 ? &info.operands[2] : nullptr;
  DType input = info.operands[0].dtype, weight = info.operands[1].dtype;
  DType result = info.result.dtype;
  int64_t inputZeroPoint = info.getInteger(count - 2);
  int64_t weightZeroPoint = info.getInteger(count - 1);

  using enum DType;
  bool isDefined =
      (input == I8 && weight == I8 && result == I32) ||
      (input == I16 && (weight == I8 || weight == I16) && result == I64) ||
      (input == F32 && weight == F32 && result == F32);
  auto allows = [](DType dtype, int64_t zeroPoint) {
    return dtype == I8 ? llvm::isInt<8>(zeroPoint) : zeroPoint == 0;
  };
  if (!isDefined || (bias && bias->dtype != result) ||
      !allows(input, inputZeroPoint) || !allows(weight, weightZeroPoint))
    return makeTypeError();
  if (info.operands[0].shape[0] != info.result.shape[0] ||
      (bias && bias->shape[0] != 1 &&
       bias->shape[0] != info.result.shape.back()))
    return makeShapeError();

  DType sumType = result == I32 && mayOverflowInt32(bias, depth) ? I64 : result;
  return Accumulation{sumType, result, int32_t(inputZeroPoint),
                      int32_t(weightZeroPoint)};
}

/// Returns a function from the operands to `pack(weights)`, which packs only
/// once if the weights are constant.
template <typename Pack>
static auto packWeights(const OpInfo &info, Pack pack) {
  std::optional<decltype(pack(HostTensor()))> packed;
  if (const HostTensor &constant = info.operands[1].constant)
    packed = pack(constant);
  return
      [=](Operands operands) { return packed ? *packed : pack(operands[1]); };
}

static Window getPointwiseWindow() { return {{}, {}, {}, {}, {}}; }

template <typename Op>
static Expected<Kernel> prepareConvolution(const OpInfo &info) {
  auto op = cast<Op>(info.op);
  ArrayRef<int64_t> inputShape = info.operands[0].shape;
  ArrayRef<int64_t> weightShape = info.operands[1].shape;
  Shape shape = info.result.shape;
  int64_t columns = weightShape[0];
  int64_t depth = countElements(weightShape.drop_front());
  if (inputShape.back() != weightShape.back() || shape.back() != columns)
    return makeShapeError();
  Expected<Accumulation> described = describeAccumulation(info, depth);
  if (!described)
    return described.takeError();
  Accumulation accumulation = *described;

  Window window(inputShape, shape, weightShape.drop_front().drop_back(),
                op.getStride(), op.getPad(), op.getDilation());
  // One pixel waits for its weights, which as floats would be four times as
  // large.
  if (window.isPointwise() && countElements(inputShape) == depth &&
      countElements(shape) == columns && info.operands[1].dtype == DType::I8 &&
      accumulation.weightZeroPoint == 0)
    return [=](Operands operands) {
      HostTensor sums = accumulation.start(operands[2], shape);
      HostTensor input = subtractZeroPoint(
          operands[0], accumulation.inputZeroPoint, DType::I16);
      shareColumns(columns, depth, [&](int64_t first, int64_t count) {
        addDotProducts(input, operands[1], sums, first, count);
      });
      return accumulation.finish(sums);
    };
  auto getWeights = packWeights(info, [=](const HostTensor &weights) {
    return Digits(weights.strided({1, depth, columns}, {0, 1, depth}),
                  accumulation.weightZeroPoint);
  });
  return [=](Operands operands) {
    HostTensor sums = accumulation.start(operands[2], shape);
    addProducts(Digits(operands[0], accumulation.inputZeroPoint), window,
                getWeights(operands), sums);
    return accumulation.finish(sums);
  };
}

static Expected<Kernel> prepareMatMul(const OpInfo &info) {
  ArrayRef<int64_t> lhs = info.operands[0].shape, rhs = info.operands[1].shape;
  if (lhs[0] != rhs[0] || lhs[2] != rhs[1])
    return makeShapeError();
  Expected<Accumulation> described = describeAccumulation(info, lhs[2]);
  if (!described)
    return described.takeError();
  Accumulation accumulation = *described;

  Shape shape = {lhs[0], lhs[1], rhs[2]};
  auto getWeights = packWeights(info, [=](const HostTensor &weights) {
    return Digits(weights, accumulation.weightZeroPoint);
  });
  return [=](Operands operands) {
    auto sums = HostTensor::filled(accumulation.sumType, shape, 0);
    addProducts(Digits(operands[0], accumulation.inputZeroPoint),
                getPointwiseWindow(), getWeights(operands), sums);
    return accumulation.finish(sums);
  };
}

static Expected<Kernel> prepareDepthwise(const OpInfo &info) {
  auto op = cast<tosa::DepthwiseConv2DOp>(info.op);
  ArrayRef<int64_t> inputShape = info.operands[0].shape;
  ArrayRef<int64_t> weightShape = info.operands[1].shape;
  Shape shape = info.result.shape;
  int64_t multiplier = weightShape[3];
  if (inputShape[3] != weightShape[2] || shape[3] != inputShape[3] * multiplier)
    return makeShapeError();
  Window window(inputShape, shape, weightShape.take_front(2), op.getStride(),
                op.getPad(), op.getDilation());
  Expected<Accumulation> described =
      describeAccumulation(info, window.getNumTaps());
  if (!described)
    return described.takeError();
  Accumulation accumulation = *described;

  DType sumType = accumulation.sumType;
  auto getWeights = packWeights(info, [=](const HostTensor &weights) {
    return subtractZeroPoint(weights, accumulation.weightZeroPoint, sumType);
  });
  return [=](Operands operands) {
    HostTensor repeated =
        operands[0].strided({operands[0].getNumElements(), multiplier}, {1, 0});
    HostTensor input =
        subtractZeroPoint(repeated, accumulation.inputZeroPoint, DType::I16);
    HostTensor weights = getWeights(operands);
    HostTensor sums = accumulation.start(operands[2], shape);
    forEachTile(sums.getNumElements() / shape[3], kTileElements / shape[3],
                [&](int64_t begin, int64_t end) {
                  addDepthwiseProducts(input, window, weights, sums, begin,
                                       end);
                });
    return accumulation.finish(sums);
  };
}

/// Adds `products[pixel, tap, :]` where `window` of `sums` has that tap.
template <typename T>
static void scatterProducts(const HostTensor &products, const Window &window,
                            HostTensor &sums) {
  int64_t channels = sums.getShape().back();
  const T *in = products.values<T>().data();
  T *out = sums.mutableValues<T>().data();
  for (int64_t pixel = 0; pixel < products.getDim(0); ++pixel) {
    window.forEachTap(pixel, [&](int64_t tap, int64_t target) {
      for (int64_t i = 0; i < channels; ++i)
        out[target * channels + i] += in[tap * channels + i];
    });
    in += products.getDim(1);
  }
}

static Expected<Kernel> prepareTransposeConvolution(const OpInfo &info) {
  auto op = cast<tosa::TransposeConv2DOp>(info.op);
  ArrayRef<int64_t> inputShape = info.operands[0].shape;
  ArrayRef<int64_t> weightShape = info.operands[1].shape;
  Shape shape = info.result.shape;
  int64_t depth = weightShape[3];
  if (inputShape[3] != depth || shape[3] != weightShape[0])
    return makeShapeError();
  Expected<Accumulation> described =
      describeAccumulation(info, countElements(weightShape.drop_front()));
  if (!described)
    return described.takeError();
  Accumulation accumulation = *described;

  // The window is that of the convolution from the result back to the input.
  Window window(shape, inputShape, weightShape.slice(1, 2), op.getStride(),
                llvm::map_to_vector(op.getOutPad(), std::negate<int64_t>()));
  int64_t pixels = countElements(inputShape.drop_back());
  int64_t columns = window.getNumTaps() * shape[3];
  auto getWeights = packWeights(info, [=](const HostTensor &weights) {
    return Digits(weights.permuted({3, 1, 2, 0}).reshaped({1, depth, columns}),
                  accumulation.weightZeroPoint);
  });
  DType sumType = accumulation.sumType;
  return prepareFor<int32_t, int64_t, float>(sumType, [&]<typename T>(T) {
    return [=](Operands operands) {
      auto products = HostTensor::filled(sumType, {pixels, columns}, 0);
      addProducts(Digits(operands[0], accumulation.inputZeroPoint),
                  getPointwiseWindow(), getWeights(operands), products);
      HostTensor sums = accumulation.start(operands[2], shape);
      scatterProducts<T>(products, window, sums);
      return accumulation.finish(sums);
    };
  });
}

void populateConvolutionRecipes(RecipeTable &table) {
  table["tosa.conv2d"] = {prepareConvolution<tosa::Conv2DOp>, {3, 4}};
  table["tosa.conv3d"] = {prepareConvolution<tosa::Conv3DOp>, {3, 4}};
  table["tosa.depthwise_conv2d"] = {prepareDepthwise, {3, 4}};
  table["tosa.matmul"] = {prepareMatMul, {2, 3}};
  table["tosa.transpose_conv2d"] = {prepareTransposeConvolution, {3, 4}};
}

} // namespace mlir::armedge::tosa_kernels
