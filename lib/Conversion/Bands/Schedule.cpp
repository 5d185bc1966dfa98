#include "Bands/Schedule.h"

#include <numeric>

namespace mlir::armedge::bands {

using Role = Fusions::Role;

Fusions::Fusions(func::FuncOp function) : target(getTarget(function)) {
  for (Operation &op : function.front().without_terminator()) {
    if (op.getNumOperands() == 0 ||
        (vela::isView(&op) && isConstant(op.getOperand(0)))) {
      roles[&op] = Role::Constant;
      continue;
    }
    Value input = op.getOperand(0);
    Operation *producer = input.getDefiningOp();
    bool followsKernel =
        producer && input.hasOneUse() && !isConstant(input) &&
        !isa<tosa::ReshapeOp, tosa::SliceOp, tosa::ConcatOp, tosa::PadOp,
             tosa::TableOp, tosa::TransposeOp>(producer);
    if (auto rescale = dyn_cast<tosa::RescaleOp>(op)) {
      if (vela::isFusedIntoReader(rescale, target))
        roles[&op] = Role::Widening;
      else if (!vela::isView(producer) &&
               vela::isFusedIntoProducer(rescale, target))
        roles[&op] = Role::Tail;
    } else if (isa<tosa::TableOp, tosa::ClampOp>(op) && followsKernel) {
      roles[&op] = Role::Tail;
    }
  }
}

bool Fusions::isInner(Value value) const {
  return getRole(value.getDefiningOp()) == Role::Widening ||
         (value.hasOneUse() && value.use_begin()->getOperandNumber() == 0 &&
          getRole(*value.user_begin()) == Role::Tail);
}

Schedule Schedule::of(func::FuncOp function, const Fusions &fusions) {
  Schedule schedule(fusions);
  for (Value input : function.getArguments()) {
    auto tensor = int64_t(schedule.tensors.size());
    schedule.tensors.emplace_back();
    schedule.resize(tensor, input, getShape(input));
    schedule.views[input] = {tensor, /*isSliced=*/false};
  }
  for (Operation &op : function.front().without_terminator())
    if (fusions.getRole(&op) != Role::Constant)
      schedule.add(&op, getShape(op.getResult(0)));
  for (Value output : function.front().getTerminator()->getOperands())
    if (int64_t index = schedule.views.lookup(output).tensor; index != kNone) {
      schedule.tensors[index].lastReader = int64_t(schedule.steps.size());
      ++schedule.tensors[index].readers;
    }
  schedule.finish();
  return schedule;
}

/// Vela stores channels in bricks, unless something needs the plain order.
void Schedule::resize(int64_t tensor, Value value, ArrayRef<int64_t> shape) {
  constexpr int64_t kBrickDepth = 16;
  auto needsPlain = [&](Operation *op) {
    return isa<tosa::ReshapeOp, func::ReturnOp>(op) ||
           (isa<tosa::TransposeOp>(op) && !isU85(fusions.target));
  };
  bool isPlain = shape.empty() || isa<BlockArgument>(value) ||
                 needsPlain(value.getDefiningOp()) ||
                 llvm::any_of(value.getUsers(), needsPlain);
  auto elementBytes = int64_t(llvm::divideCeil(getBits(value), 8));
  int64_t bytes = countElements(shape) * elementBytes;
  if (!isPlain && bytes > 0)
    bytes = bytes / shape.back() *
            int64_t(llvm::alignTo(shape.back(), kBrickDepth));
  bool canRoll = !isPlain && shape.size() == 4 && shape[0] == 1 && shape[1] > 1;
  tensors[tensor].bytes = bytes;
  tensors[tensor].rowBytes = canRoll ? bytes / shape[1] : 0;
}

static double estimateCycles(Operation *op, ArrayRef<int64_t> shape,
                             const CostModel &costs) {
  constexpr double kCyclesToStart = 400, kProductsPerCycle = 256;
  int64_t results = countElements(shape);
  if (isa<tosa::Conv2DOp, tosa::DepthwiseConv2DOp>(op)) {
    ArrayRef<int64_t> weights = getShape(op->getOperand(1));
    bool isDense = isa<tosa::Conv2DOp>(op);
    return costs.estimateConvolution(
        {.pixels = results / shape.back(),
         .taps = isDense ? weights[1] * weights[2] : weights[0] * weights[1],
         .inputsPerGroup = isDense ? weights[3] : 1,
         .outputs = shape.back(),
         .weights = countElements(weights),
         .zeroWeights = 0});
  }
  if (!isa<tosa::MatMulOp>(op))
    return kCyclesToStart + costs.estimateCopy(results);
  // Vela transposes the right factor for each product anew.
  ArrayRef<int64_t> right = getShape(op->getOperand(1));
  return kCyclesToStart + costs.estimateCopy(shape[0] * right[1] * right[2]) +
         double(results * right[1]) /
             (costs.hasMatrixUnit ? kProductsPerCycle : 1);
}

/// The producers of a CONCAT write into its result, which is whole from the
/// first of them on.
void Schedule::joinInPlace(Step &step) {
  Tensor *earliest = nullptr;
  for (Value operand : step.head->getOperands()) {
    View view = views.lookup(operand);
    if (view.isSliced || !operand.hasOneUse() ||
        tensors[view.tensor].writer == kNone ||
        operand.getDefiningOp<tosa::ReshapeOp>())
      continue;
    Tensor &part = tensors[view.tensor];
    part.bytes = part.rowBytes = 0;
    if (!earliest || part.writer < earliest->writer)
      earliest = &part;
  }
  if (!earliest)
    return;
  earliest->bytes = tensors[step.output].bytes;
  step.ownBytes = -earliest->bytes;
  step.cycles = 0;
}

void Schedule::addStep(Operation *op, ArrayRef<int64_t> shape) {
  auto index = int64_t(steps.size());
  Step step{op, op};
  for (Value operand : op->getOperands())
    if (int64_t tensor = views.lookup(operand).tensor; tensor != kNone) {
      step.inputs.push_back(tensor);
      tensors[tensor].lastReader = index;
      ++tensors[tensor].readers;
    }
  step.output = int64_t(tensors.size());
  tensors.push_back({.writer = index, .lastReader = index});
  resize(step.output, op->getResult(0), shape);
  views[op->getResult(0)] = {step.output, /*isSliced=*/false};

  step.cycles = estimateCycles(op, shape, CostModel::of(fusions.target));
  step.sliding = vela::isElementwise(op) ||
                         isa<tosa::RescaleOp, tosa::TableOp, tosa::ClampOp>(op)
                     ? Sliding()
                     : Sliding::of(op, 1);
  if (isa<tosa::ConcatOp>(op))
    joinInPlace(step);
  if (isa<tosa::MatMulOp>(op)) {
    // The right factor is transposed, and a U55 stores products as int32.
    ArrayRef<int64_t> right = getShape(op->getOperand(1));
    step.ownBytes = shape[0] * right[1] * right[2] +
                    (isU85(fusions.target) ? 0 : 4 * shape[1] * right[1]);
  }
  steps.push_back(std::move(step));
}

void Schedule::add(Operation *op, ArrayRef<int64_t> shape) {
  Value input = op->getOperand(0), result = op->getResult(0);
  View view = views.lookup(input);
  Role role = fusions.getRole(op);
  if (role == Role::Tail && !view.isSliced &&
      tensors[view.tensor].writer != kNone) {
    resize(view.tensor, result, shape);
    steps[tensors[view.tensor].writer].last = op;
  } else if (isa<tosa::SliceOp>(op)) {
    view.isSliced = true;
    if (view.tensor != kNone)
      tensors[view.tensor].rowBytes = 0;
  } else if (role != Role::Widening &&
             !(vela::isView(op) && !view.isSliced && input.hasOneUse())) {
    return addStep(op, shape);
  }
  views[result] = view;
}

void Schedule::disown(Value value) {
  if (int64_t tensor = views.lookup(value).tensor; tensor != kNone)
    tensors[tensor].bytes = 0;
}

void Schedule::finish() {
  liveBytes.assign(steps.size() + 2, 0);
  for (const Tensor &tensor : tensors) {
    liveBytes[std::max<int64_t>(tensor.writer, 0)] += tensor.bytes;
    liveBytes[tensor.lastReader + 1] -= tensor.bytes;
  }
  std::partial_sum(liveBytes.begin(), liveBytes.end(), liveBytes.begin());
}

bool Schedule::overwritesInput(const Step &step) const {
  return step.sliding && !Sliding::of(step.head, 1) &&
         llvm::any_of(step.inputs, [&](int64_t input) {
           return tensors[input].readers == 1 &&
                  tensors[input].bytes == tensors[step.output].bytes;
         });
}

void Schedule::forEachRun(int64_t last,
                          function_ref<void(int64_t, int64_t)> visit) const {
  const Step &end = steps[last];
  int64_t written = tensors[end.output].bytes;
  visit(last,
        liveBytes[last] + end.ownBytes - (overwritesInput(end) ? written : 0));

  // Between two steps of a cascade, a buffer holds the stripe that is written
  // and the one that is read.
  int64_t stripe = 1;
  for (int64_t first = last - 1; first >= 0; --first) {
    const Step &writer = steps[first], &reader = steps[first + 1];
    const Tensor &between = tensors[writer.output];
    if (!writer.sliding || !reader.sliding || between.rowBytes == 0 ||
        between.readers != 1 || between.lastReader != first + 1)
      return;
    int64_t read = (stripe - 1) * reader.sliding->stride + reader.sliding->span;
    stripe = reader.sliding->stride;
    written += between.rowBytes * int64_t(llvm::alignTo(stripe + read, read));
    visit(first, liveBytes[first] - between.bytes + written);
  }
}

int64_t Schedule::findPeak() const {
  std::vector<int64_t> peaks{0};
  for (int64_t last = 0; last < int64_t(steps.size()); ++last) {
    int64_t least = INT64_MAX;
    forEachRun(last, [&](int64_t first, int64_t bytes) {
      least = std::min(least, std::max(peaks[first], bytes));
    });
    peaks.push_back(least);
  }
  return peaks.back();
}

double Schedule::countCycles() const {
  double cycles = 0;
  for (const Step &step : steps)
    cycles += step.cycles;
  return cycles;
}

} // namespace mlir::armedge::bands
