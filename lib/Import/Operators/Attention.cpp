#include "Layers/Attention.h"
#include "Core/Recipes.h"
#include "Layers/Norm.h"
#include "Operators/Operators.h"

namespace mlir::armedge {

static Value buildScaledDotProduct(Call &call) {
  Value query = call.tensor(0), key = call.tensor(1), value = call.tensor(2);
  // The kernels for each device take grouped heads without being told.
  if (call.flag("enable_gqa") ||
      (call.getNumResults() > 1 && getRank(key) == 4)) {
    key = repeatHeads(call, key, query);
    value = repeatHeads(call, value, query);
  }
  Attention attention{query, key, value};
  if (call.has("scale"))
    attention.scale = call.value("scale");
  if (call.flag("is_causal"))
    attention.causalOffset = 0;
  attention.mask = call.optionalTensor("attn_mask");
  attention.dropout = call.real("dropout_p", 0);
  return buildAttention(call, attention).first;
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
  Attention attention{inputs[0], inputs[1], inputs[2]};
  attention.zeroesEmptyRows = false;
  // Type 1 is a mask of padded keys. In this kernel, whatever is not 0 masks.
  bool isPadding = call.integer("mask_type", 0) == 1;
  if (Value mask = call.optionalTensor("mask")) {
    if (isPadding)
      mask = replaceAxes(call, mask, 1, 0, call.getSizes({1, 1}));
    attention.mask = call.unary(UnaryKind::bitwise_not,
                                call.cast(mask, call.builder.getI1Type()));
  }
  auto [result, weights] = buildAttention(call, attention);
  Value joined = replaceAxes(call, call.transpose(result, 1, 2), 2, 2,
                             getConstantSize(call, width));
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
