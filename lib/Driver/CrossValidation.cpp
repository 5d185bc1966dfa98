#include "CrossValidation.h"
#include "Translation.h"
#include "armedge/Analysis/Work.h"
#include "armedge/Artifact/ProgramPair.h"
#include "armedge/Execution/Simulation.h"
#include "armedge/Measure/AlikeSamples.h"
#include "armedge/Support/Progress.h"

namespace mlir::armedge {

static constexpr size_t kMostJudged = 32;

/// The integer graph takes the host a little over twice as long as the float.
static constexpr double kWorkOfBoth = 10.0 / 3;

static constexpr double kRunsToCalibrate = 3;

Expected<CrossValidation> CrossValidation::create(const OwnedModule &source,
                                                  const CompileSpec &spec,
                                                  const CompiledModel &compiled,
                                                  bool isThorough) {
  CrossValidation self(source);
  if (Error error = StoredProgram::load(compiled, CompiledModel::kFloatFile)
                        .moveInto(self.reference))
    return error;
  if (Error error = Samples::open(spec.calibration, self.reference->getInputs())
                        .moveInto(self.samples))
    return error;
  self.parts = findOutputParts(self.reference->getEntry());
  self.workOfSample = estimateTotalWork(self.reference->getEntry());
  self.judgesScores = leavesSchemeOpen(source, spec);
  // A copy of a fitted sample would flatter what a thorough search has fitted.
  if (isThorough && !self.isStream())
    if (Error error =
            numberDistinctSamples(*self.samples).moveInto(self.distinct))
      return error;
  if (!self.distinct.empty() && spec.goal == Goal::Cycles)
    if (Error error = groupAlikeSamples(self.reference->getEntry(),
                                        spec.calibration, self.distinct)
                          .moveInto(self.distinct))
      return error;
  // A model that has been trained brings its ranges.
  self.chooseFolds(getStage(*source.module) == Stage::Imported &&
                       llvm::cantFail(findTarget(spec.target)).isQuantized(),
                   isThorough);
  return self;
}

/// The group of each sample, which is held out with those four groups apart.
/// Steps that follow each other are alike, and so stay together. A negative
/// group is never held out.
static std::vector<int64_t> groupSamples(const Samples &samples,
                                         bool isStream) {
  static constexpr size_t kEnoughStreams = 4, kBlocks = 48;
  std::vector<int64_t> groups;
  groups.reserve(samples.size());
  size_t streams = 0, blockSize = isStream ? samples.size() / kBlocks + 1 : 1;
  for (size_t index = 0; index < samples.size(); ++index)
    groups.push_back(int64_t((streams += samples.startsStream(index)) - 1));
  if (isStream && streams >= kEnoughStreams)
    return groups;
  // Every use of the model will pass through a stream's first step.
  for (auto [index, group] : llvm::enumerate(groups))
    group = isStream && samples.startsStream(index)
                ? -1
                : int64_t(index / blockSize);
  return groups;
}

template <typename T>
static std::vector<T> thinOut(const std::vector<T> &items, size_t limit) {
  std::vector<T> kept;
  for (size_t index : chooseSamples(items.size(), limit, /*isStream=*/false))
    kept.push_back(items[index]);
  return kept;
}

void CrossValidation::chooseFolds(bool fitsSamples, bool isThorough) {
  // The mean power of fewer errors would vary by more than a few tenths of a
  // dB.
  static constexpr size_t kLeastValues = 1000, kLeastJudged = 8;
  static constexpr size_t kLeastFitted = 96;
  static constexpr double kWorkOfPassesPerOp = 1e7;
  size_t wanted = isThorough ? kMostJudged : kLeastJudged;
  double budgets = isThorough ? 10 : 1;
  for (const OutputPart &part : parts) {
    size_t values = part.elements.empty() ? countElements(part.shape)
                                          : part.elements.size();
    wanted = std::clamp(kLeastValues / (values + 1), wanted, kMostJudged);
    // A few indices tell less than as many reals.
    if (part.isCounted())
      budgets = 10;
  }
  size_t total = samples->size();
  size_t mostJudged = isStream() ? total
                                 : countAffordable(kWorkOfBoth * workOfSample,
                                                   wanted, kMostJudged);
  size_t mostFitted =
      isStream() ? total
                 : countAffordable(workOfSample, kLeastFitted, INT32_MAX);
  workOfFold =
      workOfSample * (kRunsToCalibrate * double(std::min(total, mostFitted)) +
                      kWorkOfBoth * double(std::min(total, mostJudged))) +
      kWorkOfPassesPerOp *
          double(reference->getEntry().front().getOperations().size());
  isHeldOut = fitsSamples && total > 1;
  if (!isHeldOut) {
    folds.push_back({{}, chooseSamples(total, mostJudged, /*isStream=*/false)});
    overall = isStream() ? folds.front().judged : std::vector<size_t>();
    return;
  }

  std::vector<int64_t> groups =
      distinct.empty() ? groupSamples(*samples, isStream()) : distinct;
  int64_t ways = std::min<int64_t>(*llvm::max_element(groups) + 1, 4);
  size_t mostFolds = countAffordable(workOfFold, 1, 4, budgets), judged = 0;
  for (int64_t way = ways - 1; way >= 0; --way) {
    Fold fold;
    for (auto [index, group] : llvm::enumerate(groups)) {
      if (group % ways == way)
        fold.judged.push_back(index);
      else
        fold.fitted.push_back(int64_t(index));
    }
    if (fold.judged.empty() || fold.fitted.empty())
      continue;
    fold = {thinOut(fold.fitted, mostFitted), thinOut(fold.judged, mostJudged)};
    bool isNeeded = judged < wanted && folds.size() < mostFolds;
    judged += fold.judged.size();
    (isNeeded ? folds : spareFolds).push_back(std::move(fold));
  }
  // Most models are good, and a sibling that has seen less shows that sooner.
  static constexpr size_t kLeastGlanced = 10;
  if (!isThorough && !isStream() && !folds.empty() &&
      folds.front().judged.size() >= kLeastJudged) {
    glance = Fold{thinOut(folds.front().fitted,
                          countAffordable(kRunsToCalibrate * workOfSample,
                                          kLeastGlanced, INT32_MAX, 0.5)),
                  folds.front().judged};
    if (folds.size() == 1 && glance->fitted == folds.front().fitted)
      glance.reset();
  }
  // A few values may miss the rare sample that has most of the noise.
  if (isStream() || (!folds.empty() &&
                     folds.front().judged.size() < std::min(wanted, total) &&
                     (glance || !spareFolds.empty())))
    overall = chooseSamples(total, mostJudged, /*isStream=*/false);
  // Streams of one step each may leave nothing to hold out.
  if (folds.empty())
    chooseFolds(/*fitsSamples=*/false, isThorough);
}

/// Beside a plain run, a trial spends little on products, and much on the
/// statistics of each element.
TrialWork CrossValidation::getWork() const {
  double products = 0;
  reference->getEntry().walk(
      [&](Operation *op) { products += double(countMultiplications(op)); });
  double share = products / (workOfSample + 1),
         work = double(folds.size()) * workOfFold;
  return {work * std::lerp(1.6, 0.35, share),
          work * 4.2 * std::pow(1 - share, 1.5)};
}

/// A stream runs whole. `ofAll` also sees the samples of `overall`.
Error CrossValidation::compare(const CompiledModel &compiled,
                               ArrayRef<size_t> judged, AccuracyMeter &meter,
                               AccuracyMeter *ofAll) {
  std::unique_ptr<Program> program;
  if (Error error = compiled.loadProgram().moveInto(program))
    return error;
  std::vector<size_t> indices = judged;
  if (isStream() || ofAll) {
    llvm::append_range(indices, overall);
    llvm::sort(indices);
    indices.erase(llvm::unique(indices), indices.end());
  }
  auto index = indices.begin();
  auto add = [&](const Sample &outputs) {
    if (llvm::binary_search(judged, *index++))
      meter.add(outputs);
    if (ofAll)
      ofAll->add(outputs);
    return Error::success();
  };
  if (knowsFloatOutputs(indices))
    return program->runAll(*samples, indices, [&](const Sample &outputs) {
      Sample both = floatOutputs.at(*index);
      both.append(outputs);
      return add(both);
    });
  return ProgramPair(*reference, *program)
      .runAll(*samples, indices, [&](const Sample &both) {
        keepFloatOutputs(*index, ArrayRef(both).take_front(both.size() / 2));
        return add(both);
      });
}

bool CrossValidation::knowsFloatOutputs(ArrayRef<size_t> indices) const {
  return llvm::all_of(
      indices, [&](size_t index) { return floatOutputs.contains(index); });
}

void CrossValidation::keepFloatOutputs(size_t index,
                                       ArrayRef<HostTensor> outputs) {
  static constexpr size_t kMostBytes = 64 << 20, kBytesPerTensor = 256;
  if (keptBytes > kMostBytes ||
      !floatOutputs.try_emplace(index, outputs).second)
    return;
  for (const HostTensor &output : outputs)
    keptBytes += output.bytes().size() + kBytesPerTensor;
}

Error CrossValidation::addMargins(MutableArrayRef<AccuracyMeter> meters) {
  // Trials are compared, and so all later ones are judged in the same way.
  usesMargins |= judgesScores && meters.front().needsMargins();
  if (!usesMargins)
    return Error::success();
  size_t count = countAffordable(workOfSample, kMostJudged, 8 * kMostJudged);
  std::vector<size_t> indices =
      chooseSamples(samples->size(), count, isStream());
  auto index = indices.begin();
  auto add = [&](const Sample &outputs) {
    keepFloatOutputs(*index++, outputs);
    for (AccuracyMeter &meter : meters)
      meter.addMargins(outputs);
    return Error::success();
  };
  if (!knowsFloatOutputs(indices))
    return reference->runAll(*samples, indices, add);
  for (size_t known : indices)
    llvm::cantFail(add(floatOutputs.at(known)));
  return Error::success();
}

/// Whether a closer look could change what becomes of the model.
bool CrossValidation::isInDoubt(const Accuracy &accuracy) const {
  static constexpr double kClearlyGood = 0.75, kClearlyPoor = 3;
  double worst = 0;
  for (const PartAccuracy &part : accuracy.parts)
    worst = std::max(worst, part.noise / part.tolerance);
  return worst > kClearlyGood && (judgesScores || worst < kClearlyPoor);
}

FailureOr<Trial> CrossValidation::run(const CompileSpec &spec, size_t moreFolds,
                                      Messages &messages) {
  if (moreFolds > 0) {
    // Many held-out samples need no more.
    if (spareFolds.empty() || folds.front().judged.size() >= kMostJudged)
      return failure();
    return judge(spec, ArrayRef(spareFolds).take_front(moreFolds),
                 /*seesAll=*/isStream(), messages);
  }
  if (std::optional<Fold> first = std::exchange(glance, std::nullopt)) {
    FailureOr<Trial> trial = judge(spec, *first, !overall.empty(), messages);
    if (failed(trial) || !isInDoubt(trial->accuracy))
      return trial;
  }
  return judge(spec, folds, !overall.empty(), messages);
}

FailureOr<Trial> CrossValidation::judge(const CompileSpec &spec,
                                        ArrayRef<Fold> chosen, bool seesAll,
                                        Messages &messages) {
  Progress progress("Measuring accuracy");
  std::vector<AccuracyMeter> meters(seesAll ? 2 : 1, AccuracyMeter(parts));
  Trial trial;
  Manifest manifest;
  for (const Fold &fold : chosen) {
    OwnedModule sibling = source->clone();
    if (isHeldOut)
      sibling.module.get()->setAttr(
          kFittedSamplesMark,
          DenseI64ArrayAttr::get(sibling.context.get(), fold.fitted));
    CompiledModel compiled;
    auto inspect = [&](Stage stage) {
      if (stage == Stage::Calibrated)
        trial.open = findOpenWidths(*sibling.module);
      return success();
    };
    if (failed(translate(sibling, spec, compiled, messages, {inspect})) ||
        failed(messages.check(compare(
            compiled, fold.judged, meters.front(),
            seesAll && (isStream() || &fold == chosen.begin()) ? &meters.back()
                                                               : nullptr))))
      return failure();
    manifest = std::move(compiled.manifest);
  }
  if (!std::exchange(arePartsSettled, true))
    if (auto finer = meters.back().divideByStep(manifest.outputs);
        !finer.empty()) {
      parts = std::move(finer);
      return judge(spec, chosen, seesAll, messages);
    }
  if (failed(messages.check(addMargins(meters))))
    return failure();

  trial.accuracy = meters.front().finish(manifest.outputs);
  trial.accuracy.isHeldOut = isHeldOut;
  // A fault may lie between the held-out samples.
  for (auto [part, ofAll] : llvm::zip_equal(
           trial.accuracy.parts, meters.back().finish(manifest.outputs).parts))
    if (ofAll.noise / ofAll.tolerance > part.noise / part.tolerance)
      part = ofAll;
  trial.ports = manifest.inputs;
  llvm::append_range(trial.ports, manifest.outputs);
  return trial;
}

Expected<Accuracy>
CrossValidation::measureAsFitted(const CompiledModel &compiled) {
  std::vector<size_t> judged;
  for (const Fold &fold : folds)
    llvm::append_range(judged, fold.judged);
  llvm::sort(judged);
  AccuracyMeter meter(parts);
  if (Error error = compare(compiled, judged, meter))
    return error;
  return meter.finish(compiled.manifest.outputs);
}

/// Stops at the first difference, which as a rule is in the second sample.
Expected<bool> CrossValidation::areSamplesAlike() const {
  Expected<Sample> first = samples->read(0);
  if (!first)
    return first.takeError();
  for (size_t index = 1; index < samples->size(); ++index) {
    Expected<Sample> other = samples->read(index);
    if (!other)
      return other.takeError();
    if (!llvm::equal(*first, *other,
                     [](const HostTensor &lhs, const HostTensor &rhs) {
                       return lhs.bytes() == rhs.bytes();
                     }))
      return false;
  }
  return samples->size() > 1;
}

} // namespace mlir::armedge
