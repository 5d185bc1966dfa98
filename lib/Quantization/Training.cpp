#include "armedge/Quantization/Training.h"
#include "Calibration/Ranges.h"
#include "Calibration/Thresholds.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Weights.h"

namespace mlir::armedge {

/// A context never frees a type, and each step of training makes new ones.
static MLIRContext *getScratchContext() {
  static constexpr unsigned kUsesPerContext = 1000;
  thread_local std::unique_ptr<MLIRContext> context;
  thread_local unsigned uses = 0;
  if (uses++ % kUsesPerContext == 0) {
    context = std::make_unique<MLIRContext>(MLIRContext::Threading::DISABLED);
    context->loadDialect<quant::QuantDialect>();
  }
  return context.get();
}

static Type getTypeForChannels(const QuantSpec &spec, const LearnedRange &range,
                               MLIRContext *context) {
  if (!spec.axis)
    return getTypeForRange(spec, {range.lows[0], range.highs[0]}, context);
  SmallVector<double> scales;
  for (auto [low, high] : llvm::zip_equal(range.lows, range.highs))
    scales.push_back(std::max(-low, high) / double(llvm::maxIntN(spec.bits)));
  return getSymmetricType(spec, scales, context);
}

QuantParams getParamsForRange(int64_t bits, bool symmetric,
                              const LearnedRange &range) {
  QuantSpec spec{bits, symmetric};
  if (range.lows.size() != 1)
    spec.axis = 0;
  return QuantParams::of(getTypeForChannels(spec, range, getScratchContext()));
}

LearnedRange chooseWeightRange(const HostTensor &weights, int64_t bits,
                               std::optional<int64_t> axis) {
  QuantParams params = QuantParams::of(chooseWeightType(
      weights, {bits, /*symmetric=*/true, axis}, getScratchContext()));
  LearnedRange range;
  for (double scale : params.scales) {
    range.highs.push_back(scale * double(params.maxCode));
    range.lows.push_back(-range.highs.back());
  }
  return range;
}

std::optional<Interval> chooseWholeRange(int64_t bits, bool symmetric,
                                         Interval wanted) {
  if (std::optional<Range> range =
          fitWholeNumbers({wanted.first, wanted.second}, {bits, symmetric}))
    return Interval(range->low, range->high);
  return std::nullopt;
}

Interval chooseThresholdRange(Interval thresholds, Interval compared) {
  Range range = leaveRoomBeyondThreshold({thresholds.first, thresholds.second},
                                         {compared.first, compared.second});
  return {range.low, range.high};
}

static void settleFarThresholds(ArrayRef<ObserveOp> observers,
                                ArrayRef<LearnedRange> ranges) {
  DenseMap<Operation *, const LearnedRange *> rangeOf;
  for (auto [observer, range] : llvm::zip_equal(observers, ranges))
    rangeOf[observer] = &range;
  for (ObserveOp observer : observers)
    if (ObserveOp compared = findComparedObserver(observer))
      settleFarThreshold(
          observer, Compared{.type = *compared.getQuantizedType(),
                             .hasLowMask = rangeOf[compared]->hasLowMask,
                             .hasHighMask = rangeOf[compared]->hasHighMask});
}

static Error store(ParameterOp parameter, const HostTensor &tensor) {
  if (tensor.getShape() != getShape(parameter))
    return makeError("'{0}' has shape {1}, but was prepared with {2}; call "
                     "prepare_qat again",
                     parameter.getName(), formatShape(tensor.getShape()),
                     formatShape(getShape(parameter)));
  parameter.setValueAttr(
      storeTensor(tensor.cast(getStorageDType(parameter.getType())),
                  parameter.getName(), parameter.getContext()));
  return Error::success();
}

Error finishTraining(func::FuncOp function, ArrayRef<HostTensor> tensors,
                     ArrayRef<LearnedRange> ranges) {
  SmallVector<ParameterOp> parameters;
  SmallVector<ObserveOp> observers;
  function.walk([&](Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case([&](ParameterOp parameter) { parameters.push_back(parameter); })
        .Case([&](ObserveOp observer) { observers.push_back(observer); })
        .Case<BatchNormOp, DropoutOp>(
            [](auto typed) { typed.setTraining(false); });
  });
  if (parameters.size() != tensors.size() || observers.size() != ranges.size())
    return makeError("expected {0} tensors and {1} ranges, but got {2} and {3}",
                     parameters.size(), observers.size(), tensors.size(),
                     ranges.size());

  for (auto [parameter, tensor] : llvm::zip_equal(parameters, tensors))
    if (Error error = store(parameter, tensor))
      return error;
  for (auto [observer, range] : llvm::zip_equal(observers, ranges))
    if (!observer.getQuantizedType())
      observer.setQuantizedType(getTypeForChannels(
          QuantSpec::of(observer), range, function.getContext()));
  settleFarThresholds(observers, ranges);
  return Error::success();
}

} // namespace mlir::armedge
