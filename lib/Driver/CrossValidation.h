// Judges a way to quantize a model on samples that its calibration has not
// seen.

#ifndef ARMEDGE_DRIVER_CROSSVALIDATION_H
#define ARMEDGE_DRIVER_CROSSVALIDATION_H

#include "armedge/Artifact/StoredProgram.h"
#include "armedge/Tuning/ChooseRecipe.h"

namespace mlir::armedge {

/// A compile calibrates on all samples. So its figure is that of a sibling,
/// which is quantized by the same spec on three quarters of them.
class CrossValidation {
public:
  /// `compiled` is `source` as far as TOSA, with its float graph. `source` must
  /// outlive the result.
  static Expected<CrossValidation> create(const OwnedModule &source,
                                          const CompileSpec &spec,
                                          const CompiledModel &compiled,
                                          bool isThorough);

  /// As `Trials::run`.
  FailureOr<Trial> run(const CompileSpec &spec, size_t moreFolds,
                       Messages &messages);

  /// Measures `compiled` itself, on samples that it may have been fitted to.
  Expected<Accuracy> measureAsFitted(const CompiledModel &compiled);

  TrialWork getWork() const;

  /// Whether there are several samples, and no two differ.
  Expected<bool> areSamplesAlike() const;

  /// Whether the source is a model's head, whose outputs are not the model's.
  bool judgesHead = false;

private:
  struct Fold {
    std::vector<int64_t> fitted;
    std::vector<size_t> judged;
  };

  explicit CrossValidation(const OwnedModule &source) : source(&source) {}

  bool isStream() const { return !reference->getInitialState().empty(); }
  void chooseFolds(bool fitsSamples, bool isThorough);
  bool isInDoubt(const Accuracy &accuracy) const;
  FailureOr<Trial> judge(const CompileSpec &spec, ArrayRef<Fold> chosen,
                         bool seesAll, Messages &messages);
  Error compare(const CompiledModel &compiled, ArrayRef<size_t> judged,
                AccuracyMeter &meter, AccuracyMeter *ofAll = nullptr);
  bool knowsFloatOutputs(ArrayRef<size_t> indices) const;
  void keepFloatOutputs(size_t index, ArrayRef<HostTensor> outputs);
  Error addMargins(MutableArrayRef<AccuracyMeter> meters);

  const OwnedModule *source;
  std::unique_ptr<StoredProgram> reference;
  std::unique_ptr<Samples> samples;
  std::vector<OutputPart> parts;
  /// Those of each trial, and the others.
  std::vector<Fold> folds, spareFolds;
  /// A cheaper one for the first trial, which may be all that it takes.
  std::optional<Fold> glance;
  /// Samples of all folds, where the held-out ones alone tell too little.
  std::vector<size_t> overall;
  /// In a thorough search, a number that samples which are alike share.
  std::vector<int64_t> distinct;
  bool isHeldOut = false;
  /// Only the first run may divide the parts, so that all runs have the same.
  bool arePartsSettled = false;
  bool judgesScores = false, usesMargins = false;
  /// By sample, as far as there is room. Every trial needs the same ones.
  std::map<size_t, Sample> floatOutputs;
  size_t keptBytes = 0;
  double workOfSample = 0, workOfFold = 0;
};

} // namespace mlir::armedge

#endif // ARMEDGE_DRIVER_CROSSVALIDATION_H
