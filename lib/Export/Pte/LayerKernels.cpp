#include "Pte/Translation.h"
#include "armedge/Dialect/StoredTensor.h"
#include "armedge/Dialect/Types.h"

namespace mlir::armedge::pte {

static Shape collapseAxes(Shape shape, ArrayRef<int64_t> axes) {
  for (int64_t axis : axes)
    shape[axis] = 1;
  return shape;
}

static Tensor computeMean(Translation &t, const Tensor &x,
                          ArrayRef<int64_t> axes) {
  return t.call("mean.out", {x, Shape(axes), true, kNone},
                collapseAxes(x.shape, axes));
}

static Tensor translateReduce(Translation &t, ReduceOp op) {
  Tensor x = t.getReals(op.getInput(), getRealDType(op.getType()));
  Shape axes(op.getAxes());
  // To the kernels, no axes mean all of them.
  if (axes.empty())
    return x;
  switch (op.getKind()) {
  case ReduceKind::sum:
    return t.call("sum.IntList_out", {x, axes, true, getScalarType(x.dtype)},
                  getShape(op));
  case ReduceKind::mean:
    return computeMean(t, x, axes);
  case ReduceKind::max:
    return t.call("amax.out", {x, axes, true}, getShape(op));
  case ReduceKind::min:
    return t.call("amin.out", {x, axes, true}, getShape(op));
  case ReduceKind::prod:
    for (int64_t axis : axes)
      x = t.call("prod.int_out", {x, axis, true, getScalarType(x.dtype)},
                 collapseAxes(x.shape, axis));
  }
  return x;
}

static Tensor translateMagnitude(Translation &t, MagnitudeOp op) {
  std::optional<Tensor> total;
  for (auto [input, factor] :
       llvm::zip_equal(op.getInputs(), op.getFactors())) {
    Tensor x = t.getReals(input);
    Tensor squares = t.combine(BinaryKind::mul, x, x);
    squares = t.combine(BinaryKind::mul, squares, t.scalar(factor));
    total = total ? t.combine(BinaryKind::add, *total, squares) : squares;
  }
  if (!op.getAxes().empty())
    total =
        t.call("sum.IntList_out",
               {*total, Shape(op.getAxes()), true, getScalarType(DType::F32)},
               getShape(op));
  Tensor radicand = t.combine(BinaryKind::add, *total, t.scalar(op.getEps()));
  return t.call("sqrt.out", {radicand}, getShape(op));
}

static Tensor translateCumsum(Translation &t, CumsumOp op) {
  Tensor x = t.getReals(op.getInput(), getRealDType(op.getType()));
  return t.call("cumsum.out", {x, op.getAxis(), getScalarType(x.dtype)},
                x.shape);
}

static Tensor translateSoftmax(Translation &t, SoftmaxOp op) {
  return t.call(op.getLog() ? "_log_softmax.out" : "_softmax.out",
                {t.getReals(op.getInput()), op.getAxis(), false}, getShape(op));
}

/// `x / sqrt(variance + eps) * weight + bias`; the last two may be absent.
static Tensor scaleCentered(Translation &t, Tensor x, const Tensor &variance,
                            double eps, const Tensor &weight,
                            const Tensor &bias) {
  Tensor padded = t.combine(BinaryKind::add, variance, t.scalar(eps));
  x = t.combine(BinaryKind::mul, x,
                t.call("rsqrt.out", {padded}, padded.shape));
  if (weight)
    x = t.combine(BinaryKind::mul, x, weight);
  return bias ? t.combine(BinaryKind::add, x, bias) : x;
}

static Tensor translateNormalize(Translation &t, NormalizeOp op) {
  Tensor x = t.getReals(op.getInput());
  if (!op.getUncentered())
    x = t.combine(BinaryKind::sub, x, computeMean(t, x, op.getAxes()));
  Tensor variance =
      computeMean(t, t.combine(BinaryKind::mul, x, x), op.getAxes());
  Tensor weight = t.getReals(op.getWeight());
  return scaleCentered(t, x, variance, op.getEps(), weight,
                       t.getReals(op.getBias()));
}

static Tensor translateBatchNorm(Translation &t, BatchNormOp op) {
  if (op.getTraining())
    return {};
  Tensor x = t.getReals(op.getInput());
  Shape channels(x.getRank() - 1, 1);
  channels.front() = x.shape[1];
  Tensors vectors;
  for (Value vector : std::initializer_list<Value>{
           op.getMean(), op.getVariance(), op.getWeight(), op.getBias()})
    vectors.push_back(vector ? t.method.view(t.getReals(vector), channels)
                             : Tensor());
  return scaleCentered(t, t.combine(BinaryKind::sub, x, vectors[0]), vectors[1],
                       op.getEps(), vectors[2], vectors[3]);
}

static Tensor translateLinear(Translation &t, LinearOp op) {
  Tensor weight = isStored(op.getWeight())
                      ? t.method.addConstant(
                            getStoredValues(op.getWeight()).permuted({1, 0}))
                      : t.permute(t.getReals(op.getWeight()), {1, 0});
  int64_t rows = countElements(getShape(op).drop_back());
  Tensor x = t.method.view(t.getReals(op.getInput()), {rows, weight.shape[0]});
  Shape shape = {rows, weight.shape[1]};
  if (!op.getBias())
    return t.call("mm.out", {x, weight}, shape);
  return t.call("addmm.out",
                {t.getReals(op.getBias()), x, weight, int64_t(1), int64_t(1)},
                shape);
}

static Tensor translateMatmul(Translation &t, MatmulOp op) {
  ArrayRef<int64_t> batch = getShape(op).drop_back(2);
  auto getMatrices = [&](Value operand) {
    ArrayRef<int64_t> matrix = getShape(operand).take_back(2);
    Shape shape(batch);
    llvm::append_range(shape, matrix);
    return t.method.view(t.expand(t.getReals(operand), shape),
                         {countElements(batch), matrix[0], matrix[1]});
  };
  Tensor lhs = getMatrices(op.getLhs()), rhs = getMatrices(op.getRhs());
  return t.call("bmm.out", {lhs, rhs},
                {lhs.shape[0], lhs.shape[1], rhs.shape[2]});
}

// The kernels of windows take two spatial axes. One gets a height of 1.

static bool fitsPlane(Value input) { return getRank(input) <= 4; }

static Shape toPlane(ArrayRef<int64_t> shape) {
  Shape plane(shape);
  if (plane.size() == 3)
    plane.insert(plane.begin() + 2, 1);
  return plane;
}

static Tensor getPlane(Translation &t, Value value) {
  return t.method.view(t.getReals(value), toPlane(getShape(value)));
}

static Shape toPair(ArrayRef<int64_t> values, int64_t forHeight) {
  return {values.size() == 2 ? values.front() : forHeight, values.back()};
}

static Tensor translateConv(Translation &t, ConvOp op) {
  if (!fitsPlane(op.getInput()))
    return {};
  Tensor x = getPlane(t, op.getInput());
  Shape before = toPair(op.getPadBefore(), 0),
        after = toPair(op.getPadAfter(), 0);
  Shape extra = {0, 0};
  if (op.getTransposed()) {
    extra = {before[0] - after[0], before[1] - after[1]};
    if (extra[0] < 0 || extra[1] < 0)
      return {};
  } else if (before != after) {
    x = t.call("constant_pad_nd.out",
               {x, Shape{before[1], after[1], before[0], after[0]}, 0.0},
               {x.shape[0], x.shape[1], x.shape[2] + before[0] + after[0],
                x.shape[3] + before[1] + after[1]});
    before = {0, 0};
  }
  return t.call("convolution.out",
                {x, getPlane(t, op.getWeight()), t.getReals(op.getBias()),
                 toPair(op.getStride(), 1), before, toPair(op.getDilation(), 1),
                 op.getTransposed(), extra, op.getGroups()},
                toPlane(getShape(op)));
}

static Tensor translatePool(Translation &t, PoolOp op) {
  if (!fitsPlane(op.getInput()))
    return {};
  Shape shape = toPlane(getShape(op));
  std::vector<Argument> arguments = {
      getPlane(t, op.getInput()), toPair(op.getKernel(), 1),
      toPair(op.getStride(), 1), toPair(op.getPadding(), 0)};
  if (op.getKind() == PoolKind::avg) {
    llvm::append_values(arguments, op.getCeilMode(), !op.getExcludePadding(),
                        op.getDivisor() ? Argument(*op.getDivisor()) : kNone);
    return t.call("avg_pool2d.out", arguments, shape);
  }
  Tensor values = t.method.allocate(DType::F32, shape);
  Tensor indices = t.method.allocate(DType::I64, shape);
  llvm::append_values(arguments, toPair(op.getDilation(), 1), op.getCeilMode(),
                      values, indices);
  t.method.callKernel("aten::max_pool2d_with_indices.out", arguments,
                      {values, indices});
  return values;
}

static Tensor translateAdaptivePool(Translation &t, AdaptivePoolOp op) {
  if (!fitsPlane(op.getInput()) || op.getKind() != PoolKind::avg)
    return {};
  return t.call("_adaptive_avg_pool2d.out",
                {getPlane(t, op.getInput()), toPair(op.getSize(), 1)},
                toPlane(getShape(op)));
}

static Tensor translateResize(Translation &t, ResizeOp op) {
  // The kernels are given the size, from which they derive the scales.
  for (auto [scale, from, to] :
       llvm::zip(op.getScales(), getShape(op.getInput()).drop_front(2),
                 getShape(op).drop_front(2)))
    if (scale * from != to && !op.getAlignCorners())
      return {};
  if (!fitsPlane(op.getInput()))
    return {};
  Tensor x = getPlane(t, op.getInput());
  Shape shape = toPlane(getShape(op)), size = {shape[2], shape[3]};
  if (op.getMode() == ResizeMode::nearest)
    return t.call("upsample_nearest2d.vec_out", {x, size, kNone}, shape);
  if (op.getMode() == ResizeMode::linear)
    return t.call("upsample_bilinear2d.vec_out",
                  {x, size, op.getAlignCorners(), kNone}, shape);
  return {};
}

void addLayerRules(Translation &translation) {
  translation.addRule(translateAdaptivePool);
  translation.addRule(translateBatchNorm);
  translation.addRule(translateConv);
  translation.addRule(translateCumsum);
  translation.addRule(translateLinear);
  translation.addRule(translateMagnitude);
  translation.addRule(translateMatmul);
  translation.addRule(translateNormalize);
  translation.addRule(translatePool);
  translation.addRule(translateReduce);
  translation.addRule(translateResize);
  translation.addRule(translateSoftmax);
}

} // namespace mlir::armedge::pte
