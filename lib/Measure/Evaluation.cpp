#include "armedge/Measure/Evaluation.h"
#include "armedge/Artifact/ProgramPair.h"
#include "armedge/Artifact/StoredProgram.h"
#include "armedge/Data/Npy.h"
#include "armedge/Measure/Accuracy.h"
#include "armedge/Measure/IndexChecker.h"
#include "armedge/Measure/Saturation.h"
#include "armedge/Support/Progress.h"
#include "llvm/Support/JSON.h"

namespace mlir::armedge {

static constexpr StringLiteral kLabels = "labels";

namespace {
struct Guesses {
  void add(const HostTensor &output) {
    classCount = isFloat(output.getDType())
                     ? countClasses(output.getShape()).value_or(0)
                     : 0;
    HostTensor scores = output.cast(DType::F32);
    for (ArrayRef<float> rest = scores.values<float>();
         classCount && !rest.empty(); rest = rest.drop_front(classCount)) {
      ArrayRef<float> row = rest.take_front(classCount);
      bool hasNan = llvm::any_of(row, [](float x) { return std::isnan(x); });
      classes.push_back(hasNan ? kNoClass
                               : double(llvm::max_element(row) - row.begin()));
    }
  }

  /// Over the rows for which `others` has a class.
  std::optional<double> compareWith(ArrayRef<double> others) const {
    double same = 0, count = 0;
    for (auto [mine, other] : llvm::zip(classes, others)) {
      count += other != kNoClass;
      same += other != kNoClass && mine == other;
    }
    return count > 0 ? std::optional(same / count) : std::nullopt;
  }

  static constexpr double kNoClass = -1;
  int64_t classCount = 0;
  std::vector<double> classes;
};

struct Tally {
  ErrorMeter meter;
  Guesses reference, compiled;
};
} // namespace

static Expected<std::vector<double>> readLabels(StringRef path) {
  // The samples have been opened, so any other file is a .npy or a folder.
  auto archive = llvm::expectedToOptional(NpzReader::open(path));
  if (!archive || !llvm::is_contained((*archive)->getNames(), kLabels))
    return std::vector<double>();
  Expected<HostTensor> labels = (*archive)->read(kLabels);
  if (!labels)
    return labels.takeError();
  return labels->cast(DType::F64).values<double>().vec();
}

static Error checkLabels(ArrayRef<double> labels, const Guesses &guesses,
                         StringRef path) {
  if (labels.size() != guesses.classes.size())
    return makeError("'{0}' has {1} labels for {2} rows of scores; give each "
                     "row the number of its class",
                     path, labels.size(), guesses.classes.size());
  for (double label : labels)
    if (label != std::floor(label) || label < 0 || label >= guesses.classCount)
      return makeError("'{0}' has the label {1}, but the model's classes are 0 "
                       "to {2}",
                       path, label, guesses.classCount - 1);
  return Error::success();
}

static Error runSamples(const Program &program, const Samples &samples,
                        MutableArrayRef<Tally> tallies,
                        AccuracyMeter &ofParts) {
  Progress progress("Evaluating", samples.size());
  return program.runAll(
      samples, llvm::to_vector(llvm::seq(samples.size())),
      [&](const Sample &outputs) {
        ArrayRef<HostTensor> gots = ArrayRef(outputs).take_back(tallies.size());
        ArrayRef<HostTensor> wants = ArrayRef(outputs).drop_back(gots.size());
        for (auto [tally, got] : llvm::zip(tallies, gots))
          tally.compiled.add(got);
        for (auto [tally, want, got] : llvm::zip(tallies, wants, gots)) {
          tally.reference.add(want);
          tally.meter.add(want, got);
        }
        ofParts.add(outputs);
        progress.advance();
        return Error::success();
      });
}

static void warnOfOmissions(StringRef output, const ErrorMeter &meter,
                            Messages &messages) {
  if (meter.countNans() > 0)
    messages.warn(llvm::formatv(
        "output '{0}' is NaN in float for {1} of {2} values, which are not "
        "compared; check the samples",
        output, meter.countNans(), meter.countValues()));
  if (int64_t masks = meter.countFiniteMasks())
    messages.warn(llvm::formatv(
        "the SQNR of output '{0}' leaves out {1} of {2} values, which the "
        "model writes as masks, far beyond the others; if they are none, "
        "return them apart",
        output, masks, meter.countValues()));
}

Expected<Evaluation> Evaluation::measure(const CompiledModel &model,
                                         StringRef samplesPath, Engine engine,
                                         Messages &messages) {
  std::unique_ptr<Program> reference, compiled, both;
  if (Error error = model.loadProgram(engine).moveInto(compiled))
    return error;
  std::vector<double> labels;
  if (Error error = readLabels(samplesPath).moveInto(labels))
    return error;
  if (labels.empty() || model.getFiles().contains(CompiledModel::kFloatFile)) {
    if (Error error = model.loadFloatProgram().moveInto(reference))
      return error;
    both = std::make_unique<ProgramPair>(*reference, *compiled);
  }

  std::unique_ptr<Samples> samples;
  if (Error error =
          Samples::open(samplesPath, compiled->getInputs()).moveInto(samples))
    return error;
  if (Error error = IndexChecker(model).check(*samples))
    return error;
  warnOfSaturation(model, compiled.get(), *samples, messages);
  Evaluation evaluation{.sampleCount = int64_t(samples->size())};
  std::vector<Tally> tallies(compiled->getNumOutputs());
  if (reference)
    for (auto [tally, masks] : llvm::zip(tallies, reference->getOutputMasks()))
      tally.meter = ErrorMeter(masks);
  std::vector<OutputPart> parts;
  if (reference)
    parts =
        findOutputParts(static_cast<StoredProgram &>(*reference).getEntry());
  AccuracyMeter ofParts(parts);
  if (Error error =
          runSamples(both ? *both : *compiled, *samples, tallies, ofParts))
    return error;
  Manifest measured{.outputs = std::vector<Port>(tallies.size())};
  ofParts.finish(model.manifest.outputs).describe(measured);
  for (auto [port, tally, figures] :
       llvm::zip(model.manifest.outputs, tallies, measured.outputs)) {
    OutputScores &scores =
        evaluation.outputs.emplace_back(OutputScores{port.name});
    scores.sqnrDb = tally.meter.getDb();
    scores.parts = figures.parts;
    scores.equalShare = figures.equalShare;
    warnOfOmissions(port.name, tally.meter, messages);
    scores.agreement = tally.compiled.compareWith(tally.reference.classes);
    if (labels.empty() || tally.compiled.classes.empty())
      continue;
    if (Error error = checkLabels(labels, tally.compiled, samplesPath))
      return error;
    scores.floatAccuracy = tally.reference.compareWith(labels);
    scores.accuracy = tally.compiled.compareWith(labels);
    labels.clear();
  }
  if (!labels.empty())
    return makeError("'{0}' has labels, but no output of the model is a row of "
                     "scores; leave them out",
                     samplesPath);
  return evaluation;
}

std::string Evaluation::summarize() const {
  std::string text = llvm::formatv("{0,-11}{1}\n", "Samples", sampleCount);
  for (const OutputScores &scores : outputs) {
    auto addLine = [&](StringRef label, const std::string &value) {
      text += llvm::formatv("{0,-11}{1}: {2}\n", label, scores.name, value);
    };
    if (scores.sqnrDb)
      addLine("SQNR", llvm::formatv("{0:f1} dB against float", *scores.sqnrDb));
    for (const PortPart &part : scores.parts)
      addLine("SQNR", llvm::formatv("{0:f1} dB in its part '{1}'", part.sqnrDb,
                                    part.name));
    if (scores.equalShare)
      addLine("Equal",
              llvm::formatv("{0:p1} of float's values", *scores.equalShare));
    if (scores.agreement)
      addLine("Top-1",
              llvm::formatv("{0:p1} agree with float", *scores.agreement));
    if (scores.floatAccuracy)
      addLine("Accuracy",
              llvm::formatv("{0:p1} compiled, {1:p1} in float",
                            *scores.accuracy, *scores.floatAccuracy));
    else if (scores.accuracy)
      addLine("Accuracy", llvm::formatv("{0:p1} compiled", *scores.accuracy));
  }
  return text;
}

std::string Evaluation::toJson() const {
  llvm::json::Array entries;
  for (const OutputScores &scores : outputs) {
    llvm::json::Array parts;
    for (const PortPart &part : scores.parts)
      parts.push_back(
          llvm::json::Object{{"name", part.name}, {"sqnr_db", part.sqnrDb}});
    entries.push_back(
        llvm::json::Object{{"name", scores.name},
                           {"sqnr_db", scores.sqnrDb},
                           {"parts", std::move(parts)},
                           {"equal_share", scores.equalShare},
                           {"top1_agreement", scores.agreement},
                           {"float_accuracy", scores.floatAccuracy},
                           {"accuracy", scores.accuracy}});
  }
  return llvm::formatv("{0:2}\n", llvm::json::Value(llvm::json::Object{
                                      {"samples", sampleCount},
                                      {"outputs", std::move(entries)}}));
}

} // namespace mlir::armedge
