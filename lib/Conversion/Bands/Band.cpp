#include "Bands/Band.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

namespace mlir::armedge::bands {

Shape Band::getShape(Value value) const {
  Shape shape(armedge::getShape(value));
  if (!isWhole())
    shape[axis] = groups * (end - first);
  return shape;
}

std::optional<Sliding> Sliding::of(Operation *op, int64_t axis) {
  if (axis != 1 && axis != 2)
    return std::nullopt;
  int64_t index = axis - 1;
  auto describe = [&](auto each, int64_t span) {
    return Sliding{span, each.getStride()[index], each.getPad()[2 * index],
                   each.getPad()[2 * index + 1]};
  };
  auto dilate = [&](auto each, int64_t weightAxis) {
    int64_t taps = getShape(each.getWeight())[weightAxis];
    return describe(each, (taps - 1) * each.getDilation()[index] + 1);
  };
  return TypeSwitch<Operation *, std::optional<Sliding>>(op)
      .Case([&](tosa::Conv2DOp each) { return dilate(each, axis); })
      .Case([&](tosa::DepthwiseConv2DOp each) { return dilate(each, index); })
      .Case<tosa::AvgPool2dOp, tosa::MaxPool2dOp>(
          [&](auto each) { return describe(each, each.getKernel()[index]); })
      .Default([](Operation *) { return std::nullopt; });
}

//===----------------------------------------------------------------------===//
// What an op reads
//===----------------------------------------------------------------------===//

/// `op` reads `band` of its first operand, and all of the others.
static Reach readingFirst(Operation *op, Band computed, Band band) {
  Reach reach{computed, {band}};
  reach.operands.resize(op->getNumOperands());
  return reach;
}

static Band clampTo(Value value, Band band) {
  int64_t rows = getShape(value)[band.axis] / band.groups;
  return band.withRows(std::clamp<int64_t>(band.first, 0, rows),
                       std::clamp<int64_t>(band.end, 0, rows));
}

/// The rows under the windows of `band`, those of the padding included.
static Band getCovered(const Sliding &sliding, Band band) {
  return band.withRows(band.first * sliding.stride - sliding.before,
                       (band.end - 1) * sliding.stride - sliding.before +
                           sliding.span);
}

static std::optional<Reach> reachByWindow(Operation *op, const Sliding &sliding,
                                          Band needed) {
  // No window may lie wholly in the padding, nor straddle two groups.
  if (std::max(sliding.before, sliding.after) >= sliding.span ||
      (needed.groups > 1 && (sliding.span > 1 || sliding.stride > 1)))
    return std::nullopt;
  return readingFirst(op, needed,
                      clampTo(op->getOperand(0), getCovered(sliding, needed)));
}

static Reach reachByElements(Operation *op, Band needed, size_t operands) {
  Reach reach = readingFirst(op, needed, Band());
  for (size_t index = 0; index < operands; ++index)
    if (getShape(op->getOperand(index))[needed.axis] ==
        getShape(op->getResult(0))[needed.axis])
      reach.operands[index] = needed;
  return reach;
}

/// A band is the same run of elements in both shapes, if it begins and ends at
/// a row of both.
static std::optional<Reach> reachByReshape(tosa::ReshapeOp op, Band needed) {
  Shape around = getShapeAround(getShape(op), needed.axis);
  int64_t runs = around[0] * needed.groups;
  ArrayRef<int64_t> source = getShape(op.getInput1());
  for (int64_t axis = 0; axis < int64_t(source.size()); ++axis) {
    Shape other = getShapeAround(source, axis);
    if (other[0] * other[1] <= runs)
      continue;
    if (runs % other[0] != 0 || other[0] * other[1] % runs != 0)
      return std::nullopt;
    int64_t unit = std::lcm(around[2], other[2]);
    int64_t first = needed.first * around[2] / unit * unit;
    auto end = int64_t(llvm::alignTo(needed.end * around[2], unit));
    return readingFirst(
        op, needed.withRows(first / around[2], end / around[2]),
        {axis, runs / other[0], first / other[2], end / other[2]});
  }
  return std::nullopt;
}

static std::optional<Reach> reachByConcat(tosa::ConcatOp op, Band needed) {
  if (op.getAxis() != needed.axis)
    return reachByElements(op, needed, op->getNumOperands());
  if (needed.groups > 1)
    return std::nullopt;
  Reach reach{needed};
  for (Value operand : op->getOperands()) {
    reach.operands.push_back(clampTo(operand, needed));
    int64_t rows = getShape(operand)[needed.axis];
    needed = needed.withRows(needed.first - rows, needed.end - rows);
  }
  return reach;
}

static std::optional<Reach> reachBySlice(tosa::SliceOp op, Band needed) {
  if (needed.groups > 1 &&
      getShape(op)[needed.axis] != getShape(op.getInput1())[needed.axis])
    return std::nullopt;
  int64_t start = vela::getStart(op)[needed.axis];
  return readingFirst(
      op, needed, needed.withRows(needed.first + start, needed.end + start));
}

static std::optional<Reach> reachByPad(tosa::PadOp op, Band needed) {
  int64_t rows = getShape(op.getInput1())[needed.axis];
  if (rows == getShape(op)[needed.axis])
    return readingFirst(op, needed, needed);
  if (needed.groups > 1)
    return std::nullopt;
  // A PAD needs at least one row of its operand.
  int64_t before = getShapeValues(op.getPadding())[2 * needed.axis];
  Band computed = needed.withRows(std::min(needed.first, before + rows - 1),
                                  std::max(needed.end, before + 1));
  return readingFirst(
      op, computed,
      clampTo(op.getInput1(),
              needed.withRows(computed.first - before, computed.end - before)));
}

/// The op stays as it is, since the NPU takes few offsets and borders. It is
/// wrong at the ends of a band, so that grows until those are not needed.
static std::optional<Reach> reachByResize(tosa::ResizeOp op, Band needed) {
  if ((needed.axis != 1 && needed.axis != 2) || needed.groups > 1)
    return std::nullopt;
  int64_t index = needed.axis - 1;
  Shape scale = getShapeValues(op.getScale());
  int64_t unit = scale[2 * index], step = scale[2 * index + 1];
  if (unit % step != 0)
    return std::nullopt;
  int64_t factor = unit / step, offset = getShapeValues(op.getOffset())[index];
  int64_t surplus =
      getShape(op)[needed.axis] - factor * getShape(op.getInput())[needed.axis];
  int64_t first = llvm::divideFloorSigned(
      needed.first * step + std::min<int64_t>(offset, 0), unit);
  int64_t end = std::max(
      llvm::divideFloorSigned((needed.end - 1) * step + offset, unit) + 2,
      llvm::divideCeilSigned(needed.end - surplus, factor));
  Band read = clampTo(op.getInput(), needed.withRows(first, end));
  read.first = std::min(read.first, read.end - 1);
  return readingFirst(
      op, needed.withRows(read.first * factor, read.end * factor + surplus),
      read);
}

std::optional<Reach> findReach(Operation *op, Band needed) {
  if (needed.isWhole())
    return readingFirst(op, needed, needed);
  if (std::optional<Sliding> sliding = Sliding::of(op, needed.axis))
    return reachByWindow(op, *sliding, needed);
  if (vela::isElementwise(op))
    return reachByElements(op, needed,
                           isa<tosa::SelectOp>(op)         ? 3
                           : vela::isBinaryElementwise(op) ? 2
                                                           : 1);
  auto passIf = [&](bool keepsRowsApart) {
    return keepsRowsApart ? std::optional(readingFirst(op, needed, needed))
                          : std::nullopt;
  };
  bool isLast = needed.axis == getRank(op->getResult(0)) - 1;
  return TypeSwitch<Operation *, std::optional<Reach>>(op)
      .Case<tosa::ClampOp, tosa::TableOp, tosa::IdentityOp>(
          [&](auto) { return passIf(true); })
      .Case([&](tosa::RescaleOp each) {
        return passIf(!isLast || !each.getPerChannel());
      })
      .Case<tosa::ReduceMaxOp, tosa::ReduceMinOp, tosa::ReduceSumOp,
            tosa::ReverseOp>(
          [&](auto each) { return passIf(each.getAxis() != needed.axis); })
      .Case([&](tosa::MatMulOp) {
        return needed.axis == 0 ? reachByElements(op, needed, 2)
                                : passIf(!isLast);
      })
      .Case([&](tosa::TransposeOp each) {
        Band read = needed;
        read.axis = each.getPerms()[needed.axis];
        return readingFirst(op, needed, read);
      })
      .Case([&](tosa::ReshapeOp each) { return reachByReshape(each, needed); })
      .Case([&](tosa::ConcatOp each) { return reachByConcat(each, needed); })
      .Case([&](tosa::SliceOp each) { return reachBySlice(each, needed); })
      .Case([&](tosa::PadOp each) { return reachByPad(each, needed); })
      .Case([&](tosa::ResizeOp each) { return reachByResize(each, needed); })
      .Default([](Operation *) { return std::nullopt; });
}

//===----------------------------------------------------------------------===//
// The op for a band
//===----------------------------------------------------------------------===//

Value computeBand(vela::Rebuilder &tosa, Operation *op, const Reach &reach,
                  ArrayRef<Value> operands) {
  const Band &band = reach.computed, &read = reach.operands.front();
  Shape shape = band.getShape(op->getResult(0));
  if (isa<tosa::ReshapeOp>(op))
    return tosa.reshape(operands.front(), shape);
  if (auto concat = dyn_cast<tosa::ConcatOp>(op))
    return tosa.concat(
        llvm::filter_to_vector(operands, [](Value part) { return part; }),
        concat.getAxis());
  if (auto slice = dyn_cast<tosa::SliceOp>(op)) {
    Shape start = vela::getStart(slice);
    start[band.axis] = 0;
    return tosa.slice(operands.front(), start, shape);
  }

  SmallVector<Value> own(operands);
  if (auto pad = dyn_cast<tosa::PadOp>(op)) {
    Shape amounts = getShapeValues(pad.getPadding());
    int64_t before = amounts[2 * band.axis];
    amounts[2 * band.axis] = read.first + before - band.first;
    amounts[2 * band.axis + 1] = band.end - before - read.end;
    if (getShape(own[0]) == ArrayRef(shape))
      return own[0];
    own[1] = tosa.shape(amounts);
  }
  Value result = tosa.cloneWith(op, own, shape);
  if (std::optional<Sliding> sliding = Sliding::of(op, band.axis)) {
    Band covered = getCovered(*sliding, band);
    Shape pad(op->getAttrOfType<DenseI64ArrayAttr>("pad").asArrayRef());
    pad[2 * band.axis - 2] = read.first - covered.first;
    pad[2 * band.axis - 1] = covered.end - read.end;
    result.getDefiningOp()->setAttr("pad",
                                    tosa.builder.getDenseI64ArrayAttr(pad));
  }
  return result;
}

Value narrowBand(TosaBuilder &tosa, Value part, Band held, Band wanted) {
  if (wanted.isWhole() ||
      (wanted.first == held.first && wanted.end == held.end))
    return part;
  int64_t skipped = wanted.first - held.first;
  Shape size = wanted.getShape(part), start(size.size(), 0);
  if (wanted.groups == 1) {
    start[wanted.axis] = skipped;
    return tosa.slice(part, start, size);
  }
  Shape around = getShapeAround(getShape(part), wanted.axis);
  Shape runs{1, around[0] * held.groups, held.end - held.first, around[2]};
  Value apart = tosa.reshape(part, runs);
  runs[2] = wanted.end - wanted.first;
  return tosa.reshape(tosa.slice(apart, {0, 0, skipped, 0}, runs), size);
}

} // namespace mlir::armedge::bands
