// The tensors at a model's boundary, and how PyTorch's become the device's.

#ifndef ARMEDGE_ARTIFACT_PORTS_H
#define ARMEDGE_ARTIFACT_PORTS_H

#include "armedge/Artifact/Manifest.h"
#include "armedge/Data/Samples.h"
#include "armedge/Dialect/InputNormalization.h"
#include "armedge/Dialect/PixelInput.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::armedge {

/// An argument or result of the entry function.
struct TypedPort {
  /// The name, shape and dtype that PyTorch's tensor has.
  InputSignature getSignature() const;

  HostTensor toDevice(const HostTensor &values) const;
  HostTensor fromDevice(const HostTensor &codes) const;

  Port port;
  Type type;
  /// A float argument may expect this. A quantized one has it in its scales.
  std::optional<InputNormalization> normalization;
  /// The port of such a quantized argument is plain uint8.
  std::optional<PixelInput> pixels;
};

struct Boundary {
  /// Fails if a tensor is not one that a manifest can describe.
  static Expected<Boundary> of(func::FuncOp entry);

  ArrayRef<TypedPort> getInputs() const {
    return ArrayRef(arguments).drop_back(initialState.size());
  }
  ArrayRef<TypedPort> getOutputs() const {
    return ArrayRef(results).drop_back(initialState.size());
  }
  ArrayRef<TypedPort> getState() const {
    return ArrayRef(arguments).take_back(initialState.size());
  }

  /// Whether some input or state is an integer that stands for itself.
  bool hasPlainIntegers() const;
  /// The initial state as the device holds it.
  Sample getInitialCodes() const;

  std::vector<TypedPort> arguments;
  std::vector<TypedPort> results;
  /// These are the values that PyTorch has.
  Sample initialState;
};

/// The functions that are NPU regions, in the order of the manifest.
SmallVector<func::FuncOp> getRegionFunctions(ModuleOp module);

} // namespace mlir::armedge

#endif // ARMEDGE_ARTIFACT_PORTS_H
