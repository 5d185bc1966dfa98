// Finds state whose range the samples cannot tell, such as a running total, and
// integers that count without a bound. Tells of state that is slow.

#ifndef ARMEDGE_QUANTIZATION_RANGES_GROWINGSTATE_H
#define ARMEDGE_QUANTIZATION_RANGES_GROWINGSTATE_H

#include "Ranges/RangeChooser.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::armedge {

class GrowingState {
public:
  explicit GrowingState(func::FuncOp function);

  bool watches(Value value) const { return states.contains(value); }

  /// The samples must come in their order.
  void see(Value value, const HostTensor &tensor);

  void warn() const;

private:
  struct State {
    /// The name is empty for an integer.
    std::string name;
    /// The values count in this unit.
    double unit = 1;
    /// The largest magnitude so far, after each sample.
    std::vector<float> reach;
  };

  /// The key is the observer of the next value, or the integer's cast to float.
  llvm::MapVector<Value, State> states;
};

/// Asks for 16 bits around each state that is marked as slow, and warns where
/// it has only 8. Removes the marks of slow state.
void reportSlowState(func::FuncOp function, const RangeChooser &chooser);

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_RANGES_GROWINGSTATE_H
