// Finds state whose range the samples cannot tell, such as a float counter.

#ifndef ARMEDGE_QUANTIZATION_RANGES_GROWINGSTATE_H
#define ARMEDGE_QUANTIZATION_RANGES_GROWINGSTATE_H

#include "armedge/Dialect/Ops.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::armedge {

class GrowingState {
public:
  explicit GrowingState(func::FuncOp function);

  /// A model with state runs its samples one at a time.
  void see(Value value, const HostTensor &tensor);

  void warn() const;

private:
  struct State {
    std::string name;
    /// The largest magnitude so far, after each sample.
    std::vector<float> reach;
  };

  /// By the observer of the next value.
  llvm::MapVector<Value, State> states;
};

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_RANGES_GROWINGSTATE_H
