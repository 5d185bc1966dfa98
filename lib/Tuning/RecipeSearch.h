// Tries remedies for a poor result, the cheapest first.

#ifndef ARMEDGE_TUNING_RECIPESEARCH_H
#define ARMEDGE_TUNING_RECIPESEARCH_H

#include "Attempts.h"
#include "MeasureLayers.h"

namespace mlir::armedge {

/// A remedy stays only if the trials' samples gain by it.
class RecipeSearch {
public:
  /// The arguments must outlive this object.
  RecipeSearch(const OwnedModule &source, const CompileSpec &spec,
               std::optional<double> minSqnrDb, const VelaSession &session,
               Trials trials, Messages &messages);

  LogicalResult run();

  /// How many dB the worst part lacks of what it can bear, or of what was
  /// asked.
  double getShortfallDb(const Accuracy &accuracy) const;

  double getGainDb(const Accuracy &after, const Accuracy &before) const;

  /// What a result must have to spare of the SQNR that was asked for.
  double getMarginDb(const PartAccuracy &part) const;

  /// Ranges fit one set of samples better than another, so a result needs this
  /// much to spare.
  static constexpr double kMarginDb = 1;
  /// 16 bits that miss the goal must gain this much to be worth their cycles.
  static constexpr double kLeastWideGainDb = 3;

  Candidate plain, best;
  /// The best one before any layer or port was widened.
  Candidate narrow;
  /// Over `best`, of 16 bits for all that is open, if that was tried.
  std::optional<double> gainOfWidestDb;

private:
  bool spendsAccuracy() const { return minSqnrDb && spec.goal == Goal::Cycles; }
  double getTolerance(const PartAccuracy &part) const;
  double getAim(const PartAccuracy &part) const;
  double getDbToAim(const Accuracy &accuracy) const;
  bool gains(const Accuracy &after, const Accuracy &before,
             double leastDb) const;
  void tryMethod(Candidate &candidate, Rule::Selector method);
  void meetGraphsNeeds();
  LogicalResult choosePrecisions();
  void findWidest(const MeasuredLayers &measured);
  std::optional<double> walkFrontier(const MeasuredLayers &measured,
                                     double costToBeat);
  void findCheapestMix(const MeasuredLayers &measured);
  Recipe withLayers(Recipe recipe, std::vector<Rule> layers) const;
  LogicalResult preferIfAsFast(const Candidate &other, double slack);

  const OwnedModule &source;
  /// The plain spec.
  CompileSpec spec;
  bool wantsAccuracy;
  std::optional<double> minSqnrDb;
  const VelaSession &session;
  Attempts attempts;
  Messages &messages;
  std::optional<Candidate> widest;
  /// The layers to which the graph gives 16 bits, whatever the samples show.
  std::vector<Rule> needed;
  /// Whether the layers were measured with their outliers apart.
  bool splitsOutliers = false;
  /// The bounds of the margin where accuracy is spent.
  static constexpr double kLeastMarginDb = 0.5;
  double mostMarginDb = 3;
};

} // namespace mlir::armedge

#endif // ARMEDGE_TUNING_RECIPESEARCH_H
