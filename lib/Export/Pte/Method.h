// A method of an ExecuTorch program: its values, instructions and memory.

#ifndef ARMEDGE_LIB_EXPORT_PTE_METHOD_H
#define ARMEDGE_LIB_EXPORT_PTE_METHOD_H

#include "Pte/Format.h"
#include <variant>
#include <vector>

namespace mlir::armedge::pte {

/// One of a method's tensors, or none.
struct Tensor {
  explicit operator bool() const { return value >= 0; }
  int64_t getRank() const { return shape.size(); }

  DType dtype = DType::F32;
  Shape shape;
  /// Its positions among the method's values and storages.
  int32_t value = -1;
  int32_t storage = -1;
};

using Tensors = std::vector<Tensor>;
/// The runtime tells this type from `Tensors` even if none is absent.
struct OptionalTensors {
  Tensors items;
};
inline constexpr std::monostate kNone;

/// An argument of a kernel. A `Shape` is any list of integers.
using Argument =
    std::variant<std::monostate, int64_t, bool, double, std::string, Tensor,
                 Shape, Tensors, OptionalTensors>;

class Method {
public:
  /// The positions of other values.
  struct List {
    ValueTag tag;
    std::vector<int32_t> items;
  };
  using Entry = std::variant<std::monostate, int64_t, bool, double, std::string,
                             Tensor, List>;

  struct Storage {
    int64_t size = 0;
    /// This is the data of a constant, or the first value of a state tensor.
    HostTensor data;
    bool isConstant = false;
    /// The instructions between which it is in use.
    size_t first = 0, last = 0;
    /// In the planned memory.
    int64_t offset = 0;
  };

  struct Instruction {
    InstructionTag tag;
    /// The position of the kernel or the delegate.
    int32_t target;
    std::vector<int32_t> arguments;
  };

  explicit Method(std::string name) : name(std::move(name)) {}

  Tensor addInput(DType dtype, ArrayRef<int64_t> shape);
  Tensor addState(const HostTensor &initial);
  Tensor addConstant(const HostTensor &data);
  void addOutput(const Argument &output);

  /// Memory for the next instruction to fill.
  Tensor allocate(DType dtype, ArrayRef<int64_t> shape);
  /// The same bytes under another type, at no cost.
  Tensor view(const Tensor &tensor, DType dtype, ArrayRef<int64_t> shape);
  Tensor view(const Tensor &tensor, ArrayRef<int64_t> shape) {
    return view(tensor, tensor.dtype, shape);
  }

  /// Calls a kernel such as "aten::add.out". `arguments` are all those of its
  /// schema, and `results` are those of them that it returns.
  void callKernel(StringRef kernel, ArrayRef<Argument> arguments,
                  const Tensors &results);
  void callDelegate(int32_t delegate, const Tensors &arguments);

  /// Gives every storage its offset, and returns the bytes that they all need.
  int64_t planMemory();

  std::string name;
  std::vector<Entry> values;
  std::vector<Storage> storages;
  std::vector<int32_t> inputs, outputs;
  std::vector<Instruction> instructions;
  std::vector<std::string> kernels;

private:
  Tensor addTensor(DType dtype, ArrayRef<int64_t> shape, int32_t storage);
  int32_t addValue(Entry entry);
  /// Also keeps the argument's tensors alive until the next instruction ends.
  int32_t use(const Argument &argument);
};

} // namespace mlir::armedge::pte

#endif // ARMEDGE_LIB_EXPORT_PTE_METHOD_H
