#include "Equalization/ChannelPath.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/Weights.h"
#include "llvm/ADT/TypeSwitch.h"
#include <cmath>

namespace mlir::armedge {

/// `op`, if it is a quantized weighted op whose weights may be scaled.
static WeightedOpInterface getScalableOp(Operation *op) {
  auto weighted = dyn_cast<WeightedOpInterface>(op);
  if (!weighted || weighted.getTransposed() ||
      getEffectiveRole(op) == QuantRole::None || op->hasAttr(kWeightTypeMark) ||
      !llvm::all_of(op->getOperands().drop_front(), isStored))
    return nullptr;
  return weighted;
}

/// Where `axis` of the input is in the result of a reshape that keeps it whole.
static std::optional<int64_t> followReshape(ReshapeOp op, int64_t axis) {
  ArrayRef<int64_t> from = getShape(op.getInput()), to = getShape(op);
  for (auto [index, size] : llvm::enumerate(to))
    if (size == from[axis] && countElements(to.take_front(index)) ==
                                  countElements(from.take_front(axis)))
      return index;
  return std::nullopt;
}

/// The axis of the channels in the result of `op`, if that grows with each of
/// them in proportion. A clamp does so up to its bounds.
static std::optional<int64_t> followChannels(Operation *op, int64_t axis) {
  using Axis = std::optional<int64_t>;
  auto keepIf = [&](bool keeps) { return keeps ? Axis(axis) : Axis(); };
  return llvm::TypeSwitch<Operation *, Axis>(op)
      .Case([&](ClampOp clamp) {
        return keepIf(clamp.getLowerBound() <= 0 && clamp.getUpperBound() >= 0);
      })
      .Case([&](UnaryOp unary) {
        return keepIf(unary.getKind() == UnaryKind::leaky_relu);
      })
      .Case<PoolOp, AdaptivePoolOp, ResizeOp>(
          [&](auto) { return keepIf(axis == 1); })
      .Case([&](PadOp pad) {
        return keepIf(pad.getValue() == 0 && pad.getBefore()[axis] == 0 &&
                      pad.getAfter()[axis] == 0);
      })
      .Case([&](ReduceOp reduce) {
        return keepIf(reduce.getKind() != ReduceKind::prod &&
                      !llvm::is_contained(reduce.getAxes(), axis));
      })
      .Case([&](SliceOp slice) { return keepIf(slice.getAxis() != axis); })
      .Case([&](PermuteOp permute) {
        return llvm::find(permute.getOrder(), axis) -
               permute.getOrder().begin();
      })
      .Case([&](ReshapeOp reshape) { return followReshape(reshape, axis); })
      .Default(Axis());
}

std::optional<ChannelPath> ChannelPath::startingAt(Operation *producer) {
  auto norm = dyn_cast<NormalizeOp>(producer);
  bool isNorm =
      norm && getEffectiveRole(norm) != QuantRole::None && getRank(norm) > 0 &&
      llvm::all_of(norm.getOperands().drop_front(), [&](Value value) {
        return isStored(value) && getRank(value) > 0 &&
               countElements(getShape(value)) == getShape(value).back() &&
               getShape(value).back() == getShape(norm).back();
      });
  WeightedOpInterface weighted = getScalableOp(producer);
  // With one scale for the weight, a factor would cost the other channels.
  if (!isNorm && !(weighted && getScheme(producer).perChannel))
    return std::nullopt;
  if (!hasStaticShape(producer->getResult(0)))
    return std::nullopt;

  ChannelPath path{producer,
                   isNorm ? getRank(norm) - 1 : weighted.getChannelAxis()};
  SmallVector<std::pair<Value, int64_t>> open{
      {producer->getResult(0), path.axis}};
  while (!open.empty()) {
    auto [value, axis] = open.pop_back_val();
    for (Operation *user : value.getUsers()) {
      WeightedOpInterface reader = getScalableOp(user);
      if (reader && reader.getChannelAxis() == axis) {
        path.readers.push_back(reader);
        continue;
      }
      std::optional<int64_t> next = followChannels(user, axis);
      if (!next)
        return std::nullopt;
      open.emplace_back(user->getResult(0), *next);
      if (auto clamp = dyn_cast<ClampOp>(user))
        for (double bound : {-clamp.getLowerBound(), clamp.getUpperBound()})
          if (bound != 0 && std::isfinite(bound))
            path.cuts.push_back({clamp, *next, bound});
    }
  }
  return path.readers.empty() ? std::nullopt : std::optional(path);
}

Value ChannelPath::getTensor() const {
  bool isClamped =
      producer->hasOneUse() && isa<ClampOp>(*producer->user_begin());
  return (isClamped ? *producer->user_begin() : producer)->getResult(0);
}

void ChannelPath::scale(ArrayRef<double> factors) const {
  if (auto norm = dyn_cast<NormalizeOp>(producer); norm && !norm.getWeight()) {
    OpBuilder builder(norm);
    norm.getWeightMutable().assign(
        GraphBuilder(builder, norm.getLoc())
            .constant(HostTensor::filled(DType::F32, factors.size(), 1),
                      "gain"));
  }
  for (OpOperand &operand : producer->getOpOperands().drop_front()) {
    HostTensor values = copyStored(operand.get());
    MutableArrayRef<float> all = values.mutableValues<float>();
    size_t length = all.size() / factors.size();
    for (auto [channel, factor] : llvm::enumerate(factors))
      for (float &value : all.slice(channel * length, length))
        value *= float(factor);
    replaceStored(operand, values);
  }
  for (WeightedOpInterface reader : readers) {
    HostTensor weights = copyStored(reader.getWeight());
    reader.forEachKernel(
        weights.mutableValues<float>(),
        [&](int64_t, int64_t channel, MutableArrayRef<float> taps) {
          for (float &tap : taps)
            tap /= float(factors[channel]);
        });
    replaceStored(reader.getWeightOperand(), weights);
  }
}

} // namespace mlir::armedge
