#include "Layers/Loss.h"
#include "Core/Recipes.h"
#include "Operators/Operators.h"
#include <numbers>

namespace mlir::armedge {

static std::optional<ReduceKind> getLossReduction(Call &call) {
  enum Mode { None, Mean, Sum };
  int64_t mode = call.integer("reduction", Mean);
  call.require(mode >= None && mode <= Sum, "its reduction is unknown");
  if (mode == Mean)
    return ReduceKind::mean;
  // A single sample also loses the batch axis that it was lent.
  if (mode == Sum || call.getResultMeta().shape.empty())
    return ReduceKind::sum;
  return std::nullopt;
}

/// `getLosses` takes the first two arguments, and leaves out the reduction.
static BuildFunction loss(Formula (*getLosses)(Call &, Formula, Formula)) {
  return [getLosses](Call &call) -> Value {
    Formula first = call.formula(0);
    Formula losses = getLosses(call, first, call.formula(1));
    std::optional<ReduceKind> kind = getLossReduction(call);
    return kind ? losses.reduce(*kind, getAxesFrom(0, losses)) : losses;
  };
}

static Formula weighLosses(Call &call, Formula losses, Key weight = "weight") {
  return call.has(weight) ? losses * call.formula(weight) : losses;
}

//===----------------------------------------------------------------------===//
// Errors of a regression
//===----------------------------------------------------------------------===//

static Formula squaredError(Call &, Formula input, Formula target) {
  return pow(input - target, 2);
}

static Formula absoluteError(Call &, Formula input, Formula target) {
  return abs(input - target);
}

/// Half the square of `error` up to `delta`, and from there a straight line.
static Formula huber(Formula error, double delta) {
  Formula size = abs(error), inner = size.atMost(delta);
  return inner * (size - inner * 0.5);
}

static Formula huberError(Call &call, Formula input, Formula target) {
  return huber(input - target, call.real("delta", 1));
}

static Formula smoothL1Error(Call &call, Formula input, Formula target) {
  double beta = call.real("beta", 1);
  return beta == 0 ? abs(input - target) : huber(input - target, beta) / beta;
}

//===----------------------------------------------------------------------===//
// Likelihoods
//===----------------------------------------------------------------------===//

static Formula binaryCrossEntropy(Call &call, Formula input, Formula target) {
  static constexpr double kLeastLog = -100;
  // In training, the inner clamp stops the gradient of a logarithm at 0.
  auto getSurprise = [](Formula chance) {
    return -log(chance.atLeast(0)).atLeast(kLeastLog);
  };
  Formula ofOne = target * getSurprise(input);
  return weighLosses(call, ofOne + (1 - target) * getSurprise(1 - input));
}

/// Both terms are positive, so that their roundings cannot outgrow the sum.
static Formula logitCrossEntropy(Call &call, Formula input, Formula target) {
  Formula ofOne = weighLosses(call, target * softplus(-input), "pos_weight");
  return weighLosses(call, ofOne + (1 - target) * softplus(input));
}

static Formula divergence(Call &call, Formula input, Formula target) {
  return call.flag("log_target") ? exp(target) * (target - input)
                                 : timesOwnLog(target) - target * input;
}

static Formula poissonLoss(Call &call, Formula input, Formula target) {
  double eps = call.real("eps");
  Formula losses = call.flag("log_input") ? exp(input) - target * input
                                          : input - target * log(input + eps);
  if (!call.flag("full"))
    return losses;
  Formula count = target.atLeast(1);
  Formula stirling =
      (count + 0.5) * log(count) - count + std::log(2 * std::numbers::pi) / 2;
  return losses + stirling.onlyWhere(target.compare(BinaryKind::gt, 1));
}

/// A single sample becomes a batch of one.
static Value getLossBatch(Call &call, Key key) {
  return withRank(call, call.tensor(key), 2);
}

static BuildFunction classLoss(bool takesLogits) {
  return [takesLogits](Call &call) {
    Value scores = getLossBatch(call, 0), targets = call.tensor(1);
    targets = withRank(call, targets, isFloatTensor(targets.getType()) ? 2 : 1);
    if (takesLogits)
      scores = call.create<SoftmaxOp>(call.builder.getF32Type(), scores,
                                      /*axis=*/1, /*log=*/true);
    return negativeLogLikelihood(
        call, scores, targets,
        {.weights = call.optionalTensor("weight"),
         .ignoredLabel = call.integer("ignore_index", -100),
         .smoothing = call.real("label_smoothing", 0),
         .reduction = getLossReduction(call)});
  };
}

//===----------------------------------------------------------------------===//
// Margins
//===----------------------------------------------------------------------===//

static Formula softMargin(Call &, Formula input, Formula target) {
  return softplus(-(input * target));
}

static Formula rankingMargin(Call &call, Formula first, Formula second) {
  Formula lead = (first - second) * call.formula("target");
  return (call.real("margin", 0) - lead).atLeast(0);
}

static Formula hingeMargin(Call &call, Formula input, Formula target) {
  Formula shortfall = (call.real("margin", 1) - input).atLeast(0);
  return shortfall.onlyWhere(target.compare(BinaryKind::ne, 1)) +
         input.onlyWhere(target.compare(BinaryKind::ne, -1));
}

static Formula cosineMargin(Call &call, Formula first, Formula second) {
  static constexpr double kEps = 1e-12;
  int64_t last = getRank(first) - 1;
  for (Formula *vectors : {&first, &second}) {
    Value square = call.reduce(ReduceKind::sum, *vectors * *vectors, last);
    *vectors = *vectors / sqrt(vectors->with(square) + kEps);
  }
  Formula cosine = (first * second).reduce(ReduceKind::sum, last);
  Formula excess = (cosine - call.real("margin", 0)).atLeast(0);
  Formula target = call.formula("target");
  return (1 - cosine).onlyWhere(target.compare(BinaryKind::eq, 1)) +
         excess.onlyWhere(target.compare(BinaryKind::eq, -1));
}

static Formula tripletMargin(Call &call, Formula anchor, Formula positive) {
  auto measure = [&](Formula from, Formula to) {
    Value distance = pairwiseDistance(call, from, to, call.real("p", 2),
                                      call.real("eps", 1e-6));
    return from.with(call.squeeze(distance, getRank(distance) - 1));
  };
  Formula negative = call.formula("negative");
  Formula near = measure(anchor, positive), far = measure(anchor, negative);
  if (call.flag("swap"))
    far = min(far, measure(positive, negative));
  return (near - far + call.real("margin", 1)).atLeast(0);
}

static Formula classMargin(Call &call, Formula, Formula) {
  Formula scores(call, getLossBatch(call, 0));
  Value isLabel = encodeOneHot(call, withRank(call, call.tensor(1), 1),
                               call.getSize(scores, 1));
  auto pick = [&](Formula values) {
    return values.with(
        call.reduce(ReduceKind::sum, values.onlyWhere(isLabel), 1));
  };
  Formula terms = (scores - pick(scores) + call.real("margin", 1)).atLeast(0);
  if (double power = call.real("p", 1); power != 1)
    terms = pow(terms, power);
  if (call.has("weight"))
    terms = terms * pick(call.formula("weight"));
  return terms.onlyWhere(call.unary(UnaryKind::bitwise_not, isLabel))
      .reduce(ReduceKind::mean, 1);
}

/// Each sample lists its labels up to the first negative number.
static Formula multilabelMargin(Call &call, Formula, Formula) {
  Formula scores(call, getLossBatch(call, 0));
  Value labels = getLossBatch(call, 1), zero = call.literal(int64_t(0));
  Type integer = call.builder.getI32Type();
  Value isEnd = call.binary(BinaryKind::lt, labels, zero);
  Value ends = call.create<CumsumOp>(integer, call.cast(isEnd, integer), 1);
  labels = call.where(call.binary(BinaryKind::eq, ends, zero), labels,
                      call.literal(int64_t(-1)));
  // [samples, places in the list, classes]
  Value isLabel = encodeOneHot(call, labels, call.getSize(scores, 1));
  Value isRival = call.unary(UnaryKind::bitwise_not,
                             call.reduce(ReduceKind::max, isLabel, 1));
  Value isPair = call.binary(BinaryKind::bitwise_and, isRival,
                             call.reduce(ReduceKind::max, isLabel, 2));
  Formula row(call, call.unsqueeze(scores, 1));
  Formula own(call, call.reduce(ReduceKind::sum, row.onlyWhere(isLabel), 2));
  return (row - own + 1)
      .atLeast(0)
      .onlyWhere(isPair)
      .reduce(ReduceKind::sum, 1)
      .reduce(ReduceKind::mean, 1);
}

void addLossOperators(OperatorTable &table) {
  table.add("mse_loss", loss(squaredError));
  table.add("l1_loss", loss(absoluteError));
  table.add("huber_loss", loss(huberError));
  table.add("smooth_l1_loss", loss(smoothL1Error));

  table.add("binary_cross_entropy", loss(binaryCrossEntropy));
  table.add("binary_cross_entropy_with_logits", loss(logitCrossEntropy));
  table.add("kl_div", loss(divergence));
  table.add("poisson_nll_loss", loss(poissonLoss));
  table.add("nll_loss nll_loss_nd nll_loss_forward nll_loss2d "
            "nll_loss2d_forward",
            classLoss(/*takesLogits=*/false));
  table.add("cross_entropy_loss", classLoss(/*takesLogits=*/true));

  table.add("soft_margin_loss", loss(softMargin));
  table.add("margin_ranking_loss", loss(rankingMargin));
  table.add("hinge_embedding_loss", loss(hingeMargin));
  table.add("cosine_embedding_loss", loss(cosineMargin));
  table.add("triplet_margin_loss", loss(tripletMargin));
  table.add("multi_margin_loss", loss(classMargin));
  table.add("multilabel_margin_loss multilabel_margin_loss_forward",
            loss(multilabelMargin));
}

} // namespace mlir::armedge
