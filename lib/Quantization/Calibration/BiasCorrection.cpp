#include "Calibration/BiasCorrection.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Evaluator.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/Weights.h"

namespace mlir::armedge {

BiasCorrector::BiasCorrector(ArrayRef<ObserveOp> weights) {
  for (ObserveOp weight : weights) {
    for (OpOperand &use : weight->getUses()) {
      Operation *layer = use.getOwner();
      Value bias = getBias(use);
      if (bias && !isStored(bias))
        continue;
      int64_t axis = getChannelAxis(layer);
      layers[layer] = {
          axis, std::vector<double>(getShape(layer->getOperand(0))[axis])};
    }
  }
}

OrderedStep BiasCorrector::see(Value value, const HostTensor &tensor) {
  if (layers.empty())
    return {};
  SmallVector<std::pair<Means *, std::vector<double>>, 1> updates;
  for (Operation *user : value.getUsers()) {
    auto *layer = layers.find(user);
    if (layer != layers.end() && user->getOperand(0) == value)
      updates.emplace_back(&layer->second,
                           averageChannels(tensor, layer->second.axis));
  }
  if (updates.empty())
    return {};
  return [updates = std::move(updates)] {
    for (auto &[means, sample] : updates) {
      for (auto [sum, mean] : llvm::zip_equal(means->sums, sample))
        sum += mean;
      ++means->count;
    }
  };
}

LogicalResult BiasCorrector::correct(ObserveOp weight,
                                     const HostTensor &errors) {
  for (Operation *layer : llvm::to_vector(weight->getUsers())) {
    Means &means = layers[layer];
    if (means.count == 0)
      continue;
    // Running the layer on its mean input accounts for padding and groups.
    Value input = layer->getOperand(0);
    Shape channels(getRank(input), 1);
    channels[means.axis] = means.sums.size();
    for (double &sum : means.sums)
      sum /= double(means.count);
    Value bias = getBias(layer->getOpOperand(1));
    SmallVector<HostTensor> operands{
        HostTensor::copyOf<double>(channels, means.sums)
            .cast(DType::F32)
            .broadcastTo(getShape(input)),
        errors};
    if (bias)
      operands.push_back(getStoredValues(bias));
    Expected<HostTensor> result = evaluateOp(layer, operands);
    if (!result)
      return emitError(layer->getLoc(), toString(result.takeError()));
    std::vector<double> corrected = averageChannels(*result, means.axis);
    if (llvm::all_of(corrected, [](double x) { return std::isfinite(x); }))
      setBias(layer, HostTensor::copyOf<double>(corrected.size(), corrected)
                         .cast(DType::F32));
  }
  return success();
}

} // namespace mlir::armedge
