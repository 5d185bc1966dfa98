// The operators that reduce one axis.

#include "Arithmetic.h"
#include "Kernel.h"
#include "armedge/Kernels/Movement.h"

namespace mlir::armedge::tosa_kernels {

template <typename Op>
static Expected<AxisView> splitAtAxis(const OpInfo &info) {
  ArrayRef<int64_t> shape = info.operands[0].shape;
  size_t axis = cast<Op>(info.op).getAxis();
  if (axis >= shape.size() ||
      countElements(shape) != countElements(info.result.shape) * shape[axis])
    return makeShapeError();
  return AxisView(shape, axis);
}

template <typename T, typename Function>
static Fault reduce(const T *in, AxisView split, Function function, T *out) {
  Fault fault = 0;
  for (int64_t i = 0; i < split.outer; ++i, out += split.inner) {
    std::copy_n(in, split.inner, out);
    in += split.inner;
    for (int64_t j = 1; j < split.size; ++j, in += split.inner)
      for (int64_t k = 0; k < split.inner; ++k)
        out[k] = function(out[k], in[k], fault);
  }
  return fault;
}

template <typename Op, typename... Types, typename Function>
static Expected<Kernel> prepareReduction(const OpInfo &info,
                                         Function function) {
  Expected<AxisView> split = splitAtAxis<Op>(info);
  if (!split)
    return split.takeError();
  return prepareFor<Types...>(info.operands[0].dtype, [&]<typename T>(T) {
    return [function, split = *split, shape = info.result.shape](
               Operands operands) -> Expected<HostTensor> {
      HostTensor result = HostTensor::allocate(getDTypeOf<T>(), shape);
      if (reduce(operands[0].values<T>().data(), split, function,
                 result.mutableValues<T>().data()))
        return makeUnpredictableError("a sum overflows");
      return result;
    };
  });
}

template <typename Op, typename... Types, typename Function>
static Recipe reduction(Function function) {
  return {[=](const OpInfo &info) {
    return prepareReduction<Op, Types...>(info, function);
  }};
}

template <typename Op, typename Function>
static Expected<Kernel> prepareReduceExtremum(const OpInfo &info) {
  return prepareReduction<Op, int8_t, int16_t, int32_t, float>(
      info, Function::template of<Op>(info.op));
}

template <typename T>
static void findMaxima(const T *in, AxisView split, Maximum maximum,
                       int32_t *out) {
  for (int64_t i = 0; i < split.outer; ++i, in += split.size * split.inner) {
    for (int64_t k = 0; k < split.inner; ++k) {
      int64_t best = 0;
      for (int64_t j = 1; j < split.size; ++j)
        if (maximum.prefers(in[j * split.inner + k],
                            in[best * split.inner + k]))
          best = j;
      *out++ = best;
    }
  }
}

static Expected<Kernel> prepareArgMax(const OpInfo &info) {
  Expected<AxisView> split = splitAtAxis<tosa::ArgMaxOp>(info);
  if (!split)
    return split.takeError();
  auto maximum = Maximum::of<tosa::ArgMaxOp>(info.op);
  return prepareFor<int8_t, int16_t, float>(
      info.operands[0].dtype, [&]<typename T>(T) {
        return [maximum, split = *split,
                shape = info.result.shape](Operands operands) {
          HostTensor result = HostTensor::allocate(DType::I32, shape);
          findMaxima(operands[0].values<T>().data(), split, maximum,
                     result.mutableValues<int32_t>().data());
          return result;
        };
      });
}

void populateReductionRecipes(RecipeTable &table) {
  table["tosa.argmax"] = {prepareArgMax};
  table["tosa.reduce_all"] =
      reduction<tosa::ReduceAllOp, bool>(infallible(std::logical_and()));
  table["tosa.reduce_any"] =
      reduction<tosa::ReduceAnyOp, bool>(infallible(std::logical_or()));
  table["tosa.reduce_max"] = {
      prepareReduceExtremum<tosa::ReduceMaxOp, Maximum>};
  table["tosa.reduce_min"] = {
      prepareReduceExtremum<tosa::ReduceMinOp, Minimum>};
  table["tosa.reduce_product"] =
      reduction<tosa::ReduceProductOp, float>(infallible(std::multiplies()));
  table["tosa.reduce_sum"] =
      reduction<tosa::ReduceSumOp, int32_t, float>(Add());
}

} // namespace mlir::armedge::tosa_kernels
