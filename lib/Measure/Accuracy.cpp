#include "armedge/Measure/Accuracy.h"

#include "BlindSpots.h"
#include "Sqnr.h"
#include "armedge/Artifact/ProgramPair.h"

namespace mlir::armedge {

size_t Accuracy::chooseSampleCount(double work, ArrayRef<Port> outputs) {
  static constexpr double kWork = 3e9, kLeastSamples = 4;
  // The mean power of fewer errors would vary by more than a few tenths of a
  // dB.
  static constexpr double kLeastValues = 1000;
  double count = std::max(kLeastSamples, kWork / (work + 1));
  for (const Port &output : outputs)
    count =
        std::max(count, kLeastValues / double(countElements(output.shape) + 1));
  return size_t(std::min<double>(count, kMaxSamples));
}

/// A stream with state is not spread over: its samples follow one another.
static std::vector<size_t> chooseSamples(size_t total, size_t limit,
                                         bool isStream) {
  std::vector<size_t> indices(std::min(total, limit));
  for (auto [position, index] : llvm::enumerate(indices))
    index = isStream ? position : position * total / indices.size();
  return indices;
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
                                     StringRef samplesPath, size_t limit) {
  std::unique_ptr<Program> reference, compiled;
  if (Error error = model.loadFloatProgram().moveInto(reference))
    return error;
  if (Error error = model.loadProgram().moveInto(compiled))
    return error;
  std::unique_ptr<Samples> samples;
  if (Error error =
          Samples::open(samplesPath, reference->getInputs()).moveInto(samples))
    return error;

  ProgramPair both(*reference, *compiled);
  std::vector<size_t> indices =
      chooseSamples(samples->size(), limit, !both.getInitialState().empty());
  std::vector<SqnrMeter> meters(compiled->getNumOutputs());
  std::vector<BlindSpots> spots(meters.size());
  if (Error error = both.runAll(*samples, indices, [&](Sample outputs) {
        for (auto [meter, spot, want, got] :
             llvm::zip(meters, spots, outputs,
                       ArrayRef(outputs).take_back(meters.size()))) {
          meter.add(want, got);
          spot.add(want, got);
        }
        return Error::success();
      }))
    return error;

  Accuracy accuracy{.sampleCount = int64_t(indices.size())};
  for (auto [meter, spot, output] :
       llvm::zip(meters, spots, model.manifest.outputs)) {
    accuracy.sqnrDb.push_back(meter.getDb());
    // A poor SQNR and a cut mask have warnings of their own.
    if (meter.getDb() >= Manifest::kPoorSqnrDb && meter.countFiniteMasks() == 0)
      if (std::optional<std::string> text = spot.describe(output))
        accuracy.blindSpots.push_back(*text);
  }
  if (Error error = areAllAlike(*samples).moveInto(accuracy.samplesAreAlike))
    return error;
  return accuracy;
}

} // namespace mlir::armedge
