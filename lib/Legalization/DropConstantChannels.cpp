#include "Utils/PlainLayers.h"
#include "Utils/ViewAxes.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Tabulate.h"
#include "armedge/Fitting/Passes.h"
#include "armedge/Kernels/Movement.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/TypeSwitch.h"
#include <cmath>

namespace mlir::armedge {

#define GEN_PASS_DEF_DROPCONSTANTCHANNELSPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

/// What float32 loses of a sum in any case.
constexpr double kNegligible = 0x1p-24;

/// All tensors from a layer to those that mix its channels again. The ops
/// between have one input each, and keep the channels apart.
struct ChannelTree {
  struct Node {
    Value value;
    /// After a flatten, each channel has a run of positions on it.
    int64_t axis;
    size_t parent;
  };

  /// The first is the layer's result, and each comes after its parent.
  SmallVector<Node> nodes;
  /// Each with the node that it reads.
  SmallVector<std::pair<WeightedOpInterface, size_t>> readers;
  int64_t channels;
};

/// Where the result of `op` has the channels, if it keeps them apart.
std::optional<int64_t> findChannelsAfter(Operation *op, int64_t axis,
                                         int64_t channels) {
  if (op->hasAttr(kKeepFloatMark) || op->getNumResults() != 1 ||
      !isFloatTensor(op->getResult(0).getType()))
    return std::nullopt;
  bool keepsAxis =
      llvm::TypeSwitch<Operation *, bool>(op)
          .Case<ClampOp, PointwiseOp, UnaryOp>([](auto) { return true; })
          .Case([&](ConvOp conv) {
            return axis == 1 && getPlainLayer(op) &&
                   conv.getGroups() == channels &&
                   getShape(conv)[1] == channels &&
                   getShape(conv.getInput())[1] == channels;
          })
          .Case([&](PoolOp pool) { return axis == 1 && !pool.getDivisor(); })
          .Case([&](AdaptivePoolOp) { return axis == 1; })
          .Case([&](ResizeOp resize) {
            return axis == 1 && resize.getMode() != ResizeMode::cubic;
          })
          .Case([&](ReduceOp reduce) {
            return reduce.getKind() != ReduceKind::sum &&
                   reduce.getKind() != ReduceKind::prod &&
                   !llvm::is_contained(reduce.getAxes(), axis);
          })
          .Case([&](PadOp pad) {
            return pad.getBefore()[axis] == 0 && pad.getAfter()[axis] == 0;
          })
          .Case([&](SliceOp slice) { return slice.getAxis() != axis; })
          .Default(false);
  return keepsAxis ? axis : findAxisAfterView(op, axis, channels);
}

std::optional<ChannelTree> findChannelTree(WeightedOpInterface writer) {
  ChannelTree tree{.nodes = {{writer.getResult(), writer.getChannelAxis(), 0}},
                   .channels = writer.getNumOutputChannels()};
  for (size_t index = 0; index < tree.nodes.size(); ++index) {
    ChannelTree::Node node = tree.nodes[index];
    for (Operation *user : node.value.getUsers()) {
      if (WeightedOpInterface reader = getDenseLayer(user);
          reader && reader.getChannelAxis() == node.axis)
        tree.readers.emplace_back(reader, index);
      else if (auto axis = findChannelsAfter(user, node.axis, tree.channels))
        tree.nodes.push_back({user->getResult(0), *axis, index});
      else
        return std::nullopt;
    }
  }
  return tree;
}

/// The channels for which some layer of the tree has next to no weights. For
/// any other, a look at the first weight tells.
llvm::BitVector findFaintChannels(const ChannelTree &tree) {
  llvm::BitVector faint(tree.channels);
  for (const ChannelTree::Node &node : tree.nodes) {
    auto layer = node.value.getDefiningOp<WeightedOpInterface>();
    if (!layer)
      continue;
    HostTensor weights = getStoredTensor(layer.getWeight());
    ArrayRef<float> values = weights.values<float>();
    size_t length = values.size() / tree.channels;
    for (int64_t channel : llvm::seq(tree.channels))
      if (llvm::all_of(values.slice(channel * length, length),
                       [](float tap) { return std::abs(tap) <= kNegligible; }))
        faint.set(channel);
  }
  return faint;
}

/// A product in which 0 beats infinity.
double amplify(double amount, double gain) {
  return amount == 0 || gain == 0 ? 0 : amount * gain;
}

double sumMagnitudes(ArrayRef<float> taps) {
  double sum = 0;
  for (float tap : taps)
    sum += std::abs(tap);
  return sum;
}

/// What the weights tell of one channel of a tensor.
struct ChannelBound {
  void setInterval(double low, double high) {
    level = (low + high) / 2;
    unevenness = (high - low) / 2;
  }
  void pad(double value) {
    setInterval(std::min(level - unevenness, value),
                std::max(level + unevenness, value));
  }
  void amplifyBy(double gain) {
    unevenness = amplify(unevenness, gain);
    response = amplify(response, gain);
  }

  /// Where the first layer reads zeros, all positions lie this near `level`.
  double level, unevenness;
  /// How strongly the channel follows that layer's input at most.
  double response;
};
using ChannelBounds = SmallVector<ChannelBound, 0>;

/// Nothing says how large an input is. So a weight counts beside the largest
/// one for the same input, and a large input with small weights still matters.
ChannelBounds boundWriter(WeightedOpInterface writer) {
  ChannelBounds bounds;
  HostTensor bias = copyBias(writer);
  for (float level : bias.values<float>())
    bounds.push_back({level, 0, 0});
  HostTensor weights = getStoredTensor(writer.getWeight());
  SmallVector<double> largest(writer.getNumInputChannels(), 0);
  writer.forEachKernel(weights.values<float>(), [&](int64_t, int64_t input,
                                                    ArrayRef<float> taps) {
    largest[input] = std::max(largest[input], sumMagnitudes(taps));
  });
  writer.forEachKernel(weights.values<float>(), [&](int64_t output,
                                                    int64_t input,
                                                    ArrayRef<float> taps) {
    bounds[output].response += amplify(sumMagnitudes(taps), 1 / largest[input]);
  });
  return bounds;
}

/// A bound on the slope of a function of one value, which may be infinite.
double getSteepestSlope(Operation *function) {
  using enum UnaryKind;
  auto op = dyn_cast<UnaryOp>(function);
  if (op && op.getKind() == leaky_relu)
    return std::max(std::abs(op.getCoefficients().front()), 1.0);
  bool isGentle =
      op && llvm::is_contained({abs, neg, sigmoid, tanh, silu, gelu, gelu_tanh,
                                mish, hardsigmoid, hardswish},
                               op.getKind());
  return isGentle ? 1.5 : INFINITY;
}

LogicalResult boundFunction(Operation *op, ChannelBounds &bounds) {
  HostTensor levels = HostTensor::allocate(DType::F32, bounds.size());
  for (auto [level, bound] :
       llvm::zip_equal(levels.mutableValues<float>(), bounds))
    level = float(bound.level);
  std::optional<HostTensor> results =
      llvm::expectedToStdOptional(evaluateOn(op, levels));
  if (!results)
    return failure();
  for (auto [level, bound] :
       llvm::zip_equal(results->values<float>(), bounds)) {
    bound.level = level;
    bound.amplifyBy(getSteepestSlope(op));
  }
  return success();
}

void boundDepthwise(WeightedOpInterface layer, ChannelBounds &bounds) {
  HostTensor weights = getStoredTensor(layer.getWeight());
  HostTensor bias = copyBias(layer);
  layer.forEachKernel(weights.values<float>(),
                      [&](int64_t channel, int64_t, ArrayRef<float> taps) {
                        ChannelBound &bound = bounds[channel];
                        if (hasPadding(layer))
                          bound.pad(0);
                        bound.level = bound.level * llvm::sum_of(taps, 0.0) +
                                      bias.values<float>()[channel];
                        bound.amplifyBy(sumMagnitudes(taps));
                      });
}

/// The value that `op` mixes in at the borders, if any.
std::optional<double> getBorderValue(Operation *op) {
  if (auto pad = dyn_cast<PadOp>(op); pad && pad.getMode() == PadMode::constant)
    return pad.getValue();
  auto pool = dyn_cast<PoolOp>(op);
  if (pool && pool.getKind() == PoolKind::avg && !pool.getExcludePadding() &&
      llvm::sum_of(pool.getPadding()) > 0)
    return 0;
  return std::nullopt;
}

/// Turns the bounds of the input of `op` into those of its result.
LogicalResult boundResult(Operation *op, ChannelBounds &bounds) {
  if (isa<PointwiseOp, UnaryOp>(op))
    return boundFunction(op, bounds);
  if (auto layer = dyn_cast<WeightedOpInterface>(op))
    boundDepthwise(layer, bounds);
  if (std::optional<double> border = getBorderValue(op))
    for (ChannelBound &bound : bounds)
      bound.pad(*border);
  if (auto clamp = dyn_cast<ClampOp>(op)) {
    auto limit = [&](double value) {
      return std::min(std::max(value, clamp.getLowerBound()),
                      clamp.getUpperBound());
    };
    for (ChannelBound &bound : bounds)
      bound.setInterval(limit(bound.level - bound.unevenness),
                        limit(bound.level + bound.unevenness));
  }
  return success();
}

/// Clears the channels in which an output of `reader` would see more than a
/// constant. Each output is its own measure, since later layers may amplify it.
void keepChannelsThatMatter(WeightedOpInterface reader,
                            const ChannelBounds &bounds,
                            llvm::BitVector &dropped) {
  HostTensor weights = getStoredTensor(reader.getWeight());
  HostTensor bias = copyBias(reader);
  int64_t run = reader.getNumInputChannels() / int64_t(bounds.size());
  SmallVector<double> total(reader.getNumOutputChannels(), 0);
  reader.forEachKernel(weights.values<float>(), [&](int64_t output,
                                                    int64_t input,
                                                    ArrayRef<float> taps) {
    total[output] += amplify(bounds[input / run].response, sumMagnitudes(taps));
  });
  reader.forEachKernel(weights.values<float>(), [&](int64_t output,
                                                    int64_t input,
                                                    ArrayRef<float> taps) {
    ChannelBound bound = bounds[input / run];
    bound.amplifyBy(sumMagnitudes(taps));
    bool isConstant = std::isfinite(bound.level + bound.response) &&
                      bound.response <= kNegligible * total[output] &&
                      bound.unevenness <=
                          kNegligible * std::abs(bias.values<float>()[output]);
    if (!isConstant)
      dropped.reset(input / run);
  });
}

/// The NPU stores channels in blocks, and a block that is partly filled can be
/// slower than a full one. Only the loss of half the channels outweighs that.
void keepWholeBlocks(llvm::BitVector &dropped) {
  size_t channels = dropped.size(), kept = channels - dropped.count();
  size_t wanted =
      2 * kept <= channels
          ? std::max<size_t>(kept, 1)
          : std::min<size_t>(llvm::alignTo(kept, kPoolChannelBlock), channels);
  for (; kept < wanted; ++kept)
    dropped.reset(dropped.find_first());
}

/// Gives the `constant` channels weights of 0, also those that are to stay:
/// else their faint weights would hide the reader's own constant channels.
/// Returns whether any weight was not 0.
bool moveIntoBias(WeightedOpInterface reader, const ChannelBounds &bounds,
                  const llvm::BitVector &constant) {
  HostTensor weights = getStoredTensor(reader.getWeight()).clone();
  HostTensor bias = copyBias(reader).cast(DType::F64);
  int64_t run = reader.getNumInputChannels() / int64_t(bounds.size());
  bool changed = false;
  reader.forEachKernel(
      weights.mutableValues<float>(),
      [&](int64_t output, int64_t input, MutableArrayRef<float> taps) {
        if (!constant[input / run] || sumMagnitudes(taps) == 0)
          return;
        bias.mutableValues<double>()[output] +=
            bounds[input / run].level * llvm::sum_of(taps, 0.0);
        llvm::fill(taps, 0.0F);
        changed = true;
      });
  if (changed) {
    reader.setStoredBias(bias.cast(DType::F32));
    setWeights(reader, weights);
  }
  return changed;
}

void dropInputChannels(WeightedOpInterface reader,
                       const llvm::BitVector &dropped) {
  int64_t run = reader.getNumInputChannels() / int64_t(dropped.size());
  Shape kept = llvm::filter_to_vector<6>(
      llvm::seq(reader.getNumInputChannels()),
      [&](int64_t input) { return !dropped[input / run]; });
  setWeights(reader, takeSlices(getStoredTensor(reader.getWeight()), 1, kept));
}

void dropFromTree(const ChannelTree &tree, const llvm::BitVector &dropped) {
  Shape kept =
      llvm::filter_to_vector<6>(llvm::seq(tree.channels), [&](int64_t channel) {
        return !dropped[channel];
      });
  int64_t count = kept.size();
  for (auto [value, axis, parent] : tree.nodes) {
    setSize(value, axis, getShape(value)[axis] / tree.channels * count);
    auto layer = value.getDefiningOp<WeightedOpInterface>();
    if (!layer)
      continue;
    if (layer.getBias())
      layer.setStoredBias(
          takeSlices(getStoredTensor(layer.getBias()), 0, kept));
    setWeights(layer, takeSlices(getStoredTensor(layer.getWeight()), 0, kept));
    if (layer.getGroups() > 1)
      value.getDefiningOp<ConvOp>().setGroups(count);
  }
}

bool dropConstantChannels(Operation *op) {
  WeightedOpInterface writer = getDenseLayer(op);
  if (!writer || writer.getNumOutputChannels() == 1)
    return false;
  std::optional<ChannelTree> tree = findChannelTree(writer);
  llvm::BitVector dropped = tree ? findFaintChannels(*tree) : llvm::BitVector();
  if (dropped.none())
    return false;

  std::vector<ChannelBounds> bounds{boundWriter(writer)};
  for (const ChannelTree::Node &node : llvm::drop_begin(tree->nodes)) {
    bounds.push_back(ChannelBounds(bounds[node.parent]));
    if (failed(boundResult(node.value.getDefiningOp(), bounds.back())))
      return false;
  }
  std::vector<ChannelBounds> read;
  for (auto [reader, node] : tree->readers) {
    read.push_back(bounds[node]);
    if (hasPadding(reader))
      for (ChannelBound &bound : read.back())
        bound.pad(0);
    keepChannelsThatMatter(reader, read.back(), dropped);
  }
  bool changed = false;
  for (auto [reader, seen] : llvm::zip_equal(tree->readers, read))
    changed |= moveIntoBias(reader.first, seen, dropped);

  keepWholeBlocks(dropped);
  if (dropped.none())
    return changed;
  for (auto [reader, node] : tree->readers)
    dropInputChannels(reader, dropped);
  dropFromTree(*tree, dropped);
  return true;
}

struct DropConstantChannelsPass
    : ReportingPass<
          impl::DropConstantChannelsPassBase<DropConstantChannelsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return rewriteFloatOps(getOperation(), dropConstantChannels);
  }
};

} // namespace

} // namespace mlir::armedge
