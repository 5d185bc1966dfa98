#include "Core/Recipes.h"
#include "Operators/Operators.h"
#include "armedge/Dialect/Layer.h"

namespace mlir::armedge {

static BuildFunction layoutProperty(SizeKind kind) {
  return [=](Call &call) -> Value {
    Value input = call.codes(0);
    int64_t axis = kind == SizeKind::numel ? 0 : call.axis(1, input);
    if (kind == SizeKind::stride) {
      const pt2::TensorMeta &meta = call.getMeta(0);
      call.require(meta.strides == getContiguousStrides(meta.exampleShape),
                   "its operand is not contiguous");
    }
    bool namesNoOverload = Layer::of(call.location).target.count('.') == 1;
    return SymSizeOp::create(call.builder, call.location,
                             call.builder.getI64Type(), kind, input, axis,
                             namesNoOverload);
  };
}

static BuildFunction scalarBinary(BinaryKind kind) {
  return [kind](Call &call) {
    Value lhs = call.value(0), rhs = call.value(1);
    return call.binary(kind, lhs, rhs, call.getResultElementType());
  };
}

/// The sum of `value` and zero is that value as a number of the result's type.
static Value convert(Call &call, Value value) {
  Type type = call.getResultElementType();
  if (value.getType() == type)
    return value;
  return call.binary(BinaryKind::add, value, call.literal(int64_t(0)), type);
}

static BuildFunction scalarUnary(UnaryKind kind) {
  return [kind](Call &call) {
    return call.unary(kind, convert(call, call.value(0)));
  };
}

static BuildFunction scalarRounding(UnaryKind kind) {
  return [kind](Call &call) {
    Value input = call.value(0);
    return convert(call,
                   input.getType().isF64() ? call.unary(kind, input) : input);
  };
}

static Value buildConvert(Call &call) { return convert(call, call.value(0)); }

static Value buildIfThenElse(Call &call) {
  Value condition = call.value(0), onTrue = call.value(1),
        onFalse = call.value(2);
  Type type = call.getResultElementType();
  Value otherwise = call.unary(UnaryKind::bitwise_not, condition);
  onTrue = call.binary(BinaryKind::mul, onTrue, condition, type);
  return add(call, onTrue,
             call.binary(BinaryKind::mul, onFalse, otherwise, type));
}

static Value buildItem(Call &call) {
  if (HostTensor known = call.freeze(call.tensor(0));
      known && known.getNumElements() == 1) {
    double number = known.getElement(0);
    return convert(
        call,
        isFloat(known.getDType())
            ? call.literal(number)
            : call.literal(known.cast(DType::I64).values<int64_t>().front()));
  }
  return call.refuse(
      "it turns a tensor into a Python number; keep the value as "
      "a tensor, or make it a plain number in the model");
}

void addScalarOperators(OperatorTable &table) {
  table.add("sym_size", layoutProperty(SizeKind::size));
  table.add("sym_stride", layoutProperty(SizeKind::stride));
  table.add("sym_numel", layoutProperty(SizeKind::numel));
  table.add("item _local_scalar_dense is_nonzero", buildItem);

  using enum BinaryKind;
  for (BinaryKind kind : {add, sub, mul, pow, eq, ne, lt, le, gt, ge})
    table.add(("_operator." + stringifyBinaryKind(kind)).str(),
              scalarBinary(kind));
  table.add("_operator.truediv", scalarBinary(div));
  table.add("_operator.floordiv", scalarBinary(floor_div));
  table.add("_operator.mod", scalarBinary(remainder));
  table.add("_operator.and_", scalarBinary(bitwise_and));
  table.add("_operator.or_", scalarBinary(bitwise_or));
  table.add("_operator.lshift", scalarBinary(shift_left));
  table.add("_operator.rshift", scalarBinary(shift_right));
  table.add("torch.sym_min", scalarBinary(min));
  table.add("torch.sym_max", scalarBinary(max));
  table.add("torch.sym_ite", buildIfThenElse);

  table.add("_operator.neg", scalarUnary(UnaryKind::neg));
  table.add("_operator.abs", scalarUnary(UnaryKind::abs));
  table.add("torch.sym_not", scalarUnary(UnaryKind::bitwise_not));
  table.add("torch.sym_sqrt torch._sym_sqrt", scalarUnary(UnaryKind::sqrt));
  table.add("_operator.pos torch.sym_float", buildConvert);
  table.add("math.trunc torch.sym_int", scalarRounding(UnaryKind::trunc));
  table.add("math.floor", scalarRounding(UnaryKind::floor));
  table.add("math.ceil", scalarRounding(UnaryKind::ceil));
  table.add("builtins.round", scalarRounding(UnaryKind::round));
}

} // namespace mlir::armedge
