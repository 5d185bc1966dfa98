#include "armedge/Quantization/Assignment.h"

namespace mlir::armedge {

func::FuncOp getFunctionToQuantize(ModuleOp module) {
  func::FuncOp function = getEntryFunction(module);
  if (!function || !function.getBody().hasOneBlock() ||
      !getTarget(module).isQuantized())
    return nullptr;
  for (auto op : function.getOps<QuantRoleInterface>())
    if (op.getQuantRole() != QuantRole::None &&
        (llvm::any_of(op->getOperandTypes(), isQuantizedTensor) ||
         llvm::any_of(op->getResultTypes(), isQuantizedTensor)))
      return nullptr;
  return function;
}

bool isFloatComputation(Operation *op) {
  auto roles = dyn_cast<QuantRoleInterface>(op);
  if (op->hasTrait<OpTrait::IsTerminator>() || isa<SymSizeOp, AssertOp>(op) ||
      (roles && roles.getQuantRole() == QuantRole::None))
    return false;
  return llvm::any_of(op->getOperandTypes(), isFloatTensor) ||
         llvm::any_of(op->getResultTypes(), isFloatTensor);
}

StringRef getReasonToStayFloat(Operation *op) {
  if (getScheme(op).isFloat())
    return op->hasAttr(kCpuMark) ? "it stays on the CPU"
                                 : "a rule leaves it in float";
  if (!isa<QuantRoleInterface>(op) || !isa<LoweringInterface>(op))
    return "it has no integer lowering";
  return "";
}

QuantRole getEffectiveRole(Operation *op) {
  if (!isFloatComputation(op) || !getReasonToStayFloat(op).empty())
    return QuantRole::None;
  return cast<QuantRoleInterface>(op).getQuantRole();
}

OperandRole getOperandRole(OpOperand &operand) {
  auto roles = dyn_cast<QuantRoleInterface>(operand.getOwner());
  return roles ? roles.getOperandRole(operand.getOperandNumber())
               : OperandRole::Activation;
}

bool isQuantizable(OpOperand &operand) {
  return isFloatTensor(operand.get().getType()) &&
         getOperandRole(operand) != OperandRole::Coefficient;
}

DenseSet<Operation *> findConstantOps(func::FuncOp function) {
  DenseSet<Operation *> constants;
  for (Operation &op : function.getOps())
    if (llvm::all_of(op.getOperands(), [&](Value operand) {
          return constants.contains(operand.getDefiningOp());
        }))
      constants.insert(&op);
  return constants;
}

DenseSet<Operation *> findWeightPreparation(func::FuncOp function) {
  DenseSet<Operation *> constants = findConstantOps(function), preparation;
  for (Operation &op : llvm::reverse(function.front()))
    if (constants.contains(&op) &&
        llvm::all_of(op.getUses(), [&](OpOperand &use) {
          return preparation.contains(use.getOwner()) ||
                 getOperandRole(use) != OperandRole::Activation;
        }))
      preparation.insert(&op);
  return preparation;
}

bool usesStrongMethod(ModuleOp module, StringRef mark, bool byDefault) {
  auto ruled = module->getAttrOfType<BoolAttr>(mark);
  return ruled ? ruled.getValue() : byDefault;
}

bool removeRuleMarks(ModuleOp module) {
  bool removed = false;
  module.walk([&](Operation *op) {
    for (StringRef mark :
         {kSchemeMark, kRuleMark, kRulesMark, kDetailMark, kWeightTypeMark,
          kEqualizationMark, kRoundingMark, kOutliersMark, kApartMark}) {
      removed |= bool(op->removeDiscardableAttr(mark));
      auto function = dyn_cast<func::FuncOp>(op);
      if (!function)
        continue;
      auto name = StringAttr::get(module.getContext(), mark);
      for (unsigned index : llvm::seq(function.getNumArguments()))
        removed |= bool(function.removeArgAttr(index, name));
      for (unsigned index : llvm::seq(function.getNumResults()))
        removed |= bool(function.removeResultAttr(index, name));
    }
  });
  return removed;
}

} // namespace mlir::armedge
