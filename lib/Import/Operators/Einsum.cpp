#include "Core/Recipes.h"
#include "Operators/Operators.h"

namespace mlir::armedge {

namespace {
/// A tensor with a label on each axis: a letter's code, or under an ellipsis
/// the negative distance from its end.
struct Term {
  bool has(int64_t label) const { return llvm::is_contained(labels, label); }
  int64_t getAxis(int64_t label) const {
    return llvm::find(labels, label) - labels.begin();
  }

  Value value;
  Shape labels;
};
} // namespace

static Shape join(ArrayRef<Shape> groups) {
  Shape labels;
  for (const Shape &group : groups)
    llvm::append_range(labels, group);
  return labels;
}

static Sizes getSizesOf(Call &call, const Term &term,
                        ArrayRef<int64_t> labels) {
  return Sizes(llvm::map_range(labels, [&](int64_t label) {
    return term.has(label) ? call.getSize(term.value, term.getAxis(label))
                           : getConstantSize(call, 1);
  }));
}

/// Orders the term's axes as they occur in `labels`.
static Value arrange(Call &call, const Term &term, ArrayRef<int64_t> labels) {
  Shape order;
  for (int64_t label : labels)
    if (term.has(label))
      order.push_back(term.getAxis(label));
  return permuteTo(call, term.value, order);
}

/// Sums over the axes whose labels are not in `kept`.
static Term sumOthers(Call &call, const Term &term, ArrayRef<int64_t> kept) {
  Term result{term.value};
  Shape axes;
  for (auto [axis, label] : llvm::enumerate(term.labels))
    llvm::is_contained(kept, label) ? result.labels.push_back(label)
                                    : axes.push_back(axis);
  if (!axes.empty())
    result.value =
        call.squeeze(call.reduce(ReduceKind::sum, term.value, axes), axes);
  return result;
}

/// The product of two terms, summed over all labels but those in `needed`.
static Term contract(Call &call, Term lhs, Term rhs, const Shape &needed) {
  // An axis that broadcasts is no factor of the sum.
  Shape summed;
  for (int64_t label : lhs.labels)
    if (rhs.has(label) && !llvm::is_contained(needed, label) &&
        (getSizesOf(call, lhs, label) == call.getSizes(1)) ==
            (getSizesOf(call, rhs, label) == call.getSizes(1)))
      summed.push_back(label);
  lhs = sumOthers(call, lhs, join({needed, summed}));
  rhs = sumOthers(call, rhs, join({needed, summed}));

  Shape batch, rows, columns;
  for (int64_t label : lhs.labels)
    if (!llvm::is_contained(summed, label))
      (rhs.has(label) ? batch : rows).push_back(label);
  for (int64_t label : rhs.labels)
    if (!lhs.has(label))
      columns.push_back(label);
  Shape labels = join({batch, rows, columns});

  if (summed.empty()) {
    auto align = [&](const Term &term) {
      return reshapeTo(call, arrange(call, term, labels),
                       getSizesOf(call, term, labels));
    };
    Value left = align(lhs);
    return {multiply(call, left, align(rhs)), labels};
  }
  auto toMatrices = [&](const Term &term, const Shape &first,
                        const Shape &second) {
    Sizes sizes = getSizesOf(call, term, batch);
    for (const Shape &group : {first, second})
      sizes.push_back(multiplySizes(call, getSizesOf(call, term, group)));
    return reshapeTo(call, arrange(call, term, join({batch, first, second})),
                     sizes);
  };
  Value left = toMatrices(lhs, rows, summed);
  Value product =
      multiplyMatrices(call, left, toMatrices(rhs, summed, columns));
  Sizes sizes = getSizesOf(call, lhs, rows);
  sizes.append(getSizesOf(call, rhs, columns));
  return {replaceAxes(call, product, batch.size(), 2, sizes), labels};
}

static Value evaluate(Call &call, ArrayRef<Term> terms, const Shape &output) {
  Term result = terms.consume_front();
  while (!terms.empty() && !call.isRefused()) {
    const Term &next = terms.consume_front();
    Shape needed = output;
    for (const Term &later : terms)
      needed.append(later.labels);
    result = contract(call, result, next, needed);
  }
  return arrange(call, sumOthers(call, result, output), output);
}

static Shape parseLabels(StringRef text, int64_t numUnderEllipsis) {
  auto [before, after] = text.split("...");
  Shape labels(before.bytes());
  if (text.contains("..."))
    for (int64_t label = -numUnderEllipsis; label < 0; ++label)
      labels.push_back(label);
  llvm::append_range(labels, after.bytes());
  return labels;
}

/// A label that occurs twice in one term picks a diagonal.
static void takeDiagonals(Call &call, Term &term) {
  for (int64_t axis = 0; axis < term.labels.size() && !call.isRefused();) {
    int64_t label = term.labels[axis], first = term.getAxis(label);
    if (first == axis) {
      ++axis;
      continue;
    }
    term.value = takeDiagonal(call, term.value, first, axis, 0);
    term.labels.erase(term.labels.begin() + axis);
    term.labels.erase(term.labels.begin() + first);
    term.labels.push_back(label);
    axis = 0;
  }
}

static Value buildEinsum(Call &call) {
  call.ignore({"path"});
  std::string equation = call.text("equation").str();
  llvm::erase(equation, ' ');
  auto [inputs, outputText] = StringRef(equation).split("->");
  SmallVector<Term> terms;
  int64_t numUnderEllipsis = 0;
  StringRef rest = inputs;
  for (Value operand : call.tensors("tensors")) {
    StringRef text;
    std::tie(text, rest) = rest.split(',');
    int64_t unnamed = getRank(operand) - int64_t(parseLabels(text, 0).size());
    numUnderEllipsis = std::max(numUnderEllipsis, unnamed);
    terms.push_back({operand, parseLabels(text, unnamed)});
    if (!call.require(terms.back().labels.size() == getRank(operand),
                      "its equation does not fit its operands"))
      return {};
    takeDiagonals(call, terms.back());
  }

  std::string output = outputText.str();
  if (!StringRef(equation).contains("->")) {
    output = "...";
    for (char letter = 'A'; letter <= 'z'; ++letter)
      if (inputs.count(letter) == 1)
        output += letter;
  }
  Shape labels = parseLabels(output, numUnderEllipsis);
  if (terms.size() > 1 || labels.size() < terms.front().labels.size())
    call.markAsCopy();
  return evaluate(call, terms, labels);
}

static Value contractAxes(Call &call, ArrayRef<int64_t> leftAxes,
                          ArrayRef<int64_t> rightAxes) {
  Term lhs{call.tensor(0)}, rhs{call.tensor(1)};
  if (!call.requireRank(lhs.value, leftAxes.size()) ||
      !call.requireRank(rhs.value, rightAxes.size()))
    return {};
  lhs.labels = getAxesFrom(0, lhs.value);
  for (int64_t axis : llvm::seq(getRank(rhs.value)))
    rhs.labels.push_back(lhs.labels.size() + axis);
  Shape output = join({lhs.labels, rhs.labels});
  for (auto [left, right] : llvm::zip(leftAxes, rightAxes)) {
    int64_t label = call.wrapAxis(left, lhs.labels.size());
    llvm::erase(output, label);
    llvm::erase(output, std::exchange(
                            rhs.labels[call.wrapAxis(right, rhs.labels.size())],
                            label));
  }
  return evaluate(call, {lhs, rhs}, output);
}

static Value buildBilinear(Call &call) {
  Value first = call.tensor(0), second = call.tensor(1),
        weight = call.tensor(2);
  int64_t batchRank = getRank(first) - 1;
  if (!call.requireRank(first, 1) || !call.requireRank(weight, 3, 3) ||
      !call.requireRank(second, batchRank + 1, batchRank + 1))
    return {};
  Value result = evaluate(call,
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
  SmallVector<Term> terms;
  for (int index : {0, 1, 2}) {
    terms.push_back({call.tensor(index), getAxesBut(3 + index)});
    int64_t rank = terms.back().labels.size();
    call.requireRank(terms.back().value, rank, rank);
  }
  return evaluate(call, terms, getAxesBut("sumdim"));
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
