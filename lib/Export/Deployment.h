// A compiled model, opened for the writers of each format.

#ifndef ARMEDGE_LIB_EXPORT_DEPLOYMENT_H
#define ARMEDGE_LIB_EXPORT_DEPLOYMENT_H

#include "armedge/Artifact/CompiledModel.h"
#include "armedge/Target/NpuProgram.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::armedge {

struct Deployment {
  static Expected<Deployment> open(const CompiledModel &model,
                                   MLIRContext *context);

  /// The program of a model that needs nothing but the NPU, with its tensors in
  /// the scratch area. The error tells why the model cannot take `format`.
  Expected<const NpuProgram &> getSoleProgram(StringRef format) const;

  /// Continues a list of remedies with the formats that hold the CPU's ops.
  std::string offerFormats(bool fitsC) const;

  /// Continues a list of remedies with the `--outputs` that would leave the CPU
  /// no op. Empty if there are none.
  std::string offerOutputs() const;

  /// The model's inputs or outputs, followed by its state.
  std::vector<Port> getArguments() const;
  std::vector<Port> getResults() const;
  /// The types of the first, as the firmware sees them: pixels have no scale.
  SmallVector<Type> getArgumentTypes() const;

  const CompiledModel &model;
  const Manifest &manifest;
  OwningOpRef<ModuleOp> module;
  func::FuncOp entry;
  /// Each region has one.
  std::vector<NpuProgram> programs;
};

/// Whether `op` only gives another type to the bytes that a region takes or
/// leaves. To a region, bool and uint8 are int8.
bool onlyRelabels(Operation *op);

} // namespace mlir::armedge

#endif // ARMEDGE_LIB_EXPORT_DEPLOYMENT_H
