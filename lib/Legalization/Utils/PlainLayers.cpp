#include "Utils/PlainLayers.h"
#include "Utils/AffineFolding.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Kernels/Movement.h"
#include <set>

namespace mlir::armedge {

static bool isFloatGraph(Block &body) {
  auto isPlain = [](Value value) {
    return !isQuantizedTensor(value.getType()) &&
           llvm::all_of(getShape(value), [](int64_t size) { return size > 0; });
  };
  return llvm::all_of(body.getArguments(), isPlain) &&
         llvm::all_of(body, [&](Operation &op) {
           return !isa<ObserveOp>(op) && llvm::all_of(op.getResults(), isPlain);
         });
}

Change rewriteFloatGraphs(Operation *root,
                          function_ref<bool(Block &)> rewrite) {
  bool changed = false;
  root->walk<WalkOrder::PreOrder>([&](func::FuncOp function) {
    if (function.getBody().hasOneBlock() && isFloatGraph(function.front()))
      changed |= rewrite(function.front());
    return WalkResult::skip();
  });
  return changedIf(changed);
}

Change rewriteFloatOps(Operation *root,
                       function_ref<bool(Operation *)> rewrite) {
  return rewriteFloatGraphs(root, [&](Block &body) {
    bool changed = false;
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(body)))
      changed |= !op->hasAttr(kKeepFloatMark) && rewrite(op);
    return changed;
  });
}

/// Whether two of every four neighbouring input channels have a weight of 0.
static bool hasZerosInPairs(const HostTensor &weights) {
  AxisView view(weights.getShape(), 1);
  if (view.size % 4 != 0)
    return false;
  ArrayRef<float> values = weights.values<float>();
  for (int64_t group = 0; group < view.outer * view.size / 4; ++group)
    for (int64_t tap = 0; tap < view.inner; ++tap)
      if (llvm::count_if(llvm::seq(4), [&](int64_t index) {
            return values[(4 * group + index) * view.inner + tap] != 0;
          }) > 2)
        return false;
  return true;
}

WeightedOpInterface getPlainLayer(Operation *op) {
  WeightedOpInterface layer = getFoldableOp(op);
  if (!layer || op->hasAttr(kKeepFloatMark) || layer.getTransposed() ||
      hasObservedWeight(layer) || !layer.getWeight().hasOneUse())
    return nullptr;
  bool runsSparsely = getTarget(op).family == TargetFamily::U85 &&
                      hasZerosInPairs(getStoredTensor(layer.getWeight()));
  return runsSparsely ? nullptr : layer;
}

WeightedOpInterface getDenseLayer(Operation *op) {
  WeightedOpInterface layer = getPlainLayer(op);
  return layer && layer.getGroups() == 1 ? layer : nullptr;
}

static bool isCompact(const HostTensor &weights) {
  static constexpr size_t kLeastWeights = 256, kMostLevels = 16;
  ArrayRef<float> all = weights.values<float>();
  size_t length = all.size() / weights.getDim(0);
  auto hasFewLevels = [&](int64_t row) {
    std::set<float> levels;
    return llvm::all_of(all.slice(row * length, length), [&](float weight) {
      levels.insert(weight);
      return levels.size() <= kMostLevels;
    });
  };
  if (all.size() < kLeastWeights || llvm::all_equal(all))
    return false;
  return 4 * size_t(llvm::count(all, 0.0F)) > all.size() ||
         (length > kMostLevels &&
          llvm::all_of(llvm::seq(weights.getDim(0)), hasFewLevels));
}

WeightedOpInterface getMixableLayer(Operation *op) {
  WeightedOpInterface layer = getDenseLayer(op);
  return layer && !isCompact(getStoredTensor(layer.getWeight())) ? layer
                                                                 : nullptr;
}

bool hasPadding(WeightedOpInterface layer) {
  auto conv = dyn_cast<ConvOp>(layer.getOperation());
  auto isSet = [](int64_t amount) { return amount != 0; };
  return conv && (llvm::any_of(conv.getPadBefore(), isSet) ||
                  llvm::any_of(conv.getPadAfter(), isSet));
}

bool mayAbsorb(Operation *layer, Operation *op) {
  DictionaryAttr marks = op->getDiscardableAttrDictionary();
  return marks.empty() || marks == layer->getDiscardableAttrDictionary();
}

ConvolutionSize getLayerSize(WeightedOpInterface layer) {
  ArrayRef<int64_t> shape = getShape(layer.getWeight());
  HostTensor weights = getStoredValues(layer.getWeight());
  return {.pixels = countElements(getShape(layer.getResult())) /
                    layer.getNumOutputChannels(),
          .taps = countElements(shape.drop_front(2)),
          .inputsPerGroup = layer.getNumInputChannels() / layer.getGroups(),
          .outputs = layer.getNumOutputChannels(),
          .weights = countElements(shape),
          .zeroWeights =
              weights ? llvm::count(weights.values<float>(), 0.0F) : 0};
}

HostTensor copyBias(WeightedOpInterface layer) {
  return layer.getBias()
             ? getStoredTensor(layer.getBias()).clone()
             : HostTensor::filled(DType::F32, layer.getNumOutputChannels(), 0);
}

Value storeLike(const HostTensor &values, Value original, Operation *user) {
  OpBuilder builder(user);
  return GraphBuilder(builder, original.getLoc())
      .constant(values, original.getDefiningOp<ParameterOp>().getName());
}

void setWeights(WeightedOpInterface layer, const HostTensor &weights) {
  layer.getWeightOperand().set(storeLike(weights, layer.getWeight(), layer));
}

Value reshapeIfNeeded(Value value, ArrayRef<int64_t> shape,
                      GraphBuilder &graph) {
  return getShape(value) == shape ? value : graph.reshape(value, shape);
}

void setSize(Value value, int64_t axis, int64_t size) {
  Shape shape(getShape(value));
  shape[axis] = size;
  value.setType(cast<RankedTensorType>(value.getType()).clone(shape));
}

} // namespace mlir::armedge
