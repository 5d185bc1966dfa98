#include "armedge/Transforms/InputShapes.h"
#include "Utils/Folding.h"
#include "armedge/Data/Samples.h"
#include "armedge/Dialect/Marks.h"
#include "armedge/Dialect/Signature.h"

namespace mlir::armedge {

/// TOSA counts a tensor's elements in 32 bits.
static constexpr int64_t kMaxInputElements = INT32_MAX;

bool refines(ArrayRef<int64_t> shape, ArrayRef<int64_t> pattern) {
  return llvm::equal(shape, pattern, [](int64_t size, int64_t expected) {
    return ShapedType::isDynamic(expected) || size == expected;
  });
}

static bool isDynamic(const InputSignature &input) {
  return ShapedType::isDynamicShape(input.shape);
}

static Expected<Shape> parseShape(StringRef text) {
  Shape shape;
  for (StringRef size : llvm::split(text, 'x'))
    if (size.getAsInteger(10, shape.emplace_back()) || shape.back() < 1)
      return makeError("'{0}' is not a shape; write positive sizes as in "
                       "1x3x224x224",
                       text);
  return shape;
}

static Error pin(InputSignature &input, ArrayRef<int64_t> shape) {
  if (!refines(shape, input.shape) ||
      llvm::any_of(shape, [](int64_t size) { return size < 0; }))
    return makeError("the shape {0} does not fit input '{1}' of shape {2}; "
                     "only the sizes shown as ? can be chosen",
                     formatShape(shape), input.name, formatShape(input.shape));
  if (hasMoreElements(shape, kMaxInputElements))
    return makeError("the shape {0} gives input '{1}' more than {2} elements; "
                     "choose a smaller one",
                     formatShape(shape), input.name, kMaxInputElements);
  input.shape.assign(shape);
  return Error::success();
}

/// Static inputs need no shape, so `texts` may pass over them.
static Error applyInOrder(ArrayRef<InputSignature *> inputs,
                          ArrayRef<StringRef> texts) {
  bool isOneForEachDynamic = llvm::count_if(llvm::make_pointee_range(inputs),
                                            isDynamic) == texts.size();
  for (auto [index, input] : llvm::enumerate(inputs)) {
    if (texts.empty())
      break;
    Expected<Shape> shape = parseShape(texts.front());
    if (!shape)
      return shape.takeError();
    bool hasSpareInputs = inputs.size() - index > texts.size();
    if (!isDynamic(*input) && hasSpareInputs &&
        (isOneForEachDynamic || *shape != input->shape))
      continue;
    if (Error error = pin(*input, *shape))
      return error;
    texts = texts.drop_front();
  }
  return Error::success();
}

static Error applyRequests(MutableArrayRef<InputSignature> inputs,
                           ArrayRef<std::string> requests) {
  std::string names = llvm::join(
      llvm::map_range(inputs, [](auto &input) { return input.name; }), ", ");
  SmallVector<InputSignature *> open(llvm::make_pointer_range(inputs));
  SmallVector<StringRef> unnamed;
  for (StringRef request : requests) {
    if (!request.contains('=')) {
      unnamed.push_back(request);
      continue;
    }
    auto [name, text] = request.rsplit('=');
    InputSignature *input =
        llvm::find_if(inputs, [&](const InputSignature &input) {
          return input.name == name;
        });
    if (input == inputs.end())
      return makeError("a shape is given for '{0}', which is no input; the "
                       "inputs are: {1}",
                       name, names);
    if (!llvm::is_contained(open, input))
      return makeError("two shapes are given for input '{0}'; keep one", name);
    llvm::erase(open, input);
    Expected<Shape> shape = parseShape(text);
    if (Error error = shape ? pin(*input, *shape) : shape.takeError())
      return error;
  }

  if (unnamed.size() > open.size())
    return makeError("more shapes are given than the model has inputs; the "
                     "inputs are: {0}",
                     names);
  return applyInOrder(open, unnamed);
}

static Error applySamples(MutableArrayRef<InputSignature> inputs,
                          StringRef path) {
  Expected<std::unique_ptr<Samples>> samples = Samples::open(path, inputs);
  if (!samples)
    return samples.takeError();
  for (auto [index, input] : llvm::enumerate(inputs))
    if (Error error = pin(input, (*samples)->getShape(index)))
      return error;
  return Error::success();
}

static Error applyExample(InputSignature &input, DenseI64ArrayAttr example) {
  if (example)
    return pin(input, example);
  return makeError("input '{0}' has the dynamic shape {1}; give its sizes with "
                   "--input-shape, or give samples",
                   input.name, formatShape(input.shape));
}

Expected<SmallVector<Shape>> chooseInputShapes(func::FuncOp function,
                                               ArrayRef<std::string> requests,
                                               StringRef samplesPath) {
  SmallVector<InputSignature, 2> arguments;
  for (BlockArgument argument : function.getArguments())
    arguments.push_back({getInputName(function, argument.getArgNumber()),
                         Shape(getShape(argument)),
                         getRealDType(argument.getType())});
  auto inputs = MutableArrayRef(arguments).take_front(
      Signature(function).getInputs().size());

  if (Error error = applyRequests(inputs, requests))
    return error;
  if (!samplesPath.empty() && llvm::any_of(inputs, isDynamic))
    if (Error error = applySamples(inputs, samplesPath))
      return error;
  SmallVector<Shape> shapes;
  for (auto [index, argument] : llvm::enumerate(arguments)) {
    auto example =
        function.getArgAttrOfType<DenseI64ArrayAttr>(index, kExampleShapeMark);
    if (isDynamic(argument))
      if (Error error = applyExample(argument, example))
        return error;
    shapes.push_back(argument.shape);
  }
  return shapes;
}

} // namespace mlir::armedge
