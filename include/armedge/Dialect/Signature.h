// One view of a function's inputs, outputs and state.

#ifndef ARMEDGE_DIALECT_SIGNATURE_H
#define ARMEDGE_DIALECT_SIGNATURE_H

#include "armedge/Dialect/Marks.h"

namespace mlir::armedge {

/// A function's arguments are the user's inputs and then the old state, and it
/// returns the user's outputs and then the new state. The function must have a
/// body of one block. The view holds while no state is added or removed.
class Signature {
public:
  explicit Signature(func::FuncOp function)
      : function(function), numState(getNumStateTensors(function)) {}

  bool hasState() const { return numState > 0; }

  MutableArrayRef<BlockArgument> getArguments() const;
  MutableArrayRef<BlockArgument> getInputs() const {
    return getArguments().drop_back(numState);
  }
  MutableArrayRef<BlockArgument> getOldState() const {
    return getArguments().take_back(numState);
  }

  /// The operands of the function's return.
  MutableArrayRef<OpOperand> getResults() const;
  MutableArrayRef<OpOperand> getOutputs() const {
    return getResults().drop_back(numState);
  }
  MutableArrayRef<OpOperand> getNewState() const {
    return getResults().take_back(numState);
  }

  /// The argument that `result` replaces in the next call. Null for an output.
  BlockArgument getOldState(OpOperand &result) const;

  /// The result that replaces `argument` in the next call. Null for an input.
  OpOperand *getNewState(BlockArgument argument) const;

  /// What a state tensor holds before the first call, in real numbers and
  /// PyTorch's order. Null for an input.
  ElementsAttr getInitialValue(BlockArgument argument) const;

  std::string getName(BlockArgument argument) const {
    return getInputName(function, argument.getArgNumber());
  }
  std::string getName(OpOperand &result) const {
    return getOutputName(function, result.getOperandNumber());
  }

private:
  /// MLIR's ops have no const methods.
  mutable func::FuncOp function;
  unsigned numState;
};

/// Emits an error if `module` has a public function beside its entry function
/// and its NPU regions, since a compile would leave that function out.
LogicalResult checkSingleEntry(ModuleOp module);

} // namespace mlir::armedge

#endif // ARMEDGE_DIALECT_SIGNATURE_H
