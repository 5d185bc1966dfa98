#include "Core/Recipes.h"
#include "Operators/Operators.h"

namespace mlir::armedge {

static Value fillResult(Call &call, const Sizes &sizes, Value value) {
  call.ignore({"memory_format"});
  StringAttr device = call.textAttribute("device");
  Value result =
      fill(call, call.asResultSizes(sizes), value, call.getResultElementType());
  if (auto full = result.getDefiningOp<FullOp>(); full && result != value)
    full.setDeviceAttr(device);
  return result;
}

/// The sizes are an argument, or else those of `self`. Without a `constant`,
/// the value is an argument too. What PyTorch leaves uninitialized is zero.
static BuildFunction filled(std::optional<double> constant) {
  return [constant](Call &call) {
    call.ignore({"self", "stride", "physical_layout"});
    Sizes sizes =
        call.has("size") ? call.sizes("size") : call.getSizes(call.tensor(0));
    return fillResult(
        call, sizes,
        constant ? call.literal(*constant)
                 : call.value(call.has("value") ? "value" : "fill_value"));
  };
}

/// An arange of integers so large that the op's doubles would round them, or
/// else null.
static Value tryHugeArange(Call &call) {
  bool isHuge = false;
  for (const char *key : {"start", "end", "step"}) {
    const pt2::Argument *number = call.find(key);
    if (number && number->kind != pt2::Argument::Kind::Int)
      return {};
    // The distance between the ends must be exact too.
    isHuge |= number && std::abs(number->real) >= 0x1p52;
  }
  ArrayRef<int64_t> shape = call.getResultMeta().shape;
  if (!isHuge || !call.getResultElementType().isInteger(64) ||
      shape.size() != 1 || ShapedType::isDynamicShape(shape))
    return {};
  Value steps = countTo(call, getConstantSize(call, shape.front()));
  steps = multiply(call, steps, toScalar(call, call.size("step", 1)));
  return add(call, steps, toScalar(call, call.size("start", 0)));
}

static Value buildArange(Call &call) {
  Type element = call.getResultElementType();
  StringAttr device = call.textAttribute("device");
  if (Value exact = tryHugeArange(call))
    return exact;
  double step = call.real("step", 1);
  auto isSymbolic = [&](Key key) {
    return call.has(key) && call.find(key)->isReference();
  };
  if (!isSymbolic("start") && !isSymbolic("end"))
    return call.create<ArangeOp>(element, ValueRange(), call.real("start", 0),
                                 call.real("end"), step, device);
  SmallVector<Value> bounds{toScalar(call, call.size("start", 0)),
                            toScalar(call, call.size("end"))};
  return call.create<ArangeOp>(element, bounds, 0.0, 0.0, step, device);
}

static Type getStaticResultType(Call &call) {
  ArrayRef<int64_t> shape = call.getResultMeta().shape;
  call.require(!ShapedType::isDynamicShape(shape),
               "its size is dynamic; export the model with a fixed size");
  return RankedTensorType::get(shape, call.getResultElementType());
}

static Value buildLinspace(Call &call) {
  call.ignore({"steps"});
  auto spread = [&](double start, double end) -> Value {
    return LinspaceOp::create(call.builder, call.location,
                              getStaticResultType(call), start, end,
                              call.textAttribute("device"));
  };
  if (!call.isTensor("start") && !call.isTensor("end"))
    return spread(call.real("start"), call.real("end"));
  call.require(call.getResultElementType().isF32(),
               "its ends are tensors, and its result is not of floats");
  Formula start = call.formula("start"), span = call.formula("end") - start;
  return start + span * span.with(spread(0, 1));
}

static Value buildLogspace(Call &call) {
  Value exponents = buildLinspace(call);
  call.require(isFloatTensor(exponents.getType()),
               "its result is not of floats");
  return call.binary(BinaryKind::pow, call.literal(call.real("base", 10)),
                     exponents);
}

static Value buildEye(Call &call) {
  call.ignore({"n", "m"});
  return EyeOp::create(call.builder, call.location, getStaticResultType(call),
                       call.textAttribute("device"));
}

static BuildFunction triangleIndices(bool isLower) {
  return [isLower](Call &call) -> Value {
    call.ignore({"device"});
    int64_t rows = call.integer("row"), columns = call.integer("col");
    int64_t offset = call.integer("offset", 0);
    if (!requireTableSize(call, {rows, columns}))
      return {};
    SmallVector<int64_t> places, columnPlaces;
    for (int64_t index : llvm::seq(rows * columns)) {
      int64_t row = index / columns, column = index % columns;
      if (isLower ? column - row <= offset : column - row >= offset) {
        places.push_back(row);
        columnPlaces.push_back(column);
      }
    }
    int64_t count = places.size();
    places.append(columnPlaces);
    return call.cast(
        makeTable(call, HostTensor::copyOf<int64_t>({2, count}, places)),
        call.getResultElementType());
  };
}

void addConstructorOperators(OperatorTable &table) {
  table.add("full full_like new_full fill", filled(std::nullopt));
  table.add("ones ones_like new_ones", filled(1));
  table.add("zeros zeros_like new_zeros zero", filled(0));
  table.add("empty empty_like new_empty empty_strided new_empty_strided "
            "empty_permuted",
            filled(0));
  table.add("scalar_tensor",
            [](Call &call) { return fillResult(call, {}, call.value(0)); });
  table.add("arange", buildArange);
  table.add("linspace", buildLinspace);
  table.add("logspace", buildLogspace);
  table.add("eye", buildEye);
  table.add("tril_indices", triangleIndices(/*isLower=*/true));
  table.add("triu_indices", triangleIndices(/*isLower=*/false));
  addWindowFunctionOperators(table);
}

} // namespace mlir::armedge
