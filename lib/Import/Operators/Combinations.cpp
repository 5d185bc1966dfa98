// Operators that pair each element or row with each other one.

#include "Core/Recipes.h"
#include "Operators/Operators.h"

namespace mlir::armedge {

/// A table with a row for each way to choose `length` of `count` indices, in
/// ascending order.
static Value listCombinations(Call &call, int64_t count, int64_t length,
                              bool mayRepeat) {
  int64_t gap = mayRepeat ? 0 : 1, choices = count - gap * (length - 1);
  SmallVector<int64_t> table;
  if (!call.require(length > 0, "it chooses no elements") ||
      !requireTableSize(call, length))
    return call.full({}, 0, call.builder.getI64Type());
  // Without the gaps, each row is one that never descends.
  for (Shape row(length); choices > 0;) {
    for (auto [place, index] : llvm::enumerate(row))
      table.push_back(index + gap * int64_t(place));
    int64_t *atEnd = llvm::find(row, choices - 1);
    if (atEnd == row.begin() || !requireTableSize(call, int64_t(table.size())))
      break;
    std::fill(atEnd - 1, row.end(), atEnd[-1] + 1);
  }
  int64_t rows = int64_t(table.size()) / length;
  return makeTable(call, HostTensor::copyOf<int64_t>({rows, length}, table),
                   "indices");
}

static Value buildCombinations(Call &call) {
  Value input = call.tensor(0);
  int64_t count = call.getStaticSize(input, 0), length = call.integer("r", 2);
  return take(
      call, input,
      listCombinations(call, count, length, call.flag("with_replacement")), 0);
}

static Value buildPdist(Call &call) {
  Value rows = call.tensor(0);
  Value pairs = listCombinations(call, call.getStaticSize(rows, 0), 2,
                                 /*mayRepeat=*/false);
  auto takeSide = [&](int64_t side) {
    return take(call, rows, flatten(call, getPart(call, pairs, 1, side, 2)), 0);
  };
  Value first = takeSide(0), gaps = subtract(call, first, takeSide(1));
  return call.squeeze(vectorNorm(call, gaps, 1, call.real("p", 2)), 1);
}

static Value buildCartesianProduct(Call &call) {
  SmallVector<Value> vectors = call.tensors(0);
  if (vectors.size() == 1)
    return vectors.front();
  Sizes lengths = llvm::map_to_vector(
      vectors, [&](Value vector) { return call.getSize(vector, 0); });
  for (auto [index, column] : llvm::enumerate(vectors)) {
    column =
        repeatAxis(call, column, 0,
                   multiplySizes(call, ArrayRef(lengths).drop_front(index + 1)),
                   /*interleaves=*/true);
    column =
        repeatAxis(call, column, 0,
                   multiplySizes(call, ArrayRef(lengths).take_front(index)),
                   /*interleaves=*/false);
    column = call.unsqueeze(column, 1);
  }
  return call.concat(vectors, 1);
}

/// Repeats one axis at a time, since all at once would double the rank.
static Value buildKron(Call &call) {
  int64_t rank = call.getResultMeta().shape.size();
  auto getFactor = [&](Key key) {
    return withRank(
        call, call.cast(call.tensor(key), call.getResultElementType()), rank);
  };
  Value outer = getFactor(0), inner = getFactor(1);
  for (int64_t axis : llvm::seq(rank)) {
    OpFoldResult blocks = call.getSize(outer, axis);
    outer = repeatAxis(call, outer, axis, call.getSize(inner, axis),
                       /*interleaves=*/true);
    inner = repeatAxis(call, inner, axis, blocks, /*interleaves=*/false);
  }
  return multiply(call, outer, inner);
}

void addCombinationOperators(OperatorTable &table) {
  table.add("combinations", buildCombinations);
  table.add("pdist _pdist_forward", buildPdist);
  table.add("cartesian_prod", buildCartesianProduct);
  table.add("kron", buildKron);
}

} // namespace mlir::armedge
