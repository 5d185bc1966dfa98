#include "Layers/Einsum.h"
#include "Core/Recipes.h"
#include "Operators/Operators.h"

namespace mlir::armedge {

static Value buildEinsum(Call &call) {
  call.ignore({"path"});
  bool isView = false;
  Value result =
      einsum(call, call.text("equation"), call.tensors("tensors"), &isView);
  if (!isView)
    call.markAsCopy();
  return result;
}

static Value contractAxes(Call &call, ArrayRef<int64_t> leftAxes,
                          ArrayRef<int64_t> rightAxes) {
  EinsumTerm lhs{call.tensor(0)}, rhs{call.tensor(1)};
  if (!call.requireRank(lhs.value, leftAxes.size()) ||
      !call.requireRank(rhs.value, rightAxes.size()))
    return {};
  lhs.labels = getAxesFrom(0, lhs.value);
  for (int64_t axis : llvm::seq(getRank(rhs.value)))
    rhs.labels.push_back(lhs.labels.size() + axis);
  Shape output = lhs.labels;
  output.append(rhs.labels);
  for (auto [left, right] : llvm::zip(leftAxes, rightAxes)) {
    int64_t label = call.wrapAxis(left, lhs.labels.size());
    llvm::erase(output, label);
    llvm::erase(output, std::exchange(
                            rhs.labels[call.wrapAxis(right, rhs.labels.size())],
                            label));
  }
  return contractTerms(call, {lhs, rhs}, output);
}

static Value buildBilinear(Call &call) {
  Value first = call.tensor(0), second = call.tensor(1),
        weight = call.tensor(2);
  int64_t batchRank = getRank(first) - 1;
  if (!call.requireRank(first, 1) || !call.requireRank(weight, 3, 3) ||
      !call.requireRank(second, batchRank + 1, batchRank + 1))
    return {};
  Value result = contractTerms(call,
                               {{first, parseLabels("...i", batchRank)},
                                {weight, parseLabels("oij", 0)},
                                {second, parseLabels("...j", batchRank)}},
                               parseLabels("...o", batchRank));
  return call.has("bias") ? add(call, result, call.tensor("bias")) : result;
}

/// Three tensors, each without the axes that its `expand` lists, multiplied and
/// summed over `sumdim`.
static Value buildTrilinear(Call &call) {
  call.ignore({"unroll_dim"});
  auto getAxesBut = [&](Key key) {
    Shape axes, left = call.integers(key);
    int64_t rank = getRank(call.tensor(0)) + call.integers("expand1").size();
    for (int64_t axis : llvm::seq(rank))
      if (!llvm::is_contained(left, axis) &&
          !llvm::is_contained(left, axis - rank))
        axes.push_back(axis);
    return axes;
  };
  SmallVector<EinsumTerm> terms;
  for (int index : {0, 1, 2}) {
    terms.push_back({call.tensor(index), getAxesBut(3 + index)});
    int64_t rank = terms.back().labels.size();
    call.requireRank(terms.back().value, rank, rank);
  }
  return contractTerms(call, terms, getAxesBut("sumdim"));
}

void addEinsumOperators(OperatorTable &table) {
  table.addView("einsum", buildEinsum);
  table.add("tensordot", [](Call &call) {
    return contractAxes(call, call.integers("dims_self"),
                        call.integers("dims_other"));
  });
  table.add("inner", [](Call &call) { return contractAxes(call, -1, -1); });
  table.add("bilinear", buildBilinear);
  table.add("_trilinear", buildTrilinear);
}

} // namespace mlir::armedge
