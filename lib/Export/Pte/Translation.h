// Turns the program that joins regions and CPU ops into ExecuTorch's calls.

#ifndef ARMEDGE_LIB_EXPORT_PTE_TRANSLATION_H
#define ARMEDGE_LIB_EXPORT_PTE_TRANSLATION_H

#include "Deployment.h"
#include "Pte/Method.h"
#include "armedge/Dialect/Ops.h"

namespace mlir::armedge::pte {

/// The method `forward`. Delegate `i` is region `i`.
/// A region's inputs or outputs, or `items` that stand for them, as its
/// delegate takes them. Linux's driver packs them in that order, whatever their
/// offsets.
template <typename T>
SmallVector<T> orderForDelegate(ArrayRef<T> items, ArrayRef<NpuTensor> places) {
  auto order = llvm::to_vector(llvm::seq(items.size()));
  if (!places.empty() && places.front().region != npu::kScratchRegion)
    std::ranges::sort(order, {}, [&](size_t i) { return places[i].offset; });
  return llvm::to_vector_of<T>(
      llvm::map_range(order, [&](size_t i) { return items[i]; }));
}

Expected<Method> translateProgram(const Deployment &deployment);

/// Portable kernels know no quantized types. So a rule either moves codes, or
/// computes on real values, which are then quantized if its op's result is.
class Translation {
public:
  /// Returns the op's result in any shape that has its elements, or no tensor
  /// if no kernel computes this variant of the op.
  using Rule = std::function<Tensor(Translation &, Operation *)>;

  explicit Translation(Method &method);

  template <typename OpT>
  void addRule(Tensor (*rule)(Translation &, OpT)) {
    rules[TypeID::get<OpT>()] = [rule](Translation &self, Operation *op) {
      return rule(self, cast<OpT>(op));
    };
  }

  /// Fails if there is no kernel for `op`.
  LogicalResult translate(Operation *op);
  void bind(Value value, const Tensor &tensor) { tensors[value] = tensor; }

  /// A value as it is stored.
  Tensor getCodes(Value value);
  /// A value dequantized, and converted to `dtype`. No tensor for no value.
  Tensor getReals(Value value, std::optional<DType> dtype = std::nullopt);

  Tensor scalar(double value, DType dtype = DType::F32);
  Tensor convert(const Tensor &tensor, DType dtype);
  Tensor permute(const Tensor &tensor, ArrayRef<int64_t> order);
  Tensor expand(const Tensor &tensor, ArrayRef<int64_t> shape);
  /// Any function of two tensors that broadcast, in the type of the first.
  Tensor combine(BinaryKind kind, const Tensor &lhs, const Tensor &rhs);

  /// Calls a kernel of ATen whose last argument is its result. That has the
  /// type of the first argument, or of its first tensor, unless one is given.
  Tensor call(const Twine &kernel, ArrayRef<Argument> arguments,
              ArrayRef<int64_t> shape, std::optional<DType> dtype = {});

  Method &method;

private:
  Tensor convertCodes(const Tensor &tensor, Type type, bool quantizes);

  DenseMap<TypeID, Rule> rules;
  DenseMap<Value, Tensor> tensors;
};

void addElementwiseRules(Translation &translation);
void addLayerRules(Translation &translation);
void addMovementRules(Translation &translation);

} // namespace mlir::armedge::pte

#endif // ARMEDGE_LIB_EXPORT_PTE_TRANSLATION_H
