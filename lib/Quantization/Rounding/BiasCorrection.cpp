#include "armedge/Quantization/BiasCorrection.h"
#include "armedge/Analysis/Work.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Evaluator.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/Weights.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/Parallel.h"

namespace mlir::armedge {

SmallVector<WeightedOpInterface> getUncorrectedOps(func::FuncOp function) {
  return llvm::filter_to_vector(
      function.getOps<WeightedOpInterface>(), [](WeightedOpInterface op) {
        auto weight = op.getWeight().getDefiningOp<ObserveOp>();
        return op->hasAttr(kInputMeansMark) && weight && observesWeight(weight);
      });
}

ArrayRef<double> getChannelMark(Operation *op, StringRef name,
                                int64_t channels) {
  auto mark = op->getAttrOfType<DenseF64ArrayAttr>(name);
  return mark && mark.size() == channels ? mark.asArrayRef()
                                         : ArrayRef<double>();
}

void replaceByRounded(ObserveOp weight, const HostTensor &rounded) {
  weight->setDiscardableAttr(
      kExactMark, weight.getInput().getDefiningOp<ParameterOp>().getValue());
  replaceStored(weight.getInputMutable(), rounded);
}

ElementsAttr getExactMark(ObserveOp weight) {
  auto mark = weight->getAttrOfType<ElementsAttr>(kExactMark);
  bool fits = mark && mark.getType() == weight.getType() &&
              observesWeight(weight) && loadTensor(mark);
  return fits ? mark : nullptr;
}

HostTensor getExactValues(ObserveOp weight) {
  ElementsAttr mark = getExactMark(weight);
  return mark ? loadTensor(mark) : getStoredValues(weight.getInput());
}

bool removeRoundingMarks(func::FuncOp function) {
  bool removed = false;
  for (Operation &op : function.getOps())
    for (StringRef mark : {kInputMeansMark, kBiasShiftMark, kExactMark})
      removed |= bool(op.removeDiscardableAttr(mark));
  return removed;
}

static bool canShiftBias(WeightedOpInterface op, ArrayRef<double> shifts) {
  return (!op.getBias() || isStored(op.getBias())) &&
         llvm::all_of(shifts, [](double x) { return std::isfinite(x); });
}

void shiftBias(WeightedOpInterface op, ArrayRef<double> shifts) {
  if (!canShiftBias(op, shifts))
    return;
  HostTensor bias = op.getBias()
                        ? copyStored(op.getBias())
                        : HostTensor::filled(DType::F32, shifts.size(), 0);
  shiftChannels(bias, 0, shifts);
  op.setStoredBias(bias);
}

void ChannelMeans::watch(Value value, int64_t axis) {
  SmallVector<Sums, 1> &all = sums[value];
  if (std::ranges::find(all, axis, &Sums::axis) == all.end())
    all.push_back({axis, std::vector<double>(getShape(value)[axis])});
}

OrderedStep ChannelMeans::see(Value value, const HostTensor &tensor) {
  auto found = sums.find(value);
  if (found == sums.end())
    return {};
  auto means = llvm::map_to_vector(found->second, [&](const Sums &of) {
    return averageChannels(tensor, of.axis);
  });
  return [&all = found->second, means = std::move(means)] {
    for (auto [of, sample] : llvm::zip_equal(all, means)) {
      std::ranges::transform(of.ofChannels, sample, of.ofChannels.begin(),
                             std::plus());
      ++of.count;
    }
    return Error::success();
  };
}

std::vector<double> ChannelMeans::get(Value value, int64_t axis) const {
  const Sums &of = *std::ranges::find(sums.at(value), axis, &Sums::axis);
  std::vector<double> means = of.ofChannels;
  for (double &mean : means)
    mean /= double(of.count);
  return means;
}

Expected<std::vector<double>> estimateBiasShift(WeightedOpInterface op,
                                                const HostTensor &exact,
                                                const HostTensor &rounded) {
  int64_t axis = op.getChannelAxis();
  ArrayRef<double> means =
      getChannelMark(op, kInputMeansMark, op.getNumInputChannels());
  if (means.empty())
    return std::vector<double>(op.getNumOutputChannels());

  // The op is linear, so its mean error is that on its mean input. Running it
  // accounts for padding and groups.
  Shape channels(getRank(op.getInput()), 1);
  channels[axis] = means.size();
  SmallVector<HostTensor> operands{HostTensor::copyOf(channels, means)
                                       .cast(DType::F32)
                                       .broadcastTo(getShape(op.getInput())),
                                   subtract(exact, rounded)};
  HostTensor bias = op.getBias() ? getStoredValues(op.getBias()) : HostTensor();
  if (!bias)
    bias = HostTensor::filled(DType::F32, op.getNumOutputChannels(), 0);
  if (op.getBias())
    operands.push_back(bias);
  Expected<HostTensor> corrected = evaluateOp(op, operands);
  if (!corrected)
    return corrected.takeError();
  std::vector<double> shifts = averageChannels(*corrected, axis);
  std::ranges::transform(shifts, bias.values<float>(), shifts.begin(),
                         std::minus());
  return shifts;
}

std::vector<double> averageChannels(const Batch &batch, int64_t axis) {
  std::vector<std::vector<double>> means(batch.size());
  llvm::parallelFor(0, batch.size(), [&](size_t sample) {
    means[sample] = averageChannels(batch[sample], axis);
  });
  std::vector<double> total(means.front().size());
  for (const std::vector<double> &ofSample : means)
    for (auto [sum, mean] : llvm::zip_equal(total, ofSample))
      sum += mean / double(batch.size());
  return total;
}

std::vector<double> measureBiasShift(WeightedOpInterface op,
                                     ArrayRef<double> exactMeans,
                                     Batch &results) {
  int64_t axis = op.getChannelAxis();
  std::vector<double> shifts = averageChannels(results, axis);
  std::ranges::transform(exactMeans, shifts, shifts.begin(), std::minus());
  if (canShiftBias(op, shifts))
    llvm::parallelForEach(results, [&](HostTensor &result) {
      shiftChannels(result, axis, shifts);
    });
  return shifts;
}

size_t chooseBatchSize(const Simulation &simulation, double budgets) {
  static constexpr size_t kMostSamples = 64, kLeastSamples = 8;
  // Whoever sets no limit to the work can also spare the memory.
  double mostElements = std::isinf(budgets) ? 0x1.8p25 : 0x1p24;
  func::FuncOp function = simulation.getFunction();
  if (Signature(function).hasState())
    return 0;
  double work = 0, largest = 1;
  for (Operation &op : function.front().without_terminator()) {
    if (!isa<EvaluationInterface>(op) || !hasStaticShape(op.getResult(0)))
      return 0;
    work += estimateWork(&op);
    if (isFloatComputation(&op))
      largest =
          std::max<double>(largest, countElements(getShape(op.getResult(0))));
  }
  size_t size =
      std::min({simulation.getNumSamples(), size_t(mostElements / largest),
                countAffordable(work, 0, kMostSamples, budgets)});
  return size < kLeastSamples ? 0 : size;
}

Expected<Replay> replayQuantized(const Simulation &simulation,
                                 size_t batchSize) {
  SmallVector<OpOperand *> rounded;
  for (ObserveOp observer : simulation.getFunction().getOps<ObserveOp>()) {
    if (!observer.getQuantizedType())
      return makeError("the range of '{0}' is not known; run "
                       "armedge-choose-ranges and armedge-round-weights first",
                       observer.getName());
    rounded.push_back(&observer.getInputMutable());
  }
  Replay replay(simulation, rounded);
  if (Error error = simulation.readInputs(batchSize).moveInto(replay.values))
    return error;
  return replay;
}

} // namespace mlir::armedge
