#include "Utils/PlainLayers.h"
#include "Utils/ViewAxes.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Fitting/Passes.h"
#include "armedge/Kernels/Movement.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/TypeSwitch.h"
#include <cmath>

namespace mlir::armedge {

#define GEN_PASS_DEF_CENTRENORMINPUTSPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

/// `tensor` less its mean along `axis`.
HostTensor centreAlong(const HostTensor &tensor, int64_t axis) {
  AxisView view(tensor.getShape(), axis);
  HostTensor centred = tensor.clone();
  SmallVector<double> sums;
  for (int64_t outer : llvm::seq(view.outer)) {
    auto getRow = [&](int64_t index) {
      return centred.mutableValues<float>().slice(
          (outer * view.size + index) * view.inner, view.inner);
    };
    sums.assign(view.inner, 0);
    for (int64_t index : llvm::seq(view.size))
      for (auto [sum, value] : llvm::zip_equal(sums, getRow(index)))
        sum += value;
    for (double &sum : sums)
      sum /= double(view.size);
    for (int64_t index : llvm::seq(view.size))
      for (auto [mean, value] : llvm::zip_equal(sums, getRow(index)))
        value -= float(mean);
  }
  return centred;
}

/// The mean carries the weights of a loud channel into the quiet ones, whose
/// rounding steps then grow.
bool roundsAsFinely(const HostTensor &centred, const HostTensor &weights) {
  static constexpr double kMostNoise = 1.25;
  int64_t rows = weights.getDim(0), length = weights.getNumElements() / rows;
  auto getLargest = [&](const HostTensor &tensor, int64_t row) {
    float largest = 0;
    for (float value : tensor.values<float>().slice(row * length, length))
      largest = std::max(largest, std::abs(value));
    return double(largest);
  };
  double noise = 0;
  for (int64_t row : llvm::seq(rows))
    noise += std::pow(getLargest(centred, row) / getLargest(weights, row), 2);
  return noise <= kMostNoise * double(rows);
}

/// Whether `op` scales its operand by a stored number.
bool scalesEvenly(Operation *op) {
  auto product = dyn_cast<BinaryOp>(op);
  return product && product.getKind() == BinaryKind::mul &&
         llvm::count_if(op->getOperands(), [](Value operand) {
           return getStoredScalar(operand).has_value();
         }) == 1;
}

/// Whether rows along `axis` of the result have a mean of 0 if those of all
/// operands have, and else are just shifted.
bool keepsRowsCentred(Operation *op, int64_t axis) {
  return llvm::TypeSwitch<Operation *, bool>(op)
      .Case([&](BinaryOp sum) {
        return sum.getKind() == BinaryKind::add ||
               sum.getKind() == BinaryKind::sub || scalesEvenly(op);
      })
      .Case<ConcatOp, SliceOp, TakeOp>([&](auto move) {
        return move.getAxis() != axis &&
               (!isa<TakeOp>(op) ||
                (move.getAxis() == 0 && getRank(op->getOperand(0)) == 2 &&
                 axis == getRank(move) - 1));
      })
      .Case([&](ReduceOp mean) {
        return mean.getKind() == ReduceKind::mean &&
               !llvm::is_contained(mean.getAxes(), axis);
      })
      .Default(false);
}

/// Tensors, such as a residual stream, that are sums of what layers write and
/// of stored values, and that only layer norms read. No norm would notice if
/// each term lost its mean.
class NormedStream {
public:
  /// `seen` has the tensors of earlier streams. Meeting one means that this is
  /// the rest of a stream that has failed.
  NormedStream(DenseSet<Value> &seen, int64_t length)
      : seen(seen), length(length) {}

  bool collect(Value start, int64_t axis) {
    if (!include(start, axis))
      return false;
    // The list grows meanwhile.
    for (size_t next = 0; next != axes.size(); ++next) {
      auto [value, along] = *(axes.begin() + next);
      if (!includeSources(value, along))
        return false;
      for (Operation *user : value.getUsers())
        if (!includeUser(user, value, along))
          return false;
    }
    return true;
  }

  bool centre() {
    SmallVector<HostTensor> centred;
    for (WeightedOpInterface writer : writers) {
      HostTensor weights = getStoredTensor(writer.getWeight());
      centred.push_back(centreAlong(weights, 0));
      if (!roundsAsFinely(centred.back(), weights))
        return false;
    }
    for (auto [writer, weights] : llvm::zip_equal(writers, centred)) {
      if (writer.getBias())
        writer.setStoredBias(centreAlong(getStoredTensor(writer.getBias()), 0));
      setWeights(writer, weights);
    }
    for (auto [value, axis] : axes)
      if (HostTensor stored = getStoredTensor(value))
        value.replaceAllUsesWith(
            storeLike(centreAlong(stored, axis), value, value.getDefiningOp()));
    for (NormalizeOp norm : norms)
      norm.setUncentered(true);
    return true;
  }

private:
  bool include(Value value, std::optional<int64_t> axis) {
    if (!axis || *axis < 0 || !isFloatTensor(value.getType()) ||
        getShape(value)[*axis] != length)
      return false;
    auto [entry, isNew] = axes.try_emplace(value, *axis);
    return isNew ? seen.insert(value).second : entry->second == *axis;
  }

  bool includeSources(Value value, int64_t axis) {
    Operation *op = value.getDefiningOp();
    if (isStored(value))
      return true;
    if (!op || op->hasAttr(kKeepFloatMark))
      return false;
    if (WeightedOpInterface writer = getMixableLayer(op)) {
      writers.push_back(writer);
      return writer.getChannelAxis() == axis;
    }
    if (isa<PermuteOp, ReshapeOp>(op))
      return include(op->getOperand(0), findAxisBeforeView(op, axis, length));
    return keepsRowsCentred(op, axis) &&
           llvm::all_of(op->getOperands(), [&](Value operand) {
             bool isTerm = scalesEvenly(op)  ? !getStoredScalar(operand)
                           : isa<TakeOp>(op) ? operand == op->getOperand(0)
                                             : true;
             return !isTerm ||
                    include(operand, axis + getRank(operand) - getRank(value));
           });
  }

  /// Whether a user suits is checked when its result has its turn.
  bool includeUser(Operation *user, Value value, int64_t axis) {
    if (auto norm = dyn_cast<NormalizeOp>(user)) {
      norms.push_back(norm);
      return !norm.getUncentered() && !user->hasAttr(kKeepFloatMark) &&
             norm.getAxes() == ArrayRef(axis) &&
             !llvm::is_contained(user->getOperands().drop_front(), value);
    }
    if (user->getNumResults() != 1 || isa<WeightedOpInterface>(user))
      return false;
    Value result = user->getResult(0);
    return include(result, isa<PermuteOp, ReshapeOp>(user)
                               ? findAxisAfterView(user, axis, length)
                               : axis + getRank(result) - getRank(value));
  }

  DenseSet<Value> &seen;
  /// That of a row.
  int64_t length;
  /// Each tensor, with the axis of its rows.
  llvm::MapVector<Value, int64_t> axes;
  SmallVector<WeightedOpInterface> writers;
  SmallVector<NormalizeOp> norms;
};

bool centreNormInputs(Block &body) {
  bool changed = false;
  DenseSet<Value> seen;
  for (auto norm : body.getOps<NormalizeOp>()) {
    if (norm.getUncentered() || norm.getAxes().size() != 1)
      continue;
    int64_t axis = norm.getAxes().front(), length = getShape(norm)[axis];
    NormedStream stream(seen, length);
    changed |=
        length > 1 && stream.collect(norm.getInput(), axis) && stream.centre();
  }
  return changed;
}

struct CentreNormInputsPass
    : ReportingPass<impl::CentreNormInputsPassBase<CentreNormInputsPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    return rewriteFloatGraphs(getOperation(), centreNormInputs);
  }
};

} // namespace

} // namespace mlir::armedge
