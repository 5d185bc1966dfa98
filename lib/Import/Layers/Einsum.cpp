#include "Layers/Einsum.h"
#include "Core/Recipes.h"

namespace mlir::armedge {

static Shape joinLabels(ArrayRef<Shape> groups) {
  Shape labels;
  for (const Shape &group : groups)
    llvm::append_range(labels, group);
  return labels;
}

static Sizes getSizesOf(NodeBuilder &node, const EinsumTerm &term,
                        ArrayRef<int64_t> labels) {
  return Sizes(llvm::map_range(labels, [&](int64_t label) {
    return term.has(label) ? node.getSize(term.value, term.getAxis(label))
                           : getConstantSize(node, 1);
  }));
}

/// Orders the term's axes as they occur in `labels`.
static Value arrange(NodeBuilder &node, const EinsumTerm &term,
                     ArrayRef<int64_t> labels) {
  Shape order;
  for (int64_t label : labels)
    if (term.has(label))
      order.push_back(term.getAxis(label));
  return permuteTo(node, term.value, order);
}

/// Sums over the axes whose labels are not in `kept`.
static EinsumTerm sumOthers(NodeBuilder &node, const EinsumTerm &term,
                            ArrayRef<int64_t> kept) {
  EinsumTerm result{term.value};
  Shape axes;
  for (auto [axis, label] : llvm::enumerate(term.labels))
    llvm::is_contained(kept, label) ? result.labels.push_back(label)
                                    : axes.push_back(axis);
  if (!axes.empty())
    result.value =
        node.squeeze(node.reduce(ReduceKind::sum, term.value, axes), axes);
  return result;
}

/// The product of two terms, summed over all labels but those in `needed`.
static EinsumTerm contract(NodeBuilder &node, EinsumTerm lhs, EinsumTerm rhs,
                           const Shape &needed) {
  // An axis that broadcasts is no factor of the sum.
  Shape summed;
  for (int64_t label : lhs.labels)
    if (rhs.has(label) && !llvm::is_contained(needed, label) &&
        (getSizesOf(node, lhs, label) == node.getSizes(1)) ==
            (getSizesOf(node, rhs, label) == node.getSizes(1)))
      summed.push_back(label);
  lhs = sumOthers(node, lhs, joinLabels({needed, summed}));
  rhs = sumOthers(node, rhs, joinLabels({needed, summed}));

  Shape batch, rows, columns;
  for (int64_t label : lhs.labels)
    if (!llvm::is_contained(summed, label))
      (rhs.has(label) ? batch : rows).push_back(label);
  for (int64_t label : rhs.labels)
    if (!lhs.has(label))
      columns.push_back(label);
  Shape labels = joinLabels({batch, rows, columns});

  if (summed.empty()) {
    auto align = [&](const EinsumTerm &term) {
      return reshapeTo(node, arrange(node, term, labels),
                       getSizesOf(node, term, labels));
    };
    Value left = align(lhs);
    return {multiply(node, left, align(rhs)), labels};
  }
  auto toMatrices = [&](const EinsumTerm &term, const Shape &first,
                        const Shape &second) {
    Sizes sizes = getSizesOf(node, term, batch);
    for (const Shape &group : {first, second})
      sizes.push_back(multiplySizes(node, getSizesOf(node, term, group)));
    return reshapeTo(
        node, arrange(node, term, joinLabels({batch, first, second})), sizes);
  };
  Value left = toMatrices(lhs, rows, summed);
  Value product =
      multiplyMatrices(node, left, toMatrices(rhs, summed, columns));
  Sizes sizes = getSizesOf(node, lhs, rows);
  sizes.append(getSizesOf(node, rhs, columns));
  return {replaceAxes(node, product, batch.size(), 2, sizes), labels};
}

Value contractTerms(NodeBuilder &node, ArrayRef<EinsumTerm> terms,
                    const Shape &output) {
  EinsumTerm result = terms.consume_front();
  while (!terms.empty() && !node.isRefused()) {
    const EinsumTerm &next = terms.consume_front();
    Shape needed = output;
    for (const EinsumTerm &later : terms)
      needed.append(later.labels);
    result = contract(node, result, next, needed);
  }
  return arrange(node, sumOthers(node, result, output), output);
}

Shape parseLabels(StringRef text, int64_t numUnderEllipsis) {
  auto [before, after] = text.split("...");
  Shape labels(before.bytes());
  if (text.contains("..."))
    for (int64_t label = -numUnderEllipsis; label < 0; ++label)
      labels.push_back(label);
  llvm::append_range(labels, after.bytes());
  return labels;
}

/// A label that occurs twice in one term picks a diagonal.
static void takeDiagonals(NodeBuilder &node, EinsumTerm &term) {
  for (int64_t axis = 0; axis < term.labels.size() && !node.isRefused();) {
    int64_t label = term.labels[axis], first = term.getAxis(label);
    if (first == axis) {
      ++axis;
      continue;
    }
    term.value = takeDiagonal(node, term.value, first, axis, 0);
    term.labels.erase(term.labels.begin() + axis);
    term.labels.erase(term.labels.begin() + first);
    term.labels.push_back(label);
    axis = 0;
  }
}

Value einsum(NodeBuilder &node, StringRef equation, ArrayRef<Value> operands,
             bool *isView) {
  std::string compact = equation.str();
  llvm::erase(compact, ' ');
  equation = compact;
  auto [inputs, outputText] = equation.split("->");
  SmallVector<EinsumTerm> terms;
  int64_t numUnderEllipsis = 0;
  StringRef rest = inputs;
  for (Value operand : operands) {
    StringRef text;
    std::tie(text, rest) = rest.split(',');
    int64_t unnamed = getRank(operand) - int64_t(parseLabels(text, 0).size());
    numUnderEllipsis = std::max(numUnderEllipsis, unnamed);
    terms.push_back({operand, parseLabels(text, unnamed)});
    if (!node.require(terms.back().labels.size() == getRank(operand),
                      "its equation does not fit its operands"))
      return {};
    takeDiagonals(node, terms.back());
  }

  std::string output = outputText.str();
  if (!equation.contains("->")) {
    output = "...";
    for (char letter = 'A'; letter <= 'z'; ++letter)
      if (inputs.count(letter) == 1)
        output += letter;
  }
  Shape labels = parseLabels(output, numUnderEllipsis);
  if (isView)
    *isView = terms.size() == 1 && labels.size() >= terms[0].labels.size();
  return contractTerms(node, terms, labels);
}

} // namespace mlir::armedge
