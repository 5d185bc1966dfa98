#include "Core/Recipes.h"
#include "Operators/Operators.h"

namespace mlir::armedge {

static Value buildEmbedding(Call &call) {
  // These concern only gradients.
  call.ignore({"padding_idx", "scale_grad_by_freq", "sparse"});
  return take(call, call.tensor(0), call.tensor(1), 0);
}

/// Whether `offsets` are known to be 0, `length`, twice that and so on.
static bool areEvenlySpaced(Call &call, Value offsets, int64_t length) {
  if (auto arange = offsets.getDefiningOp<ArangeOp>()) {
    if (arange.getStep() != length)
      return false;
    if (arange.getDynamicSizes().empty())
      return arange.getStart() == 0;
    auto start = arange.getDynamicSizes().front().getDefiningOp<LiteralOp>();
    return start && start.getValue() == call.builder.getI64IntegerAttr(0);
  }
  HostTensor stored = call.freeze(offsets);
  return stored &&
         llvm::all_of(llvm::seq(stored.getNumElements()), [&](int64_t bag) {
           return stored.getElement(bag) == double(bag) * length;
         });
}

/// The indices with one bag in each row. Null if refused.
static Value arrangeBags(Call &call) {
  Value indices = call.tensor("indices"), offsets = call.tensor("offsets");
  if (!call.requireRank(indices, 1, 1) || !call.requireRank(offsets, 1, 1))
    return {};
  int64_t spare = call.flag("include_last_offset");
  int64_t count = countElements(call.getMeta("indices").exampleShape);
  int64_t bags = countElements(call.getMeta("offsets").exampleShape) - spare;
  if (!call.require(bags > 0 && count > 0 && count % bags == 0 &&
                        areEvenlySpaced(call, offsets, count / bags),
                    "its bags may differ in size; give it a 2-D input, filled "
                    "up with padding_idx"))
    return {};
  // Should dynamic sizes not divide as the example's do, the reshape says so.
  OpFoldResult rows = call.getSize(offsets, 0);
  if (spare)
    rows = addSizes(call, rows, call.builder.getI64IntegerAttr(-1));
  return call.reshape(
      indices, Sizes{rows, call.builder.getI64IntegerAttr(count / bags)});
}

/// A negative `padding_idx` counts from the end if it `wraps`, and otherwise
/// stands for none.
static BuildFunction embeddingBag(bool wraps) {
  return [wraps](Call &call) -> Value {
    enum Mode { Sum, Mean, Max };
    call.ignore({"scale_grad_by_freq", "sparse"});
    Value table = call.tensor("weight"), indices = arrangeBags(call);
    int64_t mode = call.integer("mode", Sum);
    int64_t padding = call.integer("padding_idx", -1);
    if (wraps && padding < 0 && call.has("padding_idx"))
      padding += call.getStaticSize(table, 0);
    if (!call.require(mode >= Sum && mode <= Max, "its mode is unknown") ||
        !call.require(mode != Max || padding < 0,
                      "the mode 'max' with padding_idx is not supported"))
      return {};

    auto reduceBags = [&](ReduceKind kind, Value values) {
      return call.squeeze(call.reduce(kind, values, 1), 1);
    };
    Value rows = take(call, table, indices, 0);
    if (Value weights = call.optionalTensor("per_sample_weights"))
      rows = multiply(
          call, rows,
          call.unsqueeze(call.reshape(weights, call.getSizes(indices)), 2));
    if (padding < 0)
      return reduceBags(mode == Sum    ? ReduceKind::sum
                        : mode == Mean ? ReduceKind::mean
                                       : ReduceKind::max,
                        rows);
    Value counts = call.binary(BinaryKind::ne, call.unsqueeze(indices, 2),
                               call.literal(padding));
    Value total = reduceBags(ReduceKind::sum,
                             call.where(counts, rows, call.literal(0.0)));
    if (mode == Sum)
      return total;
    Value size = reduceBags(ReduceKind::sum,
                            call.cast(counts, call.builder.getF32Type()));
    return divide(call, total, call.clamp(size, 1, std::nullopt));
  };
}

void addEmbeddingOperators(OperatorTable &table) {
  table.add("embedding", buildEmbedding);
  table.add("embedding_bag", embeddingBag(/*wraps=*/true));
  table.add("_embedding_bag _embedding_bag_forward_only",
            embeddingBag(/*wraps=*/false));
}

} // namespace mlir::armedge
