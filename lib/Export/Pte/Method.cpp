#include "Pte/Method.h"
#include "llvm/Support/MathExtras.h"
#include <map>

namespace mlir::armedge::pte {

static constexpr int64_t kAlignment = 16;
static constexpr size_t kForever = SIZE_MAX;

int32_t Method::addValue(Entry entry) {
  values.push_back(std::move(entry));
  return values.size() - 1;
}

Tensor Method::addTensor(DType dtype, ArrayRef<int64_t> shape,
                         int32_t storage) {
  Tensor tensor{dtype, Shape(shape), int32_t(values.size()), storage};
  addValue(tensor);
  return tensor;
}

Tensor Method::allocate(DType dtype, ArrayRef<int64_t> shape) {
  storages.push_back({.size = countElements(shape) * getByteWidth(dtype),
                      .first = instructions.size(),
                      .last = instructions.size()});
  return addTensor(dtype, shape, storages.size() - 1);
}

Tensor Method::view(const Tensor &tensor, DType dtype,
                    ArrayRef<int64_t> shape) {
  if (tensor.dtype == dtype && shape.equals(tensor.shape))
    return tensor;
  return addTensor(dtype, shape, tensor.storage);
}

Tensor Method::addInput(DType dtype, ArrayRef<int64_t> shape) {
  Tensor tensor = allocate(dtype, shape);
  inputs.push_back(tensor.value);
  return tensor;
}

Tensor Method::addState(const HostTensor &initial) {
  Tensor tensor = allocate(initial.getDType(), initial.getShape());
  storages.back().data = initial;
  storages.back().last = kForever;
  return tensor;
}

Tensor Method::addConstant(const HostTensor &data) {
  Tensor tensor = addState(data);
  storages.back().isConstant = true;
  return tensor;
}

void Method::addOutput(const Argument &output) {
  outputs.push_back(use(output));
  if (const auto *tensor = std::get_if<Tensor>(&output))
    storages[tensor->storage].last = kForever;
}

int32_t Method::use(const Argument &argument) {
  return std::visit(
      [&]<typename T>(const T &value) -> int32_t {
        if constexpr (std::is_same_v<T, Tensor>) {
          if (!value)
            return addValue(kNone);
          size_t &last = storages[value.storage].last;
          last = std::max(last, instructions.size());
          return value.value;
        } else if constexpr (std::is_same_v<T, Shape>) {
          List list{ValueTag::IntList};
          for (int64_t item : value)
            list.items.push_back(addValue(item));
          return addValue(std::move(list));
        } else if constexpr (std::is_same_v<T, Tensors>) {
          List list{ValueTag::TensorList};
          for (const Tensor &item : value)
            list.items.push_back(use(item));
          return addValue(std::move(list));
        } else if constexpr (std::is_same_v<T, OptionalTensors>) {
          List list{ValueTag::OptionalTensorList};
          for (const Tensor &item : value.items)
            list.items.push_back(item ? use(item) : -1);
          return addValue(std::move(list));
        } else {
          return addValue(value);
        }
      },
      argument);
}

void Method::callKernel(StringRef kernel, ArrayRef<Argument> arguments,
                        const Tensors &results) {
  Instruction call{InstructionTag::KernelCall,
                   int32_t(llvm::find(kernels, kernel) - kernels.begin())};
  if (call.target == kernels.size())
    kernels.emplace_back(kernel);
  for (const Argument &argument : arguments)
    call.arguments.push_back(use(argument));
  call.arguments.push_back(results.size() == 1 ? use(results.front())
                                               : use(results));
  instructions.push_back(std::move(call));
}

void Method::callDelegate(int32_t delegate, const Tensors &arguments) {
  Instruction call{InstructionTag::DelegateCall, delegate};
  for (const Tensor &argument : arguments)
    call.arguments.push_back(use(argument));
  instructions.push_back(std::move(call));
}

/// Storages come in the order of their first use; each takes the first gap.
int64_t Method::planMemory() {
  std::map<int64_t, const Storage *> live;
  auto getEnd = [](const Storage &storage) -> int64_t {
    return llvm::alignTo(storage.offset + std::max<int64_t>(storage.size, 1),
                         kAlignment);
  };
  int64_t total = 0;
  for (Storage &storage : storages) {
    if (storage.isConstant)
      continue;
    std::erase_if(live, [&](const auto &other) {
      return other.second->last < storage.first;
    });
    for (auto [offset, other] : live) {
      if (getEnd(storage) <= offset)
        break;
      storage.offset = getEnd(*other);
    }
    live[storage.offset] = &storage;
    total = std::max(total, getEnd(storage));
  }
  return total;
}

} // namespace mlir::armedge::pte
