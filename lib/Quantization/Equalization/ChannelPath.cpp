#include "Equalization/ChannelPath.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/Weights.h"
#include "llvm/ADT/TypeSwitch.h"
#include <cmath>

namespace mlir::armedge {

/// `op`, if it is a quantized weighted op whose weights may be scaled.
static WeightedOpInterface getScalableOp(Operation *op) {
  auto weighted = dyn_cast<WeightedOpInterface>(op);
  if (!weighted || weighted.getTransposed() ||
      getEffectiveRole(op) == QuantRole::None || op->hasAttr(kWeightTypeMark) ||
      !llvm::all_of(op->getOperands().drop_front(), isStored))
    return nullptr;
  return weighted;
}

/// Where `axis` of the input is in the result of a reshape that keeps it whole.
static std::optional<int64_t> followReshape(ReshapeOp op, int64_t axis) {
  ArrayRef<int64_t> from = getShape(op.getInput()), to = getShape(op);
  for (auto [index, size] : llvm::enumerate(to))
    if (size == from[axis] && countElements(to.take_front(index)) ==
                                  countElements(from.take_front(axis)))
      return index;
  return std::nullopt;
}

/// The axis of the channels in the result of `op`, if that grows with each of
/// them in proportion. A clamp does so up to its bounds.
static std::optional<int64_t> followChannels(Operation *op, int64_t axis) {
  using Axis = std::optional<int64_t>;
  auto keepIf = [&](bool keeps) { return keeps ? Axis(axis) : Axis(); };
  return llvm::TypeSwitch<Operation *, Axis>(op)
      .Case([&](ClampOp clamp) {
        return keepIf(clamp.getLowerBound() <= 0 && clamp.getUpperBound() >= 0);
      })
      .Case([&](UnaryOp unary) {
        return keepIf(unary.getKind() == UnaryKind::leaky_relu);
      })
      .Case<PoolOp, AdaptivePoolOp, ResizeOp>(
          [&](auto) { return keepIf(axis == 1); })
      .Case([&](PadOp pad) {
        return keepIf(pad.getValue() == 0 && pad.getBefore()[axis] == 0 &&
                      pad.getAfter()[axis] == 0);
      })
      .Case([&](ReduceOp reduce) {
        return keepIf(reduce.getKind() != ReduceKind::prod &&
                      !llvm::is_contained(reduce.getAxes(), axis));
      })
      .Case([&](SliceOp slice) { return keepIf(slice.getAxis() != axis); })
      .Case([&](PermuteOp permute) {
        return llvm::find(permute.getOrder(), axis) -
               permute.getOrder().begin();
      })
      .Case([&](ReshapeOp reshape) { return followReshape(reshape, axis); })
      .Default(Axis());
}

/// Whether the result of `use` is its tensor times another, as in the product
/// of a squeeze-and-excite block or of a gated linear unit.
static bool isFactorOfProduct(OpOperand &use, int64_t axis) {
  auto product = dyn_cast<BinaryOp>(use.getOwner());
  return product && product.getKind() == BinaryKind::mul &&
         getEffectiveRole(product) == QuantRole::Observed &&
         getRank(product) == getRank(use.get()) &&
         getShape(product)[axis] == getShape(use.get())[axis];
}

static ChannelPath::Tensor describeResult(Operation *op, int64_t axis,
                                          std::optional<size_t> source) {
  bool isObserved = getEffectiveRole(op) == QuantRole::Observed;
  Operation *before = source ? op->getOperand(0).getDefiningOp() : nullptr;
  return {.channels = {op->getResult(0), axis},
          .source = source,
          .isRounded = isObserved
                           ? !getFusedUser(op)
                           : isa<ClampOp>(op) && getFusedUser(before) == op,
          .isAverage = isObserved && isa<PoolOp, AdaptivePoolOp, ReduceOp>(op)};
}

/// Adds to `path` what `use` makes of the tensor at `index`. Returns false if
/// the path cannot be scaled.
static bool followUse(ChannelPath &path, size_t index, OpOperand &use,
                      bool mayCross) {
  Operation *user = use.getOwner();
  int64_t axis = path.tensors[index].channels.second;
  WeightedOpInterface reader = getScalableOp(user);
  if (reader && reader.getChannelAxis() == axis) {
    path.readers.push_back({reader, index});
    return true;
  }
  if (std::optional<int64_t> next = followChannels(user, axis)) {
    path.tensors.push_back(describeResult(user, *next, index));
    if (auto clamp = dyn_cast<ClampOp>(user))
      for (double bound : {-clamp.getLowerBound(), clamp.getUpperBound()})
        if (bound != 0 && std::isfinite(bound))
          path.cuts.push_back({{clamp, *next}, bound});
    return true;
  }
  if (!mayCross)
    return false;

  if (isFactorOfProduct(use, axis)) {
    // A product of two of the path's tensors would take each factor twice.
    if (llvm::any_of(path.tensors, [&](const ChannelPath::Tensor &tensor) {
          return tensor.channels.first == user->getResult(0);
        }))
      return false;
    path.tensors.push_back(describeResult(user, axis, index));
    path.tensors.back().isProduct = true;
    return true;
  }
  // Two paths can share what follows a product, and a gate serves only one.
  bool isShared = false;
  for (std::optional<size_t> at = index; at; at = path.tensors[*at].source)
    isShared |= path.tensors[*at].isProduct;
  if (std::optional<Gate> gate = isShared ? std::nullopt : Gate::of(user)) {
    path.tensors.push_back(describeResult(user, axis, index));
    path.tensors.back().gate = gate;
    return true;
  }
  path.tensors[index].branches.push_back(&use);
  return true;
}

std::optional<ChannelPath> ChannelPath::startingAt(Operation *producer,
                                                   bool mayCross) {
  auto norm = dyn_cast<NormalizeOp>(producer);
  bool isNorm =
      norm && getEffectiveRole(norm) != QuantRole::None && getRank(norm) > 0 &&
      llvm::all_of(norm.getOperands().drop_front(), [&](Value value) {
        return isStored(value) && getRank(value) > 0 &&
               countElements(getShape(value)) == getShape(value).back() &&
               getShape(value).back() == getShape(norm).back();
      });
  WeightedOpInterface weighted = getScalableOp(producer);
  // With one scale for the weight, a factor would cost the other channels.
  if (!isNorm && !(weighted && getScheme(producer).perChannel))
    return std::nullopt;
  if (!hasStaticShape(producer->getResult(0)))
    return std::nullopt;

  int64_t axis = isNorm ? getRank(norm) - 1 : weighted.getChannelAxis();
  ChannelPath path{producer, {describeResult(producer, axis, std::nullopt)}};
  for (size_t index = 0; index < path.tensors.size(); ++index)
    for (OpOperand &use : path.tensors[index].channels.first.getUses())
      if (!followUse(path, index, use, mayCross))
        return std::nullopt;
  return path.readers.empty() ? std::nullopt : std::optional(path);
}

bool ChannelPath::isPlain() const {
  return countAddedPasses() == 0 &&
         llvm::none_of(tensors, std::mem_fn(&Tensor::isProduct));
}

bool ChannelPath::contains(Channels channels) const {
  return llvm::any_of(tensors, [&](const Tensor &tensor) {
    return tensor.channels == channels;
  });
}

int64_t ChannelPath::countAddedPasses() const {
  int64_t passes = 0;
  for (const Tensor &tensor : tensors) {
    if (tensor.gate)
      passes += tensor.gate->slope == 1 ? 2 : 3;
    passes += !tensor.branches.empty();
  }
  return passes;
}

Channels ChannelPath::getTensor() const {
  bool isClamped =
      producer->hasOneUse() && isa<ClampOp>(*producer->user_begin());
  return tensors[isClamped ? 1 : 0].channels;
}

double ChannelPath::roundFactor(double factor) const {
  // The inverses are a stored tensor, whose 8 bits span 0 to 1.
  static constexpr double kSteps = 255;
  return countAddedPasses() == 0 ? factor : kSteps / std::ceil(kSteps / factor);
}

/// Builds ops after `value`, with the location and the rule of `layer`.
static Value buildAfter(Value value, Operation *layer,
                        function_ref<Value(GraphBuilder &)> build) {
  Operation *previous = value.getDefiningOp(), *next = previous->getNextNode();
  OpBuilder builder(next);
  GraphBuilder graph(builder, layer->getLoc());
  Value result = build(graph);
  for (Operation *op = previous->getNextNode(); op != next;
       op = op->getNextNode())
    if (!isStoredOp(op))
      for (StringRef mark : {kSchemeMark, kRuleMark})
        if (Attribute attribute = layer->getDiscardableAttr(mark))
          op->setDiscardableAttr(mark, attribute);
  return result;
}

static Value undoFactors(GraphBuilder &graph, Value raised, int64_t axis,
                         ArrayRef<double> factors) {
  Shape shape(getRank(raised), 1);
  shape[axis] = factors.size();
  auto inverses = llvm::map_to_vector(
      factors, [](double factor) { return float(1 / factor); });
  return graph.binary(
      BinaryKind::mul, raised,
      graph.constant(HostTensor::copyOf<float>(shape, inverses), "inverses"));
}

/// Adds the ops by which `tensor` and its branches bear the factors.
static void addCrossingOps(const ChannelPath::Tensor &tensor,
                           ArrayRef<double> factors, double floor) {
  int64_t axis = tensor.channels.second;
  if (tensor.gate) {
    Operation *activation = tensor.gate->activation;
    Value result = activation->getResult(0);
    result.replaceAllUsesWith(
        buildAfter(result, activation, [&](GraphBuilder &graph) {
          Value raised = activation->getOperand(0);
          // Without the cut, codes would go to where the gate is shut.
          if (std::isfinite(floor))
            raised = graph.clamp(raised, floor, std::nullopt);
          return tensor.gate->build(graph, raised,
                                    undoFactors(graph, raised, axis, factors));
        }));
    activation->erase();
  }
  // Another path through the same product may have put its own op in between.
  DenseMap<Value, Value> restored;
  for (OpOperand *use : tensor.branches) {
    Value raised = use->get();
    Value &plain = restored[raised];
    if (!plain)
      plain =
          buildAfter(raised, raised.getDefiningOp(), [&](GraphBuilder &graph) {
            return undoFactors(graph, raised, axis, factors);
          });
    use->set(plain);
  }
}

void ChannelPath::scale(ArrayRef<double> factors, double floor) const {
  if (auto norm = dyn_cast<NormalizeOp>(producer); norm && !norm.getWeight()) {
    OpBuilder builder(norm);
    norm.getWeightMutable().assign(
        GraphBuilder(builder, norm.getLoc())
            .constant(HostTensor::filled(DType::F32, factors.size(), 1),
                      "gain"));
  }
  for (OpOperand &operand : producer->getOpOperands().drop_front()) {
    HostTensor values = copyStored(operand.get());
    MutableArrayRef<float> all = values.mutableValues<float>();
    size_t length = all.size() / factors.size();
    for (auto [channel, factor] : llvm::enumerate(factors))
      for (float &value : all.slice(channel * length, length))
        value *= float(factor);
    replaceStored(operand, values);
  }
  for (auto [reader, input] : readers) {
    HostTensor weights = copyStored(reader.getWeight());
    reader.forEachKernel(
        weights.mutableValues<float>(),
        [&](int64_t, int64_t channel, MutableArrayRef<float> taps) {
          for (float &tap : taps)
            tap /= float(factors[channel]);
        });
    replaceStored(reader.getWeightOperand(), weights);
  }
  for (const Tensor &tensor : tensors)
    addCrossingOps(tensor, factors, floor);
}

bool turnHardsigmoidsIntoClamps(func::FuncOp function) {
  bool changed = false;
  for (UnaryOp gate : llvm::make_early_inc_range(function.getOps<UnaryOp>())) {
    Value input = gate.getInput();
    if (gate.getKind() != UnaryKind::hardsigmoid || !input.hasOneUse() ||
        !input.getDefiningOp() || getEffectiveRole(gate) == QuantRole::None)
      continue;
    WeightedOpInterface producer = getScalableOp(input.getDefiningOp());
    if (!producer)
      continue;
    HostTensor weights = copyStored(producer.getWeight());
    HostTensor bias =
        producer.getBias()
            ? copyStored(producer.getBias())
            : HostTensor::filled(DType::F32, weights.getDim(0), 0);
    for (float &weight : weights.mutableValues<float>())
      weight /= 6;
    for (float &term : bias.mutableValues<float>())
      term = term / 6 + 0.5F;
    replaceStored(producer.getWeightOperand(), weights);
    producer.setStoredBias(bias);
    gate.replaceAllUsesWith(buildAfter(input, gate, [&](GraphBuilder &graph) {
      return graph.clamp(input, 0, 1);
    }));
    gate.erase();
    changed = true;
  }
  return changed;
}

} // namespace mlir::armedge
