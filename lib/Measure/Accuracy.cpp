#include "armedge/Measure/Accuracy.h"
#include <cmath>

namespace mlir::armedge {

bool Accuracy::isPoor() const {
  return llvm::any_of(parts, std::mem_fn(&PartAccuracy::isPoor));
}

bool Accuracy::isLost() const {
  return llvm::any_of(parts, std::mem_fn(&PartAccuracy::isLost));
}

double Accuracy::getWorstDb() const {
  double db = Manifest::kSqnrLimitDb;
  for (const PartAccuracy &part : parts)
    db = std::min(db, -10 * std::log10(part.noise));
  return db;
}

void Accuracy::pool(const Accuracy &other) {
  sampleCount += other.sampleCount;
  double share = double(other.sampleCount) / double(sampleCount);
  for (auto [part, more] : llvm::zip_equal(parts, other.parts)) {
    part.noise = std::lerp(part.noise, more.noise, share);
    part.tolerance = std::lerp(part.tolerance, more.tolerance, share);
    part.isLost &= more.isLost;
    if (part.agreement && more.agreement)
      part.agreement = std::lerp(*part.agreement, *more.agreement, share);
    if (part.sqnrDb && more.sqnrDb) {
      double ratio = std::lerp(std::pow(10, -*part.sqnrDb / 10),
                               std::pow(10, -*more.sqnrDb / 10), share);
      part.sqnrDb = std::round(-100 * std::log10(ratio)) / 10;
    }
  }
}

void Accuracy::describe(Manifest &manifest) const {
  manifest.sqnrSamples = sampleCount;
  manifest.isSqnrHeldOut = isHeldOut;
  for (const PartAccuracy &measured : parts) {
    Port &port = manifest.outputs[measured.part.output];
    (measured.part.isCounted() ? port.equalShare : port.top1Agreement) =
        measured.agreement;
    if (!measured.sqnrDb)
      continue;
    port.sqnrDb = std::min(port.sqnrDb.value_or(INFINITY), *measured.sqnrDb);
    if (!measured.part.name.empty())
      port.parts.push_back({measured.part.name, *measured.sqnrDb});
  }
}

AccuracyMeter::AccuracyMeter(ArrayRef<OutputPart> parts)
    : parts(parts), meters(parts.begin(), parts.end()) {}

void AccuracyMeter::add(ArrayRef<HostTensor> outputs) {
  ++sampleCount;
  for (auto [part, meter] : llvm::zip_equal(parts, meters))
    meter.add(outputs[part.output], outputs[outputs.size() / 2 + part.output]);
}

bool AccuracyMeter::needsMargins() const {
  return llvm::any_of(meters, std::mem_fn(&PartMeter::needsMargins));
}

void AccuracyMeter::addMargins(ArrayRef<HostTensor> floatOutputs) {
  for (auto [part, meter] : llvm::zip_equal(parts, meters))
    meter.addMargins(floatOutputs[part.output]);
}

static double getStep(const Port &output) {
  return isFloat(output.dtype) ? 0 : output.scale;
}

std::vector<OutputPart>
AccuracyMeter::divideByStep(ArrayRef<Port> outputs) const {
  std::vector<OutputPart> finer;
  for (auto [part, meter] : llvm::zip_equal(parts, meters)) {
    std::vector<OutputPart> halves =
        meter.divideByStep(getStep(outputs[part.output]));
    llvm::append_range(finer,
                       halves.empty() ? ArrayRef(part) : ArrayRef(halves));
  }
  return finer.size() > parts.size() ? finer : std::vector<OutputPart>();
}

Accuracy AccuracyMeter::finish(ArrayRef<Port> outputs) const {
  Accuracy accuracy{.sampleCount = sampleCount};
  for (auto [part, meter] : llvm::zip_equal(parts, meters))
    accuracy.parts.push_back(meter.finish(getStep(outputs[part.output])));
  return accuracy;
}

} // namespace mlir::armedge
