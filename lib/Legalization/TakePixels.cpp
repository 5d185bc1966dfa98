// Lets a model read a camera's pixels as they are.

#include "Utils/AffineFolding.h"
#include "Utils/PixelRequests.h"
#include "armedge/Dialect/GraphBuilder.h"
#include "armedge/Dialect/PixelInput.h"
#include "armedge/Dialect/Scheme.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Fitting/Passes.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <cmath>
#include <numeric>

namespace mlir::armedge {

#define GEN_PASS_DEF_TAKEPIXELSPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

/// The zero point with which every NPU reads uint8 as fast as int8.
constexpr int64_t kMiddlePixel = 128;

/// The ops in a row that only rearrange an image, or scale and shift its
/// channels. `end` holds `pixel * factor + offset`.
class PixelPath {
public:
  PixelPath(BlockArgument input, const std::optional<PixelScaling> &scaling)
      : end(input), input(input) {
    if (scaling) {
      ChannelAffine first(scaling->means.size());
      for (size_t channel : llvm::seq(scaling->means.size())) {
        first.factors[channel] =
            1 / (PixelScaling::kWhite * scaling->stds[channel]);
        first.offsets[channel] = scaling->fromPixel(0, channel);
      }
      append(first, scaling->axis);
    }
    while (end.hasOneUse() && follow(*end.user_begin()))
      end = end.user_begin()->getResult(0);
  }

  /// Whether the pixels become floats for a layer, or differ by channel.
  bool isWorthTaking() const {
    return isFloatTensor(end.getType()) &&
           (axis ||
            llvm::any_of(end.getUsers(), llvm::IsaPred<ConvOp, LinearOp>));
  }

  /// Makes the input hold `pixel - zeroPoint`, and returns that zero point.
  int64_t rewrite();

private:
  bool follow(Operation *op);
  bool followReshape(Value result);
  bool followBinary(BinaryOp op);
  bool append(const ChannelAffine &next, int64_t along);

  std::optional<int64_t> findZeroPointForWeights() const;
  ChannelAffine getAffine(int64_t channels, int64_t zeroPoint) const;
  void normalizeByConvolution(Location location, Attribute scheme);

  Value end;
  BlockArgument input;
  SmallVector<Operation *> views, arithmetic;
  /// It has one entry, unless it varies along `axis` of `end`.
  ChannelAffine affine{1};
  std::optional<int64_t> axis;
};

bool PixelPath::append(const ChannelAffine &next, int64_t along) {
  bool varies =
      !llvm::all_equal(next.factors) || !llvm::all_equal(next.offsets);
  if (varies && axis && axis != along)
    return false;
  ChannelAffine both =
      getAffine(int64_t((varies ? next : affine).factors.size()), 0);
  for (size_t channel : llvm::seq(both.factors.size())) {
    size_t own = varies ? channel : 0;
    both.factors[channel] *= next.factors[own];
    both.offsets[channel] =
        both.offsets[channel] * next.factors[own] + next.offsets[own];
  }
  if (!allFinite(both.offsets) || !llvm::all_of(both.factors, [](float factor) {
        return std::isnormal(factor);
      }))
    return false;
  affine = std::move(both);
  axis = varies ? along : axis;
  return true;
}

bool PixelPath::followReshape(Value result) {
  ArrayRef<int64_t> from = getShape(end), to = getShape(result);
  if (to.size() < 3 || to.size() > 5)
    return !axis && llvm::all_of(result.getUsers(), [](Operation *user) {
      return isa<LinearOp>(user) && getFoldableOp(user) &&
             !hasObservedWeight(cast<LinearOp>(user));
    });
  if (!axis)
    return true;
  for (auto [index, size] : llvm::enumerate(to))
    if (size == from[*axis] && countElements(to.drop_front(index)) ==
                                   countElements(from.drop_front(*axis))) {
      axis = index;
      return true;
    }
  return false;
}

bool PixelPath::followBinary(BinaryOp op) {
  if (!op.isAddSubOrMul() || op.getType() != end.getType())
    return false;
  bool isImageFirst = op.getLhs() == end;
  for (int64_t along : llvm::seq(getRank(end))) {
    auto values = getChannelValues(op.getOperand(isImageFirst ? 1 : 0),
                                   getShape(end), along);
    if (values)
      return append(getBinaryAffine(op, isImageFirst, *values), along);
  }
  return false;
}

bool PixelPath::follow(Operation *op) {
  if (op->getNumResults() != 1 || op->hasAttr(kKeepFloatMark) ||
      !hasStaticShape(op->getResult(0)))
    return false;
  if (auto permute = dyn_cast<PermuteOp>(op)) {
    if (axis)
      axis = invertPermutationVector(permute.getOrder())[*axis];
    views.push_back(op);
    return true;
  }
  if (isa<ReshapeOp>(op) && followReshape(op->getResult(0))) {
    views.push_back(op);
    return true;
  }
  if (!isFloatTensor(op->getResult(0).getType()))
    return false;
  bool isFollowed = isa<CastOp>(op);
  if (auto binary = dyn_cast<BinaryOp>(op))
    isFollowed = followBinary(binary);
  else if (auto norm = dyn_cast<BatchNormOp>(op))
    if (std::optional<ChannelAffine> own = getChannelAffine(norm))
      isFollowed = append(*own, 1);
  if (isFollowed)
    arithmetic.push_back(op);
  return isFollowed;
}

/// What takes `pixel - zeroPoint` to `end`.
ChannelAffine PixelPath::getAffine(int64_t channels, int64_t zeroPoint) const {
  ChannelAffine result(channels);
  for (int64_t channel : llvm::seq(channels)) {
    result.factors[channel] = affine.factors[axis ? channel : 0];
    result.offsets[channel] = affine.offsets[axis ? channel : 0] +
                              result.factors[channel] * double(zeroPoint);
  }
  return result;
}

/// Nothing unless the weights of all readers can do the arithmetic. The NPU
/// pads all channels with the zero point, which must then stand for 0 in each.
std::optional<int64_t> PixelPath::findZeroPointForWeights() const {
  bool isPadded = false;
  for (OpOperand &use : end.getUses()) {
    WeightedOpInterface op = getFoldableOp(use.getOwner());
    if (!op || use.getOperandNumber() != 0 || hasObservedWeight(op) ||
        op.getTransposed() || (axis && axis != op.getChannelAxis()))
      return std::nullopt;
    if (auto conv = dyn_cast<ConvOp>(use.getOwner()))
      for (ArrayRef<int64_t> pad : {conv.getPadBefore(), conv.getPadAfter()})
        isPadded |= llvm::any_of(pad, [](int64_t size) { return size > 0; });
  }
  if (!isPadded)
    return kMiddlePixel;
  // Of two pixels that are equally near, the middle one is the faster.
  double first = -affine.offsets.front() / affine.factors.front();
  double nearest = std::clamp(std::round(first + 1e-3), 0.0, 255.0);
  for (auto [factor, offset] : llvm::zip_equal(affine.factors, affine.offsets))
    if (std::abs(nearest + offset / factor) > 0.502)
      return std::nullopt;
  // A U85 takes longer to change the zero point than to normalize.
  if (int64_t(nearest) != kMiddlePixel &&
      getTarget(input.getOwner()->getParentOp()).family == TargetFamily::U85)
    return std::nullopt;
  return int64_t(nearest);
}

/// A depthwise convolution does it in one pass, and leaves true zeros to pad.
void PixelPath::normalizeByConvolution(Location location, Attribute scheme) {
  auto uses = llvm::to_vector(llvm::make_pointer_range(end.getUses()));
  OpBuilder builder(end.getContext());
  builder.setInsertionPointAfterValue(end);
  GraphBuilder graph(builder, location);
  bool addsBatch = getRank(end) == 3;
  Value image = addsBatch ? graph.unsqueeze(end, 0) : end;
  ArrayRef<int64_t> shape = getShape(image);
  auto rank = int64_t(shape.size());
  int64_t along = shape[1] <= shape.back() ? 1 : rank - 1;
  if (axis)
    along = *axis + addsBatch;
  Shape order(rank);
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + along);
  order.insert(order.begin() + 1, along);

  int64_t channels = shape[along];
  ChannelAffine own = getAffine(channels, kMiddlePixel);
  Shape kernel(rank, 1), ones(rank - 2, 1), zeros(rank - 2, 0);
  kernel.front() = channels;
  Value weight = graph.constant(
      HostTensor::copyOf<double>(kernel, own.factors).cast(DType::F32),
      "pixels.weight");
  Value bias = graph.constant(
      HostTensor::copyOf<double>(channels, own.offsets).cast(DType::F32),
      "pixels.bias");
  if (along != 1)
    image = graph.permute(image, order);
  image = graph.create<ConvOp>(builder.getF32Type(), image, weight, bias, ones,
                               ones, zeros, zeros, channels,
                               /*transposed=*/false);
  if (scheme)
    image.getDefiningOp()->setDiscardableAttr(kSchemeMark, scheme);
  if (along != 1)
    image = graph.permute(image, invertPermutationVector(order));
  if (addsBatch)
    image = graph.squeeze(image, 0);
  for (OpOperand *use : uses)
    use->set(image);
}

int64_t PixelPath::rewrite() {
  // Rules name the user's layers, so the new op counts as part of one.
  Operation *layer = !arithmetic.empty() ? arithmetic.back()
                     : end.use_empty()   ? input.getOwner()->getParentOp()
                                         : *end.user_begin();
  Location location = layer->getLoc();
  Attribute scheme = layer->getDiscardableAttr(kSchemeMark);
  for (Operation *op : arithmetic) {
    Value image = *llvm::find_if_not(op->getOperands(), isStored);
    end = end == op->getResult(0) ? image : end;
    op->getResult(0).replaceAllUsesWith(image);
    op->erase();
  }
  auto makeFloat = [](Value value) {
    value.setType(cast<RankedTensorType>(value.getType())
                      .clone(Float32Type::get(value.getContext())));
  };
  makeFloat(input);
  for (Operation *view : views) {
    makeFloat(view->getResult(0));
    view->removeDiscardableAttr(kSchemeMark);
  }

  std::optional<int64_t> zeroPoint = findZeroPointForWeights();
  if (!zeroPoint) {
    normalizeByConvolution(location, scheme);
    return kMiddlePixel;
  }
  PatternRewriter rewriter(end.getContext());
  for (Operation *user : llvm::to_vector(end.getUsers())) {
    auto op = cast<WeightedOpInterface>(user);
    absorbInputAffine(op,
                      getAffine(getShape(end)[op.getChannelAxis()], *zeroPoint),
                      rewriter);
  }
  return *zeroPoint;
}

bool holdsPixels(BlockArgument input) {
  return isModelTensor(input.getType()) && hasStaticShape(input) &&
         getRealDType(input.getType()) == DType::U8 && getRank(input) >= 3 &&
         getRank(input) <= 5 && countElements(getShape(input)) > 0;
}

struct TakePixelsPass
    : ReportingPass<impl::TakePixelsPassBase<TakePixelsPass>> {
  using ReportingPass::ReportingPass;

  Expected<PixelRequests> readRequests(func::FuncOp entry) {
    if (const Target &target = getTarget(entry); !target.isQuantized())
      return makeError("{0} quantizes nothing, so it takes no pixels; leave "
                       "out --input-mean and --input-std",
                       target.name);
    Expected<PixelRequests> requests = matchPixelRequests(*means, *stds, entry);
    if (!requests)
      return requests;
    for (const auto &[index, scaling] : *requests)
      if (entry.getArgAttr(index, kPixelsMark))
        return makeError("input '{0}' takes pixels already; leave out "
                         "--input-mean and --input-std",
                         getInputName(entry, index));
    if (Error error = checkPixelRequests(*requests, entry, samples))
      return error;
    return requests;
  }

  FailureOr<Change> transform() override {
    func::FuncOp entry = getEntryFunction(getOperation());
    if (!entry || !entry.getBody().hasOneBlock())
      return Change::Unchanged;
    PixelRequests requests;
    if (!means.empty() || !stds.empty())
      if (Error error = readRequests(entry).moveInto(requests))
        return emitError(UnknownLoc::get(&getContext()),
                         toString(std::move(error)));
    if (!getTarget(entry).isQuantized())
      return Change::Unchanged;

    bool changed = false;
    for (BlockArgument input : Signature(entry).getInputs()) {
      PixelInput pixels;
      if (auto found = requests.find(input.getArgNumber());
          found != requests.end())
        pixels.scaling = found->second;
      else if (!holdsPixels(input))
        continue;
      PixelPath path(input, pixels.scaling);
      if (!pixels.scaling && !path.isWorthTaking())
        continue;
      pixels.zeroPoint = path.rewrite();
      pixels.markOn(entry, input.getArgNumber());
      changed = true;
    }
    if (changed)
      updateSignature(entry);
    return changedIf(changed);
  }
};

} // namespace

} // namespace mlir::armedge
