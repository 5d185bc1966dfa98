#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/LowRank.h"
#include "armedge/Quantization/Passes.h"
#include "armedge/Quantization/Weights.h"
#include <numeric>

namespace mlir::armedge {

#define GEN_PASS_DEF_FACTORWEIGHTSPASS
#include "armedge/Quantization/Passes.h.inc"

/// 0 unless `op` is to be factored.
static int64_t getWantedRank(LinearOp op) {
  int64_t rank = getScheme(op).rank;
  return rank > 0 && rank <= getLargestUsefulRank(op) &&
                 isStored(op.getWeight()) && !op->hasAttr(kWeightTypeMark)
             ? rank
             : 0;
}

static std::vector<double> applyToVector(const HostTensor &weight,
                                         ArrayRef<float> input) {
  std::vector<double> results(weight.getDim(0));
  for (auto [row, result] : llvm::enumerate(results))
    result =
        std::inner_product(input.begin(), input.end(),
                           &weight.values<float>()[row * input.size()], 0.0);
  return results;
}

/// The features are centred, and the second bias restores the mean result.
static void factorLayers(ParameterOp weight, ArrayRef<LinearOp> ops,
                         const PrincipalComponents &components) {
  int64_t rank = components.encoder.getDim(0);
  std::vector<double> meanResult =
      applyToVector(getStoredValues(weight), components.meanInput);
  std::vector<double> centring =
      applyToVector(components.encoder, components.meanInput);
  for (double &mean : centring)
    mean = -mean;

  OpBuilder builder(weight);
  GraphBuilder stored(builder, weight.getLoc());
  Value encoder =
      stored.constant(components.encoder, weight.getName() + ".encoder");
  Value encoderBias = stored.constant(
      HostTensor::copyOf({rank}, ArrayRef(centring)).cast(DType::F32),
      weight.getName() + ".encoder_bias");
  Value decoder = stored.constant(components.decoder.permuted({1, 0}),
                                  weight.getName() + ".decoder");
  for (LinearOp op : ops) {
    Scheme scheme = getScheme(op);
    scheme.rank = 0;
    op->setDiscardableAttr(kSchemeMark, builder.getStringAttr(scheme.str()));
    builder.setInsertionPoint(op);
    Value features = GraphBuilder(builder, op.getLoc())
                         .linear(op.getInput(), encoder, encoderBias);
    features.getDefiningOp()->setDiscardableAttrs(
        op->getDiscardableAttrDictionary());
    HostTensor bias =
        op.getBias() ? copyStored(op.getBias())
                     : HostTensor::filled(DType::F32, meanResult.size(), 0);
    shiftChannels(bias, 0, meanResult);
    op.getInputMutable().assign(features);
    op.getWeightMutable().assign(decoder);
    cast<WeightedOpInterface>(*op).setStoredBias(bias);
  }
}

namespace {
struct FactorWeightsPass
    : ReportingPass<impl::FactorWeightsPassBase<FactorWeightsPass>> {
  using ReportingPass::ReportingPass;

  Expected<std::vector<PrincipalComponents>>
  findComponents(func::FuncOp function, ArrayRef<RankRequest> requests) {
    if (samples.empty())
      return findPrincipalComponents(requests, nullptr);
    Expected<Simulation> simulation = Simulation::open(function, samples);
    if (!simulation)
      return simulation.takeError();
    return findPrincipalComponents(requests, &*simulation);
  }

  FailureOr<Change> transform() override {
    func::FuncOp function = getFunctionToQuantize(getOperation());
    if (!function || !function.getOps<ObserveOp>().empty())
      return Change::Unchanged;
    llvm::MapVector<std::pair<Value, int64_t>, SmallVector<LinearOp>> layers;
    for (LinearOp op : function.getOps<LinearOp>())
      if (int64_t rank = getWantedRank(op))
        layers[{op.getWeight(), rank}].push_back(op);
    if (layers.empty())
      return Change::Unchanged;

    std::vector<RankRequest> requests;
    for (auto [weight, rank] : layers.keys())
      requests.push_back({weight, rank});
    auto found = findComponents(function, requests);
    if (!found)
      return emitError(UnknownLoc::get(&getContext()),
                       toString(found.takeError()));
    for (auto [layer, components] : llvm::zip_equal(layers, *found))
      factorLayers(layer.first.first.getDefiningOp<ParameterOp>(), layer.second,
                   components);
    return Change::Changed;
  }
};
} // namespace

} // namespace mlir::armedge
