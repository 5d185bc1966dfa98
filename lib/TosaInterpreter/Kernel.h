// What the kernels of the TOSA interpreter share.

#ifndef ARMEDGE_LIB_TOSAINTERPRETER_KERNEL_H
#define ARMEDGE_LIB_TOSAINTERPRETER_KERNEL_H

#include "armedge/Support/Error.h"
#include "armedge/Support/HostTensor.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "llvm/ADT/StringMap.h"

#include <functional>

namespace mlir::armedge::tosa_kernels {

using Operands = ArrayRef<HostTensor>;

/// Computes an op's result from operands of the op's types. The interpreter
/// checks the result against the op's type in turn.
using Kernel = std::function<Expected<HostTensor>(Operands)>;

/// What is known of a tensor before the function runs.
struct TensorInfo {
  DType dtype;
  Shape shape;
  /// No tensor unless the value is a constant.
  HostTensor constant;
};

/// An op for which a kernel is being prepared.
struct OpInfo {
  Operation *op;
  SmallVector<TensorInfo> operands;
  TensorInfo result;

  /// The elements of an operand that the op's `Recipe` requires to be constant.
  SmallVector<int64_t> getIntegers(unsigned index) const;
  int64_t getInteger(unsigned index) const { return getIntegers(index)[0]; }
};

struct Recipe {
  std::function<Expected<Kernel>(const OpInfo &)> prepare;
  /// The operands that must be constants, as zero points and shapes must.
  SmallVector<unsigned, 4> constantOperands;
};

/// The key is the op's name.
using RecipeTable = llvm::StringMap<Recipe>;

void populateConvolutionRecipes(RecipeTable &table);
void populateDataLayoutRecipes(RecipeTable &table);
void populateElementwiseRecipes(RecipeTable &table);
void populatePoolingRecipes(RecipeTable &table);
void populateReductionRecipes(RecipeTable &table);
void populateRescaleRecipes(RecipeTable &table);
void populateResizeRecipes(RecipeTable &table);

Error makeTypeError();
Error makeShapeError();

/// For a failed REQUIRE of the specification.
Error makeUnpredictableError(StringRef problem);

/// Returns `prepare(T{})` for the one of `Types` that holds `dtype`.
template <typename... Types, typename Prepare>
Expected<Kernel> prepareFor(DType dtype, Prepare prepare) {
  std::optional<Expected<Kernel>> kernel;
  auto attempt = [&]<typename T>(T zero) {
    if (dtype == getDTypeOf<T>())
      kernel.emplace(prepare(zero));
  };
  (attempt(Types{}), ...);
  if (!kernel)
    return makeTypeError();
  return std::move(*kernel);
}

/// Enough simple elements to be worth a task, and few enough for the cache.
constexpr int64_t kTileElements = 1 << 16;

/// Calls `body(begin, end)` on tiles of `[0, count)`, spread over the cores.
void forEachTile(int64_t count, int64_t tileSize,
                 function_ref<void(int64_t, int64_t)> body);

/// Narrows int64 sums to `dtype`, where int64 stands for int48.
Expected<HostTensor> narrowSums(const HostTensor &sums, DType dtype);

} // namespace mlir::armedge::tosa_kernels

#endif // ARMEDGE_LIB_TOSAINTERPRETER_KERNEL_H
