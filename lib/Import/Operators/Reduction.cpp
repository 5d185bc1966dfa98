#include "Core/Recipes.h"
#include "Layers/Scans.h"
#include "Operators/MatrixFunctions.h"
#include "Operators/Operators.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::armedge {

static Value finish(Call &call, Value reduced, ArrayRef<int64_t> axes) {
  return call.flag("keepdim") || axes.empty() ? reduced
                                              : call.squeeze(reduced, axes);
}

static Value reduceInput(Call &call, ReduceKind kind, Value input) {
  Shape axes = call.axes("dim", input);
  return finish(call, axes.empty() ? input : call.reduce(kind, input, axes),
                axes);
}

static BuildFunction reduction(ReduceKind kind) {
  return [kind](Call &call) {
    return reduceInput(call, kind, getPromotedInput(call));
  };
}

static BuildFunction quantifier(ReduceKind kind) {
  return [kind](Call &call) {
    Value truth = call.cast(call.tensor(0), call.builder.getI1Type());
    return call.cast(reduceInput(call, kind, truth),
                     call.getResultElementType());
  };
}

static BuildFunction reductionOfNumbers(ReduceKind kind) {
  return [kind](Call &call) {
    Value input = getPromotedInput(call);
    if (!isFloatTensor(input.getType()))
      return reduceInput(call, kind, input);
    Value isNumber =
        call.unary(UnaryKind::bitwise_not, call.unary(UnaryKind::isnan, input));
    Value total =
        reduceInput(call, kind, Formula(call, input).onlyWhere(isNumber));
    return kind == ReduceKind::sum
               ? total
               : divide(call, total,
                        reduceInput(call, kind, Formula(call, isNumber)));
  };
}

static Value buildSumToSize(Call &call) {
  Sizes sizes = call.sizes("size");
  Value input = getPromotedInput(call);
  int64_t extra = getRank(input) - int64_t(sizes.size());
  Shape axes = getAxesFrom(0, input);
  llvm::erase_if(axes, [&](int64_t axis) {
    return axis >= extra && getConstantIntValue(sizes[axis - extra]) != 1;
  });
  return reshapeTo(call, call.reduce(ReduceKind::sum, input, axes), sizes);
}

static Value buildCountNonzero(Call &call) {
  Value truth = call.cast(call.tensor(0), call.builder.getI1Type());
  return reduceInput(call, ReduceKind::sum,
                     call.cast(truth, call.getResultElementType()));
}

static Value findExtreme(Call &call, bool smallest) {
  Value input = call.tensor(0);
  bool isFlat = !call.has("dim") || getRank(input) == 0;
  int64_t axis = isFlat ? 0 : call.axis("dim", input);
  Value position = call.create<ArgmaxOp>(call.builder.getI64Type(),
                                         isFlat ? flatten(call, input) : input,
                                         axis, smallest);
  if (!isFlat)
    return finish(call, position, axis);
  return call.reshape(position,
                      Shape(call.flag("keepdim") ? getRank(input) : 0, 1));
}

/// `max` and `min` compare two tensors, reduce one, or reduce along an axis and
/// also tell where.
static BuildFunction extreme(ReduceKind kind, BinaryKind pairwise) {
  return [=](Call &call) -> Results {
    Value input = getPromotedInput(call);
    if (call.has("other"))
      return call.binary(
          pairwise, input,
          call.cast(call.tensor("other"), call.getResultElementType()));
    Value values = reduceInput(call, kind, input);
    if (!call.has("dim"))
      return values;
    return {values, findExtreme(call, kind == ReduceKind::min)};
  };
}

static Results buildAminmax(Call &call) {
  return {reduceInput(call, ReduceKind::min, call.tensor(0)),
          reduceInput(call, ReduceKind::max, call.tensor(0))};
}

/// The second result, if there is one, is the mean.
static BuildFunction variance(bool takesRoot) {
  return [takesRoot](Call &call) -> Results {
    Value input = call.tensor(0);
    Shape axes = call.axes(call.has("dims") ? "dims" : "dim", input);
    double correction = call.real("correction", call.flag("unbiased", true));
    Value mean = call.reduce(ReduceKind::mean, input, axes);
    Value centred = subtract(call, input, mean);
    Value spread =
        call.reduce(ReduceKind::mean, multiply(call, centred, centred), axes);

    OpFoldResult count =
        multiplySizes(call, llvm::map_to_vector(axes, [&](int64_t axis) {
                        return call.getSize(input, axis);
                      }));
    if (std::optional<int64_t> known = getConstantIntValue(count)) {
      spread = scale(call, spread, *known / std::max(*known - correction, 0.0));
    } else if (correction != 0) {
      Value total = cast<Value>(count);
      Type real = call.builder.getF64Type();
      Value freedom =
          call.binary(BinaryKind::sub, total, call.literal(correction), real);
      spread = multiply(call, spread,
                        call.binary(BinaryKind::div, total, freedom, real));
    }
    if (takesRoot)
      spread = call.unary(UnaryKind::sqrt, spread);
    return {finish(call, spread, axes), finish(call, mean, axes)};
  };
}

static Value buildVectorNorm(Call &call) {
  Value input = getPromotedInput(call);
  Shape axes = call.axes("dim", input);
  double order = call.real(call.has("p") ? "p" : "ord", 2);
  return finish(call, vectorNorm(call, input, axes, order), axes);
}

/// Along two axes, an order means a matrix norm.
static Value buildMatrixOrVectorNorm(Call &call) {
  Value input = getPromotedInput(call);
  Shape axes = call.axes("dim", input);
  const pt2::Argument *order = call.find("ord");
  if (order && order->isNumber() && axes.size() == 1)
    return buildVectorNorm(call);
  return finish(call,
                !order || order->text == "fro"
                    ? vectorNorm(call, input, axes, 2)
                    : matrixNorm(call, input),
                axes);
}

static Value buildLogSumExp(Call &call) {
  Value input = getPromotedInput(call);
  Shape axes = call.axes("dim", input);
  return finish(call, logSumExp(call, input, axes), axes);
}

/// Each round doubles the number of terms that an element has taken in.
static Value buildLogCumSumExp(Call &call) {
  Value result = getPromotedInput(call);
  int64_t axis = call.axis("dim", result);
  if (getRank(result) == 0)
    return result;
  return scanAxis(call, result, axis, [&](Value later, Value earlier) {
    return logAddExp(call, later, earlier);
  });
}

static Value buildCumsum(Call &call) {
  Value input = getPromotedInput(call);
  int64_t axis = call.axis("dim", input);
  if (getRank(input) == 0)
    return input;
  return call.create<CumsumOp>(getElementTypeOrSelf(input), input, axis);
}

static Results sortAlong(Call &call, bool descending) {
  call.ignore({"stable", "sorted"});
  Value input = call.tensor(0);
  int64_t axis = call.axis("dim", input, -1);
  return {
      call.create<SortOp>(getElementTypeOrSelf(input), input, axis, descending,
                          /*indices=*/false),
      call.create<SortOp>(call.builder.getI64Type(), input, axis, descending,
                          /*indices=*/true)};
}

static Results buildSort(Call &call) {
  return sortAlong(call, call.flag("descending"));
}

static Results buildTopk(Call &call) {
  Results results = sortAlong(call, call.flag("largest", true));
  for (Value &result : results)
    result = sliceBetween(call, result, call.axis("dim", result, -1),
                          getConstantSize(call, 0), call.size("k"));
  return results;
}

void addReductionOperators(OperatorTable &table) {
  table.add("sum", reduction(ReduceKind::sum));
  table.add("mean", reduction(ReduceKind::mean));
  table.add("prod", reduction(ReduceKind::prod));
  table.add("nansum", reductionOfNumbers(ReduceKind::sum));
  table.add("nanmean", reductionOfNumbers(ReduceKind::mean));
  table.add("sum_to_size", buildSumToSize);
  table.add("amax", reduction(ReduceKind::max));
  table.add("amin", reduction(ReduceKind::min));
  table.add("aminmax", buildAminmax);
  table.add("count_nonzero", buildCountNonzero);
  table.add("any", quantifier(ReduceKind::max));
  table.add("all", quantifier(ReduceKind::min));
  table.add("max", extreme(ReduceKind::max, BinaryKind::max));
  table.add("min", extreme(ReduceKind::min, BinaryKind::min));
  table.add("argmax", [](Call &call) { return findExtreme(call, false); });
  table.add("argmin", [](Call &call) { return findExtreme(call, true); });

  table.add("var var_mean prims.var", variance(/*takesRoot=*/false));
  table.add("std std_mean", variance(/*takesRoot=*/true));
  table.add("norm linalg_vector_norm frobenius_norm", buildVectorNorm);
  table.add("linalg_norm", buildMatrixOrVectorNorm);
  table.add("logsumexp special_logsumexp", buildLogSumExp);
  table.add("logcumsumexp _logcumsumexp", buildLogCumSumExp);
  table.add("cumsum", buildCumsum);
  addRankingOperators(table);

  table.add("sort", buildSort);
  table.add("argsort", [](Call &call) { return buildSort(call).back(); });
  table.add("topk", buildTopk);
}

} // namespace mlir::armedge
