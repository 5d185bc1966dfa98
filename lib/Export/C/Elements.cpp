// The C for one element of each op, as lib/Execution computes it.

#include "C/CpuCode.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Execution/ExactOps.h"
#include "armedge/Kernels/Movement.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::armedge {

using llvm::formatv;

/// Whether floats convert to and from its codes as they do on the host.
static bool hasPlainCodes(Value value) {
  if (!isQuantizedTensor(value.getType()) || isStored(value))
    return true;
  QuantParams params = QuantParams::of(value);
  return !params.axis && params.bits <= 16 &&
         std::abs(params.getZeroPoint()) <= UINT16_MAX;
}

bool canWriteAsC(Operation *op) {
  if (isa<SortOp>(op) &&
      getStorageDType(op->getOperand(0).getType()) == DType::I64)
    return false;
  return isExactlyRepeatable(op) && hasStaticShape(op->getResult(0)) &&
         hasPlainCodes(op->getResult(0)) &&
         llvm::all_of(op->getOperands(), hasPlainCodes);
}

/// The type that C computes in: float, int32 or int64.
static DType widenForC(DType dtype) {
  if (isFloat(dtype))
    return DType::F32;
  return dtype == DType::I64 ? dtype : DType::I32;
}

static StringRef getCOperator(BinaryKind kind) {
  using enum BinaryKind;
  static constexpr std::pair<BinaryKind, StringLiteral> kOperators[] = {
      {add, "+"}, {sub, "-"},         {mul, "*"},        {div, "/"},
      {eq, "=="}, {ne, "!="},         {lt, "<"},         {le, "<="},
      {gt, ">"},  {bitwise_and, "&"}, {bitwise_or, "|"}, {bitwise_xor, "^"},
      {ge, ">="}};
  for (auto [candidate, symbol] : kOperators)
    if (candidate == kind)
      return symbol;
  return "";
}

/// `a` and `b` are variables or calls, of the type `wide`.
static std::string combineInC(BinaryKind kind, StringRef a, StringRef b,
                              DType wide) {
  using enum BinaryKind;
  if (kind == pow)
    return formatv("rounded({0} * {0})", a);
  if (kind == div && !isFloat(wide))
    kind = trunc_div;
  StringRef symbol = getCOperator(kind);
  if (symbol.empty())
    return formatv("{0}_{1}({2}, {3})", stringifyBinaryKind(kind),
                   getCType(wide), a, b);
  // Only unsigned integers may wrap.
  if (!isFloat(wide) && (kind == add || kind == sub || kind == mul))
    return formatv("({0})((u{0}){1} {2} (u{0}){3})", getCType(wide), a, symbol,
                   b);
  // A division by a power of two may become a product.
  return formatv("{0}({1} {2} {3})",
                 kind == mul || kind == div ? "rounded" : "", a, symbol, b);
}

static std::string applyInC(UnaryKind kind, DType dtype) {
  using enum UnaryKind;
  std::string type = getCType(widenForC(dtype));
  if (kind == sign || (kind == abs && !isFloat(dtype)))
    return formatv("{0}_{1}(x)", stringifyUnaryKind(kind), type);
  if (kind == bitwise_not)
    return dtype == DType::Bool ? "!x" : "~x";
  if (!isFloat(dtype))
    return kind == neg ? combineInC(BinaryKind::sub, "0", "x", widenForC(dtype))
                       : "x";
  switch (kind) {
  case neg:
    return "-x";
  case abs:
    return "fabsf(x)";
  case round:
    return "rintf(x)";
  case reciprocal:
    return "1 / x";
  case rsqrt:
    return "1 / sqrtf(x)";
  default:
    return formatv("{0}f(x)", stringifyUnaryKind(kind));
  }
}

namespace {
class ElementWriter {
public:
  ElementWriter(CpuCode &code, Operation *op)
      : code(code), type(op->getResult(0).getType()),
        shape(getShape(op->getResult(0))), dtype(getRealDType(type)) {}

  std::string write(UnaryOp op);
  std::string write(BinaryOp op);
  std::string write(ClampOp op);
  std::string write(WhereOp op);
  std::string write(ReduceOp op);
  std::string write(ArgmaxOp op);
  std::string write(PermuteOp op);
  std::string write(SliceOp op);
  std::string write(FlipOp op);
  std::string write(TileOp op);
  std::string write(ConcatOp op);
  std::string write(PadOp op);
  std::string write(UpdateSliceOp op);
  std::string write(TakeOp op);
  std::string write(GatherOp op);
  std::string write(PutOp op);

  /// Returns an element of `value`.
  std::string pick(Value value, const Twine &position) {
    return give(code.read(value, position, type));
  }
  std::string broadcast(Value value) const;

private:
  std::string give(const std::string &element) const {
    return formatv("  return ({0})({1});\n", getCType(getStorageDType(type)),
                   element);
  }
  std::string give(const std::string &number, DType from) const {
    return give(CpuCode::convert(number, from, type));
  }
  /// A variable for an element of `value`, which passes through `as`.
  std::string declare(StringRef name, Value value, const Twine &position,
                      DType as) {
    return formatv("  const {0} {1} = {2};\n", getCType(widenForC(as)), name,
                   code.read(value, position, as));
  }
  /// Declares `at`, the element's position along `axis`.
  std::string locate(int64_t axis) const {
    return formatv("  const int32_t at = {0};\n", getCoordinate(axis));
  }
  std::string getCoordinate(int64_t axis) const;
  std::string replaceCoordinate(int64_t axis, int64_t size,
                                const Twine &coordinate) const;
  std::string resolve(Value indices, const Twine &position, int64_t size);

  CpuCode &code;
  Type type;
  ArrayRef<int64_t> shape;
  DType dtype;
};
} // namespace

static Shape getStridesOf(Value value) {
  return getContiguousStrides(getShape(value));
}

std::string ElementWriter::broadcast(Value value) const {
  Shape strides(shape.size() - getRank(value), 0);
  for (auto [size, stride] : llvm::zip(getShape(value), getStridesOf(value)))
    strides.push_back(size == 1 ? 0 : stride);
  return spellPosition(shape, strides);
}

std::string ElementWriter::getCoordinate(int64_t axis) const {
  Shape strides(shape.size(), 0);
  strides[axis] = 1;
  return spellPosition(shape, strides);
}

/// The position in a tensor that differs from the result only along `axis`.
std::string ElementWriter::replaceCoordinate(int64_t axis, int64_t size,
                                             const Twine &coordinate) const {
  AxisView view(shape, axis);
  return formatv("{0} + ({1}) * {2}",
                 spellPosition({view.outer, view.size, view.inner},
                               {size * view.inner, 0, 1}),
                 coordinate.str(), view.inner);
}

std::string ElementWriter::resolve(Value indices, const Twine &position,
                                   int64_t size) {
  DType width = getRealDType(indices.getType());
  return formatv("resolve_{0}({1}, {2})", getCType(width),
                 code.read(indices, position, width), size);
}

std::string ElementWriter::write(UnaryOp op) {
  DType inner = holdsReals(op.getInput().getType()) ? DType::F32 : dtype;
  return declare("x", op.getInput(), "i", inner) +
         give(applyInC(op.getKind(), inner), widenForC(inner));
}

std::string ElementWriter::write(BinaryOp op) {
  DType inner = dtype;
  if (op.isComparison()) {
    auto hasWide = [&](DType wide) {
      return llvm::any_of(op->getOperandTypes(), [&](Type operand) {
        return widenForC(getRealDType(operand)) == wide;
      });
    };
    inner = hasWide(DType::F32)   ? DType::F32
            : hasWide(DType::I64) ? DType::I64
                                  : DType::I32;
  }
  std::string text = declare("a", op.getLhs(), broadcast(op.getLhs()), inner);
  if (op.getKind() != BinaryKind::pow)
    text += declare("b", op.getRhs(), broadcast(op.getRhs()), inner);
  return text + give(combineInC(op.getKind(), "a", "b", widenForC(inner)),
                     op.isComparison() ? DType::Bool : widenForC(inner));
}

std::string ElementWriter::write(ClampOp op) {
  DType wide = widenForC(dtype);
  auto spellBound = [&](double bound) {
    if (isFloat(wide))
      return spellNumber(bound);
    auto [lowest, highest] = getCodeRange(wide);
    return spellNumber(HostTensor::scalar(
        bound >= double(highest) ? highest
                                 : int64_t(std::max(bound, double(lowest)))));
  };
  std::string raised =
      combineInC(BinaryKind::max, "x", spellBound(op.getLowerBound()), wide);
  return declare("x", op.getInput(), "i", dtype) +
         give(combineInC(BinaryKind::min, raised,
                         spellBound(op.getUpperBound()), wide),
              wide);
}

std::string ElementWriter::write(WhereOp op) {
  Value condition = op.getCondition();
  std::string text =
      formatv("  if ({0})\n  ",
              code.read(condition, broadcast(condition), DType::Bool));
  text += pick(op.getOnTrue(), broadcast(op.getOnTrue()));
  return text + pick(op.getOnFalse(), broadcast(op.getOnFalse()));
}

std::string ElementWriter::write(ReduceOp op) {
  Shape reduced(shape.size(), 1), strides = getStridesOf(op.getInput());
  for (int64_t axis : op.getAxes())
    reduced[axis] = getShape(op.getInput())[axis];
  if (countElements(reduced) == 0)
    return give("0");
  BinaryKind kind = op.getKind() == ReduceKind::sum   ? BinaryKind::add
                    : op.getKind() == ReduceKind::max ? BinaryKind::max
                                                      : BinaryKind::min;
  std::string first = spellPosition(shape, strides);
  std::string next = first + " + " + spellPosition(reduced, strides, 0, "k");
  DType wide = widenForC(dtype);
  std::string text = formatv("  {0} total = {1};\n", getCType(wide),
                             code.read(op.getInput(), first, dtype));
  text += formatv(
      "  for (int32_t k = 1; k < {0}; ++k)\n    total = {1};\n",
      countElements(reduced),
      combineInC(kind, code.read(op.getInput(), next, dtype), "total", wide));
  return text + give("total", wide);
}

std::string ElementWriter::write(ArgmaxOp op) {
  Value input = op.getInput();
  DType inner = getRealDType(input.getType());
  int64_t size = getShape(input)[op.getAxis()];
  auto read = [&](StringRef at) {
    return code.read(input, replaceCoordinate(op.getAxis(), size, at), inner);
  };
  std::string first = read("0");
  return formatv(R"(  {0} best = {1};
  int32_t at = 0;
  for (int32_t k = 1; k < {2}; ++k) {{
    const {0} x = {3};
    if (x {4} best{5}) {{
      best = x;
      at = k;
    }
  }
  return at;
)",
                 getCType(widenForC(inner)), first, size, read("k"),
                 op.getSmallest() ? "<" : ">",
                 isFloat(inner) ? " || (x != x && best == best)" : "");
}

std::string ElementWriter::write(PermuteOp op) {
  Shape own = getStridesOf(op.getInput()), strides;
  for (int64_t axis : op.getOrder())
    strides.push_back(own[axis]);
  return pick(op.getInput(), spellPosition(shape, strides));
}

std::string ElementWriter::write(SliceOp op) {
  auto [first, count, step] = op.getRange();
  Shape strides = getStridesOf(op.getInput());
  int64_t offset = first * strides[op.getAxis()];
  strides[op.getAxis()] *= count > 1 ? step : 1;
  return pick(op.getInput(), spellPosition(shape, strides, offset));
}

std::string ElementWriter::write(FlipOp op) {
  Shape strides = getStridesOf(op.getInput());
  int64_t offset = (shape[op.getAxis()] - 1) * strides[op.getAxis()];
  strides[op.getAxis()] *= -1;
  return pick(op.getInput(), spellPosition(shape, strides, offset));
}

std::string ElementWriter::write(TileOp op) {
  Shape sizes, strides;
  for (auto [repeats, size, stride] :
       llvm::zip_equal(op.getRepeats(), getShape(op.getInput()),
                       getStridesOf(op.getInput()))) {
    sizes.append({repeats, size});
    strides.append({0, stride});
  }
  return pick(op.getInput(), spellPosition(sizes, strides));
}

std::string ElementWriter::write(ConcatOp op) {
  int64_t axis = op.getAxis(), start = 0;
  std::string text;
  for (Value part : op.getInputs()) {
    if (countElements(getShape(part)) == 0)
      continue;
    int64_t size = getShape(part)[axis];
    if (start + size < shape[axis])
      text += formatv("  if (at < {0})\n  ", start + size);
    text += pick(part, replaceCoordinate(axis, size, "at - " + Twine(start)));
    start += size;
  }
  return (llvm::is_contained(findIdentifiers(text), "at") ? locate(axis) : "") +
         text;
}

std::string ElementWriter::write(PadOp op) {
  std::string filler = give(spellNumber(op.getValue(), dtype), dtype), text;
  if (countElements(getShape(op.getInput())) == 0)
    return filler;
  Shape strides = getStridesOf(op.getInput());
  int64_t offset = 0;
  for (auto [axis, before, after] :
       llvm::enumerate(op.getBefore(), op.getAfter())) {
    offset -= before * strides[axis];
    if (before + after > 0)
      text += formatv("  if ({0} < {1} || {0} >= {2})\n  {3}",
                      getCoordinate(int64_t(axis)), before, shape[axis] - after,
                      filler);
  }
  return text + pick(op.getInput(), spellPosition(shape, strides, offset));
}

std::string ElementWriter::write(UpdateSliceOp op) {
  auto [first, count, step] = op.getRange();
  if (count == 0)
    return pick(op.getInput(), "i");
  step = count > 1 ? step : 1;
  std::string text = locate(op.getAxis());
  text += formatv("  if (at >= {0} && at <= {1} && (at - {0}) % {2} == 0)\n  ",
                  first, first + (count - 1) * step, step);
  text += pick(op.getValues(),
               replaceCoordinate(op.getAxis(), count,
                                 formatv("(at - {0}) / {1}", first, step)));
  return text + pick(op.getInput(), "i");
}

std::string ElementWriter::write(TakeOp op) {
  auto [outer, size, inner] = AxisView(getShape(op.getInput()), op.getAxis());
  Shape sizes{outer, countElements(getShape(op.getIndices())), inner};
  return pick(
      op.getInput(),
      formatv("{0} + {1} * {2}", spellPosition(sizes, {size * inner, 0, 1}),
              resolve(op.getIndices(), spellPosition(sizes, {0, 1, 0}), size),
              inner));
}

std::string ElementWriter::write(GatherOp op) {
  Shape strides = getStridesOf(op.getInput());
  int64_t stride = std::exchange(strides[op.getAxis()], 0);
  int64_t size = getShape(op.getInput())[op.getAxis()];
  return pick(op.getInput(),
              formatv("{0} + {1} * {2}", spellPosition(shape, strides),
                      resolve(op.getIndices(), "i", size), stride));
}

/// Of equal indices, the last one wins.
std::string ElementWriter::write(PutOp op) {
  int64_t count = countElements(getShape(op.getIndices()));
  std::string text = locate(op.getAxis());
  text +=
      formatv("  for (int32_t k = {0}; k >= 0; --k)\n    if ({1} == at)\n    ",
              count - 1, resolve(op.getIndices(), "k", shape[op.getAxis()]));
  text += pick(op.getValues(), replaceCoordinate(op.getAxis(), count, "k"));
  return text + pick(op.getInput(), "i");
}

std::string writeElement(CpuCode &code, Operation *op) {
  if (countElements(getShape(op->getResult(0))) == 0)
    return "  return 0;\n";
  ElementWriter writer(code, op);
  Value source = op->getOperands().back();
  return TypeSwitch<Operation *, std::string>(op)
      .Case<ArgmaxOp, BinaryOp, ClampOp, ConcatOp, FlipOp, GatherOp, PadOp,
            PermuteOp, PutOp, ReduceOp, SliceOp, TakeOp, TileOp, UnaryOp,
            UpdateSliceOp, WhereOp>([&](auto op) { return writer.write(op); })
      .Case<CopyOp, ExpandOp>(
          [&](auto) { return writer.pick(source, writer.broadcast(source)); })
      // The others change only the shape or the type.
      .Default([&](Operation *) { return writer.pick(source, "i"); });
}

} // namespace mlir::armedge
