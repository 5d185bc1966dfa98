// A few channels of a transformer's feed-forward block are many times as wide
// as the rest. As layers apart, they leave the others their codes.

#include "Equalization/ChannelStatistics.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Simulation.h"
#include "armedge/Kernels/Movement.h"
#include "armedge/Quantization/Assignment.h"
#include "armedge/Quantization/Passes.h"
#include "armedge/Target/CostModel.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_SPLITOUTLIERSPASS
#include "armedge/Quantization/Passes.h.inc"

namespace {

/// Two layers, and the functions of each element between them.
struct FeedForward {
  static std::optional<FeedForward> startingAt(WeightedOpInterface first);

  Value getHidden() { return last.getInput(); }

  WeightedOpInterface first, last;
  SmallVector<Operation *, 1> activations;
};

bool canLoseChannels(WeightedOpInterface op) {
  return op && !op.getTransposed() && op.getGroups() == 1 &&
         getEffectiveRole(op) != QuantRole::None &&
         !op->hasAttr(kWeightTypeMark) && !op->hasAttr(kApartMark) &&
         !getScheme(op).isSparse && op.getWeight().hasOneUse() &&
         llvm::all_of(op->getOperands().drop_front(), isStored);
}

std::optional<FeedForward> FeedForward::startingAt(WeightedOpInterface first) {
  // With fewer channels, the added ops would cost more than 16 bits do.
  static constexpr int64_t kLeastChannels = 16 * kConvChannelBlock;
  if (!canLoseChannels(first) || first.getNumOutputChannels() < kLeastChannels)
    return std::nullopt;
  FeedForward block{first};
  for (Value value = first.getResult(); value.hasOneUse() && !block.last;) {
    Operation *user = *value.user_begin();
    if (isa<UnaryOp, PointwiseOp, ClampOp>(user) &&
        getEffectiveRole(user) != QuantRole::None) {
      block.activations.push_back(user);
      value = user->getResult(0);
    } else if (user->getName() == first->getName()) {
      block.last = cast<WeightedOpInterface>(user);
    } else {
      break;
    }
  }
  // Equalization does the same through a clamp, for nothing.
  if (!canLoseChannels(block.last) ||
      llvm::all_of(block.activations, llvm::IsaPred<ClampOp>))
    return std::nullopt;
  return block;
}

/// The channels in two lists, the outliers second. None if there are none.
std::optional<std::array<SmallVector<int64_t>, 2>>
separateChannels(const ChannelStatistics &statistics) {
  static constexpr double kLeastRatio = 2;
  auto getReach = [&](int64_t channel) {
    return statistics.channels[channel].reach;
  };
  auto usual = llvm::to_vector(llvm::seq<int64_t>(statistics.channels.size()));
  std::ranges::stable_sort(usual, {}, getReach);
  SmallVector<int64_t> outliers(ArrayRef(usual).take_back(kConvChannelBlock));
  usual.pop_back_n(kConvChannelBlock);
  if (!(getReach(outliers.back()) > kLeastRatio * getReach(usual.back())))
    return std::nullopt;
  llvm::sort(usual);
  llvm::sort(outliers);
  return std::array{usual, outliers};
}

Value takeChannels(Value stored, int64_t axis, ArrayRef<int64_t> channels,
                   StringRef suffix, GraphBuilder &graph) {
  return graph.constant(takeSlices(getStoredValues(stored), axis, channels),
                        stored.getDefiningOp<ParameterOp>().getName() + suffix);
}

void setApart(Operation *op, int64_t activationBits) {
  Builder builder(op);
  op->setDiscardableAttr(kSchemeMark,
                         builder.getStringAttr(Scheme{activationBits}.str()));
  op->setDiscardableAttr(kApartMark, builder.getUnitAttr());
}

/// Builds the block anew, with only these hidden `channels`.
Value rebuildBlock(FeedForward block, ArrayRef<int64_t> channels,
                   bool areOutliers, GraphBuilder &graph) {
  StringRef suffix = areOutliers ? ".outliers" : "";
  Shape shape(getShape(block.getHidden()));
  shape[block.first.getChannelAxis()] = int64_t(channels.size());
  Type type = cast<ShapedType>(block.getHidden().getType()).clone(shape);

  SmallVector<Value> operands(block.first->getOperands());
  for (Value &stored : llvm::drop_begin(operands))
    stored = takeChannels(stored, 0, channels, suffix, graph);
  SmallVector<Operation *> ops{
      clone(graph.builder, &*block.first, type, operands)};
  for (Operation *activation : block.activations)
    ops.push_back(
        clone(graph.builder, activation, type, ops.back()->getResults()));
  operands = {ops.back()->getResult(0),
              takeChannels(block.last.getWeight(), 1, channels, suffix, graph)};
  if (block.last.getBias() && !areOutliers)
    operands.push_back(block.last.getBias());
  ops.push_back(clone(graph.builder, &*block.last, block.last->getResultTypes(),
                      operands));
  // The first one reads what its twin does, which then needs no second copy.
  if (areOutliers)
    for (Operation *op : ops)
      setApart(op, op == ops.front() ? getScheme(op).activationBits : 16);
  return ops.back()->getResult(0);
}

/// An output takes the width of the op that computes it, unless it has its own.
void keepOutputWidths(Value value, const Scheme &scheme) {
  for (OpOperand &use : value.getUses()) {
    Operation *user = use.getOwner();
    auto function = user->getParentOfType<func::FuncOp>();
    unsigned index = use.getOperandNumber();
    if (getEffectiveRole(user) == QuantRole::Shared)
      keepOutputWidths(user->getResult(0), scheme);
    else if (isa<func::ReturnOp>(user) &&
             index < Signature(function).getOutputs().size() &&
             !function.getResultAttr(index, kSchemeMark) &&
             !function.getResultAttr(index, kKeepFloatMark))
      function.setResultAttr(index, kSchemeMark,
                             StringAttr::get(user->getContext(), scheme.str()));
  }
}

void splitBlock(FeedForward block, ArrayRef<int64_t> usual,
                ArrayRef<int64_t> outliers) {
  OpBuilder builder(block.last);
  GraphBuilder graph(builder, block.last.getLoc());
  Value most = rebuildBlock(block, usual, /*areOutliers=*/false, graph);
  Value rest = rebuildBlock(block, outliers, /*areOutliers=*/true, graph);
  Value sum = graph.binary(BinaryKind::add, most, rest);
  setApart(sum.getDefiningOp(), 16);
  block.last.getResult().replaceAllUsesWith(sum);
  keepOutputWidths(sum, getScheme(block.last));
}

struct SplitOutliersPass
    : ReportingPass<impl::SplitOutliersPassBase<SplitOutliersPass>> {
  using ReportingPass::ReportingPass;

  Error measure(func::FuncOp function, const DenseMap<Value, int64_t> &axes,
                DenseMap<Value, ChannelStatistics> &statistics) {
    // An outlier shows in nearly every sample.
    static constexpr size_t kSamples = 8;
    Expected<Simulation> simulation = Simulation::open(function, samples);
    if (!simulation)
      return simulation.takeError();
    auto tap = [&](Value value, const HostTensor &tensor) -> OrderedStep {
      if (!axes.contains(value))
        return {};
      return [&, value, seen = ChannelStatistics::of(tensor, axes.at(value))] {
        statistics[value].merge(seen);
        return Error::success();
      };
    };
    return simulation->stream("Finding outliers", kSamples, tap);
  }

  FailureOr<Change> transform() override {
    if (samples.empty() ||
        !usesStrongMethod(getOperation(), kOutliersMark, /*byDefault=*/false))
      return Change::Unchanged;
    func::FuncOp function = getFunctionToQuantize(getOperation());
    if (!function || !function.getOps<ObserveOp>().empty())
      return Change::Unchanged;
    std::vector<FeedForward> blocks;
    DenseMap<Value, int64_t> axes;
    for (auto op : function.getOps<WeightedOpInterface>())
      if (std::optional<FeedForward> block = FeedForward::startingAt(op)) {
        blocks.push_back(*block);
        axes[block->getHidden()] = op.getChannelAxis();
      }
    if (blocks.empty())
      return Change::Unchanged;
    DenseMap<Value, ChannelStatistics> statistics;
    if (Error error = measure(function, axes, statistics))
      return emitError(UnknownLoc::get(&getContext()),
                       toString(std::move(error)));

    // A layer that ends one block may start the next, and is split only once.
    DenseSet<Operation *> replaced;
    for (FeedForward &block : blocks) {
      auto parts = separateChannels(statistics.at(block.getHidden()));
      if (!parts || replaced.contains(block.first))
        continue;
      splitBlock(block, (*parts)[0], (*parts)[1]);
      replaced.insert(block.last);
    }
    return changedIf(!replaced.empty());
  }
};

} // namespace

} // namespace mlir::armedge
