#include "Calibration/Refitting.h"
#include "Calibration/CompensatedRounding.h"
#include "Calibration/SampleStream.h"
#include "armedge/Analysis/Work.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Evaluator.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/Weights.h"
#include "armedge/Support/Progress.h"
#include "llvm/Support/Parallel.h"

namespace mlir::armedge {

size_t chooseBatchSize(func::FuncOp function, size_t available,
                       double maxWork) {
  static constexpr double kMaxSamples = 64, kLeastSamples = 8;
  // Whoever sets no limit to the work can also spare the memory.
  double maxElements = std::isinf(maxWork) ? 0x1.8p25 : 0x1p24;
  if (getNumStateTensors(function) > 0)
    return 0;
  double work = 1, largest = 1;
  for (Operation &op : function.front().without_terminator()) {
    if (!isa<EvaluationInterface>(op) || !hasStaticShape(op.getResult(0)))
      return 0;
    work += estimateWork(&op);
    if (isFloatComputation(&op))
      largest =
          std::max<double>(largest, countElements(getShape(op.getResult(0))));
  }
  double size = std::min(
      {double(available), kMaxSamples, maxElements / largest, maxWork / work});
  return size < kLeastSamples ? 0 : size_t(size);
}

namespace {

/// A value for each sample, or one that holds for them all.
using Batch = std::vector<HostTensor>;
using Batches = DenseMap<Value, Batch>;

const HostTensor &getSample(const Batch &batch, size_t sample) {
  return batch[sample % batch.size()];
}

/// Frees each sample of the operands in `spent` as soon as it has been used.
Error runOnBatch(Operation *op, Batches &batches, ArrayRef<Value> spent,
                 bool isQuantized) {
  size_t size = 1;
  for (Value operand : op->getOperands())
    size = std::max(size, batches.at(operand).size());
  Batch results(size);
  std::vector<std::string> problems(size);
  llvm::parallelFor(0, size, [&](size_t sample) {
    SmallVector<HostTensor> operands;
    for (Value operand : op->getOperands())
      operands.push_back(getSample(batches.at(operand), sample));
    if (isQuantized && isa<ObserveOp>(op))
      results[sample] = roundAsObserved(operands.front(), cast<ObserveOp>(op));
    else
      problems[sample] =
          toString(evaluateOp(op, operands).moveInto(results[sample]));
    for (Value operand : spent)
      if (Batch &batch = batches.find(operand)->second; batch.size() == size)
        batch[sample] = {};
  });
  for (const std::string &problem : problems)
    if (!problem.empty())
      return llvm::createStringError(problem);
  batches[op->getResult(0)] = std::move(results);
  return Error::success();
}

std::vector<double> averageBatch(const Batch &batch, int64_t axis) {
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

/// Moves both the bias and the `results` that it gave.
void matchMean(Operation *layer, ArrayRef<double> exactMeans, Batch &results) {
  int64_t axis = getChannelAxis(layer);
  std::vector<double> shifts(exactMeans.size());
  std::ranges::transform(exactMeans, averageBatch(results, axis),
                         shifts.begin(), std::minus());
  Value old = getBias(layer->getOpOperand(1));
  if ((old && !isStored(old)) ||
      !llvm::all_of(shifts, [](double shift) { return std::isfinite(shift); }))
    return;
  llvm::parallelForEach(results, [&](HostTensor &result) {
    shiftChannels(result, axis, shifts);
  });
  HostTensor bias =
      old ? copyStored(old) : HostTensor::filled(DType::F32, shifts.size(), 0);
  shiftChannels(bias, 0, shifts);
  setBias(layer, bias);
}

class Refitter {
public:
  Refitter(ArrayRef<ObserveOp> weights, DenseMap<Value, HostTensor> rounded,
           bool compensate)
      : rounded(std::move(rounded)), compensate(compensate) {
    for (ObserveOp weight : weights)
      layers.insert_range(weight->getUsers());
  }

  Error load(Block &block, const Samples &samples, size_t batchSize) {
    for (size_t position = 0; position < batchSize; ++position) {
      Expected<Sample> inputs =
          samples.read(position * samples.size() / batchSize);
      if (!inputs)
        return inputs.takeError();
      for (auto [argument, input] :
           llvm::zip_equal(block.getArguments(), *inputs))
        quantized[argument].push_back(input);
    }
    if (compensate)
      exact = quantized;
    return Error::success();
  }

  /// Streams the float model, which then needs no batch of its own.
  Error measureMeans(func::FuncOp function, const Samples &samples,
                     size_t batchSize) {
    auto see = [&](Value value, const HostTensor &tensor) -> OrderedStep {
      Operation *layer = value.getDefiningOp();
      if (!layers.contains(layer))
        return {};
      return
          [=, this, ofSample = averageChannels(tensor, getChannelAxis(layer))] {
            std::vector<double> &total = exactMeans[layer];
            total.resize(ofSample.size());
            for (auto [sum, mean] : llvm::zip_equal(total, ofSample))
              sum += mean / double(batchSize);
          };
    };
    return streamSamples(function, samples, "Measuring layers", see, batchSize);
  }

  Error refit(Block &block) {
    DenseMap<Value, Operation *> lastUsers;
    for (Operation &op : block)
      for (Value operand : op.getOperands())
        lastUsers[operand] = &op;
    Progress progress("Fitting layers", layers.size());
    for (Operation &op : block.without_terminator()) {
      auto spent = llvm::filter_to_vector(op.getOperands(), [&](Value operand) {
        return lastUsers.lookup(operand) == &op;
      });
      if (Error error = step(&op, spent))
        return error;
      progress.advance(layers.count(&op));
      for (Value operand : spent) {
        exact.erase(operand);
        quantized.erase(operand);
      }
    }
    return Error::success();
  }

private:
  Error step(Operation *op, ArrayRef<Value> spent) {
    bool isLayer = layers.contains(op);
    if (isLayer && compensate)
      roundWeight(op);
    if (compensate)
      if (Error error = runOnBatch(op, exact, spent, /*isQuantized=*/false))
        return error;
    if (Error error = runOnBatch(op, quantized, spent, /*isQuantized=*/true))
      return error;
    Value result = op->getResult(0);
    if (HostTensor values = rounded.lookup(result))
      setWeight(cast<ObserveOp>(op), values);
    if (isLayer && compensate)
      exactMeans[op] = averageBatch(exact.at(result), getChannelAxis(op));
    if (isLayer)
      matchMean(op, exactMeans.at(op), quantized.find(result)->second);
    return Error::success();
  }

  void roundWeight(Operation *layer) {
    auto weight = layer->getOperand(1).getDefiningOp<ObserveOp>();
    std::optional<CompensatedRounder> rounder =
        CompensatedRounder::create(weight);
    if (!rounder || !weight->hasOneUse())
      return;
    Value input = layer->getOperand(0);
    for (auto [sample, tensor] : llvm::enumerate(quantized.at(input)))
      rounder->add(layer, tensor, getSample(exact.at(input), sample));
    setWeight(weight, rounder->round());
  }

  void setWeight(ObserveOp weight, const HostTensor &values) {
    replaceStored(weight.getInputMutable(), values);
    quantized[weight] = {values};
  }

  DenseMap<Value, HostTensor> rounded;
  bool compensate;
  DenseSet<Operation *> layers;
  DenseMap<Operation *, std::vector<double>> exactMeans;
  /// Only compensation needs the exact ones.
  Batches exact, quantized;
};

} // namespace

Error refitLayers(func::FuncOp function, ArrayRef<ObserveOp> weights,
                  DenseMap<Value, HostTensor> rounded, const Samples &samples,
                  size_t batchSize, bool compensate) {
  Refitter refitter(weights, std::move(rounded), compensate);
  if (!compensate)
    if (Error error = refitter.measureMeans(function, samples, batchSize))
      return error;
  if (Error error = refitter.load(function.front(), samples, batchSize))
    return error;
  return refitter.refit(function.front());
}

} // namespace mlir::armedge
