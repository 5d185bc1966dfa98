#include "armedge/Measure/OutputParts.h"
#include "armedge/Dialect/Layer.h"
#include "armedge/Dialect/Ops.h"
#include "armedge/Dialect/Signature.h"
#include "armedge/Execution/Evaluator.h"
#include "armedge/Quantization/Assignment.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::armedge {

using Kind = OutputPart::Kind;

HostTensor OutputPart::select(const HostTensor &whole) const {
  if (elements.empty())
    return whole;
  auto part = HostTensor::allocate(whole.getDType(), int64_t(elements.size()));
  visitDType(whole.getDType(), [&]<typename T>(T) {
    ArrayRef<T> all = whole.values<T>();
    llvm::transform(elements, part.mutableValues<T>().begin(),
                    [&](int64_t index) { return all[index]; });
  });
  return part;
}

std::optional<int64_t> countClasses(ArrayRef<int64_t> shape) {
  while (shape.size() > 2 && shape.back() == 1)
    shape = shape.drop_back();
  bool isRows = !shape.empty() && shape.size() <= 2 && shape.back() > 1;
  return isRows ? std::optional(shape.back()) : std::nullopt;
}

int64_t OutputPart::getNumClasses() const {
  return countClasses(shape).value_or(shape.back());
}

static bool isCopy(Operation *op) {
  return isa_and_present<AliasOp, CloneOp, DropoutOp>(op) ||
         (isa_and_present<CastOp, ToCopyOp>(op) &&
          isFloatTensor(op->getOperand(0).getType()) ==
              isFloatTensor(op->getResult(0).getType()));
}

/// Whether `op` only rearranges its one operand.
static bool isRearrangement(Operation *op) {
  return isa_and_present<ReshapeOp, PermuteOp, SliceOp, FlipOp, ExpandOp,
                         TileOp>(op) &&
         op->getNumOperands() == 1;
}

/// The op that computes the values of `value`, or null for an input.
static Operation *findProducer(Value value) {
  Operation *op = value.getDefiningOp();
  while (isCopy(op) || isRearrangement(op))
    op = op->getOperand(0).getDefiningOp();
  return op;
}

namespace {
/// Tells by which tensor each element of an output was filled.
class JoinTracer {
public:
  explicit JoinTracer(func::FuncOp function)
      : constants(findConstantOps(function)) {}

  /// For each element, its position in `sources`, or `kConstant`. Null if
  /// `value` joins nothing.
  HostTensor trace(Value value, int depth = 0) {
    static constexpr int kMaxDepth = 256;
    Operation *op = value.getDefiningOp();
    if (!op || depth > kMaxDepth || !hasStaticShape(value))
      return {};
    if (auto known = traced.find(value); known != traced.end())
      return known->second;
    HostTensor labels = traceOp(op, depth + 1);
    return traced[value] = labels;
  }

  static constexpr int64_t kConstant = -1;
  SmallVector<Value> sources;

private:
  HostTensor traceOp(Operation *op, int depth) {
    if (isCopy(op))
      return trace(op->getOperand(0), depth);
    if (isa<CopyOp>(op) &&
        op->getOperand(1).getType() == op->getResult(0).getType())
      return trace(op->getOperand(1), depth);
    SmallVector<HostTensor> labels;
    if (isRearrangement(op))
      labels.push_back(trace(op->getOperand(0), depth));
    else if (isa<ConcatOp, UpdateSliceOp>(op))
      for (Value operand : op->getOperands())
        labels.push_back(label(operand, op->getNumOperands(), depth));
    if (labels.empty() || !llvm::all_of(labels, [](const HostTensor &tensor) {
          return bool(tensor);
        }))
      return {};
    return llvm::expectedToStdOptional(evaluateOp(op, labels))
        .value_or(HostTensor());
  }

  HostTensor label(Value operand, size_t siblings, int depth) {
    if (!isFloatTensor(operand.getType()) || !hasStaticShape(operand))
      return {};
    if (HostTensor labels = trace(operand, depth))
      return labels;
    return HostTensor::filled(getRealDType(operand.getType()),
                              getShape(operand),
                              double(findSource(operand, siblings)));
  }

  /// The steps of a loop are one part, since each alone has too few values.
  int64_t findSource(Value operand, size_t siblings) {
    static constexpr size_t kMaxApart = 8;
    if (constants.contains(operand.getDefiningOp()))
      return kConstant;
    auto getKey = [](Value value) {
      Operation *producer = findProducer(value);
      Layer layer = Layer::of(producer ? producer->getLoc() : value.getLoc());
      return std::tuple(layer.node, layer.target, layer.file, layer.line);
    };
    auto [node, target, file, line] = getKey(operand);
    for (auto [index, source] : llvm::enumerate(sources)) {
      auto other = getKey(source);
      if (other == getKey(operand) ||
          (siblings > kMaxApart &&
           other == std::tuple(std::get<0>(other), target, file, line)))
        return int64_t(index);
    }
    sources.push_back(operand);
    return int64_t(sources.size()) - 1;
  }

  DenseSet<Operation *> constants;
  DenseMap<Value, HostTensor> traced;
};
} // namespace

/// Whether some op that leads to `value` satisfies `matches`. The search ends
/// at those that do not satisfy `passes`.
static bool follows(Value value, function_ref<bool(Operation *)> matches,
                    function_ref<bool(Operation *)> passes) {
  llvm::SetVector<Operation *> ops;
  ops.insert(value.getDefiningOp());
  for (size_t next = 0; next < ops.size(); ++next) {
    Operation *op = ops[next];
    if (op && matches(op))
      return true;
    if (op && passes(op))
      for (Value operand : op->getOperands())
        ops.insert(operand.getDefiningOp());
  }
  return false;
}

static bool hasWeights(Operation *op) {
  return isa<WeightedOpInterface, MatmulOp>(op);
}

/// A classifier ends in weights or a softmax, and perhaps a mean or a scale.
static bool endsAsClassifier(Value value) {
  return follows(
      value, [](Operation *op) { return hasWeights(op) || isa<SoftmaxOp>(op); },
      [](Operation *op) {
        auto binary = dyn_cast<BinaryOp>(op);
        return isCopy(op) || isRearrangement(op) ||
               isa<PoolOp, AdaptivePoolOp, ReduceOp>(op) ||
               (binary && llvm::any_of(op->getOperands(), [](Value operand) {
                  return isa_and_present<ParameterOp, LiteralOp>(
                      findProducer(operand));
                }));
      });
}

/// A language model or a tagger gives a row of scores for each step.
static bool endsAsTagger(Value value) {
  Operation *producer = findProducer(value);
  auto softmax = dyn_cast_or_null<SoftmaxOp>(producer);
  return getRank(value) == 3 && getShape(value).back() > 1 &&
         (isa_and_present<LinearOp>(producer) ||
          (softmax && int64_t(softmax.getAxis()) == getRank(softmax) - 1)) &&
         getShape(producer->getResult(0)).back() == getShape(value).back();
}

static Kind classifyIntegers(Value value) {
  if (!follows(value, hasWeights, [](Operation *) { return true; }))
    return Kind::Exact;
  // A cast of what weights have computed, such as an image, is a quantity.
  auto decides = [](Operation *op) {
    return !isa<CastOp, ToCopyOp, CopyOp>(op) &&
           llvm::any_of(op->getOperandTypes(), isFloatTensor);
  };
  auto keepsIntegers = [](Operation *op) {
    return llvm::none_of(op->getOperandTypes(), isFloatTensor);
  };
  return follows(value, decides, keepsIntegers) ? Kind::Decisions
                                                : Kind::Values;
}

static Kind classify(Value value, bool isWhole) {
  if (!isFloatTensor(value.getType()))
    return classifyIntegers(value);
  auto unary = dyn_cast_or_null<UnaryOp>(findProducer(value));
  if (unary && unary.getKind() == UnaryKind::sigmoid)
    return Kind::Probabilities;
  return isWhole && (countClasses(getShape(value)) ? endsAsClassifier(value)
                                                   : endsAsTagger(value))
             ? Kind::Scores
             : Kind::Values;
}

/// Empty unless `value` joins several computed tensors.
static std::vector<OutputPart> divide(func::FuncOp function, Value value,
                                      const OutputPart &whole) {
  static constexpr size_t kMaxParts = 32;
  JoinTracer tracer(function);
  HostTensor labels = tracer.trace(value);
  if (!labels || tracer.sources.size() > kMaxParts)
    return {};
  std::vector<OutputPart> parts(tracer.sources.size(), whole);
  labels = labels.cast(DType::I64);
  for (auto [index, label] : llvm::enumerate(labels.values<int64_t>()))
    if (label != JoinTracer::kConstant)
      parts[label].elements.push_back(int64_t(index));
  for (auto [part, source] : llvm::zip_equal(parts, tracer.sources)) {
    Operation *producer = findProducer(source);
    part.name = Layer::of(producer ? producer->getLoc() : source.getLoc()).node;
    part.kind = classify(source, /*isWhole=*/false);
  }
  llvm::erase_if(parts,
                 [](const OutputPart &part) { return part.elements.empty(); });
  for (auto [index, part] : llvm::enumerate(parts))
    if (part.name.empty())
      part.name = std::to_string(index);
  return parts.size() > 1 ? parts : std::vector<OutputPart>();
}

std::vector<OutputPart> findOutputParts(func::FuncOp function) {
  std::vector<OutputPart> all;
  for (auto [output, masks] : llvm::zip_equal(Signature(function).getOutputs(),
                                              findOutputMasks(function))) {
    OutputPart whole{output.getOperandNumber(),
                     classify(output.get(), /*isWhole=*/true), masks,
                     Shape(getShape(output.get()))};
    std::vector<OutputPart> parts = divide(function, output.get(), whole);
    if (parts.empty())
      parts.push_back(std::move(whole));
    llvm::append_range(all, parts);
  }
  return all;
}

} // namespace mlir::armedge
