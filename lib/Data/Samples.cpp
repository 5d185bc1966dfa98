#include "armedge/Data/Samples.h"

#include "ArrayStore.h"
#include "Streams.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/ScopedPrinter.h"

#include <cmath>

namespace mlir::armedge {

//===----------------------------------------------------------------------===//
// How samples lie in an array
//===----------------------------------------------------------------------===//

namespace {
struct Layout {
  /// Of one sample, as the model takes it.
  Shape shape;
  int64_t count;
  /// False if the whole array is one sample.
  bool hasRows;
};
} // namespace

static bool matches(ArrayRef<int64_t> shape, ArrayRef<int64_t> pattern) {
  return llvm::equal(shape, pattern, [](int64_t size, int64_t expected) {
    return expected < 0 || size == expected;
  });
}

static std::optional<Layout> findLayout(ArrayRef<int64_t> array,
                                        ArrayRef<int64_t> input,
                                        bool mayBeOneItem) {
  auto batchOfOne = [](ArrayRef<int64_t> item) {
    Shape shape = {1};
    llvm::append_range(shape, item);
    return shape;
  };
  if (!array.empty()) {
    ArrayRef<int64_t> row = array.drop_front();
    if (matches(row, input))
      return Layout{Shape(row), array.front(), true};
    if (matches(batchOfOne(row), input))
      return Layout{batchOfOne(row), array.front(), true};
  }
  if (matches(array, input))
    return Layout{Shape(array), 1, false};
  if (mayBeOneItem && matches(batchOfOne(array), input))
    return Layout{batchOfOne(array), 1, false};
  return std::nullopt;
}

/// Advice for an array that would fit if its channels were moved.
static std::string suggestLayout(ArrayRef<int64_t> array,
                                 ArrayRef<int64_t> input, bool mayBeOneItem) {
  int64_t itemRank = int64_t(input.size()) - 1;
  if (itemRank < 2 || array.size() < itemRank)
    return "";
  Shape first(array), last(array);
  std::rotate(first.end() - itemRank, first.end() - 1, first.end());
  std::rotate(last.end() - itemRank, last.end() - itemRank + 1, last.end());
  if (findLayout(first, input, mayBeOneItem))
    return llvm::formatv("the layout seems to be channels-last (NHWC), but "
                         "samples must be in PyTorch's order (NCHW): use "
                         "np.moveaxis(samples, -1, -{0})",
                         itemRank);
  if (findLayout(last, input, mayBeOneItem))
    return llvm::formatv("the layout seems to be channels-first (NCHW), but "
                         "this model takes its channels last (NHWC): use "
                         "np.moveaxis(samples, -{0}, -1)",
                         itemRank);
  return "";
}

static Expected<Layout> getLayout(const NpyArray &array,
                                  const InputSignature &input,
                                  bool mayBeOneItem) {
  if (array.holdsStrings())
    return makeError("{0} holds strings; samples must be numbers",
                     array.getLabel());
  std::optional<Layout> layout =
      findLayout(array.getShape(), input.shape, mayBeOneItem);
  if (!layout) {
    std::string remedy =
        suggestLayout(array.getShape(), input.shape, mayBeOneItem);
    return makeError(
        "{0} has shape {1}, which does not fit input '{2}' of shape {3}; {4}",
        array.getLabel(), formatShape(array.getShape()), input.name,
        formatShape(input.shape),
        remedy.empty() ? "stack samples of that shape along a new leading axis"
                       : remedy);
  }
  if (layout->count == 0)
    return makeError("{0} holds no samples; give at least one",
                     array.getLabel());
  return *layout;
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

static bool containsNaN(const HostTensor &tensor) {
  return visitDType(tensor.getDType(), [&]<typename T>(T) {
    int found = 0; // No early exit, so that the loop is vectorized.
    if constexpr (std::is_floating_point_v<T>)
      for (T value : tensor.values<T>())
        found |= std::isnan(value);
    return found != 0;
  });
}

/// The first value that `converted` does not hold. Floats may be rounded.
static std::optional<double> findLostValue(const HostTensor &original,
                                           const HostTensor &converted) {
  bool mayRound = isFloat(converted.getDType());
  if (original.getDType() == converted.getDType() ||
      (mayRound && !isFloat(original.getDType())))
    return std::nullopt;
  for (int64_t i = 0, count = original.getNumElements(); i < count; ++i) {
    double want = original.getElement(i), got = converted.getElement(i);
    if (want != got && (!mayRound || std::isinf(got)))
      return want;
  }
  return std::nullopt;
}

namespace {
/// The samples of one input.
class Column {
public:
  Column(const ArrayStore &store, InputSignature input)
      : store(store), input(std::move(input)) {}

  const InputSignature &getInput() const { return input; }
  int64_t size() const { return parts.empty() ? 0 : parts.back().end; }

  /// The first array pins the input's dynamic dimensions for the others.
  Error add(const std::string &name) {
    if (Error error = store.openArray(name).moveInto(openArray))
      return error;
    Expected<Layout> layout = getLayout(*openArray, input, store.isFolder);
    if (!layout)
      return layout.takeError();
    input.shape = layout->shape;
    openPart = parts.size();
    parts.push_back({name, size(), size() + layout->count, layout->hasRows});
    return Error::success();
  }

  Expected<HostTensor> read(int64_t index) const {
    const Part *part = llvm::partition_point(
        parts, [&](const Part &part) { return part.end <= index; });
    Expected<std::shared_ptr<NpyArray>> array = getArray(part - parts.begin());
    if (!array)
      return array.takeError();
    int64_t row = index - part->begin;
    Expected<HostTensor> stored =
        part->hasRows ? (*array)->readRow(row) : (*array)->readAll();
    if (!stored)
      return stored.takeError();

    if (containsNaN(*stored))
      return makeError("sample {0} of {1} contains NaN; remove or repair it",
                       row, (*array)->getLabel());
    HostTensor converted = stored->cast(input.dtype);
    if (std::optional<double> lost = findLostValue(*stored, converted))
      return makeError("sample {0} of {1} contains {2}, but input '{3}' is "
                       "{4}; give values of that type",
                       row, (*array)->getLabel(),
                       llvm::to_string(llvm::format("%g", *lost)), input.name,
                       getDTypeName(input.dtype));
    return converted.reshaped(input.shape);
  }

private:
  struct Part {
    std::string name;
    int64_t begin, end;
    bool hasRows;
  };

  /// A folder may hold more files than can be open, so only the last one is.
  Expected<std::shared_ptr<NpyArray>> getArray(size_t index) const {
    std::scoped_lock lock(mutex);
    if (index == openPart)
      return openArray;
    const Part &part = parts[index];
    std::shared_ptr<NpyArray> array;
    if (Error error = store.openArray(part.name).moveInto(array))
      return error;
    std::optional<Layout> layout =
        findLayout(array->getShape(), input.shape, store.isFolder);
    if (!layout || layout->count != part.end - part.begin ||
        layout->hasRows != part.hasRows || array->holdsStrings())
      return makeError("{0} changed while it was read", array->getLabel());
    openPart = index;
    return openArray = array;
  }

  const ArrayStore &store;
  InputSignature input;
  SmallVector<Part, 1> parts;
  mutable std::mutex mutex;
  mutable size_t openPart = 0;
  mutable std::shared_ptr<NpyArray> openArray;
};

class StoredSamples : public Samples {
public:
  explicit StoredSamples(ArrayStore store) : store(std::move(store)) {}

  Error addColumn(const InputSignature &input, ArrayRef<std::string> arrays) {
    Column &column =
        *columns.emplace_back(std::make_unique<Column>(store, input));
    for (const std::string &name : arrays)
      if (Error error = column.add(name))
        return error;
    if (column.size() != size())
      return makeError("'{0}' holds {1} samples for input '{2}', but {3} for "
                       "input '{4}'; give every input the same number",
                       store.path, size(), columns.front()->getInput().name,
                       column.size(), input.name);
    return Error::success();
  }

  size_t size() const override {
    return columns.empty() ? 1 : columns.front()->size();
  }

  ArrayRef<int64_t> getShape(size_t index) const override {
    return columns[index]->getInput().shape;
  }

  Expected<Sample> read(size_t index) const override {
    Sample sample;
    for (const std::unique_ptr<Column> &column : columns)
      if (Error error = column->read(index).moveInto(sample.emplace_back()))
        return error;
    return sample;
  }

private:
  ArrayStore store;
  SmallVector<std::unique_ptr<Column>> columns;
};
} // namespace

/// Pass options carry a path as one string, so a list needs a separator.
static constexpr StringLiteral kPathSeparator = "\n";

std::string Samples::joinPaths(ArrayRef<std::string> paths) {
  return llvm::join(paths, kPathSeparator);
}

Expected<std::unique_ptr<Samples>>
Samples::open(StringRef path, ArrayRef<InputSignature> inputs) {
  if (path.contains(kPathSeparator) && !llvm::sys::fs::exists(path))
    return openStreams(llvm::to_vector(llvm::split(path, kPathSeparator)),
                       inputs);
  Expected<ArrayStore> store = ArrayStore::open(path);
  if (!store)
    return store.takeError();
  Expected<Assignment> assignment =
      assignArrays(*store, inputs, [&](StringRef name) {
        auto array = llvm::expectedToOptional(store->openArray(name));
        return array && findLayout((*array)->getShape(), inputs.front().shape,
                                   store->isFolder);
      });
  if (!assignment)
    return assignment.takeError();
  auto samples = std::make_unique<StoredSamples>(std::move(*store));
  for (auto [input, arrays] : llvm::zip_equal(inputs, *assignment))
    if (Error error = samples->addColumn(input, arrays))
      return error;
  return samples;
}

} // namespace mlir::armedge
