// Decides which arrays feed which input.

#include "ArrayStore.h"

#include "llvm/ADT/StringExtras.h"

namespace mlir::armedge {

static StringRef dropNumber(StringRef name) {
  return name.rtrim("0123456789").rtrim("_-.");
}

/// Whether a name is one that data sets give to what is not an input.
static bool namesResults(StringRef name) {
  return llvm::is_contained(
      {"output", "outputs", "label", "labels", "target", "targets", "y"},
      dropNumber(name).lower());
}

/// Gives input `i` the array `getKey(i)`, or a folder's numbered files of that
/// name.
static std::optional<Assignment>
assignByKey(const ArrayStore &store, size_t inputCount,
            function_ref<std::string(size_t)> getKey) {
  Assignment assignment(inputCount);
  for (auto [index, arrays] : llvm::enumerate(assignment)) {
    std::string key = getKey(index);
    if (llvm::is_contained(store.names, key))
      arrays.push_back(key);
    else if (store.isFolder)
      llvm::copy_if(store.names, std::back_inserter(arrays),
                    [&](StringRef name) {
                      return name.consume_front(key + "_") &&
                             llvm::all_of(name, llvm::isDigit);
                    });
    if (arrays.empty())
      return std::nullopt;
  }
  return assignment;
}

/// Files that would run together must have the same number.
static Expected<Assignment> checkPairs(const ArrayStore &store,
                                       Assignment assignment) {
  auto getNumber = [](StringRef name) {
    return name.rsplit('_').second.ltrim('0');
  };
  for (auto [index, left] : llvm::enumerate(assignment))
    for (const auto &right : llvm::drop_begin(assignment, index + 1))
      if (left.size() > 1 && left.size() == right.size())
        for (auto [one, other] : llvm::zip_equal(left, right))
          if (getNumber(one) != getNumber(other))
            return makeError("'{1}.npy' of '{0}' would run with '{2}.npy'; "
                             "give each input's files the same numbers",
                             store.path, one, other);
  return assignment;
}

/// Whether the array of the input's name is larger than one sample.
static bool isStack(const ArrayStore &store, const InputSignature &input) {
  auto array = llvm::expectedToOptional(store.openArray(input.name));
  return array &&
         (llvm::any_of(input.shape, [](int64_t size) { return size < 0; }) ||
          countElements((*array)->getShape()) > countElements(input.shape));
}

static Expected<Assignment>
assignFolder(const ArrayStore &store, const InputSignature &input,
             ArrayRef<std::string> candidates,
             function_ref<bool(StringRef)> mayBeSamples) {
  auto namesInput = [&](StringRef name) {
    return llvm::is_contained({dropNumber(input.name), StringRef("input"),
                               StringRef("inputs"), StringRef("x")},
                              dropNumber(name));
  };
  // A stack that is named after the input leaves no doubt.
  if (llvm::is_contained(candidates, input.name) &&
      llvm::count_if(candidates, namesInput) == 1 && isStack(store, input))
    return Assignment{{input.name}};
  if (candidates.size() < store.names.size() &&
      !llvm::all_of(candidates, namesInput))
    for (const std::string &name : store.names)
      if (namesResults(name) && mayBeSamples(name))
        return makeError("'{1}.npy' of '{0}' is named like a result, but "
                         "shaped like a sample; rename it, or move it away",
                         store.path, name);
  return Assignment{candidates.vec()};
}

/// Samples often lack an input that is a setting, or that is fed back.
static std::string suggestFewerInputs(const ArrayStore &store,
                                      ArrayRef<InputSignature> inputs) {
  std::string advice;
  size_t numFloats = 0;
  for (const InputSignature &input : inputs) {
    numFloats += isFloat(input.dtype) ? 1 : 0;
    if (advice.empty() && !isFloat(input.dtype) &&
        !llvm::is_contained(store.names, input.name))
      advice = llvm::formatv("\n  note: if '{0}' is a constant, compile with "
                             "--input-value {0}=VALUE",
                             input.name);
  }
  if (numFloats > store.names.size())
    advice += "\n  note: if an output is fed back to an input, compile with "
              "--state INPUT=OUTPUT";
  return advice;
}

Expected<Assignment> assignArrays(const ArrayStore &store,
                                  ArrayRef<InputSignature> inputs,
                                  function_ref<bool(StringRef)> mayBeSamples) {
  if (inputs.empty())
    return Assignment();
  if (store.names.empty())
    return makeError("'{0}' holds no NumPy arrays; save the samples with "
                     "np.save or np.savez",
                     store.path);
  std::vector<std::string> candidates = store.names;
  if (!llvm::all_of(candidates, namesResults))
    llvm::erase_if(candidates, [&](StringRef name) {
      return namesResults(name) &&
             dropNumber(name) != dropNumber(inputs.front().name);
    });
  if (inputs.size() == 1 && store.isFolder)
    return assignFolder(store, inputs.front(), candidates, mayBeSamples);

  if (auto byName = assignByKey(store, inputs.size(),
                                [&](size_t i) { return inputs[i].name; }))
    return checkPairs(store, *byName);
  for (const char *prefix : {"arr_", "input_"}) {
    auto getKey = [&](size_t i) { return prefix + std::to_string(i); };
    std::optional<Assignment> inOrder =
        assignByKey(store, inputs.size(), getKey);
    if (!inOrder)
      continue;
    if (std::string surplus = getKey(inputs.size());
        llvm::is_contained(store.names, surplus) && mayBeSamples(surplus))
      return makeError("'{0}' has more arrays than the model has inputs, from "
                       "'{1}' on; save one array for each input, with np.stack "
                       "of its samples, and give other arrays a name",
                       store.path, surplus);
    return checkPairs(store, *inOrder);
  }
  if (inputs.size() == 1 && candidates.size() == 1)
    return Assignment{candidates};

  constexpr size_t kMaxListed = 8;
  return makeError(
      "cannot match the arrays of '{0}' ({1}{2}) to the model's inputs ({3}); "
      "save a .npz with one array for each input, named after it or in order, "
      "as np.savez(path, *arrays) does{4}",
      store.path,
      llvm::join(ArrayRef(store.names).take_front(kMaxListed), ", "),
      store.names.size() > kMaxListed ? ", ..." : "",
      llvm::join(
          llvm::map_range(
              inputs, [](const InputSignature &input) { return input.name; }),
          ", "),
      suggestFewerInputs(store, inputs));
}

} // namespace mlir::armedge
