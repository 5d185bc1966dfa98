#include "armedge/Transforms/InputShapes.h"
#include "Utils/Folding.h"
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

static Error applyRequests(MutableArrayRef<OpenInput> inputs,
                           ArrayRef<std::string> requests) {
  std::string names = llvm::join(
      llvm::map_range(inputs, [](auto &input) { return input.name; }), ", ");
  // Shapes without a name are meant for the inputs that stay inputs.
  SmallVector<InputSignature *> open;
  for (bool isSampled : {true, false})
    for (OpenInput &input : inputs)
      if (input.isSampled == isSampled)
        open.push_back(&input);
  SmallVector<StringRef> unnamed;
  for (StringRef request : requests) {
    if (!request.contains('=')) {
      unnamed.push_back(request);
      continue;
    }
    auto [name, text] = request.rsplit('=');
    OpenInput *input = llvm::find_if(inputs, [&](const InputSignature &input) {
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

static Error applySamples(MutableArrayRef<OpenInput> inputs, StringRef path) {
  auto sampled =
      llvm::make_filter_range(inputs, std::mem_fn(&OpenInput::isSampled));
  if (path.empty() || llvm::none_of(sampled, isDynamic))
    return Error::success();
  Expected<std::unique_ptr<Samples>> samples = Samples::open(
      path, SmallVector<InputSignature>(sampled.begin(), sampled.end()));
  if (!samples)
    return samples.takeError();
  for (auto [index, input] : llvm::enumerate(sampled))
    if (Error error = pin(input, (*samples)->getShape(index)))
      return error;
  return Error::success();
}

/// Gives a dynamic axis the size that another of its name has.
static void applySymbols(MutableArrayRef<OpenInput> inputs) {
  llvm::StringMap<int64_t> sizes;
  for (OpenInput &input : inputs)
    for (auto [symbol, size] : llvm::zip(input.symbols, input.shape))
      if (!symbol.empty() && ShapedType::isStatic(size))
        sizes.try_emplace(symbol, size);
  for (OpenInput &input : inputs)
    for (auto [symbol, size] : llvm::zip(input.symbols, input.shape))
      if (ShapedType::isDynamic(size) && sizes.contains(symbol))
        size = sizes[symbol];
}

/// Fills the dynamic sizes among the first `numAxes`, as in the example or else
/// with 1.
static void applyDefaults(OpenInput &input, size_t numAxes) {
  for (auto [axis, size] : llvm::enumerate(input.shape))
    if (axis < numAxes && ShapedType::isDynamic(size))
      size = axis < input.example.size() ? input.example[axis] : 1;
}

Error pinOpenInputs(MutableArrayRef<OpenInput> inputs,
                    ArrayRef<std::string> requests, StringRef samplesPath) {
  auto declared = llvm::to_vector_of<InputSignature>(inputs);
  if (Error error = applyRequests(inputs, requests))
    return error;
  if (Error error = applySamples(inputs, samplesPath))
    return error;
  for (OpenInput &input : inputs)
    if (input.isSampled && isDynamic(input) && !input.example.empty())
      if (Error error = pin(input, input.example))
        return error;
  applySymbols(inputs);
  for (OpenInput &input : inputs)
    applyDefaults(input, input.isSampled && input.mayBeBatch ? 1 : 0);
  applySymbols(inputs);

  for (auto [input, original] : llvm::zip_equal(inputs, declared)) {
    if (!input.isSampled)
      applyDefaults(input, input.shape.size());
    if (isDynamic(input))
      return makeError("input '{0}' has the dynamic shape {1}; give its sizes "
                       "with --input-shape, or give samples",
                       input.name, formatShape(original.shape));
    if (Error error =
            isDynamic(original) ? pin(original, input.shape) : Error::success())
      return error;
  }
  return Error::success();
}

Expected<SmallVector<Shape>> chooseInputShapes(func::FuncOp function,
                                               ArrayRef<std::string> requests,
                                               StringRef samplesPath) {
  SmallVector<OpenInput, 2> arguments;
  for (BlockArgument argument : function.getArguments()) {
    unsigned index = argument.getArgNumber();
    arguments.push_back(
        {{getInputName(function, index), Shape(getShape(argument)),
          getRealDType(argument.getType())}});
    if (auto example = function.getArgAttrOfType<DenseI64ArrayAttr>(
            index, kExampleShapeMark))
      arguments.back().example.assign(example.asArrayRef());
  }
  MutableArrayRef<OpenInput> all(arguments);
  size_t numInputs = Signature(function).getInputs().size();
  if (Error error =
          pinOpenInputs(all.take_front(numInputs), requests, samplesPath))
    return error;
  if (Error error = pinOpenInputs(all.drop_front(numInputs), {}, ""))
    return error;
  return llvm::map_to_vector(
      arguments, [](const OpenInput &argument) { return argument.shape; });
}

} // namespace mlir::armedge
