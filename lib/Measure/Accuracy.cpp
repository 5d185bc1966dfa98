#include "armedge/Measure/Accuracy.h"

#include "HiddenErrors.h"
#include "armedge/Analysis/Work.h"
#include "armedge/Artifact/ProgramPair.h"
#include "armedge/Execution/Simulation.h"

namespace mlir::armedge {

size_t Accuracy::chooseSampleCount(double work, ArrayRef<Port> outputs) {
  // The integer graph takes the host a little over twice as long as the float.
  static constexpr double kWorkOfBoth = 10.0 / 3;
  // The mean power of fewer errors would vary by more than a few tenths of a
  // dB.
  static constexpr size_t kLeastValues = 1000, kLeastSamples = 4;
  size_t least = kLeastSamples;
  for (const Port &output : outputs)
    least = std::max(least, kLeastValues / (countElements(output.shape) + 1));
  return countAffordable(kWorkOfBoth * work, std::min(least, kMaxSamples),
                         kMaxSamples);
}

/// Stops at the first difference, which as a rule is in the second sample.
static Expected<bool> areAllAlike(const Samples &samples) {
  Expected<Sample> first = samples.read(0);
  if (!first)
    return first.takeError();
  for (size_t index = 1; index < samples.size(); ++index) {
    Expected<Sample> other = samples.read(index);
    if (!other)
      return other.takeError();
    if (!llvm::equal(*first, *other,
                     [](const HostTensor &lhs, const HostTensor &rhs) {
                       return lhs.bytes() == rhs.bytes();
                     }))
      return false;
  }
  return samples.size() > 1;
}

Expected<Accuracy> Accuracy::measure(const CompiledModel &model,
                                     const Program &compiled,
                                     StringRef samplesPath, size_t limit) {
  std::unique_ptr<Program> reference;
  if (Error error = model.loadFloatProgram().moveInto(reference))
    return error;
  std::unique_ptr<Samples> samples;
  if (Error error =
          Samples::open(samplesPath, reference->getInputs()).moveInto(samples))
    return error;

  ProgramPair both(*reference, compiled);
  std::vector<size_t> indices =
      chooseSamples(samples->size(), limit, !both.getInitialState().empty());
  std::vector<ErrorMeter> meters =
      ErrorMeter::forEach(reference->getOutputMasks());
  for (ErrorMeter &meter : meters)
    meter.keepElements();
  if (Error error = both.runAll(*samples, indices, [&](Sample outputs) {
        for (auto [meter, want, got] : llvm::zip(
                 meters, outputs, ArrayRef(outputs).take_back(meters.size())))
          meter.add(want, got);
        return Error::success();
      }))
    return error;

  Accuracy accuracy{.sampleCount = int64_t(indices.size())};
  for (auto [meter, output] : llvm::zip(meters, model.manifest.outputs)) {
    accuracy.sqnrDb.push_back(meter.getDb());
    if (auto text = findHiddenError(meter, output, accuracy.sampleCount))
      accuracy.hiddenErrors.push_back(*text);
  }
  if (Error error = areAllAlike(*samples).moveInto(accuracy.samplesAreAlike))
    return error;
  return accuracy;
}

} // namespace mlir::armedge
