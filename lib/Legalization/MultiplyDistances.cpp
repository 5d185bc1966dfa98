// |a - b|^2 = |a|^2 - 2 a.b + |b|^2. For near points the terms cancel, so all
// three must come from the same rounded points, and must be wide themselves.

#include "Utils/Matchers.h"
#include "Utils/PlainLayers.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/Scheme.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Fitting/Passes.h"
#include <cmath>

namespace mlir::armedge {

#define GEN_PASS_DEF_MULTIPLYDISTANCESPASS
#include "armedge/Fitting/Passes.h.inc"

namespace {

/// `factor * sum((rows - columns)^2) + eps` over the last axis, or its root.
struct Distances {
  /// `[..., N, 1, D]` and `[..., 1, M, D]`, but for leading axes of size 1.
  Value rows, columns;
  double factor = 1, eps = 0;
  bool isRoot = false;
};

/// The size of the axis that lies `offset` before the end, as broadcast.
int64_t getSizeFromEnd(Value value, int64_t offset) {
  int64_t axis = getRank(value) - offset;
  return axis < 0 ? 1 : getShape(value)[axis];
}

/// The shape `[..., count, D]` of the points in one operand of the difference.
Shape getPointsShape(Value operand) {
  ArrayRef<int64_t> all = getShape(operand);
  Shape shape(all.drop_back(std::min<size_t>(all.size(), 3)));
  shape.append({getSizeFromEnd(operand, 3) * getSizeFromEnd(operand, 2),
                getSizeFromEnd(operand, 1)});
  return shape;
}

/// The operand of a square, which may have become a table.
Value matchSquareOrTable(Value value) {
  auto table = value.getDefiningOp<PointwiseOp>();
  if (!table)
    return matchSquare(value);
  Block &body = table.getBody().front();
  return matchSquare(body.getTerminator()->getOperand(0)) == body.getArgument(0)
             ? table.getInput()
             : nullptr;
}

std::optional<Distances> matchDistances(Operation *op) {
  Distances found;
  Value gaps;
  ArrayRef<int64_t> axes;
  if (auto root = dyn_cast<MagnitudeOp>(op);
      root && op->getNumOperands() == 1) {
    gaps = op->getOperand(0);
    axes = root.getAxes();
    found = {.factor = root.getFactors().front(),
             .eps = root.getEps(),
             .isRoot = true};
  } else if (auto sum = dyn_cast<ReduceOp>(op);
             sum && sum.getInput().hasOneUse()) {
    gaps = matchSquareOrTable(sum.getInput());
    axes = sum.getAxes();
    if (sum.getKind() == ReduceKind::mean)
      found.factor = 1.0 / double(getSizeFromEnd(sum.getInput(), 1));
    else if (sum.getKind() != ReduceKind::sum)
      return std::nullopt;
  }
  auto difference = match<BinaryOp>(gaps, BinaryKind::sub);
  if (!difference || !llvm::all_equal(gaps.getUsers()) ||
      !mayAbsorb(op, difference) || axes != ArrayRef(getRank(gaps) - 1) ||
      !llvm::all_of(difference.getOperandTypes(), isFloatTensor))
    return std::nullopt;

  found.rows = difference.getLhs();
  found.columns = difference.getRhs();
  if (getSizeFromEnd(found.rows, 2) != 1)
    std::swap(found.rows, found.columns);
  int64_t depth = getSizeFromEnd(found.rows, 1);
  if (getSizeFromEnd(found.rows, 2) != 1 ||
      getSizeFromEnd(found.columns, 3) != 1 ||
      getSizeFromEnd(found.columns, 1) != depth ||
      depth > MagnitudeOp::kMaxLength)
    return std::nullopt;
  // Stored points become the weights of one layer.
  for (Value operand : difference.getOperands())
    if (isStored(operand) &&
        countElements(ArrayRef(getPointsShape(operand)).drop_back(2)) != 1)
      return std::nullopt;
  return found;
}

bool isCheaperAsProduct(const Distances &distances, Operation *op) {
  // The differences are taken, squared and added up. In their place come a
  // product, and some passes over the points and the wide distances.
  static constexpr double kGapPasses = 3, kPointPasses = 4, kSquarePasses = 6,
                          kRootPasses = 16;
  CostModel costs = CostModel::of(getTarget(op));
  int64_t pairs = countElements(getShape(op->getResult(0)));
  int64_t gaps = pairs * getSizeFromEnd(distances.rows, 1), points = 0;
  for (Value operand : {distances.rows, distances.columns})
    points += isStored(operand) ? 0 : countElements(getShape(operand));
  return costs.estimateCopy(gaps) + kPointPasses * costs.estimatePass(points) +
             (distances.isRoot ? kRootPasses : kSquarePasses) *
                 costs.estimatePass(pairs) <
         kGapPasses * costs.estimatePass(gaps);
}

/// Rounds to the grid that `values` will have as a tensor of int8.
HostTensor roundAsActivations(ArrayRef<double> values) {
  auto [low, high] = std::ranges::minmax(values);
  double step = (std::max(high, 0.0) - std::min(low, 0.0)) / UINT8_MAX;
  HostTensor rounded = HostTensor::allocate(DType::F32, values.size());
  for (auto [result, value] :
       llvm::zip_equal(rounded.mutableValues<float>(), values))
    result = float(std::nearbyint(value / step) * step);
  return rounded;
}

/// The mean of stored `[M, D]` points, if they lie farther from the origin than
/// from that. Otherwise null.
HostTensor findFarCentre(const HostTensor &points) {
  int64_t count = points.getDim(0), depth = points.getDim(1);
  HostTensor centre = HostTensor::filled(DType::F64, depth, 0);
  double meanSquare = 0, centreSquare = 0;
  for (auto [index, value] : llvm::enumerate(points.values<float>())) {
    centre.mutableValues<double>()[index % depth] += value / double(count);
    meanSquare += double(value) * value / double(count);
  }
  for (double value : centre.values<double>())
    centreSquare += value * value;
  return 2 * centreSquare > meanSquare
             ? roundAsActivations(centre.values<double>())
             : HostTensor();
}

/// Rounds one point to the grid that it will have as a row of int8 weights.
/// Returns its squared length there.
double roundAsWeights(MutableArrayRef<float> point) {
  float step = 0;
  for (float value : point)
    step = std::max(step, std::abs(value) / INT8_MAX);
  double square = 0;
  for (float &value : point) {
    value = step > 0 ? std::nearbyint(value / step) * step : value;
    square += double(value) * value;
  }
  return square;
}

class DistanceBuilder {
public:
  DistanceBuilder(Operation *op, const Distances &distances)
      : op(op), distances(distances), builder(op),
        graph(builder, op->getLoc()) {}

  Value build() {
    Value rows = distances.rows, columns = distances.columns;
    bool isTransposed = isStored(rows);
    if (isTransposed)
      std::swap(rows, columns);
    Squares squares = isStored(columns)
                          ? buildToStored(getPoints(rows), columns)
                          : buildBetween(getPoints(rows), columns);
    // Rounding may leave a sum below 0.
    Value result = wide(graph.clamp(squares.all, 0, std::nullopt));
    double factor = distances.factor * squares.unit;
    if (distances.eps != 0)
      result = add(result, graph.literal(distances.eps / factor));
    if (distances.isRoot) {
      result = takeRoot(result, squares.small);
      factor = std::sqrt(factor);
    }
    // Even with a factor of 1, this gives the result the width that it had.
    result =
        narrow(graph.binary(BinaryKind::mul, result, graph.literal(factor)));
    if (int64_t rank = getRank(result); isTransposed)
      result = graph.transpose(result, rank - 2, rank - 1);
    return graph.reshape(result, getShape(op->getResult(0)));
  }

private:
  /// Squared distances count as small below this share of the mean squared
  /// length of the centred points.
  static constexpr double kSmallShare = 0.25;

  struct Squares {
    Value all;
    /// The largest that counts as small.
    Value small;
    /// What a value of 1 stands for in both.
    double unit = 1;
  };

  /// An op reads operands of its scheme's width, and writes what its readers
  /// ask for.
  Value withBits(Value result, int64_t bits) {
    Operation *built = result.getDefiningOp();
    built->setDiscardableAttrs(op->getDiscardableAttrDictionary());
    built->setAttr(kSchemeMark,
                   builder.getStringAttr(Scheme{.activationBits = bits}.str()));
    return result;
  }
  Value narrow(Value result) { return withBits(result, 8); }
  Value wide(Value result) { return withBits(result, 16); }

  Value getPoints(Value operand) {
    Shape shape = getPointsShape(operand);
    auto view = operand.getDefiningOp<ReshapeOp>();
    return reshapeIfNeeded(view ? view.getInput() : operand, shape, graph);
  }

  Value add(Value lhs, Value rhs) {
    return wide(graph.binary(BinaryKind::add, lhs, rhs));
  }

  /// Near 0, a table's chords lie far below the root. So the small squares get
  /// a range and a table of their own, and the larger result is the better one.
  Value takeRoot(Value squares, Value small) {
    Value cut = wide(graph.binary(BinaryKind::min, squares, small));
    cut = wide(graph.binary(BinaryKind::mul, cut, graph.literal(1.0)));
    Value fine = wide(graph.unary(UnaryKind::sqrt, cut));
    Value coarse = wide(graph.unary(UnaryKind::sqrt, squares));
    return narrow(graph.binary(BinaryKind::max, coarse, fine));
  }

  /// `factor` times the squared length of each point.
  Value square(Value points, double factor) {
    Value length = narrow(graph.create<MagnitudeOp>(
        builder.getF32Type(), points, ArrayRef(factor),
        ArrayRef(getRank(points) - 1), 0.0));
    return wide(graph.binary(BinaryKind::mul, length, length));
  }

  Squares buildToStored(Value points, Value stored) {
    Shape shape(ArrayRef(getPointsShape(stored)).take_back(2));
    HostTensor weights = getStoredTensor(stored).reshaped(shape).clone();
    MutableArrayRef<float> values = weights.mutableValues<float>();
    if (HostTensor centre = findFarCentre(weights)) {
      points = narrow(
          graph.binary(BinaryKind::sub, points, storeLike(centre, stored, op)));
      for (auto [index, value] : llvm::enumerate(values))
        value -= centre.values<float>()[index % shape[1]];
    }
    HostTensor bias = HostTensor::allocate(DType::F32, shape[0]);
    for (auto [row, offset] : llvm::enumerate(bias.mutableValues<float>()))
      offset = float(roundAsWeights(values.slice(row * shape[1], shape[1])));
    for (float &value : values)
      value *= -2;
    Value weight = storeLike(weights, stored, op);
    Value products =
        narrow(graph.linear(points, weight, storeLike(bias, stored, op)));
    double mean = llvm::sum_of(bias.values<float>(), 0.0) / double(shape[0]);
    return {add(products, square(points, 1)),
            graph.literal(kSmallShare * mean)};
  }

  /// Nothing tells where these points lie, so they are always centred.
  Squares buildBetween(Value rows, Value operand) {
    Value columns = getPoints(operand);
    int64_t last = getRank(columns) - 1;
    Value centre = narrow(graph.reduce(ReduceKind::mean, columns, last - 1));
    rows = narrow(graph.binary(BinaryKind::sub, rows, centre));
    columns = narrow(graph.binary(BinaryKind::sub, columns, centre));
    Value products =
        narrow(graph.matmul(rows, graph.transpose(columns, last - 1, last)));
    Value halves =
        wide(graph.binary(BinaryKind::sub, square(rows, 0.5), products));
    Value lengths = graph.transpose(square(columns, 0.5), last - 1, last);
    Value mean = wide(graph.reduce(ReduceKind::mean, lengths, last));
    return {
        add(halves, lengths),
        wide(graph.binary(BinaryKind::mul, mean, graph.literal(kSmallShare))),
        /*unit=*/2};
  }

  Operation *op;
  Distances distances;
  OpBuilder builder;
  GraphBuilder graph;
};

/// A point's distance from itself must be 0, and a root magnifies what the
/// product leaves of it.
bool isWithinOneSet(const Distances &distances) {
  auto getSource = [](Value points) {
    while (auto view = points.getDefiningOp<ReshapeOp>())
      points = view.getInput();
    return points;
  };
  return distances.isRoot &&
         getSource(distances.rows) == getSource(distances.columns);
}

bool multiplyDistances(Operation *op) {
  std::optional<Distances> distances = matchDistances(op);
  // Wide squares give a small distance 8 bits, and no more.
  if (!distances || getScheme(op).activationBits != 8 ||
      isWithinOneSet(*distances) || !isCheaperAsProduct(*distances, op))
    return false;
  op->getResult(0).replaceAllUsesWith(DistanceBuilder(op, *distances).build());
  return true;
}

struct MultiplyDistancesPass
    : ReportingPass<impl::MultiplyDistancesPassBase<MultiplyDistancesPass>> {
  using ReportingPass::ReportingPass;

  FailureOr<Change> transform() override {
    if (!getTarget(getOperation()).isQuantized())
      return Change::Unchanged;
    return rewriteFloatOps(getOperation(), multiplyDistances);
  }
};

} // namespace

} // namespace mlir::armedge
