#include "Schema.h"
#include "llvm/ADT/StringSwitch.h"

namespace mlir::armedge::tosa_file {

/// An attribute has the same kind in every operator.
static FieldKind getFieldKind(StringRef name) {
  using enum FieldKind;
  return llvm::StringSwitch<FieldKind>(name)
      .Cases({"local_bound", "round", "scale32", "per_channel"}, Bool)
      .Cases({"input_unsigned", "output_unsigned"}, Bool)
      .Case("axis", I32)
      .Case("perms", I32Array)
      .Cases({"kernel", "stride", "pad", "out_pad", "dilation"}, I64Array)
      .Cases({"min_val", "max_val"}, Element)
      .Case("acc_type", ElementType)
      .Case("nan_mode", NanMode)
      .Case("mode", ResizeMode)
      .Case("rounding_mode", RoundingMode);
}

/// The names stand in the order of the table's fields in tosa.fbs.
static SmallVector<StringRef> getAttributeNames(fb::Op op) {
  switch (op) {
  case fb::Op_CONV2D:
  case fb::Op_CONV3D:
  case fb::Op_DEPTHWISE_CONV2D:
    return {"pad", "stride", "dilation", "local_bound", "acc_type"};
  case fb::Op_TRANSPOSE_CONV2D:
    return {"out_pad", "stride", "local_bound", "acc_type"};
  case fb::Op_AVG_POOL2D:
    return {"kernel", "stride", "pad", "acc_type"};
  case fb::Op_MAX_POOL2D:
    return {"kernel", "stride", "pad", "nan_mode"};
  case fb::Op_ARGMAX:
  case fb::Op_REDUCE_MAX:
  case fb::Op_REDUCE_MIN:
    return {"axis", "nan_mode"};
  case fb::Op_CONCAT:
  case fb::Op_REDUCE_ALL:
  case fb::Op_REDUCE_ANY:
  case fb::Op_REDUCE_PRODUCT:
  case fb::Op_REDUCE_SUM:
  case fb::Op_REVERSE:
    return {"axis"};
  case fb::Op_MAXIMUM:
  case fb::Op_MINIMUM:
    return {"nan_mode"};
  case fb::Op_CLAMP:
    return {"min_val", "max_val", "nan_mode"};
  case fb::Op_ARITHMETIC_RIGHT_SHIFT:
    return {"round"};
  case fb::Op_TRANSPOSE:
    return {"perms"};
  case fb::Op_RESIZE:
    return {"mode"};
  case fb::Op_RESCALE:
    return {"scale32", "rounding_mode", "per_channel", "input_unsigned",
            "output_unsigned"};
  default:
    return {};
  }
}

/// The operators of TOSA 1.0 end with CONST_SHAPE. The file numbers their
/// tables of attributes as it does them.
static constexpr fb::Op kLastOperator = fb::Op_CONST_SHAPE;
static_assert(int(kLastOperator) == int(fb::Attribute_ConstShapeAttribute));

static constexpr fb::Op kUnhandledOperators[] = {
    fb::Op_UNKNOWN,  fb::Op_FFT2D,          fb::Op_RFFT2D,
    fb::Op_CUSTOM,   fb::Op_COND_IF,        fb::Op_WHILE_LOOP,
    fb::Op_VARIABLE, fb::Op_VARIABLE_WRITE, fb::Op_VARIABLE_READ};

static std::vector<OperatorSchema> buildSchemas() {
  std::vector<OperatorSchema> schemas;
  for (fb::Op op : fb::EnumValuesOp()) {
    if (op > kLastOperator || llvm::is_contained(kUnhandledOperators, op))
      continue;
    schemas.push_back({"tosa." + StringRef(fb::EnumNameOp(op)).lower(), op,
                       fb::Attribute(op)});
    for (auto [index, name] : llvm::enumerate(getAttributeNames(op)))
      schemas.back().fields.push_back(
          {name, getFieldKind(name), flatbuffers::FieldIndexToOffset(index)});
  }
  return schemas;
}

static ArrayRef<OperatorSchema> getSchemas() {
  static const std::vector<OperatorSchema> schemas = buildSchemas();
  return schemas;
}

const OperatorSchema *findSchema(StringRef name) {
  for (const OperatorSchema &schema : getSchemas())
    if (schema.name == name)
      return &schema;
  return nullptr;
}

const OperatorSchema *findSchema(fb::Op op) {
  for (const OperatorSchema &schema : getSchemas())
    if (schema.op == op)
      return &schema;
  return nullptr;
}

/// Each integer type in the file, its width, and the dtype that holds it.
static constexpr std::tuple<fb::DType, unsigned, DType> kIntegerTypes[] = {
    {fb::DType_BOOL, 1, DType::Bool},  {fb::DType_INT4, 4, DType::I8},
    {fb::DType_INT8, 8, DType::I8},    {fb::DType_INT16, 16, DType::I16},
    {fb::DType_INT32, 32, DType::I32}, {fb::DType_INT48, 48, DType::I64}};

fb::DType toFileType(Type element) {
  for (auto [type, width, dtype] : kIntegerTypes)
    if (element.isInteger(width))
      return type;
  return element.isF32() ? fb::DType_FP32 : fb::DType_UNKNOWN;
}

Type fromFileType(fb::DType type, MLIRContext *context) {
  for (auto [candidate, width, dtype] : kIntegerTypes)
    if (candidate == type)
      return IntegerType::get(context, width);
  return type == fb::DType_FP32 ? Float32Type::get(context) : Type();
}

std::optional<DType> toHostType(Type element) {
  for (auto [type, width, dtype] : kIntegerTypes)
    if (element.isInteger(width))
      return dtype;
  return element.isF32() ? std::optional(DType::F32) : std::nullopt;
}

unsigned getStoredBits(Type element) {
  if (element.isIndex())
    return 64;
  return element.isInteger(1) ? 8 : element.getIntOrFloatBitWidth();
}

} // namespace mlir::armedge::tosa_file
