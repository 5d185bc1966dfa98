#include "armedge/Measure/LayerProfiler.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Dialect/Types.h"
#include "armedge/Execution/Simulation.h"
#include "armedge/Measure/ErrorMeter.h"
#include "llvm/ADT/MapVector.h"
#include <numeric>

namespace mlir::armedge {

static constexpr size_t kMaxProfiledSamples = 4;
/// How many elements of each result are compared.
static constexpr int64_t kMaxElements = 4096;

using OpKey = LayerProfiler::OpKey;
using Trace = LayerProfiler::Trace;

static bool isLayerOp(Operation &op) {
  return op.getNumResults() > 0 && !isStored(op.getResult(0)) &&
         !isa<ObserveOp, QuantizeOp, DequantizeOp, RequantizeOp>(op);
}

static llvm::MapVector<Operation *, OpKey> getKeys(func::FuncOp entry) {
  llvm::MapVector<Operation *, OpKey> keys;
  DenseMap<std::pair<Location, OperationName>, unsigned> counts;
  for (Operation &op : entry.front())
    if (isLayerOp(op))
      keys.try_emplace(&op, op.getLoc(), op.getName(),
                       counts[{op.getLoc(), op.getName()}]++);
  return keys;
}

static HostTensor thinOut(const HostTensor &tensor) {
  int64_t count = tensor.getNumElements();
  int64_t step = llvm::divideCeil(std::max<int64_t>(count, 1), kMaxElements);
  // A step that shares a factor with a dimension would miss whole channels.
  while (std::gcd(step, count) > 1 && count > 0)
    ++step;
  return tensor.strided({int64_t(llvm::divideCeil(count, step))}, {step});
}

static Expected<Trace> trace(func::FuncOp entry, StringRef samplesPath) {
  Trace results;
  llvm::MapVector<Operation *, OpKey> keys = getKeys(entry);
  auto tap = [&](Value value, const HostTensor &tensor) -> OrderedStep {
    auto *key = keys.find(value.getDefiningOp());
    Type type = value.getType();
    if (key == keys.end() || !isRealTensor(type) ||
        cast<OpResult>(value).getResultNumber() != 0)
      return {};
    HostTensor part = thinOut(
        isQuantizedTensor(type) ? dequantizeTensor(tensor, type) : tensor);
    return [&results, key, part] {
      results[key->second].push_back(part);
      return Error::success();
    };
  };
  Expected<Simulation> simulation = Simulation::open(entry, samplesPath);
  if (Error error = simulation ? simulation->stream("Profiling layers",
                                                    kMaxProfiledSamples, tap)
                               : simulation.takeError())
    return makeError("cannot measure the error of each layer: {0}",
                     toString(std::move(error)));
  return results;
}

size_t LayerProfiler::findRow(const Origin &origin) {
  auto [row, isNew] = rows.try_emplace(origin.node, layers.size());
  if (isNew)
    layers.push_back({.name = origin.name,
                      .node = origin.node,
                      .op = origin.node.empty() ? "" : origin.op});
  return row->second;
}

/// A weight with a coarse step leaves the upper bits of its type unused.
static int64_t countUsedBits(Value weight) {
  HostTensor codes = getStoredTensor(weight);
  if (!codes || codes.getDType() != DType::I8)
    return QuantParams::of(weight).bits;
  unsigned used = 1;
  for (int8_t code : codes.values<int8_t>())
    used |= std::abs(code);
  return std::min<int64_t>(llvm::bit_width(used) + 1,
                           QuantParams::of(weight).bits);
}

static std::string describePrecision(Operation &op) {
  Type type = op.getResult(0).getType();
  std::string text = getDTypeName(getStorageDType(type)).str();
  if (auto weighted = dyn_cast<WeightedOpInterface>(op);
      weighted && isQuantizedTensor(weighted.getWeight().getType()))
    text +=
        llvm::formatv(", {0}-bit weights", countUsedBits(weighted.getWeight()));
  return text;
}

void LayerProfiler::listLayers(func::FuncOp entry) {
  for (Operation &op : entry.front()) {
    if (!isLayerOp(op))
      continue;
    std::string &precision = layers[findRow(Origin::of(&op))].precision;
    if (precision.empty() || isa<WeightedOpInterface>(op))
      precision = describePrecision(op);
  }
}

/// A fused activation's range clips its producer's result, as it is meant to.
static Operation *skipFusedClamp(Operation *op) {
  auto clamp = op->hasOneUse() ? dyn_cast<ClampOp>(*op->user_begin()) : nullptr;
  return clamp ? clamp : op;
}

Error LayerProfiler::traceFloat(func::FuncOp entry, StringRef samplesPath) {
  MaskAnalysis analysis(entry);
  for (auto [op, key] : getKeys(entry))
    masks[key] = analysis.lookup(op->getResult(0));
  return trace(entry, samplesPath).moveInto(floatTrace);
}

Error LayerProfiler::compareWithFloat(func::FuncOp entry,
                                      StringRef samplesPath) {
  Expected<Trace> after = trace(entry, samplesPath);
  if (!after)
    return after.takeError();
  listLayers(entry);

  // Of the ops of one layer, the last one stands for it.
  llvm::MapVector<Operation *, OpKey> keys = getKeys(entry);
  for (Operation *op : llvm::make_first_range(keys)) {
    const OpKey &key = keys.find(skipFusedClamp(op))->second;
    if (!floatTrace.contains(key) || !after->contains(key))
      continue;
    ErrorMeter meter(masks.lookup(key));
    for (auto [want, got] : llvm::zip(floatTrace.at(key), after->at(key)))
      meter.add(want, got);
    layers[findRow(Origin::of(op))].sqnrDb = meter.getDb();
  }
  return Error::success();
}

void LayerProfiler::addCpuOps(func::FuncOp entry) {
  for (Operation &op : entry.front())
    if (auto reason = op.getAttrOfType<StringAttr>(kCpuMark);
        reason && !reason.empty())
      layers[findRow(Origin::of(&op))].cpuReason = reason.str();
}

void LayerProfiler::addRegion(const CompiledRegion &region) {
  for (const NpuOperation &operation : region.vela.profile) {
    const Origin *origin = region.getOrigin(operation);
    size_t row = findRow(origin ? *origin : Origin());
    LayerProfile &layer = layers[row];
    layer.cycles += operation.cycles;
    layer.macs += operation.macs;
    layer.weightBytes += operation.weightBytes;
    layer.sramBytes = std::max(layer.sramBytes, operation.sramBytes);
    if (operation.cycles > 0)
      timeline.push_back({int64_t(row), operation.cycles, operation.sramBytes});
  }
}

void LayerProfiler::finish(Manifest &manifest) {
  manifest.layers = std::move(layers);
  manifest.timeline = std::move(timeline);
}

} // namespace mlir::armedge
