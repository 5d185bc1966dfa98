#include "Layers/RecoverLayers.h"
#include "Core/Recipes.h"
#include "Layers/Attention.h"
#include "Layers/Norm.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/Evaluator.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::armedge {

static BinaryOp findBinaryOf(Value value, BinaryKind kind) {
  auto op = value.getDefiningOp<BinaryOp>();
  return op && op.getKind() == kind ? op : nullptr;
}

namespace {
/// Elementwise ops on one tensor and numbers, users first.
struct ScalarTerm {
  /// The shortest that ends in `last` and reads its source more than once, as a
  /// gated activation does. It has no source if there is none.
  static ScalarTerm endingIn(Operation *last) {
    static constexpr size_t kMaxLength = 12;
    ScalarTerm term;
    llvm::SmallSetVector<Value, 4> needed;
    bool hasForked = false;
    for (Operation *op = last;
         isa_and_present<BinaryOp, ClampOp, UnaryOp>(op) &&
         isFloatTensor(op->getResult(0).getType()) &&
         term.ops.size() < kMaxLength;) {
      term.ops.push_back(op);
      needed.remove(op->getResult(0));
      needed.insert_range(
          llvm::make_filter_range(op->getOperands(), std::not_fn(isLiteral)));
      if (hasForked && needed.size() == 1) {
        term.source = needed.front();
        break;
      }
      hasForked |= needed.size() > 1;
      op = nullptr;
      for (Value value : needed)
        if (Operation *own = value.getDefiningOp())
          if (own->getBlock() == last->getBlock() &&
              (!op || op->isBeforeInBlock(own)))
            op = own;
    }
    return term;
  }

  /// Null if some op cannot be computed.
  HostTensor apply(const HostTensor &points, OpBuilder &builder) const;

  SmallVector<Operation *> ops;
  Value source;
};
} // namespace

HostTensor ScalarTerm::apply(const HostTensor &points,
                             OpBuilder &builder) const {
  // The copies work on the points, whatever the model's shapes are.
  Block scratch;
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(&scratch);
  auto type = RankedTensorType::get(points.getShape(), builder.getF32Type());
  IRMapping copies;
  copies.map(source, scratch.addArgument(type, source.getLoc()));
  DenseMap<Value, HostTensor> values{{scratch.getArgument(0), points}};
  HostTensor result;
  for (Operation *op : llvm::reverse(ops)) {
    Operation *copy = builder.clone(*op, copies);
    copy->getResult(0).setType(type);
    auto operands = llvm::map_to_vector(copy->getOperands(), [&](Value value) {
      return isLiteral(value) ? getStoredTensor(value) : values.lookup(value);
    });
    result = values[copy->getResult(0)] =
        llvm::expectedToOptional(evaluateOp(copy, operands))
            .value_or(HostTensor());
  }
  return result;
}

/// Exporters order the terms of a GELU in many ways, so its values tell it.
static Value recoverActivation(NodeBuilder &node, Operation *last) {
  ScalarTerm term = ScalarTerm::endingIn(last);
  if (!term.source || term.source.getType() != last->getResult(0).getType())
    return {};
  SmallVector<float> points{-1e9, -1e4, -30, 30, 1e4, 1e9};
  for (int step : llvm::seq(-64, 65))
    points.push_back(step / 8.0f);
  auto inputs = HostTensor::copyOf<float>(int64_t(points.size()), points);
  HostTensor given = term.apply(inputs, node.builder);
  if (!given)
    return {};
  for (UnaryKind kind : {UnaryKind::silu, UnaryKind::gelu, UnaryKind::gelu_tanh,
                         UnaryKind::hardswish, UnaryKind::mish}) {
    Value candidate = node.unary(kind, term.source);
    HostTensor own = ScalarTerm{{candidate.getDefiningOp()}, term.source}.apply(
        inputs, node.builder);
    if (llvm::equal(given.values<float>(), own.values<float>(),
                    [](float lhs, float rhs) {
                      return std::abs(lhs - rhs) <= 2e-6 * (1 + std::abs(rhs));
                    })) {
      candidate.setLoc(node.builder.getFusedLoc(llvm::map_to_vector(
          term.ops, [](Operation *op) { return op->getLoc(); })));
      return candidate;
    }
    candidate.getDefiningOp()->erase();
  }
  return {};
}

/// An instance norm of the groups, and then a gain and a bias for each channel.
static Value recoverGroupNorm(NodeBuilder &node, BinaryOp sum) {
  BinaryOp product = findBinaryOf(sum.getLhs(), BinaryKind::mul);
  auto back = product ? product.getLhs().getDefiningOp<ReshapeOp>() : nullptr;
  auto norm = back ? back.getInput().getDefiningOp<NormalizeOp>() : nullptr;
  auto grouping = norm ? norm.getInput().getDefiningOp<ReshapeOp>() : nullptr;
  if (!grouping || norm.getNumOperands() > 1 || norm.getUncentered() ||
      getRank(norm) != 3 || norm.getAxes() != ArrayRef<int64_t>{2} ||
      getRank(sum) < 3 || grouping.getInput().getType() != sum.getType() ||
      back.getType() != sum.getType())
    return {};
  ArrayRef<int64_t> shape = getShape(sum), grouped = getShape(norm);
  Shape channels(shape.size() - 1, 1);
  channels.front() = shape[1];
  if (grouped[0] != shape[0] || grouped[1] == 0 || shape[1] % grouped[1] != 0 ||
      getShape(product.getRhs()) != ArrayRef(channels) ||
      getShape(sum.getRhs()) != ArrayRef(channels))
    return {};
  node.location = norm.getLoc();
  return groupNorm(node, grouping.getInput(), grouped[1], product.getRhs(),
                   sum.getRhs(), norm.getEps());
}

/// TensorFlow writes a norm as `x * s + (bias - mean * s)`, where `s` is the
/// inverse root, perhaps times a gain.
static Value recoverCentring(NodeBuilder &node, BinaryOp sum) {
  BinaryOp scaled = findBinaryOf(sum.getLhs(), BinaryKind::mul);
  BinaryOp shift = findBinaryOf(sum.getRhs(), BinaryKind::sub);
  BinaryOp offset =
      shift ? findBinaryOf(shift.getRhs(), BinaryKind::mul) : nullptr;
  auto mean = offset ? offset.getLhs().getDefiningOp<ReduceOp>() : nullptr;
  if (!scaled || !mean || mean.getKind() != ReduceKind::mean ||
      mean.getInput() != scaled.getLhs() || offset.getRhs() != scaled.getRhs())
    return {};
  Value result = subtract(node, mean.getInput(), mean),
        factor = scaled.getRhs();
  if (BinaryOp gained = findBinaryOf(factor, BinaryKind::mul)) {
    result = multiply(node, result, gained.getLhs());
    factor = gained.getRhs();
  }
  return add(node, multiply(node, result, factor), shift.getLhs());
}

/// tf2onnx writes the means of a norm as pools. The first is subtracted from
/// what it pools, and the second pools the squares of that.
static Value recoverMean(NodeBuilder &node, AdaptivePoolOp pool) {
  Value input = pool.getInput();
  bool centres = llvm::any_of(pool->getUsers(), [&](Operation *user) {
    auto difference = dyn_cast<BinaryOp>(user);
    return difference && difference.getKind() == BinaryKind::sub &&
           difference.getLhs() == input;
  });
  BinaryOp square = findBinaryOf(input, BinaryKind::mul);
  if (pool.getKind() != PoolKind::avg || countElements(pool.getSize()) != 1 ||
      !(centres || (square && square.getLhs() == square.getRhs())))
    return {};
  return node.reduce(ReduceKind::mean, input, getAxesFrom(2, input));
}

/// A global pool in one dimension is exported as the mean of an image of one
/// row.
static Value recoverPool(NodeBuilder &node, ReduceOp mean) {
  auto row = mean.getInput().getDefiningOp<ReshapeOp>();
  if (!row || !row->hasOneUse() || mean.getKind() != ReduceKind::mean ||
      mean.getAxes() != ArrayRef<int64_t>{2, 3} || getRank(row) != 4 ||
      !isFloatTensor(row.getType()) || countElements(getShape(row)) == 0)
    return {};
  ArrayRef<int64_t> shape = getShape(row);
  if (getShape(row.getInput()) != ArrayRef{shape[0], shape[1], shape[3]})
    return {};
  return node.reshape(node.create<AdaptivePoolOp>(node.builder.getF32Type(),
                                                  PoolKind::avg, row.getInput(),
                                                  Shape{1}),
                      getShape(mean));
}

/// A mask of bools that was made one to add.
static Value recoverMask(NodeBuilder &node, BinaryOp sum) {
  auto mask = sum.getRhs().getDefiningOp<WhereOp>();
  // Next to this, no score changes a float.
  static constexpr double kAbsorbing = -1e30;
  if (!mask || sum.getLhs().getType() != sum.getType() ||
      !sum.getLhs().getDefiningOp<MatmulOp>() ||
      getStoredScalar(mask.getOnTrue()) != 0 ||
      getStoredScalar(mask.getOnFalse()).value_or(0) > kAbsorbing)
    return {};
  return node.where(mask.getCondition(), sum.getLhs(), mask.getOnFalse());
}

/// The keys are transposed with all their leading axes merged.
static Value recoverTranspose(NodeBuilder &node, ReshapeOp back) {
  auto turn = back.getInput().getDefiningOp<PermuteOp>();
  auto merge = turn ? turn.getInput().getDefiningOp<ReshapeOp>() : nullptr;
  int64_t rank = getRank(back);
  if (!merge || rank < 3 || turn.getOrder() != ArrayRef<int64_t>{0, 2, 1} ||
      getShape(merge.getInput()).take_back(2) != getShape(merge).take_back(2) ||
      getShape(back).take_back(2) != getShape(turn).take_back(2) ||
      getShape(back).drop_back(2) != getShape(merge.getInput()).drop_back(2))
    return {};
  return node.transpose(merge.getInput(), rank - 2, rank - 1);
}

/// Queries and keys are each scaled by the root of the scale.
static Value recoverScale(NodeBuilder &node, MatmulOp scores) {
  BinaryOp query = findBinaryOf(scores.getLhs(), BinaryKind::mul);
  BinaryOp key = findBinaryOf(scores.getRhs(), BinaryKind::mul);
  if (!query || !key || !isLiteral(query.getRhs()) || !isLiteral(key.getRhs()))
    return {};
  double factor =
      *getStoredScalar(query.getRhs()) * *getStoredScalar(key.getRhs());
  return node.matmul(scale(node, query.getLhs(), factor), key.getLhs());
}

/// Weights that are NaN become 0, which happens only where all is masked.
static Value recoverEmptyRows(NodeBuilder &node, MatmulOp product) {
  auto guard = product.getLhs().getDefiningOp<WhereOp>();
  auto test = guard ? guard.getCondition().getDefiningOp<UnaryOp>() : nullptr;
  auto softmax = test ? test.getInput().getDefiningOp<SoftmaxOp>() : nullptr;
  if (!softmax || test.getKind() != UnaryKind::isnan ||
      guard.getOnFalse() != softmax ||
      getStoredScalar(guard.getOnTrue()) != 0 ||
      softmax.getAxis() != getRank(softmax) - 1 || softmax.getLog())
    return {};
  Value scores = softmax.getInput(), mask;
  if (BinaryOp sum = findBinaryOf(scores, BinaryKind::add)) {
    scores = sum.getLhs();
    mask = sum.getRhs();
  } else if (auto choice = scores.getDefiningOp<WhereOp>();
             choice && isStored(choice.getOnFalse())) {
    scores = choice.getOnTrue();
    std::optional<double> fill = getStoredScalar(choice.getOnFalse());
    if (!fill)
      return {};
    mask = std::isinf(*fill) ? choice.getCondition() : Value();
  }
  if (!scores.getDefiningOp<MatmulOp>() || (mask && getRank(mask) == 0))
    return {};
  Value result = node.matmul(softmax, product.getRhs());
  return mask ? zeroEmptyRows(node, result, mask) : result;
}

static Value recover(NodeBuilder &node, Operation *op) {
  if (auto reshape = dyn_cast<ReshapeOp>(op))
    return recoverTranspose(node, reshape);
  if (auto mean = dyn_cast<ReduceOp>(op))
    return recoverPool(node, mean);
  if (auto pool = dyn_cast<AdaptivePoolOp>(op))
    return recoverMean(node, pool);
  if (auto product = dyn_cast<MatmulOp>(op)) {
    Value scores = recoverScale(node, product);
    return scores ? scores : recoverEmptyRows(node, product);
  }
  auto binary = dyn_cast<BinaryOp>(op);
  if (!binary || !isFloatTensor(binary.getType()))
    return {};
  if (binary.getKind() == BinaryKind::mul ||
      binary.getKind() == BinaryKind::div)
    return recoverActivation(node, op);
  if (binary.getKind() != BinaryKind::add)
    return {};
  for (auto recoverSum : {recoverGroupNorm, recoverCentring, recoverMask})
    if (Value result = recoverSum(node, binary))
      return result;
  return {};
}

void recoverLayers(func::FuncOp function) {
  function.walk([](Operation *op) {
    OpBuilder builder(op);
    NodeBuilder node(builder, op->getLoc());
    if (Value replacement = recover(node, op))
      op->getResult(0).replaceAllUsesWith(replacement);
  });
}

} // namespace mlir::armedge
