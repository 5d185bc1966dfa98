#include "Boundary/Inputs.h"
#include "armedge/Support/Limits.h"
#include "armedge/Transforms/InputShapes.h"
#include "llvm/ADT/StringExtras.h"
#include <cmath>

namespace mlir::armedge {

Expected<size_t> findNamedInput(StringRef name, ArrayRef<std::string> inputs,
                                StringRef flag) {
  const std::string *found = llvm::find(inputs, name);
  if (found != inputs.end())
    return found - inputs.begin();
  return makeError("{0} names '{1}', which is no input{2}; the inputs are: {3}",
                   flag, name, suggestName(name, inputs),
                   llvm::join(inputs, ", "));
}

Expected<SmallVector<StateRequest>> parseStates(ArrayRef<std::string> states) {
  SmallVector<StateRequest> requests;
  for (StringRef text : states) {
    auto [input, output] = text.split('=');
    if (input.empty() || output.empty())
      return makeError("--state takes INPUT=OUTPUT, as in h=next_h, but got "
                       "'{0}'",
                       text);
    if (llvm::is_contained(
            llvm::map_range(requests, std::mem_fn(&StateRequest::input)),
            input))
      return makeError("--state names input '{0}' twice; keep one", input);
    requests.push_back({input.str(), output.str()});
  }
  return requests;
}

/// Whether `text` is a value that `element` can hold, and now does.
template <typename T>
static bool parseInputElement(StringRef text, T &element) {
  if constexpr (std::is_same_v<T, bool>) {
    element = text == "1" || text.equals_insensitive("true");
    return element || text == "0" || text.equals_insensitive("false");
  } else if constexpr (std::is_floating_point_v<T>) {
    // An infinity must be meant, and not come from rounding.
    return llvm::to_float(text, element) && !text.empty() &&
           (std::isfinite(element) || text.contains_insensitive("inf"));
  } else {
    return llvm::to_integer(text, element, /*Base=*/10);
  }
}

template <typename T>
static std::string describeInputElements() {
  if constexpr (std::is_same_v<T, bool>)
    return "true or false";
  else if constexpr (std::is_floating_point_v<T>)
    return "numbers in its range";
  else
    return llvm::formatv("whole numbers from {0} to {1}",
                         int64_t(std::numeric_limits<T>::min()),
                         int64_t(std::numeric_limits<T>::max()));
}

/// The elements that `list` spells, in one row.
static Expected<HostTensor> parseInputValue(const DeclaredInput &input,
                                            StringRef list) {
  SmallVector<StringRef> texts(llvm::split(list, ','));
  if (texts.empty())
    texts.push_back(list);
  HostTensor row = HostTensor::allocate(input.dtype, {int64_t(texts.size())});
  return visitDType(input.dtype, [&]<typename T>(T) -> Expected<HostTensor> {
    for (auto [text, element] : llvm::zip_equal(texts, row.mutableValues<T>()))
      if (!parseInputElement(text.trim(), element))
        return makeError("--input-value gives '{0}' to input '{1}', which is "
                         "{2}; give it {3}",
                         text, input.name, getDTypeName(input.dtype),
                         describeInputElements<T>());
    return row;
  });
}

static Error readInputValues(MutableArrayRef<DeclaredInput> inputs,
                             ArrayRef<std::string> names,
                             ArrayRef<std::string> requests) {
  for (StringRef request : requests) {
    if (!request.contains('='))
      return makeError("--input-value takes NAME=VALUE, as in sr=16000, but "
                       "got '{0}'",
                       request);
    auto [name, list] = request.rsplit('=');
    Expected<size_t> index = findNamedInput(name, names, "--input-value");
    if (!index)
      return index.takeError();
    DeclaredInput &input = inputs[*index];
    if (input.value)
      return makeError("--input-value names input '{0}' twice; keep one", name);
    if (Error error = parseInputValue(input, list).moveInto(input.value))
      return error;
  }
  return Error::success();
}

/// A list of values tells the size of an input's only dynamic axis.
static void pinToListLength(Shape &shape, int64_t length) {
  if (length == 1 || llvm::count_if(shape, ShapedType::isDynamic) != 1)
    return;
  int64_t rest = length;
  for (int64_t size : shape) {
    if (ShapedType::isDynamic(size))
      continue;
    if (size == 0 || rest % size != 0)
      return;
    rest /= size;
  }
  *llvm::find_if(shape, ShapedType::isDynamic) = rest;
}

static Error spreadInputValue(DeclaredInput &input) {
  int64_t length = input.value.getNumElements();
  if (llvm::product_of(input.shape, 1.0) > kMaxStoredElements)
    return makeError("input '{0}' of shape {1} is too large for a constant; "
                     "leave out its --input-value",
                     input.name, formatShape(input.shape));
  if (length == 1)
    input.value = input.value.reshaped({}).broadcastTo(input.shape);
  else if (length == countElements(input.shape))
    input.value = input.value.reshaped(input.shape);
  else
    return makeError("--input-value gives {0} values to input '{1}' of shape "
                     "{2}; give one for all elements, or one for each",
                     length, input.name, formatShape(input.shape));
  return Error::success();
}

Error resolveInputs(MutableArrayRef<DeclaredInput> inputs,
                    const ImportOptions &options) {
  auto names = llvm::map_to_vector(
      inputs, [](const DeclaredInput &input) { return input.name; });
  if (Error error = readInputValues(inputs, names, options.inputValues))
    return error;

  SmallVector<OpenInput> open;
  for (DeclaredInput &input : inputs) {
    for (int64_t &size : input.shape)
      size = size < 0 ? ShapedType::kDynamic : size;
    if (input.value)
      pinToListLength(input.shape, input.value.getNumElements());
    open.push_back({{input.name, input.shape, input.dtype},
                    input.symbols,
                    input.example,
                    /*isSampled=*/input.isRead && !input.value,
                    /*mayBeBatch=*/input.shape.size() > 1});
  }
  Expected<SmallVector<StateRequest>> states = parseStates(options.states);
  if (!states)
    return states.takeError();
  for (const StateRequest &state : *states) {
    Expected<size_t> index = findNamedInput(state.input, names, "--state");
    if (!index)
      return index.takeError();
    if (inputs[*index].value)
      return makeError("both --state and --input-value name input '{0}'; keep "
                       "one",
                       state.input);
    open[*index].isSampled = false;
  }

  if (options.listing) {
    options.listing->assign(open.begin(), open.end());
    return makeError("only its inputs were asked for");
  }
  if (Error error = pinOpenInputs(open, options.inputShapes, options.samples))
    return error;
  for (auto [input, pinned] : llvm::zip_equal(inputs, open)) {
    input.shape = pinned.shape;
    if (Error error = input.value ? spreadInputValue(input) : Error::success())
      return error;
  }
  return Error::success();
}

} // namespace mlir::armedge
