#include "C/StatePlan.h"

namespace mlir::armedge {

static bool sharesBytes(const NpuTensor &a, const NpuTensor &b) {
  return a.offset < b.offset + b.getByteSize() &&
         b.offset < a.offset + a.getByteSize();
}

/// Whether `place` overlaps none of `others` but `own`.
static bool isClearOf(const NpuTensor &place, ArrayRef<NpuTensor> others,
                      const NpuTensor *own = nullptr) {
  return llvm::none_of(others, [&](const NpuTensor &other) {
    return &other != own && sharesBytes(place, other);
  });
}

StatePlan::StatePlan(const NpuProgram &program, size_t stateCount)
    : homes(stateCount, Home::Copy) {
  ArrayRef<NpuTensor> inputs = program.inputs, outputs = program.outputs;
  ArrayRef<NpuTensor> arguments = inputs.take_back(stateCount),
                      results = outputs.take_back(stateCount);
  std::vector<size_t> waiting;
  for (auto [index, argument, result] : llvm::enumerate(arguments, results)) {
    if (isClearOf(result, inputs.drop_back(stateCount)) &&
        isClearOf(result, outputs.drop_back(stateCount)))
      waiting.push_back(index);
    else if (isClearOf(argument, outputs, &result) &&
             isClearOf(argument, inputs, &argument))
      homes[index] = Home::Argument;
  }
  while (!waiting.empty()) {
    auto next = llvm::find_if(waiting, [&](size_t index) {
      return llvm::none_of(waiting, [&](size_t other) {
        return other != index && sharesBytes(arguments[index], results[other]);
      });
    });
    if (next == waiting.end()) {
      // They wait for each other, so the smallest gets a copy.
      next = std::ranges::min_element(waiting, {}, [&](size_t index) {
        return results[index].getByteSize();
      });
    } else {
      homes[*next] = Home::Result;
      loadOrder.push_back(*next);
    }
    waiting.erase(next);
  }
  variableBytes = stateCount ? kWordBytes : 0;
  for (auto [index, home] : llvm::enumerate(homes))
    if (home == Home::Copy) {
      loadOrder.push_back(index);
      variableBytes += llvm::alignTo(results[index].getByteSize(), kWordBytes);
    }
}

std::optional<uint8_t> findRepeatedByte(const HostTensor &tensor) {
  if (!llvm::all_equal(tensor.bytes()))
    return std::nullopt;
  return tensor.bytes().empty() ? 0 : uint8_t(tensor.bytes().front());
}

} // namespace mlir::armedge
