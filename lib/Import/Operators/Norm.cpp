#include "Layers/Norm.h"
#include "Core/Recipes.h"
#include "Operators/Operators.h"
#include <cfloat>

namespace mlir::armedge {

static Value normalizeChannels(Call &call, Value input,
                               ArrayRef<int64_t> axes) {
  return channelNorm(call, input, axes, call.optionalTensor("weight"),
                     call.optionalTensor("bias"), call.real("eps"));
}

static Value makeBatchNorm(Call &call, bool training) {
  Value input = call.tensor(0);
  double momentum = call.real("momentum");
  if (!call.has("running_mean")) {
    Shape axes = getAxesFrom(2, input);
    axes.insert(axes.begin(), 0);
    return normalizeChannels(call, input, axes);
  }
  return call.create<BatchNormOp>(
      call.builder.getF32Type(), input, call.tensor("running_mean"),
      call.tensor("running_var"), call.optionalTensor("weight"),
      call.optionalTensor("bias"), call.real("eps"), momentum, training);
}

static Value buildBatchNorm(Call &call) {
  return makeBatchNorm(call, call.flag("training"));
}

/// The last two results are the updated statistics. The op itself stands for
/// that update, so they count as unchanged and do not become state.
static Results buildFunctionalBatchNorm(Call &call) {
  Results results = makeBatchNorm(call, call.flag("training", true));
  results.resize(std::max<size_t>(call.getNumResults(), 3) - 2);
  results.append({call.tensor("running_mean"), call.tensor("running_var")});
  return results;
}

static Value buildInstanceNorm(Call &call) {
  if (!call.flag("use_input_stats"))
    return makeBatchNorm(call, /*training=*/false);
  call.require(!call.has("running_mean"),
               "it tracks running statistics in training mode; call eval() on "
               "this layer");
  call.ignore({"momentum"});
  Value input = call.tensor(0);
  return normalizeChannels(call, input, getAxesFrom(2, input));
}

static Shape getNormalizedAxes(Call &call, Value input) {
  int64_t count = call.sizes("normalized_shape").size();
  return getAxesFrom(getRank(input) - count, input);
}

/// The other results of a native norm: the mean, and 1 over the deviation.
static std::array<Value, 2> findNormStatistics(Call &call, Value input,
                                               ArrayRef<int64_t> axes) {
  Formula mean(call, call.reduce(ReduceKind::mean, input, axes));
  Formula squares = pow(mean.with(input) - mean, 2);
  Formula variance(call, call.reduce(ReduceKind::mean, squares, axes));
  return {mean, (variance + call.real("eps")).apply(UnaryKind::rsqrt)};
}

static Results buildLayerNorm(Call &call) {
  Value input = call.tensor(0);
  Shape axes = getNormalizedAxes(call, input);
  Results results =
      layerNorm(call, input, axes, call.optionalTensor("weight"),
                call.optionalTensor("bias"), call.real("eps", 1e-5));
  if (call.getNumResults() > 1)
    llvm::append_range(results, findNormStatistics(call, input, axes));
  return results;
}

static Value buildRmsNorm(Call &call) {
  Value input = call.tensor(0);
  bool isDouble = call.getMeta(0).scalarType == pt2::ScalarType::Float64;
  return layerNorm(call, input, getNormalizedAxes(call, input),
                   call.optionalTensor("weight"), /*bias=*/nullptr,
                   call.real("eps", isDouble ? DBL_EPSILON : FLT_EPSILON),
                   /*uncentered=*/true);
}

static Results buildGroupNorm(Call &call) {
  call.ignore({"N", "C", "HxW"});
  Value input = call.tensor(0);
  int64_t groups = call.integer(call.has("group") ? "group" : "num_groups");
  Results results =
      groupNorm(call, input, groups, call.optionalTensor("weight"),
                call.optionalTensor("bias"), call.real("eps", 1e-5));
  if (call.getNumResults() == 1 || call.isRefused())
    return results;
  Value grouped = call.reshape(input, {call.getSize(input, 0),
                                       getConstantSize(call, groups),
                                       getConstantSize(call, -1)});
  for (Value statistic : findNormStatistics(call, grouped, 2))
    results.push_back(call.squeeze(statistic, 2));
  return results;
}

static Value buildWeightNorm(Call &call) {
  Value direction = call.tensor(0);
  Shape axes = getAxesFrom(0, direction);
  // Here -1 stands for no axis.
  if (call.integer("dim", 0) != -1)
    llvm::erase(axes, call.axis("dim", direction, 0));
  return multiply(
      call, direction,
      divide(call, call.tensor(1), vectorNorm(call, direction, axes, 2)));
}

static Value buildCosineSimilarity(Call &call) {
  SmallVector<Value> vectors{call.tensor(0), call.tensor(1)};
  Sizes sizes = getBroadcastSizes(call, vectors);
  int64_t axis = call.wrapAxis(call.integer("dim", 1), sizes.size());
  for (Value &vector : vectors) {
    vector = broadcastTo(call, vector, sizes);
    vector = divide(call, vector,
                    call.clamp(vectorNorm(call, vector, axis, 2),
                               call.real("eps", 1e-8), std::nullopt));
  }
  Value products = multiply(call, vectors[0], vectors[1]);
  return call.squeeze(call.reduce(ReduceKind::sum, products, axis), axis);
}

static Value buildPairwiseDistance(Call &call) {
  Value lhs = call.tensor(0), rhs = call.tensor(1);
  Value norm = pairwiseDistance(call, lhs, rhs, call.real("p", 2),
                                call.real("eps", 1e-6));
  return call.flag("keepdim") ? norm : call.squeeze(norm, getRank(norm) - 1);
}

static Value buildDist(Call &call) {
  Formula lhs = call.formula(0), gaps = lhs - call.formula(1);
  Shape axes = getAxesFrom(0, gaps);
  return call.squeeze(vectorNorm(call, gaps, axes, call.real("p", 2)), axes);
}

static Value buildCdist(Call &call) {
  call.ignore({"compute_mode"});
  Value lhs = call.tensor(0), rhs = call.tensor(1);
  lhs = call.unsqueeze(lhs, getRank(lhs) - 1);
  Value gaps = subtract(call, lhs, call.unsqueeze(rhs, getRank(rhs) - 2));
  int64_t last = getRank(gaps) - 1;
  return call.squeeze(vectorNorm(call, gaps, last, call.real("p", 2)), last);
}

void addNormOperators(OperatorTable &table) {
  table.add("batch_norm native_batch_norm _native_batch_norm_legit "
            "_native_batch_norm_legit_no_training _batch_norm_no_update "
            "_batch_norm_impl_index",
            buildBatchNorm);
  table.add("_native_batch_norm_legit_functional "
            "_batch_norm_with_update_functional",
            buildFunctionalBatchNorm);
  table.add("instance_norm", buildInstanceNorm);
  table.add("layer_norm native_layer_norm", buildLayerNorm);
  table.add("rms_norm _fused_rms_norm", buildRmsNorm);
  table.add("group_norm native_group_norm", buildGroupNorm);
  table.add("_weight_norm _weight_norm_interface", buildWeightNorm);
  table.add("cosine_similarity", buildCosineSimilarity);
  table.add("pairwise_distance", buildPairwiseDistance);
  table.add("dist", buildDist);
  table.add("cdist _cdist_forward", buildCdist);
}

} // namespace mlir::armedge
