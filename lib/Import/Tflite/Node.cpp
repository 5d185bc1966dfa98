#include "Tflite/Node.h"
#include "armedge/Support/Limits.h"

namespace mlir::armedge::tflite {

Value Node::tensor(size_t index) {
  if (!has(index))
    return refuse("it lacks its operand " + Twine(index));
  const auto &[entry, value] = *operands[index];
  return value ? value
               : refuse("its operand '" + entry.getName() + "' " +
                        entry.findObstacle());
}

SmallVector<Value> Node::tensors() {
  SmallVector<Value> values;
  for (size_t index : llvm::seq(std::max<size_t>(operands.size(), 1)))
    values.push_back(tensor(index));
  return values;
}

HostTensor Node::known(size_t index) {
  HostTensor values = findConstant(tensor(index));
  require(bool(values), "its operand " + Twine(index) +
                            " is computed at run time, but must be a constant");
  return values ? values : HostTensor::allocate(DType::I32, {0});
}

Shape Node::integers(size_t index) {
  HostTensor values = known(index);
  // No list is longer than two amounts for each axis, or a size for each part.
  size_t limit = std::max<size_t>(2 * kMaxTensorRank, results.size());
  if (!require(!isFloat(values.getDType()) && values.getNumElements() <= limit,
               "its operand " + Twine(index) + " is no list of sizes or axes"))
    return {};
  Shape numbers(values.cast(DType::I64).values<int64_t>());
  for (int64_t &number : numbers)
    number = std::clamp<int64_t>(number, -INT32_MAX, INT32_MAX);
  return numbers;
}

Shape Node::integers(size_t index, size_t count) {
  Shape numbers = integers(index);
  require(numbers.size() == count, "its operand " + Twine(index) + " has " +
                                       Twine(numbers.size()) +
                                       " elements, and not " + Twine(count));
  numbers.resize(count, 1);
  return numbers;
}

Shape Node::list(FlatSlot slot) {
  if (!require(options.count(slot) <= kMaxTensorRank, "it has too many axes"))
    return {};
  return llvm::to_vector_of<int64_t, 6>(options.vector<int32_t>(slot));
}

Value Node::activate(Value value, FlatSlot slot) {
  enum : int8_t { None, Relu, ReluToOne, Relu6 };
  switch (option<int8_t>(slot)) {
  case None:
    return value;
  case Relu:
    return clamp(value, 0, std::nullopt);
  case ReluToOne:
    return clamp(value, -1, 1);
  case Relu6:
    return clamp(value, 0, 6);
  default:
    return refuse("its fused activation is no ReLU");
  }
}

Value Node::scaleIntegers(size_t index, ArrayRef<double> scales) {
  HostTensor codes = known(index).cast(DType::F64);
  if (!require(scales.size() == 1 || scales.size() == codes.getNumElements(),
               "its bias and its weights differ in their channels"))
    return tensor(index);
  HostTensor reals = HostTensor::allocate(DType::F32, codes.getShape());
  for (auto [channel, real, code] :
       llvm::enumerate(reals.mutableValues<float>(), codes.values<double>()))
    real = float(code * scales[channel % scales.size()]);
  return remakeConstant(*this, tensor(index), reals);
}

Value Node::bias(size_t index, Value input, Value weight) {
  if (!has(index))
    return {};
  Value value = tensor(index);
  if (!isFloatTensor(value.getType())) {
    // The runtime adds it to the sums as it is, whatever scale the file states.
    Type inputType = findScaleType(input), weightType = findScaleType(weight);
    if (!inputType || !weightType)
      return refuse("its bias is quantized, but its input or weights are not");
    SmallVector<double, 1> scales = QuantParams::of(weightType).scales;
    for (double &scale : scales)
      scale *= QuantParams::of(inputType).getScale();
    value = scaleIntegers(index, scales);
  }
  return regroup(*this, value, countElements(getShape(value)));
}

} // namespace mlir::armedge::tflite
