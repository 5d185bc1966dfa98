// Turns Vela's result for a stand-in graph into that for the plain graph.

#ifndef ARMEDGE_VELA_STANDINS_H
#define ARMEDGE_VELA_STANDINS_H

#include "armedge/Execution/CommandStream/RuntimeWeights.h"
#include "armedge/Target/NpuProgram.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::armedge {

/// Which operators of a TOSA file stand in for products with run-time weights.
/// It outlives the IR.
class StandIns {
public:
  explicit StandIns(func::FuncOp function);

  /// If there are any, the function's last result is only a scaffold.
  size_t countProducts() const { return products.size(); }

  /// Patches the program, drops the scaffold and adds to the costs. `result`
  /// must have a profile.
  Error patch(VelaResult &result) const;

private:
  /// The packer of a product has no matrix.
  struct Role {
    auto operator<=>(const Role &) const = default;

    size_t product;
    std::optional<size_t> matrix;
  };

  std::vector<npu::RuntimeProduct>
  findCommands(const npu::CommandStream &stream,
               const VelaResult &result) const;
  void addCycles(ArrayRef<npu::AddedWork> added, VelaResult &result) const;

  /// These lack their commands.
  std::vector<npu::RuntimeProduct> products;
  /// By the positions of the operators.
  std::map<int64_t, Role> roles;
};

} // namespace mlir::armedge

#endif // ARMEDGE_VELA_STANDINS_H
