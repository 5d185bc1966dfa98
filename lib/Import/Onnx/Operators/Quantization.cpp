// Files that bring their scales: as pairs of QuantizeLinear and
// DequantizeLinear around float operators, or inside operators on codes.

#include "Layers/Quantization.h"
#include "Core/Recipes.h"
#include "Onnx/Operators/Operators.h"
#include "armedge/Dialect/StoredTensor.h"

namespace mlir::armedge::from_onnx {

namespace {
/// A scale and a zero point, which are the inputs `first` and `first + 1`.
struct ScaleInputs {
  /// Whether a quantized type can hold them.
  bool fitsType() const {
    return node.findConstant(first) && blockSize == 0 &&
           (!node.has(first + 1) || node.findConstant(first + 1)) &&
           node.shapeOf(first).size() <= 1;
  }

  GivenScales read(Value tensor, int64_t min, int64_t max) const {
    GivenScales given{node.reals(first), node.reals(first + 1), double(min),
                      double(max)};
    if (given.zeroPoints.size() <= 1)
      given.zeroPoints.assign(given.scales.size(), node.real(first + 1, 0));
    node.require(!given.scales.empty(), "it has no scale");
    if (given.scales.size() > 1)
      given.axis = node.wrapAxis(axis, getRank(tensor));
    return given;
  }

  /// The scale or the zero point as floats that broadcast to `tensor`.
  Value broadcast(int input, Value tensor) const {
    if (!node.has(input))
      return node.literal(0.0);
    Value values = node.cast(node.tensor(input), node.builder.getF32Type());
    if (countElements(getShape(values)) == 1)
      return node.reshape(values, Shape());
    int64_t along = node.wrapAxis(axis, getRank(tensor));
    int64_t size = node.getStaticSize(tensor, along);
    if (blockSize > 0)
      return node.slice(repeatAxis(node, values, along,
                                   getConstantSize(node, blockSize),
                                   /*interleaves=*/true),
                        along, 0, size);
    Shape shape(std::max<int64_t>(getRank(tensor) - along, 1), 1);
    shape.front() = size;
    return node.reshape(values, shape);
  }

  Node &node;
  int first;
  int64_t axis = 0;
  int64_t blockSize = 0;
};

struct CodeRange {
  DType dtype;
  int64_t min, max;
};
} // namespace

/// The dialect has no uint16, so such codes move down to become int16.
static void makeSigned(GivenScales &given) {
  given.min += INT16_MIN;
  given.max += INT16_MIN;
  for (double &zeroPoint : given.zeroPoints)
    zeroPoint += INT16_MIN;
}

/// The codes that a node writes, whose zero point is the input `position`.
static CodeRange getResultRange(Node &node, int position) {
  const Item &zeroPoint = node.item(position);
  auto type = ElementType(node.integer("output_dtype", 0));
  if (zeroPoint.constant)
    type = zeroPoint.constant->type;
  if (type == ElementType::Int4)
    return {DType::I8, -8, 7};
  if (type == ElementType::UInt4)
    return {DType::I8, 0, 15};
  if (type == ElementType::UInt16)
    return {DType::I32, 0, UINT16_MAX};
  std::optional<DType> dtype =
      type == ElementType::Unknown ? DType::U8 : getDType(int64_t(type));
  if (zeroPoint)
    dtype = getStorageDType(node.tensor(position).getType());
  if (!node.require(dtype && !isFloat(*dtype) && getByteWidth(*dtype) <= 2,
                    "its codes are not integers of 4, 8 or 16 bits"))
    dtype = DType::I8;
  auto [min, max] = getCodeRange(*dtype);
  return {*dtype, min, max};
}

static Value quantizeBy(const ScaleInputs &scales, Value input) {
  Node &node = scales.node;
  CodeRange range = getResultRange(node, scales.first + 1);
  MLIRContext *context = node.builder.getContext();
  // A weight's codes are computed here, and DequantizeLinear gives them a type.
  if (!scales.fitsType() || isStored(input)) {
    Value steps = divide(node, input, scales.broadcast(scales.first, input));
    steps = node.unary(UnaryKind::round, steps);
    steps = add(node, steps, scales.broadcast(scales.first + 1, input));
    return node.cast(node.clamp(steps, range.min, range.max),
                     getElementType(range.dtype, context));
  }
  GivenScales given = scales.read(input, range.min, range.max);
  if (range.max == UINT16_MAX) {
    makeSigned(given);
    range.dtype = DType::I16;
  }
  Type type =
      node.isRefused()
          ? Type()
          : getQuantizedType(node, given, getElementType(range.dtype, context));
  return type ? quantize(node, input, type) : input;
}

/// Whether the codes of `params` mean what `given` says.
static bool agree(const QuantParams &params, GivenScales given) {
  if (params.bits == 16 &&
      params.zeroPoints.front() != given.zeroPoints.front())
    makeSigned(given);
  return params.axis == given.axis &&
         llvm::equal(params.scales, given.scales) &&
         llvm::equal(params.zeroPoints, given.zeroPoints);
}

static Value dequantizeBy(const ScaleInputs &scales, int position) {
  Node &node = scales.node;
  if (Value codes = node.item(position).value;
      codes && isQuantizedTensor(codes.getType()) && scales.fitsType()) {
    GivenScales given = scales.read(codes, 0, 0);
    if (!node.isRefused() && agree(QuantParams::of(codes), given))
      return dequantize(node, codes, getElementTypeOrSelf(codes));
  }
  Value codes = node.tensor(position);
  // An input of codes comes as the real numbers that they stand for.
  if (isa<BlockArgument>(codes) && isFloatTensor(codes.getType()) &&
      node.require(scales.fitsType(), "its scale is no constant")) {
    codes = quantizeBy(scales, codes);
    return node.isRefused()
               ? codes
               : dequantize(node, codes, getElementTypeOrSelf(codes));
  }
  DType dtype = getStorageDType(codes.getType());
  Type type;
  if (scales.fitsType() && !isFloat(dtype)) {
    auto [min, max] = getCodeRange(dtype);
    GivenScales given = scales.read(codes, min, max);
    // A channel of zeros may have a scale of 0, which no type has.
    if (!node.isRefused() && *llvm::min_element(given.scales) > 0)
      type = getQuantizedType(node, given, getElementTypeOrSelf(codes));
  }
  if (type && isStored(codes))
    return dequantize(node, codes, type);
  Value steps = node.cast(codes, node.builder.getF32Type());
  steps = subtract(node, steps, scales.broadcast(scales.first + 1, codes));
  Value reals = multiply(node, steps, scales.broadcast(scales.first, codes));
  // Plain integers hand their scale on.
  if (type && getByteWidth(dtype) <= 2 && !hasChannelScales(type))
    return dequantize(node, quantize(node, reals, type), type);
  return reals;
}

static ScaleInputs readLinearScales(Node &node) {
  node.ignore({"saturate", "precision"});
  return {node, 1, node.integer("axis", 1), node.integer("block_size", 0)};
}

/// The reals of the codes at `position`, which their scale and zero point
/// follow.
static Value getReals(Node &node, int position, int64_t axis = 0) {
  return dequantizeBy({node, position + 1, axis}, position);
}

/// A bias counts in the product of the first two scales. Null if it is absent.
static Value getBias(Node &node, int position) {
  if (!node.has(position))
    return {};
  Value units = multiply(node, node.tensor(1), node.tensor(4));
  return multiply(
      node, node.cast(node.tensor(position), node.builder.getF32Type()), units);
}

/// An operator on codes, whose result's scale is the input `first`.
static BuildFunction onCodes(int first, std::function<Value(Node &)> build) {
  return [first, build = std::move(build)](Node &node) {
    node.require(!node.flag("channels_last"), "its channels come last");
    Value result = build(node);
    return node.has(first) ? quantizeBy({node, first}, result) : result;
  };
}

static Value buildQLinearConcat(Node &node) {
  SmallVector<Value> parts{getReals(node, 2)};
  for (int position = 5; position < node.getNumInputs(); position += 3)
    parts.push_back(getReals(node, position));
  return node.concat(parts, node.axis(parts.front()));
}

/// Those that ONNX Runtime's quantizer writes beside the two standard ones.
static void addRuntimeRows(OperatorTable &table) {
  auto add = [&](StringRef name, int first, Value (*build)(Node &)) {
    table.add(("com.microsoft." + name).str(), onCodes(first, build));
  };
  add("QLinearAdd", 6, [](Node &node) {
    Value lhs = getReals(node, 0);
    return node.binary(BinaryKind::add, lhs, getReals(node, 3));
  });
  add("QLinearMul", 6, [](Node &node) {
    Value lhs = getReals(node, 0);
    return node.binary(BinaryKind::mul, lhs, getReals(node, 3));
  });
  add("QLinearSigmoid", 3, [](Node &node) {
    return node.unary(UnaryKind::sigmoid, getReals(node, 0));
  });
  add("QLinearLeakyRelu", 3, [](Node &node) {
    return node.unary(UnaryKind::leaky_relu, getReals(node, 0),
                      node.real("alpha", 0.01));
  });
  add("QLinearSoftmax", 3, [](Node &node) {
    Value input = getReals(node, 0);
    int64_t axis = node.axis(input, -1);
    node.require(node.integer("opset") >= 13 || axis == getRank(input) - 1,
                 "it works along several axes");
    return node.create<SoftmaxOp>(node.builder.getF32Type(), input, axis,
                                  /*log=*/false);
  });
  add("QLinearAveragePool", 3,
      [](Node &node) { return buildAveragePool(node, getReals(node, 0)); });
  add("QLinearGlobalAveragePool", 3, [](Node &node) {
    return buildGlobalPool(node, PoolKind::avg, getReals(node, 0));
  });
  add("QLinearConcat", 0, buildQLinearConcat);
  add("QGemm", 7, [](Node &node) {
    Value lhs = getReals(node, 0);
    Value rhs = getReals(node, 3, node.flag("transB") ? 0 : 1);
    Value bias = getBias(node, 6);
    return buildGemm(node, lhs, rhs,
                     bias ? scale(node, bias, node.real("alpha", 1)) : bias);
  });
}

void addQuantizationRows(OperatorTable &table) {
  table.add("QuantizeLinear com.microsoft.QuantizeLinear", [](Node &node) {
    return quantizeBy(readLinearScales(node), node.tensor(0));
  });
  table.add("DequantizeLinear com.microsoft.DequantizeLinear", [](Node &node) {
    node.ignore({"output_dtype"});
    return dequantizeBy(readLinearScales(node), 0);
  });
  table.add("QLinearConv", onCodes(6, [](Node &node) {
              Value input = getReals(node, 0), weight = getReals(node, 3);
              return buildConvolution(node, input, weight, getBias(node, 8));
            }));
  table.add("QLinearMatMul", onCodes(6, [](Node &node) {
              Value lhs = getReals(node, 0, -2);
              return buildProduct(node, lhs, getReals(node, 3, -1));
            }));
  addRuntimeRows(table);
}

} // namespace mlir::armedge::from_onnx
