#include "Utils/FilterBank.h"
#include "armedge/Dialect/StoredTensor.h"
#include <cmath>

namespace mlir::armedge {

/// Leaves the matrix and the width to be filled in.
static std::optional<FilterBank> matchProductWithMatrix(Value value) {
  auto make = [](Value input, int64_t axis, Value matrix) {
    return FilterBank{input, axis, matrix.getDefiningOp<ParameterOp>()};
  };
  if (auto op = value.getDefiningOp<LinearOp>(); op && !op.getBias())
    return make(op.getInput(), getRank(value) - 1, op.getWeight());
  if (auto op = value.getDefiningOp<MatmulOp>();
      op && getRank(op.getLhs()) == 2 && getRank(op.getRhs()) >= 2)
    return make(op.getRhs(), getRank(value) - 2, op.getLhs());
  auto op = value.getDefiningOp<ConvOp>();
  auto areAll = [](ArrayRef<int64_t> numbers, int64_t wanted) {
    return llvm::count(numbers, wanted) == numbers.size();
  };
  if (op && !op.getBias() && !op.getTransposed() && op.getGroups() == 1 &&
      areAll(getShape(op.getWeight()).drop_front(2), 1) &&
      areAll(op.getStride(), 1) && areAll(op.getPadBefore(), 0) &&
      areAll(op.getPadAfter(), 0))
    return make(op.getInput(), 1, op.getWeight());
  return std::nullopt;
}

/// Matches a product with a stored matrix that is the same for a whole batch.
static std::optional<FilterBank> matchBatchedProduct(Value value) {
  auto op = value.getDefiningOp<MatmulOp>();
  if (!op)
    return std::nullopt;
  for (bool isLeft : {true, false}) {
    Value input = op->getOperand(isLeft), operand = op->getOperand(!isLeft);
    ArrayRef<int64_t> shape = getShape(operand).take_back(2);
    if (auto expand = operand.getDefiningOp<ExpandOp>())
      operand = expand.getInput();
    HostTensor all = getStoredTensor(operand);
    if (!all || !isFloatTensor(operand.getType()) ||
        all.getShape().take_back(2) != shape ||
        getShape(input).drop_back(2) != getShape(value).drop_back(2))
      continue;
    HostTensor first = all.strided(shape, getContiguousStrides(shape));
    if (first.broadcastTo(all.getShape()).values<float>() ==
        all.values<float>())
      return FilterBank{input, getRank(value) - (isLeft ? 2 : 1),
                        operand.getDefiningOp<ParameterOp>(),
                        isLeft ? first : first.permuted({1, 0})};
  }
  return std::nullopt;
}

/// Completes `bank`, unless it is null or has a negative weight.
static std::optional<FilterBank>
measureFilters(std::optional<FilterBank> bank) {
  if (!bank || !bank->stored || !isStored(bank->stored) ||
      !isFloatTensor(bank->stored.getType()) || getRank(bank->stored) < 2)
    return std::nullopt;
  if (!bank->matrix)
    bank->matrix = getStoredValues(bank->stored)
                       .cast(DType::F32)
                       .reshaped(getShape(bank->stored).take_front(2));
  ArrayRef<int64_t> shape = bank->matrix.getShape();
  for (int64_t filter : llvm::seq(shape[0])) {
    ArrayRef<float> row =
        bank->matrix.values<float>().slice(filter * shape[1], shape[1]);
    if (!llvm::all_of(row, [](float x) { return std::isfinite(x) && x >= 0; }))
      return std::nullopt;
    bank->width =
        std::max<int64_t>(bank->width, shape[1] - llvm::count(row, 0));
  }
  return bank;
}

std::optional<FilterBank> FilterBank::ofAnyForm(Value value) {
  return measureFilters(value.getDefiningOp<MatmulOp>()
                            ? matchBatchedProduct(value)
                            : matchProductWithMatrix(value));
}

std::optional<FilterBank> FilterBank::of(Value value, bool preserveTrainable) {
  std::optional<FilterBank> bank =
      measureFilters(matchProductWithMatrix(value));
  if (!bank || (preserveTrainable && bank->stored.getTrainable()))
    return std::nullopt;
  ArrayRef<int64_t> shape = bank->matrix.getShape();
  // The taps are a tensor, and take a matrix of their own.
  static constexpr int64_t kMaxGrowth = 8, kMaxWeights = 1 << 22;
  int64_t taps = shape[0] * bank->width;
  if (taps == 0 || taps > kMaxGrowth * shape[1] ||
      taps * shape[1] > kMaxWeights)
    return std::nullopt;
  return bank;
}

Value FilterBank::buildTaps(Value root, GraphBuilder &graph) const {
  // A row with one weight has a scale of its own, and so is exact.
  int64_t filters = matrix.getDim(0), bins = matrix.getDim(1);
  auto picks = HostTensor::filled(DType::F32, {filters * width, bins}, 0);
  for (int64_t filter : llvm::seq(filters)) {
    int64_t tap = filter * width;
    for (auto [bin, weight] :
         llvm::enumerate(matrix.values<float>().slice(filter * bins, bins)))
      if (weight != 0)
        picks.mutableValues<float>()[tap++ * bins + bin] = std::sqrt(weight);
  }
  if (int64_t last = getRank(root) - 1; axis != last)
    root = graph.transpose(root, axis, last);
  Value taps = graph.linear(
      root, graph.constant(picks, ParameterOp(stored).getName() + ".taps"));
  SmallVector<OpFoldResult> sizes = graph.getSizes(taps);
  sizes.pop_back();
  llvm::append_range(sizes, graph.getSizes(Shape{filters, width}));
  return graph.reshape(taps, sizes);
}

} // namespace mlir::armedge
