#include "armedge/Tuning/ChoosePrecision.h"
#include "FrontierSearch.h"
#include "MeasureFrontier.h"
#include "PreLoweredModel.h"
#include "llvm/ADT/StringExtras.h"
#include <cmath>

namespace mlir::armedge {

static Expected<std::string> writeRuleFile(const CompileSpec &spec,
                                           double minSqnrDb,
                                           ArrayRef<std::string> chosen) {
  Expected<std::vector<Rule>> rules = spec.readRules();
  if (!rules)
    return rules.takeError();
  std::string text;
  for (const Rule &rule : *rules)
    text += rule.str() + "\n";
  text += llvm::formatv(
      "# Chosen by --min-sqnr {0:f1}. In its place, pass this file "
      "to --quant-config, with the same other flags.\n",
      minSqnrDb);
  for (const std::string &rule : chosen)
    text += rule + "\n";
  return text;
}

static Error explainFailure(const CompileSpec &spec, double minSqnrDb,
                            double bestDb) {
  bool hasRules = !spec.quantConfig.empty() || !spec.quantRules.empty();
  return makeError(
      "cannot reach an SQNR of {0:f1} dB: with 16 bits for every "
      "activation{1}, the worst output has {2:f1} dB; ask for no more than "
      "that{3}. --report shows where the error arises",
      minSqnrDb, hasRules ? " that your rules leave open" : "", bestDb,
      spec.goal == Goal::None ? ", or add --optimize accuracy" : "");
}

static CompileSpec withRules(CompileSpec spec, ArrayRef<std::string> rules) {
  llvm::append_range(spec.quantRules, rules);
  return spec;
}

namespace {
struct PrecisionSearch {
  FailureOr<PrecisionChoice> run() {
    Messages own;
    FailureOr<MeasuredFrontier> frontier =
        measureFrontier(source, spec, session, own);
    if (failed(frontier))
      return failWith(own);
    FailureOr<size_t> count = searchFrontier(*frontier);
    if (failed(count))
      return failure();
    std::vector<std::string> rules = frontier->getRules(*count);
    FailureOr<bool> isPlainBetter = prefersPlain(*frontier, rules);
    if (failed(isPlainBetter))
      return failure();
    if (*isPlainBetter)
      rules.clear();
    PrecisionChoice choice{withRules(spec, rules), "", frontier->narrowPorts};
    if (failed(messages.check(
            writeRuleFile(spec, minSqnrDb, rules).moveInto(choice.ruleFile))))
      return failure();
    return choice;
  }

  /// Only a step that fails is heard, since the compile that follows repeats
  /// the warnings of the others.
  LogicalResult failWith(const Messages &own) {
    for (const Message &message : own.getAll())
      messages.add(message);
    return failure();
  }

  /// The SQNR of each output, with `rules` after the user's.
  FailureOr<std::vector<double>> measure(ArrayRef<std::string> rules) {
    Messages own;
    FailureOr<std::vector<double>> sqnrDb =
        runTrial(withRules(spec, rules), own);
    if (failed(sqnrDb))
      return failWith(own);
    if (sqnrDb->empty())
      return messages.check(
          makeError("--min-sqnr needs a float model to compare with, but this "
                    "one came quantized"));
    return sqnrDb;
  }

  /// Where the estimates were poor, the model may be faster without `rules`.
  FailureOr<bool> prefersPlain(const PrecisionFrontier &frontier,
                               ArrayRef<std::string> rules) {
    static constexpr double kHopelessDb = 6;
    if (frontier.plainCost == 0 ||
        -10 * std::log10(frontier.plainNoise) < minSqnrDb - kHopelessDb)
      return false;
    std::optional<Cost> cost;
    if (auto model = PreLoweredModel::create(source, withRules(spec, rules),
                                             /*isRough=*/true))
      if (failed(messages.check(model->estimate({}, *session.vela, session.job)
                                    .wait()
                                    .moveInto(cost))))
        return failure();
    if (cost && cost->cycles < frontier.cycles)
      return false;
    FailureOr<std::vector<double>> plainDb = measure({});
    if (failed(plainDb))
      return failure();
    return *llvm::min_element(*plainDb) >=
           minSqnrDb + FrontierSearch::kMarginDb;
  }

  FailureOr<size_t> searchFrontier(const PrecisionFrontier &frontier) {
    FrontierSearch search(frontier, minSqnrDb);
    double bestDb = -INFINITY;
    size_t best = 0;
    while (std::optional<size_t> count = search.propose()) {
      FailureOr<std::vector<double>> sqnrDb =
          measure(frontier.getRules(*count));
      if (failed(sqnrDb))
        return failure();
      search.record(*count, *sqnrDb);
      if (double worstDb = *llvm::min_element(*sqnrDb); worstDb > bestDb)
        std::tie(bestDb, best) = std::tie(worstDb, *count);
    }
    if (bestDb < minSqnrDb)
      return messages.check(explainFailure(spec, minSqnrDb, bestDb));
    if (!search.getFewestPassing())
      messages.warn(
          llvm::formatv("the best SQNR within reach is {0:f1} dB, which leaves "
                        "little margin for data other than the samples",
                        bestDb));
    return search.getFewestPassing().value_or(best);
  }

  const OwnedModule &source;
  const CompileSpec &spec;
  double minSqnrDb;
  const VelaSession &session;
  RunTrial runTrial;
  Messages &messages;
};
} // namespace

FailureOr<PrecisionChoice>
choosePrecision(const OwnedModule &source, const CompileSpec &spec,
                double minSqnrDb, const VelaSession &session, RunTrial runTrial,
                Messages &messages) {
  if (spec.calibration.empty())
    return messages.check(makeError(
        "--min-sqnr measures on samples; pass some with --calibration"));
  return PrecisionSearch{source, spec, minSqnrDb, session, runTrial, messages}
      .run();
}

void warnOfWidenedPorts(const PrecisionChoice &choice, const Manifest &manifest,
                        Messages &messages) {
  // A type that the user asked for is no surprise.
  if (!choice.spec.ioTypes.empty())
    return;
  SmallVector<StringRef> names;
  for (const Port &port :
       llvm::concat<const Port>(manifest.inputs, manifest.outputs))
    if (port.dtype == DType::I16 &&
        llvm::is_contained(choice.narrowPorts, port.name))
      names.push_back(port.name);
  if (!names.empty())
    messages.warn(
        llvm::formatv("--min-sqnr made '{0}' int16; to keep inputs and outputs "
                      "at 8 bits, add the rule 'io = int8'",
                      llvm::join(names, "', '")));
}

} // namespace mlir::armedge
