#include "Core/Recipes.h"
#include "Operators/Operators.h"
#include "armedge/Dialect/StoredTensor.h"

namespace mlir::armedge {

static bool isBool(Value tensor) {
  return getElementTypeOrSelf(tensor).isInteger(1);
}

static Value getScores(Call &call, Value query, Value key) {
  if (call.has("scale")) {
    query = multiply(call, query, call.value("scale"));
  } else {
    query = scale(call, query, 1 / std::sqrt(call.getStaticSize(query, -1)));
  }
  return call.matmul(query,
                     call.transpose(key, getRank(key) - 2, getRank(key) - 1));
}

static Value keepWhere(Call &call, Value condition, Value scores) {
  return call.where(condition, scores, call.literal(-double(INFINITY)));
}

static Value softmaxRows(Call &call, Value scores) {
  return call.create<SoftmaxOp>(call.builder.getF32Type(), scores,
                                getRank(scores) - 1,
                                /*log=*/false);
}

/// Whether the mask provably leaves each query some key.
static bool keepsEveryRow(Value mask) {
  // These change no row, unless they shorten or lengthen the last axis.
  while (Operation *op = mask.getDefiningOp()) {
    if (!isa<AliasOp, CloneOp, ExpandOp, ReshapeOp, SliceOp>(op) ||
        getShape(op->getOperand(0)).take_back() != getShape(mask).take_back())
      break;
    mask = op->getOperand(0);
  }
  HostTensor values = getStoredValues(mask);
  if (!values || values.getRank() == 0 || values.getNumElements() == 0)
    return false;
  double excluded = isBool(mask) ? 0 : -INFINITY;
  int64_t length = values.getShape().back();
  return llvm::all_of(
      llvm::seq(values.getNumElements() / length), [&](int64_t row) {
        return llvm::any_of(llvm::seq(length), [&](int64_t column) {
          return values.getElement(row * length + column) != excluded;
        });
      });
}

/// PyTorch gives zeros, not NaN, for a row that `mask` excludes as a whole.
static Value zeroEmptyRows(Call &call, Value result, Value mask) {
  if (keepsEveryRow(mask) || getRank(mask) == 0)
    return result;
  if (!isBool(mask))
    mask = call.binary(BinaryKind::gt, mask, call.literal(-double(INFINITY)));
  Value hasKey = call.reduce(ReduceKind::max, mask, getRank(mask) - 1);
  return call.where(hasKey, result, call.literal(0.0));
}

/// Gives each group of query heads its own copy of a key or value head.
static Value repeatHeads(Call &call, Value heads, Value query) {
  int64_t count = call.getStaticSize(query, -3);
  int64_t own = std::max<int64_t>(call.getStaticSize(heads, -3), 1);
  if (own == count || own == 1 || call.isRefused())
    return heads;
  return repeatAxis(call, heads, getRank(heads) - 3,
                    getConstantSize(call, count / own),
                    /*interleaves=*/true);
}

static Value buildScaledDotProduct(Call &call) {
  Value query = call.tensor(0), key = call.tensor(1), value = call.tensor(2);
  // The kernels for each device take grouped heads without being told.
  if (call.flag("enable_gqa") ||
      (call.getNumResults() > 1 && getRank(key) == 4)) {
    key = repeatHeads(call, key, query);
    value = repeatHeads(call, value, query);
  }
  Value scores = getScores(call, query, key);
  if (call.flag("is_causal")) {
    OpFoldResult rows = call.getSize(query, -2),
                 columns = call.getSize(key, -2);
    scores = keepWhere(call,
                       makeTriangle(call, rows, columns, BinaryKind::le,
                                    getConstantSize(call, 0)),
                       scores);
  }
  Value mask = call.optionalTensor("attn_mask");
  if (mask)
    scores =
        isBool(mask) ? keepWhere(call, mask, scores) : add(call, scores, mask);
  Value weights = softmaxRows(call, scores);
  if (double p = call.real("dropout_p", 0); p > 0)
    weights = call.create<DropoutOp>(call.builder.getF32Type(), weights, p,
                                     /*training=*/true, /*channels=*/false);
  Value result = call.matmul(weights, value);
  return mask ? zeroEmptyRows(call, result, mask) : result;
}

static Value buildSafeSoftmax(Call &call) {
  Value input = call.tensor(0);
  int64_t axis = call.axis("dim", input), last = getRank(input) - 1;
  Value rows = moveAxis(call, input, axis, last);
  return moveAxis(call, zeroEmptyRows(call, softmaxRows(call, rows), rows),
                  last, axis);
}

/// The fused kernel of `nn.MultiheadAttention`, on `[batch, time, features]`.
/// Returns the output and the weights of each head.
static std::pair<Value, Value> attend(Call &call, std::array<Value, 3> inputs,
                                      int64_t numHeads) {
  int64_t width = call.integer("embed_dim");
  OpFoldResult heads = getConstantSize(call, numHeads);
  for (auto [index, input] : llvm::enumerate(inputs)) {
    Value weight = getPart(call, call.tensor("qkv_weight"), 0, index, 3);
    input = call.linear(input, weight,
                        getPart(call, call.tensor("qkv_bias"), 0, index, 3));
    input = replaceAxes(
        call, input, 2, 1,
        {heads, getConstantSize(call, width / std::max<int64_t>(numHeads, 1))});
    input = call.transpose(input, 1, 2);
  }
  Value scores = getScores(call, inputs[0], inputs[1]);
  // Type 1 is a mask of padded keys. In this kernel, whatever is not 0 masks.
  bool isPadding = call.integer("mask_type", 0) == 1;
  if (Value mask = call.optionalTensor("mask")) {
    if (isPadding)
      mask = replaceAxes(call, mask, 1, 0, call.getSizes({1, 1}));
    mask = call.unary(UnaryKind::bitwise_not,
                      call.cast(mask, call.builder.getI1Type()));
    scores = keepWhere(call, mask, scores);
  }
  Value weights = softmaxRows(call, scores);
  Value joined =
      replaceAxes(call, call.transpose(call.matmul(weights, inputs[2]), 1, 2),
                  2, 2, getConstantSize(call, width));
  return {
      call.linear(joined, call.tensor("proj_weight"), call.tensor("proj_bias")),
      weights};
}

static Results buildMultiheadAttention(Call &call) {
  auto [output, weights] =
      attend(call, {call.tensor(0), call.tensor(1), call.tensor(2)},
             call.integer("num_head"));
  if (call.flag("average_attn_weights", true))
    weights = call.squeeze(call.reduce(ReduceKind::mean, weights, 1), 1);
  return {output, call.flag("need_weights", true) ? weights : Value()};
}

static Value buildEncoderLayer(Call &call) {
  auto residual = [&](Value input, Key gain, Key bias,
                      function_ref<Value(Value)> block) {
    auto normalize = [&](Value value) {
      return layerNorm(call, value, getRank(value) - 1, call.tensor(gain),
                       call.tensor(bias), call.real("eps"));
    };
    return call.flag("norm_first") ? add(call, input, block(normalize(input)))
                                   : normalize(add(call, input, block(input)));
  };
  Value attended = residual(
      call.tensor(0), "norm_weight_1", "norm_bias_1", [&](Value input) {
        return attend(call, {input, input, input}, call.integer("num_heads"))
            .first;
      });
  return residual(attended, "norm_weight_2", "norm_bias_2", [&](Value input) {
    Value hidden = call.linear(input, call.tensor("ffn_weight_1"),
                               call.tensor("ffn_bias_1"));
    hidden = call.flag("use_gelu") ? call.unary(UnaryKind::gelu, hidden)
                                   : call.clamp(hidden, 0, std::nullopt);
    return call.linear(hidden, call.tensor("ffn_weight_2"),
                       call.tensor("ffn_bias_2"));
  });
}

void addAttentionOperators(OperatorTable &table) {
  table.add("scaled_dot_product_attention "
            "_scaled_dot_product_flash_attention_for_cpu",
            buildScaledDotProduct);
  table.add("_safe_softmax", buildSafeSoftmax);
  table.add("_native_multi_head_attention", buildMultiheadAttention);
  table.add("_transformer_encoder_layer_fwd", buildEncoderLayer);
}

} // namespace mlir::armedge
