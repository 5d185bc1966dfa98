#include "Core/Recipes.h"
#include "Operators/Operators.h"

namespace mlir::armedge {

/// Whether the result lies in memory in another order than the operand.
static bool restrides(Call &call) {
  const pt2::TensorMeta &from = call.getMeta(0), &to = call.getResultMeta();
  return llvm::any_of(llvm::zip(from.exampleShape, from.strides, to.strides),
                      [](auto axis) {
                        auto [size, before, after] = axis;
                        return size > 1 && before != after;
                      });
}

static StringAttr getMemoryFormat(Call &call) {
  static constexpr StringLiteral kNames[] = {"contiguous", "channels_last",
                                             "channels_last_3d", "preserve"};
  int64_t format = call.integer("memory_format", 0);
  if (format < 1 || format > std::size(kNames))
    return nullptr;
  return call.builder.getStringAttr(kNames[format - 1]);
}

static BuildFunction alias(bool detach) {
  return [detach](Call &call) {
    Value input = call.tensor(0);
    return call.create<AliasOp>(getElementTypeOrSelf(input), input, detach);
  };
}

static Value buildClone(Call &call) {
  Value input = call.tensor(0);
  return call.create<CloneOp>(getElementTypeOrSelf(input), input,
                              getMemoryFormat(call), restrides(call));
}

static Value buildContiguous(Call &call) {
  if (restrides(call))
    call.markAsCopy();
  return buildClone(call);
}

static Value buildToCopy(Call &call) {
  Value input = call.tensor(0);
  return call.create<ToCopyOp>(
      call.getResultElementType(), input, call.textAttribute("device"),
      call.builder.getStringAttr(call.getMeta(0).device), getMemoryFormat(call),
      restrides(call));
}

/// Returns the tensor itself unless something about it has to change.
static Value buildTo(Call &call) {
  call.ignore({"other"});
  const pt2::TensorMeta &from = call.getMeta(0), &to = call.getResultMeta();
  bool moves = call.flag("copy") || from.device != to.device ||
               (call.has("memory_format") && restrides(call));
  if (moves || from.scalarType != to.scalarType)
    call.markAsCopy();
  if (moves || call.has("device") || call.has("memory_format"))
    return buildToCopy(call);
  Value input = call.tensor(0);
  Type type =
      cast<ShapedType>(input.getType()).clone(call.getResultElementType());
  return CastOp::create(call.builder, call.location, type, input);
}

static Value buildCopy(Call &call) {
  Value destination = call.tensor(0), source = call.tensor(1);
  // PyTorch lets the source have more leading axes of size 1.
  if (int64_t extra = getRank(source) - getRank(destination); extra > 0)
    source = replaceAxes(call, source, 0, extra, {});
  return call.create<CopyOp>(getElementTypeOrSelf(destination), destination,
                             source);
}

static Value makeDropout(Call &call, bool channels) {
  Value input = call.tensor(0);
  bool training = call.flag("train", true);
  if (training && call.real("p") > 0)
    call.markAsCopy();
  return call.create<DropoutOp>(getElementTypeOrSelf(input), input,
                                call.real("p"), training, channels);
}

static Value buildDropout(Call &call) { return makeDropout(call, false); }

static Value buildAlphaDropout(Call &call) {
  call.require(!call.flag("train"),
               "it is active only in training; call eval() on the model");
  return buildDropout(call);
}

static BuildFunction assertion(AssertKind kind) {
  return [kind](Call &call) -> Results {
    call.ignore({"min", "max", "size", "stride", "device"});
    AssertOp::create(call.builder, call.location, kind,
                     kind == AssertKind::tensor_metadata && call.isTensor(0)
                         ? call.codes(0)
                         : call.value(0),
                     call.textAttribute("assert_msg"));
    return {};
  };
}

void addCopyOperators(OperatorTable &table) {
  table.addView("alias lift_fresh positive resolve_conj resolve_neg",
                alias(/*detach=*/false));
  table.addView("detach", alias(/*detach=*/true));
  table.add("clone", buildClone);
  table.addView("contiguous", buildContiguous);
  table.add("_to_copy prims.convert_element_type", buildToCopy);
  table.addView("to type_as", buildTo);
  table.add("copy", buildCopy);

  // Outside training, these return their very operand.
  table.addView("dropout", buildDropout);
  table.addView("feature_dropout",
                [](Call &call) { return makeDropout(call, true); });
  table.addView("alpha_dropout feature_alpha_dropout", buildAlphaDropout);
  table.add("native_dropout", buildDropout);

  table.add("_assert_async", assertion(AssertKind::async));
  table.add("_assert_scalar", assertion(AssertKind::scalar));
  table.add("sym_constrain_range", assertion(AssertKind::range));
  table.add("sym_constrain_range_for_size",
            assertion(AssertKind::range_for_size));
  table.add("_assert_tensor_metadata", assertion(AssertKind::tensor_metadata));
}

} // namespace mlir::armedge
