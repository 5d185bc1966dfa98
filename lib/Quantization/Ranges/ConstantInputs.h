// Finds the inputs that are the same in all samples.

#ifndef ARMEDGE_QUANTIZATION_RANGES_CONSTANTINPUTS_H
#define ARMEDGE_QUANTIZATION_RANGES_CONSTANTINPUTS_H

#include "armedge/Dialect/Ops.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::armedge {

class ConstantInputs {
public:
  explicit ConstantInputs(func::FuncOp function);

  bool watches(Value value) const { return inputs.contains(value); }

  /// The samples must take turns.
  void see(Value value, const HostTensor &tensor);

  /// One sample alone gets no warning.
  void warn() const;

private:
  struct Input {
    std::string name;
    HostTensor first;
    size_t repeats = 0;
    bool varies = false;
  };

  llvm::MapVector<Value, Input> inputs;
};

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_RANGES_CONSTANTINPUTS_H
