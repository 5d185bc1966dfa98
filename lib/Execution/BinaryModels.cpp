#include "Models.h"
#include "armedge/Kernels/Elementwise.h"
#include "llvm/Support/MathExtras.h"
#include <cmath>

namespace mlir::armedge {

Error checkBroadcast(Operands operands) {
  Shape shape;
  for (const HostTensor &operand : operands) {
    std::optional<Shape> common = broadcastShapes(shape, operand.getShape());
    if (!common)
      return makeError("cannot broadcast {0} with {1}", formatShape(shape),
                       formatShape(operand.getShape()));
    shape = *common;
  }
  return Error::success();
}

/// As in PyTorch, a Python float is rounded to meet a tensor.
static DType getComparisonDType(BinaryOp op, Operands operands) {
  if (!isFloat(operands[0].getDType()) && !isFloat(operands[1].getDType()))
    return DType::I64;
  return isModelTensor(op.getType()) ? DType::F32 : DType::F64;
}

template <typename T>
static HostTensor compare(BinaryKind kind, const HostTensor &lhs,
                          const HostTensor &rhs) {
  switch (kind) {
  case BinaryKind::eq:
    return zipElements<T>(lhs, rhs, std::equal_to<>());
  case BinaryKind::ne:
    return zipElements<T>(lhs, rhs, std::not_equal_to<>());
  case BinaryKind::lt:
    return zipElements<T>(lhs, rhs, std::less<>());
  case BinaryKind::le:
    return zipElements<T>(lhs, rhs, std::less_equal<>());
  case BinaryKind::gt:
    return zipElements<T>(rhs, lhs, std::less<>());
  default:
    return zipElements<T>(rhs, lhs, std::less_equal<>());
  }
}

/// Turns C's remainder into Python's, which has the sign of the divisor.
template <typename T>
static T matchSign(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0)
             ? remainder + divisor
             : remainder;
}

/// Python's `//`, which agrees with the exact remainder where `floor(a / b)`
/// would not.
template <typename T>
static T divideAndFloor(T a, T b) {
  if (b == 0)
    return a / b;
  T remainder = std::fmod(a, b);
  T quotient = (a - remainder) / b - (matchSign(remainder, b) != remainder);
  T whole = std::floor(quotient);
  return quotient - whole > T(0.5) ? whole + 1 : whole;
}

template <typename T>
static HostTensor raise(const HostTensor &base, const HostTensor &exponent) {
  auto zip = [&](auto function) {
    return zipElements<T>(base, exponent, function);
  };
  double uniform = exponent.getNumElements() == 1 ? exponent.getElement(0) : 0;
  if (uniform == 2)
    return zip([](T x, T) { return x * x; });
  if (uniform == 3)
    return zip([](T x, T) { return x * x * x; });
  if (uniform == 0.5)
    return zip([](T x, T) { return std::sqrt(x); });
  return zip([](T x, T y) { return std::pow(x, y); });
}

template <typename T>
static HostTensor combineReals(BinaryKind kind, const HostTensor &lhs,
                               const HostTensor &rhs) {
  auto zip = [&](auto function) { return zipElements<T>(lhs, rhs, function); };
  auto compute = [&](Arithmetic arithmetic, auto function) {
    if constexpr (std::is_same_v<T, float>)
      return applyArithmetic(arithmetic, lhs, rhs);
    else
      return zip(function);
  };
  switch (kind) {
  case BinaryKind::add:
    return compute(Arithmetic::Add, std::plus<>());
  case BinaryKind::sub:
    return compute(Arithmetic::Subtract, std::minus<>());
  case BinaryKind::mul:
    return compute(Arithmetic::Multiply, std::multiplies<>());
  case BinaryKind::div:
    return compute(Arithmetic::Divide, std::divides<>());
  case BinaryKind::floor_div:
    return zip(divideAndFloor<T>);
  case BinaryKind::trunc_div:
    return zip([](T a, T b) { return std::trunc(a / b); });
  case BinaryKind::remainder:
    return zip([](T a, T b) { return matchSign(std::fmod(a, b), b); });
  case BinaryKind::fmod:
    return zip([](T a, T b) { return std::fmod(a, b); });
  case BinaryKind::pow:
    return raise<T>(lhs, rhs);
  case BinaryKind::atan2:
    return zip([](T a, T b) { return std::atan2(a, b); });
  case BinaryKind::min:
    return zip([](T a, T b) { return a < b || std::isnan(a) ? a : b; });
  case BinaryKind::max:
    return zip([](T a, T b) { return a > b || std::isnan(a) ? a : b; });
  default:
    return compare<T>(kind, lhs, rhs);
  }
}

static int64_t raiseInteger(int64_t base, int64_t exponent) {
  if (exponent < 0)
    return base == 1 || base == -1 ? (exponent % 2 ? base : 1) : 0;
  uint64_t result = 1;
  for (uint64_t square = base; exponent > 0; exponent /= 2, square *= square)
    if (exponent % 2)
      result *= square;
  return result;
}

static Expected<HostTensor>
combineIntegers(BinaryKind kind, const HostTensor &lhs, const HostTensor &rhs) {
  auto zip = [&](auto function) {
    return zipElements<int64_t>(lhs, rhs, [=](int64_t a, int64_t b) {
      return int64_t(function(a, b));
    });
  };
  // Dividing the lowest int64 by -1 would trap.
  auto divide = [&](auto function, bool isRemainder) -> Expected<HostTensor> {
    if (llvm::is_contained(rhs.values<int64_t>(), 0))
      return makeError("it divides an integer by zero; check the values of "
                       "the model's inputs");
    return zip([=](int64_t a, int64_t b) -> int64_t {
      return b != -1 ? function(a, b) : isRemainder ? 0 : -uint64_t(a);
    });
  };
  switch (kind) {
  case BinaryKind::add:
    return zip(std::plus<uint64_t>());
  case BinaryKind::sub:
    return zip(std::minus<uint64_t>());
  case BinaryKind::mul:
    return zip(std::multiplies<uint64_t>());
  case BinaryKind::floor_div:
    return divide(llvm::divideFloorSigned<int64_t, int64_t>, false);
  case BinaryKind::div:
  case BinaryKind::trunc_div:
    return divide(std::divides<>(), false);
  case BinaryKind::remainder:
    return divide([](int64_t a, int64_t b) { return matchSign(a % b, b); },
                  true);
  case BinaryKind::fmod:
    return divide(std::modulus<>(), true);
  case BinaryKind::pow:
    return zip(raiseInteger);
  case BinaryKind::atan2:
    return combineReals<double>(kind, lhs.cast(DType::F64),
                                rhs.cast(DType::F64));
  case BinaryKind::min:
    return zip([](int64_t a, int64_t b) { return std::min(a, b); });
  case BinaryKind::max:
    return zip([](int64_t a, int64_t b) { return std::max(a, b); });
  case BinaryKind::bitwise_and:
    return zip(std::bit_and<>());
  case BinaryKind::bitwise_or:
    return zip(std::bit_or<>());
  case BinaryKind::bitwise_xor:
    return zip(std::bit_xor<>());
  case BinaryKind::shift_left:
    return zip([](uint64_t a, uint64_t b) { return b < 64 ? a << b : 0; });
  case BinaryKind::shift_right:
    return zip(
        [](int64_t a, uint64_t b) { return a >> std::min<uint64_t>(b, 63); });
  default:
    return compare<int64_t>(kind, lhs, rhs);
  }
}

static Expected<HostTensor> evaluateBinary(BinaryOp op, Operands operands) {
  if (Error error = checkBroadcast(operands))
    return error;
  DType dtype = op.isComparison() ? getComparisonDType(op, operands)
                                  : getRealDType(op.getType());
  HostTensor lhs = operands[0].cast(dtype), rhs = operands[1].cast(dtype);
  if (dtype == DType::F32)
    return combineReals<float>(op.getKind(), lhs, rhs);
  if (dtype == DType::F64)
    return combineReals<double>(op.getKind(), lhs, rhs);
  // Narrower integers wrap when the result is converted back.
  return combineIntegers(op.getKind(), lhs.cast(DType::I64),
                         rhs.cast(DType::I64));
}

static Expected<HostTensor> evaluateWhere(WhereOp op, Operands operands) {
  if (Error error = checkBroadcast(operands))
    return error;
  DType dtype = getRealDType(op.getType());
  return selectElements(operands[0], operands[1].cast(dtype),
                        operands[2].cast(dtype));
}

void attachBinaryEvaluations(MLIRContext &context) {
  attachEvaluations<evaluateBinary, evaluateWhere>(context);
}

} // namespace mlir::armedge
