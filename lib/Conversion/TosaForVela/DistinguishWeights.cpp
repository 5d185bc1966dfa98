#include "Recipes/TosaExpr.h"
#include "TosaForVela/Utils/Workaround.h"

namespace mlir::armedge {

#define GEN_PASS_DEF_DISTINGUISHWEIGHTSPASS
#include "armedge/Conversion/Passes.h.inc"

namespace vela {
namespace {

bool isStoredConstant(Value value) {
  return value.getDefiningOp<tosa::ConstOp>();
}

/// The constant may have any width.
SmallVector<int64_t> getIntegers(Value constant) {
  ElementsAttr values = constant.getDefiningOp<tosa::ConstOp>().getValues();
  if (auto dense = dyn_cast<DenseIntElementsAttr>(values))
    return llvm::map_to_vector(
        dense, [](const APInt &number) { return number.getSExtValue(); });
  HostTensor wide = getConstantData(constant).cast(DType::I64);
  return SmallVector<int64_t>(wide.values<int64_t>());
}

bool areEqualConstants(Value lhs, Value rhs) {
  if (lhs.getType() != rhs.getType())
    return false;
  ElementsAttr left = lhs.getDefiningOp<tosa::ConstOp>().getValues();
  ElementsAttr right = rhs.getDefiningOp<tosa::ConstOp>().getValues();
  if (left == right)
    return true;
  if (isa<DenseElementsAttr>(left) && isa<DenseElementsAttr>(right))
    return false;
  return getIntegers(lhs) == getIntegers(rhs);
}

/// `constant` with `count` more slices along its first axis, which begin with
/// `first` and are otherwise 0.
Value lengthen(Rebuilder &tosa, Value constant, int64_t count,
               ArrayRef<int64_t> first) {
  Shape shape(getShape(constant));
  shape.front() += count;
  SmallVector<int64_t> numbers = getIntegers(constant);
  numbers.append(first.begin(), first.end());
  numbers.resize(countElements(shape));
  return tosa.constant(HostTensor::copyOf<int64_t>(shape, numbers),
                       getElementTypeOrSelf(constant));
}

/// A convolution of constants, with the RESCALE that alone reads it, if any.
struct ScaledConvolution {
  static std::optional<ScaledConvolution> of(Operation *op) {
    if (!isa<tosa::Conv2DOp, tosa::DepthwiseConv2DOp>(op) || op->use_empty() ||
        !isStoredConstant(op->getOperand(1)) ||
        !isStoredConstant(op->getOperand(2)))
      return std::nullopt;
    auto rescale = dyn_cast<tosa::RescaleOp>(*op->user_begin());
    if (!rescale || !op->hasOneUse())
      return ScaledConvolution{op, nullptr};
    if (rescale->use_empty() || !isStoredConstant(rescale.getMultiplier()) ||
        !isStoredConstant(rescale.getShift()))
      return std::nullopt;
    return ScaledConvolution{op, rescale};
  }

  /// Whether Vela's cache would give this the bias of `other`.
  bool isMistakenFor(const ScaledConvolution &other) const {
    auto agree = [](Operation *lhs, Operation *rhs, unsigned operand) {
      return areEqualConstants(lhs->getOperand(operand),
                               rhs->getOperand(operand));
    };
    bool scalesAgree = rescale && other.rescale
                           ? agree(rescale, other.rescale, 1) &&
                                 agree(rescale, other.rescale, 2)
                           : rescale == other.rescale;
    return scalesAgree && !agree(op, other.op, 2) && agree(op, other.op, 1);
  }

  Operation *op;
  Operation *rescale;
};

/// A row of zeros reads more padding, and adds nothing.
void addKernelRow(tosa::DepthwiseConv2DOp op, Rebuilder &tosa) {
  Value weights = lengthen(tosa, op.getWeight(), 1, {});
  SmallVector<int64_t> pad(op.getPad());
  pad[1] += op.getDilation()[0];
  tosa.rewriter.modifyOpInPlace(op, [&] {
    op.getWeightMutable().set(weights);
    op.setPad(pad);
  });
}

/// The new channel's weights spell `serial`, and a slice drops its result.
Value addChannel(const ScaledConvolution &given, int64_t serial,
                 Rebuilder &tosa) {
  constexpr int64_t kInt4Radix = 8;
  SmallVector<int64_t> digits;
  for (; serial > 0; serial /= kInt4Radix)
    digits.push_back(serial % kInt4Radix);
  Value weights = given.op->getOperand(1);
  int64_t length = countElements(getShape(weights).drop_front());
  int64_t added = llvm::divideCeil(digits.size(), length);
  ArrayRef<int64_t> shape = getShape(given.op->getResult(0));
  auto forEachChannel = [&](Value constant) {
    if (countElements(getShape(constant)) != shape.back())
      return constant;
    return lengthen(tosa, constant, added,
                    Shape(added, getIntegers(constant).front()));
  };
  Shape wider(shape);
  wider.back() += added;
  Value result = tosa.cloneWith(given.op,
                                {given.op->getOperand(0),
                                 lengthen(tosa, weights, added, digits),
                                 forEachChannel(given.op->getOperand(2))},
                                wider);
  if (auto rescale = cast_if_present<tosa::RescaleOp>(given.rescale))
    result =
        rescale.getPerChannel()
            ? tosa.cloneWith(rescale,
                             {result, forEachChannel(rescale.getMultiplier()),
                              forEachChannel(rescale.getShift())},
                             wider)
            : tosa.cloneWith(rescale, result, wider);
  return tosa.slice(result, Shape(shape.size(), 0), shape);
}

LogicalResult distinguishWeights(Operation *op, Rebuilder &tosa) {
  std::optional<ScaledConvolution> convolution = ScaledConvolution::of(op);
  if (!convolution)
    return failure();
  int64_t serial = 0;
  bool isMistaken = false;
  for (Operation *before = op->getPrevNode(); before;
       before = before->getPrevNode()) {
    if (before->getName() != op->getName())
      continue;
    ++serial;
    if (isMistaken ||
        before->getOperand(1).getType() != op->getOperand(1).getType())
      continue;
    std::optional<ScaledConvolution> other = ScaledConvolution::of(before);
    isMistaken = other && convolution->isMistakenFor(*other);
  }
  if (!isMistaken)
    return tosa.decline("keeps its bias");

  if (auto depthwise = dyn_cast<tosa::DepthwiseConv2DOp>(op)) {
    addKernelRow(depthwise, tosa);
    return success();
  }
  Operation *last = convolution->rescale ? convolution->rescale : op;
  if (getBits(last->getResult(0)) > 32)
    return tosa.decline("has no result to slice");
  tosa.moveBefore(last);
  tosa.rewriter.replaceAllUsesWith(last->getResult(0),
                                   addChannel(*convolution, serial, tosa));
  return success();
}

/// Whether one sweep shows that no convolution is mistaken for another. The
/// rewrite compares all pairs, of which a long sequence has too many.
bool areAllDistinct(ModuleOp module) {
  auto getValues = [](Operation *op, unsigned operand) -> Attribute {
    if (!op)
      return nullptr;
    return op->getOperand(operand).getDefiningOp<tosa::ConstOp>().getValues();
  };
  DenseMap<std::tuple<Attribute, Attribute, Attribute>, Attribute> biases;
  auto visit = [&](Operation *op) {
    std::optional<ScaledConvolution> convolution = ScaledConvolution::of(op);
    if (!convolution)
      return WalkResult::advance();
    std::array key{getValues(op, 1), getValues(convolution->rescale, 1),
                   getValues(convolution->rescale, 2)};
    Attribute bias = getValues(op, 2);
    // Only dense attributes are the same wherever their numbers are.
    bool isDistinct =
        llvm::all_of(key,
                     [](Attribute values) {
                       return !values || isa<DenseElementsAttr>(values);
                     }) &&
        biases.try_emplace({key[0], key[1], key[2]}, bias).first->second ==
            bias;
    return isDistinct ? WalkResult::advance() : WalkResult::interrupt();
  };
  return !module.walk(visit).wasInterrupted();
}

struct DistinguishWeightsPass
    : WorkaroundPass<impl::DistinguishWeightsPassBase<DistinguishWeightsPass>,
                     distinguishWeights> {
  using WorkaroundPass::WorkaroundPass;

  FailureOr<Change> transform() override {
    if (areAllDistinct(getOperation()))
      return Change::Unchanged;
    return WorkaroundPass::transform();
  }
};

} // namespace
} // namespace vela

} // namespace mlir::armedge
