// The operators that compute each element of their result on its own.

#include "Arithmetic.h"
#include "Kernel.h"

#include <atomic>
#include <bit>

namespace mlir::armedge::tosa_kernels {

static constexpr StringLiteral kOverflow = "a result overflows int32";
static constexpr StringLiteral kBadShift = "a shift is out of range";

static bool broadcastsTo(ArrayRef<int64_t> from, ArrayRef<int64_t> to) {
  return llvm::equal(from, to, [](int64_t size, int64_t target) {
    return size == target || size == 1;
  });
}

template <typename Out, typename Function, typename... In>
static Fault mapTile(int64_t count, Function function, Out *out,
                     const In *...in) {
  Fault fault = 0;
  for (int64_t i = 0; i < count; ++i)
    out[i] = function(in[i]..., fault);
  return fault;
}

template <typename Out, typename Function, typename... In>
static Fault mapTiles(int64_t count, Function function, Out *out,
                      const In *...in) {
  std::atomic<Fault> faults = 0;
  forEachTile(count, kTileElements, [&](int64_t begin, int64_t end) {
    faults |= mapTile(end - begin, function, out + begin, in + begin...);
  });
  return faults;
}

/// A kernel that applies `function(In..., Fault &)` to the leading operands,
/// broadcast to the result's shape. `problem` says what a fault means.
template <typename... In, typename Function>
static Expected<Kernel> prepareMap(const OpInfo &info, Function function,
                                   StringRef problem = {}) {
  using Out = std::invoke_result_t<Function, In..., Fault &>;
  Shape shape = info.result.shape;
  for (auto [operand, dtype] :
       llvm::zip(info.operands, std::array{getDTypeOf<In>()...})) {
    if (operand.dtype != dtype)
      return makeTypeError();
    if (!broadcastsTo(operand.shape, shape))
      return makeShapeError();
  }
  return [=](Operands operands) -> Expected<HostTensor> {
    HostTensor result = HostTensor::allocate(getDTypeOf<Out>(), shape);
    Fault fault = [&]<size_t... Index>(std::index_sequence<Index...>) {
      return mapTiles(
          result.getNumElements(), function, result.mutableValues<Out>().data(),
          operands[Index].broadcastTo(shape).template values<In>().data()...);
    }(std::index_sequence_for<In...>());
    if (fault)
      return makeUnpredictableError(problem);
    return result;
  };
}

template <typename... Types, typename Function>
static Expected<Kernel> prepareUnary(const OpInfo &info, Function function,
                                     StringRef problem = {}) {
  return prepareFor<Types...>(info.operands[0].dtype, [&]<typename T>(T) {
    return prepareMap<T>(info, function, problem);
  });
}

template <typename... Types, typename Function>
static Expected<Kernel> prepareBinary(const OpInfo &info, Function function,
                                      StringRef problem = {}) {
  return prepareFor<Types...>(info.operands[0].dtype, [&]<typename T>(T) {
    return prepareMap<T, T>(info, function, problem);
  });
}

template <typename... Types, typename Function>
static Recipe unary(Function function, StringRef problem = {}) {
  return {[=](const OpInfo &info) {
    return prepareUnary<Types...>(info, function, problem);
  }};
}

template <typename... Types, typename Function>
static Recipe binary(Function function, StringRef problem = {}) {
  return {[=](const OpInfo &info) {
    return prepareBinary<Types...>(info, function, problem);
  }};
}

static Recipe unaryFloat(float (*function)(float)) {
  return unary<float>([=](float x, Fault &) { return function(x); });
}

template <typename Function>
static Recipe bitwise(Function function) {
  return binary<int8_t, int16_t, int32_t>(
      [=]<typename T>(T a, T b, Fault &) { return T(function(a, b)); });
}

/// Brings a shift into the range that `T` allows, and notes if it was not.
template <typename T>
static int checkShift(T shift, Fault &fault) {
  int valid = shift & int(8 * sizeof(T) - 1);
  fault |= valid != shift;
  return valid;
}

static Expected<Kernel> prepareArithmeticRightShift(const OpInfo &info) {
  bool round = cast<tosa::ArithmeticRightShiftOp>(info.op).getRound();
  auto shift = [=]<typename T>(T a, T b, Fault &fault) {
    int count = checkShift(b, fault);
    uint32_t lastBitOut = (uint32_t(a) << 1 >> count) & 1;
    return T((a >> count) + (round ? lastBitOut : 0));
  };
  return prepareBinary<int8_t, int16_t, int32_t>(info, shift, kBadShift);
}

static Expected<Kernel> prepareMul(const OpInfo &info) {
  int64_t shift = info.getInteger(2);
  if (shift == 0) {
    auto multiply = []<typename T>(T a, T b, Fault &) {
      if constexpr (std::is_floating_point_v<T>)
        return a * b;
      else
        return int32_t(uint32_t(a) * uint32_t(b));
    };
    return prepareBinary<int8_t, int16_t, int32_t, float>(info, multiply);
  }
  if (shift < 0 || shift > 63)
    return makeUnpredictableError(kBadShift);
  auto multiply = [=](int32_t a, int32_t b, Fault &fault) {
    int64_t product = shiftRounding(int64_t(a) * b, shift);
    fault |= product != int32_t(product);
    return int32_t(product);
  };
  return prepareBinary<int32_t>(info, multiply, kOverflow);
}

static Expected<Kernel> prepareNegate(const OpInfo &info) {
  int64_t zeroPoints = info.getInteger(1) + info.getInteger(2);
  auto negate = [=]<typename T>(T x, Fault &fault) {
    if constexpr (std::is_floating_point_v<T>)
      return -x;
    else
      return saturate<T>(Subtract()(int32_t(zeroPoints), int32_t(x), fault));
  };
  return prepareUnary<int8_t, int16_t, int32_t, float>(info, negate, kOverflow);
}

template <typename T>
static T getBound(Attribute bound) {
  if (auto real = dyn_cast<FloatAttr>(bound))
    return T(real.getValueAsDouble());
  return T(cast<IntegerAttr>(bound).getValue().getSExtValue());
}

static Expected<Kernel> prepareClamp(const OpInfo &info) {
  auto op = cast<tosa::ClampOp>(info.op);
  auto maximum = Maximum::of<tosa::ClampOp>(op);
  auto minimum = Minimum::of<tosa::ClampOp>(op);
  return prepareFor<int8_t, int16_t, int32_t, float>(
      info.operands[0].dtype, [&]<typename T>(T) {
        T low = getBound<T>(op.getMinVal()), high = getBound<T>(op.getMaxVal());
        return prepareMap<T>(info, [=](T x, Fault &fault) {
          return minimum(maximum(x, low, fault), high, fault);
        });
      });
}

static Expected<Kernel> prepareTable(const OpInfo &info) {
  const TensorInfo &table = info.operands[1];
  if (table.dtype == DType::I8 && table.shape[0] == 256) {
    const int8_t *middle = table.constant.values<int8_t>().data() + 128;
    return prepareMap<int8_t>(info,
                              [=](int8_t x, Fault &) { return middle[x]; });
  }
  if (table.dtype != DType::I16 || table.shape[0] != 513)
    return makeTypeError();
  const int16_t *middle = table.constant.values<int16_t>().data() + 256;
  auto interpolate = [=](int16_t x, Fault &fault) {
    int32_t base = middle[x >> 7], slope = middle[(x >> 7) + 1] - base;
    fault |= slope != int16_t(slope);
    return base * 128 + slope * (x & 127);
  };
  return prepareMap<int16_t>(info, interpolate,
                             "a step of the table overflows int16");
}

static Expected<Kernel> prepareSelect(const OpInfo &info) {
  return prepareFor<bool, int8_t, int16_t, int32_t, float>(
      info.result.dtype, [&]<typename T>(T) {
        return prepareMap<bool, T, T>(
            info, [](bool first, T a, T b, Fault &) { return first ? a : b; });
      });
}

static Expected<Kernel> prepareCast(const OpInfo &info) {
  DType dtype = info.result.dtype;
  if (!isFloat(info.operands[0].dtype) || isFloat(dtype))
    return [=](Operands operands) { return operands[0].cast(dtype); };
  return prepareFor<int8_t, int16_t, int32_t>(dtype, [&]<typename T>(T) {
    auto round = [](float x, Fault &fault) {
      fault |= std::isnan(x);
      return std::isnan(x) ? T(0) : saturate<T>(double(std::nearbyint(x)));
    };
    return prepareMap<float>(info, round, "an input is NaN");
  });
}

template <typename Op, typename Function>
static Expected<Kernel> prepareExtremum(const OpInfo &info) {
  return prepareBinary<int8_t, int16_t, int32_t, float>(
      info, Function::template of<Op>(info.op));
}

static void populateArithmeticRecipes(RecipeTable &table) {
  table["tosa.abs"] = unary<int32_t, float>(
      []<typename T>(T x, Fault &fault) {
        return x <= 0 ? Subtract()(T(0), x, fault) : x;
      },
      kOverflow);
  table["tosa.add"] = binary<int32_t, float>(Add(), kOverflow);
  table["tosa.sub"] = binary<int32_t, float>(Subtract(), kOverflow);
  table["tosa.intdiv"] = binary<int32_t>(
      [](int32_t a, int32_t b, Fault &fault) {
        bool undefined = b == 0 || (a == INT32_MIN && b == -1);
        fault |= undefined;
        return a / (undefined ? 1 : b);
      },
      "a divisor is zero or a quotient overflows");
  table["tosa.mul"] = {prepareMul, {2}};
  table["tosa.negate"] = {prepareNegate, {1, 2}};
  table["tosa.maximum"] = {prepareExtremum<tosa::MaximumOp, Maximum>};
  table["tosa.minimum"] = {prepareExtremum<tosa::MinimumOp, Minimum>};
  table["tosa.equal"] = binary<int32_t, float>(infallible(std::equal_to()));
  table["tosa.greater"] = binary<int32_t, float>(infallible(std::greater()));
  table["tosa.greater_equal"] =
      binary<int32_t, float>(infallible(std::greater_equal()));
}

static void populateBitRecipes(RecipeTable &table) {
  table["tosa.arithmetic_right_shift"] = {prepareArithmeticRightShift};
  table["tosa.logical_left_shift"] = binary<int8_t, int16_t, int32_t>(
      []<typename T>(T a, T b, Fault &fault) {
        return T(uint32_t(a) << checkShift(b, fault));
      },
      kBadShift);
  table["tosa.logical_right_shift"] = binary<int8_t, int16_t, int32_t>(
      []<typename T>(T a, T b, Fault &fault) {
        return T(std::make_unsigned_t<T>(a) >> checkShift(b, fault));
      },
      kBadShift);
  table["tosa.bitwise_and"] = bitwise(std::bit_and());
  table["tosa.bitwise_or"] = bitwise(std::bit_or());
  table["tosa.bitwise_xor"] = bitwise(std::bit_xor());
  table["tosa.bitwise_not"] = unary<int8_t, int16_t, int32_t>(
      []<typename T>(T x, Fault &) { return T(~x); });
  table["tosa.clz"] = unary<int32_t>(
      [](int32_t x, Fault &) { return std::countl_zero(uint32_t(x)); });
  table["tosa.logical_and"] = binary<bool>(infallible(std::logical_and()));
  table["tosa.logical_or"] = binary<bool>(infallible(std::logical_or()));
  table["tosa.logical_xor"] = binary<bool>(infallible(std::not_equal_to()));
  table["tosa.logical_not"] = unary<bool>([](bool x, Fault &) { return !x; });
}

static void populateFloatRecipes(RecipeTable &table) {
  table["tosa.ceil"] = unaryFloat(ceilf);
  table["tosa.cos"] = unaryFloat(cosf);
  table["tosa.erf"] = unaryFloat(erff);
  table["tosa.exp"] = unaryFloat(expf);
  table["tosa.floor"] = unaryFloat(floorf);
  table["tosa.log"] = unaryFloat(logf);
  table["tosa.sin"] = unaryFloat(sinf);
  table["tosa.tanh"] = unaryFloat(tanhf);
  table["tosa.reciprocal"] = unaryFloat([](float x) { return 1 / x; });
  table["tosa.rsqrt"] = unaryFloat([](float x) { return 1 / std::sqrt(x); });
  table["tosa.sigmoid"] =
      unaryFloat([](float x) { return 1 / (1 + std::exp(-x)); });
  table["tosa.pow"] = binary<float>(infallible(powf));
}

void populateElementwiseRecipes(RecipeTable &table) {
  populateArithmeticRecipes(table);
  populateBitRecipes(table);
  populateFloatRecipes(table);
  table["tosa.cast"] = {prepareCast};
  table["tosa.clamp"] = {prepareClamp};
  table["tosa.select"] = {prepareSelect};
  table["tosa.table"] = {prepareTable, {1}};
}

} // namespace mlir::armedge::tosa_kernels
