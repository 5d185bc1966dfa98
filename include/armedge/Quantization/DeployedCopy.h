// Lets calibration's passes work for a graph that is still to be trained.

#ifndef ARMEDGE_QUANTIZATION_DEPLOYEDCOPY_H
#define ARMEDGE_QUANTIZATION_DEPLOYEDCOPY_H

#include "armedge/Dialect/ChannelAffine.h"
#include "armedge/Dialect/Ops.h"
#include "llvm/ADT/StringMap.h"

namespace mlir::armedge {

/// On a batch norm of a graph in training: a compile will fold it into the
/// weight before it, however its operands are computed.
inline constexpr StringLiteral kWillFoldMark = "armedge.will_fold";

/// Turns off dropout, and makes batch norms use their running statistics.
void setEvaluationMode(ModuleOp module);

/// A graph in training has a dynamic batch, live batch norms and weights that
/// are computed, but the passes need it as it will be deployed. So they run on
/// a copy, and their changes are carried back. These become frozen factors and
/// offsets beside the parameters, which keep their names and values.
class DeployedCopy {
public:
  explicit DeployedCopy(ModuleOp trained);

  ModuleOp getModule() const { return *copy; }

  /// Has `fold` fold the norms of the copy, whose constants must be folded by
  /// then. Whatever changes after this can be carried back.
  LogicalResult foldNorms(function_ref<LogicalResult(ModuleOp)> fold);

  /// Carries back rescaled tensors, new ops and the normalization of inputs.
  /// There must be no observers yet.
  LogicalResult carryRewrites();

  /// Carries back new weights and biases, and the groups of the observers.
  /// Returns their types by their names.
  llvm::StringMap<Type> carryCalibration();

private:
  /// An operand of the copy, which may be absent.
  struct Operand {
    Value value;
    /// The same tensor in the trained graph, if that has it.
    Value counterpart;
    /// This is null unless the operand is a stored float, observed or not.
    HostTensor stored;
  };

  /// What is known of an op of the copy that the trained graph has too.
  struct Twin {
    Operation *trained;
    SmallVector<Operand, 3> operands;
    /// The trained norm that the copy has folded into this op, if any.
    BatchNormOp norm;
    /// What folding has multiplied each output channel by.
    SmallVector<double> gains;
  };

  SmallVector<Operand, 3> readOperands(Operation *op);
  Twin *findTwin(Operation *op);
  Value findCounterpart(Value value);
  Value carryValue(Value value, OpBuilder &builder);
  LogicalResult carryOperand(OpOperand &use, Value counterpart, Value value);
  void carryWeightedOp(WeightedOpInterface op, Twin &twin, bool isRescaled);
  void carryGroups();

  ModuleOp trained;
  OwningOpRef<ModuleOp> copy;
  /// The ops of the trained graph, at the numbers that mark their copies.
  std::vector<Operation *> originals;
  DenseMap<Operation *, Twin> twins;
  /// The twins of the ops that a pass has replaced, by their locations.
  DenseMap<Location, Twin *> replaced;
  DenseMap<Value, Value> carriedValues;
  DenseSet<Operation *> carriedObservers;
};

} // namespace mlir::armedge

#endif // ARMEDGE_QUANTIZATION_DEPLOYEDCOPY_H
